#include "reports/tree/tree.h"

#include "analysis/requests.h"
#include "cli/id_option.h"
#include "cli/reading.h"
#include "cli/screen.h"

// To pick requests it reads the whole trace, since their steps can be anywhere.
static bool load(struct reading *reading, struct store *store, bool picks) {
    struct consumer wishes = {.skip_args = true, .symbols = SYMBOLS_OF_SPANS_ONLY};
    return picks ? reading_load_whole(reading, store, wishes)
                 : reading_load(reading, store, wishes.skip_args, wishes.symbols);
}

static void show(struct reading *reading, struct id_option *id,
                 const struct request_choice *choice) {
    SCOPED(store_deinit) struct store store = {0};
    bool picks = choice_is_made(choice);
    if (!load(reading, &store, picks))
        return;
    reading->found_no_spans = !store.tables[TABLE_SPANS].rows && !store.tables[TABLE_LOGS].rows;
    id_list requests = {0};
    struct tree_part part = {pick_id(id, &store, &reading->err), picks ? &requests : NULL};
    if (!reading->err.failed && (!picks || pick_requests(&requests, &store, choice, &reading->err)))
        report_tree(&store, part, reading->out.is_terminal ? screen_size().columns : 0,
                    &reading->out, &reading->err);
    vec_deinit(&requests);
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    struct request_choice choice = {&reading.pipeline.selection};
    char *id_text = NULL, *slowest = NULL, *slower_than = NULL;
    const struct cli_option options[] = {
        {"id", .value_name = "ID", .text = &id_text,
         .help = "only the span or request with this id, and the way down to it"},
        {"slowest", .value_name = "N", .text = &slowest,
         .help = "only the N slowest requests, the slowest first"},
        {"slower-than", .value_name = "TIME", .text = &slower_than,
         .help = "only requests that take longer"},
        {"failed", .flag = &choice.only_failed,
         .help = "only requests in which a span's result is not 0"},
        {"unfinished", .flag = &choice.takes_unfinished,
         .help = "only requests that never ended; with the last three, those too"},
        {0},
    };
    reading_parse(&reading, &TREE_COMMAND, options, argv);
    struct id_option id = parse_id_option(&TREE_COMMAND, id_text);
    choice.slowest = slowest ? parse_count_option(&TREE_COMMAND, "slowest", slowest) : 0;
    choice.has_threshold = slower_than;
    if (slower_than)
        choice.slower_than = parse_time_option(&TREE_COMMAND, "slower-than", slower_than);
    if (id_text && choice_is_made(&choice))
        wrong_usage(&TREE_COMMAND, "--id picks the request by itself, without --slowest, "
                                   "--slower-than, --failed or --unfinished");
    if (reading_open(&reading, "-"))
        show(&reading, &id, &choice);
    return reading_finish(&reading);
}

const struct command TREE_COMMAND = {
    .name = "tree",
    .synopsis = "[--id ID | --slowest N] [--failed] TRACE...",
    .summary = "Show each span under the one that caused it, with results and logs",
    .details = "A request is a span that no other has caused, or one that --name picks. When\n"
               "requests are picked, the filters hide none of their steps. A terminal gets\n"
               "lines that fit it, and a pipe gets whole names and all ids.",
    .example = "weft tree --name request --slowest 3 app.fxt",
    .run = run,
};
