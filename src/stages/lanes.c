#include "stages/lanes.h"

struct free_lane {
    uint32_t next;
    // An instant that follows another at the same time is its child, so it must be of its key.
    bool ends_in_instant;
    int64_t since;
};

// What the scope leaves open, the first event decides.
static struct track lane_for(const struct catalog *catalog, const struct event *event) {
    struct track lane = catalog->tracks.at[event->track];
    lane.kind = TRACK_SLICES;
    if (!lane.name && !lane.is_named && !lane.thread)
        lane.name = catalog->classes.at[event->class].name;
    if (!lane.process && !lane.thread)
        lane.process = catalog->threads.at[event->thread].process;
    return lane;
}

static uint64_t group_of(const struct track *lane) {
    return pack_pair(lane->name, lane->process ?: ~lane->source);
}

uint32_t lanes_take(struct lanes *lanes, const struct event *event) {
    struct track wanted = lane_for(lanes->catalog, event);
    uint64_t group = group_of(&wanted);
    uint32_t lane = map_get(&lanes->first_free, group, pack_pair(wanted.parent, wanted.thread));
    const struct free_lane *state = vec_slot(&lanes->free, lane);
    if (lane && !(state->ends_in_instant && state->since == event->ts)) {
        map_put(&lanes->first_free, group, pack_pair(wanted.parent, wanted.thread), state->next);
    } else {
        lane = lanes->catalog->tracks.count;
        *vec_add(&lanes->catalog->tracks) = wanted;
    }
    return lane;
}

void lanes_release(struct lanes *lanes, const struct event *event, uint32_t lane) {
    const struct track *track = &lanes->catalog->tracks.at[lane];
    uint64_t group = group_of(track);
    *vec_slot(&lanes->free, lane) = (struct free_lane){
        map_get(&lanes->first_free, group, pack_pair(track->parent, track->thread)),
        event->kind == EVENT_INSTANT, event->ts};
    map_put(&lanes->first_free, group, pack_pair(track->parent, track->thread), lane);
}

void lanes_deinit(struct lanes *lanes) {
    map_deinit(&lanes->first_free);
    vec_deinit(&lanes->free);
}
