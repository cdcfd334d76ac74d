// cache_settings.h: what the environment and the command line say to the cache.
#pragma once

#include "cli/options.h"
#include "pipeline/cached.h"

// Takes the parsed options of all commands that read traces, before anything cuts up their values.
void take_cache_settings(const struct cli_option *shared, struct load_cache *cache);
