// encode.h: events, sites and names as FXT records. docs/recording-format.md describes them.
//
// Each function adds to a chunk in which the caller has found room. Sizes are in words, and are
// upper bounds. A site's slot has two string indexes, one for the category and one for the name.
#pragma once

#include "libweft/chunk.h"
#include "libweft/names.h"
#include "libweft/session.h"
#include "libweft/span.h"

enum {
    NAME_RECORD_WORDS = 5 + THREAD_NAME_SIZE / FXT_WORD, // head, id, and an argument of three
    SMALLEST_EVENT_LIMIT = 256, // holds any event, once its strings and bytes are cut
};

// What a reader knows without being told, and what makes the process's async ids its own.
struct event_context {
    const struct frame *around; // the innermost open scope
    uint64_t next_id;
    uint64_t async_salt;
};

// Measured once, before room is found for the event.
struct event_size {
    size_t words;
    size_t fixed_words; // the part that is never cut
    uint8_t key_lengths[EVENT_MAX_ARGS];
};

size_t weft_site_words(const struct site *site);
void weft_measure_event(const struct event *event, struct event_size *size);
size_t weft_open_span_words(const struct site *site, const char *name);

void weft_encode_string(struct chunk *chunk, unsigned index, const char *text);
void weft_encode_site(struct chunk *chunk, const struct site *site);
void weft_encode_thread(struct chunk *chunk, uint64_t pid, uint64_t tid);
void weft_encode_thread_name(struct chunk *chunk, uint64_t pid, uint64_t tid, const char *name);
void weft_encode_process_name(struct chunk *chunk, uint64_t pid, const char *name);

// Cuts strings and bytes so as to take at most `size->words`, and counts that in the event.
void weft_encode_event(struct chunk *chunk, struct event *event, const struct event_size *size,
                       const struct event_context *context);

void weft_encode_open_span(struct chunk *chunk, const struct frame *frame, size_t level);
void weft_encode_open_async(struct chunk *chunk, struct async_slot slot, uint64_t async_salt,
                            uint64_t now);

static inline unsigned category_index(const struct site *site) {
    return RESERVED_INDEXES + site->slot;
}

static inline unsigned name_index(const struct site *site) {
    return RESERVED_INDEXES + SITE_SLOTS + site->slot;
}

static inline uint64_t event_head(enum fxt_event kind, uint64_t category, uint64_t name) {
    return FXT_EVENT + bits_put(FXT_EVENT_KIND, kind) +
           bits_put(FXT_EVENT_THREAD, SEGMENT_THREAD_INDEX) +
           bits_put(FXT_EVENT_CATEGORY, category) + bits_put(FXT_EVENT_NAME, name);
}

// Of an event that has only its time.
static inline uint64_t plain_head(enum fxt_event kind, uint64_t category, uint64_t name) {
    return event_head(kind, category, name) + bits_put(FXT_WORDS, PLAIN_EVENT_WORDS);
}
