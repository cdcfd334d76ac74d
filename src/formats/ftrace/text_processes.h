// text_processes.h: the `PROCESS DUMP` of a systrace page, which is what Android's `ps` printed.
#pragma once

#include "model/thread_registry.h"

// Tells of the threads and processes that the registry has, and adds no thread. Each line ends with
// a line feed.
void take_process_dump(struct thread_registry *registry, struct text lines);
