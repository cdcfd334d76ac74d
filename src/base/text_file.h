// text_file.h: reads a small file that a person wrote, however their editor saved it.
#pragma once

#include "base/input.h"

// Adds all that is left of an open input.
bool read_small_input(struct input *in, struct buffer *bytes, struct error *err);
// The same as text (input_as_text), in which a lone carriage return becomes a line feed.
bool read_text_input(struct input *in, struct buffer *text, struct error *err);
// "-" is the standard input.
bool read_text_file(const char *path, struct buffer *text, struct error *err);
