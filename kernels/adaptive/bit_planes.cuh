// Morphology on the job's bit planes, 32 cells at a time.
//
// A span is a word with 16 more cells on each side, so sideways neighbours are a shift away. Tiles of
// spans are transposed: a row of the image is an `x` of the tile, since that is what the host vectorises.
#pragma once
#include "adaptive/job.cuh"
#include "bit_plane.cuh"

INLINE BitPlane bits(const AdaptiveJob& job, u32* planes, int plane) {
    return {planes + plane * job.height * words_in_row(job), job.width, job.height};
}

template <class Word>
INLINE u64 span_of(Word word, int column) {
    return word(column - 1) >> 16 | u64(word(column)) << 16 | u64(word(column + 1)) << 48;
}

INLINE u64 span(BitPlane plane, int column, int y) {
    return span_of(PHASE(int i) { return plane.word(i, y); }, column);
}

INLINE u64 span_inside(BitPlane plane, int column, int y) {
    return span_of(PHASE(int i) { return plane.inside(i, y); }, column);
}

INLINE u32 middle(u64 span) { return u32(span >> 16); }

template <int HALO>
struct Spans {
    static constexpr int ROWS = TILE_H + 2 * HALO;
    u64* values;
    INLINE u64& operator()(int column, int y) const { return values[column * ROWS + y + HALO]; }

    // The cells with a set cell at most R away, each way.
    template <int R>
    INLINE u64 dilated(int column, int y) const {
        u64 rows = 0, cells = 0;
        UNROLL for (int i = -R; i <= R; ++i) rows |= (*this)(column, y + i);
        UNROLL for (int i = 0; i <= R; ++i) cells |= rows << i | rows >> i;
        return cells;
    }
};

#define SPANS(name, HALO)                                 \
    SHARED u64 name##_memory[TILE_W * Spans<HALO>::ROWS]; \
    const Spans<HALO> name { name##_memory }

// Calls f(column, y) on an area of words and HALO rows above and below it.
template <int HALO, class F>
INLINE void each_span(Area area, F f) {
    each<TILE_H + 2 * HALO, TILE_W>(area.height + 2 * HALO, area.width, PHASE(int y, int column) { f(column, y - HALO); });
}

// Likewise, for the phases that read or write planes.
template <int HALO, class F>
INLINE void each_span_scalar(Area area, F f) {
    each_scalar<TILE_W, TILE_H + 2 * HALO>(area.width, area.height + 2 * HALO, PHASE(int column, int y) { f(column, y - HALO); });
}
