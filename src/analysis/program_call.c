#include "analysis/program_call.h"

#include <fnmatch.h>

#define ANY_OF(patterns, name) matches_any(patterns, COUNT_OF(patterns), name)

static const char *const KERNEL_MODULES[] = {"*kernel.kallsyms*", "kernel", "*.ko", "*.ko.*"};
static const char *const RUNTIME_MODULES[] = {"libc.so*",      "libc-*.so",  "libpthread*",
                                              "libstdc++.so*", "libc++.so*", "libgcc_s.so*",
                                              "ld-*.so*",      "?vdso?"};
// These are inlined into the program, or linked into it.
static const char *const RUNTIME_FUNCTIONS[] = {"std::*",  "<std::*",    "void std::*",
                                                "core::*", "__gthread*", "runtime.*",
                                                "sync.*",  "syscall.*"};
// A template of a local type, such as a lambda, has no namespace in its name once it is inlined.
static const char *const RUNTIME_SOURCES[] = {"*/include/c++/*", "/rustc/*"};
static const char *const SCHEDULER_FUNCTIONS[] = {"*schedule*", "trace_*", "__trace*", "*perf_*",
                                                  "*_switch*"};
static const char *const LAMBDAS[] = {"operator()", "operator()<*", "*{lambda*}::operator()*"};
// glibc's debug symbols have these on its functions' names, and so do functions that wrap them.
static const char *const ALIAS_PREFIXES[] = {"__GI_", "___",          "__libc_",
                                             "__",    "interceptor_", "wrap_"};

enum layer { IN_SCHEDULER, IN_KERNEL, IN_RUNTIME, IN_PROGRAM };

// One of the functions that a frame stands for.
struct function {
    struct buffer name;
    struct symbol symbol;
    enum layer layer;
    bool is_wrapper; // of C++ or Rust, around the C library
};

static bool matches_any(const char *const *patterns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static void look_up(struct function *f, const struct catalog *catalog, uint32_t id,
                    uint32_t depth) {
    const struct frame *frame = &catalog->frames.at[id];
    const char *module =
        basename(catalog_text(catalog, catalog->mappings.at[frame->mapping].name).at);
    f->name.count = 0;
    function_format(&f->name, catalog, id, depth);
    f->symbol = frame_symbol(catalog, frame, depth);
    const char *name = buffer_string(&f->name);
    bool is_of_header = ANY_OF(RUNTIME_SOURCES, catalog_text(catalog, f->symbol.file).at);
    f->is_wrapper = is_of_header || strstr(name, "::") || strstr(name, "gthread");
    if (ANY_OF(KERNEL_MODULES, module))
        f->layer = ANY_OF(SCHEDULER_FUNCTIONS, name) ? IN_SCHEDULER : IN_KERNEL;
    else if (is_of_header || ANY_OF(RUNTIME_MODULES, module) || ANY_OF(RUNTIME_FUNCTIONS, name))
        f->layer = IN_RUNTIME;
    else
        f->layer = IN_PROGRAM;
}

static struct text public_name(struct text name) {
    for (size_t i = 0; i < COUNT_OF(ALIAS_PREFIXES); i++)
        if (text_starts_with(name, ALIAS_PREFIXES[i]))
            name = text_skip(name, strlen(ALIAS_PREFIXES[i]));
    const char *version = memchr(name.at, '@', name.size);
    return (struct text){name.at, version ? (size_t)(version - name.at) : name.size};
}

static void add_name(struct buffer *out, const struct catalog *catalog, const struct function *f) {
    if (f->layer == IN_RUNTIME)
        buffer_add_text(out, public_name(buffer_text(&f->name)));
    else if (f->symbol.file && ANY_OF(LAMBDAS, f->name.at))
        buffer_printf(out, "lambda at %s:%u", basename(catalog_text(catalog, f->symbol.file).at),
                      (unsigned)f->symbol.line);
    else
        buffer_add_text(out, buffer_text(&f->name));
}

struct callee {
    struct buffer name;
    enum layer layer;
    bool wants_wrapper; // since the C library's name says nothing
};

// As a sanitizer's `read` does for the C library's.
static bool intercepts(const struct function *f, const struct callee *callee) {
    return callee->layer == IN_RUNTIME &&
           text_equal(public_name(buffer_text(&f->name)), buffer_text(&callee->name));
}

// The innermost function of the kernel or of the program, or the outermost of a runtime. A runtime
// also starts each thread, so only one that has been called from the program counts.
static bool replaces(const struct callee *callee, const struct function *f) {
    if (f->layer == IN_RUNTIME && callee->layer == IN_RUNTIME)
        return !f->is_wrapper || callee->wants_wrapper;
    return f->layer > callee->layer || callee->name.count == 0;
}

void program_call_format(struct buffer *out, const struct catalog *catalog, uint32_t stack) {
    struct function f = {0};
    struct callee callee = {0};
    bool has_caller = false;
    for (; stack && !has_caller; stack = catalog->callsites.at[stack].parent) {
        uint32_t frame = catalog->callsites.at[stack].frame;
        uint32_t count = frame_function_count(&catalog->frames.at[frame]);
        for (uint32_t depth = 0; depth < count && !has_caller; depth++) {
            look_up(&f, catalog, frame, depth);
            if (intercepts(&f, &callee))
                continue;
            has_caller =
                callee.layer == IN_PROGRAM || (f.layer == IN_PROGRAM && callee.layer == IN_RUNTIME);
            if (has_caller || !replaces(&callee, &f))
                continue;
            callee.name.count = 0;
            callee.layer = f.layer;
            callee.wants_wrapper = f.is_wrapper || text_is(buffer_text(&f.name), "syscall");
            add_name(&callee.name, catalog, &f);
        }
    }
    buffer_add_text(out, buffer_text(&callee.name));
    if (has_caller) {
        buffer_add_string(out, " < ");
        add_name(out, catalog, &f);
    }
    buffer_deinit(&callee.name);
    buffer_deinit(&f.name);
}

uint32_t stack_without_scheduler(const struct catalog *catalog, uint32_t stack) {
    struct function f = {0};
    for (; catalog->callsites.at[stack].parent; stack = catalog->callsites.at[stack].parent) {
        uint32_t frame = catalog->callsites.at[stack].frame;
        look_up(&f, catalog, frame, frame_function_count(&catalog->frames.at[frame]) - 1);
        if (f.layer != IN_SCHEDULER)
            break;
    }
    buffer_deinit(&f.name);
    return stack;
}
