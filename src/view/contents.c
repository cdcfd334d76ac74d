#include "view/contents.h"

#include "base/json_out.h"
#include "model/functions.h"
#include "model/sampled_event.h"
#include "view/file_tables.h"

#define BYTES_OF_STORIES (4 * MIB)
enum { PIECES_OF_STORIES = 3000000 }; // about a second's work

struct contents {
    const struct timeline_index *index;
    struct store *store;
    struct thinning thinning;
};

static void contents_deinit(struct contents *c) {
    thinning_deinit(&c->thinning);
}

// What the page cannot work out from a summary.

// With its kind, it tells which lanes make one profile.
static uint32_t profile_of(const struct contents *c, const struct lane *lane,
                           struct string_pool *names) {
    if (lane->kind != ITEM_SAMPLE)
        return lane->key.detail;
    SCOPED(buffer_deinit) struct buffer name = {0};
    sampled_event_format(&name, catalog_text(c->store->catalog, lane->key.detail));
    return string_pool_intern(names, buffer_text(&name));
}

// One for each kind and name, such as that of a sampled event, by the first lane that has them.
static void put_profiles(struct buffer *out, const struct contents *c) {
    const struct timeline_index *index = c->index;
    SCOPED(map_deinit) struct map done = {0};
    SCOPED(string_pool_deinit) struct string_pool names = {0};
    put_open(out, "profiles", '[');
    vec_each (first, &index->lanes) {
        uint32_t profile = profile_of(c, first, &names);
        if (!has_profile(first->kind) || !lane_starts_track(first) ||
            map_get(&done, first->kind, profile))
            continue;
        map_put(&done, first->kind, profile, true);
        SCOPED(lane_request_deinit) struct lane_request request = {zoom_window(index, 0)};
        vec_each (lane, &index->lanes)
            if (lane->kind == first->kind && profile_of(c, lane, &names) == profile)
                *vec_add(&request.lanes) = lane - index->lanes.at;
        put_open(out, NULL, '[');
        put_integer(out, NULL, first - index->lanes.at);
        answer_profile(out, index, &request);
        put_close(out, ']');
    }
    put_close(out, ']');
}

// By lane.
static void put_thread_times(struct buffer *out, const struct contents *c) {
    put_open(out, "threadTimes", '[');
    for (uint32_t lane = 0; lane < c->index->lanes.count; lane++)
        answer_thread_times(
            out, c->index,
            &(struct lane_request){zoom_window(c->index, 0), {.at = &lane, .count = 1}});
    put_close(out, ']');
}

// Stories.

static int slowest_first(const void *a_, const void *b_, void *store) {
    const uint32_t *a = a_, *b = b_;
    return COMPARE(span_get(store, SPAN_DUR, *b), span_get(store, SPAN_DUR, *a)) ?: COMPARE(*a, *b);
}

// Each follows its span's id.
static bool put_stories(struct buffer *out, const struct contents *c, struct storyteller *teller,
                        struct error *err) {
    VEC(uint32_t) spans = {0};
    for (uint32_t row = 1; row <= c->store->tables[TABLE_SPANS].rows; row++)
        if (is_kept(&c->thinning, TABLE_SPANS, row) && span_get(c->store, SPAN_DUR, row) > 0)
            *vec_add(&spans) = row;
    vec_sort(&spans, slowest_first, c->store);
    size_t full = out->count + BYTES_OF_STORIES;
    put_open(out, "stories", '[');
    vec_each (span, &spans) {
        put_integer(out, NULL, *span);
        if (!put_story(out, teller, *span, err) || out->count > full ||
            teller->pieces > PIECES_OF_STORIES)
            break;
    }
    put_close(out, ']');
    vec_deinit(&spans);
    return !err->failed;
}

// What the tables lack.

// Pairs of a span and the time that it waited for children on other tracks.
static void put_awaited(struct buffer *out, const struct contents *c) {
    put_open(out, "awaited", '[');
    for (uint32_t row = 1; !c->thinning.other_zoom && row <= c->store->tables[TABLE_SPANS].rows;
         row++) {
        if (!span_get(c->store, SPAN_AWAITED, row))
            continue;
        put_open(out, NULL, '[');
        put_integer(out, NULL, row);
        put_integer(out, NULL, span_get(c->store, SPAN_AWAITED, row));
        put_close(out, ']');
    }
    put_close(out, ']');
}

// By frame, its functions from the innermost outward: name, file, line and mapping.
static void put_functions(struct buffer *out, const struct catalog *catalog) {
    SCOPED(buffer_deinit) struct buffer name = {0};
    put_open(out, "functions", '[');
    vec_each (frame, &catalog->frames) {
        put_open(out, NULL, '[');
        for (uint32_t depth = 0; depth < frame_function_count(frame); depth++) {
            struct symbol symbol = frame_symbol(catalog, frame, depth);
            name.count = 0;
            function_format(&name, catalog, frame - catalog->frames.at, depth);
            put_open(out, NULL, '[');
            put_text(out, NULL, buffer_text(&name));
            put_text(out, NULL, catalog_text(catalog, symbol.file));
            put_integer(out, NULL, symbol.line);
            put_text(out, NULL, catalog_text(catalog, catalog->mappings.at[frame->mapping].name));
            put_close(out, ']');
        }
        put_close(out, ']');
    }
    put_close(out, ']');
}

bool put_contents(struct buffer *out, struct viewer *viewer, bool *is_whole, struct error *err) {
    const struct timeline_index *index = &viewer->index;
    SCOPED(contents_deinit) struct contents c = {index, index->items.store};
    if (!thinning_choose(&c.thinning, index, err))
        return false;
    put_integer(out, "events", (int64_t)count_events(c.store));
    put_integer(out, "eventsInFull", EVENTS_IN_FILE);
    put_integer(out, "step", (int64_t)zoom_window(index, c.thinning.other_zoom).step);
    put_integer(out, "counterStep", (int64_t)zoom_window(index, c.thinning.counter_zoom).step);
    put_key(out, "outline");
    buffer_add_text(out, buffer_text(&viewer->outline));
    put_key(out, "cells");
    answer_all_zooms(out, index, &c.thinning);
    put_functions(out, c.store->catalog);
    put_awaited(out, &c);
    if (c.thinning.other_zoom) {
        put_profiles(out, &c);
        put_thread_times(out, &c);
    }
    return put_stories(out, &c, &viewer->storyteller, err) &&
           put_database(out, c.store, &c.thinning, is_whole, err);
}
