// The tables whose rows are entries of the catalog, with the same ids.
#include "model/names.h"
#include "sql/schema.h"

#define COUNT(array)                                                                               \
    static uint32_t array##_count(const struct store *store) {                                     \
        return store->catalog->array.count - 1;                                                    \
    }
#define KEY(array, member)                                                                         \
    static int64_t array##_##member(const struct store *store, uint32_t row) {                     \
        return (int64_t)store->catalog->array.at[row].member;                                      \
    }

// clang-format off
COUNT(tracks) KEY(tracks, name) KEY(tracks, parent) KEY(tracks, unit) KEY(tracks, thread)
              KEY(tracks, process)
COUNT(threads) KEY(threads, tid) KEY(threads, name) KEY(threads, process)
COUNT(processes) KEY(processes, pid) KEY(processes, name) KEY(processes, parent)
                 KEY(processes, cmdline)
COUNT(mappings) KEY(mappings, name) KEY(mappings, build_id) KEY(mappings, start) KEY(mappings, end)
                KEY(mappings, exact_offset) KEY(mappings, start_offset) KEY(mappings, load_bias)
COUNT(frames) KEY(frames, name) KEY(frames, mapping) KEY(frames, rel_pc) KEY(frames, symbols)
COUNT(callsites) KEY(callsites, parent) KEY(callsites, frame) KEY(callsites, depth)
COUNT(symbols) KEY(symbols, set) KEY(symbols, name) KEY(symbols, file) KEY(symbols, line)

static bool is_track(const struct store *store, uint32_t row) {
    // clang-format on
    enum track_kind kind = store->catalog->tracks.at[row].kind;
    return kind == TRACK_SLICES || kind == TRACK_COUNTER;
}

static bool is_thread_track(const struct store *store, uint32_t row) {
    const struct track *track = &store->catalog->tracks.at[row];
    return track->kind == TRACK_SLICES && track->thread;
}

static bool is_process_track(const struct store *store, uint32_t row) {
    const struct track *track = &store->catalog->tracks.at[row];
    return track->kind == TRACK_SLICES && !track->thread && track->process;
}

static bool is_counter_track(const struct store *store, uint32_t row) {
    return store->catalog->tracks.at[row].kind == TRACK_COUNTER;
}

static void is_main_thread(sqlite3_context *context, struct sql_cell cell) {
    const struct catalog *catalog = cell.store->catalog;
    if (cell.key)
        sqlite3_result_int(context, catalog->threads.at[cell.row].tid ==
                                        catalog->processes.at[cell.key].pid);
}

static void hex(sqlite3_context *context, struct sql_cell cell) {
    struct buffer text = {0};
    buffer_add_hex(&text, catalog_text(cell.store->catalog, cell.key), 0);
    result_buffer(context, &text);
}

static uint32_t stats_count(const struct store *store) {
    return store->catalog->journal.tallies.count;
}

static const struct tally *tally_of(const struct store *store, uint32_t row) {
    return &store->catalog->journal.tallies.at[row - 1];
}

static int64_t stat_value(const struct store *store, uint32_t row) {
    return (int64_t)tally_of(store, row)->count;
}

static void stat_name(sqlite3_context *context, struct sql_cell cell) {
    result_label(context, tally_of(cell.store, cell.row)->anomaly->name);
}

static void stat_severity(sqlite3_context *context, struct sql_cell cell) {
    result_label(context, severity_name(tally_of(cell.store, cell.row)->anomaly->severity));
}

static void stat_description(sqlite3_context *context, struct sql_cell cell) {
    result_label(context, tally_of(cell.store, cell.row)->anomaly->description);
}

// clang-format off
#define ID(name) {name, SQL_ROW_ID, .stored = NOT_STORED}
#define COLUMN(name, type, get, ...) {name, type, .stored = NOT_STORED, .key = (get), __VA_ARGS__}

const struct sql_table CATALOG_TABLES[] = {
    {"track", .count = tracks_count, .has_row = is_track, .columns = {
        ID("id"),
        COLUMN("name",      SQL_NAME,      tracks_name),
        COLUMN("parent_id", SQL_REFERENCE, tracks_parent),
    }},
    {"thread_track", .count = tracks_count, .has_row = is_thread_track, .columns = {
        ID("id"),
        COLUMN("name", SQL_NAME,    tracks_name),
        COLUMN("utid", SQL_INTEGER, tracks_thread),
    }},
    {"process_track", .count = tracks_count, .has_row = is_process_track, .columns = {
        ID("id"),
        COLUMN("name", SQL_NAME,    tracks_name),
        COLUMN("upid", SQL_INTEGER, tracks_process),
    }},
    {"counter_track", .count = tracks_count, .has_row = is_counter_track, .columns = {
        ID("id"),
        COLUMN("name", SQL_NAME, tracks_name),
        COLUMN("unit", SQL_NAME, tracks_unit),
    }},
    {"thread", .count = threads_count, .columns = {
        ID("utid"),
        ID("id"),
        COLUMN("tid",            SQL_INTEGER,       threads_tid),
        COLUMN("name",           SQL_NAME,          threads_name),
        COLUMN("upid",           SQL_REFERENCE,     threads_process),
        COLUMN("is_main_thread", SQL_OTHER_INTEGER, threads_process, .result = is_main_thread),
    }},
    {"process", .count = processes_count, .columns = {
        ID("upid"),
        ID("id"),
        COLUMN("pid",         SQL_INTEGER,   processes_pid),
        COLUMN("name",        SQL_NAME,      processes_name),
        COLUMN("parent_upid", SQL_REFERENCE, processes_parent),
        COLUMN("cmdline",     SQL_NAME,      processes_cmdline),
    }},
    {"stack_profile_mapping", .count = mappings_count, .columns = {
        ID("id"),
        COLUMN("name",         SQL_STRING,     mappings_name),
        COLUMN("build_id",     SQL_OTHER_TEXT, mappings_build_id, .result = hex),
        COLUMN("start",        SQL_INTEGER,    mappings_start),
        COLUMN("end",          SQL_INTEGER,    mappings_end),
        COLUMN("exact_offset", SQL_INTEGER,    mappings_exact_offset),
        COLUMN("start_offset", SQL_INTEGER,    mappings_start_offset),
        COLUMN("load_bias",    SQL_INTEGER,    mappings_load_bias),
    }},
    {"stack_profile_frame", .count = frames_count, .columns = {
        ID("id"),
        COLUMN("name",          SQL_STRING,    frames_name),
        COLUMN("mapping",       SQL_INTEGER,   frames_mapping),
        COLUMN("rel_pc",        SQL_INTEGER,   frames_rel_pc),
        COLUMN("symbol_set_id", SQL_REFERENCE, frames_symbols),
    }},
    {"stack_profile_callsite", .count = callsites_count, .columns = {
        ID("id"),
        COLUMN("depth",     SQL_INTEGER,   callsites_depth),
        COLUMN("parent_id", SQL_REFERENCE, callsites_parent),
        COLUMN("frame_id",  SQL_INTEGER,   callsites_frame),
    }},
    {"stack_profile_symbol", .count = symbols_count, .columns = {
        ID("id"),
        COLUMN("symbol_set_id", SQL_INTEGER, symbols_set),
        COLUMN("name",          SQL_STRING,  symbols_name),
        COLUMN("source_file",   SQL_NAME,    symbols_file),
        COLUMN("line_number",   SQL_INTEGER, symbols_line),
    }},
    {"stats", .count = stats_count, .needs = NEEDS_LINKS | NEEDS_ARGS, .columns = {
        COLUMN("name",        SQL_OTHER_TEXT,    stat_value, .result = stat_name),
        COLUMN("value",       SQL_OTHER_INTEGER, stat_value),
        COLUMN("severity",    SQL_OTHER_TEXT,    stat_value, .result = stat_severity),
        COLUMN("description", SQL_OTHER_TEXT,    stat_value, .result = stat_description),
    }},
    {0},
};
// clang-format on
