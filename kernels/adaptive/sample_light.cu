// Gathers the cells that the light is fitted on. One thread owns one sample.
//
// The planes of `samples`: the model's log level less MIDDLE, for each channel; the stops from there to the
// frame, for each channel; the weight; and the noise variance in stops, or -1 for a cell that is not watched.
#include "adaptive/job.cuh"

KERNEL(sample_light, AdaptiveJob) {
    const Area area(block, NODES_X * SUB, SAMPLE_ROWS);
    each_in(area, PHASE(int x, int y) {
        // A row is stored by place in the node first, so that neighbouring nodes are neighbours in memory.
        const int place = (area.left + x) / NODES_X, node = (area.left + x) % NODES_X;
        const int index = sample_cell(job, node * SUB + place, area.top + y);
        float* sample = job.samples + area.index(x, y);
        float brightest = 0, level = 0;
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const float cell = job.cells[c * plane_size(job) + index];
            const float model = job.background[c * plane_size(job) + index];
            sample[c * SAMPLES] = model - MIDDLE;
            sample[(CHANNELS + c) * SAMPLES] = fast_log2(cell + BLACK) - model;
            brightest = greater(brightest, greater(cell, fast_exp2(model) - BLACK));
            level += model * (1.0f / CHANNELS);
        }
        const float noise = unpack_variance(job.noise[index]) * square(STOPS_PER_RATIO * fast_exp2(-level));
        // Noise that clips now and then is still evidence; leaving it out would bias the fit.
        const float unclipped = brightest > CLIPPED ? FIT_CLIPPED + fast_divide(noise, noise + 0.01f) : 1.0f;
        const float weight = job.watched[index] * (job.history[index] & flag(GUARDED) ? FIT_OBJECT : 1.0f);
        sample[2 * CHANNELS * SAMPLES] = fast_divide(weight * unclipped, 1 + noise * (1 / square(FIT_NOISE)));
        sample[(2 * CHANNELS + 1) * SAMPLES] = job.watched[index] ? noise : -1.0f;
    });
}
