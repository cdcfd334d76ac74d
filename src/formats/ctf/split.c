#include "formats/ctf/split.h"

#include "base/workers.h"
#include "formats/ctf/stream.h"

#define SHARE_SIZE (128 * KIB) // it ends with the packet that gets there
#define MAX_SPLIT_PACKET (4 * MIB)
enum { MAX_SHARES = 4 };             // with these the merge is the limit
enum { MAX_SHARE_EVENTS = 1 << 18 }; // bounds memory, where few bytes make many events

struct decoded_packet {
    uint64_t offset, start_clock, end_clock;
    size_t events_end, details_end; // in the share's run
};

struct share {
    struct ctf_stream copy;
    uint64_t start, end, clock; // the clock is as the packet before the start leaves it
    struct ctf_run run;
    VEC(struct decoded_packet) packets; // up to the first that is not sound
    size_t taken;
};

size_t ctf_split_allow(struct ctf_split *split, size_t jobs) {
    if (jobs > 1)
        (void)vec_slot(&split->shares, MIN(jobs, MAX_SHARES) - 1);
    return MAX(split->shares.count, 1);
}

// On any thread. The window stays in place meanwhile.
static void decode_share(void *shares, size_t number) {
    struct share *share = (struct share *)shares + number;
    struct ctf_stream *s = &share->copy;
    s->run = &share->run;
    s->decoder.clock = share->clock;
    for (uint64_t at = share->start; at < share->end; at = ctf_packet_end(&s->packet)) {
        ctf_time_enter_packet(&s->time);
        if (!ctf_enter_packet(s, at) || s->packet.total == NO_SIZE ||
            ctf_decode_events(s, MAX_SHARE_EVENTS) != STOP_AT_END || s->run->notes.count)
            break;
        *vec_add(&share->packets) =
            (struct decoded_packet){at, s->packet.start_clock, s->decoder.clock,
                                    s->run->batch.events.count, s->run->batch.details.count};
    }
}

// Otherwise its events cannot be decoded without those before them.
static bool stands_alone(const struct ctf_stream *s) {
    return s->packet.total / 8 <= MAX_SPLIT_PACKET && !s->program->has_lasting_slots &&
           (ctf_has_role(s->packet.roles, ROLE_CLOCK) || !s->class->has_clock);
}

// Gives it the packets from `*offset` on that the window has whole, up to about SHARE_SIZE.
static bool cut_share(struct share *share, const struct ctf_stream *s, uint64_t *offset,
                      uint64_t *clock) {
    struct ctf_stream *copy = &share->copy;
    ctf_hold_window(copy, s);
    copy->file = copy->files_end = s->file;
    copy->track = s->track;
    copy->time = ctf_time_for_share(s);
    share->start = share->end = *offset;
    share->clock = copy->decoder.clock = *clock;
    share->packets.count = share->taken = 0;
    ctf_run_clear(&share->run);
    while (share->end - share->start < SHARE_SIZE && ctf_enter_packet(copy, share->end) &&
           stands_alone(copy) &&
           ctf_packet_end(&copy->packet) - copy->held_offset <= copy->held.size) {
        *offset = share->end = ctf_packet_end(&copy->packet);
        *clock = copy->packet.start_clock;
    }
    return share->end > share->start;
}

void ctf_split_ahead(struct ctf_stream *s) {
    struct ctf_split *split = &s->split;
    uint64_t start = ctf_packet_end(&s->packet), offset = start, clock = s->decoder.clock;
    if (split->shares.count == 0 || start < split->reach || !stands_alone(s))
        return;
    size_t packet_size = MAX(s->packet.total / 8, 1); // the next are mostly alike
    input_fill(s->file->input,
               (SHARE_SIZE + packet_size - 1) / packet_size * packet_size * split->shares.count);
    for (split->in_use = split->taken = 0; split->in_use < split->shares.count; split->in_use++)
        if (!cut_share(&split->shares.at[split->in_use], s, &offset, &clock))
            break;
    split->reach = MAX(offset, start + SHARE_SIZE);
    parallel_for(split->in_use, decode_share, split->shares.at);
}

// NULL if none has this offset. Those before it are given up.
static struct share *find_packet(struct ctf_split *split, uint64_t offset) {
    for (; split->taken < split->in_use; split->taken++) {
        struct share *share = &split->shares.at[split->taken];
        for (; share->taken < share->packets.count; share->taken++)
            if (share->packets.at[share->taken].offset >= offset)
                return share->packets.at[share->taken].offset == offset ? share : NULL;
    }
    return NULL;
}

static void copy_events(struct batch *to, const struct event *first, const struct event *end,
                        struct text details) {
    const char *copy = memcpy(ctf_extend(to, details.size), details.at, details.size);
    for (const struct event *event = first; event < end; copy += event++->details_size)
        batch_borrow(to, event)->details = (const struct detail *)copy;
}

bool ctf_split_take(struct ctf_stream *s) {
    struct share *share = find_packet(&s->split, s->packet.offset);
    if (!share)
        return false;
    const struct decoded_packet *packet = &share->packets.at[share->taken];
    struct decoded_packet before = share->taken++ ? packet[-1] : (struct decoded_packet){0};
    if (before.events_end == packet->events_end || packet->start_clock != s->packet.start_clock)
        return false;
    struct event *events = share->run.batch.events.at, *first = &events[before.events_end],
                 *last = &events[packet->events_end - 1];
    if (!ctf_time_agrees(s, &share->copy.time, first))
        return false;
    first->flags |= s->flags;
    copy_events(&s->run->batch, first, last + 1,
                (struct text){share->run.batch.details.at + before.details_end,
                              packet->details_end - before.details_end});
    s->flags = 0;
    s->ts = last->ts;
    ctf_time_pass(s, last->key - s->time.now.shift);
    s->decoder.clock = packet->end_clock;
    return true;
}

void ctf_split_forget(struct ctf_split *split) {
    split->in_use = split->taken = split->reach = 0;
}

void ctf_split_deinit(struct ctf_split *split) {
    vec_each (share, &split->shares) {
        ctf_stream_deinit(&share->copy);
        ctf_run_deinit(&share->run);
        vec_deinit(&share->packets);
    }
    vec_deinit(&split->shares);
}
