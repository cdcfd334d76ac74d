// thread_marks.h: weft's side of wire/namespaces.h.
#pragma once

#include <sys/types.h>

#include "capture/ring_record.h"

// Changes the environment. Takes how far weft's CLOCK_BOOTTIME is ahead of the kernel's.
void ask_for_thread_marks(int64_t clock_ahead);
// If the record is a mark, this adds its line to `lines`, and gives true.
bool take_thread_mark(const struct ring_record *record, struct buffer *lines);

#define ATTACHED_PART "spans.fxt"

// A process that weft has attached to makes no marks. This adds a thread's line from what /proc
// says, if the process has other ids or another clock than weft.
void mark_attached_thread(pid_t pid, pid_t tid, int64_t wefts_clock_ahead, struct buffer *lines);
