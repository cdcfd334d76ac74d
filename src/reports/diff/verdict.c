#include "reports/diff/verdict.h"

#include <math.h>

// Failures come first, since they can make a span quick.
static const enum band BY_WEIGHT[BANDS] = {BAND_FAILURES, BAND_TYPICAL, BAND_TAIL, BAND_MEAN,
                                           BAND_TOTAL};

// Whether the best estimate is.
static bool is_above(const struct comparison *c, enum band band, double threshold) {
    const struct side_summary *old = &c->sides[OLD_SIDE], *new = &c->sides[NEW_SIDE];
    if (band != BAND_FAILURES)
        return c->changes[band].is_known && c->changes[band].percent > threshold;
    return isfinite(threshold) &&
           new->failures / new->count > old->failures / old->count *(1 + threshold / 100);
}

// Of a side's spans, the share whose durations are known. The other side tells how many there were.
static double share_seen(const struct comparison *c, const struct runs *runs, enum side side) {
    const struct side_summary *own = &c->sides[side];
    double all = fmax(c->sides[OLD_SIDE].count, c->sides[NEW_SIDE].count);
    return runs->is_lossy[side] ? (own->count - own->unfinished) / all : 1;
}

// Lost spans are no fair sample: a loss takes the long ones, and those of busy spells. Any of them
// may have made the old tail or mean, and the total of a run that is cut is only a lower bound.
// Otherwise they get the benefit of their share, which is the most that they can take off a mean.
static bool loss_explains_rise(const struct comparison *c, const struct runs *runs, enum band band,
                               double threshold) {
    if (band == BAND_FAILURES || band == BAND_TOTAL)
        return band == BAND_TOTAL && runs->is_cut[OLD_SIDE];
    double old = share_seen(c, runs, OLD_SIDE), both = old * share_seen(c, runs, NEW_SIDE);
    return (old < 1 && band != BAND_TYPICAL) ||
           (both < 1 && (100 + c->changes[band].percent) * both <= 100 + threshold);
}

static bool loss_explains_fall(const struct comparison *c, const struct runs *runs,
                               enum band band) {
    if (band == BAND_TOTAL)
        return runs->is_cut[NEW_SIDE];
    return runs->is_lossy[NEW_SIDE] ||
           100 + c->changes[band].percent > 100 * share_seen(c, runs, OLD_SIDE);
}

static bool has_risen(const struct comparison *c, enum band band) {
    return c->changes[band].has_interval && c->changes[band].low > 0;
}

// The first band that is worse beyond noise and losses, and by that much, or else BANDS.
static enum band worse_band(const struct comparison *c, const struct runs *runs, double threshold) {
    for (const enum band *band = BY_WEIGHT; band < BY_WEIGHT + BANDS; band++)
        if (has_risen(c, *band) && is_above(c, *band, threshold) &&
            !loss_explains_rise(c, runs, *band, threshold))
            return *band;
    return BANDS;
}

static enum band better_band(const struct comparison *c) {
    for (const enum band *band = BY_WEIGHT; band < BY_WEIGHT + BANDS; band++)
        if (c->changes[*band].has_interval && c->changes[*band].high < 0)
            return *band;
    return BANDS;
}

// The other bands' intervals are nearly always wide, so it takes their estimates to raise a doubt.
static enum band doubtful_band(const struct comparison *c, double threshold) {
    if (c->changes[BAND_TYPICAL].has_interval && c->changes[BAND_TYPICAL].high > threshold)
        return BAND_TYPICAL;
    enum band band = 0;
    while (band < BANDS && !is_above(c, band, threshold))
        band++;
    return band;
}

static enum verdict verdict_on_changes(const struct comparison *c, const struct runs *runs,
                                       double threshold, enum band *band) {
    if ((*band = worse_band(c, runs, threshold)) < BANDS ||
        (*band = worse_band(c, runs, 0)) < BANDS)
        return VERDICT_SLOWER;
    for (*band = 0; *band < BANDS; ++*band)
        if (has_risen(c, *band))
            return VERDICT_INCONCLUSIVE;
    if ((*band = better_band(c)) < BANDS)
        return loss_explains_fall(c, runs, *band) ? VERDICT_INCONCLUSIVE : VERDICT_FASTER;
    if (c->changes[BAND_TYPICAL].has_interval && (*band = doubtful_band(c, threshold)) < BANDS)
        return VERDICT_INCONCLUSIVE;
    *band = BAND_TYPICAL;
    return c->changes[BAND_TYPICAL].has_interval ? VERDICT_NOISE : VERDICT_TOO_FEW;
}

void give_verdict(struct comparison *c, const struct runs *runs, double threshold) {
    const struct side_summary *old = &c->sides[OLD_SIDE], *new = &c->sides[NEW_SIDE];
    if (!old->count) {
        c->verdict = VERDICT_NEW;
    } else if (!new->count) {
        c->verdict = runs->is_lossy[NEW_SIDE] ? VERDICT_INCONCLUSIVE : VERDICT_GONE;
    } else if (!old->unfinished && !new->has_durations) {
        // A loss leaves what was open unfinished, though it may well have ended.
        c->verdict = runs->is_lossy[NEW_SIDE] ? VERDICT_INCONCLUSIVE : VERDICT_NEVER_ENDS;
        c->is_regression = c->verdict == VERDICT_NEVER_ENDS && isfinite(threshold);
    } else {
        c->verdict = verdict_on_changes(c, runs, threshold, &c->band);
        c->is_regression = worse_band(c, runs, threshold) < BANDS;
        c->is_in_doubt = !c->is_regression && doubtful_band(c, threshold) < BANDS;
    }
    c->is_in_doubt |= c->verdict == VERDICT_INCONCLUSIVE;
}
