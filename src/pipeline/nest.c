#include "pipeline/nest.h"

#include "model/sweep.h"
#include "pipeline/nester.h"
#include "pipeline/open_begins.h"
#include "pipeline/overlaps.h"

static const struct diagnostic UNFINISHED = {"unfinished_spans", SEVERITY_INFO,
                                             "spans with no end in the trace"};
static const struct diagnostic OVERLAPS = {
    "overlapping_slices", SEVERITY_INFO,
    "spans that overlap others without nesting, and are on overflow tracks"};
static const struct diagnostic OVERRUNS = {
    "rounded_overruns", SEVERITY_INFO,
    "spans that outlast their parent by the file's rounding, and end with it"};
static const struct diagnostic LATE_EVENTS = {
    "late_events", SEVERITY_DATA_LOSS,
    "times of events that are earlier than their file allows, and have been moved forward"};
static const struct diagnostic LATE_EDGES = {
    "late_edges", SEVERITY_DATA_LOSS,
    "begins and ends that came after later ones of their track, and may be paired wrongly"};

enum { TRIES = 32 }; // overflow tracks that one event looks at

static void push(struct nest_track *track, const struct event *begin, int64_t limit) {
    uint32_t to_waiting = 0;
    if (begin->flags & (EVENT_WAS_COMPLETE | EVENT_ENDLESS))
        to_waiting = 1 + (track->open.count ? vec_last(&track->open)->to_waiting : 0);
    *vec_add(&track->open) = (struct open_span){begin->ts,
                                                limit,
                                                begin->class,
                                                begin->thread,
                                                .to_waiting = to_waiting,
                                                .is_complete = begin->flags & EVENT_WAS_COMPLETE};
}

static int64_t limit_of(const struct nest_track *track) {
    return track->open.count ? vec_last(&track->open)->limit : INT64_MAX;
}

static void make_stray(struct nester *n, struct event *end) {
    end->kind = EVENT_STRAY_END;
    diagnostics_count(&n->catalog->diagnostics, &STRAY_ENDS, end->subtype != SPAN_MAY_BE_ABSENT);
}

static ALWAYS_INLINE void pair(struct nester *n, struct nest_track *track, struct event *event) {
    if (event->kind == EVENT_BEGIN) {
        push(track, event, limit_of(track));
    } else if (event->kind != EVENT_END) {
        return;
    } else if (likely(track->open.count && !vec_last(&track->open)->is_complete)) {
        event->class = track->open.at[--track->open.count].class;
        if (unlikely(event->flags & EVENT_UNFINISHED))
            diagnostics_count(&n->catalog->diagnostics,
                              event_moves_span(event) ? &OVERLAPS : &UNFINISHED, 1);
    } else {
        make_stray(n, event);
    }
}

static ALWAYS_INLINE bool is_late(const struct nest_track *track, const struct event *event) {
    return event->ts < track->last_ts && track->is_used && event->track;
}

static NOINLINE void arrive_late(struct nester *n, const struct nest_track *track,
                                 struct event *event) {
    bool has_time = !(event->flags & EVENT_TIMELESS);
    if (n->lateness == LATE_MOVES || !has_time) {
        diagnostics_count(&n->catalog->diagnostics, &LATE_EVENTS, has_time);
        event->ts = track->last_ts;
    } else if (event->kind <= EVENT_END && !(event->flags & EVENT_UNFINISHED) &&
               !event_is_late_edge(event)) {
        diagnostics_count(&n->catalog->diagnostics, &LATE_EDGES, event->ts < track->last_edge_ts);
    }
}

// Keeps the track in order of time. Of files, only a damaged one breaks its reader's promise.
static ALWAYS_INLINE void arrive(struct nester *n, struct nest_track *track, struct event *event) {
    if (unlikely(is_late(track, event)))
        arrive_late(n, track, event);
    else
        track->last_ts = event->ts;
    if (event->kind <= EVENT_END)
        track->last_edge_ts = event->ts;
    track->is_used = true;
    n->last_ts = MAX(n->last_ts, event->ts);
    if (event->kind <= EVENT_COMPLETE) {
        track->is_after_instant =
            event->kind == EVENT_INSTANT || (event->kind == EVENT_COMPLETE && !event->dur);
        track->instant_ts = event->ts;
    }
}

// Plain begins and ends, which are paired where they are.

// Does what `pair` does for a run of them on one track, and gives its length. Which of the two
// comes next cannot be predicted, so both take the same steps.
static ALWAYS_INLINE size_t pair_run(struct nest_track *track, struct event *events, size_t count) {
    _Static_assert(EVENT_BEGIN == 0 && EVENT_END == 1, "a kind serves as a number");
    struct open_span *open = track->open.at;
    size_t depth = track->open.count, room = track->open.capacity, taken = 0;
    int64_t last_ts = track->last_ts;
    for (uint32_t id = events->track; taken < count; taken++) {
        struct event *event = &events[taken];
        size_t is_end = event->kind;
        if (is_end > 1 || event->track != id ||
            event->flags & ~(EVENT_HAS_RESULT | EVENT_TIMELESS) || event->ts < last_ts ||
            depth - is_end >= room)
            break;
        struct open_span *span = &open[depth - is_end];
        event->class ^= (event->class ^ span->class) & -(uint32_t)is_end;
        *span = (struct open_span){
            .start = event->ts, .limit = INT64_MAX, .class = event->class, .thread = event->thread};
        depth += 1 - 2 * is_end;
        last_ts = event->ts;
    }
    track->open.count = depth;
    track->last_ts = last_ts;
    track->last_edge_ts = taken ? last_ts : track->last_edge_ts;
    track->is_used |= taken > 0;
    track->is_after_instant &= taken == 0;
    return taken;
}

// The same for tracks that take turns, as those of merged streams do.
static size_t pair_turns(struct nester *n, struct event *events, size_t count) {
    enum { MAX_TURNS = 64 }; // and then the caller looks for a run again
    size_t taken = 0;
    while (taken < MIN(count, MAX_TURNS) && !n->tracks.at[events[taken].track].is_irregular &&
           pair_run(&n->tracks.at[events[taken].track], &events[taken], 1))
        taken++;
    return taken;
}

// Whether it goes on as it is, on its own track and with no end added before it.
static bool is_plain(const struct nester *n, const struct nest_track *track,
                     const struct event *event) {
    if (track->is_irregular || event->kind == EVENT_COMPLETE ||
        event->flags & (EVENT_KEYED | EVENT_ENDLESS) || event_cuts_spans(event))
        return false;
    return event->kind != EVENT_END || track->open.count == 0 ||
           end_fits(n->catalog, event, vec_last(&track->open)->class);
}

// Gives how many of the batch's first events are plain.
static size_t pair_plain(struct nester *n, struct batch *batch) {
    (void)vec_slot(&n->tracks, n->catalog->tracks.count);
    size_t done = 0;
    while (done < batch->events.count) {
        struct event *event = &batch->events.at[done];
        struct nest_track *track = &n->tracks.at[event->track];
        size_t left = batch->events.count - done;
        size_t run = left > 1 && event[1].track == event->track && !track->is_irregular
                         ? pair_run(track, event, left)
                         : pair_turns(n, event, left);
        if (run == 0 && !is_plain(n, track, event))
            break;
        if (run == 0) {
            arrive(n, track, event);
            pair(n, track, event);
        }
        done += MAX(run, 1);
    }
    return done;
}

// All others.

static ALWAYS_INLINE void make_end(struct event *end, bool is_complete, uint32_t class,
                                   uint32_t thread, uint32_t track) {
    end->flags = is_complete ? EVENT_WAS_COMPLETE : EVENT_UNFINISHED;
    end->class = class;
    end->thread = thread;
    end->track = track;
}

void nester_add_end(struct nester *n, uint32_t id, int64_t now, struct batch *out) {
    struct nest_track *track = &n->tracks.at[id];
    const struct open_span *span = &track->open.at[--track->open.count];
    int64_t ts = span->is_complete ? MAX(MIN(span->limit, now), span->start) : now;
    struct event *end = batch_start(out, EVENT_END, track->is_used ? MAX(ts, track->last_ts) : ts);
    if (unlikely(span->is_complete && end->ts != span->limit))
        diagnostics_count(&n->catalog->diagnostics, &OVERRUNS, 1);
    diagnostics_count(&n->catalog->diagnostics, &UNFINISHED, !span->is_complete);
    make_end(end, span->is_complete, span->class, span->thread, id);
    track->last_ts = end->ts;
}

static bool waits_for_end(const struct open_span *span) {
    return span->to_waiting == 0;
}

// Ends the complete events that are over, with the endless begins in them, and gives the track.
static struct nest_track *advance(struct nester *n, uint32_t id, int64_t now, struct batch *out) {
    struct nest_track *track = vec_slot(&n->tracks, id);
    while (track->open.count && !waits_for_end(vec_last(&track->open)) && limit_of(track) <= now)
        nester_add_end(n, id, limit_of(track), out);
    return track;
}

// Looks at only some of the overflow tracks, in turn, so that many of them cost no more than few.
// Late events need as many as they nest deep, and so look at all.
static uint32_t overflow_track(struct nester *n, const struct event *event, int64_t end,
                               struct batch *out) {
    uint32_t first = n->tracks.at[event->track].next_overflow, last = first;
    bool tries_all = is_late(&n->tracks.at[event->track], event);
    for (uint32_t id = first, tries = 0; id && (tries < TRIES || tries_all); tries++) {
        if (!is_late(&n->tracks.at[id], event) && end <= limit_of(advance(n, id, event->ts, out)))
            return id;
        last = id;
        id = n->tracks.at[id].next_overflow;
        if (id == first)
            break;
    }
    uint32_t added = n->catalog->tracks.count;
    struct track like = n->catalog->tracks.at[event->track];
    *vec_add(&n->catalog->tracks) = like;
    uint32_t after = last ? n->tracks.at[last].next_overflow : added;
    vec_slot(&n->tracks, added)->next_overflow = after;
    if (last)
        n->tracks.at[last].next_overflow = added;
    n->tracks.at[event->track].next_overflow = after;
    return added;
}

static void add_at_once(const struct event *begin, int64_t end, struct batch *out) {
    batch_borrow(out, begin);
    make_end(batch_start(out, EVENT_END, end), true, begin->class, begin->thread, begin->track);
}

static void place_complete(struct nester *n, struct event *event, bool came_late,
                           struct batch *out) {
    int64_t end = add_clamped(event->ts, event->dur);
    n->last_ts = MAX(n->last_ts, end);
    event->flags |= EVENT_WAS_COMPLETE;
    event->kind = event->dur ? EVENT_BEGIN : EVENT_INSTANT;
    if (!event->dur)
        return (void)batch_borrow(out, event);
    const struct nest_track *own = &n->tracks.at[event->track];
    int64_t limit = limit_of(own);
    came_late |=
        n->lateness == LATE_STAYS && end > limit && vec_last(&own->open)->start == event->ts;
    if (came_late || event->flags & EVENT_OVERLAPS || !fits_until(n->catalog, event, limit)) {
        if (n->lateness == LATE_STAYS)
            return add_at_once(event, end, out);
        diagnostics_count(&n->catalog->diagnostics, &OVERLAPS, !came_late);
        event->track = overflow_track(n, event, end, out);
        n->tracks.at[event->track].last_ts = event->ts;
        n->tracks.at[event->track].is_used = true;
    } else if (unlikely(end > limit)) {
        diagnostics_count(&n->catalog->diagnostics, &OVERRUNS, 1);
        event->dur -= end - limit;
        end = limit;
    }
    push(&n->tracks.at[event->track], event, end);
    batch_borrow(out, event);
}

// Pairs the event on the async track that it has been given, which is 0 if it is a stray end.
static void pair_on_async_track(struct nester *n, struct event *event, uint32_t async_track) {
    struct nest_track *track = vec_slot(&n->tracks, async_track);
    pair(n, track, event);
    if (async_track && track->open.count == 0)
        async_tracks_release(&n->async_tracks, event, async_track);
    event->track = async_track;
    arrive(n, track, event);
    event->key = 0;
    event->flags &= ~(EVENT_KEYED | EVENT_ENDS_BY_NAME);
}

static void place_keyed_start(struct nester *n, struct event *event, struct batch *out) {
    const struct open_begin *around = open_keys_innermost(&n->keys, event);
    bool is_misfit = event->flags & EVENT_OVERLAPS;
    if (is_misfit)
        diagnostics_count(&n->catalog->diagnostics, &OVERLAPS, 1);
    uint32_t async_track =
        around && !is_misfit ? around->async_track : async_tracks_take(&n->async_tracks, event);
    if (event->kind == EVENT_BEGIN) {
        struct open_begin *begin = open_keys_push(&n->keys, event);
        begin->async_track = async_track;
        begin->ordinal = n->async_cuts;
        begin->depth = vec_slot(&n->tracks, async_track)->open.count;
    }
    pair_on_async_track(n, batch_borrow(out, event), async_track);
}

static void add_early_ends(struct nester *n, uint32_t async_track, struct batch *out) {
    struct nest_track *track = &n->tracks.at[async_track];
    while (track->open.count && vec_last(&track->open)->early_end) {
        track->last_edge_ts = INT64_MIN; // it has found its begin, however early it is
        const struct event *end = &n->early_ends.events.at[vec_last(&track->open)->early_end - 1];
        pair_on_async_track(n, batch_copy(out, end), async_track);
        if (--n->waiting_ends == 0)
            batch_clear(&n->early_ends);
    }
}

void nester_place_keyed_end(struct nester *n, struct event *end, struct batch *out) {
    struct open_begin begin;
    if (!open_keys_close(&n->keys, end, &begin))
        return pair_on_async_track(n, batch_borrow(out, end), 0);
    struct nest_track *track = &n->tracks.at[begin.async_track];
    if (begin.depth + 1 < track->open.count) {
        batch_copy(&n->early_ends, end);
        track->open.at[begin.depth].early_end = n->early_ends.events.count;
        n->waiting_ends++;
        return;
    }
    pair_on_async_track(n, batch_borrow(out, end), begin.async_track);
    add_early_ends(n, begin.async_track, out);
}

static uint32_t process_of(const struct nester *n, uint32_t thread) {
    return n->catalog->threads.at[thread].process;
}

static bool is_cut(const struct nester *n, const struct open_begin *begin,
                   const struct event *next) {
    uint32_t beginner = n->tracks.at[begin->async_track].open.at[begin->depth].thread;
    const uint32_t processes[] = {0, process_of(n, beginner), process_of(n, next->thread)};
    for (size_t i = 0; i < COUNT_OF(processes); i++)
        if (map_get(&n->last_async_cuts, next->track, processes[i]) > begin->ordinal)
            return true;
    return false;
}

static NOINLINE void end_cut_begins(struct nester *n, const struct event *next, struct batch *out) {
    struct event end = {next->ts,
                        .key = next->key,
                        .kind = EVENT_END,
                        .flags = EVENT_KEYED | EVENT_UNFINISHED,
                        .cpu = NO_CPU,
                        .track = next->track,
                        .thread = next->thread};
    for (const struct open_begin *begin;
         (begin = open_keys_innermost(&n->keys, next)) && is_cut(n, begin, next);)
        nester_place_keyed_end(n, &end, out);
}

static void place_keyed(struct nester *n, struct event *event, struct batch *out) {
    if (unlikely(event_cuts_spans(event)) && event->subtype == CUT_ENDS_TRACE)
        return nester_end_async_spans(n, n->catalog->tracks.at[event->track].source, event->ts,
                                      out);
    if (unlikely(event_cuts_spans(event)))
        return map_put(&n->last_async_cuts, event->track, process_of(n, event->thread),
                       ++n->async_cuts);
    if (unlikely(n->async_cuts))
        end_cut_begins(n, event, out);
    (event->kind == EVENT_END ? nester_place_keyed_end : place_keyed_start)(n, event, out);
}

// The depth of the span that the end closes, from 1; or 0 if there is none.
static size_t closed_by(const struct nester *n, const struct nest_track *track,
                        const struct event *end) {
    size_t depth = track->open.count;
    for (int tries = 0; depth && tries < MAX_DEPTH_SEARCHED; tries++, depth--) {
        depth -= track->open.at[depth - 1].to_waiting;
        if (depth == 0 || end_fits(n->catalog, end, track->open.at[depth - 1].class))
            return depth;
    }
    return 0;
}

// The spans inside the one that it closes never end.
static void place_end(struct nester *n, struct nest_track *track, struct event *end,
                      struct batch *out) {
    size_t depth = closed_by(n, track, end);
    if (depth == 0)
        return make_stray(n, end);
    while (track->open.count > depth)
        nester_add_end(n, end->track, end->ts, out);
    pair(n, track, end);
}

// Complete events around the outermost begin go on.
static void cut_spans(struct nester *n, const struct event *cut, struct batch *out) {
    const struct nest_track *track = &n->tracks.at[cut->track];
    while (track->open.count && vec_last(&track->open)->to_waiting < track->open.count) {
        nester_add_end(n, cut->track, cut->ts, out);
        vec_last(&out->events)->flags |= cut->flags & EVENT_ONLY_FOR_CLOCKS;
    }
}

// Moves a flow event to an overflow track, if the span that began last of those around it is there.
static void place_flow(struct nester *n, struct event *flow, struct batch *out) {
    const struct nest_track *own = &n->tracks.at[flow->track];
    if (flow->subtype == FLOW_BRANCH_NEXT || (own->is_after_instant && own->instant_ts == flow->ts))
        return;
    int64_t latest = own->open.count ? vec_last(&own->open)->start : INT64_MIN;
    for (uint32_t id = own->next_overflow, tries = 0; id && tries < TRIES; tries++) {
        const struct nest_track *overflow = advance(n, id, flow->ts, out);
        if (overflow->open.count && vec_last(&overflow->open)->start > latest) {
            latest = vec_last(&overflow->open)->start;
            flow->track = id;
        }
        id = overflow->next_overflow == own->next_overflow ? 0 : overflow->next_overflow;
    }
}

static void place(struct nester *n, struct event *event, struct batch *out) {
    if (event->flags & EVENT_KEYED)
        return place_keyed(n, event, out);
    struct nest_track *track = advance(n, event->track, event->ts, out);
    if (unlikely(is_late(track, event)) && event->kind == EVENT_COMPLETE && event->dur)
        return place_complete(n, event, true, out);
    arrive(n, track, event);
    if (unlikely(event_cuts_spans(event)))
        return cut_spans(n, event, out);
    track->is_irregular |= event->kind == EVENT_COMPLETE || event->flags & EVENT_ENDLESS;

    if (event->kind == EVENT_COMPLETE)
        return place_complete(n, event, false, out);
    if (event->kind == EVENT_END)
        place_end(n, track, event, out);
    else if (event->kind == EVENT_FLOW)
        place_flow(n, event, out);
    else
        pair(n, track, event);
    batch_borrow(out, event);
}

// Reading.

static void close_tracks(struct nester *n, struct batch *out) {
    while (n->closed_tracks < n->tracks.count && !batch_is_full(out)) {
        const struct nest_track *track = &n->tracks.at[n->closed_tracks];
        if (track->open.count == 0) {
            n->closed_tracks++;
            continue;
        }
        nester_add_end(n, n->closed_tracks, n->last_ts, out);
    }
}

static void place_rest(struct nester *n, struct batch *out, size_t plain) {
    batch_hand_over(out, &n->in);
    for (size_t i = 0; i < plain; i++)
        batch_borrow(out, &n->in.events.at[i]);
    for (size_t i = plain; i < n->in.events.count; i++)
        place(n, &n->in.events.at[i], out);
}

static void end_input(struct nester *n) {
    n->has_ended = true;
    vec_each (track, &n->tracks)
        if (track->is_used)
            n->last_ts = MAX(n->last_ts, track->last_ts);
}

// A reader that joins threads makes no promises, so it has ended before its events come here.
static void follow_joined_threads(struct nester *n, struct batch *batch) {
    const struct thread *threads = n->catalog->threads.at;
    for (; batch->events.count && n->checked_threads < n->catalog->threads.count;
         n->checked_threads++)
        n->has_joined_threads |= threads[n->checked_threads].same_as;
    if (unlikely(n->has_joined_threads))
        vec_each (event, &batch->events)
            event->thread = threads[event->thread].same_as ?: event->thread;
}

static bool nest_read(struct reader *reader, struct batch *out, struct error *err) {
    struct nester *n = (struct nester *)reader;
    if (!n->has_ended && !reader_next(n->from, out, err))
        return false;
    if (!n->has_ended && batch_is_end(out))
        end_input(n);
    follow_joined_threads(n, out);
    size_t plain = pair_plain(n, out);
    if (plain < out->events.count)
        place_rest(n, out, plain);
    if (n->has_ended)
        close_tracks(n, out);
    else if (n->catalog->live.is_bounded)
        nester_bound_open_spans(n, out);
    return true;
}

static void nest_close(struct reader *reader) {
    struct nester *n = (struct nester *)reader;
    catalog_remove_keeper(n->catalog, n);
    reader_close(&n->from);
    vec_each (track, &n->tracks)
        vec_deinit(&track->open);
    vec_deinit(&n->tracks);
    batch_deinit(&n->in);
    open_keys_deinit(&n->keys);
    batch_deinit(&n->early_ends);
    map_deinit(&n->last_async_cuts);
    async_tracks_deinit(&n->async_tracks);
    free(n);
}

struct reader *nest_open(struct reader *from, struct catalog *catalog, enum lateness lateness) {
    struct nester *n = NEW(struct nester);
    *n = (struct nester){
        .reader = {nest_read, nest_close},
        .from = from,
        .catalog = catalog,
        .lateness = lateness,
        .last_ts = INT64_MIN,
        .keys = {.catalog = catalog},
        .async_tracks = {.catalog = catalog},
    };
    catalog_add_keeper(catalog, nester_keeper(n));
    return &n->reader;
}
