#include "reports/diff/compare.h"

#include <math.h>

#include "reports/diff/verdict.h"

enum { LEAST_TO_LEARN_FROM = 5 }; // subjects, before they tell anything about each other's noise
// Of the size of a normal deviate, and how much its estimate is worth against the variance's.
static const double MEDIAN_DEVIATE = 0.6745, MEDIAN_EFFICIENCY = 0.37;
static const double LEAST_VARIANCE = 1e-18; // so that rounding is never a finding

static const struct variance MOST_EXCESS = {0.1 * 0.1, 100};

typedef VEC(double) reals;

static void reals_deinit(reals *values) {
    vec_deinit(values);
}

static int64_t median_duration(reals *values) {
    return round_clamped(median_of(values->at, values->count));
}

static struct side_summary summarize(const figures_by_run *runs, size_t run_count) {
    struct side_summary s = {0};
    SCOPED(reals_deinit) reals p50s = {0}, p99s = {0};
    vec_each (run, runs) {
        s.count += (double)(run->sums.finished + run->sums.unfinished);
        s.failures += (double)run->sums.failures;
        s.unfinished += (double)run->sums.unfinished;
        s.total += (double)run->sums.total;
        s.self += (double)run->sums.self;
        if (run->sums.finished) {
            *vec_add(&p50s) = (double)run->p50;
            *vec_add(&p99s) = (double)run->p99;
        }
    }
    double n = (double)run_count;
    s = (struct side_summary){s.count / n, s.failures / n, s.unfinished / n,
                              s.total / n, s.self / n,     p50s.count > 0};
    if (s.has_durations) {
        s.p50 = median_duration(&p50s);
        s.p99 = median_duration(&p99s);
    }
    return s;
}

// The evidence on one band of one subject, on the band's scale.
struct evidence {
    bool is_known;
    double old_level, shift;
    struct variance within;  // of the shift, from the spread inside the runs
    struct variance between; // of one run's level, from the spread between them
    double weight;           // of the latter in the shift's variance
};

typedef VEC(struct evidence) evidence_list;

static void add_side(struct evidence *e, const figures_by_run *runs, enum band band, double sign) {
    SCOPED(reals_deinit) reals levels = {0};
    struct variance within = {0};
    vec_each (run, runs) {
        if (run->levels[band].is_known) {
            *vec_add(&levels) = run->levels[band].mean;
            within = variance_pool(within, run->levels[band].noise);
        }
    }
    double count = (double)levels.count;
    e->is_known &= count > 0;
    if (count == 0)
        return;
    e->shift += sign * mean_of(levels.at, levels.count);
    within.value = fmax(within.value, LEAST_VARIANCE) / count;
    e->within = sign < 0 ? within : variance_sum(e->within, within);
    e->between = variance_pool(e->between, variance_of(levels.at, levels.count));
    e->between.value = fmax(e->between.value, LEAST_VARIANCE);
    e->weight += 1 / count;
}

// While all runs have as many spans, the total says what the mean does. And most spans never fail.
// Testing those would only widen the other intervals.
static bool is_worth_a_test(const struct subject_runs *subject, enum band band) {
    const struct run_figures *first = NULL;
    bool is_worth = band != BAND_TOTAL && band != BAND_FAILURES;
    for (enum side side = 0; side < SIDES; side++) {
        vec_each (run, &subject->sides[side]) {
            first = first ?: run;
            is_worth |= band == BAND_TOTAL ? run->sums.finished != first->sums.finished
                                           : run->sums.failures > 0;
        }
    }
    return is_worth;
}

static struct evidence weigh(const struct subject_runs *subject, enum band band) {
    struct evidence e = {.is_known = is_worth_a_test(subject, band)};
    add_side(&e, &subject->sides[OLD_SIDE], band, -1);
    e.old_level = -e.shift;
    add_side(&e, &subject->sides[NEW_SIDE], band, 1);
    return e;
}

// A few runs say little about one subject's spread, so the others' counts too. Subjects may well
// share their noise, so together they count for no more than its own does.
static void share_spreads(evidence_list *all) {
    VEC(struct variance) spreads = {0};
    vec_each (e, all)
        if (e->is_known && e->between.freedom)
            *vec_add(&spreads) = e->between;
    if (spreads.count >= LEAST_TO_LEARN_FROM) {
        struct variance prior = variance_prior(spreads.at, spreads.count);
        vec_each (e, all) {
            struct variance shared = {prior.value, fmin(prior.freedom, e->between.freedom)};
            e->between = variance_pool(e->between, shared);
        }
    }
    vec_deinit(&spreads);
}

// What the subjects that moved one way show of noise that is not seen inside a run.
static struct variance excess_one_way(const evidence_list *all, double sign) {
    SCOPED(reals_deinit) reals shifts = {0}, expected = {0};
    vec_each (e, all) {
        if (e->is_known && e->within.freedom && e->shift * sign >= 0) {
            *vec_add(&shifts) = fabs(e->shift);
            *vec_add(&expected) = e->within.value;
        }
    }
    if (shifts.count < LEAST_TO_LEARN_FROM)
        return (struct variance){0};
    double seen = pow(median_of(shifts.at, shifts.count) / MEDIAN_DEVIATE, 2);
    return (struct variance){fmax(seen - median_of(expected.at, expected.count), 0),
                             MEDIAN_EFFICIENCY * (double)all->count};
}

// Noise goes both ways, and a real change mostly one. So the lesser of the two is noise, up to
// what is credible.
static struct variance excess_noise(const evidence_list *all) {
    struct variance faster = excess_one_way(all, -1), slower = excess_one_way(all, 1);
    struct variance lesser = faster.value < slower.value ? faster : slower;
    return lesser.value < MOST_EXCESS.value ? lesser : MOST_EXCESS;
}

// It has no degrees of freedom if there is no telling. A few runs may well have equal counts of
// failures, so their spread does not replace what a count has by itself.
static struct variance noise_of(const struct evidence *e, enum band band, struct variance excess) {
    struct variance between = {e->between.value * e->weight, e->between.freedom};
    if (between.freedom)
        return band == BAND_FAILURES && between.value < e->within.value ? e->within : between;
    return excess.value ? variance_sum(e->within, excess) : e->within;
}

static double share_at(double level) {
    return pow(sin(fmin(fmax(level, 0), M_PI) / 2), 2);
}

static double as_percent(const struct evidence *e, enum band band, double margin) {
    double shift = e->shift + margin;
    return 100 * (band == BAND_FAILURES ? share_at(e->old_level + shift) - share_at(e->old_level)
                                        : expm1(shift));
}

// The tests share the chance of a false finding equally (Bonferroni).
static struct change change_of(const struct evidence *e, enum band band, struct variance excess,
                               size_t tests) {
    struct variance noise = noise_of(e, band, excess);
    if (!e->is_known || !noise.freedom)
        return (struct change){e->is_known, false, as_percent(e, band, 0)};
    double chance = (1 - CONFIDENCE_PERCENT / 100.0) / (double)tests;
    double margin = student_t(chance, noise.freedom) * sqrt(noise.value);
    return (struct change){true, true, as_percent(e, band, 0), as_percent(e, band, -margin),
                           as_percent(e, band, margin)};
}

static void find_changes(evidence_list evidence[BANDS], comparisons *all) {
    size_t tests = 0;
    for (enum band band = 0; band < BANDS; band++)
        vec_each (e, &evidence[band])
            tests += e->is_known && (e->within.freedom || e->between.freedom);
    for (enum band band = 0; band < BANDS; band++) {
        share_spreads(&evidence[band]);
        struct variance excess = excess_noise(&evidence[band]);
        for (size_t i = 0; i < evidence[band].count; i++)
            all->at[i].changes[band] = change_of(&evidence[band].at[i], band, excess, tests);
    }
}

static int by_importance(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE(is_finding(b), is_finding(a))
               ?: COMPARE(fabs(time_lost(b)), fabs(time_lost(a)))
                      ?: strcmp(((const struct comparison *)a)->name,
                                ((const struct comparison *)b)->name);
}

void compare_runs(const struct runs *runs, double threshold, comparisons *out) {
    evidence_list evidence[BANDS] = {0};
    vec_each (subject, &runs->figures) {
        if (!subject->sides[OLD_SIDE].count && !subject->sides[NEW_SIDE].count)
            continue;
        struct buffer name = {0};
        subject_format(&name, runs, subject - runs->figures.at);
        struct comparison c = {buffer_string(&name)};
        for (enum side side = 0; side < SIDES; side++)
            c.sides[side] = summarize(&subject->sides[side], runs->counts[side]);
        for (enum band band = 0; band < BANDS; band++)
            *vec_add(&evidence[band]) = weigh(subject, band);
        *vec_add(out) = c;
    }
    find_changes(evidence, out);
    vec_each (c, out)
        give_verdict(c, runs, threshold);
    vec_sort(out, by_importance, NULL);
    for (enum band band = 0; band < BANDS; band++)
        vec_deinit(&evidence[band]);
}

void comparisons_deinit(comparisons *all) {
    vec_each (c, all)
        free(c->name);
    vec_deinit(all);
}
