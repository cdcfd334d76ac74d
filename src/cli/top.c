#include "reports/top.h"

#include "base/clock.h"
#include "cli/profiling.h"
#include "cli/top_follow.h"
#include "reports/top_by.h"
#include "reports/top_callers.h"
#include "reports/top_functions.h"

#define LEAST_INTERVAL (FOLLOW_TICK_MS * NS_PER_MS)

static int64_t parse_length(const char *option, const char *text) {
    int64_t ns = 0;
    if (text && (!parse_duration(text, &ns) || ns < LEAST_INTERVAL))
        wrong_usage(&TOP_COMMAND, "--%s takes a time from %dms up, such as 5s, and not \"%s\"",
                    option, FOLLOW_TICK_MS, text);
    return ns;
}

static struct live_top_options settle_live(const struct reading *reading,
                                           const struct profiling *profiling, const char *last,
                                           const char *interval) {
    if (!reading->pipeline.follow.following && (last || interval))
        wrong_usage(&TOP_COMMAND, "--%s needs --follow%s", last ? "last" : "interval",
                    last ? "; --from -5s takes the end of a file" : "");
    if (reading->pipeline.follow.following &&
        (request_has_spans(&profiling->request) ||
         (profiling->of && profiling->request.measure != MEASURE_CPU)))
        wrong_usage(&TOP_COMMAND, "--in, --failed and an --of other than cpu need the whole trace, "
                                  "and cannot follow it");
    struct live_top_options options = {parse_length("interval", interval),
                                       parse_length("last", last)};
    if (options.last && options.period > options.last)
        wrong_usage(&TOP_COMMAND, "--last %s is shorter than --interval %s", last, interval);
    options.period = options.period ?: MIN(options.last ?: NS_PER_SECOND, NS_PER_SECOND);
    return options;
}

static void settle_split(const struct reading *reading, struct profiling *profiling, const char *by,
                         const char *callers) {
    enum profile_part part = part_of(profiling->request.measure);
    if (reading->pipeline.follow.following && (by || callers))
        wrong_usage(&TOP_COMMAND, "--%s needs the whole trace, and cannot follow it",
                    by ? "by" : "callers");
    if (by && profiling->of && (part == PART_SPANS || part == PART_STATES))
        wrong_usage(&TOP_COMMAND, "--of %s takes no --by; without --of, it splits spans",
                    profiling->of);
    profiling->request.by = by;
}

static void show_profile(struct reading *reading, struct profiling *profiling, const char *callers,
                         struct grid *grid) {
    if (!profiling_run(profiling, reading))
        return;
    if (callers)
        report_callers(&profiling->tree, callers, profiling->request.by, grid, &reading->err);
    else
        report_functions(&profiling->tree, profiling->request.by, SIZE_MAX, grid);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    SCOPED(profiling_deinit) struct profiling profiling = {0};
    struct style_flags style = {0};
    bool of_functions = false;
    char *last = NULL, *interval = NULL, *by = NULL, *callers = NULL;
    const struct cli_option options[] = {
        {"by", .value_name = "ARG", .text = &by,
         .help = "a row for each value of this argument, or of this label of samples"},
        {"functions", .flag = &of_functions,
         .help = "rank the functions of a profile, which the next four imply"},
        {"callers", .value_name = "FUNCTION", .text = &callers,
         .help = "split a function's weight by its callers; it may be a glob"},
        PROFILING_OPTIONS(profiling),
        STYLE_OPTIONS(style),
        FOLLOW_OPTIONS(reading.follow),
        {"last", .value_name = "TIME", .text = &last,
         .help = "while following, show only so much, and not all since the start"},
        {"interval", .value_name = "TIME", .text = &interval,
         .help = "while following, show the table this often; by default every second"},
        {0},
    };
    reading_parse(&reading, &TOP_COMMAND, options, argv);
    profiling_settle(&profiling, &TOP_COMMAND);
    settle_split(&reading, &profiling, by, callers);
    of_functions |= callers || profiling.of || request_has_spans(&profiling.request);
    struct live_top_options live = settle_live(&reading, &profiling, last, interval);
    live.of_functions = of_functions;
    SCOPED(grid_deinit)
    struct grid grid = {.output = &reading.out, .style = chosen_style(&TOP_COMMAND, style)};
    if (!reading_open(&reading, "-"))
        return reading_finish(&reading);
    if (reading.pipeline.follow.following)
        follow_top(&reading, live, &grid);
    else if (of_functions)
        show_profile(&reading, &profiling, callers, &grid);
    else if (by)
        report_top_by(&reading.pipeline, by, &grid, &reading.err);
    else // it shows functions too, if there are any
        report_top(&reading.pipeline, &grid, &reading.err);
    reading.found_no_spans = !grid.has_rows && !reading.pipeline.follow.following;
    return reading_finish(&reading);
}

const struct command TOP_COMMAND = {
    .name = "top",
    .synopsis = "[--by ARG] [--functions | --callers FUNCTION] [--follow] [--csv] TRACE...",
    .summary = "Show where the time went, by span name or by function",
    .details =
        "Self time leaves out the spans directly inside. A failure is a result other than 0.\n"
        "Unfinished spans are counted, and add no time. CSV and JSON are in nanoseconds.\n"
        "Functions are weighed by the periods of samples, or with none, in bytes allocated.",
    .example = "weft top --category 'db*' app.fxt",
    .run = run,
};
