// layout.h: a block of EventHeader metadata, compiled to a flat list of operations.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "model/batch.h"
#include "model/catalog.h"
#include "wire/eventheader.h"

// A value costs its dotted path and this much more. Small metadata can give many values long paths.
enum { VALUE_COST = 16, MAX_EVENT_COST = 16 << 20, MAX_STRUCT_DEPTH = 32 };

// What a value turns out to be. Each has a field of its own in the catalog.
enum value_form {
    FORM_USUAL,
    FORM_OTHER,  // a real of 32 bits, or a boolean that is neither 0 nor 1
    FORM_NULL,   // these two are for a counted value whose format is of a fixed size
    FORM_MISFIT, // its size does not suit the format
    VALUE_FORMS,
};

struct field_op {
    uint8_t encoding, unit; // the unit is in bytes
    uint8_t format, default_format;
    bool is_nullable;
    uint16_t count; // of a constant array
    uint32_t size;  // in operations, with those of its members, which follow it
    uint32_t cost;
    uint32_t array; // a field, if this is one
    uint32_t fields[VALUE_FORMS];
    uint64_t last_event; // that had it
};

enum note_kind { NOTE_ATTRIBUTES, NOTE_TAG, NOTE_KINDS };

// What the metadata says about a field, as a detail that is named by the field's path.
struct field_note {
    uint32_t op;
    const struct detail *detail;
};

struct event_layout {
    const char *damage; // if set, the rest is of no use
    uint32_t class;
    const struct detail *attributes; // or NULL
    VEC(struct field_op) ops;
    VEC(struct field_note) notes[NOTE_KINDS];
};

struct layout_request {
    struct catalog *catalog;
    struct arena *arena; // keeps the layout's details
    uint32_t source;
    struct text provider, metadata;
    bool is_big_endian;
};

// `layout` is zeroed.
void layout_compile(struct event_layout *layout, const struct layout_request *request);
void layout_deinit(struct event_layout *layout);
// Whether a value of that many bytes can have the format.
bool format_takes_size(enum field_format format, size_t size);

static inline uint8_t take_u8(struct cursor *in) {
    return cursor_unsigned(in, sizeof(uint8_t), false);
}

static inline uint16_t take_u16(struct cursor *in, bool is_big_endian) {
    return cursor_unsigned(in, sizeof(uint16_t), is_big_endian);
}

// Takes units up to a zero one, which it leaves out.
static inline struct text take_terminated(struct cursor *in, size_t unit) {
    size_t size = unit == 1 ? strnlen(in->at, cursor_left(in)) : 0;
    while (size + unit <= cursor_left(in) && load_unsigned(in->at + size, unit, false))
        size += unit;
    struct text units = cursor_take(in, size);
    cursor_take(in, unit);
    return units;
}
