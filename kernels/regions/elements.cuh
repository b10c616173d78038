// Polynomial fits over structuring elements.
//
// A pixel's regions are the shifts of an element that contain it, so its neighbours have the same regions.
// A block therefore fits each element once per position, and a pixel reads its regions' fits from tiles.
//
// Defines: ELEMENTS (the table below); POINTS (the largest element's size); REACH (the largest offset);
// TERMS (1, 3 or 6 for the orders 0, 1 and 2).
#pragma once
#include "regions/plane.cuh"

struct Point {
    int dx, dy;
    bool is_region;      // false if the shift that puts this point on the pixel is redundant
    float basis[TERMS];  // orthonormal over the element, lower orders first; zero where a line lacks a term
};

struct Element {
    int size, rank;
    Point points[POINTS];
};

constexpr Element ELEMENT_TABLE[] = ELEMENTS;
constexpr int ELEMENT_COUNT = sizeof(ELEMENT_TABLE) / sizeof(Element);

// Unrolls by recursion, so that every table entry is a constant of the compiled code.
template <int E, int I = 0, class F>
INLINE void each_point(F& f) {
    if constexpr (I < ELEMENT_TABLE[E].size) {
        constexpr Point point = ELEMENT_TABLE[E].points[I];
        f.add(point);
        each_point<E, I + 1>(f);
    }
}

// One model's fit to one region, as the pixel sees it.
struct Fit {
    float residual;  // at the pixel
    float rss;
    float leverage;  // of the pixel
    int freedom;
};

using Levels = Tile<float, TILE_W, TILE_H, 2 * REACH>;

// Per position: the element's mean, its other coefficients, and the residual sum of squares.
struct FitTiles {
    using Layer = Tile<float, TILE_W, TILE_H, REACH>;
    static constexpr int RSS = TERMS, SIZE = (TERMS + 1) * Layer::SIZE;
    float* values;
    INLINE float& operator()(int layer, int x, int y) const {
        return Layer{values + layer * Layer::SIZE}(x, y);
    }
};

// Sums are taken about one of the levels, as raw float sums would cancel.
struct Moments {
    Levels levels;
    int x, y;
    float origin, squares = 0, sums[TERMS] = {};

    INLINE void add(Point point) {
        const float level = levels(x + point.dx, y + point.dy) - origin;
        squares += square(level);
        sums[0] += level;
        UNROLL for (int term = 1; term < TERMS; ++term) {
            if (point.basis[term] != 0) sums[term] += point.basis[term] * level;
        }
    }
};

// Hands the constant and the full polynomial of each of a pixel's regions to `Sum::add`.
template <class Sum>
struct RegionReader {
    FitTiles fits;
    int x, y, size, rank;
    float level;
    Sum sum;

    INLINE void add(Point point) {
        if (!point.is_region) return;
        const int u = x - point.dx, v = y - point.dy;
        Fit constant{level - fits(0, u, v), fits(FitTiles::RSS, u, v), 1.0f / size, size - 1};
        Fit full{constant.residual, constant.rss, constant.leverage, size - rank};
        UNROLL for (int term = 1; term < TERMS; ++term) {
            if (point.basis[term] != 0) full.residual -= point.basis[term] * fits(term, u, v);
            full.leverage += square(point.basis[term]);
            constant.rss += square(fits(term, u, v));
        }
        sum.add(constant, full);
    }
};

// For each element in turn: fits it, then runs a pixel's regions through load(x, y), which is a sum over
// the regions so far, and gives the result to store(x, y, sum).
template <int E = 0, class Load, class Store>
INLINE void sum_over_regions(Area area, Levels levels, FitTiles fits, Load load, Store store) {
    if constexpr (E < ELEMENT_COUNT) {
        constexpr int size = ELEMENT_TABLE[E].size, rank = ELEMENT_TABLE[E].rank;
        constexpr int dx = ELEMENT_TABLE[E].points[size / 2].dx, dy = ELEMENT_TABLE[E].points[size / 2].dy;
        each_in<REACH>(area, PHASE(int x, int y) {
            Moments moments{levels, x, y, levels(x + dx, y + dy)};
            each_point<E>(moments);
            const float mean = moments.sums[0] * (1.0f / size);
            float rss = moments.squares - mean * moments.sums[0];
            fits(0, x, y) = moments.origin + mean;
            UNROLL for (int term = 1; term < TERMS; ++term) {
                fits(term, x, y) = moments.sums[term];
                rss -= square(moments.sums[term]);
            }
            fits(FitTiles::RSS, x, y) = greater(rss, 0.0f);
        });
        each_in(area, PHASE(int x, int y) {
            RegionReader<decltype(load(x, y))> reader{fits, x, y, size, rank, levels(x, y), load(x, y)};
            each_point<E>(reader);
            store(x, y, reader.sum);
        });
        sum_over_regions<E + 1>(area, levels, fits, load, store);
    }
}
