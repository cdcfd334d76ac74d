#include "reports/text_line.h"

#include <time.h>

#include "base/escape.h"
#include "model/names.h"

enum { NS_DIGITS = 9 };

static void add_seconds(struct buffer *out, int64_t ns) {
    uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    buffer_repeat(out, '-', ns < 0);
    buffer_add_uint(out, size / NS_PER_SECOND);
    buffer_add_char(out, '.');
    buffer_add_digits(out, size % NS_PER_SECOND, NS_DIGITS);
}

static void add_time_of_day(struct buffer *out, struct line_clock *clock, int64_t ns) {
    time_t second = ns / NS_PER_SECOND;
    if (second != clock->second || !*clock->time_of_day) {
        struct tm parts;
        (clock->options->clock_gmt ? gmtime_r : localtime_r)(&second, &parts);
        strftime(clock->time_of_day, sizeof clock->time_of_day,
                 clock->options->clock_date ? "%Y-%m-%d %H:%M:%S" : "%H:%M:%S", &parts);
        clock->second = second;
    }
    buffer_add_string(out, clock->time_of_day);
    buffer_add_char(out, '.');
    buffer_add_digits(out, ns % NS_PER_SECOND, NS_DIGITS);
}

static void add_delta(struct buffer *out, const struct line_clock *clock, int64_t ts) {
    buffer_add_string(out, "(+");
    if (clock->has_previous)
        add_seconds(out, subtract_clamped(ts, clock->previous));
    else
        buffer_add_string(out, "?.?????????");
    buffer_add_string(out, ") ");
}

void line_add_time(struct buffer *out, struct line_clock *clock, int64_t ts) {
    int64_t since_1970 = add_clamped(ts, clock->wall_offset);
    buffer_add_char(out, '[');
    if (clock->options->clock_seconds || since_1970 < 0)
        add_seconds(out, ts);
    else
        add_time_of_day(out, clock, since_1970);
    buffer_add_string(out, "] ");
    if (!clock->options->no_delta)
        add_delta(out, clock, ts);
    clock->has_previous = true;
    clock->previous = ts;
}

static void add_value(struct buffer *out, const struct catalog *catalog,
                      const struct detail *detail);

static void add_array(struct buffer *out, const struct catalog *catalog,
                      const struct detail *array) {
    uint64_t index = 0;
    buffer_add_char(out, '[');
    detail_each_child (element, array) {
        buffer_add_string(out, index ? ", [" : " [");
        buffer_add_uint(out, index++);
        buffer_add_string(out, "] = ");
        add_value(out, catalog, element);
    }
    buffer_add_string(out, " ]");
}

// Readers bound the depth of their trees, and so of this recursion.
static void add_value(struct buffer *out, const struct catalog *catalog,
                      const struct detail *detail) {
    enum value_type type = catalog->fields.at[detail->field].type;
    switch (type) {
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
        return line_add_struct(out, catalog, (const struct detail *)detail->data, detail->size);
    case TYPE_ARRAY:
        return add_array(out, catalog, detail);
    default:
        return word_value_format(out, type, detail->data->natural);
    }
}

void line_add_struct(struct buffer *out, const struct catalog *catalog,
                     const struct detail *details, size_t size) {
    const char *separator = " ";
    buffer_add_char(out, '{');
    details_each (member, details, size) {
        if (member->field < FIRST_ARG_FIELD)
            continue;
        buffer_add_string(out, separator);
        escape_for_terminal(out, catalog_text(catalog, catalog->fields.at[member->field].name));
        buffer_add_string(out, " = ");
        add_value(out, catalog, member);
        separator = ", ";
    }
    buffer_add_string(out, " }");
}
