// Marks the objects in the frame, and learns the background and the noise around them.
// One thread owns one cell.
#include "adaptive/model.cuh"

struct LearnJob {
    const float* errors;  // see compare.cu
    const u8* seen;
    const u8* verdict;  // see decide.cu
    const u8* earned;   // see confirm.cu
    const u8* watched;  // rows x columns, 0 or 1: where objects are reported
    const u8* hold;     // rows x columns: 0, HOLD_KEEP or HOLD_DISMISS; or null
    const float* scene;
    float* background;  // in and out, as are the next five
    float* noise;
    float* habits;
    float* age;
    u8* belief;
    u8* credit;
    u8* marked;      // out: rows x columns, 0 or 1
    u8* confidence;  // out: rows x columns, over 127 where marked
    int width;
    int height;
    int columns;
    int rows;
    int learned;    // frames in the model
    float seconds;  // since the last frame
    float absorb_after;
    float rate;  // the caller's learning rate; negative for the automatic one
};

// The block's cells of the frame, which lie at another place in the model when the camera has shifted.
INLINE void mark_objects(const LearnJob job, Block block, int dx, int dy) {
    const Area area(block, job.columns, job.rows);
    const u8* hold = job.hold ? job.hold : job.watched;  // a load that is always safe vectorises
    if (dx || dy)
        each_in(area, PHASE(int x, int y) { job.marked[area.index(x, y)] = job.confidence[area.index(x, y)] = 0; });
    each_moved(area, -dx, -dy, job.width, job.height, PHASE(int x, int y, int source) {
        const int index = area.index(x, y);
        const u8 credit = job.earned[source], belief = job.verdict[source], watched = job.watched[index];
        const bool marked =
            (credit >= SHOWN) & (credit != ABSORBED) & (hold[index] != HOLD_DISMISS) & (watched != 0);
        job.marked[index] = marked;
        job.confidence[index] = marked | (belief < 127) ? u8(belief * watched) : u8(127 * watched);
    });
}

// Fills `near` with the greatest credit within GUARD cells.
template <class Near>
INLINE void spread_credit(const LearnJob job, Area area, Near near) {
    TILE(credits, u8, TILE_W, TILE_H, GUARD);
    TILE(rows, u8, TILE_W, TILE_H + 2 * GUARD);
    const auto most = PHASE(u8 a, u8 b) { return a > b ? a : b; };
    each_mirrored<GUARD>(area, PHASE(int x, int y, int index) { credits(x, y) = job.earned[index]; });
    each<TILE_W, TILE_H + 2 * GUARD>(area.width, area.height + 2 * GUARD, PHASE(int x, int y) {
        u8 credit = 0;
        UNROLL for (int i = -GUARD; i <= GUARD; ++i) credit = most(credit, credits(x + i, y - GUARD));
        rows(x, y) = credit;
    });
    each_in(area, PHASE(int x, int y) {
        u8 credit = 0;
        UNROLL for (int i = 0; i <= 2 * GUARD; ++i) credit = most(credit, rows(x, y + i));
        near(x, y) = credit;
    });
}

KERNEL(learn, LearnJob) {
    TILE(near, u8, TILE_W, TILE_H);
    TILE(holds, u8, TILE_W, TILE_H);
    const Area area(block, job.width, job.height);
    const int plane = job.width * job.height;
    const int dx = int(nearest(job.scene[SHIFT_X])), dy = int(nearest(job.scene[SHIFT_Y]));
    mark_objects(job, block, dx, dy);
    spread_credit(job, area, near);
    each<TILE_W * TILE_H, 1>(PHASE(int i, int) { holds(i) = 0; });
    if (job.hold)
        each_moved(area, dx, dy, job.columns, job.rows, PHASE(int x, int y, int index) { holds(x, y) = job.hold[index]; });

    // While the model is young, each running mean is the plain mean of its frames.
    const auto rate_for = PHASE(float seconds) {
        return greater(share_in(job.seconds, seconds), 1.0f / (job.learned + 1));
    };
    const float learning = job.rate != 0, briefly = rate_for(BRIEFLY), usually = learning * rate_for(USUALLY);
    const float open_rate = rate_for(LEARN_SECONDS / (1 + 3 * job.scene[SHOCK])),
                absorbing_rate = rate_for(BRIEFLY / 4);
    const float idle_rate =
        DOUBT_RATE * (1 + job.scene[SHOCK]);  // what is still after a switch is likely light
    // At most a quarter, or frames that are far apart would each replace what is known of the noise.
    const float noise_rate = learning * greater(lesser(share_in(job.seconds, LEARN_SECONDS), 0.25f),
                                                1.0f / greater(job.learned, 1));
    // No gap in the video absorbs an object by itself: what happened in it was not seen.
    const float stay = learning * lesser(job.seconds, job.absorb_after / 2);
    const auto update = PHASE(auto stops_towards) {
        each_in(area, PHASE(int x, int y) {
            const int index = area.index(x, y), credit = near(x, y), hold = holds(x, y);
            const int old_credit = job.credit[index], old_belief = job.belief[index],
                      verdict = job.verdict[index];
            const bool seen = job.seen[index], held = credit >= ABSORBED, dismissed = hold == HOLD_DISMISS;
            const float belief = verdict * (1.0f / 255), old_age = job.age[index];

            // Age falls faster than it rises, so a busy road is never absorbed.
            const float older =
                lesser(old_age + (old_credit >= PROVEN ? stay : 0.0f), (hold ? 1 : 2) * job.absorb_after);
            const float age = credit >= PROVEN ? older : greater(old_age - 4 * stay, 0.0f);
            job.age[index] = seen ? age : old_age;
            job.credit[index] = dismissed ? 0 : seen ? credit : old_credit;
            job.belief[index] = dismissed ? 0 : seen ? verdict : old_belief;

            const float doubted =
                credit >= SHOWN ? DOUBT_RATE : greater(credit ? 0.0f : 1 - 2 * belief, idle_rate);
            const float open = held | !seen | (hold != 0) ? 0.0f : doubted;
            const float automatic = held & (age > job.absorb_after) ? absorbing_rate : open * open_rate;
            const float rate = dismissed ? 1.0f : hold ? 0.0f : job.rate >= 0 ? job.rate : automatic;
            float errors[CHANNELS];
            UNROLL for (int c = 0; c < CHANNELS; ++c) {
                errors[c] = job.errors[c * plane + index];
                job.background[c * plane + index] += stops_towards(errors[c] * (1 / STEPS), rate);
            }

            const Colour error = colour_of(errors);
            UNROLL for (int kind = 0; kind < (CHANNELS > 1 ? 2 : 1); ++kind) {
                // One frame counts for three sigmas at most, so that a missed object does not hide the next.
                const float noise = job.noise[kind * plane + index];
                const float squared =
                    lesser(kind ? error.squared_chroma() : square(error.luma), 9 * floored(noise));
                const float learned = greater(noise + open * noise_rate * (squared - noise), 0.01f);
                job.noise[kind * plane + index] = noise > 0 ? learned : seen ? 4 * square(NOISE_FLOOR) : 0.0f;
            }

            const auto follow = PHASE(int which, float value, float share) {
                float& habit = job.habits[which * plane + index];
                const float before = habit;
                habit += (seen ? share : 0.0f) * (value - before);
                return before;
            };
            const float step = magnitude(error.luma - follow(LAST, error.luma, 1.0f));
            follow(RECENT_STEP, step, briefly), follow(USUAL_STEP, step, usually);
            follow(USUAL_SPREAD, square(error.luma - follow(USUAL_MEAN, error.luma, usually)), usually);
            follow(USUAL_BELIEF, belief, usually);
        });
    };
    if (job.rate > 0)  // the caller's rate is a share of the levels, not of their logarithms
        update(PHASE(float stops, float rate) { return fast_log2(1 + rate * (fast_exp2(stops) - 1)); });
    else
        update(PHASE(float stops, float rate) { return rate * stops; });
}
