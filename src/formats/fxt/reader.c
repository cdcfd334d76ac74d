#include "formats/fxt/reader.h"

#include <inttypes.h>

#include "formats/fxt/chunks.h"
#include "formats/fxt/ring.h"

#define MAX_RECORD_SIZE (64 * MIB) // only a large blob can be larger
#define MAX_CHUNK_SIZE (64 * MIB)

static const struct diagnostic HUGE_BLOBS = {"fxt_huge_records", SEVERITY_DATA_LOSS,
                                             "records of more than 64 MiB, which are skipped"};

struct fxt_reader {
    struct reader reader;
    struct fxt_decoder decoder;
    struct input *in;
    bool ended;
    uint64_t records_end; // where a recording's chunks start, and records in order stop

    struct chunks chunks;
    bool found_chunks;
    size_t next_chunk;
    struct text chunk_rest;
    uint64_t chunk_rest_offset;
};

static void report_cut(struct fxt_decoder *d, uint64_t size, uint64_t have) {
    fxt_damage(d, "the file ends inside a record: need %" PRIu64 " bytes, have %" PRIu64, size,
               have);
}

static void report_no_size(struct fxt_reader *r) {
    if (input_rest_is_zeros(r->in))
        diagnostics_report(&r->decoder.catalog->diagnostics, &ENDS_EARLY,
                           "%s: byte %" PRIu64 ": only zeros follow the last record", r->in->name,
                           r->decoder.offset);
    else
        fxt_damage(&r->decoder, "a record has a size of 0, so the next one cannot be found");
}

// Gets a whole record into the window; false if there is none.
static bool fetch_record(struct fxt_reader *r) {
    struct fxt_decoder *d = &r->decoder;
    for (;;) {
        d->offset = input_offset(r->in);
        bool has_head = input_fill(r->in, FXT_WORD);
        if (input_window(r->in).size == 0)
            return false;
        uint64_t size =
            has_head ? fxt_record_size(load_le64(input_window(r->in).at)) * FXT_WORD : FXT_WORD;
        if (size == 0) {
            report_no_size(r);
            return false;
        }
        if (size <= MAX_RECORD_SIZE && input_fill(r->in, size))
            return true;
        if (!input_skip(r->in, size)) {
            report_cut(d, size, input_offset(r->in) - d->offset);
            return false;
        }
        diagnostics_count(&d->catalog->diagnostics, &HUGE_BLOBS, 1);
    }
}

static void read_records(struct fxt_reader *r, struct batch *out) {
    if (!fetch_record(r)) {
        r->ended = true;
        return;
    }
    struct text bytes = input_window(r->in);
    uint64_t offset = input_offset(r->in);
    bytes.size = MIN(bytes.size, r->records_end - offset);
    size_t used = fxt_decode(&r->decoder, bytes, offset, out);
    if (used == 0)
        fxt_damage(&r->decoder, "a record runs past the end of the header");
    input_consume(r->in, used ? used : bytes.size);
}

static void describe(struct fxt_reader *r) {
    static const char *const LAYOUTS[] = {"stream", "growing file", "ring"};
    const struct recording *recording = &r->decoder.recording;
    const char *state = recording->layout == LAYOUT_STREAM ? ""
                        : r->chunks.is_live                ? ", still being written"
                        : recording->header.finished       ? ", finished"
                                                           : ", not finished";
    SCOPED(free_string)
    char *text = format_string("weft recording, version %u, %s%s%s", recording->version,
                               recording->header.horizon ? "wrapped " : "",
                               LAYOUTS[recording->layout], state);
    struct catalog *catalog = r->decoder.catalog;
    catalog->sources.at[r->decoder.request.source].description =
        catalog_intern(catalog, text_of(text));
}

static void prescan_ring(struct fxt_reader *r) {
    SCOPED(async_prescan_deinit) struct async_prescan prescan = {0};
    vec_each (chunk, &r->chunks.list)
        async_prescan_add(&prescan, chunks_read(&r->chunks, &r->decoder, chunk));
    struct recording *recording = &r->decoder.recording;
    async_prescan_judge(&prescan, recording->header.horizon, &recording->async_verdicts);
}

static bool start_chunks(struct fxt_reader *r, struct error *err) {
    const struct recording *recording = &r->decoder.recording;
    if (!chunks_find(&r->chunks, &r->decoder, err))
        return false;
    if (recording->layout == LAYOUT_RING)
        prescan_ring(r);
    describe(r);
    if (recording->header.horizon) {
        struct diagnostics *diagnostics = &r->decoder.catalog->diagnostics;
        diagnostics_report(diagnostics, &RINGS_WRAPPED,
                           "%s: the ring has overwritten its oldest events", r->in->name);
        diagnostics_mark(diagnostics,
                         (struct lost_range){&RINGS_WRAPPED, r->decoder.request.source, 0,
                                             INT64_MIN, (int64_t)recording->header.horizon, 1});
    }
    if (!recording->header.finished)
        diagnostics_report(
            &r->decoder.catalog->diagnostics, &ENDS_EARLY, "%s: %s", r->in->name,
            r->chunks.is_live
                ? "the program is still recording, so this is a snapshot"
                : "the program did not finish its recording; all that it wrote is here");
    r->found_chunks = true;
    return true;
}

// Damage spoils the rest of its chunk, and no more.
static void report_chunk_rest(struct fxt_reader *r) {
    struct fxt_decoder *d = &r->decoder;
    struct cursor c = cursor_over(r->chunk_rest);
    uint64_t size = fxt_record_size(cursor_le64(&c)) * FXT_WORD;
    d->offset = r->chunk_rest_offset;
    uint64_t end = r->chunk_rest_offset + r->chunk_rest.size;
    if ((end - r->records_end) % d->recording.header.chunk_size != 0 && (size || c.overrun))
        report_cut(d, MAX(size, FXT_WORD), r->chunk_rest.size);
    else
        fxt_damage(d, "a record has a wrong size, so %zu bytes are skipped", r->chunk_rest.size);
    // What is known of this writer's open spans no longer holds.
    recording_mark_gap(&d->recording);
}

static void read_chunks(struct fxt_reader *r, struct batch *out) {
    if (r->chunk_rest.size == 0) {
        r->ended = r->next_chunk == r->chunks.list.count;
        if (r->ended)
            return;
        const struct chunk *chunk = &r->chunks.list.at[r->next_chunk++];
        r->chunk_rest = chunks_read(&r->chunks, &r->decoder, chunk);
        r->chunk_rest_offset = chunk->offset;
    }
    size_t used = fxt_decode(&r->decoder, r->chunk_rest, r->chunk_rest_offset, out);
    if (used == 0) {
        report_chunk_rest(r);
        used = r->chunk_rest.size;
    }
    r->chunk_rest.at += used;
    r->chunk_rest.size -= used;
    r->chunk_rest_offset += used;
}

static bool fxt_read(struct reader *reader, struct batch *out, struct error *err) {
    struct fxt_reader *r = (struct fxt_reader *)reader;
    while (!r->ended && !batch_is_full(out)) {
        if (r->found_chunks)
            read_chunks(r, out);
        else if (input_offset(r->in) < r->records_end)
            read_records(r, out);
        else if (!start_chunks(r, err))
            return false;
    }
    return spool_ok(&r->chunks.copies, err);
}

static void fxt_close(struct reader *reader) {
    struct fxt_reader *r = (struct fxt_reader *)reader;
    chunks_close(&r->chunks, &r->decoder);
    fxt_decoder_deinit(&r->decoder);
    free(r);
}

static bool has_sound_chunks(const struct recording *recording, uint64_t header_end) {
    const struct meta_file *header = &recording->header;
    return recording->layout <= LAYOUT_RING && header->first_chunk >= header_end &&
           header->first_chunk <= MAX_CHUNK_SIZE && header->first_chunk % FXT_WORD == 0 &&
           header->chunk_size > sizeof(struct meta_chunk) && header->chunk_size <= MAX_CHUNK_SIZE &&
           header->chunk_size % FXT_WORD == 0;
}

// Reads the magic word and the file metadata record, if there is one, since that says how to read
// the rest.
static bool read_header(struct fxt_reader *r, struct error *err) {
    struct recording *recording = &r->decoder.recording;
    input_consume(r->in, FXT_WORD);
    struct text window = input_window(r->in);
    if (meta_tag_of(window) != META_FILE || !fetch_record(r)) {
        r->ended = input_offset(r->in) > FXT_WORD;
        return true;
    }
    window = input_window(r->in);
    window.size = fxt_record_size(load_le64(window.at)) * FXT_WORD;
    SCOPED(batch_deinit) struct batch none = {0};
    input_consume(r->in, fxt_decode(&r->decoder, window, FXT_WORD, &none));
    if (recording->version > RECORDING_VERSION)
        return fail(err, "%s: the recording has version %u, and this weft reads up to %u",
                    r->in->name, recording->version, RECORDING_VERSION);
    if (recording->layout == LAYOUT_STREAM) {
        describe(r);
    } else if (has_sound_chunks(recording, input_offset(r->in))) {
        r->records_end = recording->header.first_chunk;
    } else {
        fxt_damage(&r->decoder, "the header is damaged, so the chunks are read in file order");
    }
    return true;
}

struct reader *fxt_reader_open(const struct read_request *request, struct error *err) {
    struct fxt_reader *r = NEW(struct fxt_reader);
    r->reader = (struct reader){fxt_read, fxt_close};
    r->in = request->input;
    r->records_end = UINT64_MAX;
    fxt_decoder_init(&r->decoder, request);
    if (read_header(r, err))
        return &r->reader;
    fxt_close(&r->reader);
    return NULL;
}
