#include "view/edition.h"

#include "store/image.h"

#define QUICK_TO_LOAD (8 * MIB) // of unpacked events

void edition_take(struct edition *e, const struct history *history, struct catalog *catalog,
                  int64_t length) {
    struct time_range all =
        history->range.start <= history->range.end ? history->range : (struct time_range){0};
    excerpt_init(&e->excerpt, history, length ? subtract_clamped(all.end, length) : INT64_MIN,
                 length ? QUICK_TO_LOAD : UINT64_MAX);
    struct history_cut start = e->excerpt.start, kept = history_start(history);
    e->framing = (struct framing){
        .range = {start.events ? MIN(MAX(start.newest, all.start), all.end) : all.start, all.end},
        .origin = all.start,
        .let_go = kept.events,
        .kept_since = kept.newest};
    image_pack_catalog(&e->packed_catalog, catalog);
}

bool edition_load(struct edition *e, const lane_list *lanes, struct error *err) {
    image_unpack_catalog(buffer_text(&e->packed_catalog), &e->catalog, &e->constants);
    buffer_deinit(&e->packed_catalog);
    if (e->excerpt.start.events)
        diagnostics_forget_ranges(&e->catalog.diagnostics, e->framing.range.start);
    struct reader *events = excerpt_play(&e->excerpt, &e->catalog);
    bool is_loaded = store_load(&e->store, events, &e->catalog, err);
    reader_close(&events);
    excerpt_deinit(&e->excerpt);
    e->framing.lanes = lanes;
    return is_loaded && viewer_init(&e->viewer, &e->store, &e->framing, err);
}

void edition_deinit(struct edition *e) {
    viewer_deinit(&e->viewer);
    store_deinit(&e->store);
    catalog_deinit(&e->catalog);
    arena_deinit(&e->constants);
    buffer_deinit(&e->packed_catalog);
    excerpt_deinit(&e->excerpt);
}
