#include "analysis/function_table.h"

#include "base/quantile.h"
#include "model/functions.h"

enum { MOST_FUNCTIONS = 1 << 16 };

static const struct diagnostic FUNCTIONS_JOINED = {
    "functions_joined", SEVERITY_INFO,
    "functions with the fewest samples, which are joined as " OTHER_NAMES, .is_noted = true};

static struct function_sums *row_for(struct function_table *t, uint32_t event, uint32_t name) {
    size_t number = map_get(&t->numbers, event, name);
    if (!number) {
        *vec_add(&t->rows) = (struct function_sums){event, name};
        map_put(&t->numbers, event, name, number = t->rows.count);
    }
    return &t->rows.at[number - 1];
}

static void add_sum(struct sample_sum *to, struct sample_sum sum) {
    to->count += sum.count;
    to->periods = add_clamped(to->periods, sum.periods);
    to->without_period += sum.without_period;
}

// Taking a profile.

struct taker {
    struct function_table *table;
    const struct catalog *catalog;
    struct map names; // by frame and depth
    struct buffer text;
};

static uint32_t name_at(struct taker *t, uint32_t frame, uint32_t depth) {
    uint32_t name = map_get(&t->names, frame, depth);
    if (!name) {
        t->text.count = 0;
        function_format(&t->text, t->catalog, frame, depth);
        name = string_pool_intern(&t->table->names, buffer_text(&t->text));
        map_put(&t->names, frame, depth, name);
    }
    return name;
}

// A function that is in a stack several times counts once in its total.
static void take_stack(struct taker *t, uint32_t event, uint32_t stack, struct sample_sum sum) {
    const struct callsite *callsites = t->catalog->callsites.at;
    struct function_sums *innermost =
        row_for(t->table, event, stack ? name_at(t, callsites[stack].frame, 0) : 0);
    add_sum(&innermost->self, sum);
    if (!stack)
        add_sum(&innermost->total, sum);
    uint64_t number = ++t->table->stacks;
    for (; stack; stack = callsites[stack].parent) {
        uint32_t frame = callsites[stack].frame;
        for (uint32_t depth = frame_function_count(&t->catalog->frames.at[frame]); depth-- > 0;) {
            struct function_sums *row = row_for(t->table, event, name_at(t, frame, depth));
            if (row->last_stack != number)
                add_sum(&row->total, sum);
            row->last_stack = number;
        }
    }
}

void function_table_take(struct function_table *table, struct profile *profile) {
    struct taker t = {table, profile->catalog};
    struct entry_table *samples = &profile->parts[PART_SAMPLES];
    vec_each (entry, &samples->entries) {
        struct text event = string_pool_get(&profile->event_names, entry->key.origin);
        struct amount amount = entry->amounts[MEASURE_CPU];
        take_stack(&t, string_pool_intern(&table->names, event), entry->key.stack,
                   (struct sample_sum){amount.count, amount.size, entry->without_period});
    }
    vec_deinit(&samples->entries);
    map_deinit(&samples->numbers);
    map_deinit(&t.names);
    buffer_deinit(&t.text);
}

// Joining.

static void add_row(struct function_table *table, struct text event, struct text name,
                    struct sample_sum self, struct sample_sum total) {
    uint32_t event_id = string_pool_intern(&table->names, event);
    struct function_sums *row = row_for(table, event_id, string_pool_intern(&table->names, name));
    add_sum(&row->self, self);
    add_sum(&row->total, total);
}

// The totals of the joined rows overlap, so their row has only what they have of their own.
static uint64_t add_rows(struct function_table *table, const struct function_table *other,
                         int64_t most_joined) {
    uint64_t joined = 0;
    vec_each (row, &other->rows) {
        struct text event = string_pool_get(&other->names, row->event);
        bool is_joined = row->total.count <= most_joined;
        joined += is_joined;
        if (is_joined)
            add_row(table, event, text_of(OTHER_NAMES), row->self, row->self);
        else
            add_row(table, event, string_pool_get(&other->names, row->name), row->self, row->total);
    }
    return joined;
}

void function_table_add_all(struct function_table *table, const struct function_table *other) {
    add_rows(table, other, -1);
}

void function_table_bound(struct function_table *table, struct diagnostics *diagnostics) {
    size_t count = table->rows.count;
    if (count <= MOST_FUNCTIONS)
        return;
    SCOPED(function_table_deinit) struct function_table all = *table;
    VEC(int64_t) totals = {0};
    vec_each (row, &all.rows)
        *vec_add(&totals) = row->total.count;
    *table = (struct function_table){0};
    int64_t most_joined = select_rank(totals.at, count, count - MOST_FUNCTIONS / 2);
    diagnostics_count(diagnostics, &FUNCTIONS_JOINED, add_rows(table, &all, most_joined));
    vec_deinit(&totals);
}

void function_table_deinit(struct function_table *table) {
    string_pool_deinit(&table->names);
    vec_deinit(&table->rows);
    map_deinit(&table->numbers);
    table->stacks = 0;
}
