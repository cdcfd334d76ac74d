#include "store/image.h"

#include "store/archive.h"

struct walk {
    struct archive archive;
    struct arena *constants; // only to restore
};

// ---- The catalog ----

static void walk_constant(struct walk *w, const char **string) {
    if (!*string) // a restored pointer still says that much
        return;
    struct text text = archive_text(&w->archive, text_of(w->constants ? "" : *string));
    if (w->constants)
        *string = arena_string(w->constants, text);
}

static void walk_diagnostic(struct walk *w, const struct diagnostic **diagnostic) {
    struct diagnostic copy = w->constants ? (struct diagnostic){0} : **diagnostic;
    archive_value(&w->archive, &copy);
    walk_constant(w, &copy.name);
    walk_constant(w, &copy.description);
    if (w->constants)
        *diagnostic = memcpy(ARENA_NEW(w->constants, struct diagnostic, 1), &copy, sizeof copy);
}

static void walk_diagnostics(struct walk *w, struct diagnostics *diagnostics) {
    archive_vec(&w->archive, &diagnostics->tallies);
    archive_vec(&w->archive, &diagnostics->messages);
    archive_vec(&w->archive, &diagnostics->lost_ranges);
    vec_each (tally, &diagnostics->tallies)
        walk_diagnostic(w, &tally->diagnostic);
    vec_each (message, &diagnostics->messages)
        archive_string(&w->archive, &message->text);
    vec_each (range, &diagnostics->lost_ranges)
        walk_diagnostic(w, &range->diagnostic);
}

// Interned in the same order, they get the same ids.
static void walk_strings(struct archive *a, struct string_pool *pool) {
    size_t count = archive_count(a, pool->texts.count, 1);
    for (size_t id = 1; id < count; id++) {
        struct text text = archive_text(a, string_pool_get(pool, a->out ? id : 0));
        if (!a->out && !string_pool_intern(pool, text)) // a sweep has freed it
            *vec_slot(&pool->texts, id) = text_of("");
    }
}

static void walk_map(struct archive *a, struct map *map) {
    archive_value(a, &map->count);
    map->capacity = archive_count(a, map->capacity, sizeof *map->entries);
    if (!a->out && map->capacity)
        map->entries = reallocate(NULL, map->capacity, sizeof *map->entries);
    archive_bytes(a, map->entries, map->capacity * sizeof *map->entries);
}

static void walk_catalog(struct walk *w, struct catalog *catalog) {
    struct archive *a = &w->archive;
    walk_strings(a, &catalog->strings);
    archive_vec(a, &catalog->classes);
    archive_vec(a, &catalog->fields);
    archive_vec(a, &catalog->labels);
    archive_vec(a, &catalog->processes);
    archive_vec(a, &catalog->threads);
    archive_vec(a, &catalog->tracks);
    archive_vec(a, &catalog->mappings);
    archive_vec(a, &catalog->frames);
    archive_vec(a, &catalog->symbols);
    archive_vec(a, &catalog->callsites);
    archive_vec(a, &catalog->sources);
    archive_vec(a, &catalog->facts);
    vec_each (source, &catalog->sources) {
        walk_constant(w, &source->format);
        walk_constant(w, &source->compression);
        walk_constant(w, &source->clock);
        if (w->constants)
            source->registry = NULL;
    }
    walk_diagnostics(w, &catalog->diagnostics);
    walk_map(a, &catalog->class_ids);
    walk_map(a, &catalog->field_ids);
    walk_map(a, &catalog->frame_ids);
    walk_map(a, &catalog->callsite_ids);
    archive_value(a, &catalog->unknown_mapping);
}

enum { WALKED_VECTORS = 12, WALKED_MAPS = 4 };
_Static_assert(sizeof(struct catalog) ==
                   sizeof(struct string_pool) + WALKED_VECTORS * sizeof(struct buffer) +
                       sizeof(struct diagnostics) + WALKED_MAPS * sizeof(struct map) +
                       sizeof(size_t) + sizeof(struct live_catalog),
               "walk_catalog takes every member but `live`");

static void walk_live_catalog(struct walk *w, struct catalog *catalog) {
    walk_catalog(w, catalog);
    archive_vec(&w->archive, &catalog->live.vacant.tracks);
    archive_vec(&w->archive, &catalog->live.vacant.threads);
    archive_vec(&w->archive, &catalog->live.vacant.processes);
    archive_vec(&w->archive, &catalog->live.vacant.mappings);
    archive_vec(&w->archive, &catalog->live.vacant.frames);
    archive_vec(&w->archive, &catalog->live.vacant.callsites);
    archive_vec(&w->archive, &catalog->live.mapping_sources);
}

void image_pack_catalog(struct buffer *out, struct catalog *catalog) {
    walk_live_catalog(&(struct walk){{out}}, catalog);
}

void image_unpack_catalog(struct text packed, struct catalog *catalog, struct arena *constants) {
    walk_live_catalog(&(struct walk){{.in = cursor_over(packed)}, constants}, catalog);
}

// ---- The store ----

#define each_column(column, table)                                                                 \
    for (struct column *column = (table)->columns;                                                 \
         column < (table)->columns + (table)->column_count; column++)

static void walk_store(struct walk *w, struct store *store) {
    struct archive *a = &w->archive;
    walk_catalog(w, store->catalog);
    archive_vec(a, &store->arg_keys);
    for (struct table *table = store->tables; table < store->tables + TABLES; table++) {
        bool has_flow_cells = table->spool == &store->flow_cells;
        archive_value(a, &has_flow_cells);
        table->spool = has_flow_cells ? &store->flow_cells : &store->cells;
        archive_value(a, &table->rows);
        archive_value(a, &table->column_count);
        each_column(column, table) {
            archive_value(a, &column->blocks.count);
            archive_value(a, &column->min);
            archive_value(a, &column->max);
        }
    }
}

static struct image_file file_of_spool(const struct spool *spool) {
    return spool->mapping ? (struct image_file){{spool->mapping, spool->flushed}, spool->fd}
                          : (struct image_file){buffer_text(&spool->tail), -1};
}

static struct image_file file_of_bytes(const void *bytes, size_t size) {
    return (struct image_file){{bytes, size}, -1};
}

void image_init(struct image *image, struct store *store) {
    walk_store(&(struct walk){{&image->catalog}}, store);
    for (struct table *table = store->tables; table < store->tables + TABLES; table++)
        each_column(column, table) buffer_add(&image->blocks, column->blocks.at,
                                              column->blocks.count * sizeof *column->blocks.at);
    struct image_file *files = image->files;
    files[IMAGE_CELLS] = file_of_spool(&store->cells);
    files[IMAGE_FLOW_CELLS] = file_of_spool(&store->flow_cells);
    files[IMAGE_TEXTS] = file_of_spool(&store->texts);
    files[IMAGE_BLOCKS] = file_of_bytes(image->blocks.at, image->blocks.count);
    files[IMAGE_SPAN_PARENTS] = file_of_bytes(store->span_parents.at, store->span_parents.size);
    files[IMAGE_LOG_SPANS] = file_of_bytes(store->log_spans.at, store->log_spans.size);
    files[IMAGE_CATALOG] = file_of_bytes(image->catalog.at, image->catalog.count);
}

void image_deinit(struct image *image) {
    buffer_deinit(&image->blocks);
    buffer_deinit(&image->catalog);
}

static void map_tables(struct store *store) {
    struct block *blocks = store->kept_blocks.mapping;
    store->text_bytes = store->texts.mapping;
    for (struct table *table = store->tables; table < store->tables + TABLES; table++) {
        table_map(table, table->spool->mapping);
        each_column(column, table) {
            column->blocks.at = blocks;
            blocks += column->blocks.count;
        }
    }
}

bool image_restore(const int files[IMAGE_PARTS], struct store *store, struct catalog *catalog,
                   struct arena *constants) {
    store_deinit(store);
    catalog_deinit(catalog);
    store->catalog = catalog;
    SCOPED(spool_deinit) struct spool saved = {0};
    if (!spool_map_file(&saved, files[IMAGE_CATALOG]) ||
        !spool_map_file(&store->cells, files[IMAGE_CELLS]) ||
        !spool_map_file(&store->flow_cells, files[IMAGE_FLOW_CELLS]) ||
        !spool_map_file(&store->texts, files[IMAGE_TEXTS]) ||
        !spool_map_file(&store->kept_blocks, files[IMAGE_BLOCKS]) ||
        !scratch_map_file(&store->span_parents, files[IMAGE_SPAN_PARENTS]) ||
        !scratch_map_file(&store->log_spans, files[IMAGE_LOG_SPANS]))
        return false;
    struct walk w = {{.in = cursor_over((struct text){saved.mapping, saved.flushed})}, constants};
    walk_store(&w, store);
    map_tables(store);
    return archive_is_whole(&w.archive);
}
