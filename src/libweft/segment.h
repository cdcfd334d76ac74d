// segment.h: one writer's run of records in one chunk.
//
// A chunk can be read alone, so each segment says anew whose it is, which spans are open and what
// its string indexes mean. This module keeps track of that, and moves a writer on to its next
// chunk when an event does not fit.
#pragma once

#include "libweft/encode.h"
#include "libweft/volume.h"

struct recording;
struct session;

struct segment {
    struct chunk chunk;
    bool is_open;
    uint64_t writer_number, tid; // 0 until the thread's first segment
    uint64_t number;
    uint64_t id_block_end;              // of the ids that a reader counts off in this segment
    _Atomic uint64_t check_at;          // when to look again whether writing is safe
    uint64_t retry_at;                  // events are dropped until then
    char thread_name[THREAD_NAME_SIZE]; // as last recorded
    uint64_t name_expires_at;
    struct lease lease;
    size_t used_count;
    const struct site *defined[SITE_SLOTS]; // what each slot stands for in this segment
    uint16_t used[SITE_SLOTS];              // the slots that stand for something
};

// For a new session. The chunk is not this module's to release.
void weft_segment_reset(struct segment *segment);

// Records the event, or fails if there is no room for it anywhere.
bool weft_segment_put(struct recording *recording, struct writer *writer, struct event *event);

// Records the thread's name if it has changed since the segment started.
void weft_segment_update_name(struct recording *recording, struct writer *writer);

// Leaves the rest of the chunk to the writer's next thread.
void weft_segment_leave(struct recording *recording, struct writer *writer);

// Gives up the chunk after events were lost, so that a reader learns the open spans anew.
void weft_segment_break(struct segment *segment);

// After a truncation, restates the open spans of the writers that have not followed to the present
// volume, since their threads may stay idle for good. So too the async spans, if no event has.
void weft_segments_restate_idle(struct recording *recording, struct session *session);

// Has every writer check its volume before its next event. Safe in a signal handler.
void weft_segments_interrupt(void);

static inline bool segment_defines(const struct segment *segment, const struct site *site) {
    return segment->defined[site->slot] == site;
}
