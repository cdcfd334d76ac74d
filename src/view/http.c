#include "view/http.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

#define LIBRARY "libmicrohttpd.so.12"
#define MAX_BODY (16 * MIB)
enum { TOKEN_BYTES = 16, MAX_CONNECTIONS = 128, IDLE_SECONDS = 120 };

static const char *const HEADERS[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cache-Control", "no-store"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
};

// The library.

// clang-format off
#define EACH_FUNCTION(apply)                                                                       \
    apply(start_daemon) apply(stop_daemon) apply(lookup_connection_value)                          \
    apply(get_connection_info) apply(create_response_from_buffer) apply(add_response_header)       \
    apply(queue_response) apply(destroy_response)
// clang-format on
#define DECLARE(name) __typeof__(MHD_##name) *name;
#define LOAD(name) &&(mhd.name = dlsym(library, "MHD_" #name))

static struct { EACH_FUNCTION(DECLARE) } mhd;

static bool load_library(struct error *err) {
    void *library = dlopen(LIBRARY, RTLD_NOW);
    return (library EACH_FUNCTION(LOAD)) ||
           fail(err, "serving needs libmicrohttpd, though -o does not: %s", dlerror());
}

// Who may come in.

// In a time that does not tell how much of the token was right.
static bool has_prefix(const char *path, const char *prefix) {
    size_t size = strlen(prefix);
    if (strnlen(path, size) < size)
        return false;
    volatile char difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= path[i] ^ prefix[i];
    return difference == 0;
}

// With any port, since ssh may forward another.
static bool is_loopback(const char *host) {
    static const char *const NAMES[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (!text_starts_with(text_of(host), NAMES[i]))
            continue;
        const char *port = host + strlen(NAMES[i]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

static bool is_admitted(const struct http_server *server, struct MHD_Connection *connection,
                        const char *path) {
    const char *host = mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
               *origin = mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Origin");
    if (!host || !is_loopback(host))
        return false;
    SCOPED(free_string) char *own_origin = format_string("http://%s", host);
    return (!origin || strcmp(origin, own_origin) == 0) && has_prefix(path, server->prefix);
}

// Requests.

// Takes the memory of `body`.
static enum MHD_Result respond(struct MHD_Connection *connection, enum http_status status,
                               const char *content_type, struct buffer *body) {
    struct MHD_Response *response =
        mhd.create_response_from_buffer(body->count, body->at, MHD_RESPMEM_MUST_FREE);
    if (!response)
        out_of_memory();
    *body = (struct buffer){0};
    mhd.add_response_header(response, "Content-Type", content_type ?: "text/plain; charset=utf-8");
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        mhd.add_response_header(response, HEADERS[i][0], HEADERS[i][1]);
    enum MHD_Result result = mhd.queue_response(connection, status, response);
    mhd.destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, enum http_status status,
                              const char *why) {
    struct buffer body = {0};
    buffer_add_string(&body, why);
    return respond(connection, status, NULL, &body);
}

static bool has_hung_up(void *connection) {
    struct pollfd socket = {
        mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
}

// The library calls this for the headers, for each piece of the body, and at the end.
static enum MHD_Result take_request(void *server_, struct MHD_Connection *connection,
                                    const char *path, const char *method, const char *version,
                                    const char *piece, size_t *piece_size, void **state) {
    (void)version;
    const struct http_server *server = server_;
    struct http_exchange *exchange = *state;
    if (!exchange) {
        if (!is_admitted(server, connection, path))
            return refuse(connection, HTTP_FORBIDDEN,
                          "Open the whole address that weft view printed.\n");
        *state = exchange = NEW(struct http_exchange);
        *exchange =
            (struct http_exchange){path + strlen(server->prefix), strcmp(method, "POST") == 0,
                                   .cancellation = {has_hung_up, connection}};
        return MHD_YES;
    }
    if (*piece_size) {
        if (exchange->body.count <= MAX_BODY)
            buffer_add(&exchange->body, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    if (exchange->body.count > MAX_BODY)
        return refuse(connection, HTTP_TOO_LARGE, "the request is too long");
    enum http_status status = server->handler(server->context, exchange);
    return respond(connection, status, exchange->content_type, &exchange->answer);
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode code) {
    (void)context, (void)connection, (void)code;
    struct http_exchange *exchange = *state;
    if (exchange)
        buffer_deinit(&exchange->body);
    free(exchange);
    *state = NULL;
}

// The server.

bool http_open(struct http_server *server, uint16_t port, struct error *err) {
    char random[TOKEN_BYTES];
    if (!load_library(err))
        return false;
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return fail(err, "cannot make a token: %s", strerror(errno));
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0) {
        fail(err, "cannot listen on 127.0.0.1:%u: %s", port, strerror(errno));
        close(fd);
        return false;
    }
    SCOPED(buffer_deinit) struct buffer token = {0};
    buffer_add_hex(&token, (struct text){random, sizeof random}, 0);
    server->socket = fd;
    server->prefix = format_string("/%s/", buffer_string(&token));
    server->address =
        format_string("http://127.0.0.1:%u%s", ntohs(address.sin_port), server->prefix);
    return true;
}

bool http_start(struct http_server *server, http_handler handler, void *context,
                struct error *err) {
    server->handler = handler;
    server->context = context;
    // clang-format off
    server->daemon = mhd.start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL,
        take_request, server,
        MHD_OPTION_LISTEN_SOCKET, server->socket,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_END);
    // clang-format on
    return server->daemon || fail(err, "cannot start the server: %s", strerror(errno));
}

void http_stop_listening(const struct http_server *server) {
    shutdown(server->socket, SHUT_RDWR);
}

void http_close(struct http_server *server) {
    if (server->daemon)
        mhd.stop_daemon(server->daemon);
    else if (server->address)
        close(server->socket);
    free(server->address);
    free(server->prefix);
    *server = (struct http_server){0};
}
