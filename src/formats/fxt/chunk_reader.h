// chunk_reader.h: decodes the chunks of a recording on workers.
//
// A chunk defines all that it uses, and restates the spans that are open. So a worker decodes it on
// the guess that it follows its writer's last chunk, and the reader checks that in order. After a
// gap, or with damage, the reader's own decoder takes the chunk, which knows what came before.
#pragma once

#include "base/pieces.h"
#include "formats/fxt/chunks.h"

// A zeroed one is ready for chunk_reader_start.
struct chunk_reader {
    struct chunks chunks;

    // The rest is private.
    struct fxt_decoder *decoder;
    struct pieces pieces;
    size_t cut, taken;
    bool has_watermarks, may_skim;
    struct text rest; // of the chunk that `decoder` has in hand
    uint64_t rest_offset;
};

// The decoder has read the file's header, and `chunks` have been found.
void chunk_reader_start(struct chunk_reader *reader, struct fxt_decoder *decoder);
void chunk_reader_read(struct chunk_reader *reader, struct batch *out);
void chunk_reader_deinit(struct chunk_reader *reader);
