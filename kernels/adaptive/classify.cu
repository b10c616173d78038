// Says of each changed cell whether light could explain it, and notes the evidence about its blob.
// One thread owns one cell. TILE_W is a multiple of 32.
#include "adaptive/bit_planes.cuh"
#include "regression.cuh"

template <class Values, class Pick>
INLINE float around(Values tile, int x, int y, Pick pick) {
    float value = tile(x, y);
    UNROLL for (int i = 0; i < 9; ++i) value =
        i == 4 ? value : pick(value, tile(x + i % 3 - 1, y + i / 3 - 1));
    return value;
}

KERNEL(classify, AdaptiveJob) {
    TILE(distances, float, TILE_W, TILE_H, 2);
    TILE(xs, float, TILE_W, TILE_H, 2);
    TILE(ys, float, TILE_W, TILE_H, 2);
    TILE(log_xs, float, TILE_W, TILE_H, 2);
    TILE(inverse_log_xs, float, TILE_W, TILE_H, 2);
    TILE(scores, float, TILE_W, TILE_H, 1);
    TILE(found, u8, TILE_W, TILE_H);
    const Windows<3, Tile<float, TILE_W, TILE_H, 2>> windows{xs, ys, log_xs, inverse_log_xs};
    const Area area(block, job.width, job.height);
    const float misfit = job.scene[MISFIT], light_moved = job.scene[LIGHT_MOVED];
    const bool shock = job.scene[SHOCK] != 0, blank = job.scene[BLANK] != 0;
    const float widen = misfit > MISFIT_SHOCK ? SHADE_WIDEN : 1.0f;
    // In a shock no motion can be seen, so an object is known by being close to where one was.
    const int known_by = flag(shock ? NEAR_PROVEN : PROVEN);

    const auto store = PHASE(auto word) {
        each_scalar<TILE_W / 32, TILE_H * EVIDENCE_PLANES>(
            (area.width + 31) / 32, area.height * EVIDENCE_PLANES,
            PHASE(int column, int i) {
                const int y = i / EVIDENCE_PLANES, plane = i % EVIDENCE_PLANES;
                bits(job, job.evidence, plane)
                    .set(area.left / 32 + column, area.top + y, word(column, y, plane));
            });
    };
    each_mirrored<2>(area, PHASE(int x, int y, int index) {
        const float scale = (job.marked[index] ? 1 / HYSTERESIS : 1.0f) * (1 / misfit);
        distances(x, y) = distance_at(job, index) * job.watched[index] * scale;
    });
    const auto differs = PHASE(int x, int y) { return distances(x, y) > 1; };
    if (!anywhere<TILE_W, TILE_H>(area.width, area.height, differs))
        return store(PHASE(int, int, int) { return 0u; });

    each_mirrored<2>(area, PHASE(int x, int y, int index) {
        const float model = grey_at(job, job.expected, index), frame = grey_at(job, job.cells, index);
        windows.set(x, y, model + BLACK, (job.watched[index] ? frame : model) + BLACK);
    });
    const auto peak = PHASE(int x, int y) {
        return around(distances, x, y, PHASE(float a, float b) { return greater(a, b); });
    };
    each_in_where<1>(
        area, PHASE(int x, int y) { return peak(x, y) > 1; },
        PHASE(int x, int y) {
            const Line line = windows.line(x, y, PHI);
            scores(x, y) = windows.score(x, y, line, windows.gamma(x, y, line), PHI) * (1.0f / 9);
        });
    each<TILE_W * TILE_H, 1>(PHASE(int i, int) { found(i) = 0; });
    each_in_where<0>(area, differs, PHASE(int x, int y) {
        const int index = area.index(x, y);
        const float limit = job.limits[index] * misfit, distance = distances(x, y), frame = ys(x, y);
        const float squared = square(frame - xs(x, y)), gain = fast_divide(frame, xs(x, y));
        const bool changed =
            (distance > greater(1.0f, FLOATING * peak(x, y))) & !(blank & is_blind(frame - BLACK));

        // Light need only explain one of the nine windows that hold the cell, so shade keeps its edge.
        const float best = around(scores, x, y, PHASE(float a, float b) { return lesser(a, b); });
        bool light = (gain * widen > SHADE_LOW) & (gain < SHADE_HIGH * widen) &
                     (best < SHADE_SCORE * limit + SHADE_RELATIVE * squared);
        if constexpr (CHANNELS > 1) {
            const int chroma = plane_size(job) + index;
            light &= job.squares[chroma] <
                     SHADE_CHROMA * job.limits[chroma] * misfit + SHADE_TINT * square(widen) * squared;
        }

        const float model_x = xs(x + 1, y) - xs(x - 1, y), model_y = xs(x, y + 1) - xs(x, y - 1);
        const float texture = square(model_x) + square(model_y);
        const float missing = square(ys(x + 1, y) - ys(x - 1, y) - gain * model_x) +
                              square(ys(x, y + 1) - ys(x, y - 1) - gain * model_y);
        const bool textured = square(lesser(gain, 1.0f)) * texture > KEPT_TEXTURE * limit;
        const bool kept = missing < KEPT_MATCH * square(gain) * texture;

        float steps = 0;
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const int at = c * plane_size(job) + index;
            steps += square(greater(magnitude(job.cells[at] - job.recent[at]) - light_moved * frame, 0.0f));
        }
        const bool moved = steps * (1.0f / CHANNELS) > MOVED_STEP * limit + MOVED_RELATIVE * squared;
        const int evidence = flag(SOLID, !light) | flag(SHADE, light) | flag(FAR, distance > FAR_LIMITS) |
                             flag(FAILS, scores(x, y) > FAIL_SCORE * limit) |
                             flag(KNOWN, job.history[index] & known_by) | flag(MOVED, moved & !shock) |
                             flag(KEPT, textured & kept) | flag(LOST, textured & !kept);
        found(x, y) = changed ? evidence : 0;
    });
    store(PHASE(int column, int y, int plane) { return pack_bits(&found(32 * column, y), plane); });
}
