// Makes a frame the background. One thread owns one cell.
#include "adaptive/job.cuh"

KERNEL(start_model, AdaptiveJob) {
    TILE(grey, float, TILE_W, TILE_H, 1);
    const Area area(block, job.width, job.height);
    each_mirrored<1>(area, PHASE(int x, int y, int index) { grey(x, y) = grey_at(job, job.cells, index); });
    each_in(area, PHASE(int x, int y) {
        const int index = area.index(x, y);
        // One frame cannot tell noise from texture, so the first guess is a little of both.
        float spread = 0;
        UNROLL for (int i = 0; i < 9; ++i) spread += square(grey(x + i % 3 - 1, y + i / 3 - 1) - grey(x, y));
        job.noise[index] = pack_variance(FIRST_NOISE / 8 * spread);
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const int at = c * plane_size(job) + index;
            job.background[at] = fast_log2(job.cells[at] + BLACK);
            job.recent[at] = u8(int(job.cells[at] + ROUND_UP));
        }
    });
}
