#include "store/arg_sets.h"

static inline bool is_text(enum value_type type) {
    return type == TYPE_STRING || type == TYPE_BYTES;
}

static inline int64_t value_of(struct store *store, enum value_type type,
                               const struct detail *detail) {
    if (is_text(type))
        return store_add_text(store, detail_text(detail));
    return detail->size ? detail->data->integer : 0;
}

// Keys that are equal in their low bits pass for equal, which only costs time.
static inline bool are_flat(const struct flattener *flattener, struct text details) {
    uint64_t keys = 0;
    details_each (detail, (const struct detail *)details.at, details.size) {
        uint32_t key = flattener_known_leaf(flattener, detail->field).key;
        if (unlikely(!key || keys >> key % 64 & 1))
            return false;
        keys |= UINT64_C(1) << key % 64;
    }
    return true;
}

struct waiting_size args_wait(struct arg_writer *w, struct waiting_args *waiting,
                              struct text details) {
    if (unlikely(!are_flat(&w->flattener, details))) {
        buffer_add_text(&waiting->details, details);
        return (struct waiting_size){.details = details.size};
    }
    size_t before = waiting->rows.count;
    details_each (detail, (const struct detail *)details.at, details.size) {
        struct flat_field field = w->flattener.fields.at[detail->field];
        int64_t value = value_of(w->store, field.type, detail);
        *vec_add(&waiting->rows) = (struct arg_row){field.key, field.type, value};
    }
    return (struct waiting_size){waiting->rows.count - before};
}

static ALWAYS_INLINE void add_row(struct table *args, uint32_t set, struct arg_row row,
                                  uint32_t source) {
    table_add_row(args);
    table_put(args, ARG_SET, set);
    table_put(args, ARG_KEY, row.key);
    table_put(args, ARG_TYPE, row.type);
    table_put(args, ARG_VALUE, row.value);
    table_put(args, ARG_SOURCE, source);
}

// The rows that wait are the flattener's first leaves, and keep their values unless they are
// replaced.
static NOINLINE void write_flattened(struct arg_writer *w, struct waiting_args *waiting,
                                     struct waiting_size size, const struct event *event,
                                     uint32_t source) {
    struct flattener *flattener = &w->flattener;
    struct table *args = &w->store->tables[TABLE_ARGS];
    flattener_start(flattener);
    for (size_t i = 0; i < size.rows; i++)
        flattener_hold_place(flattener, waiting->rows.at[waiting->rows.count + i].key);
    if (size.details)
        flattener_add(flattener,
                      (const struct detail *)(waiting->details.at + waiting->details.count),
                      size.details);
    if (event->details_size)
        flattener_add(flattener, event->details, event->details_size);
    uint32_t set = args->rows + 1;
    for (size_t i = 0, count = flattener->leaves.count; i < count; i++) {
        struct leaf leaf = flattener->leaves.at[i];
        add_row(args, set,
                leaf.detail ? (struct arg_row){leaf.key, leaf.type,
                                               value_of(w->store, leaf.type, leaf.detail)}
                            : waiting->rows.at[waiting->rows.count + i],
                source);
    }
}

uint32_t args_write(struct arg_writer *w, struct waiting_args *waiting, struct waiting_size size,
                    const struct event *event, uint32_t source) {
    struct table *args = &w->store->tables[TABLE_ARGS];
    uint32_t set = args->rows + 1;
    waiting->rows.count -= size.rows;
    waiting->details.count -= size.details;
    if (unlikely(size.details | event->details_size))
        write_flattened(w, waiting, size, event, source);
    else
        for (size_t i = 0; i < size.rows; i++)
            add_row(args, set, waiting->rows.at[waiting->rows.count + i], source);
    return args->rows >= set ? set : 0;
}

void waiting_args_deinit(struct waiting_args *waiting) {
    vec_deinit(&waiting->rows);
    buffer_deinit(&waiting->details);
}
