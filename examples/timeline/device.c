// A sensor's firmware, run on the host. Its clock counts from its start, and gains 200 ppm.
#include "link.h"
#include "sensor-platform-file.h"

enum { REPORTS = 200, FIRST_REQUEST = 1001, TICKS_PER_SECOND = 10002000 };

uint64_t sensor_crystal_clock(void) {
    static double start;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    start = start ? start : seconds;
    return (uint64_t)((seconds - start) * TICKS_PER_SECOND);
}

static int32_t measure(struct sensor_main_ctx *tracer, uint32_t request) {
    sensor_main_trace_measure_begin(tracer);
    pretend_to_work(2000);
    sensor_main_trace_measure_end(tracer);
    return request % 50 == 42 ? -300000 : 21000 + (int32_t)(request % 900);
}

int main(int argc, char **argv) {
    static uint64_t packet[512];
    struct sensor_file file;
    struct sensor_main_ctx *tracer =
        argc == 2 ? sensor_main_file_open(&file, argv[1], packet, sizeof packet) : NULL;
    if (!tracer)
        return 1;
    for (uint32_t request = FIRST_REQUEST; request < FIRST_REQUEST + REPORTS; request++) {
        struct report report = {request, measure(tracer, request)};
        int32_t status;
        sensor_main_trace_report_sent(tracer, request, report.millidegrees);
        if (!SEND(TO_SERVER, report) || !RECEIVE(FROM_SERVER, status))
            return 1;
        sensor_main_trace_report_answered(tracer, status);
    }
    return sensor_file_close(&file) != 0;
}
