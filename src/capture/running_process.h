// running_process.h: what /proc says about a process that weft did not start.
//
// Any of it may be gone at any time. A tid serves as a pid here, and must once the main thread has
// ended. Nothing stops the process or changes it.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "model/event.h"

typedef VEC(pid_t) tid_list;

struct running_thread {
    char name[sizeof "fifteen letters"];
    enum thread_state state; // STATE_RUNNABLE also while it runs
    int cpu;                 // that it was on last
};

struct running_mapping {
    uint64_t start, end, offset, inode;
    uint32_t major, minor;
    bool is_code, is_shared, is_writable;
    const char *path; // may be empty
};

// Zeroed, it is safe to release.
struct running_mappings {
    struct buffer text;
    VEC(struct running_mapping) list;
};

// The caller releases the list.
tid_list list_threads(pid_t pid);
bool read_running_thread(pid_t pid, pid_t tid, struct running_thread *thread);
void running_mappings_read(struct running_mappings *mappings, pid_t pid);
void running_mappings_deinit(struct running_mappings *mappings);
// A path that leads to the very file, even if it is deleted or in a container; or NULL. The caller
// frees it.
char *find_mapped_file(pid_t pid, const struct running_mapping *mapping);
// Adds up to `size` bytes of a blocked thread's stack. That takes the right to debug it.
bool read_blocked_stack(pid_t tid, size_t size, uint64_t *sp, uint64_t *pc, struct buffer *stack);
// How far its CLOCK_BOOTTIME is ahead of the kernel's.
int64_t running_clock_ahead(pid_t pid);
