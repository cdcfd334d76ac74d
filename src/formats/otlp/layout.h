// layout.h: nests spans that have only their times and their parents' ids.
//
// A span goes inside its parent if it lies within that, in the same process, and no other child is
// there yet. Any other starts an async track of its own, so nothing nests by accident. For self
// time and for stacks, FIELD_AWAITED and FIELD_CALLERS make up for the children that are elsewhere.
//
// Spans are added in any order, and then taken as keyed begins and ends. Only the open ones are in
// memory. While following, this is done over and over.
#pragma once

#include "base/sorter.h"
#include "model/batch.h"
#include "model/catalog.h"

// Zeroed but for the first two, it is empty.
struct span_layout {
    const struct catalog *catalog;
    bool is_live; // so a span's children may have been taken before it is added

    // The rest is private.
    struct sorter items;
    size_t added;
    bool is_being_taken;
    struct buffer tied; // the items of one time
    VEC(struct tie) ties;
    struct map ties_by_id;
    VEC(uint32_t) chain;

    VEC(struct node) nodes;
    VEC(uint32_t) free_nodes, ends; // the second is a heap
    struct map nodes_by_id;
    uint64_t opened;

    VEC(struct link_end) link_ends;
    struct map link_ends_by_id;

    VEC(struct orphan) orphans; // a ring
    uint64_t orphan_count;
    struct map orphans_by_parent;
};

// Takes a complete event, which may have EVENT_UNFINISHED, or an instant. It has ids, and its track
// is its process's scope of keys.
void span_layout_add(struct span_layout *layout, const struct event *event, int64_t result);
// Makes a flow between two spans, if both are added.
void span_layout_link(struct span_layout *layout, const struct span_ids *a,
                      const struct span_ids *b);
// Fills the batch. After the last event `is_being_taken` is false, and more may be added.
bool span_layout_take(struct span_layout *layout, struct batch *out, struct error *err);
void span_layout_deinit(struct span_layout *layout);
