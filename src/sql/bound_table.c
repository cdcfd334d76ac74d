#include "sql/bound_table.h"

static struct bound_column *stored_column(struct bound_table *bound, const char *name) {
    for (struct bound_column *c = bound->columns; c < bound->columns + bound->column_count; c++)
        if (c->stored && strcmp(c->spec->name, name) == 0)
            return c;
    return NULL;
}

void bound_init(struct bound_table *bound, const struct sql_table *spec, struct store *store) {
    *bound = (struct bound_table){.spec = spec, .store = store};
    for (const struct sql_column *column = spec->columns; column->name; column++) {
        const struct column *origin = column->stored == NOT_STORED
                                          ? NULL
                                          : &store->tables[spec->table].columns[column->stored];
        bound->columns[bound->column_count++] = (struct bound_column){
            .spec = column,
            .table = bound,
            .store = store,
            .origin = origin,
            .stored = column->key ? NULL : origin,
            .is_number = origin && !column->key && !column->value && column->type <= SQL_REFERENCE,
        };
    }
    bound->ts = stored_column(bound, "ts");
    bound->dur = stored_column(bound, "dur");
    bound->arg_sets = stored_column(bound, "arg_set_id");
}

void bound_deinit(struct bound_table *bound) {
    for (int i = 0; i < bound->column_count; i++) {
        index_deinit(&bound->columns[i].index);
        index_deinit(&bound->columns[i].by_time);
        end_tree_deinit(&bound->columns[i].ends);
    }
    vec_each (index, &bound->arg_indexes)
        arg_index_deinit(index);
    vec_deinit(&bound->arg_indexes);
}

uint32_t bound_rows(const struct bound_table *bound) {
    return bound->spec->count ? bound->spec->count(bound->store)
                              : bound->store->tables[bound->spec->table].rows;
}

double bound_distinct_keys(const struct bound_table *bound, int column) {
    const struct sql_column *spec = bound->columns[column].spec;
    double rows = MAX(bound_rows(bound), 1);
    if (spec->type == SQL_ROW_ID)
        return rows;
    double most = MAX(rows / 2, 1); // so that an id is the better way in
    if (spec->stored == NOT_STORED)
        return most;
    const struct column *stored = &bound->store->tables[bound->spec->table].columns[spec->stored];
    return MIN((double)((uint64_t)stored->max - stored->min) + 1, most);
}

struct sql_value bound_value(const struct bound_column *column, uint32_t row,
                             struct buffer *scratch) {
    const struct sql_column *spec = column->spec;
    int64_t key = spec->type == SQL_TEXT ? 0 : bound_key(column, row);
    if (spec->value)
        return spec->value((struct sql_cell){column->store, row, key, scratch});
    if (key == 0 && (spec->type == SQL_REFERENCE || spec->type == SQL_NAME))
        return SQL_NULL;
    return is_name_column(spec) ? sql_text(catalog_text(column->store->catalog, key))
                                : sql_integer(key);
}

NOINLINE __attribute__((flatten)) void
bound_result_generally(const struct bound_column *column, uint32_t row, sqlite3_context *context) {
    struct buffer scratch = {0};
    set_result(context, bound_value(column, row, &scratch), &scratch);
}

// Indexes.

static int64_t key_for_index(const void *column, uint32_t row) {
    return bound_key(column, row);
}

static int by_time(const void *column, uint32_t a, uint32_t b) {
    const struct bound_column *ts = ((const struct bound_column *)column)->table->ts;
    return COMPARE(bound_key(ts, a), bound_key(ts, b));
}

const struct index *bound_index(struct bound_column *column, bool in_time_order,
                                struct error *err) {
    struct bound_table *table = column->table;
    bool has_that_order = column == table->ts || column == &table->columns[table->spec->track];
    struct index *index = in_time_order && !has_that_order ? &column->by_time : &column->index;
    if (index->rows)
        return index;
    struct index_order order = {key_for_index, .context = column, .column = column->stored};
    if (index == &column->by_time) {
        const struct index *times = bound_index(table->ts, true, err);
        if (!times)
            return NULL;
        order.rows = times->rows;
        order.break_tie = by_time;
    }
    return index_build(index, order, bound_rows(table), err) ? index : NULL;
}

const struct end_tree *bound_ends(struct bound_column *column, struct error *err) {
    if (column->ends.memory.at)
        return &column->ends;
    const struct bound_table *table = column->table;
    const struct index *index = bound_index(column, true, err);
    return index && end_tree_build(&column->ends,
                                   (struct row_list){index->rows, index->rows + bound_rows(table)},
                                   table->ts->stored, table->dur->stored, err)
               ? &column->ends
               : NULL;
}

const struct arg_index *bound_arg_index(struct bound_table *bound, uint32_t name,
                                        struct error *err) {
    vec_each (index, &bound->arg_indexes)
        if (index->name == name)
            return index;
    struct arg_index made = {name};
    if (!arg_index_build(&made, bound->store, bound->arg_sets->stored, bound_rows(bound), err)) {
        arg_index_deinit(&made);
        return NULL;
    }
    *vec_add(&bound->arg_indexes) = made;
    return vec_last(&bound->arg_indexes);
}
