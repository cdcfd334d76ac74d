#include "base/sorter.h"

#include "base/workers.h"

#define MERGE_MEMORY (16 * MIB) // for the windows of all runs
#define MIN_WINDOW (4 * KIB)
#define MAX_WINDOW (128 * KIB)

struct sorted_run {
    uint64_t start, next, end; // in the spool
    struct buffer window;
    size_t used;
};

struct spilled_runs {
    struct task task; // which sorts `unsorted` into the spool
    struct unsorted_run unsorted;
    struct spool spool;
    VEC(struct sorted_run) runs;
    VEC(struct sort_key) heap; // each run's next item
};

static size_t footprint(const struct sorted_item *item) {
    return sizeof *item + item->size;
}

static const struct sorted_item *item_of(const struct unsorted_run *run,
                                         const struct sort_key *key) {
    return (const struct sorted_item *)(run->items.at + key->place);
}

static void unsorted_run_deinit(struct unsorted_run *run) {
    buffer_deinit(&run->items);
    vec_deinit(&run->keys);
}

// Sorting a run.

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void radix_pass(const struct sort_key *from, struct sort_key *to, size_t count, int64_t min,
                       unsigned shift) {
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(((uint64_t)from[i].key - min) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(((uint64_t)from[i].key - min) >> shift) % DIGITS]++] = from[i];
}

static void sort_keys(struct unsorted_run *run) {
    int64_t min = INT64_MAX, max = INT64_MIN;
    bool in_order = true;
    vec_each (key, &run->keys) {
        in_order &= key->key >= max;
        min = MIN(min, key->key);
        max = MAX(max, key->key);
    }
    if (in_order)
        return;
    size_t count = run->keys.count;
    vec_reserve(&run->keys, 2 * count);
    struct sort_key *from = run->keys.at, *to = from + count;
    uint64_t range = (uint64_t)max - min;
    for (unsigned shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS) {
        radix_pass(from, to, count, min, shift);
        struct sort_key *sorted = to;
        to = from;
        from = sorted;
    }
    memmove(run->keys.at, from, count * sizeof *from);
}

static void write_run(struct task *task) {
    enum { LOOK_AHEAD = 8 };
    struct spilled_runs *s = (struct spilled_runs *)task;
    struct unsorted_run *run = &s->unsorted;
    sort_keys(run);
    uint64_t start = spool_size(&s->spool);
    vec_each (key, &run->keys) {
        if (vec_last(&run->keys) - key >= LOOK_AHEAD)
            __builtin_prefetch(item_of(run, key + LOOK_AHEAD));
        spool_append(&s->spool, item_of(run, key), footprint(item_of(run, key)));
    }
    *vec_add(&s->runs) = (struct sorted_run){.start = start, .end = spool_size(&s->spool)};
    run->keys.count = run->items.count = 0;
}

void sorter_spill(struct sorter *sorter) {
    struct spilled_runs *s = sorter->spilled = sorter->spilled ?: NEW(struct spilled_runs);
    task_wait(&s->task);
    struct unsorted_run empty = s->unsorted;
    s->unsorted = sorter->in_hand;
    sorter->in_hand = empty;
    s->task.run = write_run;
    task_start(&s->task);
}

// Merging the runs.

// Makes the run's window hold at least `size` unused bytes, which the run has.
static NOINLINE void fill_window(struct spilled_runs *s, struct sorted_run *run, size_t size) {
    size_t kept = run->window.count - run->used;
    size_t share = MIN(MAX(MERGE_MEMORY / s->runs.count, MIN_WINDOW), MAX_WINDOW);
    size_t wanted = MIN(MAX(size, share - 1) - kept, run->end - run->next);
    if (kept)
        memmove(run->window.at, run->window.at + run->used, kept);
    run->window.count = kept;
    run->used = 0;
    spool_read(&s->spool, buffer_extend(&run->window, wanted), wanted, run->next);
    run->next += wanted;
}

static const struct sorted_item *head_of(const struct sorted_run *run) {
    return (const struct sorted_item *)(run->window.at + run->used);
}

// Gets the run's next item into its window; false if there is none.
static inline bool fetch_head(struct spilled_runs *s, struct sorted_run *run) {
    if ((run->used == run->window.count && run->next == run->end) || s->spool.failure)
        return false;
    if (unlikely(run->window.count - run->used < sizeof(struct sorted_item)))
        fill_window(s, run, sizeof(struct sorted_item));
    if (unlikely(run->window.count - run->used < footprint(head_of(run))))
        fill_window(s, run, footprint(head_of(run)));
    return !s->spool.failure;
}

static bool comes_before(struct sort_key a, struct sort_key b) {
    return a.key < b.key || (a.key == b.key && a.place < b.place);
}

static inline void sift_down(struct spilled_runs *s, size_t at) {
    struct sort_key *heap = s->heap.at, key = heap[at];
    for (size_t child; (child = 2 * at + 1) < s->heap.count; at = child) {
        child += child + 1 < s->heap.count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], key))
            break;
        heap[at] = heap[child];
    }
    heap[at] = key;
}

static void end_adding(struct sorter *sorter) {
    sorter->is_sorted = true;
    if (!sorter->spilled)
        return sort_keys(&sorter->in_hand);
    sorter_spill(sorter);
    task_wait(&sorter->spilled->task);
    spool_settle(&sorter->spilled->spool);
    unsorted_run_deinit(&sorter->in_hand);
    unsorted_run_deinit(&sorter->spilled->unsorted);
}

void sorter_rewind(struct sorter *sorter) {
    if (!sorter->is_sorted)
        end_adding(sorter);
    sorter->next_key = 0;
    struct spilled_runs *s = sorter->spilled;
    if (!s)
        return;
    s->heap.count = 0;
    vec_each (run, &s->runs) {
        run->next = run->start;
        run->used = run->window.count = 0;
        if (fetch_head(s, run))
            *vec_add(&s->heap) = (struct sort_key){head_of(run)->key, run - s->runs.at};
    }
    for (size_t i = s->heap.count / 2; i > 0; i--)
        sift_down(s, i - 1);
}

const struct sorted_item *sorter_peek(const struct sorter *sorter) {
    const struct spilled_runs *s = sorter->spilled;
    const struct unsorted_run *run = &sorter->in_hand;
    if (s)
        return s->heap.count ? head_of(&s->runs.at[s->heap.at->place]) : NULL;
    return sorter->next_key < run->keys.count ? item_of(run, &run->keys.at[sorter->next_key])
                                              : NULL;
}

void sorter_pop(struct sorter *sorter) {
    struct spilled_runs *s = sorter->spilled;
    sorter->next_key++;
    if (!s)
        return;
    struct sorted_run *run = &s->runs.at[s->heap.at->place];
    run->used += footprint(head_of(run));
    if (fetch_head(s, run))
        s->heap.at->key = head_of(run)->key;
    else
        *s->heap.at = s->heap.at[--s->heap.count];
    sift_down(s, 0);
}

bool sorter_ok(const struct sorter *sorter, struct error *err) {
    return !sorter->spilled || spool_ok(&sorter->spilled->spool, err);
}

void sorter_clear(struct sorter *sorter) {
    struct spilled_runs *s = sorter->spilled;
    *sorter = (struct sorter){sorter->in_hand};
    sorter->in_hand.items.count = sorter->in_hand.keys.count = 0;
    if (!s)
        return;
    task_wait(&s->task);
    unsorted_run_deinit(&s->unsorted);
    vec_each (run, &s->runs)
        buffer_deinit(&run->window);
    vec_deinit(&s->runs);
    vec_deinit(&s->heap);
    spool_deinit(&s->spool);
    free(s);
}

void sorter_deinit(struct sorter *sorter) {
    sorter_clear(sorter);
    unsorted_run_deinit(&sorter->in_hand);
}
