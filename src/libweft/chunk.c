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

enum { CHUNK_META_WORDS = WORDS_OF(struct meta_chunk) };

void weft_chunk_void(uint64_t *start, size_t words) {
    struct meta_chunk *meta = (struct meta_chunk *)start;
    publish_word(&meta->sequence, 0);
    publish_word(&meta->closed, 0);
    publish_word(&meta->size, words * FXT_WORD);
    meta->name = META_NAME;
    meta->tag = META_CHUNK;
    publish_word(start, meta_head(CHUNK_META_WORDS));
}

struct chunk weft_chunk_open(uint64_t *start, size_t words, uint64_t sequence) {
    // Whoever sees any of the new content must see the old sequence number gone.
    weft_chunk_void(start, words);
    __sync_synchronize();
    struct chunk chunk = weft_chunk_blank(start + CHUNK_META_WORDS, words - CHUNK_META_WORDS);
    chunk.start = start;
    publish_word(&((struct meta_chunk *)start)->sequence, sequence);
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
