// elf_file.h: an ELF file in memory. It holds no descriptor, so any number can be open.
#pragma once

#include <gelf.h>
#include <stdio.h>

#include "base/base.h"

struct elf_file {
    char *path;
    Elf *elf;
    struct text image;    // all of the file, of which the ELF may be a part
    struct text build_id; // empty if it has none
    bool has_code;        // a debug file has only the headers of its code
    bool has_symtab, has_dwarf;
};

// A trace may name anything, and opening a FIFO or a device can block or have effects. So these two
// give NULL for all but regular files.
FILE *open_regular_file(const char *path);
// NULL too unless a program or a library starts at `offset`, or what dwz took out of some.
struct elf_file *elf_file_open(const char *path, uint64_t offset);
// The one that the kernel has given this process, if any.
struct elf_file *elf_file_open_vdso(void);
// What a file has in .gnu_debugdata, if anything: the symbols of the functions that .dynsym lacks.
struct elf_file *elf_file_open_mini_debug_info(const struct elf_file *file);
void elf_file_close(struct elf_file *file);

// NULL if there is none with any content.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);

// perf has room for 20 bytes of a build id. It cuts longer ones, and pads shorter ones with zeros.
struct text build_id_unpadded(struct text recorded);
bool build_id_matches(struct text recorded, struct text actual);

static inline void close_stream(FILE **stream) {
    if (*stream)
        fclose(*stream);
}
