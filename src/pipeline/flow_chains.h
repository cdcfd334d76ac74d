// flow_chains.h: keeps flow events, with their times, names and arguments, where their flows have
// to be rearranged for a writer.
//
// A chain is a run of flow events that every reader joins alike: a begin, steps and an end, on
// threads' own tracks, under an id that nothing else has meanwhile. A link that fits no chain goes
// onto its two spans (flow_links.h), and its events are written too, as flows of one event.
//
// Flow events are numbered from 1, in order of time, as the store numbers them.
#pragma once

#include "base/map.h"
#include "model/stream.h"

// Zeroed but for the first two, it is empty.
struct flow_chains {
    struct catalog *catalog;
    unsigned features;
    uint64_t reserved_ids; // those from 1 to this are taken
    VEC(struct chained_event) events;
    VEC(struct chain_id) ids;
    struct map id_numbers;
    uint32_t placed;
};

// The three steps, in turn. The first takes all the events, in order of time.
bool flow_chains_scan(struct flow_chains *chains, struct reader *events, struct error *err);
// Gives whether the link between these flow events, of which either may be 0, is now in a chain.
bool flow_chains_link(struct flow_chains *chains, uint32_t from, uint32_t to);
// Changes the next flow event into what is to be written. False if nothing is.
bool flow_chains_place(struct flow_chains *chains, struct event *flow);

void flow_chains_deinit(struct flow_chains *chains);
