#include "formats/fxt/fxt.h"

#include "base/cursor.h"
#include "formats/fxt/chunks.h"
#include "formats/fxt/decoder.h"
#include "formats/fxt/reader.h"
#include "formats/fxt/writer.h"
#include "formats/perfetto/perfetto.h"
#include "wire/fxt.h"

static bool probe(struct text head) {
    return head.size >= FXT_WORD && load_le64(head.at) == FXT_MAGIC;
}

// Zeroed unless libweft wrote the file.
static struct meta_file recorders_header(struct text head) {
    struct text first = text_skip(head, FXT_WORD);
    struct meta_file header;
    meta_load(&header, sizeof header, first);
    return meta_tag_of(first) == META_FILE && chunks_are_laid_out(&header) ? header
                                                                           : (struct meta_file){0};
}

static bool changes_in_place(struct text head) {
    return recorders_header(head).head;
}

static uint64_t run_of(struct text head) {
    return recorders_header(head).boottime;
}

// The first record tells a recording.
static bool has_head(struct text head) {
    struct text first = text_skip(head, FXT_WORD);
    return first.size >= FXT_WORD && fxt_record_size(load_le64(first.at)) * FXT_WORD <= first.size;
}

const struct format FXT_FORMAT = {
    .name = "fxt",
    .endings = (const char *const[]){".fxt", ".ftf", NULL},
    .features = HOLDS_IDS | HOLDS_SITES | HOLDS_FLOW_EVENTS | HOLDS_SCHEDULING | HOLDS_PROFILES |
                HOLDS_BLOBS | HOLDS_CMDLINES | HAS_KEEPER | HAS_MAGIC,
    .embeds = &PERFETTO_FORMAT,
    .embedded_in = "Perfetto blobs",
    .probe = probe,
    .changes_in_place = changes_in_place,
    .run_of = run_of,
    .has_head = has_head,
    .open_reader = fxt_reader_open,
    .open_writer = fxt_writer_open,
};
