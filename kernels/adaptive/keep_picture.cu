// Keeps a picture of the empty scene at the frame's own size, for `getBackgroundImage` alone: the model's
// cells are too coarse to look at. Each frame refreshes a few rows of cells. One thread owns one cell.
//
// Defines: SCALE, CHANNELS, PIXEL and PIXEL_STEP, as reduce.cu.
#include "tile.cuh"

struct PictureJob {
    const void* frame;     // frame_height x frame_width x PIXEL_STEP
    const float* squares;  // height x width: a cell shows the background where this is under its limit
    const float* limits;   // height x width
    u8* picture;           // frame_height x frame_width x CHANNELS levels
    int frame_width;
    int frame_height;
    int width;
    int height;
    int first_row;  // of cells
    int row_step;
    float black;  // level = (value - black) * gain
    float gain;
};

KERNEL(keep_picture, PictureJob) {
    const Area area(block, job.width, (job.height + job.row_step - 1) / job.row_step);
    each_scalar<TILE_W, TILE_H * SCALE>(area.width, area.height * SCALE, PHASE(int x, int y) {
        const int column = area.left + x, row = job.first_row + (area.top + y / SCALE) * job.row_step;
        const int pixel_row = row * SCALE + y % SCALE, cell = row * job.width + column;
        if (pixel_row >= job.frame_height || job.squares[cell] > job.limits[cell]) return;
        const int first = pixel_row * job.frame_width + column * SCALE;
        const PIXEL* from = static_cast<const PIXEL*>(job.frame) + first * PIXEL_STEP;
        for (int i = 0; i < lesser(SCALE, job.frame_width - column * SCALE); ++i) {
            UNROLL for (int c = 0; c < CHANNELS; ++c) {
                const float level = (from[i * PIXEL_STEP + c] - job.black) * job.gain;
                job.picture[(first + i) * CHANNELS + c] = u8(int(clamp(level, 0.0f, 255.0f) + 0.499f));
            }
        }
    });
}
