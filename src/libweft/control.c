// Starts and stops tracing: from code, from the environment, and around fork, exit and dlclose.
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "libweft/cmdline.h"
#include "libweft/faults.h"
#include "libweft/part_client.h"
#include "libweft/recording.h"
#include "libweft/thread_mark.h"
#include "libweft/writer.h"
#include "wire/sizes.h"
#include "wire/user_events.h"

static const char DEFAULT_PATH[] = "weft-%p.fxt";

// Names the WEFT_TRACE that an ancestor, or an earlier image of this process, has recorded to.
static const char TAKEN_VARIABLE[] = "WEFT_TRACE_TAKEN";

// How long to wait for a thread that is inside an event. Only a stopped thread takes so long.
static const uint64_t CANCELLATION = 1 * SECOND;

// Under LOCK_CONTROL.
static struct weft_backend backend; // zeroed unless it is in use
static bool uses_kernel;
static struct guard fork_guard;
static bool is_fork_followed;

// ---- Categories ----

static int copy_list(const char *list, char **copy) {
    *copy = list ? weft_map(strlen(list) + 1) : NULL;
    if (*copy)
        memcpy(*copy, list, strlen(list) + 1);
    return list && !*copy ? ENOMEM : 0;
}

static void free_list(char *list) {
    if (list)
        weft_unmap(list, strlen(list) + 1);
}

// Takes over the list.
static void select_sites(char *list) {
    struct selection selection = {weft_session() != NULL, uses_kernel, list, backend};
    free_list(weft_sites_select(selection).list);
}

int weft_set_categories(const char *list) {
    GUARD(LOCK_CONTROL);
    char *copy;
    int error = copy_list(list, &copy);
    if (!error)
        select_sites(copy);
    return error;
}

// ---- Fork ----

// The other locks are not held across the fork. A signal handler that had interrupted malloc could
// wait for one, while fork waited for malloc.
static void before_fork(void) {
    struct guard guard = weft_guard_enter(LOCK_CONTROL);
    fork_guard = guard;
    is_fork_followed = false;
}

static void after_fork(void) {
    struct guard guard = fork_guard;
    weft_guard_leave(&guard);
}

// In any child. Only the thread that forked can tell whether it was inside an event.
static void leave_parent(void) {
    is_fork_followed = true;
    weft_clock_after_fork();
    weft_lost_events = 0;
    weft_unplaced_events = 0;
    struct session *session = weft_session();
    if (session) {
        weft_ids_reseed();
        bool in_use = weft_thread_is_busy() || !weft_has_first_tid();
        weft_session_publish(session->ops->fork(session, in_use));
    }
    weft_writers_forget_others();
}

static void after_fork_in_child(void) {
    if (!is_fork_followed) // as it is if an earlier handler has traced
        weft_announce_fork();
    after_fork();
}

// Needed even while tracing is off, since call sites take a lock at their first run.
static bool watch_forks(void) {
    static bool is_watching;
    if (!is_watching && pthread_atfork(before_fork, after_fork, after_fork_in_child) == 0) {
        weft_watch_forks(leave_parent);
        is_watching = true;
    }
    return is_watching;
}

// ---- Start and stop ----

static int prepare_process(void) {
    if (!watch_forks() || !weft_writers_init())
        return EAGAIN;
    weft_barrier_prepare();
    weft_clock_choose();
    weft_ids_reseed();
    weft_lost_events = 0;
    weft_unplaced_events = 0;
    return 0;
}

static int open_session(const struct weft_options *options, bool may_replace,
                        struct session **session) {
    bool wants_file = options->path || options->ring_size != 0;
    if (wants_file + !!options->backend + !!options->user_events > 1)
        return EINVAL;
    if (options->user_events)
        return weft_user_events_session_open(options->user_events, session);
    if (!options->backend)
        return weft_file_session_open(options->path ? options->path : DEFAULT_PATH,
                                      options->ring_size, may_replace, session);
    struct weft_backend given;
    if (!copy_sized(&given, sizeof given, options->backend) || !given.event)
        return EINVAL;
    int error = weft_backend_session_open(&given, session);
    if (!error)
        backend = given;
    return error;
}

static int start(const struct weft_options *options, bool may_replace) {
    GUARD(LOCK_CONTROL);
    if (weft_session())
        return EBUSY;
    char *list = NULL;
    struct session *session;
    int error = prepare_process();
    if (!error)
        error = copy_list(options->categories, &list);
    if (!error)
        error = open_session(options, may_replace, &session);
    if (error) {
        free_list(list);
        return error;
    }
    weft_session_publish(session);
    uses_kernel = options->user_events;
    select_sites(list);
    return 0;
}

int weft_start(const struct weft_options *options) {
    struct weft_options known = {0};
    if (options && !copy_sized(&known, sizeof known, options))
        return EINVAL;
    return start(&known, true);
}

static void stop(uint64_t cancellation) {
    struct session *session = weft_session();
    if (!session)
        return;
    weft_session_publish(NULL);
    backend = (struct weft_backend){0};
    select_sites(NULL);
    session->ops->close(session, !weft_writers_wait(cancellation));
}

void weft_stop(void) {
    GUARD(LOCK_CONTROL);
    // The caller may be about to free what its back end uses.
    stop(backend.event ? UINT64_MAX : CANCELLATION);
}

// Runs at exit, and at dlclose of a library that has libweft inside it.
__attribute__((destructor(101))) static void shut_down(void) {
    GUARD(LOCK_CONTROL);
    stop(CANCELLATION);
    weft_writers_deinit();
    weft_faults_release();
}

// ---- The environment ----

// Leaves word for descendants, whatever their folder. Returns whether there was none from before.
static bool take_path(const char *absolute) {
    const char *taken = secure_getenv(TAKEN_VARIABLE);
    if (taken && strcmp(taken, absolute) == 0)
        return false;
    setenv("WEFT_TRACE", absolute, true);
    setenv(TAKEN_VARIABLE, absolute, true);
    return true;
}

static bool start_user_events(const char *provider) {
    if (!is_valid_provider(provider)) {
        WARN("not using user_events: " USER_EVENTS_VARIABLE "=", provider,
             " is not " PROVIDER_ADVICE);
        return false;
    }
    struct weft_options options = {.user_events = provider,
                                   .categories = secure_getenv("WEFT_CATEGORIES")};
    return start(&options, false) == 0;
}

static void start_file(const char *path) {
    char absolute[PATH_MAX];
    struct weft_options options = {.path = absolute,
                                   .categories = secure_getenv("WEFT_CATEGORIES")};
    const char *ring = secure_getenv("WEFT_RING");
    if (ring && *ring && !parse_ring_size(ring, &options.ring_size)) {
        WARN("not recording: WEFT_RING=", ring, " is not " RING_SIZE_ADVICE);
        return;
    }
    int error = weft_absolute_pattern(path, absolute);
    if (!error)
        error = start(&options, take_path(absolute));
    if (error && error != EBUSY)
        weft_warn_unwritable(path, error);
}

// Each source file that includes trace.h calls this as its module is loaded.
void weft_internal_load_1(void) {
    static bool is_loaded;
    GUARD(LOCK_CONTROL);
    if (is_loaded)
        return;
    is_loaded = true;
    weft_part_client_init();
    weft_thread_mark_init();
    weft_cmdline_init();
    watch_forks();
    weft_writers_init();
    const char *provider = provider_of_variable(secure_getenv(USER_EVENTS_VARIABLE));
    if (provider && start_user_events(provider))
        return;
    const char *path = secure_getenv("WEFT_TRACE");
    if (path && *path)
        start_file(path);
}
