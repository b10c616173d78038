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

// The least contrast of an object. Less is a step of a clean gradient, or a codec's block.
constexpr float LEAST_QUANTA = 2.5f;

// Both rates when no impulses were seen. Only a pixel that no region explains is then repaired.
constexpr float RARE = 1e-12f;
// The least sigma in the search for impulses. It keeps a clean image's flat regions from outvoting a tip.
constexpr float LEAST_SPREAD = 1.0f;

INLINE bool is_extreme(float level) { return (level < EXTREME_MARGIN) | (level > FULL - EXTREME_MARGIN); }

// Levels per unit of the source image, whose least and greatest values are in `bounds`.
INLINE float gain_of(const float* bounds) {
    return bounds[1] > bounds[0] ? FULL / (bounds[1] - bounds[0]) : 0;
}

// Of an object, in levels, given the caller's in the source's units.
INLINE float least_contrast(float wanted, const float* bounds, const float* noise) {
    return greater(wanted * gain_of(bounds), LEAST_QUANTA * noise[QUANTUM]);
}
