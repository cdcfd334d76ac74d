// Call chains as the catalog's stacks. Most have been seen before, and a cache finds those with one
// look-up and no claim on the catalog.
#include "formats/perf/decoder.h"

static const struct anomaly
    SHORT_STACKS =
        {"stacks_cut_short", SEVERITY_INFO,
         "stacks whose outer frames are missing, for want of a binary or of enough stack"},
    FOREIGN_STACKS = {"stacks_not_unwound", SEVERITY_DATA_LOSS,
                      "copies of the stack from a processor that weft cannot unwind"};

enum { CACHED_STACKS = 1 << 15 };

// Two hashes together are taken for the chain itself.
struct cached_stack {
    uint64_t first, second;
    uint32_t stack;
};

static void hash_in(struct cached_stack *key, uint64_t word) {
    key->first = hash_word(key->first + word);
    key->second = (key->second << 7 | key->second >> 57) + key->first;
}

static void add_frame(struct perf_decoder *d, const struct address_space *space, uint64_t address,
                      bool is_return_address) {
    const struct region *region = address_space_find(space, address - is_return_address);
    uint32_t mapping = region ? region->mapping : catalog_unknown_mapping(d->catalog);
    uint64_t rel_pc = region ? address - region->bias : address;
    *vec_add(&d->frames) = is_return_address ? catalog_return_frame(d->catalog, mapping, rel_pc)
                                             : catalog_frame(d->catalog, mapping, rel_pc, 0);
}

// The first address after a mark is where that context was interrupted.
static void add_chain(struct perf_decoder *d, const struct perf_process *process, struct text chain,
                      const struct address_space *space) {
    static const struct address_space UNKNOWN;
    bool is_first = true;
    for (struct perf_cursor c = perf_cursor_over(d, chain); cursor_left(&c.bytes);) {
        uint64_t address = perf_u64(&c);
        bool is_mark = address >= (uint64_t)PERF_CONTEXT_MAX;
        if (is_mark)
            space = address == (uint64_t)PERF_CONTEXT_KERNEL ? &d->kernel
                    : address == (uint64_t)PERF_CONTEXT_USER ? &process->space
                                                             : &UNKNOWN;
        else if (address)
            add_frame(d, space, address, !is_first);
        is_first = is_mark;
    }
}

static NOINLINE void unwind(struct perf_decoder *d, const struct perf_process *process,
                            const struct perf_user_state *user) {
    struct unwinder *unwinder = d->request.unwinder;
    struct thread_copy thread;
    if (perf_thread_copy(d, user, &thread))
        d->short_stacks +=
            !unwinder->unwind(unwinder, &d->request, &process->space, &thread, &d->unwound);
    else
        d->foreign_stacks++;
}

// The user's frames may be in the chain too, in which case that is all that counts.
static bool has_user_frames(const struct perf_decoder *d, struct text chain) {
    for (struct perf_cursor c = perf_cursor_over(d, chain); cursor_left(&c.bytes);)
        if (perf_u64(&c) == (uint64_t)PERF_CONTEXT_USER)
            return cursor_left(&c.bytes);
    return false;
}

static NOINLINE uint32_t find_stack(struct perf_decoder *d, const struct perf_process *process,
                                    const struct perf_sample *sample, enum cpu_mode mode) {
    const struct address_space *space = mode == MODE_KERNEL ? &d->kernel : &process->space;
    claim_catalog(&d->request);
    d->frames.count = 0;
    add_chain(d, process, sample->chain, space);
    vec_each (frame, &d->unwound)
        add_frame(d, &process->space, frame->address, frame->is_return_address);
    if (d->frames.count == 0 && sample->ip)
        add_frame(d, space, sample->ip, false);
    uint32_t stack = 0;
    for (size_t i = d->frames.count; i > 0; i--)
        stack = catalog_callsite(d->catalog, stack, d->frames.at[i - 1]);
    return stack;
}

uint32_t perf_stack(struct perf_decoder *d, const struct perf_process *process,
                    const struct perf_sample *sample, enum cpu_mode mode) {
    struct cached_stack key = {hash_word(process->version * CPU_MODES + mode), ~d->kernel_version};
    hash_in(&key, sample->ip);
    for (size_t at = 0; at < sample->chain.size; at += sizeof(uint64_t))
        hash_in(&key, load_le64(sample->chain.at + at));
    d->unwound.count = 0;
    if (sample->user.abi && !has_user_frames(d, sample->chain))
        unwind(d, process, &sample->user);
    vec_each (frame, &d->unwound)
        hash_in(&key, frame->address);
    if (unlikely(!d->stacks))
        d->stacks = allocate_zeroed(CACHED_STACKS * sizeof *d->stacks);
    struct cached_stack *cached = &d->stacks[key.first % CACHED_STACKS];
    if (unlikely(cached->first != key.first || cached->second != key.second)) {
        key.stack = find_stack(d, process, sample, mode);
        *cached = key;
    }
    return cached->stack;
}

void perf_count_unwinding(struct perf_decoder *d) {
    journal_count(&d->catalog->journal, &SHORT_STACKS, d->short_stacks);
    journal_count(&d->catalog->journal, &FOREIGN_STACKS, d->foreign_stacks);
    d->short_stacks = d->foreign_stacks = 0;
}
