#include "pipeline/symbolize.h"

#include "model/sweep.h"
#include "symbols/symbolizer.h"

struct symbolize_stage {
    struct reader reader;
    struct reader *from;
    struct symbolizer symbolizer;
    enum symbols_wanted wanted;
    size_t classes_done;
    bool was_swept;
    VEC(uint32_t) named_classes; // by class; empty in most traces
};

// 0 unless it has only a function's address, and that has a name.
static uint32_t named_class(struct symbolize_stage *s, uint32_t id) {
    struct event_class class = s->symbolizer.catalog->classes.at[id];
    return class_is_function_address(s->symbolizer.catalog, &class)
               ? symbolize_class(&s->symbolizer, class)
               : 0;
}

static void name_new_classes(struct symbolize_stage *s) {
    const struct catalog *catalog = s->symbolizer.catalog;
    for (; s->classes_done < catalog->classes.count; s->classes_done++) {
        uint32_t named = named_class(s, s->classes_done);
        if (named)
            *vec_slot(&s->named_classes, s->classes_done) = named;
    }
}

// After a sweep, a new class may have any id.
static NOINLINE void name_classes_of(struct symbolize_stage *s, const struct batch *batch) {
    vec_each (event, &batch->events)
        if (!*vec_slot(&s->named_classes, event->class))
            s->named_classes.at[event->class] = named_class(s, event->class) ?: event->class;
}

static void forget(void *stage, const struct marks *marks) {
    struct symbolize_stage *s = stage;
    vec_deinit(&s->named_classes);
    s->was_swept = true;
    symbolizer_forget(&s->symbolizer, marks);
}

static void report_missing(struct symbolize_stage *s) {
    missing_symbols_report(&s->symbolizer.missing, &s->symbolizer.catalog->diagnostics);
}

static bool symbolize_read(struct reader *reader, struct batch *out, struct error *err) {
    struct symbolize_stage *s = (struct symbolize_stage *)reader;
    if (!reader_next(s->from, out, err))
        return false;
    if (out->has_caught_up)
        report_missing(s);
    if (out->events.count == 0 && out->goes_on) // the trace's own symbols may be yet to come
        return true;
    s->was_swept ? name_classes_of(s, out) : name_new_classes(s);
    if (s->named_classes.count)
        vec_each (event, &out->events)
            if (event->class < s->named_classes.count)
                event->class = s->named_classes.at[event->class] ?: event->class;
    if (s->wanted == SYMBOLS_WITH_EACH_BATCH ||
        (s->wanted == SYMBOLS_BY_THE_END && batch_is_end(out)))
        symbolize_frames(&s->symbolizer);
    if (batch_is_end(out))
        report_missing(s);
    return true;
}

static void symbolize_close(struct reader *reader) {
    struct symbolize_stage *s = (struct symbolize_stage *)reader;
    catalog_remove_keeper(s->symbolizer.catalog, s);
    reader_close(&s->from);
    symbolizer_deinit(&s->symbolizer);
    vec_deinit(&s->named_classes);
    free(s);
}

struct reader *symbolize_open(struct reader *from, struct catalog *catalog, struct modules *modules,
                              enum symbols_wanted wanted) {
    if (wanted == NO_SYMBOLS)
        return from;
    struct symbolize_stage *s = NEW(struct symbolize_stage);
    *s = (struct symbolize_stage){
        {symbolize_read, symbolize_close}, from, {modules, catalog}, wanted};
    catalog_add_keeper(catalog, (struct keeper){s, .forget = forget});
    return &s->reader;
}
