// The noise level and the impulse rates of a plane, from a sample of its 3x3 patches.
#include "regions/plane.cuh"
#include "regions/reduce.cuh"

constexpr int MOST_SAMPLES = 16384;
constexpr int GOLDEN_STEP = 40503;  // 2^16 over the golden ratio: spreads columns evenly and without a period

// What is kept of a patch. Its lower right 2x2 block gives the first two, which are independent under
// Gaussian noise: so choosing blocks by a small gradient drops edges and impulses, and biases nothing.
constexpr int TWIST = 0;     // squared; its mean is the noise variance
constexpr int GRADIENT = 1;  // squared
constexpr int RING_RSS = 2;  // of the eight neighbours about their plane
constexpr int SPIKE = 3;     // the centre's squared distance from that plane; negative if it is extreme
constexpr int STEP = 4;      // the least difference from the centre that is not zero
constexpr int KIND = 5;
constexpr int PATCH_FIELDS = 6;

// Kinds of patch.
constexpr int USABLE = 0;
constexpr int CLIPPED = 1;   // the block has an extreme value
constexpr int CONSTANT = 2;  // padding, saturation or a drawing: says nothing of the noise elsewhere

constexpr int ITERATIONS = 16;
constexpr int FEWEST_BLOCKS = 16;
constexpr int FEWEST_RINGS = 8;
constexpr float LEAST_WEIGHT = 4.0f;
constexpr float LEAST_SIGMA = 0.001f;
constexpr float FLAT_RING = 11.0f;  // variances; 95% of rings in pure noise are flatter
// An impulse shows when it is this far from its ring. Texture reaches 5 sigma, unless the noise drowns it.
constexpr float NEAR_SPIKE = 32.0f;  // levels
constexpr float FAR_SPIKE = 80.0f;
constexpr float MOST_SIGMAS = 5.0f;
constexpr float FEWEST_SIGMAS = 3.75f;
constexpr float LEAST_RANDOM_SHARE = 0.001f;  // noise and photographs have this many specks of their own
constexpr float LEAST_EXTREME_SHARE = 0.0003f;
constexpr float MOST_RATE = 0.45f;

struct NoiseJob {
    const float* plane;   // height x width
    const float* bounds;  // 2
    float* patches;       // PATCH_FIELDS x count
    float* noise;         // NOISE_FIELDS
    int width;
    int height;
    int count;
    float sigma;  // in the source's units; 0 to estimate it
};

// One thread owns one patch.
KERNEL(sample_patches, NoiseJob) {
    const Area area(block, job.count, 1);
    each_in(area, PHASE(int offset, int) {
        const int i = area.left + offset;
        const int left = (i * GOLDEN_STEP & 0xffff) * greater(job.width - 2, 1) >> 16;
        const int top = i * greater(job.height - 2, 1) / job.count;
        float patch[9];
        UNROLL for (int k = 0; k < 9; ++k) {
            const int x = lesser(left + k % 3, job.width - 1), y = lesser(top + k / 3, job.height - 1);
            patch[k] = job.plane[y * job.width + x];
        }
        float sum = 0, sum_x = 0, sum_y = 0, squares = 0, step = infinity();
        UNROLL for (int k = 0; k < 9; ++k) {
            const float difference = patch[k] - patch[4];
            sum += difference;
            sum_x += (k % 3 - 1) * difference;
            sum_y += (k / 3 - 1) * difference;
            squares += square(difference);
            step = lesser(step, difference != 0 ? magnitude(difference) : infinity());
        }
        const float a = patch[4], b = patch[5], c = patch[7], d = patch[8];
        const bool clipped = is_extreme(a) | is_extreme(b) | is_extreme(c) | is_extreme(d);
        float* fields = job.patches + i;
        fields[TWIST * job.count] = square(a - b - c + d) / 4;
        fields[GRADIENT * job.count] = (square(a - d) + square(b - c)) / 2;
        fields[RING_RSS * job.count] = squares - square(sum) / 8 - (square(sum_x) + square(sum_y)) / 6;
        fields[SPIKE * job.count] = square(sum / 8) * (is_extreme(a) ? -1 : 1);
        fields[STEP * job.count] = step;
        fields[KIND * job.count] = step == infinity() ? CONSTANT : clipped ? CLIPPED : USABLE;
    });
}

INLINE float field(const NoiseJob& job, int name, int i) { return job.patches[name * job.count + i]; }

// A redescending estimate, iterated from above.
INLINE float estimate_variance(const NoiseJob job) {
    const Values<3> census = sums<3>(job.count, PHASE(int i) {
        const float usable = field(job, KIND, i) == USABLE ? 1 : 0, twist = field(job, TWIST, i);
        return Values<3>{{usable, field(job, KIND, i) == CONSTANT ? 1.0f : 0.0f,
                          usable * twist * inverse_root(greater(twist, 1e-30f))}};
    });
    const float usable = census.of[0], constant = census.of[1], clipped = job.count - usable - constant;
    // A clean drawing has constant ground, clipped outlines, and little else.
    if (usable < FEWEST_BLOCKS || usable < lesser(constant, clipped)) return 0;

    float variance = 1.57f * square(census.of[2] / usable), least_tolerance = 0;
    for (int iteration = 0; iteration < ITERATIONS && variance > square(LEAST_SIGMA); ++iteration) {
        const float tolerance = greater(variance, least_tolerance);
        const float per_twist = fast_divide(-1.442695f, 4 * variance);
        const float per_gradient = fast_divide(-1.442695f, tolerance);
        const Values<2> moments = sums<2>(job.count, PHASE(int i) {
            const float exponent = per_twist * field(job, TWIST, i) + per_gradient * field(job, GRADIENT, i);
            const float weight = (field(job, KIND, i) == USABLE) & (exponent > -30) ? fast_exp2(exponent) : 0;
            return Values<2>{{weight, weight * field(job, TWIST, i)}};
        });
        if (moments.of[0] < LEAST_WEIGHT) {
            least_tolerance = 8 * tolerance;  // the image is steeper than it is rough, everywhere
        } else {
            const float mean = fast_divide(moments.of[1], moments.of[0]);
            // Undoes the weight on the twist.
            variance = fast_divide(mean, 1 - lesser(fast_divide(mean, variance), 0.8f) / 2);
        }
    }
    return variance;
}

// One block. An impulse does not depend on its neighbours, so its rate shows among the pixels whose
// neighbours agree with each other. Tips and thin lines are never among those.
KERNEL(estimate_noise, NoiseJob) {
    const float sigma = greater(
        job.sigma > 0 ? job.sigma * gain_of(job.bounds) : square_root(estimate_variance(job)), LEAST_SIGMA);
    const float least_spike =
        greater(clamp(MOST_SIGMAS * sigma, NEAR_SPIKE, FAR_SPIKE), FEWEST_SIGMAS * sigma);
    const Values<4> counts = sums<4>(job.count, PHASE(int i) {
        const float flat = field(job, RING_RSS, i) < FLAT_RING * square(greater(sigma, LEAST_SPREAD)) ? 1 : 0;
        const float spike = field(job, SPIKE, i), limit = square(least_spike);
        return Values<4>{
            {flat, spike > limit ? flat : 0, -spike > limit ? flat : 0, spike < 0 ? 1.0f : 0.0f}};
    });
    const float step = minima<1>(job.count, PHASE(int i) { return Values<1>{{field(job, STEP, i)}}; }).of[0];
    once(
        PHASE() {
        const float rings = greater(counts.of[0], 1.0f);
        const float visible = greater(1 - 2 * least_spike / FULL, 0.15f);
        // Salt and pepper can be so dense that no ring is free of it.
        const bool crowded = rings < FEWEST_RINGS && sigma > 2 * LEAST_SIGMA;
        const float random = counts.of[1] / rings;
        const float extreme = crowded ? counts.of[3] / job.count : counts.of[2] / rings;
        job.noise[SIGMA] = sigma;
        job.noise[RANDOM_RATE] = random < LEAST_RANDOM_SHARE ? RARE : lesser(random / visible, MOST_RATE);
        job.noise[EXTREME_RATE] = extreme < LEAST_EXTREME_SHARE ? RARE : lesser(extreme, MOST_RATE);
        // In a drawing the least step is an object's contrast, so it has limits.
        const float largest =
            greater(magnitude(job.bounds[0]), magnitude(job.bounds[1])) * gain_of(job.bounds);
        job.noise[QUANTUM] = lesser(step, lesser(largest / 64, FULL / 4));
    });
}
