// An answer for people, in columns.
#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "model/ids.h"
#include "model/names.h"
#include "reports/why/answer.h"

enum { TIME_WIDTH = 9, SHARE_WIDTH = 5, MAX_SPANS_WIDTH = 36 };

struct page {
    const struct answer *answer;
    const struct breakdown *breakdown;
    struct output *output;
    struct buffer *out, cell;
    line_list lines;
    size_t spans_width;
};

// Cells.

static void put_cell(struct page *page, int width) {
    buffer_printf(page->out, "%*s", width, buffer_string(&page->cell));
    page->cell.count = 0;
}

static void put_time(struct page *page, int64_t ns) {
    buffer_add_duration(&page->cell, ns);
    put_cell(page, TIME_WIDTH);
}

static void put_share(struct page *page, int64_t part, int64_t whole) {
    buffer_printf(&page->cell, "%ld%%", lround(100 * (double)part / (double)MAX(whole, 1)));
    put_cell(page, SHARE_WIDTH);
}

static void add_count(struct buffer *out, uint64_t count, const char *one, const char *several) {
    buffer_printf(out, "%" PRIu64 " %s", count, count == 1 ? one : several);
}

// Gives its width.
static size_t put_escaped(struct page *page, struct text text) {
    size_t start = page->out->count;
    escape_for_terminal(page->out, text);
    return terminal_width(text_skip(buffer_text(page->out), start));
}

// Rows.

static bool is_story(const struct page *page) {
    return page->breakdown->is_in_order;
}

static void put_figures(struct page *page, const struct part *part) {
    const struct part *whole = &page->breakdown->whole;
    bool is_detail = part->situation.role != OWN_SITUATION;
    if (is_story(page) && is_detail)
        put_cell(page, TIME_WIDTH);
    else if (is_story(page))
        put_time(page, subtract_clamped(part->ts, whole->details.at->ts));
    if (!has_story(page->answer))
        put_time(page, part->time[USUAL]);
    put_time(page, part->time[UNUSUAL]);
    if (page->breakdown->has_tail) {
        put_time(page, part_difference(part));
        put_share(page, part_difference(part), part_difference(whole));
    } else {
        put_share(page, part->time[UNUSUAL], whole->time[UNUSUAL]);
    }
}

static void end_line(struct page *page) {
    while (page->out->at[page->out->count - 1] == ' ')
        page->out->count--;
    output_style(page->output, STYLE_PLAIN);
    buffer_add_char(page->out, '\n');
}

static void put_row(struct page *page, const struct line *line) {
    const struct part *part = &line->part;
    bool is_detail = line_is_detail(line);
    output_style(page->output, is_detail ? STYLE_FAINT : STYLE_PLAIN);
    put_figures(page, part);
    buffer_add_string(page->out, is_detail ? "    " : "  ");
    output_style(page->output, STYLE_PLAIN);
    if (!is_detail && line->small_parts <= 1) {
        size_t width =
            put_escaped(page, string_pool_get(page->answer->names, part->situation.spans));
        buffer_repeat(page->out, ' ', 2 + page->spans_width - MIN(width, page->spans_width));
    }
    line_format(&page->cell, page->answer, page->breakdown, line);
    put_escaped(page, buffer_text(&page->cell));
    page->cell.count = 0;
    end_line(page);
}

static void measure_spans(struct page *page) {
    page->spans_width = 0;
    vec_each (line, &page->lines) {
        if (line->small_parts || line_is_detail(line))
            continue;
        escape_for_terminal(&page->cell,
                            string_pool_get(page->answer->names, line->part.situation.spans));
        size_t width = terminal_width(buffer_text(&page->cell));
        page->spans_width = MAX(page->spans_width, MIN(width, MAX_SPANS_WIDTH));
        page->cell.count = 0;
    }
}

static void put_parts(struct page *page, const struct breakdown *breakdown) {
    page->breakdown = breakdown;
    choose_lines(&page->lines, breakdown);
    measure_spans(page);
    vec_each (line, &page->lines)
        put_row(page, line);
}

// Sentences.

static void put_name(struct page *page) {
    output_style(page->output, STYLE_BOLD);
    put_escaped(page, catalog_text(page->answer->store->catalog, page->answer->subject->name));
    output_style(page->output, STYLE_PLAIN);
}

static void put_headings(struct page *page, const char *first, const char *second, bool has_tail) {
    output_style(page->output, STYLE_BOLD);
    buffer_printf(page->out, "%*s%*s%*s", TIME_WIDTH, first, TIME_WIDTH, second, TIME_WIDTH,
                  has_tail ? "more" : "");
    end_line(page);
}

static void put_story(struct page *page) {
    const struct answer *answer = page->answer;
    const struct timed_span *span = answer->subject->spans.at;
    put_name(page);
    if (span_has_id(answer->store, SPAN_ID, span->row)) {
        buffer_add_char(page->out, ' ');
        trace_id_show(page->out, store_get_id(answer->store, TABLE_SPANS, SPAN_ID, span->row));
    }
    buffer_add_string(page->out, " took ");
    buffer_add_duration(page->out, span->dur);
    int64_t result = span_get(answer->store, SPAN_RESULT, span->row);
    if (result)
        buffer_printf(page->out, ", and failed with %" PRId64, result);
    buffer_add_string(page->out, ".\n");
    if (!span->dur)
        return;
    put_headings(page, "at", "for", false);
    put_parts(page, &answer->story);
    if (story_needs_sums(answer)) {
        buffer_add_string(page->out, "In all:\n");
        put_parts(page, &answer->causes);
    }
}

static void add_slowest(struct buffer *out, const struct subject *subject) {
    buffer_add_string(out, "the slowest ");
    if (subject->sizes[UNUSUAL] > 1)
        buffer_printf(out, "%" PRIu64 " ", subject->sizes[UNUSUAL]);
}

static void put_summary(struct page *page) {
    const struct answer *answer = page->answer;
    const struct subject *subject = answer->subject;
    struct buffer *out = page->out;
    put_name(page);
    buffer_add_string(out, ": ");
    add_count(out, subject->spans.count, "span", "spans");
    if (subject->unfinished)
        buffer_printf(out, ", besides %" PRIu64 " unfinished", subject->unfinished);
    if (!answer->of_failures) {
        buffer_add_string(out, ". A typical one takes ");
        buffer_add_duration(out, answer->causes.whole.time[USUAL]);
        buffer_add_string(out, ", and ");
        add_slowest(out, subject);
        buffer_add_string(out, subject->sizes[UNUSUAL] > 1 ? "take " : "takes ");
    } else if (subject->sizes[USUAL]) {
        buffer_add_string(out, ". A success takes ");
        buffer_add_duration(out, answer->causes.whole.time[USUAL]);
        buffer_add_string(out, ", and the ");
        add_count(out, subject->sizes[UNUSUAL], "failure takes ", "failures take ");
    } else {
        buffer_add_string(out, ". All failed, and one takes ");
    }
    buffer_add_duration(out, answer->causes.whole.time[UNUSUAL]);
    buffer_add_string(out, ".\n");
}

static void put_suspect(struct page *page, const struct suspect *suspect) {
    const double *figures = suspect->figures;
    struct buffer *line = &page->cell;
    buffer_printf(line, "The %s have ", page->answer->of_failures ? "failures" : "slowest");
    if (suspect->is_by_size)
        buffer_add_string(line, figures[UNUSUAL] > figures[USUAL] ? "a larger " : "a smaller ");
    buffer_add_text(line, suspect_key(page->answer->store, suspect));
    if (suspect->is_by_size) {
        buffer_printf(line, ": its median is %.12g, against %.12g.", figures[UNUSUAL],
                      figures[USUAL]);
    } else {
        buffer_add_string(line, " = ");
        suspect_value_format(line, page->answer->store, suspect);
        buffer_printf(line, " in %.0f%% of cases, against %.0f%%.", 100 * figures[UNUSUAL],
                      100 * figures[USUAL]);
    }
    put_escaped(page, buffer_text(line));
    line->count = 0;
    end_line(page);
}

static void put_comparison(struct page *page) {
    const struct answer *answer = page->answer;
    put_summary(page);
    if (answer->causes.whole.details.count)
        put_headings(page, answer->of_failures ? "success" : "typical",
                     answer->of_failures ? "failure" : "slowest", answer->causes.has_tail);
    put_parts(page, &answer->causes);
    vec_each (suspect, &answer->suspects)
        put_suspect(page, suspect);
}

void answer_as_text(const struct answer *answer, struct output *out) {
    struct page page = {answer, .output = out, .out = &out->bytes};
    (has_story(answer) ? put_story : put_comparison)(&page);
    buffer_deinit(&page.cell);
    vec_deinit(&page.lines);
}
