#include "formats/perfetto/perfetto.h"

#include "formats/perfetto/reader.h"
#include "formats/perfetto/recognize.h"
#include "formats/perfetto/writer.h"

// One short packet may be the start of anything, such as an empty line of text.
static bool has_head(struct text head) {
    enum { LEAST_SIZE = 16 };
    return head.size >= LEAST_SIZE;
}

const struct format PERFETTO_FORMAT = {
    .name = "perfetto",
    .endings = (const char *const[]){".pftrace", ".perfetto-trace", ".perfetto", ".pb", NULL},
    .features = HOLDS_SITES | HOLDS_SCHEDULING | HOLDS_PROFILES | HOLDS_SPAN_STACKS | HOLDS_TRACKS |
                DRAWS_PARENTS | HAS_KEEPER,
    .has_head = has_head,
    .probe = starts_like_trace,
    .open_reader = perfetto_reader_open,
    .open_writer = perfetto_writer_open,
};
