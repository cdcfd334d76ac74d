// A location's id is that of its frame in the catalog, and a mapping's is its own.
#include "formats/pprof/pprof.h"

#include "analysis/profile_sink.h"
#include "base/escape.h"
#include "base/protobuf_out.h"
#include "formats/pprof/fields.h"
#include "model/address_space.h"
#include "model/functions.h"
#include "model/sampled_event.h"

// One of the values that each sample has.
struct column {
    enum measure measure;
    bool is_size;
    uint32_t event; // of MEASURE_CPU: the origin of its entries
    uint32_t type;  // in the file's strings
};

struct mapping_use {
    bool is_used, has_functions, has_lines;
};

struct writer {
    const struct profile *profile;
    const struct catalog *catalog;
    struct output *out;
    struct codec *gzip; // NULL if the output compresses by itself
    struct buffer bytes, text, escaped, labels;
    struct string_pool strings;
    struct map function_ids;
    VEC(struct column) columns;
    VEC(bool) frames_used;
    VEC(struct mapping_use) mappings;
};

static void pass_on(struct writer *w, bool last) {
    if (w->bytes.count < OUTPUT_BUFFER && !last)
        return;
    struct codec_flow flow = {.in = buffer_text(&w->bytes)};
    if (!w->gzip)
        buffer_add_text(&w->out->bytes, flow.in);
    for (bool done = !w->gzip; !done; w->out->bytes.count += OUTPUT_BUFFER - flow.room) {
        flow.out = buffer_room(&w->out->bytes, OUTPUT_BUFFER);
        flow.room = OUTPUT_BUFFER;
        done = encoder_step(w->gzip, &flow, last);
    }
    w->bytes.count = 0;
    output_drain(w->out);
}

// The strings of proto3 must be UTF-8, and pprof prints them as they are.
static uint32_t string_of(struct writer *w, struct text text) {
    w->escaped.count = 0;
    escape_for_terminal(&w->escaped, text);
    return string_pool_intern(&w->strings, buffer_text(&w->escaped));
}

static uint32_t copy_string(struct writer *w, uint32_t string) {
    return string_of(w, catalog_text(w->catalog, string));
}

// The string of what has been added to `text`, which it empties.
static uint32_t take_text(struct writer *w) {
    uint32_t string = string_of(w, buffer_text(&w->text));
    w->text.count = 0;
    return string;
}

// Sample types, which have Go's names where it has any.

static void add_column(struct writer *w, struct column column, const char *type, const char *unit) {
    buffer_add_string(&w->text, type);
    column.type = take_text(w);
    *vec_add(&w->columns) = column;
    size_t start = pb_open(&w->bytes, PPROF_SAMPLE_TYPE);
    pb_varint(&w->bytes, PPROF_TYPE_NAME, column.type);
    pb_varint(&w->bytes, PPROF_TYPE_UNIT, string_of(w, text_of(unit)));
    pb_close(&w->bytes, start);
}

static void add_event_columns(struct writer *w, struct sampled_event event, bool is_alone) {
    struct text name =
        event.name ? string_pool_get(&w->profile->event_names, event.name) : text_of("events");
    bool is_cpu = is_alone && sampled_event_is_clock(name);
    const char *unit = stated_unit_name(sampled_event_unit(name));
    bool is_count = sampled_event_take_unit(&name) == STATES_COUNT;
    SCOPED(free_string) char *type = format_string("%.*s", (int)name.size, name.at);
    if (is_count)
        return add_column(w, (struct column){MEASURE_CPU, true, event.name}, type, unit);
    if (!is_alone)
        buffer_printf(&w->text, "%s_", type);
    add_column(w, (struct column){MEASURE_CPU, false, event.name}, "samples", "count");
    if (event.periods.count)
        add_column(w, (struct column){MEASURE_CPU, true, event.name}, is_cpu ? "cpu" : type, unit);
}

// Gives the type that pprof is to show first.
static uint32_t add_sample_columns(struct writer *w) {
    uint32_t shown = 0;
    enum sampled_kind kind = profile_main_event(w->profile).kind;
    vec_each (event, &w->profile->events) {
        add_event_columns(w, *event, w->profile->events.count == 1);
        if (!shown && event->kind == kind)
            shown = vec_last(&w->columns)->type;
    }
    return shown;
}

static void add_columns(struct writer *w, bool has_only_spans) {
    uint32_t shown = add_sample_columns(w);
    if (profile_has(w->profile, MEASURE_ALLOCATED)) {
        add_column(w, (struct column){MEASURE_ALLOCATED, false}, "alloc_objects", "count");
        add_column(w, (struct column){MEASURE_ALLOCATED, true}, "alloc_space", "bytes");
        shown = shown ? shown : vec_last(&w->columns)->type;
        add_column(w, (struct column){MEASURE_LEAKED, false}, "inuse_objects", "count");
        add_column(w, (struct column){MEASURE_LEAKED, true}, "inuse_space", "bytes");
    }
    if (has_only_spans) {
        add_column(w, (struct column){MEASURE_SPANS, false}, "spans", "count");
        add_column(w, (struct column){MEASURE_SPANS, true}, "wall", "nanoseconds");
        shown = vec_last(&w->columns)->type;
    }
    pb_varint(&w->bytes, PPROF_DEFAULT_SAMPLE_TYPE, shown);
}

// Samples.

static void add_label(struct writer *w, const char *key, unsigned field, uint64_t value) {
    if (!value)
        return;
    size_t start = pb_open(&w->bytes, PPROF_SAMPLE_LABEL);
    pb_varint(&w->bytes, PPROF_LABEL_KEY, string_of(w, text_of(key)));
    pb_varint(&w->bytes, field, value);
    pb_close(&w->bytes, start);
}

static void add_kept_labels(struct writer *w, uint32_t labels) {
    struct event holder = profile_labels(w->profile, labels, &w->labels);
    event_each_arg (arg, &holder) {
        struct field field = w->catalog->fields.at[arg->field];
        size_t start = pb_open(&w->bytes, PPROF_SAMPLE_LABEL);
        pb_varint(&w->bytes, PPROF_LABEL_KEY, copy_string(w, field.name));
        if (field.type == TYPE_STRING)
            pb_varint(&w->bytes, PPROF_LABEL_STRING, string_of(w, detail_text(arg)));
        else if (field.type == TYPE_INT)
            pb_varint(&w->bytes, PPROF_LABEL_NUMBER, arg->data->natural);
        pb_close(&w->bytes, start);
    }
}

static void add_labels(struct writer *w, enum profile_part part, struct profile_key key) {
    const struct catalog *catalog = w->catalog;
    if (entry_has_owner(catalog, part, key))
        entry_owner_format(&w->text, catalog, part, key);
    add_label(w, key.thread || key.thread_name ? "thread" : "process", PPROF_LABEL_STRING,
              take_text(w));
    if (part == PART_HEAPS)
        add_label(w, "heap", PPROF_LABEL_STRING,
                  copy_string(w, catalog->tracks.at[key.origin].name));
    add_label(w, "pid", PPROF_LABEL_NUMBER,
              catalog->processes.at[entry_process(catalog, part, key)].pid);
    add_label(w, "tid", PPROF_LABEL_NUMBER, catalog->threads.at[key.thread].tid);
    add_kept_labels(w, key.labels);
}

static int64_t value_in(const struct column *column, const struct profile_entry *entry) {
    if (column->measure == MEASURE_CPU && column->event != entry->key.origin)
        return 0;
    struct amount amount =
        column->measure == MEASURE_LEAKED ? entry->live : entry->amounts[column->measure];
    return MAX(column->is_size ? amount.size : amount.count, 0);
}

// pprof drops a sample that has no location.
static uint32_t stand_in_stack(struct catalog *catalog) {
    uint32_t name = catalog_intern(catalog, text_of(NO_STACK_NAME));
    return catalog_callsite(catalog, 0,
                            catalog_frame(catalog, catalog_unknown_mapping(catalog), 0, name));
}

static void add_sample(struct writer *w, enum profile_part part,
                       const struct profile_entry *entry) {
    uint32_t innermost = entry->key.stack ? entry->key.stack : stand_in_stack(w->profile->catalog);
    const struct callsite *callsites = w->catalog->callsites.at;
    size_t sample = pb_open(&w->bytes, PPROF_SAMPLE);
    size_t list = pb_open(&w->bytes, PPROF_SAMPLE_LOCATIONS);
    for (uint32_t stack = innermost; stack; stack = callsites[stack].parent) {
        add_varint(&w->bytes, callsites[stack].frame);
        *vec_slot(&w->frames_used, callsites[stack].frame) = true;
    }
    pb_close(&w->bytes, list);
    list = pb_open(&w->bytes, PPROF_SAMPLE_VALUES);
    vec_each (column, &w->columns)
        add_varint(&w->bytes, value_in(column, entry));
    pb_close(&w->bytes, list);
    add_labels(w, part, entry->key);
    pb_close(&w->bytes, sample);
    pass_on(w, false);
}

// Locations and what they refer to.

// It has no system name, so that pprof leaves its name as it is.
static uint64_t function_of(struct writer *w, uint32_t frame, uint32_t depth) {
    function_format(&w->text, w->catalog, frame, depth);
    uint32_t name = take_text(w);
    uint32_t file =
        copy_string(w, frame_symbol(w->catalog, &w->catalog->frames.at[frame], depth).file);
    uint64_t id = map_get(&w->function_ids, name, file);
    if (id)
        return id;
    map_put(&w->function_ids, name, file, id = w->function_ids.count + 1);
    size_t start = pb_open(&w->bytes, PPROF_FUNCTION);
    pb_varint(&w->bytes, PPROF_FUNCTION_ID, id);
    pb_varint(&w->bytes, PPROF_FUNCTION_NAME, name);
    pb_varint(&w->bytes, PPROF_FUNCTION_FILE, file);
    pb_close(&w->bytes, start);
    return id;
}

// The kernel's frames have their addresses already, and its `start_offset` is that of a symbol.
static uint64_t address_in_memory(const struct catalog *catalog, const struct frame *frame) {
    const struct mapping *mapping = &catalog->mappings.at[frame->mapping];
    bool is_kernel = text_ends_with(catalog_text(catalog, mapping->name), KERNEL_MAPPING);
    return frame_address(frame) - mapping->load_bias + (is_kernel ? 0 : mapping->start_offset) -
           mapping->exact_offset + mapping->start;
}

// A frame with no name has no lines, which leaves it for pprof to look up.
static void add_location(struct writer *w, uint32_t id) {
    const struct frame *frame = &w->catalog->frames.at[id];
    struct mapping_use *use = vec_slot(&w->mappings, frame->mapping);
    uint32_t lines = frame->symbols || frame->name ? frame_function_count(frame) : 0;
    use->is_used = frame->mapping;
    use->has_functions |= lines > 0;
    for (uint32_t depth = 0; depth < lines; depth++)
        function_of(w, id, depth); // which cannot be written in the middle of the location
    size_t location = pb_open(&w->bytes, PPROF_LOCATION);
    pb_varint(&w->bytes, PPROF_LOCATION_ID, id);
    pb_varint(&w->bytes, PPROF_LOCATION_MAPPING, frame->mapping);
    pb_varint(&w->bytes, PPROF_LOCATION_ADDRESS, address_in_memory(w->catalog, frame));
    for (uint32_t depth = 0; depth < lines; depth++) {
        uint32_t number = frame_symbol(w->catalog, frame, depth).line;
        use->has_lines |= number > 0;
        size_t line = pb_open(&w->bytes, PPROF_LOCATION_LINE);
        pb_varint(&w->bytes, PPROF_LINE_FUNCTION, function_of(w, id, depth));
        pb_varint(&w->bytes, PPROF_LINE_NUMBER, number);
        pb_close(&w->bytes, line);
    }
    pb_close(&w->bytes, location);
    pass_on(w, false);
}

static void add_mapping(struct writer *w, uint32_t id) {
    const struct mapping *mapping = &w->catalog->mappings.at[id];
    struct mapping_use use = w->mappings.at[id];
    buffer_add_hex(&w->text, catalog_text(w->catalog, mapping->build_id), 0);
    size_t start = pb_open(&w->bytes, PPROF_MAPPING);
    pb_varint(&w->bytes, PPROF_MAPPING_ID, id);
    pb_varint(&w->bytes, PPROF_MAPPING_START, mapping->start);
    pb_varint(&w->bytes, PPROF_MAPPING_LIMIT, mapping->end ?: UINT64_MAX); // if it is not known
    pb_varint(&w->bytes, PPROF_MAPPING_OFFSET, mapping->exact_offset);
    pb_varint(&w->bytes, PPROF_MAPPING_FILE, copy_string(w, mapping->name));
    pb_varint(&w->bytes, PPROF_MAPPING_BUILD_ID, take_text(w));
    pb_varint(&w->bytes, PPROF_MAPPING_HAS_FUNCTIONS, use.has_functions);
    pb_varint(&w->bytes, PPROF_MAPPING_HAS_FILES, use.has_lines);
    pb_varint(&w->bytes, PPROF_MAPPING_HAS_LINES, use.has_lines);
    pb_varint(&w->bytes, PPROF_MAPPING_HAS_INLINE_FRAMES, use.has_lines);
    pb_close(&w->bytes, start);
}

static bool is_program(const struct catalog *catalog, uint32_t mapping) {
    const char *path = catalog_text(catalog, catalog->mappings.at[mapping].name).at;
    return *path && *path != '[' && !strstr(basename(path), ".so") && !strstr(path, ".ko");
}

// pprof takes the first for the program.
static void add_mappings(struct writer *w) {
    for (int programs = 1; programs >= 0; programs--)
        for (uint32_t id = 1; id < w->mappings.count; id++)
            if (w->mappings.at[id].is_used && is_program(w->catalog, id) == programs)
                add_mapping(w, id);
}

static void writer_deinit(struct writer *w) {
    codec_close(w->gzip);
    buffer_deinit(&w->bytes);
    buffer_deinit(&w->text);
    buffer_deinit(&w->escaped);
    buffer_deinit(&w->labels);
    string_pool_deinit(&w->strings);
    map_deinit(&w->function_ids);
    vec_deinit(&w->columns);
    vec_deinit(&w->frames_used);
    vec_deinit(&w->mappings);
}

static void write_profile(const struct profile *profile, struct output *out) {
    SCOPED(writer_deinit) struct writer w = {profile, profile->catalog, out};
    struct text stem;
    if (compression_of_name(out->name, &stem) == COMPRESSION_NONE)
        w.gzip = encoder_open(COMPRESSION_GZIP);
    bool has_only_spans = profile_default_measure(profile) == MEASURE_SPANS;
    if (!has_only_spans)
        profile_leave_out(profile, PART_SPANS);
    add_columns(&w, has_only_spans);
    for (enum profile_part part = 0; part < (has_only_spans ? PROFILE_PARTS : PART_SPANS); part++)
        vec_each (entry, &profile->parts[part].entries)
            add_sample(&w, part, entry);
    for (uint32_t frame = 1; frame < w.frames_used.count; frame++)
        if (w.frames_used.at[frame])
            add_location(&w, frame);
    add_mappings(&w);
    for (uint32_t string = 0; string < w.strings.texts.count; string++)
        pb_text(&w.bytes, PPROF_STRING_TABLE, string_pool_get(&w.strings, string));
    pass_on(&w, true);
}

struct sink *pprof_writer_open(struct output *out, struct catalog *catalog) {
    return profile_sink_open(out, catalog, true, write_profile);
}
