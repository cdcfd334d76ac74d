// cells.h: what both layouts of the tree say of a span or a log.
#pragma once

#include "base/escape.h"
#include "model/names.h"
#include "store/store.h"

enum { INDENT = 2, DURATION_WIDTH = 10 };

static inline uint32_t name_of(const struct store *store, uint32_t span) {
    return store->catalog->classes.at[span_get(store, SPAN_CLASS, span)].name;
}

static inline void add_duration(struct buffer *out, int64_t dur) {
    if (dur < 0)
        buffer_add_string(out, "unfinished");
    else
        buffer_add_duration(out, dur);
}

static inline void add_result(struct buffer *out, int64_t has, int64_t result) {
    if (has & SPAN_HAS_RESULT)
        buffer_add_int(out, result);
    else
        buffer_add_char(out, '-');
}

static inline void add_log(struct buffer *out, const struct store *store, uint32_t log) {
    enum log_level level = store_get(store, TABLE_LOGS, LOG_SEVERITY, log);
    buffer_add_char(out, '[');
    buffer_add_string(out, level ? log_level_name(level) : "log");
    buffer_add_string(out, "] ");
    escape_for_terminal(out, store_text(store, store_get(store, TABLE_LOGS, LOG_TEXT, log)));
}

static inline void add_thread(struct buffer *out, const struct store *store, uint32_t span) {
    const struct catalog *catalog = store->catalog;
    const struct track *track = &catalog->tracks.at[span_get(store, SPAN_TRACK, span)];
    uint32_t id = track->thread ? track->thread : span_get(store, SPAN_THREAD, span);
    const struct thread *thread = &catalog->threads.at[id];
    uint32_t process_name = catalog->processes.at[track->process].name;
    if (!id)
        return escape_for_terminal(out, process_name ? catalog_text(catalog, process_name)
                                                     : text_of("-"));
    buffer_add_int(out, thread->tid);
    if (thread->name) {
        buffer_add_char(out, ' ');
        escape_for_terminal(out, catalog_text(catalog, thread->name));
    }
}
