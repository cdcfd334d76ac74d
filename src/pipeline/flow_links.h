// flow_links.h: flows, and parents on other tracks, as flows that a writer can put on spans.
//
// Formats disagree on what a flow's steps mean, and a parent learns of its children only after it
// has been written. So a trace that has either is read twice: into the store, which finds the
// flows, and again for the writer. The store numbers spans in the order in which they come.
#pragma once

#include "model/sorter.h"
#include "store/store.h"

// A zeroed one has not been found yet.
struct flow_links {
    struct sorter ends; // by span
    bool are_found, are_needed;
    uint64_t reversed;
};

// `features` are those of the format to be written, here and below.
bool flow_links_find(struct flow_links *links, struct store *store, unsigned features,
                     struct error *err);
// Replaces all flows with the flows. If those have not been found yet, reading fails with
// `are_needed` set at the first event that calls for them. Does not own `from`.
struct reader *flow_links_open(struct flow_links *links, struct reader *from,
                               struct catalog *catalog, unsigned features);
void flow_links_deinit(struct flow_links *links);
