// Finds how far the frame has shifted from the model. One block owns one camera.
//
// The model's strongest edges, spread over the view, are looked for in the frame by their contrast, which
// light hardly changes. A steady camera pays for five shifts; only if those fail is every shift tried.
#include "adaptive/nodes.cuh"

constexpr int SPAN = 32;         // shifts each way, from -SPAN / 2
constexpr int EDGE_MARGIN = 18;  // cells at the border that a shifted edge could leave the frame from
constexpr int FULL_COST = 256;   // of an edge that is not there; whole costs add up alike in any order
constexpr int EDGES = 2 * NODES;

struct AlignJob {
    const float* cells;       // CHANNELS x rows x columns
    const float* background;  // CHANNELS x height x width
    const float* noise;       // height x width; 0 where the model knows nothing yet
    const u8* credit;         // height x width
    float* scene;             // writes SHIFT_X and SHIFT_Y
    int width;
    int height;
    int columns;
    int rows;
};

struct Edge {
    int first, second;  // two neighbouring cells, as indices in the frame
    float contrast;     // between them in the model
    float scale;        // FULL_COST / |contrast|; 0 for a node without an edge

    INLINE int cost(const float* frame, int offset) const {
        const float a = frame[first + offset], b = frame[second + offset];
        return int(
            lesser(magnitude(fast_divide(a - b, a + b + 2 * BLACK) - contrast) * scale, float(FULL_COST)));
    }
};

// The strongest edge on a line across, or down, the middle of a node. Green stands for brightness.
INLINE Edge strongest_edge(const AlignJob& job, int node, bool down) {
    const float* model = job.background + CHANNELS / 2 * job.width * job.height;
    const int across = (job.columns - 2 * EDGE_MARGIN) / NODES_X,
              along = (job.rows - 2 * EDGE_MARGIN) / NODES_Y;
    const int left =
        EDGE_MARGIN + node % NODES_X * (job.columns - 2 * EDGE_MARGIN) / NODES_X + down * across / 2;
    const int top = EDGE_MARGIN + node / NODES_X * (job.rows - 2 * EDGE_MARGIN) / NODES_Y + !down * along / 2;
    const int start = top * job.width + left, step = down ? job.width : 1;
    int place = 0;
    float stops = 0;
    for (int i = 0; i < (down ? along : across); ++i) {
        const float here = model[start + i * step] - model[start + (i + 1) * step];
        if (magnitude(here) > magnitude(stops)) place = i, stops = here;
    }
    const int at = start + place * step, first = (top + down * place) * job.columns + left + !down * place;
    const bool usable =
        magnitude(stops) > PLAIN_STEP && !job.credit[at] && job.noise[at] > 0 && job.noise[at + step] > 0;
    const float ratio = fast_exp2(stops), contrast = (ratio - 1) / (ratio + 1);
    return {first, first + (down ? job.columns : 1), contrast,
            usable ? FULL_COST / magnitude(contrast) : 0.0f};
}

// The cost at one shift and at its four neighbours.
struct Cross {
    int middle, left, right, above, below;
};

template <class Edges>
INLINE Cross costs_around(Edges edges, const float* frame, int columns, int offset) {
    TILE(sums, int, 5, 1);
    each_scalar<5, 1>(PHASE(int k, int) { sums(k) = 0; });
    each_scalar<EDGES, 1>(
        PHASE(int i, int) {
        const int steps[] = {0, -1, 1, -columns, columns};
        if (edges(i).scale == 0) return;
        UNROLL for (int k = 0; k < 5; ++k) tile_add(&sums(k), edges(i).cost(frame, offset + steps[k]));
    });
    return uniform(Cross{sums(0), sums(1), sums(2), sums(3), sums(4)});
}

// The cheapest of the SPAN x SPAN shifts, in reading order. One thread owns one shift.
template <class Edges>
INLINE int best_shift(Edges edges, const float* frame, int columns) {
    constexpr int AT_ONCE = 4;
    TILE(costs, int, SPAN, SPAN);
    TILE(least, int, SPAN, 1);
    each<SPAN, SPAN>(PHASE(int x, int y) { costs(x, y) = y * SPAN + x; });  // a key: the cost, then the place
    for (int first = 0; first < EDGES; first += AT_ONCE) {
        const Edge some[AT_ONCE] = {edges(first), edges(first + 1), edges(first + 2), edges(first + 3)};
        each<SPAN, SPAN>(
            PHASE(int x, int y) {
            int cost = 0;
            UNROLL for (int i = 0; i < AT_ONCE; ++i) cost +=
                some[i].cost(frame, (y - SPAN / 2) * columns + x - SPAN / 2);
            costs(x, y) += cost * SPAN * SPAN;
        });
    }
    each<SPAN, 1>(
        PHASE(int x, int) {
        int key = costs(x, 0);
        UNROLL for (int y = 1; y < SPAN; ++y) key = lesser(key, costs(x, y));
        least(x) = key;
    });
    int key = least(0);
    for (int x = 1; x < SPAN; ++x) key = lesser(key, least(x));
    return uniform(key) % (SPAN * SPAN);
}

// Where two lines of opposite slope through three costs meet, plus `whole`, drawn towards 0 by the slack.
INLINE float fine_shift(int whole, int before, int middle, int after) {
    const float slope = greater(greater(before, after) - middle, 0) + EDGE_PRIOR * FULL_COST;
    const float shift = whole + clamp((before - after) / (2 * slope), -1.0f, 1.0f);
    return shift - clamp(shift, -SHIFT_SLACK, SHIFT_SLACK);
}

KERNEL(align, AlignJob) {
    TILE(edges, Edge, EDGES, 1);
    TILE(total, int, 1, 1);
    if (job.columns < 2 * EDGE_MARGIN + NODES_X || job.rows < 2 * EDGE_MARGIN + NODES_Y)
        return once(PHASE() { job.scene[SHIFT_X] = job.scene[SHIFT_Y] = 0; });
    const float* frame = job.cells + CHANNELS / 2 * job.columns * job.rows;
    once(PHASE() { total(0) = 0; });
    each_scalar<NODES, 2>(
        PHASE(int node, int down) {
        edges(down * NODES + node) = strongest_edge(job, node, down);
        if (edges(down * NODES + node).scale > 0) tile_add(&total(0), FULL_COST);
    });
    const float worst = uniform(total(0)), prior = EDGE_PRIOR * FULL_COST;

    Cross cross = costs_around(edges, frame, job.columns, 0);
    int x = 0, y = 0;
    if (cross.middle > EDGES_MATCH * worst + prior) {
        const int best = best_shift(edges, frame, job.columns);
        const int best_x = best % SPAN - SPAN / 2, best_y = best / SPAN - SPAN / 2;
        const Cross there = costs_around(edges, frame, job.columns, best_y * job.columns + best_x);
        if (there.middle + prior < cross.middle && there.middle < (1 - EDGES_MATCH) * worst)
            cross = there, x = best_x, y = best_y;
    }
    const bool matched = cross.middle < (1 - EDGES_MATCH / 2) * worst;
    once(
        PHASE() {
        job.scene[SHIFT_X] = matched ? fine_shift(x, cross.left, cross.middle, cross.right) : 0.0f;
        job.scene[SHIFT_Y] = matched ? fine_shift(y, cross.above, cross.middle, cross.below) : 0.0f;
    });
}
