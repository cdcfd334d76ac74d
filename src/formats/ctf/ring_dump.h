// ring_dump.h: the header of `weft gen`'s ring, as src/gen/platforms/ring.c.in lays it out.
#pragma once

#include "formats/ctf/stream.h"

static const char RING_MAGIC[8] = "weftring";
enum { SLOT_EMPTY, SLOT_OPEN, SLOT_CLOSED };
enum { SLOT_CONTENT_AT = 0, SLOT_RESETS_AT = 4, SLOT_SIZE = 8 };

// What follows the magic: words in the byte order of the target.
enum {
    HEAD_VERSION,
    HEAD_CHECKSUM,
    HEAD_STREAM_ID,
    HEAD_PACKET_COUNT,
    HEAD_PACKET_SIZE,
    HEAD_SLOTS_OFFSET,
    HEAD_PACKETS_OFFSET,
    HEAD_AT_OFFSET,
    HEAD_NEWEST,
    HEAD_OVERWRITTEN,
    HEAD_RESETS,
    HEAD_WORDS,
};

// Zeroed but for its first two members, it is ready.
struct ring_dump {
    struct input *in;
    uint64_t start; // in the input; other offsets are from there
    bool is_swapped, is_short;
    uint32_t head[HEAD_WORDS];
};

uint32_t ring_word_at(struct ring_dump *dump, uint64_t offset);
// Gives what is wrong, or NULL.
const char *ring_read_head(struct ring_dump *dump);
// Where the ring was in the target's memory, by the tracer's own pointers; 0 if they do not tell.
uint64_t ring_address(struct ring_dump *dump);

// One that is not empty. `at` is the tracer's place in its open packet.
static inline struct ctf_slot ring_slot(const struct ring_dump *dump, uint64_t index,
                                        uint32_t content, uint32_t at) {
    return (struct ctf_slot){dump->start + dump->head[HEAD_PACKETS_OFFSET] +
                                 index * dump->head[HEAD_PACKET_SIZE],
                             content == SLOT_CLOSED ? NO_SIZE
                             : content == SLOT_OPEN ? at
                                                    : content};
}

static inline uint64_t ring_size(const struct ring_dump *dump) {
    return dump->head[HEAD_PACKETS_OFFSET] +
           (uint64_t)dump->head[HEAD_PACKET_COUNT] * dump->head[HEAD_PACKET_SIZE];
}
