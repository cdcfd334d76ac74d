// kernel_names.h: what the numbers in the kernel's records stand for, by the lists that trace.dat
// has: /proc/kallsyms, and tracefs's printk_formats and saved_cmdlines.
#pragma once

#include "base/buffer.h"
#include "base/map.h"

enum address_use {
    ADDRESS_UNNAMED,
    ADDRESS_OF_FUNCTION, // `%ps`: its name
    ADDRESS_IN_FUNCTION, // `%pS`: and the offset, unless that is 0
    ADDRESS_OF_STRING,
};

// Its text is borrowed, and is parsed when it is first needed.
struct name_list {
    struct text text;
    VEC(struct listed_name {
        uint64_t number;
        struct text name;
    })
    sorted;
};

// Zeroed but for the lists' texts, it is ready.
struct kernel_names {
    struct name_list symbols, strings, tasks;

    // The rest is private.
    struct recent_symbol *recent;
    struct buffer string, made;
};

// The one that the address is in, or NULL.
const struct listed_name *kernel_symbol_at(struct kernel_names *names, uint64_t address);
// False if there is none there. It lasts until another string is looked up.
bool kernel_string_at(struct kernel_names *names, uint64_t address, struct text *string);
// An address that has no name is given in hexadecimal. It lasts until the next call.
struct text kernel_names_of(struct kernel_names *names, uint64_t address, enum address_use use);
// Empty if it is not listed.
struct text kernel_task_name(struct kernel_names *names, int32_t tid);
void kernel_names_deinit(struct kernel_names *names);
