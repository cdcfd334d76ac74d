#include "pipeline/async_tracks.h"

struct free_track {
    uint32_t next;
    // An instant that follows another at the same time is its child, so it must be of its key.
    bool ends_in_instant;
    int64_t since;
};

// What the scope leaves open, the first event decides.
static struct track track_for(const struct catalog *catalog, const struct event *event) {
    struct track async_track = catalog->tracks.at[event->track];
    async_track.kind = TRACK_SPANS;
    if (!async_track.name && !async_track.is_named && !async_track.thread)
        async_track.name = catalog->classes.at[event->class].name;
    if (!async_track.process && !async_track.thread)
        async_track.process = catalog->threads.at[event->thread].process;
    return async_track;
}

static uint64_t group_of(const struct track *async_track) {
    return pack_pair(async_track->name, async_track->process ?: ~async_track->source);
}

static bool is_free_at(const struct free_track *state, int64_t ts) {
    return state->since < ts || (state->since == ts && !state->ends_in_instant);
}

// The first of those after `first` that was free by then, which only a late event needs.
static uint32_t take_older(struct async_tracks *async_tracks, uint32_t first, int64_t ts) {
    struct free_track *all = async_tracks->free.at, *before = &all[first];
    while (before->next && !is_free_at(&all[before->next], ts))
        before = &all[before->next];
    uint32_t found = before->next;
    before->next = found ? all[found].next : 0;
    return found;
}

uint32_t async_tracks_take(struct async_tracks *async_tracks, const struct event *event) {
    struct track wanted = track_for(async_tracks->catalog, event);
    uint64_t group = group_of(&wanted);
    uint32_t async_track =
        map_get(&async_tracks->first_free, group, pack_pair(wanted.parent, wanted.thread));
    const struct free_track *state = vec_slot(&async_tracks->free, async_track);
    if (async_track && is_free_at(state, event->ts))
        map_put(&async_tracks->first_free, group, pack_pair(wanted.parent, wanted.thread),
                state->next);
    else if (async_track)
        async_track =
            state->since > event->ts ? take_older(async_tracks, async_track, event->ts) : 0;
    return async_track ?: catalog_put(async_tracks->catalog, tracks, wanted);
}

void async_tracks_release(struct async_tracks *async_tracks, const struct event *event,
                          uint32_t async_track) {
    const struct track *track = &async_tracks->catalog->tracks.at[async_track];
    uint64_t group = group_of(track);
    *vec_slot(&async_tracks->free, async_track) = (struct free_track){
        map_get(&async_tracks->first_free, group, pack_pair(track->parent, track->thread)),
        event->kind == EVENT_INSTANT, event->ts};
    map_put(&async_tracks->first_free, group, pack_pair(track->parent, track->thread), async_track);
}

void async_tracks_deinit(struct async_tracks *async_tracks) {
    map_deinit(&async_tracks->first_free);
    vec_deinit(&async_tracks->free);
}
