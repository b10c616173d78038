// The cells' confidence at the frame's size: the bilinear blend that `enlarge` cuts at a half.
// One thread owns one pixel. It runs only for callers who ask, so one build serves every scale.
#include "tile.cuh"

struct ConfidenceJob {
    const u8* cells;    // height x width, 0 to `certain`
    const u8* watched;  // frame_height x frame_width, 0 or 255; null to watch everything
    float* confidence;  // frame_height x frame_width, 0 to 1
    int frame_width;
    int frame_height;
    int width;
    int height;
    int scale;
    int certain;
};

KERNEL(spread_confidence, ConfidenceJob) {
    const Area area(block, job.frame_width, job.frame_height);
    const int full = 2 * job.scale;  // positions and weights are in half pixels
    each_scalar<TILE_W, TILE_H>(area.width, area.height, PHASE(int x, int y) {
        const int u = 2 * (area.left + x) + 1 + job.scale, v = 2 * (area.top + y) + 1 + job.scale;
        const int left = mirror<1>(u / full - 1, job.width), right = mirror<1>(u / full, job.width);
        const auto along_row = PHASE(int row) {
            const u8* cells = job.cells + mirror<1>(row, job.height) * job.width;
            return cells[left] * (full - u % full) + cells[right] * (u % full);
        };
        const int blend = along_row(v / full - 1) * (full - v % full) + along_row(v / full) * (v % full);
        const bool watched = !job.watched || job.watched[area.index(x, y)];
        job.confidence[area.index(x, y)] = watched ? float(blend) / float(full * full * job.certain) : 0.0f;
    });
}
