#include "reports/tree/tree.h"

#include "cli/reading.h"

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    char *id_text = NULL;
    const struct cli_option options[] = {
        {"id", .value_name = "ID", .text = &id_text,
         .help = "only the span or request with this id, and the way down to it"},
        {0},
    };
    reading_parse(&reading, &TREE_COMMAND, options, argv);
    struct id_readings id = parse_id_option(&TREE_COMMAND, id_text);
    SCOPED(store_deinit) struct store store = {0};
    if (reading_open(&reading, "-") && reading_load(&reading, &store, true, SYMBOLS_OF_SPANS_ONLY))
        report_tree(&store, store_pick_id(&store, &id), &reading.out, &reading.err);
    return reading_finish(&reading);
}

const struct command TREE_COMMAND = {
    .name = "tree",
    .synopsis = "[--id ID] TRACE...",
    .summary = "Show each span under the one that caused it, with results and logs",
    .example = "weft tree --id 1007 app.fxt",
    .run = run,
};
