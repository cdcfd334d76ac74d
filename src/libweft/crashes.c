#include "libweft/crashes.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libweft/text.h"
#include "libweft/trace_file.h"

enum { FIRST_LATER_CRASH = 2 };

bool weft_read_unfinished_header(int fd, struct meta_file *header) {
    uint64_t magic;
    return pread(fd, &magic, sizeof magic, 0) == sizeof magic && magic == FXT_MAGIC &&
           pread(fd, header, sizeof *header, sizeof magic) == sizeof *header &&
           header->name == META_NAME && bits_get(META_TAG, header->tag) == META_FILE &&
           !header->finished;
}

static bool name_crash(char name[PATH_MAX], const char *path, unsigned number) {
    const char *extension = weft_find_extension(path);
    struct builder out = builder_on(name, PATH_MAX);
    builder_add_bytes(&out, path, (size_t)(extension - path));
    builder_add(&out, ".crash-");
    builder_add_number(&out, number);
    builder_add(&out, extension);
    return !out.overflowed;
}

// Not on the stack, which may be a small one. Only one thread starts tracing at a time.
static char crashed_path[PATH_MAX], crash_name[PATH_MAX], older_crash_name[PATH_MAX];

static bool has_crash(unsigned number) {
    name_crash(crash_name, crashed_path, number);
    return access(crash_name, F_OK) == 0;
}

// Moves the later crashes from number `from` up to the lowest numbers, so that they stay in order
// if the user has removed one. Gives the next free number, or 0 with errno set.
static unsigned close_up_crashes(unsigned from) {
    unsigned next = FIRST_LATER_CRASH;
    for (unsigned number = from; number <= KEPT_CRASHES; number++) {
        if (!has_crash(number))
            continue;
        name_crash(older_crash_name, crashed_path, next);
        if (number != next++ && rename(crash_name, older_crash_name) != 0)
            return 0;
    }
    return next;
}

int weft_keep_crash(const char *path) {
    if (!realpath(path, crashed_path)) // a symbolic link stays, and leads to the next run's file
        return errno;
    if (!name_crash(crash_name, crashed_path, KEPT_CRASHES))
        return ENAMETOOLONG;
    unsigned number = has_crash(1) ? close_up_crashes(FIRST_LATER_CRASH) : 1;
    if (number > KEPT_CRASHES)
        number = close_up_crashes(FIRST_LATER_CRASH + 1);
    if (number == 0)
        return errno;
    name_crash(crash_name, crashed_path, number);
    return rename(crashed_path, crash_name) == 0 ? 0 : errno;
}
