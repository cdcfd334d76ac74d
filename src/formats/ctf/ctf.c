#include "formats/ctf/ctf.h"

#include "formats/ctf/reader.h"
#include "formats/ctf/writer.h"

const struct format CTF_FORMAT = {
    .name = "ctf",
    .endings = (const char *const[]){".ctf", "/", NULL},
    .features = HOLDS_FLOW_EVENTS | HOLDS_SCHEDULING | IS_WRITTEN_IN_ORDER | HAS_KEEPER,
    .members = (const char *const[]){CTF_STREAM_NAME, CTF_METADATA_NAME, NULL},
    .open_reader = ctf_reader_open,
    .open_writer = ctf_writer_open,
};
