// What is counted of a blob, and what follows from it.
#pragma once
#include "adaptive/job.cuh"

constexpr int BLOB_TALLY = 14;  // ints of a Tally
constexpr int VOTE_STEPS = 64;  // the ghost vote of a face whose edge is in the model alone
constexpr int GHOST = 20;       // FORGET, and a bit that no host overrules

struct Tally {
    int host;  // the blob that it lies in or beside, as `host_key` gives it; 0 for none
    int area, far, known, proven;
    int kept, lost;         // within the outline
    int outline, by_solid;  // cells; by_solid is the part of a shade's outline that touches a solid blob
    int fails, moved;       // on the rest of the outline
    int faces, sharp,
        ghost;  // the outline's sides toward unchanged cells, the sharp ones, and their ghost votes

    INLINE bool keeps_texture() const {
        return kept > KEPT_RATIO * lost + TEXTURE_SHARE * area + TEXTURE_CELLS;
    }
    INLINE bool loses_texture() const {
        return lost > LOST_RATIO * kept + TEXTURE_SHARE * area + TEXTURE_CELLS;
    }
};

static_assert(sizeof(Tally) == 4 * BLOB_TALLY && (GHOST & 15) == flag(FORGET), "");

// The flags of `rulings` for a blob of class SOLID or SHADE.
INLINE int verdict_of(const AdaptiveJob& job, int kind, const Tally& blob) {
    const bool unsettled = job.scene[UNSETTLED] > 0, shock = job.scene[SHOCK] != 0;
    const int open = blob.outline - blob.by_solid, nothing = flag(SHADOW, kind == SHADE);
    if (blob.area < job.min_area) return nothing;
    const bool edge_in_model = blob.ghost > VOTE_STEPS * GHOST_EDGES * (blob.faces + GHOST_FACES);
    if (edge_in_model && blob.moved < GHOST_STILL * open && !shock) return GHOST;

    const bool failing = blob.fails > FAIL_SHARE * blob.outline || blob.far > FAR_SHARE * blob.area;
    // Shade that has a sharp outline all round, or hides the texture, is a plain object.
    const float sharp_share = 2 * blob.known > blob.area ? SHARP_KNOWN : SHARP_SHARE;
    const bool hiding = blob.loses_texture() && blob.lost > LOST_SHARE * blob.area;
    const bool plain =
        (blob.sharp > sharp_share * blob.faces || hiding) && blob.area > PLAIN_AREAS * job.min_area;
    const bool light = !(kind == SOLID ? failing : plain) || blob.keeps_texture();

    const bool proven = blob.proven > PROVEN_SHARE * blob.area, moving = blob.moved > MOVED_SHARE * open;
    if (light) return unsettled && !proven ? flag(FORGET) : nothing;
    if (!unsettled) return proven || moving ? flag(OBJECT) : nothing;
    const bool known = blob.known > greater(float(job.min_area), KNOWN_SHARE * blob.area);
    return flag(OBJECT, known || moving) | flag(shock ? WAIT : FORGET);
}

// Whether a hole, a speck or a patch of shade is a part of its host.
INLINE bool belongs_to(int kind, const Tally& part, const Tally& host) {
    if (kind != SHADE) return part.area < HOLE_SHARE * host.area;
    return !part.keeps_texture() &&
           part.by_solid > (part.loses_texture() ? TOUCHING_SHARE : ENCLOSED_SHARE) * part.outline;
}
