#include "pipeline/same_starts.h"

#include "pipeline/open_begins.h"

struct start_track {
    uint64_t group;            // the last in which it had a complete event
    struct open_begins begins; // from the outermost whose end is wanted
    VEC(size_t) numbers;       // for each of those, one more than its index in `ends`, or 0
};

// An event of a track on which a begin and a complete event may start together.
struct starter {
    struct event event;
    size_t place;   // in the group
    int64_t length; // of the span that it starts
    bool is_before; // it belongs to what ends at this time
};

static bool waits_for_end(const struct event *event) {
    return event->kind == EVENT_BEGIN && !(event->flags & (EVENT_KEYED | EVENT_ENDLESS));
}

// Gives the size of the group of one time that starts the events, and marks the tracks that have a
// complete event in it.
static size_t enter_group(struct same_starts *s, const struct event *events, size_t count) {
    s->groups++;
    size_t size = 0;
    for (; size < count && events[size].ts == events->ts; size++)
        if (events[size].kind == EVENT_COMPLETE)
            s->tracks.at[events[size].track].group = s->groups;
    return size;
}

static bool is_marked(const struct same_starts *s, const struct event *event) {
    return s->tracks.at[event->track].group == s->groups && !(event->flags & EVENT_KEYED);
}

// The first pass.

static void scan_event(struct same_starts *s, const struct event *event) {
    struct start_track *track = &s->tracks.at[event->track];
    if (!track->numbers.count && !is_marked(s, event))
        return;
    if (waits_for_end(event)) {
        if (is_marked(s, event))
            *vec_add(&s->ends) = INT64_MAX;
        *vec_add(&track->begins.classes) = event->class;
        *vec_add(&track->numbers) = is_marked(s, event) ? s->ends.count : 0;
    } else if (event->kind == EVENT_END && !(event->flags & EVENT_KEYED)) {
        track->begins.classes.count -= open_begins_closed_by(&track->begins, s->catalog, event);
        while (track->numbers.count > track->begins.classes.count) {
            size_t number = track->numbers.at[--track->numbers.count];
            if (number)
                s->ends.at[number - 1] = event->ts;
        }
    }
}

void same_starts_scan(struct same_starts *s, const struct batch *batch) {
    (void)vec_slot(&s->tracks, s->catalog->tracks.count);
    const struct event *events = batch->events.at;
    for (size_t done = 0, count = batch->events.count; done < count;) {
        bool is_alone = done + 1 == count || events[done + 1].ts != events[done].ts;
        if (likely(is_alone && !s->tracks.at[events[done].track].numbers.count)) {
            done++;
            continue;
        }
        for (size_t end = done + enter_group(s, events + done, count - done); done < end; done++)
            scan_event(s, &events[done]);
    }
}

// The later passes.

static int by_track(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct starter *a = a_, *b = b_;
    return COMPARE(a->event.track, b->event.track) ?: COMPARE(a->place, b->place);
}

static int by_nesting(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct starter *a = a_, *b = b_;
    return COMPARE(b->is_before, a->is_before) ?: COMPARE(b->length, a->length) ?: COMPARE(a->place, b->place);
}

// Marks what has no length, up to the last end of a span that started earlier.
static void find_what_ends(struct starter *starters, size_t count) {
    size_t open = 0, ended = 0;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &starters[i].event;
        if (event->kind == EVENT_END && open == 0)
            ended = i + 1;
        else
            open += (waits_for_end(event) && !starters[i].length) - (event->kind == EVENT_END);
    }
    for (size_t i = 0; i < ended; i++)
        starters[i].is_before = !starters[i].length;
}

// Whether a begin comes before a longer complete event, or the other way round. A complete event
// of no length is an instant, and keeps its place.
static bool is_inside_out(const struct starter *starters, size_t count) {
    int64_t shortest[2] = {INT64_MAX, INT64_MAX}; // complete event, and begin
    for (const struct starter *starter = starters; starter < starters + count; starter++) {
        bool is_begin = waits_for_end(&starter->event);
        bool is_complete = starter->event.kind == EVENT_COMPLETE && starter->length;
        if (starter->is_before || !(is_begin || is_complete))
            continue;
        if (starter->length > shortest[!is_begin])
            return true;
        shortest[is_begin] = MIN(shortest[is_begin], starter->length);
    }
    return false;
}

// The events of one track change places only with each other.
static void order_track(struct same_starts *s, struct starter *starters, size_t count,
                        struct event *group) {
    find_what_ends(starters, count);
    if (!is_inside_out(starters, count))
        return;
    s->places.count = 0;
    for (size_t i = 0; i < count; i++)
        *vec_add(&s->places) = starters[i].place;
    qsort_r(starters, count, sizeof *starters, by_nesting, NULL);
    for (size_t i = 0; i < count; i++)
        group[s->places.at[i]] = starters[i].event;
}

static int64_t take_length(struct same_starts *s, const struct event *event) {
    int64_t end = waits_for_end(event) ? s->ends.at[s->taken++] : INT64_MAX;
    if (event->kind == EVENT_BEGIN)
        return end == INT64_MAX ? end : subtract_clamped(end, event->ts);
    return event->kind == EVENT_COMPLETE ? event->dur : 0;
}

static void order_group(struct same_starts *s, struct event *group, size_t count) {
    size_t taken = s->taken;
    s->starters.count = 0;
    for (size_t i = 0; i < count; i++)
        if (is_marked(s, &group[i]))
            *vec_add(&s->starters) = (struct starter){group[i], i, take_length(s, &group[i])};
    if (s->taken == taken)
        return;
    vec_sort(&s->starters, by_track, NULL);
    struct starter *all = s->starters.at;
    for (size_t start = 0, end = 0; start < s->starters.count; start = end) {
        while (end < s->starters.count && all[end].event.track == all[start].event.track)
            end++;
        order_track(s, all + start, end - start, group);
    }
}

void same_starts_order(struct same_starts *s, struct batch *batch) {
    for (size_t done = 0, size; done < batch->events.count && s->taken < s->ends.count;
         done += size) {
        size = enter_group(s, batch->events.at + done, batch->events.count - done);
        if (size > 1)
            order_group(s, batch->events.at + done, size);
    }
}

void same_starts_deinit(struct same_starts *s) {
    vec_each (track, &s->tracks) {
        vec_deinit(&track->begins.classes);
        vec_deinit(&track->numbers);
    }
    vec_deinit(&s->tracks);
    vec_deinit(&s->ends);
    vec_deinit(&s->starters);
    vec_deinit(&s->places);
}
