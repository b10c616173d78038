// Runs a grid as a GPU does: a real thread for each of a block's threads, and a barrier between phases.
//
// Two teams of threads share the blocks as the squares of a chessboard, and never wait for each other, so
// ThreadSanitizer sees races between neighbouring blocks as well as inside one. Each team has its own copy
// of the kernel's library, and so its own tiles, which it fills with its own poison before each block.
#include <algorithm>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <thread>
#include <vector>

struct Index {
    unsigned x, y, z;
};

struct Library {
    void (*kernel)(const void* jobs);
    void (*enter_block)(Index thread, Index block, void (*barrier)());
    void (*poison_tiles)(int byte);
};

struct Team {
    Library library;
    std::vector<Index> blocks;
    std::vector<int> barriers_met;  // by each thread
    std::optional<std::barrier<>> between_blocks, in_block;
};

static thread_local Team* team;
static thread_local unsigned thread;

static void sync_threads() {
    ++team->barriers_met[thread];
    team->in_block->arrive_and_wait();
}

static void run_blocks(const void* jobs, int poison) {
    for (const Index block : team->blocks) {
        if (thread == 0) {
            team->library.poison_tiles(poison);
            team->in_block.emplace(team->barriers_met.size());
        }
        team->between_blocks->arrive_and_wait();
        team->library.enter_block({thread, 0, 0}, block, sync_threads);
        team->library.kernel(jobs);
        team->in_block->arrive_and_drop();
        team->between_blocks->arrive_and_wait();
        if (thread == 0 && std::ranges::min(team->barriers_met) != std::ranges::max(team->barriers_met)) {
            std::fputs("Some threads of a block skipped a barrier.\n", stderr);
            std::_Exit(1);
        }
    }
}

extern "C" void launch(const Library libraries[2], const void* jobs, unsigned columns, unsigned rows,
                       unsigned cameras, unsigned threads) {
    Team teams[2];
    for (unsigned z = 0; z < cameras; ++z)
        for (unsigned y = 0; y < rows; ++y)
            for (unsigned x = 0; x < columns; ++x) teams[(x + y + z) % 2].blocks.push_back({x, y, z});
    std::vector<std::jthread> running;
    for (int t = 0; t < 2; ++t) {
        teams[t].library = libraries[t];
        teams[t].barriers_met.resize(threads);
        teams[t].between_blocks.emplace(threads);
        for (unsigned i = 0; i < threads; ++i) {
            running.emplace_back([&, t, i] {
                team = &teams[t], thread = i;
                run_blocks(jobs, t ? 0xff : 0x42);  // NaN or -1; 48.6 or a large number
            });
        }
    }
}
