// The peer for a span that is switched off: a single tracepoint that no session has enabled.
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_provider.h"

#include "loops.h"

void loop_lttng_off(long count) {
    for (long i = 0; i < count; i++) {
        lttng_ust_tracepoint(weft_bench, span);
        WORK();
    }
}
