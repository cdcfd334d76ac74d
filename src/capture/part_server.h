// part_server.h: opens parts for the descendants that cannot reach their folder themselves, as
// after setuid or chroot (wire/part_server.h). So the folder can stay closed to other users.
//
// Any process can connect. Only a descendant is heard, and it gets only a new file or its own.
#pragma once

#include <poll.h>

#include "base/map.h"
#include "capture/processes.h"

// Zeroed but for `folder`, it serves nobody, and is safe to release.
struct part_server {
    const char *folder;
    // The first is the caller's, the second is the socket, and the rest are its connections.
    VEC(struct pollfd) watched;
    VEC(struct process_status) peers; // in step with those
    struct map makers;                // pids, by the device and inode of what was made for them
    int tally;                        // a descriptor, or 0 until one is asked for
};

// Names the socket in the environment. Gives 0 or an errno value.
int part_server_listen(struct part_server *server);
// Waits until a request comes, or `fd` can be read, or the time is up; -1 ms is for ever.
void part_server_poll(struct part_server *server, const struct family *family, int fd, int ms);
// The events of the descendants that could not make their files.
uint64_t part_server_count_dropped(const struct part_server *server);
void part_server_deinit(struct part_server *server);
