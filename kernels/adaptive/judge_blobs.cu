// Gives each blob of each class a verdict. One thread owns 32 cells of a row.
#include "adaptive/bit_planes.cuh"
#include "adaptive/verdict.cuh"
#include "components.cuh"

// The classes do not overlap, so they can share `parents`.
INLINE Components blobs_of(const AdaptiveJob& job, int kind) {
    return {bits(job, job.classes, kind), job.parents};
}

INLINE Tally& tally_of(const AdaptiveJob& job, int kind, int root) {
    const int slots = (job.width + 1) / 2 * ((job.height + 1) / 2);
    return reinterpret_cast<Tally*>(job.tallies)[kind * slots + blobs_of(job, kind).slot(root)];
}

// The greatest key is a solid blob's if there is one, and the first in reading order: the one around.
constexpr int SOLID_HOST = 1 << 30, LAST_ROOT = 1 << 29;
INLINE int host_key(int kind, int root) { return (kind == SOLID ? SOLID_HOST : 0) + LAST_ROOT - root; }

// Calls f(kind, run) for each run of each class in a word.
template <class F>
INLINE void each_class_run(const AdaptiveJob job, int column, int y, F f) {
    UNROLL for (int kind = 0; kind < CLASSES; ++kind) blobs_of(job, kind).each_run(
        column, y, PHASE(Run run) { f(kind, run); });
}

KERNEL(start_blobs, AdaptiveJob) {
    each_word(blobs_of(job, SOLID), block, PHASE(int column, int y) {
        each_class_run(job, column, y, PHASE(int kind, Run run) {
            const bool border =
                y == 0 || y == job.height - 1 || run.x == 0 || run.x + run.length == job.width;
            job.parents[run.first] = kind == GAP && border ? OUTSIDE : run.first;  // then it is no hole
        });
    });
}

KERNEL(join_blobs, AdaptiveJob) {
    each_word(blobs_of(job, SOLID), block, PHASE(int column, int y) {
        each_class_run(job, column, y, PHASE(int kind, Run run) {
            blobs_of(job, kind).join(run);
            if (atomic_load(job.parents + run.first) != run.first) return;
            int* tally = reinterpret_cast<int*>(&tally_of(job, kind, run.first));  // it may stay a root
            for (int i = 0; i < BLOB_TALLY; ++i) atomic_store(tally + i, 0);
        });
    });
}

struct Face {
    int sharp, ghost;
};

// Looks across one side of an outline cell.
INLINE Face look_across(const AdaptiveJob& job, int kind, int x, int y, int dx, int dy) {
    const auto cell = PHASE(int steps) {
        return clamp(y + steps * dy, 0, job.height - 1) * job.width + clamp(x + steps * dx, 0, job.width - 1);
    };
    float frame = 0, model = 0;
    UNROLL for (int c = 0; c < CHANNELS; ++c) {
        const int inside = c * plane_size(job) + cell(-1), outside = c * plane_size(job) + cell(2);
        frame += magnitude(job.cells[inside] - job.cells[outside]);
        model += magnitude(job.expected[inside] - job.expected[outside]);
    }
    const int ghost = int(VOTE_STEPS * (model - frame) / (model + frame + GHOST_FLOOR * CHANNELS));
    if (kind == SOLID) return {0, ghost};

    const auto change = PHASE(int steps) {
        return grey_at(job, job.cells, cell(steps)) - grey_at(job, job.expected, cell(steps));
    };
    const float step = greater(magnitude(change(-1) - change(3)), magnitude(change(-3) - change(3)));
    return {magnitude(change(-1) - change(1)) > SHARP_STEP * step, ghost};
}

// Adds a solid or shade run's evidence to its blob's tally.
INLINE void count_evidence(const AdaptiveJob& job, int kind, Run run, Tally& tally) {
    const int column = run.x / 32;
    const u32 cells = run.bits();
    u32 outline = 0, by_solid = 0;
    int faces = 0, sharp = 0, ghost = 0;
    UNROLL for (int side = 0; side < 4; ++side) {
        const int dx = (side == 0) - (side == 1), dy = (side == 2) - (side == 3);
        const auto beside = PHASE(int other) {
            return cells & bits(job, job.classes, other).shifted(column, run.y, dx, dy);
        };
        const u32 open = beside(GAP);
        outline |= open | (kind == SOLID ? beside(SHADE) : 0), by_solid |= kind == SOLID ? 0 : beside(SOLID);
        for (u32 rest = open; rest; rest &= rest - 1) {
            const Face face = look_across(job, kind, 32 * column + lowest_bit(rest), run.y, dx, dy);
            faces += 1, sharp += face.sharp, ghost += face.ghost;
        }
    }
    outline |= by_solid;
    const auto evidence = PHASE(int plane) {
        return cells & bits(job, job.evidence, plane).word(column, run.y);
    };
    const auto add = PHASE(int& to, int count) {
        if (count) atomic_add(&to, count);
    };
    add(tally.far, count_bits(evidence(FAR)));
    add(tally.known, count_bits(evidence(KNOWN)));
    add(tally.proven, count_bits(evidence(KNOWN) | evidence(MOVED)));
    add(tally.kept, count_bits(evidence(KEPT) & ~outline));
    add(tally.lost, count_bits(evidence(LOST) & ~outline));
    add(tally.outline, count_bits(outline));
    add(tally.by_solid, count_bits(by_solid));
    add(tally.fails, count_bits(evidence(FAILS) & outline & ~by_solid));
    add(tally.moved, count_bits(evidence(MOVED) & outline & ~by_solid));
    add(tally.faces, faces), add(tally.sharp, sharp), add(tally.ghost, ghost);
}

KERNEL(measure_blobs, AdaptiveJob) {
    each_word(blobs_of(job, SOLID), block, PHASE(int column, int y) {
        each_class_run(job, column, y, PHASE(int kind, Run run) {
            const int root = blobs_of(job, kind).root(run.first);
            if (root == OUTSIDE) return;
            Tally& tally = tally_of(job, kind, root);
            atomic_add(&tally.area, run.length);
            if (kind != GAP) count_evidence(job, kind, run, tally);
            UNROLL for (int i = 0; i < 4;
                        ++i) {  // each end of the run, and each other class of changed cells
                if (i / 2 == kind) continue;
                const int x = i % 2 ? run.x + run.length : run.x - 1;
                const Components hosts = blobs_of(job, i / 2);
                if (hosts.cell(x, y))
                    atomic_max(&tally.host, host_key(i / 2, hosts.root(hosts.run_at(x, y))));
            }
        });
    });
}

INLINE int ruling_of(const AdaptiveJob& job, int kind, const Tally& blob) {
    const int own = kind == GAP ? 0 : verdict_of(job, kind, blob);
    if (!blob.host || own == GHOST) return own;
    const int host_kind = blob.host & SOLID_HOST ? SOLID : SHADE;
    const Tally& host = tally_of(job, host_kind, LAST_ROOT - (blob.host & ~SOLID_HOST));
    if (!belongs_to(kind, blob, host)) return own;
    const int hosts = verdict_of(job, host_kind, host);
    const bool stands_alone = kind == SOLID || own & flag(OBJECT);  // then a host can only make it an object
    return stands_alone && !(hosts & flag(OBJECT)) ? own : hosts;
}

KERNEL(rule_blobs, AdaptiveJob) {
    each_word(blobs_of(job, SOLID), block, PHASE(int column, int y) {
        u32 words[RULINGS] = {};
        u32* const planes = words;
        each_class_run(job, column, y, PHASE(int kind, Run run) {
            const int root = blobs_of(job, kind).root(run.first);
            if (root == OUTSIDE) return;
            const int ruling = ruling_of(job, kind, tally_of(job, kind, root));
            UNROLL for (int k = 0; k < RULINGS; ++k) planes[k] |= ruling & flag(k) ? run.bits() : 0;
        });
        UNROLL for (int k = 0; k < RULINGS; ++k) bits(job, job.rulings, k).set(column, y, words[k]);
    });
}
