// encoding.h: tells how a file's text is encoded, and makes UTF-8 of it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum encoding { ENCODING_UTF8, ENCODING_UTF16_LE, ENCODING_UTF16_BE };
enum { ENCODING_HEAD_SIZE = 3 }; // what it takes to tell them apart

// Of text that starts with ASCII, or with a byte order mark, which it takes off.
enum encoding take_encoding(struct text *head);
// Moves `bytes` to `out`. Unless they are the `last` of the text, it leaves a character that is not
// whole. A lone surrogate becomes U+FFFD. It fails only if the C library lacks the encoding.
bool take_as_utf8(struct buffer *out, struct text *bytes, enum encoding encoding, bool last,
                  struct error *err);
