#include "pipeline/clocks/clock_sync.h"

#include <inttypes.h>

#include "pipeline/clocks/happens_before.h"
#include "pipeline/clocks/laps.h"
#include "pipeline/clocks/recorded.h"
#include "pipeline/tape.h"

static const struct diagnostic UNRELATED_CLOCKS = {
    "unrelated_clocks", SEVERITY_INFO, "traces that keep their own times, as nothing relates them"};

struct seen_source {
    bool has_events;
    int64_t first_time;
    uint64_t events_before; // that were read before the source was opened
    bool outgrows_wrap;     // it has a time that a clock with the stated period cannot show
};

struct clock_sync_stage {
    struct reader reader;
    struct reader *from, *moved;
    struct catalog *catalog;
    struct clock_sync *clock_sync;
    struct tape tape;
    uint64_t events;
    VEC(struct seen_source) sources;
    // Until a span is seen whose parent is not the one around it, and so may be in another file.
    VEC(struct open_ids { VEC(uint64_t) ids; }) tracks;
    bool has_far_parents, has_doubles;
};

// `latest` is the source that had been opened last when the event was read.
static uint32_t source_of(const struct catalog *catalog, const struct event *event,
                          uint32_t latest) {
    uint32_t of_thread = catalog->threads.at[event->thread].source;
    // An activity's stop is in the scope of its start, which may be another source's.
    if (unlikely(event->flags & EVENT_KEYED) && catalog->sources.at[of_thread].is_raw)
        return of_thread;
    return catalog->tracks.at[event->track].source ?: of_thread ?: latest;
}

// Playing the tape with the clocks as they are.

struct mover {
    struct reader reader;
    struct reader *taped;
    const struct clock_sync_stage *stage;
    bool is_for_clocks;
    uint64_t events;
    uint32_t latest_source;
    VEC(struct laps_counter) laps; // by source
};

static inline void move(struct event *event, const struct source_clock *clock) {
    if (likely(clock->fitted.count == 0)) {
        event->ts = add_clamped(event->ts, clock->recorded_offset);
        return;
    }
    int64_t start = related_time(clock, event->ts);
    if (event->kind == EVENT_COMPLETE)
        event->dur =
            subtract_clamped(related_time(clock, add_clamped(event->ts, event->dur)), start);
    event->ts = start;
}

// Of a raw event and what a rule has made of it, only one goes on.
static void leave_out_doubles(const struct mover *m, struct batch *batch) {
    struct event *kept = batch->events.at;
    vec_each (event, &batch->events) {
        bool is_raw =
            event->kind == EVENT_INSTANT && m->stage->catalog->classes.at[event->class].source;
        if (event->flags & EVENT_ONLY_FOR_CLOCKS ? m->is_for_clocks : !(is_raw && m->is_for_clocks))
            *kept++ = *event;
    }
    batch->events.count = kept - batch->events.at;
}

// CTF's reader has seen to its own streams.
static NOINLINE void unwrap(struct mover *m, struct event *event, uint32_t id) {
    struct catalog *catalog = m->stage->catalog;
    if (m->stage->sources.at[id].outgrows_wrap || catalog->sources.at[id].is_raw)
        return;
    struct laps_counter *laps = vec_slot(&m->laps, id);
    int64_t before = laps->most_laps;
    laps->period = m->stage->clock_sync->wrap.ns;
    event->ts = laps_unwrap(laps, event->ts);
    if (!m->is_for_clocks)
        diagnostics_count(&catalog->diagnostics, &CLOCK_WRAPS, laps->most_laps - before);
}

static bool mover_read(struct reader *reader, struct batch *out, struct error *err) {
    struct mover *m = (struct mover *)reader;
    const struct clock_sync_stage *s = m->stage;
    if (!reader_next(m->taped, out, err))
        return false;
    out->goes_on = out->events.count;
    const bool wraps = s->clock_sync->wrap.ns;
    vec_each (event, &out->events) {
        while (m->latest_source + 1 < s->sources.count &&
               s->sources.at[m->latest_source + 1].events_before <= m->events)
            m->latest_source++;
        m->events++;
        uint32_t id = source_of(s->catalog, event, m->latest_source);
        if (event->flags & EVENT_TIMELESS)
            continue;
        if (unlikely(wraps))
            unwrap(m, event, id);
        move(event, &s->clock_sync->clocks.at[id]);
    }
    if (wraps)
        out->promises &= PROMISE_NO_LINKS;
    if (s->has_doubles)
        leave_out_doubles(m, out);
    return true;
}

static void mover_close(struct reader *reader) {
    reader_close(&((struct mover *)reader)->taped);
    vec_deinit(&((struct mover *)reader)->laps);
    free(reader);
}

static struct reader *play_moved(struct clock_sync_stage *s, bool is_for_clocks) {
    struct mover *m = NEW(struct mover);
    *m = (struct mover){{mover_read, mover_close}, tape_play(&s->tape), s, is_for_clocks};
    return &m->reader;
}

// Reading.

static void watch_parents(struct clock_sync_stage *s, const struct event *event) {
    const struct span_ids *ids = event_ids(event);
    if (event->kind > EVENT_COMPLETE || (!ids && s->tracks.count == 0))
        return;
    struct open_ids *open = vec_slot(&s->tracks, event->track);
    uint64_t around = open->ids.count ? *vec_last(&open->ids) : 0;
    if (ids && event->kind != EVENT_END)
        s->has_far_parents |= trace_id_is_set(ids->parent) && ids->parent.low != around;
    if (event->kind == EVENT_BEGIN && !(event->flags & EVENT_KEYED))
        *vec_add(&open->ids) = ids ? ids->id.low : 0;
    else if (event->kind == EVENT_END && open->ids.count)
        open->ids.count--;
}

static void watch_batch(struct clock_sync_stage *s, const struct batch *batch) {
    while (s->sources.count < s->catalog->sources.count)
        *vec_add(&s->sources) = (struct seen_source){.events_before = s->events};
    s->events += batch->events.count;
    const uint64_t period = s->clock_sync->wrap.ns;
    vec_each (event, &batch->events) {
        struct seen_source *source =
            &s->sources.at[source_of(s->catalog, event, s->sources.count - 1)];
        if (unlikely(!source->has_events) && !(event->flags & EVENT_TIMELESS))
            *source = (struct seen_source){true, event->ts, source->events_before};
        if (unlikely(period) && !(event->flags & EVENT_TIMELESS))
            source->outgrows_wrap |= (uint64_t)event->ts >= period;
        s->has_doubles |= event->flags & EVENT_ONLY_FOR_CLOCKS;
        if (!s->has_far_parents)
            watch_parents(s, event);
    }
}

// The end of the input.

static bool is_named(const struct clock_sync_stage *s, uint32_t id, const char *trace) {
    return names_trace(trace, catalog_text(s->catalog, s->catalog->sources.at[id].name));
}

static bool check_name(const struct clock_sync_stage *s, const char *option, const char *trace,
                       struct error *err) {
    for (uint32_t id = 1; id < s->catalog->sources.count; id++)
        if (is_named(s, id, trace))
            return true;
    return fail(err, "%s: %s is none of the traces", option, trace);
}

static bool check_names(const struct clock_sync_stage *s, struct error *err) {
    const char *reference = s->clock_sync->reference;
    vec_each (by_hand, &s->clock_sync->offsets)
        if (!check_name(s, "--offset", by_hand->trace, err))
            return false;
    return !reference || check_name(s, "--reference", reference, err);
}

// 0 if it cannot be the reference. A device's clock drifts, and would stretch a host's spans.
static unsigned rank_as_reference(const struct clock_sync_stage *s, uint32_t id) {
    const struct source *source = &s->catalog->sources.at[id];
    const char *chosen = s->clock_sync->reference;
    vec_each (by_hand, &s->clock_sync->offsets)
        if (is_named(s, id, by_hand->trace))
            return 0;
    if (!s->sources.at[id].has_events || (chosen && !is_named(s, id, chosen)))
        return 0;
    return 1 + 2 * !source->is_device + (source->wall_time != 0);
}

// The first of the highest rank, or 0.
static uint32_t choose_reference(const struct clock_sync_stage *s) {
    uint32_t best = 0;
    for (uint32_t id = 1, highest = 0; id < s->sources.count; id++) {
        unsigned rank = rank_as_reference(s, id);
        best = rank > highest ? id : best;
        highest = MAX(highest, rank);
    }
    return best;
}

static bool relate_all_as_recorded(struct clock_sync_stage *s, struct error *err) {
    SCOPED(recorded_clocks_deinit) struct recorded_clocks recorded = {s->catalog, s->clock_sync};
    for (uint32_t id = 1; id < s->sources.count; id++)
        if (s->sources.at[id].has_events)
            infer_wall_time(&s->catalog->sources.at[id], s->sources.at[id].first_time);
    uint32_t reference = choose_reference(s);
    if (!reference && s->clock_sync->reference)
        return fail(err, "--reference: %s has no times, or has an --offset",
                    s->clock_sync->reference);
    if (reference)
        relate_as_recorded(&recorded, reference);
    for (uint32_t id = 1; id < s->sources.count; id++)
        if (s->sources.at[id].has_events && id != reference)
            relate_as_recorded(&recorded, id);
    if (reference)
        recorded.clocks.at[reference].relation.basis = RELATED_AS_REFERENCE;
    (void)vec_slot(&s->clock_sync->clocks, s->sources.count - 1);
    for (uint32_t id = 0; id < recorded.clocks.count; id++)
        s->clock_sync->clocks.at[id] = recorded.clocks.at[id];
    return true;
}

static bool has_several_clocks(const struct clock_sync *clock_sync) {
    unsigned count = 0;
    for (uint32_t id = 1; id < clock_sync->clocks.count; id++)
        count += clock_sync->clocks.at[id].first_sharer == id;
    return count > 1;
}

static struct clock_relation shown_relation(const struct clock_sync_stage *s, uint32_t id) {
    const struct source_clock *clocks = s->clock_sync->clocks.at;
    struct clock_relation relation = clocks[id].relation;
    int64_t first_time = s->sources.at[id].first_time;
    relation.offset = subtract_clamped(related_time(&clocks[id], first_time), first_time);
    relation.has_error |= clocks[clocks[id].first_sharer].relation.basis == RELATED_AS_REFERENCE;
    return relation;
}

static void report(struct clock_sync_stage *s) {
    struct diagnostics *diagnostics = &s->catalog->diagnostics;
    const char *names[RELATED_BY_HAND + 1] = {0};
    uint64_t unrelated = 0;
    for (uint32_t id = 1; id < MIN(s->clock_sync->clocks.count, s->catalog->sources.count); id++) {
        const struct source_clock *clock = &s->clock_sync->clocks.at[id];
        struct source *source = &s->catalog->sources.at[id];
        if (!clock->first_sharer)
            continue;
        source->relation = shown_relation(s, id);
        unrelated += clock->relation.basis == RELATED_BY_NOTHING;
        if (!names[clock->relation.basis])
            names[clock->relation.basis] = catalog_text(s->catalog, source->name).at;
    }
    diagnostics_add_all(diagnostics, &s->clock_sync->notes);
    if (!unrelated)
        return;
    SCOPED(free_string) char *others = format_string(" and %" PRIu64 " more", unrelated - 1);
    diagnostics_report(diagnostics, &UNRELATED_CLOCKS,
                       "%s%s: nothing relates its clock to that of %s, so it keeps its own times; "
                       "--message, --pulse or --offset can",
                       names[RELATED_BY_NOTHING], unrelated > 1 ? others : "",
                       names[RELATED_AS_REFERENCE]);
    diagnostics_count(diagnostics, &UNRELATED_CLOCKS, unrelated - 1);
}

static void move_losses(struct clock_sync_stage *s) {
    vec_each (lost, &s->catalog->diagnostics.lost_ranges) {
        if (lost->source >= s->clock_sync->clocks.count)
            continue;
        if (lost->start != INT64_MIN)
            lost->start = related_time(&s->clock_sync->clocks.at[lost->source], lost->start);
        lost->end = related_time(&s->clock_sync->clocks.at[lost->source], lost->end);
    }
}

static bool finish(struct clock_sync_stage *s, struct error *err) {
    struct clock_sync *clock_sync = s->clock_sync;
    if (!check_names(s, err) || !relate_all_as_recorded(s, err))
        return false;
    bool needs_fit =
        clock_sync->named.count || (s->has_far_parents && has_several_clocks(clock_sync));
    if (needs_fit && !fit_clocks_to_events(clock_sync, play_moved(s, true), s->catalog, err))
        return false;
    move_losses(s);
    report(s);
    s->moved = play_moved(s, false);
    return true;
}

static bool clock_sync_read(struct reader *reader, struct batch *out, struct error *err) {
    struct clock_sync_stage *s = (struct clock_sync_stage *)reader;
    if (s->moved)
        return reader_next(s->moved, out, err);
    if (!reader_next(s->from, out, err))
        return false;
    watch_batch(s, out);
    tape_add(&s->tape, out);
    bool is_end = batch_is_end(out);
    batch_withhold(out);
    return !is_end || finish(s, err);
}

static void clock_sync_close(struct reader *reader) {
    struct clock_sync_stage *s = (struct clock_sync_stage *)reader;
    reader_close(&s->from);
    reader_close(&s->moved);
    tape_deinit(&s->tape);
    vec_deinit(&s->sources);
    vec_each (track, &s->tracks)
        vec_deinit(&track->ids);
    vec_deinit(&s->tracks);
    vec_each (clock, &s->clock_sync->clocks)
        vec_deinit(&clock->fitted);
    vec_deinit(&s->clock_sync->clocks);
    diagnostics_deinit(&s->clock_sync->notes);
    free(s);
}

struct reader *clock_sync_open(struct reader *from, struct catalog *catalog,
                               struct clock_sync *clock_sync) {
    struct clock_sync_stage *s = NEW(struct clock_sync_stage);
    *s = (struct clock_sync_stage){
        {clock_sync_read, clock_sync_close}, from, NULL, catalog, clock_sync};
    return &s->reader;
}

void clock_sync_deinit(struct clock_sync *clock_sync) {
    vec_deinit(&clock_sync->named);
    vec_deinit(&clock_sync->offsets);
}
