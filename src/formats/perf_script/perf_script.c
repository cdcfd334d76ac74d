#include "formats/perf_script/perf_script.h"

#include <ctype.h>

#include "formats/perf_script/syntax.h"
#include "formats/perf_script/tracepoints.h"
#include "formats/text_profile.h"
#include "model/sampled_event.h"
#include "model/sweep.h"

#define RECORD_PREFIX "PERF_RECORD_"

static const struct diagnostic OTHER_LINES = {
    "perf_script_other_lines", SEVERITY_SKIPPED,
    "lines that are neither samples nor frames, such as source lines and PERF_RECORD_MMAP"};

struct script_reader {
    struct text_profile profile;
    struct map mappings; // by name
    struct script_tracepoints tracepoints;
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
    if (!id) {
        id = catalog_add_mapping(catalog, (struct mapping){name}, r->profile.request.source);
        map_put(&r->mappings, name, 0, id);
    }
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
    if (!head->has_task)
        return 0;
    uint32_t process = head->pid < 0 ? 0 : registry_process(registry, head->pid, 0);
    uint32_t thread = process ? registry_thread(registry, process, head->tid)
                              : registry_thread_by_tid(registry, head->tid);
    if (name)
        catalog->threads.at[thread].name = name;
    if (name && process && head->pid == head->tid)
        catalog->processes.at[process].name = name;
    return thread;
}

static bool is_record(const struct script_head *head) {
    return text_starts_with(head->event, RECORD_PREFIX) ||
           text_starts_with(without_first_blanks(head->rest), RECORD_PREFIX);
}

static void pass_over(struct script_reader *r) {
    diagnostics_count(&r->profile.request.catalog->diagnostics, &OTHER_LINES, 1);
}

// Such as `PERF_RECORD_LOST lost 12`.
static void take_record(struct script_reader *r, const struct script_head *head) {
    static const char LOST[] = RECORD_PREFIX "LOST lost ";
    struct text record = without_first_blanks(head->rest);
    struct diagnostics *diagnostics = &r->profile.request.catalog->diagnostics;
    int64_t count;
    if (!text_starts_with(record, LOST) || !parse_digits(text_skip(record, strlen(LOST)), &count))
        return pass_over(r);
    diagnostics_count(diagnostics, &EVENTS_DROPPED, count);
    script_tracepoints_lose(&r->tracepoints, head->cpu);
    if (head->has_time)
        diagnostics_mark(diagnostics,
                         (struct lost_range){&EVENTS_DROPPED, r->profile.request.source, 0,
                                             head->ts, head->ts, count,
                                             .has_cpu = head->cpu != NO_CPU, .cpu = head->cpu});
}

static void start_sample(struct script_reader *r, const struct script_head *head,
                         struct batch *out) {
    struct catalog *catalog = r->profile.request.catalog;
    if (is_record(head))
        return take_record(r, head);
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
        script_tracepoints_add(&r->tracepoints, &r->profile.request, &r->sample, head->event,
                               without_first_blanks(head->rest), out);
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
    return "expected a sample with its time, as `perf script -F +time` prints it, or with its event";
}

// What -F puts on a line of its own: `srccode`, and after a call chain the likes of `insn`.
static bool is_further_field(struct text line) {
    static const char *const STARTS[] = {" insn: ", " ilen: ", " ABI:", " 0x"};
    for (size_t i = 0; i < COUNT_OF(STARTS); i++)
        if (text_starts_with(line, STARTS[i]))
            return true;
    return line.size > 1 && *line.at == '|' && isdigit((uint8_t)line.at[1]);
}

static const char *take_script_line(struct text_profile *profile, struct text line,
                                    struct batch *out) {
    struct script_reader *r = (struct script_reader *)profile;
    struct script_head head;
    uint32_t frame;
    line = without_last_blanks(line);
    if (text_starts_with(line, "\t"))
        return (frame = frame_of(r, line)) ? take_frame(r, frame) : take_damage(r, line, out);
    if (is_comment(line)) {
        end_sample(profile, out);
    } else if (is_further_field(line)) {
        pass_over(r);
    } else if (parse_script_head(line, &head)) {
        end_sample(profile, out);
        start_sample(r, &head, out);
    } else if (text_starts_with(line, "    ") &&
               (frame = frame_of(r, line))) { // its tab was expanded
        return take_frame(r, frame);
    } else if (text_starts_with(line, RECORD_PREFIX) ||
               (r->state == IN_SAMPLE && text_starts_with(line, "  ") && !is_blank(line.at[2]))) {
        take_record(r, &(struct script_head){.rest = line, .cpu = NO_CPU});
    } else {
        return take_damage(r, line, out);
    }
    return NULL;
}

static bool is_frame_line(struct text line, struct script_frame *frame) {
    return text_starts_with(line, "\t") && parse_script_frame(without_last_blanks(line), frame);
}

// Whether its first line alone is enough to tell a sample from a line of a log.
static bool is_telling(const struct script_head *head) {
    struct script_frame frame;
    if (parse_script_frame(head->rest, &frame) &&
        (frame.module.size || (head->has_time && frame.is_aligned)))
        return true;
    return head->has_task && head->has_time && (head->event.size || is_record(head));
}

// `perf report --header` has the same head, and then a table. A call chain whose sample cannot be
// read is taken too, so that the reader can say what that lacks.
static bool probe(struct text head) {
    SCOPED(buffer_deinit) struct buffer room = {0};
    struct text rest = head_as_lines(head, &room), line;
    bool has_header = false;
    while (take_line(&rest, &line)) {
        line = without_last_blanks(line);
        has_header |= text_starts_with(line, "# captured on");
        if (!line.size || *line.at == '#')
            continue;
        struct script_head sample;
        struct script_frame frame;
        bool is_sample = parse_script_head(line, &sample);
        return (is_sample && is_telling(&sample)) ||
               (take_line(&rest, &line) && is_frame_line(line, &frame) &&
                (is_sample || (frame.is_aligned && frame.symbol.size)));
    }
    return has_header;
}

static void mark(void *reader, struct marks *marks) {
    struct script_reader *r = reader;
    mark_events(marks, &(struct batch){{&r->sample, 1}}, 0);
    mark_frame(marks, r->own_frame);
    vec_each (frame, &r->chain)
        mark_frame(marks, *frame);
    text_profile_forget_frames(&r->profile);
}

static void forget(void *reader, const struct marks *marks) {
    map_keep_marked(&((struct script_reader *)reader)->mappings, marks->mappings);
}

static void close_reader(struct reader *reader) {
    struct script_reader *r = (struct script_reader *)reader;
    catalog_remove_keeper(r->profile.request.catalog, r);
    text_profile_deinit(&r->profile);
    map_deinit(&r->mappings);
    script_tracepoints_deinit(&r->tracepoints);
    vec_deinit(&r->chain);
    free(r);
}

static struct reader *open_reader(const struct read_request *request, struct error *err) {
    (void)err;
    struct script_reader *r = NEW(struct script_reader);
    r->profile = (struct text_profile){
        {.close = close_reader}, .take_line = take_script_line, .finish = end_sample};
    text_profile_init(&r->profile, request);
    catalog_add_keeper(request->catalog, (struct keeper){r, mark, forget});
    return &r->profile.reader;
}

const struct format PERF_SCRIPT_FORMAT = {
    .name = "perf-script",
    .endings = (const char *const[]){NULL},
    .features = HAS_KEEPER,
    .probe = probe,
    .open_reader = open_reader,
};
