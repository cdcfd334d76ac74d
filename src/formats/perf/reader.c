// perf empties the CPUs' buffers in rounds, and a record is never older than the newest of the
// round before last. So while a round is read, it is already known which of its records can go out
// at its end. Each is put once in the sorter for that end, or in the one for the next.
#include "formats/perf/reader.h"

#include <inttypes.h>
#include <stdalign.h>

#include "base/clock.h"
#include "base/sorter.h"
#include "formats/perf/decoder.h"
#include "formats/perf/live.h"
#include "model/profile_losses.h"

static const struct diagnostic
    OTHER_RECORDS = {"perf_other_records", SEVERITY_SKIPPED,
                     "kinds of record that weft has no place for, such as namespaces and BPF"},
    BRANCH_STACKS = {"perf_branch_stacks", SEVERITY_SKIPPED,
                     "lists of the branches that led to samples"},
    DATA_ACCESSES = {"perf_data_accesses", SEVERITY_SKIPPED,
                     "addresses and sources of the data that samples accessed"},
    LATE_SAMPLES = {"perf_late_samples", SEVERITY_INFO,
                    "samples that perf wrote after later ones had been passed on"};

#define LONGEST_PAUSE_IN_ROUND (500 * NS_PER_MS) // then its writer is taken to mark no rounds

enum { DATA_PARTS = PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR };

struct perf_reader {
    struct reader reader;
    struct perf_decoder decoder;
    struct sorter due, later;
    int64_t due_until, newest, previous; // the last is of the record before in the file
    bool follows_loss;                   // the record before was the kernel's word of one
    bool is_draining, has_read_all, is_last_round, has_tracepoints;
    // For a live input: whether the sorters have records, and one has come since a round's end.
    bool has_due, has_later, is_in_round;
    int64_t starved_since; // 0 while records come

    int64_t last_out;
    struct map lossy_cpus; // since their last tracepoint
    uint64_t late_samples;
    uint64_t lost_as_told, lost_in_all; // by the kernel as it went, and by perf at the end
};

// Sorting.

// How a record waits in a sorter.
struct queued_record {
    uint64_t offset;
    uint32_t attr, file;
    uint16_t type, size, misc;
    bool follows_gap, follows_damage;
    alignas(uint64_t) char bytes[];
};

static bool is_switch(uint32_t type) {
    return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

// The kernel tells of a loss just before the next record of that CPU, whose time may be earlier.
static void queue(struct perf_reader *r, const struct perf_record *record) {
    const struct perf_attr *attr = perf_attr_of(&r->decoder, record);
    if (unlikely(!attr))
        return perf_damage(&r->decoder, record->offset,
                           "the record is of no event that was described");
    if (unlikely(attr->defers_chains) && record->type == PERF_RECORD_SAMPLE)
        perf_await_chain(&r->decoder, attr, record);
    int64_t before = r->previous;
    perf_time_of(&r->decoder, attr, record, &r->previous);
    if (unlikely(r->follows_loss) && is_switch(record->type))
        r->previous = MAX(r->previous, before);
    r->follows_loss = record->type == PERF_RECORD_LOST;
    r->newest = MAX(r->newest, r->previous);
    bool is_due = r->previous <= r->due_until;
    *(is_due ? &r->has_due : &r->has_later) = true;
    struct queued_record *queued =
        sorter_add(is_due ? &r->due : &r->later, r->previous, sizeof *queued + record->bytes.size);
    *queued = (struct queued_record){
        record->offset, attr - r->decoder.attrs.at, r->decoder.further.current,
        record->type,   record->bytes.size,         record->misc};
    queued->follows_damage = r->decoder.has_skipped;
    r->decoder.has_skipped = false;
    queued->follows_gap = r->decoder.has_lost && record->type == PERF_RECORD_SAMPLE;
    r->decoder.has_lost ^= queued->follows_gap;
    r->decoder.has_lost |= record->type == PERF_RECORD_LOST;
    memcpy(queued->bytes, record->bytes.at, record->bytes.size);
}

// Rounds mean nothing across files. Two of them may be taken for one, so that no sample goes out
// before its call chain is known.
static bool ends_round(const struct perf_decoder *d, const struct perf_record *record) {
    return record->type == PERF_RECORD_FINISHED_ROUND && !d->deferred.missing &&
           !perf_further_count(d);
}

// perf writes a round in one go, and the next may be long in coming. What it has not written by
// then happened during this one at the earliest, so the records need not wait for it.
static bool is_pause(struct perf_reader *r) {
    r->starved_since = r->starved_since ?: steady_time();
    return (r->has_due || r->has_later) &&
           (!r->is_in_round || steady_time() - r->starved_since > LONGEST_PAUSE_IN_ROUND);
}

// False if the rest of it has not come yet.
static bool read_round(struct perf_reader *r) {
    struct perf_record record;
    while (perf_next_record(&r->decoder, &record)) {
        if (!r->is_in_round)
            perf_age_chains(&r->decoder.deferred);
        r->is_in_round = !ends_round(&r->decoder, &record);
        r->starved_since = 0;
        if (!r->is_in_round)
            return true;
        if (unlikely(record.type == PERF_RECORD_DEFERRED_CHAIN))
            perf_keep_chain(&r->decoder, &record);
        else if (likely(record.type < PERF_RECORD_ATTR))
            queue(r, &record);
        else
            perf_take_tool_record(&r->decoder, &record);
    }
    r->has_read_all = !r->decoder.records.is_starved;
    return r->has_read_all || is_pause(r);
}

static void start_next_round(struct perf_reader *r) {
    struct sorter drained = r->due;
    sorter_clear(&drained);
    r->due = r->later;
    r->later = drained;
    r->due_until = r->newest;
    r->has_due = r->has_later;
    r->has_later = false;
}

// Starts to drain the next round, or ends the one that has been drained.
static bool turn(struct perf_reader *r, struct batch *out, struct error *err) {
    if (r->is_draining) {
        r->is_draining = false;
        if (!sorter_ok(&r->due, err))
            return false;
        start_next_round(r);
        return true;
    }
    r->is_last_round = r->has_read_all;
    r->is_draining = r->is_last_round || read_round(r);
    if (r->is_draining)
        sorter_rewind(&r->due);
    else
        batch_catch_up(out);
    return true;
}

// Decoding.

// The model numbers them as the kernel does.
static enum cpu_mode mode_of(const struct perf_record *record) {
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode < CPU_MODES ? mode : MODE_UNKNOWN;
}

static unsigned take_gap(struct perf_reader *r, int32_t cpu) {
    bool is_lossy = map_get(&r->lossy_cpus, cpu, 0);
    map_put(&r->lossy_cpus, cpu, 0, false);
    return is_lossy ? EVENT_FOLLOWS_GAP : 0;
}

// The last rounds are kept whole, and with them the time at which the trace ends.
static bool is_unwanted(const struct perf_reader *r, const struct perf_attr *attr, int32_t cpu,
                        unsigned subtype) {
    unsigned demand = r->decoder.catalog->classes.at[attr->described_class].demand;
    return demand >= (subtype & RAW_IS_MODELLED ? RAW_WANTED_UNLESS_MODELLED : RAW_UNWANTED) &&
           !r->has_read_all && !(r->lossy_cpus.count && map_get(&r->lossy_cpus, cpu, 0));
}

static void add_tracepoint(struct perf_reader *r, struct perf_attr *attr,
                           const struct perf_record *record, const struct perf_sample *sample,
                           int64_t ts, const struct perf_task *task, unsigned subtype,
                           struct batch *out) {
    if (is_unwanted(r, attr, sample->cpu, subtype)) {
        perf_source(&r->decoder)->lacks_instants = true;
        return;
    }
    struct event *event = batch_start(out, EVENT_INSTANT, ts);
    event->subtype = subtype;
    event->thread = task->thread;
    event->cpu = sample->cpu;
    event->flags = r->lossy_cpus.count ? take_gap(r, sample->cpu) : 0;
    event->key = ts;
    event->track = task->track;
    r->has_tracepoints = true;
    const char *damage = perf_decode_tracepoint(&r->decoder, attr, sample->raw, out);
    if (unlikely(damage)) {
        map_put(&r->lossy_cpus, sample->cpu, 0, event->flags & EVENT_FOLLOWS_GAP);
        batch_cancel(out);
        perf_damage(&r->decoder, record->offset, "%s", damage);
    }
}

static void add_sample(struct perf_decoder *d, struct perf_attr *attr, const struct event *sample,
                       uint64_t period, uint64_t weight, struct batch *out) {
    if (unlikely(!attr->class))
        attr->class = perf_sample_class(d, attr);
    batch_copy(out, sample)->class = attr->class;
    if (period)
        batch_add_word(out, FIELD_PERIOD, period);
    if (unlikely(weight))
        batch_add_word(out, FIELD_WEIGHT, weight);
}

// A leader that is a tracepoint is not sampled by its count.
static NOINLINE void add_group(struct perf_decoder *d, const struct perf_attr *leader,
                               const struct perf_record *record, const struct perf_sample *parts,
                               const struct event *sample, struct batch *out) {
    struct perf_cursor counters = perf_cursor_over(d, parts->counters);
    for (struct perf_growth growth;
         perf_next_growth(d, leader, sample->thread, &counters, &growth);)
        if (!growth.attr)
            perf_damage(d, record->offset, "the sample has a count of no event that was described");
        else if (growth.attr != leader || leader->type != PERF_TYPE_TRACEPOINT)
            add_sample(d, growth.attr, sample, growth.period,
                       growth.attr == leader ? parts->weight : 0, out);
}

static NOINLINE void count_unused_parts(struct perf_decoder *d, const struct perf_attr *attr,
                                        const struct perf_sample *sample) {
    diagnostics_count(&d->catalog->diagnostics, &BRANCH_STACKS, sample->branches.size > 0);
    diagnostics_count(&d->catalog->diagnostics, &DATA_ACCESSES,
                      (attr->sample_type & DATA_PARTS) != 0);
}

static void take_sample(struct perf_reader *r, struct perf_attr *attr,
                        const struct perf_record *record, int64_t ts, bool follows_gap,
                        struct batch *out) {
    struct perf_decoder *d = &r->decoder;
    struct perf_sample sample;
    if (unlikely(!perf_parse_sample(d, attr, record, &sample))) {
        if (follows_gap || attr->type == PERF_TYPE_TRACEPOINT)
            map_put(&r->lossy_cpus, sample.cpu, 0, true);
        return perf_damage(d, record->offset, "the sample is too short for its parts");
    }
    if (unlikely(attr->sample_type & (PERF_SAMPLE_BRANCH_STACK | DATA_PARTS)))
        count_unused_parts(d, attr, &sample);
    r->late_samples += ts < r->last_out;
    r->last_out = MAX(r->last_out, ts);
    bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
    bool has_stack = sample.chain.size || sample.user.abi;
    unsigned subtype = is_tracepoint ? perf_follow_tracepoint(d, attr, &sample, ts, out) : 0;
    if (!is_tracepoint)
        perf_see_running(d, &sample, ts, out);
    else if (d->is_live && !has_stack)
        return;
    const struct perf_task *task =
        sample.tid ? perf_task(d, sample.pid, sample.tid) : perf_idle_task(d, sample.cpu);
    if (unlikely(follows_gap))
        map_put(&r->lossy_cpus, sample.cpu, 0, true);
    if (is_tracepoint && !d->is_live)
        add_tracepoint(r, attr, record, &sample, ts, task, subtype, out);
    if (is_tracepoint && !has_stack && !sample.counters.size)
        return;
    struct event event = {.ts = ts,
                          .kind = EVENT_SAMPLE,
                          .subtype = mode_of(record),
                          .cpu = sample.cpu,
                          .thread = task->thread};
    sample.chain = perf_whole_chain(d, sample.chain);
    event.thread_name = task->name;
    event.stack = perf_stack(d, task->process, &sample, event.subtype);
    if (unlikely(sample.counters.size))
        add_group(d, attr, record, &sample, &event, out);
    if (is_tracepoint ? has_stack : !sample.counters.size)
        add_sample(d, attr, &event, sample.period, sample.weight, out);
}

// Since 6.1, perf ends a file with each event's total of losses, which has no time. It has those
// that the kernel has told of already. What a filter of the user's has dropped is no loss.
static void take_lost_samples(struct perf_reader *r, const struct perf_record *record, int64_t ts,
                              uint64_t count) {
    if (record->misc & PERF_MISC_FILTERED_BY_BPF)
        return;
    if (ts == 0 && r->decoder.attrs.at->read_format & PERF_READ_LOST)
        r->lost_in_all += count;
    else
        diagnostics_count(&r->decoder.catalog->diagnostics, &SAMPLES_LOST, count);
    if (ts)
        diagnostics_mark(
            &r->decoder.catalog->diagnostics,
            (struct lost_range){&SAMPLES_LOST, r->decoder.request.source, 0, ts, ts, count});
}

static void take_lost(struct perf_reader *r, int32_t cpu, int64_t ts, uint64_t count) {
    r->lost_as_told += count;
    diagnostics_count_range(&r->decoder.catalog->diagnostics,
                            (struct lost_range){&EVENTS_DROPPED, r->decoder.request.source, 0, ts,
                                                ts, count, .has_cpu = cpu != NO_CPU, .cpu = cpu});
}

static void take_live_record(struct perf_decoder *d, uint32_t type,
                             const struct perf_sample *origin, int64_t ts, struct perf_cursor *c,
                             struct batch *out) {
    if (!d->is_live)
        diagnostics_count(&d->catalog->diagnostics, &OTHER_RECORDS, 1);
    else if (d->has_switch_records && type == PERF_LIVE_RECORD_STATE)
        perf_take_state(d, origin, perf_u64(c), ts, out);
    else if (d->has_switch_records)
        perf_mark_cpus(d, ts, out);
}

// What perf makes up about running programs has the time 0.
static NOINLINE void take_other(struct perf_reader *r, const struct perf_record *record,
                                const struct perf_sample *origin, int64_t ts, struct batch *out) {
    struct perf_decoder *d = &r->decoder;
    struct diagnostics *diagnostics = &d->catalog->diagnostics;
    struct perf_cursor c = perf_body(d, record);
    switch (record->type) {
    case PERF_RECORD_COMM:
        perf_take_comm(d, record, &c);
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC && ts)
            perf_see_running(d, origin, ts, out);
        break;
    case PERF_RECORD_FORK:
        perf_take_fork(d, record, &c);
        break;
    case PERF_RECORD_EXIT:
        perf_take_exit(d, ts, &c, out);
        break;
    case PERF_LIVE_RECORD_STATE:
    case PERF_LIVE_RECORD_END:
        take_live_record(d, record->type, origin, ts, &c, out);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        perf_take_mmap(d, record, ts, &c);
        break;
    case PERF_RECORD_LOST:
        perf_u64(&c); // the event's id
        take_lost(r, origin->cpu, ts, perf_u64(&c));
        perf_cut_stays(d, origin->cpu, ts, out);
        perf_see_running(d, origin, ts, out);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        take_lost_samples(r, record, ts, perf_u64(&c));
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        diagnostics_count(diagnostics, &THROTTLES, record->type == PERF_RECORD_THROTTLE);
        break;
    default:
        diagnostics_count(diagnostics, &OTHER_RECORDS, 1);
    }
    if (c.bytes.overrun)
        perf_damage(d, record->offset, "the record of type %" PRIu32 " is too short", record->type);
}

// False if the batch must end first.
static bool take(struct perf_reader *r, const struct sorted_item *item, struct batch *out) {
    const struct queued_record *queued = (const struct queued_record *)item->bytes;
    struct perf_record record = {
        queued->type, queued->misc, {queued->bytes, queued->size}, queued->offset};
    r->decoder.further.current = queued->file;
    struct perf_attr *attr = &r->decoder.attrs.at[queued->attr];
    bool is_sample = record.type == PERF_RECORD_SAMPLE;
    // The rules name threads too, and the later name must win.
    if (!is_sample && !is_switch(record.type) && r->has_tracepoints && out->events.count)
        return false;
    if (unlikely(queued->follows_damage))
        perf_cut_stays(&r->decoder, NO_CPU, item->key, out);
    if (likely(is_sample)) {
        take_sample(r, attr, &record, item->key, queued->follows_gap, out);
        return true;
    }
    struct perf_sample origin = perf_origin(&r->decoder, attr, &record);
    if (is_switch(record.type))
        perf_take_switch(&r->decoder, &record, &origin, item->key, out);
    else
        take_other(r, &record, &origin, item->key, out);
    return true;
}

static void finish(struct perf_reader *r, struct batch *out) {
    perf_finish_switches(&r->decoder, out);
    struct diagnostics *diagnostics = &r->decoder.catalog->diagnostics;
    diagnostics_count(diagnostics, &LATE_SAMPLES, r->late_samples);
    diagnostics_count(diagnostics, &SAMPLES_LOST,
                      r->lost_in_all - MIN(r->lost_as_told, r->lost_in_all));
    r->late_samples = r->lost_in_all = 0;
}

static bool perf_read(struct reader *reader, struct batch *out, struct error *err) {
    struct perf_reader *r = (struct perf_reader *)reader;
    while (!batch_is_full(out) && !out->has_caught_up) {
        const struct sorted_item *item = r->is_draining ? sorter_peek(&r->due) : NULL;
        if (item) {
            if (!take(r, item, out))
                break;
            sorter_pop(&r->due);
        } else if (!r->is_draining && r->is_last_round) {
            finish(r, out);
            break;
        } else if (!r->is_draining && out->events.count && r->decoder.request.input->is_pipe) {
            break; // the next round may be long in coming
        } else if (!turn(r, out, err)) {
            return false;
        }
    }
    return true;
}

// The records that wait in the sorters have no ids yet.
static void mark(void *decoder, struct marks *marks) {
    struct perf_decoder *d = decoder;
    vec_each (attr, &d->attrs) {
        marks->strings[attr->name] = true;
        mark_class(marks, attr->class);
    }
    map_each (use, &d->name_uses)
        marks->strings[use->a] = true;
    map_each (id, &d->build_ids)
        marks->strings[id->a] = marks->strings[id->value] = true;
    perf_tracepoints_mark(d, marks);
    perf_scheduling_mark(d, marks);
    perf_tasks_mark(d, marks);
}

static void forget(void *decoder, const struct marks *marks) {
    struct perf_decoder *d = decoder;
    perf_tasks_forget(d, marks);
    free(d->stacks);
    d->stacks = NULL;
    d->request.unwinder->forget(d->request.unwinder);
    perf_forget_chains(&d->deferred);
}

static void perf_close(struct reader *reader) {
    struct perf_reader *r = (struct perf_reader *)reader;
    struct perf_decoder *d = &r->decoder;
    catalog_remove_keeper(d->catalog, d);
    perf_records_deinit(d);
    perf_deferred_deinit(&d->deferred);
    perf_tasks_deinit(d);
    perf_scheduling_deinit(&d->scheduling);
    perf_tracepoints_deinit(d);
    vec_deinit(&d->attrs);
    vec_deinit(&d->frames);
    vec_deinit(&d->unwound);
    vec_deinit(&d->chained);
    map_deinit(&d->attr_by_id);
    map_deinit(&d->build_ids);
    map_deinit(&d->name_uses);
    map_deinit(&d->counter_values);
    free(d->stacks);
    sorter_deinit(&r->due);
    sorter_deinit(&r->later);
    map_deinit(&r->lossy_cpus);

    free(r);
}

struct reader *perf_reader_open(const struct read_request *request, struct error *err) {
    struct perf_reader *r = NEW(struct perf_reader);
    r->reader = (struct reader){perf_read, perf_close};
    r->decoder.request = *request;
    r->decoder.further.head_name = request->input->name;
    r->decoder.catalog = request->catalog;
    perf_source(&r->decoder)->is_raw = perf_source(&r->decoder)->has_kernel_instants = true;
    perf_source(&r->decoder)->knows_threads = true;
    perf_source(&r->decoder)->registry = request->registry;
    catalog_add_keeper(request->catalog, (struct keeper){&r->decoder, mark, forget});
    if (perf_read_header(&r->decoder, err))
        return &r->reader;
    perf_close(&r->reader);
    return NULL;
}

struct reader *perf_live_reader_open(const struct read_request *request, bool has_switches,
                                     struct error *err) {
    struct perf_reader *r = (struct perf_reader *)perf_reader_open(request, err);
    if (!r)
        return NULL;
    r->decoder.is_live = r->decoder.is_of_tasks = true;
    r->decoder.has_switch_records = has_switches;
    return &r->reader;
}
