#include "libweft/part_client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "libweft/system.h"
#include "wire/part_server.h"

enum { PART_SERVER_SECONDS = 5 }; // only a weft that is stopped takes so long

static struct {
    struct sockaddr_un address;
    socklen_t size; // 0 if there is none
    uid_t user;
} part_server;

static void map_tracing_mark(void) {
    int fd = memfd_create(TRACING_MARK, MFD_CLOEXEC);
    if (fd < 0)
        return;
    (void)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    close(fd);
}

void weft_part_client_init(void) {
    const char *name = secure_getenv(PART_SERVER_VARIABLE);
    if (!name || !*name)
        return;
    part_server.user = (uid_t)strtoul(name, NULL, 10);
    part_server.size = part_server_address(name, &part_server.address);
    map_tracing_mark();
}

bool weft_is_part(void) {
    return part_server.size != 0;
}

// Once weft has ended, any user can take the socket's name.
static bool connect_to_part_server(int link) {
    const struct timeval limit = {.tv_sec = PART_SERVER_SECONDS};
    struct ucred peer;
    return setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
           setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
           connect(link, (const struct sockaddr *)&part_server.address, part_server.size) == 0 &&
           getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == part_server.user;
}

static bool send_part_request(int link, char request, const char *path) {
    struct iovec data[] = {{&request, sizeof request}, {(char *)path, strlen(path)}};
    struct msghdr message = {.msg_iov = data, .msg_iovlen = sizeof data / sizeof *data};
    return sendmsg(link, &message, MSG_NOSIGNAL) > 0;
}

// Leaves `error` alone unless weft gives a reason.
static int receive_part(int link, int *error) {
    struct part_reply reply = {0};
    struct msghdr message = part_reply_message(&reply);
    ssize_t size;
    do // signal(7): with a timeout, being stopped and continued interrupts it
        size = recvmsg(link, &message, MSG_CMSG_CLOEXEC);
    while (size < 0 && errno == EINTR);
    if (size != sizeof reply.error)
        return -1;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    int fd = -1;
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof fd))
        memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    else
        *error = reply.error ? reply.error : EMFILE;
    return fd;
}

static int ask_part_server(enum part_request request, const char *path, int error) {
    int fd = -1;
    int link = weft_avoid_standard_streams(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    if (link >= 0) {
        if (connect_to_part_server(link) && send_part_request(link, (char)request, path))
            fd = receive_part(link, &error);
        close(link);
    }
    errno = error;
    return weft_avoid_standard_streams(fd);
}

int weft_open_part(const char *path, int flags) {
    int fd = weft_open_descriptor(path, flags);
    if (fd >= 0 || errno == EEXIST || part_server.size == 0)
        return fd;
    return ask_part_server(flags & O_CREAT ? PART_CREATE : PART_REOPEN, path, errno);
}

int weft_open_part_tally(const char *path) {
    return part_server.size ? ask_part_server(PART_TALLY, path, 0) : -1;
}
