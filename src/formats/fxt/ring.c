#include "formats/fxt/ring.h"

#include "formats/fxt/recording.h"

// Empty at the end of the chunk, and at damage.
static struct text next_record(struct cursor *c) {
    if (cursor_left(c) < FXT_WORD)
        return (struct text){0};
    return cursor_take(c, bits_get(FXT_WORDS, load_le64(c->at)) * FXT_WORD);
}

static bool is_after(struct text record, uint64_t time) {
    unsigned type = bits_get(FXT_TYPE, load_le64(record.at));
    return (type == FXT_EVENT || type == FXT_LOG) && record.size > FXT_WORD &&
           load_le64(record.at + FXT_WORD) > time;
}

bool ring_is_leftover(struct map *oldest_segments, struct text chunk, uint64_t horizon) {
    VEC(struct memo_segment) segments = {0};
    bool is_leftover = true;
    struct cursor c = cursor_over(chunk);
    for (struct text record; (record = next_record(&c)).size;) {
        is_leftover &= !is_after(record, horizon);
        if (memo_tag_of(record) == MEMO_SEGMENT)
            memo_load(vec_add(&segments), sizeof *segments.at, record);
    }
    const struct memo_segment *last = segments.count ? vec_last(&segments) : NULL;
    is_leftover &= last && map_get(oldest_segments, last->writer, 0) > last->number + 1;
    for (size_t i = segments.count; !is_leftover && i-- > 0;)
        map_put(oldest_segments, segments.at[i].writer, 0, segments.at[i].number);
    vec_deinit(&segments);
    return is_leftover;
}

static void note_record(struct async_survey *survey, struct text record) {
    uint64_t head = load_le64(record.at);
    unsigned kind = bits_get(FXT_EVENT_KIND, head);
    if (bits_get(FXT_TYPE, head) == FXT_EVENT && record.size > FXT_WORD &&
        (kind == FXT_ASYNC_BEGIN || kind == FXT_ASYNC_END)) {
        *vec_add(&survey->mentions) = (struct async_mention){
            .key = load_le64(record.at + record.size - FXT_WORD),
            .time = load_le64(record.at + FXT_WORD),
            .kind = kind == FXT_ASYNC_BEGIN ? MENTION_BEGIN : MENTION_END,
        };
    } else if (memo_tag_of(record) == MEMO_OPEN_ASYNC) {
        struct {
            struct memo_open open;
            uint64_t key, restated;
        } memo;
        memo_load(&memo, sizeof memo, record);
        *vec_add(&survey->mentions) =
            (struct async_mention){memo.key, memo.open.began, memo.restated, MENTION_RESTATEMENT};
    }
}

void async_survey_add(struct async_survey *survey, struct text chunk) {
    struct cursor c = cursor_over(chunk);
    for (struct text record; (record = next_record(&c)).size;)
        note_record(survey, record);
}

static int compare_mentions(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct async_mention *a = left, *b = right;
    return a->key != b->key     ? COMPARE(a->key, b->key)
           : a->time != b->time ? COMPARE(a->time, b->time)
                                : COMPARE(a->kind, b->kind);
}

void async_survey_judge(struct async_survey *survey, uint64_t horizon, struct map *verdicts) {
    vec_sort(&survey->mentions, compare_mentions, NULL);
    const struct async_mention *mentions = survey->mentions.at;
    for (size_t first = 0, next; first < survey->mentions.count; first = next) {
        const struct async_mention *span = &mentions[first];
        next = first + 1;
        if (span->kind == MENTION_END)
            continue;
        bool accounted_for = span->time > horizon || span->restated > horizon;
        for (; next < survey->mentions.count && mentions[next].key == span->key; next++) {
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

void async_survey_deinit(struct async_survey *survey) {
    vec_deinit(&survey->mentions);
}
