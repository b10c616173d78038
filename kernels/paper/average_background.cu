// Moves the background towards the frame. One thread owns one cell.
//
// Defines: CHANNELS.
#include "paper/job.cuh"

KERNEL(average_background, PaperJob) {
    const Area area(block, job.width, job.height);
    const u8* hold = job.hold ? job.hold : job.watched;  // any array, to keep a branch out of the loop
    const u8 held = job.hold ? 255 : 0;
    each_in(area, PHASE(int x, int y) {
        const u8 order = hold[area.index(x, y)] & held;
        const float rate = order ? float(order == DISMISS) : job.rate;
        job.marked[area.index(x, y)] &= order != DISMISS;
        UNROLL for (int channel = 0; channel < CHANNELS; ++channel) {
            const int index = channel * job.width * job.height + area.index(x, y);
            job.background[index] = (1 - rate) * job.background[index] + rate * job.cells[index];
        }
    });
}
