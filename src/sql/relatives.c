#include "sql/relatives.h"

#include "store/spans.h"

const struct relation RELATIONS[] = {
    {"ancestor_slice", .goes_down = false, .by_cause = false},
    {"descendant_slice", .goes_down = true, .by_cause = false},
    {"ancestor_span", .goes_down = false, .by_cause = true},
    {"descendant_span", .goes_down = true, .by_cause = true},
    {0},
};

static int64_t parent_on_track(const void *store, uint32_t slice) {
    return slice_get(store, SLICE_PARENT, slice);
}

static int64_t parent_by_cause(const void *store, uint32_t slice) {
    return slice_cause(store, slice);
}

static void list_ancestors(struct index_order parent, uint32_t slice, row_vec *out) {
    while ((slice = parent.key(parent.context, slice)))
        *vec_add(out) = slice;
    for (size_t i = 0, j = out->count; i + 1 < j; i++, j--) {
        uint32_t inner = out->at[i];
        out->at[i] = out->at[j - 1];
        out->at[j - 1] = inner;
    }
}

static void list_descendants(const struct index *children, uint32_t slice, row_vec *out) {
    for (size_t visited = 0;; slice = out->at[visited++]) {
        for (struct row_list rows = index_find(children, slice, slice); rows.at < rows.end;
             rows.at++)
            *vec_add(out) = *rows.at;
        if (visited == out->count)
            return;
    }
}

bool list_relatives(struct store *store, const struct relation *relation, struct index *children,
                    uint32_t slice, row_vec *out, struct error *err) {
    struct index_order parent = {.key = relation->by_cause ? parent_by_cause : parent_on_track,
                                 .context = store};
    if (relation->by_cause && !store_link_spans(store, err))
        return false;
    if (!relation->goes_down)
        list_ancestors(parent, slice, out);
    else if (children->rows || index_build(children, parent, store->tables[TABLE_SLICES].rows, err))
        list_descendants(children, slice, out);
    return !err->failed;
}
