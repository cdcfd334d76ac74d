// What describes a recording: a file's header and its sections, or in a pipe, records of perf's
// own.
#include <inttypes.h>

#include "formats/perf/decoder.h"

#define MAX_SECTION (256 * MIB)

static const struct diagnostic HARDWARE_TRACES = {
    "perf_auxtrace", SEVERITY_SKIPPED, "pieces of a hardware trace, such as Intel PT or CoreSight"};

struct section {
    uint64_t offset, size;
};

static struct section read_section(struct perf_cursor *c) {
    uint64_t offset = perf_u64(c);
    return (struct section){offset, perf_u64(c)};
}

static uint32_t read_string(struct perf_decoder *d, struct perf_cursor *c) {
    return catalog_intern(d->catalog, perf_unpadded(perf_take(c, perf_u32(c))));
}

// Features.

static void take_build_id(struct perf_decoder *d, uint16_t misc, struct perf_cursor *c) {
    enum { ROOM = 24 };
    perf_u32(c); // a pid, which tells the host from guests
    struct text id = perf_take(c, ROOM), path = perf_unpadded(perf_take_rest(c));
    if (c->bytes.overrun)
        return;
    uint8_t size = misc & PERF_MISC_BUILD_ID_HAS_SIZE ? id.at[PERF_MAX_BUILD_ID] : UINT8_MAX;
    id.size = MIN(size, PERF_MAX_BUILD_ID);
    map_put(&d->build_ids, catalog_intern(d->catalog, path), 0, catalog_intern(d->catalog, id));
}

static void take_build_ids(struct perf_decoder *d, struct perf_cursor *c) {
    while (cursor_left(&c->bytes)) {
        perf_u32(c);
        uint16_t misc = perf_u16(c), size = perf_u16(c);
        struct perf_cursor entry =
            perf_cursor_over(d, perf_take(c, (uint64_t)size - PERF_RECORD_HEADER_SIZE));
        take_build_id(d, misc, &entry);
    }
}

static void take_event_descriptions(struct perf_decoder *d, struct perf_cursor *c) {
    uint32_t count = perf_u32(c), attr_size = perf_u32(c);
    for (uint32_t i = 0; i < count && !c->bytes.overrun; i++) {
        perf_take(c, attr_size);
        uint32_t id_count = perf_u32(c), name = read_string(d, c);
        struct perf_cursor ids =
            perf_cursor_over(d, perf_take_array(c, id_count, sizeof(uint64_t)));
        struct perf_attr *attr = id_count ? perf_attr_with_id(d, perf_u64(&ids)) : NULL;
        if (!attr && i < d->attrs.count)
            attr = &d->attrs.at[i];
        if (attr)
            attr->name = name;
    }
}

static void take_cpu_capabilities(struct perf_decoder *d, struct perf_cursor *c) {
    for (uint32_t count = perf_u32(c); count > 0 && !c->bytes.overrun; count--) {
        uint32_t name = read_string(d, c), value = read_string(d, c);
        if (text_is(catalog_text(d->catalog, name), "branches"))
            d->most_branches = strtoull(catalog_text(d->catalog, value).at, NULL, 10);
    }
}

static void take_wall_clock(struct perf_decoder *d, struct perf_cursor *c) {
    perf_take(c, 2 * sizeof(uint32_t)); // a version, and the clock's id
    perf_source(d)->wall_time = (int64_t)perf_u64(c);
    perf_source(d)->moment = (int64_t)perf_u64(c);
}

static void take_feature(struct perf_decoder *d, uint64_t feature, struct text bytes,
                         uint64_t offset) {
    struct perf_cursor c = perf_cursor_over(d, bytes);
    switch (feature) {
    case PERF_FEATURE_TRACING_DATA:
        c.bytes.overrun = !perf_read_tracing_data(d, bytes);
        break;
    case PERF_FEATURE_BUILD_IDS:
        take_build_ids(d, &c);
        break;
    case PERF_FEATURE_HOST_NAME:
        perf_source(d)->host = read_string(d, &c);
        break;
    case PERF_FEATURE_KERNEL_RELEASE:
        perf_source(d)->kernel = read_string(d, &c);
        break;
    case PERF_FEATURE_ARCHITECTURE:
        perf_source(d)->description = read_string(d, &c);
        d->architecture =
            perf_architecture_named(catalog_text(d->catalog, perf_source(d)->description));
        break;
    case PERF_FEATURE_EVENT_DESCRIPTIONS:
        take_event_descriptions(d, &c);
        break;
    case PERF_FEATURE_FOLDER: // its version, which is 0 if all is in this file
        if (perf_u64(&c) && !perf_further_count(d))
            perf_damage(
                d, offset,
                "the samples are in data.0, data.1 and so on, which are not beside this file");
        break;
    case PERF_FEATURE_CPU_CAPABILITIES:
        take_cpu_capabilities(d, &c);
        break;
    case PERF_FEATURE_WALL_CLOCK:
        take_wall_clock(d, &c);
        break;
    default: // they describe the machine
        break;
    }
    if (c.bytes.overrun && bytes.size)
        perf_damage(d, offset, "the header's feature %" PRIu64 " is cut short or malformed",
                    feature);
}

// Files.

// It lasts until the input is next read. False if the file does not have all of it.
static bool load(struct perf_decoder *d, struct section section, struct text *bytes) {
    struct input *in = d->request.input;
    bool is_there = section.size <= MAX_SECTION && input_seek(in, section.offset) &&
                    input_fill(in, section.size);
    *bytes = (struct text){input_window(in).at, is_there ? section.size : 0};
    return is_there;
}

static bool load_copy(struct perf_decoder *d, struct section section, struct buffer *copy) {
    struct text bytes;
    bool is_there = load(d, section, &bytes);
    buffer_add_text(copy, bytes);
    return is_there;
}

static bool read_attrs(struct perf_decoder *d, struct section section, uint64_t entry_size,
                       struct error *err) {
    SCOPED(buffer_deinit) struct buffer entries = {0};
    if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof section || section.size < entry_size ||
        !load_copy(d, section, &entries))
        return fail(err, "%s: byte %" PRIu64 ": the descriptions of the events are missing",
                    d->request.input->name, section.offset);
    struct perf_cursor c = perf_cursor_over(d, buffer_text(&entries));
    while (cursor_left(&c.bytes) >= entry_size) {
        struct text attr = perf_take(&c, entry_size - sizeof section), ids;
        struct section place = read_section(&c);
        if (!load(d, place, &ids))
            perf_damage(d, place.offset, "the ids of an event are missing");
        perf_add_attr(d, attr, ids);
    }
    return true;
}

// The bitmap is of the recorder's longs. In a big-endian file only the host name, which is always
// there, tells their size.
static bool has_feature(const struct perf_decoder *d, const uint8_t *bitmap, unsigned feature) {
    bool has_wide_longs = bitmap[sizeof(uint64_t) - 1] >> PERF_FEATURE_HOST_NAME & 1 ||
                          !(bitmap[sizeof(uint32_t) - 1] >> PERF_FEATURE_HOST_NAME & 1);
    unsigned mirror = !d->is_big_endian ? 0 : has_wide_longs ? 7 : 3;
    return bitmap[feature / 8 ^ mirror] >> feature % 8 & 1;
}

static void read_features(struct perf_decoder *d, const uint8_t *bitmap) {
    struct section places = {d->records.end};
    for (unsigned feature = 0; feature < PERF_FEATURES; feature++)
        places.size += has_feature(d, bitmap, feature) * sizeof places;
    SCOPED(buffer_deinit) struct buffer table = {0};
    if (!load_copy(d, places, &table)) // if the data is cut short too, that is reported later
        return perf_damage(d, places.offset,
                           "the header's features, which follow the data, are missing");
    struct perf_cursor c = perf_cursor_over(d, buffer_text(&table));
    for (unsigned feature = 0; feature < PERF_FEATURES; feature++) {
        if (!has_feature(d, bitmap, feature))
            continue;
        struct section section = read_section(&c);
        struct text bytes;
        if (!load(d, section, &bytes))
            return perf_damage(d, section.offset, "the header's features are missing from here on");
        take_feature(d, feature, bytes, section.offset);
    }
}

#define PIPE_ADVICE "`perf record -o -` writes what can be followed"

bool perf_read_header(struct perf_decoder *d, struct error *err) {
    struct input *in = d->request.input;
    d->is_big_endian = text_starts_with(input_window(in), PERF_SWAPPED_MAGIC);
    d->records.end = UINT64_MAX;
    struct perf_cursor c = perf_cursor_over(d, text_skip(input_window(in), strlen(PERF_MAGIC)));
    uint64_t size = perf_u64(&c);
    if (size == PERF_PIPE_HEADER_SIZE)
        return input_skip(in, size);
    if (input_is_live(in))
        return fail(err, "%s: perf's file format cannot be followed; " PIPE_ADVICE, in->name);
    if (d->request.following)
        following_say(d->request.following, "%s: read as it is now; " PIPE_ADVICE, in->name);
    uint64_t entry_size = perf_u64(&c);
    struct section attrs = read_section(&c), data = read_section(&c);
    read_section(&c);
    uint8_t bitmap[PERF_FEATURES / 8] = {0};
    struct text stated = perf_take(&c, size >= PERF_FILE_HEADER_SIZE ? sizeof bitmap : 0);
    if (c.bytes.overrun)
        return fail(err, "%s: the file ends inside its header", in->name);
    memcpy(bitmap, stated.at, stated.size);
    if (!read_attrs(d, attrs, entry_size, err))
        return false;
    if (data.size == 0) {
        diagnostics_report(
            &d->catalog->diagnostics, &ENDS_EARLY,
            "%s: perf did not finish the file, so it lacks build ids and the formats of tracepoints",
            in->name);
    } else {
        d->records.end = data.offset + MIN(data.size, INT64_MAX);
        read_features(d, bitmap);
    }
    return input_seek(in, data.offset) ||
           fail(err, "%s: the file ends before its data begins", in->name);
}

// Pipes.

static void take_attr(struct perf_decoder *d, struct perf_cursor *c) {
    struct perf_cursor head = *c;
    perf_u32(&head);
    struct text attr = perf_take(c, perf_u32(&head) ?: PERF_ATTR_SIZE_VER0);
    if (!c->bytes.overrun)
        perf_add_attr(d, attr, perf_take_rest(c));
}

static void take_update(struct perf_decoder *d, struct perf_cursor *c) {
    uint64_t kind = perf_u64(c);
    struct perf_attr *attr = perf_attr_with_id(d, perf_u64(c));
    if (attr && kind == PERF_UPDATE_NAME)
        attr->name = catalog_intern(d->catalog, perf_unpadded(perf_take_rest(c)));
}

// A recording of whole CPUs has one entry, for any thread.
static void take_thread_map(struct perf_decoder *d, struct perf_cursor *c) {
    uint64_t count = perf_u64(c);
    d->is_of_tasks = count && (int32_t)perf_u64(c) > 0;
}

void perf_take_tool_record(struct perf_decoder *d, const struct perf_record *record) {
    struct perf_cursor c = perf_body(d, record);
    switch (record->type) {
    case PERF_RECORD_ATTR:
        take_attr(d, &c);
        break;
    case PERF_RECORD_TRACING_DATA:
        take_feature(d, PERF_FEATURE_TRACING_DATA, perf_take_appendix(d, perf_u32(&c)),
                     record->offset);
        break;
    case PERF_RECORD_BUILD_ID:
        take_build_id(d, record->misc, &c);
        break;
    case PERF_RECORD_AUXTRACE:
        perf_skip_appendix(d, perf_u64(&c));
        diagnostics_count(&d->catalog->diagnostics, &HARDWARE_TRACES, 1);
        break;
    case PERF_RECORD_THREAD_MAP:
        take_thread_map(d, &c);
        break;
    case PERF_RECORD_EVENT_UPDATE:
        take_update(d, &c);
        break;
    case PERF_RECORD_FEATURE: {
        uint64_t feature = perf_u64(&c);
        take_feature(d, feature, perf_take_rest(&c), record->offset);
        break;
    }
    default: // indexes, and maps of CPUs
        break;
    }
    if (c.bytes.overrun)
        perf_damage(d, record->offset, "the record of type %" PRIu32 " is too short", record->type);
}
