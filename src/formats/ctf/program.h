// program.h: a trace's classes, compiled into flat lists of operations.
//
// Each use of a type is one operation, which is followed by those of its members. A field that
// gives a length or selects an option saves its value in a slot, where the other finds it.
#pragma once

#include "formats/ctf/classes.h"

enum op_code {
    OP_LITTLE, // an integer that lies within 8 bytes, and needs no checks
    OP_BIG,
    OP_BITS, // any other field of fixed length
    OP_VARINT,
    OP_UTF8,   // a string that ends with a null
    OP_STRING, // the same with wider units
    OP_SIZED,  // text or a blob
    OP_ARRAY,
    OP_STRUCT,
    OP_CHOICE, // a variant or an optional
};

struct op {
    uint8_t code;
    uint8_t spare_bits; // 64 less the length
    bool is_signed, is_big;
    uint32_t roles;
    uint32_t field;        // 0 if it is not shown; for a choice, that of an absent value
    uint32_t saves, loads; // slots, or 0
    uint32_t size;         // in operations, itself included
    uint64_t misalignment; // the alignment less one
    uint64_t length;
    const struct ctf_type *type;
    ctf_ranges ranges; // of the selector, if this is an option of a choice
};

// One field of a plain event (plain.h), or either end of its contexts.
struct plain_step {
    enum { PLAIN_END, PLAIN_INTEGER, PLAIN_STRING, PLAIN_TEXT, PLAIN_BRACKET } code;
    uint32_t field, size; // in bytes, if it is fixed
    uint64_t mask, sign;  // of an integer: its bits, and the top one if it is signed
};

// Each scope is the index of its struct's operation, or 0.
struct event_program {
    uint32_t class; // the catalog's
    uint32_t scopes[CTF_SCOPES];
    uint32_t first_plain_step, plain_reach; // the second is 0 if it is not plain
};

struct stream_program {
    uint32_t scopes[CTF_SCOPES];
    // Where a header of just an id and a timestamp, in whole bytes, has them. It needs no program.
    struct plain_header {
        uint8_t size, id_at, time_at; // in bytes; the first is 0 for any other header
        uint64_t id_mask, time_mask;
    } plain_header;
    bool has_clock, shows_packet;
    bool has_whole_times;   // a packet has all bits of the clock at its start and at its end
    struct ctf_clock clock; // with less than a second of `offset_cycles`
    int64_t offset_ns;
    unsigned roles;                 // of the packet's header and context
    uint64_t role_masks[CTF_ROLES]; // the bits of the context's fields; 0 if there is none
    uint64_t time_mask;             // the bits of an event's timestamp, or else of its packet's
    bool counts_wraps; // the tracer picks a wider timestamp when it needs one, as LTTng does
    uint64_t only_id;  // what an event with no id is taken for
    VEC(uint32_t) events_by_id; // the small ids; one more than an index of `events`
};

// A zeroed program is ready to be compiled, once it has its metadata.
struct ctf_program {
    struct ctf_metadata metadata;
    uint32_t source;
    bool is_generated; // by `weft gen`, so that it has a checksum (build.h)
    uint32_t checksum;
    VEC(struct op) ops;
    VEC(struct plain_step) plain_steps;
    uint32_t slots, packet_header;
    bool has_mixed_orders;
    bool has_lasting_slots; // a field that saves may be absent, and leave an earlier event's value
    VEC(struct stream_program) streams;
    VEC(struct event_program) events;
    struct map stream_numbers,
        event_numbers;                    // by id, and by stream and id; one more than the index
    uint32_t packet_field, context_field; // the structs that hold those scopes' members
};

// `earlier` is NULL, or is of metadata that has since grown into this. What both have is then the
// same in the catalog.
bool ctf_compile(struct ctf_program *program, uint32_t source, const struct ctf_program *earlier,
                 struct error *err);
void ctf_program_deinit(struct ctf_program *program);

// As babeltrace2 works it out, which can differ from the exact value in the last digit.
static inline int64_t ctf_cycles_to_ns(uint64_t cycles, uint64_t frequency) {
    if (likely(frequency == NS_PER_SECOND))
        return (int64_t)MIN(cycles, (uint64_t)INT64_MAX);
    double ns = 1e9 * (double)cycles / (double)frequency;
    return ns < 0x1p63 ? (int64_t)ns : INT64_MAX;
}

static inline int64_t ctf_time_of(const struct stream_program *class, uint64_t cycles) {
    return add_clamped(class->offset_ns, ctf_cycles_to_ns(cycles, class->clock.frequency));
}
