// What weft knows of an event is its context, and its arguments are its payload. Each set of names
// and types, a shape, is an event class of its own. rules/builtin.yaml reads these back.
#include "formats/ctf/writer.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "formats/ctf/ctf.h"
#include "formats/json_values.h"
#include "formats/lost_events.h"
#include "model/distinct_ids.h"
#include "model/flatten.h"
#include "model/linux_state.h"

#define PACKET_SIZE (64 * KIB) // a packet ends with the event that passes this
// Arguments may have no end of shapes, and readers limit the classes that they take.
#define MAX_METADATA (4 * MIB)
#define MEMBER_DECLARATION_SIZE 16 // at most, without its name

static const struct diagnostic ARGUMENTS_PACKED = {
    "arguments_packed", SEVERITY_DATA_LOSS,
    "fields for the arguments of events, which are of too many kinds and so became JSON text"};

static const char PREAMBLE[] =
    "/* CTF 1.8 */\n"
    "typealias integer { size = 32; align = 8; } := u32;\n"
    "typealias integer { size = 64; align = 8; } := u64;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := i64;\n"
    "typealias integer { size = 64; align = 8; base = 16; } := pointer;\n"
    "typealias enum : u64 { \"false\", \"true\" } := boolean;\n"
    "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := real;\n"
    "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };\n"
    "clock { name = trace_time; freq = 1000000000; };\n"
    "typealias integer { size = 64; align = 8; map = clock.trace_time.value; } := time;\n"
    "stream {\n"
    "    packet.context := struct {\n"
    "        u64 packet_size; u64 content_size; time timestamp_begin; time timestamp_end;\n"
    "    };\n"
    "    event.header := struct { u32 id; time timestamp; };\n"
    "};\n";

struct __attribute__((packed)) packet_head {
    uint32_t magic;
    uint64_t total_bits, content_bits, first_time, last_time;
};

struct __attribute__((packed)) event_head {
    uint32_t id;
    uint64_t time;
};

// A member is named by a constant, or by a key of the flattener. One with neither starts the
// payload.
struct shape_member {
    const char *name;
    uint32_t key, type;
};

struct written_track {
    uint64_t depth, async_id;
};

struct ctf_writer {
    struct sink sink;
    struct output *out; // the stream
    struct buffer *metadata;
    struct catalog *catalog;
    struct flattener flattener;
    struct distinct_ids tids, cpus;
    struct buffer packet;
    int64_t first_time, last_time;
    size_t event_start;
    VEC(struct shape_member) shape; // of the event in hand; the first has only the event's name
    struct string_pool shapes;      // as bytes; their ids are those of the event classes
    uint32_t classes;
    VEC(struct written_track) tracks;
    uint64_t async_ids;
};

// Metadata.

static const char *type_name(enum value_type type) {
    static const char *const NAMES[VALUE_TYPES] = {
        [TYPE_NULL] = "struct { }",    [TYPE_INT] = "i64",       [TYPE_UINT] = "u64",
        [TYPE_POINTER] = "pointer",    [TYPE_KOID] = "u64",      [TYPE_BOOL] = "boolean",
        [TYPE_REAL] = "real",          [TYPE_STRING] = "string", [TYPE_BYTES] = "string",
        [TYPE_UNKNOWN] = "struct { }",
    };
    return NAMES[type];
}

static struct text key_text(const struct ctf_writer *w, uint32_t key) {
    return catalog_text(w->catalog, w->flattener.keys.at[key].name);
}

// The underscore before it keeps a name apart from TSDL's keywords, and readers take it off.
static void declare_argument(struct ctf_writer *w, struct shape_member member,
                             struct string_pool *taken) {
    struct text key = key_text(w, member.key);
    SCOPED(buffer_deinit) struct buffer name = {0};
    for (size_t i = 0; i < key.size; i++)
        buffer_add_char(&name, isalnum((unsigned char)key.at[i]) ? key.at[i] : '_');
    while (name.count == 0 || string_pool_find(taken, buffer_text(&name)))
        buffer_add_char(&name, '_');
    string_pool_intern(taken, buffer_text(&name));
    diagnostics_count(&w->catalog->diagnostics, &KEYS_RENAMED,
                      !text_equal(key, buffer_text(&name)));
    buffer_printf(w->metadata, " %s _%s;", type_name(member.type), buffer_string(&name));
}

static void declare_class(struct ctf_writer *w) {
    struct buffer *text = w->metadata;
    SCOPED(string_pool_deinit) struct string_pool taken = {0};
    buffer_printf(text, "event {\n    name = \"%s\"; id = %" PRIu32 ";\n    context := struct {",
                  w->shape.at->name, ++w->classes);
    for (const struct shape_member *member = w->shape.at + 1; member <= vec_last(&w->shape);
         member++) {
        if (member->name)
            buffer_printf(text, " %s %s;", type_name(member->type), member->name);
        else if (member->key)
            declare_argument(w, *member, &taken);
        else
            buffer_add_string(text, " };\n    fields := struct {");
    }
    buffer_add_string(text, " };\n};\n");
}

// Packets and events.

static void end_packet(struct ctf_writer *w) {
    if (w->packet.count == 0)
        return;
    uint64_t bits = htole64((sizeof(struct packet_head) + w->packet.count) * 8);
    struct packet_head head = {htole32(CTF_MAGIC), bits, bits, htole64(w->first_time),
                               htole64(w->last_time)};
    buffer_add(&w->out->bytes, &head, sizeof head);
    buffer_add_text(&w->out->bytes, buffer_text(&w->packet));
    output_drain(w->out);
    w->packet.count = 0;
}

static void add_word(struct ctf_writer *w, const char *name, enum value_type type, uint64_t word) {
    *vec_add(&w->shape) = (struct shape_member){name, .type = type};
    store_le64(buffer_extend(&w->packet, sizeof word), word);
}

static void put_string(struct ctf_writer *w, struct text text) {
    size_t size = strnlen(text.at, text.size);
    if (size < text.size)
        diagnostics_count(&w->catalog->diagnostics, &TEXTS_TRUNCATED, 1);
    buffer_add(&w->packet, text.at, size);
    buffer_add_char(&w->packet, '\0');
}

static void add_string(struct ctf_writer *w, const char *name, uint32_t string) {
    *vec_add(&w->shape) = (struct shape_member){name, .type = TYPE_STRING};
    put_string(w, catalog_text(w->catalog, string));
}

static void start_event(struct ctf_writer *w, const char *name, int64_t ts) {
    w->event_start = w->packet.count;
    w->first_time = w->event_start ? w->first_time : ts;
    w->last_time = ts;
    buffer_extend(&w->packet, sizeof(struct event_head));
    w->shape.count = 0;
    *vec_add(&w->shape) = (struct shape_member){name};
}

static void start_payload(struct ctf_writer *w) {
    *vec_add(&w->shape) = (struct shape_member){0};
}

static struct text shape_bytes(const struct ctf_writer *w) {
    return (struct text){(const char *)w->shape.at, w->shape.count * sizeof *w->shape.at};
}

static void end_event(struct ctf_writer *w) {
    uint32_t id = string_pool_intern(&w->shapes, shape_bytes(w));
    if (id > w->classes)
        declare_class(w);
    memcpy(w->packet.at + w->event_start, &(struct event_head){htole32(id), htole64(w->last_time)},
           sizeof(struct event_head));
    if (w->packet.count >= PACKET_SIZE)
        end_packet(w);
}

static void add_owner(struct ctf_writer *w, const struct event *event) {
    const struct catalog *catalog = w->catalog;
    const struct track *track = &catalog->tracks.at[event->track];
    uint32_t thread = track->thread ? track->thread : event->thread;
    uint32_t process = catalog_track_process(catalog, event->track);
    if (process) {
        add_word(w, "vpid", TYPE_INT, catalog->processes.at[process].pid);
        add_string(w, "process_name", catalog->processes.at[process].name);
    }
    if (thread && catalog->threads.at[thread].process == process) {
        add_word(w, "vtid", TYPE_INT, distinct_tid(&w->tids, w->catalog, thread));
        add_string(w, "procname", catalog->threads.at[thread].name);
    }
}

// Adds the flattener's leaves to the shape, unless that would be a new one with no room for it.
static bool add_leaves_to_shape(struct ctf_writer *w, size_t max_metadata) {
    size_t members = w->shape.count, metadata = w->metadata->count;
    vec_each (leaf, &w->flattener.leaves) {
        *vec_add(&w->shape) = (struct shape_member){.key = leaf->key, .type = leaf->type};
        metadata += key_text(w, leaf->key).size + MEMBER_DECLARATION_SIZE;
    }
    if (metadata <= max_metadata || string_pool_find(&w->shapes, shape_bytes(w)))
        return true;
    w->shape.count = members;
    return false;
}

static void put_leaves(struct ctf_writer *w) {
    vec_each (leaf, &w->flattener.leaves) {
        enum value_type type = leaf->type;
        if (type == TYPE_BYTES)
            buffer_add_hex(&w->packet, detail_text(leaf->detail), 0);
        if (type == TYPE_STRING || type == TYPE_BYTES)
            put_string(w, type == TYPE_STRING ? detail_text(leaf->detail) : text_of(""));
        else if (leaf->detail->size)
            store_le64(buffer_extend(&w->packet, sizeof(uint64_t)), leaf->detail->data->natural);
        if (type == TYPE_NULL || type == TYPE_KOID || type == TYPE_BYTES || type == TYPE_UNKNOWN)
            diagnostics_count(&w->catalog->diagnostics, &VALUES_RETYPED, 1);
    }
}

// Ids, results and logs stay fields, so that they are read back. The rest is one JSON object.
static void pack_arguments(struct ctf_writer *w, const struct event *event) {
    SCOPED(buffer_deinit) struct buffer members = {0};
    flattener_start(&w->flattener);
    event_each_arg (arg, event) {
        struct text name = catalog_text(w->catalog, w->catalog->fields.at[arg->field].name);
        if (is_encoded_arg_name(name)) {
            flattener_add(&w->flattener, arg, detail_footprint(arg->size));
        } else {
            buffer_add_char(&members, members.count ? ',' : '{');
            json_add_members(&members, w->catalog, arg, detail_footprint(arg->size));
        }
    }
    add_leaves_to_shape(w, SIZE_MAX);
    put_leaves(w);
    if (members.count == 0)
        return;
    buffer_add_char(&members, '}');
    *vec_add(&w->shape) = (struct shape_member){"arguments", .type = TYPE_STRING};
    put_string(w, buffer_text(&members));
    diagnostics_count(&w->catalog->diagnostics, &ARGUMENTS_PACKED, 1);
}

static void add_arguments(struct ctf_writer *w, const struct event *event) {
    flattener_start(&w->flattener);
    flattener_add(&w->flattener, event->details, event->details_size);
    if (add_leaves_to_shape(w, MAX_METADATA))
        put_leaves(w);
    else
        pack_arguments(w, event);
}

static void start_named_event(struct ctf_writer *w, const char *kind, const struct event *event) {
    start_event(w, kind, event->ts);
    add_owner(w, event);
    add_string(w, "name", w->catalog->classes.at[event->class].name);
    add_string(w, "category", w->catalog->classes.at[event->class].category);
}

static void write_flow(struct ctf_writer *w, const struct event *flow) {
    start_named_event(w, "weft:flow", flow);
    add_word(w, "key", TYPE_UINT, flow->key);
    add_word(w, "step", TYPE_UINT, flow->subtype);
    start_payload(w);
    add_arguments(w, flow);
    end_event(w);
}

static void write_span_event(struct ctf_writer *w, const struct event *event) {
    static const char *const NAMES[][2] = {
        [EVENT_BEGIN] = {"weft:async_begin", "weft:begin"},
        [EVENT_END] = {"weft:async_end", "weft:end"},
        [EVENT_INSTANT] = {"weft:async_instant", "weft:instant"}};
    bool is_on_thread = catalog_is_threads_own(w->catalog, event->track);
    struct written_track *track = vec_slot(&w->tracks, event->track);
    start_named_event(w, NAMES[event->kind][is_on_thread], event);
    if (!is_on_thread)
        add_word(w, "key", TYPE_UINT,
                 track->depth ? track->async_id : (track->async_id = ++w->async_ids));
    track->depth += (event->kind == EVENT_BEGIN) - (event->kind == EVENT_END);
    start_payload(w);
    add_arguments(w, event);
    end_event(w);
    event_each_detail (detail, event) {
        const struct flow_link *link = detail_flow(detail);
        if (link && link->origin)
            diagnostics_count(&w->catalog->diagnostics, &FLOWS_LOST, link->step == FLOW_END);
        else if (link)
            write_flow(w, &(struct event){event->ts, .key = link->id, .subtype = link->step,
                                          .track = event->track});
    }
}

static void write_counter(struct ctf_writer *w, const struct event *event) {
    start_event(w, "weft:counter", event->ts);
    add_owner(w, event);
    add_string(w, "name", w->catalog->tracks.at[event->track].name);
    start_payload(w);
    add_word(w, "value", TYPE_REAL, bits_of_real(event->value));
    end_event(w);
}

static void start_on_cpu(struct ctf_writer *w, const char *name, const struct event *event) {
    start_event(w, name, event->ts);
    if (event->cpu != NO_CPU)
        add_word(w, "cpu_id", TYPE_INT, distinct_cpu(&w->cpus, w->catalog, event));
}

static void add_process(struct ctf_writer *w, const char *pid, const char *name, uint32_t thread) {
    uint32_t process = w->catalog->threads.at[thread].process;
    if (!process)
        return;
    add_word(w, pid, TYPE_INT, w->catalog->processes.at[process].pid);
    add_string(w, name, w->catalog->processes.at[process].name);
}

static void add_running_thread(struct ctf_writer *w, uint32_t thread) {
    add_process(w, "vpid", "process_name", thread);
    add_word(w, "vtid", TYPE_INT, distinct_tid(&w->tids, w->catalog, thread));
}

// LTTng's payloads have no pids, so the process of the thread that one names is in the context.
static void start_payload_about(struct ctf_writer *w, uint32_t thread) {
    add_process(w, "target_pid", "target_process_name", thread);
    start_payload(w);
}

// With the fields that LTTng gives it.
static void write_switch(struct ctf_writer *w, const struct event *event) {
    const struct thread *threads = w->catalog->threads.at;
    start_on_cpu(w, "sched_switch", event);
    if (threads[event->outgoing].process)
        add_running_thread(w, event->outgoing);
    start_payload_about(w, event->thread);
    add_string(w, "prev_comm", threads[event->outgoing].name);
    add_word(w, "prev_tid", TYPE_INT, distinct_tid(&w->tids, w->catalog, event->outgoing));
    add_word(w, "prev_state", TYPE_INT, linux_prev_state(event));
    add_string(w, "next_comm", threads[event->thread].name);
    add_word(w, "next_tid", TYPE_INT, distinct_tid(&w->tids, w->catalog, event->thread));
    add_word(w, "next_prio", TYPE_INT, event->priority);
    end_event(w);
}

// Likewise. LTTng has the waker in the context, if that was asked for, and perf has the flags.
static void write_wakeup(struct ctf_writer *w, const struct event *event) {
    start_on_cpu(w, event->subtype & WAKEUP_IS_COMPLETION ? "sched_wakeup" : "sched_waking", event);
    add_running_thread(w, event->waker);
    start_payload_about(w, event->thread);
    add_string(w, "comm", w->catalog->threads.at[event->thread].name);
    add_word(w, "tid", TYPE_INT, distinct_tid(&w->tids, w->catalog, event->thread));
    add_word(w, "common_flags", TYPE_UINT,
             event->subtype & WAKEUP_IN_INTERRUPT ? LINUX_FLAG_HARDIRQ : 0);
    add_arguments(w, event);
    end_event(w);
}

static void write_wait(struct ctf_writer *w, const struct event *event) {
    uint32_t reason = w->catalog->classes.at[event->class].name;
    bool is_on_object = event->subtype == WAIT_ON_OBJECT;
    start_on_cpu(w, is_on_object ? "weft:wait" : "sched_blocked_reason", event);
    start_payload_about(w, event->thread);
    add_word(w, "tid", TYPE_INT, distinct_tid(&w->tids, w->catalog, event->thread));
    add_string(w, is_on_object ? "object" : "caller", reason);
    if (!is_on_object)
        add_word(w, "io_wait", TYPE_INT, event->subtype == WAIT_FOR_IO);
    end_event(w);
}

static bool ctf_put(struct sink *sink, const struct batch *in, struct error *err) {
    struct ctf_writer *w = (struct ctf_writer *)sink;
    vec_each (event, &in->events) {
        if (event->kind == EVENT_COUNTER)
            write_counter(w, event);
        else if (event->kind == EVENT_SWITCH)
            write_switch(w, event);
        else if (event->kind == EVENT_WAKEUP)
            write_wakeup(w, event);
        else if (event->kind == EVENT_WAIT)
            write_wait(w, event);
        else if (event->kind == EVENT_FLOW)
            write_flow(w, event);
        else
            write_span_event(w, event);
    }
    return output_ok(w->out, err);
}

static bool ctf_finish(struct sink *sink, struct error *err) {
    struct ctf_writer *w = (struct ctf_writer *)sink;
    end_packet(w);
    buffer_add_string(w->metadata, "env { tracer_name = \"weft\";");
    for (const struct diagnostic *const *kept = KEPT_EVERYWHERE; *kept; kept++) {
        uint64_t count = count_to_keep(&w->catalog->diagnostics, *kept, NULL);
        if (count)
            buffer_printf(w->metadata, " " KEPT_COUNT_PREFIX "%s = %" PRIu64 ";", (*kept)->name,
                          count);
    }
    buffer_add_string(w->metadata, " };\n");
    return output_ok(w->out, err);
}

static void ctf_close(struct sink *sink) {
    struct ctf_writer *w = (struct ctf_writer *)sink;
    flattener_deinit(&w->flattener);
    buffer_deinit(&w->packet);
    vec_deinit(&w->shape);
    string_pool_deinit(&w->shapes);
    vec_deinit(&w->tracks);
    distinct_ids_deinit(&w->tids);
    distinct_ids_deinit(&w->cpus);
    free(w);
}

struct sink *ctf_writer_open(struct output *out, struct catalog *catalog) {
    struct ctf_writer *w = NEW(struct ctf_writer);
    *w = (struct ctf_writer){{ctf_put, ctf_finish, ctf_close},
                             output_member(out, CTF_STREAM_NAME),
                             &output_member(out, CTF_METADATA_NAME)->bytes,
                             catalog,
                             {.catalog = catalog}};
    buffer_add_string(w->metadata, PREAMBLE);
    return &w->sink;
}
