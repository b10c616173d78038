// Two-region fragments, and the threshold surfaces made of them.
//
// A level of the pyramid has a 7x7 window at every second pixel. Their centres are its nodes.
#pragma once
#include "regions/plane.cuh"

constexpr int WINDOW = 7;

// The fields of a fragment: its background plane, at the node and per step to the next node,
constexpr int GROUND = 0;
constexpr int SLOPE_X = 1;
constexpr int SLOPE_Y = 2;
constexpr int CONTRAST = 3;  // the paper's h; 0 unless the window has two regions
constexpr int VARIANCE = 4;  // of its residuals
constexpr int FRAGMENT_FIELDS = 5;

// A surface has the first four as weighted sums over the fragments that cover a node, and:
constexpr int WEIGHT = 4;
constexpr int VOTES = 5;  // how many fragments those are
constexpr int SURFACE_FIELDS = 6;

// Contrast under this share of another is faint beside it.
constexpr float FAINT = 0.45f;

struct Surface {
    float of[SURFACE_FIELDS] = {};

    // Adds `share` of another's sums, moved from its node by (dx, dy) steps.
    INLINE void add(Surface other, float share, float dx, float dy) {
        other.of[GROUND] += dx * other.of[SLOPE_X] + dy * other.of[SLOPE_Y];
        UNROLL for (int field = 0; field < SURFACE_FIELDS; ++field) of[field] += share * other.of[field];
    }

    INLINE float mean(int field) const { return fast_divide(of[field], greater(of[WEIGHT], 1e-30f)); }
    INLINE float threshold() const { return mean(GROUND) + mean(CONTRAST) / 2; }
    // An object lies in several windows. One vote alone is a chance fit, or a plane used outside its window.
    INLINE bool is_supported() const { return of[VOTES] > 1; }
};

// SURFACE_FIELDS x rows x columns
struct SurfaceMap {
    const float* fields;
    int columns, rows;

    // Bilinear between nodes. Each node's plane is evaluated at (u, v) itself, also beyond the last node.
    INLINE Surface at(float u, float v) const {
        const float inner_u = clamp(u, 0.0f, columns - 1.0f), inner_v = clamp(v, 0.0f, rows - 1.0f);
        const int left = int(inner_u), top = int(inner_v);
        Surface sum;
        UNROLL for (int corner = 0; corner < 4; ++corner) {
            const int x = lesser(left + corner % 2, columns - 1), y = lesser(top + corner / 2, rows - 1);
            const float across = corner % 2 ? inner_u - left : 1 - (inner_u - left);
            const float down = corner / 2 ? inner_v - top : 1 - (inner_v - top);
            Surface node;
            UNROLL for (int field = 0; field < SURFACE_FIELDS; ++field) {
                node.of[field] = fields[(field * rows + y) * columns + x];
            }
            sum.add(node, across * down, u - x, v - y);
        }
        return sum;
    }
};
