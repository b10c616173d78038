// The adaptive detector's constants, one set for all footage. The NumPy twins read them from this file.
// The network is trained with them in the loop, so train it again after a large change.
//
// Light is measured in stops (log2). A "log level" is log2(level + BLACK), for levels of 0 to 255.
#pragma once

// Levels.
constexpr float BLACK = 8.0f;        // added before a logarithm, so that noise in the dark is no large ratio
constexpr float MIDDLE = 6.5f;       // the log level of mid-grey, which the tone curve turns about
constexpr float TOO_DARK = 4.5f;     // a lower log level is lost in black
constexpr float TOO_BRIGHT = 7.9f;   // a higher one is clipped, or nearly
constexpr float BLANK_SHARE = 0.7f;  // a frame that has just lost this much of its area is not learned
constexpr float BLANK_FALL = 1.2f;   // stops; a smaller fall is dusk. Glare clips, so a third of it counts
constexpr float PLAIN_STEP = 0.15f;  // stops that noise cannot explain: an edge, or a change of light

// Aligning.
constexpr float EDGES_MATCH = 0.4f;   // the share of the edges' contrast that light and noise may cost
constexpr float EDGE_PRIOR = 12.0f;   // edges that a shift must gain, so that it follows no single object
constexpr float SHIFT_SLACK = 0.15f;  // cells left unaligned: still frames stay sharp, and a knock wears off

// Fitting the light.
constexpr float GRAIN = 0.075f;          // stops; residuals and textures under this mean nothing
constexpr float CHANNEL_NOISE = 4.0f;    // bounds a channel's variance by that of the channels' mean
constexpr float SAME_TEXTURE = 0.64f;    // squared correlation of model and frame that proves background
constexpr float EXACT_TEXTURE = 0.9f;    // over this one, it has not even shifted
constexpr float OTHER_TEXTURE = 0.3f;    // under this one, something hides the background
constexpr float UPSET_SHARE = 0.03f;     // of the textured nodes; even a near lorry leaves more of them exact
constexpr float TRUST_FLAT = 0.1f;       // weight of what may or may not be background: plain, or clipped
constexpr float TRUST_HIDDEN = 0.001f;   // weight of what is an object; not 0, since it may be all there is
constexpr float UNCHANGED_VOTES = 3.0f;  // light is more often as it was than not
constexpr float TUKEY_WIDTH = 4.0f;      // in squared scales; narrow, as objects are many and near in level
constexpr float FIT_NARROWING = 0.4f;    // of the scale in each round, as the fit improves
constexpr float CURVE_RIDGE = 0.001f;    // damps the curve's steps where the scene has few tones
constexpr float CURVE_LEAK = 0.02f;      // draws the curve back to a straight line
constexpr float MOST_GAMMA = 2.5f;       // no camera's gamma changes by a greater factor
constexpr float MOST_TOE = 0.3f;         // nor its offset by more than this bends the curve
constexpr float ROW_PRIOR = 4.5f;        // samples' worth of belief that a row has no gain of its own

// Judging.
constexpr float NOISE_FLOOR = 2.0f;   // steps; video codecs freeze noise, and then let go of it at once
constexpr float WAKE_EXCESS = 24.0f;  // variances over 4, summed in a square; noise alone gives 5 +- 4
constexpr float PHI = 0.9f;           // the paper's prior on the offset, as it suits 3 x 3 windows
constexpr float LOYALTY = 6.0f;  // log2 of the odds for what is held and unchanged: it may look like a ghost

// Confirming.
constexpr float STIR_SIGMAS = 3.0f;  // a cell's difference must grow by this much to count as motion
constexpr float STIR_CREDIT = 0.4f;  // seconds of credit for moving by one cell; the most for one frame
constexpr float LEAST_SHARE = 0.2f;  // of a region, or of its side, that can speak for all of it
constexpr float DISTURBED = 25.0f;   // squared steps of learned noise; a still background seldom has half
constexpr float SURE = 0.85f;        // the certainty at which a sudden arrival needs no further proof
constexpr float LIKELY = 0.6f;       // likewise between stills, where no further proof can come
constexpr float CALM = 0.5f;  // with a greater shock, the light is still settling and can pass for motion

// Learning. The first three are time constants in seconds.
constexpr float BRIEFLY = 0.4f;        // a walker's step; frames further apart cannot show motion
constexpr float LEARN_SECONDS = 1.5f;  // slow enough to show someone creeping, fast enough for clouds
constexpr float USUALLY = 5.0f;        // several gusts of wind or blinks of a lamp
constexpr float DOUBT_RATE = 0.3f;     // of the usual rate, under a region that has not proved itself
