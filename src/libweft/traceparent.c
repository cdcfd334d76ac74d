// The library's entry points for what trace_traceparent.h does.
#include <weft/trace.h>

bool weft_to_traceparent(struct weft_hierarchy ids, char text[WEFT_TRACEPARENT_SIZE]) {
    return weft_internal_to_traceparent(ids, text);
}

bool weft_from_traceparent(const char *text, struct weft_hierarchy *ids) {
    return weft_internal_from_traceparent(text, ids);
}
