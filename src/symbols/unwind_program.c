#include "symbols/unwind_program.h"

#include <dwarf.h>

#include "base/cursor.h"

// Beyond DWARF's own, which fit in a byte.
enum { SET_CFA = 256, SET_REGISTER, SET_RETURN_ADDRESS, FINISH_IF_ZERO, FINISH };

struct __attribute__((packed)) operation {
    uint16_t code;
    uint16_t subject; // a register, or an outcome
    uint64_t operand;
};

// Compiling.

static void emit(struct buffer *program, unsigned code, uint64_t subject, uint64_t operand) {
    struct operation operation = {code, MIN(subject, UINT16_MAX), operand};
    buffer_add(program, &operation, sizeof operation);
}

// DWARF has many spellings of a constant and of a register.
static void emit_dwarf(struct buffer *program, const Dwarf_Op *op) {
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        emit(program, DW_OP_constu, 0, op->atom - DW_OP_lit0);
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        emit(program, DW_OP_constu, 0, op->number);
    else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        emit(program, DW_OP_bregx, op->atom - DW_OP_breg0, op->number);
    else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        emit(program, DW_OP_bregx, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
    else if (op->atom != DW_OP_stack_value)
        emit(program, op->atom, 0, op->number);
}

// False if the rules say that the register has no value, or has kept its own.
static bool emit_saved_value(struct buffer *program, Dwarf_Frame *rules, int number,
                             bool *is_undefined) {
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0 || count == 0) {
        *is_undefined = ops != NULL;
        return false;
    }
    for (size_t i = 0; i < count; i++)
        emit_dwarf(program, &ops[i]);
    if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
        emit(program, DW_OP_deref, 0, 0);
    return true;
}

void compile_frame_rules(struct buffer *program, Dwarf_Frame *rules, const struct processor *cpu) {
    bool is_signal, is_undefined = false;
    int return_register = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    Dwarf_Op *ops;
    size_t count;
    if (return_register < 0 || dwarf_frame_cfa(rules, &ops, &count) != 0)
        return emit(program, FINISH, STEP_FAILED, 0);
    for (size_t i = 0; i < count; i++)
        emit_dwarf(program, &ops[i]);
    emit(program, SET_CFA, cpu->stack_pointer, 0);
    if (!emit_saved_value(program, rules, return_register, &is_undefined)) {
        if (is_undefined)
            return emit(program, FINISH, STEP_OUTERMOST, 0);
        emit(program, DW_OP_bregx, return_register, 0);
    }
    emit(program, SET_RETURN_ADDRESS, 0, 0);
    for (int number = 0; number < MAX_REGISTERS; number++)
        if (emit_saved_value(program, rules, number, &is_undefined))
            emit(program, SET_REGISTER, number, 0);
    emit(program, FINISH, is_signal ? STEP_TO_INTERRUPTED : STEP_TO_CALLER, 0);
}

// The frame pointer points to the caller's, and the return address follows that.
void compile_frame_pointer_step(struct buffer *program, const struct processor *cpu,
                                bool may_be_outermost) {
    if (may_be_outermost) { // as the entry of glibc's loader is
        emit(program, DW_OP_bregx, cpu->frame_pointer, 0);
        emit(program, FINISH_IF_ZERO, STEP_OUTERMOST, 0);
    }
    emit(program, DW_OP_bregx, cpu->frame_pointer, (uint64_t)2 * cpu->word_size);
    emit(program, SET_CFA, cpu->stack_pointer, 0);
    emit(program, DW_OP_bregx, cpu->frame_pointer, cpu->word_size);
    emit(program, DW_OP_deref, 0, 0);
    emit(program, SET_RETURN_ADDRESS, 0, 0);
    emit(program, DW_OP_bregx, cpu->frame_pointer, 0);
    emit(program, DW_OP_deref, 0, 0);
    emit(program, SET_REGISTER, cpu->frame_pointer, 0);
    emit(program, FINISH, STEP_TO_CALLER, 0);
}

// Running.

enum { MAX_OPERANDS = 16 };

struct evaluation {
    uint64_t operands[MAX_OPERANDS];
    unsigned count;
    bool has_failed;
};

static void push(struct evaluation *e, uint64_t value) {
    e->has_failed |= e->count == MAX_OPERANDS;
    if (e->count < MAX_OPERANDS)
        e->operands[e->count++] = value;
}

static uint64_t pop(struct evaluation *e) {
    e->has_failed |= e->count == 0;
    return e->count ? e->operands[--e->count] : 0;
}

// False if the expression failed. The next starts afresh.
static bool take_result(struct evaluation *e, uint64_t *result) {
    uint64_t value = pop(e);
    bool has_result = !e->has_failed;
    if (has_result)
        *result = value;
    e->count = 0;
    e->has_failed = false;
    return has_result;
}

bool read_stack(const struct thread_copy *thread, uint64_t stack_start, uint64_t address,
                uint64_t *word) {
    uint64_t offset = address - stack_start, size = thread->processor->word_size;
    bool is_copied = offset < thread->stack.size && thread->stack.size - offset >= size;
    *word = is_copied ? load_unsigned(thread->stack.at + offset, size, false) : 0;
    return is_copied;
}

static void load(struct evaluation *e, const struct thread_copy *thread, uint64_t stack_start) {
    uint64_t address = pop(e), word;
    e->has_failed |= !read_stack(thread, stack_start, address, &word);
    push(e, word);
}

// Those that linkers use for PLTs, and compilers for stacks that are aligned at run time.
static void combine(struct evaluation *e, unsigned code) {
    uint64_t b = pop(e), a = pop(e);
    switch (code) {
    case DW_OP_plus:
        return push(e, a + b);
    case DW_OP_minus:
        return push(e, a - b);
    case DW_OP_mul:
        return push(e, a * b);
    case DW_OP_and:
        return push(e, a & b);
    case DW_OP_shl:
        return push(e, b < 64 ? a << b : 0);
    case DW_OP_ge:
        return push(e, (int64_t)a >= (int64_t)b);
    default:
        e->has_failed = true;
    }
}

enum step_outcome run_step(struct text program, struct thread_copy *thread, uint64_t stack_start) {
    const struct thread_copy callee = *thread;
    struct evaluation e = {0};
    uint64_t cfa = 0;
    for (const struct operation *op = (const void *)program.at;; op++) {
        switch (op->code) {
        case DW_OP_constu:
            push(&e, op->operand);
            break;
        case DW_OP_bregx:
            e.has_failed |= op->subject >= MAX_REGISTERS;
            push(&e, callee.registers[op->subject % MAX_REGISTERS] + op->operand);
            break;
        case DW_OP_call_frame_cfa:
            push(&e, cfa);
            break;
        case DW_OP_plus_uconst:
            push(&e, pop(&e) + op->operand);
            break;
        case DW_OP_drop:
            pop(&e);
            break;
        case DW_OP_deref:
            load(&e, thread, stack_start);
            break;
        case SET_CFA:
            if (!take_result(&e, &cfa))
                return STEP_FAILED;
            thread->registers[op->subject] = cfa;
            break;
        case SET_RETURN_ADDRESS:
            if (take_result(&e, &thread->pc))
                break;
            *thread = callee;
            return STEP_FAILED;
        case SET_REGISTER: // in an epilogue it is restored already, and its place is off the stack
            take_result(&e, &thread->registers[op->subject]);
            break;
        case FINISH_IF_ZERO:
            if (pop(&e) == 0)
                return op->subject;
            break;
        case FINISH:
            return op->subject;
        default:
            combine(&e, op->code);
        }
    }
}
