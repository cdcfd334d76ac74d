#include "reports/properties.h"

#include "base/cursor.h"
#include "model/functions.h"

#define CALLED_BY " < "

enum property {
    KIND,
    CATEGORY,
    PID,
    TID,
    CPU,
    TRACK,
    DUR,
    ID,
    PARENT,
    ROOT,
    RESULT,
    VALUE,
    STEP,
    FLOW,
    LEVEL,
    MESSAGE,
    PRIORITY,
    PREV_TID,
    PREV_STATE,
    MODE,
    PERIOD,
    STACK,
    COUNT,
    SIZE,
    ADDRESS,
    PROPERTIES
};

static const char *const NAMES[PROPERTIES] = {
    [KIND] = "kind",
    [CATEGORY] = "category",
    [PID] = "pid",
    [TID] = "tid",
    [CPU] = "cpu",
    [TRACK] = "track",
    [DUR] = "dur",
    [ID] = "trace_id",
    [PARENT] = "parent_trace_id",
    [ROOT] = "root_trace_id",
    [RESULT] = "result",
    [VALUE] = "value",
    [STEP] = "step",
    [FLOW] = "flow_id",
    [LEVEL] = "level",
    [MESSAGE] = "message",
    [PRIORITY] = "priority",
    [PREV_TID] = "prev_tid",
    [PREV_STATE] = "prev_state",
    [MODE] = "cpu_mode",
    [PERIOD] = "period",
    [STACK] = "stack",
    [COUNT] = "count",
    [SIZE] = "size",
    [ADDRESS] = "address",
};
_Static_assert((int)PROPERTIES <= MAX_PROPERTIES, "a describer has room for each property");

static uint32_t field_of(struct describer *d, enum property property, enum value_type type) {
    uint32_t *field = &d->fields[property][type];
    if (unlikely(!*field))
        *field = catalog_field(
            d->catalog, (struct field){catalog_intern(d->catalog, text_of(NAMES[property])), type});
    return *field;
}

static void add_word(struct describer *d, enum property property, enum value_type type,
                     uint64_t word) {
    batch_add_word(&d->scratch, field_of(d, property, type), word);
}

// An empty text is left out.
static void add_text(struct describer *d, enum property property, struct text text) {
    if (text.size)
        batch_add_text(&d->scratch, field_of(d, property, TYPE_STRING), text);
}

static void add_id(struct describer *d, enum property property, struct trace_id id) {
    if (id.high == 0)
        return add_word(d, property, TYPE_INT, id.low);
    d->text.count = 0;
    trace_id_format(&d->text, id);
    add_text(d, property, buffer_text(&d->text));
}

static void add_place(struct describer *d, const struct event *event) {
    const struct catalog *catalog = d->catalog;
    const struct thread *thread = &catalog->threads.at[event->thread];
    uint32_t process =
        thread->process ? thread->process : catalog_track_process(catalog, event->track);
    if (process)
        add_word(d, PID, TYPE_INT, catalog->processes.at[process].pid);
    if (event->thread)
        add_word(d, TID, TYPE_INT, thread->tid);
    if (event->cpu != NO_CPU)
        add_word(d, CPU, TYPE_INT, event->cpu);
    if (catalog->tracks.at[event->track].kind == TRACK_SPANS)
        add_text(d, TRACK, catalog_text(catalog, catalog->tracks.at[event->track].name));
}

static void add_identity(struct describer *d, const struct event *event) {
    const struct span_ids *ids = event_ids(event);
    if (ids && event_has_own_id(event))
        add_id(d, ID, ids->id);
    if (ids)
        add_id(d, PARENT, ids->parent);
    if (ids && trace_id_is_set(ids->root))
        add_id(d, ROOT, ids->root);
    if (event->flags & EVENT_HAS_RESULT)
        add_word(d, RESULT, TYPE_INT, event_result(event));
}

// Each of its functions, after CALLED_BY.
static struct text frame_text(struct describer *d, uint32_t frame) {
    struct buffer *text = vec_slot(&d->frame_texts, frame);
    if (likely(text->count))
        return buffer_text(text);
    for (uint32_t depth = 0; depth < frame_function_count(&d->catalog->frames.at[frame]); depth++) {
        buffer_add_string(text, CALLED_BY);
        function_format(text, d->catalog, frame, depth);
    }
    return buffer_text(text);
}

static void add_stack(struct describer *d, uint32_t stack) {
    const struct callsite *callsites = d->catalog->callsites.at;
    d->text.count = 0;
    for (; stack; stack = callsites[stack].parent)
        buffer_add_text(&d->text, frame_text(d, callsites[stack].frame));
    if (d->text.count)
        add_text(d, STACK, text_skip(buffer_text(&d->text), strlen(CALLED_BY)));
}

static void add_by_kind(struct describer *d, const struct event *event) {
    switch (event->kind) {
    case EVENT_COUNTER:
        return add_word(d, VALUE, TYPE_REAL, bits_of_real(event->value));
    case EVENT_FLOW:
        add_text(d, STEP, text_of(flow_step_name(event->subtype)));
        return add_word(d, FLOW, TYPE_UINT, event->key);
    case EVENT_LOG:
        add_text(d, LEVEL, text_of(log_level_name(event->subtype)));
        return add_text(d, MESSAGE, event_text(event, FIELD_MESSAGE));
    case EVENT_SWITCH:
        add_word(d, PRIORITY, TYPE_INT, event->priority);
        add_word(d, PREV_TID, TYPE_INT, d->catalog->threads.at[event->outgoing].tid);
        return add_text(d, PREV_STATE, text_of(thread_state_name(event->subtype)));
    case EVENT_SAMPLE:
        add_text(d, MODE, text_of(cpu_mode_name(event->subtype)));
        if (event_period(event))
            add_word(d, PERIOD, TYPE_UINT, event_period(event));
        return add_stack(d, event->stack);
    case EVENT_HEAP:
        add_word(d, COUNT, TYPE_INT, event_heap_change(event).count);
        add_word(d, SIZE, TYPE_INT, event_heap_change(event).size);
        return add_stack(d, event->stack);
    case EVENT_BLOB:
        return add_word(d, SIZE, TYPE_UINT, event_text(event, FIELD_DATA).size);
    case EVENT_OBJECT:
        return add_word(d, ADDRESS, TYPE_POINTER, event->key);
    default:
        return;
    }
}

const struct event *describe_event(struct describer *d, const struct event *event) {
    bool is_complete = event->flags & EVENT_WAS_COMPLETE && event->kind != EVENT_END;
    batch_clear(&d->scratch);
    batch_start(&d->scratch, EVENT_INSTANT, event->ts);
    add_text(d, KIND, text_of(event_kind_name(is_complete ? EVENT_COMPLETE : event->kind)));
    add_text(d, CATEGORY, catalog_text(d->catalog, d->catalog->classes.at[event->class].category));
    add_place(d, event);
    if (is_complete)
        add_word(d, DUR, TYPE_INT, event->dur);
    add_identity(d, event);
    add_by_kind(d, event);
    return d->scratch.events.at;
}

struct text event_display_name(const struct catalog *catalog, const struct event *event) {
    uint32_t name = event->kind == EVENT_COUNTER || event->kind == EVENT_HEAP
                        ? catalog->tracks.at[event->track].name
                        : catalog->classes.at[event->class].name;
    return name || event->kind <= EVENT_STRAY_END ? catalog_text(catalog, name)
                                                  : text_of(event_kind_name(event->kind));
}

void describer_deinit(struct describer *d) {
    batch_deinit(&d->scratch);
    buffer_deinit(&d->text);
    vec_each (text, &d->frame_texts)
        buffer_deinit(text);
    vec_deinit(&d->frame_texts);
}
