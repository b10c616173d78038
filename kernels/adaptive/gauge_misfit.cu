// How well the prediction fits the frame as a whole. Real lamps reshade each surface, which no smooth field
// predicts. One block owns one camera, and one thread one node.
#include "adaptive/nodes.cuh"

KERNEL(gauge_misfit, AdaptiveJob) {
    enum { MISFITS, MISFIT_WEIGHTS, SHAKES, SHAKE_WEIGHTS, PLANES };
    NODE_PLANES(nodes, PLANES);
    const bool upset = job.scene[UPSET] != 0;
    each_scalar<NODES_X, NODES_Y>(
        PHASE(int x, int y) {
        float count = 0, distances = 0, edges = 0, shifts = 0;
        for (int i = 0; i < SUB * SUB; ++i) {
            const int index = sample_cell(job, x * SUB + i % SUB, y * SUB + i / SUB);
            const float weight =
                job.watched[index] * (job.history[index] & flag(GUARDED) ? MISFIT_OBJECT : 1.0f);
            count += weight, distances += weight * square_root(distance_at(job, index));
            const float slope = job.slopes[index], edge = slope > SHAKE_SLOPE ? weight : 0.0f;
            edges += edge, shifts += edge * lesser(fast_divide(job.squares[index], slope + 1), 1.0f);
        }
        nodes(MISFITS, x, y) = square(fast_divide(distances, count + TINY));
        nodes(MISFIT_WEIGHTS, x, y) = count * (upset ? 1.0f : job.trust[y * NODES_X + x]);
        nodes(SHAKES, x, y) = fast_divide(shifts, edges + TINY);
        nodes(SHAKE_WEIGHTS, x, y) = edges;
    });
    const auto plane = PHASE(int k) { return PHASE(int x, int y) { return nodes(k, x, y); }; };
    const float level =
        node_quantile(plane(MISFITS), plane(MISFIT_WEIGHTS), MISFIT_QUANTILE) * job.strictness;
    const float shake = node_quantile(plane(SHAKES), plane(SHAKE_WEIGHTS), SHAKE_QUANTILE);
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
        scene[SHAKE] += share_in(job.seconds, SHAKE_SECONDS) * (shake - scene[SHAKE]);
        const float ticks = scene[TICK_CARRY] + job.ticks;
        scene[TICKS] = int(ticks), scene[TICK_CARRY] = ticks - int(ticks);
    });
}
