// What keeps the memory of nesting bounded while following.
#include "base/quantile.h"
#include "model/sweep.h"
#include "pipeline/nester.h"

static const struct diagnostic ABANDONED = {
    "spans_abandoned", SEVERITY_DATA_LOSS,
    "ends of old spans, which are no longer waited for since too many were open"};

enum { MOST_OPEN = 1 << 16 };

static int64_t first_start(const struct nester *n, uint32_t id) {
    const struct nest_track *track = &n->tracks.at[id];
    return track->open.count ? track->open.at->start : INT64_MAX;
}

static void abandon_key(struct nester *n, const struct open_key *open, int64_t now,
                        struct batch *out) {
    struct event end = {now,
                        .key = open->key,
                        .kind = EVENT_END,
                        .flags = EVENT_KEYED | EVENT_UNFINISHED,
                        .cpu = NO_CPU,
                        .track = open->scope};
    while (open_keys_innermost(&n->keys, &end))
        nester_place_keyed_end(n, &end, out);
}

void nester_end_async_spans(struct nester *n, uint32_t source, int64_t now, struct batch *out) {
    open_key_list keys = open_keys_list(&n->keys);
    vec_each (open, &keys)
        if (n->catalog->tracks.at[open->scope].source == source)
            abandon_key(n, open, now, out);
    vec_deinit(&keys);
}

static void abandon_async(struct nester *n, const open_key_list *keys, int64_t until,
                          struct batch *out) {
    vec_each (open, keys)
        if (first_start(n, open->async_track) <= until)
            abandon_key(n, open, n->last_ts, out);
}

// Ends the older half, and all that are inside them: of the async spans, if most are such.
static NOINLINE void abandon_spans(struct nester *n, struct batch *out) {
    open_key_list keys = open_keys_list(&n->keys);
    bool *is_async = allocate_zeroed(n->tracks.count);
    size_t all = 0, async = 0, before = out->events.count;
    vec_each (begin, &n->keys.begins) {
        is_async[begin->async_track] = true;
        async += begin->async_track != 0;
    }
    vec_each (track, &n->tracks)
        all += track->open.count;
    bool takes_async = async > all / 2;
    VEC(int64_t) starts = {0};
    vec_each (track, &n->tracks)
        if (is_async[track - n->tracks.at] == takes_async)
            vec_each (span, &track->open)
                *vec_add(&starts) = span->start;
    int64_t until =
        starts.count ? select_rank(starts.at, starts.count, starts.count / 2) : INT64_MIN;
    if (takes_async)
        abandon_async(n, &keys, until, out);
    for (size_t id = 0; !takes_async && id < n->tracks.count; id++)
        while (!is_async[id] && n->tracks.at[id].open.count && first_start(n, id) <= until)
            nester_add_end(n, id, n->last_ts, out);
    diagnostics_count(&n->catalog->diagnostics, &ABANDONED, out->events.count - before);
    free(is_async);
    vec_deinit(&starts);
    vec_deinit(&keys);
}

void nester_bound_open_spans(struct nester *n, struct batch *out) {
    if ((n->uncounted += out->events.count) < MOST_OPEN / 4)
        return;
    size_t open = n->uncounted = 0;
    vec_each (track, &n->tracks)
        open += track->open.count;
    if (open > MOST_OPEN)
        abandon_spans(n, out);
}

// Sweeps.

static void mark(void *nester, struct marks *marks) {
    struct nester *n = nester;
    vec_each (track, &n->tracks) {
        vec_each (span, &track->open) {
            mark_track(marks, track - n->tracks.at);
            mark_class(marks, span->class);
            mark_thread(marks, span->thread);
        }
    }
    open_key_list keys = open_keys_list(&n->keys);
    vec_each (open, &keys)
        mark_track(marks, open->scope);
    vec_deinit(&keys);
    mark_events(marks, &n->early_ends, 0);
}

static void forget(void *nester, const struct marks *marks) {
    struct nester *n = nester;
    for (size_t id = 0; id < MIN(n->tracks.count, n->catalog->tracks.count); id++) {
        if (marks->tracks[id])
            continue;
        vec_deinit(&n->tracks.at[id].open);
        n->tracks.at[id] = (struct nest_track){0};
    }
    map_keep_if(cut, &n->last_async_cuts, marks->tracks[cut->a] && marks->processes[cut->b]);
    async_tracks_deinit(&n->async_tracks);
}

struct keeper nester_keeper(struct nester *n) {
    return (struct keeper){n, mark, forget};
}
