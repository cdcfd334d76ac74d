// What the counters of packets say: that events or packets were lost, or that the device restarted.
//
// The counters run freely, so they wrap.
#include "formats/ctf/stream.h"

static const struct diagnostic PACKETS_LOST = {
    "ctf_packets_lost", SEVERITY_DATA_LOSS, "packets that the tracer lost", .takes_events = true};

struct counter {
    uint64_t before, now, mask;
};

static struct counter counter_of(const struct ctf_stream *s, enum ctf_role role) {
    struct counter c = {s->counted.role_values[role], s->packet.role_values[role],
                        s->class->role_masks[role]};
    if (c.before <= UINT32_MAX && c.now <= UINT32_MAX) // barectf has no more, in any field
        c.mask &= UINT32_MAX;
    return c;
}

static uint64_t growth(struct counter c) {
    return (c.now - c.before) & c.mask;
}

// A short counter may well go most of its way round between two packets. A long one does not.
static bool was_reset(struct counter c) {
    return c.now < c.before && c.mask > UINT16_MAX && growth(c) > c.mask / 2;
}

static bool both_have(const struct ctf_stream *s, enum ctf_role role) {
    return ctf_has_role(s->packet.roles & s->counted.roles, role);
}

static uint64_t events_lost(const struct ctf_stream *s) {
    struct counter c = counter_of(s, ROLE_DISCARDED);
    return ctf_has_role(s->packet.roles, ROLE_DISCARDED) && !was_reset(c) ? growth(c) : 0;
}

static uint64_t packets_lost(const struct ctf_stream *s) {
    struct counter c = counter_of(s, ROLE_SEQUENCE);
    return both_have(s, ROLE_SEQUENCE) && !was_reset(c) && growth(c) ? growth(c) - 1 : 0;
}

static enum ctf_sign sign_of_counters(const struct ctf_stream *s) {
    struct counter number = counter_of(s, ROLE_SEQUENCE);
    uint64_t mask = s->class->role_masks[ROLE_CLOCK];
    bool clock_falls = (s->packet.start_clock & mask) < (s->counted.start_clock & mask);
    if (both_have(s, ROLE_SEQUENCE) && growth(number) == 1)
        return number.now ? SIGN_GOES_ON : SIGN_NONE;
    bool starts_anew = both_have(s, ROLE_SEQUENCE) && number.now == 0 && number.before != 0;
    bool falls = (both_have(s, ROLE_SEQUENCE) && was_reset(number)) ||
                 (both_have(s, ROLE_DISCARDED) && was_reset(counter_of(s, ROLE_DISCARDED)));
    return starts_anew + falls + clock_falls >= 2 ? SIGN_RESTARTED : SIGN_NONE; // one may be damage
}

void ctf_heed_counters(struct ctf_stream *s) {
    enum ctf_sign sign = sign_of_counters(s);
    if (sign == SIGN_RESTARTED)
        s->counted = (struct ctf_packet){0};
    if (s->time.sign < SIGN_RESTARTED)
        s->time.sign = sign;
    if (s->was_damaged || sign == SIGN_RESTARTED || packets_lost(s) ||
        (events_lost(s) && !s->discards_at_ends))
        s->flags |= EVENT_FOLLOWS_GAP;
}

// Where they are missing. As in babeltrace2, that is after the end of the last packet; and for
// events before the end of this one, and for packets before its start.

static int64_t packet_end_ts(const struct ctf_stream *s) {
    return ctf_time_of(s->class, s->packet.role_values[ROLE_END_CLOCK] + s->time.now.shift);
}

static struct lost_range range_of(const struct ctf_stream *s, const struct diagnostic *what,
                                  uint64_t count) {
    int64_t start = s->counted_ts != INT64_MIN ? s->counted_ts
                    : ctf_has_times(s)         ? s->packet.start_ts
                                               : INT64_MIN;
    return (struct lost_range){what,  s->source,         0, start, MAX(start, s->ts),
                               count, .stream = s->track};
}

// After a damaged packet, the next one tells of the same losses again.
static uint64_t not_yet_marked(uint64_t count, uint64_t *marked) {
    uint64_t more = count - MIN(count, *marked);
    *marked += more;
    return more;
}

// LTTng closes a packet at once if it is full to its last byte. The next then counts what is lost
// before it.
static bool discards_follow_events(const struct ctf_stream *s) {
    return s->discards_at_ends && !(s->counted.total && s->counted.content == s->counted.total);
}

void ctf_mark_losses(struct ctf_stream *s) {
    bool has_times = ctf_has_times(s) && s->packet.start_ts >= s->ts;
    struct lost_range packets = range_of(
        s, &PACKETS_LOST, not_yet_marked(s->was_damaged ? 0 : packets_lost(s), &s->marked_packets));
    packets.end = MAX(packets.end, has_times ? s->packet.start_ts : INT64_MIN);
    ctf_run_mark(s->run, packets, !has_times);
    if (discards_follow_events(s))
        return;
    struct lost_range events =
        range_of(s, &EVENTS_DROPPED, not_yet_marked(events_lost(s), &s->marked_events));
    events.end = MAX(events.end, has_times ? packet_end_ts(s) : INT64_MIN);
    ctf_run_mark(s->run, events, !has_times);
}

static void mark_last_discards(struct ctf_stream *s, int64_t end) {
    struct lost_range range =
        range_of(s, &EVENTS_DROPPED, not_yet_marked(events_lost(s), &s->marked_events));
    range.start = range.start == INT64_MIN ? s->ts : range.start;
    range.likely_after = MAX(subtract_clamped(s->ts, range.start), 0);
    range.end = MAX(range.end, end);
    ctf_run_mark(s->run, range, false);
}

void ctf_count_losses(struct ctf_stream *s) {
    uint64_t events = events_lost(s), packets = s->was_damaged ? 0 : packets_lost(s);
    int64_t end = ctf_has_times(s) && s->packet.start_ts >= s->counted_ts
                      ? MAX(packet_end_ts(s), s->ts)
                      : s->ts;
    mark_last_discards(s, end);
    if (events && s->discards_at_ends)
        s->flags |= EVENT_FOLLOWS_GAP;
    s->counted = s->packet;
    s->counted_ts = end;
    s->was_damaged = false;
    s->marked_events = s->marked_packets = 0;
    ctf_run_count(s->run, &EVENTS_DROPPED, events);
    ctf_run_count(s->run, &PACKETS_LOST, packets);
}
