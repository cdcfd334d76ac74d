// live_reader.h: follows a growing recording or a ring, with no help from its recorder.
//
// It decodes what is new in each chunk (live_chunks.h), and counts what a ring has overwritten or a
// truncation has taken first. It ends when the recorder has gone, or another run has the file.
#pragma once

#include "formats/fxt/decoder.h"

struct live_reader;

// The decoder has read the file's header, and outlives the reader. Gives NULL for a file that is
// at rest, and so needs no following.
struct live_reader *live_reader_open(struct fxt_decoder *decoder);
// As a reader that follows its input does (stream.h).
bool live_reader_read(struct live_reader *reader, struct batch *out, struct error *err);
// Takes NULL.
void live_reader_close(struct live_reader *reader);
