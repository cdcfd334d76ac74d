// Events are gathered in pages. When all are full, workers format them while the pipeline waits, so
// the catalog stands still. That depends only on the events, and not on the number of jobs.
#include "reports/print.h"

#include "base/escape.h"
#include "base/workers.h"
#include "formats/json_values.h"
#include "model/sweep.h"
#include "reports/loss_lines.h"
#include "reports/properties.h"
#include "reports/text_line.h"

enum { PAGES = 16, PAGE_EVENTS = 1024 };
// Deep stacks make much text of a few events, so a page may be formatted in several goes.
#define PAGE_TEXT (512 * KIB)

struct page {
    struct batch events;
    size_t done; // of them
    struct line_writer writer;
    struct buffer text, line;
    struct property_scratch scratch;
    char gap[128]; // keeps the next page, and so another thread, off these cache lines
};

struct printer {
    struct sink sink;
    struct output *out;
    struct catalog *catalog;
    struct print_options options;
    struct describer describer;
    struct line_writer writer; // as it will be after the gathered events
    struct page pages[PAGES];
    size_t page_count; // that have events
    struct loss_queue losses;
    int64_t last_ts; // of the gathered events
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

static void print_json(const struct printer *p, struct page *page, const struct event *event,
                       struct buffer *out) {
    buffer_add_string(out, "{\"ts\":");
    if (unlikely(event_is_sum(event)))
        buffer_add_string(out, "null");
    else
        buffer_add_int(out, event->ts);
    buffer_add_string(out, ",\"name\":");
    escape_json_string(out, event_display_name(p->catalog, event));
    properties_format(out, AS_JSON, &p->describer, event, &page->scratch);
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

static void print_text(const struct printer *p, struct page *page, const struct event *event,
                       struct buffer *out) {
    if (line_is_raw(p->catalog, event))
        return line_add_raw_event(out, &page->writer, event);
    if (likely(!event_is_sum(event)))
        line_add_time(out, &page->writer, event);
    escape_for_terminal(out, event_display_name(p->catalog, event));
    buffer_add_string(out, ": ");
    size_t start = out->count;
    properties_format(out, AS_TEXT, &p->describer, event, &page->scratch);
    out->at[start] = '{';
    buffer_add_string(out, " }");
    struct event_parts parts = parts_of(p->catalog, event);
    if (parts.header) {
        buffer_add_string(out, ", ");
        line_add_struct(out, &page->writer, (const struct detail *)parts.header->data,
                        parts.header->size);
    }
    if (parts.has_payload) {
        buffer_add_string(out, ", ");
        line_add_struct(out, &page->writer, event->details, event->details_size);
    }
}

static void print_event(const struct printer *p, struct page *page, const struct event *event) {
    if (p->options.as_json) {
        print_json(p, page, event, &page->text);
    } else if (p->out->is_terminal) { // babeltrace2's escapes let some control characters through
        page->line.count = 0;
        print_text(p, page, event, &page->line);
        escape_for_terminal(&page->text, buffer_text(&page->line));
    } else {
        print_text(p, page, event, &page->text);
    }
    buffer_add_char(&page->text, '\n');
}

// Pages.

static void format_page(void *printer, size_t number) {
    struct printer *p = printer;
    struct page *page = &p->pages[number];
    while (page->done < page->events.events.count && page->text.count < PAGE_TEXT)
        print_event(p, page, &page->events.events.at[page->done++]);
}

static void write_pages(struct printer *p) {
    if (p->page_count > 1)
        parallel_for(p->page_count, format_page, p);
    for (size_t number = 0; number < p->page_count; number++) {
        struct page *page = &p->pages[number];
        do {
            output_take(p->out, &page->text);
            format_page(p, number);
        } while (page->text.count);
    }
    p->page_count = 0;
}

static bool is_full(const struct page *page) {
    return page->events.events.count == PAGE_EVENTS || page->events.details.count >= PAGE_TEXT / 4;
}

static struct page *start_page(struct printer *p) {
    if (p->page_count == PAGES)
        write_pages(p);
    struct page *page = &p->pages[p->page_count++];
    batch_clear(&page->events);
    page->done = 0;
    page->writer = p->writer;
    return page;
}

// A reader that makes switches and wakeups gives the kernel's events too. One line tells of both.
static bool is_shown_otherwise(const struct catalog *catalog, const struct event *event) {
    if (likely(event->kind != EVENT_INSTANT || !(event->subtype & RAW_IS_MODELLED)))
        return false;
    const struct event_class *class = &catalog->classes.at[event->class];
    return class->is_kernel && !catalog->sources.at[class->source].has_kernel_instants;
}

// Losses.

// `next_ts` is that of the event after it.
static NOINLINE void show_loss(struct printer *p, int64_t next_ts) {
    SCOPED(buffer_deinit) struct buffer line = {0};
    SCOPED(buffer_deinit) struct buffer text = {0};
    bool as_json = p->options.as_json && p->options.lists_losses;
    loss_queue_show(&p->losses, &line, &p->writer, (struct time_range){p->last_ts, next_ts},
                    as_json);
    write_pages(p);
    if (!p->options.lists_losses) {
        output_flush(p->out);
        return p->options.tell_loss(buffer_string(&line));
    }
    (as_json ? buffer_add_text : escape_for_terminal)(&text, buffer_text(&line));
    buffer_add_char(&text, '\n');
    output_take(p->out, &text);
}

// The sink.

// Takes what the catalog has learnt.
static void catch_up(struct printer *p) {
    if (p->options.lists_losses || p->options.tell_loss)
        loss_queue_take(&p->losses, p->catalog,
                        p->options.range ? *p->options.range
                                         : (struct time_range){INT64_MIN, INT64_MAX});
    const struct source *anchor =
        p->writer.clock.has_previous ? NULL : catalog_wall_clock_source(p->catalog);
    if (anchor) {
        write_pages(p);
        p->writer.clock.wall_offset = subtract_clamped(anchor->wall_time, anchor->moment);
    }
}

static bool printer_put(struct sink *sink, const struct batch *in, struct error *err) {
    struct printer *p = (struct printer *)sink;
    catch_up(p);
    int64_t loss_ts = loss_queue_time(&p->losses);
    struct page *page = p->page_count ? &p->pages[p->page_count - 1] : NULL;
    vec_each (event, &in->events) {
        if (!event_is_recorded(event) || is_shown_otherwise(p->catalog, event))
            continue;
        for (; unlikely(loss_ts < event->ts); loss_ts = loss_queue_time(&p->losses)) {
            show_loss(p, event->ts);
            page = NULL;
        }
        p->last_ts = event->ts;
        if (unlikely(!page || is_full(page)))
            page = start_page(p);
        batch_copy(&page->events, event);
        describer_prepare(&p->describer, event);
        line_pass_over(&p->writer, event);
    }
    return output_ok(p->out, err);
}

static bool printer_finish(struct sink *sink, struct error *err) {
    struct printer *p = (struct printer *)sink;
    catch_up(p);
    while (loss_queue_size(&p->losses))
        show_loss(p, INT64_MAX);
    write_pages(p);
    return output_ok(p->out, err);
}

// Events may still be on their way to a loss's place. But a filter may also let none through.
static bool printer_flush(struct sink *sink, struct error *err) {
    enum { MOST_WAITING = 1000 };
    struct printer *p = (struct printer *)sink;
    if (p->last_ts != INT64_MIN || p->catalog->diagnostics.lost_ranges.count > MOST_WAITING)
        catch_up(p);
    while (loss_queue_size(&p->losses) >
           (loss_queue_time(&p->losses) > p->last_ts ? MOST_WAITING : 0))
        show_loss(p, INT64_MAX);
    write_pages(p);
    output_flush(p->out);
    return output_ok(p->out, err);
}

static void hold_nothing(void *printer, struct marks *marks) {
    (void)marks;
    struct printer *p = printer;
    write_pages(p);
    describer_forget_stacks(&p->describer);
}

static void printer_close(struct sink *sink) {
    struct printer *p = (struct printer *)sink;
    catalog_remove_keeper(p->catalog, p);
    for (struct page *page = p->pages; page < p->pages + PAGES; page++) {
        batch_deinit(&page->events);
        buffer_deinit(&page->text);
        buffer_deinit(&page->line);
        buffer_deinit(&page->scratch.text);
    }
    describer_deinit(&p->describer);
    loss_queue_deinit(&p->losses);
    free(p);
}

struct sink *printer_open(struct output *out, struct catalog *catalog,
                          const struct print_options *options) {
    struct printer *p = NEW(struct printer);
    p->sink = (struct sink){printer_put, printer_finish, printer_close, printer_flush};
    p->out = out;
    p->last_ts = INT64_MIN;
    p->catalog = p->describer.catalog = catalog;
    p->options = *options;
    p->writer = (struct line_writer){catalog, &p->options};
    catalog_add_keeper(catalog, (struct keeper){p, hold_nothing});
    return &p->sink;
}
