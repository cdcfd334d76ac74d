#include "pipeline/rules/markers.h"

#include "model/atrace.h"

static const struct diagnostic BEGINS_REPEATED = {
    "atrace_repeats", SEVERITY_INFO,
    "async begins whose name and cookie were open already, which are ignored"};

static struct text text_in(struct spans *s, const struct plan *plan) {
    return marker_text(value_text(s->values, &plan->own[ATTR_MESSAGE]));
}

static struct event *start_made(const struct event *raw, enum event_kind kind, struct batch *out) {
    struct event *made = batch_start(out, kind, raw->ts);
    made->thread = raw->thread;
    return made;
}

static uint32_t process_track(struct spans *s, enum track_kind kind, const struct marker *marker,
                              const struct event *raw) {
    struct track like = {kind, catalog_name(s->catalog, marker->track), .process = raw->key};
    return owners_track(s->owners, like, raw);
}

// A process that has no other name has that of its main thread.
static void join_process(struct spans *s, struct event *raw, int64_t pid) {
    raw->thread = owners_thread(s->owners, raw, pid, s->catalog->threads.at[raw->thread].tid);
    const struct thread *thread = &s->catalog->threads.at[raw->thread];
    struct process *process = &s->catalog->processes.at[thread->process];
    if (thread->tid == pid && !process->name)
        process->name = thread->name;
}

bool markers_place(struct spans *s, const struct plan *plan, struct event *raw, struct batch *out) {
    struct marker marker;
    if (!marker_parse(text_in(s, plan), &marker))
        return true;
    if (!(raw->subtype & RAW_HAS_PROCESS)) {
        raw->key = marker.pid ? owners_process(s->owners, raw, marker.pid) : 0;
        const struct thread *thread = &s->catalog->threads.at[raw->thread];
        if (marker.pid && thread->tid && !thread->process && marker_is_on_thread(&marker))
            join_process(s, raw, marker.pid);
    }
    if (marker.letter != MARKER_COUNTER)
        return true;
    uint32_t track = process_track(s, TRACK_COUNTER, &marker, raw);
    struct event *counter = start_made(raw, EVENT_COUNTER, out);
    counter->thread = 0;
    counter->track = track;
    counter->value = (double)marker.number;
    return false;
}

static uint32_t class_of(struct spans *s, const struct marker *marker, enum event_kind kind) {
    if (kind == EVENT_END)
        return 0;
    return catalog_class(s->catalog, (struct event_class){catalog_name(s->catalog, marker->name)});
}

static void make_on_thread(struct spans *s, const struct plan *plan, const struct marker *marker,
                           const struct event *raw, struct batch *out) {
    enum event_kind kind = marker->letter == MARKER_BEGIN ? EVENT_BEGIN
                           : marker->letter == MARKER_END ? EVENT_END
                                                          : EVENT_INSTANT;
    struct event *made = start_made(raw, kind, out);
    made->class = s->skip_names ? 0 : class_of(s, marker, kind);
    made->track = catalog_thread_track(s->catalog, raw->thread);
    if (kind != EVENT_INSTANT)
        (kind == EVENT_END ? pairs_end : pairs_begin)(s->pairs, pair_key(plan->rule, 0), raw, out);
}

static void add_cookie(struct spans *s, const struct marker *marker, struct batch *out) {
    struct field cookie = {catalog_intern(s->catalog, text_of("cookie")), TYPE_INT};
    batch_add_word(out, catalog_field(s->catalog, cookie), marker->number);
}

// The three families of letters share a scope if their tracks have one name, but no keys.
static void make_keyed(struct spans *s, const struct marker *marker, enum event_kind kind,
                       enum marker_letter family, const struct event *raw, struct batch *out) {
    uint32_t scope = process_track(s, TRACK_KEYS, marker, raw);
    uint64_t key = marker->number ^ hash_word(family);
    if (marker->letter == MARKER_ASYNC_BEGIN && pairs_keyed_depth(s->pairs, key, scope))
        return diagnostics_count(&s->catalog->diagnostics, &BEGINS_REPEATED, 1);
    struct event *made = start_made(raw, kind, out);
    made->flags |= EVENT_KEYED;
    made->key = key;
    made->class = class_of(s, marker, kind);
    made->track = scope;
    if (kind == EVENT_BEGIN && !s->owners->planner->skip_args)
        add_cookie(s, marker, out);
    if (kind != EVENT_INSTANT)
        pairs_count_keyed(s->pairs, raw, made);
}

static void make_log(struct spans *s, struct text text, const struct event *raw,
                     struct batch *out) {
    if (text.size == 0)
        return;
    start_made(raw, EVENT_LOG, out)->track = catalog_thread_track(s->catalog, raw->thread);
    batch_add_text(out, FIELD_MESSAGE, text);
}

void markers_make(struct spans *s, const struct plan *plan, const struct event *raw,
                  struct batch *out) {
    struct text text = text_in(s, plan);
    struct marker marker;
    if (!marker_parse(text, &marker))
        return make_log(s, text, raw, out);
    switch (marker.letter) {
    case MARKER_ASYNC_BEGIN:
        return make_keyed(s, &marker, EVENT_BEGIN, MARKER_ASYNC_BEGIN, raw, out);
    case MARKER_ASYNC_END:
        return make_keyed(s, &marker, EVENT_END, MARKER_ASYNC_BEGIN, raw, out);
    case MARKER_TRACK_BEGIN:
        return make_keyed(s, &marker, EVENT_BEGIN, MARKER_TRACK_BEGIN, raw, out);
    case MARKER_TRACK_END:
        return make_keyed(s, &marker, EVENT_END, MARKER_TRACK_BEGIN, raw, out);
    case MARKER_TRACK_INSTANT:
        return make_keyed(s, &marker, EVENT_INSTANT, MARKER_TRACK_INSTANT, raw, out);
    default:
        return make_on_thread(s, plan, &marker, raw, out);
    }
}
