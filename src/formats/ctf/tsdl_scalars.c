// TSDL's integer, floating_point and string types, and the labels of an enum.
#include "formats/ctf/tsdl.h"

struct choice {
    const char *word;
    unsigned meaning;
};

// A number stands for itself, if it is the meaning of a word.
static unsigned choose(struct tsdl *p, struct tsdl_value value, const struct choice *choice,
                       bool takes_numbers, const char *wanted) {
    for (; choice->word; choice++)
        if (value.kind == TOKEN_NUMBER
                ? takes_numbers && value.number == choice->meaning
                : value.kind == TOKEN_WORD &&
                      strcasecmp(tsdl_string(p, value.string), choice->word) == 0)
            return choice->meaning;
    tsdl_fail(p, value.place, "expected %s", wanted);
    return 0;
}

static const struct choice TRUTHS[] = {{"true", true}, {"false", false}, {0}};
static const struct choice ENCODINGS[] = {{"utf8", true}, {"ascii", true}, {"none", false}, {0}};
static const struct choice ORDERS[] = {
    {"native", ORDER_NATIVE}, {"le", ORDER_LITTLE}, {"be", ORDER_BIG}, {"network", ORDER_BIG}, {0}};
static const struct choice BASES[] = {
    {"decimal", 10},     {"dec", 10}, {"d", 10},     {"i", 10}, {"u", 10},
    {"hexadecimal", 16}, {"hex", 16}, {"x", 16},     {"p", 16}, {"octal", 8},
    {"oct", 8},          {"o", 8},    {"binary", 2}, {"b", 2},  {0}};

enum ctf_order tsdl_byte_order(struct tsdl *p, struct tsdl_value value) {
    return choose(p, value, ORDERS, false, "le, be, network or native");
}

uint64_t tsdl_alignment(struct tsdl *p, struct tsdl_value value) {
    uint64_t alignment = tsdl_natural(p, value);
    if (__builtin_popcountll(alignment) != 1)
        tsdl_fail(p, value.place, "an alignment must be a power of two");
    return alignment;
}

static uint32_t mapped_clock(struct tsdl *p, struct tsdl_value value) {
    struct text path = catalog_text(p->catalog, value.string);
    size_t start = strlen("clock."), end = strlen(".value");
    if (!text_starts_with(path, "clock.") || !text_ends_with(path, ".value") ||
        path.size <= start + end)
        return 0; // an attribute that weft does not know
    return ctf_intern(p->metadata, (struct text){path.at + start, path.size - start - end});
}

// Attributes that are not known are no error.
static void take_attribute(struct tsdl *p, struct ctf_type *type) {
    struct text name = catalog_text(p->catalog, tsdl_text(p, tsdl_value(p)));
    tsdl_expect(p, "=");
    struct tsdl_value value = tsdl_value(p);
    tsdl_expect(p, ";");
    if (text_is(name, "size") || text_is(name, "exp_dig") || text_is(name, "mant_dig"))
        type->length += MIN(tsdl_natural(p, value), UINT32_MAX);
    else if (text_is(name, "align"))
        type->alignment = tsdl_alignment(p, value);
    else if (text_is(name, "signed"))
        type->is_signed = choose(p, value, TRUTHS, true, "true or false");
    else if (text_is(name, "byte_order"))
        type->order = tsdl_byte_order(p, value);
    else if (text_is(name, "base"))
        type->base = choose(p, value, BASES, true, "a base of 2, 8, 10 or 16");
    else if (text_is(name, "encoding"))
        type->is_character = choose(p, value, ENCODINGS, false, "UTF8, ASCII or none");
    else if (text_is(name, "map"))
        type->clock = mapped_clock(p, value);
}

struct ctf_type *tsdl_scalar(struct tsdl *p) {
    enum ctf_kind kind = tsdl_is(p, "integer")  ? CTF_INTEGER
                         : tsdl_is(p, "string") ? CTF_STRING
                                                : CTF_REAL;
    struct ctf_type *type = ctf_new_type(p->metadata, kind, tsdl_advance(p).place);
    if (kind == CTF_STRING && !tsdl_is(p, "{"))
        return type;
    type->alignment = 0;
    for (tsdl_expect(p, "{"); tsdl_block_goes_on(p);)
        take_attribute(p, type);
    if (!type->alignment || kind == CTF_STRING)
        type->alignment = type->length % 8 && kind != CTF_STRING ? 1 : 8;
    if (kind == CTF_INTEGER && (type->length < 1 || type->length > 64))
        tsdl_fail(p, type->place, "an integer needs a size of 1 to 64 bits");
    if (kind == CTF_REAL && type->length != 32 && type->length != 64)
        tsdl_fail(p, type->place, "a real needs exp_dig and mant_dig that add up to 32 or 64");
    return p->err->failed ? NULL : type;
}

static uint64_t enumerator_value(struct tsdl *p, const struct ctf_type *type) {
    struct tsdl_value value = tsdl_value(p);
    if (value.kind != TOKEN_NUMBER)
        tsdl_fail(p, value.place, "expected an integer");
    else if (value.is_negative && !type->is_signed)
        tsdl_fail(p, value.place, "the enumeration is unsigned");
    return value.number;
}

static struct ctf_range enumerator_range(struct tsdl *p, const struct ctf_type *type,
                                         uint64_t next) {
    if (!tsdl_accept(p, "="))
        return (struct ctf_range){next, next};
    size_t place = p->token.place;
    struct ctf_range range = {.low = enumerator_value(p, type)};
    range.high = tsdl_accept(p, "...") ? enumerator_value(p, type) : range.low;
    if (type->is_signed ? (int64_t)range.high < (int64_t)range.low : range.high < range.low)
        tsdl_fail(p, place, "the range ends before it starts");
    return range;
}

void tsdl_enumerators(struct tsdl *p, struct ctf_type *type) {
    SCOPED(map_deinit) struct map numbers = {0};
    uint64_t next = 0;
    type->has_labels = true;
    for (tsdl_expect(p, "{"); tsdl_block_goes_on(p);) {
        if (p->token.kind != TOKEN_WORD && p->token.kind != TOKEN_STRING)
            tsdl_unexpected(p, "a label");
        uint32_t name = tsdl_advance(p).string;
        size_t number = map_get(&numbers, name, 0);
        if (!number) {
            *vec_add(&type->labels) = (struct ctf_label){name};
            map_put(&numbers, name, 0, number = type->labels.count);
        }
        struct ctf_range range = enumerator_range(p, type, next);
        *vec_add(&type->labels.at[number - 1].ranges) = range;
        next = range.high + 1;
        if (!tsdl_is(p, "}"))
            tsdl_expect(p, ",");
    }
}
