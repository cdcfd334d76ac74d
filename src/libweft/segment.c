#include "libweft/segment.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "libweft/faults.h"
#include "libweft/recording.h"
#include "libweft/thread_mark.h"
#include "libweft/writer.h"

enum {
    THREAD_WORDS = 3,
    OPENING_WORDS = THREAD_WORDS + WORDS_OF(struct meta_segment) + NAME_RECORD_WORDS,
    DEEPEST_CALL = 1, // as a call depth, so that no busy writer passes for abandoned
    LARGEST_EVENT = FXT_MAX_WORDS - 256, // leaves room in a block for an opening and a site
};

// How long a writer that could not get a chunk goes without trying again.
static const uint64_t RETRY_DELAY = 10 * MILLISECOND;

// How long a writer goes without checking that a fault would be caught, and that its file is whole.
// The hot path knows nothing of this, but gives up as often, when its clock's line ends (clock.h).
static const uint64_t CHECK_DELAY = 1 * MILLISECOND;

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
    segment->check_at = 0;
}

void weft_segment_reset(struct segment *segment) {
    forget_thread(segment);
    segment->chunk = (struct chunk){0};
    lease_reset(&segment->lease, NULL);
}

void weft_segment_break(struct segment *segment) {
    segment->number += segment->is_open;
    chunk_close(&segment->chunk);
    close_segment(segment);
}

void weft_segments_interrupt(void) {
    for (struct writer *writer = NULL; (writer = weft_writers_next(writer));) {
        writer->segment.check_at = 0;
        writer->plain_limit = 0;
    }
}

static bool is_checked(const struct segment *segment, uint64_t now) {
    return now < atomic_load_explicit(&segment->check_at, memory_order_relaxed);
}

// Call this before touching the file's memory.
static void check_if_due(struct recording *recording, struct writer *writer) {
    struct segment *segment = &writer->segment;
    uint64_t now = clock_read(&writer->clock);
    if (is_checked(segment, now))
        return;
    segment->check_at = now + CHECK_DELAY;
    weft_faults_catch();
    weft_recording_join(recording, &segment->lease, &segment->chunk);
    if (!segment->chunk.start)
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

// About what restate_spans needs to restate all, or a number above `most`.
static size_t words_to_restate(const struct stack *stack, size_t most) {
    size_t words = 0;
    for (const struct frame *frame = stack->top; frame > stack->base && words <= most; frame--)
        if (frame->is_span)
            words += weft_site_words(frame->site) + weft_open_span_words(frame->site, frame->name);
    return words;
}

static void open_segment(struct recording *recording, struct writer *writer, size_t kept_words) {
    struct segment *segment = &writer->segment;
    struct chunk *chunk = &segment->chunk;
    if (segment->writer_number == 0) {
        segment->writer_number = ++recording->writers;
        segment->tid = (uint64_t)syscall(SYS_gettid);
        weft_mark_thread(recording->file.path);
    }
    close_segment(segment);
    weft_encode_thread(chunk, recording->plan.pid, segment->tid);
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
    weft_encode_thread_name(chunk, recording->plan.pid, segment->tid, segment->thread_name);
    segment->id_block_end = writer->stack.span_ids.end;
    segment->is_open = true;
}

static bool open_segment_in_next_chunk(struct recording *recording, struct writer *writer,
                                       size_t kept_words) {
    struct segment *segment = &writer->segment;
    uint64_t now = clock_read(&writer->clock);
    if (now < segment->retry_at)
        return false;
    size_t least = WORDS_OF(struct meta_chunk) + OPENING_WORDS + kept_words + 1;
    size_t restated = words_to_restate(&writer->stack, FXT_MAX_WORDS / 2);
    struct chunk_request request = {least, MAX(least, restated) + restated, now};
    if (!weft_recording_next_chunk(recording, &segment->lease, request, &segment->chunk)) {
        weft_segment_break(segment);
        segment->retry_at = now + RETRY_DELAY;
        return false;
    }
    // The new chunk may lie earlier in the file, and Perfetto keeps file order at equal times.
    clock_advance(&writer->clock, now + 1);
    open_segment(recording, writer, kept_words);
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
    if (!weft_lease_resume(&segment->lease))
        segment->chunk = (struct chunk){0};
    // Only a writer's first segment may share its chunk with another writer's, and a later one
    // with its own; either way its segments stay in the order of their chunks.
    if (!weft_chunk_find_room(&segment->chunk, OPENING_WORDS + words))
        return open_segment_in_next_chunk(recording, writer, words);
    open_segment(recording, writer, words);
    return true;
}

static void park_chunks(struct writer *writer) {
    weft_lease_park(&writer->segment.lease, clock_read(&writer->clock));
    forget_thread(&writer->segment);
}

// ---- Open async spans ----

// Releases the spans, and gives how many words they took. `now` is before the end of each.
static size_t restate_batch(struct recording *recording, struct writer *scribe,
                            const struct round_batch *batch, uint64_t now) {
    size_t total = 0;
    for (const struct async_slot *slot = batch->slots; slot < batch->slots + batch->count; slot++) {
        const struct site *site = slot->span->site;
        size_t words = weft_open_span_words(site, slot->name);
        if (make_room(recording, scribe, weft_site_words(site) + words)) {
            total += words_to_define(&scribe->segment, site);
            define_site(&scribe->segment, site);
            weft_encode_open_async(&scribe->segment.chunk, *slot, recording->async_salt, now);
        }
        total += words;
        weft_async_release(*slot);
    }
    return total;
}

// Goes on for about `share` words with the round of the lease's volume. If the lease is the
// scribe's own, any record may change that volume.
static void restate_share(struct recording *recording, struct writer *scribe,
                          const struct lease *lease, struct async_table *table, size_t share) {
    for (struct round_batch batch; share > 0 && lease->volume;) {
        uint64_t now = clock_read(&scribe->clock);
        if (!weft_rounds_next(&lease->volume->rounds, &lease->volume->ring, table, &batch))
            break;
        check_if_due(recording, scribe);
        size_t words = restate_batch(recording, scribe, &batch, now);
        if (lease->volume)
            lease->volume->rounds.words += words;
        share -= MIN(share, words);
    }
}

// The thread's next writer does this, since in this one's chunks the records would take the place
// of the thread's newest events.
static NOINLINE void restate_async_spans(struct recording *recording, struct writer *writer,
                                         size_t share) {
    GUARD(LOCK_NONE);
    struct writer *scribe = weft_writer_enter(DEEPEST_CALL);
    if (!scribe)
        return;
    if (scribe->session == writer->session) {
        restate_share(recording, scribe, &writer->segment.lease, &writer->session->async, share);
        if (scribe->stack.top == scribe->stack.base)
            park_chunks(scribe);
    }
    weft_writer_leave(scribe);
}

// From these a reader learns how many open spans a ring has lost. An end counts before it is
// recorded and a begin after, so that a death in between shows no loss.
static void count_async_span(struct segment *segment, bool is_begin) {
    struct volume *volume = segment->lease.volume;
    if (volume && volume_is_ring(volume))
        ++*shared_word(is_begin ? &volume->header->async_begun : &volume->header->async_ended);
}

// A reader then knows that a chunk may have times before its first.
static void note_given_time(struct volume *volume) {
    _Atomic uint64_t *has_given_times = shared_word(&volume->header->has_given_times);
    if (!atomic_load_explicit(has_given_times, memory_order_relaxed))
        *has_given_times = 1;
}

// A reader of a ring weighs a begin by when it was written.
static void note_time_written(struct segment *segment, uint64_t now) {
    if (!volume_is_ring(segment->lease.volume))
        return;
    struct meta_written *meta = (struct meta_written *)segment->chunk.at;
    meta->time = now;
    chunk_publish_meta(&segment->chunk, META_WRITTEN, (uint64_t *)(meta + 1));
}

static bool may_have_async_spans(struct volume *volume) {
    return volume->plan.cuts > 0 ||
           *shared_word(&volume->header->async_begun) != *shared_word(&volume->header->async_ended);
}

// ---- Idle writers ----

struct idle_search {
    struct loan base;
    struct recording *recording;
    struct session *session;
};

static bool is_left_behind(const struct loan *loan, const struct writer *writer) {
    const struct idle_search *search = (const struct idle_search *)loan;
    const struct volume *volume = writer->segment.lease.volume;
    return volume && volume != search->recording->volume;
}

// As a rule the event that found the truncation has done this, but there may have been none.
static void restate_owed_round(const struct idle_search *search, struct writer *writer) {
    const struct lease *lease = &writer->segment.lease;
    struct volume *volume = lease->volume;
    if (volume && volume->rounds.is_owed)
        restate_share(search->recording, writer, lease, &search->session->async,
                      weft_rounds_share(&volume->rounds, &volume->ring, 0));
}

static void restate_for(const struct loan *loan, struct writer *writer) {
    const struct idle_search *search = (const struct idle_search *)loan;
    struct segment *segment = &writer->segment;
    bool has_thread = segment->writer_number != 0;
    size_t spans = stack_span_count(&writer->stack);
    if (writer->epoch != search->session->epoch || (spans && !has_thread))
        return;
    weft_stack_settle(&writer->stack);
    segment->name_expires_at = has_thread ? UINT64_MAX : 0; // this thread can ask only for its own
    segment->check_at = 0;
    check_if_due(search->recording, writer);
    if (spans && !make_room(search->recording, writer, 0))
        weft_lost_events += spans;
    restate_owed_round(search, writer);
    if (!has_thread) // it may have taken this one's id
        park_chunks(writer);
    segment->name_expires_at = 0;
    segment->check_at = 0; // the check was of this thread's signals
}

void weft_segments_restate_idle(struct recording *recording, struct session *session) {
    const struct idle_search search = {{is_left_behind, restate_for}, recording, session};
    if (atomic_exchange(&recording->has_idle_writers, false))
        weft_writers_borrow(&search.base);
}

// ---- Events ----

// As make_room, and does this writer's share of restating async spans.
static NOINLINE bool reserve(struct recording *recording, struct writer *writer, size_t words) {
    struct segment *segment = &writer->segment;
    uint64_t number = segment->number;
    check_if_due(recording, writer);
    if (!make_room(recording, writer, words))
        return false;
    struct volume *volume = segment->lease.volume;
    if (number == segment->number || !may_have_async_spans(volume))
        return true;
    size_t share = weft_rounds_share(&volume->rounds, &volume->ring, segment->lease.words);
    if (share > 0)
        restate_async_spans(recording, writer, share);
    return true;
}

static COLD size_t largest_event(struct recording *recording, struct writer *writer) {
    check_if_due(recording, writer);
    const struct volume *volume = writer->segment.lease.volume;
    size_t words = volume ? weft_volume_sure_words(volume) / 2 : SMALLEST_EVENT_LIMIT;
    return MIN(words, LARGEST_EVENT);
}

static inline bool put_record(struct recording *recording, struct writer *writer,
                              struct event *event) {
    struct segment *segment = &writer->segment;
    struct event_size size;
    weft_measure_event(event, &size);
    if (size.words > SMALLEST_EVENT_LIMIT) {
        size_t largest = largest_event(recording, writer);
        size.words = MIN(size.words, largest);
    }
    size_t words = weft_site_words(event->site) + size.words;
    words += event->given_time ? WORDS_OF(struct meta_written) : 0;
    bool is_in_order = !event->given_time || event->given_time == writer->clock.last;
    uint64_t now = clock_read(&writer->clock);
    bool reserved = has_room(writer, words) && is_checked(segment, now);
    if (!LIKELY(reserved)) {
        reserved = reserve(recording, writer, words);
        now = clock_read(&writer->clock);
    }
    event->time = event->given_time ?: now;
    if (recorded_kind(event) == WEFT_TRACE_ASYNC_END)
        count_async_span(segment, false);
    if (!reserved)
        return false;
    if (!is_in_order)
        note_given_time(segment->lease.volume);
    if (event->given_time && recorded_kind(event) == WEFT_TRACE_ASYNC_BEGIN)
        note_time_written(segment, now);
    if (recorded_kind(event) != WEFT_TRACE_END)
        define_site(segment, event->site);
    weft_encode_event(&segment->chunk, event, &size,
                      &(struct event_context){.around = writer->stack.top,
                                              .next_id = writer->stack.span_ids.next,
                                              .async_salt = recording->async_salt});
    return true;
}

bool weft_segment_put(struct recording *recording, struct writer *writer, struct event *event) {
    bool recorded = put_record(recording, writer, event);
    if (recorded_kind(event) == WEFT_TRACE_ASYNC_BEGIN)
        count_async_span(&writer->segment, true);
    return recorded;
}

// Even a thread with no events needs its name, for its samples and its switches.
void weft_segment_update_name(struct recording *recording, struct writer *writer) {
    struct segment *segment = &writer->segment;
    char name[THREAD_NAME_SIZE];
    weft_get_thread_name(name);
    segment->name_expires_at = 0;
    if (segment->is_open && strcmp(name, segment->thread_name) == 0)
        return;
    // A new segment starts with the name.
    if (!reserve(recording, writer, NAME_RECORD_WORDS) || strcmp(name, segment->thread_name) == 0)
        return;
    memcpy(segment->thread_name, name, sizeof name);
    weft_encode_thread_name(&segment->chunk, recording->plan.pid, segment->tid, name);
}

void weft_segment_leave(struct recording *recording, struct writer *writer) {
    if (writer->segment.is_open)
        check_if_due(recording, writer);
    if (writer->segment.is_open)
        weft_segment_update_name(recording, writer);
    park_chunks(writer);
}
