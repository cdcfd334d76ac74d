// A part has running totals by stack: in dumps, at the peak and at the end. Each of those moments
// becomes the changes since the one before.
#include "formats/heap/heap.h"

#include <inttypes.h>

#include "model/address_space.h"
#include "model/profile_losses.h"
#include "wire/heap.h"

#define LARGEST_RECORD (256 * MIB)

struct ledger_line {
    uint32_t stack;
    struct heap_totals reported, at_peak, at_end;
};

struct heap_reader {
    struct reader reader;
    struct read_request request;
    struct heap_header header;
    struct address_space space;
    VEC(struct ledger_line) lines; // by the numbers of their stacks
    struct buffer record;          // a copy, so that it is aligned
    struct batch *out;
    uint32_t track;
    uint64_t last_change;
    bool is_past_peak, has_ended;
};

// Changes.

static int64_t whole_count(uint64_t count) {
    return (int64_t)((count + (1 << (HEAP_COUNT_SHIFT - 1))) >> HEAP_COUNT_SHIFT);
}

static void report_growth(struct heap_reader *r, uint64_t time, uint32_t stack, heap_amount *from,
                          heap_amount to, int sign) {
    if (to[HEAP_COUNT] <= (*from)[HEAP_COUNT] || to[HEAP_BYTES] < (*from)[HEAP_BYTES])
        return;
    struct heap_change change = {
        sign * (whole_count(to[HEAP_COUNT]) - whole_count((*from)[HEAP_COUNT])),
        sign * (int64_t)MIN(to[HEAP_BYTES] - (*from)[HEAP_BYTES], INT64_MAX)};
    *from = to;
    struct event *event = batch_start(r->out, EVENT_HEAP, (int64_t)MIN(time, INT64_MAX));
    event->track = r->track;
    event->stack = stack;
    memcpy(batch_add_detail(r->out, FIELD_HEAP_CHANGE, sizeof change), &change, sizeof change);
}

static void report(struct heap_reader *r, uint64_t time, struct ledger_line *line,
                   struct heap_totals totals) {
    report_growth(r, time, line->stack, &line->reported.allocated, totals.allocated, 1);
    report_growth(r, time, line->stack, &line->reported.freed, totals.freed, -1);
}

// Every stack that had allocated by the peak is in the file before any later dump.
static void pass_peak(struct heap_reader *r, uint64_t time) {
    if (r->is_past_peak || time < r->header.peak_time)
        return;
    r->is_past_peak = true;
    vec_each (line, &r->lines)
        report(r, r->header.peak_time, line, line->at_peak);
}

// What exec takes away has not leaked.
static void report_end(struct heap_reader *r) {
    pass_peak(r, UINT64_MAX);
    vec_each (line, &r->lines)
        report(r, r->last_change, line, line->at_end);
    uint64_t exec_time = MAX(r->header.exec_time, r->last_change + 1);
    if (r->header.exec_time)
        vec_each (line, &r->lines)
            report(r, exec_time, line, (struct heap_totals){.freed = line->at_end.allocated});
    diagnostics_count(&r->request.catalog->diagnostics, &ALLOCATIONS_DROPPED, r->header.dropped);
    diagnostics_count(&r->request.catalog->diagnostics, &HEAP_STACKS_CUT_SHORT, r->header.cut);
}

// Records. Each returns false if it is malformed.

static bool read_mapping(struct heap_reader *r, const struct heap_mapping *record, size_t size) {
    if (size < sizeof *record ||
        size - sizeof *record < (uint64_t)record->build_id_size + record->path_size)
        return false;
    struct catalog *catalog = r->request.catalog;
    struct text build_id = {record->bytes, record->build_id_size};
    struct text path = {build_id.at + build_id.size, record->path_size};
    struct mapping mapping = {.name = catalog_intern(catalog, path),
                              .build_id = catalog_intern(catalog, build_id),
                              .start = record->start,
                              .end = record->end,
                              .exact_offset = record->exact_offset,
                              .load_bias = record->load_bias};
    *vec_add(&catalog->mappings) = mapping;
    address_space_map(&r->space, &mapping, catalog->mappings.count - 1);
    return true;
}

static bool read_stack(struct heap_reader *r, const struct heap_stack *record, size_t size) {
    if (size < sizeof *record || record->number != r->lines.count)
        return false;
    struct catalog *catalog = r->request.catalog;
    uint32_t stack = 0;
    for (size_t i = (size - sizeof *record) / sizeof *record->frames; i-- > 0;)
        stack = catalog_callsite(catalog, stack,
                                 address_space_frame(&r->space, catalog, record->frames[i], true));
    bool changed_since_peak = record->changed_at > r->header.peak_time;
    *vec_add(&r->lines) = (struct ledger_line){
        stack, .at_peak = changed_since_peak ? record->at_peak : record->totals, record->totals};
    r->last_change = MAX(r->last_change, record->changed_at);
    return true;
}

static bool read_dump(struct heap_reader *r, const struct heap_dump *record, size_t size) {
    if (size < sizeof *record)
        return false;
    pass_peak(r, record->time);
    r->last_change = MAX(r->last_change, record->time);
    for (size_t i = 0; i < (size - sizeof *record) / sizeof *record->entries; i++) {
        if (record->entries[i].stack >= r->lines.count)
            return false;
        report(r, record->time, &r->lines.at[record->entries[i].stack], record->entries[i].totals);
    }
    return true;
}

static bool read_unseen(struct heap_reader *r, const struct heap_unseen *record, size_t size) {
    if (size < sizeof *record)
        return false;
    diagnostics_report(&r->request.catalog->diagnostics, &ALLOCATORS_UNSEEN,
                       "%.*s allocates through %.*s, which --heap cannot see",
                       (int)sizeof r->header.name, r->header.name, (int)sizeof record->function,
                       record->function);
    return true;
}

// Gives what is wrong with it, or NULL.
static const char *read_record(struct heap_reader *r) {
    struct input *in = r->request.input;
    struct heap_record head;
    if (!input_fill(in, sizeof head))
        return "the file is cut short";
    memcpy(&head, input_window(in).at, sizeof head);
    uint64_t size = head.words * (uint64_t)sizeof(uint64_t);
    if (size == 0 || size > LARGEST_RECORD)
        return "a record has an impossible size";
    if (!input_fill(in, size))
        return "the file is cut short";
    void *record = memcpy(buffer_room(&r->record, size), input_window(in).at, size);
    bool is_sound = head.type == HEAP_MAPPING  ? read_mapping(r, record, size)
                    : head.type == HEAP_STACK  ? read_stack(r, record, size)
                    : head.type == HEAP_DUMP   ? read_dump(r, record, size)
                    : head.type == HEAP_UNSEEN ? read_unseen(r, record, size)
                                               : head.type == HEAP_FILLER;
    if (is_sound)
        input_consume(in, size);
    return is_sound ? NULL : "a record is malformed";
}

// The reader.

static bool heap_read(struct reader *reader, struct batch *out, struct error *err) {
    (void)err;
    struct heap_reader *r = (struct heap_reader *)reader;
    struct input *in = r->request.input;
    r->out = out;
    while (!r->has_ended && !batch_is_full(out)) {
        r->has_ended = input_offset(in) >= r->header.size;
        const char *fault = r->has_ended ? NULL : read_record(r);
        if (fault)
            diagnostics_report(&r->request.catalog->diagnostics, &DAMAGED_INPUT,
                               "%s: byte %" PRIu64 ": %s", in->name, input_offset(in), fault);
        if ((r->has_ended |= fault != NULL))
            report_end(r);
    }
    return true;
}

static void heap_close(struct reader *reader) {
    struct heap_reader *r = (struct heap_reader *)reader;
    address_space_deinit(&r->space);
    vec_deinit(&r->lines);
    buffer_deinit(&r->record);
    free(r);
}

static void describe_process(struct heap_reader *r) {
    struct catalog *catalog = r->request.catalog;
    struct heap_header *header = &r->header;
    struct source *source = &catalog->sources.at[r->request.source];
    source->clock = "boottime";
    source->moment = (int64_t)header->boottime;
    source->wall_time = (int64_t)header->realtime;
    header->boot_id[sizeof header->boot_id - 1] = '\0';
    parse_uuid(header->boot_id, source->boot_id);
    uint32_t process = registry_process(r->request.registry, (int64_t)header->pid, 0);
    struct text name = {header->name, strnlen(header->name, sizeof header->name)};
    catalog->processes.at[process].name = catalog_intern(catalog, name);
    r->track = catalog_add(&catalog->tracks, .kind = TRACK_HEAP, .process = process,
                           .name = catalog_intern(catalog, text_of("malloc")));
}

static struct reader *heap_open(const struct read_request *request, struct error *err) {
    struct input *in = request->input;
    struct heap_header header = {0};
    if (input_fill(in, sizeof header))
        memcpy(&header, input_window(in).at, sizeof header);
    if (header.version != HEAP_VERSION) {
        fail(err, "%s: the heap profile is cut short, or of a version that weft does not know",
             in->name);
        return NULL;
    }
    input_consume(in, sizeof header);
    struct heap_reader *r = NEW(struct heap_reader);
    *r = (struct heap_reader){{heap_read, heap_close}, *request, header};
    describe_process(r);
    return &r->reader;
}

static bool heap_probe(struct text head) {
    return text_starts_with(head, HEAP_MAGIC);
}

const struct format HEAP_FORMAT = {
    .name = "heap",
    .endings = (const char *const[]){NULL},
    .features = IS_FINAL_ONCE_CLOSED | HAS_MAGIC,
    .probe = heap_probe,
    .open_reader = heap_open,
};
