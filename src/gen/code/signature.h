// signature.h: the C types and prototypes of a tracer's functions, which are barectf's.
#pragma once

#include "base/buffer.h"
#include "gen/tracer.h"

// A structure, and what the names of its parameters start with.
struct gen_scope {
    const struct gen_struct *structure;
    const char *prefix;
};

enum { GEN_EVENT_SCOPES = 3 };
struct gen_event_scopes {
    struct gen_scope at[GEN_EVENT_SCOPES];
};

struct gen_event_scopes gen_scopes_of_event(const struct gen_stream *stream,
                                            const struct gen_event *event);
struct gen_scope gen_scope_of_packet(const struct gen_stream *stream);

// What an array holds at its innermost level; the type itself if it is not an array.
const struct gen_type *gen_leaf(const struct gen_type *type);
// The bits of the smallest C integer that has `size` of them.
unsigned gen_c_width(unsigned size);
// Whether this is an array of reals for which barectf takes whole numbers.
bool gen_is_packed_real_array(const struct gen_type *type);
// Whether the test holds for the type of any parameter.
bool gen_any_parameter(const struct gen_tracer *tracer, bool (*test)(const struct gen_type *));

void gen_add_open_prototype(struct buffer *out, const struct gen_tracer *tracer,
                            const struct gen_stream *stream);
void gen_add_trace_prototype(struct buffer *out, const struct gen_tracer *tracer,
                             const struct gen_stream *stream, const struct gen_event *event);
