#include "reports/sched.h"

#include "analysis/periods.h"
#include "cli/reading.h"

#define TABLE_NAMES "threads, cpus, interrupts, periods"

static enum sched_table choose_table(const char *name, bool has_spans, enum grid_style style) {
    static const char *const NAMES[SCHED_OVERVIEW] = {"threads", "cpus", "interrupts", "periods"};
    if (!name && has_spans)
        return SCHED_PERIODS;
    if (!name)
        return style == GRID_TEXT ? SCHED_OVERVIEW : SCHED_THREADS;
    enum sched_table table = 0;
    while (table < SCHED_OVERVIEW && strcmp(NAMES[table], name) != 0)
        table++;
    if (table == SCHED_OVERVIEW)
        wrong_usage(&SCHED_COMMAND, "--table takes one of " TABLE_NAMES ", and not \"%s\"", name);
    if (has_spans && table != SCHED_PERIODS)
        wrong_usage(&SCHED_COMMAND, "--name and --category pick periodic spans, and not %s", name);
    return table;
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    struct style_flags style = {0};
    char *table = NULL, *deadline = NULL;
    const struct cli_option options[] = {
        {"table", .value_name = "WHICH", .text = &table, .help = "show only this one",
         .choices = TABLE_NAMES},
        {"deadline", .value_name = "TIME", .text = &deadline,
         .help = "count the spans of --name that end more than this after their wakeup"},
        STYLE_OPTIONS(style),
        {0},
    };
    reading_parse(&reading, &SCHED_COMMAND, options, argv);
    SCOPED(grid_deinit)
    struct grid grid = {.output = &reading.out, .style = chosen_style(&SCHED_COMMAND, style)};
    const struct selection *selection = &reading.pipeline.selection;
    struct sched_request request = {choose_table(table, selection_has_names(selection), grid.style),
                                    selection, NO_DEADLINE};
    if (deadline && !parse_duration(deadline, &request.deadline))
        wrong_usage(&SCHED_COMMAND, "--deadline takes a time such as 2ms, and not \"%s\"",
                    deadline);
    if (deadline && request.table != SCHED_PERIODS)
        wrong_usage(&SCHED_COMMAND, "--deadline needs --name, for the spans that must meet it");
    SCOPED(store_deinit) struct store store = {0};
    struct consumer wishes = {.skip_args = true,
                              .skip_instants = request.table != SCHED_PERIODS,
                              .symbols = SYMBOLS_OF_SPANS_ONLY};
    if (reading_open(&reading, "-") && reading_load_whole(&reading, &store, wishes))
        report_sched(&store, &request, &grid, &reading.err);
    return reading_finish(&reading);
}

const struct command SCHED_COMMAND = {
    .name = "sched",
    .synopsis = "[--table WHICH] [--name GLOB [--deadline TIME]] [--csv] TRACE...",
    .summary = "Show threads' CPU time and latency, the load of CPUs, or a span's jitter",
    .details = "A latency goes from a wakeup until the thread runs. CSV and JSON have one table,\n"
               "by default of threads, in nanoseconds. --name gives the table of periods.",
    .example = "weft sched --name control_loop --deadline 2ms device/",
    .run = run,
};
