// capture.h: a back end that keeps copies of events, for tests that need no file.
#pragma once

#include <weft/trace.h>

#include "check.h"

#ifdef __cplusplus
extern "C" {
#endif

// Starts tracing afresh, with nothing captured. For one thread at a time.
void capture_start(const char *categories);

size_t capture_count(void);

// The oldest event that has not been taken yet, which must be of this kind and name.
const struct weft_trace_event *capture_take(enum weft_trace_kind kind, const char *name);

// Starts tracing into any back end.
void start_backend(void (*event)(void *, const struct weft_trace_event *), void *context);

#ifdef __cplusplus
}
#endif

#define CHECK_IDS(ids, wanted_root, wanted_parent, wanted_current)                                 \
    do {                                                                                           \
        const struct weft_hierarchy ids_ = (ids);                                                  \
        CHECK_EQUAL(ids_.root, wanted_root);                                                       \
        CHECK_EQUAL(ids_.parent, wanted_parent);                                                   \
        CHECK_EQUAL(ids_.current, wanted_current);                                                 \
    } while (0)
