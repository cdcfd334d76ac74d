#include "libweft/crashes.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libweft/text.h"
#include "libweft/trace_file.h"
#include "wire/recording.h"

bool weft_is_unfinished_recording(int fd) {
    struct {
        uint64_t magic;
        struct meta_file meta;
    } start;
    return pread(fd, &start, sizeof start, 0) == sizeof start && start.magic == FXT_MAGIC &&
           start.meta.name == META_NAME && bits_get(META_TAG, start.meta.tag) == META_FILE &&
           !start.meta.finished;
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

int weft_keep_crash(const char *path) {
    // Not on the stack, which may be a small one. Only one thread starts tracing at a time.
    static char real[PATH_MAX], name[PATH_MAX], older[PATH_MAX];
    if (!realpath(path, real)) // a symbolic link stays, and leads to the next run's file
        return errno;
    for (unsigned number = 1; number <= KEPT_CRASHES; number++) {
        if (!name_crash(name, real, number))
            return ENAMETOOLONG;
        if (access(name, F_OK) != 0)
            return rename(real, name) == 0 ? 0 : errno;
    }
    for (unsigned number = 3; number <= KEPT_CRASHES; number++) {
        name_crash(older, real, number - 1);
        name_crash(name, real, number);
        if (rename(name, older) != 0)
            return errno;
    }
    return rename(real, name) == 0 ? 0 : errno;
}
