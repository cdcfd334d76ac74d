// What a module's symbol table and its DWARF together say of an address.
#include "base/demangle.h"
#include "symbols/function_bounds.h"
#include "symbols/module.h"

#define KALLSYMS "/proc/kallsyms"
#define DEVICE_EVENTS "/sys/kernel/uevent_seqnum" // counts the loading of drivers too

static bool read_running_kallsyms(const struct shelf *shelf, struct module *module) {
    stamps_add_generated(shelf->lookups, KALLSYMS); // which shows whether addresses are hidden
    stamps_add_generated(shelf->lookups, DEVICE_EVENTS);
    return symbol_table_read_kallsyms(&module->table, KALLSYMS);
}

static void read_kallsyms(const struct shelf *shelf, struct module *module) {
    if ((module->is_of_running_kernel && read_running_kallsyms(shelf, module)) ||
        !module->build_id.size)
        return;
    SCOPED(free_string) char *kept = perf_cache_path(module->build_id, "kallsyms");
    stamps_add(shelf->lookups, kept);
    symbol_table_read_kallsyms(&module->table, kept);
}

static void read_jit_map(const struct shelf *shelf, struct module *module) {
    vec_each (file, &shelf->files)
        if (strcmp(basename(file->path), basename(module->path.at)) == 0 &&
            symbol_table_read_jit_map(&module->table, file->path))
            return;
    stamps_add(shelf->lookups, module->path.at);
    const char *stand_in = stand_ins_find(shelf->stand_ins, module->path.at, text_of(""));
    symbol_table_read_jit_map(&module->table, stand_in ?: module->path.at);
}

const struct symbol_table *module_table(struct module_cache *cache, struct module *module) {
    if (module->has_table)
        return &module->table;
    module->has_table = true;
    if (module->kind == MODULE_JIT)
        read_jit_map(&cache->shelf, module);
    else if (module->kind == MODULE_KERNEL && !module->files.symtab)
        read_kallsyms(&cache->shelf, module);
    else
        symbol_table_read_elf(&module->table, module->files.symtab, module->files.program);
    return &module->table;
}

const struct range *module_function_at(struct module *module, uint64_t address) {
    if (!module->has_functions && module->files.program)
        read_function_bounds(&module->functions, module->files.program);
    module->has_functions = true;
    return ranges_find(&module->functions, address);
}

// Where there is a relative folder, libdw has already put it before some of the files.
static void add_path(struct buffer *out, const char *folder, const char *file) {
    size_t size = strlen(folder);
    if (size && file[0] != '/' && !(strncmp(file, folder, size) == 0 && file[size] == '/'))
        buffer_printf(out, "%s%s", folder, folder[size - 1] == '/' ? "" : "/");
    buffer_add_string(out, file);
}

// Of a file if there is a folder, and otherwise of a function.
static uint32_t intern_name(struct module_cache *cache, const char *folder, const char *name) {
    uint32_t string = map_get(&cache->names, (uintptr_t)folder, (uintptr_t)name);
    if (string || !name)
        return string;
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (folder)
        add_path(&text, folder, name);
    else
        demangle(&text, name);
    string = string_pool_intern(&cache->strings, buffer_text(&text));
    map_put(&cache->names, (uintptr_t)folder, (uintptr_t)name, string);
    return string;
}

// For the real function, the symbol table often has a better name than DWARF: with the namespace
// of a static function, or `malloc` for `__GI___libc_malloc`.
static void find_places(const struct shelf *shelf, struct module *module, const char *symbol,
                        uint64_t address, source_places *places) {
    if (!module->index && module_dwarf(module))
        module->index =
            dwarf_index_open(module->dwarf, module->files.dwarf, &module->code, shelf->lookups);
    if (module->index)
        dwarf_index_find(module->index, address, places);
    if (places->count == 0)
        *vec_add(places) = (struct source_place){0};
    struct source_place *real = vec_last(places);
    if (symbol && !(real->function && is_mangled(real->function)))
        real->function = symbol;
    if (!real->function)
        places->count = 0;
}

static void free_places(source_places *places) {
    vec_deinit(places);
}

static void resolve(struct module_cache *cache, struct module *module, uint64_t address) {
    const char *symbol = symbol_table_find(module_table(cache, module), address);
    if (symbol && module->kind == MODULE_JIT) { // free text, which has nothing to take off
        catalog_add(&cache->symbols, .name = string_pool_intern(&cache->strings, text_of(symbol)));
        return;
    }
    SCOPED(free_places) source_places places = {0};
    find_places(&cache->shelf, module, symbol, address, &places);
    vec_each (place, &places)
        catalog_add(&cache->symbols, .name = intern_name(cache, NULL, place->function),
                    .file = intern_name(cache, place->folder ?: "", place->file),
                    .line = place->line);
}

struct symbol_run module_lookup(struct module_cache *cache, struct module *module,
                                uint64_t address) {
    uint64_t run = map_get(&cache->runs, (uintptr_t)module, address);
    if (!run) {
        uint32_t first = cache->symbols.count;
        resolve(cache, module, address);
        run = pack_pair(first, cache->symbols.count - first);
        map_put(&cache->runs, (uintptr_t)module, address, run);
    }
    return (struct symbol_run){cache->symbols.at + (run >> 32), (uint32_t)run};
}
