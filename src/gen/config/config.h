// config.h: reads barectf's YAML, version 2 or 3, and checks it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "gen/tracer.h"

struct gen_config_request {
    const char *path;
    char *const *include_folders; // searched before the working folder and the standard files
    size_t include_folder_count;
    bool ignores_missing_includes;
    const char *prefix;       // overrides the configuration's, as `barectf -p` does; may be NULL
    struct buffer *effective; // gets the configuration as one version 3 file; may be NULL
    struct error *warning;    // gets the first thing that barectf allows but that loses events
};

// Fills a zeroed tracer, which needs gen_tracer_deinit even after a failure.
bool gen_read_config(const struct gen_config_request *request, struct gen_tracer *tracer,
                     struct error *err);
