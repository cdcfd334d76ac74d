#include "libweft-heap/profiler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libweft-heap/ledger.h"
#include "libweft-heap/modules.h"
#include "libweft-heap/sampling.h"
#include "libweft-heap/unwind.h"
#include "libweft/clock.h"
#include "libweft/part_client.h"
#include "libweft/text.h"
#include "libweft/thread_mark.h"

// A forked child gets all of this zeroed: no blocks, no part, and no lock that is held.
static struct profiler {
    _Atomic enum { UNSTARTED, RECORDING, FAILED } state;
    pid_t pid;
    atomic_uint execs; // that threads are in
    struct unwinder unwinder;
    struct lookup stacks; // by their hash, whose 64 bits stand for the frames
    struct modules modules;
    struct blocks blocks;

    _Alignas(CACHE_LINE) struct spin_lock lock; // for these, and to change stacks and modules
    struct ledger ledger;
    struct part part;
    uint64_t stack_count;
} * profiler;

static char folder[PATH_MAX];
static THREAD_LOCAL struct clock thread_clock;

// ---- Starting ----

bool profiler_configure(void) {
    const char *path = secure_getenv(HEAP_FOLDER_VARIABLE);
    const char *interval = secure_getenv(HEAP_INTERVAL_VARIABLE);
    if (!path || *path != '/' || !text_copy(folder, sizeof folder, path) ||
        !(profiler = weft_map(sizeof *profiler)))
        return false;
    GUARD(LOCK_NONE);
    // Unlike a handler, this holds for _Fork and clone too, and before other handlers allocate.
    madvise(profiler, sizeof *profiler, MADV_WIPEONFORK);
    weft_clock_choose();
    weft_part_client_init();
    weft_thread_mark_init();
    sampling_interval = interval ? strtoull(interval, NULL, 10) : 0;
    return true;
}

void profiler_start(void) {
    HOLD(&profiler->lock);
    if (profiler->state != UNSTARTED)
        return;
    profiler->pid = getpid();
    int error = part_create(&profiler->part, folder);
    if (error && error != ENOENT) // a daemon's children may outlive the recording
        WARN("cannot record the heap in ", folder, ": ", weft_error_text(error));
    profiler->state = error ? FAILED : RECORDING;
}

void profiler_note_unseen(const char *function) {
    HOLD(&profiler->lock);
    if (!function || profiler->state != RECORDING)
        return;
    struct heap_unseen *record = part_start_record(&profiler->part, HEAP_UNSEEN, sizeof *record);
    if (!record)
        return;
    text_copy(record->function, sizeof record->function, function);
    part_finish_record(&profiler->part);
}

void profiler_after_fork(void) {
    if (profiler->pid != getpid())
        weft_detach(profiler, sizeof *profiler);
    madvise(profiler, sizeof *profiler, MADV_WIPEONFORK);
    weft_clock_after_fork();
    sampling_restart();
}

// ---- Exec ----

// A child of vfork shares this memory, but its exec leaves the heap as it is.
static bool owns_heap(void) {
    return profiler->state == RECORDING && profiler->pid == getpid();
}

static void set_exec_time(uint64_t time) {
    __atomic_store_n(&profiler->part.header->exec_time, time, __ATOMIC_SEQ_CST);
}

void profiler_before_exec(void) {
    if (!owns_heap())
        return;
    profiler->execs++;
    set_exec_time(weft_kernel_time(CLOCK_BOOTTIME));
}

void profiler_after_exec(void) {
    if (owns_heap() && --profiler->execs == 0)
        set_exec_time(0);
}

// ---- Stacks ----

static COLD struct heap_stack *add_stack(const struct backtrace *trace) {
    HOLD(&profiler->lock);
    struct heap_stack *stack = (struct heap_stack *)lookup_get(&profiler->stacks, trace->hash);
    if (stack)
        return stack;
    for (size_t i = 0; i < trace->depth; i++)
        modules_note(&profiler->modules, &profiler->part, trace->frames[i] - 1);
    size_t size = trace->depth * sizeof *trace->frames;
    stack = part_start_record(&profiler->part, HEAP_STACK, sizeof *stack + size);
    if (!stack)
        return NULL;
    stack->number = profiler->stack_count++;
    memcpy(stack->frames, trace->frames, size);
    part_finish_record(&profiler->part);
    profiler->part.header->cut += trace->is_cut;
    lookup_put(&profiler->stacks, trace->hash, (uintptr_t)stack);
    return stack;
}

static struct heap_stack *current_stack(void) {
    struct backtrace trace;
    unwind(&profiler->unwinder, &trace);
    return (struct heap_stack *)lookup_get(&profiler->stacks, trace.hash) ?: add_stack(&trace);
}

static bool is_stack_in(struct address_range range, uint64_t hash, uint64_t record) {
    (void)hash;
    const struct heap_stack *stack = (const struct heap_stack *)record;
    const uint64_t *end = (const uint64_t *)record + stack->head.words;
    for (const uint64_t *frame = stack->frames; frame < end; frame++)
        if (range_has(range, *frame))
            return true;
    return false;
}

// Other code may come to its addresses.
static COLD void forget_module(uintptr_t link_map) {
    HOLD(&profiler->lock);
    struct address_range range = modules_remove(&profiler->modules, link_map);
    lookup_forget(&profiler->stacks, range, is_stack_in);
    unwinder_forget(&profiler->unwinder, range);
}

// ---- Blocks ----

static void enter(struct block block, enum change change) {
    heap_amount amount = sampling_weight(block.size);
    uint64_t now = clock_read(&thread_clock);
    HOLD(&profiler->lock);
    ledger_enter(&profiler->ledger, &profiler->part, block.stack, change, amount, now);
}

static bool keep(struct block block) {
    if (!block.stack || !blocks_swap(&profiler->blocks, &block)) {
        __atomic_fetch_add(&profiler->part.header->dropped, 1, __ATOMIC_RELAXED);
        return false;
    }
    profiler_freed(block); // one whose free went unseen, as in a signal handler
    return true;
}

void profiler_allocated(void *address, size_t size) {
    if (profiler->state == UNSTARTED)
        profiler_start();
    if (profiler->state != RECORDING)
        return;
    struct block block = {(uintptr_t)address, size, current_stack()};
    if (!keep(block))
        return;
    sampling_watch(block.address);
    enter(block, CHANGE_ALLOCATED);
}

struct block profiler_take(void *address) {
    if (modules_have(&profiler->modules, (uintptr_t)address))
        forget_module((uintptr_t)address);
    return blocks_take(&profiler->blocks, (uintptr_t)address);
}

void profiler_freed(struct block block) {
    if (!block.address)
        return;
    sampling_unwatch(block.address);
    enter(block, CHANGE_FREED);
}

void profiler_put_back(struct block block) {
    if (block.address)
        keep(block);
}
