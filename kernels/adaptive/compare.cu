// How far each cell is from the prediction, and how far it may be. One thread owns one cell.
#include "adaptive/job.cuh"

template <class Values>
INLINE float smoothed(Values tile, int x, int y) {
    const auto row = PHASE(int v) { return tile(x - 1, v) + 2 * tile(x, v) + tile(x + 1, v); };
    return (row(y - 1) + 2 * row(y) + row(y + 1)) * (1.0f / 16);
}

KERNEL(compare, AdaptiveJob) {
    TILE(levels, float, TILE_W, TILE_H, 1);
    TILE(luma, float, TILE_W, TILE_H, 1);
    TILE(warmth, float, TILE_W, TILE_H, 1);
    TILE(green, float, TILE_W, TILE_H, 1);
    const Area area(block, job.width, job.height);
    const int plane = plane_size(job);
    each_mirrored<1>(area, PHASE(int x, int y, int index) {
        const float frame = grey_at(job, job.cells, index), model = grey_at(job, job.expected, index);
        const float watched = job.watched[index];
        levels(x, y) = model;
        luma(x, y) = (frame - model) * watched;
        if constexpr (CHANNELS > 1) {  // the colour that a change of brightness does not explain
            const float gain = fast_divide(frame + BLACK, model + BLACK);
            const auto rest = PHASE(int c) {
                return job.cells[c * plane + index] - gain * job.expected[c * plane + index];
            };
            warmth(x, y) = (rest(2) - rest(0)) * 0.70710678f * watched;
            green(x, y) = (2 * rest(1) - rest(0) - rest(2)) * 0.40824829f * watched;
        }
    });
    each_in(area, PHASE(int x, int y) {
        const int index = area.index(x, y);
        const float gain = job.gains[index], level = levels(x, y);
        const float noise = unpack_variance(job.noise[index]) * gain;
        const float slope =
            square(levels(x + 1, y) - levels(x - 1, y)) + square(levels(x, y + 1) - levels(x, y - 1));
        const float smoothing = fast_divide(square(noise), square(noise) + square(SMOOTH_NOISE));
        job.squares[index] = square(luma(x, y) + smoothing * (smoothed(luma, x, y) - luma(x, y)));
        job.limits[index] =
            job.strictness * (LUMA_K * noise + EDGE_SLACK * slope + square(LUMA_FLOOR + LUMA_SLOPE * level));
        if constexpr (CHANNELS > 1) {
            const float chroma_noise = unpack_variance(job.noise[plane + index]) * gain;
            job.squares[plane + index] = square(smoothed(warmth, x, y)) + square(smoothed(green, x, y));
            job.limits[plane + index] =
                job.strictness * (CHROMA_K * chroma_noise + square(CHROMA_FLOOR + CHROMA_SLOPE * level));
        }
    });
}
