// ties.h: the order in which events of one time take effect.
//
// On each track it is file order, but for complete events. Those are written when they end, after
// all that happened inside them, so the longest goes first, and flow events wait for them.
#pragma once

#include "model/batch.h"

// The batch is in order of time, and holds all of each time that it has.
void order_ties(struct batch *batch);
