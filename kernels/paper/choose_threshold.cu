// The threshold tau, from the median score on a fixed grid of samples. One block owns one camera.
#include "paper/job.cuh"

constexpr int SCORE_SAMPLES = 96;  // along each side
constexpr int SCORE_SHIFT = 20;    // a bin is a float's exponent and three bits: an eighth of an octave
constexpr int SCORE_FIRST = 984;   // the bin of 1/16
constexpr int SCORE_BINS = 256;

KERNEL(choose_threshold, PaperJob) {
    TILE(counts, int, SCORE_BINS, 1);
    each<SCORE_BINS, 1>(PHASE(int bin, int) { counts(bin) = 0; });
    each_scalar<SCORE_SAMPLES, SCORE_SAMPLES>(
        PHASE(int u, int v) {
        const int x = (2 * u + 1) * job.width / (2 * SCORE_SAMPLES);
        const int index = (2 * v + 1) * job.height / (2 * SCORE_SAMPLES) * job.width + x;
        const int bin = int(bits_of(job.score[index]) >> SCORE_SHIFT) - SCORE_FIRST;
        if (job.watched[index]) tile_add(&counts(clamp(bin, 0, SCORE_BINS - 1)), 1);
    });
    once(
        PHASE() {
        int total = 0, bin = 0;
        for (int i = 0; i < SCORE_BINS; ++i) total += counts(i);
        for (int below = counts(0); 2 * below < total;) below += counts(++bin);
        const float median = float_of(u32(SCORE_FIRST + bin) << SCORE_SHIFT);
        *job.threshold = greater(job.median_multiple * median, job.least_threshold);
    });
}
