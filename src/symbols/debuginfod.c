// libdebuginfod brings curl and many more libraries, which would slow down every start. So it is
// loaded on demand, and weft builds and runs without it.
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <unistd.h>

// As in <elfutils/debuginfod.h>.
struct client;
typedef struct client *begin_function(void);
typedef int find_function(struct client *client, const void *build_id, int size, char **path);
typedef void end_function(struct client *client);

static const char *const FINDERS[] = {
    [SERVED_DEBUG_FILE] = "debuginfod_find_debuginfo",
    [SERVED_PROGRAM] = "debuginfod_find_executable",
};

const char *debuginfod_servers(void) {
    return getenv("DEBUGINFOD_URLS") ?: "";
}

bool debuginfod_is_wanted(void) {
    return *debuginfod_servers();
}

// It stays loaded.
static void *load(void) {
    return debuginfod_is_wanted() ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : NULL;
}

bool debuginfod_is_usable(void) {
    return load();
}

char *debuginfod_fetch(enum served_file kind, struct text build_id) {
    void *library = load();
    if (!library)
        return NULL;
    begin_function *begin = dlsym(library, "debuginfod_begin");
    find_function *find = dlsym(library, FINDERS[kind]);
    end_function *end = dlsym(library, "debuginfod_end");
    struct client *client = begin && find && end ? begin() : NULL;
    if (!client)
        return NULL;
    char *path = NULL;
    int fd = find(client, build_id.at, build_id.size, &path);
    end(client);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}
