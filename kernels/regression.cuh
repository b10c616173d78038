// The paper's model of light and camera changes, y = alpha x^gamma + beta, fitted in one window.
// Numbers in brackets are the paper's equations.
#pragma once
#include "median.cuh"
#include "tile.cuh"

constexpr float DARKEST = 2.0f;  // ln x must be positive

struct Line {
    float alpha, beta;
};

// The windows of a background (x) and a frame (y), each a tile with a halo of at least SIDE / 2.
template <int SIDE, class Levels>
struct Windows {
    static constexpr int N = SIDE * SIDE, R = SIDE / 2;
    Levels xs, ys, log_xs, inverse_log_xs;

    INLINE void set(int u, int v, float x, float y) const {
        xs(u, v) = greater(x, DARKEST);
        ys(u, v) = greater(y, DARKEST);
        log_xs(u, v) = fast_log2(xs(u, v));
        inverse_log_xs(u, v) = fast_divide(1.0f, log_xs(u, v));
    }

    // The MAP alpha and beta at gamma = 1 [16, 17]. Raw float sums cancel on flat, bright windows, so
    // these are taken about the middle pixel.
    INLINE Line line(int u, int v, float phi) const {
        const float x0 = xs(u, v), y0 = ys(u, v);
        float sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
        UNROLL for (int i = 0; i < N; ++i) {
            if (i == N / 2) continue;
            const float x = at(xs, u, v, i) - x0, y = at(ys, u, v, i) - y0;
            sum_x += x, sum_y += y, sum_xx += x * x, sum_xy += x * y;
        }
        const float shift_x = sum_x * (1.0f / N), mean_x = x0 + shift_x, mean_y = y0 + sum_y * (1.0f / N);
        const float shrink = fast_divide(N, N + phi), prior = phi * shrink * mean_x;
        const float alpha =
            fast_divide(sum_xy - shift_x * sum_y + prior * mean_y, sum_xx - shift_x * sum_x + prior * mean_x);
        return {alpha, shrink * (mean_y - alpha * mean_x)};
    }

    // The median of the exponents that each pixel asks for [18, 19].
    INLINE float gamma(int u, int v, Line line) const {
        const float inverse_alpha = fast_divide(1.0f, line.alpha);
        float gammas[N];
        UNROLL for (int i = 0; i < N; ++i) {
            const float ratio = greater((at(ys, u, v, i) - line.beta) * inverse_alpha, 0.0f);
            gammas[i] = fast_log2(ratio) * at(inverse_log_xs, u, v, i);
        }
        return median(gammas);
    }

    // The regression error and the prior's penalty; infinite where a sign rule fails [20].
    INLINE float score(int u, int v, Line line, float gamma, float phi) const {
        float sum = phi * square(line.beta);
        UNROLL for (int i = 0; i < N; ++i) {
            const float power = fast_exp2(gamma * at(log_xs, u, v, i));
            sum += square(at(ys, u, v, i) - line.beta - line.alpha * power);
        }
        return (line.alpha > 0) & (gamma >= 0) ? sum : infinity();
    }

    INLINE static float at(Levels tile, int u, int v, int i) {
        return tile(u + i % SIDE - R, v + i / SIDE - R);
    }
};
