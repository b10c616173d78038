// One 3 x 3 layer of the network at a coarse level, and on the way down also the layer that halves it.
// A block owns a tile of positions, and returns at once if all of its patches sleep.
//
// Sums are stored as they are; whoever loads them applies the ReLU.
//
// Defines: SIDE (positions along a patch), INPUTS, OUTPUTS, and HALVED (the halving layer's outputs, or 0).
#include "adaptive/network.cuh"

struct LevelJob {
    const u8* awake;       // height / SIDE x width / SIDE
    const float* input;    // height x width x INPUTS
    const float* coarser;  // height / 2 x width / 2 x INPUTS, to add to the input; or null
    const float* weights;
    const float* halving_weights;
    float* output;  // height x width x OUTPUTS
    float* halved;  // height / 2 x width / 2 x HALVED
    int width;
    int height;
};

KERNEL(mix_level, LevelJob) {
    LAYER(input, Activations<INPUTS, TILE_W, TILE_H, 1>);
    LAYER(output, Activations < OUTPUTS, HALVED ? TILE_W : 1, HALVED ? TILE_H : 1 >);
    const Area area(block, job.width, job.height);
    const Level<SIDE> level{job.awake, job.width, job.height};
    if (!level.wakes(area)) return;

    level.load(input, area, job.input, job.coarser);
    const auto wanted = PHASE(int x, int y) { return level.has(area.left + x, area.top + y); };
    const auto store = PHASE(int x, int y, int first, const Lanes& sums) {
        if constexpr (HALVED > 0) output.lanes(x, y, first) = sums.rectified();
        if (wanted(x, y)) lanes_at(job.output + area.index(x, y) * OUTPUTS + first) = sums;
    };
    convolve<3, INPUTS, OUTPUTS, TILE_W, TILE_H>(job.weights, input, store, wanted);
#if HALVED
    const auto half_wanted = PHASE(int x, int y) { return wanted(2 * x, 2 * y); };
    const auto store_half = PHASE(int x, int y, int first, const Lanes& sums) {
        const int index = (area.top / 2 + y) * (job.width / 2) + area.left / 2 + x;
        if (half_wanted(x, y)) lanes_at(job.halved + index * HALVED + first) = sums;
    };
    convolve<2, OUTPUTS, HALVED, TILE_W / 2, TILE_H / 2>(job.halving_weights, output, store_half,
                                                         half_wanted);
#endif
}
