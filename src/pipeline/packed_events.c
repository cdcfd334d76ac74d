// An event that is on the track of the one before it, and soon after, is one word. Any other is its
// differences from that one, without their leading zero bytes; and so are the words of the details.
#include "pipeline/packed_events.h"

#include "base/cursor.h"

enum { WORD = sizeof(uint64_t), REST_WORDS = EVENT_REST_SIZE / WORD };

struct counts {
    uint32_t events, detail_words;
};

// The parts of the short form, from its lowest bit, which is set.
enum { KIND_BITS = 4, FLAG_BITS = 4, SIZE_BITS = 9, CLASS_BITS = 18, DELAY_BITS = 28 };
enum {
    KIND_AT = 1,
    FLAGS_AT = KIND_AT + KIND_BITS,
    SIZE_AT = FLAGS_AT + FLAG_BITS,
    CLASS_AT = SIZE_AT + SIZE_BITS,
    DELAY_AT = CLASS_AT + CLASS_BITS,
};
_Static_assert(EVENT_KINDS <= 1 << KIND_BITS && DELAY_AT + DELAY_BITS == 64, "they fill a word");

// The long form starts with the length of each word, after that bit.
enum { LENGTH_BITS = 4, LENGTHS_SIZE = 3 };

static inline uint32_t low_bits(uint64_t word, unsigned count) {
    return word & ((1u << count) - 1);
}

static ALWAYS_INLINE unsigned pack_word(char **at, uint64_t word) {
    size_t length = (size_t)(__builtin_clzll(word | 1) ^ 63) / 8 + (word != 0);
    store_le64(*at, word);
    *at += length;
    return length;
}

static ALWAYS_INLINE uint64_t unpack_word(const char **at, unsigned length) {
    static const uint64_t MASKS[1 << LENGTH_BITS] = {
        0,          0xff,         0xffff,         0xffffff,
        0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
        UINT64_MAX};
    uint64_t word = load_le64(*at) & MASKS[length];
    *at += length;
    return word;
}

static ALWAYS_INLINE bool is_short(const struct event *event, const struct event *last) {
    return !((event->key ^ last->key) | (event->track ^ last->track) |
             (event->thread ^ last->thread) | (uint32_t)(event->cpu ^ last->cpu) | event->subtype |
             event->flags >> FLAG_BITS | event->details_size / WORD >> SIZE_BITS |
             event->class >> CLASS_BITS | ((uint64_t)event->ts - last->ts) >> DELAY_BITS);
}

static ALWAYS_INLINE char *pack_event(char *at, const struct event *event,
                                      const struct event *last) {
    if (is_short(event, last)) {
        store_le64(at, 1 | event->kind << KIND_AT | event->flags << FLAGS_AT |
                           event->details_size / WORD << SIZE_AT |
                           (uint64_t)event->class << CLASS_AT |
                           ((uint64_t)event->ts - last->ts) << DELAY_AT);
        return at + WORD;
    }
    char *start = at;
    at += LENGTHS_SIZE;
    uint32_t lengths = pack_word(&at, event->ts ^ last->ts) << 1;
#pragma GCC unroll 4
    for (size_t i = 0; i < REST_WORDS; i++) {
        uint64_t change =
            load_le64(event_rest(event) + i * WORD) ^ load_le64(event_rest(last) + i * WORD);
        lengths |= pack_word(&at, change) << (1 + (i + 1) * LENGTH_BITS);
    }
    for (size_t i = 0; i < LENGTHS_SIZE; i++)
        start[i] = (char)(lengths >> 8 * i);
    return at;
}

static ALWAYS_INLINE const char *unpack_event(const char *at, struct event *event,
                                              const struct event *last) {
    uint64_t word = load_le64(at);
    if (word & 1) {
        *event = (struct event){(int64_t)(last->ts + (word >> DELAY_AT)),
                                .key = last->key,
                                .kind = low_bits(word >> KIND_AT, KIND_BITS),
                                .flags = low_bits(word >> FLAGS_AT, FLAG_BITS),
                                .cpu = last->cpu,
                                .class = low_bits(word >> CLASS_AT, CLASS_BITS),
                                .details_size = low_bits(word >> SIZE_AT, SIZE_BITS) * WORD,
                                .track = last->track,
                                .thread = last->thread};
        return at + WORD;
    }
    at += LENGTHS_SIZE;
    event->ts = (int64_t)(last->ts ^ unpack_word(&at, low_bits(word >> 1, LENGTH_BITS)));
#pragma GCC unroll 4
    for (size_t i = 0; i < REST_WORDS; i++) {
        uint64_t change =
            unpack_word(&at, low_bits(word >> (1 + (i + 1) * LENGTH_BITS), LENGTH_BITS));
        store_le64(event_rest(event) + i * WORD, load_le64(event_rest(last) + i * WORD) ^ change);
    }
    return at;
}

static const struct event NO_EVENT;

size_t packed_size_at_most(const struct batch *batch) {
    return sizeof(struct counts) + batch->events.count * sizeof(struct event) +
           batch->details.count + batch->details.count / WORD + WORD;
}

char *pack_batch(char *at, const struct batch *batch) {
    struct counts counts = {batch->events.count, batch->details.count / WORD};
    at = mempcpy(at, &counts, sizeof counts);
    const struct event *last = &NO_EVENT, *event = batch->events.at, *end = event + counts.events;
    for (; event < end; last = event++)
        at = pack_event(at, event, last);
    const char *details = batch->details.at;
    uint8_t *lengths = (uint8_t *)at;
    at += counts.detail_words;
#pragma GCC unroll 4
    for (size_t i = 0; i < counts.detail_words; i++)
        lengths[i] = pack_word(&at, load_le64(details + i * WORD));
    return at;
}

void unpack_batch(const char *at, struct batch *out) {
    struct counts counts;
    memcpy(&counts, at, sizeof counts);
    at += sizeof counts;
    char *const details = buffer_extend(&out->details, (size_t)counts.detail_words * WORD);
    vec_reserve(&out->events, counts.events);
    out->events.count = counts.events;
    const char *next = details;
    const struct event *last = &NO_EVENT;
    for (struct event *event = out->events.at, *end = event + counts.events; event < end;
         last = event++) {
        at = unpack_event(at, event, last);
        event->details = (const struct detail *)next;
        next += event->details_size;
    }
    const uint8_t *lengths = (const uint8_t *)at;
    at += counts.detail_words;
#pragma GCC unroll 4
    for (size_t i = 0; i < counts.detail_words; i++)
        store_le64(details + i * WORD, unpack_word(&at, lengths[i]));
}
