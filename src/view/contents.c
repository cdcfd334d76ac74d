#include "view/contents.h"

#include "base/json_out.h"
#include "model/functions.h"
#include "model/sampled_event.h"
#include "sql/database.h"
#include "sql/schema.h"

#define BYTES_IN_TABLE (64 * MIB) // browsers take a string of no more than 512 MiB
#define BYTES_OF_STORIES (4 * MIB)
enum { PIECES_OF_STORIES = 3000000 }; // about a second's work
enum { COARSEST_STEPS = 256, FLAGGED_IN_SUMMARY = EVENTS_IN_FILE / 10 };

struct contents {
    const struct timeline_index *index;
    struct store *store;
    struct lane_request all;     // its step is 0 unless this is a summary
    struct scratch kept[TABLES]; // of a summary: a bit for each row
    sqlite3 *db;
    bool is_cut;
};

static void contents_deinit(struct contents *c) {
    lane_request_deinit(&c->all);
    for (size_t i = 0; i < TABLES; i++)
        scratch_deinit(&c->kept[i]);
    database_close(&c->db);
}

// What a summary keeps.

static void keep(struct contents *c, enum table_number table, uint32_t row) {
    ((uint8_t *)c->kept[table].at)[row / 8] |= 1 << row % 8;
}

static bool is_kept(const struct contents *c, enum table_number table, uint32_t row) {
    return !c->kept[table].at || ((const uint8_t *)c->kept[table].at)[row / 8] >> row % 8 & 1;
}

// The other tables have what belongs to events, or follows from them.
static bool has_events(enum table_number table) {
    return table != TABLE_ARGS && table != TABLE_FLOWS && table != TABLE_THREAD_STATES &&
           table != TABLE_CPU_STRETCHES;
}

static uint64_t count_events(const struct store *store) {
    uint64_t events = 0;
    for (enum table_number table = 0; table < TABLES; table++)
        events += has_events(table) ? store->tables[table].rows : 0;
    return events;
}

static bool fits(const struct timeline_index *index, struct window window) {
    size_t cells = FLAGGED_IN_SUMMARY;
    vec_each (lane, &index->lanes)
        for (struct walk walk = walk_start(index, lane, window); walk_next(&walk);)
            if (++cells > EVENTS_IN_FILE)
                return false;
    return true;
}

static struct window finest_window(const struct timeline_index *index) {
    struct window window = whole_window(index, COARSEST_STEPS);
    while (!fits(index, window) && window.step <= ((uint64_t)window.to - window.from) / 2)
        window.step *= 2;
    while (window.step > 1 && fits(index, (struct window){window.from, window.to, window.step / 2}))
        window.step /= 2;
    return window;
}

static void keep_item(struct contents *c, enum item_kind kind, uint32_t row) {
    keep(c, ITEM_CLASSES[kind].table, row);
    const struct table *args = &c->store->tables[TABLE_ARGS];
    uint32_t set = kind == ITEM_SPAN ? span_get(c->store, SPAN_ARG_SET, row) : 0;
    for (uint32_t arg = set; set && arg <= args->rows && table_get(args, ARG_SET, arg) == set;
         arg++)
        keep(c, TABLE_ARGS, arg);
}

static bool choose_summary(struct contents *c, struct error *err) {
    const struct table *tables = c->store->tables, *flows = &tables[TABLE_FLOWS];
    for (size_t i = 0; i < TABLES; i++)
        if (!scratch_init(&c->kept[i], tables[i].rows / 8 + 1, err))
            return false;
    c->all.window = finest_window(c->index);
    vec_each (lane, &c->index->lanes)
        for (struct walk walk = walk_start(c->index, lane, c->all.window); walk_next(&walk);)
            keep_item(c, lane->kind, walk.cell.row);
    for (uint32_t row = 1, room = FLAGGED_IN_SUMMARY; row <= tables[TABLE_SPANS].rows && room;
         row++) {
        if (span_get(c->store, SPAN_RESULT, row) || span_get(c->store, SPAN_DUR, row) < 0) {
            keep_item(c, ITEM_SPAN, row);
            room--;
        }
    }
    for (uint32_t row = 1; row <= flows->rows; row++)
        if (is_kept(c, TABLE_SPANS, table_get(flows, FLOW_OUT, row)) &&
            is_kept(c, TABLE_SPANS, table_get(flows, FLOW_IN, row)))
            keep(c, TABLE_FLOWS, row);
    return true;
}

// With its kind, it tells which lanes make one profile.
static uint32_t profile_of(const struct contents *c, const struct lane *lane,
                           struct string_pool *names) {
    if (lane->kind != ITEM_SAMPLE)
        return lane->key.detail;
    SCOPED(buffer_deinit) struct buffer name = {0};
    sampled_event_format(&name, catalog_text(c->store->catalog, lane->key.detail));
    return string_pool_intern(names, buffer_text(&name));
}

// One for each kind and name, such as that of a sampled event, by the first lane that has them.
static void put_profiles(struct buffer *out, const struct contents *c) {
    const struct timeline_index *index = c->index;
    SCOPED(map_deinit) struct map done = {0};
    SCOPED(string_pool_deinit) struct string_pool names = {0};
    put_open(out, "profiles", '[');
    vec_each (first, &index->lanes) {
        uint32_t profile = profile_of(c, first, &names);
        if (!has_profile(first->kind) || !lane_starts_track(first) ||
            map_get(&done, first->kind, profile))
            continue;
        map_put(&done, first->kind, profile, true);
        SCOPED(lane_request_deinit) struct lane_request request = {c->all.window};
        vec_each (lane, &index->lanes)
            if (lane->kind == first->kind && profile_of(c, lane, &names) == profile)
                *vec_add(&request.lanes) = lane - index->lanes.at;
        put_open(out, NULL, '[');
        put_integer(out, NULL, first - index->lanes.at);
        answer_profile(out, index, &request);
        put_close(out, ']');
    }
    put_close(out, ']');
}

// By lane.
static void put_thread_times(struct buffer *out, const struct contents *c) {
    put_open(out, "threadTimes", '[');
    vec_each (lane, &c->all.lanes)
        answer_thread_times(out, c->index,
                            &(struct lane_request){c->all.window, {.at = lane, .count = 1}});
    put_close(out, ']');
}

// Stories.

static int slowest_first(const void *a_, const void *b_, void *store) {
    const uint32_t *a = a_, *b = b_;
    return COMPARE(span_get(store, SPAN_DUR, *b), span_get(store, SPAN_DUR, *a)) ?: COMPARE(*a, *b);
}

// Each follows its span's id.
static bool put_stories(struct buffer *out, const struct contents *c, struct storyteller *teller,
                        struct error *err) {
    VEC(uint32_t) spans = {0};
    for (uint32_t row = 1; row <= c->store->tables[TABLE_SPANS].rows; row++)
        if (is_kept(c, TABLE_SPANS, row) && span_get(c->store, SPAN_DUR, row) > 0)
            *vec_add(&spans) = row;
    vec_sort(&spans, slowest_first, c->store);
    size_t full = out->count + BYTES_OF_STORIES;
    put_open(out, "stories", '[');
    vec_each (span, &spans) {
        put_integer(out, NULL, *span);
        if (!put_story(out, teller, *span, err) || out->count > full ||
            teller->pieces > PIECES_OF_STORIES)
            break;
    }
    put_close(out, ']');
    vec_deinit(&spans);
    return !err->failed;
}

// Tables. They are written as SQL gives them, and by column, which compresses best.

struct dump {
    sqlite3_stmt *statement;
    struct buffer columns[MAX_SQL_COLUMNS];
    size_t size;
    int64_t rows;
};

static void dump_deinit(struct dump *dump) {
    sqlite3_finalize(dump->statement);
    for (size_t i = 0; i < MAX_SQL_COLUMNS; i++)
        buffer_deinit(&dump->columns[i]);
}

// Returns false if the statement fails.
static bool take_rows(struct contents *c, struct dump *dump) {
    while (sqlite3_step(dump->statement) == SQLITE_ROW) {
        if (dump->size > BYTES_IN_TABLE) {
            c->is_cut = true;
            break;
        }
        dump->rows++;
        dump->size = 0;
        for (int i = 0; i < sqlite3_column_count(dump->statement); i++) {
            put_sql_value(&dump->columns[i], dump->statement, i);
            dump->size += dump->columns[i].count;
        }
    }
    return sqlite3_reset(dump->statement) == SQLITE_OK;
}

static bool take_table(struct contents *c, const struct sql_table *table, struct dump *dump) {
    SCOPED(free_string)
    char *sql =
        format_string("select * from %s%s", table->name, table->count ? "" : " where id = ?");
    if (sqlite3_prepare_v2(c->db, sql, -1, &dump->statement, NULL) != SQLITE_OK)
        return false;
    if (table->count)
        return take_rows(c, dump);
    for (uint32_t row = 1; row <= c->store->tables[table->table].rows; row++)
        if (is_kept(c, table->table, row) &&
            (sqlite3_bind_int64(dump->statement, 1, row) != SQLITE_OK || !take_rows(c, dump)))
            return false;
    return true;
}

static bool put_tables(struct buffer *out, struct contents *c, const struct sql_table *table,
                       struct error *err) {
    for (; table->name; table++) {
        SCOPED(dump_deinit) struct dump dump = {0};
        if (!take_table(c, table, &dump))
            return fail(err, "cannot read the table %s: %s", table->name, sqlite3_errmsg(c->db));
        put_open(out, table->name, '{');
        put_integer(out, "rowsInTrace",
                    table->count ? dump.rows : c->store->tables[table->table].rows);
        put_open(out, "columns", '[');
        for (int i = 0; i < sqlite3_column_count(dump.statement); i++) {
            put_open(out, NULL, '{');
            put_string(out, "name", sqlite3_column_name(dump.statement, i));
            put_string(out, "type", sqlite3_column_decltype(dump.statement, i));
            put_open(out, "values", '[');
            buffer_add_text(out, buffer_text(&dump.columns[i]));
            put_close(out, ']');
            put_close(out, '}');
        }
        put_close(out, ']');
        put_close(out, '}');
    }
    return true;
}

// By frame, its functions from the innermost outward: name, file, line and mapping.
static void put_functions(struct buffer *out, const struct catalog *catalog) {
    SCOPED(buffer_deinit) struct buffer name = {0};
    put_open(out, "functions", '[');
    vec_each (frame, &catalog->frames) {
        put_open(out, NULL, '[');
        for (uint32_t depth = 0; depth < frame_function_count(frame); depth++) {
            struct symbol symbol = frame_symbol(catalog, frame, depth);
            name.count = 0;
            function_format(&name, catalog, frame - catalog->frames.at, depth);
            put_open(out, NULL, '[');
            put_text(out, NULL, buffer_text(&name));
            put_text(out, NULL, catalog_text(catalog, symbol.file));
            put_integer(out, NULL, symbol.line);
            put_text(out, NULL, catalog_text(catalog, catalog->mappings.at[frame->mapping].name));
            put_close(out, ']');
        }
        put_close(out, ']');
    }
    put_close(out, ']');
}

bool put_contents(struct buffer *out, struct viewer *viewer, bool *is_whole, struct error *err) {
    const struct timeline_index *index = &viewer->index;
    SCOPED(contents_deinit)
    struct contents c = {
        index, index->items.store, {{index->items.range.start, index->items.range.end}}};
    uint64_t events = count_events(c.store);
    if ((events > EVENTS_IN_FILE && !choose_summary(&c, err)) ||
        !(c.db = database_open(c.store, err)))
        return false;
    for (uint32_t lane = 0; lane < index->lanes.count; lane++)
        *vec_add(&c.all.lanes) = lane;
    put_integer(out, "events", (int64_t)events);
    put_integer(out, "eventsInFull", EVENTS_IN_FILE);
    put_integer(out, "step", (int64_t)c.all.window.step);
    put_key(out, "outline");
    buffer_add_text(out, buffer_text(&viewer->outline));
    put_key(out, "cells");
    answer_cells(out, index, &c.all, SIZE_MAX);
    put_functions(out, c.store->catalog);
    if (c.all.window.step) {
        put_profiles(out, &c);
        put_thread_times(out, &c);
    }
    if (!put_stories(out, &c, &viewer->storyteller, err))
        return false;
    put_open(out, "tables", '{');
    if (!put_tables(out, &c, EVENT_TABLES, err) || !put_tables(out, &c, CATALOG_TABLES, err))
        return false;
    put_close(out, '}');
    *is_whole = !c.all.window.step && !c.is_cut;
    return true;
}
