// The ingest stage: any frame becomes planes of grey levels, with one cell per SCALE x SCALE pixels.
// Cells at the upright frame's right and lower edges repeat the last pixel.
//
// A thread first adds up one column of SCALE values, so that neighbouring threads read neighbouring bytes,
// and then owns one cell. YUV is converted once a cell, not once a pixel. Blocks cover the frame as it is
// stored; only the cells are turned upright.
//
// Defines: SCALE, and those of frame.cuh.
#include "frame.cuh"

constexpr float LEVEL_STEPS = 64.0f;  // sums are rounded, so that every dtype gives the same cells

struct ReduceJob : Frame {
    const float* range;  // 2: the values of levels 0 and 255
    const u8* watched;   // height x width, 0 or 1; other cells are black, so nothing there can have an effect
    float* cells;        // CHANNELS x height x width
    int width;
    int height;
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

// Where every cell begins on an even pixel, each chroma value is read once and counts for two.
constexpr int SHARE_X = IS_YUV && SCALE % 2 == 0 && !FLIP_X ? 2 : 1;
constexpr int SHARE_Y = IS_YUV && SCALE % 2 == 0 && !FLIP_Y ? 2 : 1;
INLINE constexpr int pixels_a_slot(int channel) { return channel > 0 ? SHARE_X : 1; }

// Where a channel's n-th column of the block is in a row of the tile. Planes have a spare column on each
// side, since a chroma value's two columns may straddle the block's edge.
constexpr int SPAN = TILE_W * SCALE;
constexpr int TILE_ROW = IS_YUV ? 3 * (SPAN + 2) : SPAN * PIXEL_STEP;
INLINE int slot(int n, int channel) {
    return IS_YUV ? channel * (SPAN + 2) + 1 + n : n * PIXEL_STEP + channel;
}

KERNEL(reduce, ReduceJob) {
    using Column = Sums<PIXEL>::Column;
    TILE(columns, Column, TILE_ROW, TILE_H);
    const Area area(block, ON_ITS_SIDE ? job.height : job.width, ON_ITS_SIDE ? job.width : job.height);
    // On a flipped axis the partial cell is the first, and begins outside the frame.
    const int left = area.left * SCALE - (FLIP_X ? area.image_width * SCALE - stored_width(job) : 0);
    const int top = area.top * SCALE - (FLIP_Y ? area.image_height * SCALE - stored_height(job) : 0);
    const int first = FLIP_X ? greater(left, 0) : left,
              end = lesser(left + area.width * SCALE, stored_width(job));
    const auto row_at = PHASE(int y, int i) {
        const int row = top + y * SCALE + i;
        return FLIP_Y ? greater(row, 0) : lesser(row, stored_height(job) - 1);
    };

    constexpr int STEP = IS_YUV ? 1 : PIXEL_STEP;
    each<SPAN * STEP, TILE_H>((end - first) * STEP, area.height,
                              PHASE(int x, int y) {
        Column sum = 0;
        UNROLL for (int i = 0; i < SCALE; ++i) sum +=
            (row_of(job.pixels, job.pixels_pitch, row_at(y, i)) + first * STEP)[x];
        columns(slot(first - left, 0) + x, y) = sum;
    });
    if constexpr (IS_YUV) {
        constexpr int PAIRS = SPAN / 2 + (FLIP_X || SPAN % 2);
        each<PAIRS, TILE_H>((end + 1) / 2 - first / 2, area.height,
                            PHASE(int x, int y) {
            const int pair = first / 2 + x;
            UNROLL for (int which = 0; which < 2; ++which) {
                Column sum = 0;
                UNROLL for (int i = 0; i < SCALE; i += SHARE_Y) sum += chroma(job, which, pair, row_at(y, i));
                // Indexing from the row's start lets the host store whole vectors: three times as fast.
                Column* row = &columns(slot(SHARE_X == 2 ? 0 : first / 2 * 2 - left, 1 + which), y);
                UNROLL for (int i = 0; i < 2 / SHARE_X; ++i)(row + 2 / SHARE_X * x)[i] = sum;
            }
        });
    }
    if (const int outside = area.width * SCALE - (end - first)) {
        each_scalar<SCALE, TILE_H>(outside, area.height, PHASE(int i, int y) {
            const int edge = FLIP_X ? outside : end - left - 1, x = FLIP_X ? i : edge + 1 + i;
            UNROLL for (int c = 0; c < CHANNELS; ++c) {
                const int share = pixels_a_slot(c);
                if (x % share == 0) columns(slot(x / share, c), y) = columns(slot(edge / share, c), y);
            }
        });
    }

    const float black = job.range[0], gain = 255 / (job.range[1] - black);
    each_in(area, PHASE(int x, int y) {
        Colour sums{};
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            Sums<PIXEL>::Cell sum = 0;
            const int slots = SCALE / pixels_a_slot(c);
            UNROLL for (int i = 0; i < SCALE; ++i) sum += i < slots ? columns(slot(x * slots + i, c), y) : 0;
            sums.of[c] = sum * (c > 0 ? SHARE_X * SHARE_Y : 1);
        }
        sums = as_bgr(job, sums, SCALE * SCALE);
        const int across = FLIP_X ? area.image_width - 1 - area.left - x : area.left + x;
        const int down = FLIP_Y ? area.image_height - 1 - area.top - y : area.top + y;
        const int cell = ON_ITS_SIDE ? across * job.width + down : down * job.width + across;
        const float watched = job.watched[cell];
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const float steps = nearest((sums.of[c] - black * SCALE * SCALE) * gain * LEVEL_STEPS);
            job.cells[c * job.width * job.height + cell] =
                clamp(steps * (1 / (LEVEL_STEPS * SCALE * SCALE)), 0.0f, 255.0f * watched);
        }
    });
}
