#include "reports/diff/write.h"

#include <math.h>

#include "base/escape.h"

// A comment on a pull request may have 65,536 characters.
enum { MARKDOWN_SIZE = 60000, MARKDOWN_NAME_SIZE = 1000 };

static void add_verdict(struct buffer *out, const struct comparison *c) {
    static const char *const VERDICTS[] = {
        [VERDICT_NEVER_ENDS] = "never ends",
        [VERDICT_NEW] = "new",
        [VERDICT_GONE] = "gone",
        [VERDICT_INCONCLUSIVE] = "inconclusive",
        [VERDICT_NOISE] = "noise",
        [VERDICT_TOO_FEW] = "too few",
    };
    static const char *const WORSE[BANDS] = {"slower", "slower tail", "slower mean", "more time",
                                             "more failures"};
    static const char *const BETTER[BANDS] = {"faster", "faster tail", "faster mean", "less time",
                                              "fewer failures"};
    buffer_add_string(out, c->verdict == VERDICT_SLOWER   ? WORSE[c->band]
                           : c->verdict == VERDICT_FASTER ? BETTER[c->band]
                                                          : VERDICTS[c->verdict]);
}

// For programs.

static void put_percent(struct grid *out, bool is_known, double percent) {
    is_known ? grid_real(out, round(percent * 1000) / 1000) : grid_null(out);
}

static void put_change(struct grid *out, struct change change) {
    put_percent(out, change.is_known, change.percent);
    put_percent(out, change.has_interval, change.low);
    put_percent(out, change.has_interval, change.high);
}

static void put_side(struct grid *out, const struct side_summary *side) {
    grid_real(out, side->count);
    grid_duration(out, round_clamped(side->total));
    grid_duration(out, round_clamped(side->self));
    side->has_durations ? grid_duration(out, side->p50) : grid_null(out);
    side->has_durations ? grid_duration(out, side->p99) : grid_null(out);
    grid_real(out, side->failures);
    grid_real(out, side->unfinished);
}

static void write_numbers(const struct diff_report *report, struct grid *out) {
    // clang-format off
    static const char *const NAMES[] = {
        "name", "verdict", "regression", "time",
        "change", "change_low", "change_high",
        "tail_change", "tail_change_low", "tail_change_high",
        "mean_change", "mean_change_low", "mean_change_high",
        "old_count", "old_total", "old_self", "old_p50", "old_p99", "old_failures", "old_unfinished",
        "new_count", "new_total", "new_self", "new_p50", "new_p99", "new_failures", "new_unfinished",
        "total_change", "total_change_low", "total_change_high",
        "failures_change", "failures_change_low", "failures_change_high",
    };
    // clang-format on
    SCOPED(buffer_deinit) struct buffer verdict = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        grid_add_column(out, NAMES[i]);
    vec_each (c, report->rows) {
        grid_text(out, text_of(c->name));
        verdict.count = 0;
        add_verdict(&verdict, c);
        grid_text(out, buffer_text(&verdict));
        grid_integer(out, c->is_regression);
        grid_duration(out, round_clamped(time_lost(c)));
        for (enum band band = 0; band <= BAND_MEAN; band++)
            put_change(out, c->changes[band]);
        for (enum side side = 0; side < SIDES; side++)
            put_side(out, &c->sides[side]);
        put_change(out, c->changes[c->changes[BAND_TOTAL].is_known ? BAND_TOTAL : BAND_MEAN]);
        put_change(out, c->changes[BAND_FAILURES]);
    }
}

// For people.

enum column {
    COLUMN_VERDICT,
    COLUMN_TIME,
    COLUMN_CHANGE,
    COLUMN_P50, // these have both sides
    COLUMN_P99,
    COLUMN_SELF,
    COLUMN_COUNT,
    COLUMN_FAILURES,
    COLUMNS
};

static const char *const HEADINGS[COLUMNS] = {"verdict", "time", "change", "p50",
                                              "p99",     "self", "count",  "failures"};

static void add_percent(struct buffer *out, double percent) {
    enum { BEYOND_READING = 100000 };
    if (percent < BEYOND_READING)
        buffer_printf(out, "%+.*f%%", fabs(percent) < 99.95, percent);
    else
        buffer_printf(out, "%+.2g%%", percent);
}

void change_format(struct buffer *out, const struct comparison *c) {
    struct change change = c->changes[c->band];
    if (!change.is_known)
        return buffer_add_char(out, '-');
    add_percent(out, change.percent);
    buffer_add_string(out, c->band == BAND_FAILURES ? " of all" : "");
    if (!change.has_interval)
        return;
    buffer_add_string(out, " (");
    add_percent(out, change.low);
    buffer_add_string(out, " to ");
    add_percent(out, change.high);
    buffer_add_char(out, ')');
}

static void add_side(struct buffer *out, const struct side_summary *side, enum column column) {
    double mean = column == COLUMN_COUNT ? side->count : side->failures;
    if (column >= COLUMN_COUNT)
        buffer_printf(out, "%.*f", mean != floor(mean), mean);
    else if (!side->has_durations)
        buffer_add_char(out, '-');
    else if (column == COLUMN_SELF)
        buffer_add_duration(out, round_clamped(side->self));
    else
        buffer_add_duration(out, column == COLUMN_P50 ? side->p50 : side->p99);
}

static void add_both_sides(struct buffer *out, const struct comparison *c, enum column column) {
    SCOPED(buffer_deinit) struct buffer old = {0}, new = {0};
    add_side(&old, &c->sides[OLD_SIDE], column);
    add_side(&new, &c->sides[NEW_SIDE], column);
    if (!text_equal(buffer_text(&old), buffer_text(&new)))
        buffer_printf(out, "%s → ", buffer_string(&old));
    buffer_add_text(out, buffer_text(&new));
}

static void add_cell(struct buffer *out, const struct comparison *c, enum column column) {
    switch (column) {
    case COLUMN_VERDICT:
        return add_verdict(out, c);
    case COLUMN_TIME:
        if (c->verdict == VERDICT_NEVER_ENDS)
            return buffer_add_char(out, '-');
        buffer_repeat(out, '+', round_clamped(time_lost(c)) > 0);
        return buffer_add_duration(out, round_clamped(time_lost(c)));
    case COLUMN_CHANGE:
        return change_format(out, c);
    default:
        return add_both_sides(out, c, column);
    }
}

static void write_text(const struct diff_report *report, struct grid *out) {
    SCOPED(buffer_deinit) struct buffer cell = {0};
    grid_add_column(out, report->runs->by_path ? "path" : "name");
    for (enum column column = 0; column < COLUMNS; column++)
        grid_add_column(out, HEADINGS[column]);
    vec_each (c, report->rows) {
        grid_text(out, text_of(c->name));
        for (enum column column = 0; column < COLUMNS; column++, cell.count = 0) {
            add_cell(&cell, c, column);
            grid_text(out, buffer_text(&cell));
        }
    }
}

static void add_method(struct buffer *out, const struct runs *runs) {
    size_t old = runs->counts[OLD_SIDE], new = runs->counts[NEW_SIDE];
    buffer_printf(out, "%s for one run, from %zu old and %zu new. ",
                  runs->of_cpu_time ? "CPU times are" : "Figures are", old, new);
    buffer_printf(out, "All intervals hold together with %d%% confidence", CONFIDENCE_PERCENT);
    buffer_add_string(out, old + new > SIDES ? ".\n"
                                             : ",\nas far as single runs can show their noise.\n");
}

void diff_write_grid(const struct diff_report *report, struct grid *out) {
    (out->style == GRID_TEXT ? write_text : write_numbers)(report, out);
    grid_finish(out);
    if (out->style != GRID_TEXT)
        return;
    buffer_add_char(&out->output->bytes, '\n');
    add_method(&out->output->bytes, report->runs);
}

// Markdown.

static void add_markdown_row(struct buffer *out, const struct comparison *c, bool is_bold) {
    buffer_add_string(out, "| ");
    escape_markdown_cell(out, (struct text){c->name, strnlen(c->name, MARKDOWN_NAME_SIZE)});
    for (enum column column = 0; column < COLUMNS; column++) {
        const char *mark = is_bold && column == COLUMN_VERDICT ? "**" : "";
        buffer_printf(out, " | %s", mark);
        add_cell(out, c, column);
        buffer_add_string(out, mark);
    }
    buffer_add_string(out, " |\n");
}

static void add_markdown_table(struct buffer *out, const struct diff_report *report, size_t first,
                               size_t end) {
    buffer_add_string(out, report->runs->by_path ? "| path |" : "| name |");
    for (enum column column = 0; column < COLUMNS; column++)
        buffer_printf(out, " %s |", HEADINGS[column]);
    buffer_add_string(out, "\n|---|");
    for (enum column column = 0; column < COLUMNS; column++)
        buffer_add_string(out, column == COLUMN_VERDICT ? "---|" : "--:|");
    buffer_add_char(out, '\n');
    for (; first < end && out->count < MARKDOWN_SIZE; first++)
        add_markdown_row(out, &report->rows->at[first], report->rows->at[first].is_regression);
    if (first < end)
        buffer_printf(out, "\nAnd %zu more, which `--json` lists.\n", end - first);
    buffer_add_char(out, '\n');
}

void diff_write_markdown(const struct diff_report *report, struct output *output) {
    struct buffer *out = &output->bytes;
    size_t findings = 0, regressions = 0, doubts = 0, all = report->rows->count;
    vec_each (c, report->rows) {
        findings += is_finding(c);
        regressions += c->is_regression;
        doubts += c->is_in_doubt;
    }
    if (regressions)
        buffer_printf(out, "**%zu of %zu got more than %g%% worse.**\n\n", regressions, all,
                      report->threshold);
    else
        buffer_printf(out, "%zu of %zu changed beyond noise.\n\n", findings, all);
    if (doubts)
        buffer_printf(out, "The comparison is inconclusive for %zu.\n\n", doubts);
    if (findings)
        add_markdown_table(out, report, 0, findings);
    if (findings < all) {
        buffer_printf(out, "<details><summary>%zu with no finding</summary>\n\n", all - findings);
        add_markdown_table(out, report, findings, all);
        buffer_add_string(out, "</details>\n\n");
    }
    add_method(out, report->runs);
}
