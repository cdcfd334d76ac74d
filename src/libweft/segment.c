#include "libweft/segment.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "libweft/recording.h"
#include "libweft/writer.h"

enum {
    THREAD_WORDS = 3,
    OPENING_WORDS = THREAD_WORDS + WORDS_OF(struct meta_segment) + NAME_RECORD_WORDS,
    LARGEST_EVENT = FXT_MAX_WORDS - 256, // leaves room in a block for an opening and a site
};

// How long a writer that could not get a chunk goes without trying again.
static const uint64_t RETRY_DELAY = 10 * MILLISECOND;

// Asking the kernel for the thread's name at every chunk would slow a small ring down.
static const uint64_t NAME_LIFETIME = 10 * MILLISECOND;

static void close_segment(struct segment *segment) {
    segment->is_open = false;
    for (size_t i = 0; i < segment->used_count; i++)
        segment->defined[segment->used[i]] = NULL;
    segment->used_count = 0;
}

static void forget_thread(struct segment *segment) {
    close_segment(segment);
    segment->writer_number = segment->tid = segment->number = segment->retry_at = 0;
    segment->name_expires_at = 0;
}

void weft_segment_reset(struct segment *segment) {
    forget_thread(segment);
    segment->chunk = (struct chunk){0};
    segment->parked_at = 0;
}

void weft_segment_break(struct segment *segment) {
    segment->number += segment->is_open;
    chunk_close(&segment->chunk);
    close_segment(segment);
}

static void define_site(struct segment *segment, const struct site *site) {
    if (segment_defines(segment, site))
        return;
    weft_encode_site(&segment->chunk, site);
    if (!segment->defined[site->slot])
        segment->used[segment->used_count++] = (uint16_t)site->slot;
    atomic_signal_fence(memory_order_release); // a signal handler may never return here
    segment->defined[site->slot] = site;
}

static size_t words_to_define(const struct segment *segment, const struct site *site) {
    return segment_defines(segment, site) ? 0 : weft_site_words(site);
}

// Restates open spans, outermost first, in up to half of the block's room beyond `kept_words`.
static void restate_spans(struct writer *writer, size_t kept_words) {
    struct segment *segment = &writer->segment;
    struct chunk *chunk = &segment->chunk;
    size_t room = (size_t)(chunk->block_end - chunk->at);
    kept_words = MAX(kept_words, room / 2);
    struct frame *frame = writer->stack.base + 1;
    for (size_t level = 0; frame <= writer->stack.top; frame++) {
        if (!frame->is_span)
            continue;
        size_t words =
            words_to_define(segment, frame->site) + weft_open_span_words(frame->site, frame->name);
        if (!chunk_has_room(chunk, words + kept_words))
            break;
        define_site(segment, frame->site);
        weft_encode_open_span(chunk, frame, level++);
    }
    // A reader may never learn the others' ids, so their children must state them. Below a span
    // that an earlier segment marked so, all are marked already.
    for (struct frame *rest = writer->stack.top; rest >= frame; rest--) {
        if (rest->is_span && !rest->implied)
            break;
        rest->implied = false;
    }
}

static void open_segment(struct recording *recording, struct writer *writer, size_t kept_words) {
    struct segment *segment = &writer->segment;
    struct chunk *chunk = &segment->chunk;
    if (segment->writer_number == 0) {
        segment->writer_number = ++recording->writers;
        segment->tid = (uint64_t)syscall(SYS_gettid);
    }
    close_segment(segment);
    weft_encode_thread(chunk, recording->pid, segment->tid);
    struct meta_segment *meta = (struct meta_segment *)chunk->at;
    meta->writer = segment->writer_number;
    meta->number = ++segment->number;
    meta->next_id = writer->stack.span_ids.next;
    chunk_publish_meta(
        chunk, META_SEGMENT | bits_put(META_SEGMENT_DEPTH, stack_span_count(&writer->stack)),
        (uint64_t *)(meta + 1));
    restate_spans(writer, NAME_RECORD_WORDS + kept_words);
    if (writer->clock.last >= segment->name_expires_at) {
        weft_get_thread_name(segment->thread_name);
        segment->name_expires_at = writer->clock.last + NAME_LIFETIME;
    }
    weft_encode_thread_name(chunk, recording->pid, segment->tid, segment->thread_name);
    segment->id_block_end = writer->stack.span_ids.end;
    segment->is_open = true;
}

static bool open_segment_in_next_chunk(struct recording *recording, struct writer *writer,
                                       size_t kept_words) {
    struct segment *segment = &writer->segment;
    struct chunk old = segment->chunk;
    uint64_t now = clock_read(&writer->clock);
    if (now < segment->retry_at)
        return false;
    if (!weft_recording_next_chunk(recording, &segment->chunk, now)) {
        weft_segment_break(segment);
        segment->retry_at = now + RETRY_DELAY;
        return false;
    }
    // The new chunk may lie earlier in the file, and Perfetto keeps file order at equal times.
    clock_advance(&writer->clock, now + 1);
    open_segment(recording, writer, kept_words);
    // Not sooner: until the open spans are restated, only the old chunk has them.
    if (old.start && old.start != segment->chunk.start)
        weft_recording_park_chunk(recording, &old, now);
    return true;
}

static inline bool has_room(const struct writer *writer, size_t words) {
    const struct segment *segment = &writer->segment;
    return segment->is_open && segment->id_block_end == writer->stack.span_ids.end &&
           chunk_has_room(&segment->chunk, words);
}

// Makes sure of an open segment with room for so many words.
static bool make_room(struct recording *recording, struct writer *writer, size_t words) {
    struct segment *segment = &writer->segment;
    if (segment->is_open && weft_chunk_find_room(&segment->chunk, words) && has_room(writer, words))
        return true;
    if (segment->parked_at != 0)
        weft_recording_adopt_chunk(recording, &segment->chunk, segment->parked_at);
    segment->parked_at = 0;
    // Only a writer's first segment may share its chunk with another writer's, and a later one
    // with its own; either way its segments stay in the order of their chunks.
    if (!weft_chunk_find_room(&segment->chunk, OPENING_WORDS + words))
        return open_segment_in_next_chunk(recording, writer, words);
    open_segment(recording, writer, words);
    return true;
}

static void restate_async_spans(struct recording *recording, struct writer *writer, size_t budget) {
    // Taken before any span is held, so that it is before the end of each.
    uint64_t now = clock_read(&writer->clock);
    struct async_position position = {0};
    struct async_slot slot;
    while (budget > 0 && weft_async_next(&writer->session->async, &position, &slot)) {
        const struct site *site = slot.span->site;
        size_t words = weft_open_span_words(site, slot.name);
        if (make_room(recording, writer, weft_site_words(site) + words)) {
            budget -= MIN(budget, words_to_define(&writer->segment, site) + words);
            define_site(&writer->segment, site);
            weft_encode_open_async(&writer->segment.chunk, slot, recording->async_salt, now);
        }
        weft_async_release(slot);
    }
}

// As make_room, and takes this writer's turn at restating async spans.
static NOINLINE bool reserve(struct recording *recording, struct writer *writer, size_t words) {
    uint64_t number = writer->segment.number;
    if (!make_room(recording, writer, words))
        return false;
    size_t budget = number == writer->segment.number ? 0 : weft_recording_take_turn(recording);
    if (budget == 0)
        return true;
    restate_async_spans(recording, writer, budget);
    return make_room(recording, writer, words);
}

bool weft_segment_put(struct recording *recording, struct writer *writer, struct event *event) {
    struct segment *segment = &writer->segment;
    struct event_size size;
    weft_measure_event(event, &size);
    size.words = MIN(size.words, MIN(recording->chunk_words / 2, LARGEST_EVENT));
    size_t words = weft_site_words(event->site) + size.words;
    bool reserved = LIKELY(has_room(writer, words)) || reserve(recording, writer, words);
    event->time = event->given_time ?: clock_read(&writer->clock);
    if (!reserved)
        return false;
    if (recorded_kind(event) != WEFT_TRACE_END)
        define_site(segment, event->site);
    weft_encode_event(&segment->chunk, event, &size,
                      &(struct event_context){.around = writer->stack.top,
                                              .next_id = writer->stack.span_ids.next,
                                              .async_salt = recording->async_salt});
    return true;
}

void weft_segment_update_name(struct recording *recording, struct writer *writer) {
    struct segment *segment = &writer->segment;
    char name[THREAD_NAME_SIZE];
    weft_get_thread_name(name);
    segment->name_expires_at = 0;
    if (!segment->is_open || strcmp(name, segment->thread_name) == 0 ||
        !reserve(recording, writer, NAME_RECORD_WORDS))
        return;
    memcpy(segment->thread_name, name, sizeof name);
    weft_encode_thread_name(&segment->chunk, recording->pid, segment->tid, name);
}

void weft_segment_leave(struct recording *recording, struct writer *writer) {
    struct segment *segment = &writer->segment;
    weft_segment_update_name(recording, writer);
    if (segment->chunk.start && segment->parked_at == 0) {
        segment->parked_at = clock_read(&writer->clock);
        weft_recording_park_chunk(recording, &segment->chunk, segment->parked_at);
    }
    forget_thread(segment);
}
