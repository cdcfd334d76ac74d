// module.h: the inside of a module, for the files of this folder.
#pragma once

#include "symbols/dwarf_index.h"
#include "symbols/modules.h"
#include "symbols/search.h"
#include "symbols/symbol_table.h"

enum module_kind {
    MODULE_FILE,
    MODULE_VDSO,
    // Frames in these have absolute addresses.
    MODULE_KERNEL,
    MODULE_DRIVER, // a loadable module of the kernel
    MODULE_JIT,
};

struct segment {
    uint64_t address, offset, size, alignment;
};

struct module {
    enum module_kind kind;
    struct text path, build_id;             // as in the trace
    bool is_of_running_kernel, doubts_path; // the second as in struct wanted_module
    struct module_files files;
    VEC(struct segment) segments; // the executable ones
    struct ranges code;           // their addresses
    int64_t last_use;
    // The rest is made on first use.
    bool has_opened_dwarf, has_opened_eh_frame, has_table, has_functions;
    Dwarf *dwarf, *shared_dwarf;
    Dwarf_CFI *eh_frame;
    struct symbol_table table;
    struct ranges functions; // by .eh_frame
    struct dwarf_index *index;
};

struct module_cache {
    struct shelf shelf;
    struct string_pool strings;
    struct map by_identity; // modules, by path and build id, and offset and doubt
    struct map doubts;      // one more than each verdict, by path and by what is known of the file
    VEC(struct module *) modules;
    int64_t uses;
    // What has been looked up.
    VEC(struct symbol) symbols; // with the strings above
    struct map runs;            // of those, by module and address
    struct map names;           // strings, by the address of what a file has for them
};

// For a value of `by_identity`.
static inline struct module *module_at(uint64_t address) {
    return (struct module *)(uintptr_t)address;
}

enum module_kind module_kind_of(struct text path);
// Unlike modules_find, this gives a module even if it has no files.
struct module *modules_get(struct modules *modules, const struct catalog *catalog,
                           const struct mapping *mapping);
// The same for a mapping that need not be the catalog's. Its `source` is 0 if that is not known.
struct module *modules_get_for(struct modules *modules, const struct catalog *catalog,
                               const struct mapping *mapping, uint32_t source);
void module_free(struct module *module);
// The second half of a key of `doubts`.
static inline uint64_t hash_of_file(const struct mapping *mapping) {
    return hash_text((struct text){(const char *)&mapping->file, sizeof mapping->file});
}
// NULL if it has none.
Dwarf *module_dwarf(struct module *module);

// lookup.c

// The symbols at an address, from the innermost function outward. They are the cache's, and last
// until the next lookup.
struct symbol_run {
    const struct symbol *at;
    uint32_t count;
};

const struct symbol_table *module_table(struct module_cache *cache, struct module *module);
// The bounds of the function there, which need no symbols; or NULL.
const struct range *module_function_at(struct module *module, uint64_t address);
struct symbol_run module_lookup(struct module_cache *cache, struct module *module,
                                uint64_t address);
