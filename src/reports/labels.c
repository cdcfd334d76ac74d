#include "reports/labels.h"

#include <inttypes.h>
#include <math.h>

#include "base/suggestion.h"
#include "store/replay.h"

// In the order of their values.
enum { LABEL_NULL = 'a', LABEL_INTEGER, LABEL_REAL, LABEL_TEXT };

static const char *const PREFIXES[LABELLED_KEYS] = {"", "args.", "debug."};

void labeller_init(struct labeller *l, const struct store *store, const char *key) {
    *l = (struct labeller){store, key};
    for (size_t i = 0; i < LABELLED_KEYS; i++) {
        SCOPED(free_string) char *name = format_string("%s%s", PREFIXES[i], key);
        l->names[i] = string_pool_find(&store->catalog->strings, text_of(name));
    }
}

void labeller_deinit(struct labeller *l) {
    buffer_deinit(&l->label);
}

// Gives its row, or 0.
static uint32_t find_arg(const struct labeller *l, uint32_t set) {
    const struct table *args = &l->store->tables[TABLE_ARGS];
    uint32_t found = 0;
    size_t rank = LABELLED_KEYS;
    for (uint32_t row = set; set && row <= args->rows && table_get(args, ARG_SET, row) == set;
         row++) {
        uint32_t name = l->store->arg_keys.at[table_get(args, ARG_KEY, row)].name;
        for (size_t i = 0; name && i < rank; i++)
            if (l->names[i] == name)
                found = row, rank = i;
    }
    return found;
}

static void add_number(struct buffer *out, char type, int64_t word) {
    buffer_add_char(out, type);
    buffer_add(out, &word, sizeof word);
}

static void add_real(struct buffer *out, int64_t word) {
    double value = real_from_bits(word);
    if (isnan(value))
        buffer_add_char(out, LABEL_NULL);
    else if (value == trunc(value) && fabs(value) < (double)INT64_MAX)
        add_number(out, LABEL_INTEGER, (int64_t)value);
    else
        add_number(out, LABEL_REAL, word);
}

static void add_value(struct buffer *out, const struct store *store, uint32_t row) {
    enum value_type type = store_get(store, TABLE_ARGS, ARG_TYPE, row);
    int64_t word = store_get(store, TABLE_ARGS, ARG_VALUE, row);
    if (type == TYPE_POINTER) {
        buffer_printf(out, "%c0x%" PRIx64, LABEL_TEXT, (uint64_t)word);
    } else if (type == TYPE_UINT && word < 0) {
        buffer_printf(out, "%c%" PRIu64, LABEL_TEXT, (uint64_t)word);
    } else if (type == TYPE_STRING) {
        buffer_add_char(out, LABEL_TEXT);
        buffer_add_text(out, store_text(store, word));
    } else if (type == TYPE_BYTES) {
        buffer_add_char(out, LABEL_TEXT);
        buffer_add_hex(out, store_text(store, word), 0);
    } else if (type == TYPE_REAL) {
        add_real(out, word);
    } else if (type >= TYPE_INT && type <= TYPE_BOOL) {
        add_number(out, LABEL_INTEGER, word);
    } else {
        buffer_add_char(out, LABEL_NULL);
    }
}

struct text event_label(struct labeller *l, const struct event *event) {
    uint32_t row = find_arg(l, replayed_arg_set(event));
    l->label.count = 0;
    if (row)
        add_value(&l->label, l->store, row);
    else
        buffer_add_char(&l->label, LABEL_NULL);
    return buffer_text(&l->label);
}

bool labels_any_span(const struct labeller *l) {
    for (uint32_t span = 1; span <= l->store->tables[TABLE_SPANS].rows; span++) {
        int64_t has = span_get(l->store, SPAN_HAS, span);
        if ((!(has & SPAN_IS_INSTANT) || has & SPAN_WAS_COMPLETE) &&
            find_arg(l, span_get(l->store, SPAN_ARG_SET, span)))
            return true;
    }
    return false;
}

static bool labels_any_row(const struct labeller *l, enum table_number table, unsigned column) {
    for (uint32_t row = 1; row <= l->store->tables[table].rows; row++)
        if (find_arg(l, store_get(l->store, table, column, row)))
            return true;
    return false;
}

bool labels_any_stack(const struct labeller *l) {
    return labels_any_row(l, TABLE_PERF_SAMPLES, SAMPLE_ARG_SET) ||
           labels_any_row(l, TABLE_STACK_SAMPLES, SAMPLE_ARG_SET) ||
           labels_any_row(l, TABLE_HEAP, HEAP_ARG_SET);
}

static struct text without_prefix(struct text key) {
    for (size_t i = 1; i < LABELLED_KEYS; i++)
        if (text_starts_with(key, PREFIXES[i]))
            return text_skip(key, strlen(PREFIXES[i]));
    return key;
}

static bool is_member(struct text key, const char *of) {
    size_t size = strlen(of);
    return key.size > size && text_starts_with(key, of) &&
           (key.at[size] == '.' || key.at[size] == '[');
}

// A struct or an array has no value, so the nearest to it is a member that has one.
static struct text nearest_key(const struct labeller *l) {
    struct suggestion suggestion = {without_prefix(text_of(l->key)).at};
    const struct table *args = &l->store->tables[TABLE_ARGS];
    SCOPED(map_deinit) struct map seen = {0};
    for (uint32_t row = 1; row <= args->rows; row++) {
        uint32_t name = l->store->arg_keys.at[table_get(args, ARG_KEY, row)].name;
        if (map_get(&seen, name, 0))
            continue;
        map_put(&seen, name, 0, true);
        struct text key = without_prefix(catalog_text(l->store->catalog, name));
        if (is_member(key, suggestion.typed))
            return key;
        suggestion_offer(&suggestion, key);
    }
    return suggestion.best;
}

bool fail_for_no_label(const struct labeller *l, const char *what, struct error *err) {
    struct text near = nearest_key(l);
    if (!near.size || text_is(near, l->key))
        return fail(err, "no %s has the argument \"%s\"", what, l->key);
    return fail(err, "no %s has the argument \"%s\"; did you mean \"%.*s\"?", what, l->key,
                (int)near.size, near.at);
}

static int64_t word_of(struct text label) {
    int64_t word;
    memcpy(&word, label.at + 1, sizeof word);
    return word;
}

int label_compare(struct text a, struct text b) {
    if (a.size && b.size && *a.at == LABEL_INTEGER && *b.at == LABEL_INTEGER)
        return COMPARE(word_of(a), word_of(b));
    if (a.size && b.size && *a.at == LABEL_REAL && *b.at == LABEL_REAL)
        return COMPARE(real_from_bits(word_of(a)), real_from_bits(word_of(b)));
    return text_compare(a, b);
}

void add_split_columns(struct grid *grid, const char *const *columns, size_t count,
                       const char *by) {
    bool is_taken = false;
    for (size_t i = 0; by && i < count; i++)
        is_taken |= strcmp(columns[i], by) == 0;
    grid_add_column(grid, columns[0]);
    if (by) {
        SCOPED(free_string) char *name = format_string("%s%s", is_taken ? "args." : "", by);
        grid_add_column(grid, name);
    }
    for (size_t i = 1; i < count; i++)
        grid_add_column(grid, columns[i]);
}

void put_label(struct grid *grid, struct text label) {
    if (*label.at == LABEL_NULL)
        grid_null(grid);
    else if (*label.at == LABEL_INTEGER)
        grid_integer(grid, word_of(label));
    else if (*label.at == LABEL_REAL)
        grid_real(grid, real_from_bits(word_of(label)));
    else
        grid_text(grid, text_skip(label, 1));
}
