#include "formats/perfetto/schema.h"

#define MAX_SCHEMA_SIZE (64 * MIB)

static struct schema_type *new_type(struct schema *schema) {
    schema->size += sizeof(struct schema_type) + sizeof(struct map_entry);
    return ARENA_NEW(&schema->arena, struct schema_type, 1);
}

struct schema_type *schema_type_named(struct schema *schema, struct text name) {
    uint32_t id = string_pool_intern(&schema->names, name);
    struct schema_type **type = vec_slot(&schema->types, id);
    return *type = *type ?: new_type(schema);
}

struct schema_type *schema_add_unnamed_type(struct schema *schema) {
    return *vec_add(&schema->unnamed) = new_type(schema);
}

static enum wire_type wire_type_of(enum field_kind kind) {
    static const uint8_t TYPES[FIELD_KINDS] = {
        [KIND_DOUBLE] = WIRE_FIXED64, [KIND_FIXED64] = WIRE_FIXED64, [KIND_SFIXED64] = WIRE_FIXED64,
        [KIND_FLOAT] = WIRE_FIXED32,  [KIND_FIXED32] = WIRE_FIXED32, [KIND_SFIXED32] = WIRE_FIXED32,
        [KIND_STRING] = WIRE_BYTES,   [KIND_BYTES] = WIRE_BYTES,     [KIND_MESSAGE] = WIRE_BYTES};
    return TYPES[kind];
}

struct schema_field *schema_new_field(struct schema *schema, struct schema_field field) {
    schema->size += sizeof field + field.name.size + sizeof(struct map_entry);
    field.name.at = arena_string(&schema->arena, field.name);
    field.tag = PB_TAG((uint64_t)field.number, wire_type_of(field.kind));
    struct schema_field *added = ARENA_NEW(&schema->arena, struct schema_field, 1);
    *added = field;
    return added;
}

void schema_add_field(struct schema *schema, struct schema_type *type, struct schema_field field) {
    if (schema_find(schema, type, field.number))
        return;
    struct schema_field *added = *vec_add(&type->fields) = schema_new_field(schema, field);
    map_put(&schema->fields, (uintptr_t)type, field.number, (uintptr_t)added);
}

bool schema_is_full(const struct schema *schema) {
    return schema->size + schema->names.size > MAX_SCHEMA_SIZE;
}

void schema_deinit(struct schema *schema) {
    vec_each (type, &schema->types)
        if (*type)
            vec_deinit(&(*type)->fields);
    vec_each (type, &schema->unnamed)
        vec_deinit(&(*type)->fields);
    vec_deinit(&schema->types);
    vec_deinit(&schema->unnamed);
    map_deinit(&schema->fields);
    string_pool_deinit(&schema->names);
    arena_deinit(&schema->arena);
}
