// trace.h: what the reader of files and the one that follows both make of a trace's metadata.
#pragma once

#include "formats/ctf/stream.h"

// NULL if the metadata cannot be used. `earlier` is NULL, or is what the same file gave before.
struct ctf_program *ctf_load_program(struct catalog *catalog, struct unpacked_archive *archive,
                                     const char *path, uint32_t source,
                                     const struct ctf_program *earlier, struct error *err);
void ctf_free_program(struct ctf_program *program);

// `first` is the trace's first part.
uint32_t ctf_add_source(struct catalog *catalog, const struct bundle_part *first);
// Puts what the metadata says in the program's source, and in the facts.
void ctf_describe_source(const struct ctf_program *program);

// A stream of just this file, with a new track.
struct ctf_stream ctf_stream_of(const struct ctf_file *file, struct wrap_period wrap);

static inline bool ctf_is_lttng(const struct ctf_program *program) {
    const struct catalog *catalog = program->metadata.catalog;
    return text_starts_with(catalog_text(catalog, catalog->sources.at[program->source].tracer),
                            "lttng");
}
