#include "pipeline/symbolize.h"

#include "symbols/symbolizer.h"

struct symbolize_stage {
    struct reader reader;
    struct reader *from;
    struct symbolizer symbolizer;
    enum symbols_wanted wanted;
    size_t classes_done;
    VEC(uint32_t) named_classes; // by class; empty in most traces
};

static void name_new_classes(struct symbolize_stage *s) {
    const struct catalog *catalog = s->symbolizer.catalog;
    for (; s->classes_done < catalog->classes.count; s->classes_done++) {
        struct event_class class = catalog->classes.at[s->classes_done];
        uint32_t named =
            class_is_function_address(catalog, &class) ? symbolize_class(&s->symbolizer, class) : 0;
        if (named)
            *vec_slot(&s->named_classes, s->classes_done) = named;
    }
}

static bool symbolize_read(struct reader *reader, struct batch *out, struct error *err) {
    struct symbolize_stage *s = (struct symbolize_stage *)reader;
    if (!reader_next(s->from, out, err))
        return false;
    if (out->events.count == 0 && out->goes_on) // the trace's own symbols may be yet to come
        return true;
    name_new_classes(s);
    if (s->named_classes.count)
        vec_each (event, &out->events)
            if (event->class < s->named_classes.count)
                event->class = s->named_classes.at[event->class] ?: event->class;
    if (s->wanted == SYMBOLS_WITH_EACH_BATCH ||
        (s->wanted == SYMBOLS_BY_THE_END && batch_is_end(out)))
        symbolize_frames(&s->symbolizer);
    return true;
}

static void symbolize_close(struct reader *reader) {
    struct symbolize_stage *s = (struct symbolize_stage *)reader;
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
    return &s->reader;
}
