// Passes the device's reports on to the worker, each with the ids of its span.
#include <weft/trace.h>

#include "link.h"

static void authenticate(void) {
    TRACE_SCOPED("gateway", "authenticate");
    pretend_to_work(200);
}

static int32_t forward(struct report report) {
    TRACE_SCOPED("gateway", "forward", TRACE_UNSET_ID, report.request, report.request);
    authenticate();
    struct weft_hierarchy ids = TRACE_HIERARCHY;
    int32_t status;
    if (!SEND(TO_SERVER, ids) || !SEND(TO_SERVER, report) || !RECEIVE(FROM_SERVER, status))
        status = -1;
    TRACE_SET_RESULT(status);
    return status;
}

int main(void) {
    TRACE_PROCESS_NAME("gateway");
    for (struct report report; RECEIVE(FROM_CLIENT, report);) {
        int32_t status = forward(report);
        if (!SEND(TO_CLIENT, status))
            return 1;
    }
    return 0;
}
