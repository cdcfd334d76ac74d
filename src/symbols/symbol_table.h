// symbol_table.h: the names of functions by address, with no source lines. A zeroed table is empty,
// and is filled by one call. It borrows from the files that it is given.
#pragma once

#include "base/arena.h"
#include "symbols/elf_file.h"
#include "symbols/ranges.h"

struct symbol_table {
    struct ranges ranges; // of indexes into `names`
    VEC(const char *) names;
    struct arena texts;
    uint64_t kernel_text; // the address of `_text`, or 0
};

// From the one's .symtab, or else the other's .dynsym, and the other's PLT. Either may be NULL.
void symbol_table_read_elf(struct symbol_table *table, const struct elf_file *symtab,
                           const struct elf_file *program);
// These give whether the file had any symbols.
bool symbol_table_read_kallsyms(struct symbol_table *table, const char *path);
bool symbol_table_read_jit_map(struct symbol_table *table, const char *path);

// As the file spells it, or NULL.
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_deinit(struct symbol_table *table);
