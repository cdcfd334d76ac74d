#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/cut_off.h"
#include "formats/perf/decoder.h"

#define UNPACK_STEP (128 * KIB)
#define MAX_APPENDIX (256 * MIB)

void perf_damage(struct perf_decoder *d, uint64_t offset, const char *format, ...) {
    uint32_t file = d->further.current;
    const char *name = file ? d->request.further->at[file - 1] : d->further.head_name;
    va_list args;
    va_start(args, format);
    diagnostics_damage_at(&d->catalog->diagnostics, name, offset, format, args);
    va_end(args);
}

// Reads the header at the start of `bytes`. The record may be longer than they are.
static bool read_header(const struct perf_decoder *d, struct text bytes,
                        struct perf_record *record) {
    struct perf_cursor c = perf_cursor_over(d, bytes);
    record->type = perf_u32(&c);
    record->misc = perf_u16(&c);
    record->bytes = (struct text){bytes.at, perf_u16(&c)};
    return record->type && record->type < PERF_RECORD_TYPES &&
           record->bytes.size >= PERF_RECORD_HEADER_SIZE;
}

// Records in the file.

// At least `size` bytes, or all that is left of the data, or all that has come.
static struct text fill(struct perf_decoder *d, size_t size) {
    struct input *in = d->request.input;
    if (unlikely(input_window(in).size < size) &&
        !(d->records.is_starved = !input_is_ready(in, size)))
        input_fill(in, size);
    uint64_t left = d->records.end - MIN(input_offset(in), d->records.end);
    return (struct text){input_window(in).at, MIN(input_window(in).size, left)};
}

// Whether several records follow each other from here, or fewer up to the end of the data.
static bool is_at_records(struct perf_decoder *d) {
    enum { CONVINCING = 4 };
    struct text bytes = fill(d, CONVINCING * UINT16_MAX);
    bool may_go_on = d->records.is_starved;
    struct perf_record record;
    int found = 0;
    for (; found < CONVINCING && bytes.size >= PERF_RECORD_HEADER_SIZE; found++) {
        if (!read_header(d, bytes, &record))
            return d->records.is_starved = false;
        if (record.bytes.size > bytes.size)
            return false;
        bytes = text_skip(bytes, record.bytes.size);
    }
    d->records.is_starved = may_go_on && found < CONVINCING;
    return found == CONVINCING || (!bytes.size && !may_go_on);
}

// False if it has not come yet.
static NOINLINE bool find_next_record(struct perf_decoder *d) {
    struct input *in = d->request.input;
    uint64_t start = d->records.skipped_from - 1;
    for (;; input_consume(in, 1)) {
        // A large step at a time, since filling moves the window.
        if (input_window(in).size < MIB / 2 && !input_is_live(in))
            input_fill(in, MIB);
        if (is_at_records(d))
            break;
        if (d->records.is_starved)
            return false;
    }
    d->records.skipped_from = 0;
    d->has_lost = d->has_skipped = true;
    perf_damage(d, start, "there is no record here; %" PRIu64 " bytes are skipped",
                input_offset(in) - start);
    return true;
}

static NOINLINE bool end_data(struct perf_decoder *d, size_t left) {
    struct input *in = d->request.input;
    if (d->records.is_starved || input_is_cut_off(in))
        return false;
    if (left)
        perf_damage(d, input_offset(in), "the data ends inside a record");
    else if (d->records.end != UINT64_MAX && input_offset(in) < d->records.end)
        perf_damage(d, input_offset(in), "the file ends before its data does, at byte %" PRIu64,
                    d->records.end);
    else if (d->records.unpacked_used < d->records.unpacked.count)
        perf_damage(d, d->records.packed_offset, "the compressed data ends inside a record");
    return false;
}

static void pass_last_record(struct perf_decoder *d) {
    input_consume(d->request.input, d->records.taken);
    d->records.taken = 0;
}

// Two kinds of record are followed by bytes that their size leaves out.
static NOINLINE void await_appendix(struct perf_decoder *d, const struct perf_record *record) {
    struct perf_cursor c = perf_body(d, record);
    uint64_t size = record->type == PERF_RECORD_TRACING_DATA ? perf_u32(&c)
                    : record->type == PERF_RECORD_AUXTRACE   ? perf_u64(&c)
                                                             : 0;
    fill(d, record->bytes.size + MIN(size, MAX_APPENDIX));
}

static bool next_stored(struct perf_decoder *d, struct perf_record *record) {
    pass_last_record(d);
    d->records.is_starved = false;
    for (;;) {
        if (unlikely(d->records.skipped_from) && !find_next_record(d))
            return false;
        struct text bytes = fill(d, PERF_RECORD_HEADER_SIZE);
        if (unlikely(bytes.size < PERF_RECORD_HEADER_SIZE))
            return end_data(d, bytes.size);
        if (likely(read_header(d, bytes, record)))
            break;
        input_consume(d->request.input, 1);
        d->records.skipped_from = input_offset(d->request.input);
    }
    struct text bytes = fill(d, record->bytes.size);
    if (unlikely(bytes.size < record->bytes.size))
        return end_data(d, bytes.size);
    record->bytes.at = bytes.at;
    if (unlikely(record->type >= PERF_RECORD_ATTR) && input_is_live(d->request.input)) {
        await_appendix(d, record);
        record->bytes.at = input_window(d->request.input).at;
        if (d->records.is_starved)
            return false;
    }
    record->offset = input_offset(d->request.input);
    d->records.taken = record->bytes.size;
    return true;
}

struct text perf_take_appendix(struct perf_decoder *d, uint64_t size) {
    pass_last_record(d);
    struct text bytes = fill(d, MIN(size, MAX_APPENDIX));
    bytes.size = d->records.taken = MIN(bytes.size, size);
    return bytes;
}

void perf_skip_appendix(struct perf_decoder *d, uint64_t size) {
    pass_last_record(d);
    if (!input_skip(d->request.input, size) && d->records.end == UINT64_MAX)
        end_data(d, size);
}

// Compressed records, which are all pieces of one zstd stream that is never ended.

static void take_piece(struct perf_decoder *d, const struct perf_record *record) {
    struct perf_records *r = &d->records;
    struct perf_cursor c = perf_body(d, record);
    struct text piece =
        record->type == PERF_RECORD_COMPRESSED2 ? perf_take(&c, perf_u64(&c)) : perf_take_rest(&c);
    if (c.bytes.overrun)
        perf_damage(d, record->offset, "the compressed data is longer than its record");
    if (!r->zstd) {
        r->zstd = decoder_open(COMPRESSION_ZSTD);
        perf_source(d)->compression = compression_name(COMPRESSION_ZSTD);
    }
    r->packed.count = r->packed_used = 0;
    r->packed_offset = record->offset;
    buffer_add_text(&r->packed, piece);
}

// What follows depends on what is lost, so this is the last of the compressed data to be read.
static bool abandon_pieces(struct perf_decoder *d, const char *cause) {
    struct perf_records *r = &d->records;
    perf_damage(d, r->packed_offset, "the compressed records from here on are lost: %s", cause);
    r->unpacked_used = r->unpacked.count;
    r->is_broken = true;
    return false;
}

static bool unpack_more(struct perf_decoder *d) {
    struct perf_records *r = &d->records;
    struct text kept = text_skip(buffer_text(&r->unpacked), r->unpacked_used);
    char *room = buffer_room(&r->unpacked, UNPACK_STEP + sizeof(uint64_t)) - r->unpacked.count;
    r->unpacked.count = kept.size;
    memmove(room, room + r->unpacked_used, kept.size);
    r->unpacked_used = 0;
    struct codec_flow flow = {text_skip(buffer_text(&r->packed), r->packed_used), room + kept.size,
                              UNPACK_STEP};
    size_t unused = flow.in.size;
    const char *damage = decoder_step(r->zstd, &flow);
    r->packed_used += unused - flow.in.size;
    r->unpacked.count += UNPACK_STEP - flow.room;
    if (flow.room < UNPACK_STEP)
        return true; // any damage comes up again
    return damage ? abandon_pieces(d, damage) : flow.in.size < unused;
}

static bool next_unpacked(struct perf_decoder *d, struct perf_record *record) {
    struct perf_records *r = &d->records;
    do {
        struct text bytes = text_skip(buffer_text(&r->unpacked), r->unpacked_used);
        if (bytes.size < PERF_RECORD_HEADER_SIZE)
            continue;
        if (!read_header(d, bytes, record))
            return abandon_pieces(d, "there is no record in them");
        if (record->bytes.size <= bytes.size) {
            record->offset = r->packed_offset;
            r->unpacked_used += record->bytes.size;
            return true;
        }
    } while (unpack_more(d));
    return false;
}

static bool next_in_file(struct perf_decoder *d, struct perf_record *record) {
    while (!(d->records.zstd && !d->records.is_broken && next_unpacked(d, record))) {
        if (!next_stored(d, record))
            return false;
        if (record->type != PERF_RECORD_COMPRESSED && record->type != PERF_RECORD_COMPRESSED2)
            break;
        take_piece(d, record);
    }
    return true;
}

// Further files, each with a zstd stream of its own.

static NOINLINE bool open_further(struct perf_decoder *d) {
    struct perf_further_files *further = &d->further;
    struct diagnostics *diagnostics = &d->catalog->diagnostics;
    if (further->input.problem.failed)
        diagnostics_report(diagnostics, &DAMAGED_INPUT, "%s: %s", further->input.name,
                           further->input.problem.message);
    while (further->opened < perf_further_count(d)) {
        struct unpacked_archive *archive = d->request.input->archive;
        perf_records_deinit(d);
        d->records = (struct perf_records){.end = UINT64_MAX};
        d->request.input = &further->input;
        further->input = (struct input){.archive = archive};
        further->current = ++further->opened;
        struct error err = {0};
        if (input_open(&further->input, d->request.further->at[further->opened - 1], &err))
            return true;
        diagnostics_report(diagnostics, &DAMAGED_INPUT, "%s", err.message);
    }
    return false;
}

bool perf_next_record(struct perf_decoder *d, struct perf_record *record) {
    while (!next_in_file(d, record))
        if (!open_further(d))
            return false;
    return true;
}

void perf_records_deinit(struct perf_decoder *d) {
    codec_close(d->records.zstd);
    buffer_deinit(&d->records.packed);
    buffer_deinit(&d->records.unpacked);
    input_deinit(&d->further.input);
}
