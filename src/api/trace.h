// trace.h: the traces of <weft/read.h>, which are a store and a connection to it.
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "api/guard.h"
#include "pipeline/read_options.h"
#include "sql/database.h"

struct weft_trace {
    struct guard guard;
    atomic_uint users; // the caller, and each result that reads the store
    struct error err;  // of the load
    struct arena words;
    struct read_options options;
    struct pipeline pipeline;
    struct store store;
    message_list problems;

    sqlite3 *db;          // NULL until the first query
    pid_t db_process;     // which opened it
    bool has_definitions; // of the user's, which may hide a table
    enum { NAMES_UNSEEN, NAMES_UTF8, NAMES_RAW } names;
};

sqlite3 *trace_database(struct weft_trace *trace, struct error *err);
bool trace_names_are_utf8(struct weft_trace *trace);
void trace_release(struct weft_trace *trace);
