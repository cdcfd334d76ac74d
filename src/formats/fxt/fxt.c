#include "formats/fxt/fxt.h"

#include "base/cursor.h"
#include "formats/fxt/reader.h"
#include "formats/fxt/writer.h"
#include "formats/perfetto/perfetto.h"
#include "wire/fxt.h"

static bool probe(struct text head) {
    return head.size >= FXT_WORD && load_le64(head.at) == FXT_MAGIC;
}

const struct format FXT_FORMAT = {
    .name = "fxt",
    .endings = (const char *const[]){".fxt", ".ftf", NULL},
    .features = HOLDS_IDS | HOLDS_SITES | HOLDS_FLOW_EVENTS | HOLDS_SCHEDULING | HOLDS_PROFILES |
                HOLDS_BLOBS | HOLDS_CMDLINES,
    .embeds = &PERFETTO_FORMAT,
    .embedded_in = "Perfetto blobs",
    .probe = probe,
    .open_reader = fxt_reader_open,
    .open_writer = fxt_writer_open,
};
