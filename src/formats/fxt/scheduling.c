// FXT's scheduling records: context switches, old and new, wakeups and waits; and what a loss does
// to them.
#include "formats/fxt/scheduling.h"

#include "formats/fxt/decoder.h"
#include "model/gaps.h"
#include "model/names.h"

static enum thread_state thread_state_of(unsigned state) {
    static const uint8_t STATES[] = {
        [FXT_STATE_NEW] = STATE_RUNNABLE,      [FXT_STATE_RUNNING] = STATE_RUNNABLE,
        [FXT_STATE_SUSPENDED] = STATE_STOPPED, [FXT_STATE_BLOCKED] = STATE_ASLEEP,
        [FXT_STATE_DYING] = STATE_ZOMBIE,      [FXT_STATE_DEAD] = STATE_DEAD,
    };
    return state < COUNT_OF(STATES) ? STATES[state] : STATE_UNKNOWN;
}

static enum thread_state named_state(struct fxt_decoder *d, struct fxt_argument *arg) {
    if (bits_get(FXT_TYPE, arg->head) != FXT_ARG_STRING)
        return STATE_UNKNOWN;
    struct text name = fxt_read_text(d, bits_get(FXT_ARG_STRING_REF, arg->head), &arg->body);
    for (enum thread_state state = 0; state < STATE_RUNNING; state++)
        if (text_is(name, thread_state_name(state)))
            return state;
    return STATE_UNKNOWN;
}

static void put_on_cpu(struct fxt_decoder *d, struct event *event, unsigned cpu) {
    event->cpu = (int32_t)cpu;
    event->track = registry_cpu_track(d->request.registry, cpu);
    *vec_slot(&d->cpu_providers, cpu) = d->provider;
}

static struct event *start_switch(struct fxt_decoder *d, unsigned cpu, unsigned state,
                                  struct cursor *c) {
    struct event *event = batch_start(d->out, EVENT_SWITCH, fxt_read_time(d, c));
    put_on_cpu(d, event, cpu);
    event->subtype = thread_state_of(state);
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
        if (text_is(name, INCOMING_WEIGHT_ARG))
            fxt_argument_integer(&arg, &incoming_weight);
        else if (text_is(name, OUTGOING_WEIGHT_ARG))
            fxt_argument_integer(&arg, &outgoing_weight);
        else if (text_is(name, STATE_ARG))
            event->subtype = named_state(d, &arg) ?: event->subtype;
    }
    if (outgoing_weight != FXT_IDLE_WEIGHT)
        event->outgoing = registry_thread_by_tid(d->request.registry, outgoing);
    if (incoming_weight != FXT_IDLE_WEIGHT) {
        event->thread = registry_thread_by_tid(d->request.registry, incoming);
        event->priority = (int32_t)incoming_weight;
    }
}

// Fuchsia gives the CPU that the thread is to run on, and leaves out a waker that is idle.
static void decode_wakeup(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    const int64_t NO_WAKER = INT64_MIN;
    struct event *event = batch_start(d->out, EVENT_WAKEUP, fxt_read_time(d, c));
    int64_t tid = (int64_t)cursor_le64(c), waker = NO_WAKER, weight = 0, flags = 0;
    struct fxt_argument arg;
    for (unsigned n = bits_get(FXT_SCHEDULING_ARGS, head); n > 0; n--) {
        struct cursor whole = *c;
        if (!fxt_next_argument(c, &arg))
            break;
        struct text name = fxt_read_text(d, bits_get(FXT_ARG_NAME, arg.head), &arg.body);
        bool is_taken = (text_is(name, WAKER_ARG) && fxt_argument_integer(&arg, &waker)) ||
                        (text_is(name, FLAGS_ARG) && fxt_argument_integer(&arg, &flags)) ||
                        (text_is(name, WEIGHT_ARG) && fxt_argument_integer(&arg, &weight) &&
                         weight == FXT_IDLE_WEIGHT);
        if (!is_taken)
            fxt_add_args(d, 1, &whole);
    }
    if (weight != FXT_IDLE_WEIGHT)
        event->thread = registry_thread_by_tid(d->request.registry, tid);
    if (waker != NO_WAKER)
        event->waker = registry_thread_by_tid(d->request.registry, waker);
    event->subtype = flags & (FXT_IN_INTERRUPT | FXT_IS_COMPLETION);
    if (!(flags & FXT_ON_NO_CPU))
        put_on_cpu(d, event, bits_get(FXT_SCHEDULING_CPU, head));
}

void fxt_decode_wait(struct fxt_decoder *d, struct cursor *c) {
    cursor_take(c, offsetof(struct meta_wait, tag));
    uint64_t tag = cursor_le64(c);
    if (bits_get(META_WAIT_KIND, tag) > WAIT_FOR_IO)
        return diagnostics_count(&d->catalog->diagnostics, &FXT_UNKNOWN_RECORDS, 1);
    struct event *event = batch_start(d->out, EVENT_WAIT, fxt_read_time(d, c));
    event->thread = registry_thread_by_tid(d->request.registry, (int64_t)cursor_le64(c));
    event->subtype = bits_get(META_WAIT_KIND, tag);
    event->class = fxt_read_class(d, 0, bits_get(META_WAIT_NAME, tag), c);
    if (bits_get(META_WAIT_CPU, tag) != FXT_NO_CPU)
        put_on_cpu(d, event, bits_get(META_WAIT_CPU, tag));
}

void fxt_cut_spans(struct fxt_decoder *d, const struct fxt_provider *lossy, int64_t ts) {
    for (uint32_t thread = 1; thread < d->thread_providers.count; thread++) {
        if (d->thread_providers.at[thread] != lossy)
            continue;
        if (d->catalog->threads.at[thread].track)
            batch_cut_spans(d->out, d->catalog->threads.at[thread].track, ts);
        batch_cut_async_spans(d->out, fxt_async_scope(d), thread, ts);
    }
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
    fxt_cut_spans(d, lossy, ts);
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
