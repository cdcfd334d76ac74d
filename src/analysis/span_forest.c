#include "analysis/span_forest.h"

typedef VEC(int64_t) time_list;

// Where those inside spans[last] begin. Most have few, so the search starts near.
static size_t first_inside(const struct forest_span *spans, size_t last) {
    size_t high = last, step = 1;
    for (; step <= high && spans[high - step].end > spans[last].start; step *= 2)
        high -= step;
    for (size_t low = high - MIN(step - 1, high); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (spans[middle].end > spans[last].start)
            high = middle;
        else
            low = middle + 1;
    }
    return high;
}

// Summaries.

// Leaves only the outermost of the first `count`, and gives how many those are.
static size_t keep_outermost(struct forest_span *spans, size_t count) {
    size_t first = count;
    for (size_t end = count; end;) {
        struct forest_span outer = spans[end - 1];
        size_t inside = first_inside(spans, end - 1);
        outer.is_summary |= inside < end - 1;
        spans[--first] = outer;
        end = inside;
    }
    memmove(spans, spans + first, (count - first) * sizeof *spans);
    return count - first;
}

static int ascending(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

// Joins neighbours that have one parent, and are together no longer than that share of their age.
static size_t join(struct forest_span *spans, size_t count, const time_list *parents, int64_t now,
                   int64_t share) {
    size_t kept = 1, parent = 0;
    for (const struct forest_span *next = spans + 1; next < spans + count; next++) {
        struct forest_span *last = &spans[kept - 1];
        while (parent < parents->count && parents->at[parent] <= last->start)
            parent++;
        if ((parent < parents->count && parents->at[parent] < next->end) ||
            subtract_clamped(next->end, last->start) > subtract_clamped(now, last->start) / share)
            spans[kept++] = *next;
        else
            *last =
                (struct forest_span){last->start, next->end,
                                     add_clamped(last->covered, next->covered), .is_summary = true};
    }
    return kept;
}

static NOINLINE void summarize_older_half(struct span_forest *f) {
    struct forest_span *spans = f->spans.at;
    size_t half = f->spans.count / 2, newer = f->spans.count - half;
    time_list parents = {0};
    for (size_t i = half; i < f->spans.count; i++)
        if (spans[i].start < spans[half - 1].end)
            *vec_add(&parents) = spans[i].start;
    vec_each (begin, &f->open)
        *vec_add(&parents) = begin->start;
    vec_sort(&parents, ascending, NULL);
    size_t kept = keep_outermost(spans, half);
    for (size_t share = half / 8; share && kept > half / 2; share /= 2)
        kept = join(spans, kept, &parents, vec_last(&f->spans)->end, (int64_t)share);
    memmove(spans + kept, spans + half, newer * sizeof *spans);
    f->spans.count = kept + newer;
    f->least_limit = f->spans.count + f->spans.count / 4;
    vec_deinit(&parents);
}

// Takes off what lies after `ts`, and gives how much of that was covered.
static int64_t split(struct forest_span *summary, int64_t ts) {
    double share = (double)subtract_clamped(summary->end, ts) /
                   (double)subtract_clamped(summary->end, summary->start);
    int64_t taken = round_clamped((double)summary->covered * share);
    summary->covered -= taken;
    summary->end = ts;
    return taken;
}

// Adding.

static bool holds(const struct forest_span *outer, const struct forest_span *inner,
                  int64_t rounding) {
    return outer->start <= inner->start && inner->start < outer->end &&
           inner->end <= add_clamped(outer->end, outer->start < inner->start ? rounding : 0);
}

static bool is_same(const struct forest_span *a, const struct forest_span *b) {
    return a->start == b->start && a->end == b->end;
}

// Passes over those that are after the span or around it, and gives the place that follows the
// rest.
static size_t find_place(const struct span_forest *f, struct forest_span *span, int64_t rounding,
                         const struct forest_span **parent) {
    size_t place = f->spans.count;
    while (place) {
        const struct forest_span *other = &f->spans.at[place - 1];
        if (other->start >= span->end) {
            place = first_inside(f->spans.at, place - 1);
        } else if (holds(other, span, span->is_complete ? rounding : 0) &&
                   (span->is_complete || !is_same(other, span))) {
            span->end = MIN(span->end, other->end);
            *parent = other;
            place--;
        } else {
            break;
        }
    }
    return place;
}

struct forest_place forest_add(struct span_forest *f, struct forest_span span,
                               struct forest_rules rules) {
    if (span.end <= span.start)
        return (struct forest_place){0};
    const struct forest_span *parent = NULL;
    size_t place = find_place(f, &span, rules.rounding, &parent);
    span.covered = subtract_clamped(span.end, span.start);
    if (unlikely(parent && parent->is_summary))
        return (struct forest_place){span.covered, .is_estimate = true};
    struct forest_place found = {span.covered, parent, parent ? parent->class : 0};
    for (size_t end = place; end && f->spans.at[end - 1].end > span.start;) {
        struct forest_span *inner = &f->spans.at[end - 1];
        if (likely(holds(&span, inner, rules.rounding))) {
            found.self -= inner->covered - MAX(subtract_clamped(inner->end, span.end), 0);
        } else if (inner->is_summary && inner->end <= span.end) {
            found.self -= split(inner, span.start);
            found.is_estimate = true;
        } else if (span.is_complete) {
            return (struct forest_place){span.covered, .is_estimate = inner->is_summary};
        }
        end = first_inside(f->spans.at, end - 1);
    }
    size_t later = f->spans.count - place;
    struct forest_span *room = vec_add(&f->spans) - later;
    if (later)
        memmove(room + 1, room, later * sizeof *room);
    *room = span;
    if (unlikely(f->spans.count >= MAX(rules.limit, f->least_limit)))
        summarize_older_half(f);
    found.self = MAX(found.self, 0);
    return found;
}

void forest_deinit(struct span_forest *f) {
    vec_deinit(&f->spans);
    vec_deinit(&f->open);
    f->least_limit = 0;
}
