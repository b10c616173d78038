// One camera of `method="adaptive"`. Levels are 0..255; a "log level" is log2(level + BLACK).
#pragma once
#include "adaptive/tuning.cuh"
#include "tile.cuh"

// The light is fitted on NODES_X x NODES_Y nodes of SUB x SUB sampled cells, whatever the frame's size.
constexpr int NODES_X = 16;
constexpr int NODES_Y = 12;
constexpr int SUB = 4;
constexpr int NODES = NODES_X * NODES_Y, SAMPLES = NODES * SUB * SUB, SAMPLE_ROWS = NODES_Y * SUB;

// Places in `scene`, which holds what is true of the whole frame.
constexpr int CURVE_1 = 0;      // the tone curve's term in the log level: gamma - 1
constexpr int CURVE_2 = 1;      // its square term, in dark tones only: the offset
constexpr int ANCHOR = 2;       // the share of the light that this frame moves into the background
constexpr int UPSET = 3;        // the frame has texture, but nowhere the model's: the camera has moved
constexpr int BLANK = 4;        // the frame is black or blown out
constexpr int LIGHT_MOVED = 5;  // stops since the last frame
constexpr int USUAL_MOVE = 6;   // the same, on average: flicker
constexpr int MISFIT = 7;       // 1 if the prediction fits as well as usual, else the factor on all limits
constexpr int SHOCK = 8;        // the light changed in this frame, so differences from the last are no motion
constexpr int UNSETTLED = 9;    // seconds for which only what moves, or was an object before, is an object
constexpr int TICKS = 10;       // whole ticks that this frame adds to an age
constexpr int TICK_CARRY = 11;
constexpr int SCENE_SIZE = 12;
constexpr int ABSORB_TICKS = 30000;  // the `age` that stands for `absorb_after`

// Planes of `evidence`, which is only about changed cells. The first two are planes of `classes` too.
constexpr int SOLID = 0;  // light cannot explain the change
constexpr int SHADE = 1;  // it can
constexpr int FAR = 2;    // several times the limit away
constexpr int FAILS = 3;  // the window around it fails the paper's test
constexpr int KNOWN = 4;  // an object that had moved was here in the last frame
constexpr int MOVED = 5;
constexpr int KEPT = 6;  // the background's texture shows through
constexpr int LOST = 7;  // it does not
constexpr int EVIDENCE_PLANES = 8;
constexpr int GAP = 2;  // the third plane of `classes`: unchanged cells
constexpr int CLASSES = 3;

// Planes of `rulings`, and bits of `verdicts`. The last three are bits of `history` too.
constexpr int OBJECT = 0;
constexpr int WAIT = 1;    // too early to tell: learn nothing
constexpr int FORGET = 2;  // a ghost, or new light: learn it fast
constexpr int SHADOW = 3;  // learn it slowly
constexpr int RULINGS = 4;
constexpr int PROVEN = 4;  // it has moved
constexpr int NEAR_PROVEN = 5;
constexpr int GUARDED = 6;  // in or beside an object

// Arrays are height x width unless noted. Bit planes are height x words, with 32 cells to a word.
// KINDS is 1 for grey (luma), and 2 for colour (luma and chroma).
struct AdaptiveJob {
    const float* cells;  // CHANNELS planes
    const u8* watched;   // 0 or 1
    const u8* hold;      // 0 or 1; or null

    // The model.
    float* background;  // CHANNELS planes of log levels, in the light of the last seconds
    u16* noise;         // KINDS planes of packed variances, in that light
    u16* age;           // ticks under an object
    u8* recent;         // CHANNELS planes: the levels of the last frames
    u8* history;
    u8* marked;         // 0 or 1
    float* field;       // CHANNELS x NODES: stops from the background's light to the frame's
    float* brightness;  // 2 x NODES: the log level in the last frame's light, and in the last second's
    float* scene;

    // From one stage to the next.
    int* light_changed;
    float* samples;     // (2 CHANNELS + 2) x SAMPLES; see sample_light.cu
    float* trust;       // NODES: how surely each shows the background
    float* wide_field;  // CHANNELS x NODES_Y x width: `field` at each column of cells
    float* row_light;   // height: stops more for each row
    float* expected;    // CHANNELS planes: the background in the frame's light
    float* gains;       // what that light does to a variance
    float* squares;     // KINDS planes: the squared difference from `expected`
    float* limits;      // KINDS planes: how large that may be
    u32* evidence;      // bit planes
    u32* classes;       // bit planes
    int* parents;       // see Components
    int* tallies;       // CLASSES x slots; see judge_blobs.cu
    u32* rulings;       // bit planes
    u8* verdicts;       // height x 32 words

    int width;
    int height;
    int min_area;
    int learned;       // frames in the model
    float seconds;     // since the last frame
    float ticks;       // the same, as a share of ABSORB_TICKS
    float rate;        // the caller's learning rate; negative for the automatic one
    float strictness;  // scales every limit
};

constexpr int KINDS = CHANNELS == 1 ? 1 : 2;
constexpr float STOPS_PER_RATIO = 1.442695f;  // 1 / ln 2
constexpr float TINY = 1e-9f;                 // keeps a mean over no weight finite

INLINE int plane_size(const AdaptiveJob& job) { return job.width * job.height; }
INLINE int words_in_row(const AdaptiveJob& job) { return (job.width + 31) / 32; }

INLINE constexpr int flag(int place, bool set = true) { return set ? 1 << place : 0; }

// Variances are stored as the middle 16 bits of a float: 2^-8 to 2^24, to one part in 2,000.
constexpr int LEAST_EXPONENT = 119;
constexpr float LEAST_VARIANCE = 0.004f;
INLINE float unpack_variance(u16 packed) { return float_of((u32(packed) << 12) + (LEAST_EXPONENT << 23)); }
INLINE u16 pack_variance(float variance) {
    return (bits_of(greater(variance, LEAST_VARIANCE)) + 2048 - (LEAST_EXPONENT << 23)) >> 12;
}

// Just under a half, since means of whole levels often end in a half and rounding must not decide.
constexpr float ROUND_UP = 0.499f;

INLINE int sample_cell(const AdaptiveJob& job, int u, int v) {
    const int x = (2 * u + 1) * job.width / (2 * NODES_X * SUB);
    return (2 * v + 1) * job.height / (2 * SAMPLE_ROWS) * job.width + x;
}

INLINE float grey_at(const AdaptiveJob& job, const float* planes, int index) {
    if (CHANNELS == 1) return planes[index];
    return (planes[index] + planes[plane_size(job) + index] + planes[2 * plane_size(job) + index]) *
           (1.0f / 3);
}

// The tone curve's second term, of a log level less MIDDLE.
INLINE float toe(float level) { return square(lesser(level, 0.0f)); }

// In a blank frame, such a level says nothing.
INLINE bool is_blind(float level) { return (level < BLIND_BELOW) | (level > BLIND_ABOVE); }

// The rate of a running mean with that time constant.
INLINE float share_in(float seconds, float time_constant) { return seconds / (seconds + time_constant); }

// Where one of `cells` lies among `knots` that are spread evenly over the same span.
struct Between {
    int before;
    float share;
    INLINE float blend(float first, float second) const { return first + share * (second - first); }
};

INLINE Between between(int cell, int cells, int knots) {
    const float place = clamp((cell + 0.5f) * (float(knots) / cells) - 0.5f, 0.0f, knots - 1.0f);
    const int before = lesser(int(place), knots - 2);
    return {before, place - before};
}

// A cell's squared distance from the prediction, in limits that are wider by `room`.
INLINE float distance_at(const AdaptiveJob& job, int index, float room = 0) {
    float distance = 0;
    UNROLL for (int kind = 0; kind < KINDS; ++kind) {
        const int at = kind * plane_size(job) + index;
        distance += fast_divide(job.squares[at], job.limits[at] + room);
    }
    return distance;
}
