// live_top.h: the tables of `weft top` for events that are followed, since the start or over the
// last periods. A span counts in the period in which its end comes.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/function_table.h"
#include "analysis/live_timings.h"
#include "base/grid.h"
#include "model/batch.h"

struct live_top_options {
    int64_t period;
    int64_t last; // 0 for since the start
    bool of_functions;
};

// A table is the sum of at most this many parts. If it has more periods, a part has several.
enum { LIVE_TOP_PARTS = 30 };

struct live_top {
    // All is private.
    struct live_top_options options;
    struct live_timings timings;
    struct class_test profiled;
    struct live_top_part {
        struct name_table spans;
        struct profile samples;          // since the last sweep
        struct function_table functions; // the earlier ones
    } parts[LIVE_TOP_PARTS];
    size_t part_count, current;
    int64_t periods_in_part, periods_left;
    // What had happened before weft came is put into periods by its own times.
    bool is_in_backlog, has_events;
    int64_t period_end;
};

// It stays in place.
void live_top_init(struct live_top *top, struct catalog *catalog, const struct selection *selection,
                   struct live_top_options options);
void live_top_add(struct live_top *top, const struct batch *batch);
void live_top_end_period(struct live_top *top);
void live_top_deinit(struct live_top *top);

// What the table has at one moment. A zeroed one is empty.
struct top_snapshot {
    struct name_table spans;
    struct function_table functions;
    struct call_tree sampled; // says only their event and unit
    bool of_functions;
};

// Only the last one says in the diagnostics which samples it leaves out.
void live_top_snapshot(const struct live_top *top, struct top_snapshot *snapshot, bool is_last);
// With at most that many lines, or SIZE_MAX.
void top_snapshot_write(struct top_snapshot *snapshot, size_t lines, struct grid *out);
void top_snapshot_deinit(struct top_snapshot *snapshot);
