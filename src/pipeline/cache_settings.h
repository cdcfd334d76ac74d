// cache_settings.h: what the environment and the command line say to the cache.
#pragma once

#include "base/option.h"
#include "pipeline/cached.h"

// Takes the parsed options of all commands that read traces, before anything cuts up their values.
// `notes` gets a line, which the caller frees, for each variable that is ignored.
void take_cache_settings(const struct cli_option *shared, struct load_cache *cache,
                         word_list *notes);
