// symbol_writer.h: ModuleSymbols packets, for a trace that weft writes or one that it adds to.
#pragma once

#include "model/stream.h"

typedef VEC(uint32_t) frame_list;

// A string: the mapping's name as a reader will have it, which puts a slash before a path.
uint32_t perfetto_mapping_path(struct catalog *catalog, const struct mapping *mapping);
// The frames all have symbols. This sorts the list.
void perfetto_write_symbols(struct output *out, struct catalog *catalog, frame_list *frames);
// Copies an open trace, and adds the symbols after its last whole packet. Whatever is cut or
// damaged would swallow them, so it stays behind them.
void perfetto_copy_with_symbols(struct input *in, struct output *out, struct catalog *catalog,
                                frame_list *frames);
