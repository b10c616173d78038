// The adaptive detector's constants, one set for all footage. The NumPy twins read them from this file.
// Light is measured in stops (log2), and limits are on squared differences of levels.
#pragma once

// Levels.
constexpr float BLACK = 8.0f;   // added before a logarithm, so that noise in the dark is no large ratio
constexpr float MIDDLE = 6.5f;  // the log level that the tone curve turns about
constexpr float CLIPPED = 249.0f;
constexpr float BLIND_BELOW = 20.0f;
constexpr float BLIND_ABOVE = 225.0f;

// A frame is blank if most nodes are darker or brighter than this, and that is far from the model.
constexpr float BLANK_BELOW = -2.3f;  // log levels less MIDDLE
constexpr float BLANK_ABOVE = 1.5f;
constexpr float BLANK_SHARE = 0.7f;
constexpr float BLANK_FALL = 1.2f;
constexpr float BLANK_RISE = 0.4f;

// Fitting the light.
constexpr float FIT_NOISE = 0.12f;     // a sample with this noise has half the weight
constexpr float FIT_OBJECT = 0.001f;   // the weight of a sample under an object
constexpr float FIT_CLIPPED = 0.03f;   // and of a clipped one
constexpr float NOISE_RAW = 8.0f;      // from the learned noise, which is smoothed, to a bound on a sample's
constexpr float TEXTURE = 0.06f;       // the least spread of a node that has texture
constexpr float SAME_TEXTURE = 0.64f;  // squared correlations of model and frame in a node: above this,
constexpr float OTHER_TEXTURE = 0.3f;  // it shows the background, and below this, something else
constexpr float EXACT_TEXTURE = 0.9f;  // above this, it has not even shifted
constexpr float UPSET_SHARE = 0.03f;   // the camera has moved if fewer textured nodes are exact
constexpr float UPSET_TEXTURED = 0.05f;  // and at least this share of all nodes has texture
constexpr float TRUST_FLAT = 0.15f;      // a node without texture may be a plain object
constexpr float TRUST_CONFLICT = 0.002f;
constexpr float UNCHANGED_VOTES = 3.0f;  // light is more often as it was than not
constexpr float FIT_SCALE = 0.08f;       // the least scale of Tukey's weights
constexpr float FIT_SPREAD = 6.25f;      // their first squared scale, in median squared residuals
constexpr float FIT_NARROWING = 0.4f;    // from round to round
constexpr float FIT_TUKEY = 4.0f;
constexpr float FIT_RIDGE = 0.001f;  // damps the curve's steps
constexpr float CURVE_LEAK = 0.02f;  // and draws it back to a straight line
constexpr float MOST_GAMMA = 2.5f;
constexpr float MOST_TOE = 0.3f;
constexpr float LEAST_WEIGHT = 0.0001f;  // with less in the whole frame, the field stays
constexpr float FIT_PRIOR = 0.09f;       // the weight of the whole frame's mean in each node
constexpr float ROW_PRIOR = 4.8f;        // samples' worth of belief that a row has no gain of its own
constexpr float ANCHOR_SECONDS = 10.0f;
constexpr float LIGHT_SECONDS = 0.5f;  // a light change is a step of LIGHT_STEP from the mean over this time
constexpr float LIGHT_STEP = 0.15f;

// Limits.
constexpr float GAIN_LOW = 0.3f;  // sensor noise does not fall with the light for ever
constexpr float GAIN_HIGH = 3.0f;
constexpr float SMOOTH_NOISE = 30.0f;  // at this variance, a difference is half smoothed
constexpr float LUMA_K = 8.0f;         // variances
constexpr float LUMA_FLOOR = 4.5f;     // levels
constexpr float LUMA_SLOPE = 0.06f;    // levels for each level of brightness
constexpr float CHROMA_K = 8.0f;
constexpr float CHROMA_FLOOR = 4.0f;
constexpr float CHROMA_SLOPE = 0.02f;
constexpr float EDGE_SLACK = 0.02f;    // of the squared gradient: edges waver
constexpr float SHAKE_SLACK = 0.0f;    // the same, for each unit of SHAKE
constexpr float SHAKE_SLOPE = 200.0f;  // weaker squared gradients say little about shake
constexpr float SHAKE_QUANTILE = 0.4f;
constexpr float SHAKE_SECONDS = 1.0f;
constexpr float HYSTERESIS = 0.7f;  // on the limit of a cell that was marked
constexpr float FLOATING = 0.2f;    // a cell this far below its strongest neighbour is that one's blur

// How well the light fits.
constexpr float MISFIT_QUANTILE = 0.6f;
constexpr float MISFIT_LEVEL = 0.15f;   // of the limits: more at that quantile is a misfit
constexpr float MISFIT_OBJECT = 0.01f;  // the weight of a sample under an object
constexpr float MISFIT_CAP = 30.0f;
constexpr float MISFIT_SHOCK = 1.5f;
constexpr float SHOCK_MOVE = 0.03f;    // stops in one frame, beyond
constexpr float SHOCK_USUALS = 3.0f;   // so many usual moves
constexpr float FLICKER_MOVE = 0.04f;  // light that usually moves more unsettles nothing
constexpr float FLICKER_MOST = 0.05f;  // so that one switch does not look like flicker
constexpr float FLICKER_SECONDS = 1.0f;
constexpr float UNSETTLED_SECONDS = 0.6f;

// Evidence. Scores and textures are in limits.
constexpr float PHI = 1.0f;
constexpr float SHADE_LOW = 0.58f;  // the gains that a shadow or a reflection can have
constexpr float SHADE_HIGH = 1.9f;
constexpr float SHADE_WIDEN = 1.6f;  // during a misfit
constexpr float SHADE_SCORE = 0.15f;
constexpr float SHADE_RELATIVE = 0.003f;  // of the squared difference, added to that score
constexpr float SHADE_CHROMA = 0.7f;
constexpr float SHADE_TINT = 0.03f;  // likewise, added to that chroma
constexpr float FAIL_SCORE = 0.15f;
constexpr float FAR_LIMITS = 3.0f;
constexpr float MOVED_STEP = 1.0f;
constexpr float MOVED_RELATIVE = 0.05f;
constexpr float KEPT_TEXTURE = 0.15f;
constexpr float KEPT_MATCH = 0.4f;  // the share of a gradient's square that may be missing

// Verdicts. Shares are of a blob's area or outline.
constexpr float FAIL_SHARE = 0.4f;
constexpr float FAR_SHARE = 0.3f;
constexpr float MOVED_SHARE = 0.15f;
constexpr float PROVEN_SHARE = 0.3f;
constexpr float KNOWN_SHARE = 0.03f;
constexpr float SHARP_STEP = 0.7f;   // a sharp edge makes this much of its step within two cells
constexpr float SHARP_SHARE = 0.8f;  // shade with such edges is a plain object
constexpr float SHARP_KNOWN = 0.6f;  // or with these, if it was one before
constexpr float KEPT_RATIO = 1.5f;
constexpr float LOST_RATIO = 2.0f;
constexpr float TEXTURE_SHARE = 0.01f;
constexpr float GHOST_EDGES = 0.15f;  // how much stronger a ghost's outline is in the model than in the frame
constexpr float GHOST_FLOOR = 4.0f;   // levels: fainter edges vote less
constexpr float GHOST_STILL = 0.3f;
constexpr float ENCLOSED_SHARE = 0.7f;  // shade with this much of its outline on an object is part of it
constexpr float TOUCHING_SHARE = 0.1f;  // or with this much, if it hides the texture
constexpr float HOLE_SHARE = 0.5f;      // of the blob around it: a larger hole is a gap between objects

// Learning.
constexpr float LEARN_SECONDS = 1.7f;
constexpr float FORGET_SECONDS = 0.15f;
constexpr float RECENT_SECONDS = 0.05f;
constexpr float MISFIT_RATE = 0.3f;    // for each unit of misfit
constexpr float SHADOW_RATE = 0.5f;    // of the usual rate
constexpr float UNPROVEN_RATE = 0.5f;  // likewise, under an object that has not moved
constexpr float NOISE_SECONDS = 1.7f;
constexpr float NOISE_CLIP = 0.5f;   // of the limit: the most that one frame adds to the noise
constexpr float NOISE_UNDER = 0.3f;  // of the usual rate: under an object, what flutters is learned as noise
constexpr int YOUNG_FRAMES = 10;     // until then, a misfit raises that clip
constexpr int AGE_FALL = 3;
constexpr float FIRST_NOISE = 0.1f;  // of the first frame's local variance
