// loss_lines.h: the losses that `print` has yet to show, in order of time, and their lines.
#pragma once

#include "reports/text_line.h"

// It has no ids, so a sweep does not touch it.
struct shown_loss {
    const struct diagnostic *diagnostic;
    int64_t ts, start, end; // it comes after the events up to the first of these
    uint64_t count, number; // the second is its place among all that were taken
    bool has_cpu, has_tid;
    int64_t cpu, tid;
    char *stream; // or NULL
};

// A zeroed queue is empty.
struct loss_queue {
    VEC(struct shown_loss) losses;
    size_t shown;
    uint64_t taken;
};

// Takes the losses that have been marked since the last call out of the diagnostics, and keeps
// those that reach into `range`.
void loss_queue_take(struct loss_queue *queue, struct catalog *catalog, struct time_range range);

static inline size_t loss_queue_size(const struct loss_queue *queue) {
    return queue->losses.count - queue->shown;
}

// That of the next one, or INT64_MAX.
static inline int64_t loss_queue_time(const struct loss_queue *queue) {
    return loss_queue_size(queue) ? queue->losses.at[queue->shown].ts : INT64_MAX;
}

// Takes out the next one, and adds its line but for the end. `between` has the times of the events
// around it.
void loss_queue_show(struct loss_queue *queue, struct buffer *out, struct line_writer *writer,
                     struct time_range between, bool as_json);
void loss_queue_deinit(struct loss_queue *queue);
