// Packets that weft does not model. They are passed on with their fields as arguments: as instants
// on a track of their own, or if they have no time, as blobs.
#include <inttypes.h>

#include "formats/perfetto/packet_kinds.h"
#include "formats/perfetto/track_event.h"
#include "formats/perfetto/typed_args.h"

static uint32_t name_of(struct perfetto_decoder *d, const struct schema_field *described,
                        uint64_t number) {
    d->scratch.count = 0;
    if (described)
        buffer_add_text(&d->scratch, described->name);
    else if (packet_kind_name(number))
        buffer_add_string(&d->scratch, packet_kind_name(number));
    else
        buffer_printf(&d->scratch, "packet_%" PRIu64, number);
    return catalog_name(d->catalog, buffer_text(&d->scratch));
}

void perfetto_pass_on(struct perfetto_decoder *d, struct pb_field field, struct packet_time time) {
    uint64_t number = pb_number_of(field.tag);
    const struct schema_field *described =
        perfetto_described_field(d, perfetto_type(d, "TracePacket"), number);
    struct event_class class = {name_of(d, described, number)};
    int64_t ts = time.ns;
    bool is_timed = time.is_set && (!time.clock || perfetto_try_to_convert(d, time.clock, &ts));
    bool is_message = pb_is_message(field.bytes);
    struct event *event = batch_start(d->out, is_timed ? EVENT_INSTANT : EVENT_BLOB, ts);
    event->class = catalog_class(d->catalog, class);
    if (is_timed) {
        struct track track = {TRACK_SPANS, catalog_intern(d->catalog, text_of("Other packets"))};
        event->track = perfetto_shared_track(d, USE_OTHER_EVENTS, 0, track);
    } else {
        event->flags = EVENT_TIMELESS;
        event->ts = 0;
        batch_add_text(d->out, FIELD_DATA, field.bytes);
    }
    if (d->request.skip_args)
        return;
    if (is_message)
        perfetto_add_message(d, described ? described->type : NULL, field.bytes, 0, 0);
    else if (is_timed)
        perfetto_add_text(d, (struct arg_key){catalog_intern(d->catalog, text_of("data"))},
                          TYPE_BYTES, field.bytes);
}
