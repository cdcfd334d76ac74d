#include "formats/ctf/stream.h"

#include <inttypes.h>

#include "base/cut_off.h"
#include "formats/ctf/build.h"

static const struct diagnostic REPEATS = {"ctf_repeated_packets", SEVERITY_INFO,
                                          "packets that are in several files, and are read once"};

// Two snapshots of one ring have the same packets where they overlap.
static bool is_repeat(struct ctf_stream *s) {
    const struct ctf_packet *now = &s->packet, *last = &s->counted;
    s->may_repeat &= now->start_clock <= last->start_clock &&
                     (ctf_has_role(now->roles, ROLE_SEQUENCE)
                          ? now->role_values[ROLE_SEQUENCE] <= last->role_values[ROLE_SEQUENCE]
                          : now->start_clock < last->start_clock || now->content == last->content);
    if (!s->may_repeat)
        return false;
    ctf_run_count(s->run, &REPEATS, 1);
    return true;
}

static void report_file(struct ctf_stream *s, const char *name, const char *problem) {
    ctf_run_report(s->run, &DAMAGED_INPUT, "%s%s%s", name, *name ? ": " : "", problem);
}

// Files. Each step gives the next. They are short, so that a run can end between any two.

static enum ctf_step unless_done(bool is_in_packet) {
    return is_in_packet ? STEP_BEGIN_PACKET : STEP_LEAVE_FILE;
}

static bool awaits_metadata(struct ctf_stream *s, uint64_t offset) {
    return s->cause.kind == CAUSE_NOT_IN_METADATA && ctf_awaits_metadata(s, offset);
}

static enum ctf_step enter_packet_at(struct ctf_stream *s, uint64_t offset) {
    if (ctf_enter_packet(s, offset))
        return STEP_BEGIN_PACKET;
    awaits_metadata(s, offset);
    s->bad_offset = offset;
    return STEP_BAD_PACKET;
}

// It takes a few bytes to tell compression, or a ring.
static bool await_file(struct ctf_stream *s) {
    enum { TELLING_SIZE = 8 };
    ctf_seek(s, 0);
    return ctf_fill(s, TELLING_SIZE) || !ctf_is_starved(s);
}

static enum ctf_step enter_file(struct ctf_stream *s) {
    struct error err = {0};
    if (s->waiting && !await_file(s))
        return STEP_ENTER_FILE;
    if (!ctf_open_file(s, s->read_size, &err))
        report_file(s, "", err.message);
    if (err.failed || !input_fill(s->file->input, 1) || (s->waiting && !ctf_await_build(s)))
        return STEP_LEAVE_FILE;
    if (ctf_open_ring(s))
        return unless_done(ctf_enter_next_slot(s));
    enum ctf_step next = enter_packet_at(s, 0);
    if (next == STEP_BEGIN_PACKET)
        ctf_find_first_event(s);
    return next;
}

static enum ctf_step leave_file(struct ctf_stream *s) {
    struct input *in = s->file++->input;
    if (in->problem.failed && !input_is_cut_off(in))
        report_file(s, in->name, in->problem.message);
    s->may_repeat = s->counted.roles != 0 && (s->ring.current || !(s->waiting || in->is_part));
    // Only packets' numbers can show that nothing was lost before the next connection.
    s->was_damaged |= input_has_lost_link(in) && !ctf_has_role(s->counted.roles, ROLE_SEQUENCE);
    s->bytes_before += in->size;
    s->bytes_reread = 0;
    s->has_true_times = false;
    ctf_split_forget(&s->split);
    ctf_ring_deinit(&s->ring);
    input_close(in);
    return s->file < s->files_end ? STEP_ENTER_FILE : STEP_ENDED;
}

// Packets.

static enum ctf_step pass_padding(struct ctf_stream *s) {
    if (s->ring.current)
        return unless_done(ctf_enter_next_slot(s));
    if (s->packet.total == NO_SIZE)
        return STEP_LEAVE_FILE;
    return ctf_recover_from_padding(s) ? STEP_BEGIN_PACKET : STEP_NEXT_PACKET;
}

static enum ctf_step enter_next_packet(struct ctf_stream *s) {
    uint64_t next = ctf_packet_end(&s->packet);
    if (!ctf_seek(s, next)) {
        ctf_blame(s, "the file ends inside a packet of %" PRIu64 " bytes", s->packet.total / 8);
        s->cause.kind = CAUSE_FILE_ENDS;
        s->bad_offset = s->packet.offset;
        return STEP_BAD_PACKET;
    }
    if (!ctf_fill(s, 1))
        return STEP_LEAVE_FILE;
    ctf_split_ahead(s);
    return enter_packet_at(s, next);
}

static enum ctf_step end_packet(struct ctf_stream *s) {
    s->has_true_times = s->wanted && ctf_has_true_times(s);
    ctf_count_losses(s);
    return STEP_PADDING;
}

static enum ctf_step end_skipped_packet(struct ctf_stream *s) {
    s->flags = 0;
    ctf_count_losses(s);
    return enter_packet_at(s, ctf_packet_end(&s->packet));
}

static enum ctf_step begin_packet(struct ctf_stream *s) {
    if (s->waiting && !ctf_packet_is_of_build(s)) {
        s->previous = s->packet;
        return STEP_PADDING;
    }
    bool repeats = is_repeat(s);
    if (!repeats)
        ctf_heed_counters(s);
    ctf_time_enter_packet(&s->time);
    s->packet.start_ts = ctf_time_of(s->class, s->packet.start_clock + s->time.now.shift);
    if (!repeats)
        ctf_mark_losses(s);
    bool is_skipped = !repeats && s->has_true_times && ctf_skip_packet(s);
    s->previous = s->packet;
    if (repeats)
        return STEP_PADDING;
    if (is_skipped)
        return end_skipped_packet(s);
    return !s->waiting && !ctf_cut_short_packet(s) && ctf_split_take(s) ? end_packet(s)
                                                                        : STEP_EVENTS;
}

static enum ctf_step after_events(struct ctf_stream *s, enum ctf_stop stop) {
    return stop == STOP_WHEN_FULL ? STEP_EVENTS
           : stop == STOP_AT_END  ? end_packet(s)
                                  : STEP_BAD_EVENT;
}

static enum ctf_step take_step(struct ctf_stream *s, size_t events) {
    switch (s->step) {
    case STEP_START:
        s->ts = s->counted_ts = INT64_MIN;
        return STEP_ENTER_FILE;
    case STEP_ENTER_FILE:
        return enter_file(s);
    case STEP_BEGIN_PACKET:
        return begin_packet(s);
    case STEP_EVENTS:
        return after_events(s, ctf_decode_events(s, events));
    case STEP_PADDING:
        return pass_padding(s);
    case STEP_NEXT_PACKET:
        return enter_next_packet(s);
    case STEP_BAD_PACKET:
        return unless_done(ctf_recover_from_packet(s, s->bad_offset));
    case STEP_BAD_EVENT:
        return unless_done(ctf_recover_from_event(s));
    default:
        return leave_file(s);
    }
}

// Steps that may be starved.

static enum ctf_step try_events(struct ctf_stream *s, size_t events) {
    ctf_hold_sure_bytes(s);
    ctf_go_to(s, ctf_place(s));
    enum ctf_stop stop = ctf_decode_events(s, events);
    s->held = (struct text){0};
    if (stop == STOP_AT_DAMAGE &&
        (ctf_is_starved(s) || awaits_metadata(s, s->packet.offset + s->event_start / 8))) {
        s->decoder.clock = s->clock_before;
        ctf_go_to(s, s->event_start);
    }
    return ctf_is_starved(s) ? STEP_EVENTS : after_events(s, stop);
}

// Only its memory stays as the step has left it.
static void take_back(struct ctf_stream *s, struct ctf_stream *before) {
    before->program = s->program;
    before->decoder.ops = s->decoder.ops;
    before->decoder.checks_order = s->decoder.checks_order;
    before->decoder.slots = s->decoder.slots;
    before->decoder.text = s->decoder.text;
    before->packet_fields = s->packet_fields;
    before->ring.slots = s->ring.slots;
    *s = *before;
}

// The input forgets the start of a long packet.
static void keep_head(struct ctf_stream *s) {
    struct buffer *head = &s->waiting->head;
    if (!input_seek(s->file->input, s->packet.offset))
        return;
    head->count = 0;
    buffer_add(head, input_window(s->file->input).at, (s->packet.head + 7) / 8);
    memset(buffer_room(head, INPUT_PADDING), 0, INPUT_PADDING);
}

static enum ctf_step try_step(struct ctf_stream *s, size_t events) {
    if (s->step == STEP_EVENTS)
        return try_events(s, events);
    struct ctf_stream before = *s;
    size_t notes = s->run->notes.count;
    enum ctf_step next = take_step(s, events);
    if (ctf_is_starved(s)) {
        take_back(s, &before);
        ctf_run_drop_notes(s->run, notes);
        return s->step;
    }
    s->waiting->searched = 0;
    if (next == STEP_BEGIN_PACKET)
        keep_head(s);
    return next;
}

void ctf_stream_decode(struct ctf_stream *s, size_t events) {
    if (s->waiting)
        s->waiting->is_starved = false;
    while (s->step != STEP_ENDED && !ctf_run_holds(s->run, events) && !ctf_is_starved(s))
        s->step = (s->waiting ? try_step : take_step)(s, events);
}

// The packet's context is decoded again, for the values that its events depend on.
void ctf_stream_change_program(struct ctf_stream *s, const struct ctf_program *program) {
    ctf_use_program(s, program);
    if (s->step != STEP_BEGIN_PACKET && s->step != STEP_EVENTS && s->step != STEP_BAD_EVENT)
        return;
    const struct ctf_packet packet = s->packet;
    uint64_t place = ctf_place(s), clock = s->decoder.clock;
    s->held = buffer_text(&s->waiting->head);
    s->held_offset = packet.offset;
    s->waiting->held_may_grow = false;
    if (!ctf_enter_packet(s, packet.offset) || s->packet.head != packet.head) {
        ctf_blame(s, "the metadata has changed, and does not fit this packet");
        s->bad_offset = packet.offset + place / 8;
        s->previous = packet;
        s->step = STEP_BAD_PACKET;
    }
    s->held = (struct text){0};
    s->packet = packet;
    s->decoder.clock = clock;
    ctf_go_to(s, place);
}

bool ctf_stream_has_pipe(const struct ctf_stream *s) {
    for (const struct ctf_file *file = s->file; file < s->files_end; file++)
        if (file->input->is_pipe)
            return true;
    return false;
}

uint64_t ctf_stream_position(const struct ctf_stream *s) {
    return s->bytes_before + (s->file < s->files_end ? s->file->input->position : 0);
}

void ctf_stream_deinit(struct ctf_stream *s) {
    if (s->file < s->files_end)
        input_close(s->file->input);
    free(s->decoder.slots);
    ctf_ring_deinit(&s->ring);
    ctf_split_deinit(&s->split);
    buffer_deinit(&s->decoder.text);
    batch_deinit(&s->packet_fields);
}

enum ctf_cause_kind ctf_identify(struct ctf_file *file) {
    SCOPED(ctf_stream_deinit) struct ctf_stream s = {file, file + 1};
    if (!ctf_open_file(&s, CTF_HEAD_SIZE, &(struct error){0}) || file->input->is_part ||
        !ctf_enter_packet(&s, 0))
        return s.cause.kind;
    file->has_identity =
        ctf_has_role(s.packet.roles, ROLE_STREAM) && ctf_has_role(s.packet.roles, ROLE_CLOCK);
    file->class_id = s.class - s.program->streams.at;
    file->stream_id = s.packet.role_values[ROLE_STREAM];
    file->start = s.packet.start_clock;
    file->packet_size = s.packet.total == NO_SIZE ? 0 : s.packet.total / 8;
    return CAUSE_OTHER;
}
