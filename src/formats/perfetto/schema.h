// schema.h: what the fields of protobuf messages are called, and how their values are read.
//
// Descriptions come from the built-in table, from the user's descriptor sets and from the trace,
// in that order. The first that describes a field holds. Types and fields stay in place.
#pragma once

#include "base/arena.h"
#include "base/protobuf_in.h"
#include "formats/perfetto/interned.h"
#include "model/catalog.h"

#define PERFETTO_PACKAGE ".perfetto.protos."

// Up to KIND_SINT64, these have the numbers of FieldDescriptorProto.Type.
enum field_kind {
    KIND_OMITTED, // it is no argument
    KIND_DOUBLE,
    KIND_FLOAT,
    KIND_INT64,
    KIND_UINT64,
    KIND_INT32,
    KIND_FIXED64,
    KIND_FIXED32,
    KIND_BOOL,
    KIND_STRING,
    KIND_GROUP,
    KIND_MESSAGE,
    KIND_BYTES,
    KIND_UINT32,
    KIND_ENUM,
    KIND_SFIXED32,
    KIND_SFIXED64,
    KIND_SINT32,
    KIND_SINT64,
    KIND_INTERNED_TEXT, // an iid, which stands for an entry of `table`
    KIND_INTERNED_MESSAGE,
    FIELD_KINDS
};

// A field of a message, or a value of an enumeration.
struct schema_field {
    uint32_t number;
    enum field_kind kind;
    enum interned_table table;
    bool is_repeated;
    struct text name;
    struct schema_type *type; // of a message or an enumeration

    // For a field of one byte's tag that is not repeated, once it has its `arg`.
    enum { SHORTCUT_NONE, SHORTCUT_WORD, SHORTCUT_INT32, SHORTCUT_STRING } shortcut;
    uint64_t tag;          // that it has unless it is packed
    uint32_t arg, element; // in the catalog, once it has been used; the second if it is repeated
};

typedef VEC(struct schema_field *) schema_fields;

// One that has only been referred to has no fields.
struct schema_type {
    schema_fields fields; // in the order that they were described
    bool is_enum;
};

// A zeroed one is empty.
struct schema {
    struct arena arena;
    struct string_pool names;
    VEC(struct schema_type *) types; // each named one has its name's id
    VEC(struct schema_type *) unnamed;
    struct map fields; // by type and number
    size_t size;
};

// A full name starts with a dot. The type is added if it is new.
struct schema_type *schema_type_named(struct schema *schema, struct text name);
struct schema_type *schema_add_unnamed_type(struct schema *schema);
// A copy that is in no type.
struct schema_field *schema_new_field(struct schema *schema, struct schema_field field);
// Does nothing if the type has a field of that number.
void schema_add_field(struct schema *schema, struct schema_type *type, struct schema_field field);
// Whether it takes so much memory that a trace should add no more.
bool schema_is_full(const struct schema *schema);
void schema_deinit(struct schema *schema);

// NULL if there is none, or no type.
static inline struct schema_field *schema_find(const struct schema *schema,
                                               const struct schema_type *type, uint64_t number) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (struct schema_field *)(uintptr_t)map_get(&schema->fields, (uintptr_t)type, number);
}

// schema_table.c
void schema_add_builtin(struct schema *schema);

// schema_sets.c. PB_PADDING bytes follow each message.
void schema_add_set(struct schema *schema, struct text set, bool *is_malformed);
// Adds the fields of a DescriptorProto to `type`, and gives its name.
struct text schema_describe(struct schema *schema, struct schema_type *type, struct text message,
                            bool *is_malformed);
