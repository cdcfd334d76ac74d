// Call chains as the catalog's stacks. Most have been seen before, or all but their innermost
// frames have. So a cache has each stack and all the outer parts of it, and needs no claim on the
// catalog.
#include "formats/perf/decoder.h"
#include "model/profile_losses.h"

enum { CACHE_BITS = 18 };
enum { USUAL_LBR_DEPTH = 32 }; // since Skylake

// Two hashes together are taken for a frame and all those outside it.
struct stack_hash {
    uint64_t first, second;
};

struct cached_stack {
    uint64_t first;
    uint32_t second, stack;
};

struct raw_frame {
    uint64_t address;
    const struct address_space *space;
    bool is_return_address;
    struct stack_hash hash;
};

// Listing a sample's frames, innermost first.

static void add_frame(struct perf_decoder *d, const struct address_space *space, uint64_t address,
                      bool is_return_address) {
    struct raw_frame *frame = vec_add(&d->frames);
    frame->address = address;
    frame->space = space;
    frame->is_return_address = is_return_address;
}

// The first address after a mark is where that context was interrupted.
static void add_chain(struct perf_decoder *d, const struct perf_process *process, struct text chain,
                      const struct address_space *space) {
    static const struct address_space UNKNOWN;
    bool is_first = true;
    for (size_t at = 0; at < chain.size; at += sizeof(uint64_t)) {
        uint64_t address = load_unsigned(chain.at + at, sizeof address, d->is_big_endian);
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

// The frames from `first` on are the user's part of a call chain, which these replace.
static NOINLINE void add_unwound(struct perf_decoder *d, const struct perf_process *process,
                                 const struct perf_user_state *user, size_t first) {
    struct diagnostics *diagnostics = &d->catalog->diagnostics;
    struct thread_copy thread;
    if (!perf_thread_copy(d, user, &thread))
        return diagnostics_count(diagnostics, &STACKS_NOT_UNWOUND, first == d->frames.count);
    d->chained.count = d->unwound.count = 0;
    for (size_t i = first + 1; i < d->frames.count; i++) // the first is no return address
        *vec_add(&d->chained) = d->frames.at[i].address;
    struct unwinder *unwinder = d->request.unwinder;
    if (!unwinder->unwind(unwinder, &d->request, &process->space, &thread, &d->chained,
                          &d->unwound))
        diagnostics_count(diagnostics,
                          first && d->unwound.count <= 1 ? &STACKS_OUT_OF_REACH : &STACKS_CUT_SHORT,
                          1);
    d->frames.count = first;
    vec_each (frame, &d->unwound)
        add_frame(d, &process->space, frame->address, frame->is_return_address);
}

// The same from the LBR, whose addresses are those of the calls themselves. perf starts with where
// the last call went; the sampled address is kept here, since it has the line, and is right after a
// tail call.
static NOINLINE void add_calls(struct perf_decoder *d, const struct perf_process *process,
                               struct text calls, size_t first) {
    const size_t size = sizeof(struct perf_branch_entry);
    if (first == d->frames.count) // as in a kernel thread; the calls are then another's
        return;
    d->frames.count = first + 1;
    for (size_t at = offsetof(struct perf_branch_entry, from); at < calls.size; at += size)
        add_frame(d, &process->space,
                  load_unsigned(calls.at + at, sizeof(uint64_t), d->is_big_endian), false);
    diagnostics_count(&d->catalog->diagnostics, &STACKS_CUT_SHORT,
                      calls.size / size >= (d->most_branches ?: USUAL_LBR_DEPTH));
}

static size_t first_of_user(const struct perf_decoder *d, const struct perf_process *process) {
    size_t first = d->frames.count;
    while (first && d->frames.at[first - 1].space == &process->space)
        first--;
    return first;
}

static void list_frames(struct perf_decoder *d, const struct perf_process *process,
                        const struct perf_sample *sample, enum cpu_mode mode) {
    const struct address_space *space = mode == MODE_KERNEL ? &d->kernel : &process->space;
    d->frames.count = 0;
    add_chain(d, process, sample->chain, space);
    if (sample->user.abi)
        add_unwound(d, process, &sample->user, first_of_user(d, process));
    if (d->frames.count == 0 && sample->ip)
        add_frame(d, space, sample->ip, false);
    if (unlikely(sample->calls.size) && !sample->user.abi)
        add_calls(d, process, sample->calls, first_of_user(d, process));
}

// Finding their stack.

static void hash_frames(struct perf_decoder *d, const struct perf_process *process) {
    struct stack_hash hash = {hash_word(process->version), hash_word(~d->kernel_version)};
    for (size_t i = d->frames.count; i > 0; i--) {
        struct raw_frame *frame = &d->frames.at[i - 1];
        uint64_t kind = (frame->space == &process->space) + 2 * frame->is_return_address +
                        4 * (frame->space == &d->kernel);
        hash.first = (hash.first << 29 | hash.first >> 35) ^ frame->address;
        hash.first = hash.first * UINT64_C(0xd6e8feb86659fd93) + kind;
        hash.second = (hash.second ^ hash.second >> 32 ^ hash.first) * UINT64_C(0x9e3779b97f4a7c15);
        frame->hash = hash;
    }
}

static struct cached_stack *place_of(const struct perf_decoder *d, struct stack_hash hash) {
    return &d->stacks[hash.second >> (64 - CACHE_BITS)];
}

static uint32_t find_cached(const struct perf_decoder *d, struct stack_hash hash) {
    const struct cached_stack *cached = place_of(d, hash);
    return cached->first == hash.first && cached->second == (uint32_t)hash.second ? cached->stack
                                                                                  : 0;
}

static NOINLINE uint32_t add_call(struct perf_decoder *d, uint32_t caller,
                                  const struct raw_frame *raw) {
    uint32_t frame =
        address_space_frame(raw->space, d->catalog, raw->address, raw->is_return_address);
    uint32_t stack = catalog_callsite(d->catalog, caller, frame);
    *place_of(d, raw->hash) = (struct cached_stack){raw->hash.first, raw->hash.second, stack};
    return stack;
}

uint32_t perf_stack(struct perf_decoder *d, const struct perf_process *process,
                    const struct perf_sample *sample, enum cpu_mode mode) {
    if (unlikely(!d->stacks))
        d->stacks = allocate_zeroed(sizeof *d->stacks << CACHE_BITS);
    list_frames(d, process, sample, mode);
    hash_frames(d, process);
    uint32_t stack = 0;
    size_t unknown = 0;
    while (unknown < d->frames.count && !(stack = find_cached(d, d->frames.at[unknown].hash)))
        unknown++;
    while (unknown > 0)
        stack = add_call(d, stack, &d->frames.at[--unknown]);
    return stack;
}
