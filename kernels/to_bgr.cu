// YUV planes as an upright, full-range BGR image of the same type. One thread owns one pixel.
//
// Defines: those of frame.cuh.
#include "frame.cuh"

struct BgrJob : Frame {
    void* image;  // frame_height x frame_width x 3 of PIXEL
};

KERNEL(to_bgr, BgrJob) {
    constexpr float WHITE = PIXEL(-1);
    const Area area(block, job.frame_width, job.frame_height);
    each_scalar<TILE_W, TILE_H>(area.width, area.height, PHASE(int x, int y) {
        const Colour colour = pixel_at(job, area.left + x, area.top + y);
        PIXEL* pixel = static_cast<PIXEL*>(job.image) + 3 * area.index(x, y);
        UNROLL for (int c = 0; c < 3; ++c) pixel[c] = PIXEL(nearest(clamp(colour.of[c], 0.0f, WHITE)));
    });
}
