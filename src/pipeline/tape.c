// A stretch of events is a header, the words of the events, and the words of their details. Each
// word of an event is kept as its difference from the event before, so most of its bytes are zeros.
#include "pipeline/tape.h"

#include "base/cursor.h"
#include "base/pieces.h"

#define BLOCK_SIZE (512 * KIB) // unpacked; worth a task, and fits in the CPU's cache

enum { WORD = sizeof(uint64_t), REST_WORDS = EVENT_REST_SIZE / WORD };
enum { SIZE_BITS = 4, SIZE_MASK = (1 << SIZE_BITS) - 1 };
enum { EVENT_SIZES = 3 }; // bytes that hold the sizes of an event's words

struct stretch {
    uint32_t events, detail_words;
};

// Words with their leading zero bytes left out. These may touch a word past what they use.

static ALWAYS_INLINE unsigned pack_word(char **at, uint64_t word) {
    size_t size = (size_t)(__builtin_clzll(word | 1) ^ 63) / 8 + (word != 0);
    store_le64(*at, word);
    *at += size;
    return size;
}

static ALWAYS_INLINE uint64_t unpack_word(const char **at, unsigned size) {
    static const uint64_t MASKS[SIZE_MASK + 1] = {
        0,          0xff,         0xffff,         0xffffff,
        0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
        UINT64_MAX};
    uint64_t word = load_le64(*at) & MASKS[size];
    *at += size;
    return word;
}

// Adding.

// Gives the size of their details. It is done apart from the packing, to keep both in registers.
static NOINLINE size_t check_promises(struct tape *tape, const struct event *events, size_t count) {
    bool is_untidy = false, has_links = false;
    size_t details_size = 0;
    for (const struct event *event = events; event < events + count; event++) {
        uint32_t track = event_shares_track(event) ? 0 : event->track;
        uint64_t *last = vec_slot(&tape->last_times, track), ts = (uint64_t)event->ts - INT64_MIN;
        is_untidy |= ((ts < *last) & (track != 0)) | (event->kind == EVENT_COMPLETE);
        *last = ts;
        has_links |= (event->kind == EVENT_FLOW) | ((event->flags & EVENT_HAS_FLOWS) != 0);
        if (event->details_size > sizeof(struct span_ids))
            has_links |= event->details->field == FIELD_IDS;
        details_size += event->details_size;
    }
    tape->broken |= (is_untidy ? PROMISE_TRACK_ORDER : 0) | (has_links ? PROMISE_NO_LINKS : 0);
    return details_size;
}

static NOINLINE char *pack_events(char *at, const struct event *events, size_t count) {
    uint64_t last_ts = 0, last[REST_WORDS] = {0};
    for (const struct event *event = events; event < events + count; event++) {
        uint64_t words[REST_WORDS];
        memcpy(words, event_rest(event), sizeof words);
        char *head = at;
        at += EVENT_SIZES;
        uint32_t sizes = pack_word(&at, event->ts ^ last_ts);
        last_ts = event->ts;
#pragma GCC unroll 4
        for (unsigned i = 0; i < REST_WORDS; i++) {
            sizes |= pack_word(&at, words[i] ^ last[i]) << (i + 1) * SIZE_BITS;
            last[i] = words[i];
        }
        for (unsigned i = 0; i < EVENT_SIZES; i++)
            head[i] = (char)(sizes >> 8 * i);
    }
    return at;
}

// Few words of details are 0, so it is not worth a test to leave out their last byte too.
static ALWAYS_INLINE char *pack_words(char *at, uint8_t **sizes, const char *from,
                                      const char *end) {
    uint8_t *size = *sizes;
    for (; from != end; from += WORD) {
        uint64_t word = load_le64(from);
        size_t used = (size_t)(__builtin_clzll(word | 1) ^ 63) / 8 + 1;
        store_le64(at, word);
        at += used;
        *size++ = used;
    }
    *sizes = size;
    return at;
}

// The details of neighbours mostly follow each other, and are then packed in one go.
static NOINLINE char *pack_details(char *at, const struct event *events, size_t count,
                                   size_t words) {
    uint8_t *sizes = (uint8_t *)at;
    at += words;
    const char *start = NULL, *end = NULL;
    for (const struct event *event = events; event < events + count; event++) {
        if (unlikely((event->details_size != 0) & ((const char *)event->details != end))) {
            at = pack_words(at, &sizes, start, end);
            start = end = (const char *)event->details;
        }
        end = (const char *)((uintptr_t)end + event->details_size);
    }
    return pack_words(at, &sizes, start, end);
}

static void add_stretch(struct tape *tape, const struct event *events, size_t count) {
    struct stretch stretch = {count, check_promises(tape, events, count) / WORD};
    size_t size = count * sizeof *events + (size_t)stretch.detail_words * WORD;
    size_t room = sizeof stretch + size + stretch.detail_words + WORD;
    char *start = spool_extend(&tape->spool, room);
    char *at = pack_events(mempcpy(start, &stretch, sizeof stretch), events, count);
    if (stretch.detail_words)
        at = pack_details(at, events, count, stretch.detail_words);
    spool_shorten(&tape->spool, start + room - at);
    if (tape->block_ends.count == 0 || tape->block_size >= BLOCK_SIZE) {
        (void)vec_add(&tape->block_ends);
        tape->block_size = 0;
    }
    *vec_last(&tape->block_ends) = spool_size(&tape->spool);
    tape->block_size += size;
}

void tape_add(struct tape *tape, const struct batch *batch) {
    for (size_t done = 0; done < batch->events.count; done += BATCH_EVENTS)
        add_stretch(tape, batch->events.at + done, MIN(batch->events.count - done, BATCH_EVENTS));
}

void tape_deinit(struct tape *tape) {
    spool_deinit(&tape->spool);
    vec_deinit(&tape->block_ends);
    vec_deinit(&tape->last_times);
    *tape = (struct tape){0};
}

// Playing.

struct tape_block {
    const struct spool *spool;
    uint64_t start, end;
    struct buffer packed;
    struct batch batch;
    struct error err;
};

struct player {
    struct reader reader;
    struct tape *tape;
    struct pieces blocks;
    size_t next;
};

static const char *unpack_events(const char *at, struct event *events, size_t count,
                                 const char *details) {
    uint64_t ts = 0, words[REST_WORDS] = {0};
    for (struct event *event = events; event < events + count; event++) {
        uint32_t sizes = load_le32(at);
        at += EVENT_SIZES;
        event->ts = (int64_t)(ts ^= unpack_word(&at, sizes & SIZE_MASK));
#pragma GCC unroll 4
        for (unsigned i = 0; i < REST_WORDS; i++) {
            words[i] ^= unpack_word(&at, sizes >> (i + 1) * SIZE_BITS & SIZE_MASK);
            memcpy((char *)event_rest(event) + (size_t)i * WORD, &words[i], WORD);
        }
        event->details = (const struct detail *)details;
        details += event->details_size;
    }
    return at;
}

static const char *unpack_stretch(const char *at, struct batch *out) {
    struct stretch stretch;
    memcpy(&stretch, at, sizeof stretch);
    size_t details_size = (size_t)stretch.detail_words * WORD;
    if (out->details.capacity - out->details.count <= details_size)
        batch_grow_details(out, details_size);
    char *details = buffer_extend(&out->details, details_size);
    vec_reserve(&out->events, out->events.count + stretch.events);
    at = unpack_events(at + sizeof stretch, out->events.at + out->events.count, stretch.events,
                       details);
    out->events.count += stretch.events;
    const uint8_t *sizes = (const uint8_t *)at;
    at += stretch.detail_words;
    for (size_t i = 0; i < stretch.detail_words; i++)
        store_le64(details + i * WORD, unpack_word(&at, sizes[i]));
    return at;
}

static void unpack_block(void *piece) {
    struct tape_block *block = piece;
    size_t size = block->end - block->start;
    char *packed = buffer_room(&block->packed, size + WORD);
    batch_clear(&block->batch);
    if (spool_read_settled(block->spool, packed, size, block->start, &block->err))
        for (const char *at = packed; at < packed + size;)
            at = unpack_stretch(at, &block->batch);
}

static bool choose_block(void *player, void *piece) {
    struct player *p = player;
    struct tape_block *block = piece;
    if (p->next == p->tape->block_ends.count)
        return false;
    block->spool = &p->tape->spool;
    block->start = p->next ? p->tape->block_ends.at[p->next - 1] : 0;
    block->end = p->tape->block_ends.at[p->next++];
    return true;
}

static void tape_block_deinit(void *piece) {
    struct tape_block *block = piece;
    buffer_deinit(&block->packed);
    batch_deinit(&block->batch);
}

static bool player_read(struct reader *reader, struct batch *out, struct error *err) {
    struct player *p = (struct player *)reader;
    struct tape_block *block = pieces_next(&p->blocks);
    if (!block)
        return true;
    batch_swap(out, &block->batch);
    out->promises = (PROMISE_TRACK_ORDER | PROMISE_NO_LINKS) & ~p->tape->broken;
    return !block->err.failed || fail_as(err, &block->err);
}

static void player_close(struct reader *reader) {
    pieces_deinit(&((struct player *)reader)->blocks);
    free(reader);
}

struct reader *tape_play(struct tape *tape) {
    static const struct piece_steps STEPS = {sizeof(struct tape_block), choose_block, unpack_block,
                                             tape_block_deinit};
    struct player *p = NEW(struct player);
    *p = (struct player){{player_read, player_close}, tape, {&STEPS, p}};
    spool_settle(&tape->spool);
    return &p->reader;
}

// Recording.

struct recorder {
    struct reader reader;
    struct reader *from;
    struct tape *tape;
};

static bool recorder_read(struct reader *reader, struct batch *out, struct error *err) {
    struct recorder *r = (struct recorder *)reader;
    if (!reader_next(r->from, out, err))
        return false;
    tape_add(r->tape, out);
    return true;
}

static void recorder_close(struct reader *reader) {
    free(reader);
}

struct reader *tape_record(struct tape *tape, struct reader *from) {
    struct recorder *r = NEW(struct recorder);
    *r = (struct recorder){{recorder_read, recorder_close}, from, tape};
    return &r->reader;
}
