// Connected components (8-neighbours) by lock-free union-find, in a fixed number of launches.
//
// A row's cells are packed 32 to a word, and one thread owns one word. The elements that are joined are
// runs of set bits, each named by the index of its first cell, so an empty word costs one load. The root
// of a component is its first run in reading order, whatever order the threads ran in.
#pragma once
#include "tile.cuh"

constexpr int OUTSIDE = -1;  // a root before all others, for components that need no name

struct Run {
    int first, x, y, length;
};

struct Components {
    u32* words;    // height x words_in_row()
    int* parents;  // height x width; only the first cell of a run is used
    int width, height;
    bool inverted = false;  // the components of the cells that are not set

    INLINE int words_in_row() const { return (width + 31) / 32; }

    // Two components never have roots in one square of 2 x 2 cells, so squares can number them.
    INLINE int slot(int root) const { return root / width / 2 * ((width + 1) / 2) + root % width / 2; }

    INLINE void pack(int column, int y, const u8* cells, u8 bit) const {
        const u8* first = cells + y * width + 32 * column;
        u32 bits = 0;
        if (32 * column + 32 <= width) {
            for (u32 i = 0; i < 32; ++i) bits |= u32((first[i] & bit) != 0) << i;
        } else {
            for (int i = 0; i < width - 32 * column; ++i) bits |= u32((first[i] & bit) != 0) << i;
        }
        words[y * words_in_row() + column] = bits;
    }

    INLINE u32 word(int column, int y) const {
        if (y < 0 || column < 0 || column >= words_in_row()) return 0;
        const u32 bits = words[y * words_in_row() + column];
        return inverted ? ~bits & ones(lesser(32, width - 32 * column)) : bits;
    }

    template <class F>
    INLINE void each_run(int column, int y, F f) const {
        for (u32 rest = word(column, y); rest;) {
            const u32 run = lowest_run(rest);
            const int x = 32 * column + lowest_bit(run);
            f(Run{y * width + x, x, y, count_bits(run)});
            rest ^= run;
        }
    }

    // Joins each run of a word with the runs that touch it on its left and above.
    INLINE void join(int column, int y) const {
        each_run(column, y, PHASE(Run run) {
            const u32 bits = ones(run.length) << run.x % 32;
            for (u32 above = word(column, y - 1) & (bits | bits << 1 | bits >> 1); above;
                 above ^= lowest_run(above))
                join_with(run, column, y - 1, lowest_bit(above));
            if (bits & 1) join_with(run, column - 1, y, 31), join_with(run, column - 1, y - 1, 31);
            if (bits >> 31) join_with(run, column + 1, y - 1, 0);
        });
    }

    INLINE int root(int run) const {
        for (int parent; run != OUTSIDE && (parent = atomic_load(parents + run)) != run;) {
            const int next = parent == OUTSIDE ? parent : atomic_load(parents + parent);
            if (next != parent) atomic_min(parents + run, next);  // halves the path
            run = next;
        }
        return run;
    }

    // The run that holds a set cell.
    INLINE int run_at(int x, int y) const {
        const u32 gaps = ~word(x / 32, y) & ((1u << x % 32) - 1);
        return y * width + x / 32 * 32 + (gaps ? highest_bit(gaps) + 1 : 0);
    }

   private:
    INLINE static u32 ones(int count) { return ~0u >> (32 - count); }
    INLINE static u32 lowest_run(u32 bits) { return bits & ~(bits + (bits & (0 - bits))); }

    INLINE void join_with(Run run, int column, int y, int bit) const {
        if (!(word(column, y) >> bit & 1)) return;
        for (int a = run.first, b = run_at(32 * column + bit, y); (a = root(a)) != (b = root(b));) {
            const int earlier = lesser(a, b), later = greater(a, b);
            a = earlier;
            b = atomic_min(parents + later, earlier);  // not `later` if another thread came first
            if (b == later) return;
        }
    }
};

// Calls f(column, y) for each word of a block. The launch covers words_in_row() x height.
template <class F>
INLINE void each_word(Components components, Block block, F f) {
    const Area area(block, components.words_in_row(), components.height);
    each_scalar<TILE_W, TILE_H>(area.width, area.height, PHASE(int x, int y) { f(area.left + x, area.top + y); });
}
