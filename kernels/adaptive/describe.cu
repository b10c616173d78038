// Wakes the patches near a change, describes each of their cells to the network, and runs its first three
// layers, which need nothing from beyond the patch. A block owns a patch, or a band of one. While the
// features are made, one thread owns one cell; they never leave shared memory, except for training.
//
// The numbers in the features only bring them to about -2..2. The network has learned what they mean.
#include "adaptive/network.cuh"
#include "regression.cuh"

constexpr int FEATURES = 28;
constexpr int LAST_BELIEF_FEATURE = 21;
constexpr int CREDIT_FEATURE = 23;
static_assert(TILE_W == PATCH && PATCH % TILE_H == 0, "a block lies in one patch");

struct DescribeJob {
    const u8* restless;  // see compare.cu, for this and the next four
    const float* expected;
    const float* errors;
    const float* background;
    const float* noise;
    const float* habits;  // HABITS planes
    const u8* belief;     // of the last frame
    const u8* credit;     // likewise
    const float* scene;
    const float* weights;  // of the three layers, one after the other
    float* stirred_at;     // in and out: the size of a cell's difference when that last doubled or halved
    u8* stirred;           // out: 1 if it has doubled in this frame
    u8* awake;             // out: a flag for each patch. The other outputs are written only where it is set
    float* details;        // out: DETAILS x height x width
    float* halved;         // out: height / 2 x width / 2 x NARROW
    float* quartered;      // out: height / 4 x width / 4 x WIDE
    float* features;       // out: FEATURES x height x width; or null
    int width;
    int height;
    int learned;    // frames in the model
    float seconds;  // since the last frame
};

using Levels = Tile<float, TILE_W, TILE_H, 2>;

using Features = Planes<FEATURES, TILE_W, TILE_H>;

// Squeezes any value into -2..2, and is linear near 0.
INLINE float soft(float value) { return fast_divide(2 * value, 1 + magnitude(value)); }
INLINE float surprise(float squared, float variance) {
    return 0.35f * fast_log2(1 + fast_divide(squared, variance));
}

// How far a level lies outside those that the model has nearby, as leaves and edges sway.
INLINE float beyond_neighbours(Levels model, int x, int y, float level) {
    float least = model(x, y), most = least;
    UNROLL for (int i = 0; i < 18; ++i) {
        if (i % 9 == 4) continue;
        const int reach = 1 + i / 9;
        const float other = model(x + reach * (i % 3 - 1), y + reach * (i % 9 / 3 - 1));
        least = lesser(least, other), most = greater(most, other);
    }
    return magnitude(level - clamp(level, least, most));
}

struct Textures {
    float model, frame, common;  // variances and covariance of the log levels in 3 x 3 cells
};

INLINE Textures textures_at(Levels model, Levels frame, int x, int y) {
    float sum_u = 0, sum_v = 0, uu = 0, vv = 0, uv = 0;
    UNROLL for (int i = 0; i < 9; ++i) {
        const float u = model(x + i % 3 - 1, y + i / 3 - 1) - model(x, y);
        const float v = frame(x + i % 3 - 1, y + i / 3 - 1) - frame(x, y);
        sum_u += u, sum_v += v, uu += u * u, vv += v * v, uv += u * v;
    }
    const float least = square(NOISE_FLOOR / STEPS), ninth = 1.0f / 9;
    return {(uu - sum_u * sum_u * ninth) * ninth + least, (vv - sum_v * sum_v * ninth) * ninth + least,
            (uv - sum_u * sum_v * ninth) * ninth};
}

INLINE Colour colour_at(const float* planes, int plane, int index) {
    float channels[CHANNELS];
    UNROLL for (int c = 0; c < CHANNELS; ++c) channels[c] = planes[c * plane + index];
    return colour_of(channels);
}

// Fills the log levels of the prediction and of the frame, repeating the cells at the model's border.
INLINE void load_levels(const DescribeJob job, Area area, Levels model, Levels frame) {
    const auto load = PHASE(int x, int y, int column) {
        const int index = clamp(area.top + y, 0, job.height - 1) * job.width + column;
        model(x, y) = job.expected[index];
        frame(x, y) =
            job.expected[index] + colour_at(job.errors, job.width * job.height, index).luma * (1 / STEPS);
    };
    each<TILE_W, TILE_H + 4>(PHASE(int x, int y) { load(x, y - 2, area.left + x); });
    each_scalar<4, TILE_H + 4>(
        PHASE(int side, int y) {
        const int x = side < 2 ? side - 2 : TILE_W + side - 2;
        load(x, y - 2, clamp(area.left + x, 0, job.width - 1));
    });
}

INLINE void describe_cells(const DescribeJob job, Area area, Features features) {
    TILE(model, float, TILE_W, TILE_H, 2);
    TILE(frame, float, TILE_W, TILE_H, 2);
    TILE(xs, float, TILE_W, TILE_H, 2);
    TILE(ys, float, TILE_W, TILE_H, 2);
    TILE(log_xs, float, TILE_W, TILE_H, 2);
    TILE(inverse_log_xs, float, TILE_W, TILE_H, 2);
    const Windows<3, Levels> windows{xs, ys, log_xs, inverse_log_xs};
    load_levels(job, area, model, frame);
    // As one long row, which is whole vectors.
    each<Levels::SIZE, 1>(
        PHASE(int i,
              int) { windows.set(i - 2, -2, fast_exp2(model.values[i]), fast_exp2(frame.values[i])); });

    const int plane = job.width * job.height;
    const float shock = job.scene[SHOCK], misfit = soft(10 * job.scene[MISFIT]);
    const float youth = 2 / (1 + job.learned / 15.0f),
                interval = 0.35f * fast_log2(15 * clamp(job.seconds, 0.01f, 2.0f));
    each<TILE_W, TILE_H>(
        PHASE(int x, int y) {
        const int index = area.index(x, y);
        const auto habit = PHASE(int which) { return job.habits[which * plane + index]; };
        const Colour error = colour_at(job.errors, plane, index),
                     hue = colour_at(job.background, plane, index);
        const float noise = floored(job.noise[index]),
                    chroma_noise = CHANNELS > 1 ? floored(job.noise[plane + index]) : 1.0f;
        const float per_sigma = inverse_root(noise), step = magnitude(error.luma - habit(LAST));
        const Textures textures = textures_at(model, frame, x, y);
        const Line line = windows.line(x, y, PHI);
        const float score = windows.score(x, y, line, windows.gamma(x, y, line), PHI);
        const float level_noise = noise * square(xs(x, y) * (0.693147f / STEPS));
        const int credit = job.credit[index];
        const float all[FEATURES] = {
            // What is there, and what should be.
            0.7f * (frame(x, y) - MIDDLE), 0.7f * (model(x, y) - MIDDLE),
            soft(3 * (magnitude(hue.warmth + error.warmth * (1 / STEPS)) +
                      magnitude(hue.green + error.green * (1 / STEPS)))),
            soft(3 * (magnitude(hue.warmth) + magnitude(hue.green))),
            // The difference, plainly and against the noise.
            soft(error.luma * (2 / STEPS)), soft(error.warmth * (10 / STEPS)),
            soft(error.green * (16 / STEPS)), soft(0.25f * error.luma * per_sigma),
            surprise(square(error.luma), noise), surprise(error.squared_chroma(), chroma_noise),
            0.3f * fast_log2(noise) - 1.2f,
            // How it changes with time.
            soft(habit(LAST) * (3 / STEPS)), soft(0.15f * step * per_sigma),
            soft(habit(RECENT_STEP) * (10 / STEPS)), soft(habit(USUAL_STEP) * (15 / STEPS)),
            surprise(square(error.luma - habit(USUAL_MEAN)), floored(habit(USUAL_SPREAD))),
            // Whether swaying or light explains it. The last of these is the paper's test.
            soft(8 * beyond_neighbours(model, x, y, frame(x, y))),
            textures.common * inverse_root(textures.model * textures.frame),
            0.35f * fast_log2(fast_divide(textures.frame, textures.model)),
            0.2f * fast_log2(textures.model) + 1.5f,
            surprise(lesser(score, 9000 * level_noise), 9 * level_noise),
            // What was found here before.
            job.belief[index] * (1.0f / 255), habit(USUAL_BELIEF),
            credit >= ABSORBED ? 1.0f : credit * (1.0f / 255),
            // The whole frame.
            shock, misfit, youth, interval};
        UNROLL for (int k = 0; k < FEATURES; ++k) features(x, y, k) = all[k];

        // A cell stirs when its difference has doubled, as at an object's leading edge; settling light does
        // less. That is measured from its last doubling or halving, so that slow motion adds up.
        // The yardstick is the change between frames, since someone creeping inflates the learned noise.
        const float before = job.stirred_at[index], squared = square(error.luma) + error.squared_chroma();
        const float now = squared * inverse_root(squared + TINY);
        const float unrest = greater(habit(RECENT_STEP), habit(USUAL_STEP));
        const bool stirred = (now - 2 * before) * inverse_root(floored(2 * square(unrest))) > STIR_SIGMAS;
        job.stirred_at[index] = stirred | (2 * now < before) ? now : before;
        job.stirred[index] = stirred;
    });
}

KERNEL(describe, DescribeJob) {
    LAYER(features, Features);
    LAYER(full, Planes<NARROW, TILE_W, TILE_H>);
    LAYER(half, Activations<NARROW, TILE_W / 2, TILE_H / 2>);
    const Area area(block, job.width, job.height);

    // A patch wakes for its own four squares and the ring around them, since an object's edge may be faint.
    const int patch_x = area.left / PATCH, patch_y = area.top / PATCH;
    const int left = greater(2 * patch_x - 1, 0), top = greater(2 * patch_y - 1, 0),
              squares = job.width / QUARTER;
    const bool awake = anywhere<4, 4>(
        lesser(2 * patch_x + 3, squares) - left, lesser(2 * patch_y + 3, job.height / QUARTER) - top,
        PHASE(int x, int y) { return job.restless[(top + y) * squares + left + x] != 0; });
    if (area.top % PATCH == 0) once(PHASE() { job.awake[patch_y * (job.width / PATCH) + patch_x] = awake; });
    if (!awake) return;

    describe_cells(job, area, features);
    for (int k = 0; job.features && k < FEATURES; ++k)
        each<TILE_W, TILE_H>(
            PHASE(int x, int y) {
            job.features[k * job.width * job.height + area.index(x, y)] = features(x, y, k);
        });

    const float* second = job.weights + (FEATURES + 1) * NARROW;
    const float* third = second + (4 * NARROW + 1) * NARROW;
    // The first layer has no window, so its lanes can be cells, and the details come out as planes.
    each_scalar<TILE_W * TILE_H / LANES, NARROW / STRIP>(
        PHASE(int i, int strip) {
        const int x = i * LANES % TILE_W, y = i * LANES / TILE_W, first = strip * STRIP;
        const float *from = &features(x, y, 0), *weights = job.weights + first;
        Lanes sums[STRIP];
        UNROLL for (int c = 0; c < STRIP; ++c) sums[c] = Lanes::all(weights[FEATURES * NARROW + c]);
        PRAGMA(unroll 4) for (int k = 0; k < FEATURES; ++k) {
            const Lanes feature = lanes_at(from + k * Features::CHANNEL_STRIDE);
            UNROLL for (int c = 0; c < STRIP; ++c) sums[c].add(feature, weights[k * NARROW + c]);
        }
        UNROLL for (int c = 0; c < STRIP; ++c) {
            lanes_at(&full(x, y, first + c)) = sums[c].rectified();
            if (first < DETAILS)
                lanes_at(job.details + (first + c) * job.width * job.height + area.index(x, y)) = sums[c];
        }
    });
    convolve<2, NARROW, NARROW, TILE_W / 2, TILE_H / 2>(
        second, full, PHASE(int x, int y, int first, const Lanes& sums) {
            const int index = (area.top / 2 + y) * (job.width / 2) + area.left / 2 + x;
            lanes_at(job.halved + index * NARROW + first) = half.lanes(x, y, first) = sums.rectified();
        });
    convolve<2, NARROW, WIDE, TILE_W / 4, TILE_H / 4>(
        third, half, PHASE(int x, int y, int first, const Lanes& sums) {
            const int index = (area.top / 4 + y) * (job.width / 4) + area.left / 4 + x;
            lanes_at(job.quartered + index * WIDE + first) = sums;
        });
}
