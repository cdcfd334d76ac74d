#include "base/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

// Nothing is ever sent, so only these probes show that the other end has lost its power.
enum { QUIET_SECONDS = 5, PROBE_SECONDS = 1, PROBES = 5, MAX_PORT = 65535 };

struct addrinfo *tcp_resolve(const char *address, struct error *err) {
    SCOPED(free_string) char *copy = format_string("%s", address + strlen(TCP_PREFIX));
    char *host = copy, *colon = strrchr(copy, ':'), *end = NULL;
    unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;
    if (port == 0 || port > MAX_PORT || *end || colon == host) {
        fail(err, "%s: an address has the form " TCP_PREFIX "HOST:PORT", address);
        return NULL;
    }
    *colon = '\0';
    if (*host == '[' && colon[-1] == ']')
        host++, colon[-1] = '\0';
    struct addrinfo *found;
    int failure =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (!failure)
        return found;
    fail(err, "%s: %s", address, gai_strerror(failure));
    return NULL;
}

int tcp_start(const struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){QUIET_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){PROBE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){PROBES}, sizeof(int));
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)
        return fd;
    int failure = errno;
    close(fd);
    errno = failure;
    return -1;
}

// Trying a local port that nobody listens on, over and over, ends in the kernel choosing that very
// port for this end. The server could then not start.
static bool is_connected_to_itself(int fd) {
    struct sockaddr_storage own = {0}, peer = {0};
    return getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
           getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
           memcmp(&own, &peer, sizeof own) == 0;
}

int tcp_progress(int fd) {
    if (poll(&(struct pollfd){fd, POLLOUT}, 1, 0) != 1)
        return EINPROGRESS;
    int failure;
    socklen_t size = sizeof failure;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size) != 0)
        return errno;
    return !failure && is_connected_to_itself(fd) ? ECONNREFUSED : failure;
}
