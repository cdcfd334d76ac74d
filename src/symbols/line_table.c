// DWARF 5, section 6.2. Versions 2 to 4 differ only in the header.
#include "symbols/line_table.h"

#include <dwarf.h>

#include "base/cursor.h"

enum { EXTENDED_OPCODE = 0, LAST_OPCODE = 255, LEB_BITS = 7, LEB_MORE = 0x80, LEB_SIGN = 0x40 };

struct machine {
    struct cursor program;
    bool is_big_endian;
    struct line_table *table;
    const struct ranges *code;
    // From the header.
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct text operand_counts;

    uint64_t address;
    struct line_row row;
    // The row before, which ends where the next begins.
    enum { SEQUENCE_EMPTY, SEQUENCE_LIVE, SEQUENCE_DROPPED } sequence;
    uint64_t last_address;
    struct line_row last_row;
};

static uint8_t read_byte(struct cursor *c) {
    return cursor_unsigned(c, 1, false);
}

static uint64_t read_leb(struct cursor *c, bool is_signed) {
    uint64_t value = 0;
    unsigned shift = 0, byte;
    do {
        byte = read_byte(c);
        value |= (uint64_t)(byte & ~LEB_MORE) << shift;
        shift += LEB_BITS;
    } while (byte & LEB_MORE && shift < 64);
    return is_signed && byte & LEB_SIGN && shift < 64 ? value | UINT64_MAX << shift : value;
}

// The header's folders and files are left to libdw.
static bool read_header(struct machine *m, struct cursor c) {
    uint64_t size = cursor_unsigned(&c, sizeof(uint32_t), m->is_big_endian);
    size_t offset_size = size == DWARF3_LENGTH_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    if (size == DWARF3_LENGTH_64_BIT)
        size = cursor_unsigned(&c, offset_size, m->is_big_endian);
    m->program = cursor_over(cursor_take(&c, size));
    unsigned version = cursor_unsigned(&m->program, sizeof(uint16_t), m->is_big_endian);
    cursor_take(&m->program, version >= 5 ? 2 : 0); // the sizes of addresses and segments
    size = cursor_unsigned(&m->program, offset_size, m->is_big_endian);
    struct cursor header = cursor_over(cursor_take(&m->program, size));
    m->instruction_size = read_byte(&header);
    cursor_take(&header, version >= 4 ? 2 : 1); // operations in an instruction, and `is_stmt`
    m->line_base = (int8_t)read_byte(&header);
    m->line_range = read_byte(&header);
    m->opcode_base = read_byte(&header);
    m->operand_counts = cursor_take(&header, m->opcode_base - UINT64_C(1));
    return !header.overrun && m->line_range && version >= 2 && version <= 5;
}

static void start_sequence(struct machine *m) {
    m->address = 0;
    m->row = (struct line_row){1, 1};
    m->sequence = SEQUENCE_EMPTY;
}

// Of several rows at one address, only the last covers anything.
static void add_row(struct machine *m) {
    struct line_table *table = m->table;
    if (m->sequence == SEQUENCE_EMPTY) {
        m->sequence = is_live_code(m->code, m->address) ? SEQUENCE_LIVE : SEQUENCE_DROPPED;
    } else if (m->sequence == SEQUENCE_LIVE && m->address > m->last_address) {
        ranges_add(&table->ranges, (struct range){m->last_address, m->address, table->rows.count});
        *vec_add(&table->rows) = m->last_row;
    }
    m->last_address = m->address;
    m->last_row = m->row;
}

static void run_extended(struct machine *m) {
    struct cursor c = cursor_over(cursor_take(&m->program, read_leb(&m->program, false)));
    uint8_t opcode = read_byte(&c);
    size_t size = cursor_left(&c);
    if (opcode == DW_LNE_set_address && (size == 2 || size == 4 || size == 8)) {
        m->address = cursor_unsigned(&c, size, m->is_big_endian);
    } else if (opcode == DW_LNE_end_sequence) {
        add_row(m);
        start_sequence(m);
    }
}

static void advance(struct machine *m, uint64_t instructions) {
    m->address += instructions * m->instruction_size;
}

static void run_standard(struct machine *m, uint8_t opcode) {
    struct cursor *c = &m->program;
    switch (opcode) {
    case EXTENDED_OPCODE:
        return run_extended(m);
    case DW_LNS_copy:
        return add_row(m);
    case DW_LNS_advance_pc:
        return advance(m, read_leb(c, false));
    case DW_LNS_const_add_pc:
        return advance(m, (LAST_OPCODE - m->opcode_base) / m->line_range);
    case DW_LNS_fixed_advance_pc:
        m->address += cursor_unsigned(c, sizeof(uint16_t), m->is_big_endian);
        return;
    case DW_LNS_advance_line:
        m->row.line += read_leb(c, true);
        return;
    case DW_LNS_set_file:
        m->row.file = read_leb(c, false);
        return;
    default:
        for (uint8_t left = m->operand_counts.at[opcode - 1]; left > 0; left--)
            read_leb(c, false);
    }
}

static void run_special(struct machine *m, unsigned step) {
    advance(m, step / m->line_range);
    m->row.line += m->line_base + step % m->line_range;
    add_row(m);
}

void line_table_read(struct line_table *table, struct text bytes, bool is_big_endian,
                     const struct ranges *code) {
    struct machine m = {.is_big_endian = is_big_endian, .table = table, .code = code};
    if (!read_header(&m, cursor_over(bytes)))
        return;
    start_sequence(&m);
    while (cursor_left(&m.program)) {
        uint8_t opcode = read_byte(&m.program);
        if (opcode < m.opcode_base)
            run_standard(&m, opcode);
        else
            run_special(&m, opcode - m.opcode_base);
    }
    ranges_prepare(&table->ranges);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address) {
    const struct range *range = ranges_find(&table->ranges, address);
    return range ? &table->rows.at[range->value] : NULL;
}

void line_table_deinit(struct line_table *table) {
    vec_deinit(&table->rows);
    ranges_deinit(&table->ranges);
}
