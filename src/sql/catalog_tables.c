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
// The key of `source_id`. The expression may use `catalog`, and the row's `entry`.
#define SOURCE_KEY(array, expression)                                                              \
    static int64_t array##_source(const struct store *store, uint32_t row) {                       \
        const struct catalog *catalog = store->catalog;                                            \
        __attribute__((unused)) __auto_type entry = &catalog->array.at[row];                       \
        return source_key(store, expression);                                                      \
    }

// clang-format off
COUNT(tracks) KEY(tracks, name) KEY(tracks, parent) KEY(tracks, unit) KEY(tracks, thread)
              KEY(tracks, process) KEY(tracks, instance)
COUNT(threads) KEY(threads, tid) KEY(threads, name) KEY(threads, process)
               KEY(threads, machine)
COUNT(processes) KEY(processes, pid) KEY(processes, name) KEY(processes, parent)
                 KEY(processes, cmdline) KEY(processes, labels) KEY(processes, machine)
                 KEY(processes, attributes)
COUNT(mappings) KEY(mappings, name) KEY(mappings, build_id) KEY(mappings, start) KEY(mappings, end)
                KEY(mappings, exact_offset) KEY(mappings, start_offset) KEY(mappings, load_bias)
COUNT(frames) KEY(frames, name) KEY(frames, mapping) KEY(frames, rel_pc) KEY(frames, symbols)
COUNT(callsites) KEY(callsites, parent) KEY(callsites, frame) KEY(callsites, depth)
COUNT(symbols) KEY(symbols, set) KEY(symbols, name) KEY(symbols, file) KEY(symbols, line)
COUNT(sources) KEY(sources, description) KEY(sources, host) KEY(sources, program)
               KEY(sources, kernel) KEY(sources, wall_time)
COUNT(facts) KEY(facts, key) KEY(facts, value)

SOURCE_KEY(tracks, entry->source) SOURCE_KEY(threads, entry->source)
SOURCE_KEY(processes, entry->source) SOURCE_KEY(facts, entry->source) SOURCE_KEY(sources, row)
SOURCE_KEY(mappings, catalog_mapping_source(catalog, row))
SOURCE_KEY(frames, catalog_mapping_source(catalog, entry->mapping))
SOURCE_KEY(callsites, catalog_stack_source(catalog, row))

// A sweep lists them from the highest.
static int descending(const void *a, const void *b) {
    // clang-format on
    return COMPARE(*(const uint32_t *)b, *(const uint32_t *)a);
}

static bool is_vacant(const id_list *vacant, uint32_t id) {
    return vacant->count && bsearch(&id, vacant->at, vacant->count, sizeof id, descending);
}

static bool is_track(const struct store *store, uint32_t row) {
    enum track_kind kind = store->catalog->tracks.at[row].kind;
    return (kind == TRACK_SPANS || kind == TRACK_COUNTER) &&
           !is_vacant(&store->catalog->live.vacant.tracks, row);
}

static bool is_thread_track(const struct store *store, uint32_t row) {
    const struct track *track = &store->catalog->tracks.at[row];
    return track->kind == TRACK_SPANS && track->thread;
}

static bool is_process_track(const struct store *store, uint32_t row) {
    const struct track *track = &store->catalog->tracks.at[row];
    return track->kind == TRACK_SPANS && !track->thread && track->process;
}

static bool is_counter_track(const struct store *store, uint32_t row) {
    return store->catalog->tracks.at[row].kind == TRACK_COUNTER;
}

static bool is_cpu_counter_track(const struct store *store, uint32_t row) {
    return track_is_cpu_counter(&store->catalog->tracks.at[row]);
}

static bool is_thread(const struct store *store, uint32_t row) {
    return !store->catalog->threads.at[row].same_as &&
           !is_vacant(&store->catalog->live.vacant.threads, row);
}

static bool is_process(const struct store *store, uint32_t row) {
    return !is_vacant(&store->catalog->live.vacant.processes, row);
}

static bool is_mapping(const struct store *store, uint32_t row) {
    return !is_vacant(&store->catalog->live.vacant.mappings, row);
}

static bool is_frame(const struct store *store, uint32_t row) {
    return !is_vacant(&store->catalog->live.vacant.frames, row);
}

static bool is_callsite(const struct store *store, uint32_t row) {
    return !is_vacant(&store->catalog->live.vacant.callsites, row);
}

static bool is_source(const struct store *store, uint32_t row) {
    return catalog_has_source(store->catalog, row);
}

static struct sql_value is_main_thread(struct sql_cell cell) {
    const struct catalog *catalog = cell.store->catalog;
    bool is_main = catalog->threads.at[cell.row].tid == catalog->processes.at[cell.key].pid;
    return cell.key ? sql_integer(is_main) : SQL_NULL;
}

static struct sql_value hex(struct sql_cell cell) {
    buffer_add_hex(cell.scratch, catalog_text(cell.store->catalog, cell.key), 0);
    return sql_text(buffer_text(cell.scratch));
}

static const struct source *source_of(struct sql_cell cell) {
    return &cell.store->catalog->sources.at[cell.row];
}

static struct sql_value source_format(struct sql_cell cell) {
    return sql_label(source_of(cell)->format);
}

static struct sql_value source_clock(struct sql_cell cell) {
    return sql_label(source_of(cell)->clock);
}

static struct sql_value related_by(struct sql_cell cell) {
    return sql_label(relation_basis_name(source_of(cell)->relation.basis));
}

static struct sql_value clock_offset(struct sql_cell cell) {
    return sql_integer(source_of(cell)->relation.offset);
}

static struct sql_value clock_drift(struct sql_cell cell) {
    return sql_real(relation_drift_ppm(&source_of(cell)->relation));
}

static struct sql_value clock_error(struct sql_cell cell) {
    const struct clock_relation *relation = &source_of(cell)->relation;
    return relation->has_error ? sql_integer(relation->error) : SQL_NULL;
}

// Symbols and counts are shared by all the sources that were read together.
static int64_t first_source(const struct store *store, uint32_t row) {
    (void)row;
    return source_key(store, 0);
}

static uint32_t stats_count(const struct store *store) {
    return store->catalog->diagnostics.tallies.count;
}

static const struct tally *tally_of(const struct store *store, uint32_t row) {
    return &store->catalog->diagnostics.tallies.at[row - 1];
}

static int64_t stat_value(const struct store *store, uint32_t row) {
    return (int64_t)tally_of(store, row)->count;
}

static struct sql_value stat_name(struct sql_cell cell) {
    return sql_label(tally_of(cell.store, cell.row)->diagnostic->name);
}

static struct sql_value stat_severity(struct sql_cell cell) {
    return sql_label(severity_name(tally_of(cell.store, cell.row)->diagnostic->severity));
}

static struct sql_value stat_description(struct sql_cell cell) {
    return sql_label(tally_of(cell.store, cell.row)->diagnostic->description);
}

// clang-format off
#define ID(name) {name, SQL_ROW_ID, .stored = NOT_STORED}
#define COLUMN(name, type, get, ...) {name, type, .stored = NOT_STORED, .key = (get), __VA_ARGS__}
#define COMPUTED(name, type, get) {name, type, .stored = NOT_STORED, .value = (get)}
#define SOURCE(get) COLUMN("source_id", SQL_NAME, get)

const struct sql_table CATALOG_TABLES[] = {
    {"track", .count = tracks_count, .has_row = is_track, .columns = {
        ID("id"),
        COLUMN("name",      SQL_NAME,      tracks_name),
        COLUMN("parent_id", SQL_REFERENCE, tracks_parent),
        SOURCE(tracks_source),
    }},
    {"thread_track", .count = tracks_count, .has_row = is_thread_track, .columns = {
        ID("id"),
        COLUMN("name", SQL_NAME,    tracks_name),
        COLUMN("utid", SQL_INTEGER, tracks_thread),
        SOURCE(tracks_source),
    }},
    {"process_track", .count = tracks_count, .has_row = is_process_track, .columns = {
        ID("id"),
        COLUMN("name", SQL_NAME,    tracks_name),
        COLUMN("upid", SQL_INTEGER, tracks_process),
        SOURCE(tracks_source),
    }},
    {"counter_track", .count = tracks_count, .has_row = is_counter_track, .columns = {
        ID("id"),
        COLUMN("name", SQL_NAME, tracks_name),
        COLUMN("unit", SQL_NAME, tracks_unit),
        SOURCE(tracks_source),
    }},
    {"cpu_counter_track", .count = tracks_count, .has_row = is_cpu_counter_track, .columns = {
        ID("id"),
        COLUMN("name", SQL_NAME,    tracks_name),
        COLUMN("cpu",  SQL_INTEGER, tracks_instance),
        SOURCE(tracks_source),
    }},
    {"thread", .count = threads_count, .has_row = is_thread, .columns = {
        ID("utid"),
        ID("id"),
        COLUMN("tid",            SQL_INTEGER,       threads_tid),
        COLUMN("name",           SQL_NAME,          threads_name),
        COLUMN("upid",           SQL_REFERENCE,     threads_process),
        COLUMN("is_main_thread", SQL_OTHER_INTEGER, threads_process, .value = is_main_thread),
        COLUMN("machine_id",     SQL_INTEGER,       threads_machine),
        SOURCE(threads_source),
    }},
    {"process", .count = processes_count, .has_row = is_process, .columns = {
        ID("upid"),
        ID("id"),
        COLUMN("pid",         SQL_INTEGER,   processes_pid),
        COLUMN("name",        SQL_NAME,      processes_name),
        COLUMN("parent_upid", SQL_REFERENCE, processes_parent),
        COLUMN("cmdline",     SQL_NAME,      processes_cmdline),
        COLUMN("labels",      SQL_NAME,      processes_labels),
        COLUMN("machine_id",  SQL_INTEGER,   processes_machine),
        COLUMN("attributes",  SQL_NAME,      processes_attributes),
        SOURCE(processes_source),
    }},
    {"stack_profile_mapping", .count = mappings_count, .has_row = is_mapping, .columns = {
        ID("id"),
        COLUMN("name",         SQL_STRING,     mappings_name),
        COLUMN("build_id",     SQL_OTHER_TEXT, mappings_build_id, .value = hex),
        COLUMN("start",        SQL_INTEGER,    mappings_start),
        COLUMN("end",          SQL_INTEGER,    mappings_end),
        COLUMN("exact_offset", SQL_INTEGER,    mappings_exact_offset),
        COLUMN("start_offset", SQL_INTEGER,    mappings_start_offset),
        COLUMN("load_bias",    SQL_INTEGER,    mappings_load_bias),
        SOURCE(mappings_source),
    }},
    {"stack_profile_frame", .count = frames_count, .has_row = is_frame, .columns = {
        ID("id"),
        COLUMN("name",          SQL_STRING,    frames_name),
        COLUMN("mapping",       SQL_INTEGER,   frames_mapping),
        COLUMN("rel_pc",        SQL_INTEGER,   frames_rel_pc),
        COLUMN("symbol_set_id", SQL_REFERENCE, frames_symbols),
        SOURCE(frames_source),
    }},
    {"stack_profile_callsite", .count = callsites_count, .has_row = is_callsite, .columns = {
        ID("id"),
        COLUMN("depth",     SQL_INTEGER,   callsites_depth),
        COLUMN("parent_id", SQL_REFERENCE, callsites_parent),
        COLUMN("frame_id",  SQL_INTEGER,   callsites_frame),
        SOURCE(callsites_source),
    }},
    {"stack_profile_symbol", .count = symbols_count, .columns = {
        ID("id"),
        COLUMN("symbol_set_id", SQL_INTEGER, symbols_set),
        COLUMN("name",          SQL_STRING,  symbols_name),
        COLUMN("source_file",   SQL_NAME,    symbols_file),
        COLUMN("line_number",   SQL_INTEGER, symbols_line),
        SOURCE(first_source),
    }},
    {"source", .count = sources_count, .has_row = is_source, .columns = {
        SOURCE(sources_source),
        COMPUTED("format",       SQL_OTHER_TEXT,    source_format),
        COLUMN("description",    SQL_NAME,          sources_description),
        COLUMN("host",           SQL_NAME,          sources_host),
        COLUMN("program",        SQL_NAME,          sources_program),
        COLUMN("kernel",         SQL_NAME,          sources_kernel),
        COLUMN("wall_time",      SQL_REFERENCE,     sources_wall_time),
        COMPUTED("clock",        SQL_OTHER_TEXT,    source_clock),
        COMPUTED("related_by",   SQL_OTHER_TEXT,    related_by),
        COMPUTED("clock_offset", SQL_OTHER_INTEGER, clock_offset),
        COMPUTED("drift_ppm",    SQL_OTHER_REAL,    clock_drift),
        COMPUTED("clock_error",  SQL_OTHER_INTEGER, clock_error),
    }},
    {"source_info", .count = facts_count, .columns = {
        SOURCE(facts_source),
        COLUMN("key",   SQL_STRING, facts_key),
        COLUMN("value", SQL_STRING, facts_value),
    }},
    {"stats", .count = stats_count, .needs = NEEDS_LINKS | NEEDS_ARGS, .columns = {
        COMPUTED("name",        SQL_OTHER_TEXT,    stat_name),
        COLUMN("value",         SQL_OTHER_INTEGER, stat_value),
        COMPUTED("severity",    SQL_OTHER_TEXT,    stat_severity),
        COMPUTED("description", SQL_OTHER_TEXT,    stat_description),
        SOURCE(first_source),
    }},
    {0},
};
// clang-format on

const struct sql_table *sql_next_table(const struct sql_table *table) {
    if (table[1].name)
        return table + 1;
    return table->count ? NULL : CATALOG_TABLES; // only those of the catalog have `count`
}
