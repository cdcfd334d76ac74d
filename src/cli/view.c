#include <unistd.h>

#include "cli/serving.h"
#include "view/sqlite_wasm.h"

static bool load(struct reading *reading, struct store *store, struct viewer *viewer) {
    return reading_load(reading, store, false, SYMBOLS_BY_THE_END) &&
           viewer_init(viewer, store, NULL, &reading->err);
}

static int write_file(struct reading *reading, const char *path) {
    SCOPED(store_deinit) struct store store = {0};
    SCOPED(viewer_deinit) struct viewer viewer = {0};
    bool is_whole;
    if (!reading_open(reading, path) || !load(reading, &store, &viewer) ||
        !viewer_export(&viewer, &reading->out, &is_whole, &reading->err))
        return reading_finish(reading);
    if (!is_whole)
        complain("note: one file holds %d events in full, so this one lacks some, and says which;"
                 " --from and --until cut a range",
                 EVENTS_IN_FILE);
    if (!sqlite_wasm().binary.size)
        complain("note: this weft was built without SQLite for browsers, so the file has no SQL");
    return reading_finish(reading);
}

static void wait_for_ending(const sigset_t *signals) {
    if (isatty(STDERR_FILENO))
        complain("serving the timeline until Ctrl-C");
    sigwait(signals, &(int){0});
}

static int serve(struct reading *reading, struct serving wishes) {
    SCOPED(store_deinit) struct store store = {0};
    SCOPED(viewer_deinit) struct viewer viewer = {0};
    SCOPED(serving_deinit) struct serving serving = wishes;
    if (!reading_open(reading, "-") || !http_open(&serving.server, serving.port, &reading->err) ||
        !load(reading, &store, &viewer))
        return reading_finish(reading);
    sigset_t endings = block_ending_signals();
    buffer_printf(&reading->out.bytes, "%s\n", serving.server.address);
    int status = reading_finish(reading);
    if (status == EXIT_UNUSABLE)
        return status;
    if (!serving_start(&serving, viewer_serve, &viewer, &reading->err)) {
        complain_of(&reading->err);
        return EXIT_UNUSABLE;
    }
    wait_for_ending(&endings);
    return status;
}

static void say_here_and_in_page(struct following *following, const char *line) {
    complain("%s", line);
    live_feed_say(following->audience, line);
}

// After the end of a pipe, the page stays.
static int serve_live(struct reading *reading, struct serving wishes) {
    SCOPED(live_viewer_deinit) struct live_viewer live;
    live_viewer_init(&live, &reading->pipeline.catalog, wishes.history_size);
    SCOPED(serving_deinit) struct serving serving = wishes;
    struct following *following = reading->pipeline.follow.following;
    following->say = say_here_and_in_page;
    following->audience = &live.feed;
    if (!http_open(&serving.server, serving.port, &reading->err) || !reading_open(reading, "-"))
        return reading_finish(reading);
    buffer_printf(&reading->out.bytes, "%s\n", serving.server.address);
    output_flush(&reading->out);
    if (serving_start(&serving, live_viewer_serve, &live, &reading->err))
        follow_for_page(reading, &live);
    sigset_t endings = block_ending_signals();
    int status = reading_finish(reading);
    if (status != EXIT_UNUSABLE && !following->is_stopping)
        wait_for_ending(&endings);
    live_feed_close(&live.feed);
    return status;
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    char *path = NULL;
    struct serving_words words = {0};
    const struct cli_option options[] = {
        {"output", 'o', "OUT.html", "write one file that works from disk, and serve nothing",
         .text = &path},
        SERVING_OPTIONS(words),
        FOLLOW_OPTIONS(reading.follow),
        {0},
    };
    reading_parse(&reading, &VIEW_COMMAND, options, argv);
    bool follows = reading.pipeline.follow.following;
    if (path && words.port)
        wrong_usage(&VIEW_COMMAND, "give either -o or --port");
    if (path && follows)
        wrong_usage(&VIEW_COMMAND, "-o takes a finished trace, and cannot follow one");
    if (words.history && !follows)
        wrong_usage(&VIEW_COMMAND, "--history goes with --follow");
    if (path)
        return write_file(&reading, path);
    return (follows ? serve_live : serve)(&reading, serving_of(&VIEW_COMMAND, &words));
}

const struct command VIEW_COMMAND = {
    .name = "view",
    .synopsis = "[--follow] [--port N] [--no-open] [-o OUT.html] TRACE...",
    .summary = "Show a timeline in the browser",
    .details =
        "It serves the page on 127.0.0.1 until Ctrl-C, to those who have the address that it prints.\n"
        "In the page, ? lists the keys.",
    .example = "weft view app.fxt",
    .run = run,
};
