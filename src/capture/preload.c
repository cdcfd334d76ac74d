#include "capture/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

#include "wire/heap.h"

#define LIBRARY "libweft-heap.so"

// It is beside weft where that was built, and in a folder of its own once it is installed.
static char *find_library(struct error *err) {
    static const char *const FOLDERS[] = {".", WEFT_PRIVATE_LIBRARIES};
    SCOPED(free_string) char *program = realpath("/proc/self/exe", NULL);
    const char *home = program ? dirname(program) : "/";
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        SCOPED(free_string) char *path = format_string("%s/%s/" LIBRARY, home, FOLDERS[i]);
        char *found = realpath(path, NULL);
        if (found)
            return found;
    }
    fail(err, "--heap needs " LIBRARY ", which is neither in %s nor in %s/%s", home, home,
         WEFT_PRIVATE_LIBRARIES);
    return NULL;
}

// LD_PRELOAD has no way to quote its separators. The descriptor stays open for as long as weft
// runs.
static char *name_for_loader(const char *path, struct error *err) {
    if (!strpbrk(path, " :$"))
        return format_string("%s", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail(err, "%s: %s", path, strerror(errno));
    return fd < 0 ? NULL : format_string("/proc/%d/fd/%d", getpid(), fd);
}

bool preload_heap_profiler(const char *folder, uint64_t interval, struct error *err) {
    SCOPED(free_string) char *path = find_library(err);
    SCOPED(free_string) char *name = path ? name_for_loader(path, err) : NULL;
    if (!name)
        return false;
    const char *others = getenv("LD_PRELOAD"); // an allocator among them must come later
    SCOPED(free_string) char *all = format_string("%s%s%s", name, others ? ":" : "", others ?: "");
    SCOPED(free_string) char *bytes = format_string("%" PRIu64, interval);
    setenv("LD_PRELOAD", all, true);
    setenv(HEAP_FOLDER_VARIABLE, folder, true);
    setenv(HEAP_INTERVAL_VARIABLE, bytes, true);
    return true;
}
