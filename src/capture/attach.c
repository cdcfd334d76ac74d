#include "capture/attach.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/running_process.h"
#include "capture/sampler.h"
#include "capture/thread_marks.h"
#include "formats/fxt/fxt.h"
#include "formats/fxt/soundness.h"
#include "pipeline/export.h"

enum { LOOK_EVERY_NS = 20 * 1000 * 1000 };

// The process's own recording. It is only ever read, through a descriptor that outlasts the
// process.

static int open_if_recording(pid_t tid, const struct running_mapping *mapping) {
    SCOPED(free_string)
    char *path = mapping->is_shared && mapping->is_writable ? find_mapped_file(tid, mapping) : NULL;
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0 || is_libwefts_recording(fd))
        return fd;
    close(fd);
    return -1;
}

// libweft keeps the start of its file mapped. Gives -1 if there is none.
static int open_recording(pid_t pid) {
    SCOPED(running_mappings_deinit) struct running_mappings mappings = {0};
    tid_list tids = list_threads(pid);
    for (size_t i = 0; i < tids.count && !mappings.list.count; i++)
        running_mappings_read(&mappings, pid = tids.at[i]);
    vec_deinit(&tids);
    int fd = -1;
    vec_each (mapping, &mappings.list)
        fd = fd < 0 && mapping->offset == 0 ? open_if_recording(pid, mapping) : fd;
    return fd;
}

static char *path_of_descriptor(int fd) {
    return format_string("/proc/self/fd/%d", fd);
}

static bool copy_period(int recording, struct time_range period, const char *folder,
                        struct error *err) {
    SCOPED(free_string) char *from = path_of_descriptor(recording);
    SCOPED(free_string) char *to = join_path(folder, ATTACHED_PART);
    SCOPED(output_deinit) struct output out = {0};
    SCOPED(pipeline_deinit)
    struct pipeline pipeline = {
        .selection = {{BOUND_ABSOLUTE, period.start}, {BOUND_ABSOLUTE, period.end}}};
    return inputs_add(&pipeline.inputs, from, NULL, err) && output_open(&out, to, err) &&
           export_traces(&pipeline, &FXT_FORMAT, NULL, &out, err) && output_finish(&out, err);
}

// Waiting.

static sigset_t stopping_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGQUIT);
    sigaddset(&set, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // as under nohup
        sigaddset(&set, SIGHUP);
    return set;
}

static bool is_alive(pid_t pid) {
    struct process_status status;
    return process_read_status(pid, &status) && !status.has_ended;
}

static void wait_for_end(const struct capture *c, const sigset_t *signals) {
    int64_t end = c->duration ? add_clamped(time_on(CLOCK_MONOTONIC), c->duration) : INT64_MAX;
    if (!c->duration)
        c->note("recording process %d until Ctrl-C", (int)c->pid);
    for (int64_t left; (left = end - time_on(CLOCK_MONOTONIC)) > 0;) {
        if (sigtimedwait(signals, NULL, &(struct timespec){0, MIN(left, LOOK_EVERY_NS)}) > 0)
            return;
        if (!is_alive(c->pid))
            return c->note("process %d has ended", (int)c->pid);
    }
}

static bool check_process(pid_t pid, struct error *err) {
    struct process_status status;
    if (!process_read_status(pid, &status) || status.has_ended)
        return fail(err, "there is no process %d", (int)pid);
    if (status.leader != pid)
        return fail(err, "%d is a thread; its process is %d", (int)pid, (int)status.leader);
    return pid != getpid() || fail(err, "weft cannot record itself");
}

// The period is on the kernel's clock.
static bool sample(const struct capture *c, struct parts *parts, struct time_range *period,
                   struct error *err) {
    sigset_t signals = stopping_signals(), before;
    sigprocmask(SIG_BLOCK, &signals, &before);
    struct sampler *sampler =
        sampler_start(parts, &(struct sampling){c->sample_hz, c->off_cpu, c->note, c->pid}, err);
    struct error failure = {0};
    if (sampler)
        wait_for_end(c, &signals);
    if (sampler && !sampler_stop(sampler, period, &failure))
        c->note("samples are lost: %s", failure.message);
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return sampler;
}

static bool spares_recording(int recording, const char *output, struct error *err) {
    SCOPED(free_string) char *path = path_of_descriptor(recording);
    return !is_same_file(path, output) ||
           fail(err, "%s: the trace would replace the process's own recording", output);
}

bool capture_attach(const struct capture *c, struct parts *parts, const char *output,
                    struct error *err) {
    if (!check_process(c->pid, err))
        return false;
    SCOPED(close_descriptor) int recording = open_recording(c->pid);
    int64_t clock_ahead = running_clock_ahead(c->pid);
    struct time_range period;
    if (!spares_recording(recording, output, err) || !sample(c, parts, &period, err))
        return false;
    recording = recording < 0 ? open_recording(c->pid) : recording; // it may have begun meanwhile
    period = (struct time_range){period.start + clock_ahead, period.end + clock_ahead};
    struct error failure = {0};
    if (recording >= 0 && !copy_period(recording, period, parts->folder, &failure))
        c->note("the process's spans are missing: %s", failure.message);
    parts_list(parts);
    return spares_recording(recording, output, err);
}
