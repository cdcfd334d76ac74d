#include "formats/ctf/merge.h"

#include "base/workers.h"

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
        *(feed->run->batch.events.count ? vec_add(&m->lent) : vec_add(&m->unused)) = feed->run;
    feed->run = s->run;
    feed->next = feed->run ? feed->run->batch.events.at : NULL;
    feed->notes_done = 0;
    m->bytes_done += ctf_stream_position(s) - feed->bytes_done;
    feed->bytes_done = ctf_stream_position(s);
    s->run = NULL;
    if (s->step != STEP_ENDED)
        order_run(m, feed);
}

// Goes on to the next event, and publishes the notes before it. Gives whether one of those cancels
// the event that was taken last.
static NOINLINE bool pass_stop(struct ctf_merge *m, struct stream_feed *feed) {
    bool cancels = false;
    for (; feed->run; take_run(m, feed)) {
        const struct ctf_run *run = feed->run;
        size_t place = feed->next ? feed->next - run->batch.events.at : 0,
               stop = run->batch.events.count;
        for (; feed->notes_done < run->notes.count; feed->notes_done++) {
            const struct ctf_note *note = &run->notes.at[feed->notes_done];
            if (note->place > place) {
                stop = note->place;
                break;
            }
            cancels |= note->cancels_event;
            ctf_note_publish(note, m->diagnostics);
        }
        if (stop > place) {
            feed->stop = run->batch.events.at + stop;
            break;
        }
    }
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
    size_t shares = ctf_split_allow(&stream->split, jobs / streams);
    return (struct stream_feed){{decode_run}, stream, shares * run_events, .runs_ahead = true};
}

// The streams play a tournament, in which each match keeps its loser. The winner's next event then
// needs one match for each round, with no branch to mispredict.

struct contender {
    int64_t ts;
    uint32_t stream; // breaks ties; with ENDED, there is no event
};

enum { ENDED = 1u << 30 };

static inline struct contender contender_of(const struct stream_feed *feed, uint32_t number) {
    return feed->next ? (struct contender){feed->next->ts, number}
                      : (struct contender){INT64_MAX, number | ENDED};
}

// Gives the winner, and leaves the loser.
static inline struct contender play(struct contender *kept, struct contender other) {
    uint64_t kept_wins = -(uint64_t)((kept->ts < other.ts) |
                                     ((kept->ts == other.ts) & (kept->stream < other.stream)));
    int64_t ts_change = (kept->ts ^ other.ts) & (int64_t)kept_wins;
    uint32_t stream_change = (kept->stream ^ other.stream) & kept_wins;
    *kept = (struct contender){kept->ts ^ ts_change, kept->stream ^ stream_change};
    return (struct contender){other.ts ^ ts_change, other.stream ^ stream_change};
}

static struct contender play_first_round(struct ctf_merge *m, size_t match) {
    if (match >= m->feeds.count)
        return contender_of(&m->feeds.at[match - m->feeds.count], match - m->feeds.count);
    m->matches.at[match] = play_first_round(m, 2 * match);
    return play(&m->matches.at[match], play_first_round(m, 2 * match + 1));
}

void ctf_merge_start(struct ctf_merge *m, struct ctf_stream *streams, size_t count,
                     struct diagnostics *diagnostics) {
    m->diagnostics = diagnostics;
    for (size_t i = 0; i < count; i++)
        *vec_add(&m->feeds) = feed_of(&streams[i], count);
    vec_each (feed, &m->feeds)
        order_run(m, feed);
    vec_each (feed, &m->feeds) {
        take_run(m, feed);
        pass_stop(m, feed);
    }
    vec_reserve(&m->matches, count + 1);
    m->matches.at[0] = count ? play_first_round(m, 1) : (struct contender){.stream = ENDED};
}

void ctf_merge_fill(struct ctf_merge *m, struct batch *out) {
    while (m->lent.count)
        *vec_add(&m->unused) = m->lent.at[--m->lent.count];
    vec_reserve(&out->events, BATCH_EVENTS);
    struct event *to = out->events.at, *end = to + BATCH_EVENTS;
    struct stream_feed *feeds = m->feeds.at;
    struct contender *matches = m->matches.at, winner = matches[0];
    size_t details = 0, streams = m->feeds.count;
    while (!(winner.stream & ENDED) && to < end && details < 256 * KIB) {
        struct stream_feed *feed = &feeds[winner.stream];
        details += feed->next->details_size;
        __builtin_prefetch(feed->next->details);
        __builtin_prefetch(feed->next + 4);
        *to++ = *feed->next++;
        if (unlikely(feed->next == feed->stop))
            to -= pass_stop(m, feed);
        size_t match = (winner.stream + streams) / 2;
        for (winner = contender_of(feed, winner.stream); match; match /= 2)
            winner = play(&matches[match], winner);
    }
    matches[0] = winner;
    out->events.count = to - out->events.at;
}

static void free_run(struct ctf_run *run) {
    if (run)
        ctf_run_deinit(run);
    free(run);
}

void ctf_merge_deinit(struct ctf_merge *m) {
    vec_each (feed, &m->feeds) {
        task_wait(&feed->task);
        free_run(feed->stream->run);
        free_run(feed->run);
    }
    vec_each (run, &m->lent)
        free_run(*run);
    vec_each (run, &m->unused)
        free_run(*run);
    vec_deinit(&m->feeds);
    vec_deinit(&m->matches);
    vec_deinit(&m->lent);
    vec_deinit(&m->unused);
}
