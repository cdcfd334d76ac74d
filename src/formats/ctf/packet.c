// Decodes one packet: its header, its context and its events.
#include <inttypes.h>
#include <stdio.h>

#include "base/cursor.h"
#include "formats/ctf/ctf.h"
#include "formats/ctf/plain.h"
#include "formats/ctf/stream.h"

#define MAX_WINDOW (64 * MIB) // and so the largest event

bool ctf_blame(struct ctf_stream *s, const char *format, ...) {
    va_list args;
    va_start(args, format);
    s->cause.kind = CAUSE_OTHER;
    vsnprintf(s->cause.text, sizeof s->cause.text, format, args);
    va_end(args);
    return false;
}

static COLD bool blame_id(struct ctf_stream *s, const char *what, uint64_t id) {
    ctf_blame(s, "the metadata has no %s with the id %" PRIu64, what, id);
    s->cause.kind = CAUSE_NOT_IN_METADATA;
    return false;
}

// The window.

void ctf_use_program(struct ctf_stream *s, const struct ctf_program *program) {
    if (s->program == program)
        return;
    s->program = program;
    s->decoder.ops = program->ops.at;
    s->decoder.checks_order = program->has_mixed_orders;
    free(s->decoder.slots);
    s->decoder.slots = allocate_zeroed((program->slots + (size_t)1) * sizeof(uint64_t));
}

bool ctf_open_file(struct ctf_stream *s, size_t read_size, struct error *err) {
    s->program = NULL; // so that no slot has a value from another file
    ctf_use_program(s, s->file->program);
    s->file->input->read_size = read_size;
    return input_open(s->file->input, s->file->path, err);
}

void ctf_hold_window(struct ctf_stream *s, const struct ctf_stream *other) {
    ctf_use_program(s, other->program);
    s->held = input_window(other->file->input);
    s->held_offset = input_offset(other->file->input);
}

static void aim(struct ctf_stream *s, struct text window, uint64_t place) {
    struct ctf_decoder *d = &s->decoder;
    d->bytes = window.at;
    d->skew = place / 8 * 8;
    d->at = place % 8;
    d->limit = MIN(MIN(window.size, MAX_WINDOW) * (uint64_t)8,
                   s->packet.content - MIN(d->skew, s->packet.content));
}

void ctf_go_to(struct ctf_stream *s, uint64_t place) {
    uint64_t offset = s->packet.offset + place / 8;
    if (s->held.at)
        return aim(s, text_skip(s->held, MIN(offset - s->held_offset, s->held.size)), place);
    input_seek(s->file->input, offset);
    aim(s, input_window(s->file->input), place);
}

// Starts the window at this place, and gives whether it then reaches further into the packet.
static NOINLINE bool widen(struct ctf_stream *s, uint64_t place) {
    uint64_t reach = s->decoder.limit + s->decoder.skew;
    if (reach >= s->packet.content)
        return false;
    if (s->held.at)
        return s->waiting && s->waiting->held_may_grow && ctf_starve(s);
    struct input *in = s->file->input;
    ctf_go_to(s, place);
    size_t size = input_window(in).size;
    bool is_all = ctf_gather(s, MIN(2 * size + 1, MAX_WINDOW));
    aim(s, input_window(in), place);
    return s->decoder.limit + s->decoder.skew > reach || (!is_all && ctf_starve(s));
}

static NOINLINE bool explain(struct ctf_stream *s, const char *what) {
    if (s->decoder.fault)
        return ctf_blame(s, "%s", s->decoder.fault);
    if (s->decoder.limit + s->decoder.skew >= s->packet.content)
        return ctf_blame(s, "%s runs past the end of its packet", what);
    if (s->decoder.limit / 8 >= MAX_WINDOW)
        return ctf_blame(s, "%s is too large", what);
    ctf_blame(s, "the file ends inside %s", what);
    s->cause.kind = CAUSE_FILE_ENDS;
    return false;
}

// Decodes `step` from here, again with more bytes for as long as it runs out of them.
#define decode_whole(s, what, step, undo)                                                          \
    ({                                                                                             \
        uint64_t place_ = ctf_place(s), clock_ = (s)->decoder.clock;                               \
        bool ok_;                                                                                  \
        while ((s)->decoder.values_left = CTF_MAX_VALUES, unlikely(!(ok_ = (step)))) {             \
            undo;                                                                                  \
            (s)->decoder.clock = clock_;                                                           \
            if ((s)->decoder.fault || !widen(s, place_))                                           \
                break;                                                                             \
        }                                                                                          \
        ok_ || explain(s, what);                                                                   \
    })

// Packets.

// Some tracers get its byte order wrong, and babeltrace2 reads them.
static bool is_magic(uint32_t word) {
    return word == CTF_MAGIC || word == __builtin_bswap32(CTF_MAGIC);
}

static bool check_header(struct ctf_stream *s) {
    const struct ctf_decoder *d = &s->decoder;
    const struct ctf_metadata *metadata = &s->program->metadata;
    if (ctf_has_role(d->roles_seen, ROLE_MAGIC) && !is_magic(d->role_values[ROLE_MAGIC]))
        return ctf_blame(s, "a packet does not start with the magic number");
    if (ctf_has_role(d->roles_seen, ROLE_UUID) && metadata->has_uuid &&
        memcmp(d->bytes + d->role_values[ROLE_UUID] / 8, metadata->uuid, CTF_UUID_SIZE) != 0) {
        ctf_blame(s, "a packet has another UUID than the metadata");
        s->cause.kind = CAUSE_NOT_IN_METADATA;
        return false;
    }
    uint64_t id = d->role_values[ROLE_STREAM_CLASS];
    size_t number = ctf_has_role(d->roles_seen, ROLE_STREAM_CLASS)
                        ? map_get(&s->program->stream_numbers, id, 0)
                        : s->program->streams.count == 1;
    if (!number)
        return blame_id(s, "stream", id);
    s->class = &s->program->streams.at[number - 1];
    return true;
}

static bool decode_context(struct ctf_stream *s) {
    struct batch *fields = s->decoder.out = &s->packet_fields;
    batch_clear(fields);
    if (!s->class->shows_packet)
        return ctf_decode_scope(&s->decoder, s->class->scopes[CTF_PACKET_CONTEXT]);
    size_t start = ctf_open_tree(fields, s->program->packet_field);
    bool ok = ctf_decode_scope(&s->decoder, s->class->scopes[CTF_PACKET_CONTEXT]);
    batch_close_tree(fields, start);
    return ok;
}

// Either size stands in for the other.
static bool take_sizes(struct ctf_stream *s) {
    struct ctf_packet *packet = &s->packet;
    bool has_total = ctf_has_role(packet->roles, ROLE_TOTAL_BITS),
         has_content = ctf_has_role(packet->roles, ROLE_CONTENT_BITS);
    if (!has_total && !has_content)
        return true;
    uint64_t content = packet->role_values[has_content ? ROLE_CONTENT_BITS : ROLE_TOTAL_BITS];
    uint64_t total = has_total ? packet->role_values[ROLE_TOTAL_BITS] : content + -content % 8;
    if (total % 8 || total > INT64_MAX || content > total || content < ctf_place(s))
        return ctf_blame(s, "a packet's sizes are wrong: %" PRIu64 " bits of content in %" PRIu64,
                         content, total);
    packet->content = content;
    packet->total = total;
    ctf_go_to(s, ctf_place(s));
    return true;
}

// What a tracer writes when it closes a packet is stale in one that it never closed.
static void take_ring_sizes(struct ctf_packet *packet, const struct ctf_ring *ring) {
    packet->role_values[ROLE_TOTAL_BITS] = ring->packet_bits;
    packet->roles |= 1u << ROLE_TOTAL_BITS;
    if (ring->current->content == NO_SIZE)
        return;
    packet->role_values[ROLE_CONTENT_BITS] = ring->current->content;
    packet->roles &= ~(1u << ROLE_DISCARDED);
}

bool ctf_enter_packet(struct ctf_stream *s, uint64_t offset) {
    struct ctf_decoder *d = &s->decoder;
    s->packet = (struct ctf_packet){offset, NO_SIZE, NO_SIZE};
    d->roles_seen = 0;
    ctf_go_to(s, 0);
    if (!decode_whole(s, "a packet's header", ctf_decode_scope(d, s->program->packet_header), ) ||
        !check_header(s) || !decode_whole(s, "a packet's context", decode_context(s), ))
        return false;
    s->packet.head = ctf_place(s);
    s->packet.start_clock = d->clock;
    s->packet.roles = d->roles_seen;
    memcpy(s->packet.role_values, d->role_values, sizeof d->role_values);
    if (s->ring.current)
        take_ring_sizes(&s->packet, &s->ring);
    return take_sizes(s);
}

// Events.

// Without a size, the last event may leave some bits of its byte unused.
bool ctf_packet_has_more(struct ctf_stream *s) {
    const struct ctf_decoder *d = &s->decoder;
    if (likely(d->limit - d->at >= 8))
        return true;
    uint64_t place = ctf_place(s);
    if (s->packet.content != NO_SIZE)
        return place < s->packet.content;
    return widen(s, place) && d->limit - d->at >= 8;
}

static inline const struct event_program *find_event(const struct ctf_stream *s, uint64_t id) {
    size_t number =
        likely(id < s->class->events_by_id.count)
            ? s->class->events_by_id.at[id]
            : map_get(&s->program->event_numbers, s->class - s->program->streams.at + 1, id);
    return number ? &s->program->events.at[number - 1] : NULL;
}

static inline uint64_t plain_id(const struct plain_header *header, const char *at) {
    return load_le64(at + header->id_at) & header->id_mask;
}

static ALWAYS_INLINE bool decode_header(struct ctf_stream *s) {
    struct ctf_decoder *d = &s->decoder;
    const struct plain_header *plain = &s->class->plain_header;
    uint64_t start = (d->at + 7) / 8, end = (start + plain->size) * 8;
    if (!plain->size || end > d->limit) {
        d->role_values[ROLE_EVENT_CLASS] = s->class->only_id;
        return decode_whole(s, "an event",
                            ctf_decode_scope(d, s->class->scopes[CTF_EVENT_HEADER]), );
    }
    d->role_values[ROLE_EVENT_CLASS] = plain_id(plain, d->bytes + start);
    d->clock =
        ctf_next_clock(d->clock, load_le64(d->bytes + start + plain->time_at), plain->time_mask);
    d->at = end;
    return true;
}

static ALWAYS_INLINE bool read_header(struct ctf_stream *s) {
    struct ctf_decoder *d = &s->decoder;
    s->event_start = ctf_place(s);
    s->clock_before = d->clock;
    s->event = NULL;
    if (!decode_header(s))
        return false;
    s->cycles = d->clock;
    s->event = find_event(s, d->role_values[ROLE_EVENT_CLASS]);
    return s->event || blame_id(s, "event", d->role_values[ROLE_EVENT_CLASS]);
}

static ALWAYS_INLINE char *copy_packet_fields(char *to, struct text fields) {
    if (fields.size > CTF_OVERRUN)
        memcpy(to, fields.at, fields.size);
    else if (fields.size)
        memcpy(to, fields.at, CTF_OVERRUN); // with no call
    return to + fields.size;
}

static ALWAYS_INLINE bool decode_plain_body(struct ctf_stream *s, struct batch *out) {
    struct ctf_decoder *d = &s->decoder;
    size_t reach = s->event->plain_reach,
           room = MIN((d->limit - d->at) / 8, out->details.capacity - out->details.count);
    if (!reach || d->at % 8 || room < reach)
        return false;
    const char *at = d->bytes + d->at / 8;
    char *to = out->details.at + out->details.count;
    if (!plain_body(&s->program->plain_steps.at[s->event->first_plain_step], &at, &to,
                    room - reach))
        return false;
    d->at = (at - d->bytes) * (uint64_t)8;
    out->details.count = to - out->details.at;
    return true;
}

static bool decode_scopes(struct ctf_stream *s, struct batch *out) {
    struct ctf_decoder *d = &s->decoder;
    const uint32_t *scopes = s->event->scopes;
    d->out = out;
    if (scopes[CTF_COMMON_CONTEXT] || scopes[CTF_SPECIFIC_CONTEXT]) {
        size_t start = ctf_open_tree(out, s->program->context_field);
        if (!ctf_decode_scope(d, scopes[CTF_COMMON_CONTEXT]) ||
            !ctf_decode_scope(d, scopes[CTF_SPECIFIC_CONTEXT]))
            return false;
        batch_close_tree(out, start);
    }
    return ctf_decode_scope(d, scopes[CTF_PAYLOAD]);
}

static ALWAYS_INLINE bool decode_body(struct ctf_stream *s, struct batch *out) {
    struct text packet = buffer_text(&s->packet_fields.details);
    copy_packet_fields((char *)ctf_extend(out, packet.size), packet);
    return (decode_plain_body(s, out) || decode_scopes(s, out)) &&
           (ctf_place(s) > s->event_start || !(s->decoder.fault = "an event has no bits"));
}

// What all the packet's events have in common.
static inline struct event blank_event(const struct ctf_stream *s) {
    return (struct event){.track = s->track,
                          .cpu = NO_CPU,
                          .kind = EVENT_INSTANT,
                          .flags = s->flags | (s->class->has_clock ? 0 : EVENT_TIMELESS)};
}

static ALWAYS_INLINE bool read_body(struct ctf_stream *s, struct batch *out) {
    size_t start = out->details.count;
    if (!decode_whole(s, "an event", decode_body(s, out), out->details.count = start))
        return false;
    struct event *event = vec_add(&out->events);
    *event = blank_event(s);
    event->class = s->event->class;
    event->details = (const struct detail *)(out->details.at + start);
    event->details_size = out->details.count - start;
    s->flags = 0;
    return true;
}

bool ctf_read_header(struct ctf_stream *s) {
    return read_header(s);
}

bool ctf_read_body(struct ctf_stream *s, struct batch *out) {
    return read_body(s, out);
}

static inline int64_t time_in_hand(const struct ctf_stream *s) {
    return s->class->has_clock ? ctf_time_of(s->class, s->cycles + s->time.now.shift) : 0;
}

static inline void set_time(struct ctf_stream *s, struct event *event) {
    if (unlikely(s->cycles - s->time.now.last >= s->time.usual))
        ctf_time_judge(s, event);
    s->time.now.last = s->cycles;
    event->key = s->cycles + s->time.now.shift;
    s->ts = event->ts = time_in_hand(s);
}

// What the loop below reads, where no store of its own can be taken to change it.
struct plain_loop {
    struct plain_header header;
    struct text packet;
    const uint32_t *numbers; // by id
    size_t ids;
    const struct event_program *events;
    const struct plain_step *steps;
    const char *end, *to_end;
    uint64_t shift, usual; // the timekeeper's
};

// Moves both places on, or gives NULL.
static ALWAYS_INLINE const struct event_program *take_plain(const struct plain_loop *l,
                                                            const char **at, char **to) {
    uint64_t id = plain_id(&l->header, *at);
    if (unlikely(id >= l->ids || !l->numbers[id]))
        return NULL;
    const struct event_program *event = &l->events[l->numbers[id] - 1];
    ptrdiff_t spare =
        MIN(l->end - *at - l->header.size, l->to_end - *to - (ptrdiff_t)l->packet.size) -
        (ptrdiff_t)event->plain_reach;
    if (unlikely(!event->plain_reach || spare < 0))
        return NULL;
    const char *body = *at + l->header.size;
    char *details = copy_packet_fields(*to, l->packet);
    if (unlikely(!plain_body(&l->steps[event->first_plain_step], &body, &details, spare)))
        return NULL;
    *at = body;
    *to = details;
    return event;
}

// Follows a plain event. Goes on for as long as headers and bodies are plain, until the run has
// `most` events.
static NOINLINE void decode_plain_events(struct ctf_stream *s, size_t most) {
    struct ctf_decoder *d = &s->decoder;
    struct batch *out = &s->run->batch;
    const struct stream_program *class = s->class;
    const struct plain_loop loop = {
        class->plain_header,     buffer_text(&s->packet_fields.details),
        class->events_by_id.at,  class->events_by_id.count,
        s->program->events.at,   s->program->plain_steps.at,
        d->bytes + d->limit / 8, out->details.at + out->details.capacity,
        s->time.now.shift,       s->time.usual};
    const struct event blank = blank_event(s);
    vec_reserve(&out->events, most);
    struct event *event = out->events.at + out->events.count, *end = out->events.at + most;
    const char *at = d->bytes + d->at / 8;
    char *to = out->details.at + out->details.count;
    for (; event < end; event++) {
        uint64_t step = (load_le64(at + loop.header.time_at) + loop.shift - event[-1].key) &
                        loop.header.time_mask;
        *event = blank;
        event->key = event[-1].key + step;
        event->ts = ctf_time_of(class, event->key);
        event->details = (const struct detail *)to;
        const struct event_program *program =
            likely(step < loop.usual) ? take_plain(&loop, &at, &to) : NULL;
        if (!program)
            break;
        event->class = program->class;
        event->details_size = to - (const char *)event->details;
    }
    out->events.count = event - out->events.at;
    out->details.count = to - out->details.at;
    d->at = (at - d->bytes) * (uint64_t)8;
    d->clock = s->time.now.last = event[-1].key - loop.shift;
    s->ts = event[-1].ts;
}

enum ctf_stop ctf_decode_events(struct ctf_stream *s, size_t events) {
    size_t earlier = s->run->batch.events.count;
    while (ctf_packet_has_more(s)) {
        if (ctf_run_holds(s->run, events))
            return STOP_WHEN_FULL;
        if (unlikely(!read_header(s)))
            return STOP_AT_DAMAGE;
        if (unlikely(!read_body(s, &s->run->batch))) {
            if (!ctf_is_starved(s))
                ctf_run_add_damaged(s->run, time_in_hand(s));
            return STOP_AT_DAMAGE;
        }
        set_time(s, vec_last(&s->run->batch.events));
        if (s->event->plain_reach && s->class->plain_header.size && s->decoder.at % 8 == 0)
            decode_plain_events(s, MIN(events, s->run->batch.events.count + BATCH_EVENTS));
    }
    if (s->run->batch.events.count > earlier)
        ctf_time_end_packet(s, vec_last(&s->run->batch.events));
    return STOP_AT_END;
}
