#include "formats/json/samples.h"

// One that refers to `stackFrames`, or is in `samples`.
struct waiting_sample {
    struct node_id node;
    int64_t tid; // if it has no thread: the list has no pids
    uint64_t weight;
    uint32_t class, thread, stack;
    int32_t cpu;
    bool has_node, has_tid;
};

static struct catalog *catalog_of(const struct json_samples *s) {
    return s->v8.catalog;
}

static bool read_count(const struct json_value *value, uint64_t *count) {
    double real;
    if (!value || !json_real(value->text, &real) || !(real >= 0))
        return false;
    *count = round_clamped(real);
    return true;
}

// Chrome's own samples.

static uint32_t frame_named(struct json_samples *s, struct text name) {
    struct catalog *catalog = catalog_of(s);
    return catalog_frame(catalog, catalog_unknown_mapping(catalog), 0, catalog_name(catalog, name));
}

static const char *take_stack_frame(struct json_samples *s, const struct json_value *frame) {
    const struct json_value *name = json_member_of(frame, "name"),
                            *parent = json_member_of(frame, "parent");
    if (frame->type != JSON_OBJECT)
        return "a stack frame is not an object";
    struct node_id node = {s->object, v8_node_id(&(struct json_value){.text = frame->name})};
    stack_nodes_define(&s->frames, node, frame_named(s, name ? name->text : JSON_NO_TEXT));
    if (parent)
        stack_nodes_link(&s->frames, node, v8_node_id(parent));
    return NULL;
}

// Its name is that of the sampled event. Without a stack, it is all that is known of the code.
static void read_stack(struct json_samples *s, const struct json_value *object,
                       struct waiting_sample *sample) {
    struct catalog *catalog = catalog_of(s);
    const struct json_value *node = json_member_of(object, "sf"),
                            *stack = json_member_of(object, "stack"),
                            *name = json_member_of(object, "name");
    sample->has_node = node;
    if (node)
        sample->node = (struct node_id){s->object, v8_node_id(node)};
    else if (stack)
        json_each_child (frame, stack)
            sample->stack = catalog_callsite(catalog, sample->stack, frame_named(s, frame->text));
    if (name && (node || stack))
        sample->class =
            catalog_class(catalog, (struct event_class){catalog_name(catalog, name->text)});
    else if (name)
        sample->stack = catalog_callsite(catalog, 0, frame_named(s, name->text));
}

static const char *take_sample(struct json_samples *s, const struct json_value *object) {
    const struct json_value *time = json_member_of(object, "ts"),
                            *pid = json_member_of(object, "pid"),
                            *tid = json_member_of(object, "tid");
    int64_t ts;
    if (!time || !json_nanoseconds(time->text, &ts))
        return "a sample has no ts that weft can hold";
    struct waiting_sample sample = {.cpu = NO_CPU};
    uint64_t number;
    if (!pid && (sample.has_tid = read_count(tid, &number)))
        sample.tid = (int64_t)number;
    else
        sample.thread = json_owner_of(&s->decoder->lookup, pid ? pid->text : JSON_NO_TEXT,
                                      tid ? tid->text : JSON_NO_TEXT, SCOPE_THREAD)
                            .thread;
    if (read_count(json_member_of(object, "cpu"), &number) && number < MAX_CPUS)
        sample.cpu = (int32_t)number;
    read_count(json_member_of(object, "weight"), &sample.weight);
    read_stack(s, object, &sample);
    memcpy(sorter_add(&s->waiting, ts, sizeof sample), &sample, sizeof sample);
    s->has_waiting = true;
    return NULL;
}

static void add_sample(struct json_samples *s, const struct sorted_item *item, struct batch *out) {
    const struct waiting_sample *sample = (const struct waiting_sample *)item->bytes;
    struct event *event = batch_start(out, EVENT_SAMPLE, item->key);
    event->class = sample->class;
    event->cpu = sample->cpu;
    event->thread = sample->has_tid
                        ? registry_thread_by_tid(s->decoder->lookup.request.registry, sample->tid)
                        : sample->thread;
    event->stack = sample->has_node ? stack_nodes_stack(&s->frames, catalog_of(s), sample->node)
                                    : sample->stack;
    if (sample->weight)
        batch_add_word(out, FIELD_PERIOD, sample->weight);
}

// Events.

static const char *take_v8_event(struct json_samples *s, struct batch *out) {
    const struct json_record *record = &s->record;
    if (!record_has(record, MEMBER_TS) || record->bad_times)
        return "an event has no ts that weft can hold";
    struct cached owner = json_owner(&s->decoder->lookup, record, SCOPE_THREAD);
    const struct json_value *args =
        record_has(record, MEMBER_ARGS) ? &s->scanner.values.at[record->args] : NULL;
    struct v8_event event = {record_text(record, MEMBER_NAME),
                             owner.process,
                             owner.thread,
                             hash_text(record_text(record, MEMBER_ID)),
                             record->ts,
                             .data = json_member_of(args, "data")};
    return v8_take_event(&s->v8, &event, out);
}

const char *json_take_sample_event(struct json_samples *s, struct text text, struct batch *out) {
    s->text.count = 0;
    buffer_add_text(&s->text, text);
    json_pad(&s->text);
    json_scan(&s->scanner, buffer_text(&s->text));
    json_read_record(&s->scanner, s->scanner.start, &s->record);
    if (v8_is_event_name(record_text(&s->record, MEMBER_NAME)))
        return take_v8_event(s, out);
    json_forget(&s->scanner);
    json_tree(&s->scanner, s->scanner.start);
    return take_sample(s, s->scanner.values.at);
}

// A .cpuprofile.

static uint32_t profile_of(struct json_samples *s) {
    return s->profile ?: (s->profile = v8_add_profile(&s->v8));
}

static const char *take_node(struct json_samples *s, const struct json_value *node) {
    if (!v8_add_node(&s->v8, profile_of(s), node))
        return "a node lacks its id or its callFrame";
    struct hit_count hit = {{s->profile, v8_node_id(json_member_of(node, "id"))}};
    if (read_count(json_member_of(node, "hitCount"), &hit.count) && hit.count)
        *vec_add(&s->hits) = hit;
    return NULL;
}

static const char *take_time(struct json_samples *s, enum json_list list,
                             const struct json_value *item) {
    int64_t ns;
    bool is_time = item && json_nanoseconds(item->text, &ns);
    if (list == LIST_DELTAS)
        spool_append(&s->deltas, &(int64_t){is_time ? ns : V8_NO_DELTA}, sizeof ns);
    else if (is_time)
        v8_start_profile(&s->v8, profile_of(s), 0, ns);
    return is_time || !item ? NULL : "a time is not a number of microseconds that weft can hold";
}

static void pair_ticks(struct json_samples *s) {
    enum { STEP = 1024 };
    uint64_t count = spool_size(&s->ticks) / sizeof(uint64_t),
             timed = spool_size(&s->deltas) / sizeof(int64_t);
    for (uint64_t done = 0; done < count; done += STEP) {
        uint64_t nodes[STEP];
        int64_t deltas[STEP];
        struct v8_tick ticks[STEP];
        size_t step = MIN(count - done, STEP), known = MIN(timed - MIN(timed, done), step);
        spool_read(&s->ticks, nodes, step * sizeof *nodes, done * sizeof *nodes);
        if (known)
            spool_read(&s->deltas, deltas, known * sizeof *deltas, done * sizeof *deltas);
        for (size_t i = 0; i < step; i++)
            ticks[i] = (struct v8_tick){nodes[i], i < known ? deltas[i] : V8_NO_DELTA};
        v8_add_ticks(&s->v8, profile_of(s), 0, ticks, step);
    }
    spool_ok(&s->ticks, &s->failure);
    spool_ok(&s->deltas, &s->failure);
}

// The lists of ticks are optional. Without their times, they say no more than the nodes' counts.
void json_samples_end_object(struct json_samples *s) {
    if (spool_size(&s->deltas) || s->hits.count == s->hits_kept) {
        pair_ticks(s);
        s->hits.count = s->hits_kept;
    }
    spool_deinit(&s->ticks);
    spool_deinit(&s->deltas);
    s->hits_kept = s->hits.count;
    s->profile = 0;
    s->object++;
}

// Lists.

enum json_list json_list_named(const struct json_samples *s, struct text name, char value) {
    if (text_is(name, "samples") && value == '[')
        return s->is_cpuprofile ? LIST_TICKS : LIST_SAMPLES;
    if (!s->is_cpuprofile)
        return text_is(name, "stackFrames") && value == '{' ? LIST_STACK_FRAMES : NO_LIST;
    if (value != '[')
        return text_is(name, "startTime") ? LIST_START : NO_LIST;
    return text_is(name, "nodes")        ? LIST_NODES
           : text_is(name, "timeDeltas") ? LIST_DELTAS
                                         : NO_LIST;
}

const char *json_take_item(struct json_samples *s, enum json_list list,
                           const struct json_value *item) {
    switch (list) {
    case LIST_STACK_FRAMES:
        return item ? take_stack_frame(s, item) : NULL;
    case LIST_SAMPLES:
        return item ? take_sample(s, item) : NULL;
    case LIST_NODES:
        return item ? take_node(s, item) : NULL;
    case LIST_TICKS: // one that cannot be read keeps its place
        spool_append(&s->ticks, &(uint64_t){item ? v8_node_id(item) : UINT64_MAX},
                     sizeof(uint64_t));
        return NULL;
    default:
        return take_time(s, list, item);
    }
}

bool json_give_samples(struct json_samples *s, struct batch *out, struct error *err) {
    if (s->failure.failed)
        return fail_as(err, &s->failure);
    if (!s->is_giving)
        sorter_rewind(&s->waiting);
    s->is_giving = true;
    for (const struct sorted_item *item; !batch_is_full(out) && (item = sorter_peek(&s->waiting));
         sorter_pop(&s->waiting))
        add_sample(s, item, out);
    for (; !batch_is_full(out) && s->hits_given < s->hits.count; s->hits_given++)
        v8_add_sum(&s->v8, s->hits.at[s->hits_given].node, s->hits.at[s->hits_given].count, out);
    return sorter_ok(&s->waiting, err) && v8_give_samples(&s->v8, out, err);
}

static void mark(void *samples, struct marks *marks) {
    stack_nodes_mark(&((struct json_samples *)samples)->frames, marks);
}

static bool has_waiting(const void *samples) {
    return ((const struct json_samples *)samples)->has_waiting;
}

void json_samples_init(struct json_samples *s, struct json_decoder *decoder, bool is_cpuprofile) {
    const struct read_request *request = &decoder->lookup.request;
    *s = (struct json_samples){decoder, is_cpuprofile};
    v8_profiles_init(&s->v8, request->catalog, request->following);
    catalog_add_keeper(request->catalog, (struct keeper){s, mark, .keeps_all = has_waiting});
    json_record_init(&s->record);
}

void json_samples_deinit(struct json_samples *s) {
    catalog_remove_keeper(s->v8.catalog, s);
    v8_profiles_deinit(&s->v8);
    json_scanner_deinit(&s->scanner);
    buffer_deinit(&s->text);
    stack_nodes_deinit(&s->frames);
    sorter_deinit(&s->waiting);
    spool_deinit(&s->ticks);
    spool_deinit(&s->deltas);
    vec_deinit(&s->hits);
}
