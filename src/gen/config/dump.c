// Writes a tracer as a version 3 configuration, with every default spelled out.
#include <inttypes.h>

#include "base/yaml_scalar.h"
#include "gen/config/reader.h"

// How far in the properties of each object are.
enum { IN_TRACE = 1, IN_TYPE = 2, IN_CLOCK = 4, IN_STREAM = 4, IN_EVENT = 6 };

// Starts a line, after ending the one before.
PRINTF_LIKE(3, 4) static void line(struct buffer *out, unsigned level, const char *format, ...) {
    buffer_add_char(out, '\n');
    buffer_repeat(out, ' ', 2 * level);
    va_list args;
    va_start(args, format);
    buffer_vprintf(out, format, args);
    va_end(args);
}

static void add_text(struct buffer *out, unsigned level, const char *key, const char *text) {
    line(out, level, "%s: ", key);
    yaml_write_text(out, text);
}

static void add_flag(struct buffer *out, unsigned level, const char *key, bool value) {
    line(out, level, "%s: %s", key, value ? "true" : "false");
}

static void add_name(struct buffer *out, unsigned level, const char *start, const char *name) {
    line(out, level, "%s", start);
    yaml_write_text(out, name);
    buffer_add_char(out, ':');
}

static void add_uuid(struct buffer *out, unsigned level, const uint8_t *uuid) {
    if (!uuid)
        return;
    line(out, level, "uuid: ");
    buffer_add_uuid(out, uuid);
}

static void add_mappings(struct buffer *out, const struct gen_type *type) {
    const char *label = NULL;
    vec_each (range, &type->ranges) {
        if (label && strcmp(label, range->label) == 0) {
            buffer_add_string(out, ", ");
        } else {
            buffer_add_string(out, label ? "], " : ", mappings: {");
            yaml_write_text(out, label = range->label);
            buffer_add_string(out, ": [");
        }
        if (range->low == range->high)
            buffer_printf(out, type->is_signed ? "%" PRId64 : "%" PRIu64, range->low);
        else
            buffer_printf(
                out, type->is_signed ? "[%" PRId64 ", %" PRId64 "]" : "[%" PRIu64 ", %" PRIu64 "]",
                range->low, range->high);
    }
    buffer_add_string(out, label ? "]}" : "");
}

static void add_type(struct buffer *out, const struct gen_type *type) {
    static const char *const BASES[] = {[2] = "bin", [8] = "oct", [10] = "dec", [16] = "hex"};
    buffer_add_string(out, "{class: ");
    switch (type->class) {
    case GEN_INTEGER:
        buffer_printf(out, "%c%s, size: %u, alignment: %u, preferred-display-base: %s",
                      type->is_signed ? 's' : 'u', type->ranges.count ? "enum" : "int", type->size,
                      type->alignment, BASES[type->base]);
        add_mappings(out, type);
        break;
    case GEN_REAL:
        buffer_printf(out, "real, size: %u, alignment: %u", type->size, type->alignment);
        break;
    case GEN_STRING:
        buffer_add_string(out, "string");
        break;
    case GEN_STATIC_ARRAY:
        buffer_printf(out, "static-array, length: %u, element-field-type: ", type->length);
        add_type(out, type->element);
        break;
    case GEN_DYNAMIC_ARRAY:
        buffer_add_string(out, "dynamic-array, element-field-type: ");
        add_type(out, type->element);
        break;
    }
    buffer_add_char(out, '}');
}

// Leaves out features, and the lengths of dynamic arrays.
static void add_members(struct buffer *out, unsigned level, const char *key,
                        const struct gen_struct *structure) {
    if (!gen_member_for(structure, GEN_PARAMETER))
        return;
    line(out, level, "%s:", key);
    vec_each (member, &structure->members) {
        bool is_length =
            member < vec_last(&structure->members) && member[1].type->class == GEN_DYNAMIC_ARRAY;
        if (member->role != GEN_PARAMETER || is_length)
            continue;
        add_name(out, level + 1, "- ", member->name);
        buffer_add_string(out, " {field-type: ");
        add_type(out, member->type);
        buffer_add_char(out, '}');
    }
}

static void add_structure(struct buffer *out, unsigned level, const char *key,
                          const struct gen_struct *structure) {
    if (!structure->alignment)
        return;
    line(out, level, "%s:", key);
    line(out, level + 1, "class: struct");
    line(out, level + 1, "minimum-alignment: %u", structure->alignment);
    add_members(out, level + 1, "members", structure);
}

static void add_features(struct buffer *out, unsigned level, const char *key,
                         const struct gen_struct *structure, enum gen_role first,
                         enum gen_role last) {
    line(out, level, "%s:", key);
    for (enum gen_role role = first; role <= last; role++) {
        const struct gen_member *member = gen_member_for(structure, role);
        line(out, level + 1, "%s: %s", FEATURES[role].property, member ? "" : "false");
        if (member)
            add_type(out, member->type);
    }
}

static void add_clock(struct buffer *out, const struct gen_clock *clock) {
    add_name(out, IN_CLOCK - 1, "", clock->name);
    if (clock->description)
        add_text(out, IN_CLOCK, "description", clock->description);
    add_uuid(out, IN_CLOCK, clock->uuid);
    line(out, IN_CLOCK, "frequency: %" PRIu64, clock->frequency);
    line(out, IN_CLOCK, "precision: %" PRIu64, clock->precision);
    line(out, IN_CLOCK, "offset: {seconds: %" PRId64 ", cycles: %" PRIu64 "}",
         clock->offset_seconds, clock->offset_cycles);
    add_flag(out, IN_CLOCK, "origin-is-unix-epoch", clock->is_since_unix_epoch);
    add_text(out, IN_CLOCK, "$c-type", clock->c_type);
}

static void add_stream(struct buffer *out, const struct gen_stream *stream, bool is_default) {
    add_name(out, IN_STREAM - 1, "", stream->name);
    add_flag(out, IN_STREAM, "$is-default", is_default);
    if (stream->clock)
        add_text(out, IN_STREAM, "$default-clock-type-name", stream->clock->name);
    line(out, IN_STREAM, "$features:");
    add_features(out, IN_STREAM + 1, "packet", &stream->packet_context, GEN_PACKET_SIZE,
                 GEN_SEQUENCE_NUMBER);
    add_features(out, IN_STREAM + 1, "event-record", &stream->event_header, GEN_EVENT_ID,
                 GEN_EVENT_TIME);
    add_members(out, IN_STREAM, "packet-context-field-type-extra-members", &stream->packet_context);
    add_structure(out, IN_STREAM, "event-record-common-context-field-type",
                  &stream->common_context);
    line(out, IN_STREAM, "event-record-types:");
    vec_each (event, &stream->events) {
        add_name(out, IN_EVENT - 1, "", event->name);
        if (event->log_level)
            line(out, IN_EVENT, "log-level: %" PRIu64, event->log_level);
        else if (!event->context.alignment && !event->payload.alignment)
            buffer_add_string(out, " {}");
        add_structure(out, IN_EVENT, "specific-context-field-type", &event->context);
        add_structure(out, IN_EVENT, "payload-field-type", &event->payload);
    }
}

static void add_options(struct buffer *out, const struct gen_tracer *tracer) {
    line(out, 0, "options:");
    line(out, 1, "code-generation:");
    line(out, 2, "prefix:");
    add_text(out, 3, "identifier", tracer->prefix);
    add_text(out, 3, "file-name", tracer->file_prefix);
    line(out, 2, "header:");
    add_flag(out, 3, "identifier-prefix-definition", tracer->defines_prefix);
    add_flag(out, 3, "default-data-stream-type-name-definition", tracer->defines_default_stream);
}

static void add_environment(struct buffer *out, const struct gen_tracer *tracer) {
    if (tracer->environment.count)
        line(out, IN_TRACE, "environment:");
    vec_each (entry, &tracer->environment) {
        add_name(out, IN_TRACE + 1, "", entry->name);
        buffer_add_char(out, ' ');
        (entry->is_integer ? buffer_add_string : yaml_write_text)(out, entry->value);
    }
}

void config_dump(const struct gen_tracer *tracer, bool has_auto_uuid, struct buffer *out) {
    buffer_add_string(out, "--- !<" CONFIG_V3_TAG ">");
    add_options(out, tracer);
    line(out, 0, "trace:");
    add_environment(out, tracer);
    line(out, IN_TRACE, "type:");
    line(out, IN_TYPE, "%s-byte-order: %s-endian", tracer->is_native_order ? "native" : "trace",
         tracer->is_big_endian ? "big" : "little");
    if (has_auto_uuid)
        line(out, IN_TYPE, "uuid: auto");
    else
        add_uuid(out, IN_TYPE, tracer->uuid);
    add_features(out, IN_TYPE, "$features", &tracer->packet_header, GEN_MAGIC, GEN_STREAM_ID);
    if (tracer->clocks.count)
        line(out, IN_TYPE, "clock-types:");
    vec_each (clock, &tracer->clocks)
        add_clock(out, clock);
    line(out, IN_TYPE, "data-stream-types:");
    vec_each (stream, &tracer->streams)
        add_stream(out, stream, stream == tracer->default_stream);
    buffer_add_char(out, '\n');
}
