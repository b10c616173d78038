// The median of N values in registers, without a branch.
//
// The compiler builds Batcher's odd-even merge sort for N values and drops each minimum or maximum that
// the middle value does not depend on.
#pragma once
#include "target.cuh"

template <int N>
struct SortingNetwork {
    int size = 0, low[N * N / 2] = {}, high[N * N / 2] = {};

    INLINE constexpr SortingNetwork() {
        for (int run = 1; run < N; run *= 2)
            for (int gap = run; gap >= 1; gap /= 2)
                for (int start = gap % run; start + gap < N; start += 2 * gap)
                    for (int i = start; i < start + gap && i + gap < N; ++i)
                        if (i / (2 * run) == (i + gap) / (2 * run)) {
                            low[size] = i;
                            high[size++] = i + gap;
                        }
    }
};

template <int N>
constexpr SortingNetwork<N> NETWORK{};

template <int N, int FIRST, int END>
INLINE void exchange(float (&values)[N]) {
    if constexpr (END - FIRST == 1) {
        constexpr int low = NETWORK<N>.low[FIRST], high = NETWORK<N>.high[FIRST];
        const float a = values[low], b = values[high];
        values[low] = lesser(a, b);
        values[high] = greater(a, b);
    } else {
        exchange<N, FIRST, (FIRST + END) / 2>(values);
        exchange<N, (FIRST + END) / 2, END>(values);
    }
}

template <int N>
INLINE float median(float (&values)[N]) {
    exchange<N, 0, NETWORK<N>.size>(values);
    return values[N / 2];
}
