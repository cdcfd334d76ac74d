#include "model/sorter.h"

#define RUN_SIZE (16 * MIB)
#define MERGE_MEMORY (16 * MIB) // for the windows of all runs
#define MIN_WINDOW (4 * KIB)
#define MAX_WINDOW (128 * KIB)

struct sort_key {
    int64_t ts;
    uint64_t place; // a record's offset, or a run's index: either way it breaks ties
};

struct sorted_run {
    uint64_t start, next, end; // in the spool
    struct buffer window;
    size_t used;
};

static size_t record_size(const struct event *record) {
    return sizeof *record + record->details_size;
}

static const struct event *record_of(const struct sorter *s, const struct sort_key *key) {
    return (const struct event *)(s->records.at + key->place);
}

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void radix_pass(const struct sort_key *from, struct sort_key *to, size_t count, int64_t min,
                       unsigned shift) {
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(((uint64_t)from[i].ts - min) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(((uint64_t)from[i].ts - min) >> shift) % DIGITS]++] = from[i];
}

static void sort_keys(struct sorter *s) {
    int64_t min = INT64_MAX, max = INT64_MIN;
    bool in_order = true;
    vec_each (key, &s->keys) {
        in_order &= key->ts >= max;
        min = MIN(min, key->ts);
        max = MAX(max, key->ts);
    }
    if (in_order)
        return;
    size_t count = s->keys.count;
    vec_reserve(&s->keys, 2 * count);
    struct sort_key *from = s->keys.at, *to = from + count;
    uint64_t range = (uint64_t)max - min;
    for (unsigned shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS) {
        radix_pass(from, to, count, min, shift);
        struct sort_key *sorted = to;
        to = from;
        from = sorted;
    }
    memmove(s->keys.at, from, count * sizeof *from);
}

static void spill_run(struct sorter *s) {
    enum { LOOK_AHEAD = 8 };
    sort_keys(s);
    uint64_t start = spool_size(&s->spool);
    vec_each (key, &s->keys) {
        if (vec_last(&s->keys) - key >= LOOK_AHEAD)
            __builtin_prefetch(record_of(s, key + LOOK_AHEAD));
        spool_append(&s->spool, record_of(s, key), record_size(record_of(s, key)));
    }
    *vec_add(&s->runs) = (struct sorted_run){.start = start, .end = spool_size(&s->spool)};
    s->keys.count = s->records.count = 0;
}

void sorter_add(struct sorter *s, const struct event *event) {
    if (unlikely(s->records.count + record_size(event) >= RUN_SIZE) && s->keys.count)
        spill_run(s);
    *vec_add(&s->keys) = (struct sort_key){event->ts, s->records.count};
    buffer_add(&s->records, event, sizeof *event);
    buffer_add(&s->records, event->details, event->details_size);
}

// Makes the run's window hold at least `size` unused bytes, which the run has.
static void fill_window(struct sorter *s, struct sorted_run *run, size_t size) {
    size_t kept = run->window.count - run->used;
    if (likely(kept >= size))
        return;
    size_t share = MIN(MAX(MERGE_MEMORY / s->runs.count, MIN_WINDOW), MAX_WINDOW);
    size_t wanted = MIN(MAX(size, share - 1) - kept, run->end - run->next);
    if (kept)
        memmove(run->window.at, run->window.at + run->used, kept);
    run->window.count = kept;
    run->used = 0;
    spool_read(&s->spool, buffer_extend(&run->window, wanted), wanted, run->next);
    run->next += wanted;
}

static const struct event *run_head(const struct sorted_run *run) {
    return (const struct event *)(run->window.at + run->used);
}

// Gets the run's next record into its window; false if there is none.
static bool fetch_head(struct sorter *s, struct sorted_run *run) {
    if ((run->used == run->window.count && run->next == run->end) || s->spool.failure)
        return false;
    fill_window(s, run, sizeof(struct event));
    fill_window(s, run, record_size(run_head(run)));
    return !s->spool.failure;
}

static bool comes_before(struct sort_key a, struct sort_key b) {
    return a.ts < b.ts || (a.ts == b.ts && a.place < b.place);
}

static void sift_down(struct sorter *s, size_t at) {
    struct sort_key *heap = s->heap.at, key = heap[at];
    for (size_t child; (child = 2 * at + 1) < s->heap.count; at = child) {
        child += child + 1 < s->heap.count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], key))
            break;
        heap[at] = heap[child];
    }
    heap[at] = key;
}

static void end_adding(struct sorter *s) {
    s->is_sorted = true;
    if (s->runs.count == 0)
        return sort_keys(s);
    spill_run(s);
    buffer_deinit(&s->records);
    vec_deinit(&s->keys);
}

void sorter_rewind(struct sorter *s) {
    if (!s->is_sorted)
        end_adding(s);
    s->next_key = s->heap.count = 0;
    vec_each (run, &s->runs) {
        run->next = run->start;
        run->used = run->window.count = 0;
        if (fetch_head(s, run))
            *vec_add(&s->heap) = (struct sort_key){run_head(run)->ts, run - s->runs.at};
    }
    for (size_t i = s->heap.count / 2; i > 0; i--)
        sift_down(s, i - 1);
}

static bool has_room(const struct batch *out, int64_t ts) {
    return !batch_is_full(out) ||
           (vec_last(&out->events)->ts == ts && out->events.count < SORTER_MAX_TIES &&
            out->details.count < RUN_SIZE);
}

static struct event event_of(const struct event *record) {
    struct event event = *record;
    event.details = (const struct detail *)(record + 1);
    return event;
}

static void merge_one(struct sorter *s, struct batch *out) {
    struct sorted_run *run = &s->runs.at[s->heap.at->place];
    struct event event = event_of(run_head(run));
    batch_copy(out, &event);
    run->used += record_size(&event);
    if (fetch_head(s, run))
        s->heap.at->ts = run_head(run)->ts;
    else
        *s->heap.at = s->heap.at[--s->heap.count];
    sift_down(s, 0);
}

bool sorter_next(struct sorter *s, struct batch *out, struct error *err) {
    while (s->heap.count && has_room(out, s->heap.at->ts))
        merge_one(s, out);
    while (s->next_key < s->keys.count && has_room(out, s->keys.at[s->next_key].ts))
        *vec_add(&out->events) = event_of(record_of(s, &s->keys.at[s->next_key++]));
    return spool_ok(&s->spool, err);
}

void sorter_deinit(struct sorter *s) {
    vec_each (run, &s->runs)
        buffer_deinit(&run->window);
    vec_deinit(&s->runs);
    vec_deinit(&s->heap);
    vec_deinit(&s->keys);
    buffer_deinit(&s->records);
    spool_deinit(&s->spool);
    *s = (struct sorter){0};
}

void sorter_clear(struct sorter *s) {
    if (s->runs.count)
        sorter_deinit(s);
    s->records.count = s->keys.count = s->next_key = 0;
    s->is_sorted = false;
}

struct sorted {
    struct reader reader;
    struct reader *from;
    struct sorter sorter;
};

static bool sorted_read(struct reader *reader, struct batch *out, struct error *err) {
    struct sorted *s = (struct sorted *)reader;
    while (!s->sorter.is_sorted) {
        if (!reader_next(s->from, out, err))
            return false;
        vec_each (event, &out->events)
            sorter_add(&s->sorter, event);
        if (out->events.count == 0)
            sorter_rewind(&s->sorter);
    }
    return sorter_next(&s->sorter, out, err);
}

static void sorted_close(struct reader *reader) {
    struct sorted *s = (struct sorted *)reader;
    reader_close(&s->from);
    sorter_deinit(&s->sorter);
    free(s);
}

struct reader *sorted_open(struct reader *from) {
    struct sorted *s = NEW(struct sorted);
    *s = (struct sorted){{sorted_read, sorted_close}, from};
    return &s->reader;
}
