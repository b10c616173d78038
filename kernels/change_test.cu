// The paper's change test. One thread owns one pixel, through each of its channels.
//
// Defines: WINDOW (3, 5 or 7); CHANNELS (1 or 3); PIXEL (the images' type); PIXEL_STEP (values from one
// pixel to the next: 1 for planes, else 3 or 4); MAPS (1 to write alpha, beta and gamma).
#include "regression.cuh"

struct ChangeJob {
    const void* background;  // height x width [x PIXEL_STEP], or CHANNELS x height x width
    const void* frame;       // as background
    float* score;            // height x width
    float* alpha;            // height x width x CHANNELS, with MAPS
    float* beta;             // as alpha
    float* gamma;            // as alpha
    int width;
    int height;
    float black;  // level = (value - black) * gain
    float gain;
    float phi;
};

KERNEL(change_test, ChangeJob) {
    constexpr int R = WINDOW / 2;
    TILE(xs, float, TILE_W, TILE_H, R);
    TILE(ys, float, TILE_W, TILE_H, R);
    TILE(log_xs, float, TILE_W, TILE_H, R);
    TILE(inverse_log_xs, float, TILE_W, TILE_H, R);
    TILE(alphas, float, TILE_W, TILE_H);
    TILE(betas, float, TILE_W, TILE_H);
    TILE(gammas, float, TILE_W, TILE_H);
    const Windows<WINDOW, Tile<float, TILE_W, TILE_H, R>> windows{xs, ys, log_xs, inverse_log_xs};
    const Area area(block, job.width, job.height);

    for (int channel = 0; channel < CHANNELS; ++channel) {
        const int first = PIXEL_STEP > 1 ? channel : channel * job.width * job.height;
        const PIXEL* background = static_cast<const PIXEL*>(job.background) + first;
        const PIXEL* frame = static_cast<const PIXEL*>(job.frame) + first;
        each_mirrored<R>(area, PHASE(int x, int y, int index) {
            windows.set(x, y, (background[index * PIXEL_STEP] - job.black) * job.gain,
                        (frame[index * PIXEL_STEP] - job.black) * job.gain);
        });
        const auto finish = PHASE(int x, int y, Line line, float gamma) {
            const int index = area.index(x, y);
            const float score = windows.score(x, y, line, gamma, job.phi);
            job.score[index] = CHANNELS > 1 && channel > 0 ? greater(job.score[index], score) : score;
            if constexpr (MAPS) {
                job.alpha[index * CHANNELS + channel] = line.alpha;
                job.beta[index * CHANNELS + channel] = line.beta;
                job.gamma[index * CHANNELS + channel] = gamma;
            }
        };
        if constexpr (WINDOW == 3) {  // the window stays in registers
            each_in(area, PHASE(int x, int y) {
                const Line line = windows.line(x, y, job.phi);
                finish(x, y, line, windows.gamma(x, y, line));
            });
        } else {  // fused, a 7x7 window needs over 250 registers
            each_in(area, PHASE(int x, int y) {
                const Line line = windows.line(x, y, job.phi);
                alphas(x, y) = line.alpha;
                betas(x, y) = line.beta;
            });
            each_in(area, PHASE(int x, int y) { gammas(x, y) = windows.gamma(x, y, {alphas(x, y), betas(x, y)}); });
            each_in(area, PHASE(int x, int y) { finish(x, y, {alphas(x, y), betas(x, y)}, gammas(x, y)); });
        }
    }
}
