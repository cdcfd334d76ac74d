#include "cli/record_view.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// What the two processes say to each other.
enum word {
    HANGS_UP,
    IS_SERVING,
    READ_THE_REST,
    HAS_READ_ALL,
    LOAD_THE_OUTPUT,
};

static bool tell(int socket, enum word word) {
    return send(socket, &(uint8_t){word}, 1, MSG_NOSIGNAL) == 1;
}

static enum word hear(int socket) {
    uint8_t word;
    return TEMP_FAILURE_RETRY(read(socket, &word, 1)) == 1 ? word : HANGS_UP;
}

// The page's process.

struct page {
    int socket;
    struct serving serving;
    struct live_viewer live;
    struct reading parts, output;
    struct store store;
    struct viewer finished;
    _Atomic bool has_output;
};

// The terminal is the program's, and the join reports what is lost. The user knows the folder of
// parts only as the output.
static void say_in_page(struct following *following, const char *line) {
    struct page *page = following->audience;
    const char *folder = page->parts.paths.at[0], *found = strstr(line, folder);
    if (!found)
        return live_feed_say(&page->live.feed, line);
    const char *rest = found + strlen(folder);
    SCOPED(free_string)
    char *renamed = format_string("%.*s%s%s%s", (int)(found - line), line, page->live.title,
                                  *rest == '/' ? ", part " : "", rest + (*rest == '/'));
    live_feed_say(&page->live.feed, renamed);
}

static void *listen_to_weft(void *page_) {
    struct page *page = page_;
    for (enum word word; (word = hear(page->socket)) != HANGS_UP;) {
        page->has_output = word == LOAD_THE_OUTPUT;
        page->parts.pipeline.follow.following->is_stopping = true;
    }
    browser_deinit(&page->serving.browser);
    http_stop_listening(&page->serving.server); // an exit closes its descriptors in any order
    _exit(EXIT_WHOLE);
}

static bool start_page(struct page *page, const char *folder, const char *output) {
    struct reading *parts = &page->parts;
    *vec_add(&parts->paths) = (char *)folder;
    parts->follow.is_asked = parts->pipeline.modules.is_recorded_here = true;
    settle_following(&RECORD_COMMAND, &parts->follow, &parts->paths, &parts->pipeline);
    live_viewer_init(&page->live, &parts->pipeline.catalog, page->serving.history_size);
    page->live.title = output;
    parts->pipeline.follow.following->say = say_in_page;
    parts->pipeline.follow.following->audience = page;
    if (!reading_open(parts, "-"))
        return false;
    complain("the timeline is at %s", page->serving.server.address);
    return serving_start(&page->serving, live_viewer_serve, &page->live, &parts->err);
}

static void show_output(struct page *page, const char *path) {
    struct reading *output = &page->output;
    *vec_add(&output->paths) = (char *)path;
    if (reading_add_paths(output) &&
        reading_load(output, &page->store, false, SYMBOLS_BY_THE_END) &&
        viewer_init(&page->finished, &page->store, NULL, &output->err))
        live_viewer_finish(&page->live, &page->finished);
    else
        live_feed_say(&page->live.feed, output->err.message);
}

// The terminal's signals are for the program and for weft.
static _Noreturn void run_page(struct page *page, const char *folder, const char *output) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    pthread_t listener;
    if (!start_page(page, folder, output) ||
        pthread_create(&listener, NULL, listen_to_weft, page) != 0) {
        complain_of(&page->parts.err);
        _exit(EXIT_UNUSABLE);
    }
    tell(page->socket, IS_SERVING);
    if (!follow_for_page(&page->parts, &page->live))
        live_feed_say(&page->live.feed, page->parts.err.message);
    tell(page->socket, HAS_READ_ALL);
    if (page->has_output)
        show_output(page, output);
    pthread_join(listener, NULL);
    _exit(EXIT_WHOLE);
}

// weft's own.

// As fork, but the new process is nobody's child, and its number is not told.
static bool is_in_new_orphan(void) {
    pid_t between = fork();
    if (between == 0 && fork() != 0)
        _exit(EXIT_WHOLE);
    if (between > 0)
        waitpid(between, NULL, 0);
    return between == 0;
}

bool record_view_open(struct record_view *view, struct serving serving, const char *folder,
                      const char *output, struct error *err) {
    SCOPED(http_close) struct http_server server = {0};
    int sockets[2];
    if (!http_open(&server, serving.port, err))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail(err, "cannot start the page's process: %s", strerror(errno));
    if (is_in_new_orphan()) {
        close(sockets[0]);
        serving.server = server;
        run_page(&(struct page){sockets[1], serving}, folder, output);
    }
    close(sockets[1]);
    *view = (struct record_view){true, sockets[0]};
    return hear(view->socket) == IS_SERVING || fail(err, "cannot start the page's process");
}

static bool has_timeline(const struct format *format, const char *path) {
    struct stat status;
    return format && format->open_reader && !(format->features & HOLDS_NO_TIMES) &&
           strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

void record_view_finish(struct record_view *view, const struct format *format, const char *output) {
    if (!view->is_open)
        return;
    bool is_there = has_timeline(format, output)
                        ? tell(view->socket, LOAD_THE_OUTPUT)
                        : tell(view->socket, READ_THE_REST) && hear(view->socket) == HAS_READ_ALL;
    if (is_there)
        return;
    complain("note: the page's process has died");
    record_view_close(view);
}

void record_view_wait(const struct record_view *view) {
    if (!view->is_open)
        return;
    sigset_t before;
    sigprocmask(SIG_BLOCK, NULL, &before);
    sigset_t endings = block_ending_signals();
    complain("the recording has ended; its timeline is served until Ctrl-C");
    sigwait(&endings, &(int){0});
    sigprocmask(SIG_SETMASK, &before, NULL);
}

// It waits, so that the port is free when weft has ended.
void record_view_close(struct record_view *view) {
    if (!view->is_open)
        return;
    shutdown(view->socket, SHUT_WR);
    while (hear(view->socket) != HANGS_UP)
        continue;
    close(view->socket);
    view->is_open = false;
}
