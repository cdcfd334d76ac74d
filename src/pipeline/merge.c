#include "pipeline/merge.h"

#define MAX_HELD (96 * MIB)    // a chunk of a recording for each of a hundred busy threads
#define LEAST_SHRUNK (8 * MIB) // below this, unused room is not worth taking back
#define MANY_TRACKS UINT32_MAX

enum { MAX_SPENT = 8 };

struct held_batch {
    int64_t ts; // of its next event
    uint64_t number;
    uint32_t track; // of all its events, or MANY_TRACKS
    size_t next;
    struct batch batch;
};

static size_t size_of(const struct batch *batch) {
    return batch->events.capacity * sizeof(struct event) + batch->details.capacity;
}

static void free_held(struct held_batch *held) {
    batch_deinit(&held->batch);
    free(held);
}

// The heap.

static bool comes_before(const struct held_batch *a, const struct held_batch *b) {
    return a->ts < b->ts || (a->ts == b->ts && a->number < b->number);
}

static void sift_down(struct merge *m) {
    struct held_batch **heap = m->heap.at, *sinking = heap[0];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < m->heap.count; at = child) {
        child += child + 1 < m->heap.count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static void push(struct merge *m, struct held_batch *held) {
    size_t at = vec_add(&m->heap) - m->heap.at;
    for (; at && comes_before(held, m->heap.at[(at - 1) / 2]); at = (at - 1) / 2)
        m->heap.at[at] = m->heap.at[(at - 1) / 2];
    m->heap.at[at] = held;
}

// Adding.

// Leaves it with its own copy of the events that are left, and no more room than they need.
static void copy_rest(struct held_batch *held) {
    struct batch rest = {0};
    for (size_t i = held->next; i < held->batch.events.count; i++)
        batch_copy(&rest, &held->batch.events.at[i]);
    batch_deinit(&held->batch);
    held->batch = rest;
    held->next = 0;
}

// A thread that mostly waits leaves a few events in a large batch, perhaps until the end.
static void shrink(struct merge *m) {
    enum { SPARSE = 4 };
    m->size = 0;
    vec_each (each, &m->heap) {
        struct held_batch *held = *each;
        if ((held->batch.events.count - held->next) * SPARSE < held->batch.events.capacity)
            copy_rest(held);
        m->size += size_of(&held->batch);
    }
    m->size_when_shrunk = m->size;
}

struct batch_traits {
    bool is_in_order, owns_details;
    uint32_t track;
};

static struct batch_traits traits_of(const struct batch *batch) {
    enum { PREFETCHED = 4096 };
    bool is_in_order = true, owns_details = true;
    uint32_t all_tracks = UINT32_MAX, any_tracks = 0;
    int64_t last = INT64_MIN;
    vec_each (event, &batch->events) {
        __builtin_prefetch(
            (const char *)((uintptr_t)event + PREFETCHED)); // from another CPU's cache
        is_in_order &= (event->ts >= last) & (event->kind != EVENT_COMPLETE);
        last = event->ts;
        owns_details &=
            (event->details_size == 0) |
            ((uintptr_t)event->details - (uintptr_t)batch->details.at < batch->details.count);
        if (likely(!event_shares_track(event))) {
            all_tracks &= event->track;
            any_tracks |= event->track;
        }
    }
    return (struct batch_traits){is_in_order, owns_details,
                                 all_tracks == any_tracks ? all_tracks : MANY_TRACKS};
}

size_t merge_size(const struct merge *m) {
    return m->size;
}

bool merge_is_full(const struct merge *m) {
    return m->size > MAX_HELD;
}

bool merge_add(struct merge *m, struct batch *batch) {
    while (m->spent.count > MAX_SPENT)
        free_held(m->spent.at[--m->spent.count]);
    if (m->size > MAX(m->size_when_shrunk * 3 / 2, LEAST_SHRUNK))
        shrink(m);
    if (batch->events.count == 0)
        return true;
    struct batch_traits traits = traits_of(batch);
    if (!m->takes_all && (!traits.is_in_order || merge_is_full(m)))
        return false;
    struct held_batch *held =
        m->spent.count ? m->spent.at[--m->spent.count] : NEW(struct held_batch);
    *held = (struct held_batch){batch->events.at->ts, m->added++,
                                m->is_by_track ? traits.track : MANY_TRACKS, .batch = held->batch};
    batch_swap(batch, &held->batch);
    if (!traits.owns_details)
        copy_rest(held);
    m->size += size_of(&held->batch);
    push(m, held);
    return true;
}

// Taking.

// How far the first batch can go on before an event must wait for one of those at or under `place`.
static int64_t free_until(const struct merge *m, size_t place, int64_t until) {
    if (place >= m->heap.count || m->heap.at[place]->ts > until)
        return until;
    const struct held_batch *first = m->heap.at[0], *other = m->heap.at[place];
    if (first->track == other->track || first->track == MANY_TRACKS || other->track == MANY_TRACKS)
        return other->ts - (other->number < first->number);
    return free_until(m, 2 * place + 2, free_until(m, 2 * place + 1, until));
}

static void take_stretch(struct merge *m, int64_t until, struct batch *out) {
    struct held_batch *held = m->heap.at[0];
    const struct event *event = held->batch.events.at + held->next;
    const struct event *end =
        event + MIN(held->batch.events.count - held->next, BATCH_EVENTS - out->events.count);
    struct event *taken = out->events.at + out->events.count;
    while (event < end && event->ts <= until)
        *taken++ = *event++;
    out->events.count = taken - out->events.at;
    held->next = event - held->batch.events.at;
    if (held->next < held->batch.events.count) {
        held->ts = event->ts;
    } else {
        m->size -= size_of(&held->batch);
        *vec_add(&m->spent) = held;
        m->heap.at[0] = m->heap.at[--m->heap.count];
    }
    sift_down(m);
}

bool merge_has_due(const struct merge *m, int64_t until) {
    return m->heap.count && m->heap.at[0]->ts <= until;
}

void merge_next(struct merge *m, int64_t until, struct batch *out) {
    vec_reserve(&out->events, BATCH_EVENTS);
    while (out->events.count < BATCH_EVENTS && merge_has_due(m, until))
        take_stretch(m, free_until(m, 2, free_until(m, 1, until)), out);
}

void merge_mark(const struct merge *m, struct marks *marks) {
    vec_each (held, &m->heap)
        mark_events(marks, &(*held)->batch, (*held)->next);
}

void merge_deinit(struct merge *m) {
    vec_each (held, &m->heap)
        free_held(*held);
    vec_each (held, &m->spent)
        free_held(*held);
    vec_deinit(&m->heap);
    vec_deinit(&m->spent);
}
