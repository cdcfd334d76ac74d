#include "gen/code/times.h"

// A reader needs so many to tell that a packet ends at its last event. With fewer, packets would
// also close too often.
enum { LEAST_LATE_BITS = 24 };

static unsigned bits_for(const struct gen_struct *structure, enum gen_role role) {
    const struct gen_member *member = gen_member_for(structure, role);
    return member ? member->type->size : 0;
}

// 0 if only the compiler knows.
static unsigned clock_bits(const struct gen_clock *clock) {
    static const char *const TYPES[] = {"uint8_t", "uint16_t", "uint32_t", "uint64_t"};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(clock->c_type, TYPES[i]) == 0)
            return 8u << i;
    return 0;
}

bool gen_extends_clock(const struct gen_stream *stream) {
    unsigned widest = MAX(bits_for(&stream->event_header, GEN_EVENT_TIME),
                          MAX(bits_for(&stream->packet_context, GEN_PACKET_BEGIN_TIME),
                              bits_for(&stream->packet_context, GEN_PACKET_END_TIME)));
    return stream->clock && widest > clock_bits(stream->clock);
}

const char *gen_time_type(const struct gen_stream *stream) {
    return gen_extends_clock(stream) ? "uint64_t" : stream->clock ? stream->clock->c_type : NULL;
}

unsigned gen_late_bits(const struct gen_stream *stream) {
    unsigned bits = bits_for(&stream->event_header, GEN_EVENT_TIME);
    bool has_whole_times = bits_for(&stream->packet_context, GEN_PACKET_BEGIN_TIME) == 64 &&
                           bits_for(&stream->packet_context, GEN_PACKET_END_TIME) == 64;
    return has_whole_times && bits >= LEAST_LATE_BITS && bits < (clock_bits(stream->clock) ?: 64)
               ? bits - 1
               : 0;
}
