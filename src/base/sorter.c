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

enum { MAX_DIGIT_BITS = 11, FEW_KEYS = 24 };

static void insertion_sort(struct sort_key *keys, size_t count) {
    for (size_t i = 1; i < count; i++) {
        struct sort_key moving = keys[i];
        size_t at = i;
        for (; at && keys[at - 1].key > moving.key; at--)
            keys[at] = keys[at - 1];
        keys[at] = moving;
    }
}

// By the highest digit first, so that keys which are nearly in order move little, and a stretch
// that is in order costs one look. Each level takes at least five bits, which bounds the recursion.
static void radix_sort(struct sort_key *keys, struct sort_key *spare, size_t count) {
    if (count <= FEW_KEYS)
        return insertion_sort(keys, count);
    int64_t min = INT64_MAX, max = INT64_MIN;
    bool is_in_order = true;
    for (size_t i = 0; i < count; i++) {
        is_in_order &= keys[i].key >= max;
        min = MIN(min, keys[i].key);
        max = MAX(max, keys[i].key);
    }
    if (is_in_order)
        return;
    int range_bits = 64 - __builtin_clzll((uint64_t)max - min);
    int digit_bits = MIN(64 - __builtin_clzll(count), MAX_DIGIT_BITS);
    unsigned shift = MAX(range_bits - digit_bits, 0), digits = 1u << digit_bits;
    uint32_t starts[(1 << MAX_DIGIT_BITS) + 1];
    memset(starts, 0, (digits + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[(((uint64_t)keys[i].key - min) >> shift) + 1]++;
    for (size_t digit = 1; digit < digits; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[starts[((uint64_t)keys[i].key - min) >> shift]++] = keys[i];
    memcpy(keys, spare, count * sizeof *keys);
    for (size_t digit = 0, start = 0; digit < digits; start = starts[digit++])
        if (starts[digit] - start > 1)
            radix_sort(keys + start, spare, starts[digit] - start);
}

static void sort_keys(struct unsorted_run *run) {
    size_t count = run->keys.count;
    vec_reserve(&run->keys, 2 * count + 1);
    radix_sort(run->keys.at, run->keys.at + count, count);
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
