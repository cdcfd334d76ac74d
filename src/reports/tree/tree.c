// The layout for a file or a pipe. The tree is walked twice, first for the widths of its columns.
// Each time its lines are cut into pages for workers, which only read the store and the catalog.
#include "reports/tree/tree.h"

#include "base/pieces.h"
#include "model/ids.h"
#include "reports/tree/cells.h"
#include "reports/tree/fitted.h"

enum {
    MAX_INDENTED_DEPTH = 40, // deeper lines give their depth as a number
    MAX_NAME_WIDTH = 60,
    RESULT_WIDTH = 6,
    CELL_ROOM = 48, // for a gap and the widest id
    PAGE_LINES = 2048,
};
#define PAGE_TEXT (512 * KIB) // long messages make a page take several goes

static const enum span_column ID_COLUMNS[] = {SPAN_ROOT_ID, SPAN_PARENT_ID, SPAN_ID};

struct widths {
    size_t name, ids[COUNT_OF(ID_COLUMNS)]; // the ids are left out if theirs are 0
};

struct layout {
    const struct store *store;
    uint8_t *name_widths; // by string, for the names of classes; at most MAX_NAME_WIDTH
    struct widths widths;
};

struct tree {
    struct tree_walk walk;
    struct layout layout;
};

struct page {
    struct layout layout;
    tree_lines lines;
    size_t done; // of them
    struct buffer text;
};

// Widths.

static uint8_t *measure_names(const struct catalog *catalog) {
    uint8_t *widths = allocate_zeroed(catalog->strings.texts.count + 1);
    SCOPED(buffer_deinit) struct buffer text = {0};
    vec_each (class, &catalog->classes) {
        if (widths[class->name])
            continue;
        text.count = 0;
        escape_for_terminal(&text, catalog_text(catalog, class->name));
        size_t width = terminal_width(buffer_text(&text));
        widths[class->name] = MIN(width, MAX_NAME_WIDTH);
    }
    return widths;
}

static size_t name_width(const struct layout *layout, struct tree_line line, uint32_t name) {
    return MIN(INDENT * (size_t)line.depth + layout->name_widths[name], MAX_NAME_WIDTH);
}

static void widen_for_id(struct page *page, size_t column, struct trace_id id) {
    size_t *width = &page->layout.widths.ids[column];
    page->text.count = 0;
    trace_id_show(&page->text, id);
    *width = MAX(*width, MAX(page->text.count, strlen("parent")));
}

// The widest id is one of 128 bits, or else the least or the greatest.
static void measure_ids(struct page *page, size_t column) {
    const struct store *store = page->layout.store;
    int64_t least = 0, greatest = 0, has = 0;
    uint64_t high = 0;
    vec_each (line, &page->lines) {
        struct trace_id id = store_get_id(store, TABLE_SPANS, ID_COLUMNS[column], line->row);
        least = MIN(least, (int64_t)id.low);
        greatest = MAX(greatest, (int64_t)id.low);
        high |= id.high;
        has |= span_get(store, SPAN_HAS, line->row);
    }
    if (has & SPAN_HAS_IDS) {
        widen_for_id(page, column, (struct trace_id){least, high});
        widen_for_id(page, column, (struct trace_id){greatest, high});
    }
}

static void measure_page(void *page_) {
    struct page *page = page_;
    const struct store *store = page->layout.store;
    size_t widest = 0;
    vec_each (line, &page->lines) {
        size_t width = name_width(&page->layout, *line, name_of(store, line->row));
        widest = MAX(widest, width);
    }
    page->layout.widths.name = widest;
    bool may_have_ids = store->tables[TABLE_SPANS].columns[SPAN_HAS].max;
    for (size_t i = 0; may_have_ids && i < COUNT_OF(ID_COLUMNS); i++)
        measure_ids(page, i);
}

// Cells.

// Gives the start of a cell that is aligned to the right, for close_cell.
static ALWAYS_INLINE size_t open_cell(struct buffer *out) {
    buffer_add_string(out, "  ");
    return out->count;
}

// The cell has ASCII. Copies of a fixed size are the quickest.
static ALWAYS_INLINE void close_cell(struct buffer *out, size_t start, size_t width) {
    size_t size = out->count - start;
    if (size >= width)
        return;
    char *at = buffer_room(out, 2 * (size_t)CELL_ROOM) - size, cell[CELL_ROOM];
    memcpy(cell, at, CELL_ROOM);
    memset(at, ' ', CELL_ROOM);
    memcpy(at + width - size, cell, CELL_ROOM);
    out->count = start + width;
}

static ALWAYS_INLINE void add_spaces(struct buffer *out, size_t count) {
    enum { MAX_SPACES = INDENT * MAX_INDENTED_DEPTH };
    static_assert((int)MAX_NAME_WIDTH <= MAX_SPACES, "they also pad names");
    memset(buffer_room(out, MAX_SPACES), ' ', MAX_SPACES);
    out->count += count;
}

static ALWAYS_INLINE void add_indent(struct buffer *out, uint32_t depth) {
    add_spaces(out, INDENT * (size_t)MIN(depth, MAX_INDENTED_DEPTH));
    if (unlikely(depth > MAX_INDENTED_DEPTH)) {
        buffer_add_char(out, '[');
        buffer_add_uint(out, depth);
        buffer_add_string(out, "] ");
    }
}

static ALWAYS_INLINE void add_id(struct page *page, uint32_t span, size_t number, int64_t has) {
    enum span_column column = ID_COLUMNS[number];
    struct buffer *out = &page->text;
    struct trace_id id = store_get_id(page->layout.store, TABLE_SPANS, column, span);
    size_t cell = open_cell(out);
    if (!(has & span_id_flag(column)))
        buffer_add_char(out, '-');
    else
        trace_id_show(out, id);
    close_cell(out, cell, page->layout.widths.ids[number]);
}

// Lines.

static void show_span(struct page *page, struct tree_line line) {
    const struct layout *layout = &page->layout;
    const struct store *store = layout->store;
    struct buffer *out = &page->text;
    uint32_t span = line.row, name = name_of(store, span);
    int64_t dur = span_get(store, SPAN_DUR, span), result = span_get(store, SPAN_RESULT, span),
            has = span_get(store, SPAN_HAS, span);
    add_indent(out, line.depth);
    escape_for_terminal(out, catalog_text(store->catalog, name));
    add_spaces(out, layout->widths.name - name_width(layout, line, name));
    for (size_t i = 0; i < COUNT_OF(ID_COLUMNS) && *layout->widths.ids; i++)
        add_id(page, span, i, has);

    size_t cell = open_cell(out);
    add_duration(out, dur);
    close_cell(out, cell, DURATION_WIDTH);

    cell = open_cell(out);
    add_result(out, has, result);
    close_cell(out, cell, RESULT_WIDTH);
    buffer_add_string(out, "  ");
    add_thread(out, store, span);
}

static void show_log(struct page *page, struct tree_line line) {
    const struct store *store = page->layout.store;
    add_indent(&page->text, line.depth);
    add_log(&page->text, store, line.row);
}

static void show_page(void *page_) {
    struct page *page = page_;
    while (page->done < page->lines.count && page->text.count < PAGE_TEXT) {
        struct tree_line line = page->lines.at[page->done++];
        (line.is_log ? show_log : show_span)(page, line);
        buffer_add_char(&page->text, '\n');
    }
}

static void show_header(struct output *out, struct widths widths) {
    buffer_printf(&out->bytes, "%-*s", (int)widths.name, "name");
    if (*widths.ids)
        buffer_printf(&out->bytes, "  %*s  %*s  %*s", (int)widths.ids[0], "root",
                      (int)widths.ids[1], "parent", (int)widths.ids[2], "id");
    buffer_printf(&out->bytes, "  %*s  %*s  thread", DURATION_WIDTH, "duration", RESULT_WIDTH,
                  "result");
    buffer_add_char(&out->bytes, '\n');
}

// The two walks.

static bool cut_page(void *tree, void *page_) {
    struct tree *t = tree;
    struct page *page = page_;
    page->layout = t->layout;
    page->done = 0;
    return tree_walk_next(&t->walk, &page->lines, PAGE_LINES);
}

static void page_deinit(void *page_) {
    struct page *page = page_;
    vec_deinit(&page->lines);
    buffer_deinit(&page->text);
}

static void measure(struct tree *t) {
    static const struct piece_steps STEPS = {sizeof(struct page), cut_page, measure_page,
                                             page_deinit};
    SCOPED(pieces_deinit) struct pieces pages = {&STEPS, t};
    struct widths *widths = &t->layout.widths;
    tree_walk_start(&t->walk, false);
    for (const struct page *page; (page = pieces_next(&pages));) {
        widths->name = MAX(widths->name, page->layout.widths.name);
        for (size_t i = 0; i < COUNT_OF(ID_COLUMNS); i++)
            widths->ids[i] = MAX(widths->ids[i], page->layout.widths.ids[i]);
    }
}

static bool show(struct tree *t, struct output *out, struct error *err) {
    static const struct piece_steps STEPS = {sizeof(struct page), cut_page, show_page, page_deinit};
    SCOPED(pieces_deinit) struct pieces pages = {&STEPS, t};
    show_header(out, t->layout.widths);
    tree_walk_start(&t->walk, true);
    for (struct page *page; output_ok(out, err) && (page = pieces_next(&pages));)
        for (; page->text.count; show_page(page))
            output_take(out, &page->text);
    return !err->failed;
}

static void tree_deinit(struct tree *t) {
    tree_walk_deinit(&t->walk);
    free(t->layout.name_widths);
}

bool report_tree(struct store *store, struct tree_part part, size_t width, struct output *out,
                 struct error *err) {
    SCOPED(tree_deinit) struct tree t = {.layout = {store, .widths = {strlen("name")}}};
    if (!tree_walk_init(&t.walk, store, part, err))
        return false;
    if (width)
        return show_fitted(&t.walk, width, out, err);
    t.layout.name_widths = measure_names(store->catalog);
    measure(&t);
    return show(&t, out, err);
}
