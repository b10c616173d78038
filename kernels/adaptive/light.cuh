// The light while it is being fitted: a tone curve and a smooth field, and its residuals at the samples.
#pragma once
#include "adaptive/nodes.cuh"

// Means are over the channels.
struct Sample {
    float residuals[CHANNELS], residual, squared_residual;
    float level, toe, stops;  // means of the tone curve's two terms, and of the change to explain
    float weight, noise;

    // Tukey's biweight.
    INLINE float robust_weight(float squared_scale) const {
        const float width = TUKEY_WIDTH * (squared_scale + CHANNEL_NOISE * greater(noise, 0.0f));
        return weight * square(greater(1 - fast_divide(squared_residual, width), 0.0f));
    }
};

struct Light {
    const float* samples;
    NodePlanes<CHANNELS, 1> field;
    float curve_1, curve_2;

    // Sample (i, j) of node (x, y).
    INLINE Sample at(int x, int y, int i, int j) const {
        const float* values = samples + ((y * SUB + j) * SUB + i) * NODES_X + x;
        const int left = x - (i < SUB / 2), top = y - (j < SUB / 2);
        const float across = ((i + SUB / 2) % SUB + 0.5f) / SUB, down = ((j + SUB / 2) % SUB + 0.5f) / SUB;
        Sample sample{};
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const float upper = field(c, left, top) * (1 - across) + field(c, left + 1, top) * across;
            const float lower = field(c, left, top + 1) * (1 - across) + field(c, left + 1, top + 1) * across;
            const float level = values[c * SAMPLES], stops = values[(CHANNELS + c) * SAMPLES];
            const float residual =
                stops - upper * (1 - down) - lower * down - curve_1 * level - curve_2 * toe(level);
            sample.residuals[c] = residual;
            sample.residual += residual * (1.0f / CHANNELS);
            sample.squared_residual += square(residual) * (1.0f / CHANNELS);
            sample.level += level * (1.0f / CHANNELS);
            sample.toe += toe(level) * (1.0f / CHANNELS);
            sample.stops += stops * (1.0f / CHANNELS);
        }
        sample.weight = values[2 * CHANNELS * SAMPLES];
        sample.noise = values[(2 * CHANNELS + 1) * SAMPLES];
        return sample;
    }

    // Sets the field to f(channel, x, y), and repeats the outer nodes in its halo.
    template <class F>
    INLINE void set_field(F f) const {
        const auto nodes = field;
        each_node(
            PHASE(int x, int y) { UNROLL for (int c = 0; c < CHANNELS; ++c) nodes(c, x, y) = f(c, x, y); });
        each_scalar<2, NODES_Y * CHANNELS>(
            PHASE(int side, int row) {
            const int c = row / NODES_Y, y = row % NODES_Y;
            nodes(c, side ? NODES_X : -1, y) = nodes(c, side ? NODES_X - 1 : 0, y);
        });
        each<NODES_X + 2, CHANNELS>(
            PHASE(int x, int c) {
            nodes(c, x - 1, -1) = nodes(c, x - 1, 0);
            nodes(c, x - 1, NODES_Y) = nodes(c, x - 1, NODES_Y - 1);
        });
    }

    // f(sample, values) adds to COUNT values; their sums over each node's samples go to `sums`.
    template <int COUNT, class Planes, class F>
    INLINE void sum_samples(Planes sums, F f) const {
        const Light light = *this;
        each_node(PHASE(int x, int y) { UNROLL for (int k = 0; k < COUNT; ++k) sums(k, x, y) = 0; });
        for (int j = 0; j < SUB; ++j) {
            each_node(
                PHASE(int x, int y) {
                float values[COUNT] = {};
                UNROLL for (int i = 0; i < SUB; ++i) f(light.at(x, y, i, j), values);
                UNROLL for (int k = 0; k < COUNT; ++k) sums(k, x, y) += values[k];
            });
        }
    }
};
