#include "reports/print.h"

#include "base/escape.h"
#include "formats/json_values.h"
#include "reports/properties.h"
#include "reports/text_line.h"

struct printer {
    struct sink sink;
    struct output *out;
    struct catalog *catalog;
    struct print_options options;
    struct describer describer;
    struct line_writer text;
    struct buffer line;
};

struct event_parts {
    const struct detail *header; // or NULL
    bool has_payload;
};

static struct event_parts parts_of(const struct catalog *catalog, const struct event *event) {
    struct event_parts parts = {0};
    event_each_arg (arg, event) {
        if (catalog->fields.at[arg->field].scope != SCOPE_HEADER)
            parts.has_payload = true;
        else if (!parts.header)
            parts.header = arg;
    }
    return parts;
}

static void print_json(struct printer *p, const struct event *event, struct buffer *out) {
    const struct event *properties = describe_event(&p->describer, event);
    buffer_add_string(out, "{\"ts\":");
    buffer_add_int(out, event->ts);
    buffer_add_string(out, ",\"name\":");
    escape_json_string(out, event_display_name(p->catalog, event));
    buffer_add_char(out, ',');
    json_add_members(out, p->catalog, properties->details, properties->details_size);
    struct event_parts parts = parts_of(p->catalog, event);
    if (parts.header) {
        buffer_add_char(out, ',');
        json_show_members(out, p->catalog, (const struct detail *)parts.header->data,
                          parts.header->size);
    }
    if (parts.has_payload) {
        buffer_add_string(out, ",\"args\":{");
        json_show_members(out, p->catalog, event->details, event->details_size);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '}');
}

static void print_text(struct printer *p, const struct event *event, struct buffer *out) {
    if (line_is_raw(p->catalog, event))
        return line_add_raw_event(out, &p->text, event);
    const struct event *properties = describe_event(&p->describer, event);
    line_add_time(out, &p->text, event);
    escape_for_terminal(out, event_display_name(p->catalog, event));
    buffer_add_string(out, ": ");
    line_add_struct(out, &p->text, properties->details, properties->details_size);
    struct event_parts parts = parts_of(p->catalog, event);
    if (parts.header) {
        buffer_add_string(out, ", ");
        line_add_struct(out, &p->text, (const struct detail *)parts.header->data,
                        parts.header->size);
    }
    if (parts.has_payload) {
        buffer_add_string(out, ", ");
        line_add_struct(out, &p->text, event->details, event->details_size);
    }
}

static void print_event(struct printer *p, const struct event *event) {
    struct buffer *out = &p->out->bytes;
    if (p->options.as_json) {
        print_json(p, event, out);
    } else if (p->out->is_terminal) { // babeltrace2's escapes let some control characters through
        p->line.count = 0;
        print_text(p, event, &p->line);
        escape_for_terminal(out, buffer_text(&p->line));
    } else {
        print_text(p, event, out);
    }
    buffer_add_char(out, '\n');
    output_drain(p->out);
}

static bool printer_put(struct sink *sink, const struct batch *in, struct error *err) {
    struct printer *p = (struct printer *)sink;
    const struct source *anchor =
        p->text.has_previous ? NULL : catalog_wall_clock_source(p->catalog);
    if (anchor)
        p->text.wall_offset = subtract_clamped(anchor->wall_time, anchor->moment);
    vec_each (event, &in->events)
        if (event_is_recorded(event))
            print_event(p, event);
    return output_ok(p->out, err);
}

static bool printer_finish(struct sink *sink, struct error *err) {
    return output_ok(((struct printer *)sink)->out, err);
}

static void printer_close(struct sink *sink) {
    struct printer *p = (struct printer *)sink;
    describer_deinit(&p->describer);
    line_writer_deinit(&p->text);
    buffer_deinit(&p->line);
    free(p);
}

struct sink *printer_open(struct output *out, struct catalog *catalog,
                          const struct print_options *options) {
    struct printer *p = NEW(struct printer);
    p->sink = (struct sink){printer_put, printer_finish, printer_close};
    p->out = out;
    p->catalog = p->describer.catalog = catalog;
    p->options = *options;
    p->text.catalog = catalog;
    p->text.options = &p->options;
    return &p->sink;
}
