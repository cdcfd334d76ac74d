// The decoder's hot path: the loop over records, event records, and their arguments.
#include <inttypes.h>

#include "formats/fxt/decoder.h"

static const struct diagnostic UNKNOWN_ARGS = {"fxt_unknown_arguments", SEVERITY_DATA_LOSS,
                                               "arguments of a type that weft does not know"};
static const struct diagnostic ODD_COUNTERS = {"fxt_non_numeric_counters", SEVERITY_DATA_LOSS,
                                               "arguments of counter events that are not numbers"};

static const uint8_t VALUE_TYPE_OF[1 << 4] = {
    [FXT_ARG_NULL] = TYPE_NULL,     [FXT_ARG_INT32] = TYPE_INT,
    [FXT_ARG_UINT32] = TYPE_UINT,   [FXT_ARG_INT64] = TYPE_INT,
    [FXT_ARG_UINT64] = TYPE_UINT,   [FXT_ARG_DOUBLE] = TYPE_REAL,
    [FXT_ARG_STRING] = TYPE_STRING, [FXT_ARG_KOID] = TYPE_KOID,
    [FXT_ARG_BOOL] = TYPE_BOOL,     [FXT_ARG_POINTER] = TYPE_POINTER,
    [FXT_ARG_BLOB] = TYPE_BYTES,    [FXT_ARG_BLOB + 1 ... 15] = TYPE_UNKNOWN,
};

// The value of an argument of a type that fits a word.
static ALWAYS_INLINE uint64_t read_word(struct fxt_argument *arg) {
    switch (bits_get(FXT_TYPE, arg->head)) {
    case FXT_ARG_INT32:
        return (int32_t)bits_get(FXT_ARG_VALUE, arg->head);
    case FXT_ARG_UINT32:
        return bits_get(FXT_ARG_VALUE, arg->head);
    case FXT_ARG_BOOL:
        return bits_get(FXT_ARG_BOOL_VALUE, arg->head);
    default:
        return cursor_le64(&arg->body);
    }
}

static enum value_type type_of(const struct fxt_argument *arg) {
    return VALUE_TYPE_OF[bits_get(FXT_TYPE, arg->head)];
}

bool fxt_argument_integer(struct fxt_argument *arg, int64_t *value) {
    enum value_type type = type_of(arg);
    if (type != TYPE_INT && type != TYPE_UINT && type != TYPE_KOID)
        return false;
    *value = (int64_t)read_word(arg);
    return !arg->body.overrun;
}

// The names of encoded arguments are not kept as known, since skipping arguments must not skip
// them.
static uint32_t read_field(struct fxt_decoder *d, struct fxt_argument *arg) {
    unsigned ref = bits_get(FXT_ARG_NAME, arg->head);
    const char *inline_name = arg->body.at;
    struct field field = {.name = fxt_read_string(d, ref, &arg->body), .type = type_of(arg)};
    uint32_t id = catalog_field(d->catalog, field);
    struct text text = catalog_text(d->catalog, field.name);
    struct fxt_string *name = fxt_string_at(d, ref);
    if (field.type == TYPE_STRING && is_encoded_arg_name(text))
        return id;
    if (name) {
        name->field = id;
        name->field_type = bits_get(FXT_TYPE, arg->head);
    } else if (ref > FXT_INLINE && !arg->body.overrun) {
        d->known_fields[fxt_known_field_index(arg->head, load_le64(inline_name))] =
            (struct known_field){fxt_name_and_type(arg->head), id, text, load_le64(inline_name)};
    }
    return id;
}

static NOINLINE bool add_any_arg(struct fxt_decoder *d, struct fxt_argument arg, uint32_t field) {
    if (!field)
        field = read_field(d, &arg);
    struct text value = {0};
    uint64_t word;
    switch (type_of(&arg)) {
    case TYPE_STRING:
        value = fxt_read_text(d, bits_get(FXT_ARG_STRING_REF, arg.head), &arg.body);
        break;
    case TYPE_BYTES:
        value = fxt_read_bytes(&arg.body, bits_get(FXT_ARG_VALUE, arg.head));
        break;
    case TYPE_UNKNOWN:
        diagnostics_count(&d->catalog->diagnostics, &UNKNOWN_ARGS, 1);
        break;
    case TYPE_NULL:
        break;
    default:
        word = read_word(&arg);
        value = (struct text){(const char *)&word, sizeof word};
    }
    if (!arg.body.overrun &&
        (!d->request.skip_args ||
         (type_of(&arg) == TYPE_STRING &&
          is_encoded_arg_name(catalog_text(d->catalog, d->catalog->fields.at[field].name)))))
        batch_add_text(d->out, field, value);
    return !arg.body.overrun;
}

static ALWAYS_INLINE bool add_arg(struct fxt_decoder *d, struct fxt_argument arg) {
    unsigned ref = bits_get(FXT_ARG_NAME, arg.head);
    if (recording_reserves(&d->recording, ref))
        return true;
    enum value_type type = type_of(&arg);
    size_t name_size;
    uint32_t field = fxt_known_field(
        d, arg.head, (struct text){arg.body.at, cursor_left(&arg.body)}, &name_size);
    arg.body.at += field ? name_size : 0;
    if (!field || type < TYPE_INT || type > TYPE_REAL)
        return add_any_arg(d, arg, field);
    uint64_t word = read_word(&arg);
    if (!arg.body.overrun && !d->request.skip_args)
        batch_add_word(d->out, field, word);
    return !arg.body.overrun;
}

static ALWAYS_INLINE void add_args(struct fxt_decoder *d, unsigned count, struct cursor *c) {
    struct fxt_argument arg;
    for (; count > 0 && fxt_next_argument(c, &arg); count--)
        if (unlikely(!add_arg(d, arg)))
            fxt_damage(d, "an argument is too short for its value");
}

void fxt_add_args(struct fxt_decoder *d, unsigned count, struct cursor *c) {
    add_args(d, count, c);
}

// Each series is a track, named as Perfetto names it.
static uint32_t counter_track(struct fxt_decoder *d, const struct event *counter, uint32_t series,
                              uint64_t id) {
    struct catalog *catalog = d->catalog;
    uint32_t name = catalog->classes.at[counter->class].name;
    uint32_t process = catalog->threads.at[counter->thread].process;
    uint32_t names = catalog_class(catalog, (struct event_class){.name = name, .category = series});
    uint32_t track = map_get(&d->counter_tracks, pack_pair(names, process), id);
    if (track)
        return track;
    SCOPED(buffer_deinit) struct buffer full_name = {0};
    buffer_add_text(&full_name, catalog_text(catalog, name));
    buffer_add_char(&full_name, ':');
    buffer_add_text(&full_name, catalog_text(catalog, series));
    buffer_printf(&full_name, ":%" PRIu64, id);
    track = registry_track(d->request.registry, TRACK_COUNTER,
                           catalog_intern(catalog, buffer_text(&full_name)), process,
                           hash_text(catalog_text(catalog, series)));
    map_put(&d->counter_tracks, pack_pair(names, process), id, track);
    return track;
}

static void add_series(struct fxt_decoder *d, struct event counter, struct fxt_argument arg,
                       uint64_t id) {
    enum value_type type = type_of(&arg);
    if (type != TYPE_INT && type != TYPE_UINT && type != TYPE_REAL) {
        diagnostics_count(&d->catalog->diagnostics, &ODD_COUNTERS, 1);
        return;
    }
    uint32_t series = fxt_read_string(d, bits_get(FXT_ARG_NAME, arg.head), &arg.body);
    uint64_t word = read_word(&arg);
    if (arg.body.overrun)
        return fxt_damage(d, "an argument is too short for its value");
    counter.value = type == TYPE_REAL  ? real_from_bits(word)
                    : type == TYPE_INT ? (double)(int64_t)word
                                       : (double)word;
    counter.track = counter_track(d, &counter, series, id);
    batch_borrow(d->out, &counter);
}

// Replaces the last event with one for each of its series.
static NOINLINE void decode_counter(struct fxt_decoder *d, unsigned count, struct cursor args) {
    struct event counter = *vec_last(&d->out->events);
    batch_cancel(d->out);
    struct fxt_argument arg;
    struct cursor after = args;
    for (unsigned i = 0; i < count; i++)
        fxt_next_argument(&after, &arg);
    uint64_t id = cursor_le64(&after);
    if (after.overrun)
        return fxt_damage(d, "a counter's arguments and id do not fit in its record");
    for (; count > 0 && fxt_next_argument(&args, &arg); count--)
        if (!recording_reserves(&d->recording, bits_get(FXT_ARG_NAME, arg.head)))
            add_series(d, counter, arg, id);
}

uint32_t fxt_async_scope(struct fxt_decoder *d) {
    if (!d->async_scope)
        d->async_scope = registry_track(d->request.registry, TRACK_KEYS, 0, 0, 0);
    return d->async_scope;
}

// The word after the arguments, of the kinds that have one. False if the event is to be left out.
static NOINLINE bool read_own_word(struct fxt_decoder *d, struct event *event, struct cursor c) {
    if (cursor_left(&c) < FXT_WORD) {
        fxt_damage(d, "an event's arguments and last word do not fit in its record");
        return false;
    }
    if (event->kind == EVENT_COMPLETE) {
        event->dur = fxt_read_time(d, &c) - event->ts;
        if (event->dur < 0)
            fxt_damage(d, "a complete event ends before it begins");
        return event->dur >= 0;
    }
    event->key = cursor_le64(&c);
    if (event->kind == EVENT_FLOW)
        return true;
    event->flags |= EVENT_KEYED;
    event->track = fxt_async_scope(d);
    return event->kind == EVENT_INSTANT || recording_keeps_async(d, event);
}

static uint32_t own_track(struct fxt_decoder *d, uint32_t thread, unsigned ref) {
    uint32_t track = catalog_thread_track(d->catalog, thread);
    if (d->provider->threads[ref].id)
        d->provider->threads[ref].track = track;
    return track;
}

// Without a begin or an end, later ones would pair wrongly; but a recording restates its open
// spans.
static COLD void lose_event(struct fxt_decoder *d, enum event_kind kind, int64_t ts) {
    d->last_time = ts;
    if (kind <= EVENT_END && !d->recording.version)
        fxt_cut_spans(d, d->provider, ts);
}

static ALWAYS_INLINE void decode_event(struct fxt_decoder *d, uint64_t head, struct cursor c) {
    static const struct {
        uint8_t kind, subtype;
    } KINDS[] = {
        [FXT_INSTANT] = {EVENT_INSTANT},
        [FXT_COUNTER] = {EVENT_COUNTER},
        [FXT_BEGIN] = {EVENT_BEGIN},
        [FXT_END] = {EVENT_END},
        [FXT_COMPLETE] = {EVENT_COMPLETE},
        [FXT_ASYNC_BEGIN] = {EVENT_BEGIN},
        [FXT_ASYNC_INSTANT] = {EVENT_INSTANT},
        [FXT_ASYNC_END] = {EVENT_END},
        [FXT_FLOW_BEGIN] = {EVENT_FLOW, FLOW_BEGIN},
        [FXT_FLOW_STEP] = {EVENT_FLOW, FLOW_STEP},
        [FXT_FLOW_END] = {EVENT_FLOW, FLOW_END},
    };
    enum fxt_event kind = bits_get(FXT_EVENT_KIND, head);
    if (unlikely(kind >= COUNT_OF(KINDS)))
        return diagnostics_count(&d->catalog->diagnostics, &FXT_UNKNOWN_RECORDS, 1);
    int64_t before = d->last_time, ts = fxt_read_time(d, &c);
    uint32_t thread = fxt_read_thread(d, bits_get(FXT_EVENT_THREAD, head), &c);
    uint32_t class =
        fxt_read_class(d, bits_get(FXT_EVENT_CATEGORY, head), bits_get(FXT_EVENT_NAME, head), &c);
    if (unlikely(c.overrun)) {
        fxt_damage(d, "an event is too short for its time, thread and name");
        return lose_event(d, KINDS[kind].kind, before);
    }
    if (unlikely(d->recording.in_prologue))
        recording_end_prologue(d);

    struct event *event = batch_start(d->out, KINDS[kind].kind, ts);
    event->subtype = KINDS[kind].subtype;
    event->thread = thread;
    event->class = class;
    unsigned args = bits_get(FXT_EVENT_ARGS, head);
    if (d->recording.version && !recording_complete_event(d, event, kind, args, c))
        return batch_cancel(d->out);
    if (kind == FXT_COUNTER)
        return decode_counter(d, args, c);
    if (kind < FXT_ASYNC_BEGIN || kind > FXT_ASYNC_END)
        event->track = own_track(d, thread, bits_get(FXT_EVENT_THREAD, head));
    add_args(d, args, &c);
    if (kind >= FXT_COMPLETE) {
        if (!read_own_word(d, event, c)) {
            batch_cancel(d->out);
            lose_event(d, KINDS[kind].kind, d->last_time);
        }
    } else if (unlikely(c.overrun)) {
        fxt_damage(d, "an event's arguments do not fit in its record");
    }
}

// Whether the arguments are all numbers whose fields are known, and fill the record exactly.
static ALWAYS_INLINE bool args_are_numbers(const struct fxt_decoder *d, unsigned count,
                                           const char *at, const char *end) {
    static const uint8_t WORDS[1 << 4] = {
        [FXT_ARG_INT32] = 1,  [FXT_ARG_UINT32] = 1, [FXT_ARG_BOOL] = 1,    [FXT_ARG_INT64] = 2,
        [FXT_ARG_UINT64] = 2, [FXT_ARG_DOUBLE] = 2, [FXT_ARG_POINTER] = 2, [FXT_ARG_KOID] = 2};
    for (; count > 0 && at < end; count--) {
        uint64_t head = load_le64(at), words = bits_get(FXT_WORDS, head);
        const struct fxt_string *name = fxt_string_at(d, bits_get(FXT_ARG_NAME, head));
        if (words != WORDS[bits_get(FXT_TYPE, head)] || !words || !name || !name->field ||
            name->field_type != bits_get(FXT_TYPE, head))
            return false;
        at += words * FXT_WORD;
    }
    return count == 0 && at == end;
}

enum { START_SIZE = 2 * FXT_WORD }; // an event's head and time

static struct value_place place_of_value(uint64_t arg_head) {
    switch (bits_get(FXT_TYPE, arg_head)) {
    case FXT_ARG_INT32:
        return (struct value_place){START_SIZE, FXT_ARG_VALUE.low, UINT64_MAX};
    case FXT_ARG_UINT32:
        return (struct value_place){START_SIZE, FXT_ARG_VALUE.low, UINT32_MAX};
    case FXT_ARG_BOOL:
        return (struct value_place){START_SIZE, FXT_ARG_VALUE.low, 1};
    default:
        return (struct value_place){START_SIZE + FXT_WORD, 0, UINT64_MAX};
    }
}

// Notes what the tables say of a begin or an end, if they have all that it takes.
static NOINLINE bool learn_head(const struct fxt_decoder *d, const char *at, const char *end,
                                struct known_head *known) {
    uint64_t head = load_le64(at), size = bits_get(FXT_WORDS, head) * FXT_WORD,
             kind = bits_get(FXT_EVENT_KIND, head);
    unsigned args = bits_get(FXT_EVENT_ARGS, head);
    uint32_t class =
        fxt_known_class(d, bits_get(FXT_EVENT_CATEGORY, head), bits_get(FXT_EVENT_NAME, head));
    if (bits_get(FXT_TYPE, head) != FXT_EVENT || kind - FXT_BEGIN > 1 ||
        size > (size_t)(end - at) || !class ||
        !args_are_numbers(d, args, at + START_SIZE, at + size))
        return false;
    // More arguments than one are checked each time, as no generation is 0.
    *known = (struct known_head){head & ~bits_put(FXT_EVENT_THREAD, UINT8_MAX),
                                 args > 1 ? 0 : d->generation, class,
                                 args ? load_le32(at + START_SIZE) : 0, args ? UINT32_MAX : 0};
    if (args == 1 && !d->request.skip_args) {
        uint64_t arg_head = load_le64(at + START_SIZE);
        known->field = fxt_string_at(d, bits_get(FXT_ARG_NAME, arg_head))->field;
        known->details_size = detail_footprint(FXT_WORD);
        known->value = place_of_value(arg_head);
    }
    return true;
}

// For the event before `next`, in a batch that has room. Gives the new end of the details.
static NOINLINE char *add_plain_args(struct fxt_decoder *d, struct event *next, const char *details,
                                     struct cursor args, unsigned count) {
    struct batch *out = d->out;
    out->events.count = next - out->events.at;
    out->details.count = details - out->details.at;
    add_args(d, count, &args);
    return out->details.at + out->details.count;
}

// Most of most files is begins and ends whose thread and name are in the tables. This takes a run
// of those with its state in registers and no need of the catalog, and stops at anything else.
// Gives where it stopped. The bytes are in an input's window, so it may look a little past them.
static NOINLINE const char *decode_plain_run(struct fxt_decoder *d, const char *at,
                                             const char *end) {
    const char *const start = at;
    struct batch *out = d->out;
    vec_reserve(&out->events, BATCH_EVENTS);
    // Each argument is a word, and an event may have any number up to the most.
    size_t room = (size_t)BATCH_EVENTS * FXT_MAX_ARGS * detail_footprint(FXT_WORD);
    if (out->details.capacity - out->details.count <= room)
        batch_grow_details(out, room);
    char *details = out->details.at + out->details.count;
    struct event *next = out->events.at + out->events.count;
    struct event *const last = out->events.at + BATCH_EVENTS;
    const struct fxt_thread *threads = d->provider->threads;
    const uint64_t generation = d->generation;
    for (size_t size; next < last && end - at >= START_SIZE; at += size) {
        uint64_t head = load_le64(at), ts = load_le64(at + FXT_WORD),
                 key = head & ~bits_put(FXT_EVENT_THREAD, UINT8_MAX);
        struct known_head *known = &d->known_heads[bits_get(FXT_EVENT_NAME, head) % KNOWN_NAMES]
                                                  [bits_get(FXT_EVENT_KIND, head) % 2];
        struct fxt_thread thread = threads[bits_get(FXT_EVENT_THREAD, head)];
        size = bits_get(FXT_WORDS, head) * FXT_WORD;
        bool is_known = known->head == key && known->generation == generation &&
                        (load_le32(at + START_SIZE) & known->arg_mask) == known->arg_head;
        if (ts > INT64_MAX || !thread.track || size > (size_t)(end - at) ||
            (unlikely(!is_known) && !learn_head(d, at, end, known)))
            break;
        // Whether it has an argument cannot be predicted, so one is written either way.
        struct detail *arg = (struct detail *)details;
        *arg = (struct detail){known->field, FXT_WORD};
        arg->data->natural =
            (int64_t)load_le64(at + known->value.offset) >> known->value.shift & known->value.mask;
        *next++ = (struct event){(int64_t)ts,
                                 arg,
                                 .kind = bits_get(FXT_EVENT_KIND, head) == FXT_BEGIN ? EVENT_BEGIN
                                                                                     : EVENT_END,
                                 .cpu = NO_CPU,
                                 .class = known->class,
                                 .details_size = known->details_size,
                                 .track = thread.track,
                                 .thread = thread.id};
        details += known->details_size;
        if (unlikely(bits_get(FXT_EVENT_ARGS, head) > 1) && !d->request.skip_args)
            details = add_plain_args(d, next, details, (struct cursor){at + START_SIZE, at + size},
                                     bits_get(FXT_EVENT_ARGS, head));
    }
    out->events.count = next - out->events.at;
    out->details.count = details - out->details.at;
    if (at != start)
        d->last_time = next[-1].ts;
    return at;
}

static bool is_full(const struct fxt_decoder *d) {
    return d->out->events.count >= d->most_batches * BATCH_EVENTS ||
           d->out->details.count >= d->most_batches * BATCH_DETAILS;
}

size_t fxt_decode(struct fxt_decoder *d, struct text bytes, uint64_t offset, struct batch *out) {
    d->out = out;
    size_t used = 0;
    while (bytes.size - used >= FXT_WORD && !is_full(d) && !d->has_given_up) {
        const char *record = bytes.at + used;
        if (d->provider->rate == NS_PER_SECOND) {
            const char *end = bytes.at + bytes.size;
            size_t run = (d->recording.version ? fxt_decode_scoped_spans
                                               : decode_plain_run)(d, record, end) -
                         record;
            used += run;
            if (run)
                continue;
        }
        uint64_t head = load_le64(record), size = fxt_record_size(head) * FXT_WORD;
        if (unlikely(size == 0 || size > bytes.size - used))
            break;
        d->generation++;
        d->offset = offset + used;
        used += size;
        struct cursor body = {record + FXT_WORD, record + size, false};
        if (likely(bits_get(FXT_TYPE, head) == FXT_EVENT))
            decode_event(d, head, body);
        else
            fxt_decode_other(d, head, body);
    }
    return used;
}
