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

static void note_record(struct async_prescan *prescan, struct text record) {
    uint64_t head = load_le64(record.at);
    unsigned kind = bits_get(FXT_EVENT_KIND, head);
    if (bits_get(FXT_TYPE, head) == FXT_EVENT && record.size > FXT_WORD &&
        (kind == FXT_ASYNC_BEGIN || kind == FXT_ASYNC_END)) {
        *vec_add(&prescan->mentions) = (struct async_mention){
            .key = load_le64(record.at + record.size - FXT_WORD),
            .time = load_le64(record.at + FXT_WORD),
            .kind = kind == FXT_ASYNC_BEGIN ? MENTION_BEGIN : MENTION_END,
        };
    } else if (meta_tag_of(record) == META_OPEN_ASYNC) {
        struct {
            struct meta_open open;
            uint64_t key, restated;
        } meta;
        meta_load(&meta, sizeof meta, record);
        *vec_add(&prescan->mentions) =
            (struct async_mention){meta.key, meta.open.began, meta.restated, MENTION_RESTATEMENT};
    }
}

void async_prescan_add(struct async_prescan *prescan, struct text chunk) {
    struct cursor c = cursor_over(chunk);
    for (struct text record; (record = fxt_next_record(&c)).size;)
        note_record(prescan, record);
}

static int compare_mentions(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct async_mention *a = left, *b = right;
    return a->key != b->key     ? COMPARE(a->key, b->key)
           : a->time != b->time ? COMPARE(a->time, b->time)
                                : COMPARE(a->kind, b->kind);
}

void async_prescan_judge(struct async_prescan *prescan, uint64_t horizon, struct map *verdicts) {
    vec_sort(&prescan->mentions, compare_mentions, NULL);
    const struct async_mention *mentions = prescan->mentions.at;
    for (size_t first = 0, next; first < prescan->mentions.count; first = next) {
        const struct async_mention *span = &mentions[first];
        next = first + 1;
        if (span->kind == MENTION_END)
            continue;
        bool accounted_for = span->time > horizon || span->restated > horizon;
        for (; next < prescan->mentions.count && mentions[next].key == span->key; next++) {
            accounted_for |= mentions[next].kind == MENTION_END;
            if (mentions[next].kind == MENTION_END || mentions[next].time != span->time)
                break;
            accounted_for |= mentions[next].restated > horizon;
        }
        if (!accounted_for)
            map_put(verdicts, span->key, span->time, ASYNC_END_LOST);
        else if (span->kind == MENTION_RESTATEMENT)
            map_put(verdicts, span->key, span->time, ASYNC_FROM_RESTATEMENT);
    }
}

void async_prescan_deinit(struct async_prescan *prescan) {
    vec_deinit(&prescan->mentions);
}
