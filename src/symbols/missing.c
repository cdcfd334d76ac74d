#include "symbols/missing.h"

#include <inttypes.h>
#include <unistd.h>

#include "symbols/debuginfod.h"
#include "symbols/module.h"

enum { MOST_NAMED = 3, MOST_NOTED = 1 << 14 };

static const struct diagnostic MODULES_MISSING = {
    "modules_without_symbols", SEVERITY_INFO, "programs and libraries with no symbols to be found"};

enum cure { CURE_FOLDER, CURE_PACKAGE, CURE_LIBRARY, CURE_JIT, CURE_KALLSYMS, CURE_VMLINUX, CURES };

static const char *const CURE_TEXTS[CURES] = {
    [CURE_FOLDER] = "give the folder of the unstripped build as --symbols",
    [CURE_PACKAGE] = "install the -dbgsym package, or set DEBUGINFOD_URLS",
    [CURE_LIBRARY] = "install libdebuginfod, which DEBUGINFOD_URLS needs",
    [CURE_JIT] = "have the JIT write a perf map, as Node.js does with --perf-basic-prof",
    [CURE_KALLSYMS] = "run as root, or lower kernel.kptr_restrict",
    [CURE_VMLINUX] = "give the kernel's vmlinux as --symbols",
};

static enum cure cure_for(const struct module *module) {
    if (module->kind == MODULE_JIT)
        return CURE_JIT;
    if (module->kind != MODULE_FILE)
        return module->is_of_running_kernel ? CURE_KALLSYMS : CURE_VMLINUX;
    bool is_packaged =
        (text_starts_with(module->path, "/usr/") || text_starts_with(module->path, "/lib") ||
         text_starts_with(module->path, "/bin/")) &&
        !text_starts_with(module->path, "/usr/local/");
    if (debuginfod_is_wanted() && !debuginfod_is_usable())
        return CURE_LIBRARY;
    return is_packaged ? CURE_PACKAGE : CURE_FOLDER;
}

static void add_cause(struct buffer *out, const struct module *module) {
    struct text id = build_id_unpadded(module->build_id);
    if (module->files.program) {
        buffer_add_string(out, " (stripped)");
    } else if (id.size) {
        buffer_add_string(out, " (build id ");
        buffer_add_hex(out, id, 0);
        if (module->files.other_build)
            buffer_printf(out, "; %s is another build", module->files.other_build);
        buffer_add_char(out, ')');
    } else if (module->kind == MODULE_FILE && module->doubts_path &&
               access(module->path.at, F_OK) == 0) {
        buffer_add_string(out, " (the file at its path may be another build)");
    }
}

// A module that has all its symbols may still have none for an address.
static bool lacks_symbols(const struct module *module) {
    if (module->kind == MODULE_FILE)
        return !module->files.symtab && !module->files.dwarf;
    return module->table.ranges.list.count == 0;
}

void missing_symbols_add(struct missing_symbols *m, const struct module *module) {
    uint64_t path = hash_text(module->path), build_id = hash_text(module->build_id);
    if (!lacks_symbols(module) || map_get(&m->noted, path, build_id))
        return;
    map_put(&m->noted, path, build_id, true);
    m->cures |= 1 << cure_for(module);
    if (m->count++ >= MOST_NAMED)
        return;
    buffer_printf(&m->names, "%s%s", m->names.count ? ", " : "", basename(module->path.at));
    add_cause(&m->names, module);
}

void missing_symbols_report(struct missing_symbols *m, struct diagnostics *diagnostics) {
    if (m->count == 0)
        return;
    if (m->count > MOST_NAMED)
        buffer_printf(&m->names, " and %" PRIu64 " more", m->count - MOST_NAMED);
    for (enum cure cure = 0; cure < CURES; cure++)
        if (m->cures >> cure & 1)
            buffer_printf(&m->names, "; %s", CURE_TEXTS[cure]);
    diagnostics_report(diagnostics, &MODULES_MISSING, "no symbols for %s",
                       buffer_string(&m->names));
    diagnostics_count(diagnostics, &MODULES_MISSING, m->count - 1);
    m->names.count = m->count = m->cures = 0;
}

void missing_symbols_forget(struct missing_symbols *m) {
    if (m->noted.count > MOST_NOTED)
        map_deinit(&m->noted);
}

void missing_symbols_deinit(struct missing_symbols *m) {
    map_deinit(&m->noted);
    buffer_deinit(&m->names);
}
