// A file that cannot grow, and a descriptor that the program takes away.
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scenario.h"

enum { MIB = 1 << 20, FILLS = 3000 }; // which is more than there is room for

// Ends one span and begins another while nothing can be written.
static void outgrow_then(void (*make_room)(void)) {
    TRACE_SCOPED("test", "main", 1);
    {
        TRACE_SCOPED("test", "end is lost", 2);
        fill(FILLS);
    }
    TRACE_SCOPED("test", "begin is lost", 3);
    make_room();
    usleep(50000); // the recorder waits a while before it tries again
    TRACE_SCOPED("test", "recovered");
}

static void limit_file_size(rlim_t size) {
    struct rlimit limit;
    CHECK_EQUAL(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void lift_limit(void) {
    limit_file_size(RLIM_INFINITY);
}

static void remove_ballast(void) {
    CHECK_EQUAL(unlink("ballast"), 0);
}

SCENARIO(size_limit) {
    limit_file_size(MIB);
    outgrow_then(lift_limit);
}

SCENARIO(full_disk) {
    outgrow_then(remove_ballast);
}

SCENARIO(fill) {
    fill(number_of(args[0]));
}

// As a daemon does. A file of its own then gets the number that the trace had. With an argument,
// the trace is also moved there, so that it cannot be opened again.
SCENARIO(close_descriptors) {
    enum { DESCRIPTORS = 64 };
    fill(1);
    int own = open("own.txt", O_WRONLY | O_CREAT, 0600);
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
        CHECK_EQUAL(dup2(own, fd), fd);
    if (args[0])
        CHECK_EQUAL(rename("trace.fxt", args[0]), 0);
    fill(FILLS - 1);
    weft_stop();
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
        CHECK_EQUAL(write(fd, "", 0), 0);
}

SCENARIO(close_standard_streams) {
    close(STDOUT_FILENO);
    CHECK_EQUAL(weft_start(&(struct weft_options){sizeof(struct weft_options), .path = args[0]}),
                0);
    CHECK(write(STDOUT_FILENO, "text", 4) < 0 && errno == EBADF);
    fill(1);
}
