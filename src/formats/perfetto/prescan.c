// A look through the rest of the input for what may come after the events that need it: track
// descriptors, clock snapshots and the kernel's release. Damage is left for the reader to report.
#include "formats/perfetto/decoder.h"

// The first descriptor of each uuid is kept until an event needs it, since applying it any sooner
// would change which thread a reused number means.
static void foresee_descriptor(struct perfetto_decoder *d, struct text message) {
    uint64_t uuid = pb_find(message, PB_VARINT(DESCRIPTOR_UUID), &d->is_malformed).value;
    if (!interned_find(&d->foreseen, IID_DESCRIPTORS, uuid))
        interned_put(&d->foreseen, IID_DESCRIPTORS, uuid, message);
}

static void prescan_packet(struct perfetto_decoder *d, struct packets *packets,
                           struct text packet) {
    bool is_malformed = false;
    uint32_t sequence = 0;
    struct pb_field field, content = {0};
    for (struct pb_in in = pb_over(packet, &is_malformed); pb_next(&in, &field);) {
        switch (field.tag) {
        case PB_VARINT(PACKET_SEQUENCE_ID):
            sequence = field.value;
            break;
        case PB_BYTES(PACKET_TRACK_DESCRIPTOR):
        case PB_BYTES(PACKET_CLOCK_SNAPSHOT):
        case PB_BYTES(PACKET_SYSTEM_INFO):
        case PB_BYTES(PACKET_ZLIB_PACKETS):
        case PB_BYTES(PACKET_ZSTD_PACKETS):
            content = field;
            break;
        }
    }
    if (is_malformed)
        return packets_reject(packets);
    switch (pb_number_of(content.tag)) {
    case PACKET_TRACK_DESCRIPTOR:
        return foresee_descriptor(d, content.bytes);
    case PACKET_CLOCK_SNAPSHOT:
        return perfetto_decode_snapshot(d, sequence, content.bytes, SNAPSHOT_FORESEEN);
    case PACKET_SYSTEM_INFO:
        return d->has_kernel ? (void)0 : perfetto_decode_system_info(d, content.bytes);
    case PACKET_ZLIB_PACKETS:
    case PACKET_ZSTD_PACKETS:
        return packets_unpack(packets, content);
    }
}

bool perfetto_prescan(struct perfetto_decoder *d) {
    if (d->has_prescanned)
        return false;
    d->has_prescanned = true;
    bool was_malformed = d->is_malformed;
    struct input twin;
    struct error err = {0};
    if (input_open_twin(&twin, d->request.input, &err)) {
        input_skip(&twin, packets_offset(&d->packets));
        SCOPED(packets_deinit) struct packets packets;
        packets_init(&packets, &twin, NULL);
        for (struct text packet; packets_next(&packets, &packet);)
            prescan_packet(d, &packets, packet);
    } else {
        packets_report(&d->packets, &DAMAGED_INPUT, "cannot look ahead: %s", err.message);
    }
    input_close_twin(&twin, d->request.input);
    d->is_malformed = was_malformed;
    return true;
}
