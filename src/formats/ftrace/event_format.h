// event_format.h: a kernel event's `format` from tracefs, compiled once into a flat list of fields,
// and its records decoded by that. perf.data and trace.dat have the same formats and records.
#pragma once

#include "formats/ftrace/kernel_names.h"
#include "model/batch.h"
#include "model/catalog.h"

// What every record starts with: the kernel's struct trace_entry.
enum { COMMON_TYPE_AT = 0, COMMON_FLAGS_AT = 2, COMMON_PID_AT = 4, COMMON_SIZE = 8 };

struct kernel_abi {
    bool is_big_endian;
    uint8_t long_size;
};

// A field that is not in place holds `size << 16 | offset`.
enum placement { IN_PLACE, FROM_RECORD_START, FROM_FIELD_END };

struct format_field {
    uint32_t field, element; // in the catalog; the second if it is an array
    uint32_t offset, size;   // a size of 0 means the rest of the record
    enum value_type type : 8;
    enum placement placement : 8;
    enum address_use use : 8; // of its integers, which are then given as text
    uint8_t integer_size;
    bool is_signed;
};

typedef VEC(struct format_field) format_fields;

// A zeroed one has no fields.
struct event_format {
    format_fields fields; // without the common ones
    struct kernel_abi abi;
    struct kernel_names *names; // may be NULL, and addresses then stay numbers
};

// A format as a file has it.
struct format_text {
    struct text system, name, text;
    uint32_t id;
};

struct format_text format_text_of(struct text system, struct text text);
// Fills in the fields. One that cannot be understood is left out, and reported under `file`.
void event_format_compile(struct event_format *format, const struct format_text *text,
                          struct catalog *catalog, const char *file);
// NULL if it has none of that name.
struct format_field *event_format_find(const struct event_format *format,
                                       const struct catalog *catalog, const char *name);
// 0 if it lies outside the record.
uint64_t event_format_integer(const struct event_format *format, const struct format_field *field,
                              struct text record);
// Adds the record's fields to the last event, or returns why it cannot.
const char *event_format_decode(const struct event_format *format, struct text record,
                                struct batch *out);

static inline void event_format_deinit(struct event_format *format) {
    vec_deinit(&format->fields);
}
