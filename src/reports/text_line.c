#include "reports/text_line.h"

#include <inttypes.h>
#include <time.h>

#include "base/escape.h"
#include "model/names.h"
#include "model/notation.h"

enum { NS_DIGITS = 9, CYCLE_DIGITS = 20, DELTA_CYCLE_DIGITS = 12 };

// Times.

static void add_seconds(struct buffer *out, int64_t ns) {
    uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    if (ns < 0)
        buffer_add_char(out, '-');
    buffer_add_uint(out, size / NS_PER_SECOND);
    buffer_add_char(out, '.');
    buffer_add_digits(out, size % NS_PER_SECOND, NS_DIGITS);
}

static void add_time_of_day(struct buffer *out, struct line_writer *w, int64_t ns) {
    time_t second = ns / NS_PER_SECOND;
    if (unlikely(second != w->second || w->time_of_day.count == 0)) {
        const size_t room = sizeof "-2147483648-12-31 23:59:59.";
        struct tm parts;
        (w->options->clock_gmt ? gmtime_r : localtime_r)(&second, &parts);
        w->time_of_day.count = 0;
        w->time_of_day.count =
            strftime(buffer_room(&w->time_of_day, room), room,
                     w->options->clock_date ? "%Y-%m-%d %H:%M:%S." : "%H:%M:%S.", &parts);
        w->second = second;
    }
    buffer_add_text(out, buffer_text(&w->time_of_day));
    buffer_add_digits(out, ns % NS_PER_SECOND, NS_DIGITS);
}

static void add_delta(struct buffer *out, const struct line_writer *w, int64_t now) {
    buffer_add_string(out, "(+");
    if (unlikely(!w->has_previous))
        buffer_add_string(out, w->options->clock_cycles ? "????????????" : "?.?????????");
    else if (w->options->clock_cycles)
        buffer_printf(out, "%0*" PRIu64, DELTA_CYCLE_DIGITS, (uint64_t)now - (uint64_t)w->previous);
    else
        add_seconds(out, subtract_clamped(now, w->previous));
    buffer_add_string(out, ") ");
}

void line_add_time(struct buffer *out, struct line_writer *w, const struct event *event) {
    bool is_raw = line_is_raw(w->catalog, event);
    int64_t now = w->options->clock_cycles && is_raw ? (int64_t)event->key : event->ts;
    int64_t since_1970 = add_clamped(now, w->wall_offset);
    buffer_add_char(out, '[');
    if (w->options->clock_cycles)
        buffer_add_digits(out, now, CYCLE_DIGITS);
    else if (w->options->clock_seconds || since_1970 < 0)
        add_seconds(out, now);
    else
        add_time_of_day(out, w, since_1970);
    buffer_add_string(out, "] ");
    if (!w->options->no_delta)
        add_delta(out, w, now);
    w->has_previous = true;
    w->previous = now;
}

// Values.

// A negative number is in two's complement, at the field's size rounded up to whole digits.
static void add_in_base(struct buffer *out, const struct field *field, uint64_t value,
                        unsigned digit_bits) {
    unsigned digits = (field->bits + digit_bits - 1) / digit_bits;
    if (digits * digit_bits < 64)
        value &= ~(UINT64_MAX << digits * digit_bits);
    if (digit_bits > 1)
        digits = (64 - __builtin_clzll(value | 1) + digit_bits - 1) / digit_bits;
    for (char *at = buffer_extend(out, digits) + digits; digits > 0; digits--, value >>= digit_bits)
        *--at = "0123456789ABCDEF"[value & ((1u << digit_bits) - 1)];
}

static void add_number(struct buffer *out, const struct field *field, union detail_word value) {
    switch (field->notation) {
    case NOTATION_HEX:
    case NOTATION_FLAGS:
        buffer_add_string(out, "0x");
        return add_in_base(out, field, value.natural, 4);
    case NOTATION_OCTAL:
        buffer_add_char(out, '0');
        return add_in_base(out, field, value.natural, 3);
    case NOTATION_BINARY:
        buffer_add_string(out, "0b");
        return add_in_base(out, field, value.natural, 1);
    case NOTATION_ROUNDED:
        return buffer_printf(out, "%g", value.real);
    default:
        return word_value_format(out, field->type, value.natural);
    }
}

// False if there are none.
static bool add_labels(struct buffer *out, const struct catalog *catalog, const struct field *field,
                       uint64_t value, const char *opening) {
    const struct label *label = NULL;
    size_t start = out->count;
    while ((label = next_label(catalog, field, value, label))) {
        buffer_add_string(out, out->count == start ? opening : ", ");
        escape_c_string(out, catalog_text(catalog, label->name));
    }
    return out->count > start;
}

static void add_labelled(struct buffer *out, const struct catalog *catalog,
                         const struct field *field, union detail_word value) {
    if (field->notation == NOTATION_FLAGS) {
        add_number(out, field, value);
        if (add_labels(out, catalog, field, value.natural, " { "))
            buffer_add_string(out, " }");
        return;
    }
    if (!add_labels(out, catalog, field, value.natural, "( "))
        buffer_add_string(out, "( <unknown>");
    buffer_add_string(out, " : container = ");
    add_number(out, field, value);
    buffer_add_string(out, " )");
}

static void add_value(struct buffer *out, struct line_writer *w, const struct detail *detail);

static void add_array(struct buffer *out, struct line_writer *w, const struct detail *array) {
    uint64_t index = 0;
    buffer_add_char(out, '[');
    detail_each_child (element, array) {
        buffer_add_string(out, index ? ", [" : " [");
        buffer_add_uint(out, index++);
        buffer_add_string(out, "] = ");
        add_value(out, w, element);
    }
    buffer_add_string(out, " ]");
}

static void add_bare_value(struct buffer *out, struct line_writer *w, const struct field *field,
                           const struct detail *detail) {
    switch (field->type) {
    case TYPE_NULL:
        return buffer_add_string(out, "<none>");
    case TYPE_UNKNOWN:
        return buffer_add_string(out, "<unknown>");
    case TYPE_STRING:
        return escape_c_string(out, detail_text(detail));
    case TYPE_BYTES:
        buffer_add_string(out, detail->size ? "{ " : "{");
        buffer_add_hex(out, detail_text(detail), ' ');
        return buffer_add_string(out, " }");
    case TYPE_STRUCT:
        return line_add_struct(out, w, (const struct detail *)detail->data, detail->size);
    case TYPE_ARRAY:
        return add_array(out, w, detail);
    default:
        if (notation_is_textual(field->notation))
            return notation_format(out, field->notation, detail);
        return field->labels ? add_labelled(out, w->catalog, field, *detail->data)
                             : add_number(out, field, *detail->data);
    }
}

// Readers bound the depth of their trees, and so of this recursion.
static void add_value(struct buffer *out, struct line_writer *w, const struct detail *detail) {
    const struct field *field = &w->catalog->fields.at[detail->field];
    for (unsigned i = 0; i < field->braces; i++)
        buffer_add_string(out, "{ ");
    add_bare_value(out, w, field, detail);
    for (unsigned i = 0; i < field->braces; i++)
        buffer_add_string(out, " }");
}

static ALWAYS_INLINE void add_member(struct buffer *out, struct line_writer *w,
                                     const struct detail *member, size_t *count) {
    struct buffer *text = vec_slot(&w->field_texts, member->field);
    if (unlikely(text->count == 0)) {
        buffer_add_string(text, ", ");
        buffer_add_text(text, catalog_text(w->catalog, w->catalog->fields.at[member->field].name));
        buffer_add_string(text, " = ");
    }
    buffer_add_text(out, text_skip(buffer_text(text), (*count)++ == 0));
    add_value(out, w, member);
}

void line_add_struct(struct buffer *out, struct line_writer *w, const struct detail *details,
                     size_t size) {
    size_t count = 0;
    buffer_add_char(out, '{');
    details_each (member, details, size)
        if (member->field >= FIRST_ARG_FIELD &&
            w->catalog->fields.at[member->field].scope != SCOPE_HEADER)
            add_member(out, w, member, &count);
    buffer_add_string(out, " }");
}

// Raw events.

// "host:program:(pid) name: ", with the parts that the source has.
static void describe_class(struct buffer *text, const struct catalog *catalog,
                           const struct event_class *class) {
    const struct source *source = &catalog->sources.at[class->source];
    buffer_add_text(text, catalog_text(catalog, source->host));
    buffer_repeat(text, ':', text->count && source->program);
    buffer_add_text(text, catalog_text(catalog, source->program));
    if (source->has_pid)
        buffer_printf(text, "%s(%" PRId64 ")", text->count ? ":" : "", source->pid);
    buffer_repeat(text, ' ', text->count > 0);
    buffer_add_text(text, class->name ? catalog_text(catalog, class->name) : text_of("<unknown>"));
    buffer_add_string(text, ": ");
}

// Writes the members from `member` on that are in the scope, and gives the one after them.
static ALWAYS_INLINE const struct detail *add_scope(struct buffer *out, struct line_writer *w,
                                                    enum arg_scope scope,
                                                    const struct detail *member,
                                                    const struct detail *end) {
    const struct field *fields = w->catalog->fields.at;
    size_t count = 0;
    buffer_add_char(out, '{');
    for (; member < end;
         member = fields[member->field].scope == SCOPE_HOLDER ? member + 1 : detail_next(member)) {
        if (fields[member->field].scope == scope)
            add_member(out, w, member, &count);
        else if (fields[member->field].scope != SCOPE_HOLDER)
            break;
    }
    buffer_add_string(out, " }, ");
    return member;
}

void line_add_raw_event(struct buffer *out, struct line_writer *w, const struct event *event) {
    static const enum arg_scope ORDER[] = {SCOPE_PACKET, SCOPE_COMMON, SCOPE_SPECIFIC,
                                           SCOPE_PAYLOAD};
    const struct event_class *class = &w->catalog->classes.at[event->class];
    struct buffer *text = vec_slot(&w->class_texts, event->class);
    if (unlikely(text->count == 0))
        describe_class(text, w->catalog, class);
    if (!(event->flags & EVENT_TIMELESS))
        line_add_time(out, w, event);
    buffer_add_text(out, buffer_text(text));
    const struct detail *member = event->details,
                        *end = member ? member + event->details_size / sizeof *member : NULL;
    for (size_t i = 0; i < COUNT_OF(ORDER); i++)
        if (class->scopes >> ORDER[i] & 1)
            member = add_scope(out, w, ORDER[i], member, end);
    out->count -= class->scopes ? strlen(", ") : 0;
}

void line_writer_deinit(struct line_writer *w) {
    vec_each (text, &w->field_texts)
        buffer_deinit(text);
    vec_each (text, &w->class_texts)
        buffer_deinit(text);
    vec_deinit(&w->field_texts);
    vec_deinit(&w->class_texts);
    buffer_deinit(&w->time_of_day);
}
