#include "reports/top.h"

#include <math.h>

#include "base/quantile.h"
#include "reports/gather.h"
#include "reports/top_functions.h"

enum { CHUNK_VALUES = 256 }; // a name's durations go to the spool this many at a time
enum { FUNCTIONS_AFTER_SPANS = 20 };

struct name_summary {
    uint32_t name;
    int64_t finished, unfinished, failures, total, self, max;
    VEC(int64_t) recent;
    VEC(uint64_t) chunks; // offsets in the spool
};

struct timed_span {
    int64_t start, inner;
    bool failed;
};

enum { NOT_SHOWN = UINT32_MAX };

struct top {
    struct catalog *catalog;
    const struct selection *selection;
    VEC(struct name_summary) names;
    VEC(uint32_t) place_of_class, place_of_name; // one more than the index
    VEC(struct timed_track { VEC(struct timed_span) open; }) tracks;
    struct spool durations;
    struct profile profile; // of all but spans
    struct class_test profiled;
};

static NOINLINE uint32_t place_class(struct top *top, const struct event_class *class) {
    if (!selection_takes_name(top->selection, top->catalog, class->name, class->category))
        return NOT_SHOWN;
    uint32_t *place = vec_slot(&top->place_of_name, class->name);
    if (!*place) {
        *vec_add(&top->names) = (struct name_summary){.name = class->name};
        *place = top->names.count;
    }
    return *place;
}

// NULL if the class is not shown.
static struct name_summary *summary_of(struct top *top, uint32_t class) {
    uint32_t *place = vec_slot(&top->place_of_class, class);
    if (unlikely(!*place))
        *place = place_class(top, &top->catalog->classes.at[class]);
    return *place == NOT_SHOWN ? NULL : &top->names.at[*place - 1];
}

static void add_duration(struct top *top, struct name_summary *summary, int64_t dur,
                         int64_t inner) {
    summary->finished++;
    summary->total = add_clamped(summary->total, dur);
    summary->self = add_clamped(summary->self, dur - inner);
    summary->max = MAX(summary->max, dur);
    *vec_add(&summary->recent) = dur;
    if (summary->recent.count < CHUNK_VALUES)
        return;
    *vec_add(&summary->chunks) =
        spool_append(&top->durations, summary->recent.at, CHUNK_VALUES * sizeof dur);
    summary->recent.count = 0;
}

static void add_end(struct top *top, struct timed_track *track, const struct event *end) {
    const struct timed_span *span = &track->open.at[--track->open.count];
    bool is_finished = !(end->flags & EVENT_UNFINISHED);
    int64_t dur = is_finished ? subtract_clamped(end->ts, span->start) : span->inner;
    if (track->open.count)
        vec_last(&track->open)->inner = add_clamped(vec_last(&track->open)->inner, dur);
    struct name_summary *summary = summary_of(top, end->class);
    if (!summary)
        return;
    summary->failures += span->failed || event_result(end);
    if (is_finished)
        add_duration(top, summary, dur, span->inner);
    else
        summary->unfinished++;
}

static void add_event(struct top *top, const struct event *event) {
    bool is_empty_span = event->kind == EVENT_INSTANT && event->flags & EVENT_WAS_COMPLETE;
    struct timed_track *track = vec_slot(&top->tracks, event->track);
    if (event->kind == EVENT_BEGIN || is_empty_span)
        *vec_add(&track->open) = (struct timed_span){event->ts, 0, event_result(event) != 0};
    if (event->kind == EVENT_END || is_empty_span)
        add_end(top, track, event);
    else if (unlikely(event->kind == EVENT_SAMPLE || event->kind == EVENT_HEAP) &&
             class_test_takes(&top->profiled, top->catalog, event->class))
        profile_add(&top->profile, event);
}

static void put_percentile(struct grid *out, int64_t *durations, size_t count, double percent) {
    struct quantile q = quantile_of(durations, count, percent);
    grid_duration(out, add_clamped(q.below, llround((double)(q.above - q.below) * q.fraction)));
}

static bool put_spread(struct top *top, const struct name_summary *summary, struct grid *out,
                       struct error *err) {
    SCOPED(scratch_deinit) struct scratch memory = {0};
    if (!scratch_init(&memory, summary->finished * sizeof(int64_t), err))
        return false;
    int64_t *next = memory.at;
    vec_each (offset, &summary->chunks) {
        spool_read(&top->durations, next, CHUNK_VALUES * sizeof *next, *offset);
        next += CHUNK_VALUES;
    }
    memcpy(next, summary->recent.at, summary->recent.count * sizeof *next);
    put_percentile(out, memory.at, summary->finished, 50);
    put_percentile(out, memory.at, summary->finished, 99);
    grid_duration(out, summary->max);
    return spool_ok(&top->durations, err);
}

static int by_total(const void *a_, const void *b_, void *catalog) {
    const struct name_summary *a = a_, *b = b_;
    return a->total != b->total
               ? COMPARE(b->total, a->total)
               : strcmp(catalog_text(catalog, a->name).at, catalog_text(catalog, b->name).at);
}

static bool write_rows(struct top *top, struct grid *out, struct error *err) {
    static const char *const COLUMNS[] = {"name", "count", "total",    "self",      "p50",
                                          "p99",  "max",   "failures", "unfinished"};
    enum { SPREAD_COLUMNS = 3 };
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
        grid_add_column(out, COLUMNS[i]);
    vec_sort(&top->names, by_total, top->catalog);
    vec_each (summary, &top->names) {
        grid_text(out, catalog_text(top->catalog, summary->name));
        grid_integer(out, summary->finished + summary->unfinished);
        grid_duration(out, summary->total);
        grid_duration(out, summary->self);
        if (summary->finished && !put_spread(top, summary, out, err))
            return false;
        for (int i = 0; i < SPREAD_COLUMNS && !summary->finished; i++)
            grid_null(out);
        grid_integer(out, summary->failures);
        grid_integer(out, summary->unfinished);
    }
    grid_finish(out);
    return true;
}

static bool write_tables(struct top *top, struct grid *out, struct error *err) {
    profile_finish(&top->profile);
    enum measure measure = profile_default_measure(&top->profile);
    bool has_spans = top->names.count, has_functions = measure != MEASURES;
    if ((has_spans || !has_functions) && !write_rows(top, out, err))
        return false;
    if (!has_functions || (has_spans && out->style != GRID_TEXT))
        return true;
    SCOPED(call_tree_deinit) struct call_tree tree = {0};
    call_tree_add(&tree, &top->profile, measure);
    call_tree_finish(&tree);
    report_functions(&tree, measure, has_spans ? FUNCTIONS_AFTER_SPANS : SIZE_MAX, out);
    return true;
}

static void top_deinit(struct top *top) {
    vec_each (summary, &top->names) {
        vec_deinit(&summary->recent);
        vec_deinit(&summary->chunks);
    }
    vec_each (track, &top->tracks)
        vec_deinit(&track->open);
    vec_deinit(&top->names);
    vec_deinit(&top->tracks);
    vec_deinit(&top->place_of_class);
    vec_deinit(&top->place_of_name);
    spool_deinit(&top->durations);
    profile_deinit(&top->profile);
    class_test_deinit(&top->profiled);
}

bool report_top(struct reader *events, struct catalog *catalog, const struct selection *selection,
                struct grid *out, struct error *err) {
    SCOPED(top_deinit)
    struct top top = {catalog, selection, .profile = {catalog}, .profiled = {selection}};
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && batch.events.count)
        vec_each (event, &batch.events)
            add_event(&top, event);
    return !err->failed && spool_ok(&top.durations, err) && write_tables(&top, out, err);
}
