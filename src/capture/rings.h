// rings.h: the kernel's events on the threads that are recorded, and the rings that they write to.
//
// Each thread has each event once for every CPU, and hands them down to the threads and processes
// that it starts. A CPU has one ring, and a second for blocking stacks. Those come in floods, and
// should not crowd out the switches.
#pragma once

#include "base/map.h"
#include "capture/kernel_clock.h"
#include "capture/kernel_events.h"

// Zeroed but for `events`, it is safe to release.
struct rings {
    struct kernel_events *events;
    struct kernel_clock clock;
    VEC(struct ring {
        int fd, cpu;
        bool is_for_blocks;
        size_t size; // of its data
        struct perf_event_mmap_page *control;
        uint64_t told, counted; // losses: by those records, and by the events
        bool was_full;
    })
    list;
    VEC(struct opened_event {
        int fd;
        pid_t tid;
        uint32_t ring;
        enum event_use use;
    })
    opened;
    struct map opened_by_id; // one more than the index
    // Set if a thread may have inherited events and been given its own as well.
    bool may_have_doubles;
    struct map heard; // then, the id that is listened to: by thread, and by CPU and use
};

struct ring_watcher {
    // Sees each record, which lasts for the call. False leaves it out.
    bool (*keeps)(struct ring_watcher *watcher, const struct ring_record *record);
};

// Sets how much of the stack the events copy.
bool rings_open(struct rings *rings, struct error *err);
// How many descriptors it takes to watch one thread.
size_t rings_count_events(const struct rings *rings);
// Opens the events on a thread, switched off, and gives 0 or an errno value. With the tid 0, they
// are for the calling thread's future children, and come on when those call exec.
int rings_watch(struct rings *rings, pid_t tid);
void rings_start(struct rings *rings);
// Whether the thread has been on that CPU since then.
bool rings_has_run(const struct rings *rings, pid_t tid, int cpu);
// Moves all the records that the rings have now, without the room that their stacks left unused.
// What `to` has already is whole words.
void rings_drain(struct rings *rings, struct ring_watcher *watcher, struct buffer *to);
// No record comes after this.
void rings_stop(struct rings *rings);
// The kernel tells of a loss only along with a later record. Once the rings are stopped and
// drained, this adds a record for each loss that had none.
void rings_add_last_losses(struct rings *rings, int64_t end, struct buffer *to);
void rings_deinit(struct rings *rings);
