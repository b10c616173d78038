// Draws a margin around objects, and gives each cell its verdict as a byte. One thread owns 32 cells, and
// then one.
#include "adaptive/bit_planes.cuh"

constexpr int MARGIN = 2;
constexpr int PROOF_REACH = 4;  // how far a cell that has moved vouches for its neighbours
constexpr int HALO = MARGIN + PROOF_REACH;

KERNEL(guard, AdaptiveJob) {
    SPANS(objects, HALO);
    SPANS(doubted, HALO);
    SPANS(proven, HALO);
    SPANS(near_proven, HALO);
    TILE(words, u32, GUARDED + 1, TILE_W * TILE_H);
    const Area area(block, words_in_row(job), job.height);
    each_span_scalar<HALO>(area, PHASE(int column, int y) {
        const auto load = PHASE(u32* planes, int plane) {
            return span(bits(job, planes, plane), area.left + column, area.top + y);
        };
        const u64 object = objects(column, y) = load(job.rulings, OBJECT);
        proven(column, y) = object ? object & (load(job.evidence, KNOWN) | load(job.evidence, MOVED)) : 0;
        doubted(column, y) = object ? load(job.rulings, WAIT) | load(job.rulings, FORGET) : 0;
    });
    // While the light is unsettled, an object may have merged with leftover light. Keep the part that moves.
    each_span<MARGIN>(area, PHASE(int column, int y) {
        near_proven(column, y) = proven.dilated<PROOF_REACH>(column, y);
        objects(column, y) &= near_proven(column, y) | ~doubted(column, y);
    });
    each_span_scalar<0>(area, PHASE(int column, int y) {
        const auto load = PHASE(u32* planes, int plane) {
            return bits(job, planes, plane).word(area.left + column, area.top + y);
        };
        const int i = y * area.width + column;
        words(OBJECT, i) = middle(objects(column, y));
        UNROLL for (int k = WAIT; k < RULINGS; ++k) words(k, i) = load(job.rulings, k);
        words(PROVEN, i) = load(job.evidence, KNOWN) | load(job.evidence, MOVED);
        words(NEAR_PROVEN, i) = middle(near_proven(column, y));
        words(GUARDED, i) = middle(objects.dilated<MARGIN>(column, y));
    });
    each<32, TILE_W * TILE_H>(32, area.width * area.height, PHASE(int bit, int i) {
        u32 verdict = 0;
        UNROLL for (int k = 0; k <= GUARDED; ++k) verdict |= (words(k, i) >> bit & 1) << k;
        (job.verdicts + 32 * area.index(i % area.width, i / area.width))[bit] = verdict;
    });
}
