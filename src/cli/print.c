#include "reports/print.h"

#include "cli/progress.h"
#include "cli/reading.h"

struct print_job {
    struct reading *reading;
    struct print_options options;
};

static bool print(struct reader *events, struct catalog *catalog, void *job_, struct error *err) {
    struct print_job *job = job_;
    SCOPED(sink_close)
    struct sink *printer = printer_open(&job->reading->out, catalog, &job->options);
    return stream_copy(events, printer, err);
}

static void tell_loss(const char *line) {
    progress_clear();
    complain("%s", line);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    struct print_job job = {&reading,
                            {.tell_loss = tell_loss, .range = &reading.pipeline.window.range}};
    const struct cli_option options[] = {
        {"json", .help = "write a JSON object on each line", .flag = &job.options.as_json},
        {"clock-gmt", .help = "show and take the time of day in UTC",
         .flag = &job.options.clock_gmt},
        {"clock-date", .help = "show the date too", .flag = &job.options.clock_date},
        {"clock-seconds", .help = "show the trace's own times, in seconds",
         .flag = &job.options.clock_seconds},
        {"clock-cycles", .help = "show the cycles of a CTF trace's clock",
         .flag = &job.options.clock_cycles},
        {"no-delta", .help = "leave out the time since the line before",
         .flag = &job.options.no_delta},
        {"debug-info", .help = "show the file, function and line of LTTng's `ip` context",
         .flag = &job.options.debug_info},
        {"losses", .help = "list losses among the events, and not on stderr",
         .flag = &job.options.lists_losses},
        FOLLOW_OPTIONS(reading.follow),
        {0},
    };
    reading_parse(&reading, &PRINT_COMMAND, options, argv);
    reading.pipeline.selection.from.is_utc |= job.options.clock_gmt;
    reading.pipeline.selection.until.is_utc |= job.options.clock_gmt;
    struct consumer printing = {print,
                                &job,
                                .needs_time_order = true,
                                .cuts_spans = true,
                                .takes_late_events = true,
                                .forgets = true,
                                .takes_losses = true,
                                .symbols = SYMBOLS_WITH_EACH_BATCH};
    if (reading.options.rule_files.count == 0) {
        printing.raw = job.options.as_json || job.options.debug_info ? TAKES_RAW_PLACED : TAKES_RAW;
        printing.wants_raw_stacks = job.options.debug_info;
    }
    if (!reading_open(&reading, "-"))
        return reading_finish(&reading);
    follow_slow_pipe(&reading.pipeline, &printing);
    reading_run(&reading, printing);
    return reading_finish(&reading);
}

const struct command PRINT_COMMAND = {
    .name = "print",
    .synopsis = "[--json] [--follow] TRACE...",
    .summary = "List the events in order of time",
    .example = "weft print --from -50ms app.fxt",
    .run = run,
};
