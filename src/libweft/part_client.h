// part_client.h: opens a file with the help of `weft record`, whose folder is closed to a process
// that has changed its user or its root (wire/part_server.h).
#pragma once

#include <stdbool.h>

// Reads the environment, before the program can clear it, and shows weft that this process traces.
void weft_part_client_init(void);

// Whether the process runs under `weft record`, which wants all its files.
bool weft_is_part(void);

// As weft_open_descriptor, for O_RDWR alone or with O_CREAT. Safe in a signal handler. If weft does
// not help, errno says why the process could not open the file itself.
int weft_open_part(const char *path, int flags);

// What to count lost events in, if weft wants a file at this path and it cannot be made. Or -1.
int weft_open_part_tally(const char *path);
