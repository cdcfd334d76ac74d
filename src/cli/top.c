#include "reports/top.h"

#include "cli/profiling.h"
#include "reports/top_functions.h"

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    SCOPED(profiling_deinit) struct profiling profiling = {0};
    struct style_flags style = {0};
    bool of_functions = false;
    const struct cli_option options[] = {
        {"functions", .flag = &of_functions,
         .help = "rank the functions of a profile, which the next three imply"},
        PROFILING_OPTIONS(profiling),
        STYLE_OPTIONS(style),
        {0},
    };
    reading_parse(&reading, &TOP_COMMAND, options, argv);
    profiling_settle(&profiling, &TOP_COMMAND);
    of_functions |= profiling.of || request_has_spans(&profiling.request);
    SCOPED(grid_deinit)
    struct grid grid = {.output = &reading.out, .style = chosen_style(&TOP_COMMAND, style)};
    if (!reading_open(&reading, "-"))
        return reading_finish(&reading);
    if (!of_functions) // it shows functions too, if there are any
        report_top(&reading.pipeline, &grid, &reading.err);
    else if (profiling_run(&profiling, &reading))
        report_functions(&profiling.tree, SIZE_MAX, &grid);
    return reading_finish(&reading);
}

const struct command TOP_COMMAND = {
    .name = "top",
    .synopsis = "[--functions] [--csv] TRACE...",
    .summary = "Show where the time went, by span name or by function",
    .details =
        "Self time leaves out the spans directly inside. A failure is a result other than 0.\n"
        "Unfinished spans are counted, and add no time. CSV and JSON are in nanoseconds.\n"
        "Functions are weighed by the periods of samples, or with none, in bytes allocated.",
    .example = "weft top --category 'db*' app.fxt",
    .run = run,
};
