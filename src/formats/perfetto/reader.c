// The loop over packets, which hands each one's content to the part that decodes it.
#include "formats/perfetto/reader.h"

#include "formats/perfetto/decoder.h"
#include "formats/perfetto/kept_counts.h"
#include "formats/perfetto/packet_kinds.h"
#include "model/sweep.h"

struct perfetto_reader {
    struct reader reader;
    struct perfetto_decoder decoder;
    size_t next_packet; // among the current piece's
    bool has_ended;
};

// What goes before a packet's content, wherever it lies. Gives whether there is a snapshot,
// whose packet's timestamp must not move the clock that it has just set.
static bool apply_state(struct perfetto_decoder *d, struct text bytes) {
    bool is_snapshot = false;
    struct pb_field field;
    for (struct pb_in in = pb_over(bytes, &d->is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(PACKET_DEFAULTS)) {
            perfetto_decode_defaults(d, field.bytes);
        } else if (field.tag == PB_BYTES(PACKET_INTERNED_DATA)) {
            perfetto_decode_interned_data(d, field.bytes);
        } else if (field.tag == PB_BYTES(PACKET_CLOCK_SNAPSHOT)) {
            perfetto_decode_snapshot(d, d->sequence->id, field.bytes, SNAPSHOT_IN_ORDER);
            d->catalog->live.added_elsewhere++;
            is_snapshot = true;
        }
    }
    return is_snapshot;
}

static void decode_content(struct perfetto_decoder *d, struct pb_field field,
                           struct packet_time time, bool has_known_kind) {
    switch (field.tag) {
    case PB_BYTES(PACKET_TRACK_DESCRIPTOR):
        return perfetto_decode_track_descriptor(d, field.bytes);
    case PB_BYTES(PACKET_PROCESS_DESCRIPTOR):
        return perfetto_decode_process_descriptor(d, field.bytes);
    case PB_BYTES(PACKET_THREAD_DESCRIPTOR):
        return perfetto_decode_thread_descriptor(d, field.bytes, 0);
    case PB_BYTES(PACKET_PROCESS_TREE):
        return perfetto_decode_process_tree(d, field.bytes);
    case PB_BYTES(PACKET_FTRACE_EVENTS):
        return perfetto_decode_bundle(d, field.bytes);
    case PB_BYTES(PACKET_EXTENSIONS):
        return perfetto_decode_extensions(d, field.bytes, &d->is_malformed);
    case PB_BYTES(PACKET_SYSTEM_INFO):
        return perfetto_decode_system_info(d, field.bytes);
    case PB_BYTES(PACKET_REMOTE_CLOCK_SYNC):
        return clocks_add_remote_sync(&d->clocks, d->machine->id, field.bytes, &d->is_malformed);
    case PB_BYTES(PACKET_TRACE_STATS):
        return perfetto_decode_trace_stats(d, field.bytes);
    case PB_BYTES(PACKET_FTRACE_STATS):
        return perfetto_decode_ftrace_stats(d, field.bytes);
    case PB_BYTES(PACKET_PERF_SAMPLE):
        return perfetto_decode_perf_sample(d, field.bytes, time);
    case PB_BYTES(PACKET_STACK_SAMPLE):
        return perfetto_decode_stack_sample(d, field.bytes, time);
    case PB_BYTES(PACKET_STREAMING_PROFILE):
        return perfetto_decode_streaming_samples(d, field.bytes);
    case PB_BYTES(PACKET_PROFILE):
        return perfetto_decode_profile(d, field.bytes);
    case PB_BYTES(PACKET_MODULE_SYMBOLS):
        return perfetto_decode_module_symbols(d, field.bytes);
    case PB_BYTES(PACKET_FRAME_SYMBOLS):
        return perfetto_decode_frame_symbols(d, field.bytes);
    case PB_BYTES(PACKET_ANDROID_LOG):
        return perfetto_decode_android_logs(d, field.bytes);
    case PB_BYTES(PACKET_JOURNAL_ENTRY):
        return perfetto_decode_journal_entry(d, field.bytes, time);
    case PB_BYTES(PACKET_PROCESS_STATS):
    case PB_BYTES(PACKET_SYSTEM_STATS):
    case PB_BYTES(PACKET_BATTERY):
        return perfetto_decode_poll(d, field, time);
    case PB_BYTES(PACKET_POWER_RAILS):
        return perfetto_decode_power_rails(d, field.bytes, time);
    case PB_BYTES(PACKET_CHROME_EVENTS):
        if (kept_count_read(field.bytes, &d->kept_counts, &d->is_malformed))
            return;
    }
    if (is_passed_on(field.tag, has_known_kind))
        return perfetto_pass_on(d, field, time);
    const struct diagnostic *skipped = skipped_packet_field(field.tag);
    if (skipped)
        perfetto_count(d, skipped);
}

// Gives the track event, if there is one.
static struct text decode_contents(struct perfetto_decoder *d, struct text bytes,
                                   struct packet_time time) {
    struct text track_event = {0};
    bool has_known_kind = packet_has_known_kind(bytes);
    struct pb_field field;
    for (struct pb_in in = pb_over(bytes, &d->is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(PACKET_TRACK_EVENT))
            track_event = field.bytes;
        else if (!is_compressed(field))
            decode_content(d, field, time, has_known_kind);
    }
    return track_event;
}

static COLD void report_malformed(struct perfetto_decoder *d, uint64_t offset, bool is_unpacked) {
    packet_queue_report(&d->queue,
                        &(struct packet_report){&DAMAGED_INPUT, offset, is_unpacked,
                                                "a message inside a packet is malformed"});
    d->is_malformed = false;
}

static ALWAYS_INLINE void enter_packet(struct perfetto_decoder *d,
                                       const struct parsed_packet *packet) {
    d->packet = packet;
    uint64_t sequence = sequence_id_of(&d->queue.current.parser, packet);
    if (unlikely(sequence != d->sequence->id))
        perfetto_enter_sequence(d, sequence);
    if (unlikely(packet->packet_flags & FOLLOWS_LOSS))
        perfetto_lose_packets(d);
    if (unlikely(d->sequence->damages != d->queue.damages))
        perfetto_start_gap(d);
    if (unlikely(packet->packet_flags & SEQUENCE_STATE_CLEARED))
        perfetto_clear_sequence(d);
    d->sequence->is_seen = true;
}

// False, and counted, if the packet needs what was lost.
static ALWAYS_INLINE bool has_state(struct perfetto_decoder *d) {
    if (likely(d->sequence->is_whole || !(d->packet->packet_flags & SEQUENCE_NEEDS_STATE)))
        return true;
    perfetto_count(d, &PERFETTO_PACKETS_SKIPPED);
    return false;
}

static NOINLINE void decode_any_packet(struct perfetto_decoder *d, struct text bytes) {
    unsigned flags = d->packet->packet_flags;
    bool is_snapshot = flags & HAS_OTHER_FIELDS && apply_state(d, bytes);
    if (!has_state(d))
        return;
    struct packet_time time = perfetto_packet_time(d, flags & HAS_TIMESTAMP && !is_snapshot);
    if (flags & HAS_MACHINE && time.is_set && !time.clock && d->machine->clock_id)
        time = perfetto_read_clock(d, d->machine->clock_id, d->packet->timestamp);
    struct text track_event = flags & HAS_OTHER_FIELDS ? decode_contents(d, bytes, time) : bytes;
    if (track_event.at)
        perfetto_decode_track_event(d, track_event, time);
}

// Until the batch is full, or the parsed packets are used up.
static void decode_packets(struct perfetto_reader *r) {
    struct perfetto_decoder *d = &r->decoder;
    const struct parser *parser = &d->queue.current.parser;
    while (r->next_packet < parser->parsed.count && !batch_is_full(d->out)) {
        enter_packet(d, &parser->parsed.at[r->next_packet]);
        if (!(d->packet->flags & IS_PLAIN))
            decode_any_packet(d, parsed_bytes(parser, d->packet));
        else if (has_state(d))
            perfetto_add_plain_events(d);
        else
            d->annotation += d->packet->annotation_count;
        if (unlikely(d->is_malformed)) {
            report_malformed(d, parsed_offset(parser, d->packet), d->packet->flags & IS_UNPACKED);
            perfetto_start_gap(d);
        }
        r->next_packet = d->packet + 1 - parser->parsed.at;
    }
}

static void finish(struct perfetto_decoder *d) {
    d->packet = NULL;
    vec_each (sequence, &d->sequences) {
        perfetto_enter_sequence(d, (*sequence)->id);
        perfetto_cut_dump(d);
    }
    if (d->is_malformed)
        report_malformed(d, packet_queue_size(&d->queue), false);
    perfetto_attach_symbols(d);
    diagnostics_add_all(&d->catalog->diagnostics, &d->kept_counts);
}

static bool perfetto_read(struct reader *reader, struct batch *out, struct error *err) {
    struct perfetto_reader *r = (struct perfetto_reader *)reader;
    struct perfetto_decoder *d = &r->decoder;
    d->out = out;
    while (!r->has_ended) {
        decode_packets(r);
        if (batch_is_full(out))
            return true;
        r->has_ended = !packet_queue_advance(&d->queue, err);
        if (r->has_ended && d->queue.is_starved && !err->failed) {
            r->has_ended = false;
            batch_catch_up(out);
            return true;
        }
        r->next_packet = 0;
        d->annotation = d->queue.current.parser.annotations.at;
        if (r->has_ended)
            finish(d);
    }
    return !err->failed && perfetto_give_v8_samples(d, err);
}

static void perfetto_close(struct reader *reader) {
    struct perfetto_reader *r = (struct perfetto_reader *)reader;
    catalog_remove_keeper(r->decoder.catalog, &r->decoder);
    diagnostics_deinit(&r->decoder.kept_counts);
    perfetto_decoder_deinit(&r->decoder);
    free(r);
}

struct reader *perfetto_reader_open(const struct read_request *request, struct error *err) {
    (void)err;
    struct perfetto_reader *r = NEW(struct perfetto_reader);
    r->reader = (struct reader){perfetto_read, perfetto_close};
    perfetto_decoder_init(&r->decoder, request);
    request->catalog->sources.at[request->source].knows_threads = true;
    catalog_add_keeper(request->catalog, perfetto_keeper(&r->decoder));
    return &r->reader;
}
