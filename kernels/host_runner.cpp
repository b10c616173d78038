// What a GPU's scheduler does, for the host: runs every block of each launch, launch after launch.
//
// Each of the pool's threads calls `run_plans` once for a whole batch, so Python's lock is not needed
// between stages. Threads only wait for blocks that a running thread has claimed: one that arrives late,
// or never, holds nobody up.

extern "C" int sched_yield();

struct Step {  // one row of int64 in Python
    void (*kernel)(const void* job, int x, int y);
    const void* job;
    long long columns, blocks, claimed, done;
};

static void run_step(Step& step, long long share) {
    for (long long first;
         (first = __atomic_fetch_add(&step.claimed, share, __ATOMIC_RELAXED)) < step.blocks;) {
        const long long end = first + share < step.blocks ? first + share : step.blocks;
        for (long long i = first; i < end; ++i)
            step.kernel(step.job, int(i % step.columns), int(i / step.columns));
        __atomic_fetch_add(&step.done, end - first, __ATOMIC_RELEASE);
    }
    while (__atomic_load_n(&step.done, __ATOMIC_ACQUIRE) < step.blocks) sched_yield();
}

static void run_plan(Step* first, Step* end) {
    for (Step* step = first; step < end; ++step) run_step(*step, 1 + step->blocks / 128);
}

// plan[0] counts the plans that were claimed; plan p is the steps from plan[p + 1] up to plan[p + 2].
// Threads take whole plans first, which needs no waiting, and then help with the unfinished ones.
extern "C" void run_plans(Step* steps, long long* plan, int count) {
    for (long long p; (p = __atomic_fetch_add(plan, 1, __ATOMIC_RELAXED)) < count;)
        run_plan(steps + plan[p + 1], steps + plan[p + 2]);
    run_plan(steps, steps + plan[count + 1]);
}
