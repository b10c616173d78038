// How much contrast makes a fragment an object in this image, from a sample of the fragments. One block.
//
// Clutter is the texture of the quietest quarter of the image beyond its white noise: paper grain, or noise
// that a lens or a codec has smoothed. Stains and print that shows through are faint beside the typical
// object, and also close to the clutter. A faint object that stands well clear of the clutter is kept.
#include "regions/fragments.cuh"
#include "regions/reduce.cuh"

constexpr int MOST_SAMPLES = 8192;
constexpr int BISECTIONS = 10;
constexpr float LEAST_LOG_VARIANCE = -20.0f;  // base 2
constexpr float MOST_LOG_VARIANCE = 12.0f;
constexpr float QUIET_SHARE = 0.25f;
constexpr float QUIET_NOISE = 0.6f;  // the variance that a free step leaves of white noise, at that quantile
constexpr float ANY_CLUTTERS = 12.0f;
constexpr float FAINT_CLUTTERS = 40.0f;
constexpr float ALWAYS_ENOUGH = 80.0f;  // levels; dense small print has no quiet quarter

struct LimitJob {
    const float* fragments;  // FRAGMENT_FIELDS x total, the finest level first
    const float* noise;      // NOISE_FIELDS
    const float* bounds;     // 2
    float* limit;            // 1
    int finest;              // fragments of that level
    int total;
    float min_contrast;  // in the source's units
};

// Odd, so that it shares no period with a power of two.
INLINE int stride_of(int count) { return (count + MOST_SAMPLES - 1) / MOST_SAMPLES | 1; }

KERNEL(find_contrast_limit, LimitJob) {
    TILE(variances, float, MOST_SAMPLES, 1);
    const int fine_stride = stride_of(job.finest), samples = (job.finest + fine_stride - 1) / fine_stride;
    each<MOST_SAMPLES, 1>(
        samples, 1,
        PHASE(int i, int) { variances(i) = job.fragments[VARIANCE * job.total + i * fine_stride]; });
    float low = LEAST_LOG_VARIANCE, high = MOST_LOG_VARIANCE;
    for (int bisection = 0; bisection < BISECTIONS; ++bisection) {
        const float middle = (low + high) / 2, limit = fast_exp2(middle);
        const Values<1> below =
            sums<1>(samples, PHASE(int i) { return Values<1>{{variances(i) < limit ? 1.0f : 0.0f}}; });
        (below.of[0] < QUIET_SHARE * samples ? low : high) = middle;
    }

    const int stride = stride_of(job.total);
    const Values<2> moments = sums<2>((job.total + stride - 1) / stride,
                                      PHASE(int i) {
        const float h = job.fragments[CONTRAST * job.total + i * stride], weight = square(square(h));
        return Values<2>{{weight, weight * h}};
    });
    once(
        PHASE() {
        const float clutter =
            square_root(greater(fast_exp2(low) - QUIET_NOISE * square(job.noise[SIGMA]), 0.0f));
        const float strong = FAINT * moments.of[1] / greater(moments.of[0], 1e-30f);
        const float least = greater(lesser(ANY_CLUTTERS * clutter, ALWAYS_ENOUGH),
                                    least_contrast(job.min_contrast, job.bounds, job.noise));
        *job.limit = greater(least, lesser(strong, FAINT_CLUTTERS * clutter));
    });
}
