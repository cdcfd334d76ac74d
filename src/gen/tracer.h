// tracer.h: a tracer as its configuration describes it, with nothing left to resolve or check.
//
// gen/config/ makes one from either of barectf's dialects, and the rest of gen/ writes it out.
// Names of clocks, streams, events, members and environment entries are C identifiers. Other text
// is any UTF-8 without NUL, to be escaped where it lands. Sizes and alignments are in bits.
#pragma once

#include "base/arena.h"

// An array in the tracer's arena. vec_each walks it.
#define LIST(...)                                                                                  \
    struct {                                                                                       \
        __VA_ARGS__ *at;                                                                           \
        size_t count;                                                                              \
    }

enum { GEN_UUID_SIZE = 16, GEN_MAX_ARRAY_DEPTH = 32, GEN_MAX_ALIGNMENT = 1 << 24 };
enum { GEN_MAX_PACKET_BITS = 1 << 30 }; // TRACER_MAX_PACKET in the generated code

enum gen_class { GEN_INTEGER, GEN_REAL, GEN_STRING, GEN_STATIC_ARRAY, GEN_DYNAMIC_ARRAY };

struct gen_range {
    const char *label;
    uint64_t low, high; // inclusive; to be taken as signed if the integer is
};

struct gen_type {
    enum gen_class class;
    uint32_t alignment; // a power of two; 8 for a string, and its element's for an array
    uint32_t size;      // of an integer or a real
    bool is_signed;
    unsigned base;                  // in which to show an integer
    LIST(struct gen_range) ranges;  // an integer that has some is an enumeration
    uint32_t length;                // of a static array
    const struct gen_type *element; // never a dynamic array
};

// Where a member's value comes from.
enum gen_role {
    GEN_PARAMETER, // the caller
    GEN_MAGIC,
    GEN_UUID,
    GEN_STREAM_ID,
    GEN_PACKET_SIZE,
    GEN_CONTENT_SIZE,
    GEN_PACKET_BEGIN_TIME,
    GEN_PACKET_END_TIME,
    GEN_DISCARDED_COUNT,
    GEN_SEQUENCE_NUMBER,
    GEN_EVENT_ID,
    GEN_EVENT_TIME,
};

struct gen_member {
    const char *name;
    enum gen_role role;
    const struct gen_type *type;
};

// A dynamic array `x` comes right after the member `__x_len`, which has its length.
struct gen_struct {
    uint32_t alignment; // its minimum or its members' largest; 0 if there is no such structure
    LIST(struct gen_member) members;
};

struct gen_clock {
    const char *name, *c_type;
    const char *description; // may be NULL
    const uint8_t *uuid;     // may be NULL
    uint64_t frequency, precision, offset_cycles;
    int64_t offset_seconds;
    bool is_since_unix_epoch;
};

struct gen_event {
    const char *name;
    uint64_t log_level; // 0 for none
    struct gen_struct context, payload;
};

struct gen_stream {
    const char *name;
    const struct gen_clock *clock; // may be NULL, and then no member is a time
    struct gen_struct packet_context, event_header, common_context;
    LIST(struct gen_event) events; // in byte order of their names; the index is the id
};

struct gen_environment_entry {
    const char *name, *value;
    bool is_integer; // in decimal
};

struct gen_tracer {
    const char *prefix, *file_prefix; // "barectf_" and "barectf"
    bool defines_prefix, defines_default_stream;

    bool is_big_endian;
    bool is_native_order; // the configuration says that this is the CPU's byte order too
    const uint8_t *uuid;  // may be NULL
    struct gen_struct packet_header;
    LIST(struct gen_environment_entry) environment; // only the user's
    LIST(struct gen_clock) clocks;                  // only those that streams use, in name order
    LIST(struct gen_stream) streams;                // ordered like events
    const struct gen_stream *default_stream;        // may be NULL

    VEC(const char *) sources; // each file that was read, once, the configuration first
    struct arena arena;        // owns all the rest
};

static inline void gen_tracer_deinit(struct gen_tracer *tracer) {
    vec_deinit(&tracer->sources);
    arena_deinit(&tracer->arena);
}

// `alignment` is a power of two.
static inline uint64_t gen_round_up(uint64_t bits, uint64_t alignment) {
    return (bits + alignment - 1) & -alignment;
}

static inline bool gen_is_array(const struct gen_type *type) {
    return type->class == GEN_STATIC_ARRAY || type->class == GEN_DYNAMIC_ARRAY;
}

// NULL if there is none.
static inline const struct gen_member *gen_member_for(const struct gen_struct *structure,
                                                      enum gen_role role) {
    vec_each (member, &structure->members)
        if (member->role == role)
            return member;
    return NULL;
}

// The most bits that the tracer and both of the packet's size fields can count.
static inline uint32_t gen_max_packet_bits(const struct gen_stream *stream) {
    uint32_t size = MIN(gen_member_for(&stream->packet_context, GEN_PACKET_SIZE)->type->size,
                        gen_member_for(&stream->packet_context, GEN_CONTENT_SIZE)->type->size);
    return MIN(UINT64_MAX >> (64 - size), GEN_MAX_PACKET_BITS);
}
