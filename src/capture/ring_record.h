// ring_record.h: one of the kernel's records, with the layout that rings.c asks for.
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

#define RING_SAMPLE_PARTS                                                                          \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN)

// The thread that was running when the record was written. The ids are those of weft's namespace,
// and the time is the kernel's CLOCK_BOOTTIME. It follows a sample's address, and ends the others.
struct ring_origin {
    int32_t pid, tid;
    int64_t time;
    uint32_t cpu, reserved;
};

struct ring_record {
    struct perf_event_header header;
    struct ring_origin origin;
    struct text body; // of any but a sample: what lies between those two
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

// `bytes` are a whole record, and are aligned. The result points into them.
struct ring_record ring_record_at(const char *bytes);
// NULL for any other kind.
const struct ring_mapping *ring_record_mapping(const struct ring_record *record);

// These add records as the kernel would write them. The sample has no address and no stack.
void ring_record_add_loss(struct buffer *to, uint64_t count, struct ring_origin origin);
void ring_record_add_sample(struct buffer *to, const struct perf_event_attr *attr,
                            struct ring_origin origin);
