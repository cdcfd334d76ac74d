// V8's profiles, in legacy events of phase P whose one annotation is JSON text.
#include "formats/perfetto/track_event.h"
#include "formats/v8_profiles.h"

struct v8_samples {
    struct v8_profiles profiles;
    struct json_scanner scanner;
    struct buffer text;
};

// NULL if there is none.
static const struct json_value *read_data(struct perfetto_decoder *d, struct text annotations) {
    struct v8_samples *v8 = d->v8;
    struct text annotation =
        pb_find(annotations, PB_BYTES(TRACK_EVENT_ANNOTATIONS), &d->is_malformed).bytes;
    v8->text.count = 0;
    buffer_add_text(&v8->text,
                    pb_find(annotation, PB_BYTES(ANNOTATION_JSON), &d->is_malformed).bytes);
    json_pad(&v8->text);
    json_scan(&v8->scanner, buffer_text(&v8->text));
    json_forget(&v8->scanner);
    json_tree(&v8->scanner, json_skip_space(v8->scanner.start));
    return v8->scanner.failed_at ? NULL : v8->scanner.values.at;
}

void perfetto_decode_v8_event(struct perfetto_decoder *d, const struct track_event *event,
                              uint32_t name, uint32_t thread, uint64_t id) {
    struct v8_event own = {catalog_text(d->catalog, name), d->catalog->threads.at[thread].process,
                           thread, id, event->ts};
    if (!d->v8) {
        d->v8 = NEW(struct v8_samples);
        v8_profiles_init(&d->v8->profiles, d->catalog, d->request.following);
    }
    own.data = read_data(d, event->annotations);
    int64_t start;
    const struct json_value *given = json_member_of(own.data, "startTime");
    if (given && json_nanoseconds(given->text, &start))
        own.clock_offset =
            subtract_clamped(perfetto_implied_time(d, PB_CLOCK_MONOTONIC, start), start);
    d->is_malformed |= v8_take_event(&d->v8->profiles, &own, d->out) != NULL;
}

bool perfetto_give_v8_samples(struct perfetto_decoder *d, struct error *err) {
    return !d->v8 || v8_give_samples(&d->v8->profiles, d->out, err);
}

void v8_samples_free(struct v8_samples *v8) {
    if (!v8)
        return;
    v8_profiles_deinit(&v8->profiles);
    json_scanner_deinit(&v8->scanner);
    buffer_deinit(&v8->text);
    free(v8);
}
