#include "formats/pprof/tables.h"

#include "formats/pprof/fields.h"

#define INDEX_ENTRY(t, name, entry, last)                                                          \
    struct pb_field name[(last) + 1];                                                              \
    pb_index(bytes_of(t, entry), name, COUNT_OF(name), &(t)->is_malformed)

void pprof_tables_add(struct pprof_tables *t, struct pb_field field) {
    uint64_t table = pb_number_of(field.tag);
    uint64_t id = table == PPROF_STRING_TABLE
                      ? t->strings++
                      : pb_find(field.bytes, PB_VARINT(PPROF_LOCATION_ID), &t->is_malformed).value;
    *vec_add(&t->entries) = (struct pprof_entry){t->bytes.count, field.bytes.size};
    map_put(&t->numbers, id, table, t->entries.count);
    buffer_add_text(&t->bytes, field.bytes);
    memset(buffer_room(&t->bytes, PB_PADDING), 0, PB_PADDING);
}

// NULL if there is none. The id 0 means that.
static struct pprof_entry *find(struct pprof_tables *t, unsigned table, uint64_t id) {
    size_t number = id ? map_get(&t->numbers, id, table) : 0;
    t->lacks_entries |= id && !number;
    return number ? &t->entries.at[number - 1] : NULL;
}

static struct text bytes_of(const struct pprof_tables *t, const struct pprof_entry *entry) {
    return entry ? (struct text){t->bytes.at + entry->offset, entry->size} : text_of("");
}

struct text pprof_text(struct pprof_tables *t, uint64_t index) {
    return bytes_of(t, find(t, PPROF_STRING_TABLE, index));
}

uint32_t pprof_string(struct pprof_tables *t, uint64_t index) {
    struct pprof_entry *entry = find(t, PPROF_STRING_TABLE, index);
    if (entry && !entry->id)
        entry->id = catalog_name(t->catalog, bytes_of(t, entry));
    return entry ? entry->id : 0;
}

// None, if it is not in hex. Go's own kind of id is not.
static uint32_t build_id_of(struct catalog *catalog, struct text hex) {
    SCOPED(buffer_deinit) struct buffer id = {0};
    return buffer_add_from_hex(&id, hex) ? catalog_intern(catalog, buffer_text(&id)) : 0;
}

static uint32_t mapping_of(struct pprof_tables *t, uint64_t id) {
    struct pprof_entry *entry = find(t, PPROF_MAPPING, id);
    if (!entry)
        return catalog_unknown_mapping(t->catalog);
    if (entry->id)
        return entry->id;
    INDEX_ENTRY(t, fields, entry, PPROF_MAPPING_BUILD_ID);
    return entry->id = catalog_add(
               &t->catalog->mappings, pprof_string(t, fields[PPROF_MAPPING_FILE].value),
               build_id_of(t->catalog, pprof_text(t, fields[PPROF_MAPPING_BUILD_ID].value)),
               fields[PPROF_MAPPING_START].value, fields[PPROF_MAPPING_LIMIT].value,
               fields[PPROF_MAPPING_OFFSET].value);
}

// A location's lines go from the innermost inlined function outward, as a frame's symbols do.
static void add_line(struct pprof_tables *t, struct frame *frame, struct text message) {
    struct pb_field line[PPROF_LINE_NUMBER + 1];
    pb_index(message, line, COUNT_OF(line), &t->is_malformed);
    INDEX_ENTRY(t, function, find(t, PPROF_FUNCTION, line[PPROF_LINE_FUNCTION].value),
                PPROF_FUNCTION_FILE);
    uint32_t name = pprof_string(t, function[PPROF_FUNCTION_NAME].value)
                        ?: pprof_string(t, function[PPROF_FUNCTION_SYSTEM_NAME].value);
    if (!name)
        return;
    frame->name = name;
    frame->symbols = frame->symbols ?: t->catalog->symbols.count;
    frame->symbol_count++;
    frame->is_settled = true;
    catalog_add(&t->catalog->symbols, frame->symbols, name,
                pprof_string(t, function[PPROF_FUNCTION_FILE].value),
                line[PPROF_LINE_NUMBER].value);
}

static uint32_t add_frame(struct pprof_tables *t, const struct pprof_entry *location) {
    INDEX_ENTRY(t, fields, location, PPROF_LOCATION_ADDRESS);
    struct frame frame = {mapping_of(t, fields[PPROF_LOCATION_MAPPING].value)};
    const struct mapping *mapping = &t->catalog->mappings.at[frame.mapping];
    uint64_t address = fields[PPROF_LOCATION_ADDRESS].value;
    frame.rel_pc =
        address < mapping->start ? address : address - mapping->start + mapping->exact_offset;
    struct pb_repeated lines =
        pb_repeated(bytes_of(t, location), PB_BYTES(PPROF_LOCATION_LINE), &t->is_malformed);
    for (struct text line; pb_next_bytes(&lines, &line);)
        add_line(t, &frame, line);
    if (!frame.symbols)
        return catalog_frame(t->catalog, frame.mapping, frame.rel_pc, 0);
    *vec_add(&t->catalog->frames) = frame;
    return t->catalog->frames.count - 1;
}

// The outermost function that is dropped takes those inside it along.
static struct pprof_location prune(struct pprof_tables *t, uint32_t id) {
    struct catalog *catalog = t->catalog;
    struct frame whole = catalog->frames.at[id], rest = whole;
    uint32_t inner = whole.symbol_count;
    while (inner && !pruning_drops(
                        &t->pruning,
                        catalog_text(catalog, catalog->symbols.at[whole.symbols + inner - 1].name)))
        inner--;
    if (inner == 0 || inner == whole.symbol_count)
        return (struct pprof_location){id, inner > 0};
    rest.symbols = catalog->symbols.count;
    rest.symbol_count -= inner;
    for (uint32_t i = inner; i < whole.symbol_count; i++) {
        struct symbol outer = catalog->symbols.at[whole.symbols + i];
        catalog_add(&catalog->symbols, rest.symbols, outer.name, outer.file, outer.line);
    }
    *vec_add(&catalog->frames) = rest;
    return (struct pprof_location){id, true, catalog->frames.count - 1};
}

struct pprof_location pprof_location(struct pprof_tables *t, uint64_t id) {
    struct pprof_entry *entry = find(t, PPROF_LOCATION, id);
    if (unlikely(!entry))
        return (struct pprof_location){add_frame(t, NULL)};
    if (!entry->location.frame)
        entry->location = prune(t, add_frame(t, entry));
    return entry->location;
}

void pprof_tables_deinit(struct pprof_tables *t) {
    pruning_deinit(&t->pruning);
    buffer_deinit(&t->bytes);
    vec_deinit(&t->entries);
    map_deinit(&t->numbers);
}
