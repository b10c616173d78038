// The next level of the pyramid: 2x2 means, repeating an odd last row or column. One thread owns one mean.
#include "tile.cuh"

struct HalveJob {
    const float* plane;  // height x width
    float* halved;       // half of each, rounded up
    int width;
    int height;
};

KERNEL(halve_plane, HalveJob) {
    const Area area(block, (job.width + 1) / 2, (job.height + 1) / 2);
    each_in(area, PHASE(int x, int y) {
        const int left = 2 * (area.left + x), right = lesser(left + 1, job.width - 1),
                  top = 2 * (area.top + y);
        const int upper = top * job.width, lower = lesser(top + 1, job.height - 1) * job.width;
        const float* plane = job.plane;
        job.halved[area.index(x, y)] =
            ((plane[upper + left] + plane[upper + right]) + (plane[lower + left] + plane[lower + right])) / 4;
    });
}
