// Tiles in shared memory, and phases over the part of an image that a block owns.
#pragma once
#include "target.cuh"

// A view of W x H values and HALO more on each side; (0, 0) is the first value inside the halo.
template <class T, int W, int H, int HALO = 0>
struct Tile {
    static constexpr int STRIDE = W + 2 * HALO, SIZE = STRIDE * (H + 2 * HALO);
    T* values;
    INLINE T& operator()(int x, int y = 0) const { return values[(y + HALO) * STRIDE + x + HALO]; }
};

// TILE(name, T, W, H[, HALO]) declares the memory and the view that phases capture.
#define TILE(name, T, ...)                              \
    SHARED T name##_memory[Tile<T, __VA_ARGS__>::SIZE]; \
    const Tile<T, __VA_ARGS__> name { name##_memory }

// The pixels of one block: at most TILE_W x TILE_H, fewer at the image's right and lower edges.
struct Area {
    int left, top, width, height, image_width, image_height;

    INLINE Area(Block block, int image_width, int image_height)
        : left(block.x * TILE_W),
          top(block.y * TILE_H),
          width(lesser(TILE_W, image_width - left)),
          height(lesser(TILE_H, image_height - top)),
          image_width(image_width),
          image_height(image_height) {}

    INLINE int index(int x, int y) const { return (top + y) * image_width + left + x; }
};

// Reflects without repeating the edge. An image no larger than the halo needs several reflections.
template <int HALO>
INLINE int mirror(int i, int size) {
    // No branch, or the host leaves this in each row's loop and gathers its loads.
    UNROLL for (int fold = 0; fold < HALO; ++fold) i = lesser(greater(i, -i), 2 * size - 2 - greater(i, -i));
    return greater(i, 0);
}

// Calls f(x, y) on the area and on HALO positions around it.
template <int HALO = 0, class F>
INLINE void each_in(Area area, F f) {
    each<TILE_W + 2 * HALO, TILE_H + 2 * HALO>(area.width + 2 * HALO, area.height + 2 * HALO,
                                               PHASE(int x, int y) { f(x - HALO, y - HALO); });
}

// Likewise, as `each_where`.
template <int HALO, class Wanted, class F>
INLINE void each_in_where(Area area, Wanted wanted, F f) {
    each_where<TILE_W + 2 * HALO, TILE_H + 2 * HALO>(
        area.width + 2 * HALO, area.height + 2 * HALO,
        PHASE(int x, int y) { return wanted(x - HALO, y - HALO); },
        PHASE(int x, int y) { f(x - HALO, y - HALO); });
}

// Calls f(x, y, index) likewise, with the index in the mirrored image: the phase that fills tiles.
// The part inside the image is a phase of its own, so that the host reads it with plain vector loads.
template <int HALO, class F>
INLINE void each_mirrored(Area area, F f) {
    const int first = greater(-HALO, -area.left);
    const int end = lesser(area.width + HALO, area.image_width - area.left);
    const int rows = area.height + 2 * HALO;
    const auto row =
        PHASE(int y) { return mirror<HALO>(area.top + y, area.image_height) * area.image_width; };
    each<TILE_W + 2 * HALO, TILE_H + 2 * HALO>(end - first, rows, PHASE(int x, int y) {
        f(first + x, y - HALO, row(y - HALO) + area.left + first + x);
    });
    if (first == -HALO && end == area.width + HALO) return;
    each_scalar<2 * HALO, TILE_H + 2 * HALO>(2 * HALO, rows, PHASE(int side, int y) {
        const int x = side < HALO ? side - HALO : area.width + side - HALO;
        if (x < first || x >= end)
            f(x, y - HALO, row(y - HALO) + mirror<HALO>(area.left + x, area.image_width));
    });
}
