// Decodes a record by its compiled format (event_format.h).
#include "base/cursor.h"
#include "formats/ftrace/event_format.h"

static ALWAYS_INLINE uint64_t integer_at(const struct event_format *format,
                                         const struct format_field *field, const char *at) {
    unsigned unused = 64 - 8 * field->integer_size;
    uint64_t value = load_unsigned(at, field->integer_size, format->abi.is_big_endian);
    return field->is_signed && !field->use ? (uint64_t)((int64_t)(value << unused) >> unused)
                                           : value;
}

static ALWAYS_INLINE bool find_bytes(const struct event_format *format,
                                     const struct format_field *field, struct text record,
                                     struct text *bytes) {
    struct cursor c = cursor_over(record);
    cursor_take(&c, field->offset);
    if (field->placement) {
        uint32_t place = cursor_unsigned(&c, sizeof place, format->abi.is_big_endian);
        if (field->placement == FROM_RECORD_START)
            c.at = record.at;
        cursor_take(&c, place & UINT16_MAX);
        *bytes = cursor_take(&c, place >> 16);
    } else {
        *bytes = cursor_take(&c, field->size ?: cursor_left(&c));
    }
    return !c.overrun;
}

static bool is_integer(const struct format_field *field) {
    return field->type == TYPE_INT || field->type == TYPE_UINT;
}

uint64_t event_format_integer(const struct event_format *format, const struct format_field *field,
                              struct text record) {
    return is_integer(field) && field->offset + field->size <= record.size
               ? integer_at(format, field, record.at + field->offset)
               : 0;
}

static ALWAYS_INLINE void add_integer(const struct event_format *format,
                                      const struct format_field *field, uint32_t as, const char *at,
                                      struct batch *out) {
    uint64_t value = integer_at(format, field, at);
    if (field->use)
        batch_add_text(out, as, kernel_names_of(format->names, value, field->use));
    else
        batch_add_word(out, as, value);
}

static void add_sequence(const struct event_format *format, const struct format_field *field,
                         struct text bytes, struct batch *out) {
    if (field->type == TYPE_STRING)
        bytes.size = strnlen(bytes.at, bytes.size);
    if (field->type != TYPE_ARRAY)
        return batch_add_text(out, field->field, bytes);
    size_t array = batch_open_tree(out, field->field);
    for (; bytes.size >= field->integer_size; bytes = text_skip(bytes, field->integer_size))
        add_integer(format, field, field->element, bytes.at, out);
    batch_close_tree(out, array);
}

const char *event_format_decode(const struct event_format *format, struct text record,
                                struct batch *out) {
    enum { MAX_DETAILS = 1 << 20 }; // fields may overlap, so a format can multiply a record
    vec_each (field, &format->fields) {
        struct text bytes;
        if (is_integer(field) && likely(field->offset + field->size <= record.size))
            add_integer(format, field, field->field, record.at + field->offset, out);
        else if (find_bytes(format, field, record, &bytes))
            add_sequence(format, field, bytes, out);
        else
            return "a field of the tracepoint lies outside its record";
        if (unlikely(vec_last(&out->events)->details_size > MAX_DETAILS))
            return "the tracepoint's fields take more than 1 MiB";
    }
    return NULL;
}
