// The tables that samples refer to may follow them, and Go's do. So samples wait in a spool until
// the file has ended, and are then gone through once for each series.
#include <inttypes.h>
#include <time.h>

#include "base/cut_off.h"
#include "formats/pprof/fields.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/series.h"

#define MAX_FIELD_SIZE (64 * MIB)
enum { MAX_HEAD_SIZE = 2 * MAX_VARINT_SIZE };

static const struct diagnostic NEGATIVE_VALUES = {
    "pprof_negative_values", SEVERITY_DATA_LOSS,
    "samples below 0, as in the difference of two profiles, which are left out"};
static const struct diagnostic SHRUNK = {
    "pprof_shrunk_stacks", SEVERITY_INFO,
    "stacks whose live bytes are below 0, as in the difference of two heaps, which only SQL shows",
    .is_noted = true};
static const struct diagnostic FURTHER_TYPES = {"pprof_further_types", SEVERITY_DATA_LOSS,
                                                "sample types after the first 64"};

struct pprof_reader {
    struct reader reader;
    struct read_request request;
    struct pprof_tables tables;
    struct sample_types types;
    int64_t time, duration;
    uint64_t drop_frames, keep_frames; // strings
    struct input samples;
    bool has_ended, is_cut; // the file

    series_list series;
    size_t series_done;
    bool is_in_series;
    VEC(uint64_t) locations;
    uint64_t misfits; // samples with another number of values than there are types
};

static void report(const struct pprof_reader *r, const char *cause) {
    diagnostics_report(&r->request.catalog->diagnostics, &DAMAGED_INPUT, "%s: byte %" PRIu64 ": %s",
                       r->request.input->name, input_offset(r->request.input), cause);
}

// Going through the file.

enum field_outcome { FIELD_READ, FIELD_NOT_YET, FIELDS_ENDED, FIELD_CUT, FIELD_DAMAGED };

// Leaves it in the window, whose first `*size` bytes it is.
static enum field_outcome peek_field(struct input *in, struct pb_field *field, size_t *size) {
    if (!input_is_ready(in, MAX_HEAD_SIZE))
        return FIELD_NOT_YET;
    bool is_last = !input_fill(in, MAX_HEAD_SIZE);
    struct text window = input_window(in);
    struct pb_in head = pb_over(window, &(bool){false});
    if (!window.size)
        return FIELDS_ENDED;
    if (!pb_read_head(&head, field) || field->bytes.size > MAX_FIELD_SIZE)
        return is_last && head.at > head.end ? FIELD_CUT : FIELD_DAMAGED;
    size_t head_size = head.at - window.at;
    *size = head_size + field->bytes.size;
    if (!input_is_ready(in, *size))
        return FIELD_NOT_YET;
    if (!input_fill(in, *size))
        return FIELD_CUT;
    field->bytes.at = input_window(in).at + head_size;
    return FIELD_READ;
}

static void add_type(struct pprof_reader *r, struct text message) {
    struct pb_field fields[PPROF_TYPE_UNIT + 1];
    pb_index(message, fields, COUNT_OF(fields), &r->tables.is_malformed);
    if (r->types.count == MAX_SAMPLE_TYPES)
        return diagnostics_count(&r->request.catalog->diagnostics, &FURTHER_TYPES, 1);
    r->types.at[r->types.count++] =
        (struct sample_type){fields[PPROF_TYPE_NAME].value, fields[PPROF_TYPE_UNIT].value};
}

// False if the rest is not to be read.
static bool take_field(struct pprof_reader *r, struct pb_field field, struct text whole) {
    switch (field.tag) {
    case PB_BYTES(PPROF_SAMPLE_TYPE):
        add_type(r, field.bytes);
        break;
    case PB_BYTES(PPROF_SAMPLE):
        input_add_piece(&r->samples, whole);
        break;
    case PB_BYTES(PPROF_MAPPING):
    case PB_BYTES(PPROF_LOCATION):
    case PB_BYTES(PPROF_FUNCTION):
    case PB_BYTES(PPROF_STRING_TABLE):
        pprof_tables_add(&r->tables, field);
        break;
    case PB_VARINT(PPROF_TIME):
        if (r->time) // which is how pprof tells, too
            return false;
        r->time = (int64_t)field.value;
        break;
    case PB_VARINT(PPROF_DROP_FRAMES):
        r->drop_frames = field.value;
        break;
    case PB_VARINT(PPROF_KEEP_FRAMES):
        r->keep_frames = field.value;
        break;
    case PB_VARINT(PPROF_DURATION):
        r->duration = (int64_t)field.value;
        break;
    case PB_VARINT(PPROF_DEFAULT_SAMPLE_TYPE):
        r->types.default_name = field.value;
        break;
    default: // none of the others bears on a weight
        break;
    }
    return true;
}

// False if more is still to come.
static bool read_file(struct pprof_reader *r) {
    struct input *in = r->request.input;
    struct pb_field field;
    size_t size;
    enum field_outcome outcome;
    while ((outcome = peek_field(in, &field, &size)) == FIELD_READ &&
           take_field(r, field, (struct text){input_window(in).at, size})) {
        if (unlikely(r->tables.is_malformed))
            report(r, "a message is malformed");
        r->tables.is_malformed = false;
        input_consume(in, size);
    }
    r->is_cut = outcome != FIELDS_ENDED;
    if (outcome == FIELD_READ)
        report(r, "another profile starts here, and is not read; give each as a file of its own");
    else if (outcome == FIELD_DAMAGED)
        report(r, "no field starts here; the rest is not read");
    else if (outcome == FIELD_CUT && !input_is_cut_off(in))
        report(r, "the file ends inside a field");
    return outcome != FIELD_NOT_YET;
}

// Its time is not that of any sample, so it relates no clocks.
static void describe(struct pprof_reader *r) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    for (struct sample_type *type = r->types.at; type < r->types.at + r->types.count; type++) {
        buffer_add_text(&text, pprof_text(&r->tables, type->name));
        buffer_add_char(&text, '/');
        buffer_add_text(&text, pprof_text(&r->tables, type->unit));
        buffer_add_char(&text, ' ');
    }
    if (r->duration > 0) {
        buffer_add_string(&text, "over ");
        buffer_add_duration(&text, r->duration);
        buffer_add_char(&text, ' ');
    }
    struct tm parts;
    enum { TIME_ROOM = 64 };
    if (r->time > 0 && gmtime_r(&(time_t){r->time / NS_PER_SECOND}, &parts))
        text.count += strftime(buffer_room(&text, TIME_ROOM), TIME_ROOM, "at %FT%TZ ", &parts);
    text.count -= text.count > 0;
    struct catalog *catalog = r->request.catalog;
    catalog->sources.at[r->request.source].description =
        catalog_intern(catalog, buffer_text(&text));
}

// Labels.

struct label_value {
    uint32_t key, string;
    int64_t number;
    uint32_t unit;
};

static bool next_label_value(struct pprof_reader *r, struct pb_repeated *labels,
                             struct label_value *label) {
    struct text message;
    if (!pb_next_bytes(labels, &message))
        return false;
    struct pb_field fields[PPROF_LABEL_UNIT + 1];
    pb_index(message, fields, COUNT_OF(fields), &r->tables.is_malformed);
    *label = (struct label_value){pprof_string(&r->tables, fields[PPROF_LABEL_KEY].value),
                                  pprof_string(&r->tables, fields[PPROF_LABEL_STRING].value),
                                  (int64_t)fields[PPROF_LABEL_NUMBER].value,
                                  pprof_string(&r->tables, fields[PPROF_LABEL_UNIT].value)};
    return true;
}

// What the labels that weft writes say.
struct owner {
    int64_t pid, tid;
    uint32_t process_name, thread_name, heap_name;
};

static bool take_owner_label(const struct catalog *catalog, struct label_value label,
                             struct owner *owner) {
    struct text key = catalog_text(catalog, label.key);
    int64_t *number = text_is(key, "pid") ? &owner->pid : text_is(key, "tid") ? &owner->tid : NULL;
    uint32_t *name = text_is(key, "process")  ? &owner->process_name
                     : text_is(key, "thread") ? &owner->thread_name
                     : text_is(key, "heap")   ? &owner->heap_name
                                              : NULL;
    if (label.string && name)
        *name = label.string;
    else if (!label.string && number)
        *number = label.number;
    return label.string ? name != NULL : number != NULL;
}

static void add_unit(struct catalog *catalog, struct label_value label, struct batch *out) {
    SCOPED(free_string) char *key = format_string("%s_unit", catalog_text(catalog, label.key).at);
    struct field field = {catalog_intern(catalog, text_of(key)), TYPE_STRING};
    batch_add_text(out, catalog_field(catalog, field), catalog_text(catalog, label.unit));
}

// Adds the other labels to the last event, as its arguments. A writer that has no use for arguments
// still counts these as lost.
static struct owner add_labels(struct pprof_reader *r, struct text sample, struct batch *out) {
    struct catalog *catalog = r->request.catalog;
    struct owner owner = {0};
    struct pb_repeated labels =
        pb_repeated(sample, PB_BYTES(PPROF_SAMPLE_LABEL), &r->tables.is_malformed);
    for (struct label_value label; next_label_value(r, &labels, &label);) {
        if (take_owner_label(catalog, label, &owner))
            continue;
        uint32_t field = catalog_field(
            catalog, (struct field){label.key, label.string ? TYPE_STRING : TYPE_INT});
        if (label.string)
            batch_add_text(out, field, catalog_text(catalog, label.string));
        else
            batch_add_word(out, field, label.number);
        if (label.unit && label.unit != label.key)
            add_unit(catalog, label, out);
    }
    return owner;
}

// 0 for `thread 12` or `process 12`, which weft writes for one that has no name.
static uint32_t real_name(const struct catalog *catalog, uint32_t name, const char *kind) {
    const char *text = catalog_text(catalog, name).at;
    if (!text_starts_with(text_of(text), kind))
        return name;
    text += strlen(kind);
    return *text && !text[strspn(text, "0123456789")] ? 0 : name;
}

static uint32_t process_of(struct pprof_reader *r, const struct owner *owner) {
    struct catalog *catalog = r->request.catalog;
    uint32_t process = owner->pid ? registry_process(r->request.registry, owner->pid, 0) : 0;
    if (process && owner->process_name)
        catalog->processes.at[process].name = real_name(catalog, owner->process_name, "process ");
    return process;
}

static void place_sample(struct pprof_reader *r, const struct owner *owner, struct event *sample) {
    struct catalog *catalog = r->request.catalog;
    uint32_t process = process_of(r, owner);
    sample->thread_name = owner->thread_name;
    if (!owner->tid)
        return;
    sample->thread = process ? registry_thread(r->request.registry, process, owner->tid)
                             : registry_thread_by_tid(r->request.registry, owner->tid);
    sample->thread_name = real_name(catalog, owner->thread_name, "thread ");
    if (sample->thread_name)
        catalog->threads.at[sample->thread].name = sample->thread_name;
}

// Samples.

// Its locations start at the leaf. Nothing is pruned before the first that is kept whole.
static uint32_t stack_of(struct pprof_reader *r, struct text sample) {
    struct pb_repeated locations =
        pb_repeated(sample, PB_VARINT(PPROF_SAMPLE_LOCATIONS), &r->tables.is_malformed);
    for (uint64_t id; pb_next_number(&locations, &id);)
        *vec_add(&r->locations) = id;
    uint32_t stack = 0;
    for (bool may_prune = false; r->locations.count;) {
        struct pprof_location at =
            pprof_location(&r->tables, r->locations.at[--r->locations.count]);
        bool is_last = may_prune && at.is_pruned;
        if (!is_last || at.rest)
            stack = catalog_callsite(r->request.catalog, stack, is_last ? at.rest : at.frame);
        may_prune |= !at.is_pruned;
        r->locations.count = is_last ? 0 : r->locations.count;
    }
    return stack;
}

static void add_heap_change(struct pprof_reader *r, struct text sample, struct event like,
                            struct heap_change change, struct batch *out) {
    if (!change.count && !change.size)
        return;
    struct event *event = batch_borrow(out, &like);
    memcpy(batch_add_detail(out, FIELD_HEAP_CHANGE, sizeof change), &change, sizeof change);
    struct owner owner = add_labels(r, sample, out);
    event->track =
        registry_track(r->request.registry, TRACK_HEAP, owner.heap_name, process_of(r, &owner), 0);
}

// What is live, and was not allocated meanwhile, was there before.
static void add_allocations(struct pprof_reader *r, struct text sample,
                            struct heap_change allocated, struct heap_change live,
                            struct batch *out) {
    struct event event = {
        .kind = EVENT_HEAP, .flags = EVENT_TIMELESS, .cpu = NO_CPU, .stack = stack_of(r, sample)};
    struct heap_change rest = {subtract_clamped(live.count, allocated.count),
                               subtract_clamped(live.size, allocated.size)};
    add_heap_change(r, sample, event, allocated, out);
    add_heap_change(r, sample, event, (struct heap_change){MIN(rest.count, 0), MIN(rest.size, 0)},
                    out);
    event.subtype = HEAP_CARRIED_OVER;
    add_heap_change(r, sample, event, (struct heap_change){MAX(rest.count, 0), MAX(rest.size, 0)},
                    out);
}

// False unless there is one for each type. What is at NO_VALUE is 0.
static bool read_values(struct pprof_reader *r, struct text sample, int64_t *values) {
    struct pb_repeated all =
        pb_repeated(sample, PB_VARINT(PPROF_SAMPLE_VALUES), &r->tables.is_malformed);
    size_t count = 0;
    for (uint64_t value; count < MAX_SAMPLE_TYPES && pb_next_number(&all, &value);)
        values[count++] = (int64_t)value;
    values[NO_VALUE] = 0;
    return count == r->types.count;
}

static void add_sample(struct pprof_reader *r, const struct series *series, struct text sample,
                       struct batch *out) {
    int64_t values[NO_VALUE + 1];
    if (unlikely(!read_values(r, sample, values))) {
        r->misfits += series == r->series.at;
        return;
    }
    int64_t count = values[series->count];
    int64_t weight = multiply_clamped(values[series->weight], series->scale);
    struct heap_change live = {values[series->live_count],
                               multiply_clamped(values[series->live_weight], series->scale)};
    if (unlikely(count < 0 || weight < 0))
        return diagnostics_count(&r->request.catalog->diagnostics, &NEGATIVE_VALUES, 1);
    if (!(count | weight | live.count | live.size))
        return;
    if (unlikely(live.size < 0))
        diagnostics_count(&r->request.catalog->diagnostics, &SHRUNK, 1);
    if (series_is_heap(series))
        return add_allocations(r, sample, (struct heap_change){count, weight}, live, out);
    struct event *event = batch_start_sum(out, count, weight);
    event->class = series->class;
    event->stack = stack_of(r, sample);
    struct owner owner = add_labels(r, sample, out);
    place_sample(r, &owner, event);
}

static void report_faults(struct pprof_reader *r) {
    struct diagnostics *diagnostics = &r->request.catalog->diagnostics;
    const char *name = r->request.input->name;
    if (r->misfits)
        diagnostics_report(diagnostics, &DAMAGED_INPUT,
                           "%s: %" PRIu64 " samples do not have one value for each sample type",
                           name, r->misfits);
    if (r->tables.is_malformed)
        diagnostics_report(diagnostics, &DAMAGED_INPUT, "%s: a sample or a location is malformed",
                           name);
    if (r->tables.lacks_entries && !r->is_cut)
        diagnostics_report(diagnostics, &DAMAGED_INPUT,
                           "%s: samples refer to locations or names that the file lacks", name);
}

static bool add_series(struct pprof_reader *r, struct batch *out, struct error *err) {
    if (!r->is_in_series && !input_open(&r->samples, r->samples.name, err))
        return false;
    struct pb_field field;
    size_t size;
    while (!batch_is_full(out) &&
           (r->is_in_series = peek_field(&r->samples, &field, &size) == FIELD_READ)) {
        add_sample(r, &r->series.at[r->series_done], field.bytes, out);
        input_consume(&r->samples, size);
    }
    if (!r->is_in_series && ++r->series_done == r->series.count)
        report_faults(r);
    return !r->samples.problem.failed || fail_as(err, &r->samples.problem);
}

static void end_file(struct pprof_reader *r) {
    r->has_ended = true;
    describe(r);
    if (!input_has_pieces(&r->samples))
        return report_faults(r);
    if (!pruning_init(&r->tables.pruning, pprof_text(&r->tables, r->drop_frames),
                      pprof_text(&r->tables, r->keep_frames)))
        report(r, "drop_frames or keep_frames is no regular expression, so all frames are kept");
    r->series = pprof_find_series(&r->types, &r->tables);
    if (!r->series.count)
        report(r, "the profile has samples, and no sample types");
}

static bool pprof_read(struct reader *reader, struct batch *out, struct error *err) {
    struct pprof_reader *r = (struct pprof_reader *)reader;
    if (!r->has_ended && read_file(r))
        end_file(r);
    if (!r->has_ended)
        batch_catch_up(out);
    while (r->series_done < r->series.count && !batch_is_full(out))
        if (!add_series(r, out, err))
            return false;
    return true;
}

static void pprof_close(struct reader *reader) {
    struct pprof_reader *r = (struct pprof_reader *)reader;
    pprof_tables_deinit(&r->tables);
    input_deinit(&r->samples);
    vec_deinit(&r->series);
    vec_deinit(&r->locations);
    free(r);
}

struct reader *pprof_reader_open(const struct read_request *request, struct error *err) {
    (void)err;
    struct pprof_reader *r = NEW(struct pprof_reader);
    *r = (struct pprof_reader){{pprof_read, pprof_close}, *request, {request->catalog}};
    input_init_pieces(&r->samples, request->input->name);
    return &r->reader;
}
