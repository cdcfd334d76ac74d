#include "analysis/profile.h"

#include <inttypes.h>

#include "analysis/span_timer.h"
#include "model/sampled_event.h"

static const struct diagnostic SPANS_TOO_DEEP = {
    "spans_too_deep", SEVERITY_DATA_LOSS,
    "names of spans that are nested too deep, whose time goes to the span around them"};
static const struct diagnostic OTHER_EVENTS = {
    "samples_of_other_events", SEVERITY_DATA_LOSS,
    "samples of other events, which do not add up with those that are shown"};
static const struct diagnostic EVENT_CHOSEN = {"sampled_event_chosen", SEVERITY_INFO,
                                               "profiles of one of several sampled events"};

struct profile_track {
    span_timer open; // a span's note is its stack, and whether it counts
    // Of a heap. The changes of one time are a dump.
    int64_t dump_ts, live, most;
    uint64_t peaks; // how many dumps so far were larger than all before them
};

static NOINLINE uint32_t take_labels(struct profile *p, const struct event *event) {
    p->labels.count = 0;
    event_each_arg (arg, event)
        buffer_add(&p->labels, arg, (const char *)detail_next(arg) - (const char *)arg);
    return string_pool_intern(&p->label_sets, buffer_text(&p->labels));
}

static uint32_t labels_of(struct profile *p, const struct event *event) {
    return unlikely(p->keeps_labels && event->flags & EVENT_TIMELESS) ? take_labels(p, event) : 0;
}

struct event profile_labels(const struct profile *p, uint32_t labels, struct buffer *room) {
    room->count = 0;
    buffer_add_text(room, string_pool_get(&p->label_sets, labels)); // where they are aligned
    return (struct event){.details = (const struct detail *)room->at, .details_size = room->count};
}

// A map's key has no room for labels. So a number stands for them and the thread's name, and is
// counted down from above the ids of strings.
static NOINLINE uint32_t labelled_name(struct profile *p, struct profile_key key) {
    uint32_t number = map_get(&p->labelled, key.thread_name, key.labels);
    if (!number)
        map_put(&p->labelled, key.thread_name, key.labels, number = UINT32_MAX - p->labelled.count);
    return number;
}

static struct profile_entry *entry_for(struct profile *p, enum profile_part part,
                                       struct profile_key key) {
    struct entry_table *table = &p->parts[part];
    uint32_t name = unlikely(key.labels) ? labelled_name(p, key) : key.thread_name;
    uint64_t a = pack_pair(key.stack, key.thread), b = pack_pair(name, key.origin);
    size_t number = map_get(&table->numbers, a, b);
    if (unlikely(!number)) {
        *vec_add(&table->entries) = (struct profile_entry){key};
        map_put(&table->numbers, a, b, number = table->entries.count);
    }
    table->events++;
    return &table->entries.at[number - 1];
}

static void add_amount(struct amount *sum, int64_t count, int64_t size) {
    sum->count = add_clamped(sum->count, count);
    sum->size = add_clamped(sum->size, size);
}

// Samples.

static enum sampled_kind kind_of(struct text event) {
    if (sampled_event_is_switch(event))
        return SAMPLED_SWITCH;
    return sampled_event_is_tracepoint(event) ? SAMPLED_TRACEPOINT : SAMPLED_COUNTER;
}

static uint32_t event_named(struct profile *p, struct text text) {
    uint32_t name = string_pool_intern(&p->event_names, text);
    if (!map_get(&p->event_numbers, name, 0)) {
        *vec_add(&p->events) =
            (struct sampled_event){name, kind_of(text), .least_period = INT64_MAX};
        map_put(&p->event_numbers, name, 0, p->events.count);
    }
    return map_get(&p->event_numbers, name, 0);
}

static NOINLINE uint32_t find_event(struct profile *p, uint32_t class) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    sampled_event_format(&text, catalog_text(p->catalog, p->catalog->classes.at[class].name));
    return event_named(p, buffer_text(&text));
}

// Its weight is exact, even if that is 0.
static void add_sum(struct sampled_event *event, struct profile_entry *entry, int64_t count,
                    int64_t size) {
    add_amount(&entry->amounts[MEASURE_CPU], count, size);
    add_amount(&event->periods, size ? count : 0, size);
    event->samples = add_clamped(event->samples, count);
    event->least_period = MIN(event->least_period, size / count);
    event->most_period = MAX(event->most_period, size / count + (size % count > 0));
    event->is_summed = true;
}

void profile_add_sample(struct profile *p, const struct event *sample, uint64_t summed,
                        uint64_t period) {
    uint32_t *number = vec_slot(&p->event_of_class, sample->class);
    if (unlikely(!*number))
        *number = find_event(p, sample->class);
    struct sampled_event *event = &p->events.at[*number - 1];
    struct profile_key key = {sample->stack, sample->thread, p->owner ?: sample->thread_name,
                              event->name, labels_of(p, sample)};
    struct profile_entry *entry = entry_for(p, PART_SAMPLES, key);
    int64_t size = (int64_t)MIN(period, INT64_MAX);
    if (unlikely(summed))
        return add_sum(event, entry, (int64_t)summed, size);
    add_amount(&entry->amounts[MEASURE_CPU], 1, size);
    entry->without_period += !period;
    event->samples = add_clamped(event->samples, 1);
    if (period) {
        add_amount(&event->periods, 1, size);
        event->least_period = MIN(event->least_period, size);
        event->most_period = MAX(event->most_period, size);
    }
}

void profile_add_samples(struct profile *p, const struct profile *other) {
    vec_each (from, &other->events) {
        uint32_t number = event_named(p, string_pool_get(&other->event_names, from->name));
        struct sampled_event *event = &p->events.at[number - 1];
        event->samples = add_clamped(event->samples, from->samples);
        event->is_summed |= from->is_summed;
        add_amount(&event->periods, from->periods.count, from->periods.size);
        event->least_period = MIN(event->least_period, from->least_period);
        event->most_period = MAX(event->most_period, from->most_period);
    }
    vec_each (from, &other->parts[PART_SAMPLES].entries) {
        struct profile_key key = from->key;
        key.origin =
            string_pool_find(&p->event_names, string_pool_get(&other->event_names, key.origin));
        struct profile_entry *entry = entry_for(p, PART_SAMPLES, key);
        struct amount amount = from->amounts[MEASURE_CPU];
        add_amount(&entry->amounts[MEASURE_CPU], amount.count, amount.size);
        entry->without_period += from->without_period;
    }
}

static void estimate_periods(const struct profile *p, struct profile_entry *entry) {
    const struct sampled_event *event =
        &p->events.at[map_get(&p->event_numbers, entry->key.origin, 0) - 1];
    struct amount *amount = &entry->amounts[MEASURE_CPU];
    int64_t lacking = event->periods.count ? entry->without_period : amount->count;
    add_amount(amount, 0, multiply_clamped(lacking, mean_period(event)));
}

struct sampled_event profile_main_event(const struct profile *p) {
    struct sampled_event chosen = {0};
    vec_each (event, &p->events)
        if (!chosen.samples || event->kind < chosen.kind ||
            (event->kind == chosen.kind && event->samples > chosen.samples && !chosen.is_summed))
            chosen = *event;
    return chosen;
}

// Tracepoints and switches are events in their own right, so a profile of a counter has lost none.
struct sampled_event profile_choose_event(const struct profile *p) {
    struct sampled_event chosen = profile_main_event(p);
    struct diagnostics *diagnostics = &p->catalog->diagnostics;
    bool has_choice = false;
    vec_each (event, &p->events) {
        if (event->name == chosen.name)
            continue;
        has_choice |= event->kind != SAMPLED_SWITCH || chosen.kind == SAMPLED_SWITCH;
        if (event->kind == chosen.kind)
            diagnostics_count(diagnostics, &OTHER_EVENTS, event->samples);
    }
    if (has_choice)
        diagnostics_report(diagnostics, &EVENT_CHOSEN,
                           "of %zu sampled events this shows \"%s\"; --name chooses another",
                           p->events.count, string_pool_get(&p->event_names, chosen.name).at);
    else if (chosen.kind == SAMPLED_SWITCH)
        diagnostics_report(diagnostics, &EVENT_CHOSEN,
                           "this counts context switches, as the trace has no other samples; "
                           "--of blocked weighs them by time");
    return chosen;
}

// Heaps.

static void end_dump(struct profile_track *heap) {
    heap->peaks += heap->live > heap->most;
    heap->most = MAX(heap->most, heap->live);
}

// An entry that has not changed since the last peak still has what it had then. So a new peak
// costs nothing until an entry changes.
static void catch_up_with_peak(struct profile_entry *entry, const struct profile_track *heap) {
    if (entry->peaks_seen != heap->peaks)
        entry->amounts[MEASURE_PEAK] = entry->live;
    entry->peaks_seen = heap->peaks;
}

static void add_heap_change(struct profile *p, const struct event *event) {
    struct profile_track *heap = vec_slot(&p->tracks, event->track);
    if (event->ts != heap->dump_ts)
        end_dump(heap);
    struct heap_change change = event_heap_change(event);
    heap->dump_ts = event->ts;
    heap->live = add_clamped(heap->live, change.size);
    struct profile_key key = {event->stack, 0, p->owner, event->track, labels_of(p, event)};
    struct profile_entry *entry = entry_for(p, PART_HEAPS, key);
    catch_up_with_peak(entry, heap);
    add_amount(&entry->live, change.count, change.size);
    if (event->subtype == HEAP_CARRIED_OVER)
        return;
    add_amount(&entry->amounts[MEASURE_LEAKED], change.count, change.size);
    add_amount(&entry->amounts[MEASURE_ALLOCATED], MAX(change.count, 0), MAX(change.size, 0));
}

// Spans.

static uint32_t frame_named(struct catalog *catalog, uint32_t name) {
    return catalog_frame(catalog, catalog_unknown_mapping(catalog), 0,
                         name ? name : catalog_intern(catalog, text_of("(unnamed)")));
}

static uint32_t frame_of_class(struct profile *p, uint32_t class) {
    uint32_t *frame = vec_slot(&p->frame_of_class, class);
    if (unlikely(!*frame))
        *frame = frame_named(p->catalog, p->catalog->classes.at[class].name);
    return *frame;
}

static uint32_t stack_of_callers(struct catalog *catalog, struct text names) {
    uint32_t stack = 0;
    while (names.size) {
        struct text name = {names.at, strlen(names.at)};
        stack =
            catalog_callsite(catalog, stack, frame_named(catalog, catalog_intern(catalog, name)));
        names = text_skip(names, name.size + 1);
    }
    return stack;
}

static void begin_span(struct profile *p, const struct event *begin, bool counts) {
    struct profile_track *track = vec_slot(&p->tracks, begin->track);
    uint32_t stack = track->open.count
                         ? vec_last(&track->open)->note >> 32
                         : stack_of_callers(p->catalog, event_text(begin, FIELD_CALLERS));
    if (p->max_span_depth && track->open.count >= p->max_span_depth)
        diagnostics_count(&p->catalog->diagnostics, &SPANS_TOO_DEEP, 1);
    else
        stack = catalog_callsite(p->catalog, stack, frame_of_class(p, begin->class));
    span_timer_begin(&track->open, begin->ts, pack_pair(stack, counts));
}

static void end_span(struct profile *p, const struct event *end) {
    span_timer *timer = &p->tracks.at[end->track].open;
    span_timer_await(timer, event_awaited(end));
    struct span_times span = span_timer_end(timer, end->ts, !(end->flags & EVENT_UNFINISHED));
    struct profile_key key = {span.note >> 32, p->catalog->tracks.at[end->track].thread,
                              .origin = end->track};
    if ((uint32_t)span.note)
        add_amount(&entry_for(p, PART_SPANS, key)->amounts[MEASURE_SPANS], 1, span.self);
}

void profile_add_time(struct profile *p, uint32_t thread, uint32_t stack, int64_t ns) {
    struct profile_entry *entry = entry_for(p, PART_STATES, (struct profile_key){stack, thread});
    add_amount(&entry->amounts[MEASURE_SPANS], 1, ns);
}

void profile_add(struct profile *p, const struct event *event) {
    switch (event->kind) {
    case EVENT_SAMPLE:
        return profile_add_sample(p, event, event_word(event, FIELD_SAMPLES), event_period(event));
    case EVENT_HEAP:
        return add_heap_change(p, event);
    case EVENT_BEGIN:
        return begin_span(p, event, true);
    case EVENT_END:
        return end_span(p, event);
    default:
        return;
    }
}

void profile_pass(struct profile *p, const struct event *event) {
    if (event->kind == EVENT_BEGIN)
        begin_span(p, event, false);
    else if (event->kind == EVENT_END)
        end_span(p, event);
}

void profile_finish(struct profile *p) {
    vec_each (entry, &p->parts[PART_SAMPLES].entries)
        estimate_periods(p, entry);
    vec_each (track, &p->tracks)
        end_dump(track);
    vec_each (entry, &p->parts[PART_HEAPS].entries)
        catch_up_with_peak(entry, &p->tracks.at[entry->key.origin]);
}

void profile_forget_classes(struct profile *p) {
    vec_deinit(&p->event_of_class);
}

void profile_deinit(struct profile *p) {
    for (size_t part = 0; part < PROFILE_PARTS; part++) {
        vec_deinit(&p->parts[part].entries);
        map_deinit(&p->parts[part].numbers);
    }
    vec_each (track, &p->tracks)
        vec_deinit(&track->open);
    vec_deinit(&p->tracks);
    vec_deinit(&p->frame_of_class);
    vec_deinit(&p->events);
    string_pool_deinit(&p->event_names);
    vec_deinit(&p->event_of_class);
    map_deinit(&p->event_numbers);
    string_pool_deinit(&p->label_sets);
    map_deinit(&p->labelled);
    buffer_deinit(&p->labels);
}

enum measure profile_default_measure(const struct profile *p) {
    enum measure measure = 0;
    while (measure < MEASURES && !profile_has(p, measure))
        measure++;
    return measure;
}

bool profile_check(const struct profile *p, enum measure measure, struct error *err) {
    static const char *const MISSING[MEASURES + 1] = {
        [MEASURE_CPU] = "samples",
        [MEASURE_ALLOCATED] = "allocations",
        [MEASURE_PEAK] = "allocations that were live at a dump",
        [MEASURE_LEAKED] = "allocations that were not freed",
        [MEASURE_SPANS] = "finished spans that took time",
        [MEASURE_ALLOCATIONS] = "allocations",
        [MEASURE_BLOCKED] = "times at which a thread is known to be blocked",
        [MEASURE_WALL] = "times at which a thread's state is known",
        [MEASURES] = "samples, allocations or spans",
    };
    static const char *const RECORDED_BY[PROFILE_PARTS] = {
        [PART_SAMPLES] = "; `weft record --cpu` records samples",
        [PART_HEAPS] = "; `weft record --heap` records allocations",
        [PART_SPANS] = "",
        [PART_STATES] = "; `weft record --off-cpu` records threads' states",
    };
    if (measure < MEASURES)
        vec_each (entry, &p->parts[part_of(measure)].entries)
            if (entry_weight(entry, measure) > 0)
                return true;
    vec_each (damage, &p->catalog->diagnostics.messages) // which may be why
        if (damage->severity == SEVERITY_ERROR)
            return fail(err, "there are no %s to make a profile of; %s", MISSING[measure],
                        damage->text);
    enum profile_part part = measure < MEASURES ? part_of(measure) : PART_SAMPLES;
    return fail(err, "there are no %s to make a profile of%s", MISSING[measure],
                p->parts[part].events ? "" : RECORDED_BY[part]);
}

void profile_leave_out(const struct profile *p, enum profile_part part) {
    static const struct diagnostic LEFT_OUT[PROFILE_PARTS] = {
        [PART_HEAPS] = {"heap_changes_not_written", SEVERITY_DATA_LOSS,
                        "allocations and frees, which the format cannot hold beside samples"},
        [PART_SPANS] = {"spans_not_written", SEVERITY_DATA_LOSS,
                        "spans, which the format cannot hold beside samples or allocations"},
    };
    assert(LEFT_OUT[part].name);
    diagnostics_count(&p->catalog->diagnostics, &LEFT_OUT[part], p->parts[part].events);
}

uint32_t entry_process(const struct catalog *catalog, enum profile_part part,
                       struct profile_key key) {
    return part == PART_SAMPLES || part == PART_STATES ? catalog->threads.at[key.thread].process
                                                       : catalog_track_process(catalog, key.origin);
}

bool entry_has_owner(const struct catalog *catalog, enum profile_part part,
                     struct profile_key key) {
    return part > PART_HEAPS || key.thread_name || catalog->threads.count > 1 ||
           catalog->processes.count > 1;
}

uint32_t entry_owner_name(const struct catalog *catalog, enum profile_part part,
                          struct profile_key key) {
    const struct thread *thread = &catalog->threads.at[key.thread];
    const struct process *process = &catalog->processes.at[entry_process(catalog, part, key)];
    uint32_t name = key.thread_name ?: thread->name;
    return !name && (!key.thread || thread->tid == process->pid) ? process->name : name;
}

void entry_owner_format(struct buffer *out, const struct catalog *catalog, enum profile_part part,
                        struct profile_key key) {
    uint32_t name = entry_owner_name(catalog, part, key),
             process = entry_process(catalog, part, key);
    if (name)
        buffer_add_text(out, catalog_text(catalog, name));
    else if (key.thread)
        buffer_printf(out, "thread %" PRId64, catalog->threads.at[key.thread].tid);
    else if (process)
        buffer_printf(out, "process %" PRId64, catalog->processes.at[process].pid);
    else
        buffer_add_string(out, "(no thread)");
}
