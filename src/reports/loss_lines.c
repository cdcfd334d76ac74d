#include "reports/loss_lines.h"

#include <inttypes.h>

#include "base/escape.h"

static struct shown_loss loss_of(const struct catalog *catalog, const struct lost_range *range) {
    uint32_t stream = catalog->tracks.at[range->stream].name;
    return (struct shown_loss){
        range->diagnostic,
        range->start == INT64_MIN ? INT64_MIN
                                  : MIN(add_clamped(range->start, range->likely_after), range->end),
        range->start,
        range->end,
        range->count,
        .has_cpu = range->has_cpu,
        .has_tid = range->thread,
        .cpu = range->cpu,
        .tid = catalog->threads.at[range->thread].tid,
        .stream = stream ? format_string("%s", catalog_text(catalog, stream).at) : NULL};
}

static int by_time(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct shown_loss *a = a_, *b = b_;
    return COMPARE(a->ts, b->ts) ?: COMPARE(a->number, b->number);
}

void loss_queue_take(struct loss_queue *q, struct catalog *catalog, struct time_range range) {
    if (likely(catalog->diagnostics.lost_ranges.count == 0))
        return;
    if (q->shown)
        memmove(q->losses.at, q->losses.at + q->shown, loss_queue_size(q) * sizeof *q->losses.at);
    q->losses.count -= q->shown;
    q->shown = 0;
    vec_each (lost, &catalog->diagnostics.lost_ranges) {
        if (lost->diagnostic == &CLOCK_RESTARTS || lost->end < range.start ||
            lost->start > range.end)
            continue;
        *vec_add(&q->losses) = loss_of(catalog, lost);
        vec_last(&q->losses)->number = q->taken++;
    }
    catalog->diagnostics.lost_ranges.count = 0;
    vec_sort(&q->losses, by_time, NULL);
}

static void add_text(struct buffer *out, struct line_writer *w, const struct shown_loss *loss) {
    bool is_range = loss->start != INT64_MIN && loss->start != loss->end;
    buffer_add_string(out, is_range                   ? "lost between "
                           : loss->start == INT64_MIN ? "lost before "
                                                      : "lost at ");
    if (is_range) {
        line_add_moment(out, w, loss->start);
        buffer_add_string(out, " and ");
    }
    line_add_moment(out, w, loss->end);
    if (loss->stream) {
        buffer_add_string(out, " in stream ");
        escape_c_string(out, text_of(loss->stream));
    }
    if (loss->has_cpu)
        buffer_printf(out, " on CPU %" PRId64, loss->cpu);
    if (loss->has_tid)
        buffer_printf(out, " in thread %" PRId64, loss->tid);
    buffer_printf(out, ": %s: %" PRIu64, loss->diagnostic->description, loss->count);
}

// Its `ts` keeps the lines in order of time.
static void add_json(struct buffer *out, const struct shown_loss *loss, int64_t ts) {
    buffer_printf(out, "{\"ts\":%" PRId64 ",\"name\":\"%s\",\"kind\":\"loss\"", ts,
                  loss->diagnostic->name);
    if (loss->has_tid)
        buffer_printf(out, ",\"tid\":%" PRId64, loss->tid);
    if (loss->has_cpu)
        buffer_printf(out, ",\"cpu\":%" PRId64, loss->cpu);
    if (loss->stream) {
        buffer_add_string(out, ",\"track\":");
        escape_json_string(out, text_of(loss->stream));
    }
    buffer_printf(out, ",\"count\":%" PRIu64, loss->count);
    if (loss->start != INT64_MIN)
        buffer_printf(out, ",\"from\":%" PRId64, loss->start);
    buffer_printf(out, ",\"until\":%" PRId64 "}", loss->end);
}

void loss_queue_show(struct loss_queue *q, struct buffer *out, struct line_writer *w,
                     struct time_range between, bool as_json) {
    struct shown_loss *loss = &q->losses.at[q->shown++];
    int64_t ts = loss->ts == INT64_MIN ? loss->end : loss->ts;
    if (as_json)
        add_json(out, loss, MAX(MIN(ts, between.end), between.start));
    else
        add_text(out, w, loss);
    free(loss->stream);
}

void loss_queue_deinit(struct loss_queue *q) {
    for (size_t i = q->shown; i < q->losses.count; i++)
        free(q->losses.at[i].stream);
    vec_deinit(&q->losses);
}
