// What packets say of their times: which of them a time filter excludes, and the trace's range.
//
// Tracers get those times a little wrong: old LTTng ends a packet before its last event, and old
// barectf starts one after its first. So a packet's events are only taken to lie between the starts
// of its two neighbours. Other tracers leave the times at 0, or take them from another clock, so
// none is believed before a packet has been decoded that bears its own out.
#include "formats/ctf/stream.h"

#define SMALL_PACKET (8 * KIB) // reading through these is quicker than a call for each header
#define MAX_HELD_PACKET (16 * MIB)
enum { PRESCAN_SHARE = 8 }; // it reads at most one byte in so many

static uint64_t end_clock(const struct ctf_packet *packet) {
    return packet->role_values[ROLE_END_CLOCK];
}

bool ctf_has_times(const struct ctf_stream *s) {
    bool was_closed = !s->ring.current || s->ring.current->content == NO_SIZE;
    return s->class->has_whole_times && was_closed && s->packet.total != NO_SIZE &&
           s->packet.start_clock <= end_clock(&s->packet);
}

bool ctf_has_true_times(const struct ctf_stream *s) {
    return ctf_has_times(s) && s->packet.start_clock <= s->time.now.last &&
           s->time.now.last <= end_clock(&s->packet);
}

// Skipping.

// Moves the input to the next packet, so that the stream can still go back to its own. False if
// there is none, or that would be costly.
static bool go_to_next_head(struct ctf_stream *s) {
    struct input *in = s->file->input;
    uint64_t next = ctf_packet_end(&s->packet), size = s->packet.total / 8;
    if (input_is_plain_file(in) && size > SMALL_PACKET) {
        if (next >= in->size)
            return false;
        in->read_size = CTF_HEAD_SIZE;
    } else if (size <= MAX_HELD_PACKET) {
        input_fill(in, next - input_offset(in) + CTF_HEAD_SIZE);
        if (input_window(in).size <= next - input_offset(in))
            return false;
    } else {
        return false;
    }
    input_seek(in, next);
    input_fill(in, CTF_HEAD_SIZE);
    return true;
}

static bool find_next_start(struct ctf_stream *s, uint64_t *clock) {
    SCOPED(ctf_stream_deinit) struct ctf_stream next = {0};
    if (!go_to_next_head(s))
        return false;
    ctf_hold_window(&next, s);
    if (!ctf_enter_packet(&next, ctf_packet_end(&s->packet)) || next.class != s->class)
        return false;
    *clock = next.packet.start_clock;
    return *clock >= s->packet.start_clock;
}

// Where the clock falls, the timekeeper needs the events.
static bool is_excluded(struct ctf_stream *s) {
    if (!ctf_has_times(s) || s->ring.current || s->previous.start_clock > s->packet.start_clock ||
        s->time.now.last > end_clock(&s->packet) || s->time.has_restarted)
        return false;
    uint64_t next_start, shift = s->time.now.shift;
    if (s->previous.start_ts > s->wanted->end)
        return find_next_start(s, &next_start);
    return ctf_time_of(s->class, end_clock(&s->packet) + shift) < s->wanted->start &&
           find_next_start(s, &next_start) &&
           ctf_time_of(s->class, next_start + shift) < s->wanted->start;
}

bool ctf_skip_packet(struct ctf_stream *s) {
    uint64_t place = ctf_place(s);
    if (is_excluded(s)) {
        s->ts = MAX(s->ts, s->previous.start_ts);
        ctf_time_pass(s, MAX(s->time.now.last, s->packet.start_clock));
        return true;
    }
    s->file->input->read_size = s->read_size;
    ctf_go_to(s, place);
    return false;
}

// The trace's range.

struct prescan {
    struct time_range *range;
    size_t read_size;    // for whole packets
    uint64_t next_clock; // the least that the stream's next packet may start at
    uint64_t budget;     // in bytes
};

static bool spend(struct prescan *p, uint64_t size) {
    return !__builtin_sub_overflow(p->budget, size, &p->budget);
}

// The stream stands before the packet's first event.
static bool include_packet(struct prescan *p, struct ctf_stream *s) {
    if (!spend(p, s->packet.content / 8))
        return false;
    SCOPED(ctf_run_deinit) struct ctf_run run = {0};
    s->run = &run;
    s->ts = INT64_MIN;
    s->time = (struct ctf_timekeeper){0};
    ctf_time_enter_packet(&s->time);
    s->file->input->read_size = MIN(p->read_size, s->packet.total / 8);
    enum ctf_stop stop;
    do {
        ctf_run_clear(&run);
        stop = ctf_decode_events(s, BATCH_EVENTS);
        vec_each (event, &run.batch.events)
            time_range_include(p->range, event);
    } while (stop == STOP_WHEN_FULL && run.notes.count == 0);
    s->file->input->read_size = CTF_HEAD_SIZE;
    s->run = NULL;
    return run.notes.count == 0 && stop == STOP_AT_END && ctf_has_true_times(s);
}

// If all packets are in order, the first and the last that have events give the range.
static bool prescan_file(struct prescan *p, const struct ctf_file *file) {
    SCOPED(ctf_stream_deinit) struct ctf_stream s = {file, file + 1};
    if (!ctf_open_file(&s, CTF_HEAD_SIZE, &(struct error){0}) || !input_is_plain_file(file->input))
        return false;
    uint64_t offset = 0, last = 0;
    for (bool has_events = false; offset < file->input->size; offset = ctf_packet_end(&s.packet)) {
        if (!spend(p, CTF_HEAD_SIZE) || !ctf_enter_packet(&s, offset) || !ctf_has_times(&s) ||
            s.packet.start_clock < p->next_clock)
            return false;
        p->next_clock = end_clock(&s.packet);
        if (!ctf_packet_has_more(&s))
            continue;
        if (has_events)
            last = offset;
        else if (!include_packet(p, &s))
            return false;
        has_events = true;
    }
    p->next_clock = MAX(p->next_clock, s.packet.start_clock + 1); // or it could be a repeat
    return offset == file->input->size &&
           (!last || (ctf_enter_packet(&s, last) && include_packet(p, &s)));
}

// What the prescan may read, or 0 if by the files' first packets it would need more.
static uint64_t prescan_budget(const struct ctf_stream *streams, size_t count) {
    uint64_t total = 0, needed = 0;
    for (const struct ctf_file *file = streams->file; file < streams[count - 1].files_end; file++) {
        uint64_t size = file->input->size;
        if (!file->packet_size || !size)
            return 0;
        total += size;
        needed += MIN(2 * file->packet_size, size) + size / file->packet_size * CTF_HEAD_SIZE;
    }
    return needed <= total / PRESCAN_SHARE ? total / PRESCAN_SHARE : 0;
}

bool ctf_prescan_range(const struct ctf_stream *streams, size_t count, struct time_range *range) {
    *range = NO_TIME_RANGE;
    struct prescan p = {range, .budget = count ? prescan_budget(streams, count) : 0};
    for (const struct ctf_stream *s = streams; p.budget && s < streams + count; s++) {
        p.read_size = s->read_size;
        p.next_clock = 0;
        for (const struct ctf_file *file = s->file; file < s->files_end; file++)
            if (!prescan_file(&p, file))
                return false;
    }
    return p.budget && range->start <= range->end;
}
