// The paper's floating threshold: object if u > f + h / 2 + s^2 ln(lambda) / h. Here u is the plane, smoothed
// just enough for its noise s to lie well under h. One thread owns one pixel.
#include "regions/fragments.cuh"

constexpr float WANTED_SNR = 8.0f;
constexpr float LEAST_SNR = 6.0f;  // once there is no more smoothing to do

struct LabelJob {
    const float* plane;    // height x width
    const float* noise;    // NOISE_FIELDS
    const float* surface;  // SURFACE_FIELDS x rows x columns
    u8* labels;            // height x width
    int width;
    int height;
    int columns;
    int rows;
    float log_prior_ratio;
};

constexpr int HALO = 7;  // the sum of the smoothing steps' spacings
using Levels = Tile<float, TILE_W, TILE_H, HALO>;

// [1 2 1] / 4 in both directions, with taps SPACING apart. Good afterwards on MARGIN pixels around the area.
template <int SPACING, int MARGIN>
INLINE void smooth(Area area, Levels levels, Levels across) {
    constexpr int ROWS = MARGIN + SPACING;
    each<TILE_W + 2 * MARGIN, TILE_H + 2 * ROWS>(
        area.width + 2 * MARGIN, area.height + 2 * ROWS,
        PHASE(int u, int v) {
            const int x = u - MARGIN, y = v - ROWS;
            across(x, y) = levels(x - SPACING, y) + 2 * levels(x, y) + levels(x + SPACING, y);
        });
    each_in<MARGIN>(area, PHASE(int x, int y) {
        levels(x, y) = (across(x, y - SPACING) + 2 * across(x, y) + across(x, y + SPACING)) * (1.0f / 16);
    });
}

KERNEL(label_objects, LabelJob) {
    TILE(levels, float, TILE_W, TILE_H, HALO);
    TILE(across, float, TILE_W, TILE_H, HALO);
    TILE(thresholds, float, TILE_W, TILE_H);
    TILE(contrasts, float, TILE_W, TILE_H);  // 0 once the pixel is decided
    TILE(labels, int, TILE_W, TILE_H);
    const Area area(block, job.width, job.height);
    const SurfaceMap surface{job.surface, job.columns, job.rows};
    const float sigma = job.noise[SIGMA];

    each_mirrored<HALO>(area, PHASE(int x, int y, int index) { levels(x, y) = job.plane[index]; });
    each_in(area, PHASE(int x, int y) {
        const Surface here =
            surface.at((area.left + x - WINDOW / 2) * 0.5f, (area.top + y - WINDOW / 2) * 0.5f);
        thresholds(x, y) = here.threshold();
        contrasts(x, y) = here.is_supported() ? here.mean(CONTRAST) : 0;
        labels(x, y) = 0;
    });
    const auto decide = PHASE(float noise_left, float snr) {
        const float s = sigma * noise_left;
        each_in(area, PHASE(int x, int y) {
            const float h = contrasts(x, y);
            const bool now = h >= snr * s;
            labels(x, y) |= now & ((levels(x, y) - thresholds(x, y)) * h > square(s) * job.log_prior_ratio);
            contrasts(x, y) = now ? 0 : h;
        });
    };
    // The numbers are the sums of the squared taps so far.
    decide(1, WANTED_SNR);
    smooth<1, 6>(area, levels, across);
    decide(0.375f, WANTED_SNR);
    smooth<1, 5>(area, levels, across);
    decide(0.2734375f, WANTED_SNR);
    smooth<2, 3>(area, levels, across);
    decide(0.15771484f, WANTED_SNR);
    smooth<3, 0>(area, levels, across);
    decide(0.10015869f, LEAST_SNR);
    each_in(area, PHASE(int x, int y) { job.labels[area.index(x, y)] = labels(x, y) ? 255 : 0; });
}
