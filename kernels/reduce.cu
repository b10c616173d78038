// The ingest stage: any frame becomes planes of grey levels, with one cell per SCALE x SCALE pixels.
// One thread owns one column of values, and then one cell. Cells at the edge repeat the last pixel.
//
// Defines: SCALE; CHANNELS (1 or 3); PIXEL (the frame's type); PIXEL_STEP (1, 3 or 4 values a pixel).
#include "tile.cuh"

constexpr float LEVEL_STEPS = 64.0f;  // sums are rounded, so that every dtype gives the same cells

struct ReduceJob {
    const void* frame;  // frame_height x frame_width x PIXEL_STEP
    const u8* watched;  // height x width, 0 or 1; other cells are black, so nothing there can have an effect
    float* cells;       // CHANNELS x height x width
    int frame_width;
    int frame_height;
    int width;
    int height;
    float black;  // level = (value - black) * gain
    float gain;
};

// The narrowest types that hold a column's sum and a cell's.
template <class Pixel>
struct Sums {
    using Column = float;
    using Cell = float;
};
template <>
struct Sums<u8> {
    using Column = u16;
    using Cell = int;
};

KERNEL(reduce, ReduceJob) {
    constexpr int RUN = SCALE * PIXEL_STEP;
    TILE(columns, Sums<PIXEL>::Column, TILE_W * RUN, TILE_H);
    const Area area(block, job.width, job.height);
    const PIXEL* frame = static_cast<const PIXEL*>(job.frame) + area.left * RUN;
    const int row_length = job.frame_width * PIXEL_STEP;
    const int present = lesser(area.width * RUN, row_length - area.left * RUN);

    each<TILE_W * RUN, TILE_H>(present, area.height, PHASE(int i, int y) {
        Sums<PIXEL>::Column sum = 0;
        UNROLL for (int row = 0; row < SCALE; ++row) sum +=
            (frame + lesser((area.top + y) * SCALE + row, job.frame_height - 1) * row_length)[i];
        columns(i, y) = sum;
    });
    if (present < area.width * RUN) {
        each_scalar<RUN, TILE_H>(area.width * RUN - present, area.height, PHASE(int i, int y) {
            columns(present + i, y) = columns(present - PIXEL_STEP + i % PIXEL_STEP, y);
        });
    }
    each_in(area, PHASE(int x, int y) {
        const float watched = job.watched[area.index(x, y)];
        UNROLL for (int channel = 0; channel < CHANNELS; ++channel) {
            Sums<PIXEL>::Cell sum = 0;
            UNROLL for (int i = 0; i < SCALE; ++i) sum += columns(x * RUN + i * PIXEL_STEP + channel, y);
            const float steps = nearest((sum - job.black * SCALE * SCALE) * job.gain * LEVEL_STEPS);
            job.cells[channel * job.width * job.height + area.index(x, y)] =
                clamp(steps * (1 / (LEVEL_STEPS * SCALE * SCALE)), 0.0f, 255.0f * watched);
        }
    });
}
