// The format has no magic number. So the head must be nothing but its fields, down to those of its
// messages.
#include "formats/pprof/pprof.h"

#include "base/protobuf_in.h"
#include "formats/pprof/fields.h"

// A bit for each field that a message may have as a number, and for each that it may have as bytes.
struct shape {
    uint32_t numbers, bytes;
};

#define FIELDS(first, last) ((2U << (last)) - (1U << (first)))

static const struct shape PROFILE = {
    FIELDS(PPROF_DROP_FRAMES, PPROF_DURATION) | FIELDS(PPROF_PERIOD, PPROF_DOC_URL),
    FIELDS(PPROF_SAMPLE_TYPE, PPROF_STRING_TABLE) | 1U << PPROF_PERIOD_TYPE | 1U << PPROF_COMMENT};

static const struct shape MESSAGES[PPROF_DOC_URL + 1] = {
    [PPROF_SAMPLE_TYPE] = {FIELDS(1, PPROF_TYPE_UNIT)},
    [PPROF_SAMPLE] = {FIELDS(1, PPROF_SAMPLE_VALUES), FIELDS(1, PPROF_SAMPLE_LABEL)},
    [PPROF_MAPPING] = {FIELDS(1, PPROF_MAPPING_HAS_INLINE_FRAMES)},
    [PPROF_LOCATION] = {FIELDS(1, PPROF_LOCATION_ADDRESS) | 1U << PPROF_LOCATION_IS_FOLDED,
                        1U << PPROF_LOCATION_LINE},
    [PPROF_FUNCTION] = {FIELDS(1, PPROF_FUNCTION_START_LINE)},
    [PPROF_PERIOD_TYPE] = {FIELDS(1, PPROF_TYPE_UNIT)},
};

static bool fits(struct shape shape, uint64_t tag) {
    enum wire_type type = pb_type_of(tag);
    uint32_t fields = type == WIRE_VARINT ? shape.numbers : type == WIRE_BYTES ? shape.bytes : 0;
    return pb_number_of(tag) <= PPROF_DOC_URL && fields >> pb_number_of(tag) & 1;
}

static bool has_shape(struct text message, struct shape shape) {
    bool is_malformed = false;
    struct pb_field field;
    for (struct pb_in in = pb_over(message, &is_malformed); pb_next(&in, &field);)
        if (!fits(shape, field.tag))
            return false;
    return !is_malformed;
}

// Goes by the fields up to the first that is cut or damaged.
static bool probe(struct text head) {
    enum { ENOUGH_MESSAGES = 8 }; // where the sample types come later
    size_t messages = 0;
    bool has_types = false, is_malformed = false;
    struct pb_field field;
    for (struct pb_in in = pb_over(head, &is_malformed);
         messages < ENOUGH_MESSAGES && pb_next(&in, &field);) {
        if (!fits(PROFILE, field.tag))
            return false;
        struct shape shape = MESSAGES[pb_number_of(field.tag)];
        if (!shape.numbers || !field.bytes.size)
            continue;
        if (!has_shape(field.bytes, shape))
            return false;
        has_types |= field.tag == PB_BYTES(PPROF_SAMPLE_TYPE);
        messages++;
    }
    return has_types || messages == ENOUGH_MESSAGES;
}

const struct format PPROF_FORMAT = {
    .name = "pprof",
    .endings = (const char *const[]){".pprof", ".pb.gz", NULL},
    .features = HOLDS_PROFILES | HOLDS_NO_TIMES,
    .probe = probe,
    .open_reader = pprof_reader_open,
    .open_writer = pprof_writer_open,
};
