// Descriptions in protobuf's own form: what `protoc --descriptor_set_out` writes.
#include "base/text_file.h"
#include "formats/perfetto/perfetto.h"
#include "formats/perfetto/schema.h"

// The messages of google/protobuf/descriptor.proto.
enum { SET_FILES = 1 };
enum { FILE_PACKAGE = 2, FILE_MESSAGES = 4, FILE_ENUMS = 5, FILE_EXTENSIONS = 7 };
enum { TYPE_NAME = 1, TYPE_FIELDS = 2, TYPE_MESSAGES = 3, TYPE_ENUMS = 4, TYPE_EXTENSIONS = 6 };
enum { MEMBER_NAME = 1, MEMBER_EXTENDEE, MEMBER_NUMBER, MEMBER_LABEL, MEMBER_KIND, MEMBER_TYPE };
enum { LABEL_REPEATED = 3 };
enum { ENUM_VALUES = 2, VALUE_NAME = 1, VALUE_NUMBER = 2 };

enum { MAX_FIELD_NUMBER = (1 << 29) - 1, MAX_NESTING = 64, MAX_SCOPE_SIZE = 1024 };

struct describer {
    struct schema *schema;
    bool *is_malformed;
    struct buffer scope; // the full name of the package or the type in hand
    unsigned depth;
};

// By Chrome's convention, such a field is the iid of a source location.
static void find_location(struct schema *schema, struct schema_field *field) {
    if (field->kind != KIND_UINT64 || !text_ends_with(field->name, "location_iid"))
        return;
    field->name.size -= strlen("_iid");
    field->kind = KIND_INTERNED_MESSAGE;
    field->table = IID_LOCATIONS;
    field->type = schema_type_named(schema, text_of(PERFETTO_PACKAGE "SourceLocation"));
}

// An extension names its `type` itself. A field that cannot be used is left to its number.
static void add_field(struct describer *d, struct schema_type *type, struct text message) {
    struct pb_field member[MEMBER_TYPE + 1];
    pb_index(message, member, COUNT_OF(member), d->is_malformed);
    uint64_t number = member[MEMBER_NUMBER].value, kind = member[MEMBER_KIND].value;
    struct schema_field field = {number, kind, .name = member[MEMBER_NAME].bytes,
                                 .is_repeated = member[MEMBER_LABEL].value == LABEL_REPEATED};
    if (!number || number > MAX_FIELD_NUMBER || !kind || kind > KIND_SINT64 || kind == KIND_GROUP ||
        field.name.size == 0 || schema_is_full(d->schema))
        return;
    if (member[MEMBER_TYPE].bytes.size)
        field.type = schema_type_named(d->schema, member[MEMBER_TYPE].bytes);
    find_location(d->schema, &field);
    schema_add_field(d->schema, type ?: schema_type_named(d->schema, member[MEMBER_EXTENDEE].bytes),
                     field);
}

static void add_values(struct describer *d, struct schema_type *type, struct text message) {
    struct pb_repeated values = pb_repeated(message, PB_BYTES(ENUM_VALUES), d->is_malformed);
    for (struct text bytes; !schema_is_full(d->schema) && pb_next_bytes(&values, &bytes);) {
        struct pb_field value[VALUE_NUMBER + 1];
        pb_index(bytes, value, COUNT_OF(value), d->is_malformed);
        if (value[VALUE_NAME].bytes.size)
            schema_add_field(
                d->schema, type,
                (struct schema_field){value[VALUE_NUMBER].value, .name = value[VALUE_NAME].bytes});
    }
}

typedef void member_adder(struct describer *d, struct schema_type *type, struct text message);

static void enter_scope(struct describer *d, struct text name) {
    buffer_add_char(&d->scope, '.');
    buffer_add_text(&d->scope, name);
}

static void add_type(struct describer *d, struct text message, member_adder *add_members) {
    size_t outer = d->scope.count;
    enter_scope(d, pb_find(message, PB_BYTES(TYPE_NAME), d->is_malformed).bytes);
    if (++d->depth > MAX_NESTING || d->scope.count > MAX_SCOPE_SIZE)
        *d->is_malformed = true;
    else if (!schema_is_full(d->schema))
        add_members(d, schema_type_named(d->schema, buffer_text(&d->scope)), message);
    d->depth--;
    d->scope.count = outer;
}

static void add_message(struct describer *d, struct schema_type *type, struct text message) {
    struct pb_field field;
    for (struct pb_in in = pb_over(message, d->is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(TYPE_FIELDS))
            add_field(d, type, field.bytes);
        else if (field.tag == PB_BYTES(TYPE_EXTENSIONS))
            add_field(d, NULL, field.bytes);
        else if (field.tag == PB_BYTES(TYPE_MESSAGES))
            add_type(d, field.bytes, add_message);
        else if (field.tag == PB_BYTES(TYPE_ENUMS))
            add_type(d, field.bytes, add_values);
    }
}

static void add_file(struct describer *d, struct text file) {
    struct text package = pb_find(file, PB_BYTES(FILE_PACKAGE), d->is_malformed).bytes;
    d->scope.count = 0;
    if (package.size)
        enter_scope(d, package);
    struct pb_field field;
    for (struct pb_in in = pb_over(file, d->is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(FILE_EXTENSIONS))
            add_field(d, NULL, field.bytes);
        else if (field.tag == PB_BYTES(FILE_MESSAGES))
            add_type(d, field.bytes, add_message);
        else if (field.tag == PB_BYTES(FILE_ENUMS))
            add_type(d, field.bytes, add_values);
    }
}

void schema_add_set(struct schema *schema, struct text set, bool *is_malformed) {
    struct describer d = {schema, is_malformed};
    struct pb_repeated files = pb_repeated(set, PB_BYTES(SET_FILES), is_malformed);
    for (struct text file; pb_next_bytes(&files, &file);)
        add_file(&d, file);
    buffer_deinit(&d.scope);
}

struct text schema_describe(struct schema *schema, struct schema_type *type, struct text message,
                            bool *is_malformed) {
    struct describer d = {schema, is_malformed};
    struct pb_repeated fields = pb_repeated(message, PB_BYTES(TYPE_FIELDS), is_malformed);
    for (struct text field; pb_next_bytes(&fields, &field);)
        add_field(&d, type, field);
    return pb_find(message, PB_BYTES(TYPE_NAME), is_malformed).bytes;
}

// Sets that are joined end to end are one set.
bool perfetto_add_descriptor_set(struct buffer *sets, const char *path, struct error *err) {
    size_t start = sets->count;
    SCOPED(input_deinit) struct input in = {0};
    if (!input_open(&in, path, err) || !read_small_input(&in, sets, err))
        return false;
    memset(buffer_room(sets, PB_PADDING), 0, PB_PADDING);
    SCOPED(schema_deinit) struct schema trial = {0};
    bool is_malformed = false;
    schema_add_set(&trial, text_skip(buffer_text(sets), start), &is_malformed);
    if (is_malformed || trial.fields.count == 0)
        return fail(err,
                    "%s: not a set of protobuf descriptors; "
                    "`protoc --include_imports -o FILE NAME.proto` writes one",
                    path);
    return true;
}
