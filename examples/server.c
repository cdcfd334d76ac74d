// A pretend web server, to have something to look at:
//
//     WEFT_TRACE=server.fxt build/examples/example_server
//     build/weft tree server.fxt
//
// The main thread accepts requests and queues them, and a pool of workers serves them. Each request
// is an async span, whose hierarchy travels through the queue. Some requests fail.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include <weft/trace.h>

enum { REQUESTS = 400, WORKERS = 4, CONNECTIONS = 2 };
enum { BAD_REQUEST = 400, NOT_FOUND = 404, UNAVAILABLE = 503 };

static const struct route {
    const char *name, *query;
    unsigned typical_rows;
} routes[] = {
    {"GET /products", "select * from products where shelf = ?", 40},
    {"GET /cart", "select * from carts where customer = ?", 4},
    {"GET /search", "select * from products where title like ?", 150},
    {"POST /checkout", "insert into orders values (?, ?, ?)", 1},
};

struct request {
    unsigned number;
    const struct route *route;
    struct weft_hierarchy ids;
};

// ---- Stand-ins for real work ----

// The same for each run, and unrelated for different `what`.
static unsigned dice(const struct request *request, unsigned what, unsigned sides) {
    uint64_t x = (request->number * UINT64_C(16) + what + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (unsigned)((x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 40) % sides;
}

static void wait_microseconds(unsigned microseconds) {
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000L}, NULL);
}

static void compute(unsigned steps) {
    for (volatile unsigned step = 0; step < steps * 1000; step++)
        continue;
}

// ---- The queue ----

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct request requests[REQUESTS];
    unsigned added, taken;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void queue_add(struct request request) {
    TRACE_SCOPED("queue", "enqueue");
    TRACE_FLOW_BEGIN("queue", "handoff", request.ids.current);
    pthread_mutex_lock(&queue.lock);
    queue.requests[queue.added++] = request;
    TRACE_COUNTER("queue", "queue depth", queue.added - queue.taken);
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
}

// Gives null once all requests are taken.
static const struct request *queue_take(void) {
    pthread_mutex_lock(&queue.lock);
    while (queue.taken == queue.added && queue.added < REQUESTS)
        pthread_cond_wait(&queue.changed, &queue.lock);
    const struct request *request = queue.taken < REQUESTS ? &queue.requests[queue.taken++] : NULL;
    TRACE_COUNTER("queue", "queue depth", queue.added - queue.taken);
    pthread_mutex_unlock(&queue.lock);
    return request;
}

// ---- Serving a request ----

enum { DICE_ROUTE, DICE_SIZE, DICE_MALFORMED, DICE_CACHE, DICE_ROWS, DICE_TIMEOUT, DICE_PAUSE };

static pthread_mutex_t connections[CONNECTIONS] = {PTHREAD_MUTEX_INITIALIZER,
                                                   PTHREAD_MUTEX_INITIALIZER};

static bool parse(const struct request *request) {
    unsigned bytes = 200 + dice(request, DICE_SIZE, 1800);
    TRACE_SCOPED("http", "parse", TRACE_ARG("bytes", bytes));
    compute(bytes / 40);
    if (dice(request, DICE_MALFORMED, 50) != 0)
        return true;
    TRACE_LOG("http", WEFT_LOG_WARNING, "malformed header at byte %u", bytes / 3);
    TRACE_SET_RESULT(EINVAL);
    return false;
}

static pthread_mutex_t *take_connection(const struct request *request) {
    TRACE_SCOPED("db.pool", "wait for connection");
    pthread_mutex_t *connection = &connections[request->number % CONNECTIONS];
    pthread_mutex_lock(connection);
    return connection;
}

static bool query(const struct request *request, unsigned rows) {
    TRACE_SCOPED("db", "query", TRACE_ARG("sql", request->route->query), TRACE_ARG("rows", rows));
    pthread_mutex_t *connection = take_connection(request);
    bool times_out = dice(request, DICE_TIMEOUT, 40) == 0;
    wait_microseconds(times_out ? 8000 : 300 + 10 * rows);
    pthread_mutex_unlock(connection);
    if (times_out) {
        TRACE_LOG("db", WEFT_LOG_ERROR, "no answer from the database after 8 ms");
        TRACE_SET_RESULT(ETIMEDOUT);
    }
    return !times_out;
}

static void render(unsigned rows) {
    TRACE_SCOPED("http", "render", TRACE_ARG("rows", rows));
    compute(30 + 2 * rows);
}

static int respond(const struct request *request) {
    if (!parse(request))
        return BAD_REQUEST;
    unsigned typical = request->route->typical_rows;
    unsigned rows = typical / 2 + dice(request, DICE_ROWS, typical + 1);
    if (dice(request, DICE_CACHE, 4) == 0)
        TRACE_INSTANT("cache", "cache hit");
    else if (!query(request, rows))
        return UNAVAILABLE;
    if (rows == 0 && dice(request, DICE_SIZE, 4) == 0) {
        TRACE_LOG("http", WEFT_LOG_INFO, "the cart of request %u has expired", request->number);
        return NOT_FOUND;
    }
    render(rows);
    return 0;
}

static int serve(const struct request *request) {
    TRACE_SET_HIERARCHY(request->ids);
    TRACE_SCOPED("http", "serve");
    TRACE_FLOW_END("queue", "handoff", request->ids.current);
    int status = respond(request);
    TRACE_SET_RESULT(status);
    return status;
}

static void *work(void *name) {
    TRACE_THREAD_NAME(name);
    for (const struct request *request; (request = queue_take());) {
        int status = serve(request); // not in the macro, whose arguments may go unevaluated
        TRACE_ASYNC_END("http", request->ids.current, status);
    }
    return NULL;
}

static void accept_request(unsigned number) {
    struct request request = {.number = number};
    request.route = &routes[dice(&request, DICE_ROUTE, sizeof routes / sizeof *routes)];
    wait_microseconds(dice(&request, DICE_PAUSE, 1200));
    TRACE_ASYNC_START("http", request.route->name, TRACE_ARG("request", number));
    request.ids = TRACE_HIERARCHY;
    queue_add(request);
}

int main(void) {
    TRACE_PROCESS_NAME("server");
    TRACE_THREAD_NAME("acceptor");
    pthread_t workers[WORKERS];
    char names[WORKERS][32];
    for (int i = 0; i < WORKERS; i++) {
        snprintf(names[i], sizeof names[i], "worker %d", i + 1);
        if (pthread_create(&workers[i], NULL, work, names[i]) != 0)
            return 1;
    }
    for (unsigned number = 0; number < REQUESTS; number++)
        accept_request(number);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("served %d requests with %d workers\n", REQUESTS, WORKERS);
    return 0;
}
