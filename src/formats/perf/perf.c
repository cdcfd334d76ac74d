#include "formats/perf/perf.h"

#include "base/cursor.h"
#include "formats/perf/layout.h"
#include "formats/perf/reader.h"

static bool probe(struct text head) {
    return text_starts_with(head, PERF_MAGIC) || text_starts_with(head, PERF_SWAPPED_MAGIC);
}

static bool has_head(struct text head) {
    return head.size >= PERF_PIPE_HEADER_SIZE;
}

// A file's header is written last, and points to its end. A pipe's is only a size.
static bool changes_in_place(struct text head) {
    uint64_t size = has_head(head) ? load_le64(head.at + strlen(PERF_MAGIC)) : 0;
    return size != PERF_PIPE_HEADER_SIZE && __builtin_bswap64(size) != PERF_PIPE_HEADER_SIZE;
}

const struct format PERF_FORMAT = {
    .name = "perf",
    .endings = (const char *const[]){NULL},
    .features = IS_READ_IN_ORDER | HAS_KEEPER | HAS_MAGIC,
    .head_name = "data",
    .probe = probe,
    .has_head = has_head,
    .changes_in_place = changes_in_place,
    .open_reader = perf_reader_open,
};
