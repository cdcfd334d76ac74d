#include "reports/live_top.h"

#include "reports/span_rows.h"
#include "reports/top_functions.h"

static int64_t divide_up(int64_t number, int64_t divisor) {
    return number / divisor + (number % divisor != 0);
}

static void part_deinit(struct live_top_part *part) {
    name_table_deinit(&part->spans);
    profile_deinit(&part->samples);
    function_table_deinit(&part->functions);
}

static void start_part(struct live_top *top) {
    top->current = (top->current + 1) % top->part_count;
    struct live_top_part *part = &top->parts[top->current];
    part_deinit(part);
    *part = (struct live_top_part){.samples = {top->timings.catalog}};
    live_timings_use(&top->timings, &part->spans);
    top->periods_left = top->periods_in_part;
}

// It marks nothing, but has to name the functions before their symbols move.
static void mark(void *top_, struct marks *marks) {
    (void)marks;
    struct live_top *top = top_;
    class_test_deinit(&top->profiled);
    for (size_t i = 0; i < top->part_count; i++) {
        struct live_top_part *part = &top->parts[i];
        function_table_take(&part->functions, &part->samples);
        function_table_bound(&part->functions, &top->timings.catalog->diagnostics);
        profile_forget_classes(&part->samples);
    }
}

void live_top_init(struct live_top *top, struct catalog *catalog, const struct selection *selection,
                   struct live_top_options options) {
    int64_t periods = MAX(divide_up(options.last, options.period), 1),
            periods_in_part = divide_up(periods, LIVE_TOP_PARTS);
    *top = (struct live_top){options,
                             {catalog, {selection}, INT64_MIN},
                             {selection},
                             .part_count = divide_up(periods, periods_in_part),
                             .periods_in_part = periods_in_part,
                             .is_in_backlog = options.last};
    start_part(top);
    catalog_add_keeper(catalog, live_timings_keeper(&top->timings));
    catalog_add_keeper(catalog, (struct keeper){top, mark});
}

static void pass_periods(struct live_top *top, int64_t count) {
    for (size_t i = 0; i < top->part_count && count >= top->periods_left; i++) {
        count -= top->periods_left;
        start_part(top);
    }
    top->periods_left -= count % top->periods_left;
}

void live_top_end_period(struct live_top *top) {
    if (top->options.last && !top->is_in_backlog)
        pass_periods(top, 1);
}

static void follow_backlog(struct live_top *top, const struct event *event) {
    if (event->flags & (EVENT_TIMELESS | EVENT_UNFINISHED))
        return;
    int64_t period = top->options.period;
    if (!top->has_events)
        top->period_end = add_clamped(event->ts, period);
    top->has_events = true;
    if (event->ts < top->period_end)
        return;
    int64_t passed = subtract_clamped(event->ts, top->period_end) / period + 1;
    pass_periods(top, passed);
    top->period_end = add_clamped(top->period_end, multiply_clamped(passed, period));
    top->timings.from = subtract_clamped(event->ts, top->options.last);
}

// The table does not tell threads apart, and ever new ones would make ever new sums.
static void add_sample(struct live_top *top, struct event sample) {
    sample.thread = sample.thread_name = 0;
    if (sample.ts >= top->timings.from &&
        class_test_takes_event(&top->profiled, top->timings.catalog, &sample))
        profile_add(&top->parts[top->current].samples, &sample);
}

void live_top_add(struct live_top *top, const struct batch *batch) {
    vec_each (event, &batch->events) {
        if (unlikely(top->is_in_backlog))
            follow_backlog(top, event);
        if (likely(event->kind != EVENT_SAMPLE))
            live_timings_add(&top->timings, event);
        else
            add_sample(top, *event);
    }
    if (top->has_events && batch->has_caught_up) {
        top->is_in_backlog = false;
        top->timings.from = INT64_MIN;
    }
}

void live_top_deinit(struct live_top *top) {
    catalog_remove_keeper(top->timings.catalog, &top->timings);
    catalog_remove_keeper(top->timings.catalog, top);
    for (size_t i = 0; i < top->part_count; i++)
        part_deinit(&top->parts[i]);
    live_timings_deinit(&top->timings);
    class_test_deinit(&top->profiled);
}

// Snapshots.

// A row may have only what a child has taken off a parent of an earlier period.
static void drop_empty_rows(struct name_table *spans) {
    size_t kept = 0;
    vec_each (row, &spans->rows) {
        row->sums.self = MAX(row->sums.self, 0);
        if (row->sums.finished || row->sums.unfinished)
            spans->rows.at[kept++] = *row;
    }
    spans->rows.count = kept;
}

static void add_functions(struct top_snapshot *s, struct profile *samples, bool is_last) {
    function_table_take(&s->functions, samples);
    struct sampled_event sampled = profile_main_event(samples);
    if (!sampled.samples ||
        (sampled.kind != SAMPLED_COUNTER && s->spans.rows.count && !s->of_functions))
        return function_table_deinit(&s->functions);
    struct diagnostics *real = &samples->catalog->diagnostics, before = *real;
    *real = (struct diagnostics){0};
    call_tree_add(&s->sampled, samples, MEASURE_CPU);
    if (is_last)
        diagnostics_add_all(&before, real);
    diagnostics_deinit(real);
    *real = before;
}

void live_top_snapshot(const struct live_top *top, struct top_snapshot *s, bool is_last) {
    SCOPED(profile_deinit) struct profile samples = {top->timings.catalog};
    s->of_functions = top->options.of_functions;
    for (size_t i = 0; i < top->part_count; i++) {
        if (!s->of_functions)
            name_table_add_all(&s->spans, &top->parts[i].spans);
        profile_add_samples(&samples, &top->parts[i].samples);
        function_table_add_all(&s->functions, &top->parts[i].functions);
    }
    drop_empty_rows(&s->spans);
    name_table_sort(&s->spans);
    add_functions(s, &samples, is_last);
}

static void write_spans(struct name_table *spans, size_t rows, struct grid *out) {
    span_rows_add_columns(out, NULL, false);
    for (size_t i = 0; i < MIN(spans->rows.count, rows); i++) {
        struct name_row *row = &spans->rows.at[i];
        struct spread spread = {0};
        if (row->sums.finished)
            spread = (struct spread){MIN(histogram_percentile(&row->durations, 50), row->sums.max),
                                     MIN(histogram_percentile(&row->durations, 99), row->sums.max)};
        grid_text(out, name_of_row(spans, row));
        span_rows_put(out, &row->sums, spread);
    }
    grid_finish(out);
    if (spans->rows.count > rows)
        buffer_printf(&out->output->bytes, "and %zu more\n", spans->rows.count - rows);
}

// Leaves a line for the columns' names, and one for how many more there are.
static size_t rows_in(size_t lines) {
    return lines - MIN(lines, 2);
}

void top_snapshot_write(struct top_snapshot *s, size_t lines, struct grid *out) {
    bool has_spans = s->spans.rows.count,
         has_functions = s->functions.rows.count && (!has_spans || out->style == GRID_TEXT);
    if (!s->of_functions && (has_spans || !has_functions)) {
        size_t rows = rows_in(has_functions ? lines / 2 : lines);
        write_spans(&s->spans, rows + (s->spans.rows.count == rows + 1), out);
        lines -= MIN(lines, MIN(s->spans.rows.count, rows + 1) + 2);
    }
    if (has_functions || s->of_functions)
        report_function_table(&s->functions, &s->sampled,
                              MIN(rows_in(lines), has_spans ? FUNCTIONS_AFTER_SPANS : SIZE_MAX),
                              out);
}

void top_snapshot_deinit(struct top_snapshot *s) {
    name_table_deinit(&s->spans);
    function_table_deinit(&s->functions);
    call_tree_deinit(&s->sampled);
}
