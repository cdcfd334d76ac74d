// layout.h: lays out fields, and writes the C that finds their places and stores them.
//
// Most offsets are known here. Fields come in runs: each starts at a position that only the running
// program knows, but whose alignment is known, and the rest follow at constant offsets. A new run
// starts after a field whose size varies, and at one that needs more alignment than the run has.
// Each run costs the tracer one variable.
#pragma once

#include "gen/code/signature.h"

// The C expression for a member's value, or NULL for one that is only stepped over.
typedef const char *gen_value_of(const struct gen_member *member, const void *context);

struct gen_layout {
    // Lines of C, in the order in which a function needs them. The measures may be run again.
    struct buffer variables, measures, stores;
    uint64_t most_fixed_bits; // padding included; it stops growing once it is too large

    // The rest is private.
    struct {
        const char *from;   // the expression that it is worked out from; NULL at the packet's start
        uint32_t alignment; // of its start
        uint64_t offset;    // of the next field
        bool is_aligned;    // `from` has that alignment already
        bool is_named;      // `from` is its variable
        bool is_pointed_at; // by `p`
    } run;
    struct buffer string_sizes; // measured first, so that no position is kept across a call
    unsigned indent, runs, strings, loop_depth;
    bool uses_pointer, uses_cursor, has_varied; // the last, after a field whose size varies
    struct arena arena;
};

// The measures are indented by `indent` levels.
struct gen_layout gen_layout_of_packet(unsigned indent);
// `alignment` is what the end of the previous event is known to have.
struct gen_layout gen_layout_of_event(unsigned indent, uint32_t alignment);

// Parameters are stored if the scope has a prefix, and other members if `value_of` gives a value.
void gen_lay_out(struct gen_layout *layout, struct gen_scope scope, gen_value_of *value_of,
                 const void *context);
// Sets the variable `end`.
void gen_measure_end(struct gen_layout *layout);
// Completes `variables` and `measures`.
void gen_layout_finish(struct gen_layout *layout);
void gen_layout_deinit(struct gen_layout *layout);
