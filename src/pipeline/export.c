#include "pipeline/export.h"

#include "pipeline/as_args.h"
#include "pipeline/flow_links.h"
#include "pipeline/sorted_events.h"
#include "pipeline/trim.h"
#include "sql/parquet_tables.h"

enum { SUMMARIES = HOLDS_TABLES | HOLDS_NO_TIMES };

static struct reader *events_for(struct pipeline *pipeline, unsigned features) {
    bool is_summary = features & SUMMARIES;
    struct consumer consumer = {.skip_args = features & HOLDS_NO_TIMES,
                                .keeps_open_states = features & (HOLDS_SCHEDULING | HOLDS_TABLES),
                                .wants_placeholders = features & HOLDS_TABLES,
                                .lacks_kernel_tables = !is_summary,
                                .needs_times_from_zero = !is_summary,
                                .symbols = is_summary || features & HOLDS_PROFILES
                                               ? SYMBOLS_BY_THE_END
                                               : SYMBOLS_OF_SPANS_ONLY};
    return pipeline_open(pipeline, &consumer);
}

static struct reader *fit_to(unsigned features, struct reader *events, struct catalog *catalog) {
    if (features & SUMMARIES)
        return trim_open(events, catalog, features);
    events = trim_open(flow_links_open(events, catalog, features), catalog, features);
    events = encode_as_args_open(events, catalog, features);
    return features & IS_WRITTEN_IN_ORDER ? sorting_open(events) : events;
}

static bool write_tables(struct reader *events, struct catalog *catalog, const char *source_id,
                         struct output *out, struct error *err) {
    SCOPED(store_deinit) struct store store = {0};
    if (!store_load(&store, events, catalog, err))
        return false;
    for (size_t i = 1; source_id && i < catalog->sources.count; i++)
        catalog->sources.at[i].label = catalog_intern(catalog, text_of(source_id));
    return parquet_write_tables(&store, out, err);
}

bool export_open(struct output *out, const struct format *format, const char *path,
                 struct error *err) {
    SCOPED(buffer_deinit) struct buffer names = {0};
    if (format && format->features & HOLDS_TABLES)
        parquet_table_names(&names);
    for (const char *const *name = format ? format->members : NULL; name && *name; name++)
        buffer_add(&names, *name, strlen(*name) + 1);
    return names.count ? output_open_folder(out, path, buffer_text(&names), err)
                       : output_open(out, path, err);
}

bool export_events(struct reader *from, struct catalog *catalog, const struct format *format,
                   struct output *out, struct error *err) {
    SCOPED(reader_close) struct reader *events = fit_to(format->features, from, catalog);
    SCOPED(sink_close) struct sink *writer = format->open_writer(out, catalog);
    return stream_copy(events, writer, err);
}

bool export_traces(struct pipeline *pipeline, const struct format *format, const char *source_id,
                   struct output *out, struct error *err) {
    struct catalog *catalog = &pipeline->catalog;
    struct reader *from = events_for(pipeline, format->features);
    if (!(format->features & HOLDS_TABLES))
        return export_events(from, catalog, format, out, err);
    SCOPED(reader_close) struct reader *events = fit_to(format->features, from, catalog);
    return write_tables(events, catalog, source_id, out, err);
}
