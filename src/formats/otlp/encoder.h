// encoder.h: arguments and processes as OTLP's attributes, in protobuf.
#pragma once

#include "base/protobuf_out.h"
#include "formats/otlp/fields.h"
#include "model/catalog.h"
#include "model/event.h"

// Zeroed but for its catalog, it is ready.
struct otlp_encoder {
    struct catalog *catalog;
    struct buffer *out;
    // The arguments of what is being written. Of two with one name, only the later is here.
    VEC(const struct detail *) args;
    VEC(uint32_t) places; // by name: among those, from 1
    struct buffer text;
};

void otlp_put_string(struct buffer *out, unsigned field, struct text text);
// Leaves out 0.
void otlp_put_id(struct buffer *out, unsigned field, struct trace_id id, size_t size);

void otlp_clear_args(struct otlp_encoder *e);
void otlp_gather_args(struct otlp_encoder *e, const struct detail *details, size_t size);
// Takes one out, if it has that type; or gives NULL.
const struct detail *otlp_take_arg(struct otlp_encoder *e, const char *name, enum value_type type);
// These write attributes into that field. The last three do so unless an argument has the key.
void otlp_put_args(struct otlp_encoder *e, unsigned field);
void otlp_put_text(struct otlp_encoder *e, unsigned field, const char *key, struct text value);
void otlp_put_integer(struct otlp_encoder *e, unsigned field, const char *key, int64_t value);
void otlp_put_true(struct otlp_encoder *e, unsigned field, const char *key);

// The fields of a Resource.
void otlp_put_process(struct otlp_encoder *e, uint32_t id);
void otlp_encoder_deinit(struct otlp_encoder *e);
