// What the three programs send each other, through pipes that stand in for a network.
#pragma once

#include <stdint.h>
#include <time.h>
#include <unistd.h>

// The descriptors that `run` gives each of them.
enum { FROM_CLIENT = 3, TO_CLIENT, TO_SERVER, FROM_SERVER };

struct report {
    uint32_t request;
    int32_t millidegrees;
};

#define SEND(link, message) (write(link, &(message), sizeof(message)) == sizeof(message))
#define RECEIVE(link, message) (read(link, &(message), sizeof(message)) == sizeof(message))

static inline void pretend_to_work(long microseconds) {
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}
