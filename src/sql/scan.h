// scan.h: goes through the rows of a table whose keys lie in given ranges.
//
// A scan may give rows that do not meet a condition, and SQLite checks them again. It never leaves
// out one that does.
#pragma once

#include "sql/bound_table.h"
#include "sql/dictionary_filter.h"

struct key_range {
    struct bound_column *column;
    int64_t low, high; // inclusive
};

enum time_order { ANY_ORDER, EARLIEST_FIRST, LATEST_FIRST };

// The rows that have one key, in order of time.
struct scan_part {
    int64_t key;
    struct row_list rows;
};

typedef VEC(struct scan_part) scan_parts;

struct scan {
    struct bound_table *bound;
    uint32_t row;          // 0 at the end
    uint32_t read_columns; // a bit for each that the caller reads, so that they are fetched ahead
    struct dictionary_filter dictionary_filter; // its owner releases this
    // These may be set before the start. Rows of one time go by their ids, in the same direction.
    enum time_order order;
    int64_t least_end; // of `ts + dur`

    // The rest is private.
    struct key_range ranges[MAX_SQL_COLUMNS];
    int range_count;
    bool is_empty, is_listed, takes_all;
    struct row_list listed;
    struct key_range *indexed;   // the range that they are listed by
    const struct end_tree *ends; // of those
    scan_parts *parts;           // if they are merged: a heap, with the next row's first
    uint32_t next, last, block_end;
    uint32_t first_candidate;
    uint64_t candidates; // a bit for each row from that one that may yet be taken
};

void scan_reset(struct scan *scan, struct bound_table *bound);
void scan_narrow(struct scan *scan, int column, int64_t low, int64_t high);
// The rows that are wanted are among these, which the caller keeps. Not for a scan with an order.
void scan_narrow_to_list(struct scan *scan, struct row_list rows);
// Goes to the first row.
bool scan_start(struct scan *scan, struct error *err);
// The same, through rows that the caller lists and keeps.
void scan_start_listed(struct scan *scan, struct row_list rows);
// The same for a scan with an order, through the rows whose column has the key of one of the parts.
// The caller keeps those.
bool scan_start_merged(struct scan *scan, int column, scan_parts *parts, struct error *err);
// In place of all the above, for the one row with that id, if there is any.
void scan_start_at(struct scan *scan, struct bound_table *bound, int64_t row);
// The most that can follow the present one.
size_t scan_rows_left(const struct scan *scan);
void scan_next(struct scan *scan);
