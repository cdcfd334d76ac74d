#include "symbols/unwind.h"

#include "base/cursor.h"
#include "model/stream.h"
#include "symbols/module.h"
#include "symbols/unwind_program.h"

enum { MAX_FRAMES = 16384 }; // more than a copy of 64 KiB has room for

struct dwarf_unwinder {
    struct unwinder unwinder;
    struct modules *modules;
    struct string_pool programs;
    struct map program_at; // by mapping and address
    struct buffer scratch;
};

static NOINLINE uint32_t compile_step(struct dwarf_unwinder *u, const struct read_request *request,
                                      uint32_t mapping_id, uint64_t rel_pc,
                                      const struct processor *cpu) {
    const struct mapping *mapping = &request->catalog->mappings.at[mapping_id];
    struct module *module = modules_find(u->modules, request->catalog, mapping);
    Dwarf_Frame *rules =
        module ? module_frame_rules(module, rel_pc + module_bias(module, mapping)) : NULL;
    u->scratch.count = 0;
    if (rules)
        compile_frame_rules(&u->scratch, rules, cpu);
    else
        compile_frame_pointer_step(&u->scratch, cpu, module && module->files.program);
    free(rules);
    uint32_t program = string_pool_intern(&u->programs, buffer_text(&u->scratch));
    map_put(&u->program_at, mapping_id, rel_pc, program);
    return program;
}

// One sample's.
struct unwinding {
    struct dwarf_unwinder *unwinder;
    const struct read_request *request;
    const struct address_space *space;
    const struct processor *cpu;
    unwound_frames *out;
};

// Adds the frame, and gives the step out of it; or nothing, if its address is not code.
static struct text enter_frame(const struct unwinding *w, uint64_t pc, bool is_return_address,
                               bool is_innermost) {
    struct dwarf_unwinder *u = w->unwinder;
    pc &= is_innermost ? UINT64_MAX : UINT64_MAX >> (64 - w->cpu->address_bits);
    uint64_t address = pc - is_return_address;
    const struct region *region = address_space_find(w->space, address);
    if (region || is_innermost) // any other address that is not code comes from a wrong step
        *vec_add(w->out) = (struct unwound_frame){pc, is_return_address};
    if (!region)
        return (struct text){0};
    return string_pool_get(
        &u->programs,
        map_get(&u->program_at, region->mapping, address - region->bias)
            ?: compile_step(u, w->request, region->mapping, address - region->bias, w->cpu));
}

// Beyond the copy of the stack.

// Walks the frame records in the copy, as the kernel did, to count those before the one at
// `record`. Gives `limit` if the kernel did not come by that one.
static size_t count_records_before(const struct thread_copy *start, uint64_t record, size_t limit) {
    const struct processor *cpu = start->processor;
    uint64_t at = start->registers[cpu->frame_pointer];
    size_t count = 0;
    for (; at != record && count < limit; count++)
        if (!read_stack(start, start->registers[cpu->stack_pointer], at, &at))
            return limit;
    return count;
}

// Whether the step finds its caller in the record that the frame pointer points to. A function that
// has no record would pass its caller's off as its own.
static bool goes_by_record(struct text step, struct thread_copy thread) {
    enum { SAVED_POINTER = 0x5a5a5a50, RETURN_ADDRESS = 0x3c3c3c3c }; // any that are unlikely
    const struct processor *cpu = thread.processor;
    char record[2 * sizeof(uint64_t)];
    store_le64(record, SAVED_POINTER);
    store_le64(record + cpu->word_size, RETURN_ADDRESS);
    thread.stack = (struct text){record, (size_t)2 * cpu->word_size};
    return run_step(step, &thread, thread.registers[cpu->frame_pointer]) == STEP_TO_CALLER &&
           thread.pc == RETURN_ADDRESS && thread.registers[cpu->frame_pointer] == SAVED_POINTER;
}

// `thread` is in the last frame that the copy led to, and `step` is that frame's. The chain has no
// registers, so the frames after it are judged at a made-up place.
static bool follow_chain(const struct unwinding *w, const struct thread_copy *start,
                         const return_addresses *chain, struct thread_copy thread,
                         struct text step) {
    enum { ANY_RECORD = 0x40000000 };
    const struct processor *cpu = w->cpu;
    size_t next = count_records_before(start, thread.registers[cpu->frame_pointer], chain->count);
    while (next < chain->count && goes_by_record(step, thread)) {
        step = enter_frame(w, chain->at[next++], true, false);
        if (!step.at)
            return false;
        thread = (struct thread_copy){cpu};
        thread.registers[cpu->frame_pointer] = ANY_RECORD;
        thread.registers[cpu->stack_pointer] = cpu->has_record_at_bottom ? ANY_RECORD : 0;
        struct thread_copy trial = thread;
        if (run_step(step, &trial, 0) == STEP_OUTERMOST)
            return true;
    }
    return false;
}

// In the copy.

static bool unwind(struct unwinder *unwinder, const struct read_request *request,
                   const struct address_space *space, const struct thread_copy *start,
                   const return_addresses *chain, unwound_frames *out) {
    const struct processor *cpu = start->processor;
    const struct unwinding w = {(struct dwarf_unwinder *)unwinder, request, space, cpu, out};
    struct thread_copy thread = *start;
    bool is_return_address = false;
    for (unsigned depth = 0; depth < MAX_FRAMES; depth++) {
        struct text step = enter_frame(&w, thread.pc, is_return_address, depth == 0);
        if (!step.at)
            return false;
        uint64_t inner_stack = thread.registers[cpu->stack_pointer];
        enum step_outcome outcome = run_step(step, &thread, start->registers[cpu->stack_pointer]);
        if (outcome == STEP_FAILED)
            return follow_chain(&w, start, chain, thread, step);
        if (outcome == STEP_OUTERMOST || thread.pc == 0)
            return true;
        // Only the function that was interrupted can do without a frame.
        uint64_t outer_stack = thread.registers[cpu->stack_pointer];
        if (outcome == STEP_TO_CALLER && outer_stack < inner_stack + is_return_address)
            return false;
        is_return_address = outcome == STEP_TO_CALLER;
    }
    return false;
}

static void forget(struct unwinder *unwinder) {
    struct dwarf_unwinder *u = (struct dwarf_unwinder *)unwinder;
    string_pool_deinit(&u->programs);
    map_deinit(&u->program_at);
}

static void close_unwinder(struct unwinder *unwinder) {
    struct dwarf_unwinder *u = (struct dwarf_unwinder *)unwinder;
    forget(unwinder);
    buffer_deinit(&u->scratch);
    free(u);
}

struct unwinder *unwinder_open(struct modules *modules) {
    struct dwarf_unwinder *u = NEW(struct dwarf_unwinder);
    u->unwinder = (struct unwinder){unwind, forget, close_unwinder};
    u->modules = modules;
    return &u->unwinder;
}
