// decoder.h: runs a program's operations over the bytes at hand.
#pragma once

#include "formats/ctf/program.h"
#include "model/batch.h"

// What one event, or one packet's context, may make of its arrays: elements times their fields.
enum { CTF_MAX_VALUES = 1 << 22 };

// Positions are in bits from `bytes`, which is followed by at least 8 more that may be read.
struct ctf_decoder {
    const struct op *ops;
    const char *bytes;
    uint64_t at, limit;
    uint64_t skew; // what to add to a position to count from the packet's start

    struct batch *out; // its details get the fields that are shown, for the caller to claim
    uint64_t *slots;
    uint64_t clock, role_values[CTF_ROLES];
    unsigned roles_seen;
    uint64_t values_left;
    bool checks_order, was_big;
    const char *fault; // why decoding failed; NULL if the bytes ran out
    struct buffer text;
};

bool ctf_decode_members(struct ctf_decoder *d, const struct op *op);

// A timestamp of few bits replaces the clock's low bits, which may have wrapped once.
static inline uint64_t ctf_next_clock(uint64_t clock, uint64_t value, uint64_t mask) {
    return clock + ((value - clock) & mask);
}

// Adds `size` bytes to the details, after which CTF_OVERRUN more may be written.
enum { CTF_OVERRUN = 32 };
static ALWAYS_INLINE struct detail *ctf_extend(struct batch *out, size_t size) {
    if (unlikely(out->details.capacity - out->details.count < size + CTF_OVERRUN))
        batch_grow_details(out, size + CTF_OVERRUN);
    out->details.count += size;
    return (struct detail *)(out->details.at + out->details.count - size);
}

// For batch_close_tree.
static inline size_t ctf_open_tree(struct batch *out, uint32_t field) {
    ctf_extend(out, sizeof(struct detail))->field = field;
    return out->details.count;
}

static inline bool ctf_decode_scope(struct ctf_decoder *d, uint32_t scope) {
    return !scope || ctf_decode_members(d, &d->ops[scope]);
}
