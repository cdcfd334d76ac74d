#include "formats/eventheader/payload.h"

#include <arpa/inet.h>

#include "base/escape.h"

// Text, which all becomes UTF-8.

struct unicode_form {
    uint8_t unit;
    bool is_big_endian;
};

// Takes off the byte order mark, if there is one, and gives the form that it stands for.
static struct unicode_form take_mark(struct text *text, struct unicode_form otherwise) {
    static const struct {
        struct text mark;
        struct unicode_form form;
    } MARKS[] = {
        {{"\xff\xfe\0\0", 4}, {4, false}}, // before the shorter one that starts it
        {{"\0\0\xfe\xff", 4}, {4, true}},  {{"\xff\xfe", 2}, {2, false}},
        {{"\xfe\xff", 2}, {2, true}},      {{UTF8_BYTE_ORDER_MARK, 3}, {1}},
    };
    for (size_t i = 0; i < COUNT_OF(MARKS); i++) {
        struct text mark = MARKS[i].mark;
        if (text_equal((struct text){text->at, MIN(text->size, mark.size)}, mark)) {
            *text = text_skip(*text, mark.size);
            return MARKS[i].form;
        }
    }
    return otherwise;
}

static bool is_ascii(struct text text) {
    uint8_t bits = 0;
    for (size_t i = 0; i < text.size; i++)
        bits |= text.at[i];
    return bits <= INT8_MAX;
}

// Bytes that are not UTF-8 are taken for Latin-1.
static void add_narrow(struct buffer *out, struct text text, bool may_be_utf8) {
    while (text.size) {
        uint32_t code;
        size_t size = may_be_utf8 ? utf8_decode(text, &code) : 0;
        utf8_encode(out, size ? code : (uint8_t)text.at[0]);
        text = text_skip(text, MAX(size, 1));
    }
}

static void add_wide(struct buffer *out, struct text text, struct unicode_form form) {
    if (form.unit == sizeof(uint16_t)) {
        utf16_to_utf8(out, text, form.is_big_endian);
        text = text_skip(text, text.size - text.size % form.unit);
    }
    for (; text.size >= form.unit; text = text_skip(text, form.unit))
        utf8_encode(out, load_unsigned(text.at, form.unit, form.is_big_endian));
    if (text.size) // part of a unit, after a mark that changed their size
        utf8_encode(out, UINT32_MAX);
}

static struct text text_in_format(struct payload_reader *r, const struct field_op *op,
                                  enum field_format format, struct text bytes) {
    struct unicode_form form = {op->unit, r->is_big_endian};
    if (format >= FORMAT_MARKED_UTF)
        form = take_mark(&bytes, form);
    if (form.unit == 1 && is_ascii(bytes))
        return bytes;
    r->text->count = 0;
    if (form.unit == 1)
        add_narrow(r->text, bytes, format != FORMAT_LATIN1);
    else
        add_wide(r->text, bytes, form);
    return buffer_text(r->text);
}

// Values.

static uint64_t number_from(struct text bytes, bool is_big_endian) {
    return load_unsigned(bytes.at, bytes.size, is_big_endian);
}

static int64_t signed_from(struct text bytes, bool is_big_endian) {
    uint64_t sign = UINT64_C(1) << (8 * bytes.size - 1);
    return (int64_t)((number_from(bytes, is_big_endian) ^ sign) - sign);
}

static void add_boolean(struct payload_reader *r, const struct field_op *op, struct text bytes) {
    uint64_t number = bytes.size == sizeof(int32_t) ? (uint64_t)signed_from(bytes, r->is_big_endian)
                                                    : number_from(bytes, r->is_big_endian);
    batch_add_word(r->out, op->fields[number <= 1 ? FORM_USUAL : FORM_OTHER], number);
}

static void add_real(struct payload_reader *r, const struct field_op *op, struct text bytes) {
    uint64_t bits = number_from(bytes, r->is_big_endian);
    if (bytes.size == sizeof(double))
        return batch_add_word(r->out, op->fields[FORM_USUAL], bits);
    float single;
    memcpy(&single, &(uint32_t){bits}, sizeof single);
    batch_add_word(r->out, op->fields[FORM_OTHER], bits_of_real(single));
}

static void add_address(struct batch *out, uint32_t field, struct text bytes) {
    char text[INET6_ADDRSTRLEN];
    inet_ntop(bytes.size == sizeof(struct in_addr) ? AF_INET : AF_INET6, bytes.at, text,
              sizeof text);
    batch_add_text(out, field, text_of(text));
}

static void add_value(struct payload_reader *r, const struct field_op *op, struct text bytes) {
    if (op->is_nullable && bytes.size == 0)
        return batch_add_text(r->out, op->fields[FORM_NULL], bytes);
    bool is_misfit = op->is_nullable && !format_takes_size(op->format, bytes.size);
    enum field_format format = is_misfit ? op->default_format : op->format;
    uint32_t field = op->fields[is_misfit ? FORM_MISFIT : FORM_USUAL];
    switch (format) {
    case FORMAT_UNSIGNED:
    case FORMAT_HEX:
        return batch_add_word(r->out, field, number_from(bytes, r->is_big_endian));
    case FORMAT_SIGNED:
    case FORMAT_ERRNO:
    case FORMAT_PID:
    case FORMAT_TIME:
        return batch_add_word(r->out, field, signed_from(bytes, r->is_big_endian));
    case FORMAT_BOOLEAN:
        return add_boolean(r, op, bytes);
    case FORMAT_FLOAT:
        return add_real(r, op, bytes);
    case FORMAT_BYTES:
        return batch_add_text(r->out, field, bytes);
    case FORMAT_UUID:
        r->text->count = 0;
        buffer_add_uuid(r->text, (const uint8_t *)bytes.at);
        return batch_add_text(r->out, field, buffer_text(r->text));
    case FORMAT_PORT:
        return batch_add_word(r->out, field, number_from(bytes, true));
    case FORMAT_IP:
    case FORMAT_OLD_IP:
        return add_address(r->out, field, bytes);
    default:
        return batch_add_text(r->out, field, text_in_format(r, op, format, bytes));
    }
}

static struct text take_value(struct payload_reader *r, const struct field_op *op) {
    if (op->encoding <= ENCODING_VALUE128)
        return cursor_take(&r->in, op->unit);
    if (op->encoding < ENCODING_COUNTED8)
        return take_terminated(&r->in, op->unit);
    return cursor_take(&r->in, (size_t)take_u16(&r->in, r->is_big_endian) * op->unit);
}

// Structs and arrays. Every element takes at least a byte, so their loops end with the event.

static bool can_go_on(const struct payload_reader *r) {
    return !r->in.overrun && r->cost <= MAX_EVENT_COST;
}

static void read_fields(struct payload_reader *r, struct field_op *ops, size_t count);

static void read_element(struct payload_reader *r, struct field_op *op) {
    r->cost += op->cost;
    if (op->encoding == ENCODING_STRUCT) {
        size_t tree = batch_open_tree(r->out, op->fields[FORM_USUAL]);
        read_fields(r, op + 1, op->size - 1);
        return batch_close_tree(r->out, tree);
    }
    struct text bytes = take_value(r, op);
    if (!r->in.overrun)
        add_value(r, op, bytes);
}

static void read_array(struct payload_reader *r, struct field_op *op) {
    r->cost += op->cost;
    size_t tree = batch_open_tree(r->out, op->array);
    for (size_t left = op->count ?: take_u16(&r->in, r->is_big_endian); left && can_go_on(r);
         left--)
        read_element(r, op);
    batch_close_tree(r->out, tree);
}

static void read_fields(struct payload_reader *r, struct field_op *ops, size_t count) {
    for (size_t i = 0; i < count && can_go_on(r); i += ops[i].size) {
        ops[i].last_event = r->event;
        (ops[i].array ? read_array : read_element)(r, &ops[i]);
    }
}

const char *payload_read(struct payload_reader *r, struct event_layout *layout) {
    read_fields(r, layout->ops.at, layout->ops.count);
    return can_go_on(r)    ? NULL
           : r->in.overrun ? "the event ends before its last field"
                           : "the event has too many values for the length of their names";
}
