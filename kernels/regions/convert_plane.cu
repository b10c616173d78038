// From the caller's image to a plane, and back. These are the only stages that know its type and layout.
//
// Defines: PIXEL (the image's type); PIXEL_STEP (values from one pixel to the next); READS (CHANNEL, LUMA or
// ROOT: what a pixel's value is).
#include "regions/plane.cuh"
#include "regions/reduce.cuh"

constexpr int CHANNEL = 0;
constexpr int LUMA = 1;
constexpr int ROOT = 2;  // of a score over `unit`; the score may be infinite

struct ConvertJob {
    void* image;        // height x width x PIXEL_STEP
    float* plane;       // height x width
    float* bounds;      // the values that levels 0 and FULL stand for; `find_row_bounds` writes height x 2
    const float* unit;  // 1, for ROOT
    int width;
    int height;
    int channel;
    float sign;  // -1 turns dark objects into bright ones
};

INLINE float read_value(const ConvertJob& job, int index) {
    const PIXEL* pixel = static_cast<const PIXEL*>(job.image) + job.channel + index * PIXEL_STEP;
    if constexpr (READS == LUMA)
        return job.sign * (0.114f * pixel[0] + 0.587f * pixel[1] + 0.299f * pixel[2]);
    if constexpr (READS == ROOT) return job.sign * square_root(pixel[0] / *job.unit);
    return job.sign * pixel[0];
}

// One block owns one row. A second launch, on the rows' results as one row, gives the image's bounds.
KERNEL(find_row_bounds, ConvertJob) {
    const Values<2> least = minima<2>(job.width, PHASE(int x) {
        const float value = read_value(job, block.y * job.width + x);
        return Values<2>{{value, -value}};
    });
    once(
        PHASE() {
        job.bounds[2 * block.y] = least.of[0];
        job.bounds[2 * block.y + 1] = -least.of[1];
    });
}

KERNEL(load_plane, ConvertJob) {
    const Area area(block, job.width, job.height);
    const float low = job.bounds[0], gain = gain_of(job.bounds);
    each_in(area, PHASE(int x, int y) {
        job.plane[area.index(x, y)] = clamp((read_value(job, area.index(x, y)) - low) * gain, 0.0f, FULL);
    });
}

KERNEL(store_plane, ConvertJob) {
    const Area area(block, job.width, job.height);
    const float low = job.bounds[0], high = job.bounds[1], step = (high - low) / FULL;
    PIXEL* pixels = static_cast<PIXEL*>(job.image) + job.channel;
    each_in(area, PHASE(int x, int y) {
        const float value = clamp(low + job.plane[area.index(x, y)] * step, low, high);
        pixels[area.index(x, y) * PIXEL_STEP] = PIXEL(sizeof(PIXEL) < sizeof(float) ? nearest(value) : value);
    });
}
