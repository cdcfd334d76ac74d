// namespaces.h: how the parts of processes in other pid and time namespaces join their samples.
//
// Such a thread knows only its own ids and clock, and the kernel's samples have only weft's. So it
// maps a memfd whose name says what it knows, and the kernel's record of that mapping has both.
// That needs no socket, no privilege, and no thread that is still alive when weft hears of it.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Set while weft samples: the inode of its pid namespace, a space, and its boottime offset.
#define NAMESPACES_VARIABLE "WEFT_NAMESPACES"
#define PID_NAMESPACE_PATH "/proc/self/ns/pid"
#define TIME_OFFSETS_PATH "/proc/self/timens_offsets"

// The memfd's name is this, and then with spaces between them: the thread's pid, its tid and how
// far its clock is ahead of weft's, in hexadecimal; and the name of its part.
#define THREAD_MARK "weft-thread "
// In the folder of parts, a line for each mark: the pid and the tid that weft knows the thread by,
// in the same form, and then the mark's own text.
#define OUTER_IDS_FILE ".outer-ids"

// time_namespaces(7): takes the text of TIME_OFFSETS_PATH, and gives nanoseconds.
static inline int64_t parse_clock_offset(const char *text, const char *clock) {
    const char *line = strstr(text, clock);
    if (!line)
        return 0;
    char *rest;
    int64_t seconds = strtoll(line + strlen(clock), &rest, 10);
    return seconds * 1000000000 + strtoll(rest, NULL, 10);
}
