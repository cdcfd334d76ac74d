// base64.h: bytes as the text of RFC 4648.
#pragma once

#include "base/buffer.h"

void base64_encode(struct buffer *out, struct text bytes);
// Takes either alphabet, with or without padding. False at any other character.
bool base64_decode(struct buffer *out, struct text text);
