#include "formats/perfetto/perfetto.h"

#include "formats/perfetto/reader.h"
#include "formats/perfetto/recognize.h"
#include "formats/perfetto/writer.h"

const struct format PERFETTO_FORMAT = {
    .name = "perfetto",
    .endings = (const char *const[]){".pftrace", ".perfetto-trace", ".perfetto", ".pb", NULL},
    .features = HOLDS_SITES | HOLDS_SCHEDULING | HOLDS_PROFILES | HOLDS_TRACKS | DRAWS_PARENTS,
    .probe = starts_like_trace,
    .open_reader = perfetto_reader_open,
    .open_writer = perfetto_writer_open,
};
