#include "pipeline/clocks/happens_before.h"

#include <math.h>

#include "pipeline/clocks/align.h"
#include "pipeline/nest.h"
#include "pipeline/order.h"
#include "store/spans.h"

static const struct diagnostic UNPAIRED_EVENTS = {
    "unpaired_named_events", SEVERITY_INFO,
    "events of --message and --pulse that have no one partner in another trace"};

// An event that the user has named.
struct mark {
    uint64_t key;
    struct moment moment;
    bool is_received;
};

struct prescan {
    struct clock_sync *clock_sync;
    const struct diagnostics *diagnostics; // of the reading
    struct store store;
    happens_before_list found;
    VEC(struct mark) marks;
    struct laps {
        size_t count;
        double time;
    } laps; // between marks of one key that were paired
};

static struct moment begin_of(const struct store *store, uint32_t span) {
    return (struct moment){span_get(store, SPAN_TS, span),
                           store->catalog->tracks.at[span_get(store, SPAN_TRACK, span)].source};
}

static bool is_timed(const struct prescan *s, struct moment moment) {
    return moment.source < s->clock_sync->clocks.count &&
           s->clock_sync->clocks.at[moment.source].first_sharer;
}

static void add(struct prescan *s, struct moment earlier, struct moment later,
                enum happens_before_kind kind) {
    if (earlier.source != later.source && is_timed(s, earlier) && is_timed(s, later))
        *vec_add(&s->found) = (struct happens_before){earlier, later, kind};
}

// Parents and children.

static void add_child(struct prescan *s, uint32_t parent, uint32_t child) {
    const struct store *store = &s->store;
    struct moment outer = begin_of(store, parent), inner = begin_of(store, child);
    add(s, outer, inner, PRECEDES_AS_PARENT);
    int64_t outer_dur = span_get(store, SPAN_DUR, parent);
    int64_t inner_dur = span_get(store, SPAN_DUR, child);
    // A parent that failed may have given up waiting.
    if (inner_dur < 0 || inner_dur >= outer_dur || span_get(store, SPAN_RESULT, parent))
        return;
    outer.ts = add_clamped(outer.ts, outer_dur);
    inner.ts = add_clamped(inner.ts, inner_dur);
    add(s, inner, outer, PRECEDES_AS_REPLY);
}

// Named events.

// Formats put their own word before an argument's name, as in `debug.name`.
static bool find_key(const struct store *store, uint32_t span, const char *name, uint64_t *key) {
    const struct table *args = &store->tables[TABLE_ARGS];
    int64_t set = span_get(store, SPAN_ARG_SET, span);
    for (int64_t row = set; set && row <= args->rows && table_get(args, ARG_SET, row) == set;
         row++) {
        struct text full =
            catalog_text(store->catalog, store->arg_keys.at[table_get(args, ARG_KEY, row)].name);
        size_t before = full.size - strlen(name);
        if (!text_ends_with(full, name) || (before && full.at[before - 1] != '.'))
            continue;
        int64_t type = table_get(args, ARG_TYPE, row), value = table_get(args, ARG_VALUE, row);
        *key = type == TYPE_STRING || type == TYPE_BYTES ? hash_text(store_text(store, value))
                                                         : (uint64_t)value;
        return true;
    }
    return false;
}

static int by_key_and_place(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct mark *a = a_, *b = b_;
    return COMPARE(a->key, b->key) ?: COMPARE(a->is_received, b->is_received)
                                      ?: COMPARE(a->moment.source, b->moment.source)
                                         ?: COMPARE(a->moment.ts, b->moment.ts);
}

static void find_marks(struct prescan *s, const struct named_events *named) {
    const struct store *store = &s->store;
    uint32_t sent = string_pool_find(&store->catalog->strings, text_of(named->sent));
    uint32_t received = string_pool_find(&store->catalog->strings, text_of(named->received));
    s->marks.count = 0;
    for (uint32_t row = 1; row <= store->tables[TABLE_SPANS].rows; row++) {
        uint32_t name = store->catalog->classes.at[span_get(store, SPAN_CLASS, row)].name;
        uint64_t key = 0;
        if (name && (name == sent || name == received) &&
            (!named->key || find_key(store, row, named->key, &key)))
            *vec_add(&s->marks) = (struct mark){key, begin_of(store, row), name == received};
    }
    vec_sort(&s->marks, by_key_and_place, NULL);
}

// Marks of one key, one role and one source, in order of time.
struct mark_run {
    const struct mark *at;
    size_t count;
};

static struct mark_run run_from(const struct prescan *s, const struct mark *first, uint64_t key) {
    struct mark_run run = {first, 0};
    while (first + run.count < s->marks.at + s->marks.count && first[run.count].key == key &&
           first[run.count].is_received == first->is_received &&
           first[run.count].moment.source == first->moment.source)
        run.count++;
    return run;
}

// `first` is the first run of the key. None if it could be from more than one source.
static struct mark_run sender_of(const struct prescan *s, struct mark_run first,
                                 struct mark_run received) {
    struct mark_run found = {0};
    for (struct mark_run run = first; !run.at->is_received;
         run = run_from(s, run.at + run.count, first.at->key)) {
        if (run.at->moment.source == received.at->moment.source)
            continue;
        if (found.count)
            return (struct mark_run){0};
        found = run;
    }
    return found;
}

// A key that comes up again is paired in order, if both sides have it equally often. Gives how many
// were received and could not be paired.
static uint64_t pair_marks(struct prescan *s, bool is_pulse) {
    uint64_t unpaired = 0;
    struct mark_run first = {0};
    for (size_t next = 0; next < s->marks.count;) {
        struct mark_run run = run_from(s, &s->marks.at[next], s->marks.at[next].key);
        next += run.count;
        first = first.count && first.at->key == run.at->key ? first : run;
        if (!run.at->is_received || (is_pulse && run.at == first.at))
            continue;
        struct mark_run sent = is_pulse ? first : sender_of(s, first, run);
        unpaired += sent.count == run.count ? 0 : run.count;
        for (size_t i = 0; i < run.count && sent.count == run.count; i++) {
            add(s, sent.at[i].moment, run.at[i].moment,
                is_pulse ? PRECEDES_AS_PULSE : PRECEDES_AS_MESSAGE);
            if (is_pulse)
                add(s, run.at[i].moment, sent.at[i].moment, PRECEDES_AS_PULSE);
        }
        if (sent.count == run.count) {
            s->laps.count += run.count - 1;
            s->laps.time +=
                (double)subtract_clamped(run.at[run.count - 1].moment.ts, run.at->moment.ts);
        }
    }
    return unpaired;
}

static int by_arrival(const void *a_, const void *b_) {
    const struct happens_before *a = a_, *b = b_;
    return COMPARE(pack_pair(a->earlier.source, a->later.source),
                   pack_pair(b->earlier.source, b->later.source))
               ?: COMPARE(a->later.ts, b->later.ts);
}

static bool restarts_between(const struct prescan *s, struct moment a, struct moment b) {
    int64_t offset = s->clock_sync->clocks.at[a.source].recorded_offset;
    vec_each (range, &s->diagnostics->lost_ranges) {
        int64_t boot = add_clamped(range->end, offset);
        if (range->diagnostic == &CLOCK_RESTARTS && range->source == a.source &&
            (a.ts < boot) != (b.ts < boot))
            return true;
    }
    return false;
}

// If a counter wraps and the traces start at different counts, some of its values are paired a lap
// off. The delay then jumps by that much from one message to the next, as it may at a restart.
static bool has_lap_off(struct prescan *s, size_t first) {
    struct happens_before *ties = s->found.at + first;
    size_t count = s->found.count - first;
    if (s->laps.count < count / 4 || s->laps.count == 0)
        return false;
    qsort(ties, count, sizeof *ties, by_arrival);
    double half_lap = s->laps.time / (double)s->laps.count / 2;
    for (size_t i = 1; i < count; i++) {
        const struct happens_before *a = &ties[i - 1], *b = &ties[i];
        double jump = (double)subtract_clamped(b->later.ts, a->later.ts) -
                      (double)subtract_clamped(b->earlier.ts, a->earlier.ts);
        if (a->earlier.source == b->earlier.source && a->later.source == b->later.source &&
            fabs(jump) > half_lap && !restarts_between(s, a->earlier, b->earlier) &&
            !restarts_between(s, a->later, b->later))
            return true;
    }
    return false;
}

static bool add_named(struct prescan *s, const struct named_events *named, struct error *err) {
    bool is_pulse = strcmp(named->sent, named->received) == 0;
    size_t before = s->found.count;
    find_marks(s, named);
    s->laps = (struct laps){0};
    uint64_t unpaired = pair_marks(s, is_pulse);
    diagnostics_count(&s->clock_sync->notes, &UNPAIRED_EVENTS, unpaired);
    const char *option = is_pulse ? "--pulse" : "--message";
    if (unpaired && named->key && s->found.count > before && has_lap_off(s, before))
        return fail(
            err,
            "%s: the values of %s wrap, and the traces start at different ones, so they cannot be paired; record a wider counter, or use --offset",
            option, named->key);
    if (s->found.count > before)
        return true;
    if (unpaired && !named->key)
        return fail(err,
                    "%s: the traces do not have \"%s\" and \"%s\" equally often; add the name "
                    "of an argument that pairs them",
                    option, named->sent, named->received);
    return fail(err, "%s: no event \"%s\" in one trace pairs with a \"%s\" in another%s%s", option,
                named->sent, named->received, named->key ? " by the argument " : "",
                named->key ?: "");
}

// The prescan.

static bool find_ties(struct prescan *s, struct reader *events, struct catalog *catalog,
                      struct error *err) {
    if (!store_load(&s->store, events, catalog, err) || !store_link_spans(&s->store, err))
        return false;
    for (uint32_t row = 1; row <= s->store.tables[TABLE_SPANS].rows; row++)
        if (span_parent(&s->store, row))
            add_child(s, span_parent(&s->store, row), row);
    vec_each (named, &s->clock_sync->named)
        if (!add_named(s, named, err))
            return false;

    return true;
}

bool fit_clocks_to_events(struct clock_sync *clock_sync, struct reader *events,
                          struct catalog *catalog, struct error *err) {
    // Nesting adds tracks and counts, and will do so again with the right times.
    size_t tracks = catalog->tracks.count;
    struct diagnostics diagnostics = catalog->diagnostics;
    catalog->diagnostics = (struct diagnostics){0};

    struct prescan prescan = {clock_sync, &diagnostics};
    events = nest_open(order_open(events, catalog, ORDER_BY_TRACK), catalog, LATE_MOVES);
    bool ok = find_ties(&prescan, events, catalog, err);
    reader_close(&events);
    if (ok)
        clock_sync_fit(clock_sync, &prescan.found, &diagnostics);
    store_deinit(&prescan.store);
    vec_deinit(&prescan.found);
    vec_deinit(&prescan.marks);

    diagnostics_deinit(&catalog->diagnostics);
    catalog->diagnostics = diagnostics;
    catalog->tracks.count = tracks;
    return ok;
}
