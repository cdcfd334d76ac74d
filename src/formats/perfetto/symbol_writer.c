#include "formats/perfetto/symbol_writer.h"

#include "base/protobuf_in.h"
#include "base/protobuf_out.h"
#include "formats/perfetto/fields.h"
#include "formats/perfetto/recognize.h"

#define FULL_PACKET (256 * KIB)

uint32_t perfetto_mapping_path(struct catalog *catalog, const struct mapping *mapping) {
    struct text name = catalog_text(catalog, mapping->name);
    if (name.size == 0 || name.at[0] == '/')
        return mapping->name;
    SCOPED(free_string) char *path = format_string("/%s", name.at);
    return catalog_intern(catalog, text_of(path));
}

static void put_address(struct buffer *out, const struct catalog *catalog,
                        const struct frame *frame) {
    size_t address = pb_open(out, MODULE_ADDRESS_SYMBOLS);
    pb_varint(out, ADDRESS_VALUE, frame_address(frame));
    for (uint32_t i = 0; i < frame->symbol_count; i++) {
        const struct symbol *symbol = &catalog->symbols.at[frame->symbols + i];
        size_t line = pb_open(out, ADDRESS_LINES);
        pb_text(out, LINE_FUNCTION, catalog_text(catalog, symbol->name));
        pb_text(out, LINE_FILE, catalog_text(catalog, symbol->file));
        pb_varint(out, LINE_NUMBER, symbol->line);
        pb_close(out, line);
    }
    pb_close(out, address);
}

// Takes frames for as long as they are of one module, and gives the first that is left.
static const uint32_t *put_packet(struct buffer *out, struct catalog *catalog,
                                  const uint32_t *first, const uint32_t *end) {
    const struct mapping *mapping = &catalog->mappings.at[catalog->frames.at[*first].mapping];
    size_t packet = pb_open(out, PB_TRACE_PACKET), module = pb_open(out, PACKET_MODULE_SYMBOLS);
    pb_text(out, MODULE_PATH, catalog_text(catalog, perfetto_mapping_path(catalog, mapping)));
    pb_text(out, MODULE_BUILD_ID, catalog_text(catalog, mapping->build_id));
    const uint32_t *id = first;
    for (; id < end && out->count - packet < FULL_PACKET; id++) {
        const struct frame *frame = &catalog->frames.at[*id];
        if (compare_modules(mapping, &catalog->mappings.at[frame->mapping]) != 0)
            break;
        if (id == first || frame_address(frame) != frame_address(&catalog->frames.at[id[-1]]))
            put_address(out, catalog, frame);
    }
    pb_close(out, module);
    pb_close(out, packet);
    return id;
}

void perfetto_write_symbols(struct output *out, struct catalog *catalog, frame_list *frames) {
    vec_sort(frames, catalog_compare_frames, catalog);
    for (const uint32_t *id = frames->at; id && id < frames->at + frames->count;) {
        id = put_packet(&out->bytes, catalog, id, frames->at + frames->count);
        output_drain(out);
    }
}

// The size of the trace's next field, or 0 if that is not whole and well formed.
static size_t measure_field(struct input *in) {
    input_fill(in, 2 * MAX_VARINT_SIZE);
    bool is_malformed = false;
    struct pb_in head = pb_over(input_window(in), &is_malformed);
    struct pb_field field, part;
    if (head.at == head.end || !pb_read_head(&head, &field) || field.bytes.size > MAX_PACKET_SIZE)
        return 0;
    size_t head_size = head.at - input_window(in).at;
    if (!input_fill(in, head_size + field.bytes.size))
        return 0;
    field.bytes.at = input_window(in).at + head_size;
    struct pb_in parts = pb_over(field.bytes, &is_malformed);
    while (field.tag == PB_BYTES(PB_TRACE_PACKET) && pb_next(&parts, &part)) {
    }
    return is_malformed ? 0 : head_size + field.bytes.size;
}

static void copy(struct input *in, struct output *out, size_t size) {
    buffer_add(&out->bytes, input_window(in).at, size);
    input_consume(in, size);
    output_drain(out);
}

void perfetto_copy_with_symbols(struct input *in, struct output *out, struct catalog *catalog,
                                frame_list *frames) {
    for (size_t size; (size = measure_field(in));)
        copy(in, out, size);
    perfetto_write_symbols(out, catalog, frames);
    while (input_fill(in, 1))
        copy(in, out, input_window(in).size);
}
