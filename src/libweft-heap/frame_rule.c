// The tables are those of code that is running, so they are trusted as the C++ runtime trusts them.
#include "libweft-heap/frame_rule.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

#ifdef __x86_64__
enum { FP_REGISTER = 6, SP_REGISTER = 7, WITHOUT_TABLES = FRAME_OUTERMOST };
#else // The return from a signal handler has no tables, but libgcc knows it by its code.
enum { FP_REGISTER = 29, SP_REGISTER = 31, WITHOUT_TABLES = FRAME_UNUSUAL };
#endif

enum { MOST_REMEMBERED = 8, OPERAND_MASK = 0x3f, POINTER_FORMAT_MASK = 0x07 };
enum { CFA_OFFSET_LIMIT = 1 << 23 };
static const int64_t NOT_SAVED = 0, UNDEFINED = INT64_MAX, ELSEWHERE = INT64_MIN;

// From libgcc, which has no public header for it.
struct eh_bases {
    void *text, *data, *function;
};
const uint8_t *_Unwind_Find_FDE(void *address, struct eh_bases *bases);

struct row {
    uint64_t cfa_register;
    int64_t cfa_offset, return_place, fp_place; // a place is an offset, or one of the three above
};

struct machine {
    const uint8_t *at, *end;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    size_t pointer_size;
    uintptr_t location;
    struct row row, initial, remembered[MOST_REMEMBERED];
    size_t depth;
};

static uint64_t read_fixed(struct machine *m, size_t size) {
    uint64_t value = 0;
    memcpy(&value, m->at, size);
    m->at += size;
    return value;
}

static uint64_t read_unsigned(struct machine *m) {
    uint64_t value = 0;
    unsigned shift = 0;
    do {
        value |= (uint64_t)(*m->at & 0x7f) << shift % 64;
        shift += 7;
    } while (*m->at++ & 0x80);
    return value;
}

static int64_t read_signed(struct machine *m) {
    const uint8_t *start = m->at;
    uint64_t value = read_unsigned(m);
    size_t bits = 7 * (m->at - start);
    return (int64_t)(bits < 64 && m->at[-1] & 0x40 ? value | UINT64_MAX << bits : value);
}

static void skip_block(struct machine *m) {
    uint64_t size = read_unsigned(m);
    m->at += size;
}

// 0 if it varies.
static size_t size_of_pointer(uint8_t encoding) {
    static const uint8_t SIZES[POINTER_FORMAT_MASK + 1] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    return encoding == DW_EH_PE_aligned ? 0 : SIZES[encoding & POINTER_FORMAT_MASK];
}

// Gives the entry's second word, which in a function's leads back to the common entry.
static uint32_t enter(struct machine *m, const uint8_t *entry) {
    m->at = entry;
    uint32_t length = read_fixed(m, sizeof length);
    m->end = m->at + length;
    return read_fixed(m, sizeof(uint32_t));
}

// Refuses signal frames, among others.
static bool read_augmentation(struct machine *m, const char *letters) {
    uint64_t size = read_unsigned(m);
    const uint8_t *end = m->at + size;
    for (; *letters; letters++) {
        if (*letters == 'B') // the key that signs return addresses
            continue;
        if (!strchr("RPL", *letters))
            return false;
        size_t pointer_size = size_of_pointer(*m->at++);
        if (*letters == 'R')
            m->pointer_size = pointer_size;
        else if (*letters == 'P' && !pointer_size)
            return false;
        else if (*letters == 'P')
            m->at += pointer_size;
    }
    m->at = end;
    return m->pointer_size;
}

static bool read_common_header(struct machine *m) {
    uint8_t version = *m->at++;
    const char *augmentation = (const char *)m->at;
    if (version != 1 || augmentation[0] != 'z')
        return false;
    m->at += strlen(augmentation) + 1;
    m->code_factor = read_unsigned(m);
    m->data_factor = read_signed(m);
    m->return_register = *m->at++;
    return read_augmentation(m, augmentation + 1);
}

static bool set_place(struct machine *m, uint64_t number, int64_t place) {
    if (number == m->return_register)
        m->row.return_place = place;
    else if (number == FP_REGISTER)
        m->row.fp_place = place;
    return number != SP_REGISTER;
}

static bool set_offset(struct machine *m, uint64_t number, int64_t factored) {
    return set_place(m, number, factored ? factored * m->data_factor : ELSEWHERE);
}

static bool restore(struct machine *m, uint64_t number) {
    return set_place(m, number,
                     number == FP_REGISTER ? m->initial.fp_place : m->initial.return_place);
}

// For the instructions whose first operand is a register.
static bool step_on_register(struct machine *m, uint8_t operation, uint64_t number) {
    switch (operation) {
    case DW_CFA_def_cfa:
        m->row.cfa_offset = (int64_t)read_unsigned(m);
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_register:
        m->row.cfa_register = number;
        return true;
    case DW_CFA_offset_extended:
        return set_offset(m, number, (int64_t)read_unsigned(m));
    case DW_CFA_offset_extended_sf:
        return set_offset(m, number, read_signed(m));
    case DW_CFA_restore_extended:
        return restore(m, number);
    case DW_CFA_undefined:
        return set_place(m, number, UNDEFINED);
    case DW_CFA_same_value:
        return set_place(m, number, NOT_SAVED);
    case DW_CFA_register:
        read_unsigned(m);
        return set_place(m, number, ELSEWHERE);
    default:
        return false;
    }
}

// False for an instruction that compilers do not write for ordinary functions.
static bool step(struct machine *m) {
    uint8_t operation = *m->at++, operand = operation & OPERAND_MASK;
    switch (operation == operand ? operation : operation - operand) {
    case DW_CFA_advance_loc:
        m->location += operand * m->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        m->location += read_fixed(m, 1U << (operation - DW_CFA_advance_loc1)) * m->code_factor;
        return true;
    case DW_CFA_offset:
        return set_offset(m, operand, (int64_t)read_unsigned(m));
    case DW_CFA_restore:
        return restore(m, operand);
    case DW_CFA_def_cfa_offset:
        m->row.cfa_offset = (int64_t)read_unsigned(m);
        return true;
    case DW_CFA_remember_state:
        if (m->depth == MOST_REMEMBERED)
            return false;
        m->remembered[m->depth++] = m->row;
        return true;
    case DW_CFA_restore_state:
        if (m->depth == 0)
            return false;
        m->row = m->remembered[--m->depth];
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(m);
        return true;
    case DW_CFA_AARCH64_negate_ra_state: // signatures are always stripped
    case DW_CFA_nop:
        return true;
    default:
        return step_on_register(m, operation, read_unsigned(m));
    }
}

static bool run(struct machine *m, uintptr_t return_address) {
    while (m->at < m->end && m->location < return_address)
        if (!step(m))
            return false;
    return true;
}

static bool fits_a_rule(const struct row *row) {
    return (row->cfa_register == SP_REGISTER || row->cfa_register == FP_REGISTER) &&
           (uint64_t)row->cfa_offset < CFA_OFFSET_LIMIT && row->return_place != NOT_SAVED &&
           row->return_place == (int16_t)row->return_place &&
           row->fp_place == (int16_t)row->fp_place;
}

static union frame_rule rule_of(const struct row *row) {
    if (row->return_place == UNDEFINED)
        return (union frame_rule){.kind = FRAME_OUTERMOST};
    if (!fits_a_rule(row))
        return (union frame_rule){.kind = FRAME_UNUSUAL};
    return (union frame_rule){.kind = row->cfa_register == SP_REGISTER ? FRAME_BY_SP : FRAME_BY_FP,
                              .cfa_offset = (int32_t)row->cfa_offset,
                              .return_offset = (int16_t)row->return_place,
                              .fp_offset = (int16_t)row->fp_place};
}

union frame_rule frame_rule_at(uintptr_t return_address) {
    const union frame_rule unusual = {.kind = FRAME_UNUSUAL};
    struct eh_bases bases;
    const uint8_t *entry = _Unwind_Find_FDE((void *)(return_address - 1), &bases);
    if (!entry)
        return (union frame_rule){.kind = WITHOUT_TABLES};
    struct machine m = {.location = (uintptr_t)bases.function, .pointer_size = sizeof(void *)};
    enter(&m, entry + sizeof(uint32_t) - enter(&m, entry));
    if (!read_common_header(&m) || !run(&m, return_address))
        return unusual;
    m.initial = m.row;
    enter(&m, entry);
    m.at += 2 * m.pointer_size; // the function's start and size
    skip_block(&m);
    return run(&m, return_address) ? rule_of(&m.row) : unusual;
}
