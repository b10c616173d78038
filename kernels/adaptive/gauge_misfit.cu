// How well the prediction fits the frame as a whole. Real lamps reshade each surface, which no smooth field
// predicts. One block owns one camera, and one thread one node.
#include "adaptive/nodes.cuh"

constexpr float UNWATCHED_NOISE = 1e6f;  // more than any; infinity is not safe to divide by

struct Misfit {
    float level, samples;
};

// The mean distance of a node's samples, squared. Limits get more room for the sensor's noise, which is the
// least in the node: a night's noise alone must not look like a misfit.
INLINE Misfit misfit_of(const AdaptiveJob& job, int x, int y) {
    const auto cell = PHASE(int i) { return sample_cell(job, x * SUB + i % SUB, y * SUB + i / SUB); };
    float noise = UNWATCHED_NOISE, samples = 0, distances = 0;
    for (int i = 0; i < SUB * SUB; ++i) {
        const float own = unpack_variance(job.noise[cell(i)]) * job.gains[cell(i)];
        noise = job.watched[cell(i)] ? lesser(noise, own) : noise;
    }
    for (int i = 0; i < SUB * SUB; ++i) {
        const float weight =
            job.watched[cell(i)] * (job.history[cell(i)] & flag(GUARDED) ? MISFIT_OBJECT : 1.0f);
        samples += weight;
        distances += weight * square_root(distance_at(job, cell(i), MISFIT_NOISE * job.strictness * noise));
    }
    return {square(fast_divide(distances, samples + TINY)), samples};
}

KERNEL(gauge_misfit, AdaptiveJob) {
    TILE(levels, float, NODES_X, NODES_Y);
    TILE(weights, float, NODES_X, NODES_Y);
    const bool upset = job.scene[UPSET] != 0;
    each_scalar<NODES_X, NODES_Y>(
        PHASE(int x, int y) {
        const Misfit node = misfit_of(job, x, y);
        levels(x, y) = node.level;
        weights(x, y) = node.samples * (upset ? 1.0f : job.trust[y * NODES_X + x]);
    });
    const float level = job.strictness * node_quantile(levels, weights, MISFIT_QUANTILE);
    once(
        PHASE() {
        float* scene = job.scene;
        const float misfit = clamp(level / MISFIT_LEVEL, 1.0f, MISFIT_CAP);
        const float moved = scene[LIGHT_MOVED], usual = scene[USUAL_MOVE];
        const bool judged = job.learned > 1;  // the first misfit only says that the noise is not known yet
        const bool shock = (judged && misfit > MISFIT_SHOCK * scene[MISFIT]) ||
                           moved > SHOCK_MOVE + SHOCK_USUALS * usual || (upset && scene[UNSETTLED] == 0);
        const bool disturbed = shock || upset || (judged && misfit > MISFIT_SHOCK) ||
                               (*job.light_changed && usual < FLICKER_MOVE);
        scene[MISFIT] = misfit, scene[SHOCK] = shock;
        scene[UNSETTLED] = disturbed ? UNSETTLED_SECONDS : greater(scene[UNSETTLED] - job.seconds, 0.0f);
        scene[USUAL_MOVE] +=
            share_in(job.seconds, FLICKER_SECONDS) * (lesser(moved, FLICKER_MOST + 2 * usual) - usual);
        const float ticks = scene[TICK_CARRY] + job.ticks;
        scene[TICKS] = int(ticks), scene[TICK_CARRY] = ticks - int(ticks);
    });
}
