// What the network is told about each cell. One thread owns one cell.
//
// The numbers here only bring the features to about -2..2; the network has learned what they mean. The groups
// are phases of their own because one long loop leaves the host's vector units waiting.
#pragma once
#include "adaptive/network.cuh"
#include "regression.cuh"

// Where each group of features begins.
constexpr int LOOKS = 0;       // what is there, and what should be
constexpr int DIFFERENCE = 4;  // plainly, and against the noise
constexpr int CHANGES = 11;    // how the difference behaves in time
constexpr int TEXTURES = 16;   // whether swaying or shade explains it
constexpr int PAPERS_TEST = 20;
constexpr int LAST_BELIEF = 21;  // and the next two: what was found here before
constexpr int LAST_CREDIT = 23;
constexpr int WHOLE_FRAME = 24;
constexpr int FEATURES = 28;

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
    u8* signs;             // out: see model.cuh
    u8* awake;             // out: a flag for each patch. The rest are written only where it is set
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

template <int COUNT>
INLINE void put(Features features, int x, int y, int first, const float (&values)[COUNT]) {
    UNROLL for (int k = 0; k < COUNT; ++k) features(x, y, first + k) = values[k];
}

// The first paper's score in 3 x 3 cells, against what noise alone would give.
INLINE void describe_by_paper(const DescribeJob job, Area area, Levels model, Levels frame,
                              Features features) {
    TILE(xs, float, TILE_W, TILE_H, 2);
    TILE(ys, float, TILE_W, TILE_H, 2);
    TILE(log_xs, float, TILE_W, TILE_H, 2);
    TILE(inverse_log_xs, float, TILE_W, TILE_H, 2);
    const Windows<3, Levels> windows{xs, ys, log_xs, inverse_log_xs};
    // As one long row, which is whole vectors. The logarithms are there already.
    each<Levels::SIZE, 1>(
        PHASE(int i, int) {
        xs.values[i] = fast_exp2(model.values[i]), ys.values[i] = fast_exp2(frame.values[i]);
        log_xs.values[i] = model.values[i], inverse_log_xs.values[i] = fast_divide(1.0f, model.values[i]);
    });
    // The fit waits in the planes of features that are written later.
    constexpr int ALPHA = WHOLE_FRAME, BETA = ALPHA + 1, GAMMA = ALPHA + 2;
    each<TILE_W, TILE_H>(
        PHASE(int x, int y) {
        const Line line = windows.line(x, y, PHI);
        put(features, x, y, ALPHA, {line.alpha, line.beta});
    });
    const auto line = PHASE(int x, int y) { return Line{features(x, y, ALPHA), features(x, y, BETA)}; };
    each<TILE_W, TILE_H>(PHASE(int x, int y) { features(x, y, GAMMA) = windows.gamma(x, y, line(x, y)); });
    each<TILE_W, TILE_H>(
        PHASE(int x, int y) {
        const float score = windows.score(x, y, line(x, y), features(x, y, GAMMA), PHI);
        const float noise = 9 * floored(job.noise[area.index(x, y)]) * square(xs(x, y) * (0.693147f / STEPS));
        features(x, y, PAPERS_TEST) = surprise(lesser(score, 1000 * noise), noise);
    });
}

INLINE void describe_windows(const DescribeJob job, Area area, Features features) {
    TILE(model, float, TILE_W, TILE_H, 2);
    TILE(frame, float, TILE_W, TILE_H, 2);
    load_levels(job, area, model, frame);
    each<TILE_W, TILE_H>(
        PHASE(int x, int y) {
        const Textures textures = textures_at(model, frame, x, y);
        const float swayed = soft(8 * beyond_neighbours(model, x, y, frame(x, y)));
        const float correlation = textures.common * inverse_root(textures.model * textures.frame);
        const float sharpening = 0.35f * fast_log2(fast_divide(textures.frame, textures.model));
        put(features, x, y, LOOKS, {0.7f * (frame(x, y) - MIDDLE), 0.7f * (model(x, y) - MIDDLE)});
        put(features, x, y, TEXTURES,
            {swayed, correlation, sharpening, 0.2f * fast_log2(textures.model) + 1.5f});
    });
    describe_by_paper(job, area, model, frame, features);
}

INLINE void describe_differences(const DescribeJob job, Area area, Features features) {
    const int plane = job.width * job.height;
    each<TILE_W, TILE_H>(
        PHASE(int x, int y) {
        const int index = area.index(x, y);
        const Colour error = colour_at(job.errors, plane, index),
                     hue = colour_at(job.background, plane, index);
        const float noise = floored(job.noise[index]);
        const float chroma_noise = CHANNELS > 1 ? floored(job.noise[plane + index]) : 1.0f;
        const auto saturation = PHASE(float warmth, float green) {
            return soft(3 * (magnitude(warmth) + magnitude(green)));
        };
        features(x, y, LOOKS + 2) =
            saturation(hue.warmth + error.warmth * (1 / STEPS), hue.green + error.green * (1 / STEPS));
        features(x, y, LOOKS + 3) = saturation(hue.warmth, hue.green);
        put(features, x, y, DIFFERENCE,
            {soft(error.luma * (2 / STEPS)), soft(error.warmth * (10 / STEPS)),
             soft(error.green * (16 / STEPS))});
        put(features, x, y, DIFFERENCE + 3,
            {soft(0.25f * error.luma * inverse_root(noise)), surprise(square(error.luma), noise),
             surprise(error.squared_chroma(), chroma_noise), 0.3f * fast_log2(noise) - 1.2f});
    });
}

INLINE void describe_history(const DescribeJob job, Area area, Features features) {
    const int plane = job.width * job.height;
    const float shock = job.scene[SHOCK], misfit = soft(10 * job.scene[MISFIT]);
    const float youth = 2 / (1 + job.learned / 15.0f);
    const float interval = 0.35f * fast_log2(15 * clamp(job.seconds, 0.01f, 2.0f));
    each<TILE_W, TILE_H>(
        PHASE(int x, int y) {
        const int index = area.index(x, y), credit = job.credit[index];
        const auto habit = PHASE(int which) { return job.habits[which * plane + index]; };
        const Colour error = colour_at(job.errors, plane, index);
        const float step = magnitude(error.luma - habit(LAST)) * inverse_root(floored(job.noise[index]));
        const float unusual = surprise(square(error.luma - habit(USUAL_MEAN)), floored(habit(USUAL_SPREAD)));
        put(features, x, y, CHANGES,
            {soft(habit(LAST) * (3 / STEPS)), soft(0.15f * step), soft(habit(RECENT_STEP) * (10 / STEPS)),
             soft(habit(USUAL_STEP) * (15 / STEPS)), unusual});
        put(features, x, y, LAST_BELIEF,
            {job.belief[index] * (1.0f / 255), habit(USUAL_BELIEF),
             credit >= ABSORBED ? 1.0f : credit * (1.0f / 255)});
        put(features, x, y, WHOLE_FRAME, {shock, misfit, youth, interval});

        // A cell stirs when its difference has doubled, as at an object's leading edge; settling light does
        // less. That is measured from its last doubling or halving, so that slow motion adds up.
        // The yardstick is the change between frames, since someone creeping inflates the learned noise.
        const float before = job.stirred_at[index], squared = square(error.luma) + error.squared_chroma();
        const float now = squared * inverse_root(squared + TINY);
        const float unrest = greater(habit(RECENT_STEP), habit(USUAL_STEP));
        const bool stirred = (now - 2 * before) * inverse_root(floored(2 * square(unrest))) > STIR_SIGMAS;
        job.stirred_at[index] = stirred | (2 * now < before) ? now : before;
        // Twice the variance is 0.35 in the one feature, and two sigmas are 0.8 in the others.
        const float sharpening = features(x, y, TEXTURES + 2);
        const bool differs = greater(features(x, y, DIFFERENCE + 4), features(x, y, DIFFERENCE + 5)) > 0.8f;
        const bool steady = step < STIR_SIGMAS;
        const bool glaring = job.expected[index] + error.luma * (1 / STEPS) > TOO_BRIGHT;
        job.signs[index] = STEADY * steady + GLARING * glaring + STIRRED * stirred + DIFFERS * differs +
                           EDGE_IN_MODEL * (sharpening < -0.35f) + EDGE_IN_FRAME * (sharpening > 0.35f);
    });
}
