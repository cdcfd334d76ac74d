#include "cli/following.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/serial_port.h"
#include "cli/progress.h"
#include "cli/screen.h"

#define ECHO_NS (100 * NS_PER_MS)

static void say(struct following *following, const char *line) {
    (void)following;
    progress_clear();
    complain("%s", line);
}

static struct following following = {.say = say};
static volatile sig_atomic_t has_lost_output;

static void end_at_once(int number) {
    screen_leave();
    ports_restore_all();
    signal(number, SIG_DFL);
    raise(number);
}

// A second signal ends the process, unless it is an echo: timeout(1) sends each twice.
static void stop(int number) {
    static _Atomic int64_t first;
    following.is_stopping = true;
    has_lost_output |= number == SIGPIPE;
    if (number == SIGPIPE)
        return;
    first = first ?: steady_time();
    if (number == SIGQUIT || steady_time() - first > ECHO_NS)
        end_at_once(number);
}

// One that is ignored, as under nohup, stays so.
static void handle_signals(sighandler_t handler) {
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        struct sigaction before, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
        if (sigaction(SIGNALS[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(SIGNALS[i], &action, NULL);
    }
}

void end_following(void) {
    if (!has_lost_output)
        return;
    signal(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
}

static uint32_t parse_baud(const struct command *command, const char *text) {
    char *end;
    errno = 0;
    unsigned long long baud = strtoull(text, &end, 10);
    if (errno || *end || baud == 0 || baud > UINT32_MAX)
        wrong_usage(command, "--baud takes a number such as 115200, and not \"%s\"", text);
    return baud;
}

void settle_following(const struct command *command, const struct follow_options *options,
                      const word_list *paths, struct pipeline *pipeline) {
    size_t streams = 0, endless = 0;
    bool is_asked = options->is_asked;
    vec_each (path, paths) {
        streams += is_byte_stream(*path);
        endless += is_endless(*path);
        is_asked |= is_trace_pipe(*path);
    }
    if (options->baud && !endless)
        wrong_usage(command, "--baud is for a serial port, and no trace is one");
    if (options->copies.count && !streams)
        wrong_usage(command, "--save is for a port, a connection or a pipe, and no trace is one");
    if (options->copies.count && options->copies.count != streams)
        wrong_usage(command, "give one --save for each port, connection and pipe: %zu", streams);
    if (!is_asked && !endless && !options->copies.count)
        return;
    if (pipeline->clock_sync.named.count || pipeline->clock_sync.reference)
        wrong_usage(command, "clocks cannot be fitted while they are followed: --offset can set "
                             "one, and --save keeps the trace for later");
    if (pipeline->selection.until.kind == BOUND_BEFORE_END)
        wrong_usage(command, "--until cannot count from the end of what is followed");
    following.baud = options->baud ? parse_baud(command, options->baud) : 0;
    pipeline->follow.following = &following;
}

static bool is_input(const char *copy, const word_list *paths, const char *metadata) {
    vec_each (path, paths)
        if (is_same_file(copy, strcmp(*path, "-") == 0 ? "/dev/stdin" : *path))
            return true;
    return metadata && is_same_file(copy, metadata);
}

bool start_following(const struct follow_options *options, const word_list *paths,
                     const char *metadata, struct pipeline *pipeline, struct error *err) {
    vec_each (copy, &options->copies)
        if (is_input(*copy, paths, metadata))
            return fail(err, "%s: the copy would replace an input", *copy);
    handle_signals(stop);
    pipeline->follow.metadata = metadata;
    size_t copies = 0;
    vec_each (path, paths) {
        bool is_saved = options->copies.count && is_byte_stream(*path);
        if (!follow_request_add(&pipeline->follow, *path,
                                is_saved ? options->copies.at[copies++] : NULL, err))
            return false;
    }
    return true;
}

void follow_slow_pipe(struct pipeline *pipeline, const struct consumer *consumer) {
    struct listed_input *pipe = pipeline_open_pipe(pipeline);
    if (!pipe)
        return;
    handle_signals(stop);
    if (!pipeline_follow_slow_pipe(pipeline, pipe, consumer, &following) && !following.is_stopping)
        handle_signals(SIG_DFL);
}
