// The network's last layer, at half size, and from it each cell's belief that it shows an object.
// A block owns a patch, as squares of 2 x 2 cells. In the last phase one thread owns one cell.
//
// A square's first DETAILS outputs shift the thresholds of its cells' own details, which keeps outlines
// sharp at the price of one small dot product. The next four are a term for each of the four cells.
#include "adaptive/network.cuh"

constexpr float SENSITIVITY_ODDS = 8.0f;  // log2 of the factor on the odds from sensitivity 0 to 1
static_assert(2 * TILE_W == PATCH && 2 * TILE_H == PATCH, "a block is one patch");

struct DecideJob {
    const u8* awake;       // a flag for each patch
    const float* input;    // height / 2 x width / 2 x NARROW
    const float* coarser;  // height / 4 x width / 4 x NARROW
    const float* details;  // DETAILS x height x width
    const float* weights;
    const float* detail_weights;  // DETAILS, and a bias
    const u8* signs;              // height x width, as are the next two
    const u8* belief;             // of the last frame
    const u8* credit;             // likewise
    const u8* sensitivities;      // rows x columns, 0 to 255; or null for `sensitivity`
    u8* verdict;                  // out: height x width, the belief as 0 to 255
    int width;
    int height;
    int columns;
    int rows;
    float sensitivity;
};

KERNEL(decide, DecideJob) {
    LAYER(input, Activations<NARROW, TILE_W, TILE_H, 1>);
    LAYER(shifts, Planes<DETAILS, 2 * TILE_W, TILE_H>);  // twice each, for the two columns of cells
    TILE(odds, float, 2 * TILE_W, 2 * TILE_H);           // as log2
    const Area area(block, job.width / 2, job.height / 2);
    const Level<PATCH / 2> level{job.awake, job.width / 2, job.height / 2};
    const int corner = 2 * (area.top * job.width + area.left);
    if (!level.wakes(area))
        return each<PATCH, PATCH>(PHASE(int x, int y) { job.verdict[corner + y * job.width + x] = 0; });

    level.load(input, area, job.input, job.coarser);
    convolve<3, NARROW, NARROW, TILE_W, TILE_H>(
        job.weights, input, PHASE(int x, int y, int first, const Lanes& sums) {
            UNROLL for (int i = 0; i < LANES; ++i) {
                const int c = first + i, place = c - DETAILS;
                if (c < DETAILS)
                    shifts(2 * x, y, c) = shifts(2 * x + 1, y, c) = sums.values[i];
                else if (place < 4)
                    odds(2 * x + place % 2, 2 * y + place / 2) = sums.values[i];
            }
        });
    if (job.sensitivities) {
        each_scalar<PATCH, PATCH>(
            PHASE(int x, int y) {
            const int row = lesser(2 * area.top + y, job.rows - 1),
                      column = lesser(2 * area.left + x, job.columns - 1);
            odds(x, y) += SENSITIVITY_ODDS *
                          (job.sensitivities[row * job.columns + column] * (1.0f / 255) - job.sensitivity);
        });
    }
    const float bias = job.detail_weights[DETAILS] + SENSITIVITY_ODDS * (job.sensitivity - 0.5f);
    each<PATCH, PATCH>(
        PHASE(int x, int y) {
        const int index = corner + y * job.width + x;
        const bool held = (job.credit[index] == OUTLINED) & (job.belief[index] > 127);
        const bool still_there = (job.signs[index] & (DIFFERS | STEADY)) == (DIFFERS | STEADY);
        float sum = odds(x, y) + bias + (held & still_there ? LOYALTY : 0.0f);
        UNROLL for (int c = 0; c < DETAILS; ++c) {
            const float detail = job.details[c * job.width * job.height + index];
            sum += job.detail_weights[c] * greater(detail + shifts(x, y / 2, c), 0.0f);
        }
        job.verdict[index] = u8(int(fast_divide(255.0f, 1 + fast_exp2(-clamp(sum, -20.0f, 20.0f))) + 0.5f));
    });
}
