#include "capture/capture.h"

#include <sys/wait.h>

#include "base/file.h"
#include "capture/listener.h"
#include "capture/preload.h"
#include "capture/sampler.h"
#include "pipeline/inputs.h"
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

static int run_heard(const struct capture *c, const char *folder, struct error *err) {
    SCOPED(free_string) char *part = join_path(folder, PERF_PART);
    SCOPED(listener_deinit) struct listener listener = {.note = c->note};
    return listener_start(&listener, part, err) ? run_child(c->program, err) : NOT_STARTED;
}

// The program's other recordings are worth keeping even if its samples could not be written.
static int run_sampled(const struct capture *c, const char *folder, struct error *err) {
    SCOPED(free_string) char *part = join_path(folder, "cpu" PROFILE_PART_ENDING);
    struct sampler *sampler = sampler_start(part, c->sample_hz, err);
    if (!sampler)
        return NOT_STARTED;
    int ending = run_child(c->program, err);
    SCOPED(diagnostics_deinit) struct diagnostics losses = {0};
    struct error failure = {0};
    if (!sampler_stop(sampler, &losses, &failure))
        c->note("the samples are lost: %s", failure.message);
    SCOPED(message_list_deinit) message_list lines = diagnostics_summary(&losses, false);
    vec_each (line, &lines)
        c->note("%s", line->text);
    return ending;
}

int capture_run(const struct capture *c, const struct parts *parts, struct error *err) {
    if (c->user_events)
        return run_heard(c, parts->folder, err);
    ask_for_recording(parts->folder, c->ring);
    if (c->has_heap && !preload_heap_profiler(parts->folder, c->heap_interval, err))
        return NOT_STARTED;
    return c->sample_hz ? run_sampled(c, parts->folder, err) : run_child(c->program, err);
}

bool capture_check(const struct capture *c, const struct parts *parts, int ending) {
    const char *name = c->program[0];
    if (WIFSIGNALED(ending))
        c->note("%s was ended by a signal: %s", name, strsignal(WTERMSIG(ending)));
    if (c->has_heap && !has_heap_parts(parts->folder))
        c->note("%s recorded no heap: is it static, set-user-ID or sanitized, or for another libc?",
                name);
    if (!parts_remove_if_empty(parts))
        return true;
    if (!c->has_heap && ending != W_EXITCODE(EXIT_NOT_FOUND, 0)) // as the loader exits
        c->note("%s recorded nothing: is it linked with libweft?", name);
    return false;
}
