// Traces one kind of event many times into a packet that is thrown away. It is built against the
// tracer of each generator in turn.
#include <stdlib.h>
#include <string.h>

#include "barectf.h"

enum { PACKET_SIZE = 4096 };

static struct barectf_s_ctx ctx;
static uint64_t ticks;

static uint64_t read_clock(void *data) {
    (void)data;
    return ticks++;
}

static int is_backend_full(void *data) {
    (void)data;
    return 0;
}

static void open_packet(void *data) {
    barectf_s_open_packet(data);
}

static void close_packet(void *data) {
    barectf_s_close_packet(data);
}

int main(int argc, char **argv) {
    static uint8_t packet[PACKET_SIZE];
    if (argc != 3)
        return EXIT_FAILURE;
    uint32_t count = strtoul(argv[2], NULL, 10);
    struct barectf_platform_callbacks callbacks = {read_clock, is_backend_full, open_packet,
                                                   close_packet};
    barectf_init(&ctx, packet, sizeof packet, callbacks, &ctx);
    open_packet(&ctx);
    if (strcmp(argv[1], "integers") == 0)
        for (uint32_t i = 0; i < count; i++)
            barectf_s_trace_integers0(&ctx, i, i, i, i);
    else if (strcmp(argv[1], "bits") == 0)
        for (uint32_t i = 0; i < count; i++)
            barectf_s_trace_bits1(&ctx, i, i, i);
    else
        for (uint32_t i = 0; i < count; i++)
            barectf_s_trace_string2(&ctx, i, "sensor-17/raw");
    return barectf_discarded_event_records_count(&ctx) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
