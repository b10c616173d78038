// A frame as a caller or a decoder holds it: packed pixels, or 4:2:0 planes that may lie on their side.
//
// Defines: PIXEL (the type of a value); LAYOUT; CHANNELS (1 or 3); PIXEL_STEP (values a packed pixel; 3 for
// planes); TURNS (counterclockwise quarter turns that set planes upright; 0 for packed pixels).
#pragma once
#include "tile.cuh"

// Values of LAYOUT.
constexpr int BGR = 0;  // or grey
constexpr int RGB = 1;
constexpr int PLANAR = 2;       // Y, U and V
constexpr int SEMI_PLANAR = 3;  // Y, and U interleaved with V

constexpr bool IS_YUV = LAYOUT >= PLANAR;
constexpr bool ON_ITS_SIDE = TURNS % 2 == 1;
constexpr bool FLIP_X = TURNS == 1 || TURNS == 2;  // the stored axis runs against the upright one
constexpr bool FLIP_Y = TURNS == 2 || TURNS == 3;

// The first fields of each job that reads a frame.
struct Frame {
    const void* pixels;  // packed pixels, or Y
    const void* u;       // U, or U and V
    const void* v;
    int pixels_pitch;  // bytes from row to row
    int u_pitch;
    int v_pitch;
    int frame_width;  // upright
    int frame_height;
    float luma_black;  // brightness = (Y - luma_black) * luma_gain
    float luma_gain;
    float chroma_zero;
    float blue_per_u;  // blue = brightness + (U - chroma_zero) * blue_per_u, and so on
    float green_per_u;
    float green_per_v;
    float red_per_v;
};

// Three values as they are stored, or as B, G and R. Grey uses the first.
struct Colour {
    float of[3];
};

INLINE int stored_width(const Frame& frame) { return ON_ITS_SIDE ? frame.frame_height : frame.frame_width; }
INLINE int stored_height(const Frame& frame) { return ON_ITS_SIDE ? frame.frame_width : frame.frame_height; }

INLINE const PIXEL* row_of(const void* plane, int pitch, int y) {
    return reinterpret_cast<const PIXEL*>(static_cast<const u8*>(plane) + u32(y) * u32(pitch));
}

// U (which = 0) or V (1) of the pixels in stored row y and columns 2 * pair and 2 * pair + 1.
INLINE PIXEL chroma(const Frame& frame, int which, int pair, int y) {
    if constexpr (LAYOUT == SEMI_PLANAR) return row_of(frame.u, frame.u_pitch, y >> 1)[2 * pair + which];
    return which ? row_of(frame.v, frame.v_pitch, y >> 1)[pair]
                 : row_of(frame.u, frame.u_pitch, y >> 1)[pair];
}

// B, G and R of the stored values of `count` pixels added up. The conversion is linear, so converting a
// cell's sum once gives the same as converting each pixel, but for clipping.
INLINE Colour as_bgr(const Frame& frame, Colour sum, int count) {
    if constexpr (LAYOUT == RGB) return {{sum.of[2], sum.of[1], sum.of[0]}};
    if constexpr (!IS_YUV) return sum;
    const float brightness = (sum.of[0] - frame.luma_black * count) * frame.luma_gain;
    const float u = sum.of[1] - frame.chroma_zero * count, v = sum.of[2] - frame.chroma_zero * count;
    return {{brightness + u * frame.blue_per_u, brightness + u * frame.green_per_u + v * frame.green_per_v,
             brightness + v * frame.red_per_v}};
}

// B, G and R at a place in the upright frame, unclipped.
INLINE Colour pixel_at(const Frame& frame, int column, int row) {
    const int across = ON_ITS_SIDE ? row : column, down = ON_ITS_SIDE ? column : row;
    const int x = FLIP_X ? stored_width(frame) - 1 - across : across;
    const int y = FLIP_Y ? stored_height(frame) - 1 - down : down;
    const PIXEL* pixels = row_of(frame.pixels, frame.pixels_pitch, y);
    Colour stored{};
    if constexpr (IS_YUV) {
        stored = {{float(pixels[x]), float(chroma(frame, 0, x >> 1, y)), float(chroma(frame, 1, x >> 1, y))}};
    } else {
        UNROLL for (int c = 0; c < CHANNELS; ++c) stored.of[c] = pixels[x * PIXEL_STEP + c];
    }
    return as_bgr(frame, stored, 1);
}
