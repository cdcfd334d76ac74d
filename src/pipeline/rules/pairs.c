#include "pipeline/rules/pairs.h"

enum { MAX_LIVE_KEYS = 1 << 17 };
enum { MAX_SEARCH = 64 }; // in a deeper stack, holding is the quicker way to tell
#define FORGOTTEN_STREAM UINT32_MAX

static uint32_t source_of(const struct pairs *pairs, const struct event *raw) {
    return pairs->catalog->classes.at[raw->class].source;
}

static struct paired_track *enter_track(struct pairs *pairs, const struct event *raw,
                                        const struct event *made) {
    struct paired_track *track = vec_slot(&pairs->tracks, made->track);
    if (likely(track->stream == raw->track))
        return track;
    track->has_several_streams |= track->stream != 0;
    track->stream = raw->track;
    uint32_t source = source_of(pairs, raw);
    if (track->source != source)
        map_put(&pairs->sources, made->track, track->source = source, true);
    *vec_slot(&pairs->streams, raw->track) = (struct paired_stream){source, raw->cpu != NO_CPU};
    return track;
}

// Once spans overlap, they are only counted.
static uint64_t count_place(const struct pairs *pairs, uint32_t track) {
    return pack_pair(track, pairs->tracks.at[track].cuts);
}

static void count_open(struct pairs *pairs, uint32_t track, uint64_t key, bool is_end) {
    uint64_t place = count_place(pairs, track), open = map_get(&pairs->counts, key, place);
    map_put(&pairs->counts, key, place, is_end ? open - (open > 0) : open + 1);
}

static void start_counting(struct pairs *pairs) {
    pairs->has_overlap = pairs->needs_holder = true;
    for (uint32_t track = 0; track < pairs->tracks.count; track++)
        vec_each (key, &pairs->tracks.at[track].open)
            count_open(pairs, track, *key, false);
}

void pairs_begin(struct pairs *pairs, uint64_t key, const struct event *raw, struct batch *out) {
    struct event *begin = vec_last(&out->events);
    struct paired_track *track = enter_track(pairs, raw, begin);
    begin->key = key;
    if (unlikely(pairs->has_overlap))
        return count_open(pairs, begin->track, key, false);
    *vec_add(&track->open) = key;
}

static bool may_be_open(const struct paired_track *track, uint64_t key) {
    for (size_t i = 0; i < MIN(track->open.count, MAX_SEARCH); i++)
        if (track->open.at[i] == key)
            return true;
    return track->open.count > MAX_SEARCH;
}

bool pairs_is_open(const struct pairs *pairs, uint32_t track, uint64_t key) {
    if (track >= pairs->tracks.count)
        return false;
    return pairs->has_overlap ? map_get(&pairs->counts, key, count_place(pairs, track))
                              : may_be_open(&pairs->tracks.at[track], key);
}

// False unless only frames lie between the top and the frame that the last event of `out` ends.
static bool unwind(struct paired_track *track, struct batch *out) {
    uint64_t key = vec_last(&out->events)->key;
    size_t depth = track->open.count;
    while (depth && track->open.at[depth - 1] != key && track->open.at[depth - 1] & FRAME_BIT &&
           track->open.count - depth < MAX_SEARCH)
        depth--;
    if (!(key & FRAME_BIT) || depth == 0 || track->open.at[depth - 1] != key)
        return false;
    struct event end = out->events.at[--out->events.count];
    for (; track->open.count > depth; track->open.count--)
        add_unfinished_end(out, end.track, *vec_last(&track->open), end.ts);
    track->open.count--;
    batch_borrow(out, &end);
    return true;
}

void pairs_end(struct pairs *pairs, uint64_t key, const struct event *raw, struct batch *out) {
    struct event *end = vec_last(&out->events);
    struct paired_track *track = enter_track(pairs, raw, end);
    end->key = key;
    if (unlikely(pairs->has_overlap))
        return count_open(pairs, end->track, key, true);
    if (likely(track->open.count && *vec_last(&track->open) == key)) {
        track->open.count--;
    } else if (!may_be_open(track, key)) {
        pairs_mark_stray(pairs, end);
    } else if (!unwind(track, out)) {
        start_counting(pairs);
        count_open(pairs, end->track, key, true);
    }
}

void pairs_count_keyed(struct pairs *pairs, const struct event *raw, const struct event *made) {
    uint32_t open = pairs_keyed_depth(pairs, made->key, made->track);
    open = made->kind == EVENT_BEGIN ? open + 1 : open - (open > 0);
    map_put(&pairs->keyed, made->key, made->track,
            open ? pack_pair(source_of(pairs, raw), open) : 0);
    enter_track(pairs, raw, made)->is_scope = true;
}

// Gaps.

// A stream of logs, say, has lost no other stream's ends.
static bool may_hide_ends(const struct pairs *pairs, struct gap gap) {
    return !gap.stream ||
           (gap.stream < pairs->streams.count && pairs->streams.at[gap.stream].source);
}

// Traces of one host share their threads and their scope.
static bool is_exposed(const struct pairs *pairs, uint32_t id, struct gap gap) {
    const struct paired_track *track = &pairs->tracks.at[id];
    if (track->source != gap.source && !map_get(&pairs->sources, id, gap.source))
        return false;
    if (track->is_scope)
        return true;
    if (!gap.stream && track->is_of_one_cpu)
        return track->cpu == gap.cpu;
    uint32_t thread = pairs->catalog->tracks.at[id].thread;
    if (thread && pairs->catalog->threads.at[thread].machine != gap.machine)
        return false;
    bool is_streams_own = gap.stream && id == track->stream;
    return track->stream == gap.stream || (!is_streams_own && !track->is_of_one_cpu &&
                                           (gap.is_of_cpu || track->has_several_streams));
}

// A thread that has gone on in another stream may have ended spans there that began in the gap. The
// cut goes back to the gap's start for those, and the next stage puts it in its place.
static void cut_track(struct pairs *pairs, uint32_t id, struct gap gap, struct batch *out) {
    struct paired_track *track = &pairs->tracks.at[id];
    if (track->stream != gap.stream && gap.since < gap.until) {
        *vec_add(&track->gap_starts) = gap.since;
        batch_cut_spans(out, id, gap.since)->key = CUT_AT_GAP_START;
    }
    if (track->open.count || pairs->has_overlap)
        batch_cut_spans(out, id, gap.until)->key = CUT_AT_GAP_END;
    track->open.count = 0;
    track->cuts++;
}

// No event cuts all the keys of a scope, so going back to the gap's start is left to the holder.
static void cut_scope(struct pairs *pairs, struct paired_track *scope, struct gap gap) {
    if (scope->stream == gap.stream || gap.since == gap.until)
        return;
    *vec_add(&scope->gap_starts) = gap.since;
    pairs->needs_holder = true;
}

// A gap with no source cuts those of all.
static void cut_keyed(struct pairs *pairs, struct gap gap, struct batch *out) {
    struct map others = {0};
    map_each (span, &pairs->keyed) {
        if (gap.source && span->value >> 32 != gap.source) {
            map_put(&others, span->a, span->b, span->value);
            continue;
        }
        for (uint32_t open = (uint32_t)span->value; open; open--)
            add_unfinished_end(out, span->b, span->a, gap.until)->flags |= EVENT_KEYED;
    }
    map_deinit(&pairs->keyed);
    pairs->keyed = others;
}

void pairs_gap(struct pairs *pairs, struct gap gap, struct batch *out) {
    pairs->has_past = true;
    if (!may_hide_ends(pairs, gap)) {
        *vec_add(&pairs->late_gaps) = gap;
        return;
    }
    for (uint32_t id = 0; id < pairs->tracks.count; id++) {
        struct paired_track *track = &pairs->tracks.at[id];
        if (!is_exposed(pairs, id, gap))
            continue;
        if (track->is_scope)
            cut_scope(pairs, track, gap);
        else
            cut_track(pairs, id, gap, out);
    }
    cut_keyed(pairs, gap, out);
}

void pairs_forget_track(struct pairs *pairs, uint32_t track) {
    pairs->tracks.at[track].open.count = 0;
    pairs->tracks.at[track].cuts++;
    pairs->has_past = true;
}

void pairs_forget_past(struct pairs *pairs, int64_t now, struct batch *out) {
    if (pairs->keyed.count >= MAX_LIVE_KEYS)
        cut_keyed(pairs, (struct gap){.until = now}, out);
    if (!pairs->has_past)
        return;
    pairs->has_past = false;
    pairs->late_gaps.count = 0;
    vec_each (track, &pairs->tracks)
        track->gap_starts.count = 0;
    struct map current = {0};
    map_each (count, &pairs->counts)
        if (count->b == count_place(pairs, count->b >> 32))
            map_put(&current, count->a, count->b, count->value);
    map_deinit(&pairs->counts);
    pairs->counts = current;
}

void pairs_last_gap(struct pairs *pairs, uint32_t stream, int64_t since) {
    struct paired_stream of = *vec_slot(&pairs->streams, stream);
    *vec_add(&pairs->late_gaps) = (struct gap){stream, of.source, of.is_of_cpu, since, since};
}

// The gap came before all the spans of its stream or after them, so it can be inside only others.
static void cut_late(struct pairs *pairs, struct gap gap) {
    for (uint32_t id = 0; id < pairs->tracks.count; id++) {
        struct paired_track *track = &pairs->tracks.at[id];
        if (!is_exposed(pairs, id, gap) ||
            (track->stream == gap.stream && !track->has_several_streams))
            continue;
        *vec_add(&track->gap_starts) = gap.since;
        if (gap.since < gap.until) // the event at its end may be a begin
            *vec_add(&track->gap_starts) = gap.until - 1;
        pairs->needs_holder = true;
    }
}

static int compare_times(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void pairs_finish(struct pairs *pairs) {
    vec_each (gap, &pairs->late_gaps)
        if (may_hide_ends(pairs, *gap))
            cut_late(pairs, *gap);
    vec_each (track, &pairs->tracks)
        vec_sort(&track->gap_starts, compare_times, NULL);
}

void pairs_forget(struct pairs *pairs, const struct marks *marks) {
    vec_each (stream, &pairs->streams)
        if (!marks->tracks[stream - pairs->streams.at])
            *stream = (struct paired_stream){0};
    vec_each (track, &pairs->tracks) {
        if (track->stream != FORGOTTEN_STREAM && !marks->tracks[track->stream])
            track->stream = FORGOTTEN_STREAM;
        if (marks->tracks[track - pairs->tracks.at])
            continue;
        vec_deinit(&track->open);
        vec_deinit(&track->gap_starts);
        *track = (struct paired_track){0};
    }
    map_keep_if(count, &pairs->counts, marks->tracks[count->b >> 32]);
    map_keep_if(span, &pairs->keyed, marks->tracks[span->b]);
    map_keep_if(source, &pairs->sources, marks->tracks[source->a]);
}

void pairs_deinit(struct pairs *pairs) {
    vec_each (track, &pairs->tracks) {
        vec_deinit(&track->open);
        vec_deinit(&track->gap_starts);
    }
    vec_deinit(&pairs->tracks);
    vec_deinit(&pairs->streams);
    vec_deinit(&pairs->late_gaps);
    map_deinit(&pairs->sources);
    map_deinit(&pairs->keyed);
    map_deinit(&pairs->counts);
}
