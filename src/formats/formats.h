// formats.h: the table of formats. Detection, --help and the tests all walk it.
#pragma once

#include "model/stream.h"

// In the order in which they are probed, up to a NULL.
extern const struct format *const FORMATS[];

// These give NULL if there is no such format.
const struct format *format_of_content(struct text head);
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);

// Their names, joined by commas.
enum format_use { FOR_READING, FOR_WRITING };
void list_formats(struct buffer *out, enum format_use use);
