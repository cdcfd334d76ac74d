// ids.h: the ids of spans and traces as text.
//
// Tables and files have them as numbers. People see them as `traceparent` and Jaeger spell them,
// and may give either.
#pragma once

#include "base/buffer.h"
#include "model/event.h"

// As in SQL: a signed integer, or a UUID if it needs more than 64 bits.
void trace_id_format(struct buffer *out, struct trace_id id);
// Takes that text, unsigned and 0x numbers, and 32 hex digits.
bool trace_id_parse(const char *text, struct trace_id *id);

// In 16 hex digits, or 32 if it needs them.
void trace_id_add_hex(struct buffer *out, struct trace_id id);
// Takes up to 32.
bool trace_id_from_hex(struct text digits, struct trace_id *id);

// Such as a packet's number, which a program chose, and its user knows in decimal.
static inline bool trace_id_is_small(struct trace_id id) {
    return !id.high && (int64_t)id.low >= INT32_MIN && (int64_t)id.low <= (int64_t)UINT32_MAX;
}

// For people: in hex, unless it is small.
void trace_id_show(struct buffer *out, struct trace_id id);

// What a text may mean, the likelier first. Sixteen digits may be hex or decimal. A `traceparent`
// has a span's id and then its trace's.
struct id_readings {
    struct trace_id ids[2];
    size_t count;
    bool is_traceparent;
};

// Takes all that is above.
struct id_readings id_readings_of(const char *text);
