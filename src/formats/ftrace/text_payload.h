// text_payload.h: finds an event's fields in what the kernel or trace-cmd has printed of them.
//
// The common events have patterns, since a name in them may hold anything, and trace-cmd prints
// some in a way of its own. All others are taken as `name=value`. What comes of a payload depends
// on nothing but its text, so any thread gets the same.
#pragma once

#include "model/catalog.h"

enum { MOST_VALUES = 64 }; // the last takes the rest of the text

struct text_value {
    struct text name, text;
    uint64_t word;
    enum value_type type;
};

struct payload {
    size_t pattern; // one more than the number of the one that it fits, or 0
    bool misfits;   // its event has patterns, and it fits none
    size_t count;
    struct text_value values[MOST_VALUES];
};

// Zeroed, it is ready.
struct payload_parser {
    struct string_pool events;
    VEC(struct event_syntax) syntaxes; // by event
    VEC(struct pattern_step) steps;
};

// The payload lies in a line, and is followed by no digit. Its texts are borrowed.
void payload_parse(struct payload_parser *parser, struct text event, struct text text,
                   struct payload *payload);
void payload_parser_deinit(struct payload_parser *parser);

static inline void payload_add_word(struct payload *payload, const char *name, enum value_type type,
                                    uint64_t word) {
    payload->values[payload->count++] = (struct text_value){text_of(name), {0}, word, type};
}

static inline void payload_add_text(struct payload *payload, const char *name, struct text text) {
    payload->values[payload->count++] = (struct text_value){text_of(name), text, 0, TYPE_STRING};
}
