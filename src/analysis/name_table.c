#include "analysis/name_table.h"

static int by_total(const void *a_, const void *b_, void *table) {
    const struct name_row *a = a_, *b = b_;
    return COMPARE(b->sums.total, a->sums.total)
               ?: strcmp(name_of_row(table, a).at, name_of_row(table, b).at);
}

void name_table_sort(struct name_table *t) {
    vec_sort(&t->rows, by_total, t);
}

static void add_row(struct name_table *t, struct text name, const struct name_row *other) {
    size_t index = name_table_find(t, name);
    struct name_row *row = &t->rows.at[index];
    span_sums_add(&row->sums, &other->sums);
    histogram_add_all(&row->durations, &other->durations);
}

static NOINLINE void join_lighter_half(struct name_table *t) {
    SCOPED(name_table_deinit) struct name_table old = *t;
    size_t kept = old.rows.count / 2;
    *t = (struct name_table){.joined = old.joined + old.rows.count - kept};
    name_table_sort(&old);
    for (size_t i = 0; i < old.rows.count; i++)
        add_row(t, i < kept ? name_of_row(&old, &old.rows.at[i]) : text_of(OTHER_NAMES),
                &old.rows.at[i]);
}

size_t name_table_find(struct name_table *t, struct text name) {
    if (t->rows.count >= MOST_NAMES && name.size && !string_pool_find(&t->names, name))
        join_lighter_half(t);
    uint32_t id = string_pool_intern(&t->names, name);
    vec_slot(&t->rows, id)->name = id;
    return id;
}

void name_table_add_all(struct name_table *t, const struct name_table *other) {
    vec_each (row, &other->rows)
        add_row(t, name_of_row(other, row), row);
}

void name_table_deinit(struct name_table *t) {
    vec_each (row, &t->rows)
        histogram_deinit(&row->durations);
    vec_deinit(&t->rows);
    string_pool_deinit(&t->names);
    t->joined = 0;
}
