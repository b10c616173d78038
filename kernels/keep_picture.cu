// Keeps a picture of the empty scene at the frame's own size, for `getBackgroundImage` alone: the model's
// cells are too coarse to look at. Each frame refreshes a few rows of cells. One thread owns one pixel row
// of one cell.
//
// Defines: SCALE, and those of frame.cuh.
#include "frame.cuh"

struct PictureJob : Frame {
    const float* range;  // 2: the values of levels 0 and 255
    const u8* unsure;    // height x width: not 0 where the frame may not show the background; or null
    u8* picture;         // frame_height x frame_width x CHANNELS levels
    int width;
    int height;
    int first_row;  // of cells
    int row_step;
};

KERNEL(keep_picture, PictureJob) {
    const Area area(block, job.width, (job.height + job.row_step - 1) / job.row_step);
    const float black = job.range[0], gain = 255 / (job.range[1] - black);
    each_scalar<TILE_W, TILE_H * SCALE>(area.width, area.height * SCALE, PHASE(int i, int j) {
        const int column = area.left + i, row = job.first_row + (area.top + j / SCALE) * job.row_step;
        const int y = row * SCALE + j % SCALE;
        if (y >= job.frame_height || (job.unsure && job.unsure[row * job.width + column])) return;
        for (int x = column * SCALE; x < lesser((column + 1) * SCALE, job.frame_width); ++x) {
            const Colour colour = pixel_at(job, x, y);
            u8* pixel = job.picture + (y * job.frame_width + x) * CHANNELS;
            UNROLL for (int c = 0; c < CHANNELS; ++c) pixel[c] =
                u8(nearest(clamp((colour.of[c] - black) * gain, 0.0f, 255.0f)));
        }
    });
}
