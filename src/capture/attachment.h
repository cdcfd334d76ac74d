// attachment.h: how the sampler starts on a process that is running already.
//
// The events come on one by one, and /proc is read thread by thread, while the process goes on. So
// the recording starts only after all that. Until then, the kernel's records serve to bring what
// /proc said up to date, and at the start each thread gets a record of the state that it is in.
#pragma once

#include "capture/rings.h"
#include "capture/running_process.h"

// Zeroed but for `pid` and `rings`, it is ready.
struct attachment {
    pid_t pid;
    struct rings *rings;
    int64_t start; // in the kernel's CLOCK_BOOTTIME
    VEC(struct attached_thread {
        struct ring_origin origin; // of its last switch, or with the time 0 from /proc
        enum thread_state state;
        struct buffer stack; // a sample
        int64_t stack_time;
    })
    threads;
    struct map thread_by_tid; // one more than the index
};

// Opens the events on all the threads. It does without wakers if there are too few descriptors.
bool attachment_open(struct attachment *a, note_function *note, struct error *err);
// Switches them on, and adds records of the names and the mappings that the process has.
void attachment_start(struct attachment *a, struct buffer *to);
// False if the record is from before the start, and has served.
bool attachment_keeps(struct attachment *a, const struct ring_record *record);
// Adds the threads' states and the stacks of those that are blocked, after the rings' first drain.
void attachment_add_states(const struct attachment *a, struct buffer *to);
void attachment_deinit(struct attachment *a);
