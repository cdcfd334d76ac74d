#include <inttypes.h>

#include "formats/ctf/stream.h"

static const struct diagnostic STEPS_BACK = {
    "ctf_clock_steps_back", SEVERITY_INFO,
    "events that are earlier than the one before them in their stream"};

enum {
    SURPRISE = 4,           // a silence so many times as long as any before is hard to believe
    OVERTAKINGS_A_S = 100,  // an interrupt or a task delays an event by up to 10 ms
    BRIEF_SHARE = 100,      // and as a rule by no more than this share of that
    OVERTAKING_SHARE = 256, // of a lap, at most
    WRAP_SHARE = 64,        // a clock that ends within this share of a lap has wrapped by no chance
    LEAST_STEPS = 16,       // that show how long a stream's silences usually are
    LEAST_SURE_BITS = 24,   // two times that agree in so many bits do not do so by chance
};

static const unsigned COUNTER_BITS[] = {16, 24, 32}; // what hardware has

// What the stream can know of a step from the last event to the one in hand.
struct step {
    uint64_t mask;     // of the bits that the timestamps between the two have
    uint64_t from, to; // those bits
    uint64_t size;     // by the specification
    bool falls;
};

static bool is_narrow(uint64_t mask) {
    return mask != UINT64_MAX;
}

static uint64_t mask_of_step(const struct ctf_stream *s) {
    return s->class->time_mask | (s->time.is_packet_new ? s->class->role_masks[ROLE_CLOCK] : 0);
}

static void set_clock(struct ctf_stream *s, uint64_t clock) {
    s->decoder.clock += clock - s->cycles; // a field of the event may have moved it on
    s->cycles = clock;
}

static struct step step_in_hand(struct ctf_stream *s) {
    uint64_t mask = mask_of_step(s), last = s->time.now.last;
    if (is_narrow(mask) && s->cycles < last) // a recovery has gone back to a packet's start
        set_clock(s, last + ((s->cycles - last) & mask));
    struct step step = {mask, last & mask, s->cycles & mask, s->cycles - last};
    step.falls = step.to < step.from && step.size <= mask;
    return step;
}

// Evidence.

static uint64_t stated_period(const struct ctf_stream *s) {
    const struct wrap_period *stated = &s->time.stated;
    return stated->ticks
               ?: (uint64_t)round_clamped((double)stated->ns * (double)s->class->clock.frequency /
                                          NS_PER_SECOND);
}

// No step below this can be a wrap of a narrower counter, or an event that was overtaken.
static uint64_t usual_step(const struct ctf_stream *s) {
    if (s->class->counts_wraps)
        return INT64_MAX;
    uint64_t mask = s->class->time_mask, period = stated_period(s), most = mask / 2;
    if (period && period <= mask)
        most = MIN(most, mask - period);
    if (s->time.period)
        most = MIN(most, s->time.period / 2);
    return MIN(s->time.now.longest, most) + 1;
}

static bool is_believable(const struct ctf_course *course, uint64_t silence) {
    return silence / SURPRISE <= course->longest;
}

static uint64_t longest_overtaking(const struct ctf_stream *s, uint64_t mask) {
    return MIN(MAX(s->class->clock.frequency / OVERTAKINGS_A_S, 1), mask / OVERTAKING_SHARE);
}

static bool is_within_packets_times(const struct ctf_stream *s) {
    return ctf_has_times(s) && s->packet.start_clock <= s->cycles &&
           s->cycles <= s->packet.role_values[ROLE_END_CLOCK];
}

// A device starts with a new packet, and counts its packets anew.
static bool may_have_restarted(const struct ctf_stream *s) {
    return s->packet.total == NO_SIZE || (s->time.is_packet_new && s->time.sign != SIGN_GOES_ON);
}

// Whether the event is much like the first, and nearer to that than to the last.
static bool looks_like_boot(const struct ctf_stream *s, const struct step *step) {
    const struct ctf_timekeeper *t = &s->time;
    uint64_t first = t->first_clock & step->mask,
             apart = MAX(first, step->to) - MIN(first, step->to);
    return step->falls && may_have_restarted(s) && s->event->class == t->first_class &&
           t->now.last + t->now.shift != t->first_time &&
           apart <= longest_overtaking(s, step->mask) && apart < step->from - step->to;
}

// For a capture that lacks the boot: a long silence has no reason to end just after a wrap.
static bool lands_at_zero(const struct ctf_stream *s, const struct step *step) {
    const struct ctf_timekeeper *t = &s->time;
    bool has_history = (t->now.last + t->now.shift - t->first_time) / LEAST_STEPS > t->now.longest;
    return step->falls && may_have_restarted(s) && has_history &&
           step->mask >> (LEAST_SURE_BITS - 1) && stated_period(s) != step->mask + 1 &&
           step->size > step->mask / WRAP_SHARE && step->to <= step->size / WRAP_SHARE;
}

// Whether an event that is so far behind the last was overtaken, and is not almost a lap ahead.
static bool was_overtaken(const struct ctf_stream *s, uint64_t behind, uint64_t lap_mask) {
    uint64_t most = longest_overtaking(s, lap_mask);
    bool has_long_silences = is_narrow(lap_mask) && is_believable(&s->time.now, lap_mask - behind);
    return behind && behind <= (has_long_silences ? most / BRIEF_SHARE : most);
}

// A packet that goes on for long has room for a false lap.
static bool packet_bears_out(const struct ctf_stream *s, uint64_t behind, uint64_t lap_mask) {
    uint64_t most = longest_overtaking(s, lap_mask);
    return is_narrow(lap_mask) && is_within_packets_times(s) &&
           (behind > most / BRIEF_SHARE ||
            s->packet.role_values[ROLE_END_CLOCK] - s->cycles <= most);
}

static uint64_t step_around(const struct step *step, uint64_t period) {
    return (step->to % period + (period - step->from % period)) % period;
}

// That of a counter which is narrower than its field, and could have shown the last time; or 0.
static uint64_t possible_period(const struct ctf_stream *s, const struct step *step) {
    uint64_t last = s->time.now.last, short_mask = s->class->time_mask;
    // The events' short timestamps have counted a wrap that the packets' long ones have not.
    if (last > short_mask && step->mask > short_mask && s->time.packet_clock <= short_mask)
        return short_mask + 1;
    uint64_t known = stated_period(s) ?: s->time.period;
    if (last < known)
        return known <= step->mask ? known : 0;
    for (size_t i = 0; i < COUNT_OF(COUNTER_BITS); i++) {
        uint64_t period = UINT64_C(1) << COUNTER_BITS[i];
        if (last < period && period <= step->mask)
            return period;
    }
    return 0;
}

// Whether the event was overtaken, where a packet shows a wrap that came some events earlier.
static bool was_overtaken_late(const struct ctf_stream *s, const struct step *step,
                               uint64_t period) {
    return step->from >= period && was_overtaken(s, period - step_around(step, period), period - 1);
}

static bool has_wrapped(const struct ctf_stream *s, const struct step *step, uint64_t period) {
    uint64_t silence = step_around(step, period);
    if (is_believable(&s->time.now, silence) || silence <= period / WRAP_SHARE ||
        was_overtaken_late(s, step, period))
        return true;
    if (period == stated_period(s))
        return !looks_like_boot(s, step);
    return !may_have_restarted(s) && (period == s->time.period || silence <= period / 2);
}

// Verdicts.

static uint64_t event_offset(const struct ctf_stream *s) {
    return s->packet.offset + s->event_start / 8;
}

// Gives the event the time that is `step` after the last, with the clock at `clock`.
static void rebase(struct ctf_stream *s, uint64_t clock, uint64_t step) {
    s->time.now.shift += s->time.now.last + step - clock;
    set_clock(s, clock);
}

static void start_to_doubt(struct ctf_stream *s) {
    struct ctf_timekeeper *t = &s->time;
    t->before = t->now;
    t->doubt = mask_of_step(s) > s->class->time_mask ? DOUBT_PACKET : DOUBT_EVENT;
}

static void go_on(struct ctf_stream *s, uint64_t step) {
    struct ctf_timekeeper *t = &s->time;
    if (!is_believable(&t->now, step))
        start_to_doubt(s);
    else
        t->before.last += step;
    t->now.longest = MAX(t->now.longest, step);
}

static void wrap(struct ctf_stream *s, const struct step *step, uint64_t period) {
    struct ctf_timekeeper *t = &s->time;
    if (!t->period)
        ctf_run_report(s->run, &CLOCK_WRAPS,
                       "%s: byte %" PRIu64 ": the clock wraps after %" PRIu64
                       " ticks, and its time is made to go on",
                       s->file->input->name, event_offset(s), period);
    else
        ctf_run_count(s->run, &CLOCK_WRAPS, !t->is_behind_wrap);
    t->period = period;
    t->is_behind_wrap = false;
    t->doubt = DOUBT_NONE;
    uint64_t silence = step_around(step, period);
    if (was_overtaken_late(s, step, period))
        silence -= period;
    else
        t->now.longest = MAX(t->now.longest, silence);
    rebase(s, step->to, silence);
}

static void note_first(struct ctf_stream *s) {
    struct ctf_timekeeper *t = &s->time;
    t->first_clock = s->cycles;
    t->first_time = s->cycles + t->now.shift;
    t->first_class = s->event->class;
}

// The event in hand has its new time.
static void report_restart(struct ctf_stream *s, const struct step *step) {
    const struct ctf_timekeeper *t = &s->time;
    struct ctf_note *note = ctf_run_mark_restart(
        s->run, (struct lost_range){&CLOCK_RESTARTS, s->source, 0,
                                    ctf_time_of(s->class, t->before.last + t->before.shift),
                                    ctf_time_of(s->class, t->first_time), 1});
    note->is_shared = step->falls && may_have_restarted(s) &&
                      (t->sign >= SIGN_RESTARTED || step->to < step->from / 2);
    note->uptime = ctf_cycles_to_ns(step->to, s->class->clock.frequency);
    if (t->sign != SIGN_RING_RESET) // which the ring counts
        ctf_run_report(s->run, &CLOCK_RESTARTS,
                       "%s: byte %" PRIu64 ": the device or its clock restarts, and later times "
                       "follow on%s",
                       s->file->input->name, event_offset(s),
                       t->sign == SIGN_RESTARTED ? "" : "; if the clock wraps here, use --wrap");
}

// How long the device was away is not known, so its time goes on at once.
static void restart(struct ctf_stream *s, const struct step *step, struct event *event) {
    struct ctf_timekeeper *t = &s->time;
    start_to_doubt(s);
    if (t->sign >= SIGN_RESTARTED)
        t->doubt = DOUBT_NONE;
    if (step->falls)
        rebase(s, step->to, 1);
    note_first(s);
    t->has_restarted = true;
    event->flags |= EVENT_FOLLOWS_GAP;
    if (t->is_packet_new && may_have_restarted(s))
        s->counted = (struct ctf_packet){0};
    report_restart(s, step);
}

static bool take_as_overtaken(struct ctf_stream *s, const struct step *step) {
    struct ctf_timekeeper *t = &s->time;
    uint64_t behind = -step->size & step->mask;
    if (!step->falls && step->size < t->period &&
        was_overtaken(s, t->period - step->size, t->period - 1)) {
        rebase(s, s->cycles, step->size - t->period);
        return t->is_behind_wrap = true;
    }
    if (step->size > step->mask || behind > t->now.last || !was_overtaken(s, behind, step->mask) ||
        looks_like_boot(s, step))
        return false;
    set_clock(s, t->now.last - behind);
    return true;
}

static void follow(struct ctf_stream *s, struct event *event) {
    const struct step step = step_in_hand(s);
    if (s->time.sign >= SIGN_RESTARTED)
        return restart(s, &step, event);
    if (step.size < usual_step(s) || packet_bears_out(s, -step.size & step.mask, step.mask))
        return go_on(s, step.size);
    if (take_as_overtaken(s, &step))
        return;
    uint64_t period = step.falls ? possible_period(s, &step) : 0;
    if (period && has_wrapped(s, &step, period))
        wrap(s, &step, period);
    else if (is_narrow(step.mask) ? (looks_like_boot(s, &step) || lands_at_zero(s, &step)) &&
                                        !is_believable(&s->time.now, step.size)
                                  : step.falls)
        restart(s, &step, event);
    else
        go_on(s, step.size);
}

// Goes back to the course before a leap, if the event fits that and not the one since.
static void settle_doubt(struct ctf_stream *s) {
    struct ctf_timekeeper *t = &s->time;
    if (t->doubt == DOUBT_NONE || (t->doubt == DOUBT_PACKET && !t->is_packet_new))
        return;
    t->doubt = DOUBT_NONE;
    uint64_t resumed = s->cycles - t->before.last, slip = longest_overtaking(s, UINT64_MAX);
    bool fits_before =
        s->cycles > t->before.last && (is_believable(&t->before, resumed) || resumed <= slip);
    bool leaps_back = t->now.shift == t->before.shift
                          ? s->cycles < t->now.last && t->now.last - s->cycles > slip
                          : !is_believable(&t->before, s->cycles - t->now.last);
    if (fits_before && leaps_back && !is_narrow(mask_of_step(s)))
        t->now = t->before;
}

// A tracer may read the clock for a packet after it has read it for the packet's first event.
static void drop_false_lap(struct ctf_stream *s) {
    uint64_t mask = s->class->time_mask, behind = (s->packet.start_clock - s->cycles) & mask;
    if (is_narrow(mask) && ctf_has_role(s->packet.roles, ROLE_CLOCK) &&
        behind <= s->packet.start_clock && !packet_bears_out(s, behind, mask) &&
        was_overtaken(s, behind, mask))
        set_clock(s, s->packet.start_clock - behind);
}

static void start(struct ctf_stream *s) {
    note_first(s);
    s->time.now.last = s->packet.start_clock;
    if (ctf_has_role(s->packet.roles, ROLE_CLOCK) && !is_narrow(s->class->time_mask))
        start_to_doubt(s);
}

// A share knows nothing of the event before its packet, so the stream checks that step itself.
static void judge_in_share(struct ctf_stream *s) {
    struct ctf_timekeeper *t = &s->time;
    t->usual = usual_step(s);
    bool is_first_in_time = s->class->counts_wraps || !is_narrow(s->class->time_mask) ||
                            s->cycles - s->packet.start_clock < t->usual;
    ctf_run_count(s->run, &STEPS_BACK, !(t->is_packet_new && is_first_in_time));
    t->is_packet_new = false;
}

void ctf_time_judge(struct ctf_stream *s, struct event *event) {
    struct ctf_timekeeper *t = &s->time;
    if (t->is_share)
        return judge_in_share(s);
    if (s->class->has_clock && !s->class->counts_wraps) {
        if (t->is_packet_new)
            drop_false_lap(s);
        settle_doubt(s);
        if (t->has_started)
            follow(s, event);
        else
            start(s);
    }
    t->has_started = true;
    ctf_time_pass(s, s->cycles);
    t->usual = t->doubt ? 0 : usual_step(s);
    int64_t ts = ctf_time_of(s->class, s->cycles + t->now.shift);
    if (ts < s->ts)
        ctf_run_report(s->run, &STEPS_BACK,
                       "%s: byte %" PRIu64 ": the clock steps back by %" PRId64 " ns",
                       s->file->input->name, event_offset(s), subtract_clamped(s->ts, ts));
}

// A short timestamp cannot tell of a silence that is longer than its lap. `weft gen`'s tracers
// close the packet at such an event, and the packet's end then has all the bits of its time.
void ctf_time_end_packet(struct ctf_stream *s, struct event *event) {
    uint64_t mask = s->class->time_mask, end = s->packet.role_values[ROLE_END_CLOCK];
    struct ctf_course *now = &s->time.now;
    if (end <= now->last || (end - now->last) & mask || !(mask >> (LEAST_SURE_BITS - 1)) ||
        s->class->counts_wraps || !ctf_has_times(s))
        return;
    s->decoder.clock = now->last = end;
    event->key = end + now->shift;
    s->ts = event->ts = ctf_time_of(s->class, event->key);
}

void ctf_time_distrust(struct ctf_stream *s) {
    struct ctf_timekeeper *t = &s->time;
    if (t->doubt == DOUBT_EVENT)
        t->now = t->before;
    t->doubt = DOUBT_NONE;
    t->usual = 0;
    s->was_damaged = true;
    s->ts = INT64_MIN;
}

struct ctf_timekeeper ctf_time_for_share(const struct ctf_stream *s) {
    struct ctf_timekeeper share = s->time;
    share.is_share = true;
    return share;
}

bool ctf_time_agrees(const struct ctf_stream *s, const struct ctf_timekeeper *share,
                     const struct event *first) {
    const struct ctf_timekeeper *t = &s->time;
    return t->has_started && !t->doubt && t->sign < SIGN_RESTARTED &&
           share->now.shift == t->now.shift && share->now.longest <= t->now.longest &&
           share->period == t->period && first->key - t->now.shift - t->now.last < usual_step(s);
}

void ctf_time_pass(struct ctf_stream *s, uint64_t clock) {
    struct ctf_timekeeper *t = &s->time;
    t->now.last = clock;
    t->packet_clock = s->packet.start_clock;
    t->is_packet_new = false;
    t->sign = SIGN_NONE;
}
