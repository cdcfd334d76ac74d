// ring_record.h: one of the kernel's records, with the layout that kernel_events.c asks for.
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

// Those that an unwinder can use, from asm/perf_regs.h. With none, and beyond the copy of the
// stack, there is only the kernel's walk of the frame pointers.
#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff01ff)
enum { SP_REGISTER = 7, PC_REGISTER = 8 };
#elif defined(__i386__)
#define USER_REGISTERS UINT64_C(0x1ff)
enum { SP_REGISTER = 7, PC_REGISTER = 8 };
#elif defined(__aarch64__)
#define USER_REGISTERS UINT64_C(0x1ffffffff)
enum { SP_REGISTER = 31, PC_REGISTER = 32 };
#else
#define USER_REGISTERS UINT64_C(0)
enum { SP_REGISTER, PC_REGISTER };
#endif

#define RING_SAMPLE_PARTS                                                                          \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

// What an event is recorded for.
enum event_use {
    USE_TASKS, // their names, mappings and switches, and the samples of their CPU time
    USE_BLOCKS,
    // The rest tell the wakers.
    USE_WAKING,
    USE_WAKEUP_NEW,
    USE_SOFTIRQ_RAISE,
    USE_SOFTIRQ_ENTRY,
    EVENT_USES
};

static inline uint64_t id_of_use(enum event_use use) {
    return use + 1;
}

// The thread that was running when the record was written. The ids are those of weft's namespace,
// and the time is the kernel's CLOCK_BOOTTIME. All but samples end with it, and an id.
struct ring_origin {
    int32_t pid, tid;
    int64_t time;
    uint32_t cpu, reserved;
};

// What all samples start with.
struct ring_sample {
    struct perf_event_header header;
    uint64_t id, address;
    struct ring_origin origin;
};

struct ring_record {
    struct perf_event_header header;
    enum event_use use;
    struct ring_origin origin;
    struct text body; // what follows a sample's origin, or comes before that of any other
};

// The body of a PERF_RECORD_FORK or a PERF_RECORD_EXIT.
struct ring_task {
    int32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

// The body of a PERF_RECORD_MMAP2.
struct ring_mapping {
    int32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3];
            char build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
};

static inline size_t ring_record_id_offset(struct perf_event_header header) {
    return header.type == PERF_RECORD_SAMPLE ? offsetof(struct ring_sample, id)
                                             : header.size - sizeof(uint64_t);
}

// `bytes` are a whole record, and are aligned. The result points into them.
struct ring_record ring_record_at(const char *bytes);
// NULL for any other kind.
const struct ring_mapping *ring_record_mapping(const struct ring_record *record);

static inline const struct ring_task *ring_record_task(const struct ring_record *record) {
    return (const struct ring_task *)record->body.at;
}

static inline struct text ring_record_bytes(const struct ring_record *record) {
    size_t head = record->header.type == PERF_RECORD_SAMPLE ? sizeof(struct ring_sample)
                                                            : sizeof record->header;
    return (struct text){record->body.at - head, record->header.size};
}

// Of the thread of a sample that has a call chain and a tracepoint's data, in the outermost
// namespace.
int32_t ring_record_kernel_tid(const struct ring_record *sample);
// Moves the time of the record at `bytes`.
void ring_record_delay(char *bytes, int64_t delay);

// These add records as the kernel would write them. The sample has no address and no stack.
void ring_record_add(struct buffer *to, uint32_t type, uint16_t misc, struct text body,
                     struct ring_origin origin);
void ring_record_add_loss(struct buffer *to, uint64_t count, struct ring_origin origin);
void ring_record_add_lost_samples(struct buffer *to, uint64_t count, struct ring_origin origin);
void ring_record_add_sample(struct buffer *to, const struct perf_event_attr *attr,
                            struct ring_origin origin);

// All that /proc tells of a thread's place.
struct blocked_thread {
    uint64_t sp, pc;
    struct text stack;
};

// A sample for USE_BLOCKS, whose event has that `attr`.
void ring_record_add_block(struct buffer *to, const struct perf_event_attr *attr,
                           struct ring_origin origin, const struct blocked_thread *thread);
