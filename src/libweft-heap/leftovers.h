// leftovers.h: what libc and libstdc++ keep until the end, and is no leak of the program's.
//
// Both have a function for memory checkers that frees it, after which they are of little use.
#pragma once

#include <stdbool.h>

// Call it when the library is loaded, and in each forked child.
void leftovers_note_process(void);
// For a libstdc++ that dlopen has loaded, and that stays: its CXX_FREERES. Takes NULL for none.
#define CXX_FREERES "_ZN9__gnu_cxx9__freeresEv"
void leftovers_note_cxx_library(void *freeres);
// Whether nothing else can be using them, if this thread is about to end the process.
bool leftovers_can_go(void);
void leftovers_free(void);
