// The exec functions, which end a heap. The next program may not load this library to say so.
// Inside libc they do not call each other by these names, so all of them are here.
#include <alloca.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <unistd.h>

#include "libweft-heap/calls.h"

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    __typeof__(execveat) *execveat;
} next;

// Ahead of time, since a signal handler or a child of vfork must not call dlsym.
__attribute__((constructor)) static void link_next(void) {
    LINK(execve), LINK(execvpe), LINK(fexecve), LINK(execveat);
}

static void before_exec(void) {
    if (!next.execve) // another library's constructor has come first
        link_next();
    if (phase >= PROFILING)
        profiler_before_exec();
}

static int after_exec(int result) {
    if (phase >= PROFILING)
        profiler_after_exec();
    return result;
}

#define EXEC(function, ...) (before_exec(), after_exec(next.function(__VA_ARGS__)))

EXPORTED int execve(const char *path, char *const argv[], char *const envp[]) {
    return EXEC(execve, path, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[]) {
    return EXEC(execve, path, argv, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[]) {
    return EXEC(execvpe, file, argv, envp);
}

EXPORTED int execvp(const char *file, char *const argv[]) {
    return EXEC(execvpe, file, argv, environ);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[]) {
    return EXEC(fexecve, fd, argv, envp);
}

EXPORTED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags) {
    return EXEC(execveat, fd, path, argv, envp, flags);
}

// ---- Those that take a list ----

// With the null pointer that ends them.
static size_t count_arguments(const char *first, va_list *rest) {
    va_list copy;
    va_copy(copy, *rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(copy, char *))
        count++;
    va_end(copy);
    return count;
}

enum list_form { EXECL, EXECLE, EXECLP };

static NOINLINE __attribute__((section(HEAP_PASSING_SECTION))) int
exec_list(enum list_form form, const char *path, const char *first, va_list *rest) {
    size_t count = count_arguments(first, rest);
    char **argv = alloca(count * sizeof *argv); // as libc does, since malloc may not be safe here
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(*rest, char *);
    char **envp = form == EXECLE ? va_arg(*rest, char **) : environ;
    return form == EXECLP ? EXEC(execvpe, path, argv, envp) : EXEC(execve, path, argv, envp);
}

#define TAKES_LIST(name, form)                                                                     \
    EXPORTED int name(const char *path, const char *first, ...) {                                  \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(form, path, first, &rest);                                          \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

TAKES_LIST(execl, EXECL)
TAKES_LIST(execle, EXECLE)
TAKES_LIST(execlp, EXECLP)
