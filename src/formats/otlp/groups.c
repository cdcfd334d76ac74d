// Resources and scopes, and the parts that have to wait for theirs.
#include <inttypes.h>

#include "formats/json_values.h"
#include "formats/lost_events.h"
#include "formats/otlp/decoder.h"
#include "model/sweep.h"

enum { FIRST_MADE_UP_PID = 2000000001, MAX_SCOPE_ARGS_SIZE = 4 * KIB };

void otlp_report(struct otlp_decoder *d, struct text_place place, const char *format, ...) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (place.line)
        buffer_printf(&text, ":%" PRIu64 ":%" PRIu64 ": ", place.line, place.column);
    else
        buffer_printf(&text, ": byte %" PRIu64 ": ", place.column);
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    diagnostics_report(&d->catalog->diagnostics, &DAMAGED_INPUT, "%s%s", d->request.input->name,
                       buffer_string(&text));
}

// Heads.

static struct text head_of(const struct otlp_decoder *d, enum part_kind kind) {
    return buffer_text(&d->groups[kind].head);
}

// Gives an event that has only those. A head's arguments are wanted even if a span's are not.
static const struct event *args_of_head(struct otlp_decoder *d, struct text head, unsigned number,
                                        meanings found) {
    batch_clear(&d->args.batch);
    batch_start(&d->args.batch, EVENT_INSTANT, 0);
    d->args.skips_args = false;
    add_attributes(&d->args, head, number, found);
    d->args.skips_args = d->request.skip_args;
    return d->args.batch.events.at;
}

static uint32_t string_of(struct otlp_decoder *d, struct pb_field value) {
    return value.bytes.size ? catalog_intern(d->catalog, value.bytes) : 0;
}

// Resources with the same attributes are one process.
void otlp_find_process(struct otlp_decoder *d) {
    meanings found = {0};
    const struct event *args =
        args_of_head(d, head_of(d, PART_RESOURCE), RESOURCE_ATTRIBUTES, found);
    d->text.count = 0;
    buffer_add_char(&d->text, '{');
    json_add_members(&d->text, d->catalog, args->details, args->details_size);
    buffer_add_char(&d->text, '}');
    uint32_t attributes = catalog_intern(d->catalog, buffer_text(&d->text));
    d->process = map_get(&d->processes, attributes, 0);
    if (!d->process) {
        int64_t pid = found[MEANS_PID].tag ? (int64_t)found[MEANS_PID].value
                                           : (int64_t)FIRST_MADE_UP_PID + d->instances;
        d->process = registry_process(d->request.registry, pid, d->instances++);
        map_put(&d->processes, attributes, 0, d->process);
        struct process *process = &d->catalog->processes.at[d->process];
        process->name = string_of(d, found[MEANS_SERVICE]);
        process->cmdline = string_of(d, found[MEANS_COMMAND_LINE]);
        process->labels = string_of(d, found[MEANS_INSTANCE]);
        process->attributes = args->details_size ? attributes : 0;
    }
    d->catalog->processes.at[d->process].last_use = ++d->catalog->live.uses;
    d->track = registry_track(d->request.registry, TRACK_KEYS, 0, d->process, 0);
}

void otlp_find_scope(struct otlp_decoder *d) {
    struct text scope = head_of(d, PART_SCOPE);
    bool *is_malformed = &d->args.is_malformed;
    const struct event *args = args_of_head(d, scope, SCOPE_ATTRIBUTES, NULL);
    add_text_arg(&d->args, KEY_SCOPE_VERSION,
                 pb_find(scope, PB_BYTES(SCOPE_VERSION), is_malformed).bytes);
    d->category = string_of(d, pb_find(scope, PB_BYTES(SCOPE_NAME), is_malformed));
    d->scope_args.count = 0;
    d->knows_scope = true;
    if (args->details_size > MAX_SCOPE_ARGS_SIZE) // each span gets a copy
        diagnostics_count(&d->catalog->diagnostics, &OTLP_VALUES_LEFT_OUT, 1);
    else if (!d->request.skip_args)
        buffer_add(&d->scope_args, args->details, args->details_size);
}

// The losses of a trace that weft converted are the attributes of a resource with no spans.
static void count_kept_losses(struct otlp_decoder *d, struct text resource) {
    if (!memmem(resource.at, resource.size, KEPT_COUNT_PREFIX, strlen(KEPT_COUNT_PREFIX)))
        return;
    const struct event *args = args_of_head(d, resource, RESOURCE_ATTRIBUTES, NULL);
    event_each_arg (arg, args) {
        const struct field *field = &d->catalog->fields.at[arg->field];
        const struct diagnostic *kept = kept_under(catalog_text(d->catalog, field->name));
        if (kept && field->type == TYPE_INT)
            diagnostics_count(&d->catalog->diagnostics, kept, arg->data->natural);
    }
}

static void set_head(struct otlp_decoder *d, enum part_kind kind, struct text bytes) {
    struct group *group = &d->groups[kind];
    group->has_head = true;
    unsigned dropped = kind == PART_SCOPE ? SCOPE_DROPPED_ATTRIBUTES : RESOURCE_DROPPED_ATTRIBUTES;
    otlp_count_dropped_attributes(d,
                                  pb_find(bytes, PB_VARINT(dropped), &d->args.is_malformed).value);
    if (kind == PART_RESOURCE && bytes.size)
        count_kept_losses(d, bytes);
    if (text_equal(bytes, buffer_text(&group->head)))
        return;
    group->head.count = 0;
    buffer_add_text(&group->head, bytes);
    memset(buffer_room(&group->head, PB_PADDING), 0, PB_PADDING);
    d->knows_scope &= kind != PART_SCOPE;
    d->process = kind == PART_RESOURCE ? 0 : d->process;
}

// Waiting.

static void take_in(struct otlp_decoder *d, enum part_kind group, struct part part);

static void pass_on(struct otlp_decoder *d, enum part_kind group, struct part part) {
    if (group == PART_RESOURCE)
        take_in(d, PART_SCOPE, part);
    else
        otlp_decode_member(d, part);
}

static void release_waiting(struct otlp_decoder *d, enum part_kind group) {
    struct spool *waiting = &d->groups[group].waiting;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    struct part part;
    for (uint64_t at = 0; at < spool_size(waiting); at += sizeof part + part.bytes.size) {
        spool_read(waiting, &part, sizeof part, at);
        part.bytes.at = buffer_room(&bytes, part.bytes.size + PB_PADDING);
        memset(bytes.at + part.bytes.size, 0, PB_PADDING);
        if (part.bytes.size)
            spool_read(waiting, bytes.at, part.bytes.size, at + sizeof part);
        if (!spool_ok(waiting, &d->failure))
            break;
        pass_on(d, group, part);
    }
    spool_deinit(waiting);
    *waiting = (struct spool){0};
}

// A group is named by the kind of its head.
static void take_in(struct otlp_decoder *d, enum part_kind group, struct part part) {
    struct group *state = &d->groups[group];
    bool is_end = part.kind == (group == PART_SCOPE ? PART_SCOPE_END : PART_RESOURCE_END);
    if (part.kind == group || (is_end && !state->has_head)) {
        set_head(d, group, part.bytes);
        if (d->args.is_malformed)
            otlp_report(d, part.place, "a resource or a scope is malformed");
        d->args.is_malformed = false;
        release_waiting(d, group);
    } else if (!is_end && state->has_head) {
        pass_on(d, group, part);
    } else if (!is_end) {
        spool_append(&state->waiting, &part, sizeof part);
        if (part.bytes.size)
            spool_append(&state->waiting, part.bytes.at, part.bytes.size);
    }
    state->has_head &= !is_end;
}

void otlp_take_part(struct otlp_decoder *d, struct part part) {
    take_in(d, PART_RESOURCE, part);
}

// Sweeps.

static void mark(void *decoder, struct marks *marks) {
    struct otlp_decoder *d = decoder;
    registry_mark_latest(d->request.registry, marks); // or one that returns would get another pid
    map_each (known, &d->processes)
        marks->strings[known->a] = true;
    if (d->process)
        mark_track(marks, d->track);
    d->knows_scope = false;
}

static void forget(void *decoder, const struct marks *marks) {
    map_keep_marked(&((struct otlp_decoder *)decoder)->processes, marks->processes);
}

static bool holds_spans(const void *decoder) {
    return ((const struct otlp_decoder *)decoder)->layout.added > 0;
}

void otlp_decoder_init(struct otlp_decoder *d, const struct read_request *request) {
    struct catalog *catalog = request->catalog;
    *d = (struct otlp_decoder){*request,
                               catalog,
                               {catalog, request->following},
                               .args = {catalog, .skips_args = request->skip_args}};
    catalog_add_keeper(catalog, (struct keeper){d, mark, forget, holds_spans});
}

void otlp_decoder_deinit(struct otlp_decoder *d) {
    catalog_remove_keeper(d->catalog, d);
    span_layout_deinit(&d->layout);
    batch_deinit(&d->args.batch);
    for (size_t i = 0; i < COUNT_OF(d->groups); i++) {
        buffer_deinit(&d->groups[i].head);
        spool_deinit(&d->groups[i].waiting);
    }
    buffer_deinit(&d->text);
    buffer_deinit(&d->scope_args);
    map_deinit(&d->processes);
}
