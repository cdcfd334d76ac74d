// Switches, wakeups and waits.
#include "formats/fxt/scheduling.h"
#include "model/names.h"

// These records have no pid, so a thread record goes first to tell the reader whose the tid is.
static int64_t tid_of(struct fxt_encoder *e, uint32_t thread) {
    if (e->catalog->threads.at[thread].process)
        fxt_thread_ref(e, thread);
    *vec_slot(&e->is_scheduled, thread) = true;
    return distinct_tid(&e->tids, e->catalog, thread);
}

static unsigned ref_of(struct fxt_encoder *e, const char *name) {
    return fxt_string_ref(e, catalog_intern(e->catalog, text_of(name)));
}

static uint16_t cpu_of(struct fxt_encoder *e, const struct event *event) {
    return (uint16_t)distinct_cpu(&e->cpus, e->catalog, event);
}

static void end_record(struct fxt_encoder *e, const struct event *event, enum fxt_scheduling kind,
                       uint64_t fields) {
    fxt_end_record(e, FXT_SCHEDULING | bits_put(FXT_SCHEDULING_KIND, kind) | fields |
                          bits_put(FXT_SCHEDULING_ARGS, e->args) |
                          bits_put(FXT_SCHEDULING_CPU, cpu_of(e, event)));
}

void fxt_write_switch(struct fxt_encoder *e, const struct event *event) {
    static const uint8_t STATES[THREAD_STATES] = {
        [STATE_UNKNOWN] = FXT_STATE_DEAD + 1,  [STATE_RUNNABLE] = FXT_STATE_RUNNING,
        [STATE_ASLEEP] = FXT_STATE_BLOCKED,    [STATE_STOPPED] = FXT_STATE_SUSPENDED,
        [STATE_ZOMBIE] = FXT_STATE_DYING,      [STATE_DEAD] = FXT_STATE_DEAD,
        [STATE_PREEMPTED] = FXT_STATE_RUNNING, [STATE_UNINTERRUPTIBLE] = FXT_STATE_BLOCKED,
        [STATE_TRACED] = FXT_STATE_SUSPENDED,  [STATE_PARKED] = FXT_STATE_BLOCKED,
        [STATE_IDLE] = FXT_STATE_BLOCKED,      [STATE_EXITING] = FXT_STATE_DEAD,
    };
    fxt_start_record(e);
    fxt_put_word(e, event->ts);
    fxt_put_word(e, tid_of(e, event->outgoing));
    fxt_put_word(e, tid_of(e, event->thread));
    fxt_put_word_arg(e, ref_of(e, INCOMING_WEIGHT_ARG), TYPE_INT,
                     event->thread ? event->priority : FXT_IDLE_WEIGHT);
    if (!event->outgoing)
        fxt_put_word_arg(e, ref_of(e, OUTGOING_WEIGHT_ARG), TYPE_INT, FXT_IDLE_WEIGHT);
    else if (event->subtype > STATE_DEAD)
        fxt_put_arg(e, ref_of(e, STATE_ARG), TYPE_STRING,
                    text_of(thread_state_name(event->subtype)));
    end_record(e, event, FXT_SWITCH, bits_put(FXT_SWITCH_STATE, STATES[event->subtype]));
}

void fxt_start_wakeup(struct fxt_encoder *e, const struct event *event) {
    fxt_start_record(e);
    fxt_put_word(e, event->ts);
    fxt_put_word(e, tid_of(e, event->thread));
    if (!event->thread)
        fxt_put_word_arg(e, ref_of(e, WEIGHT_ARG), TYPE_INT, FXT_IDLE_WEIGHT);
    if (event->waker)
        fxt_put_word_arg(e, ref_of(e, WAKER_ARG), TYPE_KOID, tid_of(e, event->waker));
    unsigned flags = event->subtype | (event->track ? 0 : FXT_ON_NO_CPU);
    if (flags)
        fxt_put_word_arg(e, ref_of(e, FLAGS_ARG), TYPE_UINT, flags);
}

void fxt_end_wakeup(struct fxt_encoder *e, const struct event *event) {
    end_record(e, event, FXT_WAKEUP, 0);
}

void fxt_write_wait(struct fxt_encoder *e, const struct event *event) {
    fxt_start_record(e);
    unsigned name = fxt_string_ref(e, e->catalog->classes.at[event->class].name);
    fxt_put_word(e, META_NAME);
    fxt_put_word(e, META_WAIT | bits_put(META_WAIT_KIND, event->subtype) |
                        bits_put(META_WAIT_NAME, name) |
                        bits_put(META_WAIT_CPU, event->track ? cpu_of(e, event) : FXT_NO_CPU));
    fxt_put_word(e, event->ts);
    fxt_put_word(e, tid_of(e, event->thread));
    fxt_end_record(e, meta_head(sizeof(struct meta_wait) / FXT_WORD));
}
