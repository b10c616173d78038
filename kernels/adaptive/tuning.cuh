// The adaptive detector's constants, one set for all footage. The NumPy twins read them from this file.
// Light is measured in stops (log2), and limits are on squared differences of levels.
#pragma once

// Levels.
constexpr float BLACK = 8.0f;      // added before a logarithm, so that noise in the dark is no large ratio
constexpr float MIDDLE = 6.5f;     // the log level that the tone curve turns about
constexpr float LEAST_LOG = 2.0f;  // no frame corrects a log level beyond black or white, so it is bounded
constexpr float MOST_LOG = 10.0f;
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
constexpr float FIT_NOISE = 0.1f;      // a sample with this noise has half the weight
constexpr float FIT_OBJECT = 0.001f;   // the weight of a sample under an object
constexpr float FIT_CLIPPED = 0.03f;   // and of a clipped one
constexpr float NOISE_RAW = 5.3f;      // from the learned noise, which is smoothed, to a bound on a sample's
constexpr float TEXTURE = 0.077f;      // the least spread of a node that has texture
constexpr float SAME_TEXTURE = 0.64f;  // squared correlations of model and frame in a node: above this,
constexpr float OTHER_TEXTURE = 0.3f;  // it shows the background, and below this, something else
constexpr float EXACT_TEXTURE = 0.9f;  // above this, it has not even shifted
constexpr float UPSET_SHARE = 0.03f;   // the camera has moved if fewer textured nodes are exact
constexpr float UPSET_TEXTURED = 0.05f;  // and at least this share of all nodes has texture
constexpr float TRUST_FLAT = 0.11f;      // a node without texture may be a plain object
constexpr float TRUST_CONFLICT = 0.002f;
constexpr float UNCHANGED_VOTES = 3.0f;  // light is more often as it was than not
constexpr float FIT_SCALE = 0.07f;       // the least scale of Tukey's weights
constexpr float FIT_SPREAD = 4.5f;       // their first squared scale, in median squared residuals
constexpr float FIT_NARROWING = 0.4f;    // from round to round
constexpr float FIT_TUKEY = 3.8f;
constexpr float FIT_RIDGE = 0.001f;  // damps the curve's steps
constexpr float CURVE_LEAK = 0.02f;  // and draws it back to a straight line
constexpr float MOST_GAMMA = 2.5f;
constexpr float MOST_TOE = 0.3f;
constexpr float LEAST_WEIGHT = 0.0001f;  // with less in the whole frame, the field stays
constexpr float FIT_PRIOR = 0.09f;       // the weight of the whole frame's mean in each node
constexpr float ROW_PRIOR = 4.5f;        // samples' worth of belief that a row has no gain of its own
constexpr float ANCHOR_SECONDS = 7.3f;
constexpr float LIGHT_SECONDS = 0.5f;  // a light change is a step of LIGHT_STEP from the mean over this time
constexpr float LIGHT_STEP = 0.15f;

// Limits.
constexpr float GAIN_LOW = 0.35f;  // sensor noise does not fall with the light for ever
constexpr float GAIN_HIGH = 3.0f;
constexpr float SMOOTH_NOISE = 12.0f;  // at this variance, a difference is half smoothed
constexpr float LUMA_K = 5.6f;         // variances
constexpr float LUMA_FLOOR = 4.7f;     // levels
constexpr float LUMA_SLOPE = 0.086f;   // levels for each level of brightness
constexpr float CHROMA_K = 15.0f;
constexpr float CHROMA_FLOOR = 3.8f;
constexpr float CHROMA_SLOPE = 0.019f;
constexpr float EDGE_SLACK = 0.012f;  // of the squared gradient: edges waver
constexpr float HYSTERESIS = 0.75f;   // on the limit of a cell that was marked
constexpr float FLOATING = 0.25f;     // a cell this far below its strongest neighbour is that one's blur

// How well the light fits.
constexpr float MISFIT_QUANTILE = 0.65f;
constexpr float MISFIT_LEVEL = 0.075f;  // of the limits: more at that quantile is a misfit
constexpr float MISFIT_OBJECT = 0.01f;  // the weight of a sample under an object
constexpr float MISFIT_NOISE = 17.0f;   // variances of the sensor's noise that widen the limits for this
constexpr float MISFIT_CAP = 30.0f;
constexpr float MISFIT_SHOCK = 1.35f;
constexpr float SHOCK_MOVE = 0.025f;   // stops in one frame, beyond
constexpr float SHOCK_USUALS = 3.0f;   // so many usual moves
constexpr float FLICKER_MOVE = 0.04f;  // light that usually moves more unsettles nothing
constexpr float FLICKER_MOST = 0.05f;  // so that one switch does not look like flicker
constexpr float FLICKER_SECONDS = 1.0f;
constexpr float UNSETTLED_SECONDS = 0.57f;

// Evidence. Scores and textures are in limits.
constexpr float PHI = 0.9f;
constexpr float SHADE_LOW = 0.7f;  // the gains that a shadow or a reflection can have
constexpr float SHADE_HIGH = 2.0f;
constexpr float SHADE_WIDEN = 2.0f;  // during a misfit
constexpr float SHADE_SCORE = 0.26f;
constexpr float SHADE_RELATIVE = 0.0029f;  // of the squared difference, added to that score
constexpr float SHADE_CHROMA = 0.58f;
constexpr float SHADE_TINT = 0.032f;  // likewise, added to that chroma
constexpr float FAIL_SCORE = 0.25f;
constexpr float FAR_LIMITS = 2.6f;
constexpr float MOVED_STEP = 1.3f;
constexpr float MOVED_RELATIVE = 0.052f;
constexpr float KEPT_TEXTURE = 0.19f;
constexpr float KEPT_MATCH = 0.39f;  // the share of a gradient's square that may be missing

// Verdicts. Shares are of a blob's area or outline.
constexpr float FAIL_SHARE = 0.4f;
constexpr float FAR_SHARE = 0.15f;
constexpr float MOVED_SHARE = 0.12f;
constexpr float PROVEN_SHARE = 0.2f;
constexpr float KNOWN_SHARE = 0.025f;
constexpr float SHARP_STEP = 0.73f;   // a sharp edge makes this much of its step within two cells
constexpr float SHARP_SHARE = 0.74f;  // shade with such edges is a plain object
constexpr float SHARP_KNOWN = 0.59f;  // or with these, if it was one before
constexpr float KEPT_RATIO = 1.8f;
constexpr float LOST_RATIO = 1.5f;
constexpr float TEXTURE_SHARE = 0.0092f;
constexpr int TEXTURE_CELLS = 3;
constexpr int PLAIN_AREAS = 4;         // least areas: smaller shade is never an object
constexpr float LOST_SHARE = 0.083f;   // shade that hides this much texture is an object
constexpr float GHOST_EDGES = 0.088f;  // how much more of a ghost's edge is in the model than the frame
constexpr int GHOST_FACES = 10;        // added to its faces, so that a small blob needs clearer votes
constexpr float GHOST_FLOOR = 4.0f;    // levels: fainter edges vote less
constexpr float GHOST_STILL = 0.22f;
constexpr float ENCLOSED_SHARE = 0.57f;   // shade with this much of its outline on an object is part of it
constexpr float TOUCHING_SHARE = 0.099f;  // or with this much, if it hides the texture
constexpr float HOLE_SHARE = 0.24f;       // of the blob around it: a larger hole is a gap between objects

// Learning.
constexpr float LEARN_SECONDS = 1.0f;
constexpr float FORGET_SECONDS = 0.099f;
constexpr float RECENT_SECONDS = 0.04f;
constexpr float MISFIT_RATE = 0.25f;    // for each unit of misfit
constexpr float SHADOW_RATE = 0.47f;    // of the usual rate
constexpr float UNPROVEN_RATE = 0.38f;  // likewise, under an object that has not moved
constexpr float NOISE_SECONDS = 1.2f;
constexpr float NOISE_CLIP = 0.35f;   // of the limit: the most that one frame adds to the noise
constexpr float NOISE_UNDER = 0.18f;  // of the usual rate: under an object, what flutters is learned as noise
constexpr int YOUNG_FRAMES = 10;      // until then, a misfit raises that clip
constexpr int AGE_FALL = 3;
constexpr float FIRST_NOISE = 0.082f;  // of the first frame's local variance
