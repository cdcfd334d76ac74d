// batch.h: events on their way from a reader, with room for their details.
//
// An event's details are in its batch, or are borrowed from the batch of the stage before. Either
// way they last until the next batch is asked for, so a sink copies what it keeps. Adding an event
// moves the others. A zeroed batch is empty.
#pragma once

#include "base/buffer.h"
#include "model/event.h"

// What a reader knows of the events that are still to come. Later stages need not wait to find out.
enum promise {
    PROMISE_WATERMARK = 1 << 0, // no event of a later batch is earlier than `watermark`
    // These two are about all of a stream, and all of its batches make them.
    // There is no complete event, and each track is in order of time, but for shared ones
    // (event.h).
    PROMISE_TRACK_ORDER = 1 << 1,
    PROMISE_NO_LINKS = 1 << 2, // no event has ids or is in a flow
};

struct batch {
    VEC(struct event) events;
    struct buffer details;
    bool goes_on; // so if it has no events, there is nothing yet, and this is not the end
    // While following: all that has come so far has been given, with these events or before them.
    bool has_caught_up;
    unsigned promises;
    int64_t watermark;
};

enum { BATCH_EVENTS = 512, BATCH_DETAILS = 256 * KIB };

// A reader stops about here, while the batch still fits in the CPU's cache.
static inline bool batch_is_full(const struct batch *batch) {
    return batch->events.count >= BATCH_EVENTS || batch->details.count >= BATCH_DETAILS;
}

static inline void batch_clear(struct batch *batch) {
    batch->events.count = batch->details.count = 0;
    batch->goes_on = batch->has_caught_up = false;
    batch->promises = 0;
}

// For a stage that keeps the batch's events for later: there is nothing yet.
static inline void batch_withhold(struct batch *batch) {
    batch_clear(batch);
    batch->goes_on = true;
}

// For a reader that follows its input, in place of waiting for more.
static inline void batch_catch_up(struct batch *batch) {
    batch->goes_on = batch->has_caught_up = true;
}

static inline bool batch_is_end(const struct batch *batch) {
    return batch->events.count == 0 && !batch->goes_on;
}

// For a stage that makes `out` of `in`, and keeps its order and its times.
static inline void batch_follow(struct batch *out, const struct batch *in) {
    out->goes_on = !batch_is_end(in);
    out->has_caught_up = in->has_caught_up;
    out->promises = in->promises;
    out->watermark = in->watermark;
}

static inline void batch_swap(struct batch *a, struct batch *b) {
    struct batch spare = *a;
    *a = *b;
    *b = spare;
}

// Adds an event that has only a kind and a time.
static inline struct event *batch_start(struct batch *batch, enum event_kind kind, int64_t ts) {
    struct event *event = vec_add(&batch->events);
    *event = (struct event){.ts = ts, .kind = kind, .cpu = NO_CPU};
    return event;
}

// Takes back the last event, which batch_start added.
static inline void batch_cancel(struct batch *batch) {
    batch->details.count -= batch->events.at[--batch->events.count].details_size;
}

// Adds an event whose details outlast the batch.
static inline struct event *batch_borrow(struct batch *batch, const struct event *event) {
    struct event *added = vec_add(&batch->events);
    *added = *event;
    return added;
}

void batch_grow_details(struct batch *batch, size_t size);

// Adds `size` bytes to the details of the last event, which are all in this batch.
static inline void *batch_extend_details(struct batch *batch, size_t size) {
    if (unlikely(batch->details.capacity - batch->details.count < size))
        batch_grow_details(batch, size);
    struct event *event = vec_last(&batch->events);
    char *room = batch->details.at + batch->details.count;
    event->details = (const struct detail *)(room - event->details_size);
    event->details_size += size;
    batch->details.count += size;
    return room;
}

// Adds a detail to the last event, and gives the place for its `size` bytes.
static inline void *batch_add_detail(struct batch *batch, uint32_t field, size_t size) {
    size_t footprint = detail_footprint(size);
    struct detail *detail = batch_extend_details(batch, footprint);
    memset((char *)detail + footprint - sizeof(uint64_t), 0, sizeof(uint64_t)); // the padding
    detail->field = field;
    detail->size = size;
    return detail->data;
}

static inline void batch_add_word(struct batch *batch, uint32_t field, uint64_t word) {
    memcpy(batch_add_detail(batch, field, sizeof word), &word, sizeof word);
}

static inline void batch_add_text(struct batch *batch, uint32_t field, struct text text) {
    void *room = batch_add_detail(batch, field, text.size);
    if (text.size)
        memcpy(room, text.at, text.size);
}

static inline void batch_add_ids(struct batch *batch, const struct span_ids *ids) {
    memcpy(batch_add_detail(batch, FIELD_IDS, sizeof *ids), ids, sizeof *ids);
}

static inline void batch_add_thread_time(struct batch *batch, struct thread_cpu_time time) {
    if (likely(time.dur == NO_THREAD_TIME))
        batch_add_word(batch, FIELD_THREAD_TIME, time.ts);
    else
        memcpy(batch_add_detail(batch, FIELD_THREAD_TIME, sizeof time), &time, sizeof time);
}

static inline void batch_set_result(struct batch *batch, int64_t result) {
    vec_last(&batch->events)->flags |= EVENT_HAS_RESULT;
    if (result)
        batch_add_word(batch, FIELD_RESULT, result);
}

// Adds a sum of samples, which is at least one. `period` is 0 if they have none.
static inline struct event *batch_start_sum(struct batch *batch, uint64_t samples,
                                            uint64_t period) {
    struct event *sum = batch_start(batch, EVENT_SAMPLE, 0);
    sum->flags = EVENT_TIMELESS;
    batch_add_word(batch, FIELD_SAMPLES, MIN(MAX(samples, 1), INT64_MAX));
    if (period)
        batch_add_word(batch, FIELD_PERIOD, period);
    return sum;
}

static inline void batch_add_flow(struct batch *batch, struct flow_link link) {
    vec_last(&batch->events)->flags |= EVENT_HAS_FLOWS;
    memcpy(batch_add_detail(batch, FIELD_FLOW, sizeof link), &link, sizeof link);
}

// Starts a struct or an array. The details that are added until batch_close_tree, which takes the
// result, are its members.
static inline size_t batch_open_tree(struct batch *batch, uint32_t field) {
    struct detail *head = batch_extend_details(batch, sizeof *head);
    *head = (struct detail){.field = field};
    return batch->details.count;
}

static inline void batch_close_tree(struct batch *batch, size_t start) {
    ((struct detail *)(batch->details.at + start))[-1].size = batch->details.count - start;
}

// Adds a detail from another batch to the last event.
static inline void batch_copy_detail(struct batch *batch, const struct detail *detail) {
    size_t footprint = detail_footprint(detail->size);
    memcpy(batch_extend_details(batch, footprint), detail, footprint);
}

// Moves a batch's content into `keeper`, and leaves it empty. A stage that has read into its
// caller's batch does this when it finds that it must rewrite the events.
static inline void batch_hand_over(struct batch *batch, struct batch *keeper) {
    batch_swap(batch, keeper);
    batch_clear(batch);
    batch_follow(batch, keeper);
}

// Adds an event with a copy of its details, which are not in this batch.
static inline struct event *batch_copy(struct batch *batch, const struct event *event) {
    struct event *added = batch_borrow(batch, event);
    added->details_size = 0;
    if (event->details_size)
        memcpy(batch_extend_details(batch, event->details_size), event->details,
               event->details_size);
    return added;
}

void batch_deinit(struct batch *batch);
