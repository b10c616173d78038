// The GPU baseline: Zivkovic's adaptive Gaussian mixture, with OpenCV's default settings and no shadow test.
// Z. Zivkovic, "Improved Adaptive Gaussian Mixture Model for Background Subtraction", ICPR 2004.
//
// One thread owns one pixel. It is built to be fast: planes are coalesced, only live modes are read, only
// what changed is written, and modes stay where they are instead of being sorted in memory.
//
// Defines: CHANNELS.
#include "tile.cuh"

constexpr int MODES = 5;
constexpr float MATCH = 9.0f, BACKGROUND = 16.0f;  // squared distances, in variances
constexpr float BACKGROUND_WEIGHT = 0.9f;
constexpr float COMPLEXITY_PRIOR = 0.05f;
constexpr float FIRST_VARIANCE = 15.0f, LEAST_VARIANCE = 4.0f, MOST_VARIANCE = 75.0f;

struct MixtureJob {
    const u8* frame;   // height x width x CHANNELS
    u8* mask;          // height x width
    u8* live;          // height x width, a bit for each mode
    float* weights;    // MODES x height x width
    float* variances;  // as weights
    float* means;      // MODES x CHANNELS x height x width
    int width;
    int height;
    float rate;
};

KERNEL(mog2, MixtureJob) {
    const Area area(block, job.width, job.height);
    const int plane = job.width * job.height;
    each_scalar<TILE_W, TILE_H>(area.width, area.height, PHASE(int x, int y) {
        const int index = area.index(x, y), live = job.live[index];
        const auto mean = PHASE(int mode, int c) { return job.means + (mode * CHANNELS + c) * plane + index; };
        float pixel[CHANNELS], weights[MODES] = {};
        UNROLL for (int c = 0; c < CHANNELS; ++c) pixel[c] = job.frame[index * CHANNELS + c];

        // The heaviest mode that matches owns the pixel.
        int owner = -1;
        float owner_weight = 0, owner_distance = 0, close_weight = 0;
        UNROLL for (int mode = 0; mode < MODES; ++mode) {
            if (!(live >> mode & 1)) continue;
            const float weight = weights[mode] = job.weights[mode * plane + index];
            const float variance = job.variances[mode * plane + index];
            float distance = 0;
            UNROLL for (int c = 0; c < CHANNELS; ++c) distance += square(pixel[c] - *mean(mode, c));
            if (distance < BACKGROUND * variance) close_weight = greater(close_weight, weight);
            if (distance < MATCH * variance && weight > owner_weight)
                owner = mode, owner_weight = weight, owner_distance = distance;
        }

        const float prior = job.rate * COMPLEXITY_PRIOR;
        float heavier = 0, total = 0, lightest_weight = 2;
        int lightest = 0;
        UNROLL for (int mode = 0; mode < MODES; ++mode) {
            const float weight = (1 - job.rate) * weights[mode] - prior + (mode == owner ? job.rate : 0);
            if (weights[mode] > close_weight) heavier += weight;
            if (mode == owner) owner_weight = weight;
            total += weights[mode] = weight < prior ? 0 : weight;
            if (weights[mode] < lightest_weight) lightest = mode, lightest_weight = weights[mode];
        }
        job.mask[index] = close_weight > 0 && heavier < BACKGROUND_WEIGHT ? 0 : 255;

        float scale = total > 0 ? fast_divide(1.0f, total) : 0;
        if (owner >= 0) {
            const float step = fast_divide(job.rate, owner_weight);
            float& variance = job.variances[owner * plane + index];
            variance = clamp(variance + step * (owner_distance - variance), LEAST_VARIANCE, MOST_VARIANCE);
            UNROLL for (int c = 0; c < CHANNELS; ++c) * mean(owner, c) += step * (pixel[c] - *mean(owner, c));
        } else {
            scale *= 1 - job.rate;
            job.variances[lightest * plane + index] = FIRST_VARIANCE;
            UNROLL for (int c = 0; c < CHANNELS; ++c) * mean(lightest, c) = pixel[c];
        }
        int now_live = 0;
        UNROLL for (int mode = 0; mode < MODES; ++mode) {
            const bool is_new = owner < 0 && mode == lightest;
            const float weight = is_new ? (total > 0 ? job.rate : 1) : weights[mode] * scale;
            if (weight > 0) job.weights[mode * plane + index] = weight, now_live |= 1 << mode;
        }
        if (now_live != live) job.live[index] = now_live;
    });
}
