// http.h: a web server on loopback that lets in only those who have its address.
//
// The address ends with a random token. A request must have that, a Host that is loopback, which
// one from a name that was made to point here has not, and no Origin but the server's own.
//
// libmicrohttpd is loaded only here: it needs GnuTLS, which would double the start-up time of every
// command.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "view/answers.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_TOO_LARGE = 413,
};

struct http_exchange {
    const char *path; // after the token and its slash
    bool is_post;
    struct buffer body;
    struct cancellation cancellation; // over once the client has hung up

    struct buffer answer;
    const char *content_type;
};

// Each connection has a thread of its own, which calls this.
typedef enum http_status (*http_handler)(void *context, struct http_exchange *exchange);

// A zeroed one is closed.
struct http_server {
    char *address;

    // The rest is private.
    char *prefix; // of each path
    int socket;
    struct MHD_Daemon *daemon;
    http_handler handler;
    void *context;
};

// Takes the port, or with 0 any that is free, but answers nothing yet.
bool http_open(struct http_server *server, uint16_t port, struct error *err);
bool http_start(struct http_server *server, http_handler handler, void *context, struct error *err);
// Hangs up on all clients, and waits for the handlers.
void http_close(struct http_server *server);
// Frees the port at once, and waits for no request.
void http_stop_listening(const struct http_server *server);
