// Predicts how the background looks in the present light. One thread owns one cell.
//
// A little of the light also goes into the background, so that the curve and the field stay small.
#include "adaptive/job.cuh"

KERNEL(relight, AdaptiveJob) {
    const Area area(block, job.width, job.height);
    const float curve_1 = job.scene[CURVE_1], curve_2 = job.scene[CURVE_2], anchor = job.scene[ANCHOR];
    each_in(area, PHASE(int x, int y) {
        const Between at = between(area.top + y, job.height, NODES_Y);
        float stops = 0;
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const int index = c * plane_size(job) + area.index(x, y);
            const float* field = job.wide_field + (c * NODES_Y + at.before) * job.width + area.left + x;
            const float model = job.background[index], level = model - MIDDLE;
            const float light = at.blend(field[0], field[job.width]) + curve_1 * level + curve_2 * toe(level);
            const float lit = fast_exp2(model + light + job.row_light[area.top + y]) - BLACK;
            job.expected[index] = clamp(lit, 0.0f, 255.0f);
            job.background[index] = clamp(model + anchor * light, LEAST_LOG, MOST_LOG);
            stops += light * (1.0f / CHANNELS);
        }
        job.gains[area.index(x, y)] = clamp(fast_exp2(2 * stops), square(GAIN_LOW), square(GAIN_HIGH));
    });
}
