// text_file.h: reads a small file that a person wrote, however their editor saved it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// "-" is the standard input.
bool read_small_file(const char *path, struct buffer *bytes, struct error *err);
// Gives UTF-8 with no byte order mark, from that or from UTF-16, and makes a line feed of a lone
// carriage return.
void decode_text_file(struct text bytes, struct buffer *text);
// Does both.
bool read_text_file(const char *path, struct buffer *text, struct error *err);
