// names.h: the model's enumerations and ids as text, the same wherever they are shown.
#pragma once

#include "base/buffer.h"
#include "model/catalog.h"
#include "model/event.h"

const char *event_kind_name(enum event_kind kind);
// These give "" for none and unknown, but for cpu_mode_name.
const char *flow_step_name(enum flow_step step);
const char *log_level_name(enum log_level level);
const char *thread_state_name(enum thread_state state);
const char *cpu_mode_name(enum cpu_mode mode);
const char *value_type_name(enum value_type type);
const char *severity_name(enum severity severity);
const char *relation_basis_name(enum relation_basis basis);

// Positive for a clock that runs fast. It has three decimals.
double relation_drift_ppm(const struct clock_relation *relation);

// A value of one of the types that are a word: `true`, `0x7f00`, unsigned in full.
void word_value_format(struct buffer *out, enum value_type type, uint64_t word);

// The label that holds the value and follows `after`, or with NULL the first; NULL if there is
// none.
const struct label *next_label(const struct catalog *catalog, const struct field *field,
                               uint64_t value, const struct label *after);
// A value that is not a tree, as people would name something by it: its label if it has one.
void value_format(struct buffer *out, const struct catalog *catalog, const struct detail *detail);
// Such as `app+0x1a40`.
void address_format(struct buffer *out, const struct catalog *catalog, uint32_t mapping,
                    uint64_t rel_pc);
