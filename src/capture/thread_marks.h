// thread_marks.h: weft's side of wire/namespaces.h.
#pragma once

#include "capture/ring_record.h"

// Changes the environment. Takes how far weft's CLOCK_BOOTTIME is ahead of the kernel's.
void ask_for_thread_marks(int64_t clock_ahead);
// If the record is a mark, this adds its line to `lines`, and gives true.
bool take_thread_mark(const struct ring_record *record, struct buffer *lines);
