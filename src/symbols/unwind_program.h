// unwind_program.h: the step from a frame to its caller's, as a program for a stack machine.
//
// libdw gives each register's rule as a DWARF expression. A program is those expressions end to
// end, each followed by an operation that stores its result. It has no pointers, so equal programs
// are equal bytes, and a few hundred serve all the addresses of a large executable.
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "model/unwinder.h"

enum step_outcome {
    STEP_FAILED,
    STEP_OUTERMOST,
    STEP_TO_CALLER,
    STEP_TO_INTERRUPTED, // out of a signal's frame, so the new `pc` is not a return address
};

void compile_frame_rules(struct buffer *program, Dwarf_Frame *rules, const struct processor *cpu);
// For code with no rules. If `may_be_outermost`, a frame pointer of 0 says that it is.
void compile_frame_pointer_step(struct buffer *program, const struct processor *cpu,
                                bool may_be_outermost);
// False if that word is not in the thread's `stack`, which starts at `stack_start`.
bool read_stack(const struct thread_copy *thread, uint64_t stack_start, uint64_t address,
                uint64_t *word);
// Moves `thread` to the calling frame, unless the step fails. Its `stack` stays as it is.
enum step_outcome run_step(struct text program, struct thread_copy *thread, uint64_t stack_start);
