#include "capture/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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
static bool is_for_child(const siginfo_t *info, pid_t child) {
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGHUP && getsid(0) == getpid();
    return info->si_signo != SIGCHLD && info->si_pid != child;
}

static int wait_for(pid_t child, const sigset_t *watched) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(watched, &info) > 0 && is_for_child(&info, child))
            kill(child, info.si_signo);
    }
    return status;
}

int run_child(char *const *argv, struct error *err) {
    sigset_t watched = watched_signals(), before;
    signal(SIGCHLD, SIG_DFL); // if it were ignored, there would be no status
    sigprocmask(SIG_BLOCK, &watched, &before);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child;
    int failure = posix_spawnp(&child, argv[0], NULL, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    int status = failure ? W_EXITCODE(failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, 0)
                         : wait_for(child, &watched);
    // The signal that ended the child may still be pending here, and the trace is not yet written.
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (failure)
        fail(err, "cannot run %s: %s", argv[0], strerror(failure));
    return status;
}

int follow_child(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // the child's core is the one that matters
    signal(WTERMSIG(wait_status), SIG_DFL);
    raise(WTERMSIG(wait_status));
    return EXIT_SIGNAL_BASE + WTERMSIG(wait_status);
}
