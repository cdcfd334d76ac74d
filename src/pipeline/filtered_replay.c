#include "pipeline/filtered_replay.h"

#include "pipeline/filter.h"
#include "store/replay.h"

struct filtered_replay {
    struct reader reader;
    struct reader *from;
    struct time_window window; // which the filter borrows
};

static bool read_replay(struct reader *reader, struct batch *out, struct error *err) {
    return reader_next(((struct filtered_replay *)reader)->from, out, err);
}

static void close_replay(struct reader *reader) {
    reader_close(&((struct filtered_replay *)reader)->from);
    free(reader);
}

struct reader *filter_replay(struct reader *replay, const struct store *store,
                             const struct selection *selection) {
    struct filtered_replay *r = NEW(struct filtered_replay);
    *r = (struct filtered_replay){{read_replay, close_replay},
                                  .window = store_window(store, selection)};
    struct filter_options options = {selection, &r->window, .ignores_names = true};
    r->from = filter_open(replay, store->catalog, &options);
    return &r->reader;
}

struct reader *filtered_replay_open(const struct store *store, const struct selection *selection) {
    return filter_replay(replay_open(store), store, selection);
}
