// text_file.h: reads a small file that a person wrote, however their editor saved it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Gives UTF-8 with no byte order mark, from that or from UTF-16, and makes a line feed of a lone
// carriage return. "-" is the standard input.
bool read_text_file(const char *path, struct buffer *text, struct error *err);
