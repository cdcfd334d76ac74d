// A program without libweft, which unloads a plugin that has it. Then it does what would run any
// hook that the library had left behind: it forks, and ends a thread that has traced.
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workers.h"

static const char *path;

static void use_plugin(int thread) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    ((void (*)(int))dlsym(plugin, "plugin_run"))(thread + 1);
    CHECK_EQUAL(dlclose(plugin), 0);
    CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

int main(int argc, char **argv) {
    CHECK_EQUAL(argc, 2);
    path = argv[1];
    struct sigaction at_start;
    CHECK_EQUAL(sigaction(SIGBUS, NULL, &at_start), 0);
    workers_run(1, use_plugin);
    workers_run(1, use_plugin);
    struct sigaction now;
    CHECK(sigaction(SIGBUS, NULL, &now) == 0 && now.sa_handler == at_start.sa_handler);
    if (fork() == 0)
        _exit(0);
    int status;
    CHECK(wait(&status) > 0);
    CHECK_EQUAL(status, 0);
    return 0;
}
