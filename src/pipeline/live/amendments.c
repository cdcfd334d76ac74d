#include "pipeline/live/amendments.h"

static uint64_t begin_on(uint32_t track, uint32_t class) {
    return pack_pair(track, class);
}

static uint64_t switch_from(uint32_t thread) {
    return pack_pair(thread, UINT32_MAX);
}

void amendments_note(struct amendments *a, struct event *event, uint64_t number) {
    if (event->kind == EVENT_BEGIN && event_moves_span(event)) {
        *vec_add(&a->list) =
            (struct amendment){number, event->ts, begin_on(event->key, event->class)};
    } else if (event->kind == EVENT_SWITCH) {
        *vec_slot(&a->preemptions, event->outgoing) =
            (struct preemption){event->ts, event->subtype == STATE_PREEMPTED};
    } else if (event->kind == EVENT_WAKEUP && event->subtype & WAKEUP_AMENDS_SWITCH) {
        event->subtype &= ~WAKEUP_AMENDS_SWITCH;
        const struct preemption *last = vec_slot(&a->preemptions, event->thread);
        if (last->is_there)
            *vec_add(&a->list) = (struct amendment){number, last->ts, switch_from(event->thread)};
    }
}

void amendments_forget(struct amendments *a, uint64_t number) {
    size_t kept = 0;
    vec_each (amendment, &a->list)
        if (amendment->number >= number)
            a->list.at[kept++] = *amendment;
    a->list.count = kept;
}

void amendments_deinit(struct amendments *a) {
    vec_deinit(&a->list);
    vec_deinit(&a->preemptions);
}

// Playing.

void amender_init(struct amender *a, const amendment_list *amendments) {
    *a = (struct amender){0};
    vec_each (each, amendments)
        map_put(&a->pending, each->ts, each->subject,
                map_get(&a->pending, each->ts, each->subject) + 1);
}

// Each is for one event.
static bool uses_up(struct amender *a, int64_t ts, uint64_t subject) {
    uint64_t count = map_get(&a->pending, ts, subject);
    if (count)
        map_put(&a->pending, ts, subject, count - 1);
    return count;
}

static bool is_of_first_copy(struct amender *a, const struct event *edge) {
    __auto_type open = vec_slot(&a->begins_are_dropped, edge->track);
    if (edge->kind == EVENT_END)
        return open->count && open->at[--open->count];
    bool is_dropped = uses_up(a, edge->ts, begin_on(edge->track, edge->class));
    return *vec_add(open) = is_dropped;
}

void amender_apply(struct amender *a, struct batch *batch) {
    size_t kept = 0;
    vec_each (event, &batch->events) {
        if (event->kind == EVENT_SWITCH && uses_up(a, event->ts, switch_from(event->outgoing)))
            event->subtype = STATE_ASLEEP;
        if (event->kind > EVENT_END || !is_of_first_copy(a, event))
            batch->events.at[kept++] = *event;
    }
    batch->events.count = kept;
}

void amender_deinit(struct amender *a) {
    vec_each (open, &a->begins_are_dropped)
        vec_deinit(open);
    vec_deinit(&a->begins_are_dropped);
    map_deinit(&a->pending);
}
