// Wakes the patches near a change, describes each of their cells to the network, and runs its first three
// layers, which need nothing from beyond the patch. A block owns a patch, or a band of one. The features
// never leave shared memory, except for training.
#include "adaptive/features.cuh"

static_assert(TILE_W == PATCH && PATCH % TILE_H == 0, "a block lies in one patch");

KERNEL(describe, DescribeJob) {
    LAYER(features, Features);
    LAYER(full, Planes<NARROW, TILE_W, TILE_H>);
    LAYER(half, Activations<NARROW, TILE_W / 2, TILE_H / 2>);
    const Area area(block, job.width, job.height);

    // A patch wakes for its own four squares and the ring around them, since an object's edge may be faint.
    const int patch_x = area.left / PATCH, patch_y = area.top / PATCH;
    const int left = greater(2 * patch_x - 1, 0), top = greater(2 * patch_y - 1, 0),
              squares = job.width / QUARTER;
    const bool awake = anywhere<4, 4>(
        lesser(2 * patch_x + 3, squares) - left, lesser(2 * patch_y + 3, job.height / QUARTER) - top,
        PHASE(int x, int y) { return job.restless[(top + y) * squares + left + x] != 0; });
    if (area.top % PATCH == 0) once(PHASE() { job.awake[patch_y * (job.width / PATCH) + patch_x] = awake; });
    if (!awake) return each<TILE_W, TILE_H>(PHASE(int x, int y) { job.signs[area.index(x, y)] = 0; });

    describe_windows(job, area, features);
    describe_differences(job, area, features);
    describe_history(job, area, features);
    for (int k = 0; job.features && k < FEATURES; ++k)
        each<TILE_W, TILE_H>(
            PHASE(int x, int y) {
            job.features[k * job.width * job.height + area.index(x, y)] = features(x, y, k);
        });

    const float* second = job.weights + (FEATURES + 1) * NARROW;
    const float* third = second + (4 * NARROW + 1) * NARROW;
    // The first layer has no window, so its lanes can be cells, and the details come out as planes.
    each_scalar<TILE_W * TILE_H / LANES, NARROW / STRIP>(
        PHASE(int i, int strip) {
        const int x = i * LANES % TILE_W, y = i * LANES / TILE_W, first = strip * STRIP;
        const float *from = &features(x, y, 0), *weights = job.weights + first;
        Lanes sums[STRIP];
        UNROLL for (int c = 0; c < STRIP; ++c) sums[c] = Lanes::all(weights[FEATURES * NARROW + c]);
        PRAGMA(unroll 4) for (int k = 0; k < FEATURES; ++k) {
            const Lanes feature = lanes_at(from + k * Features::CHANNEL_STRIDE);
            UNROLL for (int c = 0; c < STRIP; ++c) sums[c].add(feature, weights[k * NARROW + c]);
        }
        UNROLL for (int c = 0; c < STRIP; ++c) {
            lanes_at(&full(x, y, first + c)) = sums[c].rectified();
            if (first < DETAILS)
                lanes_at(job.details + (first + c) * job.width * job.height + area.index(x, y)) = sums[c];
        }
    });
    convolve<2, NARROW, NARROW, TILE_W / 2, TILE_H / 2>(
        second, full, PHASE(int x, int y, int first, const Lanes& sums) {
            const int index = (area.top / 2 + y) * (job.width / 2) + area.left / 2 + x;
            lanes_at(job.halved + index * NARROW + first) = half.lanes(x, y, first) = sums.rectified();
        });
    convolve<2, NARROW, WIDE, TILE_W / 4, TILE_H / 4>(
        third, half, PHASE(int x, int y, int first, const Lanes& sums) {
            const int index = (area.top / 4 + y) * (job.width / 4) + area.left / 4 + x;
            lanes_at(job.quartered + index * WIDE + first) = sums;
        });
}
