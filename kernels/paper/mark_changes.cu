// The paper's mask: the score is over tau, which a failed sign rule always is. One thread owns one cell.
#include "paper/job.cuh"

KERNEL(mark_changes, PaperJob) {
    const Area area(block, job.width, job.height);
    const float threshold = *job.threshold;
    if (job.local) {
        each_in(area, PHASE(int x, int y) {
            job.marked[area.index(x, y)] = (job.local[area.index(x, y)] != 0) & job.watched[area.index(x, y)];
        });
        return;
    }
    const bool by_cell = job.strictness;
    const float* strictness =
        by_cell ? job.strictness : job.score;  // any array, to keep a branch out of the loop
    each_in(area, PHASE(int x, int y) {
        const int index = area.index(x, y);
        const float own = threshold * strictness[index];
        job.marked[index] = (job.score[index] > (by_cell ? own : threshold)) & job.watched[index];
    });
}
