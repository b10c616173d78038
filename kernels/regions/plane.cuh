// The working form of an image: one float plane whose levels run from 0 to FULL.
#pragma once
#include "tile.cuh"

constexpr float FULL = 255.0f;
constexpr float EXTREME_MARGIN = 0.001f;  // under a 16-bit step, and above float rounding

// What `estimate_noise` writes, in levels.
constexpr int SIGMA = 0;
constexpr int RANDOM_RATE = 1;   // share of pixels that are impulses of any value
constexpr int EXTREME_RATE = 2;  // share that are salt or pepper
constexpr int QUANTUM = 3;       // the step between the values that the image can take
constexpr int NOISE_FIELDS = 4;

// Both rates when no impulses were seen. Only a pixel that no region explains is then repaired.
constexpr float RARE = 1e-12f;

INLINE bool is_extreme(float level) { return (level < EXTREME_MARGIN) | (level > FULL - EXTREME_MARGIN); }

// Levels per unit of the source image, whose least and greatest values are in `bounds`.
INLINE float gain_of(const float* bounds) {
    return bounds[1] > bounds[0] ? FULL / (bounds[1] - bounds[0]) : 0;
}
