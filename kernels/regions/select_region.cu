// The paper's two-step MAP choice of one structuring region per pixel (its section 3.2), and the floating
// threshold that follows from it (3.3). One thread owns one pixel; the block takes the regions in turn.
//
// Defines: RADIUS (of the window that holds every region); TERMS (1, 3 or 6 for the orders 0, 1 and 2);
// LAW (of outliers: CPR, GAUSS or LAPLACE).
#include "regions/plane.cuh"

constexpr int CPR = 0;
constexpr int GAUSS = 1;
constexpr int LAPLACE = 2;
constexpr float FAR_SHARE = 0.499f;      // a half, but for the exact ties that integer levels would give
constexpr float TO_BEAT = 0.9999f;       // of the best cost so far, so that rounding does not break ties
constexpr float MOST_COST = 9.0f;        // of a point that neither side explains
constexpr float LABEL_COST = 1.386294f;  // 2 ln 2, for either label: keeps regions of unequal size comparable

constexpr int SIDE = 2 * RADIUS + 1, CELLS = SIDE * SIDE;

struct SelectJob {
    const float* plane;     // height x width
    const float* noise;     // NOISE_FIELDS
    const float* bounds;    // 2
    const float* solvers;   // regions x CELLS x TERMS: least squares over the region, zero outside it
    const float* sides;     // regions x CELLS x 2: whether the cell is in the region, and in its background
    const float* freedoms;  // regions
    // Each output may be null.
    float* filtered;           // height x width
    int* chosen;               // height x width
    float* log_likelihoods;    // regions x height x width
    u8* labels;                // height x width
    const u8* coarser_labels;  // at half the size, rounded up; null if there are none
    int width;
    int height;
    int regions;  // the symmetric one is first
    float sigma_scale;
    float critical_rss;  // of the symmetric region, in variances
    float log_prior_ratio;
    float min_contrast;  // in the source's units
};

struct Polynomial {
    float of[TERMS];

    INLINE float at(int dx, int dy) const {
        const int monomials[] = {1, dx, dy, dx * dx, dx * dy, dy * dy};
        float value = of[0];
        UNROLL for (int term = 1; term < TERMS; ++term) {
            if (monomials[term] != 0) value += of[term] * monomials[term];
        }
        return value;
    }
};

#define EACH_CELL \
    UNROLL for (int dy = -RADIUS; dy <= RADIUS; ++dy) UNROLL for (int dx = -RADIUS; dx <= RADIUS; ++dx)

INLINE int cell(int region, int dx, int dy) { return region * CELLS + (dy + RADIUS) * SIDE + dx + RADIUS; }

// -2 ln of the outlier density, up to a constant.
INLINE float outlier_cost(float residual, float largest, float contrast) {
    if constexpr (LAW == GAUSS) return square(largest - magnitude(residual));
    if constexpr (LAW == LAPLACE) return 2.828427f * (largest - magnitude(residual));
    return square(residual - contrast);
}

KERNEL(select_region, SelectJob) {
    TILE(levels, float, TILE_W, TILE_H, RADIUS);  // in sigmas
    // Of the region in hand:
    TILE(coefficients, float, TILE_W, TILE_H* TERMS);
    TILE(rsss, float, TILE_W, TILE_H);
    TILE(largests, float, TILE_W, TILE_H);
    TILE(contrasts, float, TILE_W, TILE_H);
    TILE(costs, float, TILE_W, TILE_H);
    // Of the symmetric region, and of the best edge region so far:
    TILE(symmetric_values, float, TILE_W, TILE_H);
    TILE(symmetric_rsss, float, TILE_W, TILE_H);
    TILE(best_regions, int, TILE_W, TILE_H);
    TILE(best_costs, float, TILE_W, TILE_H);
    TILE(best_values, float, TILE_W, TILE_H);
    TILE(best_variances, float, TILE_W, TILE_H);
    TILE(best_contrasts, float, TILE_W, TILE_H);
    const Area area(block, job.width, job.height);
    const float sigma = job.noise[SIGMA] * job.sigma_scale, per_sigma = 1 / sigma;

    each_mirrored<RADIUS>(area, PHASE(int x, int y, int index) { levels(x, y) = job.plane[index] * per_sigma; });
    const auto fit_at = PHASE(int x, int y) {
        Polynomial fit;
        UNROLL for (int term = 0; term < TERMS; ++term) fit.of[term] = coefficients(x, y + term * TILE_H);
        return fit;
    };
    // Separate phases walk the window, so that none has to hold all of it in registers.
    for (int region = 0; region < job.regions; ++region) {
        const auto inside = PHASE(int dx, int dy) { return job.sides[2 * cell(region, dx, dy)]; };
        const auto outside = PHASE(int dx, int dy) { return job.sides[2 * cell(region, dx, dy) + 1]; };
        for (int term = 0; term < TERMS; ++term) {
            each_in(area, PHASE(int x, int y) {
                float sum = 0;
                EACH_CELL sum += job.solvers[cell(region, dx, dy) * TERMS + term] *
                                 (levels(x + dx, y + dy) - levels(x, y));
                coefficients(x, y + term * TILE_H) = sum + (term == 0 ? levels(x, y) : 0);
            });
        }
        each_in(area, PHASE(int x, int y) {
            const Polynomial fit = fit_at(x, y);
            float rss = 0, largest = 0;
            EACH_CELL {
                const float residual = levels(x + dx, y + dy) - fit.at(dx, dy);
                rss += inside(dx, dy) * square(residual);
                largest = greater(largest, outside(dx, dy) * magnitude(residual));
            }
            rsss(x, y) = rss;
            largests(x, y) = largest;
        });
        each_in(area, PHASE(int x, int y) {
            const Polynomial fit = fit_at(x, y);
            float sum = 0, count = 0;
            EACH_CELL {
                const float residual = levels(x + dx, y + dy) - fit.at(dx, dy);
                const float far = magnitude(residual) >= FAR_SHARE * largests(x, y) ? outside(dx, dy) : 0;
                sum += far * residual;
                count += far;
            }
            contrasts(x, y) = fast_divide(sum, greater(count, 1.0f));
        });
        each_in(area, PHASE(int x, int y) {
            const Polynomial fit = fit_at(x, y);
            float cost = rsss(x, y);
            EACH_CELL {
                // The background usually holds points from the region's own side too.
                const float residual = levels(x + dx, y + dy) - fit.at(dx, dy);
                const float either =
                    lesser(square(residual), outlier_cost(residual, largests(x, y), contrasts(x, y)));
                cost += outside(dx, dy) * (lesser(either, MOST_COST) + LABEL_COST);
            }
            costs(x, y) = cost;
        });
        if (job.log_likelihoods) {
            float* layer = job.log_likelihoods + u64(region) * job.width * job.height;
            each_in(area, PHASE(int x, int y) { layer[area.index(x, y)] = -costs(x, y) / 2; });
        }
        const float per_freedom = 1 / job.freedoms[region];
        each_in(area, PHASE(int x, int y) {
            if (region == 0) {
                symmetric_values(x, y) = coefficients(x, y);
                symmetric_rsss(x, y) = rsss(x, y);
            } else if (region == 1 || costs(x, y) < TO_BEAT * best_costs(x, y)) {  // step 1
                best_regions(x, y) = region;
                best_costs(x, y) = costs(x, y);
                best_values(x, y) = coefficients(x, y);
                best_variances(x, y) = rsss(x, y) * per_freedom;
                best_contrasts(x, y) = contrasts(x, y);
            }
        });
    }

    const float symmetric_freedom = job.freedoms[0];
    const auto is_edge = PHASE(int x, int y) {  // step 2
        const float rss = symmetric_rsss(x, y);
        return (rss > job.critical_rss) & (best_variances(x, y) * symmetric_freedom < rss);
    };
    if (job.filtered) {
        each_in(area, PHASE(int x, int y) {
            job.filtered[area.index(x, y)] =
                sigma * (is_edge(x, y) ? best_values(x, y) : symmetric_values(x, y));
        });
    }
    if (job.chosen) {
        each_in(area, PHASE(int x, int y) { job.chosen[area.index(x, y)] = is_edge(x, y) ? best_regions(x, y) : 0; });
    }
    if (job.labels) {
        const float least = least_contrast(job.min_contrast, job.bounds, job.noise) * per_sigma;
        each_scalar<TILE_W, TILE_H>(area.width, area.height, PHASE(int x, int y) {
            const float contrast = magnitude(best_contrasts(x, y));
            u8 label = 0;
            if (is_edge(x, y) && contrast > least) {
                const float background = best_values(x, y) + lesser(best_contrasts(x, y), 0.0f);
                label = levels(x, y) > background + contrast / 2 + job.log_prior_ratio / contrast ? 255 : 0;
            } else if (job.coarser_labels) {
                label = job.coarser_labels[(area.top + y) / 2 * ((job.width + 1) / 2) + (area.left + x) / 2];
            }
            job.labels[area.index(x, y)] = label;
        });
    }
}
