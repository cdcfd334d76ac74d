// hot.h: the parts of the hot path (hot.c) that the hooks of instrumented functions use too.
#pragma once

#include "libweft/events.h"
#include "libweft/writer.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

static ALWAYS_INLINE struct writer *try_enter(uintptr_t depth) {
    struct writer *writer = weft_first_writer;
    if (!LIKELY(writer && !writer_is_busy(writer)))
        return NULL;
    writer_mark_busy(writer, depth);
    return writer;
}

static ALWAYS_INLINE bool is_plain_caller(const struct writer *writer, struct caller caller) {
    return range_has(writer->plain_depths, caller.depth) &&
           (!caller.place || is_in_call_frame(caller, (uintptr_t)caller.place));
}

static ALWAYS_INLINE bool can_begin_plain(const struct writer *writer, const struct site *site,
                                          struct caller caller) {
    const struct frame *parent = writer->stack.top;
    return parent->implied && parent < writer->stack.last && is_plain_caller(writer, caller) &&
           segment_defines(&writer->segment, site);
}

static ALWAYS_INLINE bool try_put_plain(struct writer *writer, uint64_t head, uint64_t *now) {
    uint64_t *at = writer->segment.chunk.at;
    uintptr_t limit = atomic_load_explicit(&writer->plain_limit, memory_order_relaxed);
    if (!LIKELY((uintptr_t)at < limit && clock_try_read(&writer->clock, now)))
        return false;
    chunk_publish_plain(&writer->segment.chunk, at, limit - (uintptr_t)at, head, *now);
    return true;
}

// Also leaves the writer.
static ALWAYS_INLINE uint64_t push_plain(struct writer *writer, const struct site *site,
                                         uint64_t now) {
    struct frame *frame = writer->stack.top + 1;
    uint64_t id = frame->plain_token = writer->stack.span_ids.next++;
    frame->began = now;
    frame->site = site;
    frame->muted = 0;
    stack_push(&writer->stack, frame);
    writer_mark_idle(writer);
    return id;
}

static ALWAYS_INLINE uint64_t begin_plain(const struct weft_internal_site *origin,
                                          struct caller caller) {
    struct writer *writer = try_enter(caller.depth);
    if (LIKELY(writer)) {
        const struct site *site = site_of(origin);
        uint64_t now;
        if (LIKELY(can_begin_plain(writer, site, caller) &&
                   try_put_plain(writer, site->plain_begin, &now)))
            return push_plain(writer, site, now);
        writer_mark_idle(writer);
    }
    return weft_begin_generally(origin, caller, NULL);
}

static ALWAYS_INLINE void end_plain(uint64_t token, uintptr_t depth) {
    struct writer *writer = try_enter(depth);
    if (LIKELY(writer)) {
        struct frame *frame = writer->stack.top;
        uint64_t now;
        if (LIKELY(frame->plain_token == token &&
                   try_put_plain(writer, plain_head(FXT_END, 0, 0), &now))) {
            writer->stack.top = frame - 1;
            return writer_mark_idle(writer);
        }
        if (token < LOWEST_ID) {
            stack_unmute(&writer->stack, token);
            return writer_mark_idle(writer);
        }
        writer_mark_idle(writer);
    }
    weft_end_generally(token, depth);
}
