#include "formats/ctf/merge.h"

#include "base/workers.h"

enum { MERGED_EVENTS = 2048 }; // in a batch: worth a task
enum { PREFETCHED_EVENTS = 4 };
#define MAX_DETAILS (512 * KIB) // that a batch borrows, and so keeps from being used again

typedef VEC(struct ctf_run *) run_list;

struct ctf_merge {
    struct task task;
    bool runs_ahead, is_live;
    struct diagnostics *diagnostics, told; // the second counts what the first has had of `found`

    // The rest is the task's while that is started.
    VEC(struct stream_feed) feeds;
    VEC(struct contender) tree; // binary, from 1
    size_t leaves, batch_events, waiting_feeds;
    struct batch merged;
    struct diagnostics found;
    uint64_t bytes_done;
    // Runs that were used up for this batch, for the one that the reader has, and before that.
    run_list ending, lent, unused;
};

// Feeds.

struct stream_feed {
    struct task task;
    struct ctf_stream *stream; // with its run, the task's while that is started
    size_t run_events;
    bool runs_ahead;

    struct ctf_run *run;             // being merged; NULL at the end
    const struct event *next, *stop; // of its events; the second is at its next note, or its end
    size_t notes_done;
    uint64_t bytes_done;

    struct ctf_note *restart; // at which it waits for the trace's other streams, with no `next`
    int64_t delay;            // that it has been given to stay with them
    VEC(struct lost_range) open_losses; // which end at its next event
};

static void decode_run(struct task *task) {
    struct stream_feed *feed = (struct stream_feed *)task;
    ctf_run_clear(feed->stream->run);
    ctf_stream_decode(feed->stream, feed->run_events);
}

static void order_run(struct ctf_merge *m, struct stream_feed *feed) {
    feed->stream->run = m->unused.count ? m->unused.at[--m->unused.count] : NEW(struct ctf_run);
    if (feed->runs_ahead)
        task_start(&feed->task);
}

static void take_run(struct ctf_merge *m, struct stream_feed *feed) {
    struct ctf_stream *s = feed->stream;
    if (feed->runs_ahead)
        task_wait(&feed->task);
    else if (s->run)
        decode_run(&feed->task);
    if (feed->run)
        *(feed->run->batch.events.count ? vec_add(&m->ending) : vec_add(&m->unused)) = feed->run;
    feed->run = s->run;
    feed->next = feed->run ? feed->run->batch.events.at : NULL;
    feed->notes_done = 0;
    if (feed->run && feed->delay)
        ctf_run_delay(feed->run, 0, 0, feed->delay);
    m->bytes_done += ctf_stream_position(s) - feed->bytes_done;
    feed->bytes_done = ctf_stream_position(s);
    s->run = NULL;
    if (s->step != STEP_ENDED && feed->run && (feed->run->batch.events.count || !ctf_is_starved(s)))
        order_run(m, feed);
}

static void end_open_losses(struct ctf_merge *m, struct stream_feed *feed) {
    vec_each (range, &feed->open_losses) {
        range->end = MAX(range->end, feed->next ? feed->next->ts : INT64_MIN);
        if (range->end != INT64_MIN)
            diagnostics_mark(&m->found, *range);
    }
    feed->open_losses.count = 0;
}

// Goes on to the next event, and publishes the notes before it. Gives whether one of those cancels
// the event that was taken last.
static bool pass_notes(struct ctf_merge *m, struct stream_feed *feed) {
    bool cancels = false;
    for (; feed->run; take_run(m, feed)) {
        const struct ctf_run *run = feed->run;
        size_t place = feed->next ? feed->next - run->batch.events.at : 0,
               stop = run->batch.events.count;
        for (; feed->notes_done < run->notes.count; feed->notes_done++) {
            struct ctf_note *note = &run->notes.at[feed->notes_done];
            if (note->place > place) {
                stop = note->place;
                break;
            }
            if (note->is_shared) {
                feed->restart = note;
                feed->next = NULL;
                m->waiting_feeds++;
                return cancels;
            }
            cancels |= note->cancels_event;
            if (note->lacks_end)
                *vec_add(&feed->open_losses) = note->what;
            else
                ctf_note_publish(note, &m->found);
        }
        if (stop > place) {
            feed->stop = run->batch.events.at + stop;
            break;
        }
    }
    end_open_losses(m, feed);
    return cancels;
}

// Runs are long enough to be worth a task, and short enough to stay in the CPU's cache. A task must
// not wait for a pipe.
static struct stream_feed feed_of(struct ctf_stream *stream, size_t streams) {
    enum { MIN_RUN = 256, MAX_RUN = 4096, ALL_RUNS = 16384 };
    unsigned jobs = workers_jobs();
    if (jobs == 1 || ctf_stream_has_pipe(stream))
        return (struct stream_feed){{decode_run}, stream, MIN_RUN};
    size_t run_events = MIN(MAX(ALL_RUNS / streams, MIN_RUN), MAX_RUN);
    size_t shares = ctf_split_allow(&stream->split, (jobs - 1) / streams); // one is the reader
    return (struct stream_feed){{decode_run}, stream, shares * run_events, .runs_ahead = true};
}

// The streams play a tournament, in which each node of a binary tree has the winner of those below.
// The next event then needs one match for each round, with no branch to mispredict.

struct contender {
    int64_t ts; // ENDED if there is no event
    size_t stream;
};

#define ENDED INT64_MAX

static inline struct contender contender_of(const struct stream_feed *feed, size_t stream) {
    return (struct contender){feed->next ? MIN(feed->next->ts, ENDED - 1) : ENDED, stream};
}

// Puts the contender in its leaf, and gives the new winner. The left of two wins a tie.
static ALWAYS_INLINE struct contender play(struct contender *tree, size_t leaves,
                                           struct contender best) {
    for (size_t node = leaves + best.stream; node > 1; node /= 2) {
        tree[node] = best;
        struct contender other = tree[node ^ 1];
        size_t other_wins = -(size_t)(other.ts - (int64_t)(node & 1) < best.ts);
        best.stream ^= (best.stream ^ other.stream) & other_wins;
        best.ts = MIN(best.ts, other.ts);
    }
    return best;
}

static void play_first_round(struct ctf_merge *m) {
    m->tree.count = 0;
    for (m->leaves = 1; m->leaves < m->feeds.count;)
        m->leaves *= 2;
    while (m->tree.count < 2 * m->leaves)
        *vec_add(&m->tree) = (struct contender){ENDED};
    vec_each (feed, &m->feeds)
        m->tree.at[1] = play(m->tree.at, m->leaves, contender_of(feed, feed - m->feeds.at));
}

static void start_feeds(struct ctf_merge *m) {
    vec_each (feed, &m->feeds)
        order_run(m, feed);
    vec_each (feed, &m->feeds) {
        take_run(m, feed);
        pass_notes(m, feed);
    }
    play_first_round(m);
}

// Restarts. The streams of a trace have one clock, but each sees its restart after another last
// event. So they wait for each other, and go on from one new origin.

#define each_sibling(sibling, m, feed)                                                             \
    vec_each (sibling, &(m)->feeds)                                                                \
        if ((sibling)->stream->source == (feed)->stream->source)

static void resume(struct ctf_merge *m, struct stream_feed *feed, int64_t delay) {
    struct ctf_note *note = feed->restart;
    ctf_run_delay(feed->run, note->place, feed->notes_done + 1, delay);
    feed->delay = add_clamped(feed->delay, delay);
    feed->next = feed->run->batch.events.at + note->place;
    feed->restart = NULL;
    note->is_shared = false;
    m->waiting_feeds--;
    pass_notes(m, feed);
    play(m->tree.at, m->leaves, contender_of(feed, feed - m->feeds.at));
}

static void resume_if_all_wait(struct ctf_merge *m, const struct stream_feed *feed) {
    int64_t last = INT64_MIN, least_uptime = INT64_MAX;
    size_t waiting = 0;
    each_sibling(sibling, m, feed) {
        if (sibling->next)
            return;
        if (!sibling->restart)
            continue;
        last = MAX(last, sibling->restart->what.start);
        least_uptime = MIN(least_uptime, sibling->restart->uptime);
        waiting++;
    }
    each_sibling(sibling, m, feed) {
        struct ctf_note *note = sibling->restart;
        if (!note)
            continue;
        int64_t own = note->what.end;
        if (waiting > 1) {
            note->what.start = last;
            note->what.end = add_clamped(last, 1);
        }
        resume(m, sibling,
               subtract_clamped(add_clamped(note->what.end, note->uptime - least_uptime), own));
    }
}

// Gives what pass_notes does.
static NOINLINE bool pass_stop(struct ctf_merge *m, struct stream_feed *feed) {
    bool cancels = pass_notes(m, feed);
    if (m->waiting_feeds && !feed->next)
        resume_if_all_wait(m, feed);
    return cancels;
}

// Batches.

static void merge_batch(struct task *task) {
    struct ctf_merge *m = (struct ctf_merge *)task;
    vec_reserve(&m->merged.events, m->batch_events);
    struct event *to = m->merged.events.at, *end = to + m->batch_events;
    struct stream_feed *feeds = m->feeds.at;
    struct contender *tree = m->tree.at, winner = tree[1];
    const size_t leaves = m->leaves;
    for (size_t details = 0; winner.ts != ENDED && to < end && details < MAX_DETAILS;) {
        struct stream_feed *feed = &feeds[winner.stream];
        const struct event *next = feed->next++;
        __builtin_prefetch(next + PREFETCHED_EVENTS);
        details += next->details_size;
        *to++ = *next;
        if (unlikely(next + 1 == feed->stop))
            to -= pass_stop(m, feed);
        winner = play(tree, leaves, contender_of(feed, winner.stream));
    }
    tree[1] = winner;
    m->merged.events.count = to - m->merged.events.at;
}

static void tell_diagnostics(struct ctf_merge *m) {
    vec_each (tally, &m->found.tallies) {
        uint64_t more = tally->count - diagnostics_count_of(&m->told, tally->diagnostic);
        diagnostics_count(m->diagnostics, tally->diagnostic, more);
        diagnostics_count(&m->told, tally->diagnostic, more);
    }
    vec_each (message, &m->found.messages)
        *vec_add(&m->diagnostics->messages) = *message;
    vec_each (range, &m->found.lost_ranges)
        diagnostics_mark(m->diagnostics, *range);
    m->found.messages.count = m->found.lost_ranges.count = 0;
}

static void move_runs(run_list *to, run_list *from) {
    while (from->count)
        *vec_add(to) = from->at[--from->count];
}

struct ctf_merge *ctf_merge_open(struct ctf_stream *streams, size_t count,
                                 struct diagnostics *diagnostics) {
    struct ctf_merge *m = NEW(struct ctf_merge);
    *m = (struct ctf_merge){{merge_batch, .waits = true}, .diagnostics = diagnostics};
    m->found.keeps_all_ranges = diagnostics->keeps_all_ranges;
    bool has_pipe = false;
    for (size_t i = 0; i < count; i++) {
        *vec_add(&m->feeds) = feed_of(&streams[i], count);
        has_pipe |= ctf_stream_has_pipe(&streams[i]);
    }
    m->runs_ahead = !has_pipe && workers_jobs() > 1;
    m->batch_events = has_pipe ? BATCH_EVENTS : MERGED_EVENTS;
    // Only so many places of damage get a message, in all.
    uint64_t damage = diagnostics_count_of(diagnostics, &DAMAGED_INPUT);
    diagnostics_count(&m->found, &DAMAGED_INPUT, damage);
    diagnostics_count(&m->told, &DAMAGED_INPUT, damage);
    start_feeds(m);
    if (m->runs_ahead)
        task_start(&m->task);
    return m;
}

struct ctf_merge *ctf_merge_open_live(struct diagnostics *diagnostics) {
    struct ctf_merge *m = NEW(struct ctf_merge);
    *m = (struct ctf_merge){.is_live = true,
                            .diagnostics = diagnostics,
                            .batch_events = BATCH_EVENTS,
                            .found.is_drained = true};
    return m;
}

void ctf_merge_add(struct ctf_merge *m, struct ctf_stream *stream) {
    *vec_add(&m->feeds) = (struct stream_feed){{decode_run}, stream, BATCH_EVENTS};
}

bool ctf_merge_wake(struct ctf_merge *m) {
    bool has_events = false;
    vec_each (feed, &m->feeds) {
        if (!feed->run && feed->stream->step != STEP_ENDED) {
            order_run(m, feed);
            take_run(m, feed);
            pass_notes(m, feed);
        }
        has_events |= feed->run != NULL;
    }
    return has_events;
}

static void take_woken_feeds(struct ctf_merge *m) {
    play_first_round(m);
    if (!m->waiting_feeds)
        return;
    resume_if_all_wait(m, m->feeds.at);
    play_first_round(m);
}

uint64_t ctf_merge_next(struct ctf_merge *m, struct batch *out) {
    if (m->is_live)
        take_woken_feeds(m);
    if (m->runs_ahead)
        task_wait(&m->task);
    else
        merge_batch(&m->task);
    batch_swap(out, &m->merged);
    tell_diagnostics(m);
    move_runs(&m->unused, &m->lent);
    move_runs(&m->lent, &m->ending);
    uint64_t bytes_done = m->bytes_done;
    if (m->runs_ahead && m->tree.at[1].ts != ENDED)
        task_start(&m->task);
    return bytes_done;
}

static void free_run(struct ctf_run *run) {
    if (run)
        ctf_run_deinit(run);
    free(run);
}

void ctf_merge_close(struct ctf_merge *m) {
    if (!m)
        return;
    task_wait(&m->task);
    vec_each (feed, &m->feeds) {
        task_wait(&feed->task);
        free_run(feed->stream->run);
        free_run(feed->run);
        vec_deinit(&feed->open_losses);
    }
    move_runs(&m->unused, &m->ending);
    move_runs(&m->unused, &m->lent);
    vec_each (run, &m->unused)
        free_run(*run);
    vec_deinit(&m->ending);
    vec_deinit(&m->lent);
    vec_deinit(&m->unused);
    vec_deinit(&m->feeds);
    vec_deinit(&m->tree);
    batch_deinit(&m->merged);
    diagnostics_deinit(&m->found);
    diagnostics_deinit(&m->told);
    free(m);
}
