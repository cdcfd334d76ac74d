// flow_links.h: flows, and parents on other tracks, as links that a writer can put on spans.
//
// Formats disagree on what a flow's steps mean, and a parent learns of its children only after it
// has been written. So unless the input promises that it has neither, this stage holds all events
// back. If they call for links, it sorts them, and looks at them twice: into the store, which finds
// the links, and again for the writer. The store numbers spans in the order in which they come.
// Where the format holds flow events, they stay, and make what links they can (flow_chains.h).
#pragma once

#include "model/stream.h"

// `features` are those of the format to be written. Owns `from`.
struct reader *flow_links_open(struct reader *from, struct catalog *catalog, unsigned features);
