#include "pipeline/window.h"

#include "pipeline/tape.h"

struct window_stage {
    struct reader reader;
    struct reader *from, *taped;
    const struct catalog *catalog;
    struct time_window *window;
    bool is_ordered_later;
    struct time_range trace;
    struct tape tape;
    bool follows; // so more comes after the tape
};

static bool window_read(struct reader *reader, struct batch *out, struct error *err) {
    struct window_stage *s = (struct window_stage *)reader;
    if (!reader_next(s->taped ?: s->from, out, err))
        return false;
    if (s->taped && s->follows && batch_is_end(out)) {
        reader_close(&s->taped);
        tape_deinit(&s->tape);
        batch_catch_up(out);
    }
    if (s->window->is_resolved)
        return true;
    vec_each (event, &out->events)
        time_range_include(&s->trace, event);
    s->follows = out->has_caught_up && s->trace.start <= s->trace.end;
    if (s->follows || batch_is_end(out))
        time_window_resolve(s->window, s->catalog, s->trace);
    out->promises &= PROMISE_NO_LINKS;
    if (s->is_ordered_later)
        return true;
    tape_add(&s->tape, out);
    s->taped = s->window->is_resolved ? tape_play(&s->tape) : NULL;
    bool has_caught_up = out->has_caught_up && !s->taped;
    batch_withhold(out);
    out->has_caught_up = has_caught_up;
    return true;
}

static void window_close(struct reader *reader) {
    struct window_stage *s = (struct window_stage *)reader;
    reader_close(&s->from);
    reader_close(&s->taped);
    tape_deinit(&s->tape);
    free(s);
}

struct reader *window_open(struct reader *from, const struct catalog *catalog,
                           struct time_window *window, bool is_ordered_later) {
    if (window->is_resolved)
        return from;
    struct window_stage *s = NEW(struct window_stage);
    *s = (struct window_stage){
        {window_read, window_close}, from, NULL, catalog, window, is_ordered_later, NO_TIME_RANGE};
    return &s->reader;
}
