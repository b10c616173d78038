// Marks the objects, and learns the background around them. One thread owns one cell.
#include "adaptive/job.cuh"

KERNEL(learn, AdaptiveJob) {
    const Area area(block, job.width, job.height);
    const int ticks = int(job.scene[TICKS]);
    const bool blank = job.scene[BLANK] != 0;
    const float misfit = job.scene[MISFIT], learning = job.rate != 0;
    const float young = 1.0f / (job.learned + 1);  // a young model is the plain mean of its frames
    const float usual_rate = greater(greater(share_in(job.seconds, LEARN_SECONDS), young),
                                     lesser(MISFIT_RATE * (misfit - 1), 0.5f));
    const float forget_rate = greater(usual_rate, share_in(job.seconds, FORGET_SECONDS));
    const float noise_rate = learning * greater(share_in(job.seconds, NOISE_SECONDS), young);
    const float under_rate = learning * greater(NOISE_UNDER * share_in(job.seconds, NOISE_SECONDS), young);
    const float noise_clip = NOISE_CLIP * (job.learned < YOUNG_FRAMES ? misfit : 1.0f);
    const float follow = job.scene[SHOCK] ? 1.0f : share_in(job.seconds, RECENT_SECONDS);
    const u8* hold = job.hold ? job.hold : job.watched;  // a load that is always safe vectorises
    const int holding = job.hold != nullptr;

    each_in(area, PHASE(int x, int y) {
        const int index = area.index(x, y);
        const int verdict = job.verdicts[(area.top + y) * 32 * words_in_row(job) + area.left + x];
        const int old_age = job.age[index], history = job.history[index];
        const auto is = PHASE(int place) { return (verdict & flag(place)) != 0; };
        const float frame = grey_at(job, job.cells, index);
        const bool held = hold[index] & holding, blind = blank & is_blind(frame);
        const bool guarded = is(GUARDED) | is(WAIT), safe = (is(GUARDED) & is(NEAR_PROVEN)) | is(WAIT);

        // Age falls faster than it rises, so a busy road is never absorbed.
        const int stayed = history & flag(GUARDED) ? ticks : 0;
        const int older = lesser(old_age + stayed, held ? ABSORB_TICKS : 2 * ABSORB_TICKS);
        const int age = blind ? old_age : guarded ? older : greater(old_age - AGE_FALL * ticks, 0);
        const bool absorbed = guarded & (age > ABSORB_TICKS);
        const bool proven = is(GUARDED) & (((verdict | history) & flag(PROVEN)) != 0);
        job.age[index] = age;
        job.marked[index] = is(OBJECT) & job.watched[index] & !absorbed;
        job.history[index] =
            blind ? history : flag(GUARDED, guarded) | (verdict & flag(NEAR_PROVEN)) | flag(PROVEN, proven);

        const float shaded = is(SHADOW) ? SHADOW_RATE : 1.0f;
        const float open_rate = is(FORGET) ? forget_rate : shaded * usual_rate;
        const float own_rate = absorbed  ? forget_rate
                               : safe    ? 0.0f
                               : guarded ? UNPROVEN_RATE * usual_rate
                                         : open_rate;
        const float rate = held | blind ? 0.0f : job.rate >= 0 ? job.rate : own_rate;
        float stirred = 0;
        UNROLL for (int c = 0; c < CHANNELS; ++c) {
            const int at = c * plane_size(job) + index;
            const float expected = job.expected[at], step = rate * (job.cells[at] - expected);
            job.background[at] +=
                STOPS_PER_RATIO * fast_divide(step, expected + BLACK + step / 2);  // about log2
            const float recent = job.recent[at], change = job.cells[at] - recent;
            job.recent[at] = u8(int(recent + follow * change + ROUND_UP));
            stirred += change * (1.0f / CHANNELS);
        }

        // Under an object, only the part of the difference that changes from frame to frame is noise.
        const float restless =
            guarded ? lesser(fast_divide(square(stirred), job.squares[index] + 0.01f), 1.0f) : 1.0f;
        const float share = held | blind ? 0.0f : guarded ? under_rate : shaded * noise_rate;
        const float to_model = fast_divide(1.0f, job.gains[index]);
        UNROLL for (int kind = 0; kind < KINDS; ++kind) {
            const int at = kind * plane_size(job) + index;
            const float noise = unpack_variance(job.noise[at]);
            const float seen = lesser(restless * job.squares[at], noise_clip * job.limits[at]) * to_model;
            job.noise[at] = pack_variance(noise + share * (seen - noise));
        }
    });
}
