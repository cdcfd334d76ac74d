// FXT's scheduling records: context switches, old and new, and wakeups; and what a loss does to
// them.
#include "formats/fxt/decoder.h"
#include "model/gaps.h"

static enum thread_state thread_state_of(unsigned state) {
    static const uint8_t STATES[] = {
        [FXT_STATE_NEW] = STATE_RUNNABLE,      [FXT_STATE_RUNNING] = STATE_RUNNABLE,
        [FXT_STATE_SUSPENDED] = STATE_STOPPED, [FXT_STATE_BLOCKED] = STATE_ASLEEP,
        [FXT_STATE_DYING] = STATE_ZOMBIE,      [FXT_STATE_DEAD] = STATE_DEAD,
    };
    return state < COUNT_OF(STATES) ? STATES[state] : STATE_UNKNOWN;
}

static struct event *start_switch(struct fxt_decoder *d, unsigned cpu, unsigned state,
                                  struct cursor *c) {
    struct event *event = batch_start(d->out, EVENT_SWITCH, fxt_read_time(d, c));
    event->cpu = (int32_t)cpu;
    event->track = registry_cpu_track(d->request.registry, cpu);
    event->subtype = thread_state_of(state);
    *vec_slot(&d->cpu_providers, cpu) = d->provider;
    return event;
}

static void decode_old_switch(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    struct event *event = start_switch(d, bits_get(FXT_OLD_SWITCH_CPU, head),
                                       bits_get(FXT_OLD_SWITCH_STATE, head), c);
    event->outgoing = fxt_read_thread(d, bits_get(FXT_OLD_SWITCH_OUTGOING, head), c);
    event->thread = fxt_read_thread(d, bits_get(FXT_OLD_SWITCH_INCOMING, head), c);
    event->priority = (int32_t)bits_get(FXT_OLD_SWITCH_PRIORITY, head);
    uint32_t process = d->catalog->threads.at[event->thread].process;
    if (event->priority == 0 && d->catalog->processes.at[process].pid == 0)
        event->thread = 0;
}

static void decode_switch(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    struct event *event =
        start_switch(d, bits_get(FXT_SCHEDULING_CPU, head), bits_get(FXT_SWITCH_STATE, head), c);
    int64_t outgoing = (int64_t)cursor_le64(c);
    int64_t incoming = (int64_t)cursor_le64(c);
    int64_t outgoing_weight = 0, incoming_weight = 0;
    struct fxt_argument arg;
    for (unsigned n = bits_get(FXT_SCHEDULING_ARGS, head); n > 0 && fxt_next_argument(c, &arg);
         n--) {
        struct text name = fxt_read_text(d, bits_get(FXT_ARG_NAME, arg.head), &arg.body);
        if (text_is(name, "incoming_weight"))
            fxt_argument_integer(&arg, &incoming_weight);
        else if (text_is(name, "outgoing_weight"))
            fxt_argument_integer(&arg, &outgoing_weight);
    }
    if (outgoing_weight != FXT_IDLE_WEIGHT)
        event->outgoing = registry_thread_by_tid(d->request.registry, outgoing);
    if (incoming_weight != FXT_IDLE_WEIGHT) {
        event->thread = registry_thread_by_tid(d->request.registry, incoming);
        event->priority = (int32_t)incoming_weight;
    }
}

static void decode_wakeup(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    struct event *event = batch_start(d->out, EVENT_WAKEUP, fxt_read_time(d, c));
    event->cpu = (int32_t)bits_get(FXT_SCHEDULING_CPU, head);
    event->thread = registry_thread_by_tid(d->request.registry, (int64_t)cursor_le64(c));
    fxt_add_args(d, bits_get(FXT_SCHEDULING_ARGS, head), c);
}

void fxt_cut_provider(struct fxt_decoder *d, uint64_t id) {
    size_t number = map_get(&d->provider_numbers, id, 0);
    if (!number)
        return;
    const struct fxt_provider *lossy = d->providers.at[number - 1];
    int64_t ts = lossy == d->provider ? d->last_time : lossy->last_time;
    for (uint32_t cpu = 0; cpu < d->cpu_providers.count; cpu++)
        if (d->cpu_providers.at[cpu] == lossy)
            batch_cut_stay(d->out, registry_cpu_track(d->request.registry, cpu), (int32_t)cpu, ts);
    for (uint32_t thread = 1; thread < d->thread_providers.count; thread++)
        if (d->thread_providers.at[thread] == lossy && d->catalog->threads.at[thread].track)
            batch_cut_spans(d->out, d->catalog->threads.at[thread].track, ts);
}

void fxt_decode_scheduling(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    switch (bits_get(FXT_SCHEDULING_KIND, head)) {
    case FXT_OLD_SWITCH:
        return decode_old_switch(d, head, c);
    case FXT_SWITCH:
        return decode_switch(d, head, c);
    case FXT_WAKEUP:
        return decode_wakeup(d, head, c);
    default:
        return diagnostics_count(&d->catalog->diagnostics, &FXT_UNKNOWN_RECORDS, 1);
    }
}
