#include "libweft/chunk.h"

static size_t block_words(const uint64_t *block, const uint64_t *end) {
    return MIN((size_t)(end - block), FXT_MAX_WORDS);
}

struct chunk weft_chunk_blank(uint64_t *start, size_t words) {
    uint64_t *end = start + words;
    for (uint64_t *block = start; block < end; block += block_words(block, end))
        publish_word(block, fxt_filler(block_words(block, end)));
    return (struct chunk){start, start + block_words(start, end), start, end};
}

struct chunk weft_chunk_open(uint64_t *start, size_t words, uint64_t sequence) {
    enum { META_WORDS = WORDS_OF(struct meta_chunk) };
    // Whoever sees any of the new content must see the old metadata record gone.
    publish_word(start, fxt_filler(META_WORDS));
    __sync_synchronize();
    struct chunk chunk = weft_chunk_blank(start + META_WORDS, words - META_WORDS);
    chunk.start = start;
    struct meta_chunk *meta = (struct meta_chunk *)start;
    meta->name = META_NAME;
    meta->tag = META_CHUNK;
    meta->sequence = sequence;
    publish_word(start, meta_head(META_WORDS));
    return chunk;
}

bool weft_chunk_find_room(struct chunk *chunk, size_t words) {
    if (chunk_has_room(chunk, words))
        return true;
    if (chunk->block_end == chunk->end || block_words(chunk->block_end, chunk->end) <= words)
        return false;
    chunk->at = chunk->block_end;
    chunk->block_end += block_words(chunk->at, chunk->end);
    return true;
}
