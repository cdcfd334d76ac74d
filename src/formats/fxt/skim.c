#include "formats/fxt/skim.h"

#include "formats/fxt/decoder.h"

enum { START_SIZE = 2 * FXT_WORD }; // an event's head and time

static ALWAYS_INLINE bool states_id(const char *arg, const char *end) {
    for (uint64_t head; arg < end; arg += MAX(bits_get(FXT_WORDS, head), 1) * FXT_WORD)
        if (bits_get(FXT_ARG_NAME, head = load_le64(arg)) == RESERVED_ID)
            return true;
    return false;
}

// These are unmatched for good: a segment starts, or the chunk ends.
static void keep_open(struct skim *s) {
    vec_each (begin, &s->open)
        *vec_add(&s->kept) = *begin;
    s->open.count = 0;
}

// False if it needs the whole chunk. Until the end, `passed` counts from the chunk's start.
static NOINLINE bool take_other(struct skim *s, struct kept_record record) {
    uint64_t head = load_le64(record.record.at);
    unsigned type = bits_get(FXT_TYPE, head), kind = bits_get(FXT_EVENT_KIND, head);
    if (type == FXT_EVENT && (kind == FXT_COMPLETE || kind >= FXT_FLOW_BEGIN))
        return false;
    if (meta_tag_of(record.record) == META_SEGMENT)
        keep_open(s);
    if (type != FXT_LOG && !(type == FXT_EVENT && kind <= FXT_COUNTER))
        *vec_add(&s->kept) = record;
    return true;
}

static bool walk(struct skim *s, struct text chunk, struct time_range *times) {
    struct time_range seen = NO_TIME_RANGE;
    uint64_t begins = 0;
    for (const char *at = chunk.at, *end = at + chunk.size; at < end;) {
        uint64_t head = end - at >= FXT_WORD ? load_le64(at) : 0;
        struct kept_record record = {{at, bits_get(FXT_WORDS, head) * FXT_WORD}, begins};
        unsigned type = bits_get(FXT_TYPE, head), kind = bits_get(FXT_EVENT_KIND, head);
        bool is_timed = type == FXT_EVENT || type == FXT_LOG;
        if (record.record.size < (is_timed ? START_SIZE : FXT_WORD) ||
            record.record.size > (size_t)(end - at))
            return false;
        if (likely(is_timed)) {
            int64_t ts = (int64_t)load_le64(at + FXT_WORD);
            seen = (struct time_range){MIN(seen.start, ts), MAX(seen.end, ts)};
        }
        if (type == FXT_EVENT && kind == FXT_BEGIN) {
            *vec_add(&s->open) = record;
            begins += !states_id(at + START_SIZE, at + record.record.size);
        } else if (type == FXT_EVENT && kind == FXT_END && s->open.count) {
            s->open.count--;
        } else if (!take_other(s, record)) {
            return false;
        }
        at += record.record.size;
    }
    keep_open(s);
    *times = seen;
    return true;
}

static int by_place(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct kept_record *a = a_, *b = b_;
    return COMPARE(a->record.at, b->record.at);
}

bool skim_chunk(struct skim *s, struct text chunk, struct time_range wanted) {
    struct time_range times;
    s->kept.count = s->open.count = 0;
    if (!walk(s, chunk, &times) || times.start < 0 ||
        (times.end >= wanted.start && times.start <= wanted.end))
        return false;
    vec_sort(&s->kept, by_place, NULL);
    uint64_t counted = 0;
    vec_each (kept, &s->kept) {
        uint64_t head = load_le64(kept->record.at), before = kept->passed;
        kept->passed -= counted;
        counted =
            before +
            (bits_get(FXT_TYPE, head) == FXT_EVENT && bits_get(FXT_EVENT_KIND, head) == FXT_BEGIN &&
             !states_id(kept->record.at + START_SIZE, kept->record.at + kept->record.size));
    }
    return true;
}

void skim_deinit(struct skim *s) {
    vec_deinit(&s->kept);
    vec_deinit(&s->open);
}
