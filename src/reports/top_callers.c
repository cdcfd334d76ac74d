#include "reports/top_callers.h"

#include <fnmatch.h>

#include "analysis/call_sums.h"
#include "base/suggestion.h"
#include "reports/labels.h"
#include "reports/top_functions.h"

struct caller_row {
    struct text function, label, caller;
    int64_t self, total, whole; // the last is the function's total
};

typedef VEC(struct caller_row) caller_rows;

static bool is_function(const struct call_tree *tree, uint32_t node) {
    return node && !tree->nodes.at[node].is_owner;
}

// Names such as main.(*T).run and operator[] are no globs.
static bool mark_names(const struct call_tree *tree, const char *pattern, bool *marks) {
    uint32_t exact = string_pool_find(&tree->names, text_of(pattern));
    for (uint32_t node = 0; exact && node < tree->nodes.count; node++)
        if (is_function(tree, node) && tree->nodes.at[node].name == exact)
            return marks[exact] = true;
    for (uint32_t name = 1; name < tree->names.texts.count; name++)
        marks[name] = fnmatch(pattern, string_pool_get(&tree->names, name).at, 0) == 0;
    for (uint32_t node = 0; node < tree->nodes.count; node++)
        if (is_function(tree, node) && marks[tree->nodes.at[node].name])
            return true;
    return false;
}

// The heaviest that has the text in its name, or else one that is spelled much the same.
static struct text nearest_name(const struct call_tree *tree, const char *typed) {
    struct suggestion suggestion = {typed};
    uint32_t best = 0;
    for (uint32_t node = 0; node < tree->nodes.count; node++)
        if (is_function(tree, node) && strstr(call_node_name(tree, node).at, typed) &&
            (!best || tree->nodes.at[node].total > tree->nodes.at[best].total))
            best = node;
    for (uint32_t name = 1; !best && name < tree->names.texts.count; name++)
        suggestion_offer(&suggestion, string_pool_get(&tree->names, name));
    return best ? call_node_name(tree, best) : suggestion.best;
}

static bool fail_for_no_function(const struct call_tree *tree, const char *typed,
                                 struct error *err) {
    struct text near = nearest_name(tree, typed);
    if (near.size && !text_is(near, typed))
        return fail(err, "no stack of the profile has \"%s\"; did you mean \"%s\"?", typed,
                    near.at);
    return fail(err, "no stack of the profile has \"%s\"; --of chooses another profile", typed);
}

static int heaviest_first(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct caller_row *a = a_, *b = b_;
    return COMPARE(b->whole, a->whole)              ?: text_compare(a->function, b->function)
           ?: label_compare(a->label, b->label) ?: COMPARE(b->total, a->total)
                                                ?: text_compare(a->caller, b->caller);
}

static void find_rows(caller_rows *rows, const struct call_tree *tree, const bool *marks,
                      bool by_owner) {
    SCOPED(call_sums_deinit) struct call_sums functions = {by_owner};
    SCOPED(call_sums_deinit) struct call_sums calls = {by_owner, .by_caller = true};
    call_sums_take(&functions, tree);
    call_sums_take(&calls, tree);
    vec_each (call, &calls.rows) {
        if (call->has_no_stack || !marks[call->name] || !call->total)
            continue;
        *vec_add(rows) = (struct caller_row){
            string_pool_get(&tree->names, call->name),
            string_pool_get(&tree->names, call->owner),
            string_pool_get(&tree->names, call->caller),
            call->self,
            call->total,
            call_sums_total(&functions, call->owner, call->name),
        };
    }
    vec_sort(rows, heaviest_first, NULL);
}

static void put_rows(const caller_rows *rows, enum weight_unit unit, const char *by,
                     struct grid *out) {
    static const char *const COLUMNS[] = {"function", "caller", "self", "total", "percent"};
    add_split_columns(out, COLUMNS, COUNT_OF(COLUMNS), by);
    vec_each (row, rows) {
        grid_text(out, row->function);
        if (by)
            put_label(out, row->label);
        row->caller.size ? grid_text(out, row->caller) : grid_null(out);
        put_amount(out, unit, row->self);
        put_amount(out, unit, row->total);
        grid_percent(out, (double)row->total / (double)row->whole);
    }
    grid_finish(out);
}

bool report_callers(const struct call_tree *tree, const char *function, const char *by,
                    struct grid *out, struct error *err) {
    bool *marks = allocate_zeroed(tree->names.texts.count + 1);
    caller_rows rows = {0};
    if (mark_names(tree, function, marks) || fail_for_no_function(tree, function, err)) {
        find_rows(&rows, tree, marks, by);
        put_rows(&rows, tree->unit, by, out);
    }
    vec_deinit(&rows);
    free(marks);
    return !err->failed;
}
