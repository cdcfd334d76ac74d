// A result as a stream of Arrow's batches.
#include <errno.h>
#include <weft/read.h>

#include "api/result.h"
#include "api/table_column.h"

struct stream {
    struct guard guard;
    struct error err;
    struct weft_result *result;
    bool has_unions;
    void *out; // of the call in hand

    uint64_t offset; // in a query's batches
    struct cells cells;
    uint32_t rows_read; // of a whole table
    VEC(struct table_column) columns;
};

static enum arrow_type type_of(const struct stream *s, const struct result_column *column) {
    return s->has_unions ? AS_UNION : census_type(&column->census);
}

static void make_schema(void *stream) {
    struct stream *s = stream;
    struct ArrowSchema schema;
    export_fields(&schema, s->result->columns.count);
    for (size_t i = 0; i < s->result->columns.count; i++) {
        const struct result_column *column = &s->result->columns.at[i];
        export_field(schema.children[i], column->name, type_of(s, column));
    }
    *(struct ArrowSchema *)s->out = schema;
}

// NULL if it fails.
static struct array *read_saved(struct stream *s, const struct result_column *column) {
    return cells_restore(&s->cells, &s->result->batches, &s->offset, &s->err)
               ? cells_array(&s->cells, type_of(s, column))
               : NULL;
}

static void open_columns(struct stream *s) {
    vec_each (column, &s->result->columns)
        *vec_add(&s->columns) = (struct table_column){
            column->origin, type_of(s, column),
            .is_mixed = s->has_unions || __builtin_popcount(column->census.kinds) > 1};
}

static void make_batch(void *stream) {
    struct stream *s = stream;
    const struct weft_result *r = s->result;
    if (r->table ? s->rows_read == bound_rows(r->table) : s->offset == spool_size(&r->batches))
        return;
    if (r->table && !s->columns.count)
        open_columns(s);
    uint32_t end = r->table ? page_end(s->rows_read + 1, bound_rows(r->table) + 1) : 1;
    struct ArrowArray batch;
    export_batch(&batch, r->columns.count, 0);
    for (size_t i = 0; i < r->columns.count; i++) {
        struct array *array = r->table ? table_column_read(&s->columns.at[i], s->rows_read + 1, end)
                                       : read_saved(s, &r->columns.at[i]);
        if (!array)
            return batch.release(&batch);
        batch.length = (int64_t)array->rows;
        export_array(batch.children[i], array);
        array_release(array);
    }
    s->rows_read = end - 1;
    *(struct ArrowArray *)s->out = batch;
}

// ---- Arrow's calls ----

static int run(struct stream *s, void (*work)(void *stream), void *out) {
    s->out = out;
    if (!s->err.failed)
        guard_run(&s->guard, work, s, &s->err);
    return s->guard.is_broken ? ENOMEM : s->err.failed ? EIO : 0;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    out->release = NULL;
    return run(stream->private_data, make_schema, out);
}

// Some readers take a batch with no rows for the end.
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    for (;; out->release(out)) {
        *out = (struct ArrowArray){0};
        int status = run(stream->private_data, make_batch, out);
        if (!out->release || out->length)
            return status;
    }
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const struct stream *s = stream->private_data;
    return s->err.failed ? s->err.message : NULL;
}

static void deinit(void *stream) {
    struct stream *s = stream;
    vec_each (column, &s->columns)
        table_column_deinit(column);
    vec_deinit(&s->columns);
    cells_deinit(&s->cells);
}

static void release(struct ArrowArrayStream *stream) {
    struct stream *s = stream->private_data;
    struct weft_result *result = s->result;
    guarded_free(s, deinit);
    weft_result_close(result);
    stream->release = NULL;
}

int weft_result_stream(struct weft_result *result, enum weft_read_typing typing,
                       struct ArrowArrayStream *out) {
    *out = (struct ArrowArrayStream){0};
    if (weft_result_error(result))
        return EINVAL;
    struct stream *s = guarded_new(sizeof *s);
    if (!s)
        return ENOMEM;
    (s->result = result)->users++;
    s->has_unions = typing == WEFT_TYPE_EACH_VALUE;
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, s};
    return 0;
}
