// grid.h: writes rows of cells as a table for people, as CSV or as JSON.
//
// Name the columns, give the cells row by row, and finish. The grid can then take another table.
#pragma once

#include "base/output.h"

enum grid_style {
    GRID_TEXT,
    GRID_CSV,   // RFC 4180
    GRID_EXCEL, // the same, with a byte order mark and no text that would run as a formula
    GRID_JSON,  // an array of objects
};

// Zeroed but for its output and style, it is ready.
struct grid {
    struct output *output;
    enum grid_style style;
    size_t text_width; // for people: a longer text is cut to this, unless it is 0
    bool has_rows;     // so far, in any of its tables

    // The rest is private.
    VEC(struct grid_column) columns;
    size_t column;
    uint64_t rows, tables;
    struct buffer cell;
    // For text, the first rows wait here until the columns' widths are known.
    VEC(struct held_cell) held;
    struct buffer held_text;
    bool has_widths;
};

void grid_add_column(struct grid *grid, const char *name);
void grid_null(struct grid *grid);
void grid_integer(struct grid *grid, int64_t value);
void grid_real(struct grid *grid, double value);
// To two decimals.
void grid_percent(struct grid *grid, double share);
// With a unit for people, and in nanoseconds for programs.
void grid_duration(struct grid *grid, int64_t ns);
void grid_text(struct grid *grid, struct text text);
void grid_finish(struct grid *grid);
void grid_deinit(struct grid *grid);

// Numbers a name that is taken as SQLite does: name:1, name:2 and so on. The caller frees it.
char *unique_column_name(const char *name, bool (*is_taken)(const void *table, const char *name),
                         const void *table);
