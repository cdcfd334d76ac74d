#include "reports/info.h"

#include "cli/reading.h"

struct info_job {
    struct reading *reading;
    bool as_json;
};

static bool summarize(struct reader *events, struct catalog *catalog, void *job_,
                      struct error *err) {
    struct info_job *job = job_;
    return report_info(events, catalog, job->as_json, &job->reading->out, err);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    struct info_job job = {.reading = &reading};
    const struct cli_option options[] = {
        {"json", .help = "write one JSON object", .flag = &job.as_json}, {0}};
    reading_parse(&reading, &INFO_COMMAND, options, argv);
    if (reading_open(&reading, "-"))
        reading_run(&reading, (struct consumer){summarize, &job, .skip_args = true,
                                                .skip_names = true, .symbols = NO_SYMBOLS});
    return reading_finish(&reading);
}

const struct command INFO_COMMAND = {
    .name = "info",
    .synopsis = "[--json] TRACE...",
    .summary = "Show a trace's format, time range, threads, counts, losses and damage",
    .example = "weft info app.fxt",
    .run = run,
};
