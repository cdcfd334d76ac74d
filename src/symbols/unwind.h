// unwind.h: an unwinder that goes by DWARF's call frame information, and where there is none, by
// the frame pointer.
#pragma once

#include "model/unwinder.h"
#include "symbols/modules.h"

// It serves the requests of one catalog. The modules outlive it.
struct unwinder *unwinder_open(struct modules *modules);
