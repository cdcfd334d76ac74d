#include "capture/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static struct rlimit descriptor_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
}

uint64_t raise_descriptor_limit(void) {
    rlim_t most = descriptor_limit().rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    return descriptor_limit().rlim_cur;
}

void high_descriptors_begin(struct high_descriptors *high, size_t count) {
    struct rlimit limit = descriptor_limit();
    if (count < limit.rlim_cur / 2 || limit.rlim_max - limit.rlim_cur < count)
        return;
    high->limit = limit.rlim_cur;
    for (int fd; (fd = open("/", O_PATH | O_CLOEXEC)) >= 0;)
        *vec_add(&high->placeholders) = fd;
    raise_descriptor_limit();
}

void high_descriptors_end(struct high_descriptors *high) {
    vec_each (fd, &high->placeholders)
        close(*fd);
    vec_deinit(&high->placeholders);
    if (high->limit)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){high->limit, descriptor_limit().rlim_max});
}
