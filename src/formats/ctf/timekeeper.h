// timekeeper.h: makes a stream's time go on, where its clock wraps, steps back or restarts.
//
// The decoder keeps the clock as the specification says. An event's time is that plus a shift. A
// step that is no longer than earlier ones costs one comparison, and any other is judged here.
#pragma once

#include "model/event.h"
#include "model/selection.h"

struct ctf_stream;

// All in cycles. Sums are modulo 2^64.
struct ctf_course {
    uint64_t shift;
    uint64_t last;    // the clock at the last whole event
    uint64_t longest; // of the steps from one event to the next
};

enum ctf_sign { SIGN_NONE, SIGN_GOES_ON, SIGN_RESTARTED, SIGN_RING_RESET };

// Zeroed but for `stated`, it is before the first event.
struct ctf_timekeeper {
    struct wrap_period stated;
    struct ctf_course now;
    uint64_t usual; // a shorter step is not judged

    bool has_started, is_packet_new, is_behind_wrap, has_restarted;
    bool is_share;         // it decodes ahead (split.h), and gives up where it would have to judge
    enum ctf_sign sign;    // what the packets have said since the last event
    uint64_t packet_clock; // at the start of the last event's packet
    uint64_t period;       // of the wraps so far, or 0

    // A leap may be one damaged timestamp. The course before it is kept until the next event, or
    // until the next packet if that is what tells the clock's high bits.
    enum { DOUBT_NONE, DOUBT_EVENT, DOUBT_PACKET } doubt;
    struct ctf_course before;

    // The first event since the last restart. Another like it is a sign of the next.
    uint64_t first_clock, first_time;
    uint32_t first_class;
};

static inline void ctf_time_enter_packet(struct ctf_timekeeper *t) {
    t->is_packet_new = true;
    t->usual = 0;
}

// The stream has just added `event`. May change its flags, the stream's `cycles` and the shift.
void ctf_time_judge(struct ctf_stream *s, struct event *event);
// The stream has just added the last event of its packet.
void ctf_time_end_packet(struct ctf_stream *s, struct event *event);
// What came just before damage may have had any time.
void ctf_time_distrust(struct ctf_stream *s);

struct ctf_timekeeper ctf_time_for_share(const struct ctf_stream *s);
// Whether the stream would have given a packet's events the times that a share gave them.
bool ctf_time_agrees(const struct ctf_stream *s, const struct ctf_timekeeper *share,
                     const struct event *first);
// The stream has gone through its packet up to this time, with nothing to judge.
void ctf_time_pass(struct ctf_stream *s, uint64_t clock);
