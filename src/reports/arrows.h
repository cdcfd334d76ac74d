// arrows.h: flows, and parents on other tracks, as arrows that a writer can put on slices.
//
// Formats disagree on what a flow's steps mean, and a parent learns of its children only after it
// has been written. So a trace that has either is read twice: into the store, which finds the
// arrows, and again for the writer. The store numbers slices in the order in which they come.
#pragma once

#include "model/sorter.h"
#include "store/store.h"

// A zeroed one has not been found yet.
struct arrows {
    struct sorter ends; // by slice
    bool are_found, are_needed;
    uint64_t reversed;
};

// `features` are those of the format to be written, here and below.
bool arrows_find(struct arrows *arrows, struct store *store, unsigned features, struct error *err);
// Replaces all flows with the arrows. If those have not been found yet, reading fails with
// `are_needed` set at the first event that calls for them. Does not own `from`.
struct reader *arrows_open(struct arrows *arrows, struct reader *from, struct catalog *catalog,
                           unsigned features);
void arrows_deinit(struct arrows *arrows);
