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
    each_in(area, PHASE(int x, int y) {
        const int index = area.index(x, y);
        job.marked[index] = (job.score[index] > threshold) & job.watched[index];
    });
}
