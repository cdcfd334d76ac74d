// A followed Perfetto packet is whole or is waited for, at whichever look at the input its bytes
// come.
#include "base/transport.h"
#include "check.h"
#include "formats/perfetto/packets.h"

enum { PACKET_SIZE = 40, PACKETS = 3, MOST_LOOKS = 4 };

// Gives three pieces, each only after so many looks that find nothing.
struct slow_feed {
    struct transport transport;
    struct text pieces[3];
    size_t next;
    unsigned looks, delay;
};

static bool is_ready(struct input_feed *feed) {
    struct slow_feed *f = (struct slow_feed *)feed;
    return f->looks++ >= f->delay;
}

static bool add(struct input_feed *feed, struct buffer *to) {
    struct slow_feed *f = (struct slow_feed *)feed;
    CHECK(f->looks > f->delay); // or else it would wait
    if (f->next == COUNT_OF(f->pieces))
        return false;
    buffer_add_text(to, f->pieces[f->next++]);
    f->looks = 0;
    return true;
}

static void check_cuts(struct text trace, size_t first, size_t second, unsigned delay) {
    struct slow_feed feed = {
        {{add, is_ready}, .following = &(struct following){0}},
        {{trace.at, first}, {trace.at + first, second - first}, text_skip(trace, second)},
        .delay = delay};
    SCOPED(input_deinit) struct input in;
    input_init_live(&in, "feed", &feed.transport.feed);
    SCOPED(packets_deinit) struct packets packets = {0};
    SCOPED(buffer_deinit) struct buffer taken = {0};
    for (packets_start_input(&packets, &in); !packets_have_ended(&packets);) {
        if (packets_have_come(&packets, &in))
            buffer_add_text(&taken, packets_cut(&packets, PACKET_SIZE));
        CHECK_EQUAL(packets.reports.count, 0);
    }
    CHECK(text_equal(buffer_text(&taken), trace));
}

int main(void) {
    // Field 1 of Trace, with one field of bytes.
    char trace[PACKETS][PACKET_SIZE] = {0};
    for (size_t i = 0; i < PACKETS; i++)
        memcpy(trace[i], (char[]){0x0a, PACKET_SIZE - 2, 0x12, PACKET_SIZE - 4}, 4);
    for (unsigned delay = 0; delay <= MOST_LOOKS; delay++)
        for (size_t first = 1; first < sizeof trace; first++)
            for (size_t second = first + 1; second < sizeof trace; second++)
                check_cuts((struct text){*trace, sizeof trace}, first, second, delay);
}
