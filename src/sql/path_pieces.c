// The table function that lists the pieces of a span's critical path.
#include "analysis/critical_path.h"
#include "model/names.h"
#include "sql/list_function.h"

enum { COLUMN_TS, COLUMN_DUR, COLUMN_THREAD, COLUMN_STATE, COLUMN_SPAN, COLUMN_STACK, COLUMN_ROW };

static void release_finder(void *finder) {
    path_finder_deinit(finder);
    free(finder);
}

static bool list_pieces(struct store *store, void **kept, int64_t id, struct buffer *rows,
                        struct error *err) {
    if (id < 1 || id > store->tables[TABLE_SPANS].rows)
        return true;
    struct path_finder *finder = *kept ?: NEW(struct path_finder);
    if (!*kept && !path_finder_init(finder, store, err)) {
        release_finder(finder);
        return false;
    }
    *kept = finder;
    if (!path_find(finder, id, err))
        return false;
    buffer_add(rows, finder->pieces.at, finder->pieces.count * sizeof *finder->pieces.at);
    return true;
}

static struct sql_value piece_value(const struct store *store, const void *row, int column,
                                    struct buffer *scratch) {
    (void)scratch;
    const struct path_piece *piece = row;
    switch (column) {
    case COLUMN_TS:
        return sql_integer(piece->ts);
    case COLUMN_DUR:
        return sql_integer(piece->dur);
    case COLUMN_THREAD:
        return sql_reference(piece->thread);
    case COLUMN_STATE:
        return sql_label(thread_state_name(piece_state(store, piece)));
    case COLUMN_SPAN:
        return sql_reference(piece->span);
    case COLUMN_STACK:
        return sql_reference(
            piece->state ? thread_state_get(store, THREAD_STATE_STACK, piece->state) : 0);
    default:
        return sql_reference(piece->state);
    }
}

const struct list_function CRITICAL_PATH = {
    .name = "critical_path",
    .argument = "id",
    .usage = "the function takes the id of a slice",
    .columns = "ts INTEGER, dur INTEGER, utid INTEGER, state TEXT, slice_id INTEGER, "
               "callsite_id INTEGER, thread_state_id INTEGER",
    .row_size = sizeof(struct path_piece),
    .list = list_pieces,
    .value = piece_value,
    .release = release_finder,
};
