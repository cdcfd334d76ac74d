// rings.h: the kernel's sampling of weft's future children, which comes in a ring for each CPU.
//
// The events are opened on the calling thread, switched off. Each child inherits them, and they
// come on when it calls exec.
#pragma once

#include "base/error.h"
#include "capture/ring_record.h"

enum { MAX_SAMPLE_HZ = 10000 };

// Zeroed, it is safe to release.
struct rings {
    struct perf_event_attr attr; // as the kernel accepted it
    size_t size;                 // of each one's data
    VEC(struct ring {
        int fd;
        struct perf_event_mmap_page *control;
        struct ring_origin last; // of its records so far
        uint64_t lost;           // as those have told
        bool was_full;
    })
    list;
};

struct ring_watcher {
    // Sees each record, which lasts for the call. False leaves it out.
    bool (*keeps)(struct ring_watcher *watcher, const struct ring_record *record);
};

bool rings_open(struct rings *rings, unsigned hz, struct error *err);
// Moves all the records that the rings have now, without the room that their stacks left unused.
// What `to` has already is whole words.
void rings_drain(struct rings *rings, struct ring_watcher *watcher, struct buffer *to);
// No record comes after this.
void rings_stop(struct rings *rings);
// The kernel tells of a loss only along with a later record. Once the rings are stopped and
// drained, this adds a record for each loss that had none.
void rings_add_last_losses(const struct rings *rings, struct buffer *to);
void rings_deinit(struct rings *rings);
