#include "view/stories.h"

#include "base/json_out.h"
#include "reports/why/answer.h"

// A thread's main loop may have a path of millions, which would take seconds and gigabytes.
enum { MAX_PIECES = 100000 };

struct telling {
    const struct timeline_index *index;
    const struct lane *own; // the span's
    int64_t start;
    struct answer answer;
    line_list lines;
    struct buffer words;
};

static void telling_deinit(struct telling *t) {
    answer_deinit(&t->answer);
    vec_deinit(&t->lines);
    buffer_deinit(&t->words);
}

static const struct lane *lane_of_piece(const struct telling *t, uint32_t state, uint32_t span) {
    return item_lane(t->index, ITEM_STATE, state) ?: item_lane(t->index, ITEM_SPAN, span) ?: t->own;
}

static void put_place(struct buffer *out, const struct telling *t, const struct lane *lane,
                      int64_t ts, int64_t dur) {
    put_integer(out, NULL, lane - t->index->lanes.at);
    put_integer(out, NULL, subtract_clamped(ts, t->start));
    put_integer(out, NULL, dur);
}

// A step is one stretch of time. Any other line may have many, and leads to the longest.
static void put_line(struct buffer *out, struct telling *t, const struct breakdown *breakdown,
                     const struct line *line) {
    const struct part *part = &line->part;
    const struct path_piece *piece = &part->longest;
    bool is_detail = line_is_detail(line);
    const struct lane *lane =
        lane_of_piece(t, piece->waiter && !is_detail ? piece->waiter : piece->state, piece->span);
    t->words.count = 0;
    line_format(&t->words, &t->answer, breakdown, line);
    put_open(out, NULL, '[');
    put_integer(out, NULL, is_detail);
    put_integer(out, NULL, part->time[UNUSUAL]);
    put_text(out, NULL, string_pool_get(t->answer.names, is_detail ? 0 : part->situation.spans));
    put_text(out, NULL, buffer_text(&t->words));
    if (breakdown->is_in_order && !is_detail)
        put_place(out, t, line->small_parts > 1 ? t->own : lane, part->ts, part->time[UNUSUAL]);
    else
        put_place(out, t, lane, piece->ts, piece->dur);
    put_close(out, ']');
}

static void put_lines(struct buffer *out, const char *key, struct telling *t,
                      const struct breakdown *breakdown) {
    choose_lines(&t->lines, breakdown);
    put_open(out, key, '[');
    vec_each (line, &t->lines)
        put_line(out, t, breakdown, line);
    put_close(out, ']');
}

static bool says_more_than(const struct breakdown *story, uint32_t span) {
    const struct part *first = story->whole.details.at;
    return story->whole.details.count > 1 ||
           (story->whole.details.count && (first->longest.state || first->longest.span != span));
}

static void tell(struct buffer *out, struct storyteller *teller, uint32_t span) {
    const struct store *store = teller->index->items.store;
    struct timed_span timed = {span_get(store, SPAN_DUR, span), span, .is_in[UNUSUAL] = true};
    struct subject subject = {.spans = {.at = &timed, .count = 1}, .sizes[UNUSUAL] = 1};
    SCOPED(telling_deinit)
    struct telling t = {teller->index, item_lane(teller->index, ITEM_SPAN, span),
                        span_get(store, SPAN_TS, span)};
    struct error problem = {0};
    bool is_found = answer_init(&t.answer, &teller->narrator, &subject, true, &problem);
    teller->pieces += is_found ? teller->narrator.finder.pieces.count : MAX_PIECES;
    if (is_found && !says_more_than(&t.answer.story, span)) {
        put_key(out, NULL);
        return buffer_add_string(out, "null");
    }
    put_open(out, NULL, '{');
    if (!is_found)
        put_string(out, "problem", problem.message);
    if (is_found)
        put_lines(out, "steps", &t, &t.answer.story);
    if (is_found && story_needs_sums(&t.answer))
        put_lines(out, "sums", &t, &t.answer.causes);
    put_close(out, '}');
}

static bool prepare(struct storyteller *teller, struct error *err) {
    narrator_deinit(&teller->narrator);
    teller->narrator = (struct narrator){0};
    teller->is_ready = narrator_init(&teller->narrator, teller->index->items.store, err);
    teller->narrator.finder.max_pieces = MAX_PIECES;
    return teller->is_ready;
}

bool put_story(struct buffer *out, struct storyteller *teller, uint32_t span, struct error *err) {
    pthread_mutex_lock(&teller->lock);
    bool ok = teller->is_ready || prepare(teller, err);
    if (ok)
        tell(out, teller, span);
    pthread_mutex_unlock(&teller->lock);
    return ok;
}

void storyteller_init(struct storyteller *teller, const struct timeline_index *index) {
    *teller = (struct storyteller){index, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void storyteller_deinit(struct storyteller *teller) {
    narrator_deinit(&teller->narrator);
}
