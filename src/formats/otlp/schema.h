// schema.h: OTLP's messages as data, which is all that tells its JSON from its protobuf.
//
// Spans are mapped to events and back only in protobuf. JSON is made into that, or of it.
#pragma once

#include "base/json_scanner.h"
#include "base/protobuf.h"
#include "formats/otlp/fields.h"

enum member_type {
    MEMBER_STRING,
    MEMBER_BYTES,    // in JSON, base64
    MEMBER_TRACE_ID, // these two are hex
    MEMBER_SPAN_ID,
    MEMBER_MESSAGE,
    MEMBER_MESSAGES,
    MEMBER_BOOL,
    MEMBER_COUNT, // or an enumeration
    MEMBER_INT64,
    MEMBER_TIME,
    MEMBER_DOUBLE,
};

// A message is a list of these, up to one with no number.
struct member {
    unsigned number;
    struct text name;
    enum member_type type;
    const struct member *members;
    const char *const *labels; // of an enumeration: for 1 and up, without their prefix
};

extern const struct member OTLP_RESOURCE[], OTLP_SCOPE[], OTLP_SPAN[], OTLP_LOG[], OTLP_PAIR[];
extern const struct member OTLP_SCOPE_SPANS[], OTLP_SCOPE_LOGS[];
extern const struct member OTLP_RESOURCE_SPANS[], OTLP_RESOURCE_LOGS[];
extern const char *const SPAN_KINDS[], *const STATUS_CODES[];

static inline enum wire_type wire_type_of(enum member_type type) {
    return type <= MEMBER_MESSAGES ? WIRE_BYTES : type <= MEMBER_INT64 ? WIRE_VARINT : WIRE_FIXED64;
}

static inline size_t id_size_of(enum member_type type) {
    return type == MEMBER_TRACE_ID ? TRACE_ID_SIZE : SPAN_ID_SIZE;
}

// NULL if there is none.
const struct member *member_numbered(const struct member *members, uint64_t number);
// Whether a name in JSON is this one, in lowerCamelCase as it should be or in snake_case.
bool is_member_name(struct text name, struct text wanted);
// These two give NULL or 0 if there is none. The second ignores case.
const char *label_of(const char *const *labels, uint64_t number);
uint64_t number_of_label(const char *const *labels, struct text label);

// Leaves out each member that is not of its type, and gives the first such, or NULL.
const struct member *json_to_protobuf(struct buffer *out, const struct member *members,
                                      const struct json_value *object);
// For a message of weft's own, which PB_PADDING bytes follow.
void protobuf_to_json(struct buffer *out, const struct member *members, struct text message);

// Whether bytes that may stop anywhere are plainly the start of such a message.
bool starts_like(const struct member *members, struct text bytes);
