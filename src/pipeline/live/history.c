#include "pipeline/live/history.h"

#include "model/gaps.h"
#include "pipeline/nest.h"
#include "pipeline/order.h"
#include "pipeline/packed_events.h"

#define BLOCK_SIZE (512 * KIB) // unpacked; it fits in the CPU's cache
enum { LEAST_BLOCKS = 8 };     // so that a small history lets go of only a part at a time
enum { KEPT_COUNTERS = 1 << 14 };

static const struct diagnostic COUNTERS_FORGOTTEN = {
    "counters_forgotten", SEVERITY_INFO,
    "counters that had been idle longest, whose last values were let go"};

// It never changes, so excerpts share it.
struct history_block {
    _Atomic size_t users;
    struct history_cut start;
    size_t size, unpacked_size;
    char packed[];
};

static size_t unpacked_size(const struct batch *batch) {
    return batch->events.count * sizeof(struct event) + batch->details.count;
}

static struct history_block *pack_tail(const struct history *history) {
    const struct batch *tail = &history->tail;
    struct history_block *block = reallocate(NULL, 1, sizeof *block + packed_batch_room(tail));
    size_t size = sizeof *block + (pack_batch(block->packed, tail) - block->packed) + PACKED_SLACK;
    *block = (struct history_block){1, history->tail_cut, size, unpacked_size(tail)};
    return reallocate(block, 1, size);
}

static void release(struct history_block *block) {
    if (--block->users == 0)
        free(block);
}

static void release_all(history_blocks *blocks) {
    vec_each (block, blocks)
        release(*block);
    vec_deinit(blocks);
}

// What still holds after a block.

typedef VEC(const struct event *) event_refs;

// Gives them from the last to the first.
static event_refs lasting_events(const struct batch *block, int64_t newest) {
    VEC(struct track_ahead {
        uint32_t ends; // that have yet to meet their begins
        bool has_value;
    })
    tracks = {0};
    event_refs lasting = {0};
    for (size_t i = block->events.count; i-- > 0;) {
        const struct event *event = &block->events.at[i];
        struct track_ahead *track = vec_slot(&tracks, event->track);
        bool is_value = event->kind == EVENT_COUNTER || event->kind == EVENT_SWITCH;
        bool lasts = event->kind == EVENT_COMPLETE ? add_clamped(event->ts, event->dur) > newest
                     : event->kind == EVENT_BEGIN  ? !track->ends
                                                   : is_value && !track->has_value;
        if (lasts)
            *vec_add(&lasting) = event;
        else if (!event_cuts_spans(event))
            track->ends += (event->kind == EVENT_END) - (event->kind == EVENT_BEGIN);
        track->has_value |= is_value;
    }
    vec_deinit(&tracks);
    return lasting;
}

// Keeping.

// The thread that a switch took off its CPU may have run on another since.
static void carry(struct batch *into, const struct event *event) {
    struct event *carried = batch_copy(into, event);
    if (event->kind == EVENT_SWITCH && event->thread)
        carried->outgoing = carried->subtype = 0;
}

static void forget_idle_counters(event_refs *lasting, struct diagnostics *diagnostics) {
    size_t kept = 0, counters = 0;
    vec_each (event, lasting)
        if ((*event)->kind != EVENT_COUNTER || ++counters <= KEPT_COUNTERS)
            lasting->at[kept++] = *event;
    diagnostics_count(diagnostics, &COUNTERS_FORGOTTEN, lasting->count - kept);
    lasting->count = kept;
}

static void start_next_block(struct history *history, struct catalog *catalog) {
    struct batch next = {0};
    event_refs lasting = lasting_events(&history->tail, history->range.end);
    if (catalog->live.is_swept)
        forget_idle_counters(&lasting, &catalog->diagnostics);
    while (lasting.count)
        carry(&next, lasting.at[--lasting.count]);
    vec_deinit(&lasting);
    batch_clear(&history->tail); // which keeps its memory
    vec_each (event, &next.events)
        if (batch_copy(&history->tail, event)->kind == EVENT_COMPLETE)
            history->last_irregular = history->events + 1;
    history->tail_cut = (struct history_cut){history->events, history->range.end, next.events.count,
                                             unpacked_size(&next)};
    batch_deinit(&next);
}

static void let_go_of_oldest(struct history *history) {
    history_blocks *blocks = &history->blocks;
    history->size -= blocks->at[0]->size;
    release(blocks->at[0]);
    memmove(blocks->at, blocks->at + 1, --blocks->count * sizeof(struct history_block *));
    amendments_forget(&history->amendments, blocks->at[0]->start.events);
}

static void end_block(struct history *history, struct catalog *catalog) {
    struct history_block *block = *vec_add(&history->blocks) = pack_tail(history);
    history->size += block->size;
    start_next_block(history, catalog);
    while (history->size > history->limit && history->blocks.count > 1)
        let_go_of_oldest(history);
}

// At least half of a block is new, however many spans are open.
static size_t size_of_full_tail(const struct history *history) {
    size_t carried = history->tail_cut.carried_size;
    return carried + MAX(carried, MIN(BLOCK_SIZE, history->limit / LEAST_BLOCKS));
}

static bool comes_late(struct history *history, const struct event *event) {
    uint64_t *last = vec_slot(&history->last_times, event->track),
             ts = (uint64_t)event->ts - INT64_MIN;
    bool is_late = ts < *last && event->track;
    *last = MAX(*last, ts);
    return is_late;
}

// A complete event is made one again. Other spans have all got their ends and their tracks.
static void keep(struct history *history, const struct event *event) {
    bool is_complete = event->flags & EVENT_WAS_COMPLETE && event->kind <= EVENT_END;
    bool is_late_edge = event_is_late_edge(event);
    if (unlikely(comes_late(history, event) || is_complete || is_late_edge))
        history->last_irregular = history->events + 1;
    if (is_complete && event->kind == EVENT_END)
        return;
    if (unlikely(
            is_late_edge)) // once in order, the spans that were paired across it are unfinished
        batch_cut_spans(&history->tail, event->track, event->ts);
    struct event *kept = batch_copy(&history->tail, event);
    if (event->kind == EVENT_BEGIN)
        kept->flags &= ~(EVENT_WAS_COMPLETE | EVENT_ENDLESS | EVENT_OVERLAPS);
    if (is_complete)
        kept->kind = EVENT_COMPLETE;
    if (unlikely(kept->subtype || kept->kind == EVENT_SWITCH))
        amendments_note(&history->amendments, &history->tail, history->tail_cut.events,
                        history->events);
}

void history_add(struct history *history, struct catalog *catalog, const struct batch *batch) {
    if (!history->events)
        history->range = NO_TIME_RANGE;
    vec_each (event, &batch->events) {
        if (unlikely(unpacked_size(&history->tail) >= size_of_full_tail(history)))
            end_block(history, catalog);
        keep(history, event);
        time_range_include(&history->range, event);
        history->events++;
    }
}

struct history_cut history_start(const struct history *history) {
    return history->blocks.count ? history->blocks.at[0]->start : history->tail_cut;
}

void history_mark(const struct history *history, struct marks *marks) {
    SCOPED(batch_deinit) struct batch unpacked = {0};
    vec_each (block, &history->blocks) {
        batch_clear(&unpacked);
        unpack_batch((*block)->packed, &unpacked);
        mark_events(marks, &unpacked, 0);
    }
    mark_events(marks, &history->tail, 0);
}

void history_deinit(struct history *history) {
    vec_deinit(&history->last_times);
    amendments_deinit(&history->amendments);
    release_all(&history->blocks);
    batch_deinit(&history->tail);
}

// Excerpts.

void excerpt_init(struct excerpt *excerpt, const struct history *history, int64_t from,
                  uint64_t most) {
    *excerpt = (struct excerpt){history->tail_cut, .newest = history->range.end};
    size_t first = history->blocks.count;
    for (uint64_t size = 0; first && excerpt->start.newest >= from && size < most;) {
        const struct history_block *block = history->blocks.at[--first];
        excerpt->start = block->start;
        size += block->unpacked_size;
    }
    excerpt->is_irregular = history->last_irregular > excerpt->start.events;
    for (size_t i = first; i < history->blocks.count; i++)
        (*vec_add(&excerpt->blocks) = history->blocks.at[i])->users++;
    vec_each (amendment, &history->amendments.list)
        if (amendment->number >= excerpt->start.events)
            *vec_add(&excerpt->amendments) = *amendment;
    if (history->events)
        *vec_add(&excerpt->blocks) = pack_tail(history);
}

void excerpt_deinit(struct excerpt *excerpt) {
    release_all(&excerpt->blocks);
    vec_deinit(&excerpt->amendments);
}

struct player {
    struct reader reader;
    const struct excerpt *excerpt;
    size_t next;
    struct amender amender;
};

static void end_open_spans(struct batch *last, int64_t newest) {
    SCOPED(batch_deinit) struct batch ends = {0};
    event_refs lasting = lasting_events(last, newest);
    vec_each (each, &lasting) {
        const struct event *begin = *each;
        if (begin->kind != EVENT_BEGIN)
            continue;
        struct event *end = batch_start(&ends, EVENT_END, newest);
        end->flags = STILL_OPEN;
        end->class = begin->class;
        end->track = begin->track;
        end->thread = begin->thread;
    }
    vec_deinit(&lasting);
    vec_each (end, &ends.events)
        batch_borrow(last, end);
}

static void drop_first_events(struct batch *batch, size_t count) {
    batch->events.count -= count;
    memmove(batch->events.at, batch->events.at + count, batch->events.count * sizeof(struct event));
}

static bool player_read(struct reader *reader, struct batch *out, struct error *err) {
    (void)err;
    struct player *p = (struct player *)reader;
    const history_blocks *blocks = &p->excerpt->blocks;
    if (p->next == blocks->count)
        return true;
    const struct history_block *block = blocks->at[p->next++];
    unpack_batch(block->packed, out);
    if (p->next == blocks->count)
        end_open_spans(out, p->excerpt->newest);
    if (p->next > 1)
        drop_first_events(out, block->start.carried);
    if (unlikely(p->excerpt->amendments.count))
        amender_apply(&p->amender, out);
    out->goes_on = true;
    return true;
}

static void player_close(struct reader *reader) {
    amender_deinit(&((struct player *)reader)->amender);
    free(reader);
}

struct reader *excerpt_play(const struct excerpt *excerpt, struct catalog *catalog) {
    struct player *p = NEW(struct player);
    *p = (struct player){{player_read, player_close}, excerpt};
    amender_init(&p->amender, &excerpt->amendments);
    if (!excerpt->is_irregular)
        return &p->reader;
    return nest_open(order_open(&p->reader, catalog, ORDER_BY_TRACK), catalog, LATE_MOVES);
}
