// Gathers the cells that the light is fitted on. One thread owns one sample.
//
// The planes of `samples`: the model's log level less MIDDLE, for each channel; the stops from there to the
// frame, for each channel; the weight; and the noise variance in stops, or -1 for a cell that is not seen.
#include "adaptive/nodes.cuh"

struct SampleJob {
    const float* cells;       // CHANNELS x rows x columns
    const u8* visible;        // rows x columns, 0 or 1
    const float* background;  // CHANNELS x height x width
    const float* noise;       // height x width
    const u8* credit;         // height x width
    const float* scene;
    float* samples;  // (2 CHANNELS + 2) x SAMPLES
    int width;
    int height;
    int columns;
    int rows;
};

KERNEL(sample_light, SampleJob) {
    const Area area(block, NODES_X * SUB, SAMPLE_ROWS);
    const int dx = int(nearest(job.scene[SHIFT_X])), dy = int(nearest(job.scene[SHIFT_Y]));
    each_in(area, PHASE(int x, int y) {
        // A row is stored by place in the node first, so that neighbouring nodes are neighbours in memory.
        const int place = (area.left + x) / NODES_X, node = (area.left + x) % NODES_X;
        const int column = (2 * (node * SUB + place) + 1) * job.columns / (2 * NODES_X * SUB);
        const int row = (2 * (area.top + y) + 1) * job.rows / (2 * SAMPLE_ROWS);
        const int index = row * job.width + column;
        const int source =
            clamp(row + dy, 0, job.rows - 1) * job.columns + clamp(column + dx, 0, job.columns - 1);
        float* sample = job.samples + area.index(x, y);
        float brightest = 0;
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const float frame = fast_log2(job.cells[c * job.rows * job.columns + source] + BLACK);
            const float model = job.background[c * job.height * job.width + index];
            sample[c * SAMPLES] = model - MIDDLE;
            sample[(CHANNELS + c) * SAMPLES] = frame - model;
            brightest = greater(brightest, greater(frame, model));
        }
        const float noise = job.noise[index] * (1 / square(STEPS));
        const bool seen =
            (job.visible[source] != 0) & (noise > 0) & (source == (row + dy) * job.columns + column + dx);
        const int credit = job.credit[index];
        const float trust = credit >= ABSORBED                             ? TRUST_HIDDEN
                            : (credit >= SHOWN) | (brightest > TOO_BRIGHT) ? TRUST_FLAT
                                                                           : 1.0f;
        sample[2 * CHANNELS * SAMPLES] = seen ? fast_divide(trust, 1 + noise * (1 / square(GRAIN))) : 0.0f;
        sample[(2 * CHANNELS + 1) * SAMPLES] = seen ? noise : -1.0f;
    });
}
