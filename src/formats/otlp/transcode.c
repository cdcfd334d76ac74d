// Between the two encodings, by the section "JSON Protobuf Encoding" of OTLP's specification.
#include <math.h>

#include "base/base64.h"
#include "base/json_out.h"
#include "base/protobuf_in.h"
#include "base/protobuf_out.h"
#include "formats/otlp/schema.h"

// From JSON. Beyond the specification this takes what Protobuf's own printers write: ids in
// base64, and the labels of enumerations.

static bool add_id(struct buffer *out, struct text text, size_t size) {
    size_t start = out->count;
    bool is_hex = text.size == 2 * size || text.size == (size_t)2 * SPAN_ID_SIZE;
    buffer_repeat(out, 0, is_hex ? size - text.size / 2 : 0); // Jaeger shortens a trace's id
    return (is_hex ? buffer_add_from_hex(out, text) : base64_decode(out, text)) &&
           (out->count - start == size || text.size == 0);
}

static bool add_bytes(struct buffer *out, const struct member *member, struct text text) {
    size_t start = pb_open(out, member->number);
    bool is_sound = member->type == MEMBER_BYTES ? base64_decode(out, text)
                                                 : add_id(out, text, id_size_of(member->type));
    out->count = is_sound ? out->count : start;
    pb_close(out, start);
    return is_sound;
}

static bool integer_of(const struct member *member, struct text text, uint64_t *number) {
    enum number_form form = json_number_form(text);
    if (form == FORM_INTEGER)
        return json_integer(text, number, &(bool){0});
    double real;
    if (form == FORM_REAL && json_real(text, &real) && fabs(real) < 0x1p63 && real == floor(real)) {
        *number = (int64_t)real;
        return true;
    }
    const char *last = memrchr(text.at, '_', text.size); // as in SPAN_KIND_SERVER
    if (member->labels)
        *number = number_of_label(member->labels, text_skip(text, last ? last + 1 - text.at : 0));
    return member->labels;
}

static bool add_number(struct buffer *out, const struct member *member, struct text text) {
    uint64_t number = 0;
    double real = 0;
    if (member->type == MEMBER_DOUBLE ? !json_real(text, &real)
                                      : !integer_of(member, text, &number))
        return false;
    if (wire_type_of(member->type) == WIRE_VARINT)
        pb_varint(out, member->number, number);
    else
        pb_fixed64(out, member->number,
                   member->type == MEMBER_DOUBLE ? bits_of_real(real) : number);
    return true;
}

static bool add_scalar(struct buffer *out, const struct member *member,
                       const struct json_value *value) {
    switch (member->type) {
    case MEMBER_STRING:
        pb_text(out, member->number, value->text);
        return value->type < JSON_OBJECT;
    case MEMBER_BYTES ... MEMBER_SPAN_ID:
        return value->type == JSON_STRING && add_bytes(out, member, value->text);
    case MEMBER_BOOL:
        pb_varint(out, member->number, text_is(value->text, "true"));
        return text_is(value->text, "true") || text_is(value->text, "false");
    default:
        return value->type < JSON_OBJECT && add_number(out, member, value->text);
    }
}

static const struct member *add_message(struct buffer *out, const struct member *member,
                                        const struct json_value *value) {
    if (value->type != JSON_OBJECT && value->type != JSON_NULL)
        return member;
    size_t start = pb_open(out, member->number);
    const struct member *fault = json_to_protobuf(out, member->members, value);
    pb_close(out, start);
    return fault;
}

static const struct member *add_member(struct buffer *out, const struct member *member,
                                       const struct json_value *value) {
    if (member->type == MEMBER_MESSAGE)
        return add_message(out, member, value);
    if (member->type != MEMBER_MESSAGES)
        return add_scalar(out, member, value) ? NULL : member;
    if (value->type != JSON_ARRAY)
        return member;
    const struct member *first_fault = NULL;
    json_each_child (element, value) {
        const struct member *fault = add_message(out, member, element);
        first_fault = first_fault ?: fault;
    }
    return first_fault;
}

static const struct member *member_named(const struct member *members, struct text name) {
    for (const struct member *member = members; member->number; member++)
        if (name.size == member->name.size && *name.at == *member->name.at &&
            text_equal(name, member->name))
            return member;
    for (const struct member *member = members; member->number; member++)
        if (name.size > member->name.size && is_member_name(name, member->name))
            return member;
    return NULL;
}

const struct member *json_to_protobuf(struct buffer *out, const struct member *members,
                                      const struct json_value *object) {
    const struct member *first_fault = NULL;
    json_each_child (value, object) {
        const struct member *member = member_named(members, value->name);
        if (!member || value->type == JSON_NULL)
            continue;
        const struct member *fault = add_member(out, member, value);
        first_fault = first_fault ?: fault;
    }
    return first_fault;
}

// To JSON.

static void write_quoted(struct buffer *out, const struct member *member, struct pb_field field) {
    buffer_add_char(out, '"');
    if (member->type == MEMBER_BYTES)
        base64_encode(out, field.bytes);
    else if (member->type == MEMBER_INT64)
        buffer_add_int(out, (int64_t)field.value);
    else if (member->type == MEMBER_TIME)
        buffer_add_uint(out, field.value);
    else
        buffer_add_hex(out, field.bytes, 0);
    buffer_add_char(out, '"');
}

static void write_value(struct buffer *out, const struct member *member, struct pb_field field) {
    switch (member->type) {
    case MEMBER_STRING:
        return escape_json_string(out, field.bytes);
    case MEMBER_MESSAGE:
    case MEMBER_MESSAGES:
        return protobuf_to_json(out, member->members, field.bytes);
    case MEMBER_BOOL:
        return buffer_add_string(out, field.value ? "true" : "false");
    case MEMBER_COUNT:
        return buffer_add_uint(out, field.value);
    case MEMBER_DOUBLE:
        return put_real(out, NULL, real_from_bits(field.value));
    default:
        return write_quoted(out, member, field);
    }
}

static void end_member(struct buffer *out, const struct member *member) {
    if (member && member->type == MEMBER_MESSAGES)
        buffer_add_char(out, ']');
}

// The elements of a repeated field follow each other.
void protobuf_to_json(struct buffer *out, const struct member *members, struct text message) {
    const struct member *member = NULL;
    struct pb_field field;
    bool is_malformed = false;
    buffer_add_char(out, '{');
    for (struct pb_in in = pb_over(message, &is_malformed); pb_next(&in, &field);) {
        if (member && member->number == pb_number_of(field.tag)) {
            buffer_add_char(out, ',');
        } else {
            end_member(out, member);
            buffer_add_string(out, member ? ",\"" : "\"");
            member = member_numbered(members, pb_number_of(field.tag));
            buffer_add_text(out, member->name);
            buffer_add_string(out, member->type == MEMBER_MESSAGES ? "\":[" : "\":");
        }
        write_value(out, member, field);
    }
    end_member(out, member);
    buffer_add_char(out, '}');
}
