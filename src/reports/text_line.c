#include "reports/text_line.h"

#include <inttypes.h>
#include <time.h>

#include "base/escape.h"
#include "base/put.h"
#include "model/functions.h"
#include "model/names.h"
#include "model/notation.h"

enum { CYCLE_DIGITS = 20, DELTA_CYCLE_DIGITS = 12, TIMES_ROOM = 128 };

// Times.

static ALWAYS_INLINE char *put_seconds(char *at, int64_t ns) {
    uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    if (likely(ns >= 0 && size < NS_PER_SECOND)) // as most times between lines are
        return put_nanoseconds(put_string(at, "0."), size);
    at = put_uint(ns < 0 ? put_string(at, "-") : at, size / NS_PER_SECOND);
    return put_nanoseconds(put_string(at, "."), size % NS_PER_SECOND);
}

static char *put_time_of_day(char *at, struct line_writer *w, uint64_t ns) {
    time_t second = (time_t)(ns / NS_PER_SECOND);
    if (unlikely(second != w->second || w->time_of_day_size == 0)) {
        struct tm parts;
        (w->options->clock_gmt ? gmtime_r : localtime_r)(&second, &parts);
        w->time_of_day_size =
            strftime(w->time_of_day, sizeof w->time_of_day,
                     w->options->clock_date ? "%Y-%m-%d %H:%M:%S." : "%H:%M:%S.", &parts);
        w->second = second;
    }
    memcpy(at, w->time_of_day, sizeof w->time_of_day);
    return put_nanoseconds(at + w->time_of_day_size, ns % NS_PER_SECOND);
}

static char *put_delta(char *at, const struct print_options *options, struct line_clock before,
                       int64_t now) {
    if (unlikely(!before.has_previous))
        return put_string(at, options->clock_cycles ? "????????????" : "?.?????????");
    return options->clock_cycles
               ? put_padded(at, (uint64_t)now - (uint64_t)before.previous, DELTA_CYCLE_DIGITS)
               : put_seconds(at, subtract_clamped(now, before.previous));
}

static ALWAYS_INLINE char *put_moment(char *at, struct line_writer *w, int64_t ts) {
    int64_t since_1970 = add_clamped(ts, w->clock.wall_offset);
    return w->options->clock_seconds || since_1970 < 0 ? put_seconds(at, ts)
                                                       : put_time_of_day(at, w, since_1970);
}

void line_add_moment(struct buffer *out, struct line_writer *w, int64_t ts) {
    char *at = put_string(buffer_room(out, TIMES_ROOM), "[");
    buffer_fill_to(out, put_string(put_moment(at, w, ts), "]"));
}

void line_add_time(struct buffer *out, struct line_writer *w, const struct event *event) {
    const struct print_options *options = w->options;
    struct line_clock before = w->clock;
    line_pass_over(w, event);
    int64_t now = w->clock.previous;
    char *at = put_string(buffer_room(out, TIMES_ROOM), "[");
    at = options->clock_cycles ? put_padded(at, now, CYCLE_DIGITS) : put_moment(at, w, now);
    at = put_string(at, "] ");
    if (!options->no_delta)
        at = put_string(put_delta(put_string(at, "(+"), options, before, now), ") ");
    buffer_fill_to(out, at);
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
    struct text name = catalog_text(w->catalog, w->catalog->fields.at[member->field].name);
    char *at = buffer_room(out, strlen(",  = ") + name.size);
    *at = ',';
    at = put_string(at + ((*count)++ > 0), " ");
    buffer_fill_to(out, put_string(put_text(at, name), " = "));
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
static void add_class(struct buffer *out, const struct catalog *catalog,
                      const struct event_class *class) {
    const struct source *source = &catalog->sources.at[class->source];
    size_t start = out->count;
    buffer_add_text(out, catalog_text(catalog, source->host));
    if (source->host && source->program)
        buffer_add_char(out, ':');
    buffer_add_text(out, catalog_text(catalog, source->program));
    if (source->has_pid) {
        buffer_add_string(out, out->count > start ? ":(" : "(");
        buffer_add_int(out, source->pid);
        buffer_add_char(out, ')');
    }
    if (out->count > start)
        buffer_add_char(out, ' ');
    buffer_add_text(out, class->name ? catalog_text(catalog, class->name) : text_of("<unknown>"));
    buffer_add_string(out, ": ");
}

static void add_named_text(struct buffer *out, const char *opening, struct buffer *text) {
    buffer_add_string(out, opening);
    escape_c_string(out, buffer_text(text));
    text->count = 0;
}

// Goes on with the context, whose end has been written.
static NOINLINE void add_debug_info(struct buffer *out, const struct catalog *catalog,
                                    uint32_t stack) {
    uint32_t id = catalog->callsites.at[stack].frame;
    const struct frame *frame = &catalog->frames.at[id];
    const struct mapping *mapping = &catalog->mappings.at[frame->mapping];
    // The address of a function itself may be that of code which is inlined there.
    uint32_t depth = frame->is_return_address ? 0 : frame_function_count(frame) - 1;
    struct symbol symbol = frame_symbol(catalog, frame, depth);
    SCOPED(buffer_deinit) struct buffer text = {0};
    out->count -= strlen(" }, ");
    if (stack)
        buffer_printf(&text, "%s%c0x%" PRIx64, basename(catalog_text(catalog, mapping->name).at),
                      mapping->load_bias ? '@' : '+', frame->rel_pc);
    add_named_text(out, ", debug_info = { bin = ", &text);
    if (symbol.name)
        function_format(&text, catalog, id, depth);
    add_named_text(out, ", func = ", &text);
    if (symbol.file)
        buffer_printf(&text, "%s:%" PRIu32, basename(catalog_text(catalog, symbol.file).at),
                      symbol.line);
    add_named_text(out, ", src = ", &text);
    buffer_add_string(out, " } }, ");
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
    if (!(event->flags & EVENT_TIMELESS))
        line_add_time(out, w, event);
    add_class(out, w->catalog, class);
    const struct detail *member = event->details,
                        *end = member ? member + event->details_size / sizeof *member : NULL;
    const struct detail *stack = w->options->debug_info ? event_find(event, FIELD_STACK) : NULL;
    for (size_t i = 0; i < COUNT_OF(ORDER); i++) {
        if (!(class->scopes >> ORDER[i] & 1))
            continue;
        member = add_scope(out, w, ORDER[i], member, stack ?: end);
        if (unlikely(stack) && ORDER[i] == SCOPE_COMMON)
            add_debug_info(out, w->catalog, stack->data->natural);
    }
    out->count -= class->scopes ? strlen(", ") : 0;
}
