// The times of packets and events, in all the ways that a trace gives them.
#include "formats/perfetto/decoder.h"

static const struct diagnostic TIMES_UNCONVERTED = {
    "perfetto_unconverted_times", SEVERITY_INFO,
    "times that stay on their own clock, since no snapshot ties it to the trace's"};
static const struct diagnostic OTHER_PRIMARIES = {
    "perfetto_other_primary_clocks", SEVERITY_INFO,
    "snapshots that name another primary clock than the one in use"};
static const struct diagnostic MACHINES_UNSYNCED = {
    "perfetto_unsynced_machines", SEVERITY_INFO,
    "machines whose clocks were not measured against the host's, and are taken to agree with them"};

void perfetto_decode_snapshot(struct perfetto_decoder *d, uint64_t sequence, struct text snapshot,
                              enum snapshot_use use) {
    if (!clocks_add_snapshot(&d->clocks, sequence, snapshot, use, &d->is_malformed) &&
        use == SNAPSHOT_IN_ORDER)
        perfetto_count(d, &OTHER_PRIMARIES);
    if (machine_of_sequence(sequence)) {
        struct machine *machine = perfetto_machine(d, machine_of_sequence(sequence));
        uint32_t primary =
            pb_find(snapshot, PB_VARINT(SNAPSHOT_PRIMARY_CLOCK), &d->is_malformed).value;
        machine->clock_id = primary ?: machine->clock_id;
        return;
    }
    struct source *source = &d->catalog->sources.at[d->request.source];
    // The times of a file that these packets are embedded in are its own.
    if (d->request.input == d->request.embedded && source->clock)
        return;
    source->clock = clocks_primary_name(&d->clocks);
    clocks_wall_time(&d->clocks, &source->moment, &source->wall_time);
}

struct packet_time perfetto_read_clock(struct perfetto_decoder *d, uint32_t id,
                                       uint64_t timestamp) {
    struct sequence *sequence = d->sequence;
    if (unlikely(id != sequence->last_clock_id)) {
        sequence->last_clock_id = id;
        sequence->last_clock = clocks_find(&d->clocks, sequence->id, id);
    }
    uint32_t clock = sequence->last_clock;
    // Its unit is needed now, and so is the choice of a primary clock.
    if (unlikely(!d->clocks.all.at[clock].is_defined))
        perfetto_prescan(d);
    return (struct packet_time){clock_read(&d->clocks.all.at[clock], timestamp), clock, true};
}

static bool assume_sync(struct perfetto_decoder *d) {
    bool is_assumed = clocks_assume_sync(&d->clocks, d->machine->id, d->machine->clock_id);
    diagnostics_count(&d->catalog->diagnostics, &MACHINES_UNSYNCED, is_assumed);
    return is_assumed;
}

bool perfetto_try_to_convert(struct perfetto_decoder *d, uint32_t clock, int64_t *ns) {
    return likely(clocks_convert(&d->clocks, clock, ns)) ||
           (perfetto_prescan(d) && clocks_convert(&d->clocks, clock, ns)) ||
           (assume_sync(d) && clocks_convert(&d->clocks, clock, ns));
}

bool perfetto_convert_time(struct perfetto_decoder *d, struct packet_time time, int64_t *ts) {
    *ts = time.ns;
    if (likely(time.is_set && perfetto_try_to_convert(d, time.clock, ts)))
        return true;
    perfetto_count(d, &PERFETTO_UNTIMED);
    return false;
}

int64_t perfetto_time_on(struct perfetto_decoder *d, uint32_t clock, int64_t ns) {
    if (!perfetto_try_to_convert(d, clock, &ns))
        perfetto_count(d, &TIMES_UNCONVERTED);
    return ns;
}

int64_t perfetto_implied_time(struct perfetto_decoder *d, uint32_t clock_id, int64_t ns) {
    return perfetto_time_on(d, clocks_find(&d->clocks, d->sequence->id, clock_id), ns);
}

bool perfetto_delta_time(struct perfetto_decoder *d, uint64_t delta_us, int64_t *ts) {
    struct sequence *sequence = d->sequence;
    if (!sequence->has_reference) {
        perfetto_count(d, &PERFETTO_UNTIMED);
        return false;
    }
    sequence->reference_ns = add_clamped(sequence->reference_ns, us_to_ns(delta_us));
    *ts = perfetto_implied_time(d, PB_CLOCK_MONOTONIC, sequence->reference_ns);
    return true;
}
