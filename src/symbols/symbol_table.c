#include "symbols/symbol_table.h"

#include <ctype.h>

#include "base/cursor.h"
#include "base/demangle.h"
#include "base/map.h"

#define KERNEL_TEXT "_text"
#define MAX_KERNEL_FUNCTION MIB

// Of several names for an address, the one that a programmer would have written ranks highest:
// `malloc`, and not `__libc_malloc`.
enum {
    RANK_EXPORTED = 1 << 0,
    RANK_PER_UNDERSCORE = 1 << 1,
    MAX_UNDERSCORES = 3,
    RANK_SIZED = 1 << 3,
};

static uint32_t rank_of(const char *name, bool is_exported, bool has_size) {
    size_t underscores = is_mangled(name) ? 0 : MIN(strspn(name, "_"), MAX_UNDERSCORES);
    return (has_size ? RANK_SIZED : 0) | (MAX_UNDERSCORES - underscores) * RANK_PER_UNDERSCORE |
           (is_exported ? RANK_EXPORTED : 0);
}

static void add(struct symbol_table *table, const char *name, uint64_t start, uint64_t end,
                uint32_t rank) {
    ranges_add(&table->ranges, (struct range){start, end, table->names.count, rank});
    *vec_add(&table->names) = name;
}

static void end_unsized_at_next(struct symbol_table *table) {
    ranges_prepare(&table->ranges);
    struct range *list = table->ranges.list.at;
    uint64_t next = UINT64_MAX;
    for (size_t i = table->ranges.list.count; i-- > 0;) {
        if (!(list[i].rank & RANK_SIZED))
            list[i].end = MIN(list[i].end, next);
        if (i > 0 && list[i - 1].start < list[i].start)
            next = list[i].start;
    }
    ranges_prepare(&table->ranges);
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    const struct range *range = ranges_find(&table->ranges, address);
    return range ? table->names.at[range->value] : NULL;
}

// ELF.

struct elf_symbols {
    Elf *elf;
    Elf_Data *data;
    size_t strings;
};

static struct elf_symbols symbols_in(const struct elf_file *file, const char *name) {
    Elf_Scn *section = elf_file_section(file, name);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return (struct elf_symbols){file->elf};
    return (struct elf_symbols){file->elf, elf_getdata(section, NULL), header.sh_link};
}

// NULL if there is no such symbol.
static const char *read_symbol(const struct elf_symbols *symbols, int index, GElf_Sym *symbol) {
    if (!gelf_getsym(symbols->data, index, symbol))
        return NULL;
    return elf_strptr(symbols->elf, symbols->strings, symbol->st_name) ?: "";
}

static int machine_of(Elf *elf) {
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE;
}

// Assembly often has no types. Names with a $ or a dot are the assembler's own marks.
static bool may_be_function(const GElf_Sym *symbol, const char *name) {
    int type = GELF_ST_TYPE(symbol->st_info);
    return *name && (type == STT_FUNC || type == STT_GNU_IFUNC ||
                     (type == STT_NOTYPE && *name != '$' && *name != '.'));
}

static void add_functions(struct symbol_table *table, struct elf_symbols symbols) {
    uint64_t thumb_bit = machine_of(symbols.elf) == EM_ARM;
    GElf_Sym symbol;
    GElf_Shdr section;
    const char *name;
    for (int i = 0; (name = read_symbol(&symbols, i, &symbol)); i++) {
        if (strcmp(name, KERNEL_TEXT) == 0)
            table->kernel_text = symbol.st_value;
        if (!may_be_function(&symbol, name) ||
            !gelf_getshdr(elf_getscn(symbols.elf, symbol.st_shndx), &section) ||
            !(section.sh_flags & SHF_EXECINSTR) || symbol.st_value < section.sh_addr)
            continue;
        uint64_t start = symbol.st_value & ~thumb_bit;
        add(table, name, start,
            symbol.st_size ? start + symbol.st_size : section.sh_addr + section.sh_size,
            rank_of(name, GELF_ST_BIND(symbol.st_info) != STB_LOCAL, symbol.st_size));
    }
}

// Notes which function each slot of the GOT will point to.
static void read_slots(const struct symbol_table *table, const struct elf_file *program,
                       const char *section, struct map *slots) {
    struct elf_symbols symbols = symbols_in(program, ".dynsym");
    Elf_Data *relocations = elf_getdata(elf_file_section(program, section), NULL);
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        const char *name = NULL;
        int type = GELF_R_TYPE(relocation.r_info);
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT)
            name = read_symbol(&symbols, GELF_R_SYM(relocation.r_info), &symbol);
        else if (type == R_X86_64_IRELATIVE)
            name = symbol_table_find(table, relocation.r_addend);
        if (name && *name)
            map_put(slots, relocation.r_offset, 0, (uintptr_t)name);
    }
}

// Linkers lay stubs out in several ways, but each has a `jmp *slot(%rip)`.
static void add_stubs(struct symbol_table *table, Elf_Scn *section, const struct map *slots) {
    enum { USUAL_STUB = 16, SHORT_STUB = 8, OPCODE_SIZE = 2, JUMP_SIZE = 6 };
    GElf_Shdr header;
    Elf_Data *code = elf_getdata(section, NULL);
    if (!code || !code->d_buf || !gelf_getshdr(section, &header))
        return;
    size_t size = header.sh_entsize == SHORT_STUB ? SHORT_STUB : USUAL_STUB;
    for (size_t at = 0; at + size <= code->d_size; at += size) {
        const char *stub = (const char *)code->d_buf + at;
        const char *jump = memmem(stub, size - sizeof(int32_t), "\xff\x25", OPCODE_SIZE);
        if (!jump)
            continue;
        uint64_t start = header.sh_addr + at, next = start + (jump - stub) + JUMP_SIZE;
        uint64_t name = map_get(slots, next + (int32_t)load_le32(jump + OPCODE_SIZE), 0);
        if (name)
            add(table, arena_printf(&table->texts, "%s" PLT_MARK, (const char *)(uintptr_t)name),
                start, start + size, RANK_SIZED);
    }
}

static void add_plt(struct symbol_table *table, const struct elf_file *program) {
    static const char *const SECTIONS[] = {".plt", ".plt.sec", ".plt.got"};
    SCOPED(map_deinit) struct map slots = {0};
    read_slots(table, program, ".rela.plt", &slots);
    read_slots(table, program, ".rela.dyn", &slots);
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        add_stubs(table, elf_file_section(program, SECTIONS[i]), &slots);
    ranges_prepare(&table->ranges);
}

void symbol_table_read_elf(struct symbol_table *table, const struct elf_file *symtab,
                           const struct elf_file *program) {
    if (symtab)
        add_functions(table, symbols_in(symtab, ".symtab"));
    if (program &&
        (!symtab || elf_file_section(program, ".gnu_debugdata"))) // which leaves these out
        add_functions(table, symbols_in(program, ".dynsym"));
    end_unsized_at_next(table);
    if (program && machine_of(program->elf) == EM_X86_64)
        add_plt(table, program);
}

// Text.

static bool read_lines(struct symbol_table *table, const char *path,
                       void (*take)(struct symbol_table *table, char *line)) {
    SCOPED(close_stream) FILE *stream = open_regular_file(path);
    SCOPED(free_string) char *line = NULL;
    for (size_t capacity = 0; stream && getline(&line, &capacity, stream) > 0;)
        take(table, line);
    return table->ranges.list.count;
}

// "ffffffff81000000 T name", perhaps with a tab and a module. Hidden addresses are 0.
static void take_kallsyms_line(struct symbol_table *table, char *line) {
    char *at;
    uint64_t start = strtoull(line, &at, 16);
    if (!start || at[0] != ' ' || !at[1] || !strchr("tTwW", at[1]) || at[2] != ' ')
        return;
    const char *name = arena_string(&table->texts, (struct text){at + 3, strcspn(at + 3, "\t\n")});
    if (strcmp(name, KERNEL_TEXT) == 0)
        table->kernel_text = start;
    add(table, name, start, start + MAX_KERNEL_FUNCTION, rank_of(name, isupper(at[1]), false));
}

bool symbol_table_read_kallsyms(struct symbol_table *table, const char *path) {
    bool has_any = read_lines(table, path, take_kallsyms_line);
    end_unsized_at_next(table);
    return has_any;
}

// "START SIZE name", in hex. Memory is used again, so a later line outranks an earlier one.
static void take_jit_line(struct symbol_table *table, char *line) {
    char *at;
    uint64_t start = strtoull(line, &at, 16);
    uint64_t size = strtoull(at, &at, 16);
    size_t blanks = strspn(at, " \t");
    struct text name = {at + blanks, strcspn(at + blanks, "\r\n")};
    if (blanks && name.size)
        add(table, arena_string(&table->texts, name), start, start + size, table->names.count);
}

bool symbol_table_read_jit_map(struct symbol_table *table, const char *path) {
    bool has_any = read_lines(table, path, take_jit_line);
    ranges_prepare(&table->ranges);
    return has_any;
}

void symbol_table_deinit(struct symbol_table *table) {
    ranges_deinit(&table->ranges);
    vec_deinit(&table->names);
    arena_deinit(&table->texts);
}
