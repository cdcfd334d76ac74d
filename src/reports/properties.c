#include "reports/properties.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "formats/json_values.h"
#include "model/functions.h"
#include "model/ids.h"
#include "model/names.h"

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
    WAKER_TID,
    IRQ_CONTEXT,
    COMPLETION,
    IO_WAIT,
    MODE,
    PERIOD,
    WEIGHT,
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
    [WAKER_TID] = "waker_tid",
    [IRQ_CONTEXT] = "irq_context",
    [COMPLETION] = "completion",
    [IO_WAIT] = "io_wait",
    [MODE] = "cpu_mode",
    [PERIOD] = "period",
    [WEIGHT] = "weight",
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

// Where one event's properties go.
struct listing {
    enum property_style style;
    const struct catalog *catalog;
    const struct buffer *frame_texts;
    struct property_scratch *scratch;
    struct buffer *out;          // for text and JSON
    struct describer *describer; // for details
};

// Gives the place for a number. Inlined, the name is a constant.
static ALWAYS_INLINE char *put_name(const struct listing *l, enum property property) {
    struct text name = text_of(NAMES[property]);
    char *at = buffer_room(l->out, strlen(",  = ") + name.size + DIGITS_ROOM);
    return l->style == AS_TEXT ? put_string(put_text(put_string(at, ", "), name), " = ")
                               : put_string(put_text(put_string(at, ",\""), name), "\":");
}

static ALWAYS_INLINE void add_word(const struct listing *l, enum property property,
                                   enum value_type type, uint64_t word) {
    if (l->style == AS_DETAILS)
        return batch_add_word(&l->describer->listed, field_of(l->describer, property, type), word);
    char *at = put_name(l, property);
    buffer_fill_to(l->out, type == TYPE_INT ? put_int(at, (int64_t)word) : at);
    if (type != TYPE_INT)
        (l->style == AS_TEXT ? word_value_format : json_add_word)(l->out, type, word);
}

// An empty text is left out.
static ALWAYS_INLINE void add_text(const struct listing *l, enum property property,
                                   struct text text) {
    if (text.size == 0)
        return;
    if (l->style == AS_DETAILS)
        return batch_add_text(&l->describer->listed, field_of(l->describer, property, TYPE_STRING),
                              text);
    buffer_fill_to(l->out, put_name(l, property));
    (l->style == AS_TEXT ? escape_c_string : escape_json_string)(l->out, text);
}

static ALWAYS_INLINE void add_id(const struct listing *l, enum property property,
                                 struct trace_id id) {
    if (l->style == AS_TEXT && !trace_id_is_small(id)) {
        buffer_fill_to(l->out, put_name(l, property));
        return trace_id_add_hex(l->out, id);
    }
    if (likely(id.high == 0 && l->style != AS_DETAILS))
        return buffer_fill_to(
            l->out, put_int_near(put_name(l, property), (int64_t)id.low, &l->scratch->id_digits));
    if (id.high == 0)
        return add_word(l, property, TYPE_INT, id.low);
    l->scratch->text.count = 0;
    trace_id_format(&l->scratch->text, id);
    add_text(l, property, buffer_text(&l->scratch->text));
}

static void add_place(const struct listing *l, const struct event *event) {
    const struct catalog *catalog = l->catalog;
    const struct thread *thread = &catalog->threads.at[event->thread];
    uint32_t process =
        thread->process ? thread->process : catalog_track_process(catalog, event->track);
    if (process)
        add_word(l, PID, TYPE_INT, catalog->processes.at[process].pid);
    if (event->thread)
        add_word(l, TID, TYPE_INT, thread->tid);
    if (event->cpu != NO_CPU)
        add_word(l, CPU, TYPE_INT, event->cpu);
    if (catalog->tracks.at[event->track].kind == TRACK_SPANS)
        add_text(l, TRACK, catalog_text(catalog, catalog->tracks.at[event->track].name));
}

static void add_identity(const struct listing *l, const struct event *event) {
    const struct span_ids *ids = event_ids(event);
    if (ids && event_has_own_id(event))
        add_id(l, ID, ids->id);
    if (ids)
        add_id(l, PARENT, ids->parent);
    if (ids && trace_id_is_set(ids->root))
        add_id(l, ROOT, ids->root);
    if (event->flags & EVENT_HAS_RESULT)
        add_word(l, RESULT, TYPE_INT, event_result(event));
}

static void add_stack(const struct listing *l, uint32_t stack) {
    const struct callsite *callsites = l->catalog->callsites.at;
    l->scratch->text.count = 0;
    for (; stack; stack = callsites[stack].parent)
        buffer_add_text(&l->scratch->text, buffer_text(&l->frame_texts[callsites[stack].frame]));
    if (l->scratch->text.count)
        add_text(l, STACK, text_skip(buffer_text(&l->scratch->text), strlen(CALLED_BY)));
}

static void add_wakeup(const struct listing *l, const struct event *event) {
    if (event->waker)
        add_word(l, WAKER_TID, TYPE_INT, l->catalog->threads.at[event->waker].tid);
    if (event->subtype & WAKEUP_IN_INTERRUPT)
        add_word(l, IRQ_CONTEXT, TYPE_BOOL, true);
    if (event->subtype & WAKEUP_IS_COMPLETION)
        add_word(l, COMPLETION, TYPE_BOOL, true);
}

static void add_by_kind(const struct listing *l, const struct event *event) {
    switch (event->kind) {
    case EVENT_COUNTER:
        return add_word(l, VALUE, TYPE_REAL, bits_of_real(event->value));
    case EVENT_FLOW:
        add_text(l, STEP, text_of(flow_step_name(event->subtype)));
        return add_word(l, FLOW, TYPE_UINT, event->key);
    case EVENT_LOG:
        add_text(l, LEVEL, text_of(log_level_name(event->subtype)));
        return add_text(l, MESSAGE, event_text(event, FIELD_MESSAGE));
    case EVENT_SWITCH:
        add_word(l, PRIORITY, TYPE_INT, event->priority);
        add_word(l, PREV_TID, TYPE_INT, l->catalog->threads.at[event->outgoing].tid);
        return add_text(l, PREV_STATE, text_of(thread_state_name(event->subtype)));
    case EVENT_WAKEUP:
        return add_wakeup(l, event);
    case EVENT_WAIT:
        if (event->subtype != WAIT_ON_OBJECT)
            add_word(l, IO_WAIT, TYPE_BOOL, event->subtype == WAIT_FOR_IO);
        return;
    case EVENT_SAMPLE:
        add_text(l, MODE, text_of(cpu_mode_name(event->subtype)));
        if (event_is_sum(event))
            add_word(l, COUNT, TYPE_INT, event_word(event, FIELD_SAMPLES));
        if (event_period(event))
            add_word(l, PERIOD, TYPE_UINT, event_period(event));
        if (event_word(event, FIELD_WEIGHT))
            add_word(l, WEIGHT, TYPE_UINT, event_word(event, FIELD_WEIGHT));
        return add_stack(l, event->stack);
    case EVENT_HEAP:
        add_word(l, COUNT, TYPE_INT, event_heap_change(event).count);
        add_word(l, SIZE, TYPE_INT, event_heap_change(event).size);
        return add_stack(l, event->stack);
    case EVENT_BLOB:
        return add_word(l, SIZE, TYPE_UINT, event_text(event, FIELD_DATA).size);
    case EVENT_OBJECT:
        return add_word(l, ADDRESS, TYPE_POINTER, event->key);
    default:
        return;
    }
}

static void add_all(const struct listing *l, const struct event *event) {
    bool is_complete = event->flags & EVENT_WAS_COMPLETE && event->kind != EVENT_END;
    add_text(l, KIND, text_of(event_kind_name(is_complete ? EVENT_COMPLETE : event->kind)));
    add_text(l, CATEGORY, catalog_text(l->catalog, l->catalog->classes.at[event->class].category));
    add_place(l, event);
    if (is_complete)
        add_word(l, DUR, TYPE_INT, event->dur);
    add_identity(l, event);
    if (unlikely(l->catalog->callsites.count > 1) && event->kind <= EVENT_STRAY_END)
        add_stack(l, event_stack(event));
    add_by_kind(l, event);
}

// A frame's text is each of its functions, after CALLED_BY.
static void prepare_frame(struct describer *d, uint32_t frame) {
    struct buffer *text = vec_slot(&d->frame_texts, frame);
    if (text->count)
        return;
    const struct frame *entry = &d->catalog->frames.at[frame];
    for (uint32_t depth = 0; depth < frame_function_count(entry); depth++) {
        buffer_add_string(text, CALLED_BY);
        if (entry->into_function) // a list of events keeps the exact address
            address_format(text, d->catalog, entry->mapping, entry->rel_pc);
        else
            function_format(text, d->catalog, frame, depth);
    }
}

void describer_prepare_stack(struct describer *d, uint32_t stack) {
    const struct callsite *callsites = d->catalog->callsites.at;
    for (; stack && !*vec_slot(&d->prepared_stacks, stack); stack = callsites[stack].parent) {
        d->prepared_stacks.at[stack] = true;
        prepare_frame(d, callsites[stack].frame);
    }
}

void properties_format(struct buffer *out, enum property_style style, const struct describer *d,
                       const struct event *event, struct property_scratch *scratch) {
    add_all(&(struct listing){style, d->catalog, d->frame_texts.at, scratch, out}, event);
}

const struct event *describe_event(struct describer *d, const struct event *event) {
    describer_prepare(d, event);
    batch_clear(&d->listed);
    batch_start(&d->listed, EVENT_INSTANT, event->ts);
    add_all(
        &(struct listing){AS_DETAILS, d->catalog, d->frame_texts.at, &d->scratch, .describer = d},
        event);
    return d->listed.events.at;
}

struct text event_display_name(const struct catalog *catalog, const struct event *event) {
    uint32_t name = event->kind == EVENT_COUNTER || event->kind == EVENT_HEAP
                        ? catalog->tracks.at[event->track].name
                        : catalog->classes.at[event->class].name;
    return name || event->kind <= EVENT_STRAY_END ? catalog_text(catalog, name)
                                                  : text_of(event_kind_name(event->kind));
}

void describer_forget_stacks(struct describer *d) {
    vec_each (text, &d->frame_texts)
        buffer_deinit(text);
    vec_deinit(&d->frame_texts);
    vec_deinit(&d->prepared_stacks);
}

void describer_deinit(struct describer *d) {
    batch_deinit(&d->listed);
    buffer_deinit(&d->scratch.text);
    describer_forget_stacks(d);
}
