#include "sql/grouping.h"

// From 1 up, as an index numbers them.
struct gathered {
    int64_t *keys;
    uint32_t *rows;
    uint32_t count;
};

// Others have values that their keys alone do not decide.
bool can_group_by(const struct sql_column *column) {
    return column->type <= SQL_STRING && !column->value;
}

static int by_text(const void *a_, const void *b_, void *catalog) {
    struct text a = catalog_text(catalog, *(const uint32_t *)a_);
    struct text b = catalog_text(catalog, *(const uint32_t *)b_);
    return memcmp(a.at, b.at, MIN(a.size, b.size)) ?: COMPARE(a.size, b.size);
}

static void replace_names_by_ranks(struct gathered *g, struct catalog *catalog) {
    SCOPED(map_deinit) struct map ranks = {0};
    VEC(uint32_t) names = {0};
    for (uint32_t i = 1; i <= g->count; i++)
        if (!map_get(&ranks, g->keys[i], 0)) {
            map_put(&ranks, g->keys[i], 0, true);
            *vec_add(&names) = g->keys[i];
        }
    vec_sort(&names, by_text, catalog);
    vec_each (name, &names)
        map_put(&ranks, *name, 0, name - names.at + 1);
    for (uint32_t i = 1; i <= g->count; i++)
        g->keys[i] = (int64_t)map_get(&ranks, g->keys[i], 0);
    vec_deinit(&names);
}

static int64_t key_at(const void *gathered, uint32_t place) {
    return ((const struct gathered *)gathered)->keys[place];
}

bool scan_group(struct scan *scan, int number, struct index *order, struct error *err) {
    const struct bound_column *column = &scan->bound->columns[number];
    size_t room = scan_rows_left(scan) + 2;
    SCOPED(scratch_deinit) struct scratch memory = {0};
    if (!scratch_init(&memory, room * (sizeof(int64_t) + sizeof(uint32_t)), err))
        return false;
    struct gathered g = {memory.at, (uint32_t *)((int64_t *)memory.at + room)};
    for (; scan->row; scan_next(scan)) {
        g.rows[++g.count] = scan->row;
        g.keys[g.count] = bound_key(column, scan->row);
    }
    if (is_name_column(column->spec))
        replace_names_by_ranks(&g, column->store->catalog);
    index_deinit(order);
    if (!index_build(order, (struct index_order){key_at, .context = &g}, g.count, err))
        return false;
    for (uint32_t i = 0; i < g.count; i++)
        order->rows[i] = g.rows[order->rows[i]];
    scan_reset(scan, scan->bound);
    scan_start_listed(scan, (struct row_list){order->rows, order->rows + g.count});
    return true;
}
