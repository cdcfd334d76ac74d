// Looks ahead for what may come after the events that need it: track descriptors, pid namespaces,
// descriptions of messages, what ties clocks together, and the kernel's release. Damage is left for
// the reader to report.
#include "formats/perfetto/decoder.h"

// A field about clocks, or a system's description. It takes effect early only if an event lacks
// one, so that times do not depend on how far a descriptor had to be looked for.
struct later_field {
    uint64_t offset; // of its packet in the input
    uint64_t sequence, tag;
};

// The first descriptor of each uuid is kept until an event needs it, since applying it any sooner
// would change which thread a reused number means.
static void note_descriptor(struct machine *machine, struct text message, struct text packet) {
    uint64_t uuid = pb_find(message, PB_VARINT(DESCRIPTOR_UUID), &(bool){false}).value;
    if (!interned_find(&machine->foreseen, IID_DESCRIPTORS, uuid))
        interned_put(&machine->foreseen, IID_DESCRIPTORS, uuid, message)->meta =
            packet_number(packet, PACKET_TRUSTED_PID);
}

static void note_packet(void *decoder, const struct parser *parser,
                        const struct parsed_packet *packet) {
    struct perfetto_decoder *d = decoder;
    struct text bytes = parsed_bytes(parser, packet);
    uint64_t sequence = sequence_id_of(parser, packet);
    struct machine *machine = perfetto_machine(d, machine_of_sequence(sequence));
    struct pb_field field;
    for (struct pb_in in = pb_over(bytes, &(bool){false}); pb_next(&in, &field);) {
        switch (field.tag) {
        case PB_BYTES(PACKET_TRACK_DESCRIPTOR):
            note_descriptor(machine, field.bytes, bytes);
            break;
        case PB_BYTES(PACKET_PROCESS_TREE):
            perfetto_note_namespaces(machine, field.bytes, true);
            break;
        case PB_BYTES(PACKET_EXTENSIONS):
            perfetto_decode_extensions(d, field.bytes, &(bool){false});
            break;
        case PB_BYTES(PACKET_FTRACE_EVENTS):
            perfetto_describe_kernel_events(d, machine->id, field.bytes, true);
            break;
        case PB_BYTES(PACKET_CLOCK_SNAPSHOT):
        case PB_BYTES(PACKET_REMOTE_CLOCK_SYNC):
        case PB_BYTES(PACKET_SYSTEM_INFO):
            interned_put(&d->foreseen, IID_LATER_FIELDS, d->later_fields.count, field.bytes);
            *vec_add(&d->later_fields) =
                (struct later_field){parsed_offset(parser, packet), sequence, field.tag};
        }
    }
}

bool perfetto_look_further(struct perfetto_decoder *d) {
    return d->packet && packet_queue_look_further(&d->queue, d->packet, note_packet, d);
}

const struct interned *perfetto_later_descriptor(struct perfetto_decoder *d, uint64_t uuid) {
    const struct interned *entry;
    do
        entry = interned_find(&d->machine->foreseen, IID_DESCRIPTORS, uuid);
    while (!entry && perfetto_look_further(d));
    return entry;
}

static void apply_early(struct perfetto_decoder *d, const struct later_field *later,
                        struct text message) {
    perfetto_enter_machine(d, perfetto_machine(d, machine_of_sequence(later->sequence)));
    if (later->tag == PB_BYTES(PACKET_SYSTEM_INFO)) {
        if (!d->machine->has_kernel)
            perfetto_decode_system_info(d, message);
    } else if (later->offset < parsed_offset(&d->queue.current.parser, d->packet)) {
        return;
    } else if (later->tag == PB_BYTES(PACKET_CLOCK_SNAPSHOT)) {
        perfetto_decode_snapshot(d, later->sequence, message, SNAPSHOT_FORESEEN);
    } else {
        clocks_add_remote_sync(&d->clocks, d->machine->id, message, &d->is_malformed);
    }
}

bool perfetto_prescan(struct perfetto_decoder *d) {
    if (d->has_prescanned || !d->packet)
        return false;
    d->has_prescanned = true;
    while (perfetto_look_further(d)) {
    }
    bool was_malformed = d->is_malformed;
    for (size_t i = 0; i < d->later_fields.count; i++)
        apply_early(d, &d->later_fields.at[i],
                    interned_bytes(&d->foreseen, interned_find(&d->foreseen, IID_LATER_FIELDS, i)));
    perfetto_enter_machine(d, d->sequence->machine);
    d->is_malformed = was_malformed;
    return true;
}
