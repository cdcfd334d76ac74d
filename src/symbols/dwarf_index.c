#include "symbols/dwarf_index.h"

#include <dwarf.h>

#include "symbols/line_table.h"

enum { MAX_NESTING = 1024, NO_SCOPE = 0 };

// A function, or a copy of one that is inlined in its `caller`.
struct scope {
    Dwarf_Die die;
    uint32_t caller;
};

struct unit {
    Dwarf_Die die;
    VEC(struct scope) scopes; // empty until the unit is walked
    struct ranges ranges;     // of those
    const char *folder;
    Dwarf_Files *files;
    struct line_table lines;
};

struct dwarf_index {
    const struct ranges *code;
    struct stamps *lookups;
    struct text debug_line;
    bool is_big_endian;
    VEC(struct unit) units;
    struct ranges ranges; // of those
};

// Gives whether the DIE has any code.
static bool add_ranges(const struct dwarf_index *index, struct ranges *ranges, Dwarf_Die *die,
                       uint32_t value, uint32_t rank) {
    size_t before = ranges->list.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (is_live_code(index->code, start))
            ranges_add(ranges, (struct range){start, end, value, rank});
    return ranges->list.count > before;
}

// libdw has decompressed it in place.
static struct text debug_line_of(const struct elf_file *file) {
    Elf_Data *data = elf_getdata(
        elf_file_section(file, ".debug_line") ?: elf_file_section(file, ".zdebug_line"), NULL);
    return data && data->d_buf ? (struct text){data->d_buf, data->d_size} : text_of("");
}

// Each unit that has a copy of an inline function may claim the one that was kept: the first.
struct dwarf_index *dwarf_index_open(Dwarf *dwarf, const struct elf_file *file,
                                     const struct ranges *code, struct stamps *lookups) {
    struct dwarf_index *index = NEW(struct dwarf_index);
    index->code = code;
    index->lookups = lookups;
    index->debug_line = debug_line_of(file);
    index->is_big_endian = elf_getident(file->elf, NULL)[EI_DATA] == ELFDATA2MSB;
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
        uint32_t number = index->units.count;
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(index, &index->ranges, &die, number, UINT32_MAX - number))
            *vec_add(&index->units) = (struct unit){die};
    }
    ranges_prepare(&index->ranges);
    return index;
}

// Scopes are numbered from the outside in, so the number serves as the rank.
static uint32_t add_scope(const struct dwarf_index *index, struct unit *unit, struct scope scope) {
    uint32_t number = unit->scopes.count;
    if (!add_ranges(index, &unit->ranges, &scope.die, number, number))
        return NO_SCOPE;
    *vec_add(&unit->scopes) = scope;
    return number;
}

// A function can be anywhere, even in a class in a function that has no code itself.
static void add_scopes_under(const struct dwarf_index *index, struct unit *unit, Dwarf_Die *parent,
                             uint32_t around, unsigned depth) {
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        uint32_t inside = around;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            inside = add_scope(index, unit, (struct scope){die, NO_SCOPE});
        else if (tag == DW_TAG_inlined_subroutine && around != NO_SCOPE)
            inside = add_scope(index, unit, (struct scope){die, around});
        add_scopes_under(index, unit, &die, inside, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const char *string_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : otherwise;
}

// With -gsplit-dwarf, the functions are in a file of their own, which libdw opens whatever it is.
static Dwarf_Die root_of(const struct dwarf_index *index, struct unit *unit) {
    const char *name =
        string_of(&unit->die, DW_AT_dwo_name) ?: string_of(&unit->die, DW_AT_GNU_dwo_name);
    if (!name)
        return unit->die;
    SCOPED(free_string)
    char *path = format_string("%s/%s", name[0] != '/' && unit->folder ? unit->folder : "", name);
    stamps_add(index->lookups, path);
    SCOPED(close_stream) FILE *stream = open_regular_file(path);
    Dwarf_Die split = {0};
    if (stream)
        dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    return split.addr ? split : unit->die;
}

static void walk_unit(const struct dwarf_index *index, struct unit *unit) {
    unit->folder = string_of(&unit->die, DW_AT_comp_dir);
    dwarf_getsrcfiles(&unit->die, &unit->files, NULL);
    Dwarf_Word lines = number_of(&unit->die, DW_AT_stmt_list, UINT64_MAX);
    if (lines < index->debug_line.size)
        line_table_read(&unit->lines, text_skip(index->debug_line, lines), index->is_big_endian,
                        index->code);
    *vec_add(&unit->scopes) = (struct scope){0}; // NO_SCOPE
    Dwarf_Die root = root_of(index, unit);
    add_scopes_under(index, unit, &root, NO_SCOPE, 0);
    ranges_prepare(&unit->ranges);
}

static struct source_place place_in(const struct unit *unit, Dwarf_Word file, uint32_t line) {
    return (struct source_place){NULL, unit->folder, dwarf_filesrc(unit->files, file, NULL, NULL),
                                 line};
}

static struct source_place line_at(const struct unit *unit, uint64_t address) {
    const struct line_row *row = line_table_find(&unit->lines, address);
    return row ? place_in(unit, row->file, row->line) : (struct source_place){0};
}

static struct source_place call_of(const struct unit *unit, Dwarf_Die *inlined) {
    return place_in(unit, number_of(inlined, DW_AT_call_file, UINT32_MAX),
                    number_of(inlined, DW_AT_call_line, 0));
}

static const char *name_of(Dwarf_Die *function) {
    const char *linked =
        string_of(function, DW_AT_linkage_name) ?: string_of(function, DW_AT_MIPS_linkage_name);
    return linked ?: string_of(function, DW_AT_name);
}

void dwarf_index_find(struct dwarf_index *index, uint64_t address, source_places *places) {
    const struct range *range = ranges_find(&index->ranges, address);
    if (!range)
        return;
    struct unit *unit = &index->units.at[range->value];
    if (unit->scopes.count == 0)
        walk_unit(index, unit);
    *vec_add(places) = line_at(unit, address);
    range = ranges_find(&unit->ranges, address);
    for (uint32_t number = range ? range->value : NO_SCOPE; number != NO_SCOPE;) {
        struct scope *scope = &unit->scopes.at[number];
        vec_last(places)->function = name_of(&scope->die);
        number = scope->caller;
        if (number != NO_SCOPE)
            *vec_add(places) = call_of(unit, &scope->die);
    }
}

void dwarf_index_close(struct dwarf_index *index) {
    if (!index)
        return;
    vec_each (unit, &index->units) {
        vec_deinit(&unit->scopes);
        ranges_deinit(&unit->ranges);
        line_table_deinit(&unit->lines);
    }
    vec_deinit(&index->units);
    ranges_deinit(&index->ranges);
    free(index);
}
