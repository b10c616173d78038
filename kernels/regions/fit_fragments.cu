// Fits the paper's conformable model, a plane plus a step of height h on some of the cells, in every window.
// One thread owns one window.
#include "regions/fragments.cuh"

constexpr int REFITS = 2;
constexpr int MOST_CELLS = 24;        // an object is the smaller part of its window
constexpr float SIGNIFICANCE = 6.0f;  // sigmas
constexpr float CURVE_SHARE = 0.95f;  // of a smooth curve's misfit, which a step must beat

struct FragmentJob {
    const float* plane;  // height x width
    const float* noise;  // NOISE_FIELDS
    float* fragments;    // FRAGMENT_FIELDS x total; this level has rows x columns from `first` on
    int width;
    int height;
    int columns;
    int rows;
    int first;
    int total;
    int fewest_cells;  // of an object
    float sigma_scale;
    float separation;  // the least h, in misfits
};

constexpr int R = WINDOW / 2, CELLS = WINDOW * WINDOW;
constexpr float PER_CELL = 1.0f / CELLS, PER_SPREAD = 1.0f / 196;  // 196 is the sum of dx^2 over the window

// The orthonormal polynomials over -3..3, to the third degree.
INLINE float orthonormal(int degree, int d) {
    if (degree < 2) return degree ? d * 0.18898224f : 0.37796447f;
    return degree == 2 ? (d * d - 4) * 0.10910895f : d * (d * d - 7) * 0.06804138f;
}

// What the model misses beyond the noise. Noise itself must not hide a faint object.
INLINE float misfit(float variance, float sigma) {
    return square_root(greater(variance - square(sigma), square(sigma) / 4));
}

struct Plane {
    float centre, slope_x, slope_y;
};

// A set of cells, by its moments, and the step on it that fits best.
struct Step {
    float count, sum_x, sum_y;
    float excess;  // the sum of its cells' residuals from the window's plane

    // The squared length of the part of its mask that no plane can express.
    INLINE float norm() const {
        return greater(count - square(count) * PER_CELL - (square(sum_x) + square(sum_y)) * PER_SPREAD,
                       1e-3f);
    }
    INLINE float height() const { return fast_divide(excess, norm()); }
    INLINE float score() const { return excess * inverse_root(norm()); }
    INLINE Step complement() const { return {CELLS - count, -sum_x, -sum_y, -excess}; }
};

INLINE Step choose(bool first, Step a, Step b) {
    return {first ? a.count : b.count, first ? a.sum_x : b.sum_x, first ? a.sum_y : b.sum_y,
            first ? a.excess : b.excess};
}

// Even and odd columns lie apart, so that neighbouring windows read neighbouring addresses.
using Columns = Tile<float, TILE_W + R, 2 * TILE_H + WINDOW - 2>;

struct Window {
    Columns even, odd;
    int x, y;
    Plane plane = {};  // of all cells, about the centre's level
    float rss = 0;     // from that plane

    INLINE float level(int dx, int dy) const {
        return ((dx + R) % 2 ? odd : even)(x + (dx + R) / 2, 2 * y + R + dy);
    }
    INLINE float at(int dx, int dy) const { return level(dx, dy) - level(0, 0); }

    INLINE void fit_plane() {
        float sum = 0, sum_x = 0, sum_y = 0, squares = 0;
        UNROLL for (int dy = -R; dy <= R; ++dy) {
            float row = 0;
            UNROLL for (int dx = -R; dx <= R; ++dx) {
                row += at(dx, dy);
                sum_x += dx * at(dx, dy);
                squares += square(at(dx, dy));
            }
            sum += row;
            sum_y += dy * row;
        }
        plane = {sum * PER_CELL, sum_x * PER_SPREAD, sum_y * PER_SPREAD};
        rss = squares - sum * plane.centre - sum_x * plane.slope_x - sum_y * plane.slope_y;
    }

    // What a polynomial of the third order leaves of `rss`.
    INLINE float curve_rss() const {
        float sums[4][4] = {};
        UNROLL for (int dy = -R; dy <= R; ++dy) {
            UNROLL for (int i = 0; i < 4; ++i) {
                float row = 0;
                UNROLL for (int dx = -R; dx <= R; ++dx) row += orthonormal(i, dx) * at(dx, dy);
                UNROLL for (int j = 0; j < 4; ++j) sums[i][j] += orthonormal(j, dy) * row;
            }
        }
        float left = rss;
        UNROLL for (int term = 0; term < 16; ++term) {
            const int i = term % 4, j = term / 4;
            if (i + j == 2 || i + j == 3) left -= square(sums[i][j]);
        }
        return left;
    }

    INLINE Step step(float count, float sum_x, float sum_y, float sum) const {
        return {count, sum_x, sum_y,
                sum - count * plane.centre - sum_x * plane.slope_x - sum_y * plane.slope_y};
    }

    // The 3x3 structuring region about (u, v).
    INLINE Step region(int u, int v) const {
        float sum = 0;
        UNROLL for (int dy = -1; dy <= 1; ++dy) sum += at(u - 1, v + dy) + at(u, v + dy) + at(u + 1, v + dy);
        return step(9, 9 * u, 9 * v, sum);
    }

    INLINE Step above(Plane threshold) const {
        float count = 0, sum_x = 0, sum_y = 0, sum = 0;
        UNROLL for (int dy = -R; dy <= R; ++dy) {
            float row = 0;
            UNROLL for (int dx = -R; dx <= R; ++dx) {
                const float limit = threshold.centre + dy * threshold.slope_y + dx * threshold.slope_x;
                const float member = at(dx, dy) > limit ? 1 : 0;
                row += member;
                sum_x += dx * member;
                sum += member * at(dx, dy);
            }
            count += row;
            sum_y += dy * row;
        }
        return step(count, sum_x, sum_y, sum);
    }

    INLINE Plane background(Step step) const {
        const float h = step.height();
        return {plane.centre - h * step.count * PER_CELL, plane.slope_x - h * step.sum_x * PER_SPREAD,
                plane.slope_y - h * step.sum_y * PER_SPREAD};
    }
};

KERNEL(fit_fragments, FragmentJob) {
    TILE(even, float, TILE_W + R, 2 * TILE_H + WINDOW - 2);
    TILE(odd, float, TILE_W + R, 2 * TILE_H + WINDOW - 2);
    const Area area(block, job.columns, job.rows);
    const float sigma = job.noise[SIGMA] * job.sigma_scale;

    // Windows lie inside the plane, as a mirrored slope would be a ridge. Only a tiny plane repeats its edge.
    each<TILE_W + R, 2 * TILE_H + WINDOW - 2>(area.width + R, 2 * area.height + WINDOW - 2, PHASE(int x, int y) {
        const int row = lesser(2 * area.top + y, job.height - 1) * job.width, column = 2 * (area.left + x);
        even(x, y) = job.plane[row + lesser(column, job.width - 1)];
        odd(x, y) = job.plane[row + lesser(column + 1, job.width - 1)];
    });
    each_in(area, PHASE(int x, int y) {
        Window window{even, odd, x, y};
        window.fit_plane();
        const float curve_misfit = misfit(window.curve_rss() * (1.0f / (CELLS - 10)), sigma);

        // Start from the best of ten guesses: the cells above the mean, or a region or its complement.
        Step step = window.above({window.plane.centre, 0, 0});
        float best = step.score(), evidence = 0;
        UNROLL for (int i = 0; i < 9; ++i) {
            const Step region = window.region(i % 3 - 1, i / 3 - 1);
            const float score = region.score();
            step = choose(magnitude(score) > best, choose(score < 0, region.complement(), region), step);
            best = greater(best, magnitude(score));
            evidence = greater(evidence, score);
        }
        UNROLL for (int refit = 0; refit < REFITS; ++refit) {
            Plane threshold = window.background(step);
            threshold.centre += step.height() / 2;
            step = window.above(threshold);
        }

        const Plane ground = window.background(step);
        const float h = step.height(),
                    variance = greater(window.rss - h * step.excess, 0.0f) * (1.0f / (CELLS - 4));
        // Free to choose its cells, a step always finds some h in noise. A fixed region does not.
        const bool significant = greater(evidence, h) > SIGNIFICANCE * sigma;
        const float step_misfit = misfit(variance, sigma);
        const bool is_step = (h > job.separation * step_misfit) & (step_misfit < CURVE_SHARE * curve_misfit);
        const bool two_regions =
            significant & is_step & (step.count >= job.fewest_cells) & (step.count <= MOST_CELLS);
        float* fields = job.fragments + job.first + area.index(x, y);
        fields[GROUND * job.total] = window.level(0, 0) + ground.centre;
        fields[SLOPE_X * job.total] = 2 * ground.slope_x;
        fields[SLOPE_Y * job.total] = 2 * ground.slope_y;
        fields[CONTRAST * job.total] = two_regions ? h : 0;
        fields[VARIANCE * job.total] = variance;
    });
}
