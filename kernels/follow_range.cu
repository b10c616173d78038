// Chooses the values that levels 0 and 255 stand for, in frames that state none: 10 to 16 bits in a uint16,
// and thermal counts or temperatures. One block does it all, on a fixed sample; a thread owns one sample.
//
// The detector takes any change of the range for a change of light, so the range moves as little as it can:
//   - Values that reach toward zero are a picture. Its range is 0 to a power of two, as its bit depth is.
//   - Values in a band far from zero are thermal. When the band drifts or jumps, the range goes with it, and
//     the detector sees no change. The shift is the one that most samples agree on, so an object is no shift.
//   - A range that no longer fits is replaced if the whole scene has changed, and otherwise creeps.
//
// Defines: SCALE, and those of frame.cuh.
#include "frame.cuh"

constexpr int SAMPLES = 512;
constexpr int TRIES = 64;  // places that a sample tries until one is watched: enough for a zone of 1%
constexpr int LEAST_SAMPLES = 16;

// `range` holds black, white, one of these modes, and then each sample's usual value.
constexpr int UNSET = 0;  // the type's own range, until a frame shows more than 8 bits scaled up
constexpr int PICTURE = 1;
constexpr int BAND = 2;
constexpr int FIXED = 3;
constexpr int RANGE_HEAD = 3;

constexpr float DEGREES_A_COUNT =
    0.01f;                              // floats are taken as temperatures, as radiometric cameras give them
constexpr float MOST_NOISE = 24.0f;     // counts: a larger step between neighbouring pixels is texture
constexpr float NOISE_LEVELS = 3.0f;    // a flat scene is stretched only until its noise is this large
constexpr float FENCE = 3.0f;           // Tukey's: so many interquartile ranges out is a hot or cold spot
constexpr float PICTURE_REACH = 3.0f;   // a picture's darkest part is within so many spreads of zero
constexpr float HIGHLIGHTS = 4.0f;      // a picture keeps highlights up to this multiple of the rest
constexpr float ROOM_BELOW = 0.47f;     // the share of a band's range that is under its middle
constexpr float ROOM = 1.4f;            // a band's range over its spread, for what is warmer or colder
constexpr float TOO_WIDE = 4.5f;        // times the range that would be chosen: over two bits unused
constexpr float BLANK = 8.0f;           // a spread under so many times the noise shows nothing
constexpr float SAME_LEVELS = 6.0f;     // the scene is the same if a third of the samples agree this well
constexpr float LEAST_SHIFT = 0.1f;     // of that tolerance; less is noise
constexpr float CREEP = 0.005f;         // of the range, each second
constexpr float USUAL_SECONDS = 10.0f;  // the time constant of the usual values

struct RangeJob : Frame {
    float* range;       // RANGE_HEAD + SAMPLES, read and written
    const u8* watched;  // cells, in rows of `width`
    int width;
    float seconds;      // since the last frame
    float widest_band;  // a wider spread fixes the range at the type's own; 0 for no limit
};

using Samples = Tile<float, SAMPLES, 1>;
constexpr bool IS_FLOAT = sizeof(PIXEL) == sizeof(float);
constexpr float COUNT = IS_FLOAT ? DEGREES_A_COUNT : 1.0f;

// The n-th place of the R2 sequence along one axis. No two samples share a row or a column by design, so a
// dead line takes few of them.
INLINE int place(u32 n, u32 multiplier, int size) { return int((n * multiplier >> 16) * u32(size) >> 16); }

// Each thread counts the samples before its own: no barrier between steps, and it vectorises on the host.
INLINE void sort(Samples from, Samples to) {
    each_scalar<SAMPLES, 1>(
        PHASE(int i, int) {
        const float own = from(i);
        int rank = 0;
        for (int j = 0; j < SAMPLES; ++j) rank += int(from(j) < own) | (int(from(j) == own) & int(j < i));
        to(rank) = own;
    });
}

// What one frame's samples ask for.
struct Fit {
    int mode;
    float low, high;  // the scene's ends, without hot and cold spots
    float black, white;
};

INLINE Fit fit_range(Samples sorted, int count, float noise) {
    const auto percentile = PHASE(int percent) { return sorted((count - 1) * percent / 100); };
    const float least_span = 255 * greater(noise / NOISE_LEVELS, COUNT);
    const float fence = greater(FENCE * (percentile(75) - percentile(25)), least_span);
    int first = (count - 1) * 2 / 100, last = (count - 1) * 98 / 100;
    while (sorted(first) < percentile(25) - fence) ++first;
    while (sorted(last) > percentile(75) + fence) --last;
    const float low = sorted(first), high = sorted(last);
    if (!IS_FLOAT && low <= PICTURE_REACH * (high - low)) {
        const float top = lesser(percentile(98), HIGHLIGHTS * high);
        return {PICTURE, low, top, 0, float((2 << highest_bit(u32(greater(top, least_span)))) - 1)};
    }
    // The last term keeps black and white apart in float32, however large the values.
    const float span = greater(greater(ROOM * (high - low), least_span), magnitude(high) / 4096);
    const float black = (low + high) / 2 - ROOM_BELOW * span;
    return {BAND, low, high, black, black + span};
}

struct Shift {
    float by;
    bool same_scene;
};

// The middle of the narrowest third of the sorted changes. Staying put wins if it is about as good.
INLINE Shift common_shift(Samples changes, int count, float tolerance) {
    const int third = count / 3;
    float least_cost = infinity();
    Shift best{};
    for (int i = 0; i + third < count; ++i) {
        const float width = changes(i + third) - changes(i), middle = changes(i + third / 2);
        const float cost = width + (magnitude(middle) > tolerance ? tolerance : 0);
        if (cost < least_cost) least_cost = cost, best = {middle, width <= tolerance};
    }
    return best;
}

KERNEL(follow_range, RangeJob) {
    TILE(values, float, SAMPLES, 1);  // infinite where there is no usable sample, so that those sort last
    TILE(unsorted, float, SAMPLES, 1);
    TILE(sorted_values, float, SAMPLES, 1);
    TILE(sorted_steps, float, SAMPLES, 1);
    TILE(sorted_changes, float, SAMPLES, 1);
    TILE(update, float, 2, 1);  // for the usual values: their shift, and this frame's share in them
    float* usual = job.range + RANGE_HEAD;

    each_scalar<SAMPLES, 1>(
        PHASE(int i, int) {
        values(i) = unsorted(i) = infinity();
        for (u32 n = i; n < SAMPLES * TRIES; n += SAMPLES) {
            const int x = place(n, 0xC13FA9A9u, job.frame_width), y = place(n, 0x91E10DA5u, job.frame_height);
            const int beside = lesser(x ^ 1, job.frame_width - 1);
            const u8* watched = job.watched + y / SCALE * job.width;
            if (!watched[x / SCALE] || !watched[beside / SCALE]) continue;
            const PIXEL* row = row_of(job.pixels, job.pixels_pitch, y) + i % CHANNELS;
            const float value = row[x * PIXEL_STEP];
            if (IS_FLOAT || (value > 0 && value < 65535)) {  // the others are dead or saturated
                values(i) = value;
                unsorted(i) = magnitude(value - row[beside * PIXEL_STEP]);
            }
            break;
        }
    });
    const int was = uniform(int(job.range[2]));
    const bool is_deep = anywhere<SAMPLES, 1>(SAMPLES, 1, PHASE(int i, int) {
        return values(i) < infinity() && (IS_FLOAT || int(values(i)) % 257 != 0);
    });
    if (was == FIXED || (was == UNSET && !is_deep)) return;

    sort(values, sorted_values);
    sort(unsorted, sorted_steps);
    each<SAMPLES, 1>(PHASE(int i, int) { unsorted(i) = values(i) - usual[i]; });
    sort(unsorted, sorted_changes);
    if (uniform(sorted_values(LEAST_SAMPLES - 1)) == infinity()) return;

    once(
        PHASE() {
        int count = SAMPLES;
        while (sorted_values(count - 1) == infinity()) --count;
        const float noise = lesser(sorted_steps(count / 2), MOST_NOISE * COUNT);
        const Fit fit = fit_range(sorted_values, count, noise);
        float black = job.range[0], white = job.range[1];
        const float span = white - black, tolerance = greater(SAME_LEVELS * span / 255, 2 * noise);
        const Shift shift = common_shift(sorted_changes, count, tolerance);
        const bool shifted = shift.same_scene && magnitude(shift.by) > LEAST_SHIFT * tolerance;
        const float moved = was == BAND && shifted ? shift.by : 0;
        black += moved, white += moved;

        // A shutter or a lens cap is no new scene: the old one will be back.
        const bool is_blank = fit.high - fit.low <= BLANK * noise;
        const bool relit = was == PICTURE && magnitude(shift.by) > tolerance / 2;
        const bool is_new = was == UNSET || (shift.same_scene ? relit : !is_blank);
        const bool fits = fit.low >= black && fit.high <= white && span <= TOO_WIDE * (fit.white - fit.black);
        int mode = was;
        if (job.widest_band > 0 && fit.high - fit.low > job.widest_band) {
            mode = FIXED, black = 0, white = 65535;
        } else if (was == UNSET || (is_new && !fits)) {
            mode = fit.mode, black = fit.black, white = fit.white;
        } else if (shift.same_scene && !fits) {
            const float gap = greater(magnitude(fit.black - black), magnitude(fit.white - white));
            const float share = lesser(CREEP * job.seconds * span / greater(gap, COUNT), 1.0f);
            mode = fit.mode, black += share * (fit.black - black), white += share * (fit.white - white);
        }
        job.range[0] = IS_FLOAT ? black : clamp(black, 0.0f, 65535.0f - 255);
        job.range[1] = IS_FLOAT ? white : clamp(white, 255.0f, 65535.0f);
        job.range[2] = mode;
        update(0) = moved;
        update(1) = is_new ? 1 : lesser(job.seconds / USUAL_SECONDS, 1.0f);
    });
    each_scalar<SAMPLES, 1>(
        PHASE(int i, int) {
        const float moved = usual[i] + update(0);
        usual[i] = values(i) < infinity() ? moved + update(1) * (values(i) - moved) : moved;
    });
}
