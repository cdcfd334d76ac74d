#include "formats/ftrace/tracing_data.h"

#include "formats/ftrace/print_format.h"

struct text tracing_string(struct tracing_cursor *c) {
    struct text string = cursor_take(&c->bytes, strnlen(c->bytes.at, cursor_left(&c->bytes)));
    cursor_take(&c->bytes, 1);
    return string;
}

void tracing_take_head(struct tracing_data *data, struct tracing_cursor *c) {
    if (!text_is(cursor_take(&c->bytes, strlen(TRACING_MAGIC)), TRACING_MAGIC))
        cursor_fail(&c->bytes);
    data->version = tracing_string(c);
    data->abi.is_big_endian = c->is_big_endian = tracing_number(c, 1);
    data->abi.long_size = tracing_number(c, 1) == 4 ? 4 : 8;
    data->page_size = tracing_number(c, 4);
}

// The head has the size of the recorder's `long`. A page's `commit` has that of the kernel's.
void tracing_take_layouts(struct tracing_data *data, struct tracing_cursor *c) {
    tracing_string(c);
    for (struct text page = tracing_sized(c, 8); page.size;) {
        struct text line = text_take_line(&page);
        if (memmem(line.at, line.size, " commit;", strlen(" commit;")))
            data->abi.long_size = memmem(line.at, line.size, "size:4;", strlen("size:4;")) ? 4 : 8;
    }
    tracing_string(c);
    tracing_sized(c, 8); // an event's header, which has not changed since 2.6.31
}

static void take_system(struct tracing_data *data, struct tracing_cursor *c, struct text system) {
    for (uint32_t left = tracing_number(c, 4); left > 0; left--) {
        struct text format = tracing_sized(c, 8);
        if (c->bytes.overrun)
            return;
        if (format.size)
            *vec_add(&data->formats) = format_text_of(system, format);
    }
}

void tracing_take_own_formats(struct tracing_data *data, struct tracing_cursor *c) {
    take_system(data, c, text_of("ftrace"));
}

void tracing_take_systems(struct tracing_data *data, struct tracing_cursor *c) {
    for (uint32_t left = tracing_number(c, 4); left > 0 && !c->bytes.overrun; left--)
        take_system(data, c, tracing_string(c));
}
