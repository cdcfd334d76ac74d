// queries.h: SQL from the page, which may only read, and only within limits.
//
// Several threads may query at once, each on a connection of its own, so a slow query holds up
// nothing else.
#pragma once

#include <pthread.h>
#include <sqlite3.h>

#include "view/answers.h"

enum { QUERIES_AT_ONCE = 8 };

struct query_limits {
    int64_t milliseconds;
    size_t rows, bytes; // of an answer, which is then cut
};

struct queries {
    struct store *store;
    struct query_limits limits;

    // The rest is private.
    pthread_mutex_t lock;
    struct query_connection {
        sqlite3 *db;
        bool is_busy;
    } connections[QUERIES_AT_ONCE];
};

// Comes before any other use of SQLite in the process. The store outlives them.
void queries_init(struct queries *queries, struct store *store);
// Does what SQL would otherwise do to the store on first use, when others may be reading it.
bool queries_prepare(struct queries *queries, struct error *err);
// Takes one statement. A failure leaves `out` in any state.
bool queries_answer(struct queries *queries, const char *sql, struct cancellation cancellation,
                    struct buffer *out, struct error *err);
void queries_deinit(struct queries *queries);

// A value of the present row, as JSON that tells its type: null, "text", an integer, {"integer":
// "digits"} for a large one, or {"real": 1.5}.
void put_sql_value(struct buffer *out, sqlite3_stmt *statement, int column);
