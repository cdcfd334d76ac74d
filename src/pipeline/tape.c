#include "pipeline/tape.h"

#include "base/pieces.h"
#include "base/spool.h"
#include "base/workers.h"
#include "pipeline/packed_events.h"

#define BLOCK_SIZE (512 * KIB) // unpacked; worth a task, and fits in the CPU's cache

struct tape_spool {
    struct task task; // which packs `block` into the spool
    struct batch block;
    struct spool spool;
    VEC(uint64_t) block_ends;
};

// Adding.

static void pack_block(struct task *task) {
    struct tape_spool *s = (struct tape_spool *)task;
    size_t room = packed_batch_room(&s->block);
    char *start = spool_extend(&s->spool, room);
    spool_shorten(&s->spool, start + room - pack_batch(start, &s->block));
    *vec_add(&s->block_ends) = spool_size(&s->spool);
    batch_clear(&s->block);
}

static void hand_over_block(struct tape *tape) {
    struct tape_spool *s = tape->packed = tape->packed ?: NEW(struct tape_spool);
    task_wait(&s->task);
    batch_swap(&tape->block, &s->block);
    s->task.run = pack_block;
}

static NOINLINE void check_rare_event(struct tape *tape, const struct event *event) {
    if (event->kind == EVENT_COMPLETE)
        tape->broken |= PROMISE_TRACK_ORDER;
    if (event->kind == EVENT_FLOW || event->flags & EVENT_HAS_FLOWS)
        tape->broken |= PROMISE_NO_LINKS;
}

// Notes the promises that the events break, and copies their details. Those of neighbours mostly
// follow each other, and then go in one piece.
static void check_and_copy_details(struct tape *tape, const struct event *event,
                                   const struct event *end) {
    enum { RARE_KINDS = 1 << EVENT_COMPLETE | 1 << EVENT_FLOW };
    struct buffer *details = &tape->block.details;
    size_t ids_size =
        tape->broken & PROMISE_NO_LINKS ? SIZE_MAX : detail_footprint(sizeof(struct span_ids));
    uintptr_t start = (uintptr_t)event->details, next = start;
    for (; event < end; event++) {
        uint64_t *last = vec_slot(&tape->last_times, event->track),
                 ts = (uint64_t)event->ts - INT64_MIN;
        if (unlikely(ts < *last) && event->track && !event_shares_track(event))
            tape->broken |= PROMISE_TRACK_ORDER;
        if (likely(!(event->flags & EVENT_KEYED)))
            *last = ts;
        if (unlikely((RARE_KINDS >> event->kind & 1) | (event->flags & EVENT_HAS_FLOWS)))
            check_rare_event(tape, event);
        if (unlikely(event->details_size >= ids_size) && event_ids(event))
            tape->broken |= PROMISE_NO_LINKS;
        if (unlikely(((uintptr_t)event->details ^ next) & -(uintptr_t)(event->details_size != 0))) {
            buffer_add(details, (const void *)start, next - start);
            start = next = (uintptr_t)event->details;
        }
        next += event->details_size;
    }
    buffer_add(details, (const void *)start, next - start);
}

static void add_events(struct tape *tape, const struct event *events, size_t count) {
    struct batch *block = &tape->block;
    check_and_copy_details(tape, events, events + count);
    vec_reserve(&block->events, block->events.count + count);
    memcpy(block->events.at + block->events.count, events, count * sizeof *events);
    block->events.count += count;
    if (block->events.count * sizeof *events + block->details.count < BLOCK_SIZE)
        return;
    hand_over_block(tape);
    task_start(&tape->packed->task);
}

void tape_add(struct tape *tape, const struct batch *batch) {
    for (size_t done = 0; done < batch->events.count; done += BATCH_EVENTS)
        add_events(tape, batch->events.at + done, MIN(batch->events.count - done, BATCH_EVENTS));
}

static void end_adding(struct tape *tape) {
    hand_over_block(tape);
    if (tape->packed->block.events.count)
        pack_block(&tape->packed->task);
    spool_settle(&tape->packed->spool);
    batch_deinit(&tape->packed->block);
    batch_deinit(&tape->block);
}

void tape_deinit(struct tape *tape) {
    struct tape_spool *s = tape->packed;
    if (s) {
        task_wait(&s->task);
        batch_deinit(&s->block);
        spool_deinit(&s->spool);
        vec_deinit(&s->block_ends);
        free(s);
    }
    batch_deinit(&tape->block);
    vec_deinit(&tape->last_times);
    *tape = (struct tape){0};
}

// Playing.

struct tape_block {
    const struct spool *spool;
    uint64_t start, end;
    struct buffer packed;
    struct batch batch;
    struct error err;
};

struct player {
    struct reader reader;
    struct tape *tape;
    struct pieces blocks;
    size_t next;
};

static void unpack_block(void *piece) {
    struct tape_block *block = piece;
    size_t size = block->end - block->start;
    char *packed = buffer_room(&block->packed, size + PACKED_SLACK);
    batch_clear(&block->batch);
    if (spool_read_settled(block->spool, packed, size, block->start, &block->err))
        unpack_batch(packed, &block->batch);
}

static bool choose_block(void *player, void *piece) {
    struct player *p = player;
    struct tape_block *block = piece;
    if (p->next == p->tape->packed->block_ends.count)
        return false;
    block->spool = &p->tape->packed->spool;
    block->start = p->next ? p->tape->packed->block_ends.at[p->next - 1] : 0;
    block->end = p->tape->packed->block_ends.at[p->next++];
    return true;
}

static void tape_block_deinit(void *piece) {
    struct tape_block *block = piece;
    buffer_deinit(&block->packed);
    batch_deinit(&block->batch);
}

static bool player_read(struct reader *reader, struct batch *out, struct error *err) {
    struct player *p = (struct player *)reader;
    struct tape_block *block = pieces_next(&p->blocks);
    if (!block)
        return true;
    batch_swap(out, &block->batch);
    out->promises = (PROMISE_TRACK_ORDER | PROMISE_NO_LINKS) & ~p->tape->broken;
    return !block->err.failed || fail_as(err, &block->err);
}

static void player_close(struct reader *reader) {
    pieces_deinit(&((struct player *)reader)->blocks);
    free(reader);
}

struct reader *tape_play(struct tape *tape) {
    static const struct piece_steps STEPS = {sizeof(struct tape_block), choose_block, unpack_block,
                                             tape_block_deinit};
    struct player *p = NEW(struct player);
    *p = (struct player){{player_read, player_close}, tape, {&STEPS, p}};
    end_adding(tape);
    return &p->reader;
}
