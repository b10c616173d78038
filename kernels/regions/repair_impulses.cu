// One pass of impulse repair. Each region predicts the pixel from its other points; the pixel moves towards
// their mean by the posterior probability that it is an impulse. One thread owns one pixel.
#include "regions/elements.cuh"

struct RepairJob {
    const float* observed;  // height x width
    const float* current;   // the last pass's result, or `observed`
    float* repaired;
    const float* noise;  // NOISE_FIELDS
    int width;
    int height;
    int is_first;  // later passes do nothing on an image without impulses
};

// Sums over models, each weighted by the inverse of its prediction's variance.
struct Predictions {
    float moved;  // observed - current
    float noise_variance;
    float weight, error, density;

    INLINE void add(Fit fit) {
        const float inflation = 1 / (1 - fit.leverage);
        const float left_out = fit.residual * inflation;
        const float others = (fit.rss - fit.residual * left_out) * (1.0f / (fit.freedom - 1));
        const float precision = inverse_root(greater(others, noise_variance) * inflation);
        const float miss = moved + left_out, share = square(precision);
        weight += share;
        error += share * miss;
        // The floor keeps the products clear of subnormal floats, which are slow on the host.
        density += share * precision * fast_exp2(greater(-0.7213475f * share * square(miss), -80.0f));
    }

    INLINE void add(Fit constant, Fit full) {
        add(constant);
        if constexpr (TERMS > 1) add(full);
    }
};

KERNEL(repair_impulses, RepairJob) {
    const float random_rate = job.noise[RANDOM_RATE], extreme_rate = job.noise[EXTREME_RATE];
    if (!job.is_first && random_rate == RARE && extreme_rate == RARE) return;
    const float noise_variance = square(greater(job.noise[SIGMA], LEAST_SPREAD));

    TILE(levels, float, TILE_W, TILE_H, 2 * REACH);
    TILE(weights, float, TILE_W, TILE_H);
    TILE(errors, float, TILE_W, TILE_H);
    TILE(densities, float, TILE_W, TILE_H);
    SHARED float fits[FitTiles::SIZE];
    const Area area(block, job.width, job.height);

    each_mirrored<2 * REACH>(area, PHASE(int x, int y, int index) { levels(x, y) = job.current[index]; });
    each_in(area, PHASE(int x, int y) { weights(x, y) = errors(x, y) = densities(x, y) = 0; });
    const auto load = PHASE(int x, int y) {
        const float moved = job.observed[area.index(x, y)] - levels(x, y);
        return Predictions{moved, noise_variance, weights(x, y), errors(x, y), densities(x, y)};
    };
    const auto store = PHASE(int x, int y, Predictions sum) {
        weights(x, y) = sum.weight;
        errors(x, y) = sum.error;
        densities(x, y) = sum.density;
    };
    sum_over_regions(area, levels, FitTiles{fits}, load, store);
    each_in(area, PHASE(int x, int y) {
        const float observed = job.observed[area.index(x, y)], mean = fast_divide(1.0f, weights(x, y));
        const float impulse = random_rate * (1 / FULL) + (is_extreme(observed) ? extreme_rate / 2 : 0);
        const float inlier = (1 - random_rate - extreme_rate) * 0.3989423f * densities(x, y) * mean;
        job.repaired[area.index(x, y)] =
            observed - fast_divide(impulse, impulse + inlier) * errors(x, y) * mean;
    });
}
