// rings.h: the kernel's sampling of weft's future children, which comes in a ring for each CPU.
//
// The events are opened on the calling thread, switched off. Each child inherits them, and they
// come on when it calls exec.
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/error.h"

enum { MAX_SAMPLE_HZ = 10000 };

// Zeroed, it is safe to release.
struct rings {
    struct perf_event_attr attr; // as the kernel accepted it
    size_t size;                 // of each one's data
    VEC(struct ring {
        int fd;
        struct perf_event_mmap_page *control;
    })
    list;
};

bool rings_open(struct rings *rings, unsigned hz, struct error *err);
// Moves all the records that the rings have now, without the room that their stacks left unused.
void rings_drain(struct rings *rings, struct buffer *to);
void rings_deinit(struct rings *rings);
