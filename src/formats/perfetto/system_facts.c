// What a SystemInfo says of the machine, as its source's facts, by trace_processor's names.
#include <inttypes.h>

#include "formats/perfetto/decoder.h"

struct fact_field {
    uint64_t tag;
    const char *name;
};

// clang-format off
static const struct fact_field OF_UTSNAME[] = {
    {PB_BYTES(1), "system_name"},
    {PB_BYTES(2), "system_version"},
    {PB_BYTES(3), "system_release"},
    {PB_BYTES(4), "system_machine"},
    {0},
}, OF_SYSTEM[] = {
    {PB_BYTES(2),   "android_build_fingerprint"},
    {PB_BYTES(4),   "tracing_service_version"},
    {PB_VARINT(5),  "android_sdk_version"},
    {PB_VARINT(7),  "timezone_off_mins"},
    {PB_BYTES(9),   "android_soc_model"},
    {PB_BYTES(14),  "android_device_manufacturer"},
    {PB_VARINT(16), "system_ram_bytes"},
    {0},
};
// clang-format on

// The first stands, so that a long trace adds no more.
static void add_fact(struct perfetto_decoder *d, const char *name, struct text value) {
    uint32_t key = catalog_intern(d->catalog, text_of(name));
    vec_each (fact, &d->catalog->facts)
        if (fact->source == d->request.source && fact->key == key)
            return;
    catalog_add(&d->catalog->facts, d->request.source, key, catalog_intern(d->catalog, value));
}

static void take_fields(struct perfetto_decoder *d, struct text message,
                        const struct fact_field *fields) {
    for (; fields->name; fields++) {
        struct pb_field field = pb_find(message, fields->tag, &d->is_malformed);
        SCOPED(free_string) char *number = format_string("%" PRId64, (int64_t)field.value);
        if (field.tag)
            add_fact(d, fields->name,
                     pb_type_of(field.tag) == WIRE_BYTES ? field.bytes : text_of(number));
    }
}

void perfetto_take_facts(struct perfetto_decoder *d, struct text info) {
    take_fields(d, pb_find(info, PB_BYTES(SYSTEM_UTSNAME), &d->is_malformed).bytes, OF_UTSNAME);
    take_fields(d, info, OF_SYSTEM);
}
