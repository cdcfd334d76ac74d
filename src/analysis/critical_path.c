#include "analysis/critical_path.h"

#include "store/spans.h"

// A child often ends a little after it has handed over its result. One that goes on for more than
// this share of its time before was running beside the path, and was not waited for.
enum { OVERRUN_DIVISOR = 4 };

// The time from `start` to `end` that is still to be explained, by a thread's states or by a span's
// children. Both are taken from the end of `rows`.
struct path_walk {
    int64_t start, end;
    struct row_list rows;
    uint32_t thread;
    uint32_t span;         // 0 in a walk of states
    uint32_t next, waiter; // as in a piece
    // The piece of the thread that this one woke. It has the time that is not known of this one.
    struct path_piece wait;
};

static int64_t span_end(const struct store *store, uint32_t span) {
    return add_clamped(span_get(store, SPAN_TS, span), span_get(store, SPAN_DUR, span));
}

static bool is_too_long(const struct path_finder *f) {
    return f->pieces.count + f->stretches.count > f->max_pieces;
}

// Takes the time from `ts` on.
static void take_stretch(struct path_finder *f, int64_t ts, struct path_piece piece) {
    struct path_walk *walk = vec_last(&f->walks);
    piece.ts = MAX(ts, walk->start);
    piece.dur = subtract_clamped(walk->end, piece.ts);
    if (piece.dur <= 0)
        return;
    *vec_add(&f->stretches) = piece;
    walk->end = piece.ts;
}

// Threads.

static void push_thread(struct path_finder *f, struct path_walk walk) {
    walk.rows = thread_states_between(&f->threads, walk.thread, walk.start, walk.end);
    if (walk.rows.end != thread_states(&f->threads, walk.thread).end)
        walk.next = *walk.rows.end;
    f->is_walked.at[walk.thread] = true;
    *vec_add(&f->walks) = walk;
}

// A thread that is being walked is blocked all this time, so only a damaged trace has it as a
// waker.
static uint32_t waker_to_follow(const struct path_finder *f, const struct path_piece *piece) {
    const struct store *store = f->store;
    if (!piece->next || !state_is_blocked(piece_state(store, piece)) ||
        thread_state_get(store, THREAD_STATE_WAKEUP, piece->next) != WOKEN_BY_THREAD)
        return 0;
    uint32_t waker = thread_state_get(store, THREAD_STATE_WAKER, piece->next);
    return f->is_walked.at[waker] ? 0 : waker;
}

static void step_thread(struct path_finder *f) {
    const struct store *store = f->store;
    struct path_walk *walk = vec_last(&f->walks);
    struct path_piece unknown =
        walk->wait.thread ? walk->wait : (struct path_piece){.thread = walk->thread};
    if (walk->rows.at == walk->rows.end)
        return take_stretch(f, walk->start, unknown);
    uint32_t row = *--walk->rows.end;
    bool is_finished = thread_state_get(store, THREAD_STATE_DUR, row) >= 0;
    struct path_piece piece = {.thread = walk->thread,
                               .state = row,
                               .next = is_finished ? walk->next : 0,
                               .waiter = walk->waiter};
    walk->next = row;
    take_stretch(f, thread_state_end(store, row), unknown);
    int64_t start = MAX(thread_state_get(store, THREAD_STATE_TS, row), walk->start),
            end = walk->end;
    uint32_t waker = start < end ? waker_to_follow(f, &piece) : 0;
    if (!waker)
        return take_stretch(f, start, piece);
    walk->end = start;
    push_thread(f, (struct path_walk){start, end, .thread = waker, .waiter = piece.waiter ?: row,
                                      .wait = piece});
}

// Spans.

static int by_end(const void *store, uint32_t a, uint32_t b) {
    return COMPARE(span_end(store, a), span_end(store, b));
}

static void note_causes(void *finder, struct block_rows rows) {
    const struct path_finder *f = finder;
    span_causes(f->store, rows, (uint32_t *)f->causes.at + rows.first);
}

static bool index_children(struct path_finder *f, struct error *err) {
    const struct table *spans = &f->store->tables[TABLE_SPANS];
    if (!scratch_init(&f->causes, (spans->rows + (size_t)1) * sizeof(uint32_t), err))
        return false;
    table_each_block(spans, note_causes, f);
    return index_build(&f->children,
                       (struct index_order){NULL, by_end, f->store, .keys = f->causes.at},
                       spans->rows, err);
}

static bool has_states(const struct path_finder *f, uint32_t thread, int64_t start, int64_t end) {
    struct row_list rows = thread_states_between(&f->threads, thread, start, end);
    return rows.end - rows.at > 1 ||
           (rows.at != rows.end && (thread_state_end(f->store, *rows.at) > start));
}

static bool push_span(struct path_finder *f, uint32_t span, int64_t start, int64_t end,
                      struct error *err) {
    const struct catalog *catalog = f->store->catalog;
    uint32_t track = span_get(f->store, SPAN_TRACK, span);
    uint32_t thread = catalog->tracks.at[track].thread ?: span_get(f->store, SPAN_THREAD, span);
    if (catalog_is_threads_own(catalog, track) && has_states(f, thread, start, end)) {
        push_thread(f, (struct path_walk){start, end, .thread = thread});
        return true;
    }
    if (!f->children.rows && !index_children(f, err))
        return false;
    *vec_add(&f->walks) =
        (struct path_walk){start, end, index_find_key(&f->children, span), thread, span};
    return true;
}

static bool step_span(struct path_finder *f, struct error *err) {
    struct path_walk *walk = vec_last(&f->walks);
    struct path_piece own = {.thread = walk->thread, .span = walk->span};
    while (walk->rows.at != walk->rows.end &&
           span_end(f->store, walk->rows.end[-1]) > walk->start) {
        uint32_t child = *--walk->rows.end;
        int64_t start = MAX(span_get(f->store, SPAN_TS, child), walk->start);
        int64_t own_end = span_end(f->store, child), end = MIN(own_end, walk->end);
        if (start >= end ||
            subtract_clamped(own_end, end) > subtract_clamped(end, start) / OVERRUN_DIVISOR)
            continue;
        take_stretch(f, end, own);
        walk->end = start;
        return push_span(f, child, start, end, err);
    }
    take_stretch(f, walk->start, own);
    return true;
}

// Pieces.

static void add_piece(struct path_finder *f, struct path_piece piece) {
    struct path_piece *last = f->pieces.count ? vec_last(&f->pieces) : NULL;
    if (last && last->thread == piece.thread && last->span == piece.span &&
        last->state == piece.state && last->waiter == piece.waiter)
        last->dur = add_clamped(last->dur, piece.dur);
    else
        *vec_add(&f->pieces) = piece;
}

static void cut_by_span(struct path_finder *f, struct path_piece piece) {
    int64_t end = add_clamped(piece.ts, piece.dur);
    for (; piece.ts < end && !is_too_long(f); piece.ts += piece.dur) {
        struct open_until open = thread_span_at(&f->threads, piece.thread, piece.ts);
        piece.span = open.span;
        piece.dur = subtract_clamped(MIN(open.until, end), piece.ts);
        add_piece(f, piece);
    }
}

bool path_find(struct path_finder *f, uint32_t span, struct error *err) {
    f->pieces.count = f->stretches.count = f->walks.count = 0;
    if (!push_span(f, span, span_get(f->store, SPAN_TS, span), span_end(f->store, span), err))
        return false;
    while (f->walks.count) {
        const struct path_walk *walk = vec_last(&f->walks);
        if (walk->start >= walk->end || is_too_long(f)) {
            f->is_walked.at[walk->span ? 0 : walk->thread] = false;
            f->walks.count--;
        } else if (!walk->span) {
            step_thread(f);
        } else if (!step_span(f, err)) {
            return false;
        }
    }
    while (f->stretches.count && !is_too_long(f)) {
        struct path_piece stretch = f->stretches.at[--f->stretches.count];
        (stretch.span ? add_piece : cut_by_span)(f, stretch);
    }
    return !is_too_long(f) || fail(err, "the path has more than %zu pieces", f->max_pieces);
}

bool path_finder_init(struct path_finder *f, struct store *store, struct error *err) {
    *f = (struct path_finder){store, .max_pieces = SIZE_MAX};
    (void)vec_slot(&f->is_walked, store->catalog->threads.count);
    return store_link_spans(store, err) && thread_index_init(&f->threads, store, err);
}

void path_finder_deinit(struct path_finder *f) {
    thread_index_deinit(&f->threads);
    scratch_deinit(&f->causes);
    index_deinit(&f->children);
    vec_deinit(&f->pieces);
    vec_deinit(&f->walks);
    vec_deinit(&f->stretches);
    vec_deinit(&f->is_walked);
    *f = (struct path_finder){0};
}
