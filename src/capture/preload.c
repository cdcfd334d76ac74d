#include "capture/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

#include "wire/heap.h"

// It is beside weft where that was built, and in a folder of its own once it is installed.
static char *find_library(const char *library, const char *option, struct error *err) {
    static const char *const FOLDERS[] = {".", WEFT_PRIVATE_LIBRARIES};
    SCOPED(free_string) char *program = realpath("/proc/self/exe", NULL);
    const char *home = program ? dirname(program) : "/";
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        SCOPED(free_string) char *path = format_string("%s/%s/%s", home, FOLDERS[i], library);
        char *found = realpath(path, NULL);
        if (found)
            return found;
    }
    fail(err, "%s needs %s, which is neither in %s nor in %s/%s", option, library, home, home,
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

static void prepend_to_variable(const char *variable, const char *value) {
    const char *others = getenv(variable);
    SCOPED(free_string) char *all = format_string("%s%s%s", value, others ? ":" : "", others ?: "");
    setenv(variable, all, true);
}

static bool preload(const char *library, const char *option, struct error *err) {
    SCOPED(free_string) char *path = find_library(library, option, err);
    SCOPED(free_string) char *name = path ? name_for_loader(path, err) : NULL;
    if (name)
        prepend_to_variable("LD_PRELOAD", name); // an allocator among the others must come later
    return name;
}

bool preload_heap_profiler(const char *folder, uint64_t interval, struct error *err) {
    SCOPED(free_string) char *bytes = format_string("%" PRIu64, interval);
    setenv(HEAP_FOLDER_VARIABLE, folder, true);
    setenv(HEAP_INTERVAL_VARIABLE, bytes, true);
    return preload(HEAP_LIBRARY, "--heap", err);
}

// AddressSanitizer ends a program in which it is not the first library, for fear that an earlier
// one replaces malloc. This one does not.
bool preload_cmdline_writer(struct error *err) {
    prepend_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    return preload("libweft-cmdline.so", "--cmdline", err);
}
