// thread_marks.h: weft's side of wire/namespaces.h.
#pragma once

#include "capture/ring_record.h"

// Changes the environment. Gives how far weft's CLOCK_BOOTTIME is ahead of the kernel's.
int64_t ask_for_thread_marks(void);
// If the record is a mark, this adds its line to `lines`, and gives true.
bool take_thread_mark(const struct ring_record *record, struct buffer *lines);
