// Groups the cells that the network believes in into regions, and gives each region its credit.
// One thread owns 32 cells of a row.
//
// A region earns credit by moving and spends it with time, and is marked while it has some. With enough it
// is held for good. So a false patch, which does not move, is soon unmarked and learned as background.
#include "adaptive/model.cuh"
#include "components.cuh"

constexpr int REGION_TALLY = 6;  // ints of a Tally

struct Tally {
    int area, belief, stirred;
    int held;              // cells in or beside an object that was held in the last frame
    int followed, credit;  // cells in or beside any other region then, and the sum of their credit
};

struct ConfirmJob {
    const u8* verdict;  // this and the next three are height x width
    const u8* stirred;
    const u8* credit;      // of the last frame, spread to the cells around each region
    const float* age;      // seconds under a held object
    const int* min_areas;  // rows x columns, 0 where `min_area` applies; or null
    const float* scene;
    u32* words;    // see Components
    int* parents;  // see Components
    int* tallies;  // a Tally for each slot
    u8* earned;    // out: height x width, the new credit
    int width;
    int height;
    int columns;
    int rows;
    int min_area;
    float seconds;  // since the last frame
    float absorb_after;
};

static_assert(sizeof(Tally) == 4 * REGION_TALLY, "");

INLINE Components regions_of(const ConfirmJob& job) {
    return {{job.words, job.width, job.height}, job.parents};
}
INLINE Tally& tally_of(const ConfirmJob& job, int root) {
    return reinterpret_cast<Tally*>(job.tallies)[regions_of(job).slot(root)];
}

INLINE int credit_of(const ConfirmJob& job, const Tally& region) {
    const float area = region.area;
    // Snow, leaves and lamps stir too, but the network is seldom sure of them.
    const float certainty = square(2 * region.belief / (255 * area) - 1);
    const bool calm = job.scene[SHOCK] < CALM;
    const bool arrived = calm && 2 * region.stirred > area && certainty > SURE;
    const bool glimpsed = job.seconds > BRIEFLY && certainty > SURE / 2;
    if (arrived || glimpsed || region.held > HELD_SHARE * area) return HELD;
    // Moving by one cell stirs a line of cells, at least half as long as the region's side.
    const float moved = lesser(2 * region.stirred / square_root(area), 1.0f);
    const float inherited = region.credit / greater(float(region.followed), HELD_SHARE * area);
    const float left = greater(inherited - greater(CREDITS_A_SECOND * job.seconds, 1.0f), 0.0f);
    // Just over a half, since means of whole credits often end in one, and the targets must agree.
    const int credit = int(left + CREDITS_A_SECOND * STIR_CREDIT * moved * certainty + 0.513f);
    if (!calm) return clamp(credit, 1, 2 * SHOWN);
    return credit >= CREDITS_A_SECOND * HELD_CREDIT ? HELD : greater(credit, 1);
}

KERNEL(start_regions, ConfirmJob) {
    const Components regions = regions_of(job);
    each_word(regions, block, PHASE(int column, int y) {
        regions.pack(column, y, job.verdict, 7);
        regions.each_run(column, y, PHASE(Run run) { job.parents[run.first] = run.first; });
        for (int x = 32 * column; x < lesser(32 * column + 32, job.width); x += PATCH) {
            UNROLL for (int i = 0; i < PATCH; ++i) job.earned[y * job.width + x + i] = 0;
        }
    });
}

KERNEL(join_regions, ConfirmJob) {
    const Components regions = regions_of(job);
    each_word(regions, block, PHASE(int column, int y) {
        regions.each_run(column, y, PHASE(Run run) {
            regions.join(run);
            // Any run that nothing joined from above may be a root. Runs in one slot store the same values.
            if (atomic_load(job.parents + run.first) != run.first) return;
            int* tally = reinterpret_cast<int*>(&tally_of(job, run.first));
            for (int i = 0; i < REGION_TALLY; ++i) atomic_store(tally + i, 0);
        });
    });
}

KERNEL(measure_regions, ConfirmJob) {
    const Components regions = regions_of(job);
    each_word(regions, block, PHASE(int column, int y) {
        regions.each_run(column, y, PHASE(Run run) {
            Tally own{run.length};
            for (int i = run.first; i < run.first + run.length; ++i) {
                const int credit = job.credit[i], held = credit >= ABSORBED;
                own.belief += job.verdict[i], own.stirred += job.stirred[i], own.held += held;
                own.followed += !held && credit, own.credit += held ? 0 : credit;
            }
            const int* counts = reinterpret_cast<const int*>(&own);
            int* sums = reinterpret_cast<int*>(&tally_of(job, regions.root(run.first)));
            UNROLL for (int i = 0; i < REGION_TALLY; ++i) {
                if (counts[i]) atomic_add(sums + i, counts[i]);
            }
        });
    });
}

KERNEL(credit_regions, ConfirmJob) {
    const Components regions = regions_of(job);
    each_word(regions, block, PHASE(int column, int y) {
        regions.each_run(column, y, PHASE(Run run) {
            const Tally& region = tally_of(job, regions.root(run.first));
            const int credit = credit_of(job, region);
            for (int i = 0; i < run.length; ++i) {
                const int cell = lesser(y, job.rows - 1) * job.columns + lesser(run.x + i, job.columns - 1);
                const int own_least = job.min_areas ? job.min_areas[cell] : 0;
                const bool absorbed = credit == HELD && job.age[run.first + i] > job.absorb_after;
                if (region.area >= (own_least ? own_least : job.min_area))
                    job.earned[run.first + i] = absorbed ? ABSORBED : credit;
            }
        });
    });
}
