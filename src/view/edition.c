#include "view/edition.h"

#include "store/image.h"

#define QUICK_TO_LOAD (8 * MIB) // of unpacked events

void edition_take(struct edition *s, const struct history *history, struct catalog *catalog,
                  int64_t length) {
    struct time_range all =
        history->range.start <= history->range.end ? history->range : (struct time_range){0};
    excerpt_init(&s->excerpt, history, length ? subtract_clamped(all.end, length) : INT64_MIN,
                 length ? QUICK_TO_LOAD : UINT64_MAX);
    struct history_cut start = s->excerpt.start, kept = history_start(history);
    s->framing = (struct framing){
        .range = {start.events ? MIN(MAX(start.newest, all.start), all.end) : all.start, all.end},
        .origin = all.start,
        .let_go = kept.events,
        .kept_since = kept.newest};
    image_pack_catalog(&s->packed_catalog, catalog);
}

bool edition_load(struct edition *s, const lane_list *lanes, struct error *err) {
    image_unpack_catalog(buffer_text(&s->packed_catalog), &s->catalog, &s->constants);
    buffer_deinit(&s->packed_catalog);
    if (s->excerpt.start.events)
        diagnostics_forget_ranges(&s->catalog.diagnostics, s->framing.range.start);
    struct reader *events = excerpt_play(&s->excerpt);
    bool is_loaded = store_load(&s->store, events, &s->catalog, err);
    reader_close(&events);
    excerpt_deinit(&s->excerpt);
    s->framing.lanes = lanes;
    return is_loaded && viewer_init(&s->viewer, &s->store, &s->framing, err);
}

void edition_deinit(struct edition *s) {
    viewer_deinit(&s->viewer);
    store_deinit(&s->store);
    catalog_deinit(&s->catalog);
    arena_deinit(&s->constants);
    buffer_deinit(&s->packed_catalog);
    excerpt_deinit(&s->excerpt);
}
