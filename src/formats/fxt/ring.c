#include "formats/fxt/ring.h"

#include "formats/fxt/decoder.h"

static bool is_after(struct text record, uint64_t time) {
    int64_t ts;
    return fxt_time_of(record, &ts) && (uint64_t)ts > time;
}

bool ring_is_leftover(struct map *oldest_segments, struct text chunk, uint64_t horizon) {
    VEC(struct meta_segment) segments = {0};
    bool is_leftover = true;
    struct cursor c = cursor_over(chunk);
    for (struct text record; (record = fxt_next_record(&c)).size;) {
        is_leftover &= !is_after(record, horizon);
        if (meta_tag_of(record) == META_SEGMENT)
            meta_load(vec_add(&segments), sizeof *segments.at, record);
    }
    const struct meta_segment *last = segments.count ? vec_last(&segments) : NULL;
    is_leftover &= last && map_get(oldest_segments, last->writer, 0) > last->number + 1;
    for (size_t i = segments.count; !is_leftover && i-- > 0;)
        map_put(oldest_segments, segments.at[i].writer, 0, segments.at[i].number);
    vec_deinit(&segments);
    return is_leftover;
}

// `written` is the time of the last META_WRITTEN, or 0.
static void note_record(struct async_prescan *prescan, struct text record, uint64_t *written) {
    uint64_t head = load_le64(record.at);
    unsigned kind = bits_get(FXT_EVENT_KIND, head);
    if (bits_get(FXT_TYPE, head) == FXT_EVENT && record.size > FXT_WORD &&
        (kind == FXT_ASYNC_BEGIN || kind == FXT_ASYNC_END)) {
        uint64_t time = load_le64(record.at + FXT_WORD);
        *vec_add(&prescan->mentions) = (struct async_mention){
            load_le64(record.at + record.size - FXT_WORD), time, MAX(time, *written),
            kind == FXT_ASYNC_BEGIN ? MENTION_BEGIN : MENTION_END, bits_get(FXT_EVENT_NAME, head)};
    } else if (meta_tag_of(record) == META_OPEN_ASYNC) {
        struct {
            struct meta_open open;
            uint64_t key, restated;
        } meta;
        meta_load(&meta, sizeof meta, record);
        *vec_add(&prescan->mentions) =
            (struct async_mention){meta.key, meta.open.began, meta.restated, MENTION_RESTATEMENT,
                                   bits_get(OPEN_NAME, meta.open.refs)};
    } else if (meta_tag_of(record) == META_WRITTEN) {
        struct meta_written meta;
        meta_load(&meta, sizeof meta, record);
        *written = meta.time;
    }
}

void async_prescan_add(struct async_prescan *prescan, struct text chunk) {
    struct cursor c = cursor_over(chunk);
    uint64_t written = 0;
    for (struct text record; (record = fxt_next_record(&c)).size;)
        note_record(prescan, record, &written);
}

static int compare_mentions(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct async_mention *a = left, *b = right;
    return a->key != b->key     ? COMPARE(a->key, b->key)
           : a->time != b->time ? COMPARE(a->time, b->time)
                                : COMPARE(a->kind, b->kind);
}

// The spans of one key nest, so those that are open are a stack.
struct pairing {
    VEC(struct async_mention) open; // each with the latest of its `written` times
    uint64_t horizon;
    struct map *verdicts;
    uint64_t left_open;
};

static void take_start(struct pairing *p, const struct async_mention *start) {
    struct async_mention *top = p->open.count ? vec_last(&p->open) : NULL;
    if (top && top->time == start->time && start->kind == MENTION_RESTATEMENT)
        top->written = MAX(top->written, start->written);
    else
        *vec_add(&p->open) = *start;
}

static void pop_span(struct pairing *p, bool is_kept) {
    const struct async_mention *span = &p->open.at[--p->open.count];
    if (!is_kept)
        map_put(p->verdicts, span->key, span->time, ASYNC_END_LOST);
    else if (span->kind == MENTION_RESTATEMENT)
        map_put(p->verdicts, span->key, span->time, ASYNC_FROM_RESTATEMENT);
}

// A span that was open after the horizon cannot have lost its end.
static bool may_lack_end(const struct pairing *p, const struct async_mention *span) {
    return span->written <= p->horizon;
}

// An end belongs to the innermost span of its name that was not restated later. Any spans inside
// that one have lost their ends.
static void take_end(struct pairing *p, const struct async_mention *end) {
    for (size_t depth = p->open.count; depth > 0; depth--) {
        const struct async_mention *span = &p->open.at[depth - 1];
        bool is_innermost = depth == p->open.count;
        if (is_innermost && !p->horizon)
            return pop_span(p, true);
        if (span->name == end->name && span->written <= end->time) {
            while (p->open.count > depth)
                pop_span(p, false);
            return pop_span(p, true);
        }
        if (!may_lack_end(p, span))
            break;
    }
    if (p->open.count)
        map_put(p->verdicts, end->key, end->time, ASYNC_BEGIN_LOST);
}

static void finish_key(struct pairing *p) {
    while (p->open.count) {
        bool is_open = !p->horizon || !may_lack_end(p, vec_last(&p->open));
        p->left_open += is_open;
        pop_span(p, is_open);
    }
}

uint64_t async_prescan_judge(struct async_prescan *prescan, uint64_t horizon,
                             struct map *verdicts) {
    vec_sort(&prescan->mentions, compare_mentions, NULL);
    struct pairing p = {.horizon = horizon, .verdicts = verdicts};
    vec_each (mention, &prescan->mentions) {
        if (p.open.count && p.open.at->key != mention->key)
            finish_key(&p);
        if (mention->kind == MENTION_END)
            take_end(&p, mention);
        else
            take_start(&p, mention);
    }
    finish_key(&p);
    vec_deinit(&p.open);
    return p.left_open;
}

void async_prescan_deinit(struct async_prescan *prescan) {
    vec_deinit(&prescan->mentions);
}
