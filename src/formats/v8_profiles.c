#include "formats/v8_profiles.h"

#include <inttypes.h>

static const struct diagnostic TIMES_LACKING = {
    "v8_times_lacking", SEVERITY_DATA_LOSS,
    "times of V8's samples, whose profile lacks its start or a difference"};

enum { CHUNK_TICKS = 4096 };

struct chunk {
    uint32_t profile, count;
    struct v8_tick ticks[];
};

static struct text text_in(const struct json_value *object, const char *name) {
    const struct json_value *member = json_member_of(object, name);
    return member ? member->text : JSON_NO_TEXT;
}

// Its elements, as json_each_child goes through them. There are none if it is no array.
static const struct json_value *array_in(const struct json_value *object, const char *name) {
    static const struct json_value EMPTY[2] = {{.type = JSON_ARRAY}};
    const struct json_value *member = json_member_of(object, name);
    return member && member->type == JSON_ARRAY ? member : EMPTY;
}

uint64_t v8_node_id(const struct json_value *id) {
    uint64_t number;
    return id->text.size && read_digits(id->text.at, &number) == id->text.at + id->text.size
               ? number
               : hash_text(id->text);
}

uint32_t v8_add_profile(struct v8_profiles *p) {
    *vec_add(&p->profiles) = (struct v8_profile){0};
    return p->profiles.count;
}

void v8_start_profile(struct v8_profiles *p, uint32_t number, uint32_t thread, int64_t ts) {
    struct v8_profile *profile = &p->profiles.at[number - 1];
    profile->thread = thread;
    profile->has_time = true;
    profile->now = ts;
}

// Nodes.

// V8 counts lines from 0, and has -1 for none.
static uint32_t line_of(const struct json_value *call_frame) {
    double line;
    return json_real(text_in(call_frame, "lineNumber"), &line) && line >= 0 && line < INT32_MAX
               ? (uint32_t)line + 1
               : 0;
}

// Most of JavaScript's functions have no name, and reports go by names.
static uint32_t name_by_place(struct catalog *catalog, struct text url, uint32_t line) {
    const char *slash = memrchr(url.at, '/', url.size);
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_add_string(&name, url.size ? "(anonymous " : "(anonymous");
    buffer_add_text(&name, text_skip(url, slash ? slash + 1 - url.at : 0));
    if (url.size && line)
        buffer_printf(&name, ":%" PRIu32, line);
    buffer_add_char(&name, ')');
    return catalog_name(catalog, buffer_text(&name));
}

static uint32_t frame_of(struct v8_profiles *p, const struct json_value *call_frame) {
    struct text name = text_in(call_frame, "functionName"), url = text_in(call_frame, "url");
    if (text_is(name, "(root)") && !url.size)
        return 0;
    uint32_t line = url.size ? line_of(call_frame) : 0;
    struct frame frame = {.name = name.size ? catalog_name(p->catalog, name)
                                            : name_by_place(p->catalog, url, line)};
    return recorded_frame(&p->frames, p->catalog, frame, catalog_name(p->catalog, url), line);
}

bool v8_add_node(struct v8_profiles *p, uint32_t profile, const struct json_value *node) {
    const struct json_value *id = json_member_of(node, "id"),
                            *parent = json_member_of(node, "parent"),
                            *call_frame = json_member_of(node, "callFrame"),
                            *children = array_in(node, "children");
    if (!id || !call_frame)
        return false;
    struct node_id own = {profile, v8_node_id(id)};
    stack_nodes_define(&p->nodes, own, frame_of(p, call_frame));
    if (parent)
        stack_nodes_link(&p->nodes, own, v8_node_id(parent));
    json_each_child (child, children)
        stack_nodes_link(&p->nodes, (struct node_id){profile, v8_node_id(child)}, own.id);
    return true;
}

// Ticks.

void v8_add_sum(struct v8_profiles *p, struct node_id node, uint64_t ticks, struct batch *out) {
    struct event *sum = batch_start_sum(out, ticks, 0);
    sum->stack = stack_nodes_stack(&p->nodes, p->catalog, node);
    sum->class = catalog_class(
        p->catalog, (struct event_class){catalog_intern(p->catalog, text_of("samples/count"))});
}

// Once a difference is missing, so are all later times.
static void add_samples(struct v8_profiles *p, uint32_t number, const struct v8_tick *ticks,
                        size_t count, struct batch *out) {
    struct v8_profile *profile = &p->profiles.at[number - 1];
    for (const struct v8_tick *tick = ticks; count--; tick++) {
        profile->has_time &= tick->delta != V8_NO_DELTA;
        profile->now = add_clamped(profile->now, tick->delta);
        struct event *sample;
        if (likely(profile->has_time)) {
            sample = batch_start(out, EVENT_SAMPLE, profile->now);
            sample->flags = EVENT_IN_PROCESS;
        } else {
            sample = batch_start_sum(out, 1, 0);
            diagnostics_count(&p->catalog->diagnostics, &TIMES_LACKING, 1);
        }
        sample->thread = profile->thread;
        sample->stack =
            stack_nodes_stack(&p->nodes, p->catalog, (struct node_id){number, tick->node});
    }
}

void v8_add_ticks(struct v8_profiles *p, uint32_t profile, int64_t written,
                  const struct v8_tick *ticks, size_t count) {
    for (size_t done = 0, step; done < count; done += step) {
        step = MIN(count - done, CHUNK_TICKS);
        struct chunk *chunk = sorter_add(&p->chunks, written, sizeof *chunk + step * sizeof *ticks);
        *chunk = (struct chunk){profile, step};
        memcpy(chunk->ticks, ticks + done, step * sizeof *ticks);
        p->profiles.at[profile - 1].has_waiting_ticks = true;
    }
}

bool v8_give_samples(struct v8_profiles *p, struct batch *out, struct error *err) {
    if (!p->profiles.count)
        return true;
    if (!p->is_giving)
        sorter_rewind(&p->chunks);
    p->is_giving = true;
    for (const struct sorted_item *item; !batch_is_full(out) && (item = sorter_peek(&p->chunks));
         sorter_pop(&p->chunks)) {
        const struct chunk *chunk = (const struct chunk *)item->bytes;
        add_samples(p, chunk->profile, chunk->ticks, chunk->count, out);
    }
    return sorter_ok(&p->chunks, err);
}

// Events.

// A start makes a new one if the id has had one, as in files that were joined.
static uint32_t profile_of(struct v8_profiles *p, const struct v8_event *event, bool starts) {
    uint32_t number = map_get(&p->numbers, event->process, event->id);
    if (!number || (starts && p->profiles.at[number - 1].has_time))
        map_put(&p->numbers, event->process, event->id, number = v8_add_profile(p));
    return number;
}

static const char *take_start(struct v8_profiles *p, const struct v8_event *event) {
    int64_t start = event->ts;
    const struct json_value *given = json_member_of(event->data, "startTime");
    if (given && !json_nanoseconds(given->text, &start))
        return "a profile's startTime is not a number of microseconds that weft can hold";
    v8_start_profile(p, profile_of(p, event, true), event->thread,
                     add_clamped(start, given ? event->clock_offset : 0));
    return NULL;
}

static void read_ticks(struct v8_profiles *p, const struct json_value *samples,
                       const struct json_value *deltas) {
    p->ticks.count = 0;
    json_each_child (sample, samples)
        *vec_add(&p->ticks) = (struct v8_tick){v8_node_id(sample), V8_NO_DELTA};
    size_t count = 0;
    json_each_child (delta, deltas) {
        int64_t ns;
        if (count < p->ticks.count && json_nanoseconds(delta->text, &ns))
            p->ticks.at[count].delta = ns;
        count++;
    }
}

const char *v8_take_event(struct v8_profiles *p, const struct v8_event *event, struct batch *out) {
    if (text_is(event->name, "Profile"))
        return take_start(p, event);
    if (!event->data)
        return "a ProfileChunk has no data";
    uint32_t number = profile_of(p, event, false);
    const struct json_value *content = json_member_of(event->data, "cpuProfile"),
                            *nodes = array_in(content, "nodes");
    bool is_sound = true;
    json_each_child (node, nodes)
        is_sound &= v8_add_node(p, number, node);
    read_ticks(p, array_in(content, "samples"), array_in(event->data, "timeDeltas"));
    const struct v8_profile *profile = &p->profiles.at[number - 1];
    if (p->is_followed && profile->has_time && !profile->has_waiting_ticks)
        add_samples(p, number, p->ticks.at, p->ticks.count, out);
    else
        v8_add_ticks(p, number, event->ts, p->ticks.at, p->ticks.count);
    return is_sound ? NULL : "a node of a profile lacks its id or its callFrame";
}

static void mark(void *profiles, struct marks *marks) {
    const struct v8_profiles *p = profiles;
    stack_nodes_mark(&p->nodes, marks);
    vec_each (profile, &p->profiles)
        mark_thread(marks, profile->thread);
    map_each (entry, &p->numbers)
        mark_process(marks, entry->a);
}

static void forget(void *profiles, const struct marks *marks) {
    recorded_frames_forget(&((struct v8_profiles *)profiles)->frames, marks);
}

void v8_profiles_init(struct v8_profiles *p, struct catalog *catalog, bool is_followed) {
    *p = (struct v8_profiles){catalog, is_followed};
    catalog_add_keeper(catalog, (struct keeper){p, mark, forget});
}

void v8_profiles_deinit(struct v8_profiles *p) {
    catalog_remove_keeper(p->catalog, p);
    vec_deinit(&p->profiles);
    map_deinit(&p->numbers);
    stack_nodes_deinit(&p->nodes);
    recorded_frames_deinit(&p->frames);
    vec_deinit(&p->ticks);
    sorter_deinit(&p->chunks);
}
