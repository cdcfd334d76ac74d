#include "reports/top_by.h"

#include "analysis/state_clock.h"
#include "pipeline/filtered_replay.h"
#include "reports/gather.h"
#include "reports/labels.h"
#include "reports/span_rows.h"
#include "reports/top_functions.h"
#include "store/replay.h"

enum { MOST_VALUES = 20 }; // of one name, for people

struct split {
    const struct catalog *catalog;
    struct timings spans;
    struct state_clock states;
    struct string_pool labels;
    VEC(struct group { uint32_t name, label; }) groups; // a timing's key is one more than the index
    struct map group_numbers;
    VEC(int64_t) name_totals;
};

static uint32_t group_of(struct split *s, uint32_t class, struct text label) {
    struct group group = {s->catalog->classes.at[class].name,
                          string_pool_intern(&s->labels, label)};
    size_t number = map_get(&s->group_numbers, group.name, group.label);
    if (!number) {
        *vec_add(&s->groups) = group;
        map_put(&s->group_numbers, group.name, group.label, number = s->groups.count);
    }
    return number;
}

static bool add_spans(struct split *s, struct labeller *labeller, struct error *err) {
    const struct store *store = labeller->store;
    SCOPED(reader_close)
    struct reader *events =
        filter_replay(replay_open_with_arg_sets(store), store, s->spans.selection);
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch)) {
        vec_each (event, &batch.events) {
            if (event->kind == EVENT_BEGIN || event->kind == EVENT_INSTANT)
                timings_add(&s->spans, event,
                            group_of(s, event->class, event_label(labeller, event)));
            else if (event->kind == EVENT_END)
                timings_add(&s->spans, event, 0);
        }
    }
    return !err->failed && spool_ok(&s->spans.spool, err);
}

static uint32_t name_of(const struct split *s, const struct timing *timing) {
    return s->groups.at[timing->key - 1].name;
}

static struct text label_for(const struct split *s, const struct timing *timing) {
    return string_pool_get(&s->labels, s->groups.at[timing->key - 1].label);
}

// The names are in the order that they have without a split.
static int by_total(const void *a, const void *b, void *split) {
    const struct split *s = split;
    const struct timing *first = a, *second = b;
    uint32_t name = name_of(s, a), other = name_of(s, b);
    if (name != other)
        return COMPARE(s->name_totals.at[other], s->name_totals.at[name])
                   ?: text_compare(catalog_text(s->catalog, name), catalog_text(s->catalog, other));
    return COMPARE(second->sums.total, first->sums.total)
               ?: label_compare(label_for(s, a), label_for(s, b));
}

static void sort_rows(struct split *s) {
    vec_each (timing, &s->spans.all) {
        int64_t *total = vec_slot(&s->name_totals, name_of(s, timing));
        *total = add_clamped(*total, timing->sums.total);
    }
    vec_sort(&s->spans.all, by_total, s);
}

static bool put_row(struct split *s, const struct timing *first, size_t count, struct grid *out,
                    struct error *err) {
    grid_text(out, catalog_text(s->catalog, name_of(s, first)));
    if (count == 1) {
        put_label(out, label_for(s, first));
    } else {
        SCOPED(free_string) char *others = format_string("(%zu others)", count);
        grid_text(out, text_of(others));
    }
    return span_rows_put_timings(out, &s->spans, first, count, err);
}

static bool write_rows(struct split *s, const char *key, struct grid *out, struct error *err) {
    span_rows_add_columns(out, key, s->spans.states);
    sort_rows(s);
    const struct timing *all = s->spans.all.at;
    for (size_t first = 0, end = 0; first < s->spans.all.count; first = end) {
        while (end < s->spans.all.count && name_of(s, &all[end]) == name_of(s, &all[first]))
            end++;
        for (size_t i = first, count; i < end; i += count) {
            count = out->style == GRID_TEXT && i - first == MOST_VALUES ? end - i : 1;
            if (!put_row(s, &all[i], count, out, err))
                return false;
        }
    }
    grid_finish(out);
    return true;
}

static void split_deinit(struct split *s) {
    timings_deinit(&s->spans);
    state_clock_deinit(&s->states);
    string_pool_deinit(&s->labels);
    vec_deinit(&s->groups);
    map_deinit(&s->group_numbers);
    vec_deinit(&s->name_totals);
}

static bool split_spans(struct labeller *labeller, const struct selection *selection,
                        struct grid *out, struct error *err) {
    const struct store *store = labeller->store;
    SCOPED(split_deinit) struct split s = {store->catalog, {store->catalog, selection}};
    if (store->tables[TABLE_THREAD_STATES].rows) {
        if (!state_clock_init(&s.states, store, err))
            return false;
        s.spans.states = &s.states;
    }
    return add_spans(&s, labeller, err) && write_rows(&s, labeller->key, out, err);
}

static bool split_functions(struct store *store, const char *key, const struct selection *selection,
                            struct grid *out, struct error *err) {
    struct profile_request request = {MEASURES, .by = key};
    SCOPED(call_tree_deinit) struct call_tree tree = {0};
    if (!gather_from_store(store, selection, &request, &tree, err))
        return false;
    report_functions(&tree, key, SIZE_MAX, out);
    return true;
}

bool report_top_by(struct pipeline *pipeline, const char *key, struct grid *out,
                   struct error *err) {
    SCOPED(store_deinit) struct store store = {0};
    if (!cached_load_whole(pipeline, &(struct consumer){.symbols = SYMBOLS_BY_THE_END}, &store,
                           err))
        return false;
    SCOPED(labeller_deinit) struct labeller labeller;
    labeller_init(&labeller, &store, key);
    if (labels_any_span(&labeller))
        return split_spans(&labeller, &pipeline->selection, out, err);
    if (labels_any_stack(&labeller))
        return split_functions(&store, key, &pipeline->selection, out, err);
    return fail_for_no_label(&labeller, "span or sample", err);
}
