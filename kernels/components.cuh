// Connected components (8-neighbours) by lock-free union-find, in a fixed number of launches.
//
// A row's cells are packed 32 to a word, and one thread owns one word. The elements that are joined are
// runs of set bits, each named by the index of its first cell, so an empty word costs one load. The root
// of a component is its first run in reading order, whatever order the threads ran in.
#pragma once
#include "bit_plane.cuh"
#include "tile.cuh"

constexpr int OUTSIDE = -1;  // a root before all others, for components that need no name

struct Run {
    int first, x, y, length;

    INLINE u32 bits() const { return low_bits(length) << x % 32; }
};

struct Components : BitPlane {
    int* parents;  // height x width; only the first cell of a run is used

    // Two components never have roots in one square of 2 x 2 cells, so squares can number them.
    INLINE int slot(int root) const { return root / width / 2 * ((width + 1) / 2) + root % width / 2; }

    template <class F>
    INLINE void each_run(int column, int y, F f) const {
        for (u32 rest = word(column, y); rest;) {
            const u32 run = lowest_run(rest);
            const int x = 32 * column + lowest_bit(run);
            f(Run{y * width + x, x, y, count_bits(run)});
            rest ^= run;
        }
    }

    // Joins a run with those that touch it on its left and above. Returns whether it may still be a root.
    INLINE bool join(Run run) const {
        const int column = run.x / 32, y = run.y;
        const u32 bits = run.bits(), above = word(column, y - 1);
        for (u32 rest = above & (bits | bits << 1 | bits >> 1); rest; rest ^= lowest_run(rest))
            join_with(run, 32 * column + lowest_bit(rest), y - 1);
        // A cell at a corner needs no join of its own if a cell beside both has one.
        if (bits & 1 && !join_with(run, run.x - 1, y) && !(above & 1)) join_with(run, run.x - 1, y - 1);
        if (bits >> 31 && !(above >> 31)) join_with(run, 32 * column + 32, y - 1);
        return atomic_load(parents + run.first) == run.first;
    }

    // Joins a word's runs, and sets the COUNT ints in each possible root's slot of `tallies` to first(i).
    // Runs that share a slot store the same values.
    template <int COUNT, class First>
    INLINE void join_word(int column, int y, int* tallies, First first) const {
        const Components self = *this;
        each_run(column, y, PHASE(Run run) {
            if (!self.join(run)) return;
            for (int i = 0; i < COUNT; ++i)
                atomic_store(tallies + self.slot(run.first) * COUNT + i, first(i));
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
    INLINE static u32 lowest_run(u32 bits) { return bits & ~(bits + (bits & (0 - bits))); }

    // Returns whether the cell is set.
    INLINE bool join_with(Run run, int x, int y) const {
        if (!cell(x, y)) return false;
        for (int a = run.first, b = run_at(x, y); (a = root(a)) != (b = root(b));) {
            const int earlier = lesser(a, b), later = greater(a, b);
            a = earlier;
            b = atomic_min(parents + later, earlier);  // not `later` if another thread came first
            if (b == later) break;
        }
        return true;
    }
};

// Calls f(column, y) for each word of a block. The launch covers words_in_row() x height.
template <class F>
INLINE void each_word(Components components, Block block, F f) {
    const Area area(block, components.words_in_row(), components.height);
    each_scalar<TILE_W, TILE_H>(area.width, area.height, PHASE(int x, int y) { f(area.left + x, area.top + y); });
}
