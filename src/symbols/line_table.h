// line_table.h: the source line of each address in a unit of DWARF. A zeroed table is empty.
//
// libdw sorts all of a unit's rows together. So those of a function that the linker has dropped,
// which start at address 0, would end up among those of real code.
#pragma once

#include "symbols/ranges.h"

struct line_row {
    uint32_t file, line; // the first is an index into the unit's files
};

struct line_table {
    VEC(struct line_row) rows;
    struct ranges ranges; // of those
};

// Linkers move what they drop to 0, 1 or the very end.
static inline bool is_live_code(const struct ranges *code, uint64_t start) {
    return start > 1 && ranges_find(code, start);
}

// `bytes` are .debug_line from the unit's offset on. Damage ends the table.
void line_table_read(struct line_table *table, struct text bytes, bool is_big_endian,
                     const struct ranges *code);
// NULL if no row covers it.
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
void line_table_deinit(struct line_table *table);
