#include "formats/perf/perf.h"

#include "formats/perf/layout.h"
#include "formats/perf/reader.h"

static bool probe(struct text head) {
    return text_starts_with(head, PERF_MAGIC) || text_starts_with(head, PERF_SWAPPED_MAGIC);
}

const struct format PERF_FORMAT = {
    .name = "perf",
    .endings = (const char *const[]){NULL},
    .features = IS_READ_IN_ORDER,
    .head_name = "data",
    .probe = probe,
    .open_reader = perf_reader_open,
};
