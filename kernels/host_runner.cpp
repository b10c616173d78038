// What a GPU's scheduler does, for the host: runs every block of each launch, launch after launch.
//
// Each of the pool's threads calls `run_plans` once for a whole batch, so Python's lock is not needed
// between stages. Threads only wait for blocks that a running thread has claimed: one that arrives late,
// or never, holds nobody up.

extern "C" int sched_yield();

using i64 = long long;

struct Step {  // one row of int64 in Python
    void (*kernel)(const void* job, int x, int y);
    const void* job;
    i64 columns, blocks;
};

struct Counter {  // a cache line
    i64 count, unused[7];
};

struct Worker {
    const Step* steps;
    Counter* counters;  // for each step: the blocks that are done, then those claimed in each thread's band
    int thread, threads;

    // A thread starts with its own band of the image in every stage, which keeps that band in its cache.
    void run_step(i64 number) const {
        const Step step = steps[number];
        i64* done = &counters[number * (threads + 1)].count;
        const i64 share = 1 + step.blocks / (32 * threads);
        for (int turn = 0; turn < threads && __atomic_load_n(done, __ATOMIC_RELAXED) < step.blocks; ++turn) {
            const int band = (thread + turn) % threads;
            const i64 first = (step.blocks * band + threads - 1) / threads;
            const i64 end = (step.blocks * (band + 1) + threads - 1) / threads;
            i64* claimed = &counters[number * (threads + 1) + 1 + band].count;
            // Evening out a few blocks costs more in cache misses than it saves, so leave a begun band alone.
            if (turn > 0 && end - first < 16 && __atomic_load_n(claimed, __ATOMIC_RELAXED)) continue;
            i64 finished = 0;
            for (i64 i; (i = first + __atomic_fetch_add(claimed, share, __ATOMIC_RELAXED)) < end;)
                for (const i64 last = i + share; i < last && i < end; ++i, ++finished)
                    step.kernel(step.job, int(i % step.columns), int(i / step.columns));
            if (finished) __atomic_fetch_add(done, finished, __ATOMIC_RELEASE);
        }
        while (__atomic_load_n(done, __ATOMIC_ACQUIRE) < step.blocks) sched_yield();
    }

    void run_steps(i64 first, i64 end) const {
        for (i64 number = first; number < end; ++number) run_step(number);
    }
};

// plan[0] counts the plans that were claimed; plan p is the steps from plan[p + 1] up to plan[p + 2].
// Threads take whole plans first, which needs no waiting, and then help with the unfinished ones.
extern "C" void run_plans(const Step* steps, Counter* counters, i64* plan, int count, int threads,
                          int thread) {
    const Worker worker{steps, counters, thread, threads};
    for (i64 p; (p = __atomic_fetch_add(plan, 1, __ATOMIC_RELAXED)) < count;)
        worker.run_steps(plan[p + 1], plan[p + 2]);
    worker.run_steps(0, plan[count + 1]);
}
