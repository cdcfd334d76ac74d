#include "sql/parquet_tables.h"

#include "base/workers.h"
#include "formats/parquet/parquet.h"
#include "sql/column_reader.h"

// A row group is in memory until it is whole, and so is a copy of its texts.
enum { ROWS_PER_GROUP = 256 * BLOCK_ROWS };
#define GROUP_TEXT_SIZE (16 * MIB)
#define FILE_NAME "%s.parquet"

struct table_writer {
    struct bound_table bound;
    struct parquet_file file;
    VEC(const struct bound_column *) origins; // of the file's columns
    uint32_t first, end;                      // the rows of the group in hand
};

static void add_column(struct table_writer *w, const struct bound_column *origin,
                       const char *ending, enum parquet_type type) {
    *vec_add(&w->origins) = origin;
    *vec_add(&w->file.columns) =
        (struct parquet_column){format_string("%s%s", origin->spec->name, ending), type};
}

// A column has one type in Parquet, so ids of 128 bits get one of their own.
static void add_columns(struct table_writer *w) {
    for (int i = 0; i < w->bound.column_count; i++) {
        const struct bound_column *column = &w->bound.columns[i];
        enum sql_type type = column->spec->type;
        add_column(w, column, "",
                   is_text_type(type)       ? PARQUET_TEXT
                   : type == SQL_OTHER_REAL ? PARQUET_REAL
                                            : PARQUET_INTEGER);
        if (type == SQL_TRACE_ID)
            add_column(w, column, "_uuid", PARQUET_TEXT);
    }
}

static uint32_t end_by_size(const struct bound_column *texts, uint32_t first, uint32_t end) {
    SCOPED(buffer_deinit) struct buffer scratch = {0};
    uint32_t row = first;
    for (size_t size = 0; row < end && size < GROUP_TEXT_SIZE; row++) {
        scratch.count = 0;
        struct sql_value value = bound_value(texts, row, &scratch);
        size += value.kind == VALUE_TEXT ? value.text.size : 0;
    }
    return row;
}

static uint32_t group_end(const struct bound_table *bound, uint32_t first) {
    uint32_t end =
        MIN((uint64_t)first / BLOCK_ROWS * BLOCK_ROWS + ROWS_PER_GROUP, bound_rows(bound) + 1);
    for (int i = 0; i < bound->column_count; i++)
        if (bound->columns[i].spec->type == SQL_TEXT) // other texts are in memory anyway
            end = end_by_size(&bound->columns[i], first, end);
    return end;
}

// A value of another type than the column's is NULL.
static struct cell make_cell(void *context, struct sql_value value) {
    struct parquet_column *column = context;
    if (value.kind == VALUE_INTEGER && column->type == PARQUET_INTEGER)
        return (struct cell){value.integer, true};
    if (value.kind == VALUE_REAL)
        return (struct cell){(int64_t)bits_of_real(value.real), true};
    if (value.kind == VALUE_TEXT && column->type == PARQUET_TEXT)
        return (struct cell){parquet_column_code(column, value.text), true};
    return (struct cell){0};
}

static void fill_column(void *writer, size_t number) {
    struct table_writer *w = writer;
    struct parquet_column *column = &w->file.columns.at[number];
    SCOPED(column_reader_close)
    struct column_reader *reader = column_reader_open(w->origins.at[number], make_cell, column);
    for (uint32_t row = w->first; row < w->end; row = page_end(row, w->end)) {
        const struct column_page *page = column_read(reader, row, page_end(row, w->end));
        if (page->rows)
            parquet_column_add(column, &(struct parquet_page){page->rows, page->count, page->is_set,
                                                              page->values});
    }
    parquet_column_finish(column);
}

static bool write_table(struct store *store, const struct sql_table *table, struct output *folder,
                        struct error *err) {
    SCOPED(free_string) char *name = format_string(FILE_NAME, table->name);
    struct table_writer w = {.file = {output_member(folder, name)}};
    bound_init(&w.bound, table, store);
    add_columns(&w);
    for (w.first = 1; w.first <= bound_rows(&w.bound) && output_ok(folder, err); w.first = w.end) {
        w.end = group_end(&w.bound, w.first);
        parallel_for(w.file.columns.count, fill_column, &w);
        if (w.file.columns.at->rows)
            parquet_write_group(&w.file);
    }
    parquet_write_footer(&w.file);
    parquet_file_deinit(&w.file);
    vec_deinit(&w.origins);
    bound_deinit(&w.bound);
    return output_ok(folder, err);
}

void parquet_table_names(struct buffer *names) {
    sql_each_table (table)
        buffer_printf(names, FILE_NAME "%c", table->name, '\0');
}

bool parquet_write_tables(struct store *store, struct output *folder, struct error *err) {
    if (!prepare_for_reading(store, NEEDS_LINKS | NEEDS_SAMPLE_LINKS, err))
        return false;
    sql_each_table (table)
        if (!write_table(store, table, folder, err))
            return false;
    return true;
}
