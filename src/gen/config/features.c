// Version 3 turns features on and off by property, and version 2 by naming fields in a structure.
// Either way they come in the order of their roles.
#include "gen/config/reader.h"

enum { BYTE = 8, MAX_FEATURES = 6 /* in one structure */ };

const struct feature FEATURES[] = {
    [GEN_MAGIC] = {"magic", "magic-field-type", 32},
    [GEN_UUID] = {"uuid", "uuid-field-type", BYTE},
    [GEN_STREAM_ID] = {"stream_id", "data-stream-type-id-field-type", 64},
    [GEN_PACKET_SIZE] = {"packet_size", "total-size-field-type", 64},
    [GEN_CONTENT_SIZE] = {"content_size", "content-size-field-type", 64},
    [GEN_PACKET_BEGIN_TIME] = {"timestamp_begin", "beginning-timestamp-field-type", 64},
    [GEN_PACKET_END_TIME] = {"timestamp_end", "end-timestamp-field-type", 64},
    [GEN_DISCARDED_COUNT] = {"events_discarded",
                             "discarded-event-records-counter-snapshot-field-type", 64},
    [GEN_SEQUENCE_NUMBER] = {"packet_seq_num", "sequence-number-field-type", 64},
    [GEN_EVENT_ID] = {"id", "type-id-field-type", 64},
    [GEN_EVENT_TIME] = {"timestamp", "timestamp-field-type", 64},
};

// The features of one structure, and what they have to go with.
struct group {
    enum gen_role first, last;
    node_ref owner, settings; // the second is keyed by property, or in version 2 by member
    bool has_clock;
    size_t id_count;
};

static const char *key_of(const struct config *c, enum gen_role role) {
    return word(c, FEATURES[role].property, FEATURES[role].member);
}

static const char *keys_of(struct config *c, const struct group *group, bool are_members) {
    const char *keys = "";
    for (enum gen_role role = group->first; role <= group->last; role++)
        keys = arena_printf(c->pool.arena, "%s%s ", keys,
                            are_members ? FEATURES[role].member : FEATURES[role].property);
    return keys;
}

static bool is_time(enum gen_role role) {
    return role == GEN_PACKET_BEGIN_TIME || role == GEN_PACKET_END_TIME || role == GEN_EVENT_TIME;
}

static bool is_possible(const struct config *c, const struct group *group, enum gen_role role) {
    return is_time(role) ? group->has_clock : role != GEN_UUID || c->tracer->uuid;
}

static const struct gen_type *default_type(struct config *c, enum gen_role role) {
    struct gen_type *types = CONFIG_NEW(c, struct gen_type, 2);
    types[0] = (struct gen_type){GEN_INTEGER, BYTE, FEATURES[role].default_size, .base = 10};
    types[1] = (struct gen_type){GEN_STATIC_ARRAY, BYTE, .length = GEN_UUID_SIZE, .element = types};
    return &types[role == GEN_UUID];
}

static bool is_unsigned(const struct config *c, const struct gen_type *type) {
    return type->class == GEN_INTEGER && !type->is_signed && !(c->is_v2 && type->ranges.count);
}

static const struct gen_type *read_unsigned(struct config *c, node_ref node, const char *key) {
    const struct gen_type *type = config_read_type(c, node);
    if (type && !is_unsigned(c, type))
        config_fail(c, node, "`%s` must be an unsigned integer", key);
    return type;
}

static const struct gen_type *read_given_type(struct config *c, node_ref node, enum gen_role role) {
    const char *key = key_of(c, role);
    const struct gen_type *type =
        role == GEN_UUID ? config_read_type(c, node) : read_unsigned(c, node, key);
    if (type && role == GEN_MAGIC && type->size != FEATURES[role].default_size)
        config_fail(c, node, "`%s` must have 32 bits, not %u", key, type->size);
    if (type && role == GEN_UUID &&
        (type->length != GEN_UUID_SIZE || !is_unsigned(c, type->element) ||
         type->element->size != BYTE || type->alignment != BYTE))
        config_fail(c, node, "`%s` must be an array of 16 unsigned bytes, aligned to 8 bits", key);
    return type;
}

// NULL if the feature is off.
static const struct gen_type *read_feature(struct config *c, const struct group *group,
                                           enum gen_role role) {
    node_ref node = yaml_get(group->settings, key_of(c, role));
    node = c->is_v2 ? (c->subject = node) : config_resolve(c, node);
    if (!node)
        return !c->is_v2 && role != GEN_SEQUENCE_NUMBER && is_possible(c, group, role)
                   ? default_type(c, role)
                   : NULL;
    if (node->kind == YAML_BOOLEAN && !node->number)
        return NULL;
    const struct gen_type *type =
        node->kind == YAML_BOOLEAN ? default_type(c, role) : read_given_type(c, node, role);
    if (!is_possible(c, group, role))
        config_fail(c, node, "`%s` needs %s", key_of(c, role),
                    role == GEN_UUID
                        ? word(c, "a `uuid` in the trace type", "a `uuid` in the trace")
                        : "a `$default-clock-type-name` in its data stream type");
    // barectf checks version 2's sequence number, and then leaves it out of the packet.
    return c->is_v2 && role == GEN_SEQUENCE_NUMBER ? NULL : type;
}

static void check_needed(struct config *c, const struct group *group, enum gen_role role,
                         const struct gen_type *type) {
    const char *key = key_of(c, role);
    node_ref node = yaml_get(group->settings, key);
    node = node ? node : group->settings ? group->settings : group->owner;
    if (!type && (role == GEN_PACKET_SIZE || role == GEN_CONTENT_SIZE))
        config_fail(c, node, "a packet cannot do without `%s`", key);
    if (role != GEN_STREAM_ID && role != GEN_EVENT_ID)
        return;
    const char *what = role == GEN_STREAM_ID ? word(c, "data stream types", "streams")
                                             : word(c, "event record types", "events");
    if (!type && group->id_count > 1)
        config_fail(c, node, "the header needs `%s` to tell %zu %s apart", key, group->id_count,
                    what);
    if (type && type->size < 64 && group->id_count > UINT64_C(1) << type->size)
        config_fail(c, node, "`%s` has too few bits to tell %zu %s apart", key, group->id_count,
                    what);
}

static void read_group(struct config *c, const struct group *group, struct gen_struct *structure) {
    *structure = (struct gen_struct){BYTE, {CONFIG_NEW(c, struct gen_member, MAX_FEATURES)}};
    for (enum gen_role role = group->first; role <= group->last; role++) {
        const struct gen_type *type = read_feature(c, group, role);
        check_needed(c, group, role, type);
        if (!type)
            continue;
        structure->members.at[structure->members.count++] =
            (struct gen_member){FEATURES[role].member, role, type};
        structure->alignment = MAX(structure->alignment, type->alignment);
    }
}

static void take_v3_settings(struct config *c, node_ref parent, const char *key,
                             struct group *group) {
    group->settings = config_get(c, parent, key, YAML_MAPPING, NULLABLE);
    if (group->settings)
        config_has_only(c, group->settings, key, keys_of(c, group, false));
}

// As in barectf, the structure's `min-align` changes nothing.
static void take_v2_settings(struct config *c, const char *key, struct group *group) {
    uint32_t alignment;
    node_ref type = config_resolve(c, yaml_get(group->owner, key));
    group->settings = config_read_structure_head(c, type, &alignment);
}

// A version 2 header may have other fields, which barectf checks and then leaves out.
static void check_v2_header(struct config *c, const struct group *group) {
    yaml_each (field, group->settings) {
        config_expect(c, field->key, YAML_TEXT, "a member's name");
        if (!is_identifier(text_of(field->key->text)))
            config_check_name(c, field->key, "a member's name");
        if (group->first == GEN_MAGIC && strcmp(field->key->text, "stream_instance_id") == 0)
            read_unsigned(c, field->value, field->key->text);
        else if (!config_is_structure(field->value))
            config_read_type(c, field->value);
    }
}

void config_read_packet_header(struct config *c, node_ref type, size_t stream_count) {
    struct group header = {GEN_MAGIC, GEN_STREAM_ID, type, .id_count = stream_count};
    if (c->is_v2) {
        take_v2_settings(c, "packet-header-type", &header);
        check_v2_header(c, &header);
    } else {
        take_v3_settings(c, type, "$features", &header);
    }
    read_group(c, &header, &c->tracer->packet_header);
}

// The name of the clock that a version 2 timestamp is mapped to; NULL if there is no such field.
static node_ref v2_clock_of(struct config *c, const struct group *group, enum gen_role role) {
    node_ref field = c->subject = yaml_get(group->settings, key_of(c, role));
    if (!field || !read_unsigned(c, field, key_of(c, role)))
        return NULL;
    node_ref mappings = config_value(c, field, "property-mappings", NULLABLE);
    if (!mappings)
        config_fail(c, field, "`%s` needs `property-mappings` to name its clock", key_of(c, role));
    return mappings ? yaml_get(mappings->entries->value, "name") : NULL;
}

// These two give the name of the stream's clock.
static node_ref take_v2_stream(struct config *c, struct group *packet, struct group *event) {
    config_value(c, packet->owner, "packet-context-type", REQUIRED);
    take_v2_settings(c, "packet-context-type", packet);
    take_v2_settings(c, "event-header-type", event);
    check_v2_header(c, event);
    node_ref begin = v2_clock_of(c, packet, GEN_PACKET_BEGIN_TIME);
    node_ref end = v2_clock_of(c, packet, GEN_PACKET_END_TIME);
    if (!begin != !end)
        config_fail(c, packet->settings,
                    "give both `timestamp_begin` and `timestamp_end`, or neither");
    else if (begin && strcmp(begin->text, end->text) != 0)
        config_fail(c, end, "`timestamp_end` must have the clock of `timestamp_begin`, `%s`",
                    begin->text);
    node_ref name = v2_clock_of(c, event, GEN_EVENT_TIME);
    return name ? name : begin;
}

static node_ref take_v3_stream(struct config *c, struct group *packet, struct group *event) {
    node_ref features = config_get(c, packet->owner, "$features", YAML_MAPPING, NULLABLE);
    config_has_only(c, features, "$features", "packet event-record");
    take_v3_settings(c, features, "packet", packet);
    take_v3_settings(c, features, "event-record", event);
    return config_get(c, packet->owner, "$default-clock-type-name", YAML_TEXT, NULLABLE);
}

void config_read_stream_features(struct config *c, node_ref object, struct gen_stream *stream) {
    struct group packet = {GEN_PACKET_SIZE, GEN_SEQUENCE_NUMBER, object};
    struct group event = {GEN_EVENT_ID, GEN_EVENT_TIME, object, .id_count = stream->events.count};
    node_ref clock =
        c->is_v2 ? take_v2_stream(c, &packet, &event) : take_v3_stream(c, &packet, &event);
    stream->clock = clock ? config_use_clock(c, clock) : NULL;
    packet.has_clock = event.has_clock = stream->clock;
    read_group(c, &packet, &stream->packet_context);
    read_group(c, &event, &stream->event_header);
    node_ref extra = c->is_v2
                         ? (c->subject = packet.settings)
                         : config_resolve_members(
                               c, config_get(c, object, "packet-context-field-type-extra-members",
                                             YAML_LIST, NULLABLE));
    if (extra)
        config_read_members(c, extra, keys_of(c, &packet, true), &stream->packet_context);
}
