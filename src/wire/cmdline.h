// cmdline.h: the files in which processes leave their command lines for `weft record --cmdline`.
//
// FOLDER/PID.cmdline gets an entry at each exec and fork that gives a process this pid. An entry is
// the time, as a uint64_t of CLOCK_BOOTTIME's nanoseconds in the machine's own byte order, and then
// the arguments with spaces between them, and a null byte.
#pragma once

#define CMDLINE_FOLDER_VARIABLE "WEFT_CMDLINE" // an absolute path
#define CMDLINE_PART_ENDING ".cmdline"
