#include "base/grid.h"

#include <math.h>

#include "base/escape.h"
#include "base/terminal.h"

enum {
    ROWS_FOR_WIDTHS = 1000,
    MAX_WIDTH = 100, // a longer cell pushes only its own row aside
    GAP = 2,
};

struct grid_column {
    char *name;
    size_t width;
    bool has_text;
};

struct held_cell {
    size_t end;
};

char *unique_column_name(const char *name, bool (*is_taken)(const void *table, const char *name),
                         const void *table) {
    char *unique = format_string("%s", name);
    for (unsigned n = 1; is_taken(table, unique); n++) {
        free(unique);
        unique = format_string("%s:%u", name, n);
    }
    return unique;
}

static bool has_column(const void *grid_, const char *name) {
    const struct grid *grid = grid_;
    vec_each (column, &grid->columns)
        if (strcmp(column->name, name) == 0)
            return true;
    return false;
}

// A JSON object cannot have one key twice.
void grid_add_column(struct grid *grid, const char *name) {
    char *unique = grid->style == GRID_JSON ? unique_column_name(name, has_column, grid)
                                            : format_string("%s", name);
    *vec_add(&grid->columns) = (struct grid_column){.name = unique};
}

// Text, for people.

static void write_padded(struct grid *grid, size_t number, struct text cell) {
    const struct grid_column *column = &grid->columns.at[number];
    struct buffer *out = &grid->output->bytes;
    size_t padding = column->width - MIN(terminal_width(cell), column->width);
    buffer_repeat(out, ' ', (number ? GAP : 0) + (column->has_text ? 0 : padding));
    buffer_add_text(out, cell);
    if (column == vec_last(&grid->columns))
        buffer_add_char(out, '\n');
    else if (column->has_text)
        buffer_repeat(out, ' ', padding);
}

static void widen(struct grid_column *column, struct text cell) {
    size_t width = terminal_width(cell);
    column->width = MAX(column->width, MIN(width, MAX_WIDTH));
}

static void write_held(struct grid *grid) {
    SCOPED(buffer_deinit) struct buffer name = {0};
    if (grid->tables)
        buffer_add_char(&grid->output->bytes, '\n');
    output_style(grid->output, STYLE_BOLD);
    vec_each (column, &grid->columns) {
        name.count = 0;
        escape_for_terminal(&name, text_of(column->name));
        widen(column, buffer_text(&name));
        write_padded(grid, column - grid->columns.at, buffer_text(&name));
    }
    output_style(grid->output, STYLE_PLAIN);
    for (size_t i = 0, start = 0; i < grid->held.count; start = grid->held.at[i++].end)
        write_padded(
            grid, i % grid->columns.count,
            (struct text){buffer_text(&grid->held_text).at + start, grid->held.at[i].end - start});
    grid->held.count = grid->held_text.count = 0;
    grid->has_widths = true;
}

static void put_for_people(struct grid *grid, bool is_text) {
    if (!grid->has_widths && grid->rows == ROWS_FOR_WIDTHS)
        write_held(grid);
    if (grid->has_widths)
        return write_padded(grid, grid->column, buffer_text(&grid->cell));
    struct grid_column *column = &grid->columns.at[grid->column];
    widen(column, buffer_text(&grid->cell));
    column->has_text |= is_text;
    buffer_add_text(&grid->held_text, buffer_text(&grid->cell));
    vec_add(&grid->held)->end = grid->held_text.count;
}

// CSV and JSON.

static void add_csv_text(const struct grid *grid, struct buffer *out, struct text text) {
    bool is_formula = grid->style == GRID_EXCEL && looks_like_formula(text);
    if (!is_formula && !grid->output->is_terminal)
        return escape_csv_field(out, text);
    SCOPED(buffer_deinit) struct buffer safe = {0};
    buffer_repeat(&safe, '\'', is_formula);
    (grid->output->is_terminal ? escape_for_terminal : buffer_add_text)(&safe, text);
    escape_csv_field(out, buffer_text(&safe));
}

static void write_csv_header(struct grid *grid) {
    struct buffer *out = &grid->output->bytes;
    if (grid->tables)
        buffer_add_string(out, "\r\n");
    else if (grid->style == GRID_EXCEL)
        buffer_add_string(out, UTF8_BYTE_ORDER_MARK);
    vec_each (column, &grid->columns) {
        add_csv_text(grid, out, text_of(column->name));
        buffer_add_string(out, column == vec_last(&grid->columns) ? "\r\n" : ",");
    }
}

static void put_csv(struct grid *grid) {
    struct buffer *out = &grid->output->bytes;
    if (grid->rows == 0 && grid->column == 0)
        write_csv_header(grid);
    buffer_add_text(out, buffer_text(&grid->cell));
    if (grid->columns.count == 1 && grid->cell.count == 0)
        buffer_add_string(out, "\"\""); // readers pass over an empty line
    buffer_add_string(out, grid->column + 1 == grid->columns.count ? "\r\n" : ",");
}

static void put_json(struct grid *grid) {
    struct buffer *out = &grid->output->bytes;
    buffer_add_string(out, grid->column ? ", " : grid->rows ? ",\n{" : "[\n{");
    escape_json_string(out, text_of(grid->columns.at[grid->column].name));
    buffer_add_string(out, ": ");
    buffer_add_text(out, buffer_text(&grid->cell));
    buffer_repeat(out, '}', grid->column + 1 == grid->columns.count);
}

// Writes `cell`, which is in the grid's style already.
static void put(struct grid *grid, bool is_text) {
    if (grid->style == GRID_TEXT)
        put_for_people(grid, is_text);
    else if (grid->style == GRID_JSON)
        put_json(grid);
    else
        put_csv(grid);
    grid->cell.count = 0;
    if (++grid->column < grid->columns.count)
        return;
    grid->column = 0;
    grid->rows++;
    grid->has_rows = true;
    output_drain(grid->output);
}

void grid_null(struct grid *grid) {
    buffer_add_string(&grid->cell, grid->style == GRID_JSON   ? "null"
                                   : grid->style == GRID_TEXT ? "-"
                                                              : "");
    put(grid, false);
}

void grid_integer(struct grid *grid, int64_t value) {
    buffer_add_int(&grid->cell, value);
    put(grid, false);
}

void grid_real(struct grid *grid, double value) {
    (grid->style == GRID_JSON ? escape_json_real : buffer_add_real)(&grid->cell, value);
    put(grid, false);
}

void grid_percent(struct grid *grid, double share) {
    if (grid->style != GRID_TEXT)
        return grid_real(grid, round(100 * share * 100) / 100);
    buffer_printf(&grid->cell, "%.2f", 100 * share);
    put(grid, false);
}

void grid_duration(struct grid *grid, int64_t ns) {
    (grid->style == GRID_TEXT ? buffer_add_duration : buffer_add_int)(&grid->cell, ns);
    put(grid, false);
}

static void add_for_people(struct grid *grid, struct text text) {
    escape_for_terminal(&grid->cell, text);
    if (!grid->text_width || terminal_width(buffer_text(&grid->cell)) <= grid->text_width)
        return;
    grid->cell.count = terminal_prefix(buffer_text(&grid->cell), grid->text_width - 1).size;
    buffer_add_char(&grid->cell, '+'); // as top and ps do
}

void grid_text(struct grid *grid, struct text text) {
    if (grid->style == GRID_TEXT)
        add_for_people(grid, text);
    else if (grid->style == GRID_JSON)
        escape_json_string(&grid->cell, text);
    else
        add_csv_text(grid, &grid->cell, text);
    put(grid, true);
}

static void forget_columns(struct grid *grid) {
    vec_each (column, &grid->columns)
        free(column->name);
    grid->columns.count = 0;
}

void grid_finish(struct grid *grid) {
    if (grid->style == GRID_JSON)
        buffer_add_string(&grid->output->bytes, grid->rows ? "\n]\n" : "[]\n");
    else if (grid->style == GRID_TEXT && !grid->has_widths)
        write_held(grid);
    else if (grid->style != GRID_TEXT && grid->rows == 0)
        write_csv_header(grid);
    forget_columns(grid);
    grid->rows = 0;
    grid->has_widths = false;
    grid->tables++;
}

void grid_deinit(struct grid *grid) {
    forget_columns(grid);
    vec_deinit(&grid->columns);
    vec_deinit(&grid->held);
    buffer_deinit(&grid->held_text);
    buffer_deinit(&grid->cell);
}
