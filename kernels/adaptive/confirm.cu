// Groups the cells that the network believes in into regions, and gives each region its credit.
// One thread owns 32 cells of a row.
//
// A region earns credit by moving and spends it with time, and is marked while it has some. With enough it
// is held for good. So a false patch, which does not move, is soon unmarked and learned as background.
// A ghost is made by motion, so it may be held; it is known by its outline, which only the model has, or by a
// model that was learned while something moved there, although all is quiet now.
#include "adaptive/model.cuh"
#include "components.cuh"

constexpr int REGION_TALLY = 14;  // ints of a Tally

struct Tally {
    int area, belief, stirred, differing, glaring;
    int disturbed;                  // cells whose model was learned amid motion
    int restless;                   // cells that usually change much from frame to frame
    int ends;                       // of its rows
    int quiet_around;               // beyond those: -1 where the scene is that restless now, else +1
    int ghost_votes;                // at those ends: +1 for an edge in the model, -1 for one in the frame
    int proven, proven_credit;      // cells in or beside a proven object of the last frame, and their credit
    int followed, followed_credit;  // likewise for any other region
};

struct ConfirmJob {
    u8* verdict;  // in and out; this and the next three are height x width
    const u8* signs;
    const u8* credit;      // of the last frame, spread to the cells around each region
    const float* age;      // seconds under a held object
    const float* noise;    // height x width
    const float* habits;   // HABITS planes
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
    const float area = region.area, side = square_root(area);
    // Snow, leaves and lamps stir too, but the network is seldom sure of them.
    const float certainty = square(2 * region.belief / (255 * area) - 1);
    const bool calm = job.scene[SHOCK] < CALM;
    const bool proven = region.proven > LEAST_SHARE * area;
    const bool lamp = region.glaring > LEAST_SHARE * area;
    const bool arrived = calm && !lamp && 2 * region.stirred > area && certainty > SURE;
    const bool far_apart = job.seconds > BRIEFLY, glimpsed = far_apart && certainty > LIKELY;
    const bool outlined = region.ghost_votes < (LEAST_SHARE - 1) * region.ends;
    const bool disturbed = 2 * region.disturbed > area && region.quiet_around > 0;
    const bool ghost = region.ghost_votes > LEAST_SHARE * side || (disturbed && !outlined);
    if ((proven || arrived || glimpsed) && !ghost) return outlined ? OUTLINED : HELD;
    if (far_apart && !proven) return 1;  // anything may have stirred in such a time

    // Where things always move, as leaves and webs do, that proves little unless the network has no doubt.
    const float trust = 2 * region.restless > area ? certainty * square(square(certainty)) : certainty;
    // Moving by one cell stirs a line of cells, at least half as long as the region's side. Adding just
    // over a half rounds the sum alike on both targets, since means of whole credits often end in one.
    const float gain =
        CREDITS_A_SECOND * STIR_CREDIT * trust * lesser(2 * region.stirred / side, 1.0f) + 0.513f;
    const float spent = greater(CREDITS_A_SECOND * job.seconds, 1.0f);
    if (proven) {  // it looks like a ghost, and has a second in which to stop doing so
        const int credit = int(greater(float(region.proven_credit) / region.proven - 2 * spent, 0.0f) + gain);
        return credit < PROVEN ? 1 : lesser(credit, ABSORBED - 1);
    }
    const float inherited = region.followed_credit / greater(float(region.followed), LEAST_SHARE * area);
    const int credit = int(greater(inherited - spent, 0.0f) + gain);
    return calm && credit >= PROVEN ? HELD : clamp(credit, 1, calm ? PROVEN : 2 * SHOWN);
}

INLINE float squared_habit(const ConfirmJob& job, int habit, int index) {
    return square(job.habits[habit * job.width * job.height + index]);
}

INLINE Tally tally_run(const ConfirmJob& job, Run run) {
    Tally own{run.length};
    const float restless_above = DISTURBED + square(STEPS * job.scene[MISFIT]);  // the misfit is mostly noise
    for (int i = run.first; i < run.first + run.length; ++i) {
        const int credit = job.credit[i], proven = credit >= PROVEN;
        own.belief += job.verdict[i];
        own.stirred += (job.signs[i] & STIRRED) != 0, own.differing += (job.signs[i] & DIFFERS) != 0;
        own.glaring += (job.signs[i] & GLARING) != 0;
        own.restless += squared_habit(job, USUAL_STEP, i) > restless_above;
        own.disturbed += job.noise[i] > DISTURBED;
        own.proven += proven, own.proven_credit += proven ? credit : 0;
        own.followed += !proven && credit, own.followed_credit += proven ? 0 : credit;
    }
    // A run also ends where its word does, and the frame's border is no outline.
    const int row = run.y * job.width;
    UNROLL for (int way = -1; way <= 1; way += 2) {
        const int x = way < 0 ? run.x : run.x + run.length - 1;
        if (u32(x + way) >= u32(job.columns) || regions_of(job).cell(x + way, run.y)) continue;
        own.stirred += (job.signs[row + x + way] & STIRRED) != 0;  // a slow edge stirs before it is believed
        const int around = row + clamp(x + 2 * GUARD * way, 0, job.columns - 1);
        own.ends += 1, own.quiet_around += squared_habit(job, RECENT_STEP, around) > 2 * DISTURBED ? -1 : 1;
        const int signs = job.signs[row + x];
        own.ghost_votes += ((signs & EDGE_IN_MODEL) != 0) - ((signs & EDGE_IN_FRAME) != 0);
    }
    return own;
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
        regions.join_word<REGION_TALLY>(column, y, job.tallies, PHASE(int) { return 0; });
    });
}

KERNEL(measure_regions, ConfirmJob) {
    const Components regions = regions_of(job);
    each_word(regions, block, PHASE(int column, int y) {
        regions.each_run(column, y, PHASE(Run run) {
            const Tally own = tally_run(job, run);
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
            if (region.differing < LEAST_SHARE * region.area) {
                // The network only believes its own last result, which must not come back to it.
                for (int i = 0; i < run.length; ++i) job.verdict[run.first + i] = 0;
                return;
            }
            const int credit = credit_of(job, region);
            for (int i = 0; i < run.length; ++i) {
                const int cell = lesser(y, job.rows - 1) * job.columns + lesser(run.x + i, job.columns - 1);
                const int own_least = job.min_areas ? job.min_areas[cell] : 0;
                const bool absorbed = credit >= PROVEN && job.age[run.first + i] > job.absorb_after;
                if (region.area >= (own_least ? own_least : job.min_area))
                    job.earned[run.first + i] = absorbed ? ABSORBED : credit;
            }
        });
    });
}
