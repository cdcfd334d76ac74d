// formats.h: the table of formats. Detection, --help and the tests all walk it.
#pragma once

#include "model/stream.h"

// In the order in which they are probed, up to a NULL.
extern const struct format *const FORMATS[];

// The format whose traces are folders of streams that can be read only with a file of metadata.
struct bundled_format {
    const struct format *format;
    const char *metadata_name;
    const char *const *subfolders; // into which its tracers split one trace; up to a NULL
    const char *advice;            // for a binary file that is of no known kind
};
extern const struct bundled_format BUNDLED;

// These give NULL if there is no such format.
const struct format *format_of_content(struct text head);
// The same for what has come of a live input. NULL also while that is too little.
const struct format *format_of_first_bytes(struct text head);
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);

// What to tell of a file that is in none.
void explain_no_format(struct buffer *out, struct text head);

// Their names, joined by commas.
enum format_use { FOR_READING, FOR_WRITING, FORMAT_USES };
// With commas between.
const char *format_names(enum format_use use);
