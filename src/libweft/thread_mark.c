#include "libweft/thread_mark.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libweft/system.h"
#include "libweft/text.h"
#include "wire/namespaces.h"

static struct {
    bool is_sampling;
    uint64_t pid_namespace;
    int64_t clock_offset;
    _Atomic pid_t neighbour; // this process, once it is known to share those
} sampling_weft;

void weft_thread_mark_init(void) {
    const char *value = secure_getenv(NAMESPACES_VARIABLE);
    sampling_weft.is_sampling = value;
    if (!value)
        return;
    char *rest;
    sampling_weft.pid_namespace = strtoull(value, &rest, 10);
    sampling_weft.clock_offset = strtoll(rest, NULL, 10);
}

static bool shares_samplers_pids(void) {
    struct stat status;
    return stat(PID_NAMESPACE_PATH, &status) == 0 && status.st_ino == sampling_weft.pid_namespace;
}

// With no /proc to tell, the likeliest is that the clocks are one.
static int64_t clock_ahead_of_sampler(void) {
    char text[128];
    weft_read_text(TIME_OFFSETS_PATH, text, sizeof text);
    return *text ? parse_clock_offset(text, "boottime") - sampling_weft.clock_offset : 0;
}

static void add_mark_number(struct builder *name, uint64_t number) {
    char digits[2 * sizeof number];
    text_put_hex(digits, number, sizeof digits);
    builder_add_bytes(name, digits, sizeof digits);
    builder_add(name, " ");
}

// The kernel reports only mappings that may be executed. This one is empty.
static void flash_mapping(const char *name) {
    int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0)
        return;
    void *mapping = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    if (mapping != MAP_FAILED)
        munmap(mapping, 1);
    close(fd);
}

void weft_mark_thread(const char *path) {
    if (!sampling_weft.is_sampling || sampling_weft.neighbour == getpid())
        return;
    GUARD(LOCK_NONE);
    int64_t ahead = clock_ahead_of_sampler();
    if (ahead == 0 && shares_samplers_pids()) {
        sampling_weft.neighbour = getpid();
        return;
    }
    char text[NAME_SIZE / 2];
    struct builder name = builder_on(text, sizeof text);
    builder_add(&name, THREAD_MARK);
    add_mark_number(&name, (uint64_t)getpid());
    add_mark_number(&name, (uint64_t)syscall(SYS_gettid));
    add_mark_number(&name, (uint64_t)ahead);
    const char *slash = strrchr(path, '/');
    builder_add(&name, slash ? slash + 1 : path);
    if (!name.overflowed)
        flash_mapping(text);
}
