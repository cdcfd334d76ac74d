#include "formats/ctf/decoder.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "formats/ctf/plain.h"

static bool refuse(struct ctf_decoder *d, const char *fault) {
    d->fault = fault;
    return false;
}

static inline uint64_t aligned(const struct ctf_decoder *d, const struct op *op, uint64_t at) {
    return at + (-(at + d->skew) & op->misalignment);
}

static NOINLINE void take_roles(struct ctf_decoder *d, const struct op *op, uint64_t value) {
    for (unsigned roles = op->roles; roles; roles &= roles - 1)
        d->role_values[__builtin_ctz(roles)] = value;
    if (op->roles >> ROLE_CLOCK & 1)
        d->clock = ctf_next_clock(d->clock, value, UINT64_MAX >> op->spare_bits);
    d->roles_seen |= op->roles;
}

static ALWAYS_INLINE void take_word(struct ctf_decoder *d, const struct op *op, uint64_t value) {
    d->slots[op->saves] = value;
    if (op->field) {
        struct detail *detail = ctf_extend(d->out, detail_footprint(sizeof value));
        *detail = (struct detail){op->field, sizeof value};
        detail->data->natural = value;
    }
    if (likely(op->roles == 0))
        return;
    if (op->roles == 1u << ROLE_EVENT_CLASS)
        d->role_values[ROLE_EVENT_CLASS] = value;
    else
        take_roles(d, op, value);
}

// `bits` has the field at its top.
static inline uint64_t extend(const struct op *op, uint64_t bits) {
    return op->is_signed ? (uint64_t)((int64_t)bits >> op->spare_bits) : bits >> op->spare_bits;
}

static uint64_t reverse_bits(uint64_t word) {
    word = (word >> 1 & 0x5555555555555555) | (word & 0x5555555555555555) << 1;
    word = (word >> 2 & 0x3333333333333333) | (word & 0x3333333333333333) << 2;
    word = (word >> 4 & 0x0f0f0f0f0f0f0f0f) | (word & 0x0f0f0f0f0f0f0f0f) << 4;
    return __builtin_bswap64(word);
}

static uint64_t widen_real(uint32_t bits) {
    float real;
    memcpy(&real, &bits, sizeof real);
    return bits_of_real(real);
}

// The field may touch 9 bytes.
static bool decode_bits(struct ctf_decoder *d, const struct op *op) {
    unsigned offset = d->at % 8;
    if (d->limit - d->at < op->length)
        return refuse(d, NULL);
    if (offset && d->was_big != op->is_big && d->checks_order)
        return refuse(d, "the byte order changes inside a byte");
    const char *at = d->bytes + d->at / 8;
    uint64_t word = load_le64(at), ninth = offset ? (uint8_t)at[8] : 0;
    uint64_t top = op->is_big ? __builtin_bswap64(word) << offset | ninth >> (8 - offset)
                              : (word >> offset | ninth << (63 - offset) << 1) << op->spare_bits;
    if (op->type->is_reversed)
        top = reverse_bits(top) << op->spare_bits;
    uint64_t value = extend(op, top);
    if (op->type->kind == CTF_REAL && op->length == 32)
        value = widen_real(value);
    take_word(d, op, op->type->kind == CTF_BOOLEAN ? value != 0 : value);
    d->at += op->length;
    d->was_big = op->is_big;
    return true;
}

// LEB128.
static bool decode_varint(struct ctf_decoder *d, const struct op *op) {
    enum { MORE = 0x80, SIGN = 0x40, LAST_SHIFT = 63 };
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        if (d->limit - d->at < 8)
            return refuse(d, NULL);
        byte = d->bytes[d->at / 8];
        d->at += 8;
        // As for babeltrace2, an unsigned integer may have a tenth byte only if it needs one.
        if (shift == LAST_SHIFT && (op->is_signed ? byte != 0 && byte != MORE - 1 : byte != 1))
            return refuse(d, "an integer needs more than 64 bits");
        value |= (uint64_t)(byte & ~MORE) << shift;
        shift += 7;
    } while (byte & MORE);
    struct op sized = *op;
    sized.spare_bits = 64 - MIN(shift, 64);
    take_word(d, &sized, extend(&sized, value << sized.spare_bits));
    return true;
}

// The bytes before the first null, or all whole code units if there is none.
static size_t size_before_null(struct text bytes, unsigned unit) {
    if (unit == 1)
        return strnlen(bytes.at, bytes.size);
    size_t size = 0;
    while (bytes.size - size >= unit && memcmp(bytes.at + size, (char[4]){0}, unit) != 0)
        size += unit;
    return size;
}

static void add_bytes(struct ctf_decoder *d, uint32_t field, struct text bytes) {
    struct detail *detail = ctf_extend(d->out, detail_footprint(bytes.size));
    *detail = (struct detail){field, bytes.size};
    detail->data[bytes.size / sizeof *detail->data].natural = 0;
    memcpy(detail->data, bytes.at, bytes.size);
}

static void add_text(struct ctf_decoder *d, const struct op *op, struct text bytes) {
    if (!op->field)
        return;
    d->text.count = 0;
    if (op->type->unit_size == 2)
        utf16_to_utf8(&d->text, bytes, op->is_big);
    for (size_t i = 0; op->type->unit_size == 4 && i < bytes.size; i += 4)
        utf8_encode(&d->text, op->is_big ? __builtin_bswap32(load_le32(bytes.at + i))
                                         : load_le32(bytes.at + i));
    add_bytes(d, op->field, op->type->unit_size == 1 ? bytes : buffer_text(&d->text));
}

static struct text bytes_left(const struct ctf_decoder *d) {
    return (struct text){d->bytes + d->at / 8, (d->limit - d->at) / 8};
}

static bool decode_string(struct ctf_decoder *d, const struct op *op) {
    struct text rest = bytes_left(d);
    size_t unit = op->type->unit_size, size = size_before_null(rest, unit);
    if (rest.size - size < unit)
        return refuse(d, NULL);
    add_text(d, op, (struct text){rest.at, size});
    d->at += (size + unit) * 8;
    return true;
}

static uint64_t length_of(const struct ctf_decoder *d, const struct op *op) {
    return op->loads ? d->slots[op->loads] : op->length;
}

// A UUID is compared by its caller, which gets its position.
static void note_uuid(struct ctf_decoder *d, const struct op *op) {
    if (!(op->roles & 1u << ROLE_UUID) || length_of(d, op) != CTF_UUID_SIZE)
        return;
    d->role_values[ROLE_UUID] = d->at;
    d->roles_seen |= 1u << ROLE_UUID;
}

static bool decode_sized(struct ctf_decoder *d, const struct op *op) {
    struct text bytes = bytes_left(d);
    uint64_t size = length_of(d, op);
    if (size > bytes.size)
        return refuse(d, NULL);
    if (size % op->type->unit_size)
        return refuse(d, "a string's length is not a whole number of code units");
    note_uuid(d, op);
    bytes.size = op->type->kind == CTF_TEXT
                     ? size_before_null((struct text){bytes.at, size}, op->type->unit_size)
                     : size;
    add_text(d, op, bytes);
    d->at += size * 8;
    return true;
}

static bool decode_run(struct ctf_decoder *d, const struct op *op, const struct op *end);

static bool decode_elements(struct ctf_decoder *d, const struct op *op) {
    uint64_t length = length_of(d, op);
    if (length > d->values_left / (op->size - 1))
        return refuse(d, "an array is too long");
    d->values_left -= length * (op->size - 1);
    note_uuid(d, op);
    for (; length > 0; length--)
        if (!decode_run(d, op + 1, op + op->size))
            return false;
    return true;
}

static bool decode_tree(struct ctf_decoder *d, const struct op *op) {
    size_t start = op->field ? ctf_open_tree(d->out, op->field) : 0;
    bool ok = op->code == OP_ARRAY ? decode_elements(d, op) : decode_run(d, op + 1, op + op->size);
    if (op->field)
        batch_close_tree(d->out, start);
    return ok;
}

static bool is_selected(const struct op *option, uint64_t selector) {
    vec_each (range, &option->ranges)
        if (ctf_range_holds(*range, selector))
            return true;
    return false;
}

static bool decode_choice(struct ctf_decoder *d, const struct op *op) {
    uint64_t selector = d->slots[op->loads];
    bool is_optional = op->type->kind == CTF_OPTIONAL;
    for (const struct op *option = op + 1; option < op + op->size; option += option->size)
        if (is_optional && option->ranges.count == 0 ? selector != 0
                                                     : is_selected(option, selector))
            return decode_run(d, option, option + option->size);
    if (is_optional && op->field)
        add_bytes(d, op->field, text_of(""));
    return is_optional || refuse(d, "a variant has no option for its selector's value");
}

static NOINLINE bool decode_other(struct ctf_decoder *d, const struct op *op) {
    static bool (*const DECODERS[])(struct ctf_decoder *, const struct op *) = {
        [OP_BITS] = decode_bits,     [OP_VARINT] = decode_varint, [OP_UTF8] = decode_string,
        [OP_STRING] = decode_string, [OP_SIZED] = decode_sized,   [OP_ARRAY] = decode_tree,
        [OP_STRUCT] = decode_tree,   [OP_CHOICE] = decode_choice,
    };
    return d->at <= d->limit ? DECODERS[op->code](d, op) : refuse(d, NULL);
}

static ALWAYS_INLINE bool decode_short_string(struct ctf_decoder *d, const struct op *op,
                                              uint64_t *at) {
    if (*at + PLAIN_BLOCK * 8 > d->limit)
        return false;
    const char *text = d->bytes + *at / 8;
    uint32_t size = first_null_in_block(text);
    if (size == PLAIN_BLOCK)
        return false;
    *at += (size + 1) * 8;
    if (op->field) {
        struct detail *detail = ctf_extend(d->out, detail_footprint(size));
        *detail = (struct detail){op->field, size};
        store_le64((char *)memcpy(detail->data, text, PLAIN_BLOCK) + size, 0);
    }
    return true;
}

static ALWAYS_INLINE bool run_operations(struct ctf_decoder *d, const struct op *op,
                                         const struct op *end, uint64_t at) {
    for (; op < end; op++) {
        at = aligned(d, op, at);
        if (op->code <= OP_BIG) {
            if (unlikely(at + op->length > d->limit))
                return refuse(d, NULL);
            uint64_t word = load_le64(d->bytes + at / 8);
            take_word(d, op,
                      extend(op, op->code == OP_LITTLE ? word >> at % 8 << op->spare_bits
                                                       : __builtin_bswap64(word) << at % 8));
            at += op->length;
        } else if (op->code != OP_UTF8 || !decode_short_string(d, op, &at)) {
            d->at = at;
            if (!decode_other(d, op))
                return false;
            at = d->at;
            op += op->size - 1;
        }
    }
    d->at = at;
    return at <= d->limit || refuse(d, NULL);
}

static bool decode_run(struct ctf_decoder *d, const struct op *op, const struct op *end) {
    return run_operations(d, op, end, d->at);
}

bool ctf_decode_members(struct ctf_decoder *d, const struct op *op) {
    return run_operations(d, op + 1, op + op->size, aligned(d, op, d->at));
}
