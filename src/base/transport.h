// transport.h: bytes as they come: from a pipe, a file that grows, a serial port or TCP.
//
// A transport is the feed of a live input (input.h). A port or a connection that goes away is tried
// again for as long as it takes. The input ends with each connection, and with a file that is
// truncated; transport_renew then makes way for the next.
#pragma once

#include "base/input.h"
#include "base/saved_link.h"

// What all that follow something have in common. It outlives them.
struct following {
    _Atomic bool is_stopping; // so each gives what has come, and ends; a signal handler may set it
    uint32_t baud;            // 0 keeps a port's speed
    // Takes a line for the user, such as that a port is gone.
    void (*say)(struct following *following, const char *line);
    void *audience; // for that function
};

// How often what cannot be waited for is looked at.
enum { FOLLOW_TICK_MS = 20 };

PRINTF_LIKE(2, 3) void following_say(struct following *following, const char *format, ...);

struct transport {
    struct input_feed feed;
    enum transport_kind { BY_PIPE, BY_TRACE_PIPE, BY_FILE, BY_SERIAL_PORT, BY_TCP } kind;
    struct following *following;
    bool ends_at_its_size; // for a file: it has been replaced, and will not grow

    // The rest is private.
    char *path, *copy_path;
    int fd;
    struct link_saver copy;
    enum { LINK_DOWN, LINK_CONNECTING, LINK_UP, LINK_SPENT, LINK_ENDED } link;
    bool is_missed; // the user has been told that it is down
    int64_t next_try;
    unsigned failures; // in a row, to open a port that is there
    uint64_t position;
    uint64_t last_bytes;  // of a file: a hash of those before that
    struct spool backlog; // of a pipe that it has adopted, from `position` on
    struct buffer arrived;
    struct port_settings *settings;
    struct addrinfo *addresses, *address;
};

static inline struct transport *transport_of(const struct input *live) {
    return (struct transport *)live->feed;
}

// Whether its path still names the file that it reads.
bool transport_is_at_path(const struct transport *transport);

// Whether its sender goes on while nobody listens.
static inline bool transport_is_link(const struct transport *transport) {
    return transport->kind == BY_SERIAL_PORT || transport->kind == BY_TCP;
}

// Whether its input ends for a reason that it has said, and can be renewed.
static inline bool transport_is_lost(const struct transport *transport) {
    return transport->link == LINK_SPENT;
}

// Whether the path is a serial port or an address, which have no end, and so can only be followed.
bool is_endless(const char *path);
// Whether it is that of ftrace, which looks like an empty file, and gives each byte only once.
bool is_trace_pipe(const char *path);

// "-" is the standard input. Gives NULL on failure.
struct transport *transport_open(const char *path, struct following *following, struct error *err);
// For a pipe that is open, and whose first bytes have been read. It takes both.
struct transport *transport_adopt(const char *path, int fd, struct spool *first_bytes,
                                  struct following *following);
// From now on all that comes is also written to this file, at once.
bool transport_keep_copy(struct transport *transport, const char *path, struct error *err);
// Takes what has come, without waiting, so that the kernel's small buffers do not overflow.
void transport_pump(struct transport *transport);
// What to poll for more, or -1 if only time will tell.
int transport_descriptor(const struct transport *transport);
// That of a file now, whether or not it still has a name.
uint64_t transport_file_size(const struct transport *transport);
// After the end of its input. False unless another may follow.
bool transport_renew(struct transport *transport);
// False if the copy could not be written, which has been said.
bool transport_close(struct transport **transport);
