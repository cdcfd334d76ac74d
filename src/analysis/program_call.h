// program_call.h: says where a stack is in a few words that the program's author will know.
//
// That is the outermost call into the kernel or a language's runtime, and the function that made
// it: `pthread_mutex_lock < table_put`, and not `__schedule < futex_wait`.
#pragma once

#include "model/functions.h"

void program_call_format(struct buffer *out, const struct catalog *catalog, uint32_t stack);
// Every wait in Linux ends in the same few functions. This gives the stack of their caller.
uint32_t stack_without_scheduler(const struct catalog *catalog, uint32_t stack);
