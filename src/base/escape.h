// escape.h: a trace's text is any bytes. These write it so that it stays text where it lands.
#pragma once

#include "base/buffer.h"

enum { FIRST_SURROGATE = 0xd800, LAST_SURROGATE = 0xdfff };

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

// The size of the valid UTF-8 sequence that starts `text`, which is not empty; 0 if there is none.
size_t utf8_decode(struct text text, uint32_t *code_point);
void utf8_encode(struct buffer *out, uint32_t code_point);
// The code point of two surrogates, or 0 if they are not a pair.
uint32_t utf16_pair(uint32_t high, uint32_t low);
// For the wide strings of events; a file's text goes through encoding.h. Half a unit is left out.
void utf16_to_utf8(struct buffer *out, struct text text, bool is_big_endian);

// Valid UTF-8 stays as it is, and other bytes are taken for Latin-1.
void escape_as_utf8(struct buffer *out, struct text text);
// For a terminal, on one line: control characters and invalid bytes become escapes, as in C.
void escape_for_terminal(struct buffer *out, struct text text);
// The columns that text from escape_for_terminal takes up.
size_t terminal_width(struct text text);
// A string literal as babeltrace2 writes it, quotes included.
void escape_c_string(struct buffer *out, struct text text);
// A JSON string, quotes included. It is valid UTF-8: other bytes are taken for Latin-1.
void escape_json_string(struct buffer *out, struct text text);
// A JSON number, or for what JSON has no number, the string "inf", "-inf" or "nan".
void escape_json_real(struct buffer *out, double value);
// A field of RFC 4180, in quotes if it needs them.
void escape_csv_field(struct buffer *out, struct text text);
// A cell of a table in GitHub's Markdown, as code, in which nothing is markup or a mention.
void escape_markdown_cell(struct buffer *out, struct text text);
// Whether a spreadsheet would run this cell.
bool looks_like_formula(struct text text);
