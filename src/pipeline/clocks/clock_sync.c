#include "pipeline/clocks/clock_sync.h"

#include <inttypes.h>

#include "pipeline/clocks/recorded.h"

static const struct diagnostic UNRELATED_CLOCKS = {
    "unrelated_clocks", SEVERITY_INFO, "traces that keep their own times, as nothing relates them"};

struct seen_source {
    bool has_events;
    int64_t first_time;
    struct clock_relation applied;
};

struct clock_sync_stage {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    struct clock_sync *clock_sync;
    struct recorded_clocks guesses;
    VEC(struct seen_source) sources;
    // Until a span is seen whose parent is not the one around it, and so may be in another file.
    VEC(struct open_ids { VEC(uint64_t) ids; }) tracks;
    bool has_far_parents, has_ended;
};

// Each event.

static NOINLINE void meet_source(struct clock_sync_stage *s, uint32_t id, int64_t first_time) {
    relate_as_recorded(&s->guesses, id, first_time);
    const struct source_clock *clock = s->clock_sync->state == CLOCKS_GUESSED
                                           ? &s->guesses.clocks.at[id]
                                           : vec_slot(&s->clock_sync->clocks, id);
    s->sources.at[id] = (struct seen_source){true, first_time, clock->relation};
}

static uint32_t source_of(const struct catalog *catalog, const struct event *event) {
    return catalog->tracks.at[event->track].source ?: catalog->threads.at[event->thread].source
                                                      ?: catalog->sources.count - 1;
}

static inline void move(struct clock_sync_stage *s, struct event *event) {
    if (event->flags & EVENT_TIMELESS)
        return;
    uint32_t id = source_of(s->catalog, event);
    const struct seen_source *source = &s->sources.at[id];
    if (unlikely(!source->has_events))
        meet_source(s, id, event->ts);
    if (likely(source->applied.drift == 0)) {
        event->ts = add_clamped(event->ts, source->applied.offset);
        return;
    }
    int64_t start = related_time(&source->applied, event->ts);
    if (event->kind == EVENT_COMPLETE)
        event->dur = subtract_clamped(
            related_time(&source->applied, add_clamped(event->ts, event->dur)), start);
    event->ts = start;
}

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

// The end of the input.

static bool check_offsets(const struct clock_sync_stage *s, struct error *err) {
    vec_each (by_hand, &s->clock_sync->offsets) {
        bool is_used = false;
        vec_each (source, &s->catalog->sources)
            is_used |=
                source->name && offset_is_for(by_hand, catalog_text(s->catalog, source->name));
        if (!is_used)
            return fail(err, "--offset: %s is none of the traces", by_hand->trace);
    }
    return true;
}

// The clock that others are related to: the first that knows the time of day, or else the first.
static void mark_reference(struct recorded_clocks *recorded) {
    struct source_clock *clocks = recorded->clocks.at;
    uint32_t first = recorded->reference ? clocks[recorded->reference].first_sharer : 0;
    vec_each (clock, &recorded->clocks)
        if (!first && clock->relation.basis != RELATED_BY_HAND)
            first = clock->first_sharer;
    if (first)
        clocks[first].relation.basis = RELATED_AS_REFERENCE;
}

// Gives whether the guesses were right.
static bool settle(struct clock_sync_stage *s) {
    struct clock_sync *clock_sync = s->clock_sync;
    SCOPED(recorded_clocks_deinit) struct recorded_clocks recorded = {s->catalog, clock_sync};
    for (uint32_t id = 1; id < s->sources.count; id++)
        if (s->sources.at[id].has_events)
            relate_as_recorded(&recorded, id, s->sources.at[id].first_time);
    mark_reference(&recorded);
    bool were_right = true;
    for (uint32_t id = 0; id < recorded.clocks.count; id++) {
        *vec_slot(&clock_sync->clocks, id) = recorded.clocks.at[id];
        were_right &= recorded.clocks.at[id].relation.offset == s->sources.at[id].applied.offset;
    }
    clock_sync->state = CLOCKS_AS_RECORDED;
    return were_right;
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
    relation.offset = subtract_clamped(related_time(&relation, first_time), first_time);
    relation.origin = first_time;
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

static bool finish(struct clock_sync_stage *s, struct error *err) {
    struct clock_sync *clock_sync = s->clock_sync;
    if (!check_offsets(s, err))
        return false;
    bool is_right = clock_sync->state != CLOCKS_GUESSED || settle(s);
    if (s->has_far_parents && !clock_sync->wants_fitting && has_several_clocks(clock_sync)) {
        clock_sync->wants_fitting = true;
        is_right = false;
    }
    if (!is_right) {
        clock_sync->version++;
        return fail(err, "the clocks are not as they seemed");
    }
    report(s);
    return true;
}

static bool clock_sync_read(struct reader *reader, struct batch *out, struct error *err) {
    struct clock_sync_stage *s = (struct clock_sync_stage *)reader;
    if (s->has_ended || !reader_next(s->from, out, err))
        return !err->failed;
    (void)vec_slot(&s->sources, s->catalog->sources.count);
    vec_each (event, &out->events)
        move(s, event);
    if (!s->has_far_parents && !s->clock_sync->wants_fitting)
        vec_each (event, &out->events)
            watch_parents(s, event);
    s->has_ended = out->events.count == 0;
    return !s->has_ended || finish(s, err);
}

static void clock_sync_close(struct reader *reader) {
    struct clock_sync_stage *s = (struct clock_sync_stage *)reader;
    reader_close(&s->from);
    recorded_clocks_deinit(&s->guesses);
    vec_deinit(&s->sources);
    vec_each (track, &s->tracks)
        vec_deinit(&track->ids);
    vec_deinit(&s->tracks);
    free(s);
}

struct reader *clock_sync_open(struct reader *from, struct catalog *catalog,
                               struct clock_sync *clock_sync) {
    struct clock_sync_stage *s = NEW(struct clock_sync_stage);
    *s = (struct clock_sync_stage){
        {clock_sync_read, clock_sync_close}, from, catalog, clock_sync, {catalog, clock_sync}};
    return &s->reader;
}

void clock_sync_forget(struct clock_sync *clock_sync) {
    vec_deinit(&clock_sync->clocks);
    diagnostics_deinit(&clock_sync->notes);
    *clock_sync = (struct clock_sync){.named = clock_sync->named, .offsets = clock_sync->offsets};
}

void clock_sync_deinit(struct clock_sync *clock_sync) {
    clock_sync_forget(clock_sync);
    vec_deinit(&clock_sync->named);
    vec_deinit(&clock_sync->offsets);
}
