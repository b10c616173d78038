// Averages the regions' estimates by how well each fits. Where none fits, the pixel keeps its level.
// One thread owns one pixel.
//
// Defines: those of elements.cuh; ADAPTIVE (1: a region keeps its slope only as far as noise cannot explain
// it).
#include "regions/elements.cuh"

// How many times its expected size a sum of squares may be, and still count as noise.
constexpr float RESIDUAL_ALLOWANCE = 1.8f;
constexpr float SLOPE_ALLOWANCE = 3.0f;

struct BlendJob {
    const float* plane;  // height x width
    float* filtered;
    const float* noise;  // NOISE_FIELDS
    int width;
    int height;
};

struct Corrections {
    float variance;
    float weight, correction;

    INLINE float noise_share(float squares, float allowed) const {
        return fast_divide(allowed * variance, greater(squares, allowed * variance));
    }

    INLINE void add(Fit constant, Fit full) {
        float trust = noise_share(full.rss, RESIDUAL_ALLOWANCE * full.freedom);
        float removed = trust * full.residual;
        if constexpr (ADAPTIVE) {
            const float allowed = SLOPE_ALLOWANCE * (constant.freedom - full.freedom);
            removed += noise_share(constant.rss - full.rss, allowed) * (constant.residual - full.residual);
            trust = noise_share(constant.rss, RESIDUAL_ALLOWANCE * constant.freedom);
        }
        weight += trust;
        correction += trust * removed;
    }
};

KERNEL(blend_regions, BlendJob) {
    TILE(levels, float, TILE_W, TILE_H, 2 * REACH);
    TILE(weights, float, TILE_W, TILE_H);
    TILE(corrections, float, TILE_W, TILE_H);
    SHARED float fits[FitTiles::SIZE];
    const Area area(block, job.width, job.height);
    const float variance = square(job.noise[SIGMA]);

    each_mirrored<2 * REACH>(area, PHASE(int x, int y, int index) { levels(x, y) = job.plane[index]; });
    each_in(area, PHASE(int x, int y) { weights(x, y) = corrections(x, y) = 0; });
    const auto load = PHASE(int x, int y) { return Corrections{variance, weights(x, y), corrections(x, y)}; };
    const auto store = PHASE(int x, int y, Corrections sum) {
        weights(x, y) = sum.weight;
        corrections(x, y) = sum.correction;
    };
    sum_over_regions(area, levels, FitTiles{fits}, load, store);
    each_in(area, PHASE(int x, int y) {
        job.filtered[area.index(x, y)] = levels(x, y) - fast_divide(corrections(x, y), weights(x, y));
    });
}
