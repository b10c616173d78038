// What the adaptive detector's stages agree on.
//
// The model's planes are `height` x `width` cells: the frame's `rows` x `columns`, padded to whole patches.
// They stay put when the camera shakes, and the frame is read at an offset.
#pragma once
#include "adaptive/tuning.cuh"
#include "tile.cuh"

constexpr int PATCH = 16;   // cells a side; the network runs on a whole patch or not at all
constexpr int QUARTER = 8;  // cells a side of the squares in which a change is looked for
constexpr int GUARD = 2;    // cells around a region that are not learned either, since its edge is blurred
constexpr float STEPS = 64.0f;  // in a stop. Differences are stored in steps, about a level at mid-grey

// Places in `scene`, which holds what is true of the whole frame.
constexpr int CURVE_1 = 0;  // the tone curve's term in the log level: gamma - 1
constexpr int CURVE_2 = 1;  // its square term, in dark tones only, which stands for the offset
constexpr int ANCHOR = 2;   // the share of the light that this frame moves into the background
constexpr int BLANK = 3;    // 1 if the frame is black or blown out
constexpr int SHOCK = 4;    // 0 to 2: how much and how lately the light, or the whole view, changed
constexpr int MISFIT = 5;   // the typical residual of the light's fit, in stops
constexpr int SHIFT_X = 6;  // a place in the frame is its place in the model plus these, in cells
constexpr int SHIFT_Y = 7;
constexpr int UPSET = 8;    // 1 if the frame has texture, but nowhere the model's: the camera has been turned
constexpr int FLICKER = 9;  // the usual change of light between frames, which is no shock
constexpr int SCENE_SIZE = 10;

// Planes of `habits`: running statistics of a cell's brightness difference, under objects too.
constexpr int LAST = 0;         // in the last frame
constexpr int RECENT_STEP = 1;  // the mean change from frame to frame, over BRIEFLY
constexpr int USUAL_STEP = 2;   // the same, over USUALLY, as are the rest
constexpr int USUAL_MEAN = 3;
constexpr int USUAL_SPREAD = 4;  // the variance about that mean
constexpr int USUAL_BELIEF = 5;  // how often the network saw an object here, 0 to 1
constexpr int HABITS = 6;

// A cell's `credit`: 0 outside regions, else how long its region may stay marked without moving.
constexpr int CREDITS_A_SECOND = 64;
constexpr int SHOWN = 12;      // from here on it is marked: half of what a move by one cell earns
constexpr int PROVEN = 128;    // from here on it has moved enough to be held
constexpr int ABSORBED = 253;  // an object that has stood here for `absorb_after`
constexpr int HELD = 254;      // a proven object, which needs to move no more
constexpr int OUTLINED = 255;  // likewise, and its outline is plainly in the frame, so it is no ghost

// Bits of a cell's `signs`.
constexpr int STIRRED = 1;        // its difference from the model has just doubled
constexpr int DIFFERS = 2;        // that difference is more than noise
constexpr int EDGE_IN_MODEL = 4;  // the model has clearly more contrast around it than the frame
constexpr int EDGE_IN_FRAME = 8;
constexpr int STEADY = 16;   // its difference is as in the last frame
constexpr int GLARING = 32;  // it is white, as a lamp is

constexpr int HOLD_KEEP = 1;  // values of the caller's `hold`
constexpr int HOLD_DISMISS = 2;

constexpr float TINY = 1e-9f;  // keeps a mean over no weight finite
constexpr float LOG_BLACK = 3.0f;
constexpr float LOG_WHITE = 8.0389190f;

// The rate of a running mean with that time constant.
INLINE float share_in(float seconds, float time_constant) { return seconds / (seconds + time_constant); }

// A variance of the brightness difference, in squared steps, that is safe to divide by.
INLINE float floored(float variance) { return variance + square(NOISE_FLOOR); }

// Brightness and two opponent colours, from one log level or difference for each channel.
struct Colour {
    float luma, warmth, green;
    INLINE float squared_chroma() const { return square(warmth) + square(green); }
};

template <int COUNT>
INLINE Colour colour_of(const float (&c)[COUNT]) {
    if constexpr (COUNT == 1)
        return {c[0], 0.0f, 0.0f};
    else
        return {(c[0] + c[1] + c[2]) * (1.0f / 3), 0.5f * (c[2] - c[0]), 0.5f * c[1] - 0.25f * (c[0] + c[2])};
}

// Calls f(x, y, index) for the cells of `area` that lie in an image of `columns` x `rows` once they are
// moved by (dx, dy); the index is in that image. `spare` more columns and rows must lie in it as well.
// Cutting the range, instead of testing each cell, lets the host read with plain vector loads.
template <class F>
INLINE void each_moved(Area area, int dx, int dy, int columns, int rows, F f, int spare_x = 0,
                       int spare_y = 0) {
    const int left = greater(0, -dx - area.left), top = greater(0, -dy - area.top);
    const int right = lesser(area.width, columns - spare_x - dx - area.left);
    const int bottom = lesser(area.height, rows - spare_y - dy - area.top);
    const int corner = (area.top + top + dy) * columns + area.left + left + dx;
    each<TILE_W, TILE_H>(right - left, bottom - top,
                         PHASE(int x, int y) { f(left + x, top + y, corner + y * columns + x); });
}
