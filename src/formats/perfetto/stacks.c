// Callstacks, frames and mappings, which enter the catalog when something first refers to them.
#include "formats/perfetto/decoder.h"
#include "model/sweep.h"

// An entry, and where it was found. A sequence's entry never refers to a packet's own tables.
struct found {
    struct interned *entry;
    const struct interned_tables *tables;
    struct interned_tables *own;
};

// A ProfilePacket has all its texts in one table.
static struct found find(struct perfetto_decoder *d, struct interned_tables *own,
                         enum interned_table table, uint64_t iid) {
    struct interned *entry =
        own ? interned_find(own, holds_texts(table) ? IID_FUNCTION_NAMES : table, iid) : NULL;
    if (entry)
        return (struct found){entry, own, own};
    return (struct found){perfetto_lookup(d, table, iid), &d->sequence->interned, NULL};
}

static struct text bytes_of(struct found found) {
    return found.entry ? interned_bytes(found.tables, found.entry) : text_of("");
}

static uint32_t string_of(struct perfetto_decoder *d, struct found found) {
    return perfetto_entry_string(d, found.tables, found.entry);
}

typedef uint32_t resolver(struct perfetto_decoder *d, struct interned_tables *own,
                          struct text message);

// 0 if there is no such entry.
static uint32_t resolve(struct perfetto_decoder *d, struct found found, resolver *read) {
    if (!found.entry)
        return 0;
    if (!found.entry->is_resolved) {
        found.entry->id = read(d, found.own, bytes_of(found));
        found.entry->is_resolved = true;
    }
    return found.entry->id;
}

static uint32_t read_path(struct perfetto_decoder *d, struct interned_tables *own,
                          struct text mapping) {
    d->scratch.count = 0;
    struct pb_repeated parts = pb_repeated(mapping, PB_VARINT(MAPPING_PATH_IDS), &d->is_malformed);
    for (uint64_t iid; pb_next_number(&parts, &iid);) {
        struct found part = find(d, own, IID_MAPPING_PATHS, iid);
        if (part.entry)
            perfetto_join(d, "/", bytes_of(part));
    }
    struct text path = buffer_text(&d->scratch);
    return catalog_intern(d->catalog, text_skip(path, text_starts_with(path, "//")));
}

// The catalog's changes when another source starts, and a stack must stay the same.
static uint32_t unknown_mapping(struct perfetto_decoder *d) {
    return d->unknown_mapping = d->unknown_mapping ?: catalog_unknown_mapping(d->catalog);
}

// Each sequence, and each time its state is cleared, gives the same mappings again.
static uint32_t intern_mapping(struct perfetto_decoder *d, const struct mapping *mapping) {
    static_assert(sizeof *mapping == 6 * sizeof(uint32_t) + 9 * sizeof(uint64_t), "no padding");
    struct text bytes = {(const char *)mapping, sizeof *mapping};
    if (memcmp(mapping, &d->catalog->mappings.at[0], sizeof *mapping) == 0)
        return unknown_mapping(d);
    uint32_t id = map_get(&d->mappings, hash_text(bytes), 0);
    if (memcmp(mapping, &d->catalog->mappings.at[id], sizeof *mapping) != 0) {
        id = catalog_add_mapping(d->catalog, *mapping, d->request.source);
        map_put(&d->mappings, hash_text(bytes), 0, id);
    }
    return id;
}

static uint32_t read_mapping(struct perfetto_decoder *d, struct interned_tables *own,
                             struct text message) {
    INDEX_FIELDS(d, fields, message, MAPPING_EXACT_OFFSET);
    struct mapping mapping = {
        .name = read_path(d, own, message),
        .start = fields[MAPPING_START].value,
        .end = fields[MAPPING_END].value,
        .exact_offset = fields[MAPPING_EXACT_OFFSET].value,
        .start_offset = fields[MAPPING_START_OFFSET].value,
        .load_bias = fields[MAPPING_LOAD_BIAS].value,
    };
    mapping.build_id = string_of(d, find(d, own, IID_BUILD_IDS, fields[MAPPING_BUILD_ID].value));
    return intern_mapping(d, &mapping);
}

static uint32_t read_frame(struct perfetto_decoder *d, struct interned_tables *own,
                           struct text message) {
    INDEX_FIELDS(d, fields, message, FRAME_LINE);
    uint32_t mapping =
        resolve(d, find(d, own, IID_MAPPINGS, fields[FRAME_MAPPING_ID].value), read_mapping);
    uint32_t name = string_of(d, find(d, own, IID_FUNCTION_NAMES, fields[FRAME_NAME_ID].value));
    uint32_t file =
        string_of(d, find(d, own, IID_SOURCE_PATHS, fields[FRAME_SOURCE_PATH_IID].value));
    uint32_t line = fields[FRAME_LINE].value;
    struct frame frame = {mapping ?: unknown_mapping(d), name, fields[FRAME_REL_PC].value};
    uint32_t id = recorded_frame(&d->recorded_frames, d->catalog, frame, file, line);
    if (own)
        perfetto_note_own_frame(d, fields[INTERNED_IID].value, id);
    return id;
}

uint32_t perfetto_frame(struct perfetto_decoder *d, struct interned_tables *own, uint64_t iid) {
    return resolve(d, find(d, own, IID_FRAMES, iid), read_frame);
}

// A frame that is not defined keeps its place, with nothing known of it.
static uint32_t read_stack(struct perfetto_decoder *d, struct interned_tables *own,
                           struct text message) {
    uint32_t stack = 0;
    struct pb_repeated frames =
        pb_repeated(message, PB_VARINT(CALLSTACK_FRAME_IDS), &d->is_malformed);
    for (uint64_t iid; pb_next_number(&frames, &iid);) {
        uint32_t frame = perfetto_frame(d, own, iid);
        stack =
            catalog_callsite(d->catalog, stack, frame ? frame : read_frame(d, NULL, text_of("")));
    }
    return stack;
}

uint32_t perfetto_stack(struct perfetto_decoder *d, struct interned_tables *own, uint64_t iid) {
    return resolve(d, find(d, own, IID_CALLSTACKS, iid), read_stack);
}

uint32_t perfetto_inline_stack(struct perfetto_decoder *d, struct text message) {
    uint32_t stack = 0;
    struct pb_repeated frames =
        pb_repeated(message, PB_BYTES(INLINE_STACK_FRAMES), &d->is_malformed);
    for (struct text bytes; pb_next_bytes(&frames, &bytes);) {
        INDEX_FIELDS(d, fields, bytes, INLINE_FRAME_LINE);
        struct frame frame = {unknown_mapping(d),
                              catalog_name(d->catalog, fields[INLINE_FRAME_NAME].bytes)};
        uint32_t file = catalog_name(d->catalog, fields[INLINE_FRAME_FILE].bytes);
        stack = catalog_callsite(d->catalog, stack,
                                 recorded_frame(&d->recorded_frames, d->catalog, frame, file,
                                                fields[INLINE_FRAME_LINE].value));
    }
    return stack;
}

void perfetto_forget_stacks(struct perfetto_decoder *d, const struct marks *marks) {
    map_keep_marked(&d->mappings, marks->mappings);
    recorded_frames_forget(&d->recorded_frames, marks);
}
