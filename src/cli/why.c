#include "reports/why/why.h"

#include "cli/id_option.h"
#include "cli/reading.h"

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    struct question question = {&reading.pipeline.selection};
    char *id_text = NULL;
    const struct cli_option options[] = {
        {"id", .value_name = "ID", .text = &id_text,
         .help = "tell the story of the span or request with this id"},
        {"failed", .flag = &question.of_failures,
         .help = "compare failures with successes, not the slowest with the typical"},
        {"json", .flag = &question.as_json, .help = "write JSON, with every part, in nanoseconds"},
        {0},
    };
    reading_parse(&reading, &WHY_COMMAND, options, argv);
    struct id_option id = parse_id_option(&WHY_COMMAND, id_text);
    if (id_text && (question.of_failures || !selection_takes_all(question.selection)))
        wrong_usage(&WHY_COMMAND, "--id picks the span by itself, without --failed or a filter");
    SCOPED(store_deinit) struct store store = {0};
    // The whole trace is read, since a cause can be anywhere.
    struct consumer wishes = {.skip_args = id_text, .symbols = SYMBOLS_BY_THE_END};
    if (reading_open(&reading, "-") && reading_load_whole(&reading, &store, wishes)) {
        question.id = pick_id(&id, &store, &reading.err);
        if (!reading.err.failed)
            report_why(&store, &question, &reading.out, &reading.err);
    }
    return reading_finish(&reading);
}

const struct command WHY_COMMAND = {
    .name = "why",
    .synopsis = "[--name GLOB | --id ID] [--failed] [--json] TRACE...",
    .summary = "Explain why spans are slow: what they wait for, and who ends the wait",
    .details =
        "It compares the slowest 5% of each name's spans with the typical ones, along their\n"
        "critical paths. The filters pick those spans, and hide none of their causes. With no\n"
        "name, it takes the spans that no other has caused.",
    .example = "weft why --name request app.fxt",
    .run = run,
};
