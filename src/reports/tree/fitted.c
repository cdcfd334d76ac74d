#include "reports/tree/fitted.h"

#include "base/terminal.h"
#include "reports/tree/cells.h"
#include "store/short_ids.h"

enum {
    GAP = 2,
    LEAST_NAME_WIDTH = 20, // the thread and then the id give way to keep this
    THREAD_SHARE = 5,      // a thread takes at most one in so many columns
    LEAST_WIDTH = DURATION_WIDTH + GAP + LEAST_NAME_WIDTH,
    LINES_AT_ONCE = 1024,
};

// The name comes last, and has the rest of the line.
enum heading { DURATION, RESULT, ID, THREAD, NAME, COLUMNS };

struct fitted {
    const struct store *store;
    struct tree_walk *walk;
    struct output *out;
    size_t widths[COLUMNS]; // 0 for one that is left out
    size_t name_start;
    unsigned id_digits;
    tree_lines lines;
    struct buffer cell;
};

static const char *const HEADINGS[COLUMNS] = {"duration", "result", "id", "thread", "name"};

// It lasts until the next call.
static struct text cell_of(struct fitted *f, enum heading column, uint32_t span) {
    const struct store *store = f->store;
    struct buffer *out = &f->cell;
    out->count = 0;
    if (column == DURATION)
        add_duration(out, span_get(store, SPAN_DUR, span));
    else if (column == RESULT)
        add_result(out, span_get(store, SPAN_HAS, span), span_get(store, SPAN_RESULT, span));
    else if (column == THREAD)
        add_thread(out, store, span);
    else if (column == NAME)
        escape_for_terminal(out, catalog_text(store->catalog, name_of(store, span)));
    else if (span_has_id(store, SPAN_ID, span))
        short_id_show(out, store_get_id(store, TABLE_SPANS, SPAN_ID, span), f->id_digits);
    else
        buffer_add_char(out, '-');
    return buffer_text(out);
}

// Widths.

// A column that has only dashes is left out.
static void measure(struct fitted *f) {
    id_list spans = {0};
    for (tree_walk_start(f->walk, false); tree_walk_next(f->walk, &f->lines, LINES_AT_ONCE);)
        vec_each (line, &f->lines)
            *vec_add(&spans) = line->row;
    f->id_digits = short_id_digits(f->store, &spans);
    f->widths[DURATION] = strlen(HEADINGS[DURATION]);
    vec_each (span, &spans) {
        for (enum heading c = 0; c < NAME; c++) {
            struct text cell = cell_of(f, c, *span);
            size_t width = MAX(terminal_width(cell), strlen(HEADINGS[c]));
            if (!text_is(cell, "-"))
                f->widths[c] = MAX(f->widths[c], width);
        }
    }
    vec_deinit(&spans);
}

static size_t name_start(const struct fitted *f) {
    size_t start = 0;
    for (enum heading c = 0; c < NAME; c++)
        start += f->widths[c] ? f->widths[c] + GAP : 0;
    return start;
}

static void fit(struct fitted *f, size_t width) {
    f->widths[THREAD] = MIN(f->widths[THREAD], width / THREAD_SHARE);
    for (enum heading c = THREAD; c > DURATION && name_start(f) + LEAST_NAME_WIDTH > width; c--)
        f->widths[c] = 0;
    f->name_start = name_start(f);
    f->widths[NAME] = width - f->name_start;
}

// Lines.

// Gives the columns that it has taken.
static size_t add_cut(struct buffer *out, struct text text, size_t width) {
    bool is_cut = terminal_width(text) > width;
    text = terminal_prefix(text, width - is_cut);
    buffer_add_text(out, text);
    buffer_repeat(out, '+', is_cut); // as in a grid
    return terminal_width(text) + is_cut;
}

static void add_cell(struct fitted *f, enum heading column, struct text text) {
    struct buffer *out = &f->out->bytes;
    size_t width = f->widths[column];
    if (!width)
        return;
    size_t before = column == THREAD ? 0 : width - text.size;
    buffer_repeat(out, ' ', before);
    buffer_repeat(out, ' ', width - before - add_cut(out, text, width) + GAP);
}

// It takes up to a third of the column, and gives what is left. Deeper lines state their depth.
static size_t add_indent(struct fitted *f, uint32_t depth) {
    struct buffer *out = &f->out->bytes;
    size_t start = out->count, deepest = f->widths[NAME] / 3 / INDENT;
    buffer_repeat(out, ' ', INDENT * MIN(depth, deepest));
    if (depth > deepest)
        buffer_printf(out, "[%u] ", depth);
    return f->widths[NAME] - (out->count - start);
}

static enum text_style span_style(int64_t dur, int64_t result) {
    return result ? STYLE_RED : dur < 0 ? STYLE_YELLOW : STYLE_PLAIN;
}

static enum text_style log_style(const struct store *store, uint32_t log) {
    enum log_level level = store_get(store, TABLE_LOGS, LOG_SEVERITY, log);
    return level >= LEVEL_ERROR ? STYLE_RED : level == LEVEL_WARNING ? STYLE_YELLOW : STYLE_FAINT;
}

static void end_line(struct fitted *f) {
    output_style(f->out, STYLE_PLAIN);
    buffer_add_char(&f->out->bytes, '\n');
    output_drain(f->out);
}

static void show_header(struct fitted *f) {
    output_style(f->out, STYLE_BOLD);
    for (enum heading c = 0; c < NAME; c++)
        add_cell(f, c, text_of(HEADINGS[c]));
    buffer_add_string(&f->out->bytes, HEADINGS[NAME]);
    end_line(f);
}

static void show_span(struct fitted *f, struct tree_line line) {
    output_style(f->out, span_style(span_get(f->store, SPAN_DUR, line.row),
                                    span_get(f->store, SPAN_RESULT, line.row)));
    for (enum heading c = 0; c < NAME; c++)
        add_cell(f, c, cell_of(f, c, line.row));
    size_t room = add_indent(f, line.depth);
    add_cut(&f->out->bytes, cell_of(f, NAME, line.row), room);
    end_line(f);
}

// It ends after a space, if there is one in its second half.
static struct text first_line(struct text text, size_t width) {
    struct text line = terminal_prefix(text, width);
    const char *space = line.size < text.size ? memrchr(line.at, ' ', line.size) : NULL;
    return space && space >= line.at + line.size / 2 ? (struct text){line.at, space + 1 - line.at}
                                                     : line;
}

static void show_log(struct fitted *f, struct tree_line line) {
    f->cell.count = 0;
    add_log(&f->cell, f->store, line.row);
    for (struct text rest = buffer_text(&f->cell); rest.size;) {
        output_style(f->out, log_style(f->store, line.row));
        buffer_repeat(&f->out->bytes, ' ', f->name_start);
        struct text part = first_line(rest, add_indent(f, line.depth));
        buffer_add_text(&f->out->bytes, part);
        rest = text_skip(rest, part.size);
        end_line(f);
    }
}

static void fitted_deinit(struct fitted *f) {
    vec_deinit(&f->lines);
    buffer_deinit(&f->cell);
}

bool show_fitted(struct tree_walk *walk, size_t width, struct output *out, struct error *err) {
    SCOPED(fitted_deinit) struct fitted f = {walk->store, walk, out};
    measure(&f);
    fit(&f, MAX(width, LEAST_WIDTH));
    show_header(&f);
    tree_walk_start(walk, true);
    while (output_ok(out, err) && tree_walk_next(walk, &f.lines, LINES_AT_ONCE))
        vec_each (line, &f.lines)
            (line->is_log ? show_log : show_span)(&f, *line);
    return !err->failed;
}
