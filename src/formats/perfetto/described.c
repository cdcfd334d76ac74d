// The descriptions that a trace brings for its own messages.
#include <stdio.h>

#include "base/codec.h"
#include "formats/perfetto/typed_args.h"

#define MAX_UNPACKED_SET (64 * MIB)
enum { FIRST_EXTENSION = 1000 };

static const struct diagnostic TOO_MANY = {
    "perfetto_descriptions_dropped", SEVERITY_DATA_LOSS,
    "descriptions of messages past the first 64 MiB, whose fields go by their numbers"};

struct schema *perfetto_schema(struct perfetto_decoder *d) {
    if (likely(d->track_event_type))
        return &d->schema;
    schema_add_builtin(&d->schema);
    schema_add_set(&d->schema, d->request.descriptor_sets, &(bool){false});
    d->track_event_type = schema_type_named(&d->schema, text_of(PERFETTO_PACKAGE "TrackEvent"));
    return &d->schema;
}

const struct schema_type *perfetto_type(struct perfetto_decoder *d, const char *name) {
    enum { MAX_NAME_SIZE = 64 };
    char full[MAX_NAME_SIZE];
    snprintf(full, sizeof full, PERFETTO_PACKAGE "%s", name);
    return schema_type_named(perfetto_schema(d), text_of(full));
}

bool perfetto_may_describe(struct perfetto_decoder *d) {
    bool is_full = schema_is_full(perfetto_schema(d));
    diagnostics_count(&d->catalog->diagnostics, &TOO_MANY, is_full);
    return !is_full;
}

struct schema_field *perfetto_described_field(struct perfetto_decoder *d,
                                              const struct schema_type *type, uint64_t number) {
    struct schema_field *field;
    do
        field = schema_find(&d->schema, type, number);
    while (unlikely(!field) && type && (number >= FIRST_EXTENSION || !type->fields.count) &&
           perfetto_look_further(d));
    return field;
}

static bool unpack(struct text packed, struct buffer *plain) {
    enum { STEP = 64 * KIB };
    struct codec *codec = decoder_open(COMPRESSION_GZIP);
    struct codec_flow flow = {packed};
    bool is_sound = true;
    while (is_sound && flow.room == 0) {
        flow.out = buffer_room(plain, flow.room = STEP);
        for (size_t left = SIZE_MAX; is_sound && flow.room && flow.in.size + flow.room < left;) {
            left = flow.in.size + flow.room;
            is_sound = !decoder_step(codec, &flow);
        }
        plain->count += STEP - flow.room;
        is_sound &= plain->count <= MAX_UNPACKED_SET;
    }
    is_sound &= decoder_at_boundary(codec);
    codec_close(codec);
    memset(buffer_room(plain, PB_PADDING), 0, PB_PADDING);
    return is_sound;
}

void perfetto_decode_extensions(struct perfetto_decoder *d, struct text message,
                                bool *is_malformed) {
    struct pb_field fields[EXTENSION_GZIP_SET + 1];
    pb_index(message, fields, COUNT_OF(fields), is_malformed);
    SCOPED(buffer_deinit) struct buffer plain = {0};
    if (fields[EXTENSION_GZIP_SET].bytes.size)
        *is_malformed |= !unpack(fields[EXTENSION_GZIP_SET].bytes, &plain);
    schema_add_set(perfetto_schema(d),
                   plain.count ? buffer_text(&plain) : fields[EXTENSION_SET].bytes, is_malformed);
    perfetto_may_describe(d);
}
