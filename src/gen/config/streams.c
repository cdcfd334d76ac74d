// Reads streams and their events.
#include <inttypes.h>

#include "gen/config/reader.h"

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const struct yaml_entry *)a)->key->text,
                  ((const struct yaml_entry *)b)->key->text);
}

// The entries of a mapping that is not empty.
static const struct yaml_entry *in_name_order(struct config *c, node_ref mapping) {
    struct yaml_entry *entries = CONFIG_NEW(c, struct yaml_entry, mapping->count);
    memcpy(entries, mapping->entries, mapping->count * sizeof *entries);
    qsort(entries, mapping->count, sizeof *entries, compare_keys);
    return entries;
}

// The stream `a` with the event `b_trace_c` would clash with `a_trace_b` and its event `c`.
static void claim_function(struct config *c, node_ref owner, const char *name) {
    struct yaml_node *key = yaml_new(&c->pool, YAML_TEXT, owner->place);
    key->text = name;
    node_ref other = yaml_get(c->function_names, name);
    if (other)
        config_fail(c, owner, "`%s` and `%s` would both have a C function named %s%s", other->text,
                    owner->text, c->tracer->prefix, name);
    yaml_put(&c->pool, c->function_names, key, owner);
}

static uint64_t read_log_level(struct config *c, node_ref event) {
    node_ref level = config_value(c, event, "log-level", NULLABLE);
    if (!level || level->kind != YAML_TEXT)
        return config_number(c, event, "log-level", (struct bounds){0, UINT64_MAX}, 0);
    node_ref value = yaml_get(c->log_levels, level->text);
    return value ? value->number : config_fail_on_alias(c, level, "log level", c->log_levels);
}

static bool takes_room(const struct gen_struct *structure) {
    vec_each (member, &structure->members) {
        const struct gen_type *type = member->type;
        while (type->class == GEN_STATIC_ARRAY && type->length)
            type = type->element;
        if (type->class != GEN_STATIC_ARRAY)
            return true;
    }
    return false;
}

static void read_scope(struct config *c, node_ref object, const char *key,
                       struct gen_struct *scope) {
    config_read_structure(c, config_resolve(c, yaml_get(object, key)), scope);
}

static void read_event(struct config *c, const struct yaml_entry *entry, struct gen_event *event) {
    config_check_name(c, entry->key, "an event's name");
    config_has_only(c, entry->value, word(c, "an event record type", "an event"),
                    word(c, "payload-field-type specific-context-field-type log-level $include",
                         "payload-type context-type log-level $include"));
    event->name = entry->key->text;
    event->log_level = read_log_level(c, entry->value);
    read_scope(c, entry->value, word(c, "specific-context-field-type", "context-type"),
               &event->context);
    read_scope(c, entry->value, word(c, "payload-field-type", "payload-type"), &event->payload);
}

// Where the fields of an event's own start, if it is the first in its packet.
static uint64_t least_start(const struct config *c, const struct gen_stream *stream) {
    uint64_t at = config_least_end(0, &c->tracer->packet_header);
    at = config_least_end(at, &stream->packet_context);
    at = config_least_end(at, &stream->event_header);
    return config_least_end(at, &stream->common_context);
}

static void check_fit(struct config *c, node_ref name, uint64_t start, uint32_t room,
                      const struct gen_event *event) {
    uint64_t end = config_least_end(config_least_end(start, &event->context), &event->payload);
    uint64_t bytes = gen_round_up(end, 8) / 8;
    if (end > GEN_MAX_PACKET_BITS)
        config_fail(c, name, "the event `%s` can never fit in a packet, which has %zu MiB at most",
                    event->name, GEN_MAX_PACKET_BITS / 8 / MIB);
    else if (bytes > room / 8)
        config_warn(c, name,
                    "`%s` will always be discarded: it needs a packet of %" PRIu64 " bytes, and "
                    "the packet's size fields, which count bits, allow %" PRIu32,
                    event->name, bytes, room / 8);
}

static void read_events(struct config *c, node_ref events, struct gen_stream *stream) {
    const struct yaml_entry *entry = in_name_order(c, events);
    uint64_t start = least_start(c, stream);
    uint32_t room = gen_max_packet_bits(stream);
    bool stream_takes_room =
        takes_room(&stream->event_header) || takes_room(&stream->common_context);
    stream->events.at = CONFIG_NEW(c, struct gen_event, events->count);
    for (size_t i = 0; i < events->count && !c->err->failed; i++, entry++) {
        struct gen_event *event = &stream->events.at[i];
        c->pool.values += stream->common_context.members.count; // each function has them again
        read_event(c, entry, event);
        check_fit(c, entry->key, start, room, event);
        if (!stream_takes_room && !takes_room(&event->context) && !takes_room(&event->payload))
            config_fail(c, entry->key,
                        "`%s` would be empty: it needs a member, an id or a timestamp",
                        event->name);
        claim_function(c, entry->key,
                       arena_printf(c->pool.arena, "%s_trace_%s", stream->name, event->name));
        if (stream == c->tracer->default_stream)
            claim_function(c, entry->key, arena_printf(c->pool.arena, "trace_%s", event->name));
    }
}

static void read_stream(struct config *c, const struct yaml_entry *entry, bool is_named_default,
                        struct gen_stream *stream) {
    node_ref object = entry->value;
    config_check_name(c, entry->key, "a stream's name");
    config_has_only(
        c, object, word(c, "a data stream type", "a stream"),
        word(c,
             "event-record-types event-record-common-context-field-type "
             "packet-context-field-type-extra-members $features $default-clock-type-name "
             "$is-default $include",
             "events event-context-type event-header-type packet-context-type $default $include"));
    stream->name = entry->key->text;
    if (config_flag(c, object, word(c, "$is-default", "$default"), NULLABLE) || is_named_default) {
        if (c->tracer->default_stream)
            config_fail(c, entry->key, "`%s` and `%s` cannot both be the default stream",
                        c->tracer->default_stream->name, stream->name);
        c->tracer->default_stream = stream;
    }
    node_ref events = config_collection(c, object, word(c, "event-record-types", "events"));
    if (!events)
        return;
    claim_function(c, entry->key, arena_printf(c->pool.arena, "%s_open_packet", stream->name));
    claim_function(c, entry->key, arena_printf(c->pool.arena, "%s_close_packet", stream->name));
    stream->events.count = events->count;
    config_read_stream_features(c, object, stream);
    read_scope(c, object, word(c, "event-record-common-context-field-type", "event-context-type"),
               &stream->common_context);
    if (!c->err->failed)
        read_events(c, events, stream);
}

void config_read_streams(struct config *c, node_ref streams, node_ref default_name) {
    if (default_name && !yaml_get(streams, default_name->text))
        config_fail(c, default_name, "there is no stream `%s`%s", default_name->text,
                    config_suggest_key(c, default_name, streams));
    c->function_names = yaml_new(&c->pool, YAML_MAPPING, streams->place);
    c->tracer->streams.at = CONFIG_NEW(c, struct gen_stream, streams->count);
    const struct yaml_entry *entry = in_name_order(c, streams);
    for (size_t i = 0; i < streams->count && !c->err->failed; i++, entry++)
        read_stream(c, entry, default_name && strcmp(default_name->text, entry->key->text) == 0,
                    &c->tracer->streams.at[c->tracer->streams.count++]);
    config_list_clocks(c);
}
