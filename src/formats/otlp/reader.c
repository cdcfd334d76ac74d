#include "formats/otlp/reader.h"

#include "formats/otlp/decoder.h"

enum { MOST_HELD_LIVE = 1 << 14 }; // spans, for an input that never pauses

struct otlp_reader {
    struct reader reader;
    struct otlp_decoder decoder;
    struct cutter *cutter;
    enum progress progress;
};

static bool holds_enough(const struct otlp_reader *r) {
    return r->decoder.layout.is_live && r->decoder.layout.added >= MOST_HELD_LIVE;
}

static bool otlp_read(struct reader *reader, struct batch *out, struct error *err) {
    enum { MOST_STEPS = 4096 }; // so that progress shows
    struct otlp_reader *r = (struct otlp_reader *)reader;
    struct span_layout *layout = &r->decoder.layout;
    r->decoder.out = out;
    if (!layout->is_being_taken && r->progress == IS_STARVED)
        r->progress = GOES_ON;
    for (size_t steps = 0; r->progress == GOES_ON && !holds_enough(r); steps++) {
        if (batch_is_full(out) || (steps > MOST_STEPS && !layout->is_live))
            return out->goes_on = true;
        r->progress = r->cutter->step(r->cutter);
    }
    if (r->decoder.failure.failed)
        return fail_as(err, &r->decoder.failure);
    if (layout->added && !span_layout_take(layout, out, err))
        return false;
    out->goes_on = r->progress != HAS_ENDED;
    if (r->progress == IS_STARVED && !layout->is_being_taken)
        batch_catch_up(out);
    return true;
}

static void otlp_close(struct reader *reader) {
    struct otlp_reader *r = (struct otlp_reader *)reader;
    r->cutter->close(r->cutter);
    otlp_decoder_deinit(&r->decoder);
    free(r);
}

static struct reader *open_with(const struct read_request *request,
                                __typeof__(json_cutter_open) *open_cutter) {
    struct otlp_reader *r = NEW(struct otlp_reader);
    r->reader = (struct reader){otlp_read, otlp_close};
    otlp_decoder_init(&r->decoder, request);
    r->cutter = open_cutter(request->input, &r->decoder);
    return &r->reader;
}

struct reader *otlp_protobuf_reader_open(const struct read_request *request, struct error *err) {
    (void)err;
    return open_with(request, protobuf_cutter_open);
}

struct reader *otlp_json_reader_open(const struct read_request *request, struct error *err) {
    (void)err;
    return open_with(request, json_cutter_open);
}
