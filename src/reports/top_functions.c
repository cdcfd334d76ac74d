#include "reports/top_functions.h"

#include "reports/span_rows.h"

struct function_row {
    struct text name;
    int64_t self, total;
    uint32_t open; // how often it is on the path to the node in hand
};

// By name. The first is for what had no stack.
typedef VEC(struct function_row) function_rows;

static void enter(function_rows *rows, const struct call_tree *tree, uint32_t id) {
    const struct call_node *node = &tree->nodes.at[id];
    struct function_row *row = vec_slot(rows, node->is_owner ? 0 : node->name);
    row->name = node->is_owner ? text_of(NO_STACK_NAME) : call_node_name(tree, id);
    row->self = add_clamped(row->self, node->self);
    if (node->is_owner)
        row->total = row->self;
    else if (row->open++ == 0)
        row->total = add_clamped(row->total, node->total);
}

static void sum_by_name(function_rows *rows, const struct call_tree *tree) {
    const struct call_node *nodes = tree->nodes.at;
    for (uint32_t id = nodes->first_child; id;) {
        enter(rows, tree, id);
        uint32_t next = nodes[id].first_child;
        for (; id && !next; id = nodes[id].parent) {
            if (!nodes[id].is_owner)
                vec_slot(rows, nodes[id].name)->open--;
            next = nodes[id].next_sibling;
        }
        id = next;
    }
}

static int heaviest_first(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct function_row *a = a_, *b = b_;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    return a->total ? strcmp(a->name.at, b->name.at) : 0;
}

static void put_weight(struct grid *out, enum weight_unit unit, int64_t weight, int64_t all) {
    (unit == UNIT_NANOSECONDS ? grid_duration : grid_integer)(out, weight);
    grid_percent(out, (double)weight / (double)all);
}

// It frees the rows.
static void put_rows(function_rows rows, enum weight_unit unit, size_t max_rows, struct grid *out) {
    static const char *const COLUMNS[] = {"function", "self", "self_percent", "total",
                                          "total_percent"};
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
        grid_add_column(out, COLUMNS[i]);
    vec_sort(&rows, heaviest_first, NULL);
    while (rows.count && vec_last(&rows)->total == 0)
        rows.count--;
    int64_t all = 0;
    vec_each (row, &rows)
        all = add_clamped(all, row->self);
    for (size_t i = 0; i < MIN(rows.count, max_rows); i++) {
        grid_text(out, rows.at[i].name);
        put_weight(out, unit, rows.at[i].self, all);
        put_weight(out, unit, rows.at[i].total, all);
    }
    grid_finish(out);
    if (rows.count > max_rows)
        buffer_printf(&out->output->bytes, "and %zu more%s\n", rows.count - max_rows,
                      max_rows == FUNCTIONS_AFTER_SPANS ? ", which --functions shows" : "");
    vec_deinit(&rows);
}

void report_functions(const struct call_tree *tree, size_t max_rows, struct grid *out) {
    function_rows rows = {0};
    if (tree->nodes.count)
        sum_by_name(&rows, tree);
    put_rows(rows, tree->unit, max_rows, out);
}

static int64_t weight_of(const struct call_tree *tree, struct sample_sum sum) {
    if (tree->unit == UNIT_SAMPLES)
        return sum.count;
    return add_clamped(sum.periods,
                       multiply_clamped(sum.without_period, mean_period(&tree->sampled)));
}

void report_function_table(const struct function_table *table, const struct call_tree *tree,
                           size_t max_rows, struct grid *out) {
    uint32_t event = string_pool_find(&table->names, string_pool_get(&tree->names, tree->event));
    function_rows rows = {0};
    vec_each (row, &table->rows)
        if (row->event == event)
            *vec_add(&rows) = (struct function_row){
                row->name ? string_pool_get(&table->names, row->name) : text_of(NO_STACK_NAME),
                weight_of(tree, row->self), weight_of(tree, row->total)};
    put_rows(rows, tree->unit, max_rows, out);
}
