// The box, area and zones of each marked component. One thread owns 32 cells of a row.
#include "components.cuh"

constexpr int REPORT_HEAD = 2;  // ints of a Report before its tallies
constexpr int BOX_TALLY = 7;    // ints of a Tally

struct Tally {
    int left, top, min_area;  // these three start high and fall, and the others start at 0 and rise
    int right, bottom;        // in cells, exclusive
    int area, zones;
};

struct Report {
    int count, light_changed;  // the count goes on past the capacity, so that the host can ask again
};

struct BoxesJob {
    u8* marked;                // height x width, 0 or 1
    const u8* confidence;      // height x width; or null
    const int* zones;          // height x width, a bit for each zone; or null
    const int* min_areas;      // height x width, in place of min_area where it is not 0; or null
    const int* light_changed;  // one flag to pass on; or null
    int* report;               // a Report, then `capacity` tallies in no particular order
    u8* kept;                  // a copy of marked, then of any confidence, to outlast the next frame; or null
    u32* words;                // see Components
    int* parents;              // see Components
    int* tallies;              // a Tally for each slot
    int width;
    int height;
    int capacity;
    int min_area;  // smaller components get no box
    int erase;     // and, if this is set, are cleared
};

static_assert(sizeof(Tally) == 4 * BOX_TALLY && sizeof(Report) == 4 * REPORT_HEAD, "");

INLINE Components components_of(const BoxesJob& job) {
    return {{job.words, job.width, job.height}, job.parents};
}
INLINE Report& report_of(const BoxesJob& job) { return *reinterpret_cast<Report*>(job.report); }
INLINE Tally& tally_of(const BoxesJob& job, int root) {
    return reinterpret_cast<Tally*>(job.tallies)[components_of(job).slot(root)];
}

// Copies up to 32 cells. The usual count is a constant, so that the compilers use wide loads.
INLINE void copy_cells(u8* to, const u8* from, int count) {
    if (count >= 32) return copy_bytes(to, from, 32);
    for (int i = 0; i < count; ++i) to[i] = from[i];
}

KERNEL(start_boxes, BoxesJob) {
    const Components components = components_of(job);
    each_word(components, block, PHASE(int column, int y) {
        components.pack(column, y, job.marked);
        components.each_run(column, y, PHASE(Run run) { job.parents[run.first] = run.first; });
        if (column == 0 && y == 0) report_of(job) = {0, job.light_changed && *job.light_changed};
    });
}

KERNEL(join_boxes, BoxesJob) {
    const Components components = components_of(job);
    each_word(components, block, PHASE(int column, int y) {
        components.join_word<BOX_TALLY>(column, y, job.tallies, PHASE(int i) { return i < 3 ? 0x7fffffff : 0; });
    });
}

KERNEL(measure_boxes, BoxesJob) {
    const Components components = components_of(job);
    each_word(components, block, PHASE(int column, int y) {
        components.each_run(column, y, PHASE(Run run) {
            Tally& tally = tally_of(job, components.root(run.first));
            atomic_min(&tally.left, run.x), atomic_max(&tally.right, run.x + run.length);
            atomic_min(&tally.top, y), atomic_max(&tally.bottom, y + 1);
            atomic_add(&tally.area, run.length);
            int zones = 0, min_area = job.min_areas ? 0x7fffffff : job.min_area;
            for (int i = 0; job.zones && i < run.length; ++i) zones |= job.zones[run.first + i];
            for (int i = 0; job.min_areas && i < run.length; ++i) {
                const int own = job.min_areas[run.first + i];
                min_area = lesser(min_area, own ? own : job.min_area);
            }
            if (zones) atomic_or(&tally.zones, zones);
            if (min_area < atomic_load(&tally.min_area)) atomic_min(&tally.min_area, min_area);
        });
    });
}

KERNEL(report_boxes, BoxesJob) {
    const Components components = components_of(job);
    each_word(components, block, PHASE(int column, int y) {
        components.each_run(column, y, PHASE(Run run) {
            const int root = components.root(run.first);
            const Tally tally = tally_of(job, root);
            if (tally.area < tally.min_area) {
                for (int i = 0; job.erase && i < run.length; ++i) job.marked[run.first + i] = 0;
            } else if (root == run.first) {
                const int place = atomic_add(&report_of(job).count, 1);
                if (place < job.capacity) reinterpret_cast<Tally*>(job.report + REPORT_HEAD)[place] = tally;
            }
        });
        if (!job.kept) return;
        const int first = y * job.width + 32 * column, count = job.width - 32 * column;
        copy_cells(job.kept + first, job.marked + first, count);
        if (job.confidence)
            copy_cells(job.kept + job.width * job.height + first, job.confidence + first, count);
    });
}
