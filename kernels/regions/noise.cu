// The noise level and the impulse rates of a plane, from a sample of its 3x3 patches.
#include "regions/plane.cuh"
#include "regions/reduce.cuh"

constexpr int MOST_SAMPLES = 16384;
constexpr int GOLDEN_STEP = 40503;  // 2^16 over the golden ratio: spreads columns evenly and without a period

// What is kept of a patch. Its lower right 2x2 block gives the first two, which are independent under
// Gaussian noise: so choosing blocks by a small gradient drops edges and impulses, and biases nothing.
constexpr int TWIST = 0;     // squared; its mean is the noise variance
constexpr int GRADIENT = 1;  // squared
constexpr int RING_RSS = 2;  // of the eight neighbours about their mean
constexpr int SPIKE = 3;     // the centre's squared distance from that mean; negative if it is extreme
constexpr int STEP = 4;      // the least difference from the centre that is not zero
constexpr int KIND = 5;
constexpr int PATCH_FIELDS = 6;

// Kinds of patch.
constexpr int USABLE = 0;
constexpr int CLIPPED = 1;   // the block has an extreme value
constexpr int CONSTANT = 2;  // padding, saturation or a drawing: says nothing of the noise elsewhere

constexpr int ITERATIONS = 12;
constexpr int FEWEST_BLOCKS = 16;
constexpr int FEWEST_RINGS = 8;
constexpr float LEAST_SIGMA = 0.001f;
constexpr float FLAT_RING = 14.0f;  // variances; 95% of rings in pure noise are flatter
constexpr float SPIKE_SIGMAS = 5.0f;
constexpr float LEAST_RATE = 0.001f;  // photographs have this many lone specks of their own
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
        float sum = 0, squares = 0, step = infinity();
        UNROLL for (int k = 0; k < 9; ++k) {
            const float difference = patch[k] - patch[4];
            sum += difference;
            squares += square(difference);
            step = lesser(step, difference != 0 ? magnitude(difference) : infinity());
        }
        const float a = patch[4], b = patch[5], c = patch[7], d = patch[8];
        const bool clipped = is_extreme(a) | is_extreme(b) | is_extreme(c) | is_extreme(d);
        float* fields = job.patches + i;
        fields[TWIST * job.count] = square(a - b - c + d) / 4;
        fields[GRADIENT * job.count] = (square(a - d) + square(b - c)) / 2;
        fields[RING_RSS * job.count] = squares - square(sum) / 8;
        fields[SPIKE * job.count] = square(sum / 8) * (is_extreme(a) ? -1 : 1);
        fields[STEP * job.count] = step;
        fields[KIND * job.count] = step == infinity() ? CONSTANT : clipped ? CLIPPED : USABLE;
    });
}

INLINE float field(const NoiseJob& job, int name, int i) { return job.patches[name * job.count + i]; }

// A redescending estimate, iterated from above.
INLINE float estimate_variance(const NoiseJob job) {
    const Values<3> census = sums<3>(job.count, PHASE(int i) {
        const float usable = field(job, KIND, i) == USABLE ? 1 : 0;
        return Values<3>{{usable, field(job, KIND, i) == CONSTANT ? 1.0f : 0.0f,
                          usable * square_root(field(job, TWIST, i))}};
    });
    const float usable = census.of[0], constant = census.of[1], clipped = job.count - usable - constant;
    // A clean drawing has constant ground, clipped outlines, and little else.
    if (usable < FEWEST_BLOCKS || usable < lesser(constant, clipped)) return 0;

    float variance = 1.57f * square(census.of[2] / usable);
    for (int iteration = 0; iteration < ITERATIONS && variance > square(LEAST_SIGMA); ++iteration) {
        const float scale = -1.442695f / variance;
        const Values<2> moments = sums<2>(job.count, PHASE(int i) {
            const float distance = field(job, TWIST, i) / 8 + field(job, GRADIENT, i) / 5;
            const float weight = field(job, KIND, i) == USABLE ? fast_exp2(scale * distance) : 0;
            return Values<2>{{weight, weight * field(job, TWIST, i)}};
        });
        if (moments.of[0] < 1e-6f) return 0;  // every block is steeper than it is rough
        const float mean = moments.of[1] / moments.of[0];
        variance = mean / (1 - lesser(mean / variance, 1.0f) / 4);  // undoes the weight on the twist
    }
    return variance;
}

// One block. An impulse does not depend on its neighbours, so its rate shows among the pixels whose
// neighbours agree with each other. Tips and thin lines are never among those.
KERNEL(estimate_noise, NoiseJob) {
    const float gain = gain_of(job.bounds);
    const float variance =
        greater(job.sigma > 0 ? square(job.sigma * gain) : estimate_variance(job), square(LEAST_SIGMA));
    const Values<4> counts = sums<4>(job.count, PHASE(int i) {
        const float flat = field(job, RING_RSS, i) < FLAT_RING * variance ? 1 : 0;
        const float spike = field(job, SPIKE, i), limit = square(SPIKE_SIGMAS) * variance;
        return Values<4>{
            {flat, spike > limit ? flat : 0, -spike > limit ? flat : 0, spike < 0 ? 1.0f : 0.0f}};
    });
    const float step = minima<1>(job.count, PHASE(int i) { return Values<1>{{field(job, STEP, i)}}; }).of[0];
    once(
        PHASE() {
        const float sigma = square_root(variance), rings = greater(counts.of[0], 1.0f);
        const float visible = greater(1 - 2 * SPIKE_SIGMAS * sigma / FULL, 0.25f);
        // Salt and pepper can be so dense that no ring is free of it.
        const bool crowded = rings < FEWEST_RINGS && sigma > 2 * LEAST_SIGMA;
        const auto rate =
                PHASE(float share) { return share < LEAST_RATE ? RARE : lesser(share, MOST_RATE); };
        job.noise[SIGMA] = sigma;
        job.noise[RANDOM_RATE] = rate(counts.of[1] / rings / visible);
        job.noise[EXTREME_RATE] = rate(crowded ? counts.of[3] / job.count : counts.of[2] / rings);
        // In a drawing the least step is an object's contrast, so it has limits.
        const float largest = greater(magnitude(job.bounds[0]), magnitude(job.bounds[1])) * gain;
        job.noise[QUANTUM] = lesser(step, lesser(largest / 64, FULL / 2));
    });
}
