#include "formats/perf_script/tracepoints.h"

#include "model/kernel_events.h"

#define SWITCH "sched:sched_switch"

static bool *follows_gap(struct script_tracepoints *t, int32_t cpu) {
    return vec_slot(&t->follows_gap, (size_t)(cpu - NO_CPU));
}

static void parse(struct script_tracepoints *t, struct text name, struct text payload) {
    const char *colon = memchr(name.at, ':', name.size);
    t->text.count = 0;
    buffer_add_text(&t->text, payload);
    buffer_add_char(&t->text, '\n'); // at which a scan stops
    payload_parse(&t->parser, colon ? text_skip(name, colon + 1 - name.at) : name,
                  (struct text){t->text.at, payload.size}, &t->payload);
}

static struct text_value value_named(const struct payload *payload, const char *name) {
    for (size_t i = 0; i < payload->count; i++)
        if (text_is(payload->values[i].name, name))
            return payload->values[i];
    return (struct text_value){.text = text_of("")};
}

// A recording of some tasks names others, of whom it will never hear again. The text does not say
// what was recorded, so the scheduler's events count only for threads that it has shown.
static bool is_of_stranger(const struct script_tracepoints *t, struct text name) {
    uint64_t tid = text_is(name, SWITCH) ? value_named(&t->payload, "next_pid").word
                   : text_starts_with(name, "sched:sched_wak")
                       ? value_named(&t->payload, "pid").word
                       : 0;
    return tid && !map_get(&t->recorded, 0, 0) && !map_get(&t->recorded, tid, 0);
}

static void leave_cpu(const struct script_tracepoints *t, const struct read_request *request,
                      const struct event *sample, struct batch *out) {
    struct event *change = batch_start(out, EVENT_SWITCH, sample->ts);
    change->cpu = MAX(sample->cpu, 0);
    change->track = registry_cpu_track(request->registry, change->cpu);
    change->outgoing = sample->thread;
    change->subtype = linux_state_named(value_named(&t->payload, "prev_state").text);
}

void script_tracepoints_add(struct script_tracepoints *t, const struct read_request *request,
                            const struct event *sample, struct text name, struct text payload,
                            struct batch *out) {
    name.size = strnlen(name.at, name.size); // a signature's names end at a zero
    parse(t, name, payload);
    struct text_class class =
        text_classes_add(&t->classes, request, text_signature(&t->signature, name, &t->payload));
    struct source *source = &request->catalog->sources.at[request->source];
    source->has_kernel_instants = source->knows_threads = true;
    struct event *event = batch_start_kernel_event(
        out, class.id, (struct kernel_origin){sample->ts, sample->cpu, sample->thread});
    event->track = sample->thread ? catalog_thread_track(request->catalog, sample->thread)
                                  : registry_track(request->registry, TRACK_SPANS, 0, 0, 0);
    event->flags = *follows_gap(t, sample->cpu) ? EVENT_FOLLOWS_GAP : 0;
    *follows_gap(t, sample->cpu) = false;
    if (class.first_field)
        batch_add_payload(out, class.first_field, &t->payload);
    map_put(&t->recorded, request->catalog->threads.at[sample->thread].tid, 0, true);
    if (!is_of_stranger(t, name))
        return;
    event->subtype = RAW_IS_MODELLED;
    if (text_is(name, SWITCH))
        leave_cpu(t, request, sample, out);
}

void script_tracepoints_lose(struct script_tracepoints *t, int32_t cpu) {
    *follows_gap(t, cpu) = true;
}

void script_tracepoints_deinit(struct script_tracepoints *t) {
    payload_parser_deinit(&t->parser);
    text_classes_deinit(&t->classes);
    buffer_deinit(&t->text);
    buffer_deinit(&t->signature);
    vec_deinit(&t->follows_gap);
    map_deinit(&t->recorded);
}
