// Is built with -finstrument-functions, and leaves its functions in every way.
#include <csetjmp>
#include <cstdio>
#include <dlfcn.h>
#include <pthread.h>
#include <weft/trace.h>

#define NOINLINE __attribute__((noinline))

namespace shop {

static std::jmp_buf escape;

NOINLINE static int count_down(int n) {
    return n ? 1 + count_down(n - 1) : 0;
}

NOINLINE static void refuse() {
    TRACE_SET_RESULT(5);
}

NOINLINE static void serve() {
    TRACE_SCOPED("test", "request");
    refuse();
}

NOINLINE static void throw_up() {
    throw 1;
}

NOINLINE static void catch_up() {
    try {
        throw_up();
    } catch (int) {
    }
}

NOINLINE static void jump() {
    std::longjmp(escape, 1);
}

NOINLINE static void land() {
    if (!setjmp(escape))
        jump();
}

NOINLINE static void *work(void *) {
    count_down(0);
    return nullptr;
}

} // namespace shop

// Prints where the plugin's function was.
static void run_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    std::printf("%p\n", reinterpret_cast<void *(*)()>(dlsym(plugin, "run"))());
    dlclose(plugin);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        run_plugin(argv[i]);
    shop::serve();
    shop::catch_up();
    shop::land();
    pthread_t thread;
    pthread_create(&thread, nullptr, shop::work, nullptr);
    pthread_join(thread, nullptr);
    return shop::count_down(2) - 2;
}
