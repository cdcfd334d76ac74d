// search.h: where a module's files may be, and which of those are the right ones.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/stamps.h"
#include "symbols/elf_file.h"
#include "symbols/stand_ins.h"

// All the files in and under the user's folders. A zeroed shelf is empty.
struct shelf {
    VEC(struct shelved {
        const char *path;
        struct text build_id;
    })
    files;
    struct arena texts;
    struct stamps *lookups;         // as in struct modules
    const stand_in_list *stand_ins; // likewise
};

void shelf_add(struct shelf *shelf, const char *folder_or_file);
void shelf_deinit(struct shelf *shelf);

// What a trace says of a module.
struct wanted_module {
    const char *path;
    struct text build_id;   // may be empty
    uint64_t offset;        // of the ELF in that file
    const char *debug_link; // or NULL
    uint32_t debug_link_crc;
    bool may_be_our_vdso;
    bool doubts_path; // nothing shows that the file there is the one that was mapped
};

// One file may be several of these, and any may be NULL. A zeroed one has none.
struct module_files {
    struct elf_file *program, *symtab, *dwarf;
    struct elf_file *shared_dwarf; // what dwz has moved out of `dwarf`
    char *other_build;             // the path of a file that only its build id ruled out
    VEC(struct elf_file *) all;
};

void search_module(const struct shelf *shelf, const struct wanted_module *wanted,
                   struct module_files *found);
void module_files_deinit(struct module_files *files);
// The path of what perf has kept of a build under that name. The caller frees it.
char *perf_cache_path(struct text build_id, const char *name);
