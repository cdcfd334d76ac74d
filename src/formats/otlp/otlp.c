#include "formats/otlp/otlp.h"

#include "formats/otlp/parts.h"
#include "formats/otlp/reader.h"
#include "formats/otlp/writer.h"

enum {
    FEATURES =
        HOLDS_IDS | HOLDS_SITES | HOLDS_TRACKS | HOLDS_RESOURCES | IS_WRITTEN_IN_ORDER | HAS_KEEPER
};

const struct format OTLP_FORMAT = {
    .name = "otlp",
    .endings = (const char *const[]){".otlp", ".otlp.pb", ".otlp.pb.gz", NULL},
    .features = FEATURES,
    .probe = starts_like_otlp_protobuf,
    .open_reader = otlp_protobuf_reader_open,
    .open_writer = otlp_protobuf_writer_open,
};

const struct format OTLP_JSON_FORMAT = {
    .name = "otlp-json",
    .endings = (const char *const[]){".otlp.json", NULL},
    .features = FEATURES,
    .probe = starts_like_otlp_json,
    .open_reader = otlp_json_reader_open,
    .open_writer = otlp_json_writer_open,
};
