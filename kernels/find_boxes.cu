// The box of each marked component, and the zones that they touch. One thread owns 32 cells of a row.
#include "components.cuh"

constexpr int MAX_BOXES = 500;
constexpr int REPORT_HEAD = 8;  // ints of a Report before its boxes
constexpr int BOX_TALLY = 6;    // ints of a Tally

struct Box {  // in cells, inclusive
    int left, top, right, bottom;

    INLINE void include(Box other) {
        atomic_min(&left, other.left), atomic_min(&top, other.top);
        atomic_max(&right, other.right), atomic_max(&bottom, other.bottom);
    }
};

struct Tally {
    Box box;
    int area, zones;
};

struct Report {
    int count, zones, light_changed, unused;
    Box all;               // stands in for the boxes when there are too many
    Box boxes[MAX_BOXES];  // in no particular order
};

struct BoxesJob {
    u8* marked;                // height x width, 0 or 1
    const int* zones;          // height x width, a bit for each zone; or null
    const int* light_changed;  // one flag to pass on; or null
    int* report;               // a Report
    u32* words;                // see Components
    int* parents;              // see Components
    int* tallies;              // a Tally for each slot
    int width;
    int height;
    int min_area;  // smaller components get no box
    int erase;     // and, if this is set, are cleared
};

static_assert(sizeof(Tally) == 4 * BOX_TALLY && sizeof(Report) == 4 * (REPORT_HEAD + 4 * MAX_BOXES), "");

INLINE Components components_of(const BoxesJob& job) {
    return {{job.words, job.width, job.height}, job.parents};
}
INLINE Report& report_of(const BoxesJob& job) { return *reinterpret_cast<Report*>(job.report); }
INLINE Tally& tally_of(const BoxesJob& job, int root) {
    return reinterpret_cast<Tally*>(job.tallies)[components_of(job).slot(root)];
}

KERNEL(start_boxes, BoxesJob) {
    const Components components = components_of(job);
    each_word(components, block, PHASE(int column, int y) {
        components.pack(column, y, job.marked);
        components.each_run(column, y, PHASE(Run run) { job.parents[run.first] = run.first; });
        if (column == 0 && y == 0) {
            Report& report = report_of(job);
            report.count = report.zones = 0;
            report.light_changed = job.light_changed && *job.light_changed;
            report.all = {job.width, job.height, 0, 0};
        }
    });
}

KERNEL(join_boxes, BoxesJob) {
    const Components components = components_of(job);
    each_word(components, block, PHASE(int column, int y) {
        components.each_run(column, y, PHASE(Run run) {
            components.join(run);
            // Any run that nothing joined from above may be a root. Runs in one slot store the same values.
            if (atomic_load(job.parents + run.first) != run.first) return;
            int* tally = reinterpret_cast<int*>(&tally_of(job, run.first));
            for (int i = 0; i < BOX_TALLY; ++i) atomic_store(tally + i, i < 2 ? job.width + job.height : 0);
        });
    });
}

KERNEL(measure_boxes, BoxesJob) {
    const Components components = components_of(job);
    each_word(components, block, PHASE(int column, int y) {
        components.each_run(column, y, PHASE(Run run) {
            Tally& tally = tally_of(job, components.root(run.first));
            tally.box.include({run.x, y, run.x + run.length - 1, y});
            atomic_add(&tally.area, run.length);
            int zones = 0;
            for (int i = 0; job.zones && i < run.length; ++i) zones |= job.zones[run.first + i];
            if (zones) atomic_or(&tally.zones, zones);
        });
    });
}

KERNEL(report_boxes, BoxesJob) {
    const Components components = components_of(job);
    each_word(components, block, PHASE(int column, int y) {
        components.each_run(column, y, PHASE(Run run) {
            const int root = components.root(run.first);
            const Tally tally = tally_of(job, root);
            if (tally.area < job.min_area) {
                for (int i = 0; job.erase && i < run.length; ++i) job.marked[run.first + i] = 0;
            } else if (root == run.first) {
                Report& report = report_of(job);
                const int place = atomic_add(&report.count, 1);
                if (place < MAX_BOXES) report.boxes[place] = tally.box;
                report.all.include(tally.box);
                atomic_or(&report.zones, tally.zones);
            }
        });
    });
}
