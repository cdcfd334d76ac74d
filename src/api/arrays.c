#include "api/arrays.h"

#include "base/cursor.h"

struct array *array_new(enum arrow_type type, size_t rows) {
    struct array *array = NEW(struct array);
    *array = (struct array){1, type, rows, .nulls = type == AS_NULL ? rows : 0};
    return array;
}

struct array *array_share(struct array *array) {
    array->users++;
    return array;
}

void array_release(struct array *array) {
    if (!array || --array->users)
        return;
    buffer_deinit(&array->validity);
    buffer_deinit(&array->words);
    buffer_deinit(&array->offsets);
    buffer_deinit(&array->bytes);
    free(array);
}

void array_set_validity(struct array *array, const bool *is_set) {
    const uint64_t GATHER = 0x0102040810204080; // moves each byte's low bit into the top byte
    const uint64_t SUM = 0x0101010101010101;    // adds the bytes up there
    size_t rows = array->rows, count = 0;
    uint8_t *bits = (uint8_t *)buffer_extend(&array->validity, rows / 8 + 1);
    bool last[8] = {0};
    memcpy(last, is_set + rows / 8 * 8, rows % 8);
    for (size_t i = 0; i <= rows / 8; i++) {
        uint64_t eight = load_le64(i < rows / 8 ? is_set + 8 * i : last);
        bits[i] = eight * GATHER >> 56;
        count += eight * SUM >> 56;
    }
    array->nulls = rows - count;
}

// ---- Schemas ----

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
        free(schema->children[i]);
    }
    free(schema->children);
    free(schema->private_data);
    schema->release = NULL;
}

static void start_schema(struct ArrowSchema *out, const char *format, const char *name,
                         size_t count) {
    struct ArrowSchema **children = reallocate(NULL, count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        children[i] = NEW(struct ArrowSchema);
    char *copy = format_string("%s", name);
    *out = (struct ArrowSchema){format,
                                copy,
                                .n_children = (int64_t)count,
                                .children = children,
                                .release = release_schema,
                                .private_data = copy};
}

void export_fields(struct ArrowSchema *out, size_t columns) {
    start_schema(out, "+s", "", columns);
}

void export_field(struct ArrowSchema *out, const char *name, enum arrow_type type) {
    static const char *const FORMATS[] = {"n", "l", "g", "U", "Z", "+us:0,1,2,3,4"};
    static const char *const MEMBERS[AS_UNION] = {"null", "integer", "real", "text", "blob"};
    start_schema(out, FORMATS[type], name, type == AS_UNION ? AS_UNION : 0);
    out->flags = ARROW_FLAG_NULLABLE;
    // A union's texts need not be UTF-8.
    for (int kind = 0; kind < out->n_children; kind++)
        export_field(out->children[kind], MEMBERS[kind], kind == AS_TEXT ? AS_BYTES : kind);
}

// ---- Arrays ----

struct exported {
    struct array *array;
    const void *buffers[3];
};

static void release_exported(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
        free(array->children[i]);
    }
    free(array->children);
    struct exported *exported = array->private_data;
    array_release(exported->array);
    free(exported);
    array->release = NULL;
}

static struct exported *start_array(struct ArrowArray *out, size_t rows, size_t count) {
    struct ArrowArray **children = reallocate(NULL, count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        children[i] = NEW(struct ArrowArray);
    struct exported *exported = NEW(struct exported);
    *out = (struct ArrowArray){(int64_t)rows,
                               .n_buffers = 1,
                               .n_children = (int64_t)count,
                               .buffers = exported->buffers,
                               .children = children,
                               .release = release_exported,
                               .private_data = exported};
    return exported;
}

void export_batch(struct ArrowArray *out, size_t columns, size_t rows) {
    start_array(out, rows, columns);
}

// The members of a union are views of its buffers.
static void export_as(struct ArrowArray *out, struct array *array, enum arrow_type type) {
    static const int BUFFERS[] = {0, 2, 2, 3, 3, 1};
    struct exported *exported = start_array(out, array->rows, type == AS_UNION ? AS_UNION : 0);
    exported->array = array_share(array);
    out->n_buffers = BUFFERS[type];
    out->null_count = (int64_t)(type == AS_NULL ? array->rows : array->nulls);
    out->buffers[0] = array->nulls || type == AS_UNION ? array->validity.at : NULL;
    out->buffers[1] = type < AS_TEXT ? array->words.at : array->offsets.at;
    out->buffers[2] = buffer_text(&array->bytes).at;
    for (int kind = 0; kind < out->n_children; kind++)
        export_as(out->children[kind], array, kind);
}

void export_array(struct ArrowArray *out, struct array *array) {
    export_as(out, array, array->type);
}
