// The metadata is TSDL, the language of CTF 1.8, which every reader of barectf's traces knows.
#include <inttypes.h>

#include "gen/code/code.h"
#include "gen/code/signature.h"

#define INDENT "    "

// Readers disagree on numeric escapes, and all take the other control characters as they are.
static void add_quoted(struct buffer *out, const char *text) {
    static const char SPECIAL[] = "\"\\\n\r\t", LETTERS[] = "\"\\nrt";
    buffer_add_char(out, '"');
    for (; *text; text++) {
        const char *special = strchr(SPECIAL, *text);
        if (special)
            buffer_add_char(out, '\\');
        buffer_add_char(out, special ? LETTERS[special - SPECIAL] : *text);
    }
    buffer_add_char(out, '"');
}

static void add_text_property(struct buffer *out, const char *name, const char *text) {
    buffer_printf(out, INDENT "%s = ", name);
    add_quoted(out, text);
    buffer_add_string(out, ";\n");
}

static void add_uuid_property(struct buffer *out, const uint8_t *uuid) {
    if (!uuid)
        return;
    buffer_add_string(out, INDENT "uuid = \"");
    buffer_add_uuid(out, uuid);
    buffer_add_string(out, "\";\n");
}

static void add_integer(struct buffer *out, const struct gen_type *type,
                        const struct gen_clock *clock) {
    buffer_printf(out,
                  "integer { size = %" PRIu32 "; align = %" PRIu32 "; signed = %s; base = %u; ",
                  type->size, type->alignment, type->is_signed ? "true" : "false", type->base);
    if (clock)
        buffer_printf(out, "map = clock.%s.value; ", clock->name);
    buffer_add_char(out, '}');
}

static void add_bound(struct buffer *out, const char *before, const struct gen_type *type,
                      uint64_t bound) {
    buffer_add_string(out, before);
    if (type->is_signed)
        buffer_add_int(out, (int64_t)bound);
    else
        buffer_add_uint(out, bound);
}

static void add_ranges(struct buffer *out, const struct gen_type *type) {
    buffer_add_string(out, " {\n");
    vec_each (range, &type->ranges) {
        buffer_add_string(out, INDENT INDENT INDENT);
        add_quoted(out, range->label);
        add_bound(out, " = ", type, range->low);
        if (range->high != range->low)
            add_bound(out, " ... ", type, range->high);
        buffer_add_string(out, ",\n");
    }
    buffer_add_string(out, INDENT INDENT "}");
}

static void add_leaf(struct buffer *out, const struct gen_type *type,
                     const struct gen_clock *clock) {
    if (type->class == GEN_STRING) {
        buffer_add_string(out, "string { encoding = UTF8; }");
    } else if (type->class == GEN_REAL) {
        buffer_printf(out, "floating_point { %s align = %" PRIu32 "; }",
                      type->size == 32 ? "exp_dig = 8; mant_dig = 24;"
                                       : "exp_dig = 11; mant_dig = 53;",
                      type->alignment);
    } else if (type->ranges.count) {
        buffer_add_string(out, "enum : ");
        add_integer(out, type, clock);
        add_ranges(out, type);
    } else {
        add_integer(out, type, clock);
    }
}

// The configuration may not use TSDL's own keywords, but it may use those that TSDL has from C.
// Readers take one underscore off a member's name.
static const char *keyword_guard(const char *name) {
    static const char *const KEYWORDS[] = {"char",  "const",    "double",    "float",    "int",
                                           "long",  "short",    "signed",    "unsigned", "void",
                                           "_Bool", "_Complex", "_Imaginary"};
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (strcmp(name, KEYWORDS[i]) == 0)
            return "_";
    return "";
}

static void add_struct(struct buffer *out, const char *scope, const struct gen_struct *structure,
                       const struct gen_clock *clock) {
    if (!structure->alignment)
        return;
    buffer_printf(out, INDENT "%s := struct {\n", scope);
    vec_each (member, &structure->members) {
        bool is_time = member->role == GEN_PACKET_BEGIN_TIME ||
                       member->role == GEN_PACKET_END_TIME || member->role == GEN_EVENT_TIME;
        buffer_add_string(out, INDENT INDENT);
        add_leaf(out, gen_leaf(member->type), is_time ? clock : NULL);
        buffer_printf(out, " %s%s", keyword_guard(member->name), member->name);
        for (const struct gen_type *type = member->type; gen_is_array(type); type = type->element)
            if (type->class == GEN_DYNAMIC_ARRAY)
                buffer_printf(out, "[%s]", member[-1].name);
            else
                buffer_printf(out, "[%" PRIu32 "]", type->length);
        buffer_add_string(out, ";\n");
    }
    buffer_printf(out, INDENT "} align(%" PRIu32 ");\n", structure->alignment);
}

static void add_entry(struct buffer *out, const struct gen_environment_entry *entry) {
    if (entry->is_integer)
        buffer_printf(out, INDENT "%s = %s;\n", entry->name, entry->value);
    else
        add_text_property(out, entry->name, entry->value);
}

static void add_environment(struct buffer *out, const struct gen_tracer *tracer) {
    static const struct gen_environment_entry DEFAULTS[] = {{"domain", "bare"},
                                                            {"tracer_name", "weft"}};
    buffer_add_string(out, "\nenv {\n");
    for (size_t i = 0; i < COUNT_OF(DEFAULTS); i++) {
        bool is_overridden = false;
        vec_each (entry, &tracer->environment)
            is_overridden |= strcmp(entry->name, DEFAULTS[i].name) == 0;
        if (!is_overridden)
            add_entry(out, &DEFAULTS[i]);
    }
    vec_each (entry, &tracer->environment)
        add_entry(out, entry);
    buffer_add_string(out, "};\n");
}

static void add_clock(struct buffer *out, const struct gen_clock *clock) {
    buffer_printf(out, "\nclock {\n" INDENT "name = %s;\n", clock->name);
    if (clock->description && *clock->description)
        add_text_property(out, "description", clock->description);
    add_uuid_property(out, clock->uuid);
    buffer_printf(out, INDENT "freq = %" PRIu64 ";\n", clock->frequency);
    buffer_printf(out, INDENT "precision = %" PRIu64 ";\n", clock->precision);
    buffer_printf(out, INDENT "offset_s = %" PRId64 ";\n", clock->offset_seconds);
    buffer_printf(out, INDENT "offset = %" PRIu64 ";\n", clock->offset_cycles);
    buffer_printf(out, INDENT "absolute = %s;\n};\n",
                  clock->is_since_unix_epoch ? "true" : "false");
}

static void add_stream(struct buffer *out, const struct gen_tracer *tracer,
                       const struct gen_stream *stream) {
    // babeltrace refuses an id that the packets do not have.
    bool has_id = gen_member_for(&tracer->packet_header, GEN_STREAM_ID);
    ptrdiff_t id = stream - tracer->streams.at;
    buffer_printf(out, "\nstream { /* %s */\n", stream->name);
    if (has_id)
        buffer_printf(out, INDENT "id = %td;\n", id);
    add_struct(out, "packet.context", &stream->packet_context, stream->clock);
    add_struct(out, "event.header", &stream->event_header, stream->clock);
    add_struct(out, "event.context", &stream->common_context, NULL);
    buffer_add_string(out, "};\n");
    vec_each (event, &stream->events) {
        buffer_add_string(out, "\nevent {\n");
        add_text_property(out, "name", event->name);
        buffer_printf(out, INDENT "id = %td;\n", event - stream->events.at);
        if (has_id)
            buffer_printf(out, INDENT "stream_id = %td;\n", id);
        if (event->log_level)
            buffer_printf(out, INDENT "loglevel = %" PRIu64 ";\n", event->log_level);
        add_struct(out, "context", &event->context, NULL);
        add_struct(out, "fields", &event->payload, NULL);
        buffer_add_string(out, "};\n");
    }
}

void gen_add_metadata(gen_files *files, const struct gen_tracer *tracer) {
    struct buffer *out = gen_add_file(files, GEN_METADATA_FOLDER, tracer, "metadata");
    buffer_add_string(out, "/* CTF 1.8 */\n\n/* Made by weft gen; do not edit. */\n\n"
                           "trace {\n" INDENT "major = 1;\n" INDENT "minor = 8;\n");
    buffer_printf(out, INDENT "byte_order = %s;\n", tracer->is_big_endian ? "be" : "le");
    add_uuid_property(out, tracer->uuid);
    add_struct(out, "packet.header", &tracer->packet_header, NULL);
    buffer_add_string(out, "};\n");
    add_environment(out, tracer);
    vec_each (clock, &tracer->clocks)
        add_clock(out, clock);
    vec_each (stream, &tracer->streams)
        add_stream(out, tracer, stream);
}
