#include "view/viewer.h"

#include "view/routes.h"

enum { CELLS_IN_ANSWER = 4000000 }; // a wall of screens

bool viewer_init(struct viewer *viewer, struct store *store, const struct framing *framing,
                 struct error *err) {
    queries_init(&viewer->queries, store);
    storyteller_init(&viewer->storyteller, &viewer->index);
    if (!timeline_index_build(&viewer->index, store, framing, err))
        return false;
    answer_outline(&viewer->outline, &viewer->index);
    return true;
}

void viewer_deinit(struct viewer *viewer) {
    queries_deinit(&viewer->queries);
    storyteller_deinit(&viewer->storyteller);
    timeline_index_deinit(&viewer->index);
    buffer_deinit(&viewer->outline);
}

// Routes.

// The body is "FROM TO STEP LANE...".
static bool parse_lanes(const struct viewer *viewer, struct http_exchange *exchange,
                        struct lane_request *request, struct error *err) {
    const char *text = buffer_string(&exchange->body);
    int64_t from, to, step, lane;
    if (!take_number(&text, &from) || !take_number(&text, &to) || !take_number(&text, &step) ||
        from > to || step < 0)
        return fail(err, "the request has no window");
    *request = (struct lane_request){{from, to, step}, .cancellation = exchange->cancellation};
    while (take_number(&text, &lane)) {
        if ((uint64_t)lane >= viewer->index.lanes.count)
            return fail(err, "there is no such lane");
        *vec_add(&request->lanes) = lane;
    }
    return !*text || fail(err, "the request has more than numbers");
}

static bool serve_outline(void *viewer_, struct http_exchange *exchange, struct error *err) {
    struct viewer *viewer = viewer_;
    (void)err;
    buffer_add_text(&exchange->answer, buffer_text(&viewer->outline));
    return true;
}

static bool serve_cells(void *viewer_, struct http_exchange *exchange, struct error *err) {
    struct viewer *viewer = viewer_;
    SCOPED(lane_request_deinit) struct lane_request request = {0};
    return parse_lanes(viewer, exchange, &request, err) &&
           (answer_cells(&exchange->answer, &viewer->index, &request, CELLS_IN_ANSWER) ||
            fail(err, "the window has too many cells"));
}

// It reads the diagnostics, which the first query would add to.
static bool serve_profile(void *viewer_, struct http_exchange *exchange, struct error *err) {
    struct viewer *viewer = viewer_;
    SCOPED(lane_request_deinit) struct lane_request request = {0};
    if (!parse_lanes(viewer, exchange, &request, err) || !queries_prepare(&viewer->queries, err))
        return false;
    answer_profile(&exchange->answer, &viewer->index, &request);
    return true;
}

static bool serve_times(void *viewer_, struct http_exchange *exchange, struct error *err) {
    struct viewer *viewer = viewer_;
    SCOPED(lane_request_deinit) struct lane_request request = {0};
    if (!parse_lanes(viewer, exchange, &request, err))
        return false;
    answer_thread_times(&exchange->answer, &viewer->index, &request);
    return true;
}

// The body is a span's row.
static bool serve_story(void *viewer_, struct http_exchange *exchange, struct error *err) {
    struct viewer *viewer = viewer_;
    const char *text = buffer_string(&exchange->body);
    int64_t span;
    if (!take_number(&text, &span) || *text || span < 1 ||
        span > viewer->index.items.store->tables[TABLE_SPANS].rows)
        return fail(err, "there is no such span");
    return queries_prepare(&viewer->queries, err) &&
           put_story(&exchange->answer, &viewer->storyteller, span, err);
}

static bool serve_query(void *viewer_, struct http_exchange *exchange, struct error *err) {
    struct viewer *viewer = viewer_;
    return queries_answer(&viewer->queries, buffer_string(&exchange->body), exchange->cancellation,
                          &exchange->answer, err);
}

enum http_status viewer_serve(void *viewer, struct http_exchange *exchange) {
    static const struct route ROUTES[] = {{"outline", serve_outline},
                                          {"cells", serve_cells},
                                          {"profile", serve_profile},
                                          {"times", serve_times},
                                          {"story", serve_story},
                                          {"query", serve_query},
                                          {0}};
    return serve_route_or_file(ROUTES, viewer, exchange);
}
