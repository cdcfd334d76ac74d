#include "capture/rings.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "formats/perf/layout.h"

// Those that an unwinder can use, from asm/perf_regs.h. With none, and beyond the copy of the
// stack, there is only the kernel's walk of the frame pointers.
#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff01ff)
#elif defined(__i386__)
#define USER_REGISTERS UINT64_C(0x1ff)
#elif defined(__aarch64__)
#define USER_REGISTERS UINT64_C(0x1ffffffff)
#else
#define USER_REGISTERS UINT64_C(0)
#endif

#define SMALLEST_RING (64 * KIB)
#define LARGEST_RING (4 * MIB)
#define ALL_RINGS (128 * MIB)
#define SMALLEST_STACK (8 * KIB)
#define LARGEST_STACK (60 * KIB) // a record's size has 16 bits
#define PARANOID_SETTING "/proc/sys/kernel/perf_event_paranoid"

enum { WORD = sizeof(uint64_t), RING_LASTS_MS = 32, MOST_PARANOID_THAT_SERVES = 2 };

// Opening.

static struct perf_event_attr wanted_attr(unsigned hz) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = NS_PER_SECOND / hz,
        .sample_type = RING_SAMPLE_PARTS |
                       (USER_REGISTERS ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0),
        .read_format = PERF_READ_LOST,
        .sample_regs_user = USER_REGISTERS,
        .disabled = true,
        .inherit = true,
        .enable_on_exec = true,
        .mmap = true,
        .mmap2 = true,
        .build_id = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .context_switch = true,
        .sample_id_all = true,
        .watermark = true,
        .use_clockid = true,
        .clockid = CLOCK_BOOTTIME,
    };
}

// A sample takes its stack's whole room in the ring, however little it uses.
static void choose_size(struct rings *rings, size_t size, unsigned hz) {
    size_t room = size / MAX(RING_LASTS_MS * hz / 1000, 1) / KIB * KIB;
    rings->size = size;
    rings->attr.sample_stack_user = MAX(SMALLEST_STACK, MIN(room, LARGEST_STACK));
    rings->attr.wakeup_watermark = size / 4;
}

// Gives up the kernel's frames if they are forbidden, the count of losses before Linux 6.0, and
// build ids before 5.12.
static int open_event(struct perf_event_attr *attr, int cpu) {
    for (;;) {
        int fd = (int)syscall(SYS_perf_event_open, attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && (errno == EACCES || errno == EPERM) && !attr->exclude_kernel)
            attr->exclude_kernel = attr->exclude_callchain_kernel = attr->exclude_hv = true;
        else if (fd < 0 && errno == EINVAL && attr->read_format)
            attr->read_format = 0;
        else if (fd < 0 && errno == EINVAL && attr->build_id)
            attr->build_id = false;
        else
            return fd;
    }
}

static int paranoid_level(void) {
    char text[16] = "";
    FILE *file = fopen(PARANOID_SETTING, "re");
    if (file && !fgets(text, sizeof text, file))
        text[0] = '\0';
    if (file)
        fclose(file);
    return (int)strtol(text, NULL, 10);
}

static bool explain_refusal(int cause, struct error *err) {
    bool is_forbidden = cause == EACCES || cause == EPERM;
    if (is_forbidden && paranoid_level() > MOST_PARANOID_THAT_SERVES)
        return fail(err,
                    "the kernel forbids sampling, as kernel.perf_event_paranoid is %d; "
                    "`sudo sysctl kernel.perf_event_paranoid=%d` allows it",
                    paranoid_level(), MOST_PARANOID_THAT_SERVES);
    if (is_forbidden)
        return fail(err, "a seccomp filter or a security module forbids perf_event_open, which "
                         "sampling needs; Docker allows it with --cap-add PERFMON");
    if (cause == ENOSYS)
        return fail(err, "sampling needs a kernel with CONFIG_PERF_EVENTS, and no seccomp filter "
                         "that hides perf_event_open");
    return fail(err, "cannot sample: perf_event_open: %s", strerror(cause));
}

static size_t mapped_size(const struct rings *rings) {
    return rings->size + (size_t)getpagesize();
}

// False with no error if the rings need more locked memory than is allowed.
static bool open_each(struct rings *rings, long cpus, struct error *err) {
    for (int cpu = 0; cpu < cpus; cpu++) {
        int fd = open_event(&rings->attr, cpu);
        if (fd < 0 && errno == ENODEV) // it is offline
            continue;
        if (fd < 0)
            return explain_refusal(errno, err);
        void *memory = mmap(NULL, mapped_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        *vec_add(&rings->list) = (struct ring){fd, memory == MAP_FAILED ? NULL : memory};
        if (memory == MAP_FAILED)
            return false;
    }
    return rings->list.count || explain_refusal(ENODEV, err);
}

bool rings_open(struct rings *rings, unsigned hz, struct error *err) {
    long cpus = sysconf(_SC_NPROCESSORS_CONF);
    size_t size = LARGEST_RING;
    while (size * cpus > ALL_RINGS && size > LARGEST_RING / 8)
        size /= 2;
    rings->attr = wanted_attr(hz);
    for (; size >= SMALLEST_RING && !err->failed; size /= 2) {
        choose_size(rings, size, hz);
        if (open_each(rings, cpus, err))
            return true;
        rings_deinit(rings);
    }
    return fail(err, "there is no locked memory left for sampling; kernel.perf_event_mlock_kb and "
                     "`ulimit -l` limit it");
}

void rings_deinit(struct rings *rings) {
    vec_each (ring, &rings->list) {
        if (ring->control)
            munmap(ring->control, mapped_size(rings));
        close(ring->fd);
    }
    vec_deinit(&rings->list);
}

// Reading.

struct ring_view {
    const char *data;
    size_t size;
};

// Records are whole words, so no word is split by the ring's end.
static uint64_t word_at(struct ring_view ring, uint64_t position) {
    uint64_t word;
    memcpy(&word, ring.data + (position & (ring.size - 1)), WORD);
    return word;
}

static void copy_out(struct ring_view ring, uint64_t position, size_t size, struct buffer *to) {
    size_t start = position & (ring.size - 1), first = MIN(size, ring.size - start);
    buffer_add(to, ring.data + start, first);
    buffer_add(to, ring.data, size - first);
}

// After the header, a sample has its address, ids, time and CPU; its call chain; its registers; and
// the stack's room between two sizes.
static void copy_sample(struct ring_view ring, uint64_t start, struct buffer *to) {
    uint64_t at = start + sizeof(struct perf_event_header) + (uint64_t)4 * WORD;
    at += WORD + word_at(ring, at) * WORD;
    at += WORD + (word_at(ring, at) ? __builtin_popcountll(USER_REGISTERS) * WORD : 0);
    uint64_t room = word_at(ring, at), used = room ? word_at(ring, at + WORD + room) : 0;
    used -= used % WORD;
    size_t header = to->count;
    copy_out(ring, start, at - start, to);
    buffer_add(to, &used, WORD);
    copy_out(ring, at + WORD, used, to);
    buffer_add(to, &used, used ? WORD : 0);
    uint16_t size = to->count - header;
    memcpy(to->at + header + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void note_losses(struct ring *ring, const struct ring_record *record) {
    ring->last = record->origin;
    if (record->header.type != PERF_RECORD_LOST)
        return;
    uint64_t id_and_count[2];
    memcpy(id_and_count, record->body.at, sizeof id_and_count);
    ring->lost += id_and_count[1];
}

static void drain(const struct rings *rings, struct ring *ring, struct ring_watcher *watcher,
                  struct buffer *to) {
    struct ring_view view = {(const char *)ring->control + getpagesize(), rings->size};
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    struct perf_event_header header;
    for (uint64_t at = tail; at < head; at += header.size) {
        memcpy(&header, &(uint64_t){word_at(view, at)}, sizeof header);
        size_t start = to->count;
        if (header.type == PERF_RECORD_SAMPLE && rings->attr.sample_regs_user)
            copy_sample(view, at, to);
        else
            copy_out(view, at, header.size, to);
        struct ring_record record = ring_record_at(to->at + start);
        note_losses(ring, &record);
        if (!watcher->keeps(watcher, &record))
            to->count = start;
    }
    if (head > tail)
        ring->was_full = rings->size - (head - tail) < rings->attr.sample_stack_user;
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

void rings_drain(struct rings *rings, struct ring_watcher *watcher, struct buffer *to) {
    vec_each (ring, &rings->list)
        drain(rings, ring, watcher, to);
}

void rings_stop(struct rings *rings) {
    vec_each (ring, &rings->list)
        ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
}

// A kernel that does not count them leaves only a full ring as the sign of at least one.
void rings_add_last_losses(const struct rings *rings, struct buffer *to) {
    vec_each (ring, &rings->list) {
        struct {
            uint64_t time, lost;
        } counts;
        bool is_counted = read(ring->fd, &counts, sizeof counts) == sizeof counts;
        uint64_t untold = is_counted ? counts.lost - MIN(ring->lost, counts.lost) : ring->was_full;
        if (untold)
            ring_record_add_loss(to, untold, ring->last);
    }
}
