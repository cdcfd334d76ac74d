#include "view/routes.h"

#include <errno.h>

#include "view/web.h"

bool take_number(const char **text, int64_t *number) {
    char *end;
    errno = 0;
    *number = strtoll(*text, &end, 10);
    bool is_taken = end != *text && !errno;
    *text = is_taken ? end : *text;
    return is_taken;
}

static enum http_status serve_route(const struct route *route, void *context,
                                    struct http_exchange *exchange) {
    struct error err = {0};
    if (route->serve(context, exchange, &err)) {
        exchange->content_type = "application/json";
        return HTTP_OK;
    }
    exchange->answer.count = 0;
    buffer_add_string(&exchange->answer, err.message);
    return HTTP_BAD_REQUEST;
}

static const char *type_of(struct text name) {
    return text_ends_with(name, ".js")    ? "text/javascript; charset=utf-8"
           : text_ends_with(name, ".css") ? "text/css; charset=utf-8"
                                          : "text/html; charset=utf-8";
}

enum http_status serve_route_or_file(const struct route *routes, void *context,
                                     struct http_exchange *exchange) {
    for (const struct route *route = routes; route->path; route++)
        if (exchange->is_post && strcmp(route->path, exchange->path) == 0)
            return serve_route(route, context, exchange);
    const struct web_file *file = web_file_find(*exchange->path ? exchange->path : "index.html");
    if (!file || exchange->is_post)
        return HTTP_NOT_FOUND;
    exchange->content_type = type_of(text_of(file->name));
    buffer_add_string(&exchange->answer, file->content);
    return HTTP_OK;
}
