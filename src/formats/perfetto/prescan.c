// Looks ahead for what may come after the events that need it: track descriptors, clock snapshots
// and the kernel's release. Damage is left for the reader to report.
#include "formats/perfetto/decoder.h"

// A snapshot or a system's description. It takes effect early only if an event lacks one, so that
// times do not depend on how far a descriptor had to be looked for.
struct later_field {
    uint64_t offset; // of its packet in the input
    uint32_t sequence;
    bool is_snapshot;
};

// The first descriptor of each uuid is kept until an event needs it, since applying it any sooner
// would change which thread a reused number means.
static void note_descriptor(struct perfetto_decoder *d, struct text message) {
    uint64_t uuid = pb_find(message, PB_VARINT(DESCRIPTOR_UUID), &(bool){false}).value;
    if (!interned_find(&d->foreseen, IID_DESCRIPTORS, uuid))
        interned_put(&d->foreseen, IID_DESCRIPTORS, uuid, message);
}

static void note_packet(void *decoder, const struct parser *parser,
                        const struct parsed_packet *packet) {
    struct perfetto_decoder *d = decoder;
    struct pb_field field;
    for (struct pb_in in = pb_over(parsed_bytes(parser, packet), &(bool){false});
         pb_next(&in, &field);) {
        bool is_snapshot = field.tag == PB_BYTES(PACKET_CLOCK_SNAPSHOT);
        if (field.tag == PB_BYTES(PACKET_TRACK_DESCRIPTOR)) {
            note_descriptor(d, field.bytes);
        } else if (is_snapshot || field.tag == PB_BYTES(PACKET_SYSTEM_INFO)) {
            interned_put(&d->foreseen, IID_LATER_FIELDS, d->later_fields.count, field.bytes);
            *vec_add(&d->later_fields) =
                (struct later_field){parsed_offset(parser, packet), packet->sequence, is_snapshot};
        }
    }
}

static bool look_further(struct perfetto_decoder *d) {
    return d->packet && packet_queue_look_further(&d->queue, d->packet, note_packet, d);
}

struct text perfetto_later_descriptor(struct perfetto_decoder *d, uint64_t uuid) {
    do {
        const struct interned *entry = interned_find(&d->foreseen, IID_DESCRIPTORS, uuid);
        if (entry)
            return interned_bytes(&d->foreseen, entry);
    } while (look_further(d));
    return (struct text){0};
}

bool perfetto_prescan(struct perfetto_decoder *d) {
    if (d->has_prescanned || !d->packet)
        return false;
    d->has_prescanned = true;
    while (look_further(d)) {
    }
    bool was_malformed = d->is_malformed;
    uint64_t now = parsed_offset(&d->queue.current.parser, d->packet);
    for (size_t i = 0; i < d->later_fields.count; i++) {
        const struct later_field *later = &d->later_fields.at[i];
        struct text message =
            interned_bytes(&d->foreseen, interned_find(&d->foreseen, IID_LATER_FIELDS, i));
        if (later->offset >= now && later->is_snapshot)
            perfetto_decode_snapshot(d, later->sequence, message, SNAPSHOT_FORESEEN);
        else if (!later->is_snapshot && !d->has_kernel)
            perfetto_decode_system_info(d, message);
    }
    d->is_malformed = was_malformed;
    return true;
}
