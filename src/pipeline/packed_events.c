// An event is told as it differs from the last one on its track, or on a track with the same low
// bits. Mostly that takes one word. Otherwise it is all the differences, without their leading zero
// bytes; and so are the words of the details.
#include "pipeline/packed_events.h"

#include "base/cursor.h"

enum { WORD = sizeof(uint64_t), REST_WORDS = EVENT_REST_SIZE / WORD };

// Both forms start with a bit that is set in the short one, and the low bits of the track.
enum { SLOT_AT = 1, SLOT_BITS = 4, SLOTS = 1 << SLOT_BITS };

// The rest of the short form.
enum { KIND_BITS = 4, FLAG_BITS = 4, SIZE_BITS = 7, CLASS_BITS = 16, DELAY_BITS = 28 };
enum {
    KIND_AT = SLOT_AT + SLOT_BITS,
    FLAGS_AT = KIND_AT + KIND_BITS,
    SIZE_AT = FLAGS_AT + FLAG_BITS,
    CLASS_AT = SIZE_AT + SIZE_BITS,
    DELAY_AT = CLASS_AT + CLASS_BITS,
};
_Static_assert(EVENT_KINDS <= 1 << KIND_BITS && DELAY_AT + DELAY_BITS == 64, "they fill a word");

// The head of the long form goes on with the length of each word.
enum { LENGTHS_AT = SLOT_AT + SLOT_BITS, LENGTH_BITS = 4, LONG_HEAD_SIZE = sizeof(uint32_t) };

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
                                      const struct event **lasts) {
    uint32_t slot = event->track % SLOTS;
    const struct event *last = lasts[slot];
    lasts[slot] = event;
    if (is_short(event, last)) {
        store_le64(at, 1 | slot << SLOT_AT | event->kind << KIND_AT | event->flags << FLAGS_AT |
                           event->details_size / WORD << SIZE_AT |
                           (uint64_t)event->class << CLASS_AT |
                           ((uint64_t)event->ts - last->ts) << DELAY_AT);
        return at + WORD;
    }
    char *start = at;
    at += LONG_HEAD_SIZE;
    uint32_t head = slot << SLOT_AT | pack_word(&at, event->ts ^ last->ts) << LENGTHS_AT;
#pragma GCC unroll 4
    for (size_t i = 0; i < REST_WORDS; i++) {
        uint64_t change =
            load_le64(event_rest(event) + i * WORD) ^ load_le64(event_rest(last) + i * WORD);
        head |= pack_word(&at, change) << (LENGTHS_AT + (i + 1) * LENGTH_BITS);
    }
    memcpy(start, &(uint32_t){htole32(head)}, LONG_HEAD_SIZE);
    return at;
}

static ALWAYS_INLINE const char *unpack_event(const char *at, struct event *event,
                                              const struct event **lasts) {
    uint64_t word = load_le64(at);
    const struct event *last = lasts[low_bits(word >> SLOT_AT, SLOT_BITS)];
    lasts[low_bits(word >> SLOT_AT, SLOT_BITS)] = event;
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
    at += LONG_HEAD_SIZE;
    event->ts = (int64_t)(last->ts ^ unpack_word(&at, low_bits(word >> LENGTHS_AT, LENGTH_BITS)));
#pragma GCC unroll 4
    for (size_t i = 0; i < REST_WORDS; i++) {
        uint64_t change =
            unpack_word(&at, low_bits(word >> (LENGTHS_AT + (i + 1) * LENGTH_BITS), LENGTH_BITS));
        store_le64(event_rest(event) + i * WORD, load_le64(event_rest(last) + i * WORD) ^ change);
    }
    return at;
}

static const struct event NO_EVENT;

static NOINLINE char *pack_events(char *at, const struct event *events, size_t count) {
    const struct event *lasts[SLOTS] = {[0 ... SLOTS - 1] = &NO_EVENT};
    for (const struct event *event = events; event < events + count; event++)
        at = pack_event(at, event, lasts);
    return at;
}

static NOINLINE const char *unpack_events(const char *at, struct event *events, size_t count,
                                          const char *details) {
    const struct event *lasts[SLOTS] = {[0 ... SLOTS - 1] = &NO_EVENT};

    for (struct event *event = events; event < events + count; event++) {
        at = unpack_event(at, event, lasts);
        event->details = (const struct detail *)details;
        details += event->details_size;
    }
    return at;
}

static char *pack_words(char *at, const char *words, size_t count) {
    uint8_t *lengths = (uint8_t *)at;
    at += count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        lengths[i] = pack_word(&at, load_le64(words + i * WORD));
    return at;
}

static const char *unpack_words(const char *at, char *words, size_t count) {
    const uint8_t *lengths = (const uint8_t *)at;
    at += count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        store_le64(words + i * WORD, unpack_word(&at, lengths[i]));
    return at;
}

// A packed batch is this, its events and then their details.
struct batch_head {
    uint32_t events, detail_words;
};

// An event takes less room than it does unpacked, and a word at most a byte more.
size_t packed_batch_room(const struct batch *batch) {
    return sizeof(struct batch_head) + batch->events.count * sizeof(struct event) +
           batch->details.count / WORD * (WORD + 1) + PACKED_SLACK;
}

char *pack_batch(char *at, const struct batch *batch) {
    struct batch_head head = {batch->events.count, batch->details.count / WORD};
    at = pack_events(mempcpy(at, &head, sizeof head), batch->events.at, head.events);
    return pack_words(at, batch->details.at, head.detail_words);
}

void unpack_batch(const char *packed, struct batch *out) {
    struct batch_head head;
    memcpy(&head, packed, sizeof head);
    char *details = buffer_extend(&out->details, (size_t)head.detail_words * WORD);
    vec_reserve(&out->events, head.events);
    out->events.count = head.events;
    unpack_words(unpack_events(packed + sizeof head, out->events.at, head.events, details), details,
                 head.detail_words);
}
