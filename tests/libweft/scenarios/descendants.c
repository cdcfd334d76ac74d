// Processes that `weft record` must follow: workers that change their user, and daemons.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum { NOBODY = 65534, MOST_DESCRIPTORS = 256, REQUESTS = 100 };

static void close_descriptors(void) {
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        close(fd);
}

static void serve_requests(void) {
    static void *volatile kept;
    for (int i = 0; i < REQUESTS; i++) {
        TRACE_SCOPED("test", "request");
        kept = malloc(1001);
        free(kept);
    }
}

static void take_step(const char *step) {
    if (strcmp(step, "setuid") == 0)
        CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    else if (strcmp(step, "chroot") == 0)
        CHECK(chroot(".") == 0);
    else if (strcmp(step, "close") == 0)
        close_descriptors();
    else if (strcmp(step, "clearenv") == 0)
        clearenv();
    else if (strcmp(step, "fill") == 0)
        fill(2000);
    else if (strcmp(step, "daemon") == 0)
        CHECK(daemon(true, false) == 0);
    else if (strcmp(step, "serve") == 0)
        serve_requests();
    else // waits until the pipe of this name is opened and closed
        CHECK(read(open(step, O_RDONLY), &(char){0}, 1) == 0);
}

// Forks a worker, which takes the steps that are named.
SCENARIO(worker) {
    TRACE_SCOPED("test", "master");
    pid_t child = fork();
    if (child == 0) {
        for (; *args; args++)
            take_step(*args);
        weft_stop();
        _exit(0); // a sanitizer's checks at exit need /proc
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// Flow events outside any span, inside spans, and both in one flow.
SCENARIO(flows) {
    TRACE_FLOW_BEGIN("video", "captured", 7);
    TRACE_FLOW_STEP("video", "encoded", 7);
    TRACE_FLOW_END("net", "sent", 7);
    TRACE_FLOW_BEGIN("video", "captured", 9);
    {
        TRACE_SCOPED("test", "a");
        TRACE_FLOW_BEGIN("video", "captured", 8);
        TRACE_FLOW_STEP("video", "encoded", 9);
    }
    TRACE_SCOPED("test", "b");
    TRACE_FLOW_STEP("video", "encoded", 8);
    TRACE_FLOW_END("net", "sent", 9);
    TRACE_SCOPED("test", "c");
    TRACE_FLOW_END("net", "sent", 8);
}
