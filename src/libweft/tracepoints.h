// tracepoints.h: the process's connection to the kernel's user_events.
//
// The kernel keeps a bit of each watched word set while anyone listens to its tracepoint. Words and
// the descriptor pass to a forked child. All but opening may be used in a signal handler.
#pragma once

#include <weft/trace.h>

#include "libweft/system.h"
#include "wire/user_events.h"

// A word's lower bits are a call site's own.
enum { FIRST_LISTENER_BIT = 3 };
#define OWN_STATE_BITS ((uint32_t)(WEFT_INTERNAL_NEW | WEFT_INTERNAL_MUTED | WEFT_INTERNAL_ON))
_Static_assert(1 << FIRST_LISTENER_BIT > OWN_STATE_BITS, "they are apart");

static inline uint32_t listener_mask(unsigned tracepoint) {
    return UINT32_C(1) << (FIRST_LISTENER_BIT + tracepoint);
}

// EventHeader counts from 1, critical, to 5, verbose, and has no level for debugging.
static inline unsigned log_tracepoint(enum weft_log_level level) {
    return FIRST_LOG_TRACEPOINT + WEFT_LOG_FATAL - MIN(MAX(level, WEFT_LOG_DEBUG), WEFT_LOG_FATAL);
}

// Returns 0 or an errno value, and explains the first failure on stderr.
int weft_tracepoints_open(const char *provider);

// `in_use` says that a thread may still write, so that the descriptor must keep its number.
void weft_tracepoints_close(bool in_use);

// A word is watched for the tracepoints of logs, or for the other one. It must be forgotten before
// its memory goes.
void weft_tracepoints_watch(uint32_t *word, bool for_logs);
void weft_tracepoints_forget(uint32_t *word, bool for_logs);

// Whether a watched word would have a bit set now.
bool weft_tracepoints_are_heard(bool for_logs);

// Fails if the event is lost, which it is not if nobody listens. Changes errno.
bool weft_tracepoints_write(unsigned tracepoint, const void *event, size_t size);
