// thread_mark.h: tells `weft record --cpu` who a thread in a container is (wire/namespaces.h).
#pragma once

// Reads the environment, before the program can clear it.
void weft_thread_mark_init(void);

// For a thread that starts to write to the file. It does nothing unless weft is sampling, from
// another pid or time namespace. Safe in a signal handler.
void weft_mark_thread(const char *path);
