// The coarse grid of nodes that the light is fitted on: tiles with a value for each node, and sums and
// quantiles over them in a fixed order.
#pragma once
#include "adaptive/model.cuh"

// There are NODES_X x NODES_Y nodes of SUB x SUB sampled cells, whatever the frame's size.
constexpr int NODES_X = 16;
constexpr int NODES_Y = 12;
constexpr int SUB = 4;
constexpr int NODES = NODES_X * NODES_Y, SAMPLES = NODES * SUB * SUB, SAMPLE_ROWS = NODES_Y * SUB;

// The tone curve's second term, of a log level less MIDDLE.
INLINE float toe(float level) { return square(lesser(level, 0.0f)); }

// Where one of `cells` lies among `knots` that are spread evenly over the same span.
struct Between {
    int before;
    float share;
    INLINE float blend(float first, float second) const { return first + share * (second - first); }
};

INLINE Between between(int cell, int cells, int knots) {
    const float place = clamp((cell + 0.5f) * (float(knots) / cells) - 0.5f, 0.0f, knots - 1.0f);
    const int before = lesser(int(place), knots - 2);
    return {before, place - before};
}

template <int COUNT, int HALO = 0>
struct NodePlanes {
    static constexpr int STRIDE = NODES_X + 2 * HALO, ROWS = NODES_Y + 2 * HALO, SIZE = COUNT * ROWS * STRIDE;
    float* values;
    INLINE float& operator()(int plane, int x, int y) const {
        return values[(plane * ROWS + y + HALO) * STRIDE + x + HALO];
    }
};

// NODE_PLANES(name, COUNT[, HALO]), as TILE.
#define NODE_PLANES(name, ...)                                 \
    SHARED float name##_memory[NodePlanes<__VA_ARGS__>::SIZE]; \
    const NodePlanes<__VA_ARGS__> name { name##_memory }

template <class F>
INLINE void each_node(F f) {
    each<NODES_X, NODES_Y>(f);
}

// Sums each of the first COUNT planes.
template <int COUNT, class Planes>
INLINE void sum_nodes(Planes values, float (&sums)[COUNT]) {
    TILE(columns, float, NODES_X, COUNT);
    each<NODES_X, COUNT>(
        PHASE(int x, int plane) {
        float sum = 0;
        UNROLL for (int y = 0; y < NODES_Y; ++y) sum += values(plane, x, y);
        columns(x, plane) = sum;
    });
    UNROLL for (int plane = 0; plane < COUNT; ++plane) {
        float sum = 0;
        UNROLL for (int x = 0; x < NODES_X; ++x) sum += columns(x, plane);
        sums[plane] = uniform(sum);
    }
}

constexpr float VOTES_PER_WEIGHT = 65536.0f;  // whole votes add up alike in any order

// The least value(x, y) with at least `share` of the weight(x, y) at or below it; 0 if there is no weight.
template <class Value, class Weight>
INLINE float node_quantile(Value value, Weight weight, float share) {
    TILE(keys, float, NODES, 1);
    TILE(votes, int, NODES, 1);
    TILE(enough, float, NODES, 1);
    TILE(columns, float, NODES_X, 1);
    each_node(
        PHASE(int x, int y) {
        keys(y * NODES_X + x) = value(x, y);
        votes(y * NODES_X + x) = int(weight(x, y) * VOTES_PER_WEIGHT);
    });
    each_scalar<NODES, 1>(
        PHASE(int node, int) {
        int below = 0, all = 0;
        for (int i = 0; i < NODES; ++i) below += keys(i) <= keys(node) ? votes(i) : 0, all += votes(i);
        enough(node) = all == 0 ? 0.0f : float(below) >= share * float(all) ? keys(node) : infinity();
    });
    each<NODES_X, 1>(
        PHASE(int x, int) {
        float least = enough(x);
        UNROLL for (int y = 1; y < NODES_Y; ++y) least = lesser(least, enough(y * NODES_X + x));
        columns(x) = least;
    });
    float least = columns(0);
    UNROLL for (int x = 1; x < NODES_X; ++x) least = lesser(least, columns(x));
    return uniform(least);
}
