// CTF 2's metadata: a series of JSON objects. The first error sticks, and after it lookups give
// nothing and types are NULL.
#include "base/json_scanner.h"
#include "formats/ctf/classes.h"

enum { FRAGMENT_START = 0x1e };
enum { LEVELS_PER_TYPE = 3 }; // of JSON: a structure, its list of members, and a member
enum presence { OPTIONAL, REQUIRED };

struct fragments {
    struct ctf_metadata *metadata;
    struct error *err;
    struct json_scanner scanner;
    struct map aliases; // by name; one more than the index
    VEC(struct ctf_type *) alias_types;
};

struct integer {
    uint64_t bits; // in two's complement
    bool is_valid, is_negative;
};

static size_t place_of(const struct fragments *f, const struct json_value *node) {
    return json_place_of(&f->scanner, node) - f->scanner.start;
}

#define fail_on(f, node, ...)                                                                      \
    fail_at((f)->err, &(f)->metadata->source, place_of(f, node), __VA_ARGS__)

// `parent` may be NULL.
#define node_each(child, parent)                                                                   \
    for (const struct json_value *all_##child = (parent); all_##child; all_##child = NULL)         \
        json_each_child (child, all_##child)

static uint32_t intern(const struct fragments *f, struct text text) {
    return ctf_intern(f->metadata, text);
}

static const char *string_of(const struct fragments *f, uint32_t string) {
    return catalog_text(f->metadata->catalog, string).at;
}

static struct integer integer_of(const struct json_value *node) {
    struct integer integer = {0};
    bool is_unsigned = false;
    integer.is_valid =
        node->type == JSON_INTEGER && json_integer(node->text, &integer.bits, &is_unsigned);
    integer.is_negative = !is_unsigned && (int64_t)integer.bits < 0;
    return integer;
}

static const struct json_value *of_type(struct fragments *f, const struct json_value *node,
                                        enum json_type type) {
    static const char *const TYPES[] = {[JSON_INTEGER] = "an integer of 64 bits",
                                        [JSON_STRING] = "a string",
                                        [JSON_ARRAY] = "an array",
                                        [JSON_OBJECT] = "an object"};
    if (node && (type == JSON_INTEGER ? !integer_of(node).is_valid : node->type != type))
        fail_on(f, node, "expected %s", TYPES[type]);
    return f->err->failed ? NULL : node;
}

static const struct json_value *find(struct fragments *f, const struct json_value *object,
                                     const char *key, enum presence presence) {
    node_each (member, of_type(f, object, JSON_OBJECT))
        if (text_is(member->name, key))
            return member;
    if (object && presence == REQUIRED)
        fail_on(f, object, "the property \"%s\" is missing", key);
    return NULL;
}

static const struct json_value *get(struct fragments *f, const struct json_value *object,
                                    const char *key, enum json_type type, enum presence presence) {
    return of_type(f, find(f, object, key, presence), type);
}

static uint32_t get_string(struct fragments *f, const struct json_value *object, const char *key,
                           enum presence presence) {
    const struct json_value *node = get(f, object, key, JSON_STRING, presence);
    return node ? intern(f, node->text) : 0;
}

static uint64_t get_natural(struct fragments *f, const struct json_value *object, const char *key,
                            enum presence presence, uint64_t otherwise) {
    const struct json_value *node = get(f, object, key, JSON_INTEGER, presence);
    if (node && integer_of(node).is_negative)
        fail_on(f, node, "\"%s\" cannot be negative", key);
    return node ? integer_of(node).bits : otherwise;
}

// The index of the string among `words`, or `otherwise` if there is no node.
static int choose(struct fragments *f, const struct json_value *node, const char *const *words,
                  int otherwise) {
    if (!of_type(f, node, JSON_STRING))
        return otherwise;
    for (int i = 0; words[i]; i++)
        if (text_is(node->text, words[i]))
            return i;
    fail_on(f, node, "\"%.*s\" is not a value that CTF 2 has here", (int)node->text.size,
            node->text.at);
    return otherwise;
}

// Field classes.

static ctf_ranges take_ranges(struct fragments *f, const struct json_value *set) {
    ctf_ranges ranges = {0};
    node_each (pair, of_type(f, set, JSON_ARRAY)) {
        struct integer low = {0}, high = {0};
        if (pair->type == JSON_ARRAY && pair->descendants == 2) {
            low = integer_of(pair + 1);
            high = integer_of(pair + 2);
        }
        if (!low.is_valid || !high.is_valid)
            fail_on(f, pair, "a range is two integers");
        else if (low.is_negative == high.is_negative ? low.bits > high.bits : high.is_negative)
            fail_on(f, pair, "the range ends before it starts");
        else
            *vec_add(&ranges) = (struct ctf_range){low.bits, high.bits};
    }
    return ranges;
}

static void take_labels(struct fragments *f, struct ctf_type *type,
                        const struct json_value *labels) {
    node_each (label, labels)
        *vec_add(&type->labels) = (struct ctf_label){intern(f, label->name), take_ranges(f, label)};
    type->has_labels = type->labels.count;
}

static void take_location(struct fragments *f, struct ctf_type *type,
                          const struct json_value *location) {
    static const char *const ORIGINS[] = {"packet-header",
                                          "packet-context",
                                          "event-record-header",
                                          "event-record-common-context",
                                          "event-record-specific-context",
                                          "event-record-payload",
                                          NULL};
    if (!location)
        return;
    type->place = place_of(f, location);
    type->location.origin = choose(f, find(f, location, "origin", OPTIONAL), ORIGINS, CTF_RELATIVE);
    node_each (step, get(f, location, "path", JSON_ARRAY, REQUIRED))
        *vec_add(&type->location.path) = step->type == JSON_NULL || !of_type(f, step, JSON_STRING)
                                             ? STEP_OUT
                                             : intern(f, step->text);
    if (type->location.path.count == 0)
        fail_on(f, location, "the path is empty");
}

static void take_alignment(struct fragments *f, struct ctf_type *type,
                           const struct json_value *node, const char *key) {
    type->alignment = get_natural(f, node, key, OPTIONAL, 1);
    if (__builtin_popcountll(type->alignment) != 1)
        fail_on(f, node, "\"%s\" must be a power of two", key);
}

static void take_fixed_length(struct fragments *f, struct ctf_type *type,
                              const struct json_value *node) {
    static const char *const BYTE_ORDERS[] = {"little-endian", "big-endian", NULL},
                             *const BIT_ORDERS[] = {"first-to-last", "last-to-first", NULL};
    int is_big = choose(f, find(f, node, "byte-order", REQUIRED), BYTE_ORDERS, false);
    type->order = is_big ? ORDER_BIG : ORDER_LITTLE;
    type->is_reversed =
        choose(f, find(f, node, "bit-order", OPTIONAL), BIT_ORDERS, is_big) != is_big;
    type->length = get_natural(f, node, "length", REQUIRED, 0);
    take_alignment(f, type, node, "alignment");
    if (type->kind == CTF_REAL && type->length != 32 && type->length != 64)
        fail_on(f, node, "a real needs a length of 32 or 64 bits");
    if (type->length < 1 || type->length > 64)
        fail_on(f, node, "the length must be 1 to 64 bits");
}

static void take_roles(struct fragments *f, struct ctf_type *type, const struct json_value *node) {
    static const char *const ROLES[CTF_ROLES + 1] = {
        [ROLE_MAGIC] = "packet-magic-number",
        [ROLE_UUID] = "metadata-stream-uuid",
        [ROLE_STREAM_CLASS] = "data-stream-class-id",
        [ROLE_STREAM] = "data-stream-id",
        [ROLE_TOTAL_BITS] = "packet-total-length",
        [ROLE_CONTENT_BITS] = "packet-content-length",
        [ROLE_CLOCK] = "default-clock-timestamp",
        [ROLE_END_CLOCK] = "packet-end-default-clock-timestamp",
        [ROLE_DISCARDED] = "discarded-event-record-counter-snapshot",
        [ROLE_SEQUENCE] = "packet-sequence-number",
        [ROLE_EVENT_CLASS] = "event-record-class-id",
    };
    node_each (role, get(f, node, "roles", JSON_ARRAY, OPTIONAL))
        type->roles |= 1u << choose(f, role, ROLES, 0);
}

static void take_integer(struct fragments *f, struct ctf_type *type,
                         const struct json_value *node) {
    type->base = get_natural(f, node, "preferred-display-base", OPTIONAL, 10);
    if (type->base != 2 && type->base != 8 && type->base != 10 && type->base != 16)
        fail_on(f, node, "the base must be 2, 8, 10 or 16");
    take_labels(f, type, get(f, node, "mappings", JSON_OBJECT, OPTIONAL));
}

static void take_encoding(struct fragments *f, struct ctf_type *type,
                          const struct json_value *node) {
    static const char *const NAMES[] = {"utf-8",    "utf-16le", "utf-16be",
                                        "utf-32le", "utf-32be", NULL};
    static const uint8_t UNIT_SIZES[] = {1, 2, 2, 4, 4};
    int encoding = choose(f, find(f, node, "encoding", OPTIONAL), NAMES, 0);
    type->unit_size = UNIT_SIZES[encoding];
    type->order = strstr(NAMES[encoding], "be") ? ORDER_BIG : ORDER_LITTLE;
}

static struct ctf_type *take_type(struct fragments *f, const struct json_value *node);

static void take_member(struct fragments *f, struct ctf_type *type, const struct json_value *node,
                        const char *key) {
    struct ctf_member member = {.place = place_of(f, node),
                                .type = take_type(f, find(f, node, key, REQUIRED))};
    if (type->kind == CTF_STRUCT)
        member.name = member.shown_name = get_string(f, node, "name", REQUIRED);
    else if (type->kind != CTF_ARRAY)
        member.ranges = take_ranges(f, find(f, node, "selector-field-ranges",
                                            type->kind == CTF_VARIANT ? REQUIRED : OPTIONAL));
    ctf_add_member(f->metadata, type, member, f->err);
}

static void take_compound(struct fragments *f, struct ctf_type *type,
                          const struct json_value *node) {
    if (type->kind == CTF_ARRAY || type->kind == CTF_STRUCT)
        take_alignment(f, type, node, "minimum-alignment");
    else
        take_location(f, type, find(f, node, "selector-field-location", REQUIRED));
    if (type->kind == CTF_ARRAY || type->kind == CTF_OPTIONAL)
        return take_member(f, type, node,
                           type->kind == CTF_ARRAY ? "element-field-class" : "field-class");
    node_each (member, type->kind == CTF_STRUCT
                           ? get(f, node, "member-classes", JSON_ARRAY, OPTIONAL)
                           : get(f, node, "options", JSON_ARRAY, REQUIRED))
        take_member(f, type, member, "field-class");
}

static struct ctf_type *start_type(struct fragments *f, const struct json_value *node,
                                   const char *name) {
    static const struct {
        const char *name;
        enum ctf_kind kind;
    } TYPES[] = {
        {"fixed-length-unsigned-integer", CTF_INTEGER},
        {"fixed-length-signed-integer", CTF_INTEGER},
        {"fixed-length-boolean", CTF_BOOLEAN},
        {"fixed-length-bit-array", CTF_BIT_ARRAY},
        {"fixed-length-bit-map", CTF_BIT_ARRAY},
        {"fixed-length-floating-point-number", CTF_REAL},
        {"variable-length-unsigned-integer", CTF_VARINT},
        {"variable-length-signed-integer", CTF_VARINT},
        {"null-terminated-string", CTF_STRING},
        {"static-length-string", CTF_TEXT},
        {"dynamic-length-string", CTF_TEXT},
        {"static-length-blob", CTF_BLOB},
        {"dynamic-length-blob", CTF_BLOB},
        {"static-length-array", CTF_ARRAY},
        {"dynamic-length-array", CTF_ARRAY},
        {"structure", CTF_STRUCT},
        {"variant", CTF_VARIANT},
        {"optional", CTF_OPTIONAL},
    };
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(TYPES[i].name, name) == 0)
            return ctf_new_type(f->metadata, TYPES[i].kind, place_of(f, node));
    fail_on(f, node, "there is no type of field class \"%s\"", name);
    return NULL;
}

static struct ctf_type *find_alias(struct fragments *f, const struct json_value *name) {
    uint32_t string = intern(f, name->text);
    size_t number = map_get(&f->aliases, string, 0);
    if (!number)
        fail_on(f, name, "there is no alias \"%s\"", string_of(f, string));
    return number ? f->alias_types.at[number - 1] : NULL;
}

static struct ctf_type *take_type(struct fragments *f, const struct json_value *node) {
    if (!node || node->type == JSON_STRING)
        return node ? find_alias(f, node) : NULL;
    const char *name = string_of(f, get_string(f, node, "type", REQUIRED));
    struct ctf_type *type = start_type(f, node, name);
    if (!type)
        return NULL;
    type->is_signed = strstr(name, "-signed-");
    take_roles(f, type, node);
    if (strstr(name, "static-length"))
        type->length = get_natural(f, node, "length", REQUIRED, 0);
    if (strstr(name, "dynamic-length"))
        take_location(f, type, find(f, node, "length-field-location", REQUIRED));
    if (type->kind <= CTF_REAL)
        take_fixed_length(f, type, node);
    if (type->kind == CTF_INTEGER || type->kind == CTF_VARINT)
        take_integer(f, type, node);
    else if (type->kind == CTF_BIT_ARRAY)
        take_labels(f, type, get(f, node, "flags", JSON_OBJECT, OPTIONAL));
    else if (type->kind == CTF_STRING || type->kind == CTF_TEXT)
        take_encoding(f, type, node);
    else if (type->kind >= CTF_ARRAY)
        take_compound(f, type, node);
    return f->err->failed ? NULL : type;
}

// Fragments.

static struct ctf_type *take_scope(struct fragments *f, const struct json_value *fragment,
                                   const char *key) {
    const struct json_value *node = find(f, fragment, key, OPTIONAL);
    struct ctf_type *type = take_type(f, node);
    if (type && type->kind != CTF_STRUCT)
        fail_on(f, node, "\"%s\" must be a structure", key);
    return type;
}

static void take_preamble(struct fragments *f, const struct json_value *node) {
    if (get_natural(f, node, "version", REQUIRED, 0) != 2)
        fail_on(f, node, "the version is not 2");
    node_each (extension, get(f, node, "extensions", JSON_OBJECT, OPTIONAL))
        fail_on(f, extension, "weft does not know the extensions of \"%s\"",
                string_of(f, intern(f, extension->name)));
    const struct json_value *uuid = get(f, node, "uuid", JSON_ARRAY, OPTIONAL);
    if (uuid && uuid->descendants != CTF_UUID_SIZE)
        fail_on(f, uuid, "a UUID is %d integers", CTF_UUID_SIZE);
    f->metadata->has_uuid = uuid && !f->err->failed;
    for (size_t i = 0; i < CTF_UUID_SIZE && f->metadata->has_uuid; i++)
        f->metadata->uuid[i] = integer_of(&uuid[1 + i]).bits;
}

static void take_alias(struct fragments *f, const struct json_value *node) {
    uint32_t name = get_string(f, node, "name", REQUIRED);
    if (map_get(&f->aliases, name, 0))
        fail_on(f, node, "\"%s\" is defined twice", string_of(f, name));
    struct ctf_type *type = take_type(f, find(f, node, "field-class", REQUIRED));
    *vec_add(&f->alias_types) = type;
    map_put(&f->aliases, name, 0, f->alias_types.count);
}

static void take_trace(struct fragments *f, const struct json_value *node) {
    f->metadata->packet_header = take_scope(f, node, "packet-header-field-class");
    node_each (entry, get(f, node, "environment", JSON_OBJECT, OPTIONAL))
        *vec_add(&f->metadata->environment) = (struct ctf_setting){
            intern(f, entry->name), entry->type == JSON_STRING ? intern(f, entry->text) : 0,
            integer_of(entry).is_valid, (int64_t)integer_of(entry).bits};
}

static void take_clock(struct fragments *f, const struct json_value *node) {
    const struct json_value *offset = find(f, node, "offset-from-origin", OPTIONAL),
                            *seconds = get(f, offset, "seconds", JSON_INTEGER, OPTIONAL);
    struct ctf_clock clock = {.name = get_string(f, node, "id", REQUIRED),
                              .offset_seconds = seconds ? (int64_t)integer_of(seconds).bits : 0};
    clock.frequency = get_natural(f, node, "frequency", REQUIRED, 0);
    clock.offset_cycles = (int64_t)get_natural(f, offset, "cycles", OPTIONAL, 0);
    if (clock.frequency == 0)
        fail_on(f, node, "a clock's frequency cannot be 0");
    *vec_add(&f->metadata->clocks) = clock;
}

static void take_stream(struct fragments *f, const struct json_value *node) {
    struct ctf_class stream = {place_of(f, node), .id = get_natural(f, node, "id", OPTIONAL, 0)};
    stream.clock = get_string(f, node, "default-clock-class-id", OPTIONAL);
    stream.scopes[CTF_PACKET_CONTEXT] = take_scope(f, node, "packet-context-field-class");
    stream.scopes[CTF_EVENT_HEADER] = take_scope(f, node, "event-record-header-field-class");
    stream.scopes[CTF_COMMON_CONTEXT] =
        take_scope(f, node, "event-record-common-context-field-class");
    *vec_add(&f->metadata->streams) = stream;
}

static void take_event(struct fragments *f, const struct json_value *node) {
    struct ctf_class event = {place_of(f, node), .id = get_natural(f, node, "id", OPTIONAL, 0)};
    event.stream_id = get_natural(f, node, "data-stream-class-id", OPTIONAL, 0);
    event.name = get_string(f, node, "name", OPTIONAL);
    event.scopes[CTF_SPECIFIC_CONTEXT] = take_scope(f, node, "specific-context-field-class");
    event.scopes[CTF_PAYLOAD] = take_scope(f, node, "payload-field-class");
    *vec_add(&f->metadata->events) = event;
}

static void take_fragment(struct fragments *f, const struct json_value *node, bool is_first) {
    static const char *const TYPES[] = {"preamble",    "field-class-alias", "trace-class",
                                        "clock-class", "data-stream-class", "event-record-class",
                                        NULL};
    static void (*const TAKE[])(struct fragments *, const struct json_value *) = {
        take_preamble, take_alias, take_trace, take_clock, take_stream, take_event};
    int type = choose(f, find(f, node, "type", REQUIRED), TYPES, 0);
    if (is_first != (TAKE[type] == take_preamble))
        fail_on(f, node, "the first fragment, and no other, must be the preamble");
    if (!f->err->failed)
        TAKE[type](f, node);
}

// Gives the offset of what follows the fragment.
static size_t parse_fragment(struct fragments *f, size_t offset, bool is_first) {
    struct json_scanner *s = &f->scanner;
    const struct named_text *source = &f->metadata->source;
    json_forget(s);
    const char *end = json_tree(s, s->start + offset);
    if (s->values_left_out)
        fail_at(f->err, source, s->first_left_out - s->start,
                "expected less nesting, or fewer values in one fragment");
    else if (s->failed_at)
        fail_at(f->err, source, s->failed_at - s->start, "expected %s", s->expected);
    else
        take_fragment(f, s->values.at, is_first);
    return json_skip_space(end) - s->start;
}

bool ctf_parse_fragments(struct ctf_metadata *metadata, struct error *err) {
    struct fragments f = {metadata, err, .scanner.extra_depth = LEVELS_PER_TYPE * CTF_MAX_DEPTH};
    memset(buffer_room(&metadata->text, STOP_BLOCK), 0, STOP_BLOCK);
    struct text text = metadata->source.text = buffer_text(&metadata->text);
    json_scan(&f.scanner, text);
    size_t start = json_skip_space(text.at) - text.at;
    for (size_t at = start; at < text.size && !err->failed;) {
        bool is_first = at == start;
        if (text.at[at] != FRAGMENT_START)
            fail_at(err, &metadata->source, at, "expected the byte 0x1e, which starts a fragment");
        at += strspn(text.at + at, "\x1e \t\r\n");
        if (!err->failed && at < text.size)
            at = parse_fragment(&f, at, is_first);
    }
    if (metadata->streams.count == 0)
        fail_at(err, &metadata->source, text.size, "the metadata has no data stream class");
    json_scanner_deinit(&f.scanner);
    vec_deinit(&f.alias_types);
    map_deinit(&f.aliases);
    return !err->failed;
}
