// Reads field types and the members of structures.
#include <float.h>

#include "gen/config/reader.h"

enum { BYTE = 8, MAX_INTEGER_SIZE = 64 };

// Each dialect lists its classes in the order of its enumeration.
enum v3_class { UINT, SINT, UENUM, SENUM, REAL, STRING, STATIC_ARRAY, DYNAMIC_ARRAY, STRUCTURE };
#define V3_CLASSES                                                                                 \
    "uint|unsigned-int|unsigned-integer sint|signed-int|signed-integer "                           \
    "uenum|unsigned-enum|unsigned-enumeration senum|signed-enum|signed-enumeration real "          \
    "string|str static-array dynamic-array struct|structure"
enum v2_class { V2_INT, V2_ENUM, V2_FLOAT, V2_STRING, V2_ARRAY, V2_STRUCT };
#define V2_CLASSES                                                                                 \
    "int|integer enum|enumeration float|flt|floating-point string|str array struct|structure"

static int class_of(struct config *c, node_ref type) {
    type = config_expect(c, type, YAML_MAPPING, "a field type");
    return config_choice(c, config_value(c, type, "class", REQUIRED), "class",
                         word(c, V3_CLASSES, V2_CLASSES));
}

bool config_is_structure(node_ref type) {
    node_ref class = yaml_get(type, "class");
    return class && config_is_among(class->text, "struct structure");
}

static uint32_t read_alignment(struct config *c, node_ref type, const char *key,
                               uint32_t otherwise) {
    uint32_t alignment =
        config_number(c, type, key, (struct bounds){1, GEN_MAX_ALIGNMENT}, otherwise);
    if (alignment & (alignment - 1))
        config_fail(c, yaml_get(type, key), "`%s` must be a power of two", key);
    return alignment;
}

static void read_integer(struct config *c, node_ref node, struct gen_type *type) {
    static const unsigned BASES[] = {2, 8, 10, 16};
    node_ref size = config_expect_integer(c, config_value(c, node, "size", REQUIRED),
                                          (struct bounds){1, MAX_INTEGER_SIZE}, "size");
    const char *base_key = word(c, "preferred-display-base", "base");
    int base = config_choice(c, config_value(c, node, base_key, NULLABLE), base_key,
                             "bin|binary oct|octal dec|decimal hex|hexadecimal");
    type->class = GEN_INTEGER;
    type->size = size ? size->number : BYTE;
    type->base = base < 0 ? 10 : BASES[base];
    type->alignment =
        read_alignment(c, node, word(c, "alignment", "align"), type->size % BYTE ? 1 : BYTE);
}

static void check_v2_encoding(struct config *c, node_ref node) {
    config_choice(c, config_value(c, node, "encoding", NULLABLE), "encoding",
                  "utf8|UTF8|utf-8|UTF-8|Utf-8 ascii|Ascii|ASCII none|None|NONE");
}

static void check_v2_clock_mapping(struct config *c, node_ref node) {
    node_ref list = config_get(c, node, "property-mappings", YAML_LIST, NULLABLE);
    if (list && list->count != 1)
        config_fail(c, list, "`property-mappings` takes one item");
    if (!list || c->err->failed)
        return;
    node_ref mapping = config_expect(c, list->entries->value, YAML_MAPPING, "a property mapping");
    config_has_only(c, mapping, "a property mapping", "type name property");
    config_choice(c, config_value(c, mapping, "type", REQUIRED), "type", "clock");
    config_choice(c, config_value(c, mapping, "property", REQUIRED), "property", "value");
    config_check_name(c, config_value(c, mapping, "name", REQUIRED), "a clock's name");
}

// As in barectf, `byte-order` and `encoding` change nothing.
static void read_v2_integer(struct config *c, node_ref node, struct gen_type *type) {
    config_has_only(c, node, "an integer",
                    "class size signed align base byte-order encoding property-mappings");
    read_integer(c, node, type);
    type->is_signed = config_flag(c, node, "signed", NULLABLE);
    config_choice(c, config_value(c, node, "byte-order", NULLABLE), "byte-order",
                  CONFIG_BYTE_ORDERS);
    check_v2_encoding(c, node);
    check_v2_clock_mapping(c, node);
}

static void read_v2_enumeration(struct config *c, node_ref node, struct gen_type *type) {
    config_has_only(c, node, "an enumeration", "class value-type members");
    node_ref integer = config_value(c, node, "value-type", REQUIRED);
    if (class_of(c, integer) != V2_INT)
        config_fail(c, integer, "`value-type` must be an integer");
    read_v2_integer(c, integer, type);
    config_read_ranges(c, node, type);
}

static uint32_t read_v2_real_size(struct config *c, node_ref size) {
    config_has_only(c, size, "size", "exp mant");
    node_ref exponent = config_get(c, size, "exp", YAML_INTEGER, REQUIRED);
    node_ref mantissa = config_get(c, size, "mant", YAML_INTEGER, REQUIRED);
    if (!exponent || !mantissa)
        return 0;
    if ((exponent->number != 8 || mantissa->number != FLT_MANT_DIG) &&
        (exponent->number != 11 || mantissa->number != DBL_MANT_DIG))
        config_fail(c, size, "`size` must be {exp: 8, mant: 24} or {exp: 11, mant: 53}");
    return exponent->number + mantissa->number;
}

static void read_real(struct config *c, node_ref node, struct gen_type *type) {
    config_has_only(c, node, "a real number", word(c, "class size alignment", "class size align"));
    node_ref size = config_get(c, node, "size", c->is_v2 ? YAML_MAPPING : YAML_INTEGER, REQUIRED);
    if (!size)
        return;
    if (!c->is_v2 && size->number != 32 && size->number != 64)
        config_fail(c, size, "the `size` of a real number must be 32 or 64");
    type->class = GEN_REAL;
    type->size = c->is_v2 ? read_v2_real_size(c, size) : size->number;
    type->alignment = read_alignment(c, node, word(c, "alignment", "align"), BYTE);
}

static void read_string(struct config *c, node_ref node, struct gen_type *type) {
    config_has_only(c, node, "a string", word(c, "class", "class encoding"));
    check_v2_encoding(c, node);
    *type = (struct gen_type){GEN_STRING, BYTE};
}

// The least that a value takes, in bits, with the padding between an array's elements.
static uint64_t least_size(const struct gen_type *type) {
    if (!gen_is_array(type))
        return type->class == GEN_STRING ? BYTE : type->size;
    uint64_t element = least_size(type->element);
    return type->length ? (type->length - 1) * gen_round_up(element, type->alignment) + element : 0;
}

uint64_t config_least_end(uint64_t at, const struct gen_struct *structure) {
    at = gen_round_up(at, MAX(structure->alignment, 1));
    vec_each (member, &structure->members)
        at = gen_round_up(at, member->type->alignment) + least_size(member->type);
    return at;
}

static const struct gen_type *read_type(struct config *c, node_ref node, unsigned array_depth);

static void read_array(struct config *c, node_ref node, bool is_dynamic, unsigned depth,
                       struct gen_type *type) {
    if (c->is_v2)
        config_has_only(c, node, "an array", "class length element-type");
    else if (is_dynamic)
        config_has_no_slip(c, node, "a dynamic array", "class element-field-type");
    else
        config_has_only(c, node, "a static array", "class length element-field-type");
    if (is_dynamic && depth > 0)
        config_fail(c, node, "an array's element cannot be a dynamic array");
    if (depth == GEN_MAX_ARRAY_DEPTH)
        config_fail(c, node, "arrays are nested more than %d deep", GEN_MAX_ARRAY_DEPTH);
    node_ref length = is_dynamic ? NULL : config_value(c, node, "length", REQUIRED);
    length = config_expect_integer(c, length, (struct bounds){0, UINT32_MAX}, "length");
    const char *key = word(c, "element-field-type", "element-type");
    const struct gen_type *element = read_type(c, config_value(c, node, key, REQUIRED), depth + 1);
    if (!element)
        return;
    *type = (struct gen_type){is_dynamic ? GEN_DYNAMIC_ARRAY : GEN_STATIC_ARRAY, element->alignment,
                              .length = length ? length->number : 0, .element = element};
    if (least_size(type) > GEN_MAX_PACKET_BITS)
        config_fail(c, length, "this array is larger than any packet, which has %zu MiB at most",
                    GEN_MAX_PACKET_BITS / BYTE / MIB);
}

static void read_v2_type(struct config *c, node_ref node, enum v2_class class, unsigned depth,
                         struct gen_type *type) {
    node_ref length = yaml_get(node, "length");
    if (class == V2_INT)
        read_v2_integer(c, node, type);
    else if (class == V2_ENUM)
        read_v2_enumeration(c, node, type);
    else if (class == V2_FLOAT)
        read_real(c, node, type);
    else if (class == V2_STRING)
        read_string(c, node, type);
    else
        read_array(c, node,
                   length && length->kind == YAML_TEXT &&
                       config_choice(c, length, "length", "dynamic") == 0,
                   depth, type);
}

static void read_v3_type(struct config *c, node_ref node, enum v3_class class, unsigned depth,
                         struct gen_type *type) {
    type->is_signed = class == SINT || class == SENUM;
    if (class == UINT || class == SINT) {
        config_has_only(c, node, "an integer", "class size alignment preferred-display-base");
        read_integer(c, node, type);
    } else if (class == UENUM || class == SENUM) {
        config_has_only(c, node, "an enumeration",
                        "class size alignment preferred-display-base mappings");
        read_integer(c, node, type);
        config_read_ranges(c, node, type);
    } else if (class == REAL) {
        read_real(c, node, type);
    } else if (class == STRING) {
        read_string(c, node, type);
    } else {
        read_array(c, node, class == DYNAMIC_ARRAY, depth, type);
    }
}

static const struct gen_type *read_type(struct config *c, node_ref node, unsigned array_depth) {
    int class = class_of(c, node);
    if (class < 0)
        return NULL;
    struct gen_type *type = CONFIG_NEW(c, struct gen_type, 1);
    if (class == (c->is_v2 ? V2_STRUCT : STRUCTURE))
        config_fail(c, node, "a structure cannot be inside %s",
                    array_depth ? "an array" : "another");
    else if (c->is_v2)
        read_v2_type(c, node, class, array_depth, type);
    else
        read_v3_type(c, node, class, array_depth, type);
    return c->err->failed ? NULL : type;
}

const struct gen_type *config_read_type(struct config *c, node_ref type) {
    return read_type(c, type, 0);
}

// Readers drop one leading underscore from a member's name. `names` is keyed by what they show.
static void add_member(struct config *c, node_ref written, struct gen_member member,
                       struct yaml_node *names, struct gen_struct *structure) {
    struct yaml_node *shown = yaml_new(&c->pool, YAML_TEXT, written->place);
    shown->text = member.name + (*member.name == '_');
    node_ref other = yaml_get(names, shown->text);
    if (other && strcmp(other->text, written->text) == 0)
        config_fail(c, written, "there is already a member `%s`", written->text);
    else if (other)
        config_fail(c, written, "the members `%s` and `%s` would both give a trace the name `%s`",
                    other->text, written->text, shown->text);
    yaml_put(&c->pool, names, shown, written);
    structure->members.at[structure->members.count++] = member;
    structure->alignment = MAX(structure->alignment, member.type->alignment);
}

static void read_member(struct config *c, node_ref name, node_ref body, struct yaml_node *names,
                        struct gen_struct *structure) {
    static const struct gen_type LENGTH = {GEN_INTEGER, BYTE, .size = 32, .base = 10};
    if (!config_check_name(c, name, "a member's name") ||
        (!c->is_v2 && !config_has_only(c, body, "a member", "field-type")))
        return;
    const struct gen_type *type =
        config_read_type(c, c->is_v2 ? body : yaml_get(body, "field-type"));
    if (!type)
        return;
    if (type->class == GEN_DYNAMIC_ARRAY) {
        const char *length_name = arena_printf(c->pool.arena, "__%s_len", name->text);
        add_member(c, name, (struct gen_member){length_name, GEN_PARAMETER, &LENGTH}, names,
                   structure);
    }
    add_member(c, name, (struct gen_member){name->text, GEN_PARAMETER, type}, names, structure);
}

void config_read_members(struct config *c, node_ref members, const char *reserved,
                         struct gen_struct *structure) {
    if (!members || c->err->failed)
        return;
    size_t count = structure->members.count;
    struct gen_member *room = CONFIG_NEW(c, struct gen_member, count + 2 * members->count);
    structure->members.at =
        count ? memcpy(room, structure->members.at, count * sizeof *room) : room;
    struct yaml_node *names = yaml_new(&c->pool, YAML_MAPPING, members->place);
    yaml_each (item, members) {
        const struct yaml_entry *member = c->is_v2 ? item : item->value->entries;
        const char *name = member->key->text;
        if (!config_is_among(name + (*name == '_'), reserved))
            read_member(c, member->key, member->value, names, structure);
        else if (!c->is_v2 || *name == '_')
            config_fail(c, member->key, "the name `%s` is reserved for a feature", name);
    }
}

node_ref config_read_structure_head(struct config *c, node_ref type, uint32_t *alignment) {
    if (!type || class_of(c, type) < 0)
        return NULL;
    if (!config_is_structure(type))
        config_fail(c, type, "this field type must be a structure, with `class: struct` and `%s`",
                    word(c, "members", "fields"));
    config_has_only(c, type, "a structure",
                    word(c, "class minimum-alignment members", "class min-align fields"));
    *alignment = read_alignment(c, type, word(c, "minimum-alignment", "min-align"), 1);
    return config_value(c, type, word(c, "members", "fields"), NULLABLE);
}

void config_read_structure(struct config *c, node_ref type, struct gen_struct *structure) {
    config_read_members(c, config_read_structure_head(c, type, &structure->alignment), "",
                        structure);
}
