// tcp.h: connects to an address of the form tcp://HOST:PORT.
#pragma once

#include <netdb.h>

#include "base/error.h"

#define TCP_PREFIX "tcp://"

static inline bool is_tcp_address(const char *path) {
    return text_starts_with(text_of(path), TCP_PREFIX);
}

// The caller frees the result with freeaddrinfo. NULL on failure.
struct addrinfo *tcp_resolve(const char *address, struct error *err);
// Gives a socket that does not block, and may still be connecting; or -1, with errno.
int tcp_start(const struct addrinfo *address);
// 0 once it is connected, EINPROGRESS until then, or else why it has failed.
int tcp_progress(int fd);
