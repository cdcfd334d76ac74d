#include "formats/ctf/stream.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cursor.h"
#include "formats/ctf/ctf.h"

#define MAX_WINDOW (64 * MIB) // and so the largest event
#define GUESS_WINDOW (4 * KIB)

static const struct diagnostic PACKETS_LOST = {"ctf_packets_lost", SEVERITY_DATA_LOSS,
                                               "packets that the tracer lost"};
static const struct diagnostic REPEATS = {"ctf_repeated_packets", SEVERITY_INFO,
                                          "packets that are in several files, and are read once"};
static const struct diagnostic CLOCK_STEPS = {
    "ctf_clock_steps_back", SEVERITY_INFO,
    "events that are earlier than the one before them in their stream"};

static PRINTF_LIKE(2, 3) bool blame(struct ctf_stream *s, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(s->cause, sizeof s->cause, format, args);
    va_end(args);
    return false;
}

static bool has_role(unsigned roles, enum ctf_role role) {
    return roles >> role & 1;
}

// The window.

static uint64_t place_in_packet(const struct ctf_stream *s) {
    return s->decoder.at + s->decoder.skew;
}

static void aim(struct ctf_stream *s, uint64_t place) {
    struct ctf_decoder *d = &s->decoder;
    struct text window = input_window(s->file->input);
    d->bytes = window.at;
    d->skew = place / 8 * 8;
    d->at = place % 8;
    d->limit = MIN(window.size * (uint64_t)8, s->packet.content - MIN(d->skew, s->packet.content));
}

void ctf_go_to(struct ctf_stream *s, uint64_t place) {
    input_seek(s->file->input, s->packet.offset + place / 8);
    aim(s, place);
}

// Starts the window at this place, and gives whether it then reaches further into the packet.
static bool widen(struct ctf_stream *s, uint64_t place) {
    uint64_t reach = s->decoder.limit + s->decoder.skew;
    if (reach < s->packet.content &&
        !(s->is_guessing && reach - MIN(place, reach) >= GUESS_WINDOW * 8)) {
        ctf_go_to(s, place);
        size_t size = input_window(s->file->input).size;
        input_fill(s->file->input, MIN(2 * size + 1, MAX_WINDOW));
        aim(s, place);
    }
    return s->decoder.limit + s->decoder.skew > reach;
}

static COLD bool explain(struct ctf_stream *s, const char *what) {
    if (s->decoder.fault)
        return blame(s, "%s", s->decoder.fault);
    if (s->decoder.limit + s->decoder.skew >= s->packet.content)
        return blame(s, "%s runs past the end of its packet", what);
    return blame(s,
                 s->decoder.limit / 8 >= MAX_WINDOW ? "%s is too large" : "the file ends inside %s",
                 what);
}

// Decodes `step` from here, again with more bytes for as long as it runs out of them.
#define decode_whole(s, what, step, undo)                                                          \
    ({                                                                                             \
        uint64_t place_ = place_in_packet(s), clock_ = (s)->decoder.clock;                         \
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
    if (has_role(d->roles_seen, ROLE_MAGIC) && !is_magic(d->role_values[ROLE_MAGIC]))
        return blame(s, "a packet does not start with the magic number");
    if (has_role(d->roles_seen, ROLE_UUID) && metadata->has_uuid &&
        memcmp(d->bytes + d->role_values[ROLE_UUID] / 8, metadata->uuid, CTF_UUID_SIZE) != 0)
        return blame(s, "a packet has another UUID than the metadata");
    uint64_t id = d->role_values[ROLE_STREAM_CLASS];
    size_t number = has_role(d->roles_seen, ROLE_STREAM_CLASS)
                        ? map_get(&s->program->stream_numbers, id, 0)
                        : s->program->streams.count == 1;
    if (!number)
        return blame(s, "the metadata has no stream with the id %" PRIu64, id);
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
    bool has_total = has_role(packet->roles, ROLE_TOTAL_BITS),
         has_content = has_role(packet->roles, ROLE_CONTENT_BITS);
    if (!has_total && !has_content)
        return true;
    uint64_t content = packet->role_values[has_content ? ROLE_CONTENT_BITS : ROLE_TOTAL_BITS];
    uint64_t total = has_total ? packet->role_values[ROLE_TOTAL_BITS] : content + -content % 8;
    if (total % 8 || total > INT64_MAX || content > total || content < place_in_packet(s))
        return blame(s, "a packet's sizes are wrong: %" PRIu64 " bits of content in %" PRIu64,
                     content, total);
    packet->content = content;
    packet->total = total;
    ctf_go_to(s, place_in_packet(s));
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
    s->packet.start_clock = d->clock;
    s->packet.roles = d->roles_seen;
    memcpy(s->packet.role_values, d->role_values, sizeof d->role_values);
    if (s->ring.current)
        take_ring_sizes(&s->packet, &s->ring);
    return take_sizes(s);
}

static uint64_t events_lost(const struct ctf_packet *now, const struct ctf_packet *before) {
    uint64_t total = now->role_values[ROLE_DISCARDED],
             earlier = before->role_values[ROLE_DISCARDED];
    return has_role(now->roles, ROLE_DISCARDED) && total > earlier ? total - earlier : 0;
}

static uint64_t packets_lost(const struct ctf_packet *now, const struct ctf_packet *before) {
    uint64_t number = now->role_values[ROLE_SEQUENCE],
             expected = before->role_values[ROLE_SEQUENCE] + 1;
    return has_role(now->roles & before->roles, ROLE_SEQUENCE) && number > expected
               ? number - expected
               : 0;
}

// A packet's counts are believed only once all of it has been read.
static void count_losses(struct ctf_stream *s) {
    uint64_t events = events_lost(&s->packet, &s->counted),
             packets = s->was_damaged ? 0 : packets_lost(&s->packet, &s->counted);
    int64_t since = s->counted_ts == INT64_MIN ? s->ts : s->counted_ts;
    s->counted = s->packet;
    s->counted_ts = s->ts;
    s->was_damaged = false;
    if (!events && !packets)
        return;
    struct catalog *catalog = s->request->catalog;
    uint32_t source = catalog->tracks.at[s->track].source;
    diagnostics_count_range(&catalog->diagnostics,
                            (struct lost_range){&EVENTS_DROPPED, source, 0, since, s->ts, events});
    diagnostics_count_range(&catalog->diagnostics,
                            (struct lost_range){&PACKETS_LOST, source, 0, since, s->ts, packets});
}

// Two snapshots of one ring have the same packets where they overlap.
static bool is_repeat(struct ctf_stream *s) {
    const struct ctf_packet *now = &s->packet, *last = &s->counted;
    s->may_repeat &= now->start_clock <= last->start_clock &&
                     (has_role(now->roles, ROLE_SEQUENCE)
                          ? now->role_values[ROLE_SEQUENCE] <= last->role_values[ROLE_SEQUENCE]
                          : now->start_clock < last->start_clock || now->content == last->content);
    if (!s->may_repeat)
        return false;
    diagnostics_count(&s->request->catalog->diagnostics, &REPEATS, 1);
    return true;
}

// Files.

static bool open_file(struct ctf_stream *s, struct error *err) {
    const struct ctf_program *program = s->program = s->file->program;
    s->decoder.ops = program->ops.at;
    s->decoder.checks_order = program->has_mixed_orders;
    free(s->decoder.slots);
    s->decoder.slots = allocate_zeroed((program->slots + (size_t)1) * sizeof(uint64_t));
    return input_open(s->file->input, s->file->path, err);
}

static void report_file(struct ctf_stream *s, const char *name, const char *problem) {
    diagnostics_report(&s->request->catalog->diagnostics, &DAMAGED_INPUT, "%s%s%s", name,
                       *name ? ": " : "", problem);
}

static bool enter_file(struct ctf_stream *s) {
    struct error err = {0};
    if (!open_file(s, &err))
        report_file(s, "", err.message);
    if (err.failed || !input_fill(s->file->input, 1))
        return false;
    if (ctf_open_ring(s))
        return ctf_enter_next_slot(s);
    return ctf_enter_packet(s, 0) || ctf_recover_from_packet(s, 0);
}

static void leave_file(struct ctf_stream *s) {
    struct input *in = s->file++->input;
    if (in->problem.failed)
        report_file(s, in->name, in->problem.message);
    s->may_repeat = s->counted.roles != 0;
    s->bytes_before += in->size;
    s->bytes_reread = 0;
    ctf_ring_deinit(&s->ring);
    input_close(in);
}

static bool enter_some_file(struct ctf_stream *s) {
    while (s->file < s->files_end && !enter_file(s))
        leave_file(s);
    return s->file < s->files_end;
}

// Within the file.
static bool enter_next_packet(struct ctf_stream *s) {
    if (s->ring.current)
        return ctf_enter_next_slot(s);
    if (s->packet.total == NO_SIZE)
        return false;
    if (ctf_recover_from_padding(s))
        return true;
    uint64_t next = s->packet.offset + s->packet.total / 8;
    if (!input_seek(s->file->input, next)) {
        blame(s, "the file ends inside a packet of %" PRIu64 " bytes", s->packet.total / 8);
        return ctf_recover_from_packet(s, s->packet.offset);
    }
    return input_fill(s->file->input, 1) &&
           (ctf_enter_packet(s, next) || ctf_recover_from_packet(s, next));
}

static bool end_packet(struct ctf_stream *s) {
    count_losses(s);
    return enter_next_packet(s);
}

// Events.

// Without a size, the last event may leave some bits of its byte unused.
bool ctf_packet_has_more(struct ctf_stream *s) {
    const struct ctf_decoder *d = &s->decoder;
    if (likely(d->limit - d->at >= 8))
        return true;
    uint64_t place = place_in_packet(s);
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

static ALWAYS_INLINE bool decode_header(struct ctf_stream *s) {
    struct ctf_decoder *d = &s->decoder;
    const struct plain_header *plain = &s->class->plain_header;
    uint64_t start = (d->at + 7) / 8, end = (start + plain->size) * 8;
    if (!plain->size || end > d->limit) {
        d->role_values[ROLE_EVENT_CLASS] = s->class->only_id;
        return decode_whole(s, "an event",
                            ctf_decode_scope(d, s->class->scopes[CTF_EVENT_HEADER]), );
    }
    d->role_values[ROLE_EVENT_CLASS] = load_le64(d->bytes + start + plain->id_at) & plain->id_mask;
    ctf_advance_clock(d, load_le64(d->bytes + start + plain->time_at), plain->time_mask);
    d->at = end;
    return true;
}

static ALWAYS_INLINE bool read_header(struct ctf_stream *s) {
    struct ctf_decoder *d = &s->decoder;
    s->event_start = place_in_packet(s);
    s->event = NULL;
    if (!decode_header(s))
        return false;
    s->cycles = d->clock;
    s->event = find_event(s, d->role_values[ROLE_EVENT_CLASS]);
    return s->event || blame(s, "the metadata has no event with the id %" PRIu64,
                             d->role_values[ROLE_EVENT_CLASS]);
}

static ALWAYS_INLINE bool decode_body(struct ctf_stream *s, struct batch *out) {
    struct ctf_decoder *d = &s->decoder;
    const uint32_t *scopes = s->event->scopes;
    struct text packet = {s->packet_fields.details.at, s->packet_fields.details.count};
    d->out = out;
    if (packet.size > CTF_OVERRUN)
        memcpy(ctf_extend(out, packet.size), packet.at, packet.size);
    else if (packet.size)
        memcpy(ctf_extend(out, packet.size), packet.at, CTF_OVERRUN); // with no call
    if (scopes[CTF_COMMON_CONTEXT] || scopes[CTF_SPECIFIC_CONTEXT]) {
        size_t start = ctf_open_tree(out, s->program->context_field);
        if (!ctf_decode_scope(d, scopes[CTF_COMMON_CONTEXT]) ||
            !ctf_decode_scope(d, scopes[CTF_SPECIFIC_CONTEXT]))
            return false;
        batch_close_tree(out, start);
    }
    return ctf_decode_scope(d, scopes[CTF_PAYLOAD]) &&
           (place_in_packet(s) > s->event_start || !(d->fault = "an event has no bits"));
}

static ALWAYS_INLINE bool read_body(struct ctf_stream *s, struct batch *out) {
    size_t start = out->details.count;
    if (!decode_whole(s, "an event", decode_body(s, out), out->details.count = start))
        return false;
    uint32_t size = out->details.count - start;
    *vec_add(&out->events) =
        (struct event){s->ts,
                       .key = s->cycles,
                       .details = size ? (const struct detail *)(out->details.at + start) : NULL,
                       .details_size = size,
                       .class = s->event->class,
                       .track = s->track,
                       .cpu = NO_CPU,
                       .kind = EVENT_INSTANT,
                       .flags = s->flags | (s->class->has_clock ? 0 : EVENT_TIMELESS)};
    s->flags = 0;
    return true;
}

bool ctf_read_header(struct ctf_stream *s) {
    return read_header(s);
}

bool ctf_read_body(struct ctf_stream *s, struct batch *out) {
    return read_body(s, out);
}

static COLD void report_step_back(struct ctf_stream *s, int64_t ts) {
    diagnostics_report(&s->request->catalog->diagnostics, &CLOCK_STEPS,
                       "%s: byte %" PRIu64 ": the clock steps back by %" PRId64 " ns",
                       s->file->input->name, s->packet.offset + s->event_start / 8,
                       subtract_clamped(s->ts, ts));
}

static inline void set_time(struct ctf_stream *s) {
    const struct stream_program *class = s->class;
    int64_t ts = class->has_clock ? add_clamped(class->offset_ns,
                                                ctf_cycles_to_ns(s->cycles, class->clock.frequency))
                                  : 0;
    if (unlikely(ts < s->ts))
        report_step_back(s, ts);
    s->ts = ts;
}

// `entered` is whether the stream has just come into a packet, or else must leave its file.
static NOINLINE void find_next_event(struct ctf_stream *s, bool entered) {
    for (;;) {
        if (!entered && s->file < s->files_end) {
            leave_file(s);
            entered = enter_some_file(s);
        }
        s->event = NULL;
        if (!entered)
            return;
        bool repeats = is_repeat(s);
        if (!repeats && (s->was_damaged || events_lost(&s->packet, &s->counted) ||
                         packets_lost(&s->packet, &s->counted)))
            s->flags |= EVENT_FOLLOWS_GAP;
        s->previous = s->packet;
        if (repeats)
            entered = enter_next_packet(s);
        else if (!ctf_packet_has_more(s))
            entered = end_packet(s);
        else if (ctf_read_header(s))
            return set_time(s);
        else
            entered = ctf_recover_from_event(s);
    }
}

void ctf_stream_start(struct ctf_stream *s) {
    s->ts = s->counted_ts = INT64_MIN;
    find_next_event(s, enter_some_file(s));
}

void ctf_stream_take(struct ctf_stream *s, struct batch *out) {
    bool is_whole = read_body(s, out);
    if (likely(is_whole))
        s->taken_cycles = s->cycles;
    if (is_whole && !ctf_packet_has_more(s))
        find_next_event(s, end_packet(s));
    else if (likely(is_whole && read_header(s)))
        set_time(s);
    else
        find_next_event(s, ctf_recover_from_event(s));
}

void ctf_stream_deinit(struct ctf_stream *s) {
    if (s->file < s->files_end)
        input_close(s->file->input);
    free(s->decoder.slots);
    ctf_ring_deinit(&s->ring);
    buffer_deinit(&s->decoder.text);
    batch_deinit(&s->packet_fields);
}

void ctf_identify(struct ctf_file *file, const struct read_request *request) {
    struct ctf_stream s = {.request = request, .file = file, .files_end = file + 1};
    struct error err = {0};
    if (open_file(&s, &err) && ctf_enter_packet(&s, 0)) {
        file->has_identity =
            has_role(s.packet.roles, ROLE_STREAM) && has_role(s.packet.roles, ROLE_CLOCK);
        file->class_id = s.class - s.program->streams.at;
        file->stream_id = s.packet.role_values[ROLE_STREAM];
        file->start = s.packet.start_clock;
    }
    ctf_stream_deinit(&s);
}
