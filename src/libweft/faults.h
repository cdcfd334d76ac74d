// faults.h: keeps the program alive when a mapping of its recording raises SIGBUS.
//
// That happens when the file is truncated, or when a copy-on-write file system is full. libweft's
// handler mends such a fault (mapping.h), and gives any other SIGBUS to the action that it
// displaced. A fault ends the process if its thread blocks the signal, and the program may do that
// or install its own handler at any time. So each writer checks both every few milliseconds.
#pragma once

// Puts libweft's handler in front of the program's, and unblocks SIGBUS in this thread.
void weft_faults_catch(void);

// Removes the handler, before its code is unloaded.
void weft_faults_release(void);
