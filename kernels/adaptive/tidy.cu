// Removes specks and closes gaps, which sorts the cells into three classes. One thread owns 32 cells.
#include "adaptive/bit_planes.cuh"

constexpr int CLOSING = 2;  // the radius
constexpr int HALO = 1 + 2 * CLOSING;

// A cell is set by five of the nine around it. A `strong` one needs only one neighbour, so thin limbs
// survive.
INLINE u64 majority(Spans<HALO> cells, int column, int y, u64 strong) {
    const auto odd = PHASE(u64 a, u64 b, u64 c) { return a ^ b ^ c; };
    const auto two = PHASE(u64 a, u64 b, u64 c) { return (a & b) | (c & (a | b)); };
    // Each bit position adds up its own count: the columns of three first, and then those.
    const u64 above = cells(column, y - 1), own = cells(column, y), below = cells(column, y + 1);
    const u64 ones = odd(above, own, below), twos = two(above, own, below);
    const u64 one = odd(ones << 1, ones, ones >> 1), carry = two(ones << 1, ones, ones >> 1);
    const u64 pair = odd(twos << 1, twos, twos >> 1), four = two(twos << 1, twos, twos >> 1);
    const u64 two_or_more = four | carry | pair;
    const u64 five_or_more = (four & (one | carry | pair)) | (one & carry & pair);
    return five_or_more | (two_or_more & strong & own);
}

KERNEL(tidy, AdaptiveJob) {
    SPANS(inside, HALO);
    SPANS(far, HALO);
    SPANS(solid, HALO);
    SPANS(changed, HALO);
    SPANS(voted, HALO);
    SPANS(gaps, HALO);
    const Area area(block, words_in_row(job), job.height);
    each_span_scalar<HALO>(area, PHASE(int column, int y) {
        const auto load = PHASE(int plane) {
            return span(bits(job, job.evidence, plane), area.left + column, area.top + y);
        };
        inside(column, y) = span_inside(bits(job, job.evidence, 0), area.left + column, area.top + y);
        far(column, y) = load(FAR);
        solid(column, y) = load(SOLID);
        changed(column, y) = solid(column, y) | load(SHADE);
    });
    const auto clean =
        PHASE(Spans<HALO> cells) {
        each_span<2 * CLOSING>(
            area,
                PHASE(int column, int y) { voted(column, y) = majority(cells, column, y, far(column, y)); });
        each_span<CLOSING>(area, PHASE(int column, int y) {
            gaps(column, y) = ~voted.dilated<CLOSING>(column, y) & inside(column, y);
        });
        each_span<0>(area, PHASE(int column, int y) { cells(column, y) = ~gaps.dilated<CLOSING>(column, y); });
    };
    clean(solid);
    clean(changed);
    each_span_scalar<0>(area, PHASE(int column, int y) {
        const auto store = PHASE(int plane, u64 cells) {
            bits(job, job.classes, plane).set(area.left + column, area.top + y, middle(cells));
        };
        store(SOLID, solid(column, y));
        store(SHADE, changed(column, y) & ~solid(column, y));
        store(GAP, ~changed(column, y));
    });
}
