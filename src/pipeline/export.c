#include "pipeline/export.h"

#include "pipeline/as_args.h"
#include "pipeline/flow_links.h"
#include "pipeline/trim.h"
#include "sql/parquet_tables.h"

struct export {
    const struct format *format;
    struct output *out;
    const char *source_id;
    struct flow_links links;
};

static bool write_events(struct reader *events, struct catalog *catalog, void *export_,
                         struct error *err) {
    struct export *export = export_;
    unsigned features = export->format->features;
    output_start_over(export->out);
    SCOPED(reader_close)
    struct reader *fitted = flow_links_open(&export->links, events, catalog, features);
    fitted = encode_as_args_open(trim_open(fitted, catalog, features), catalog, features);
    if (features & IS_WRITTEN_IN_ORDER)
        fitted = sorted_open(fitted);
    SCOPED(sink_close) struct sink *writer = export->format->open_writer(export->out, catalog);
    return stream_copy(fitted, writer, err);
}

// Gives another reader's events, and leaves it open.
struct loan {
    struct reader reader;
    struct reader *from;
};

static bool loan_read(struct reader *reader, struct batch *out, struct error *err) {
    return reader_next(((struct loan *)reader)->from, out, err);
}

static void loan_close(struct reader *reader) {
    (void)reader;
}

static bool write_profile(struct reader *events, struct catalog *catalog, void *export_,
                          struct error *err) {
    struct export *export = export_;
    struct loan loan = {{loan_read, loan_close}, events};
    SCOPED(reader_close)
    struct reader *fitted = trim_open(&loan.reader, catalog, export->format->features);
    SCOPED(sink_close) struct sink *writer = export->format->open_writer(export->out, catalog);
    return stream_copy(fitted, writer, err);
}

static bool write_tables(struct reader *events, struct catalog *catalog, void *export_,
                         struct error *err) {
    struct export *export = export_;
    struct loan loan = {{loan_read, loan_close}, events};
    SCOPED(reader_close)
    struct reader *fitted = trim_open(&loan.reader, catalog, export->format->features);
    SCOPED(store_deinit) struct store store = {0};
    if (!store_load(&store, fitted, catalog, err))
        return false;
    for (size_t i = 1; export->source_id && i < catalog->sources.count; i++)
        catalog->sources.at[i].label = catalog_intern(catalog, text_of(export->source_id));
    return parquet_write_tables(&store, export->out, err);
}

static bool look_ahead(struct reader *events, struct catalog *catalog, void *export_,
                       struct error *err) {
    struct export *export = export_;
    SCOPED(reader_close)
    struct reader *watched =
        flow_links_open(&export->links, events, catalog, export->format->features);
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(watched, &batch, err))
        if (batch.events.count == 0)
            return true;
    return false;
}

static bool find_links(struct reader *events, struct catalog *catalog, void *export_,
                       struct error *err) {
    struct export *export = export_;
    SCOPED(store_deinit) struct store store = {0};
    return store_load(&store, events, catalog, err) &&
           flow_links_find(&export->links, &store, export->format->features, err);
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

bool export_traces(struct pipeline *pipeline, const struct format *format, const char *source_id,
                   struct output *out, struct error *err) {
    struct export export = {format, out, source_id};
    if (format->features & HOLDS_TABLES)
        return pipeline_run(
            pipeline, &(struct consumer){write_tables, &export, .symbols = SYMBOLS_BY_THE_END},
            err);
    if (format->features & HOLDS_NO_TIMES)
        return pipeline_run(pipeline, &(struct consumer){write_profile, &export, .skip_args = true},
                            err);
    enum symbols_wanted symbols =
        format->features & HOLDS_PROFILES ? SYMBOLS_BY_THE_END : SYMBOLS_OF_SPANS_ONLY;
    struct consumer writing = {write_events, &export, .symbols = symbols},
                    looking = {look_ahead, &export, .skip_args = true},
                    finding = {find_links, &export, .needs_time_order = true, .skip_args = true};
    looking.symbols = finding.symbols = SYMBOLS_OF_SPANS_ONLY;
    // A file can be started over. What goes into a pipe must be right the first time.
    bool can_restart = output_is_provisional(out);
    bool ok = pipeline_run(pipeline, can_restart ? &writing : &looking, err);
    if (export.links.are_needed) {
        *err = (struct error){0};
        ok = pipeline_run(pipeline, &finding, err);
    }
    if (ok && (export.links.are_needed || !can_restart))
        ok = pipeline_run(pipeline, &writing, err);
    flow_links_deinit(&export.links);
    return ok;
}
