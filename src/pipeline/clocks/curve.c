#include "pipeline/clocks/curve.h"

#include <math.h>

enum { FEWEST_IN_A_PIECE = 4 }; // of floors, and of ceilings
// Shorter lines fit any noise somewhat better. Where drift changes, each halving gains a factor 4,
// and where a clock was set, one half gains all.
enum { MISFIT_GAIN = 3, MARGIN_GAIN = 2, FEWEST_TO_WIDEN = 16 };

// A view of the bounds in some time.
struct stretch {
    clock_bounds floors, ceilings;
};

// A line, and the times for which it is fitted.
struct fitted {
    struct clock_line line;
    int64_t first, last;
    bool starts_epoch;
};

typedef VEC(struct fitted) fitted_list;

static int64_t line_time(const struct clock_line *line, int64_t ts) {
    double drifted = line->drift * (double)subtract_clamped(ts, line->origin);
    return add_clamped(add_clamped(ts, line->offset), round_clamped(drifted));
}

int64_t curve_time(const clock_curve *curve, int64_t ts) {
    size_t low = 0, high = curve->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(curve->at[middle].from <= ts ? &low : &high) = middle;
    }
    return curve->count ? line_time(&curve->at[low].line, ts) : ts;
}

// Stretches.

static size_t size_of(const struct stretch *s) {
    return s->floors.count + s->ceilings.count;
}

static size_t fewest_of(const struct stretch *s) {
    return MIN(s->floors.count, s->ceilings.count);
}

static clock_bounds take_bounds_until(clock_bounds *bounds, int64_t last) {
    clock_bounds taken = {bounds->at};
    while (taken.count < bounds->count && bounds->at[taken.count].time <= last)
        taken.count++;
    if (taken.count)
        *bounds = (clock_bounds){bounds->at + taken.count, bounds->count - taken.count};
    return taken;
}

static struct stretch take_until(struct stretch *s, int64_t last) {
    return (struct stretch){take_bounds_until(&s->floors, last),
                            take_bounds_until(&s->ceilings, last)};
}

static int64_t first_time(const struct stretch *s) {
    return MIN(s->floors.count ? s->floors.at->time : INT64_MAX,
               s->ceilings.count ? s->ceilings.at->time : INT64_MAX);
}

static int64_t last_time(const struct stretch *s) {
    return MAX(s->floors.count ? vec_last(&s->floors)->time : INT64_MIN,
               s->ceilings.count ? vec_last(&s->ceilings)->time : INT64_MIN);
}

// The start of a long silence near the middle. The curve has the most time to bend there.
static int64_t place_to_cut(struct stretch rest) {
    size_t size = size_of(&rest);
    int64_t best = first_time(&rest);
    double highest = 0;
    while (size_of(&rest) > size / 3) {
        int64_t time = first_time(&rest);
        take_until(&rest, time);
        size_t fewer = MIN(size_of(&rest), size - size_of(&rest));
        double merit = (double)subtract_clamped(first_time(&rest), time) * (double)fewer;
        if (fewer >= size / 3 && merit > highest) {
            highest = merit;
            best = time;
        }
    }
    return best;
}

// Fitting.

static double misfit_of(const struct clock_line *line) {
    return MAX(-line->margin, 0);
}

// A line that only just passes between the bounds is far from the truth in places.
static bool leave_more_room(const struct stretch halves[2], const struct clock_line *whole) {
    for (size_t i = 0; i < 2; i++)
        if (fewest_of(&halves[i]) < FEWEST_TO_WIDEN ||
            fit_clock(&halves[i].floors, &halves[i].ceilings).margin <= MARGIN_GAIN * whole->margin)
            return false;
    return true;
}

// Adds one line or more, and gives their mean misfit.
static double fit_stretch(struct stretch s, fitted_list *lines) {
    struct fitted whole = {fit_clock(&s.floors, &s.ceilings), first_time(&s), last_time(&s)};
    struct stretch halves[2] = {[1] = s};
    halves[0] = take_until(&halves[1], place_to_cut(s));
    size_t count = lines->count;
    if (MIN(fewest_of(&halves[0]), fewest_of(&halves[1])) >= FEWEST_IN_A_PIECE &&
        !whole.line.wants_more_drift &&
        (whole.line.margin < 0 || leave_more_room(halves, &whole.line))) {
        double first = fit_stretch(halves[0], lines), second = fit_stretch(halves[1], lines);
        if (MIN(first, second) * MISFIT_GAIN <= misfit_of(&whole.line))
            return (first + second) / 2;
    }
    lines->count = count;
    *vec_add(lines) = whole;
    return misfit_of(&whole.line);
}

// The lines on either side of a restart hold right up to it. An epoch with no bounds goes on with
// the line before it.
static void fit_epochs(struct stretch rest, const clock_breaks *breaks, fitted_list *lines) {
    for (size_t i = 0; i <= breaks->count; i++) {
        int64_t last = i < breaks->count ? breaks->at[i].last : INT64_MAX;
        struct stretch epoch = take_until(&rest, last);
        size_t first = lines->count;
        if (size_of(&epoch)) {
            fit_stretch(epoch, lines);
            lines->at[first].starts_epoch = true;
            if (first)
                lines->at[first].first = MIN(lines->at[first].first, breaks->at[i - 1].first);
        }
        if (lines->count && size_of(&rest))
            vec_last(lines)->last = last;
    }
}

// Joining.

// Goes straight from the end of one line to the start of the next, which is moved if it would start
// before that.
static struct clock_piece bridge(const struct fitted *from, struct fitted *to) {
    int64_t start = line_time(&from->line, from->last), end = line_time(&to->line, to->first);
    to->line.offset = add_clamped(to->line.offset, MAX(subtract_clamped(start, end), 0));
    double stretching = (double)MAX(subtract_clamped(end, start), 0) /
                        (double)MAX(subtract_clamped(to->first, from->last), 1);
    return (struct clock_piece){from->last,
                                {from->last, subtract_clamped(start, from->last), stretching - 1}};
}

static struct clock_line summary_of(const fitted_list *lines) {
    struct clock_line summary = lines->at->line;
    if (lines->count == 1)
        return summary;
    double drifted = 0, time = 0, worst = 0;
    vec_each (fitted, lines) {
        double length = (double)subtract_clamped(fitted->last, fitted->first) + 1;
        drifted += fitted->line.drift * length;
        time += length;
        worst = MAX(worst, fabs(fitted->line.margin));
        if (!fitted->starts_epoch) // as where a clock was set, at some time between the two
            worst = MAX(worst,
                        fabs((double)subtract_clamped(line_time(&fitted->line, fitted->first),
                                                      line_time(&fitted[-1].line, fitted->first))));
        summary.margin = MIN(summary.margin, fitted->line.margin);
        summary.wants_more_drift |= fitted->line.wants_more_drift;
    }
    summary.drift = drifted / time;
    summary.margin = copysign(worst, summary.margin);
    return summary;
}

static int by_time(const void *a, const void *b, void *context) {
    (void)context;
    const struct clock_bound *first = a, *second = b;
    return COMPARE(first->time, second->time) ?: COMPARE(first->correction, second->correction);
}

struct clock_line fit_curve(clock_bounds *floors, clock_bounds *ceilings,
                            const clock_breaks *breaks, clock_curve *curve) {
    vec_sort(floors, by_time, NULL);
    vec_sort(ceilings, by_time, NULL);
    fitted_list lines = {0};
    fit_epochs((struct stretch){*floors, *ceilings}, breaks, &lines);
    curve->count = 0;
    vec_each (fitted, &lines) {
        if (fitted > lines.at)
            *vec_add(curve) = bridge(fitted - 1, fitted);
        *vec_add(curve) = (struct clock_piece){fitted->first, fitted->line};
    }
    struct clock_line summary = summary_of(&lines);
    vec_deinit(&lines);
    return summary;
}
