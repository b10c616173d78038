// A level's threshold surface: the fragments around each node, weighted by h^4, plus the coarser levels'
// surface. One thread owns one node.
#include "regions/fragments.cuh"

// Node i of a level lies at i / 2 - NODE_SHIFT among the coarser level's nodes.
constexpr float NODE_SHIFT = 0.875f;

struct MergeJob {
    const float* fragments;  // FRAGMENT_FIELDS x total; this level has rows x columns from `first` on
    const float* limit;      // 1: the least contrast
    const float* coarser;    // SURFACE_FIELDS x coarser_rows x coarser_columns, or null
    float* surface;          // SURFACE_FIELDS x rows x columns
    int columns;
    int rows;
    int coarser_columns;
    int coarser_rows;
    int first;
    int total;
};

KERNEL(merge_fragments, MergeJob) {
    using Layer = Tile<float, TILE_W, TILE_H, 1>;
    SHARED float memory[SURFACE_FIELDS * Layer::SIZE];
    float* const layers = memory;
    const auto vote = PHASE(int field, int x, int y)-> float& {
        return Layer{layers + field * Layer::SIZE}(x, y);
    };
    const Area area(block, job.columns, job.rows);
    const float limit = *job.limit;

    each_mirrored<1>(area, PHASE(int x, int y, int index) {
        const float* fields = job.fragments + job.first + index;
        const float h = fields[CONTRAST * job.total];
        const bool exists = (u32(area.left + x) < u32(job.columns)) & (u32(area.top + y) < u32(job.rows));
        const bool counts = exists & (h > limit);
        const float weight = counts ? square(square(h)) : 0;
        UNROLL for (int field = 0; field < WEIGHT; ++field) {
            vote(field, x, y) = weight * fields[field * job.total];
        }
        vote(WEIGHT, x, y) = weight;
        vote(VOTES, x, y) = counts ? 1 : 0;
    });
    const auto own = PHASE(int x, int y) {
        Surface sum;
        UNROLL for (int i = 0; i < 9; ++i) {
            const int dx = i % 3 - 1, dy = i / 3 - 1;
            Surface neighbour;
            UNROLL for (int field = 0; field < SURFACE_FIELDS; ++field) {
                neighbour.of[field] = vote(field, x + dx, y + dy);
            }
            sum.add(neighbour, 1, -dx, -dy);
        }
        return sum;
    };
    const auto store = PHASE(int x, int y, Surface sum) {
        UNROLL for (int field = 0; field < SURFACE_FIELDS; ++field) {
            job.surface[field * job.rows * job.columns + area.index(x, y)] = sum.of[field];
        }
    };
    if (!job.coarser) return each_in(area, PHASE(int x, int y) { store(x, y, own(x, y)); });

    const SurfaceMap coarser{job.coarser, job.coarser_columns, job.coarser_rows};
    each_in(area, PHASE(int x, int y) {
        Surface sum = own(x, y);
        Surface inherited =
            coarser.at((area.left + x) * 0.5f - NODE_SHIFT, (area.top + y) * 0.5f - NODE_SHIFT);
        inherited.of[SLOPE_X] /= 2;
        inherited.of[SLOPE_Y] /= 2;
        // A faint object must not get the threshold of a strong neighbour that shares its coarse windows.
        const bool apart = sum.is_supported() & (sum.mean(CONTRAST) < FAINT * inherited.mean(CONTRAST)) &
                           (sum.threshold() < inherited.threshold());
        sum.add(inherited, apart ? 0 : 1, 0, 0);
        store(x, y, sum);
    });
}
