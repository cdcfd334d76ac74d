#include "capture/listener.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "capture/kernel_events.h"
#include "capture/tracefs.h"
#include "wire/user_events.h"

// ---- Tracepoints ----

static bool check_provider(const char *provider, struct error *err) {
    return is_valid_provider(provider) ||
           fail(err, USER_EVENTS_VARIABLE "=%s is not " PROVIDER_ADVICE, provider);
}

// The kernel keeps a tracepoint for as long as it has a word to tell of its listeners, and it has
// this one until weft ends.
static bool make_tracepoints(const char *provider, struct error *err) {
    static uint32_t listeners;
    char path[PATH_MAX];
    find_user_events(path);
    int fd = open(path, O_WRONLY | O_CLOEXEC), error = fd < 0 ? errno : 0;
    for (unsigned i = 0; i < TRACEPOINTS && !error; i++)
        error = user_events_register(fd, provider, i, &listeners, i, &(uint32_t){0});
    if (fd >= 0)
        close(fd);
    return !error ||
           fail(err, "cannot write to %s: %s%s", path, strerror(error), user_events_advice(error));
}

static bool may_record_scheduling(void) {
    SCOPED(close_descriptor) int tracefs = tracefs_open();
    SCOPED(buffer_deinit) struct buffer format = {0};
    uint64_t id;
    if (tracefs < 0 || tracefs_read_format(tracefs, "sched", "sched_switch", &format, &id))
        return false;
    const struct perf_event_attr trial = {.type = PERF_TYPE_TRACEPOINT,
                                          .size = sizeof trial,
                                          .config = id,
                                          .sample_type = PERF_SAMPLE_RAW,
                                          .disabled = true};
    SCOPED(close_descriptor) int event = open_kernel_event(&trial, -1, sched_getcpu());
    return event >= 0;
}

// ---- perf's command ----

// No word needs quoting. The kernel refuses CLOCK_BOOTTIME here, which libweft's files have, but
// this clock is the same until the machine is first suspended.
static void add_command(struct buffer *out, const char *provider, bool whole_system) {
    buffer_add_string(out, "perf record --clockid monotonic --no-buildid");
    if (whole_system)
        buffer_add_string(out, " -a -e sched:sched_switch");
    else
        buffer_printf(out, " -p %d", (int)getpid());
    for (unsigned i = 0; i < TRACEPOINTS; i++) {
        char name[TRACEPOINT_NAME_SIZE];
        tracepoint_name(name, provider, i);
        buffer_printf(out, "%suser_events:%s", i == 0 ? " -e " : ",", name);
    }
}

bool listener_command(struct buffer *out, struct error *err) {
    const char *provider = provider_of_variable(getenv(USER_EVENTS_VARIABLE)) ?: DEFAULT_PROVIDER;
    if (!check_provider(provider, err))
        return false;
    add_command(out, provider, true);
    return true;
}

// ---- Running it ----

// In a session of its own, where the terminal's signals do not end it before the program.
static int spawn(pid_t *pid, char *const *argv, int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int error = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

// perf runs `cat` once it is recording, and stops when that does. So a byte that comes back says
// that all is ready, and the end of its input that all is over.
static bool run_perf(struct listener *listener, char *const *argv, struct error *err) {
    enum { READING, WRITING };
    int there[2], back[2];
    char byte = 0;
    if (pipe2(there, O_CLOEXEC) != 0 || pipe2(back, O_CLOEXEC) != 0 ||
        write(there[WRITING], &byte, 1) != 1)
        return fail(err, "cannot run perf: %s", strerror(errno));
    int error = spawn(&listener->perf, argv, there[READING], back[WRITING]);
    close(there[READING]);
    close(back[WRITING]);
    listener->is_recording = !error && read(back[READING], &byte, 1) == 1;
    close(back[READING]);
    listener->lifeline = there[WRITING];
    if (error)
        return fail(err, "cannot run perf: %s", strerror(error));
    return listener->is_recording || fail(err, "perf could not start recording");
}

bool listener_start(struct listener *listener, const char *path, struct error *err) {
    // A provider of this run's own leaves other programs undisturbed, and out of the trace.
    SCOPED(free_string) char *own = format_string(DEFAULT_PROVIDER "_%d", (int)getpid());
    const char *provider = provider_of_variable(getenv(USER_EVENTS_VARIABLE));
    provider = provider ? provider : own;
    if (!check_provider(provider, err) || !make_tracepoints(provider, err))
        return false;
    bool whole_system = may_record_scheduling();
    if (!whole_system)
        listener->note(
            "recording without sched_switch, which needs leave to watch the whole system");
    SCOPED(buffer_deinit) struct buffer command = {0};
    add_command(&command, provider, whole_system);
    if (geteuid() == 0) // others may not lock so much memory
        buffer_add_string(&command, " -m 8M");
    VEC(char *) argv = {0};
    for (char *rest = buffer_string(&command); rest;)
        *vec_add(&argv) = strsep(&rest, " ");
    char *const tail[] = {"-o", (char *)path, "--", "cat", NULL};
    for (size_t i = 0; i < COUNT_OF(tail); i++)
        *vec_add(&argv) = tail[i];
    bool is_running = run_perf(listener, argv.at, err);
    vec_deinit(&argv);
    setenv(USER_EVENTS_VARIABLE, provider, true);
    unsetenv("WEFT_TRACE");
    return is_running;
}

void listener_deinit(struct listener *listener) {
    if (listener->lifeline)
        close(listener->lifeline);
    int status;
    // If it cannot be waited for, it has ended before the program.
    if (listener->perf && (waitpid(listener->perf, &status, 0) < 0 || status != 0) &&
        listener->is_recording)
        listener->note("perf failed, so the trace may lack events");
    *listener = (struct listener){0};
}
