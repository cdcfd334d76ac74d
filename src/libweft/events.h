// events.h: the general path of the macros, for those who know where the program called from.
#pragma once

#include "libweft/call_stack.h"
#include "libweft/site.h"

// Of a site with a literal name. `args` may be null.
uint64_t weft_begin_generally(const struct weft_internal_site *origin, struct caller caller,
                              const struct weft_internal_args *args);
uint64_t weft_mute_generally(struct caller caller);
void weft_end_generally(uint64_t token, uintptr_t depth);

// Ends the caller's innermost span of that site, if one is open, and all inside it.
void weft_end_innermost(const struct site *site, uintptr_t depth);
