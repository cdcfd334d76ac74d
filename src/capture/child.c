#include "capture/child.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

static sigset_t watched_signals(void) {
    static const int SIGNALS[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&set, SIGNALS[i]);
    return set;
}

// What the terminal sends has reached the child already, which is in the same process group. A
// hangup is the exception, as it goes only to the session's leader.
static bool is_for_child(const struct signalfd_siginfo *info, pid_t child) {
    if (info->ssi_code == SI_KERNEL)
        return info->ssi_signo == SIGHUP && getsid(0) == getpid();
    return info->ssi_signo != SIGCHLD && (pid_t)info->ssi_pid != child;
}

// A program may take a hangup as a request to reload, and nohup asks for it to be ignored.
static bool cancels_waiting(int signal, bool is_running) {
    struct sigaction action;
    if (signal == SIGHUP)
        return !is_running && sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
    return signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

struct watch {
    struct child *child;
    struct family family;
    int signals; // a signalfd
    pid_t pid;   // the program's, while it runs
    int status;
    bool is_cancelled;
};

static void take_signals(struct watch *w) {
    for (struct signalfd_siginfo info; read(w->signals, &info, sizeof info) == sizeof info;) {
        w->is_cancelled |= cancels_waiting((int)info.ssi_signo, w->pid);
        w->child->is_terminated |=
            info.ssi_signo == SIGTERM || (info.ssi_signo == SIGHUP && info.ssi_code == SI_KERNEL);
        if (w->pid && is_for_child(&info, w->pid))
            kill(w->pid, (int)info.ssi_signo);
    }
}

static void reap(struct watch *w) {
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        family_forget(&w->family, ended);
        if (ended == w->pid) {
            w->status = status;
            w->pid = 0;
        }
    }
}

static void watch_once(struct watch *w, int ms) {
    part_server_poll(&w->child->server, &w->family, w->signals, ms);
    take_signals(w);
    reap(w);
}

static int64_t milliseconds(void) {
    return time_on(CLOCK_MONOTONIC) / NS_PER_MS;
}

// A look at /proc can miss a daemon that is just forking, and with hidepid it never sees some.
static void list_survivors(struct watch *w) {
    enum { MOST_LOOKS = 3 };
    process_list *survivors = &w->child->survivors;
    for (unsigned look = 0; !survivors->count && !family_is_gone(&w->family); look++) {
        *survivors = family_list(&w->family);
        if (!survivors->count && look == MOST_LOOKS)
            *vec_add(survivors) = (struct process_status){.name = "unknown"};
        reap(w);
    }
}

static int milliseconds_until(int64_t end) {
    return (int)MIN(MAX(end - milliseconds(), 0), INT_MAX);
}

// One that does not take the hint is left to run, as a daemon is.
static void end_program(struct watch *w) {
    enum { PATIENCE_MS = 3000 };
    kill(w->pid, SIGTERM);
    for (int64_t end = milliseconds() + PATIENCE_MS; w->pid && milliseconds_until(end);)
        watch_once(w, milliseconds_until(end));
    if (WIFSIGNALED(w->status) && WTERMSIG(w->status) == SIGTERM)
        w->status = W_EXITCODE(EXIT_SUCCESS, 0);
}

static bool goes_on(const struct watch *w) {
    return w->pid || (w->child->waits_for_all && !w->is_cancelled && !family_is_gone(&w->family));
}

// The last descendant is always weft's own child, so its end brings a signal.
static void watch_all(struct watch *w) {
    enum { GRACE_MS = 100 }; // for those that end with the program, as at Ctrl-C
    int64_t duration = w->child->duration;
    int64_t end = duration ? milliseconds() + duration / NS_PER_MS + 1 : INT64_MAX;
    while (goes_on(w) && milliseconds_until(end))
        watch_once(w, milliseconds_until(end));
    if (w->pid)
        end_program(w);
    for (end = milliseconds() + GRACE_MS; milliseconds_until(end) && !family_is_gone(&w->family);)
        watch_once(w, milliseconds_until(end));
    list_survivors(w);
}

static int spawn(pid_t *pid, char *const *argv, const sigset_t *mask) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(pid, argv[0], NULL, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

int run_child(struct child *child, struct error *err) {
    sigset_t watched = watched_signals(), before;
    signal(SIGCHLD, SIG_DFL); // if it were ignored, there would be no status
    sigprocmask(SIG_BLOCK, &watched, &before);
    struct watch w = {child, .signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
    int failure = w.signals < 0 ? errno : 0;
    family_init(&w.family);
    failure = failure ?: spawn(&w.pid, child->argv, &before);
    if (!failure)
        watch_all(&w);
    // The signal that ended the child may still be pending here, and the trace is not yet written.
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close_descriptor(&w.signals);
    family_deinit(&w.family);
    if (!failure)
        return w.status;
    fail(err, "cannot run %s: %s", child->argv[0], strerror(failure));
    return W_EXITCODE(failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, 0);
}

void child_deinit(struct child *child) {
    part_server_deinit(&child->server);
    vec_deinit(&child->survivors);
}

int follow_child(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // the child's core is the one that matters
    signal(WTERMSIG(wait_status), SIG_DFL);
    raise(WTERMSIG(wait_status));
    return EXIT_SIGNAL_BASE + WTERMSIG(wait_status);
}
