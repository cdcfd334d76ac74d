// cached.h: runs of the pipeline that start from a kept store if they can, and keep one that took
// long to load. Events, diagnostics and failures are the same as without the cache.
#pragma once

#include "base/error.h"
#include "store/cache.h"

struct pipeline;
struct consumer;

// A zeroed one is off.
struct load_cache {
    struct store_cache stores;
    int64_t min_time; // a load that takes less is not kept
    // What shapes the events besides the inputs and the selection, as the user gave it.
    struct buffer options;
    struct stamps rule_files, symbol_files;
    // If weft is a library: its file, and the stamp that it had when it was loaded.
    const char *library;
    struct stamp library_stamp;
};

// Comes before the file is read.
void cached_depend_on(struct load_cache *cache, const char *rule_file);
// Loads the store that a consumer with these wishes would. It may have arguments and symbols that
// were not wished for.
bool cached_load(struct pipeline *pipeline, const struct consumer *wishes, struct store *store,
                 struct error *err);
// The same with no filter, for a consumer that applies the selection itself.
bool cached_load_whole(struct pipeline *pipeline, const struct consumer *wishes,
                       struct store *store, struct error *err);
// As pipeline_run, for a consumer that is content with what store/replay.h gives.
bool cached_run(struct pipeline *pipeline, const struct consumer *consumer, struct error *err);
// The same, unless the trace has context switches: then `store` gets the whole trace, and what the
// consumer may have seen by then is to be forgotten. Otherwise the store is left empty.
bool cached_run_or_load_states(struct pipeline *pipeline, const struct consumer *consumer,
                               struct store *store, struct error *err);
void load_cache_deinit(struct load_cache *cache);
