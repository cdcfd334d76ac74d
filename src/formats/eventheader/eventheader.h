// eventheader.h: decodes the self-describing events that programs write through Linux's
// user_events. They reach weft inside tracepoint samples, so this is a part of such formats.
#pragma once

#include "model/stream.h"

// A tracepoint holds such events if this is its first field after the common ones.
#define EVENTHEADER_FIRST_FIELD "eventheader_flags"

struct eventheader_decoder;

// `request` outlives the decoder.
struct eventheader_decoder *eventheader_open(const struct read_request *request);
// Takes a tracepoint's name without its system, and gives its number for eventheader_decode.
uint32_t eventheader_add_tracepoint(struct eventheader_decoder *decoder, struct text name);
// Gives the last event of `out`, a raw instant with no details yet, its class and details. `bytes`
// start at that first field. If they are damaged it returns the cause, and the caller cancels the
// event; otherwise NULL.
const char *eventheader_decode(struct eventheader_decoder *decoder, uint32_t tracepoint,
                               struct text bytes, struct batch *out);
void eventheader_close(struct eventheader_decoder *decoder);
