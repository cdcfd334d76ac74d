// Reads a copy of the memory of `weft gen`'s ring.
//
// Its packets are in a circle, and those that were open at a reset or when the copy was taken have
// no content size in them. A table beside them makes up for both.
#include <inttypes.h>

#include "formats/ctf/ring_dump.h"
#include "formats/ctf/stream.h"

enum { HELD_READS = 64 }; // a ring of up to this many stays in the window, and so is read only once
#define MAX_FOLLOWED_RING (256 * MIB) // all of it is in memory

static const struct diagnostic OVERWRITTEN = {"ctf_ring_overwritten_packets", SEVERITY_INFO,
                                              "packets that made room for newer ones in a ring"};
static const struct diagnostic RESETS = {"ctf_ring_resets", SEVERITY_INFO,
                                         "resets of the target between the packets of a ring"};

// Gives what is wrong, or NULL.
static const char *read_slots(struct ring_dump *dump, struct ctf_ring *ring) {
    const uint32_t *head = dump->head;
    uint32_t at = ring_word_at(dump, head[HEAD_AT_OFFSET]);
    for (uint64_t i = 0; i < head[HEAD_PACKET_COUNT] && !dump->is_short; i++) {
        uint64_t slot = head[HEAD_SLOTS_OFFSET] + i * SLOT_SIZE;
        uint32_t content = ring_word_at(dump, slot + SLOT_CONTENT_AT);
        if (content == SLOT_EMPTY)
            continue;
        *vec_add(&ring->slots) = ring_slot(dump, i, content, at);
        vec_last(&ring->slots)->resets = ring_word_at(dump, slot + SLOT_RESETS_AT);
        if (i <= head[HEAD_NEWEST])
            ring->oldest = ring->slots.count;
    }
    ring->packet_bits = head[HEAD_PACKET_SIZE] * (uint64_t)8;
    return dump->is_short ? "the file ends inside a ring's table of packets" : NULL;
}

bool ctf_is_ring(struct input *in) {
    return input_fill(in, sizeof RING_MAGIC) &&
           memcmp(input_window(in).at, RING_MAGIC, sizeof RING_MAGIC) == 0;
}

void ctf_await_ring(struct ctf_stream *s) {
    struct ring_dump dump = {s->file->input};
    if (!ctf_is_ring(dump.in) || !ctf_fill(s, sizeof RING_MAGIC + sizeof dump.head))
        return;
    const uint32_t *head = dump.head;
    bool is_sound = ring_read_head(&dump) == NULL;
    input_seek(dump.in, 0);
    if (is_sound)
        ctf_fill(
            s, MIN(MAX(ring_size(&dump), head[HEAD_AT_OFFSET] + sizeof *head), MAX_FOLLOWED_RING));
}

bool ctf_ring_checksum(struct input *in, uint32_t *checksum) {
    struct ring_dump dump = {in};
    bool is_sound = ring_read_head(&dump) == NULL;
    *checksum = dump.head[HEAD_CHECKSUM];
    return is_sound;
}

bool ctf_open_ring(struct ctf_stream *s) {
    struct ring_dump dump = {s->file->input};
    if (!ctf_is_ring(dump.in))
        return false;
    if (!s->waiting)
        input_fill(dump.in, HELD_READS * s->read_size);
    const char *problem = ring_read_head(&dump);
    if (!problem)
        problem = read_slots(&dump, &s->ring);
    if (problem) {
        ctf_run_report(s->run, &DAMAGED_INPUT, "%s: %s", dump.in->name, problem);
        ctf_ring_deinit(&s->ring);
        return false;
    }
    ctf_run_count(s->run, &OVERWRITTEN, dump.head[HEAD_OVERWRITTEN]);
    ctf_run_mark(s->run,
                 (struct lost_range){&OVERWRITTEN, s->source, 0, s->ts, s->ts,
                                     dump.head[HEAD_OVERWRITTEN], .stream = s->track},
                 true);
    return true;
}

// No span lasts through a reset, and the tracer's counts start again.
static void note_reset(struct ctf_stream *s, uint32_t count) {
    ctf_run_count(s->run, &RESETS, count);
    s->flags |= EVENT_FOLLOWS_GAP;
    s->counted = (struct ctf_packet){0};
    s->time.sign = SIGN_RING_RESET;
}

void ctf_give_up_slot(struct ctf_stream *s, uint64_t offset) {
    ctf_run_report(s->run, &DAMAGED_INPUT,
                   "%s: byte %" PRIu64 ": %s; the rest of that packet of the ring is skipped",
                   s->file->input->name, offset, s->cause.text);
    ctf_time_distrust(s);
}

bool ctf_enter_next_slot(struct ctf_stream *s) {
    struct ctf_ring *ring = &s->ring;
    while (ring->entered < ring->slots.count) {
        const struct ctf_slot *slot =
            &ring->slots.at[(ring->oldest + ring->entered++) % ring->slots.count];
        if (ring->current && slot->resets > ring->current->resets)
            note_reset(s, slot->resets - ring->current->resets);
        ring->current = slot;
        uint64_t clock = s->decoder.clock;
        if (ctf_enter_packet(s, slot->offset))
            return true;
        s->decoder.clock = clock;
        ctf_give_up_slot(s, slot->offset);
    }
    return false;
}

void ctf_ring_deinit(struct ctf_ring *ring) {
    vec_deinit(&ring->slots);
    *ring = (struct ctf_ring){0};
}
