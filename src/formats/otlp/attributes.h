// attributes.h: OTLP's attributes as arguments, and the few that say more about their event.
#pragma once

#include "base/protobuf_in.h"
#include "formats/otlp/fields.h"
#include "model/batch.h"
#include "model/catalog.h"

extern const struct diagnostic OTLP_VALUES_LEFT_OUT;

enum meaning {
    MEANS_TID,
    MEANS_THREAD_NAME,
    MEANS_FILE,
    MEANS_LINE,
    MEANS_CATEGORY,
    MEANS_SERVICE,
    MEANS_INSTANCE,
    MEANS_PID,
    MEANS_COMMAND_LINE,
    MEANS_RESULT,
    MEANS_UNFINISHED,
    MEANS_LEVEL,
    MEANINGS,
};

// Each is the field of its AnyValue, or is zeroed.
typedef struct pb_field meanings[MEANINGS];

// It adds to the batch's last event.
struct arg_maker {
    struct catalog *catalog;
    struct batch batch;
    bool skips_args;
    bool is_malformed; // for the caller to clear
};

uint32_t arg_field(struct arg_maker *m, struct text name, enum value_type type);
// These two leave out an empty text and 0.
void add_text_arg(struct arg_maker *m, const char *name, struct text text);
void add_count_arg(struct arg_maker *m, const char *name, uint64_t count);
// Takes an AnyValue.
void add_any_arg(struct arg_maker *m, struct text name, struct text any, unsigned depth);
// Takes those in that field of a message. `found` may be NULL.
void add_attributes(struct arg_maker *m, struct text message, unsigned number, meanings found);

// The one field that an AnyValue has, or a zeroed one.
static inline struct pb_field value_of_any(struct text any, bool *is_malformed) {
    struct pb_field last = {0}, field;
    for (struct pb_in in = pb_over(any, is_malformed); pb_next(&in, &field);)
        last = field;
    return last;
}
