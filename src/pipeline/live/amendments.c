#include "pipeline/live/amendments.h"

#include "model/gaps.h"

static uint64_t begin_on(uint32_t track, uint32_t class) {
    return pack_pair(track, class);
}

static uint64_t switch_from(uint32_t thread, enum thread_state state) {
    return pack_pair(thread, UINT32_MAX - state);
}

static void tell_state(struct amendments *a, struct batch *block, uint64_t first, uint64_t number,
                       enum thread_state state) {
    uint32_t thread = vec_last(&block->events)->thread;
    struct last_switch *last = vec_slot(&a->last_switches, thread);
    if (last->lacks_state && last->number >= first)
        block->events.at[last->place].subtype = state;
    else if (last->lacks_state)
        *vec_add(&a->list) = (struct amendment){number, last->ts, switch_from(thread, state)};
    last->lacks_state = false;
}

void amendments_note(struct amendments *a, struct batch *block, uint64_t first, uint64_t number) {
    struct event *event = vec_last(&block->events);
    if (event->kind == EVENT_BEGIN && event_moves_span(event)) {
        *vec_add(&a->list) =
            (struct amendment){number, event->ts, begin_on(event->key, event->class)};
    } else if (event->kind == EVENT_SWITCH) {
        *vec_slot(&a->last_switches, event->outgoing) =
            (struct last_switch){event->ts, number, block->events.count - 1,
                                 event->outgoing && event->subtype == STATE_UNKNOWN};
        if (event->flags & SWITCH_AMENDS_SWITCH)
            tell_state(a, block, first, number, STATE_PREEMPTED);
        event->flags &= ~SWITCH_AMENDS_SWITCH;
    } else if (event->kind == EVENT_WAKEUP && event->subtype & WAKEUP_AMENDS_SWITCH) {
        event->subtype &= ~WAKEUP_AMENDS_SWITCH;
        tell_state(a, block, first, number, STATE_ASLEEP);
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
    vec_deinit(&a->last_switches);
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

static enum thread_state told_state(struct amender *a, const struct event *change) {
    if (uses_up(a, change->ts, switch_from(change->outgoing, STATE_ASLEEP)))
        return STATE_ASLEEP;
    return uses_up(a, change->ts, switch_from(change->outgoing, STATE_PREEMPTED)) ? STATE_PREEMPTED
                                                                                  : STATE_UNKNOWN;
}

void amender_apply(struct amender *a, struct batch *batch) {
    size_t kept = 0;
    vec_each (event, &batch->events) {
        if (event->kind == EVENT_SWITCH && event->subtype == STATE_UNKNOWN)
            event->subtype = told_state(a, event);
        if (event->kind > EVENT_END || event_cuts_spans(event) || !is_of_first_copy(a, event))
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
