// Fits the paper's model of light to the whole frame, robustly. In logarithms it is a tone curve plus a
// smooth colour field. One block owns one camera, and one thread one node.
#include "adaptive/light.cuh"

constexpr int FIT_ROUNDS = 3;
constexpr int AFRESH_ROUND = 1;  // smooths the whole field, not only its step, so ripples cannot build up
constexpr int REACH = 3;         // nodes that the smoothing spans each way
constexpr int SUMS = 9 + CHANNELS, TERMS = 6;

struct LightJob {
    const float* samples;  // see sample_light.cu
    float* field;          // CHANNELS x NODES: stops from the background's light to the frame's
    float* brightness;     // 3 x NODES: the last log level, the recent one, and the samples in them
    float* scene;          // all but the shift
    float* wide_field;     // out: CHANNELS x NODES_Y x width: `field` at each column of cells
    float* row_light;      // out: height: further stops for each row
    int* light_changed;    // out: 0 or 1
    int width;
    int height;
    int columns;
    int rows;
    float seconds;  // since the last frame
    float rate;     // the caller's learning rate; negative for the automatic one
};

struct Workspace {
    NodePlanes<SUMS> sums;
    NodePlanes<TERMS> terms;
    NodePlanes<2> weights;

    INLINE float& trust(int x, int y) const { return weights(0, x, y); }
    INLINE float& votes(int x, int y) const { return weights(1, x, y); }

    // The median over the nodes of one sum over another.
    INLINE float median(int sum, int weight) const {
        const Workspace work = *this;
        return node_quantile(
            PHASE(int x, int y) { return fast_divide(work.sums(sum, x, y), work.sums(weight, x, y) + TINY); },
            PHASE(int x, int y) { return work.votes(x, y); }, 0.5f);
    }
};

struct View {
    bool blank, upset;
};

// Light keeps the background's texture and an object hides it, so trust the nodes that still show it.
INLINE View weigh_nodes(Light light, Workspace work) {
    enum { SEEN, MODEL, FRAME, MODEL_2, FRAME_2, PRODUCT, NOISE, WEIGHT, ERROR };
    enum { WATCHED, TEXTURED, EXACT, EXTREME, STOPS, COUNTS };
    const auto sums = work.sums;
    light.sum_samples<9>(sums, PHASE(Sample s, float* v) {
        const float seen = s.noise >= 0, model = s.level * seen, frame = (s.level + s.stops) * seen;
        v[SEEN] += seen, v[MODEL] += model, v[FRAME] += frame, v[NOISE] += s.noise * seen;
        v[MODEL_2] += model * model, v[FRAME_2] += frame * frame, v[PRODUCT] += model * frame;
        v[WEIGHT] += s.weight, v[ERROR] += s.weight * s.squared_residual;
    });
    each_node(
        PHASE(int x, int y) {
        const float each_share = fast_divide(1.0f, greater(sums(SEEN, x, y), 1.0f));
        const auto mean = PHASE(int sum) { return sums(sum, x, y) * each_share; };
        const float model = mean(MODEL_2) - square(mean(MODEL)), frame = mean(FRAME_2) - square(mean(FRAME));
        const float common = mean(PRODUCT) - mean(MODEL) * mean(FRAME),
                    agreement = common * magnitude(common);
        const float least = square(GRAIN) + CHANNEL_NOISE * mean(NOISE);
        const bool textured = (model > least) & (frame > 0.1f * model);
        const bool confirmed = textured & (agreement > SAME_TEXTURE * model * frame);
        const bool conflict = (greater(model, frame) > least) &
                              ((agreement < OTHER_TEXTURE * model * frame) | (frame < 0.05f * model));
        const bool unchanged = sums(ERROR, x, y) < square(GRAIN) * sums(WEIGHT, x, y);
        const float trust = work.trust(x, y) = confirmed ? 1.0f : conflict ? 2 * TRUST_HIDDEN : TRUST_FLAT;
        work.votes(x, y) = trust * sums(WEIGHT, x, y) * (unchanged ? UNCHANGED_VOTES : 1.0f);

        const bool watched = sums(SEEN, x, y) > 0;
        work.terms(WATCHED, x, y) = watched;
        work.terms(TEXTURED, x, y) = textured;
        work.terms(EXACT, x, y) = (model > least) & (agreement > EXACT_TEXTURE * model * frame);
        work.terms(EXTREME, x, y) =
            watched & ((mean(FRAME) < TOO_DARK - MIDDLE) | (mean(FRAME) > TOO_BRIGHT - MIDDLE));
        work.terms(STOPS, x, y) = mean(FRAME) - mean(MODEL);
    });
    float counts[COUNTS];
    sum_nodes(work.terms, counts);
    const float nodes = counts[WATCHED];
    const bool blank = counts[EXTREME] > BLANK_SHARE * nodes &&
                       (counts[STOPS] < -BLANK_FALL * nodes || counts[STOPS] > BLANK_FALL / 3 * nodes);
    const bool textured = counts[TEXTURED] > 2 * UPSET_SHARE * nodes;
    return {blank, !blank && textured && counts[EXACT] < UPSET_SHARE * counts[TEXTURED]};
}

// Shifts the field by the change that most nodes agree on, and returns the median squared residual left.
INLINE float shift_field(Light light, Workspace work) {
    light.sum_samples<CHANNELS + 1>(work.sums, PHASE(Sample s, float* v) {
        UNROLL for (int c = 0; c < CHANNELS; ++c) v[c] += s.weight * s.residuals[c];
        v[CHANNELS] += s.weight;
    });
    float shift[CHANNELS];
    UNROLL for (int c = 0; c < CHANNELS; ++c) shift[c] = work.median(c, CHANNELS);
    light.set_field(PHASE(int c, int x, int y) { return light.field(c, x, y) + shift[c]; });
    light.sum_samples<2>(
        work.sums, PHASE(Sample s, float* v) { v[0] += s.weight * s.squared_residual, v[1] += s.weight; });
    return work.median(0, 1);
}

// One reweighted step of the curve, and then of the field.
INLINE void refine(Light& light, Workspace work, float squared_scale, bool blank, bool afresh) {
    enum { W, L, T, R, LL, LT, TT, LR, TR, RESIDUALS };  // weighted sums of level, toe and residual
    const auto sums = work.sums;
    light.sum_samples<SUMS>(sums, PHASE(Sample s, float* v) {
        const float w = s.robust_weight(squared_scale), level = w * s.level, toe = w * s.toe;
        v[W] += w, v[L] += level, v[T] += toe, v[R] += w * s.residual;
        v[LL] += level * s.level, v[LT] += level * s.toe, v[TT] += toe * s.toe;
        v[LR] += level * s.residual, v[TR] += toe * s.residual;
        UNROLL for (int c = 0; c < CHANNELS; ++c) v[RESIDUALS + c] += w * s.residuals[c];
    });

    // The curve comes from the contrast within confirmed nodes, where the field cannot stand in for it.
    each_node(
        PHASE(int x, int y) {
        const float used = work.trust(x, y) == 1, inverse = fast_divide(1.0f, sums(W, x, y) + TINY);
        const auto centred = PHASE(int product, int a, int b) {
            return used * (sums(product, x, y) - sums(a, x, y) * inverse * sums(b, x, y));
        };
        work.terms(0, x, y) = centred(LL, L, L), work.terms(1, x, y) = centred(LT, L, T);
        work.terms(2, x, y) = centred(TT, T, T), work.terms(3, x, y) = centred(LR, L, R);
        work.terms(4, x, y) = centred(TR, T, R), work.terms(5, x, y) = used * sums(W, x, y);
    });
    float m[TERMS];
    sum_nodes(work.terms, m);
    const float ridge_1 = CURVE_RIDGE * (m[5] + 100), ridge_2 = 4 * ridge_1;
    const float a = m[0] + ridge_1, b = m[1], d = m[2] + ridge_2, inverse = blank ? 0 : 1 / (a * d - b * b);
    const float p = m[3] - CURVE_LEAK * ridge_1 * light.curve_1,
                q = m[4] - CURVE_LEAK * ridge_2 * light.curve_2;
    const float step_1 =
        clamp(light.curve_1 + (d * p - b * q) * inverse, -1.0f, MOST_GAMMA - 1) - light.curve_1;
    const float step_2 =
        clamp(light.curve_2 + (a * q - b * p) * inverse, -MOST_TOE, MOST_TOE) - light.curve_2;
    light.curve_1 += step_1, light.curve_2 += step_2;

    // The field is a normalised convolution, which carries the light on behind objects.
    NODE_PLANES(wanted, CHANNELS + 1, REACH);
    const auto field = light.field;
    each<NodePlanes<CHANNELS + 1, REACH>::SIZE, 1>(PHASE(int i, int) { wanted.values[i] = 0; });
    each_node(
        PHASE(int x, int y) {
        const float trust = square_root(work.trust(x, y));
        const float curved = step_1 * sums(L, x, y) + step_2 * sums(T, x, y);
        wanted(CHANNELS, x, y) = trust * sums(W, x, y);
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const float kept = afresh ? field(c, x, y) * sums(W, x, y) : 0.0f;
            wanted(c, x, y) = trust * (sums(RESIDUALS + c, x, y) - curved + kept);
        }
    });
    float whole[CHANNELS + 1];
    sum_nodes(wanted, whole);
    const auto near = PHASE(int k, int x, int y) {
        float sum = whole[k] * (TRUST_FLAT / NODES);
        UNROLL for (int dy = -REACH; dy <= REACH; ++dy) {
            UNROLL for (int dx = -REACH; dx <= REACH; ++dx) {
                sum +=
                    wanted(k, x + dx, y + dy) * (1.0f / ((1 + dx * dx + dy * dy) * (1 + dx * dx + dy * dy)));
            }
        }
        return sum;
    };
    each_node(PHASE(int x, int y) { work.terms(0, x, y) = fast_divide(1.0f, near(CHANNELS, x, y) + TINY); });
    if (whole[CHANNELS] < TRUST_FLAT * TRUST_HIDDEN) return;  // nothing to fit on
    light.set_field(
        PHASE(int c, int x, int y) {
        return near(c, x, y) * work.terms(0, x, y) + (afresh ? 0.0f : field(c, x, y));
    });
}

// A rolling shutter under flickering lamps gives each row a gain of its own.
INLINE void fit_rows(const LightJob job, Light light, Workspace work, float squared_scale) {
    TILE(rows, float, SAMPLE_ROWS, 1);
    for (int j = 0; j < SUB; ++j) {
        each_node(
            PHASE(int x, int y) {
            float weights = 0, residuals = 0;
            UNROLL for (int i = 0; i < SUB; ++i) {
                const Sample sample = light.at(x, y, i, j);
                const float weight = sample.robust_weight(squared_scale);
                weights += weight, residuals += weight * sample.residual;
            }
            work.sums(j, x, y) = weights, work.sums(SUB + j, x, y) = residuals;
        });
    }
    each_scalar<SUB, NODES_Y>(
        PHASE(int j, int y) {
        float weights = ROW_PRIOR, residuals = 0;
        for (int x = 0; x < NODES_X; ++x)
            weights += work.sums(j, x, y), residuals += work.sums(SUB + j, x, y);
        rows(y * SUB + j) = residuals / weights;
    });
    for (int first = 0; first < job.height; first += THREADS) {
        each<THREADS, 1>(lesser(THREADS, job.height - first), 1, PHASE(int i, int) {
            const Between at = between(first + i, job.rows, SAMPLE_ROWS);
            job.row_light[first + i] = at.blend(rows(at.before), rows(at.before + 1));
        });
    }
}

// Follows the fitted light's brightness. Reports a step from the recent light, and returns the stops that it
// has moved since the last frame. A node whose visible part has changed starts afresh.
INLINE float follow_brightness(const LightJob job, Light light, Workspace work) {
    enum { SINCE_LAST, SINCE_RECENT, SEEN, COUNT };
    light.sum_samples<2>(work.sums, PHASE(Sample s, float* v) {
        const float seen = s.noise >= 0;
        v[0] += seen * (s.level + s.stops - s.residual), v[1] += seen;
    });
    each_node(
        PHASE(int x, int y) {
        float* stored = job.brightness + y * NODES_X + x;
        const float seen = work.sums(1, x, y), now = fast_divide(work.sums(0, x, y), seen + TINY);
        const float stored_last = stored[0], stored_recent = stored[NODES];
        const bool same = stored[2 * NODES] == seen;
        const float last = same ? stored_last : now, recent = same ? stored_recent : now;
        work.terms(SEEN, x, y) = stored[2 * NODES] = seen;
        work.terms(SINCE_LAST, x, y) = seen * magnitude(now - last);
        work.terms(SINCE_RECENT, x, y) = seen * magnitude(now - recent);
        stored[0] = now, stored[NODES] = recent + share_in(job.seconds, BRIEFLY) * (now - recent);
    });
    float sums[COUNT];
    sum_nodes(work.terms, sums);
    once(PHASE() { *job.light_changed = sums[SINCE_RECENT] > PLAIN_STEP * sums[SEEN]; });
    return sums[SINCE_LAST] / (sums[SEEN] + TINY);
}

KERNEL(fit_light, LightJob) {
    NODE_PLANES(field, CHANNELS, 1);
    NODE_PLANES(sums, SUMS);
    NODE_PLANES(terms, TERMS);
    NODE_PLANES(weights, 2);
    const Workspace work{sums, terms, weights};
    const NodePlanes<CHANNELS> stored{job.field};

    // Start from the last frame's light, less what went into the background.
    const float keep = 1 - job.scene[ANCHOR];
    Light light{job.samples, field, job.scene[CURVE_1] * keep, job.scene[CURVE_2] * keep};
    light.set_field(PHASE(int c, int x, int y) { return stored(c, x, y) *= keep; });

    const View view = weigh_nodes(light, work);
    const bool blank = view.blank;
    const float squared_misfit = shift_field(light, work), spread = TUKEY_WIDTH * squared_misfit;
    float narrowed = spread;
    for (int round = 0; round < FIT_ROUNDS; ++round, narrowed *= FIT_NARROWING)
        refine(light, work, narrowed + square(GRAIN), blank, round == AFRESH_ROUND);
    fit_rows(job, light, work, spread + square(GRAIN));
    const float moved = follow_brightness(job, light, work);

    each_node(
        PHASE(int x, int y) {
        UNROLL for (int c = 0; c < CHANNELS; ++c) stored(c, x, y) = blank ? stored(c, x, y) : field(c, x, y);
    });
    once(
        PHASE() {
        job.scene[CURVE_1] = light.curve_1, job.scene[CURVE_2] = light.curve_2;
        const float misfit = square_root(squared_misfit);
        const float change = moved + greater(misfit - job.scene[MISFIT], 0.0f), flicker = job.scene[FLICKER];
        const float jolt = (change - 2 * flicker) / PLAIN_STEP;
        // Bounded, so that one switch does not pass for flicker.
        job.scene[FLICKER] +=
            share_in(job.seconds, LEARN_SECONDS) * (lesser(change, GRAIN + 2 * flicker) - flicker);
        const float lingering = job.scene[SHOCK] * (1 - share_in(job.seconds, 2 * BRIEFLY));
        job.scene[SHOCK] = view.upset && !job.scene[UPSET] ? 2.0f : greater(lesser(jolt, 2.0f), lingering);
        job.scene[BLANK] = blank, job.scene[UPSET] = view.upset, job.scene[MISFIT] = misfit;
        job.scene[ANCHOR] = blank ? 0.0f : job.rate >= 0 ? job.rate : share_in(job.seconds, USUALLY);
    });
    for (int first = 0; first < job.width; first += THREADS) {
        each<THREADS, CHANNELS * NODES_Y>(
            lesser(THREADS, job.width - first), CHANNELS * NODES_Y,
            PHASE(int i, int row) {
                const Between at = between(first + i, job.columns, NODES_X);
                const int c = row / NODES_Y, y = row % NODES_Y;
                job.wide_field[row * job.width + first + i] =
                    at.blend(field(c, at.before, y), field(c, at.before + 1, y));
            });
    }
}
