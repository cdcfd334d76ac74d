// part_server.h: how a process asks `weft record` for a file in a folder that it cannot reach.
//
// The variable's value is the name of an abstract SOCK_SEQPACKET socket, so it needs no file
// system. It starts with weft's user id, in decimal. A connection carries one request, which is a
// byte of enum part_request and then the file's path, and one reply, which is an errno value as an
// int. With 0 comes a descriptor, open for reading and writing. A refusal is no reply at all.
#pragma once

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define PART_SERVER_VARIABLE "WEFT_PART_SERVER"

// A process that has read the variable maps a memfd of this name. So /proc tells which processes
// trace, even a forked one that has no file yet.
#define TRACING_MARK "weft-tracing"

// The third is for a process that cannot make the file. It gets memory that is laid out as the
// start of a recording, with a boot time of 0, and adds to the count of dropped events there.
enum part_request { PART_CREATE = 1, PART_REOPEN = 2, PART_TALLY = 3 };

// Gives the size of the address, or 0 if the name is too long.
static inline socklen_t part_server_address(const char *name, struct sockaddr_un *address) {
    size_t length = strlen(name);
    if (length >= sizeof address->sun_path)
        return 0;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

struct part_reply {
    int error;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

// The message that sends or receives the reply.
static inline struct msghdr part_reply_message(struct part_reply *reply) {
    reply->data = (struct iovec){&reply->error, sizeof reply->error};
    return (struct msghdr){.msg_iov = &reply->data,
                           .msg_iovlen = 1,
                           .msg_control = reply->control,
                           .msg_controllen = sizeof reply->control};
}
