#include "view/live_viewer.h"

#include "base/clock.h"
#include "base/json_out.h"
#include "view/routes.h"

// Rows would jump if a lane went as soon as it had nothing on the screen.
#define EMPTY_LANE_STAYS (30 * NS_PER_SECOND)

enum { FINISHED_TRACE = 0 }; // among the numbers of editions

void live_viewer_init(struct live_viewer *live, struct catalog *catalog, uint64_t history_size) {
    *live = (struct live_viewer){.pool = {PTHREAD_MUTEX_INITIALIZER},
                                 .moving = PTHREAD_MUTEX_INITIALIZER};
    live_feed_init(&live->feed, catalog, history_size);
}

void live_viewer_finish(struct live_viewer *live, struct viewer *finished) {
    live->finished = finished;
    live_feed_end(&live->feed, FEED_HAS_TRACE);
}

void live_viewer_deinit(struct live_viewer *live) {
    edition_pool_deinit(&live->pool);
    live_feed_deinit(&live->feed);
    vec_deinit(&live->lanes);
    vec_deinit(&live->last_seen);
}

// Editions.

static void remember_lanes(struct live_viewer *live, const lane_list *lanes) {
    __auto_type before = live->last_seen;
    memset(&live->last_seen, 0, sizeof live->last_seen);
    int64_t now = steady_time();
    lane_list kept = {0};
    size_t known = 0; // both lists are in one order, and the new one has all of the old
    vec_each (lane, lanes) {
        bool is_known = known < live->lanes.count && !compare_lanes(lane, &live->lanes.at[known]);
        int64_t seen = is_known && !lane->count ? before.at[known] : now;
        known += is_known;
        if (now - seen < EMPTY_LANE_STAYS) {
            *vec_add(&kept) = *lane;
            *vec_add(&live->last_seen) = seen;
        }
    }
    vec_deinit(&before);
    vec_deinit(&live->lanes);
    live->lanes = kept;
}

static uint64_t take(struct live_viewer *live, struct edition *edition, int64_t length) {
    uint64_t sweeps = live_feed_take(&live->feed, edition, length);
    edition->framing.title = live->title;
    return sweeps;
}

static bool load_moving(struct live_viewer *live, struct edition *edition, int64_t length,
                        struct error *err) {
    pthread_mutex_lock(&live->moving);
    uint64_t sweeps = take(live, edition, length);
    if (sweeps != live->sweeps)
        live->lanes.count = 0;
    live->sweeps = sweeps;
    bool ok = edition_load(edition, &live->lanes, err);
    if (ok)
        remember_lanes(live, &edition->viewer.index.lanes);
    pthread_mutex_unlock(&live->moving);
    return ok;
}

static bool load_whole(struct live_viewer *live, struct edition *edition, struct error *err) {
    take(live, edition, 0);
    return edition_load(edition, NULL, err);
}

static void put_edition(struct buffer *out, uint64_t number, const struct viewer *viewer) {
    put_open(out, NULL, '{');
    put_integer(out, "number", (int64_t)number);
    put_key(out, "outline");
    buffer_add_text(out, buffer_text(&viewer->outline));
    put_close(out, '}');
}

// Routes.

// The body is the length of time that is wanted, or 0 for all.
static bool serve_edition(void *live_, struct http_exchange *exchange, struct error *err) {
    struct live_viewer *live = live_;
    const char *text = buffer_string(&exchange->body);
    int64_t length;
    if (!take_number(&text, &length) || *text || length < 0)
        return fail(err, "the request has no length of time");
    if (!length && live->finished) {
        put_edition(&exchange->answer, FINISHED_TRACE, live->finished);
        return true;
    }
    SCOPED(pooled_edition_release) struct pooled_edition *pooled = pooled_edition_new();
    struct edition *edition = &pooled->edition;
    if (!(length ? load_moving(live, edition, length, err) : load_whole(live, edition, err)))
        return false;
    if (is_cancelled(exchange->cancellation))
        return fail(err, "the request was cancelled");
    edition_pool_add(&live->pool, pooled, length ? MOVING_EDITION : PAUSED_EDITION);
    put_edition(&exchange->answer, pooled->number, &edition->viewer);
    return true;
}

// The body is an edition's number.
static bool serve_release(void *live, struct http_exchange *exchange, struct error *err) {
    const char *text = buffer_string(&exchange->body);
    int64_t number;
    if (!take_number(&text, &number) || *text)
        return fail(err, "the request has no number");
    edition_pool_remove(&((struct live_viewer *)live)->pool, number);
    buffer_add_string(&exchange->answer, "null");
    return true;
}

// The body is "EVENTS MESSAGES STAGE", as the page knows them.
static bool serve_news(void *live, struct http_exchange *exchange, struct error *err) {
    const char *text = buffer_string(&exchange->body);
    int64_t events, messages, stage;
    if (!take_number(&text, &events) || !take_number(&text, &messages) ||
        !take_number(&text, &stage) || *text)
        return fail(err, "the request does not say what is known");
    live_feed_put_news(&((struct live_viewer *)live)->feed, &exchange->answer,
                       (struct news_count){events, messages, stage}, exchange->cancellation);
    return true;
}

// Only an edition has one.
static bool serve_no_outline(void *live, struct http_exchange *exchange, struct error *err) {
    (void)live, (void)err;
    buffer_add_string(&exchange->answer, "null");
    return true;
}

static enum http_status serve_numbered(struct live_viewer *live, uint64_t number,
                                       struct http_exchange *exchange) {
    SCOPED(pooled_edition_release)
    struct pooled_edition *pooled = edition_pool_find(&live->pool, number);
    struct viewer *viewer = pooled                     ? &pooled->edition.viewer
                            : number == FINISHED_TRACE ? live->finished
                                                       : NULL;
    if (viewer)
        return viewer_serve(viewer, exchange);
    buffer_add_string(&exchange->answer,
                      "weft has let go of these events, to make room for other pages. Space goes "
                      "on to the newest.");
    return HTTP_NOT_FOUND;
}

enum http_status live_viewer_serve(void *live, struct http_exchange *exchange) {
    static const struct route ROUTES[] = {{"outline", serve_no_outline},
                                          {"news", serve_news},
                                          {"edition", serve_edition},
                                          {"release", serve_release},
                                          {0}};
    const char *rest = exchange->path;
    int64_t number;
    if (!exchange->is_post || !take_number(&rest, &number) || *rest != '/')
        return serve_route_or_file(ROUTES, live, exchange);
    exchange->path = rest + 1;
    return serve_numbered(live, number, exchange);
}
