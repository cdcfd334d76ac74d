// verdict.h: what a subject's changes come to, given what the runs have lost.
#pragma once

#include "reports/diff/compare.h"

// Fills in the rest of a comparison that has its sides and its changes.
void give_verdict(struct comparison *c, const struct runs *runs, double threshold);
