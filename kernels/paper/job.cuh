// One camera of `method="paper"`.
#pragma once
#include "tile.cuh"

constexpr int KEEP = 1;     // leave the background as it is
constexpr int DISMISS = 2;  // take the frame as background, and unmark

struct PaperJob {
    const float* cells;       // CHANNELS x height x width
    float* background;        // as cells
    const float* score;       // height x width
    const u8* watched;        // height x width, 0 or 1
    const u8* hold;           // height x width, 0, KEEP or DISMISS; or null
    const float* strictness;  // height x width, a factor on tau; or null
    const u8* local;          // height x width, the locally binarised score in place of tau; or null
    float* threshold;         // one value: tau
    u8* marked;               // height x width, 0 or 1
    int width;
    int height;
    float median_multiple;  // tau = max(this * the median score, least_threshold)
    float least_threshold;
    float rate;  // the frame's share in the background
};
