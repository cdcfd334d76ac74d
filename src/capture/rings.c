#include "capture/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/perf/layout.h"

#define SMALLEST_RING (64 * KIB)
#define LARGEST_RING (4 * MIB)
#define LARGEST_BLOCKING_RING (64 * MIB) // lasts while weft waits for a CPU that the program has
#define LONGEST_BACKLOG (2 * MIB)        // of blocking stacks, before weft is woken
#define ALL_RINGS (128 * MIB)            // of each kind
#define SMALLEST_STACK (8 * KIB)
#define LARGEST_STACK (60 * KIB) // a record's size has 16 bits
#define LARGEST_BLOCKING_STACK (32 * KIB)

enum { WORD = sizeof(uint64_t), RING_LASTS_MS = 32, FEWEST_BLOCKS_IN_RING = 64 };
enum { BLOCKING_RING_TIMES = 4 }; // the other's size, once locked memory is short

// The rings.

static size_t mapped_size(const struct ring *ring) {
    return ring->size + (size_t)getpagesize();
}

// A ring belongs to an event of weft's own that never comes on, and so outlasts any thread.
static int add_ring(struct rings *rings, struct ring ring) {
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = true,
        .watermark = true,
        .wakeup_watermark =
            ring.is_for_blocks ? MIN(ring.size / 8, LONGEST_BACKLOG) : ring.size / 4,
        .use_clockid = true,
        .clockid = rings->events->of[USE_TASKS].attr.clockid,
    };
    if ((ring.fd = open_kernel_event(&attr, 0, ring.cpu)) < 0)
        return errno;
    void *memory = mmap(NULL, mapped_size(&ring), PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
    ring.control = memory == MAP_FAILED ? NULL : memory;
    *vec_add(&rings->list) = ring;
    return ring.control ? 0 : ENOMEM;
}

static void remove_rings(struct rings *rings) {
    vec_each (ring, &rings->list) {
        if (ring->control)
            munmap(ring->control, mapped_size(ring));
        close(ring->fd);
    }
    vec_deinit(&rings->list);
}

// A sample takes its stack's whole room in the ring, however little it uses.
static void choose_stack_size(struct perf_event_attr *attr, size_t room, size_t most) {
    if (attr->sample_regs_user)
        attr->sample_stack_user = MAX(SMALLEST_STACK, MIN(room / KIB * KIB, most));
}

static int add_rings(struct rings *rings, long cpus, size_t size, size_t for_blocks) {
    struct kernel_event *tasks = &rings->events->of[USE_TASKS];
    struct kernel_event *blocks = &rings->events->of[USE_BLOCKS];
    size_t samples = RING_LASTS_MS * (NS_PER_SECOND / 1000) / tasks->attr.sample_period;
    choose_stack_size(&tasks->attr, size / MAX(samples, 1), LARGEST_STACK);
    choose_stack_size(&blocks->attr, for_blocks / FEWEST_BLOCKS_IN_RING, LARGEST_BLOCKING_STACK);
    for (int cpu = 0; cpu < cpus; cpu++) {
        int cause = add_ring(rings, (struct ring){.cpu = cpu, .size = size});
        if (!cause && blocks->is_on)
            cause = add_ring(rings, (struct ring){.cpu = cpu, true, for_blocks});
        if (cause && cause != ENODEV) // or it is offline
            return cause;
    }
    return rings->list.count ? 0 : ENODEV;
}

bool rings_open(struct rings *rings, struct error *err) {
    kernel_clock_init(&rings->clock);
    long cpus = sysconf(_SC_NPROCESSORS_CONF);
    size_t size = LARGEST_RING;
    while (size * cpus > ALL_RINGS && size > LARGEST_RING / 8)
        size /= 2;
    size_t for_blocks = LARGEST_BLOCKING_RING;
    while (for_blocks * cpus > ALL_RINGS && for_blocks > size)
        for_blocks /= 2;
    while (size >= SMALLEST_RING) {
        int cause = add_rings(rings, cpus, size, for_blocks);
        if (cause != ENOMEM)
            return !cause || explain_refusal(cause, err);
        remove_rings(rings);
        if (for_blocks <= BLOCKING_RING_TIMES * size)
            size /= 2;
        for_blocks = MIN(for_blocks, BLOCKING_RING_TIMES * size);
    }
    return fail(err, "there is no locked memory left for sampling; kernel.perf_event_mlock_kb and "
                     "`ulimit -l` limit it");
}

// The events.

static bool goes_to(const struct rings *rings, enum event_use use, const struct ring *ring) {
    return rings->events->of[use].is_on && (use == USE_BLOCKS) == ring->is_for_blocks;
}

size_t rings_count_events(const struct rings *rings) {
    size_t count = 0;
    vec_each (ring, &rings->list)
        for (enum event_use use = 0; use < EVENT_USES; use++)
            count += goes_to(rings, use, ring);
    return count;
}

static int add_event(struct rings *rings, pid_t tid, const struct ring *ring, enum event_use use) {
    const struct kernel_event *event = &rings->events->of[use];
    struct perf_event_attr attr = event->attr;
    attr.inherit = true;
    attr.enable_on_exec = tid == 0;
    int fd = open_kernel_event(&attr, tid, ring->cpu);
    if (fd < 0)
        return errno;
    *vec_add(&rings->opened) = (struct opened_event){fd, tid, ring - rings->list.at, use};
    uint64_t id;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
        (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0))
        return errno;
    map_put(&rings->opened_by_id, id, 0, rings->opened.count);
    return 0;
}

int rings_watch(struct rings *rings, pid_t tid) {
    int cause = 0;
    vec_each (ring, &rings->list)
        for (enum event_use use = 0; !cause && use < EVENT_USES; use++)
            cause = goes_to(rings, use, ring) ? add_event(rings, tid, ring, use) : 0;
    return cause;
}

void rings_start(struct rings *rings) {
    vec_each (event, &rings->opened)
        ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void rings_stop(struct rings *rings) {
    vec_each (event, &rings->opened)
        ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct event_counts {
    uint64_t value, time_running, lost;
    bool has_lost;
};

static struct event_counts read_counts(const struct opened_event *event) {
    struct event_counts counts = {0};
    const size_t size = offsetof(struct event_counts, has_lost);
    counts.has_lost = read(event->fd, &counts, size) == (ssize_t)size;
    return counts;
}

bool rings_has_run(const struct rings *rings, pid_t tid, int cpu) {
    vec_each (event, &rings->opened)
        if (event->tid == tid && event->use == USE_TASKS && rings->list.at[event->ring].cpu == cpu)
            return read_counts(event).time_running > 0;
    return false;
}

void rings_deinit(struct rings *rings) {
    vec_each (event, &rings->opened)
        close(event->fd);
    remove_rings(rings);
    vec_deinit(&rings->opened);
    map_deinit(&rings->opened_by_id);
    map_deinit(&rings->heard);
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

// After what all samples have, this one has its call chain; perhaps a tracepoint's data; its
// registers; and the stack's room between two sizes.
static void copy_sample(struct ring_view ring, uint64_t start, const struct perf_event_attr *attr,
                        struct buffer *to) {
    uint64_t at = start + sizeof(struct ring_sample);
    at += WORD + word_at(ring, at) * WORD;
    if (attr->sample_type & PERF_SAMPLE_RAW) {
        uint32_t size;
        memcpy(&size, &(uint64_t){word_at(ring, at)}, sizeof size);
        at += sizeof size + size;
    }
    at += WORD + (word_at(ring, at) ? __builtin_popcountll(attr->sample_regs_user) * WORD : 0);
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

// A wakeup's thread is the waker, so its doubles cannot be told here. The reader drops them.
static bool is_double(struct rings *rings, const struct ring_record *record, uint64_t id) {
    if (record->use == USE_WAKING || record->use == USE_WAKEUP_NEW)
        return false;
    uint64_t place = pack_pair(record->origin.cpu, record->use);
    uint64_t heard = map_get(&rings->heard, record->origin.tid, place);
    if (!heard)
        map_put(&rings->heard, record->origin.tid, place, id);
    return heard && heard != id;
}

// Only a loss of switches leaves the threads' states unknown.
static void add_loss(const struct ring *ring, uint64_t count, struct ring_origin origin,
                     struct buffer *to) {
    (ring->is_for_blocks ? ring_record_add_lost_samples : ring_record_add_loss)(to, count, origin);
}

static void take_loss(struct ring *ring, const struct ring_record *record, size_t start,
                      struct buffer *to) {
    uint64_t id_and_count[2];
    memcpy(id_and_count, record->body.at, sizeof id_and_count);
    ring->told += id_and_count[1];
    to->count = start;
    add_loss(ring, id_and_count[1], record->origin, to);
}

// The copy has the id of its event's use in place of the kernel's, and its time in CLOCK_BOOTTIME.
// The only events that others open on the rings are for wakeups.
static void copy_record(struct rings *rings, struct ring *ring, uint64_t at,
                        struct perf_event_header header, struct ring_watcher *watcher,
                        struct buffer *to) {
    struct ring_view view = {(const char *)ring->control + getpagesize(), ring->size};
    uint64_t id = word_at(view, at + ring_record_id_offset(header));
    uint64_t number = map_get(&rings->opened_by_id, id, 0);
    enum event_use use = number ? rings->opened.at[number - 1].use : USE_WAKING;
    const struct perf_event_attr *attr = &rings->events->of[use].attr;
    size_t start = to->count;
    if (header.type == PERF_RECORD_SAMPLE && attr->sample_regs_user)
        copy_sample(view, at, attr, to);
    else
        copy_out(view, at, header.size, to);
    memcpy(to->at + start + ring_record_id_offset(header), &(uint64_t){id_of_use(use)}, WORD);
    ring_record_delay(to->at + start, rings->clock.suspended);
    struct ring_record record = ring_record_at(to->at + start);
    if (header.type == PERF_RECORD_LOST) {
        take_loss(ring, &record, start, to);
        record = ring_record_at(to->at + start);
    } else if (rings->may_have_doubles && is_double(rings, &record, id)) {
        to->count = start;
        return;
    }
    if (!watcher->keeps(watcher, &record))
        to->count = start;
}

static void drain(struct rings *rings, struct ring *ring, struct ring_watcher *watcher,
                  struct buffer *to) {
    struct ring_view view = {(const char *)ring->control + getpagesize(), ring->size};
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    struct perf_event_header header;
    for (uint64_t at = tail; at < head; at += header.size) {
        memcpy(&header, &(uint64_t){word_at(view, at)}, sizeof header);
        copy_record(rings, ring, at, header, watcher, to);
    }
    const struct kernel_event *largest =
        &rings->events->of[ring->is_for_blocks ? USE_BLOCKS : USE_TASKS];
    if (head > tail)
        ring->was_full = ring->size - (head - tail) < MAX(largest->attr.sample_stack_user, KIB);
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

void rings_drain(struct rings *rings, struct ring_watcher *watcher, struct buffer *to) {
    kernel_time_suspended(&rings->clock);
    vec_each (ring, &rings->list)
        drain(rings, ring, watcher, to);
}

// A kernel that does not count them leaves only a full ring as the sign of at least one.
void rings_add_last_losses(struct rings *rings, int64_t end, struct buffer *to) {
    bool is_counted = false;
    vec_each (event, &rings->opened) {
        struct event_counts counts = read_counts(event);
        rings->list.at[event->ring].counted += counts.lost;
        is_counted |= counts.has_lost;
    }
    vec_each (ring, &rings->list) {
        uint64_t untold =
            is_counted ? ring->counted - MIN(ring->told, ring->counted) : ring->was_full;
        if (untold)
            add_loss(ring, untold, (struct ring_origin){-1, -1, end, ring->cpu}, to);
    }
}
