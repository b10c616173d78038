// Reductions by one block, in an order that is the same on every run.
#pragma once
#include "tile.cuh"

template <int N>
struct Values {
    float of[N];
};

// Combines f(i), a Values<N>, over i < count. Every thread gets the result.
template <int N, class Combine, class F>
INLINE Values<N> reduce(int count, float identity, Combine combine, F f) {
    constexpr int WARP = 32;
    constexpr int BATCH =
        4;  // loads in flight per thread: a lone block has nothing else to hide their latency
    TILE(lanes, float, THREADS, N);
    each<THREADS, N>(PHASE(int lane, int n) { lanes(lane, n) = identity; });
    for (int first = 0; first < count; first += BATCH * THREADS) {
        each<THREADS, 1>(
            PHASE(int lane, int) {
            UNROLL for (int k = 0; k < BATCH; ++k) {
                if (const int i = first + k * THREADS + lane; i < count) {
                    const Values<N> values = f(i);
                    UNROLL for (int n = 0; n < N; ++n) lanes(lane, n) = combine(lanes(lane, n), values.of[n]);
                }
            }
        });
    }
    const auto fold = PHASE(int lane, int n, int end, int step) {
        float total = lanes(lane, n);
        UNROLL for (int i = 1; i < WARP; ++i) {
            if (i * step < end) total = combine(total, lanes(lane + i * step, n));
        }
        lanes(lane, n) = total;
    };
    each<WARP, N>(PHASE(int lane, int n) { fold(lane, n, THREADS, WARP); });
    each_scalar<1, N>(PHASE(int, int n) { fold(0, n, WARP, 1); });
    Values<N> result;
    UNROLL for (int n = 0; n < N; ++n) result.of[n] = lanes(0, n);
    return uniform(result);
}

template <int N, class F>
INLINE Values<N> sums(int count, F f) {
    return reduce<N>(count, 0.0f, PHASE(float a, float b) { return a + b; }, f);
}

template <int N, class F>
INLINE Values<N> minima(int count, F f) {
    return reduce<N>(count, infinity(), PHASE(float a, float b) { return lesser(a, b); }, f);
}
