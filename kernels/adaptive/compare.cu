// Predicts the background in the present light, takes the aligned frame's difference from it, and flags the
// squares in which that is more than noise. One thread owns one cell. The tile is whole squares.
//
// A little of the light goes into the background, so that the fitted curve and field stay small.
#include "adaptive/nodes.cuh"

struct CompareJob {
    const float* cells;       // CHANNELS x rows x columns
    const u8* visible;        // rows x columns, 0 or 1
    const float* wide_field;  // see fit_light.cu
    const float* row_light;
    const float* scene;
    const float*
        noise;  // planes for brightness and, in colour, chroma. A cell with 0 is seen for the first time
    const u8* belief;   // of the last frame
    float* background;  // in and out: CHANNELS planes of log levels
    float* expected;    // out: the predicted log level, as the channels' mean
    float* errors;      // out: CHANNELS planes of steps from the prediction to the frame; 0 where not seen
    u8* seen;           // out: 0 or 1
    u8* restless;       // out: height / QUARTER x width / QUARTER, 0 or 1
    int width;
    int height;
    int columns;
    int rows;
    float strictness;  // scales the noise floor
};

KERNEL(compare, CompareJob) {
    TILE(levels, float, TILE_W,
         TILE_H* CHANNELS);  // the first channel is negative where the frame has no say
    TILE(excess, float, TILE_W, TILE_H);
    const Area area(block, job.width, job.height);
    const int plane = job.width * job.height, frame_plane = job.columns * job.rows;

    const float shift_x = job.scene[SHIFT_X], shift_y = job.scene[SHIFT_Y];
    const int dx = int(shift_x) - (shift_x < int(shift_x)), dy = int(shift_y) - (shift_y < int(shift_y));
    const float across = shift_x - dx, down = shift_y - dy;
    const int right = across > 0, below = (down > 0) * job.columns;
    each_in(area, PHASE(int x, int y) { levels(x, y) = -1; });
    if (right || below) {
        each_moved(
            area, dx, dy, job.columns, job.rows,
            PHASE(int x, int y, int index) {
                const u8* visible = job.visible + index;
                const bool whole = visible[0] & visible[right] & visible[below] & visible[below + right];
                UNROLL for (int c = 0; c < CHANNELS; ++c) {
                    const float* cell = job.cells + c * frame_plane + index;
                    const float upper = cell[0] + across * (cell[right] - cell[0]);
                    const float lower = cell[below] + across * (cell[below + right] - cell[below]);
                    levels(x, c * TILE_H + y) = whole ? upper + down * (lower - upper) : -1.0f;
                }
            },
            right, down > 0);
    } else {
        each_moved(area, dx, dy, job.columns, job.rows, PHASE(int x, int y, int index) {
            const float hidden = 1 - job.visible[index];  // such cells are 0
            UNROLL for (int c = 0; c < CHANNELS; ++c) levels(x, c * TILE_H + y) =
                job.cells[c * frame_plane + index] - hidden;
        });
    }

    const float curve_1 = job.scene[CURVE_1], curve_2 = job.scene[CURVE_2], anchor = job.scene[ANCHOR];
    const bool blank = job.scene[BLANK] != 0;
    const float noise_floor = job.strictness * square(NOISE_FLOOR);
    each_in(area, PHASE(int x, int y) {
        const int index = area.index(x, y);
        const Between at = between(area.top + y, job.rows, NODES_Y);
        const bool shown = levels(x, y) >= 0;
        float frame[CHANNELS], lit[CHANNELS], errors[CHANNELS];
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const float level = levels(x, c * TILE_H + y);
            frame[c] = fast_log2((shown ? level : 0.0f) + BLACK);
        }
        const float luma = colour_of(frame).luma;
        const bool seen = shown & !(blank & ((luma < TOO_DARK) | (luma > TOO_BRIGHT)));
        const float noise = job.noise[index];
        const bool known = noise > 0;
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const float* field = job.wide_field + (c * NODES_Y + at.before) * job.width + area.left + x;
            const float stored = job.background[c * plane + index];
            const float model = known ? stored : frame[c], level = model - MIDDLE;
            const float light = at.blend(field[0], field[job.width]) + curve_1 * level + curve_2 * toe(level);
            const float predicted = clamp(model + light + job.row_light[area.top + y], LOG_BLACK, LOG_WHITE);
            lit[c] = known ? predicted : frame[c];
            job.errors[c * plane + index] = errors[c] = seen ? STEPS * (frame[c] - lit[c]) : 0.0f;
            // No frame corrects a level beyond black or white, so it needs a bound.
            const float anchored = model + (known ? anchor : seen ? anchor - 1 : 0.0f) * light;
            job.background[c * plane + index] = clamp(anchored, LOG_BLACK - 1, LOG_WHITE + 2);
        }
        job.expected[index] = colour_of(lit).luma;
        job.seen[index] = seen;

        const Colour error = colour_of(errors);
        float distance = fast_divide(square(error.luma), noise + noise_floor);
        if constexpr (CHANNELS > 1)
            distance = greater(distance,
                               fast_divide(error.squared_chroma(), job.noise[plane + index] + noise_floor));
        excess(x, y) = greater(distance - 4, 0.0f) + (job.belief[index] > 127 ? WAKE_EXCESS : 0.0f);
    });

    each<TILE_W, TILE_H / QUARTER>(area.width, area.height / QUARTER, PHASE(int x, int y) {
        float sum = 0;
        UNROLL for (int i = 0; i < QUARTER; ++i) sum += excess(x, QUARTER * y + i);
        levels(x, y) = sum;
    });
    each_scalar<TILE_W / QUARTER, TILE_H / QUARTER>(
        area.width / QUARTER, area.height / QUARTER,
        PHASE(int x, int y) {
            float sum = 0;
            UNROLL for (int i = 0; i < QUARTER; ++i) sum += levels(QUARTER * x + i, y);
            job.restless[(area.top / QUARTER + y) * (job.width / QUARTER) + area.left / QUARTER + x] =
                sum >= WAKE_EXCESS;
        });
}
