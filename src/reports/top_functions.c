#include "reports/top_functions.h"

#include "analysis/call_sums.h"
#include "reports/labels.h"
#include "reports/span_rows.h"

struct function_row {
    struct text name;
    int64_t self, total;
    struct text label;
};

typedef VEC(struct function_row) function_rows;

static int heaviest_first(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct function_row *a = a_, *b = b_;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    return strcmp(a->name.at, b->name.at) ?: label_compare(a->label, b->label);
}

void put_amount(struct grid *out, enum weight_unit unit, int64_t weight) {
    (unit == UNIT_NANOSECONDS ? grid_duration : grid_integer)(out, weight);
}

static void put_weight(struct grid *out, enum weight_unit unit, int64_t weight, int64_t all) {
    put_amount(out, unit, weight);
    grid_percent(out, (double)weight / (double)all);
}

// It frees the rows.
static void put_rows(function_rows rows, enum weight_unit unit, const char *by, size_t max_rows,
                     struct grid *out) {
    static const char *const COLUMNS[] = {"function", "self", "self_percent", "total",
                                          "total_percent"};
    add_split_columns(out, COLUMNS, COUNT_OF(COLUMNS), by);
    vec_sort(&rows, heaviest_first, NULL);
    while (rows.count && vec_last(&rows)->total == 0)
        rows.count--;
    int64_t all = 0;
    vec_each (row, &rows)
        all = add_clamped(all, row->self);
    for (size_t i = 0; i < MIN(rows.count, max_rows); i++) {
        grid_text(out, rows.at[i].name);
        if (by)
            put_label(out, rows.at[i].label);
        put_weight(out, unit, rows.at[i].self, all);
        put_weight(out, unit, rows.at[i].total, all);
    }
    grid_finish(out);
    if (rows.count > max_rows)
        buffer_printf(&out->output->bytes, "and %zu more%s\n", rows.count - max_rows,
                      max_rows == FUNCTIONS_AFTER_SPANS ? ", which --functions shows" : "");
    vec_deinit(&rows);
}

void report_functions(const struct call_tree *tree, const char *by, size_t max_rows,
                      struct grid *out) {
    SCOPED(call_sums_deinit) struct call_sums sums = {.by_owner = by};
    call_sums_take(&sums, tree);
    function_rows rows = {0};
    vec_each (sum, &sums.rows)
        *vec_add(&rows) = (struct function_row){
            sum->has_no_stack ? text_of(NO_STACK_NAME) : string_pool_get(&tree->names, sum->name),
            sum->self, sum->total, string_pool_get(&tree->names, sum->owner)};
    put_rows(rows, tree->unit, by, max_rows, out);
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
                weight_of(tree, row->self), weight_of(tree, row->total), text_of("")};
    put_rows(rows, tree->unit, NULL, max_rows, out);
}
