// The text that Android's programs write into the kernel's trace, such as `B|pid|name`.
#include "formats/perfetto/decoder.h"
#include "model/gaps.h"
#include "model/sweep.h"

static const struct diagnostic OTHER_TEXT = {
    "perfetto_other_print_events", SEVERITY_SKIPPED,
    "text in the kernel's trace that is not one of atrace's events"};
static const struct diagnostic BEGINS_REPEATED = {
    "perfetto_atrace_repeats", SEVERITY_INFO,
    "async begins whose name and cookie were open already, which are ignored"};

// Whether an S counts depends on what came before it in time, on any CPU, and so does what a loss
// ends. So async begins and ends are held until the input ends.
struct held_event {
    int64_t ts, cookie;
    uint32_t scope, class, thread, order; // with no scope, it is a loss
    bool is_begin, may_nest;
};

struct atrace {
    int64_t ts, pid, tid;
    struct text rest; // of the line
};

static struct text next_part(struct atrace *line) {
    const char *bar = memchr(line->rest.at, '|', line->rest.size);
    struct text part = {line->rest.at, bar ? (size_t)(bar - line->rest.at) : line->rest.size};
    line->rest = text_skip(line->rest, part.size + (bar != NULL));
    return part;
}

static bool parse_integer(struct text text, int64_t *value) {
    bool is_negative = text_starts_with(text, "-");
    if (is_negative || text_starts_with(text, "+"))
        text = text_skip(text, 1);
    uint64_t magnitude = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = text.at[i] - '0';
        if (digit > 9 || __builtin_mul_overflow(magnitude, 10, &magnitude) ||
            __builtin_add_overflow(magnitude, digit, &magnitude))
            return false;
    }
    *value = (int64_t)(is_negative ? -magnitude : magnitude);
    return text.size > 0;
}

static uint32_t class_named(struct perfetto_decoder *d, struct text name) {
    return catalog_class(d->catalog, (struct event_class){.name = catalog_name(d->catalog, name)});
}

static bool add_on_thread(struct perfetto_decoder *d, const struct atrace *line,
                          enum event_kind kind, struct text name) {
    struct place place = perfetto_thread_place(d, perfetto_thread(d, line->pid, line->tid));
    struct event *event = batch_start(d->out, kind, line->ts);
    event->class = class_named(d, name);
    event->track = place.track;
    event->thread = place.thread;
    if (kind == EVENT_BEGIN && !vec_slot(&d->threads, place.thread)->has_atrace_spans) {
        d->threads.at[place.thread].has_atrace_spans = true;
        *vec_add(&d->machine->atrace_tracks) = place.track;
    }
    return true;
}

static uint32_t process_track(struct perfetto_decoder *d, const struct atrace *line,
                              enum track_use use, enum track_kind kind, struct text name) {
    struct track track = {.kind = kind, .name = catalog_name(d->catalog, name)};
    track.process = perfetto_process(d, line->pid);
    return perfetto_shared_track(d, use, 0, track);
}

// A thread can write these for another process, so they do not say whose it is.
static uint32_t writing_thread(struct perfetto_decoder *d, const struct atrace *line) {
    return line->tid ? perfetto_thread(d, 0, line->tid) : 0;
}

static bool add_counter(struct perfetto_decoder *d, struct atrace *line) {
    struct text name = next_part(line);
    int64_t value;
    if (name.size == 0 || !parse_integer(next_part(line), &value))
        return false;
    struct event *event = batch_start(d->out, EVENT_COUNTER, line->ts);
    event->track = process_track(d, line, USE_PLAIN, TRACK_COUNTER, name);
    event->value = (double)value;
    return true;
}

static void add_keyed(struct perfetto_decoder *d, enum event_kind kind,
                      const struct held_event *async) {
    struct event *event = batch_start(d->out, kind, async->ts);
    event->flags = EVENT_KEYED;
    event->key = async->cookie;
    event->class = async->class;
    event->track = async->scope;
    event->thread = async->thread;
    if (kind != EVENT_BEGIN || d->request.skip_args)
        return;
    struct field cookie = {catalog_intern(d->catalog, text_of("cookie")), TYPE_INT};
    batch_add_word(d->out, catalog_field(d->catalog, cookie), async->cookie);
}

static bool hold_async(struct perfetto_decoder *d, struct atrace *line, bool is_begin) {
    struct text name = next_part(line);
    struct held_event held = {line->ts, .order = d->held.count, .is_begin = is_begin};
    if (name.size == 0 || !parse_integer(next_part(line), &held.cookie))
        return false;
    held.scope = process_track(d, line, USE_ATRACE_ASYNC, TRACK_KEYS, name);
    held.class = class_named(d, name);
    held.thread = writing_thread(d, line);
    *vec_add(&d->held) = held;
    return true;
}

static bool add_on_named_track(struct perfetto_decoder *d, struct atrace *line,
                               enum event_kind kind) {
    struct text track = next_part(line), name = next_part(line), cookie = next_part(line);
    if (kind == EVENT_END && cookie.size == 0) // older writers repeat the name before it
        cookie = name;
    struct held_event async = {line->ts, .order = d->held.count, .is_begin = kind == EVENT_BEGIN,
                               .may_nest = true};
    if (track.size == 0 || (kind != EVENT_INSTANT && !parse_integer(cookie, &async.cookie)))
        return false;
    async.scope = process_track(
        d, line, kind == EVENT_INSTANT ? USE_ATRACE_INSTANTS : USE_ATRACE_NAMED, TRACK_KEYS, track);
    async.class = kind == EVENT_END ? 0 : class_named(d, name);
    async.thread = writing_thread(d, line);
    if (kind == EVENT_INSTANT)
        add_keyed(d, kind, &async);
    else
        *vec_add(&d->held) = async;
    return true;
}

static bool decode_line(struct perfetto_decoder *d, struct atrace *line) {
    struct text phase = next_part(line);
    bool has_pid = parse_integer(next_part(line), &line->pid);
    if (phase.size != 1 || (!has_pid && *phase.at != 'E'))
        return false;
    line->pid = perfetto_pid_seen_by(d, line->tid, line->pid);
    switch (*phase.at) {
    case 'B':
        return add_on_thread(d, line, EVENT_BEGIN, line->rest);
    case 'E':
        return add_on_thread(d, line, EVENT_END, text_of(""));
    case 'I':
        return add_on_thread(d, line, EVENT_INSTANT, next_part(line));
    case 'C':
        return add_counter(d, line);
    case 'S':
    case 'F':
        return hold_async(d, line, *phase.at == 'S');
    case 'G':
        return add_on_named_track(d, line, EVENT_BEGIN);
    case 'H':
        return add_on_named_track(d, line, EVENT_END);
    case 'N':
        return add_on_named_track(d, line, EVENT_INSTANT);
    default:
        return false;
    }
}

void perfetto_decode_atrace(struct perfetto_decoder *d, int64_t ts, int64_t tid, struct text line) {
    while (line.size && (line.at[line.size - 1] == '\n' || line.at[line.size - 1] == '\0'))
        line.size--;
    if (line.size == 0 || !decode_line(d, &(struct atrace){ts, .tid = tid, .rest = line}))
        perfetto_count(d, &OTHER_TEXT);
}

// Any thread may have run on the CPU that lost events.
void perfetto_cut_atrace(struct perfetto_decoder *d, int64_t ts) {
    vec_each (track, &d->machine->atrace_tracks)
        batch_cut_spans(d->out, *track, ts);
    struct held_event loss = {ts, .order = d->held.count};
    *vec_add(&d->held) = loss;
}

static void cut_open_cookies(struct perfetto_decoder *d, int64_t ts) {
    map_each (open, &d->open_cookies) {
        for (uint32_t left = open->value; left; left--) {
            add_keyed(d, EVENT_END, &(struct held_event){ts, (int64_t)open->b, open->a});
            vec_last(&d->out->events)->flags |= EVENT_UNFINISHED;
        }
    }
    map_deinit(&d->open_cookies);
}

void perfetto_mark_held(const struct perfetto_decoder *d, struct marks *marks) {
    vec_each (held, &d->held) {
        mark_class(marks, held->class);
        mark_track(marks, held->scope);
        mark_thread(marks, held->thread);
    }
    map_each (open, &d->open_cookies)
        mark_track(marks, open->a);
}

static int64_t last_begin_of(const struct map_entry *cookie) {
    return (int64_t)(cookie->value >> 32);
}

// The spans of the oldest have been abandoned by now (pipeline/nest.h).
static void bound_open_cookies(struct perfetto_decoder *d) {
    enum { KEPT_COOKIES = 1 << 17 };
    if (d->open_cookies.count <= 2 * (size_t)KEPT_COOKIES)
        return;
    use_list begins = {0};
    map_each (open, &d->open_cookies)
        *vec_add(&begins) = last_begin_of(open);
    int64_t oldest = oldest_kept_use(&begins, KEPT_COOKIES);
    map_keep_if(open, &d->open_cookies, last_begin_of(open) >= oldest);
}

static int by_time(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct held_event *a = a_, *b = b_;
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->order, b->order);
}

void perfetto_release_held(struct perfetto_decoder *d) {
    if (d->released == 0)
        vec_sort(&d->held, by_time, NULL);
    while (d->released < d->held.count && !batch_is_full(d->out)) {
        const struct held_event *held = &d->held.at[d->released++];
        if (!held->scope) {
            cut_open_cookies(d, held->ts);
            continue;
        }
        uint32_t open = map_get(&d->open_cookies, held->scope, held->cookie);
        if (held->is_begin && open && !held->may_nest) {
            perfetto_count(d, &BEGINS_REPEATED);
            continue;
        }
        open = held->is_begin ? open + 1 : open - (open > 0);
        map_put(&d->open_cookies, held->scope, held->cookie,
                open ? pack_pair(d->cookie_begins += held->is_begin, open) : 0);
        add_keyed(d, held->is_begin ? EVENT_BEGIN : EVENT_END, held);
    }
    if (d->released == d->held.count)
        d->released = d->held.count = 0;
    if (d->request.following)
        bound_open_cookies(d);
}
