// A sample's copy of the user's registers and stack, as an unwinder takes it.
#include "formats/perf/decoder.h"

enum { NOT_IN_DWARF = UINT8_MAX, PERF_REGISTERS = 33 };

// The kernel's numbers are in its asm/perf_regs.h, and DWARF's in each processor's ABI.
struct register_set {
    struct processor processor;
    uint8_t pc, count;
    uint8_t dwarf_numbers[PERF_REGISTERS];
};

#define X86_FLAGS_AND_SEGMENTS                                                                     \
    NOT_IN_DWARF, NOT_IN_DWARF, NOT_IN_DWARF, NOT_IN_DWARF, NOT_IN_DWARF, NOT_IN_DWARF, NOT_IN_DWARF

static const struct register_set
    X86_64 = {{.word_size = 8, .stack_pointer = 7, .frame_pointer = 6, .address_bits = 64},
              .pc = 8,
              .count = 24,
              {0, 3, 2, 1, 4, 5, 6, 7, 16, X86_FLAGS_AND_SEGMENTS, 8, 9, 10, 11, 12, 13, 14, 15}},
    I386 = {{.word_size = 4, .stack_pointer = 4, .frame_pointer = 5, .address_bits = 32},
            .pc = 8,
            .count = 9,
            {0, 3, 1, 2, 6, 7, 5, 4, 8}},
    AARCH64 = {{.word_size = 8,
                .stack_pointer = 31,
                .frame_pointer = 29,
                .address_bits = 48,
                .has_record_at_bottom = true},
               .pc = 32,
               .count = 33,
               {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,          16,
                17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, NOT_IN_DWARF}};

enum perf_architecture perf_architecture_named(struct text name) {
    if (text_is(name, "x86_64") || (text_starts_with(name, "i") && text_ends_with(name, "86")))
        return PERF_X86;
    return text_is(name, "aarch64") || text_is(name, "arm64") ? PERF_AARCH64 : PERF_OTHER_PROCESSOR;
}

// NULL if weft cannot unwind such a process.
static const struct register_set *register_set_of(const struct perf_decoder *d, uint64_t abi) {
    if (d->architecture == PERF_X86)
        return abi == PERF_SAMPLE_REGS_ABI_32 ? &I386 : &X86_64;
    return d->architecture == PERF_AARCH64 && abi == PERF_SAMPLE_REGS_ABI_64 ? &AARCH64 : NULL;
}

bool perf_thread_copy(const struct perf_decoder *d, const struct perf_user_state *user,
                      struct thread_copy *thread) {
    const struct register_set *set = register_set_of(d, user->abi);
    if (!set || d->is_big_endian || !(user->which >> set->pc & 1))
        return false;
    *thread = (struct thread_copy){&set->processor, .stack = user->stack};
    struct cursor values = cursor_over(user->registers);
    for (unsigned number = 0; number < set->count; number++) {
        uint64_t value = user->which >> number & 1 ? cursor_le64(&values) : 0;
        if (number == set->pc)
            thread->pc = value;
        if (set->dwarf_numbers[number] != NOT_IN_DWARF)
            thread->registers[set->dwarf_numbers[number]] = value;
    }
    return true;
}
