// names.h: what this thread and this process are called. The kernel's names are the default.
#pragma once

#include <stdbool.h>

enum { THREAD_NAME_SIZE = 64 }; // for a process too, with the null byte

void weft_set_thread_name(const char *name);
void weft_set_process_name(const char *name);
void weft_get_thread_name(char name[THREAD_NAME_SIZE]);
void weft_get_process_name(char name[THREAD_NAME_SIZE]);

// These have no default, and return whether there is a name.
bool weft_get_given_thread_name(char name[THREAD_NAME_SIZE]);
bool weft_get_given_process_name(char name[THREAD_NAME_SIZE]);
