// One square of a picture, resized for another model. One thread owns one pixel of the crop.
//
// A pixel is the mean of a grid of bilinear samples that are at most a source pixel apart, so a large square
// does not alias and a small one is interpolated. What lies outside the picture is black.
#include "tile.cuh"

struct CropJob {
    const u8* image;  // height x width x channels
    u8* crop;         // size x size x 3
    int width;
    int height;
    int channels;  // grey is repeated, and a fourth channel is left out
    int left;
    int top;
    int side;
    int size;
};

KERNEL(cut_crop, CropJob) {
    const Area area(block, job.size, job.size);
    const int samples = (job.side + job.size - 1) / job.size, next = job.channels > 1;
    const float pitch = float(job.side) / float(job.size * samples);
    each_scalar<TILE_W, TILE_H>(area.width, area.height, PHASE(int x, int y) {
        float sums[3] = {};
        for (int j = 0; j < samples; ++j) {
            for (int i = 0; i < samples; ++i) {
                const float u = job.left + (((area.left + x) * samples + i) + 0.5f) * pitch;
                const float v = job.top + (((area.top + y) * samples + j) + 0.5f) * pitch;
                if (u < 0 || v < 0 || u >= job.width || v >= job.height) continue;
                const float column = greater(u - 0.5f, 0.0f), row = greater(v - 0.5f, 0.0f);
                const int x0 = int(column), x1 = lesser(x0 + 1, job.width - 1);
                const int y0 = int(row), y1 = lesser(y0 + 1, job.height - 1);
                UNROLL for (int c = 0; c < 3; ++c) {
                    const auto along_row = PHASE(int at) {
                        const u8* values = job.image + at * job.width * job.channels + c * next;
                        const float first = values[x0 * job.channels];
                        return first + (values[x1 * job.channels] - first) * (column - x0);
                    };
                    const float upper = along_row(y0);
                    sums[c] += upper + (along_row(y1) - upper) * (row - y0);
                }
            }
        }
        UNROLL for (int c = 0; c < 3; ++c) job.crop[3 * area.index(x, y) + c] =
            u8(nearest(sums[c] / float(samples * samples)));
    });
}
