#include "store/short_ids.h"

#include "model/ids.h"

enum { DIGIT_BITS = 4, WORD_DIGITS = 16, ID_DIGITS = 32, DIGITS_STEP = 4 };

static uint64_t word_tail(uint64_t word, size_t digits) {
    return digits < WORD_DIGITS ? word & ((UINT64_C(1) << DIGIT_BITS * digits) - 1) : word;
}

static struct trace_id tail_of(struct trace_id id, size_t digits) {
    return (struct trace_id){word_tail(id.low, digits),
                             digits > WORD_DIGITS ? word_tail(id.high, digits - WORD_DIGITS) : 0};
}

// False if it has none that is shown in hex.
static bool get_long_id(const struct store *store, uint32_t span, struct trace_id *id) {
    *id = store_get_id(store, TABLE_SPANS, SPAN_ID, span);
    return !trace_id_is_small(*id) && span_has_id(store, SPAN_ID, span);
}

static bool are_enough(const struct store *store, const id_list *spans, unsigned digits) {
    SCOPED(map_deinit) struct map owners = {0};
    struct trace_id id;
    vec_each (span, spans)
        if (get_long_id(store, *span, &id))
            map_put(&owners, tail_of(id, digits).low, tail_of(id, digits).high, *span);
    for (uint32_t span = 1; span <= store->tables[TABLE_SPANS].rows; span++) {
        if (!get_long_id(store, span, &id))
            continue;
        uint32_t owner = map_get(&owners, tail_of(id, digits).low, tail_of(id, digits).high);
        if (owner && !trace_id_equal(id, store_get_id(store, TABLE_SPANS, SPAN_ID, owner)))
            return false;
    }
    return true;
}

unsigned short_id_digits(const struct store *store, const id_list *spans) {
    unsigned digits = LEAST_ID_DIGITS;
    while (digits < ID_DIGITS && !are_enough(store, spans, digits))
        digits += DIGITS_STEP;
    return digits;
}

void short_id_show(struct buffer *out, struct trace_id id, unsigned digits) {
    size_t start = out->count, mark = strlen(SHORT_ID_MARK);
    trace_id_show(out, id);
    if (trace_id_is_small(id) || out->count - start <= mark + digits)
        return;
    memmove(mempcpy(out->at + start, SHORT_ID_MARK, mark), out->at + out->count - digits, digits);
    out->count = start + mark + digits;
}

static bool fail_for_two(struct text digits, struct trace_id a, struct trace_id b,
                         struct error *err) {
    SCOPED(buffer_deinit) struct buffer both = {0};
    trace_id_show(&both, a);
    buffer_add_string(&both, " and ");
    trace_id_show(&both, b);
    return fail(err, "several ids end in %.*s, such as %s", (int)digits.size, digits.at,
                buffer_string(&both));
}

bool short_id_complete(const struct store *store, struct text digits, struct trace_id *id,
                       struct error *err) {
    struct trace_id tail, other;
    bool found = false, is_hex = trace_id_from_hex(digits, &tail);
    for (uint32_t span = 1; is_hex && span <= store->tables[TABLE_SPANS].rows; span++) {
        if (!get_long_id(store, span, &other) || !trace_id_equal(tail_of(other, digits.size), tail))
            continue;
        if (found && !trace_id_equal(*id, other))
            return fail_for_two(digits, *id, other, err);
        *id = other;
        found = true;
    }
    return found ||
           fail(err, "no span has the id %.*s, nor one that ends so", (int)digits.size, digits.at);
}
