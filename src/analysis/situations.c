#include "analysis/situations.h"

#include <inttypes.h>

#include "analysis/program_call.h"
#include "model/sampled_event.h"
#include "store/spans.h"

// Names.

static uint32_t take_name(struct narrator *n) {
    uint32_t name = string_pool_intern(&n->names, buffer_text(&n->text));
    n->text.count = 0;
    return name;
}

static uint32_t copy_name(struct narrator *n, uint32_t string) {
    return string_pool_intern(&n->names, catalog_text(n->finder.store->catalog, string));
}

static uint32_t thread_name(struct narrator *n, uint32_t id) {
    uint32_t *name = vec_slot(&n->thread_names, id);
    if (*name)
        return *name;
    const struct thread *threads = n->finder.store->catalog->threads.at;
    uint32_t given = threads[thread_with_spans(&n->finder.threads, id)].name ?: threads[id].name;
    if (given)
        return *name = copy_name(n, given);
    buffer_printf(&n->text, "tid %" PRId64, threads[id].tid);
    return *name = take_name(n);
}

static uint32_t other_process_name(struct narrator *n, uint32_t thread, uint32_t waiter) {
    const struct catalog *catalog = n->finder.store->catalog;
    const struct process *own = &catalog->processes.at[catalog->threads.at[waiter].process],
                         *other = &catalog->processes.at[catalog->threads.at[thread].process];
    if (other->pid == own->pid || other->pid == 0)
        return 0;
    if (other->name)
        return copy_name(n, other->name);
    buffer_printf(&n->text, "pid %" PRId64, other->pid);
    return take_name(n);
}

static uint32_t call_name(struct narrator *n, uint32_t stack) {
    uint32_t *name = vec_slot(&n->call_names, stack);
    if (stack && !*name) {
        program_call_format(&n->text, n->finder.store->catalog, stack);
        *name = take_name(n);
    }
    return *name;
}

enum { SHOWN_SPANS = 3 };

// The innermost few, from `subject` down, or with no subject, from the top of the track.
static uint32_t span_names(struct narrator *n, uint32_t span, uint32_t subject) {
    const struct store *store = n->finder.store;
    uint32_t classes[SHOWN_SPANS] = {0}, count = 0;
    for (; span && span != subject && count < SHOWN_SPANS - 1; count++) {
        classes[count] = span_get(store, SPAN_CLASS, span);
        uint32_t around = span_get(store, SPAN_PARENT, span);
        span = !subject || around == subject ? around : span_cause(store, span) ?: around;
    }
    bool is_cut = span != subject;
    if (subject)
        classes[count++] = span_get(store, SPAN_CLASS, subject);
    uint64_t inner = pack_pair(classes[0], classes[1]),
             outer = pack_pair(classes[2], count << 2 | !subject << 1 | is_cut);
    uint32_t name = map_get(&n->span_names, inner, outer);
    if (name || count == 0)
        return name;
    for (uint32_t i = count; i-- > 0;) {
        if (is_cut && i + 1 + (subject != 0) == count)
            buffer_add_string(&n->text, "... > ");
        buffer_add_text(&n->text,
                        catalog_text(store->catalog, store->catalog->classes.at[classes[i]].name));
        buffer_add_string(&n->text, i ? " > " : "");
    }
    map_put(&n->span_names, inner, outer, name = take_name(n));
    return name;
}

static struct situation situation_in(struct narrator *n, uint32_t row) {
    const struct store *store = n->finder.store;
    enum thread_state state =
        row ? thread_state_get(store, THREAD_STATE_STATE, row) : STATE_UNKNOWN;
    if (!state_is_blocked(state))
        return (struct situation){.state = state_is_runnable(state) ? STATE_RUNNABLE : state};
    struct situation blocked = {
        .state = state, .call = call_name(n, thread_state_get(store, THREAD_STATE_STACK, row))};
    uint32_t reason = thread_state_get(store, THREAD_STATE_REASON, row);
    if (reason && thread_state_get(store, THREAD_STATE_WAIT, row) == WAIT_ON_OBJECT)
        blocked.object = copy_name(n, reason);
    else if (reason && !blocked.call)
        blocked.call = copy_name(n, reason);
    return blocked;
}

// Explanations.

static void explain(situation_list *out, struct situation situation, int64_t amount) {
    if (amount > 0)
        *vec_add(out) = (struct timed_situation){situation, amount};
}

static uint32_t next_cpu(const struct store *store, const struct path_piece *piece) {
    return piece->next ? thread_state_get(store, THREAD_STATE_CPU_TRACK, piece->next) : 0;
}

// Lists `waiting` once for each thread that had the CPU which it got next. Gives the time left
// over.
static int64_t list_rivals(struct narrator *n, const struct path_piece *piece,
                           struct situation waiting, situation_list *out) {
    const struct store *store = n->finder.store;
    uint32_t track = next_cpu(store, piece);
    int64_t end = add_clamped(piece->ts, piece->dur), left = piece->dur;
    if (!track || waiting.state != STATE_RUNNABLE)
        return left;
    struct row_list stays =
        states_between(store, index_find_key(&n->cpu_stays, track), piece->ts, end);
    for (; stays.at < stays.end; stays.at++) {
        int64_t from = MAX(thread_state_get(store, THREAD_STATE_TS, *stays.at), piece->ts);
        int64_t overlap = subtract_clamped(MIN(thread_state_end(store, *stays.at), end), from);
        overlap = MAX(MIN(overlap, left), 0);
        waiting.rival = thread_name(n, thread_state_get(store, THREAD_STATE_THREAD, *stays.at));
        explain(out, waiting, overlap);
        left -= overlap;
    }
    return left;
}

// So much is to be expected of a CPU that was idle, and needs no word.
enum { WAKING_A_CPU_NS = 200 * 1000 };

static void list_own_rivals(struct narrator *n, const struct path_piece *piece,
                            situation_list *out) {
    const struct situation waiting = {RIVAL_ON_CPU, STATE_RUNNABLE};
    int64_t left = list_rivals(n, piece, waiting, out);
    if (left > WAKING_A_CPU_NS && next_cpu(n->finder.store, piece))
        explain(out, waiting, left);
}

static void list_samples(struct narrator *n, const struct path_piece *piece, situation_list *out) {
    const struct store *store = n->finder.store;
    const struct table *samples = &store->tables[TABLE_PERF_SAMPLES];
    struct row_list rows =
        index_find_key(&n->samples, thread_state_get(store, THREAD_STATE_THREAD, piece->state));
    int64_t end = add_clamped(piece->ts, piece->dur);
    for (const uint32_t *row =
             row_list_search(rows, r, table_get(samples, SAMPLE_TS, r) < piece->ts);
         row < rows.end && table_get(samples, SAMPLE_TS, *row) < end; row++) {
        struct text event = catalog_text(store->catalog, table_get(samples, SAMPLE_NAME, *row));
        if (sampled_event_is_clock(event) || strstr(event.at, "cycles"))
            explain(out,
                    (struct situation){
                        SAMPLED_CALL, .call = call_name(n, table_get(samples, SAMPLE_STACK, *row))},
                    1);
    }
}

static void list_waker(struct narrator *n, const struct path_piece *piece, situation_list *out) {
    const struct store *store = n->finder.store;
    uint32_t waker = thread_state_get(store, THREAD_STATE_WAKER, piece->next);
    if (thread_state_get(store, THREAD_STATE_WAKEUP, piece->next) == WOKEN_BY_INTERRUPT)
        explain(out, (struct situation){ENDED_BY_INTERRUPT}, piece->dur);
    else if (waker)
        explain(out,
                (struct situation){ENDED_BY_THREAD, .thread = thread_name(n, waker),
                                   .process = other_process_name(n, waker, piece->thread)},
                piece->dur);
}

// Such a wait is often the time in a queue.
static uint32_t awaited_child(struct narrator *n, const struct path_piece *piece) {
    const struct store *store = n->finder.store;
    if (!piece->span || piece == vec_last(&n->finder.pieces) || !piece[1].span ||
        catalog_is_threads_own(store->catalog, span_get(store, SPAN_TRACK, piece->span)) ||
        span_cause(store, piece[1].span) != piece->span)
        return 0;
    return copy_name(n,
                     store->catalog->classes.at[span_get(store, SPAN_CLASS, piece[1].span)].name);
}

static struct situation narrate_own(struct narrator *n, uint32_t subject,
                                    const struct path_piece *piece, situation_list *out) {
    struct situation own = situation_in(n, piece->state);
    own.spans = span_names(n, piece->span, subject);
    own.child = awaited_child(n, piece);
    if (own.state == STATE_RUNNING)
        list_samples(n, piece, out);
    else if (own.state == STATE_RUNNABLE)
        list_own_rivals(n, piece, out);
    else if (state_is_blocked(own.state) && piece->next)
        list_waker(n, piece, out);
    return own;
}

struct situation narrate_piece(struct narrator *n, uint32_t subject, const struct path_piece *piece,
                               situation_list *out) {
    out->count = 0;
    if (!piece->waiter)
        return narrate_own(n, subject, piece, out);
    uint32_t waiter = thread_state_get(n->finder.store, THREAD_STATE_THREAD, piece->waiter);
    struct situation awaited = situation_in(n, piece->state), own = situation_in(n, piece->waiter);
    awaited.role = AWAITED_THREAD;
    awaited.thread = thread_name(n, piece->thread);
    awaited.process = other_process_name(n, piece->thread, waiter);
    awaited.spans = span_names(n, piece->span, 0);
    explain(out, awaited, list_rivals(n, piece, awaited, out));
    own.spans = span_names(n, thread_span_at(&n->finder.threads, waiter, piece->ts).span, subject);
    return own;
}

bool narrator_init(struct narrator *n, struct store *store, struct error *err) {
    return path_finder_init(&n->finder, store, err) &&
           index_column(&n->cpu_stays, &store->tables[TABLE_THREAD_STATES], THREAD_STATE_CPU_TRACK,
                        err) &&
           index_column(&n->samples, &store->tables[TABLE_PERF_SAMPLES], SAMPLE_THREAD, err);
}

void narrator_deinit(struct narrator *n) {
    path_finder_deinit(&n->finder);
    string_pool_deinit(&n->names);
    index_deinit(&n->cpu_stays);
    index_deinit(&n->samples);
    vec_deinit(&n->thread_names);
    vec_deinit(&n->call_names);
    map_deinit(&n->span_names);
    buffer_deinit(&n->text);
}
