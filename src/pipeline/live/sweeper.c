#include "pipeline/live/sweeper.h"

#include "model/sweep.h"

struct sweeper {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    const struct time_window *window;
    bool has_started;
};

static bool sweeper_read(struct reader *reader, struct batch *out, struct error *err) {
    struct sweeper *s = (struct sweeper *)reader;
    if (s->has_started)
        catalog_sweep(s->catalog);
    bool ok = reader_next(s->from, out, err);
    s->has_started |= s->window->is_resolved && out->has_caught_up;
    return ok;
}

static void sweeper_close(struct reader *reader) {
    reader_close(&((struct sweeper *)reader)->from);
    free(reader);
}

struct reader *sweeper_open(struct reader *from, struct catalog *catalog,
                            const struct time_window *window) {
    struct sweeper *s = NEW(struct sweeper);
    *s =
        (struct sweeper){{sweeper_read, sweeper_close}, from, catalog, window, window->is_resolved};
    return &s->reader;
}
