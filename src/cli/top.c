#include "reports/top.h"

#include "cli/reading.h"

struct top_job {
    const struct selection *selection;
    struct grid *grid;
};

static bool summarize(struct reader *events, struct catalog *catalog, void *job_,
                      struct error *err) {
    struct top_job *job = job_;
    return report_top(events, catalog, job->selection, job->grid, err);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    struct style_flags style = {0};
    const struct cli_option options[] = {STYLE_OPTIONS(style), {0}};
    reading_parse(&reading, &TOP_COMMAND, options, argv);
    SCOPED(grid_deinit)
    struct grid grid = {.output = &reading.out, .style = chosen_style(&TOP_COMMAND, style)};
    struct top_job job = {&reading.pipeline.selection, &grid};
    if (reading_open(&reading, "-"))
        reading_run(&reading,
                    (struct consumer){summarize, &job, .skip_args = true, .ignores_names = true});
    return reading_finish(&reading);
}

const struct command TOP_COMMAND = {
    .name = "top",
    .synopsis = "[--csv] TRACE...",
    .summary = "Show where the time went, by span name",
    .details =
        "Self time leaves out the spans directly inside. A failure is a result other than 0.\n"
        "Unfinished spans are counted, and add no time. CSV and JSON are in nanoseconds.",
    .example = "weft top --category 'db*' app.fxt",
    .run = run,
};
