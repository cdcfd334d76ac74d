#include "formats/ftrace/dat_file.h"

#include <inttypes.h>

#include "formats/ftrace/print_format.h"

#define MAX_METADATA (256 * MIB)
#define MAX_PAGE_SIZE (16 * MIB)

enum { MIN_PAGE_SIZE = 256, MAX_INSTANCES = 1024, MAX_OPTION_SECTIONS = 4096 };
enum { TAG_SIZE = 10, MAX_CLOCKS_SIZE = 1024 };               // in version 6
enum { SECTION_HEADER_SIZE = 16, SECTION_IS_COMPRESSED = 1 }; // in version 7

// A section has the id of the option that says where it is.
enum option_id {
    OPTION_DONE = 0,
    OPTION_DATE = 1,
    OPTION_CPU_STATISTICS = 2,
    OPTION_BUFFER = 3,
    OPTION_CLOCK = 4,
    OPTION_UNAME = 5,
    OPTION_OFFSET = 7,
    OPTION_CPU_COUNT = 8,
    OPTION_TIME_SHIFT = 12,
    OPTION_TSC_TO_NS = 14,
    OPTION_LAYOUTS = 16,
    OPTION_OWN_FORMATS = 17,
    OPTION_SYSTEMS = 18,
    OPTION_SYMBOLS = 19,
    OPTION_STRINGS = 20,
    OPTION_TASKS = 21,
    OPTION_BUFFER_TEXT = 22,
};

static const struct diagnostic LATENCY_TEXT = {
    "dat_latency_reports", SEVERITY_DATA_LOSS,
    "reports of a latency tracer, which `trace-cmd report` prints as text", .takes_events = true};

static struct source *source_of(const struct dat_file *file) {
    return &file->request.catalog->sources.at[file->request.source];
}

static struct tracing_cursor cursor_of(const struct dat_file *file, struct text bytes) {
    return (struct tracing_cursor){cursor_over(bytes), file->tracing.abi.is_big_endian};
}

// What both versions have.

// In the order in which version 6 has them.
static void take_part(struct dat_file *file, enum option_id id, struct tracing_cursor *c) {
    switch (id) {
    case OPTION_LAYOUTS:
        return tracing_take_layouts(&file->tracing, c);
    case OPTION_OWN_FORMATS:
        return tracing_take_own_formats(&file->tracing, c);
    case OPTION_SYSTEMS:
        return tracing_take_systems(&file->tracing, c);
    case OPTION_SYMBOLS:
        file->names.symbols.text = tracing_sized(c, 4);
        return;
    case OPTION_STRINGS:
        file->names.strings.text = tracing_sized(c, 4);
        return;
    default:
        file->names.tasks.text = tracing_sized(c, 8);
    }
}

static struct text take_word(struct text *rest) {
    const char *space = memchr(rest->at, ' ', rest->size);
    struct text word = {rest->at, space ? (size_t)(space - rest->at) : rest->size};
    *rest = text_skip(*rest, word.size + (space != NULL));
    return word;
}

// "Linux HOST RELEASE MACHINE"
static void take_uname(struct dat_file *file, struct text uname) {
    struct catalog *catalog = file->request.catalog;
    take_word(&uname);
    source_of(file)->host = catalog_intern(catalog, take_word(&uname));
    source_of(file)->kernel = catalog_intern(catalog, take_word(&uname));
    source_of(file)->description = catalog_intern(catalog, take_word(&uname));
}

static void take_statistics(struct dat_file *file, struct text lines) {
    static const char *const LOSSES[] = {"overrun: ", "commit overrun: ", "dropped events: "};
    while (lines.size) {
        struct text line = text_take_line(&lines);
        for (size_t i = 0; i < COUNT_OF(LOSSES); i++) {
            if (!text_starts_with(line, LOSSES[i]))
                continue;
            line = text_skip(line, strlen(LOSSES[i]));
            file->stated_losses += take_digits(&line, 10);
        }
    }
}

static void take_plain_option(struct dat_file *file, enum option_id id, struct tracing_cursor *c) {
    struct text string = {c->bytes.at, strnlen(c->bytes.at, cursor_left(&c->bytes))};
    switch (id) {
    case OPTION_DATE:
        return dat_clock_take_date(&file->clock, string);
    case OPTION_OFFSET:
        return dat_clock_take_offset(&file->clock, string);
    case OPTION_TIME_SHIFT:
        return dat_clock_take_shifts(&file->clock, c);
    case OPTION_TSC_TO_NS:
        return dat_clock_take_rate(&file->clock, c);
    case OPTION_CPU_STATISTICS:
        return take_statistics(file, string);
    case OPTION_UNAME:
        return take_uname(file, string);
    case OPTION_CLOCK:
        file->has_clocks = true;
        file->clock_list = string;
        return;
    case OPTION_CPU_COUNT:
        file->cpus = tracing_number(c, 4);
        return;
    default: // they are about the recording's setup
        return;
    }
}

static bool add_instance(struct dat_file *file, uint64_t offset) {
    if (file->instances == MAX_INSTANCES)
        dat_damage(file, offset, "there are over 1,024 instances, and this one is left out");
    return file->instances < MAX_INSTANCES && ++file->instances;
}

// Takes the offset and the size from a table. False if there are no more.
static bool take_buffer(struct dat_file *file, struct tracing_cursor *c, struct dat_buffer buffer) {
    buffer.instance = file->instances - 1;
    buffer.offset = tracing_number(c, 8);
    buffer.size = tracing_number(c, 8);
    if (c->bytes.overrun || buffer.cpu < 0 || buffer.cpu >= MAX_CPUS ||
        (buffer.size && file->buffers.count == MAX_CPUS)) {
        cursor_fail(&c->bytes);
        return false;
    }
    if (buffer.size)
        *vec_add(&file->buffers) = buffer;
    return true;
}

// Version 6, in which each part follows the one before.

static void take_table(struct dat_file *file, uint64_t offset) {
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    size_t size = TAG_SIZE + MIN(file->cpus, MAX_CPUS) * (2 * sizeof(uint64_t));
    struct tracing_cursor c = dat_read(file, offset, size + MAX_CLOCKS_SIZE, &bytes);
    struct text tag = cursor_take(&c.bytes, TAG_SIZE);
    if (text_starts_with(tag, "latency"))
        return diagnostics_count(&file->request.catalog->diagnostics, &LATENCY_TEXT, 1);
    if (!text_starts_with(tag, "flyrecord"))
        cursor_fail(&c.bytes);
    if (!add_instance(file, offset))
        return;
    struct dat_buffer buffer = {.page_size = file->tracing.page_size};
    size_t before = file->buffers.count;
    while ((uint32_t)buffer.cpu < file->cpus && take_buffer(file, &c, buffer))
        buffer.cpu++;
    if (c.bytes.overrun)
        dat_damage(file, offset, "the table of the CPUs' buffers is cut short or malformed");
    else if (file->has_clocks && file->buffers.count > before)
        dat_clock_take_name(&file->clock, tracing_sized(&c, 8));
}

// False after the last, which in this version has no size.
static bool take_option_v6(struct tracing_cursor *c, enum option_id *id, struct text *data) {
    *id = tracing_number(c, 2);
    *data = *id == OPTION_DONE ? text_of("") : tracing_sized(c, 4);
    return *id != OPTION_DONE && !c->bytes.overrun;
}

// Leaves the cursor at the first table, and gives the options.
static struct tracing_cursor take_header_v6(struct dat_file *file, struct tracing_cursor *c) {
    file->tracing.formats.count = 0;
    tracing_take_head(&file->tracing, c);
    for (enum option_id part = OPTION_LAYOUTS; part <= OPTION_TASKS; part++)
        take_part(file, part, c);
    file->cpus = tracing_number(c, 4);
    struct tracing_cursor before = *c;
    if (!text_starts_with(cursor_take(&c->bytes, TAG_SIZE), "options") && !c->bytes.overrun) {
        *c = before;
        return cursor_of(file, text_of(""));
    }
    struct tracing_cursor options = *c;
    while (take_option_v6(c, &(enum option_id){0}, &(struct text){0})) {
    }
    return options;
}

// Nothing says how long the header is, so more is read until it is all there.
static bool open_v6(struct dat_file *file, struct error *err) {
    struct buffer head = {0};
    struct tracing_cursor c, options;
    size_t size = MIB / 4;
    do {
        c = dat_read(file, 0, size *= 4, &head);
        options = take_header_v6(file, &c);
    } while (c.bytes.overrun && head.count == size && size < MAX_METADATA);
    *vec_add(&file->kept) = head.at;
    if (c.bytes.overrun)
        return fail(err, "%s: the header is cut short or damaged, and the events come after it",
                    file->request.input->name);
    VEC(uint64_t) tables = {0};
    *vec_add(&tables) = c.bytes.at - head.at;
    struct text data;
    for (enum option_id id; take_option_v6(&options, &id, &data);) {
        struct tracing_cursor option = cursor_of(file, data);
        if (id == OPTION_BUFFER && tables.count <= MAX_INSTANCES)
            *vec_add(&tables) = tracing_number(&option, 8);
        else
            take_plain_option(file, id, &option);
        if (option.bytes.overrun)
            dat_damage(file, data.at - head.at, "the option %u is malformed", id);
    }
    vec_each (table, &tables)
        take_table(file, *table);
    vec_deinit(&tables);
    return true;
}

// Version 7, in which options say where the sections are.

struct section {
    bool is_there, is_compressed;
    uint64_t start, size;
    enum option_id id;
};

static struct section section_at(struct dat_file *file, uint64_t offset) {
    struct tracing_cursor c = dat_read(file, offset, SECTION_HEADER_SIZE, &file->packed);
    enum option_id id = tracing_number(&c, 2);
    bool is_compressed = tracing_number(&c, 2) & SECTION_IS_COMPRESSED && file->compression;
    tracing_number(&c, 4); // its description
    uint64_t size = tracing_number(&c, 8), start = offset + SECTION_HEADER_SIZE;
    if (c.bytes.overrun)
        return (struct section){0};
    return (struct section){true, is_compressed, start, MIN(size, file->size - start), id};
}

static struct section find_section(struct dat_file *file, uint64_t offset, enum option_id id) {
    struct section section = section_at(file, offset);
    map_put(&file->sections_found, offset, 0, true);
    if (section.is_there && section.id == id)
        return section;
    if (section.is_there)
        dat_damage(file, offset, "there is no section of type %u here", id);
    else
        dat_damage(file, offset, "the file ends before its section of type %u", id);
    return (struct section){0};
}

// Its bytes are kept. False if it has been reported as damaged, though some may be there.
static bool load_section(struct dat_file *file, uint64_t offset, enum option_id id,
                         struct tracing_cursor *c) {
    struct section section = find_section(file, offset, id);
    struct buffer bytes = {0};
    if (section.is_there && file->metadata_size > MAX_METADATA) {
        dat_damage(file, offset, "the sections have over 256 MiB, and this one is left out");
        section.is_there = false;
    } else if (section.is_compressed) {
        section.is_there = dat_unpack(file, &section.start, file->size, &bytes);
    } else if (section.is_there) {
        dat_read(file, section.start, MIN(section.size, MAX_METADATA), &bytes);
    }
    file->metadata_size += bytes.count;
    *vec_add(&file->kept) = bytes.at;
    *c = cursor_of(file, buffer_text(&bytes));
    return section.is_there;
}

static void take_instance(struct dat_file *file, struct tracing_cursor *c) {
    uint64_t offset = tracing_number(c, 8);
    tracing_string(c); // its name
    struct text clock = tracing_string(c);
    struct dat_buffer buffer = {.page_size = tracing_number(c, 4)};
    uint32_t cpus = tracing_number(c, 4);
    if (cpus == 0 || !add_instance(file, offset))
        return;
    struct section section = find_section(file, offset, OPTION_BUFFER);
    buffer.is_compressed = section.is_there ? section.is_compressed : file->compression;
    size_t before = file->buffers.count;
    do
        buffer.cpu = (int32_t)tracing_number(c, 4);
    while (take_buffer(file, c, buffer) && --cpus);
    if (file->buffers.count > before)
        dat_clock_take_name(&file->clock, clock);
}

static bool is_part(enum option_id id) {
    return id >= OPTION_LAYOUTS && id <= OPTION_TASKS;
}

static void load_part(struct dat_file *file, uint64_t offset, enum option_id id) {
    struct tracing_cursor part;
    bool is_sound = load_section(file, offset, id, &part);
    take_part(file, id, &part);
    if (is_sound && part.bytes.overrun)
        dat_damage(file, offset, "the section of type %u is cut short or malformed", id);
}

static void take_option_v7(struct dat_file *file, enum option_id id, struct tracing_cursor *c) {
    if (id == OPTION_BUFFER)
        take_instance(file, c);
    else if (id == OPTION_BUFFER_TEXT)
        diagnostics_count(&file->request.catalog->diagnostics, &LATENCY_TEXT, 1);
    else if (is_part(id))
        load_part(file, tracing_number(c, 8), id);
    else
        take_plain_option(file, id, c);
}

// Gives the offset of the next such section, or 0.
static uint64_t take_options(struct dat_file *file, uint64_t offset) {
    struct tracing_cursor c;
    bool is_sound = load_section(file, offset, OPTION_DONE, &c);
    for (;;) {
        enum option_id id = tracing_number(&c, 2);
        struct tracing_cursor option = cursor_of(file, tracing_sized(&c, 4));
        if (c.bytes.overrun)
            break;
        if (id == OPTION_DONE)
            return tracing_number(&option, 8);
        take_option_v7(file, id, &option);
        if (option.bytes.overrun)
            dat_damage(file, offset, "the option %u of this section is malformed", id);
    }
    if (is_sound)
        dat_damage(file, offset, "the options are cut short or malformed");
    return 0;
}

// A section of buffers gets its size only when all of them have been written.
static void salvage_instance(struct dat_file *file, struct section *section) {
    struct dat_buffer like = {section->start, .page_size = file->tracing.page_size, file->instances,
                              .is_compressed = section->is_compressed};
    section->size = section->size ?: file->size - section->start;
    size_t before = file->buffers.count;
    if (like.page_size >= MIN_PAGE_SIZE && add_instance(file, section->start))
        dat_find_buffers(file, like, section->start + section->size);
    if (file->buffers.count == before)
        return;
    if (file->has_clocks)
        dat_clock_take_name(&file->clock, file->clock_list);
    dat_damage(file, file->size,
               "the file was cut short or not finished, and lacks the table of its buffers; the"
               " CPUs of those that are there are numbered from 0");
}

// Sections follow each other, so those that no option has named can still be found.
static void salvage_sections(struct dat_file *file, uint64_t offset) {
    for (size_t count = 0; count < MAX_OPTION_SECTIONS; count++) {
        struct section section = section_at(file, offset);
        if (!section.is_there)
            return;
        bool is_new = !map_get(&file->sections_found, offset, 0);
        if (is_new && is_part(section.id))
            load_part(file, offset, section.id);
        else if (is_new && section.id == OPTION_BUFFER)
            salvage_instance(file, &section);
        offset = section.start + section.size;
    }
}

static bool open_v7(struct dat_file *file, struct tracing_cursor *c, struct error *err) {
    const char *name = file->request.input->name;
    struct text compression = tracing_string(c);
    tracing_string(c); // the library's version
    uint64_t offset = tracing_number(c, 8);
    file->compression = text_is(compression, "zstd")   ? COMPRESSION_ZSTD
                        : text_is(compression, "zlib") ? COMPRESSION_GZIP
                                                       : COMPRESSION_NONE;
    if (c->bytes.overrun)
        return fail(err, "%s: the header is cut short or damaged", name);
    if (!file->compression && !text_is(compression, "none"))
        return fail(err, "%s: it is compressed with neither zstd nor zlib", name);
    if (file->compression && !source_of(file)->compression)
        source_of(file)->compression = file->compression == COMPRESSION_ZSTD ? "zstd" : "zlib";
    uint64_t first_section = c->bytes.at - file->kept.at[0];
    bool is_cut = offset == 0;
    for (size_t count = 0; offset && count < MAX_OPTION_SECTIONS; count++) {
        if (map_get(&file->sections_found, offset, 0))
            break;
        is_cut = offset > file->size - MIN(file->size, SECTION_HEADER_SIZE);
        offset = take_options(file, offset);
    }
    if (offset)
        dat_damage(file, offset, "the sections of options have no end");
    if (is_cut || !file->buffers.count)
        salvage_sections(file, first_section);
    return file->buffers.count || !is_cut ||
           fail(err, "%s: the file was cut short before its first event, or not finished", name);
}

// Buffers.

static int compare_buffers(const void *a, const void *b, void *context) {
    const struct dat_buffer *first = a, *second = b;
    (void)context;
    return COMPARE(first->offset, second->offset)       ?:
           COMPARE(first->instance, second->instance) ?: COMPARE(first->cpu, second->cpu);
}

// trace-cmd leaves the count of a compressed buffer's blocks out of its size.
static bool fit_buffer(struct dat_file *file, struct dat_buffer *buffer, uint64_t limit) {
    uint64_t room = limit - MIN(buffer->offset, limit);
    if (buffer->page_size < MIN_PAGE_SIZE || buffer->page_size > MAX_PAGE_SIZE) {
        dat_damage(file, buffer->offset, "CPU %d is left out: no page has %" PRIu32 " bytes",
                   buffer->cpu, buffer->page_size);
        return false;
    }
    if (buffer->size > room)
        dat_damage(file, buffer->offset, "CPU %d has %" PRIu64 " of its %" PRIu64 " bytes, %s",
                   buffer->cpu, room, buffer->size,
                   limit == file->size ? "since the file is cut short" : "before another's start");
    buffer->size = MIN(MIN(buffer->size, room) + buffer->is_compressed * sizeof(uint32_t), room);
    return buffer->size > 0;
}

static void fit_buffers(struct dat_file *file) {
    vec_sort(&file->buffers, compare_buffers, NULL);
    size_t kept = 0;
    vec_each (buffer, &file->buffers) {
        uint64_t next = buffer == vec_last(&file->buffers) ? UINT64_MAX : buffer[1].offset;
        if (fit_buffer(file, buffer, MIN(next, file->size)))
            file->buffers.at[kept++] = *buffer;
    }
    file->buffers.count = kept;
}

bool dat_open(struct dat_file *file, struct error *err) {
    if (!dat_open_bytes(file, err))
        return false;
    struct buffer head = {0};
    struct tracing_cursor c = dat_read(file, 0, PROBE_SIZE, &head);
    *vec_add(&file->kept) = head.at;
    tracing_take_head(&file->tracing, &c);
    bool is_open =
        text_is(file->tracing.version, "6") ? open_v6(file, err)
        : text_is(file->tracing.version, "7")
            ? open_v7(file, &c, err)
            : fail(err, "%s: weft reads versions 6 and 7 of trace.dat, and this is neither",
                   file->request.input->name);
    if (!is_open)
        return false;
    fit_buffers(file);
    dat_clock_describe(&file->clock, source_of(file), &file->request.catalog->diagnostics);
    return true;
}

void dat_deinit(struct dat_file *file) {
    tracing_data_deinit(&file->tracing);
    kernel_names_deinit(&file->names);
    dat_clock_deinit(&file->clock);
    vec_deinit(&file->buffers);
    map_deinit(&file->sections_found);
    spool_deinit(&file->copy);
    vec_each (kept, &file->kept)
        free(*kept);
    vec_deinit(&file->kept);
    codec_close(file->codec);
    buffer_deinit(&file->packed);
}
