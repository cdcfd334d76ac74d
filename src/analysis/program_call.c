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
static const char *const SCHEDULER_FUNCTIONS[] = {"*schedule*", "*trace*", "perf_*", "*_switch*"};
// glibc's debug symbols have these on its functions' names.
static const char *const ALIAS_PREFIXES[] = {"__GI_", "___", "__libc_", "__"};

enum layer { IN_SCHEDULER, IN_KERNEL, IN_RUNTIME, IN_PROGRAM };

static bool matches_any(const char *const *patterns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static enum layer layer_of(const struct catalog *catalog, uint32_t frame, const char *function) {
    const struct mapping *mapping = &catalog->mappings.at[catalog->frames.at[frame].mapping];
    const char *module = basename(catalog_text(catalog, mapping->name).at);
    if (ANY_OF(KERNEL_MODULES, module))
        return ANY_OF(SCHEDULER_FUNCTIONS, function) ? IN_SCHEDULER : IN_KERNEL;
    return ANY_OF(RUNTIME_MODULES, module) || ANY_OF(RUNTIME_FUNCTIONS, function) ? IN_RUNTIME
                                                                                  : IN_PROGRAM;
}

static struct text public_name(struct text name) {
    for (size_t i = 0; i < COUNT_OF(ALIAS_PREFIXES); i++)
        if (text_starts_with(name, ALIAS_PREFIXES[i]))
            name = text_skip(name, strlen(ALIAS_PREFIXES[i]));
    const char *version = memchr(name.at, '@', name.size);
    return (struct text){name.at, version ? (size_t)(version - name.at) : name.size};
}

struct callee {
    struct buffer name;
    enum layer layer;
};

// The innermost function of the kernel or of the program, or the outermost of a runtime. A runtime
// also starts each thread, so only one that has been called from the program counts.
static bool replaces(const struct callee *callee, enum layer layer, const char *function) {
    if (layer == IN_RUNTIME && callee->layer == IN_RUNTIME)
        return !strstr(function, "::") && !strstr(function, "gthread");
    return layer > callee->layer || callee->name.count == 0;
}

void program_call_format(struct buffer *out, const struct catalog *catalog, uint32_t stack) {
    SCOPED(buffer_deinit) struct buffer name = {0};
    struct callee callee = {0};
    bool has_caller = false;
    for (; stack && !has_caller; stack = catalog->callsites.at[stack].parent) {
        uint32_t frame = catalog->callsites.at[stack].frame;
        uint32_t count = frame_function_count(&catalog->frames.at[frame]);
        for (uint32_t depth = 0; depth < count && !has_caller; depth++) {
            name.count = 0;
            function_format(&name, catalog, frame, depth);
            enum layer layer = layer_of(catalog, frame, buffer_string(&name));
            has_caller =
                callee.layer == IN_PROGRAM || (layer == IN_PROGRAM && callee.layer == IN_RUNTIME);
            if (has_caller || !replaces(&callee, layer, name.at))
                continue;
            callee.name.count = 0;
            callee.layer = layer;
            buffer_add_text(&callee.name, layer == IN_RUNTIME ? public_name(buffer_text(&name))
                                                              : buffer_text(&name));
        }
    }
    buffer_add_text(out, buffer_text(&callee.name));
    if (has_caller)
        buffer_printf(out, " < %s", name.at);
    buffer_deinit(&callee.name);
}
