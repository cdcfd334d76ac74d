// Track descriptors, and the tracks that events name by uuid.
#include "formats/perfetto/decoder.h"

static const struct diagnostic UUIDS_REUSED = {
    "perfetto_uuids_reused", SEVERITY_INFO,
    "descriptors that give a known uuid to another thread or process"};
static const struct diagnostic ANCESTRY_CUT = {
    "perfetto_track_cycles", SEVERITY_DATA_LOSS,
    "parents of tracks that are their own ancestors, or have too many"};

enum { MAX_ANCESTORS = 100 };

// An index of `descriptors`, whose entries move when one is added.
static size_t index_of(struct perfetto_decoder *d, uint64_t uuid) {
    size_t number = map_get(&d->machine->descriptor_numbers, uuid, 0);
    if (unlikely(!number)) {
        *vec_add(&d->descriptors) = (struct descriptor){0};
        map_put(&d->machine->descriptor_numbers, uuid, 0, number = d->descriptors.count);
        d->catalog->live.added_elsewhere++;
    }
    d->descriptors.at[number - 1].last_use = ++d->descriptor_uses;
    return number - 1;
}

// Descriptors.

// As when two traces are joined end to end. The events from here on are the new owner's.
static void start_anew(struct perfetto_decoder *d, struct descriptor *track) {
    if (track->is_owner)
        perfetto_count(d, &UUIDS_REUSED);
    *track = (struct descriptor){.parent_uuid = track->parent_uuid,
                                 .is_described = true,
                                 .is_resolved = true,
                                 .is_owner = true,
                                 .last_use = track->last_use};
    d->last_place.track = 0;
}

static void describe_process(struct perfetto_decoder *d, struct descriptor *track,
                             struct text message, uint32_t producer) {
    int64_t pid = perfetto_task_ids(d, message, producer).pid;
    if (!track->is_owner || !track->process ||
        d->catalog->processes.at[track->process].pid != pid) {
        start_anew(d, track);
        track->process = perfetto_claim_process(d, pid);
    }
    perfetto_describe_process(d, track->process, message);
}

// Several processes can have one pid, and then only the parent's uuid tells which is meant.
static uint32_t process_of_thread(struct perfetto_decoder *d, uint64_t parent_uuid, int64_t pid) {
    size_t number = parent_uuid ? map_get(&d->machine->descriptor_numbers, parent_uuid, 0) : 0;
    uint32_t process = number ? d->descriptors.at[number - 1].process : 0;
    return process && d->catalog->processes.at[process].pid == pid ? process
                                                                   : perfetto_process(d, pid);
}

static void describe_thread(struct perfetto_decoder *d, struct descriptor *track,
                            struct text message, uint32_t producer) {
    INDEX_FIELDS(d, fields, message, THREAD_NAME);
    struct task_ids ids = perfetto_task_ids(d, message, producer);
    int64_t pid = ids.pid;
    const struct thread *known = &d->catalog->threads.at[track->thread];
    if (!track->is_owner || !track->thread || known->tid != ids.tid ||
        (pid && known->process && d->catalog->processes.at[known->process].pid != pid)) {
        start_anew(d, track);
        track->thread =
            perfetto_claim_thread(d, process_of_thread(d, track->parent_uuid, pid), ids);
    }
    perfetto_name_thread(d, track->thread, catalog_intern(d->catalog, fields[THREAD_NAME].bytes),
                         NAMED_BY_DESCRIPTOR, 0);
}

static void describe_counter(struct perfetto_decoder *d, struct descriptor *track,
                             struct text message) {
    static const char *const UNITS[] = {
        [PB_UNIT_NS] = "ns", [PB_UNIT_COUNT] = "count", [PB_UNIT_BYTES] = "bytes"};
    INDEX_FIELDS(d, fields, message, COUNTER_UNIT_NAME);
    uint64_t type = fields[COUNTER_TYPE].value, unit = fields[COUNTER_UNIT].value;
    if (type == PB_THREAD_TIME || type == PB_THREAD_INSTRUCTIONS) {
        bool is_time = type == PB_THREAD_TIME;
        unit = is_time ? PB_UNIT_NS : PB_UNIT_COUNT;
        if (!track->name)
            track->name = catalog_intern(
                d->catalog, text_of(is_time ? THREAD_TIME_COUNTER : THREAD_INSTRUCTIONS_COUNTER));
    }
    track->unit = catalog_intern(d->catalog, unit && unit < COUNT_OF(UNITS)
                                                 ? text_of(UNITS[unit])
                                                 : fields[COUNTER_UNIT_NAME].bytes);
    track->multiplier = (int64_t)fields[COUNTER_MULTIPLIER].value;
    track->is_incremental = fields[COUNTER_IS_INCREMENTAL].value;
    track->is_counter = true;
    track->is_thread_time = type == PB_THREAD_TIME ||
                            text_is(catalog_text(d->catalog, track->name), THREAD_TIME_COUNTER);
}

static bool is_threads_own(const struct descriptor *track) {
    return track->is_owner && track->thread && !track->is_separate;
}

static void rename_tracks(struct perfetto_decoder *d, const struct descriptor *track) {
    if (track->span_track && !is_threads_own(track))
        d->catalog->tracks.at[track->span_track].name = track->name;
    if (track->counter_track) {
        struct track *counter = &d->catalog->tracks.at[track->counter_track];
        counter->name = track->name;
        counter->unit = track->unit;
    }
}

// What a repeated descriptor leaves out stays as it was.
static struct descriptor *describe(struct perfetto_decoder *d, const struct pb_field *fields,
                                   uint32_t producer) {
    static const uint8_t NAME_FIELDS[] = {DESCRIPTOR_ATRACE_NAME, DESCRIPTOR_STATIC_NAME,
                                          DESCRIPTOR_NAME};
    size_t index = index_of(d, fields[DESCRIPTOR_UUID].value);
    struct descriptor *track = &d->descriptors.at[index];
    track->is_described = true;
    if (fields[DESCRIPTOR_PARENT_UUID].tag)
        track->parent_uuid = fields[DESCRIPTOR_PARENT_UUID].value;
    if (fields[DESCRIPTOR_THREAD].tag)
        describe_thread(d, track, fields[DESCRIPTOR_THREAD].bytes, producer);
    else if (fields[DESCRIPTOR_PROCESS].tag)
        describe_process(d, track, fields[DESCRIPTOR_PROCESS].bytes, producer);
    for (size_t i = 0; i < COUNT_OF(NAME_FIELDS); i++)
        if (fields[NAME_FIELDS[i]].bytes.size)
            track->name = catalog_intern(d->catalog, fields[NAME_FIELDS[i]].bytes);
    if (fields[DESCRIPTOR_COUNTER].tag)
        describe_counter(d, track, fields[DESCRIPTOR_COUNTER].bytes);
    if (fields[DESCRIPTOR_DISALLOW_MERGING].value && !track->span_track)
        track->is_separate = true;
    rename_tracks(d, track);
    return track;
}

void perfetto_decode_track_descriptor(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, DESCRIPTOR_ATRACE_NAME);
    const struct descriptor *track = describe(d, fields, perfetto_producer(d));
    if (fields[DESCRIPTOR_THREAD].tag)
        perfetto_decode_thread_descriptor(d, fields[DESCRIPTOR_THREAD].bytes, track->thread);
}

// Tracks.

static void describe_from_later(struct perfetto_decoder *d, uint64_t uuid) {
    const struct interned *later = perfetto_later_descriptor(d, uuid);
    if (!later)
        return;
    SCOPED(buffer_deinit) struct buffer message = {0}; // a further look ahead moves the entry
    buffer_add_text(&message, interned_bytes(&d->machine->foreseen, later));
    memset(buffer_room(&message, PB_PADDING), 0, PB_PADDING);
    bool was_malformed = d->is_malformed; // its own packet will be reported
    INDEX_FIELDS(d, fields, buffer_text(&message), DESCRIPTOR_ATRACE_NAME);
    describe(d, fields, later->meta);
    d->is_malformed = was_malformed;
}

static uint32_t add_track(struct perfetto_decoder *d, const struct descriptor *track,
                          enum track_kind kind) {
    struct track added = {kind,
                          track->name,
                          .unit = kind == TRACK_COUNTER ? track->unit : 0,
                          .parent = track->parent,
                          .process = track->process,
                          .thread = track->thread,
                          .stands_for_thread = track->is_owner && track->thread,
                          .source = d->request.source};
    added.machine = d->request.registry->machine;
    return catalog_put(d->catalog, tracks, added);
}

static uint32_t span_track(struct perfetto_decoder *d, struct descriptor *track) {
    if (unlikely(!track->span_track))
        track->span_track = is_threads_own(track) ? perfetto_thread_place(d, track->thread).track
                                                  : add_track(d, track, TRACK_SPANS);
    return track->span_track;
}

static uint32_t counter_track(struct perfetto_decoder *d, struct descriptor *track) {
    if (unlikely(!track->counter_track))
        track->counter_track = add_track(d, track, TRACK_COUNTER);
    return track->counter_track;
}

// Gives the track the thread or process of its nearest ancestor. The result is good until the next
// descriptor is added.
static struct descriptor *resolve(struct perfetto_decoder *d, uint64_t uuid, unsigned depth) {
    size_t index = index_of(d, uuid);
    struct descriptor *track = &d->descriptors.at[index];
    if (likely(track->is_resolved))
        return track;
    if (!track->is_described && uuid) {
        describe_from_later(d, uuid);
        track = &d->descriptors.at[index];
    }
    if (!track->is_owner && track->parent_uuid && depth == MAX_ANCESTORS) {
        perfetto_count(d, &ANCESTRY_CUT);
    } else if (!track->is_owner && track->parent_uuid) {
        struct descriptor *parent = resolve(d, track->parent_uuid, depth + 1);
        track = &d->descriptors.at[index];
        if (track->is_resolved) // as its own ancestor
            return track;
        track->thread = parent->thread;
        track->process = parent->process;
        if (!parent->is_owner)
            track->parent = parent->is_counter ? counter_track(d, parent) : span_track(d, parent);
    }
    track->is_resolved = true;
    return track;
}

struct place perfetto_find_place(struct perfetto_decoder *d, uint64_t uuid) {
    struct descriptor *track = resolve(d, uuid, 0);
    d->last_uuid = uuid;
    return d->last_place = (struct place){span_track(d, track), track->thread};
}

uint32_t perfetto_uuid_process(struct perfetto_decoder *d, uint64_t uuid) {
    const struct descriptor *track = resolve(d, uuid, 0);
    return track->thread ? d->catalog->threads.at[track->thread].process : track->process;
}

// The same as `resolve`, but quicker for the sequence's last counter. The uuid is not 0.
static struct descriptor *resolve_counter(struct perfetto_decoder *d, uint64_t uuid) {
    struct sequence *sequence = d->sequence;
    if (unlikely(uuid != sequence->last_counter.uuid)) {
        const struct descriptor *track = resolve(d, uuid, 0);
        sequence->last_counter = (struct last_counter){uuid, track - d->descriptors.at};
    }
    return &d->descriptors.at[sequence->last_counter.descriptor];
}

static double *sum_of_last_counter(struct sequence *sequence) {
    struct last_counter *last = &sequence->last_counter;
    last->sum_number = last->sum_number ?: map_get(&sequence->sum_numbers, last->uuid, 0);
    if (unlikely(!last->sum_number)) {
        *vec_add(&sequence->counter_sums) = 0;
        last->sum_number = sequence->counter_sums.count;
        map_put(&sequence->sum_numbers, last->uuid, 0, last->sum_number);
    }
    return &sequence->counter_sums.at[last->sum_number - 1];
}

int64_t perfetto_add_counter(struct perfetto_decoder *d, int64_t ts, uint64_t uuid, double value) {
    struct descriptor *track = resolve_counter(d, uuid);
    if (track->multiplier > 0)
        value *= (double)track->multiplier;
    if (track->is_incremental)
        value = *sum_of_last_counter(d->sequence) += value;
    struct event *event = batch_start(d->out, EVENT_COUNTER, ts);
    event->track = counter_track(d, track);
    event->thread = track->thread;
    event->value = value;
    return track->is_thread_time && value >= 0 ? round_clamped(value) : NO_THREAD_TIME;
}
