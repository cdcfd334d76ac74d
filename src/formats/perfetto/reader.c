// The loop over packets, which hands each one's content to the part that decodes it.
#include "formats/perfetto/reader.h"

#include "formats/perfetto/decoder.h"
#include "formats/perfetto/packet_kinds.h"

static const struct diagnostic PACKETS_SKIPPED = {
    "perfetto_packets_without_state", SEVERITY_DATA_LOSS,
    "packets that cannot be read without earlier ones, which were lost"};

struct perfetto_reader {
    struct reader reader;
    struct perfetto_decoder decoder;
    bool has_ended;
};

// Beside a packet's own flags.
enum { FOLLOWS_LOSS = 1 << 2, HAS_OTHER_FIELDS = 1 << 3 };

// The fields of most packets.
struct packet {
    uint64_t timestamp;
    uint32_t sequence, flags, clock_id;
    bool has_timestamp;
    struct text track_event;
};

// False if it is malformed.
static ALWAYS_INLINE bool read_packet(struct text bytes, struct packet *packet) {
    struct pb_in in = {bytes.at, bytes.at + bytes.size};
    while (in.at < in.end) {
        uint64_t tag = pb_read_varint(&in);
        if (tag == PB_VARINT(PACKET_TIMESTAMP)) {
            packet->timestamp = pb_read_varint(&in);
            packet->has_timestamp = true;
        } else if (tag == PB_BYTES(PACKET_TRACK_EVENT)) {
            packet->track_event = pb_read_bytes(&in);
        } else if (tag == PB_VARINT(PACKET_SEQUENCE_ID)) {
            packet->sequence = pb_read_varint(&in);
        } else if (tag == PB_VARINT(PACKET_SEQUENCE_FLAGS)) {
            packet->flags |= pb_read_varint(&in) & (SEQUENCE_STATE_CLEARED | SEQUENCE_NEEDS_STATE);
        } else if (tag == PB_VARINT(PACKET_TRUSTED_UID) || tag == PB_VARINT(PACKET_TRUSTED_PID)) {
            pb_read_varint(&in);
        } else if (tag == PB_VARINT(PACKET_CLOCK_ID)) {
            packet->clock_id = pb_read_varint(&in);
        } else if (tag == PB_VARINT(PACKET_STATE_CLEARED)) {
            packet->flags |= pb_read_varint(&in) ? SEQUENCE_STATE_CLEARED : 0;
        } else if (tag == PB_VARINT(PACKET_PREVIOUS_DROPPED)) {
            packet->flags |= pb_read_varint(&in) ? FOLLOWS_LOSS : 0;
        } else {
            packet->flags |= HAS_OTHER_FIELDS;
            pb_skip(&in, tag);
        }
    }
    return in.at == in.end;
}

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
            is_snapshot = true;
        }
    }
    return is_snapshot;
}

static void decode_content(struct perfetto_decoder *d, struct pb_field field,
                           struct packet_time time) {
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
    case PB_BYTES(PACKET_SYSTEM_INFO):
        return perfetto_decode_system_info(d, field.bytes);
    case PB_BYTES(PACKET_PERF_SAMPLE):
        return perfetto_decode_perf_sample(d, field.bytes, time);
    case PB_BYTES(PACKET_STREAMING_PROFILE):
        return perfetto_decode_streaming_samples(d, field.bytes);
    case PB_BYTES(PACKET_PROFILE):
        return perfetto_decode_profile(d, field.bytes);
    case PB_BYTES(PACKET_MODULE_SYMBOLS):
        return perfetto_decode_module_symbols(d, field.bytes);
    case PB_BYTES(PACKET_FRAME_SYMBOLS):
        return perfetto_decode_frame_symbols(d, field.bytes);
    }
    const struct diagnostic *skipped = skipped_packet_field(field.tag);
    if (skipped)
        perfetto_count(d, skipped);
}

// Gives the field with compressed packets, if there is one.
static struct pb_field decode_contents(struct perfetto_decoder *d, struct text bytes,
                                       struct packet_time time) {
    struct pb_field field, compressed = {0};
    for (struct pb_in in = pb_over(bytes, &d->is_malformed); pb_next(&in, &field);) {
        if (is_compressed(field))
            compressed = field;
        else
            decode_content(d, field, time);
    }
    return compressed;
}

static ALWAYS_INLINE struct packet_time time_of(struct perfetto_decoder *d,
                                                const struct packet *packet) {
    uint32_t clock_id = packet->clock_id ? packet->clock_id : d->sequence->defaults.clock_id;
    if (clock_id && packet->has_timestamp)
        return perfetto_read_clock(d, clock_id, packet->timestamp);
    return (struct packet_time){(int64_t)packet->timestamp, 0, packet->has_timestamp};
}

static ALWAYS_INLINE void check_messages(struct perfetto_decoder *d) {
    if (likely(!d->is_malformed))
        return;
    packets_report(&d->packets, &DAMAGED_INPUT, "a message inside a packet is malformed");
    d->is_malformed = false;
}

static NOINLINE void decode_any_packet(struct perfetto_decoder *d, struct text bytes) {
    struct packet packet = {0};
    if (!read_packet(bytes, &packet))
        return packets_reject(&d->packets);
    if (packet.sequence != d->sequence->id)
        perfetto_enter_sequence(d, packet.sequence);
    if (packet.flags & FOLLOWS_LOSS)
        perfetto_lose_packets(d);
    if (packet.flags & SEQUENCE_STATE_CLEARED)
        perfetto_clear_sequence(d);
    d->sequence->is_seen = true;
    if (apply_state(d, bytes))
        packet.has_timestamp = false;
    struct pb_field compressed = {0};
    if (packet.flags & SEQUENCE_NEEDS_STATE && !d->sequence->is_whole) {
        perfetto_count(d, &PACKETS_SKIPPED);
    } else {
        struct packet_time time = time_of(d, &packet);
        compressed = decode_contents(d, bytes, time);
        if (packet.track_event.at)
            perfetto_decode_track_event(d, packet.track_event, time);
    }
    check_messages(d);
    if (compressed.tag)
        packets_unpack(&d->packets, compressed);
}

// Most packets are a track event and nothing else.
static ALWAYS_INLINE void decode_packet(struct perfetto_decoder *d, struct text bytes) {
    struct packet packet = {0};
    if (unlikely(!read_packet(bytes, &packet) || !packet.track_event.at))
        return decode_any_packet(d, bytes);
    if (unlikely(packet.sequence != d->sequence->id))
        perfetto_enter_sequence(d, packet.sequence);
    if (unlikely(packet.flags & ~(d->sequence->is_whole ? SEQUENCE_NEEDS_STATE : 0)))
        return decode_any_packet(d, bytes);
    d->sequence->is_seen = true;
    perfetto_decode_likely_plain_event(d, packet.track_event, time_of(d, &packet));
    check_messages(d);
}

static void finish(struct perfetto_decoder *d) {
    vec_each (sequence, &d->sequences) {
        d->sequence = *sequence;
        perfetto_end_dump(d);
    }
    check_messages(d);
    perfetto_attach_symbols(d);
}

static void hand_in_counts(struct perfetto_decoder *d) {
    vec_each (tally, &d->counts.tallies)
        diagnostics_count(&perfetto_catalog(d)->diagnostics, tally->diagnostic, tally->count);
    d->counts.tallies.count = 0;
}

static bool perfetto_read(struct reader *reader, struct batch *out, struct error *err) {
    (void)err;
    struct perfetto_reader *r = (struct perfetto_reader *)reader;
    struct perfetto_decoder *d = &r->decoder;
    d->out = out;
    if (!r->has_ended) {
        for (struct text packet; packets_next(&d->packets, &packet);) {
            decode_packet(d, packet);
            if (batch_is_full(out))
                return true;
        }
        r->has_ended = true;
        finish(d);
    }
    perfetto_release_held(d);
    hand_in_counts(d);
    return true;
}

static void perfetto_close(struct reader *reader) {
    struct perfetto_reader *r = (struct perfetto_reader *)reader;
    perfetto_decoder_deinit(&r->decoder);
    free(r);
}

struct reader *perfetto_reader_open(const struct read_request *request, struct error *err) {
    (void)err;
    struct perfetto_reader *r = NEW(struct perfetto_reader);
    r->reader = (struct reader){perfetto_read, perfetto_close};
    perfetto_decoder_init(&r->decoder, request);
    return &r->reader;
}
