// The output stage: marked cells become a mask of the frame's size. One thread owns one pixel.
//
// A pixel is marked where the bilinear blend of the four nearest cells is over a half, which rounds
// the cells' staircase. The arithmetic is integer, so every backend gives the same mask.
//
// Defines: SCALE.
#include "tile.cuh"

struct EnlargeJob {
    const u8* marked;   // height x width, 0 or 1
    const u8* watched;  // frame_height x frame_width, 0 or 255; null to watch everything
    u8* mask;           // frame_height x frame_width, 0 or 255
    int frame_width;
    int frame_height;
    int width;
    int height;
};

// The cell before the pixel at `offset` in a cell, relative to that cell, and the next cell's weight.
constexpr int FULL = 2 * SCALE;
INLINE int cell_before(int offset) { return 2 * offset + 1 < SCALE ? -1 : 0; }
INLINE int next_weight(int offset) { return (2 * offset + 1 + SCALE) % FULL; }

KERNEL(enlarge, EnlargeJob) {
    TILE(cells, u8, TILE_W, TILE_H, 1);
    TILE(rows, u8, TILE_W * SCALE, TILE_H + 2);  // blended along x
    const Area area(block, job.width, job.height);
    const int width = lesser(area.width * SCALE, job.frame_width - area.left * SCALE);
    const int height = lesser(area.height * SCALE, job.frame_height - area.top * SCALE);
    const int corner = (area.top * job.frame_width + area.left) * SCALE;

    each_mirrored<1>(area, PHASE(int x, int y, int index) { cells(x, y) = job.marked[index]; });
    each<TILE_W, TILE_H + 2>(area.width, area.height + 2, PHASE(int x, int y) {
        UNROLL for (int i = 0; i < SCALE; ++i) {
            const int before = x + cell_before(i), weight = next_weight(i);
            rows(x * SCALE + i, y) =
                cells(before, y - 1) * (FULL - weight) + cells(before + 1, y - 1) * weight;
        }
    });
    const auto marked = PHASE(int x, int y) {
        const int before = 1 + y / SCALE + cell_before(y % SCALE), weight = next_weight(y % SCALE);
        return u16(rows(x, before) * (FULL - weight) + rows(x, before + 1) * weight) > FULL * FULL / 2;
    };
    if (job.watched) {
        each<TILE_W * SCALE, TILE_H * SCALE>(width, height, PHASE(int x, int y) {
            const int index = corner + y * job.frame_width + x;
            job.mask[index] = job.watched[index] * marked(x, y);
        });
    } else {
        each<TILE_W * SCALE, TILE_H * SCALE>(width, height, PHASE(int x, int y) {
            job.mask[corner + y * job.frame_width + x] = marked(x, y) ? 255 : 0;
        });
    }
}
