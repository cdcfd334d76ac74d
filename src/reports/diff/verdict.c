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

// The first band that is worse beyond noise and by that much, or else BANDS. The total of a run
// that is cut is only a lower bound.
static enum band worse_band(const struct comparison *c, const struct runs *runs, double threshold) {
    for (const enum band *band = BY_WEIGHT; band < BY_WEIGHT + BANDS; band++)
        if (c->changes[*band].has_interval && c->changes[*band].low > 0 &&
            is_above(c, *band, threshold) && !(*band == BAND_TOTAL && runs->is_cut[OLD_SIDE]))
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
    if ((*band = better_band(c)) < BANDS) {
        bool may_be_lost = *band == BAND_TOTAL ? runs->is_cut[NEW_SIDE] : runs->is_lossy[NEW_SIDE];
        return may_be_lost ? VERDICT_INCONCLUSIVE : VERDICT_FASTER;
    }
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
        c->verdict = VERDICT_NEVER_ENDS;
        c->is_regression = isfinite(threshold);
    } else {
        c->verdict = verdict_on_changes(c, runs, threshold, &c->band);
        c->is_regression = worse_band(c, runs, threshold) < BANDS;
        c->is_in_doubt = !c->is_regression && doubtful_band(c, threshold) < BANDS;
    }
    c->is_in_doubt |= c->verdict == VERDICT_INCONCLUSIVE;
}
