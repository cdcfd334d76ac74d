// chunk.h: adds records to mapped memory so that it is valid FXT at every instant.
//
// Filler covers all that is unused. A record's body goes inside the filler, new filler goes after
// it, and only then does its head replace the old filler's. One filler covers at most
// FXT_MAX_WORDS, so a larger chunk is a row of blocks, which records do not cross.
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "libweft/system.h"
#include "wire/recording.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are stored in native order");

#define WORDS_OF(type) (sizeof(type) / FXT_WORD)

enum {
    PLAIN_EVENT_WORDS = 2, // a head and a time
    PREFETCH_WORDS = 128,
};

// Zeroed, it has no room.
struct chunk {
    uint64_t *at, *block_end; // the filler that the next record replaces
    uint64_t *start, *end;
};

// Covers memory with filler, and gives a chunk that starts there and has no metadata record.
struct chunk weft_chunk_blank(uint64_t *start, size_t words);

// Has readers pass over so many words, whatever they hold.
void weft_chunk_void(uint64_t *start, size_t words);

// Makes memory of any content an empty chunk with this sequence number.
struct chunk weft_chunk_open(uint64_t *start, size_t words, uint64_t sequence);

// Goes on to the next block if this one has no room for so many words and that one has.
bool weft_chunk_find_room(struct chunk *chunk, size_t words);

static inline bool chunk_has_room(const struct chunk *chunk, size_t words) {
    return (uintptr_t)chunk->block_end - (uintptr_t)chunk->at > words * FXT_WORD; // filler follows
}

static inline void chunk_close(struct chunk *chunk) {
    chunk->at = chunk->block_end = chunk->end;
}

static inline _Atomic uint64_t *shared_word(uint64_t *word) {
    return (_Atomic uint64_t *)word;
}

static inline void publish_word(uint64_t *word, uint64_t value) {
    atomic_store_explicit(shared_word(word), value, memory_order_release);
}

// Where the body of the next record goes.
static inline uint64_t *chunk_body(const struct chunk *chunk) {
    return chunk->at + 1;
}

// Publishes the record whose body reaches up to `end`. Its size is added to `head`.
static inline void chunk_publish(struct chunk *chunk, uint64_t head, uint64_t *end) {
    uint64_t *record = chunk->at;
    *end = fxt_filler((size_t)(chunk->block_end - end));
    chunk->at = end;
    publish_word(record, head | bits_put(FXT_WORDS, (uint64_t)(end - record)));
}

// A plain event and the filler after it fit at any address below this one.
static inline uintptr_t chunk_plain_limit(const struct chunk *chunk) {
    return chunk->block_end ? (uintptr_t)(chunk->block_end - PLAIN_EVENT_WORDS) : 0;
}

// As chunk_publish, in the fewest instructions. `spare` is the bytes from `at` to the plain limit.
static inline void chunk_publish_plain(struct chunk *chunk, uint64_t *at, uintptr_t spare,
                                       uint64_t head, uint64_t time) {
    __builtin_prefetch(at + PREFETCH_WORDS, 1); // the processor's own stops at the end of a page
    at[1] = time;
    at[PLAIN_EVENT_WORDS] = fxt_filler(0) + spare * (bits_put(FXT_WORDS, 1) / FXT_WORD);
    publish_word(at, head);
    chunk->at = at + PLAIN_EVENT_WORDS;
}

// Publishes a metadata record whose data after the tag reaches up to `end`.
static inline void chunk_publish_meta(struct chunk *chunk, uint64_t tag, uint64_t *end) {
    chunk->at[1] = META_NAME;
    chunk->at[2] = tag;
    chunk_publish(chunk, meta_head((size_t)(end - chunk->at)), end);
}

static inline uint64_t inline_ref(size_t length) {
    return length > 0 ? FXT_INLINE | length : 0;
}
