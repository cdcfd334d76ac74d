// code.h: writes a tracer's C files, and the metadata that describes its packets.
#pragma once

#include "base/error.h"
#include "gen/files.h"

// Fails if an event or a packet's context is too large for any packet.
bool gen_add_source(gen_files *files, const struct gen_tracer *tracer, struct error *err);
void gen_add_headers(gen_files *files, const struct gen_tracer *tracer);
void gen_add_metadata(gen_files *files, const struct gen_tracer *tracer);
