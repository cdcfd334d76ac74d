#include "symbols/unwind.h"

#include "model/stream.h"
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
        compile_frame_pointer_step(&u->scratch, cpu);
    free(rules);
    uint32_t program = string_pool_intern(&u->programs, buffer_text(&u->scratch));
    map_put(&u->program_at, mapping_id, rel_pc, program);
    return program;
}

static bool unwind(struct unwinder *unwinder, const struct read_request *request,
                   const struct address_space *space, const struct thread_copy *start,
                   unwound_frames *out) {
    struct dwarf_unwinder *u = (struct dwarf_unwinder *)unwinder;
    const struct processor *cpu = start->processor;
    const uint64_t stack_start = start->registers[cpu->stack_pointer];
    struct thread_copy thread = *start;
    struct unwound_frame frame = {thread.pc};
    for (unsigned depth = 0; depth < MAX_FRAMES; depth++) {
        uint64_t address = frame.address - frame.is_return_address;
        const struct region *region = address_space_find(space, address);
        if (region || depth == 0) // any other address that is not code comes from a wrong step
            *vec_add(out) = frame;
        if (!region)
            return false;
        uint32_t program =
            map_get(&u->program_at, region->mapping, address - region->bias)
                ?: compile_step(u, request, region->mapping, address - region->bias, cpu);
        uint64_t inner_stack = thread.registers[cpu->stack_pointer];
        enum step_outcome outcome =
            run_step(string_pool_get(&u->programs, program), &thread, stack_start);
        if (outcome == STEP_FAILED || outcome == STEP_OUTERMOST || thread.pc == 0)
            return outcome != STEP_FAILED;
        // Only the function that was interrupted can do without a frame.
        uint64_t outer_stack = thread.registers[cpu->stack_pointer];
        if (outcome == STEP_TO_CALLER && outer_stack < inner_stack + frame.is_return_address)
            return false;
        frame.address = thread.pc & UINT64_MAX >> (64 - cpu->address_bits);
        frame.is_return_address = outcome == STEP_TO_CALLER;
    }
    return false;
}

static void close_unwinder(struct unwinder *unwinder) {
    struct dwarf_unwinder *u = (struct dwarf_unwinder *)unwinder;
    string_pool_deinit(&u->programs);
    map_deinit(&u->program_at);
    buffer_deinit(&u->scratch);
    free(u);
}

struct unwinder *unwinder_open(struct modules *modules) {
    struct dwarf_unwinder *u = NEW(struct dwarf_unwinder);
    u->unwinder = (struct unwinder){unwind, close_unwinder};
    u->modules = modules;
    return &u->unwinder;
}
