// happens_before.h: finds, in a store of all the traces, what ties their clocks together.
#pragma once

#include "pipeline/pipeline.h"

// A pipeline's `fit_clocks`. It runs the pipeline once more.
bool fit_clocks_to_events(struct pipeline *pipeline, struct error *err);
