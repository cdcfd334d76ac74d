// Stores the reports that make sense.
#include <errno.h>
#include <weft/trace.h>

#include "link.h"

enum { ABSOLUTE_ZERO = -273150 };

static int32_t validate(struct report report) {
    TRACE_SCOPED("worker", "validate");
    pretend_to_work(100);
    if (report.millidegrees >= ABSOLUTE_ZERO)
        return 0;
    TRACE_LOG("worker", WEFT_LOG_ERROR, "%d millidegrees is too cold", (int)report.millidegrees);
    TRACE_SET_RESULT(ERANGE);
    return ERANGE;
}

static int32_t store(struct report report) {
    TRACE_SCOPED("worker", "store");
    int32_t status = validate(report);
    if (status == 0) {
        TRACE_SCOPED("worker", "insert");
        pretend_to_work(900);
    }
    TRACE_SET_RESULT(status);
    return status;
}

int main(void) {
    TRACE_PROCESS_NAME("worker");
    struct weft_hierarchy ids;
    for (struct report report; RECEIVE(FROM_CLIENT, ids) && RECEIVE(FROM_CLIENT, report);) {
        TRACE_SET_HIERARCHY(ids);
        int32_t status = store(report);
        if (!SEND(TO_CLIENT, status))
            return 1;
    }
    return 0;
}
