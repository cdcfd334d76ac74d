#include <signal.h>
#include <unistd.h>

#include "cli/browser.h"
#include "cli/reading.h"
#include "view/viewer.h"

static bool load(struct reading *reading, struct store *store, struct viewer *viewer) {
    return reading_load(reading, store, false, SYMBOLS_BY_THE_END) &&
           viewer_init(viewer, store, &reading->err);
}

static int write_file(struct reading *reading, const char *path) {
    SCOPED(store_deinit) struct store store = {0};
    SCOPED(viewer_deinit) struct viewer viewer = {0};
    bool is_whole;
    if (reading_open(reading, path) && load(reading, &store, &viewer) &&
        viewer_export(&viewer, &reading->out, &is_whole, &reading->err) && !is_whole)
        complain(
            "note: the trace is too large for one file, which holds %d events in full, so this "
            "is a summary; --from and --until cut a range",
            EVENTS_IN_FILE);
    return reading_finish(reading);
}

// For this thread and those that it starts.
static sigset_t block_ending_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static int serve(struct reading *reading, uint16_t port, bool opens_browser) {
    SCOPED(store_deinit) struct store store = {0};
    SCOPED(viewer_deinit) struct viewer viewer = {0};
    SCOPED(http_close) struct http_server server = {0};
    SCOPED(browser_deinit) struct browser browser = {0};
    if (!reading_open(reading, "-") || !http_open(&server, port, &reading->err) ||
        !load(reading, &store, &viewer))
        return reading_finish(reading);
    sigset_t endings = block_ending_signals();
    buffer_printf(&reading->out.bytes, "%s\n", server.address);
    int status = reading_finish(reading);
    if (status == EXIT_UNUSABLE)
        return status;
    if (!http_start(&server, viewer_serve, &viewer, &reading->err)) {
        complain_of(&reading->err);
        return EXIT_UNUSABLE;
    }
    if (opens_browser && !browser_open(&browser, server.address, &reading->err))
        complain("note: open that address yourself: %s", reading->err.message);
    if (isatty(STDERR_FILENO))
        complain("serving the timeline until Ctrl-C");
    sigwait(&endings, &(int){0});
    return status;
}

static uint16_t parse_port(const char *text) {
    char *end;
    unsigned long port = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || port > UINT16_MAX)
        wrong_usage(&VIEW_COMMAND, "--port takes a number up to 65535, and not \"%s\"", text);
    return port;
}

static int run(char **argv) {
    SCOPED(reading_deinit) struct reading reading = {0};
    char *path = NULL, *port = NULL;
    bool no_open = false;
    const struct cli_option options[] = {
        {"output", 'o', "OUT.html", "write one file that works from disk, and serve nothing",
         .text = &path},
        {"port", .value_name = "N", .help = "listen on this port, and not on any that is free",
         .text = &port},
        {"no-open", .help = "only print the address", .flag = &no_open},
        {0},
    };
    reading_parse(&reading, &VIEW_COMMAND, options, argv);
    if (path && port)
        wrong_usage(&VIEW_COMMAND, "give either -o or --port");
    if (path)
        return write_file(&reading, path);
    return serve(&reading, port ? parse_port(port) : 0, !no_open && browser_is_at_hand());
}

const struct command VIEW_COMMAND = {
    .name = "view",
    .synopsis = "[--port N] [--no-open] [-o OUT.html] TRACE...",
    .summary = "Show a timeline in the browser",
    .details =
        "It serves the page on 127.0.0.1 until Ctrl-C, to those who have the address that it prints.\n"
        "In the page, ? lists the keys.",
    .example = "weft view app.fxt",
    .run = run,
};
