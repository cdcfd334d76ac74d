#include "reports/tree.h"

#include "base/escape.h"
#include "model/names.h"
#include "store/spans.h"

enum {
    INDENT = 2,
    MAX_INDENTED_DEPTH = 40, // deeper lines give their depth as a number
    MAX_NAME_WIDTH = 60,
    DURATION_WIDTH = 10,
    RESULT_WIDTH = 6,
};

enum mark { MARK_NONE, MARK_ON_THE_WAY, MARK_WANTED };

// What is still to be shown under one span.
struct level {
    struct row_list spans, logs;
    bool is_wanted;
};

struct tree {
    struct store *store;
    struct output *out;
    struct index children, logs;
    struct scratch marks; // by span, if an id was given
    VEC(struct level) levels;
    struct buffer cell;
    // The tree is walked twice, first for the widths of its columns.
    bool is_measuring;
    size_t name_width, id_width;
};

static int64_t cause_of(const void *store, uint32_t span) {
    return span_cause(store, span);
}

static int64_t span_of(const void *store, uint32_t log) {
    return log_span(store, log);
}

static int64_t log_time(const struct store *store, uint32_t log) {
    return store_get(store, TABLE_LOGS, LOG_TS, log);
}

static int spans_by_time(const void *store, uint32_t a, uint32_t b) {
    return COMPARE(span_get(store, SPAN_TS, a), span_get(store, SPAN_TS, b));
}

static int logs_by_time(const void *store, uint32_t a, uint32_t b) {
    return COMPARE(log_time(store, a), log_time(store, b));
}

// Writes `cell` and empties it. A column of no width is left out.
static void put_cell(struct tree *t, size_t width, bool is_number) {
    size_t used = terminal_width(buffer_text(&t->cell)), padding = width - MIN(used, width);
    if (width) {
        buffer_repeat(&t->out->bytes, ' ', is_number ? 2 + padding : 0);
        buffer_add_text(&t->out->bytes, buffer_text(&t->cell));
        buffer_repeat(&t->out->bytes, ' ', is_number ? 0 : padding);
    }
    t->cell.count = 0;
}

static void add_indent(const struct tree *t, struct buffer *out) {
    size_t depth = t->levels.count - 1;
    buffer_repeat(out, ' ', INDENT * MIN(depth, MAX_INDENTED_DEPTH));
    if (depth > MAX_INDENTED_DEPTH)
        buffer_printf(out, "[%zu] ", depth);
}

static void add_id(struct tree *t, uint32_t span, enum span_column column) {
    struct trace_id id = store_get_id(t->store, TABLE_SPANS, column, span);
    if (span_has_id(t->store, column, span))
        trace_id_format(&t->cell, id);
    else
        buffer_add_char(&t->cell, '-');
}

static const enum span_column ID_COLUMNS[] = {SPAN_ROOT_ID, SPAN_PARENT_ID, SPAN_ID};

static void measure(struct tree *t, uint32_t span) {
    size_t width = terminal_width(buffer_text(&t->cell));
    t->name_width = MAX(t->name_width, MIN(width, MAX_NAME_WIDTH));
    for (size_t i = 0;
         i < COUNT_OF(ID_COLUMNS) && span_get(t->store, SPAN_HAS, span) & SPAN_HAS_IDS; i++) {
        t->cell.count = 0;
        add_id(t, span, ID_COLUMNS[i]);
        t->id_width = MAX(t->id_width, MAX(t->cell.count, strlen("parent")));
    }
    t->cell.count = 0;
}

static void put_thread(struct tree *t, uint32_t span) {
    const struct catalog *catalog = t->store->catalog;
    const struct track *track = &catalog->tracks.at[span_get(t->store, SPAN_TRACK, span)];
    uint32_t id = track->thread ? track->thread : span_get(t->store, SPAN_THREAD, span);
    const struct thread *thread = &catalog->threads.at[id];
    buffer_add_string(&t->out->bytes, "  ");
    if (!id)
        return buffer_add_char(&t->out->bytes, '-');
    buffer_add_int(&t->out->bytes, thread->tid);
    buffer_repeat(&t->out->bytes, ' ', thread->name != 0);
    escape_for_terminal(&t->out->bytes, catalog_text(catalog, thread->name));
}

static void show_span(struct tree *t, uint32_t span) {
    const struct catalog *catalog = t->store->catalog;
    add_indent(t, &t->cell);
    escape_for_terminal(
        &t->cell,
        catalog_text(catalog, catalog->classes.at[span_get(t->store, SPAN_CLASS, span)].name));
    if (t->is_measuring)
        return measure(t, span);
    int64_t dur = span_get(t->store, SPAN_DUR, span),
            result = span_get(t->store, SPAN_RESULT, span);
    output_style(t->out, result ? STYLE_RED : dur < 0 ? STYLE_YELLOW : STYLE_PLAIN);
    put_cell(t, t->name_width, false);
    for (size_t i = 0; i < COUNT_OF(ID_COLUMNS); i++) {
        add_id(t, span, ID_COLUMNS[i]);
        put_cell(t, t->id_width, true);
    }
    if (dur < 0)
        buffer_add_string(&t->cell, "unfinished");
    else
        buffer_add_duration(&t->cell, dur);
    put_cell(t, DURATION_WIDTH, true);
    if (span_get(t->store, SPAN_HAS, span) & SPAN_HAS_RESULT)
        buffer_add_int(&t->cell, result);
    else
        buffer_add_char(&t->cell, '-');
    put_cell(t, RESULT_WIDTH, true);
    put_thread(t, span);
    output_style(t->out, STYLE_PLAIN);
    buffer_add_char(&t->out->bytes, '\n');
}

static void show_log(struct tree *t, uint32_t log) {
    enum log_level level = store_get(t->store, TABLE_LOGS, LOG_SEVERITY, log);
    struct buffer *out = &t->out->bytes;
    add_indent(t, out);
    output_style(t->out, level >= LEVEL_ERROR     ? STYLE_RED
                         : level == LEVEL_WARNING ? STYLE_YELLOW
                                                  : STYLE_FAINT);
    buffer_printf(out, "[%s] ", level ? log_level_name(level) : "log");
    escape_for_terminal(out, store_text(t->store, store_get(t->store, TABLE_LOGS, LOG_TEXT, log)));
    output_style(t->out, STYLE_PLAIN);
    buffer_add_char(out, '\n');
}

static void show_header(struct tree *t) {
    const struct {
        const char *name;
        size_t width;
    } columns[] = {{"name", t->name_width}, {"root", t->id_width},        {"parent", t->id_width},
                   {"id", t->id_width},     {"duration", DURATION_WIDTH}, {"result", RESULT_WIDTH}};
    output_style(t->out, STYLE_BOLD);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        buffer_add_string(&t->cell, columns[i].name);
        put_cell(t, columns[i].width, i > 0);
    }
    buffer_add_string(&t->out->bytes, "  thread");
    output_style(t->out, STYLE_PLAIN);
    buffer_add_char(&t->out->bytes, '\n');
}

static void descend(struct tree *t, uint32_t span, bool is_wanted) {
    *vec_add(&t->levels) = (struct level){index_find(&t->children, span, span),
                                          index_find(&t->logs, span, span), is_wanted};
}

static void step(struct tree *t, struct level *level) {
    bool has_span = level->spans.at < level->spans.end;
    bool has_log = level->logs.at < level->logs.end && level->is_wanted && !t->is_measuring;
    if (has_log && (!has_span || log_time(t->store, *level->logs.at) <=
                                     span_get(t->store, SPAN_TS, *level->spans.at)))
        return show_log(t, *level->logs.at++);
    if (!has_span) {
        t->levels.count--;
        return;
    }
    uint32_t span = *level->spans.at++;
    enum mark mark = level->is_wanted ? MARK_WANTED : ((const uint8_t *)t->marks.at)[span];
    if (mark == MARK_NONE)
        return;
    show_span(t, span);
    descend(t, span, mark == MARK_WANTED);
}

static bool walk(struct tree *t, struct error *err) {
    descend(t, 0, !t->marks.at);
    while (t->levels.count && output_ok(t->out, err)) {
        step(t, vec_last(&t->levels));
        output_drain(t->out);
    }
    return !err->failed;
}

static bool has_id(const struct store *store, uint32_t span, struct trace_id id) {
    bool is_root = trace_id_is_set(id) &&
                   trace_id_equal(store_get_id(store, TABLE_SPANS, SPAN_ROOT_ID, span), id);
    return is_root || (span_has_id(store, SPAN_ID, span) &&
                       trace_id_equal(store_get_id(store, TABLE_SPANS, SPAN_ID, span), id));
}

static bool mark_wanted(struct tree *t, struct trace_id id, struct error *err) {
    uint32_t rows = t->store->tables[TABLE_SPANS].rows;
    if (!scratch_init(&t->marks, rows + (size_t)1, err))
        return false;
    uint8_t *marks = t->marks.at;
    bool found = false;
    for (uint32_t span = 1; span <= rows; span++) {
        if (!has_id(t->store, span, id))
            continue;
        found = true;
        marks[span] = MARK_WANTED;
        for (uint32_t up = span; (up = span_cause(t->store, up)) && !marks[up];)
            marks[up] = MARK_ON_THE_WAY;
    }
    if (!found)
        trace_id_format(&t->cell, id);
    return found || fail(err, "no span has the id %s", buffer_string(&t->cell));
}

static void tree_deinit(struct tree *t) {
    index_deinit(&t->children);
    index_deinit(&t->logs);
    scratch_deinit(&t->marks);
    vec_deinit(&t->levels);
    buffer_deinit(&t->cell);
}

bool report_tree(struct store *store, const struct trace_id *id, struct output *out,
                 struct error *err) {
    SCOPED(tree_deinit)
    struct tree t = {store, out, .is_measuring = true, .name_width = strlen("name")};
    struct index_order by_cause = {cause_of, spans_by_time, store},
                       by_span = {span_of, logs_by_time, store};
    if (!store_link_spans(store, err) || (id && !mark_wanted(&t, *id, err)) ||
        !index_build(&t.children, by_cause, store->tables[TABLE_SPANS].rows, err) ||
        !index_build(&t.logs, by_span, store->tables[TABLE_LOGS].rows, err) || !walk(&t, err))
        return false;
    t.is_measuring = false;
    show_header(&t);
    return walk(&t, err);
}
