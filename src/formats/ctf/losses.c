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

void ctf_count_losses(struct ctf_stream *s) {
    uint64_t events = events_lost(s), packets = s->was_damaged ? 0 : packets_lost(s);
    int64_t since = s->counted_ts == INT64_MIN ? s->ts : s->counted_ts;
    if (events && s->discards_at_ends)
        s->flags |= EVENT_FOLLOWS_GAP;
    s->counted = s->packet;
    s->counted_ts = s->ts;
    s->was_damaged = false;
    ctf_run_count_range(s->run,
                        (struct lost_range){&EVENTS_DROPPED, s->source, 0, since, s->ts, events});
    ctf_run_count_range(s->run,
                        (struct lost_range){&PACKETS_LOST, s->source, 0, since, s->ts, packets});
}
