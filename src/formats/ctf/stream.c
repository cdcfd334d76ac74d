#include "formats/ctf/stream.h"

#include <inttypes.h>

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

// Files.

static void report_file(struct ctf_stream *s, const char *name, const char *problem) {
    ctf_run_report(s->run, &DAMAGED_INPUT, "%s%s%s", name, *name ? ": " : "", problem);
}

static bool enter_file(struct ctf_stream *s) {
    struct error err = {0};
    if (!ctf_open_file(s, s->read_size, &err))
        report_file(s, "", err.message);
    if (err.failed || !input_fill(s->file->input, 1))
        return false;
    if (ctf_open_ring(s))
        return ctf_enter_next_slot(s);
    if (!ctf_enter_packet(s, 0))
        return ctf_recover_from_packet(s, 0);
    ctf_find_first_event(s);
    return true;
}

static void leave_file(struct ctf_stream *s) {
    struct input *in = s->file++->input;
    if (in->problem.failed)
        report_file(s, in->name, in->problem.message);
    s->may_repeat = s->counted.roles != 0;
    s->bytes_before += in->size;
    s->bytes_reread = 0;
    s->has_true_times = false;
    ctf_split_forget(&s->split);
    ctf_ring_deinit(&s->ring);
    input_close(in);
}

// Packets. Each of these gives whether the stream stands in one, or else must leave its file.

static bool enter_packet_at(struct ctf_stream *s, uint64_t offset) {
    return ctf_enter_packet(s, offset) || ctf_recover_from_packet(s, offset);
}

static bool enter_next_packet(struct ctf_stream *s) {
    if (s->ring.current)
        return ctf_enter_next_slot(s);
    if (s->packet.total == NO_SIZE)
        return false;
    if (ctf_recover_from_padding(s))
        return true;
    uint64_t next = ctf_packet_end(&s->packet);
    if (!input_seek(s->file->input, next)) {
        ctf_blame(s, "the file ends inside a packet of %" PRIu64 " bytes", s->packet.total / 8);
        return ctf_recover_from_packet(s, s->packet.offset);
    }
    if (!input_fill(s->file->input, 1))
        return false;
    ctf_split_ahead(s);
    return enter_packet_at(s, next);
}

static bool end_packet(struct ctf_stream *s) {
    s->has_true_times = s->wanted && ctf_has_true_times(s);
    ctf_count_losses(s);
    return enter_next_packet(s);
}

static bool end_skipped_packet(struct ctf_stream *s) {
    s->flags = 0;
    ctf_count_losses(s);
    return enter_packet_at(s, ctf_packet_end(&s->packet));
}

// Steps. Each is short, so that a run can end between any two.

static void go_on(struct ctf_stream *s, bool is_in_packet) {
    if (!is_in_packet)
        leave_file(s);
    s->step = is_in_packet             ? STEP_BEGIN_PACKET
              : s->file < s->files_end ? STEP_ENTER_FILE
                                       : STEP_ENDED;
}

static void begin_packet(struct ctf_stream *s) {
    bool repeats = is_repeat(s);
    if (!repeats)
        ctf_heed_counters(s);
    ctf_time_enter_packet(&s->time);
    s->packet.start_ts = ctf_time_of(s->class, s->packet.start_clock + s->time.now.shift);
    bool is_skipped = !repeats && s->has_true_times && ctf_skip_packet(s);
    s->previous = s->packet;
    if (repeats)
        go_on(s, enter_next_packet(s));
    else if (is_skipped)
        go_on(s, end_skipped_packet(s));
    else if (!ctf_cut_short_packet(s) && ctf_split_take(s))
        go_on(s, end_packet(s));
    else
        s->step = STEP_EVENTS;
}

static void decode_events(struct ctf_stream *s, size_t events) {
    enum ctf_stop stop = ctf_decode_events(s, events);
    if (stop != STOP_WHEN_FULL)
        go_on(s, stop == STOP_AT_END ? end_packet(s) : ctf_recover_from_event(s));
}

void ctf_stream_decode(struct ctf_stream *s, size_t events) {
    if (s->step == STEP_START) {
        s->ts = s->counted_ts = INT64_MIN;
        s->step = STEP_ENTER_FILE;
    }
    while (s->step != STEP_ENDED && !ctf_run_holds(s->run, events)) {
        if (s->step == STEP_ENTER_FILE)
            go_on(s, enter_file(s));
        else if (s->step == STEP_BEGIN_PACKET)
            begin_packet(s);
        else
            decode_events(s, events);
    }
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

void ctf_identify(struct ctf_file *file) {
    SCOPED(ctf_stream_deinit) struct ctf_stream s = {file, file + 1};
    if (!ctf_open_file(&s, CTF_HEAD_SIZE, &(struct error){0}) || !ctf_enter_packet(&s, 0))
        return;
    file->has_identity =
        ctf_has_role(s.packet.roles, ROLE_STREAM) && ctf_has_role(s.packet.roles, ROLE_CLOCK);
    file->class_id = s.class - s.program->streams.at;
    file->stream_id = s.packet.role_values[ROLE_STREAM];
    file->start = s.packet.start_clock;
    file->packet_size = s.packet.total == NO_SIZE ? 0 : s.packet.total / 8;
}
