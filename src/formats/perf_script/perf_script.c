#include "formats/perf_script/perf_script.h"

#include "formats/perf_script/syntax.h"
#include "formats/text_profile.h"
#include "model/sampled_event.h"

#define RECORD_PREFIX "PERF_RECORD_"

static const struct diagnostic OTHER_LINES = {
    "perf_script_other_lines", SEVERITY_SKIPPED,
    "lines that are neither samples nor frames, such as source lines and PERF_RECORD_MMAP"};

struct script_reader {
    struct text_profile profile;
    struct map mappings; // by name
    // The sample in hand, which its frames follow.
    enum { BETWEEN_SAMPLES, IN_SAMPLE, IN_DAMAGE } state;
    struct event sample;
    uint64_t period;
    bool is_tracepoint;
    uint32_t own_frame; // on its first line
    id_list chain;      // from the leaf
};

// Frames.

static uint32_t mapping_of(struct script_reader *r, struct text module) {
    struct catalog *catalog = r->profile.request.catalog;
    uint32_t name = text_is(module, "inlined") ? 0 : catalog_name(catalog, module);
    if (!name)
        return catalog_unknown_mapping(catalog);
    uint32_t id = map_get(&r->mappings, name, 0);
    if (!id)
        map_put(&r->mappings, name, 0, id = catalog_add(&catalog->mappings, name));
    return id;
}

// 0 if the text is not a frame.
static uint32_t frame_of(struct script_reader *r, struct text text) {
    uint32_t *id = text_profile_frame(&r->profile, text);
    struct script_frame frame;
    if (likely(*id) || !parse_script_frame(text, &frame))
        return *id;
    struct catalog *catalog = r->profile.request.catalog;
    uint32_t mapping = mapping_of(r, frame.module);
    *id = catalog_frame(catalog, mapping, frame.address, catalog_name(catalog, frame.symbol));
    catalog->frames.at[*id].is_settled = true; // the address may be in memory or in the file
    return *id;
}

// Samples.

// As in perf.data, a tracepoint is a sample only if it has a stack.
static void end_sample(struct text_profile *profile, struct batch *out) {
    struct script_reader *r = (struct script_reader *)profile;
    bool has_sample = r->state == IN_SAMPLE && (r->chain.count || !r->is_tracepoint);
    r->state = BETWEEN_SAMPLES;
    if (!has_sample)
        return;
    if (!r->chain.count && r->own_frame)
        *vec_add(&r->chain) = r->own_frame;
    while (r->chain.count)
        r->sample.stack = catalog_callsite(profile->request.catalog, r->sample.stack,
                                           r->chain.at[--r->chain.count]);
    batch_borrow(out, &r->sample);
    if (event_is_sum(&r->sample))
        batch_add_word(out, FIELD_SAMPLES, 1);
    if (r->period)
        batch_add_word(out, FIELD_PERIOD, r->period);
}

static uint32_t thread_of(struct script_reader *r, const struct script_head *head, uint32_t name) {
    struct thread_registry *registry = r->profile.request.registry;
    struct catalog *catalog = registry->catalog;
    uint32_t process = head->pid < 0 ? 0 : registry_process(registry, head->pid, 0);
    uint32_t thread = process ? registry_thread(registry, process, head->tid)
                              : registry_thread_by_tid(registry, head->tid);
    if (name)
        catalog->threads.at[thread].name = name;
    if (name && process && head->pid == head->tid)
        catalog->processes.at[process].name = name;
    return thread;
}

static void add_tracepoint(struct script_reader *r, struct text payload, struct batch *out) {
    struct catalog *catalog = r->profile.request.catalog;
    struct event *instant = batch_start(out, EVENT_INSTANT, r->sample.ts);
    instant->class = r->sample.class;
    instant->cpu = r->sample.cpu;
    instant->thread = r->sample.thread;
    instant->track = catalog_thread_track(catalog, instant->thread);
    if (!payload.size || r->profile.request.skip_args)
        return;
    struct field trace = {catalog_intern(catalog, text_of("trace")), TYPE_STRING};
    batch_add_text(out, catalog_field(catalog, trace), payload);
}

// Such as `PERF_RECORD_LOST lost 12`.
static void take_record(struct script_reader *r, struct text record) {
    static const char LOST[] = RECORD_PREFIX "LOST lost ";
    struct diagnostics *diagnostics = &r->profile.request.catalog->diagnostics;
    int64_t count;
    if (text_starts_with(record, LOST) && parse_digits(text_skip(record, strlen(LOST)), &count))
        diagnostics_count(diagnostics, &EVENTS_DROPPED, count);
    else
        diagnostics_count(diagnostics, &OTHER_LINES, 1);
}

static void start_sample(struct script_reader *r, const struct script_head *head,
                         struct batch *out) {
    struct catalog *catalog = r->profile.request.catalog;
    if (text_starts_with(head->event, RECORD_PREFIX) || text_starts_with(head->rest, RECORD_PREFIX))
        return take_record(r, head->rest);
    // A thread whose name perf does not know is `:TID`.
    uint32_t name = text_starts_with(head->comm, ":") ? 0 : catalog_name(catalog, head->comm);
    r->sample = (struct event){
        .ts = head->ts,
        .kind = EVENT_SAMPLE,
        .subtype = head->mode,
        .flags = head->has_time ? 0 : EVENT_TIMELESS,
        .cpu = head->cpu,
        .class = catalog_class(catalog, (struct event_class){catalog_name(catalog, head->event)}),
        .thread = thread_of(r, head, name),
        .thread_name = name,
    };
    r->state = IN_SAMPLE;
    r->period = head->period;
    r->is_tracepoint =
        head->has_time && head->event.size && sampled_event_is_tracepoint(head->event);
    r->own_frame = r->is_tracepoint || !head->rest.size ? 0 : frame_of(r, head->rest);
    if (r->is_tracepoint)
        add_tracepoint(r, head->rest, out);
}

// Lines.

static const char *take_frame(struct script_reader *r, uint32_t frame) {
    if (likely(r->state == IN_SAMPLE)) {
        *vec_add(&r->chain) = frame;
        return NULL;
    }
    bool is_first = r->state != IN_DAMAGE;
    r->state = IN_DAMAGE;
    return is_first ? "frames follow no sample" : NULL;
}

// What follows a line that cannot be read may be another sample's frames.
static const char *take_damage(struct script_reader *r, struct text line, struct batch *out) {
    if (*line.at == '\t' && r->state == IN_SAMPLE) {
        struct catalog *catalog = r->profile.request.catalog;
        take_frame(r, catalog_frame(catalog, catalog_unknown_mapping(catalog), 0, 0));
        return "expected a frame, which starts with its address";
    }
    end_sample(&r->profile, out);
    r->state = IN_DAMAGE;
    return "expected a sample: its thread's name and tid, and then its time or its event";
}

static const char *take_script_line(struct text_profile *profile, struct text line,
                                    struct batch *out) {
    struct script_reader *r = (struct script_reader *)profile;
    struct script_head head;
    uint32_t frame;
    line = without_last_blanks(line);
    if (text_starts_with(line, "\t"))
        return (frame = frame_of(r, line)) ? take_frame(r, frame) : take_damage(r, line, out);
    if (!line.size || text_is(line, "#") || text_starts_with(line, "# ")) {
        end_sample(profile, out);
    } else if (parse_script_head(line, &head)) {
        end_sample(profile, out);
        start_sample(r, &head, out);
    } else if (text_starts_with(line, "    ") &&
               (frame = frame_of(r, line))) { // its tab was expanded
        return take_frame(r, frame);
    } else if (text_starts_with(line, RECORD_PREFIX) ||
               (r->state == IN_SAMPLE && text_starts_with(line, "  ") && !is_blank(line.at[2]))) {
        take_record(r, line);
    } else {
        return take_damage(r, line, out);
    }
    return NULL;
}

// `perf report --header` has the same head, and then a table.
static bool probe(struct text head) {
    SCOPED(buffer_deinit) struct buffer room = {0};
    head_as_text((struct text){head.at, MIN(head.size, PROBE_SIZE)}, &room);
    if (head.size < PROBE_SIZE)
        buffer_add_char(&room, '\n');
    struct text rest = buffer_text(&room), line;
    bool has_header = false, needs_frame = false;
    while (take_line(&rest, &line)) {
        struct script_head sample;
        struct script_frame frame;
        line = without_last_blanks(line);
        if (needs_frame)
            return text_starts_with(line, "\t") && parse_script_frame(line, &frame);
        has_header |= text_starts_with(line, "# captured on");
        if (!line.size || *line.at == '#')
            continue;
        if (!parse_script_head(line, &sample))
            return false;
        if ((sample.has_time &&
             (sample.event.size || text_starts_with(sample.rest, RECORD_PREFIX))) ||
            (parse_script_frame(sample.rest, &frame) && frame.module.size))
            return true;
        needs_frame = true;
    }
    return has_header;
}

static void close_reader(struct reader *reader) {
    struct script_reader *r = (struct script_reader *)reader;
    text_profile_deinit(&r->profile);
    map_deinit(&r->mappings);
    vec_deinit(&r->chain);
    free(r);
}

static struct reader *open_reader(const struct read_request *request, struct error *err) {
    (void)err;
    struct script_reader *r = NEW(struct script_reader);
    r->profile = (struct text_profile){
        {.close = close_reader}, .take_line = take_script_line, .finish = end_sample};
    text_profile_init(&r->profile, request);
    return &r->profile.reader;
}

const struct format PERF_SCRIPT_FORMAT = {
    .name = "perf-script",
    .endings = (const char *const[]){NULL},
    .probe = probe,
    .open_reader = open_reader,
};
