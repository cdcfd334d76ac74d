#include "capture/capture.h"

#include <sys/wait.h>

#include "base/file.h"
#include "capture/listener.h"
#include "capture/preload.h"
#include "capture/sampler.h"
#include "pipeline/inputs.h"
#include "wire/cmdline.h"
#include "wire/heap.h"
#include "wire/user_events.h"

#define NOT_STARTED W_EXITCODE(EXIT_FAILURE, 0)

static void ask_for_recording(const char *folder, const char *ring) {
    SCOPED(buffer_deinit) struct buffer pattern = {0};
    for (const char *c = folder; *c; c++)
        buffer_repeat(&pattern, *c, *c == '%' ? 2 : 1);
    buffer_add_string(&pattern, "/%p.fxt");
    setenv("WEFT_TRACE", buffer_string(&pattern), true);
    unsetenv(USER_EVENTS_VARIABLE);
    if (ring)
        setenv("WEFT_RING", ring, true);
}

static bool is_sampled(const struct capture *c) {
    return c->sample_hz || c->off_cpu;
}

// Without a profile, only programs that have libweft are in the trace, and that does it for them.
static bool ask_for_cmdlines(const struct capture *c, const char *folder, struct error *err) {
    if (!c->has_cmdlines) {
        unsetenv(CMDLINE_FOLDER_VARIABLE);
        return true;
    }
    setenv(CMDLINE_FOLDER_VARIABLE, folder, true);
    return !(is_sampled(c) || c->has_heap) || preload_cmdline_writer(err);
}

static int run_heard(const struct capture *c, struct child *child, const char *folder,
                     struct error *err) {
    SCOPED(free_string) char *part = join_path(folder, PERF_PART);
    SCOPED(listener_deinit) struct listener listener = {.note = c->note};
    return listener_start(&listener, part, err) ? run_child(child, err) : NOT_STARTED;
}

// --off-cpu records what it may, which can be the spans alone.
static int run_unsampled(const struct capture *c, struct child *child, const struct error *refusal,
                         struct error *err) {
    if (c->sample_hz) {
        fail_as(err, refusal);
        return NOT_STARTED;
    }
    c->note("threads' states are missing: %s", refusal->message);
    return run_child(child, err);
}

// The program's other recordings are worth keeping even if its samples could not be written.
static int run_sampled(const struct capture *c, struct child *child, struct parts *parts,
                       struct error *err) {
    struct error failure = {0};
    struct sampler *sampler =
        sampler_start(parts, &(struct sampling){c->sample_hz, c->off_cpu, c->note}, &failure);
    if (!sampler)
        return run_unsampled(c, child, &failure, err);
    int ending = run_child(child, err);
    if (!sampler_stop(sampler, &(struct time_range){0}, &failure))
        c->note("samples are lost: %s", failure.message);
    return ending;
}

static int run(const struct capture *c, struct child *child, struct parts *parts,
               struct error *err) {
    const char *folder = parts->folder;
    int error = part_server_listen(&child->server);
    if (error)
        c->note("processes that change their user cannot be recorded: %s", strerror(error));
    if (c->user_events)
        return run_heard(c, child, folder, err);
    ask_for_recording(folder, c->ring);
    if (!ask_for_cmdlines(c, folder, err))
        return NOT_STARTED;
    if (c->has_heap && !preload_heap_profiler(folder, c->heap_interval, err))
        return NOT_STARTED;
    return is_sampled(c) ? run_sampled(c, child, parts, err) : run_child(child, err);
}

// One that has children, such as a shell, is likely to start more, and those may trace. Others,
// such as ssh-agent, would have added nothing to the trace.
static bool is_unfinished(const struct capture *c, const struct process_status *survivor) {
    return is_sampled(c) || survivor->has_children || process_may_trace(survivor->pid);
}

static void name_survivors(const struct capture *c, const process_list *survivors) {
    enum { MOST_NAMED = 5 };
    SCOPED(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; i < MIN(survivors->count, MOST_NAMED); i++)
        buffer_printf(&names, "%s%s (%d)", i ? ", " : "", survivors->at[i].name,
                      (int)survivors->at[i].pid);
    if (survivors->count > MOST_NAMED)
        buffer_printf(&names, " and %zu more", survivors->count - MOST_NAMED);
    if (survivors->count)
        c->note("still running: %s%s", buffer_string(&names),
                c->waits ? "" : "; --wait records them to their end");
}

struct outcome capture_run(const struct capture *c, struct parts *parts, struct error *err) {
    SCOPED(child_deinit) struct child child = {c->program, c->waits, c->duration, {parts->folder}};
    struct outcome outcome = {.ending = run(c, &child, parts, err)};
    outcome.is_terminated = child.is_terminated;
    outcome.survivors = child.survivors.count;
    outcome.dropped = part_server_count_dropped(&child.server);
    vec_each (survivor, &child.survivors)
        outcome.unfinished += is_unfinished(c, survivor);
    name_survivors(c, &child.survivors);
    parts_list(parts);
    // A process that is no descendant can be handed the environment, as a terminal's server is.
    outcome.unfinished = outcome.unfinished ?: parts_count_in_use(parts);
    return outcome;
}

bool capture_check(const struct capture *c, const struct parts *parts, struct outcome outcome) {
    const char *name = c->program[0];
    if (WIFSIGNALED(outcome.ending))
        c->note("%s was ended by a signal: %s", name, strsignal(WTERMSIG(outcome.ending)));
    if (c->has_heap && !parts_count(parts, HEAP_PART_ENDING))
        c->note("%s recorded no heap: is it static, set-user-ID or sanitized, or for another libc?",
                name);
    if (parts->paths.count > parts_count(parts, CMDLINE_PART_ENDING))
        return true;
    if (outcome.unfinished)
        c->note("%s has recorded nothing yet", name);
    else if (outcome.dropped)
        c->note("%s could not make its recording", name);
    else if (!c->has_heap && outcome.ending != W_EXITCODE(EXIT_NOT_FOUND, 0)) // as the loader exits
        c->note("%s recorded nothing: is it linked with libweft?", name);
    return false;
}
