// typed_args.h: the one decoder that makes arguments of a protobuf message, by its description
// (schema.h). It adds them to the last event. A field that nothing describes is `field_NUMBER`.
#pragma once

#include "formats/perfetto/decoder.h"

// described.c
// Has the built-in descriptions and the user's, from its first use on.
struct schema *perfetto_schema(struct perfetto_decoder *d);
// One of Perfetto's package.
const struct schema_type *perfetto_type(struct perfetto_decoder *d, const char *name);
// False, and counted, once the trace has described too much.
bool perfetto_may_describe(struct perfetto_decoder *d);
// NULL if there is none. It looks ahead for that of an extension, or of a type that has no fields.
struct schema_field *perfetto_described_field(struct perfetto_decoder *d,
                                              const struct schema_type *type, uint64_t number);

// typed_args.c
// Adds the fields that the message has. `omitted` has a FIELD_BIT for each that is not wanted, and
// `type` may be NULL.
void perfetto_add_message(struct perfetto_decoder *d, const struct schema_type *type,
                          struct text message, uint64_t omitted, unsigned depth);
// Adds exactly these fields, with 0 or "" for those that the message lacks. False, and nothing is
// added, if it has others too, or has them in another order.
bool perfetto_add_record(struct perfetto_decoder *d, const schema_fields *fields,
                         struct text message, unsigned depth);

// Whether the description of a field allows it this tag.
static inline bool field_takes(const struct schema_field *field, uint64_t tag) {
    return tag == field->tag || (field->is_repeated && tag == PB_BYTES((uint64_t)field->number));
}

// The catalog's field for its values, or for the array of them.
uint32_t perfetto_field_arg(struct perfetto_decoder *d, struct schema_field *field);
// A description by the first value alone. Its name is in `scratch`.
struct schema_field perfetto_guess_field(struct perfetto_decoder *d, struct pb_field value);
// Gives a message's fields in the order of their tags, in `sorted`. One that is too large for that
// stays as it is, and is counted.
struct text perfetto_sort_fields(struct perfetto_decoder *d, struct text message,
                                 struct buffer *sorted);
