// The one convolution that every layer of the network is, and the tiles that it works on.
//
// Activations are stored with a position's channels together. One thread sums LANES output channels for a
// column of STRIP positions in registers, so each weight that it loads is used STRIP times, and each input
// LANES times. A layer's weights are [row][column][input][output], and then a bias for each output.
#pragma once
#include "adaptive/model.cuh"

constexpr int NARROW = 16;  // channels of the fine levels
constexpr int WIDE = 32;    // and of the coarse ones
constexpr int DETAILS = 8;  // of the first layer's channels, those that the last step sees again

INLINE const Lanes& lanes_at(const float* from) { return *reinterpret_cast<const Lanes*>(from); }
INLINE Lanes& lanes_at(float* from) { return *reinterpret_cast<Lanes*>(from); }

// W x H positions of COUNT channels, and HALO more on each side.
template <int COUNT, int W, int H, int HALO = 0>
struct Activations {
    // On a GPU, four floats between positions put a warp's 128-bit loads in different banks.
    static constexpr int PITCH = COUNT + LANES % 16, STRIDE = (W + 2 * HALO) * PITCH,
                         SIZE = STRIDE * (H + 2 * HALO);
    static constexpr int CHANNEL_STRIDE = 1;
    float* values;
    INLINE float& operator()(int x, int y, int channel) const {
        return values[(y + HALO) * STRIDE + (x + HALO) * PITCH + channel];
    }
    INLINE Lanes& lanes(int x, int y, int first) const { return lanes_at(&(*this)(x, y, first)); }
};

// The same as COUNT planes, for phases in which a thread owns a cell.
template <int COUNT, int W, int H>
struct Planes {
    // The gap keeps the planes out of one cache set.
    static constexpr int STRIDE = W, CHANNEL_STRIDE = W * H + 16, SIZE = COUNT * CHANNEL_STRIDE;
    float* values;
    INLINE float& operator()(int x, int y, int channel) const {
        return values[channel * CHANNEL_STRIDE + y * W + x];
    }
};

// LAYER(name, type) declares the memory of either kind, and the view that phases capture.
#define LAYER(name, ...)                                   \
    SHARED Lanes name##_memory[__VA_ARGS__::SIZE / LANES]; \
    const __VA_ARGS__ name { reinterpret_cast<float*>(name##_memory) }

struct Everywhere {
    INLINE bool operator()(int, int) const { return true; }
};

// Calls store(x, y, first channel, sums) for W x H positions. A window of 2 x 2 halves the size; one of 3 x 3
// needs a halo. A strip with no wanted(x, y) is skipped.
template <int WINDOW, int IN, int OUT, int W, int H, class Input, class Store, class Wanted = Everywhere>
INLINE void convolve(const float* weights, Input input, Store store, Wanted wanted = {}) {
    constexpr int GROUPS = OUT / LANES, ROWS = H < STRIP ? H : STRIP;
    constexpr int STEP = WINDOW == 2 ? 2 : 1, BEFORE = WINDOW / 3;
    static_assert(H % ROWS == 0, "a tile is whole strips");
    each_scalar<GROUPS * W, H / ROWS>(
        PHASE(int i, int strip) {
        const int first = i % GROUPS * LANES, x = i / GROUPS, top = strip * ROWS;
        bool any = false;
        UNROLL for (int r = 0; r < ROWS; ++r) any |= wanted(x, top + r);
        if (!any) return;
        Lanes sums[ROWS];
        UNROLL for (int r = 0; r < ROWS; ++r) sums[r] =
            lanes_at(weights + WINDOW * WINDOW * IN * OUT + first);
        PRAGMA(unroll 1) for (int tap = 0; tap < WINDOW * WINDOW; ++tap) {
            // One pointer and constant offsets, or the host computes an address for each load.
            const float* from =
                &input(STEP * x + tap % WINDOW - BEFORE, STEP * top + tap / WINDOW - BEFORE, 0);
            const float* row = weights + tap * IN * OUT + first;
            UNROLL for (int c = 0; c < IN; ++c) {
                const Lanes weight = lanes_at(row + c * OUT);
                UNROLL for (int r = 0; r < ROWS; ++r) sums[r].add(
                    weight, from[STEP * r * Input::STRIDE + c * Input::CHANNEL_STRIDE]);
            }
        }
        UNROLL for (int r = 0; r < ROWS; ++r) store(x, top + r, first, sums[r]);
    });
}

// A level of the network that has PER_PATCH x PER_PATCH positions in a patch. Patches that sleep hold
// nothing.
template <int PER_PATCH>
struct Level {
    const u8* awake;    // a flag for each patch
    int width, height;  // positions

    INLINE bool has(int x, int y) const {
        return u32(x) < u32(width) && u32(y) < u32(height) &&
               awake[u32(y) / PER_PATCH * (width / PER_PATCH) + u32(x) / PER_PATCH];
    }

    INLINE bool wakes(Area area) const {
        const Level level = *this;
        return anywhere<(TILE_W + PER_PATCH - 1) / PER_PATCH, (TILE_H + PER_PATCH - 1) / PER_PATCH>(
            (area.width + PER_PATCH - 1) / PER_PATCH, (area.height + PER_PATCH - 1) / PER_PATCH,
            PHASE(int x, int y) { return level.has(area.left + PER_PATCH * x, area.top + PER_PATCH * y); });
    }

    // Fills a tile and its halo from `own`, plus the next coarser level's result if there is one.
    template <int COUNT>
    INLINE void load(Activations<COUNT, TILE_W, TILE_H, 1> tile, Area area, const float* own,
                     const float* coarser) const {
        constexpr int GROUPS = COUNT / LANES;
        const Level level = *this;
        each_scalar<GROUPS*(TILE_W + 2), TILE_H + 2>(
            PHASE(int i, int j) {
            const int first = i % GROUPS * LANES, x = area.left + i / GROUPS - 1, y = area.top + j - 1;
            Lanes sum{};
            if (level.has(x, y)) {
                sum = lanes_at(own + (y * level.width + x) * COUNT + first);
                if (coarser)
                    sum.add(lanes_at(coarser + (y / 2 * (level.width / 2) + x / 2) * COUNT + first), 1);
            }
            tile.lanes(i / GROUPS - 1, j - 1, first) = sum.rectified();
        });
    }
};
