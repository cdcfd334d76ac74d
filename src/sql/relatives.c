#include "sql/relatives.h"

#include "store/spans.h"

const struct relation RELATIONS[] = {
    {"ancestor_slice", .goes_down = false, .by_cause = false},
    {"descendant_slice", .goes_down = true, .by_cause = false},
    {"ancestor_span", .goes_down = false, .by_cause = true},
    {"descendant_span", .goes_down = true, .by_cause = true},
    {0},
};

static int64_t parent_on_track(const void *store, uint32_t span) {
    return span_get(store, SPAN_PARENT, span);
}

static int64_t parent_by_cause(const void *store, uint32_t span) {
    return span_cause(store, span);
}

static void list_ancestors(struct index_order parent, uint32_t span, row_vec *out) {
    while ((span = parent.key(parent.context, span)))
        *vec_add(out) = span;
    for (size_t i = 0, j = out->count; i + 1 < j; i++, j--) {
        uint32_t inner = out->at[i];
        out->at[i] = out->at[j - 1];
        out->at[j - 1] = inner;
    }
}

static void list_descendants(const struct index *children, uint32_t span, row_vec *out) {
    for (size_t visited = 0;; span = out->at[visited++]) {
        for (struct row_list rows = index_find(children, span, span); rows.at < rows.end; rows.at++)
            *vec_add(out) = *rows.at;
        if (visited == out->count)
            return;
    }
}

bool list_relatives(struct store *store, const struct relation *relation, struct index *children,
                    uint32_t span, row_vec *out, struct error *err) {
    struct index_order parent = {.key = relation->by_cause ? parent_by_cause : parent_on_track,
                                 .context = store};
    if (relation->by_cause && !store_link_spans(store, err))
        return false;
    if (!relation->goes_down)
        list_ancestors(parent, span, out);
    else if (children->rows || index_build(children, parent, store->tables[TABLE_SPANS].rows, err))
        list_descendants(children, span, out);
    return !err->failed;
}
