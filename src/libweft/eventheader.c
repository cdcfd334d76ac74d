#include "libweft/eventheader.h"

#include <endian.h>

#include "libweft/text.h"
#include "wire/eventheader.h"

enum {
    OWN_FIELDS = 10, // name, category, file, line, three ids or a log's like, and two counts
    MOST_FIELDS = EVENT_MAX_ARGS + OWN_FIELDS,
    UUID_TEXT_SIZE = 37,
};

// How each kind of event is named. A bare name that the site does not give is the fallback.
static const struct {
    const char *fallback, *attribute;
    uint8_t opcode;
} KINDS[] = {
    [WEFT_TRACE_BEGIN] = {"span", ";weft_scoped=1", OPCODE_START},
    [WEFT_TRACE_END] = {"span", ";weft_scoped=1", OPCODE_STOP},
    [WEFT_TRACE_ASYNC_BEGIN] = {"span", ";weft=1", OPCODE_START},
    [WEFT_TRACE_ASYNC_END] = {"span", ";weft=1", OPCODE_STOP},
    [WEFT_TRACE_INSTANT] = {"instant", ";weft=1"},
    [WEFT_TRACE_COUNTER] = {"counter", ";weft=1;weft_counter=1"},
    [WEFT_TRACE_FLOW_BEGIN] = {"flow", ";weft=1;weft_flow=begin"},
    [WEFT_TRACE_FLOW_STEP] = {"flow", ";weft=1;weft_flow=step"},
    [WEFT_TRACE_FLOW_END] = {"flow", ";weft=1;weft_flow=end"},
    [WEFT_TRACE_LOG] = {"log", ";weft=1"},
    [WEFT_TRACE_THREAD_NAME] = {"thread_name", ";weft=1;weft_thread_name=1"},
    [WEFT_TRACE_PROCESS_NAME] = {"process_name", ";weft=1;weft_process_name=1"},
};

// A number that is counted bytes, and has none, is null.
static const struct {
    uint8_t encoding, format, size;
} TYPES[] = {
    [WEFT_ARG_NULL] = {ENCODING_BINARY, FORMAT_UNSIGNED, sizeof(uint16_t)},
    [WEFT_ARG_INT] = {ENCODING_VALUE64, FORMAT_SIGNED, sizeof(uint64_t)},
    [WEFT_ARG_UINT] = {ENCODING_VALUE64, FORMAT_DEFAULT, sizeof(uint64_t)},
    [WEFT_ARG_REAL] = {ENCODING_VALUE64, FORMAT_FLOAT, sizeof(uint64_t)},
    [WEFT_ARG_BOOL] = {ENCODING_VALUE8, FORMAT_BOOLEAN, sizeof(uint8_t)},
    [WEFT_ARG_STRING] = {ENCODING_COUNTED8, FORMAT_DEFAULT, sizeof(uint16_t)},
    [WEFT_ARG_POINTER] = {ENCODING_VALUE64, FORMAT_HEX, sizeof(uint64_t)},
    [WEFT_ARG_BYTES] = {ENCODING_BINARY, FORMAT_DEFAULT, sizeof(uint16_t)},
};

// ---- What an event holds ----

struct contents {
    const char *name;
    struct weft_arg fields[MOST_FIELDS];
    unsigned count, cuts;
    char root[UUID_TEXT_SIZE];
};

static void add(struct contents *c, struct weft_arg field) {
    c->fields[c->count++] = field;
}

static bool has_length(const struct weft_arg *field) {
    return field->type == WEFT_ARG_STRING || field->type == WEFT_ARG_BYTES;
}

static size_t field_name_length(const char *key) {
    return text_length_within(key, LONGEST_KEY);
}

static void add_argument(struct contents *c, struct weft_arg arg) {
    arg.key = arg.key ? arg.key : "";
    arg.type = (size_t)arg.type < sizeof TYPES / sizeof *TYPES ? arg.type : WEFT_ARG_NULL;
    c->cuts += arg.key[field_name_length(arg.key)] != '\0' || strchr(arg.key, ';');
    add(c, arg);
}

// A name that is made at run time goes in a field, so that a reader meets few blocks of metadata.
// So does one that EventHeader would take for attributes.
static void add_name(struct contents *c, const struct event *event) {
    const char *literal = event->site->name;
    if (literal && *literal && !strchr(literal, ';'))
        c->name = literal;
    else
        add(c, weft_internal_string("weft_name", literal ? literal : event->text));
}

static void add_log(struct contents *c, const struct event *event) {
    static const char *const LEVELS[] = {"",        "verbose", "debug", "info",
                                         "warning", "error",   "fatal"};
    add(c, weft_internal_string("weft_message", event->text));
    add(c, weft_internal_string("weft_level", LEVELS[event->level]));
}

static const char *format_uuid(char text[UUID_TEXT_SIZE], uint64_t high, uint64_t low) {
    char *at = text;
    at = text_put_hex(at, high >> 32, 8);
    at = text_put_hex(stpcpy(at, "-"), high >> 16, 4);
    at = text_put_hex(stpcpy(at, "-"), high, 4);
    at = text_put_hex(stpcpy(at, "-"), low >> 48, 4);
    *text_put_hex(stpcpy(at, "-"), low, 12) = '\0';
    return text;
}

static void add_ancestry(struct contents *c, uint64_t parent, struct weft_hierarchy ids) {
    add(c, weft_internal_int("weft_parent", (int64_t)parent));
    if (ids.root_high == 0)
        add(c, weft_internal_int("weft_root", (int64_t)ids.root));
    else
        add(c, weft_internal_string("weft_root", format_uuid(c->root, ids.root_high, ids.root)));
}

static void add_identity(struct contents *c, const struct event *event) {
    uint8_t opcode = KINDS[recorded_kind(event)].opcode;
    bool is_in_span = event->kind == WEFT_TRACE_INSTANT || event->kind == WEFT_TRACE_LOG;
    if (opcode == OPCODE_START) {
        add(c, weft_internal_int("weft_id", (int64_t)event->ids.current));
        add_ancestry(c, event->ids.parent, event->ids);
    } else if (opcode == OPCODE_STOP) {
        add(c, weft_internal_int("weft_result", event->result));
    } else if (is_in_span && event->ids.current != 0) {
        add_ancestry(c, event->ids.current, event->ids);
    }
}

// A counter's value, a flow's id and a thread's name must come first.
static void gather(struct contents *c, const struct event *event) {
    c->name = KINDS[recorded_kind(event)].fallback;
    c->count = 0;
    c->cuts = event->cuts;
    if (!event->site) {
        add(c, weft_internal_string("name", event->text));
        return;
    }
    if (event->kind >= WEFT_TRACE_FLOW_BEGIN && event->kind <= WEFT_TRACE_FLOW_END)
        add(c, weft_internal_uint("id", event->flow_id));
    for (unsigned i = 0; i < event->arg_count; i++)
        add_argument(c, event->args[i]);
    if (event->kind == WEFT_TRACE_LOG)
        add_log(c, event);
    else
        add_name(c, event);
    add(c, weft_internal_string("weft_category", event->site->category));
    add_identity(c, event);
    if (KINDS[recorded_kind(event)].opcode != OPCODE_STOP) {
        add(c, weft_internal_string("weft_file", event->site->file));
        add(c, weft_internal_uint("weft_line", event->site->line));
    }
}

// ---- Making it fit ----

// Sizes that are at most: what comes before the metadata's fields, and the two counts at the end.
enum { LONGEST_HEAD = 128 + NAME_SIZE, LONGEST_COUNTS = 64, TYPE_SIZE = 2 };
_Static_assert(LONGEST_HEAD + LONGEST_COUNTS + 3 * NAME_SIZE + UUID_TEXT_SIZE +
                       MOST_FIELDS * (LONGEST_KEY + 1 + TYPE_SIZE + sizeof(uint64_t)) <
                   EVENTHEADER_LIMIT / 2,
               "only the program's own strings and bytes ever need cutting");

// The first fields are the program's arguments, and they get the room in their order.
static void cut_to_fit(struct contents *c, unsigned arg_count) {
    size_t room = EVENTHEADER_LIMIT - LONGEST_HEAD - LONGEST_COUNTS;
    for (unsigned i = 0; i < c->count; i++) {
        const struct weft_arg *field = &c->fields[i];
        room -= field_name_length(field->key) + 1 + TYPE_SIZE + TYPES[field->type].size;
        room -= i >= arg_count && has_length(field) ? field->size : 0;
    }
    for (struct weft_arg *arg = c->fields; arg < c->fields + arg_count; arg++) {
        if (!has_length(arg))
            continue;
        size_t kept = arg->type == WEFT_ARG_STRING ? text_fit(arg->value.string, arg->size, room)
                                                   : MIN(arg->size, room);
        c->cuts += kept < arg->size;
        room -= arg->size = kept;
    }
}

// ---- Bytes, in the machine's own order ----

static uint8_t *put_unpadded(uint8_t *at, const void *bytes, size_t size) {
    return size ? (uint8_t *)memcpy(at, bytes, size) + size : at;
}

static uint8_t *put_u16(uint8_t *at, size_t value) {
    return put_unpadded(at, &(uint16_t){(uint16_t)value}, sizeof(uint16_t));
}

static uint8_t *put_u64(uint8_t *at, uint64_t value) {
    return put_unpadded(at, &value, sizeof value);
}

static uint8_t *put_header(uint8_t *at, uint8_t opcode, uint8_t level) {
    *at++ = HEADER_HAS_EXTENSIONS | (sizeof(void *) == sizeof(uint64_t) ? HEADER_POINTER_64 : 0) |
            (BYTE_ORDER == LITTLE_ENDIAN ? HEADER_LITTLE_ENDIAN : 0);
    *at++ = 0;           // version
    at = put_u16(at, 0); // id
    at = put_u16(at, 0); // tag
    *at++ = opcode;
    *at++ = level;
    return at;
}

static bool is_set(struct activity id) {
    return (id.high | id.low) != 0;
}

// Decoders show these bytes as a UUID, so this order keeps the span's id legible.
static uint8_t *put_activity(uint8_t *at, struct activity id) {
    return put_u64(put_u64(at, htobe64(id.high)), htobe64(id.low));
}

static uint8_t *put_activities(uint8_t *at, struct activity own, struct activity related) {
    if (!is_set(own))
        return at;
    at = put_u16(at, is_set(related) ? 2 * sizeof own : sizeof own);
    at = put_u16(at, EXTENSION_ACTIVITY | EXTENSION_CHAINED);
    at = put_activity(at, own);
    return is_set(related) ? put_activity(at, related) : at;
}

// A field's name has no way to hold a semicolon.
static uint8_t *put_definition(uint8_t *at, const struct weft_arg *field) {
    for (size_t i = 0, length = field_name_length(field->key); i < length; i++)
        *at++ = field->key[i] == ';' ? '_' : (uint8_t)field->key[i];
    *at++ = '\0';
    uint8_t format = TYPES[field->type].format;
    *at++ = TYPES[field->type].encoding | (format == FORMAT_DEFAULT ? 0 : HAS_FORMAT);
    if (format != FORMAT_DEFAULT)
        *at++ = format;
    return at;
}

static uint8_t *put_metadata(uint8_t *head, const struct contents *c, const char *attribute) {
    uint8_t *start = put_u16(head + sizeof(uint16_t), EXTENSION_METADATA);
    uint8_t *at = put_unpadded(start, c->name, strlen(c->name));
    at = put_unpadded(at, attribute, strlen(attribute) + 1);
    for (unsigned i = 0; i < c->count; i++)
        at = put_definition(at, &c->fields[i]);
    put_u16(head, (size_t)(at - start));
    return at;
}

static uint8_t *put_field_value(uint8_t *at, const struct weft_arg *field) {
    switch (field->type) {
    case WEFT_ARG_NULL:
        return put_u16(at, 0);
    case WEFT_ARG_BOOL:
        *at = field->value.boolean;
        return at + 1;
    case WEFT_ARG_POINTER:
        return put_u64(at, (uintptr_t)field->value.pointer);
    case WEFT_ARG_STRING:
    case WEFT_ARG_BYTES:
        return put_unpadded(put_u16(at, field->size), field->value.pointer, field->size);
    default:
        return put_u64(at, field->value.unsigned_integer);
    }
}

size_t weft_eventheader_encode(uint8_t out[EVENTHEADER_LIMIT], const struct event *event,
                               const struct eventheader_context *context) {
    struct contents c;
    gather(&c, event);
    cut_to_fit(&c, event->arg_count);
    if (c.cuts != 0)
        add(&c, weft_internal_uint("weft_truncated", c.cuts));
    if (context->dropped != 0)
        add(&c, weft_internal_uint("weft_dropped", context->dropped));

    uint8_t *at = put_header(out, KINDS[recorded_kind(event)].opcode, context->level);
    at = put_activities(at, context->activity, context->related);
    at = put_metadata(at, &c, KINDS[recorded_kind(event)].attribute);
    for (unsigned i = 0; i < c.count; i++)
        at = put_field_value(at, &c.fields[i]);
    return (size_t)(at - out);
}
