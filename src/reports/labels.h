// labels.h: the values of the argument by which `top --by` splits its rows.
//
// A label is a value as text: a letter for its type, and then its bytes. Values that SQL would
// group together have one label. What lacks the argument has the label of NULL.
#pragma once

#include "base/grid.h"
#include "store/store.h"

enum { LABELLED_KEYS = 3 };

struct labeller {
    const struct store *store;
    const char *key;
    // The rest is private.
    uint32_t names[LABELLED_KEYS]; // strings, the best match first; 0 for one that is not in use
    struct buffer label;
};

// The key may lack the `args.` or `debug.` that it has in SQL.
void labeller_init(struct labeller *labeller, const struct store *store, const char *key);
void labeller_deinit(struct labeller *labeller);
// Of an event from replay_open_with_arg_sets. It lasts until the next call.
struct text event_label(struct labeller *labeller, const struct event *event);
bool labels_any_span(const struct labeller *labeller);
bool labels_any_stack(const struct labeller *labeller);
// Says that none of `what` has the argument, and what may have been meant.
bool fail_for_no_label(const struct labeller *labeller, const char *what, struct error *err);

// NULL comes first, then numbers, and then texts.
int label_compare(struct text a, struct text b);
// With `by`, one for the labels follows the first. It has the key's name, and `args.` before that
// if another has it too.
void add_split_columns(struct grid *grid, const char *const *columns, size_t count, const char *by);
void put_label(struct grid *grid, struct text label);
