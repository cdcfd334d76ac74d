#include "libweft-heap/own_allocator.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libweft/system.h"

enum use { DEFINED = 1, IMPORTED = 2 };
enum { MALLOC, OPERATOR_NEW };

// Those of C, of C++, and the other entrances to jemalloc, mimalloc, TCMalloc, TBB, rpmalloc,
// snmalloc and Go's heap. `unseen` has the uses that the profiler cannot come between.
static const struct allocating_function {
    const char *name;
    unsigned unseen;
} FUNCTIONS[] = {
    [MALLOC] = {"malloc", DEFINED},       [OPERATOR_NEW] = {"_Znwm"},
    {"mallocx", DEFINED | IMPORTED},      {"je_malloc", DEFINED | IMPORTED},
    {"_rjem_malloc", DEFINED | IMPORTED}, {"_rjem_mallocx", DEFINED | IMPORTED},
    {"mi_malloc", DEFINED | IMPORTED},    {"mi_malloc_aligned", DEFINED | IMPORTED},
    {"tc_malloc", DEFINED | IMPORTED},    {"scalable_malloc", DEFINED | IMPORTED},
    {"rpmalloc", DEFINED | IMPORTED},     {"sn_rust_alloc", DEFINED | IMPORTED},
    {"runtime.mallocgc", DEFINED},
};

enum { FUNCTION_COUNT = sizeof FUNCTIONS / sizeof *FUNCTIONS };

struct file_image {
    const char *bytes;
    size_t size;
};

// NULL unless that much lies inside. The kernel has checked only the parts that it loads.
static const void *part_of(struct file_image file, uint64_t offset, uint64_t size) {
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

// A weak import may well stay undefined.
static unsigned use_of(const Elf64_Sym *symbol) {
    if (symbol->st_shndx != SHN_UNDEF)
        return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? DEFINED : 0;
    return ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? 0 : IMPORTED;
}

static void note_uses(struct file_image file, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                      unsigned uses[FUNCTION_COUNT]) {
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1])
        return;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        unsigned use = symbols[i].st_name < strings->sh_size ? use_of(&symbols[i]) : 0;
        for (size_t f = 0; use && f < FUNCTION_COUNT; f++) {
            const char *name = names + symbols[i].st_name;
            if (*name == *FUNCTIONS[f].name && strcmp(name, FUNCTIONS[f].name) == 0)
                uses[f] |= use;
        }
    }
}

static const char *find_unseen(struct file_image file) {
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    const Elf64_Shdr *sections =
        header ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    unsigned uses[FUNCTION_COUNT] = {0};
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if ((sections[i].sh_type == SHT_SYMTAB || sections[i].sh_type == SHT_DYNSYM) &&
            sections[i].sh_link < header->e_shnum)
            note_uses(file, &sections[i], &sections[sections[i].sh_link], uses);
    for (size_t f = 0; f < FUNCTION_COUNT; f++)
        if (uses[f] & FUNCTIONS[f].unseen)
            return FUNCTIONS[f].name;
    // Most programs that have their own, as with -static-libstdc++, make it of malloc.
    return uses[OPERATOR_NEW] & DEFINED && !uses[MALLOC] ? "operator new" : NULL;
}

const char *own_allocator(void) {
    int fd = weft_open_descriptor("/proc/self/exe", O_RDONLY);
    if (fd < 0)
        return NULL;
    struct stat status;
    void *bytes = fstat(fd, &status) == 0
                      ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                      : MAP_FAILED;
    close(fd);
    if (bytes == MAP_FAILED)
        return NULL;
    const char *function = find_unseen((struct file_image){bytes, status.st_size});
    munmap(bytes, status.st_size);
    return function;
}
