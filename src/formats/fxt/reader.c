#include "formats/fxt/reader.h"

#include <inttypes.h>

#include "base/cut_off.h"
#include "formats/fxt/chunk_reader.h"
#include "formats/fxt/live_reader.h"
#include "formats/fxt/ring.h"
#include "model/sweep.h"

#define MAX_RECORD_SIZE (64 * MIB) // only a large blob can be larger

static const struct diagnostic HUGE_BLOBS = {"fxt_huge_records", SEVERITY_DATA_LOSS,
                                             "records of more than 64 MiB, which are skipped"};

struct fxt_reader {
    struct reader reader;
    struct fxt_decoder decoder;
    struct input *in;
    bool ended;
    uint64_t records_end;  // where a recording's chunks start, and records in order stop
    uint64_t left_to_skip; // of a huge record of a live input

    struct chunk_reader chunked;
    bool found_chunks;
    struct live_reader *live; // takes the place of both, for a file that is followed
};

static void report_no_size(struct fxt_reader *r) {
    if (!input_is_live(r->in) && input_rest_is_zeros(r->in))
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
            if (!input_is_cut_off(r->in))
                fxt_report_cut(d, size, input_offset(r->in) - d->offset);
            return false;
        }
        diagnostics_count(&d->catalog->diagnostics, &HUGE_BLOBS, 1);
    }
}

// Whether fetch_record would not wait. What has come of a huge record is passed over meanwhile.
static bool has_record_come(struct fxt_reader *r) {
    for (;;) {
        if (!input_is_ready(r->in, r->left_to_skip ? 1 : FXT_WORD))
            return false;
        struct text window = input_window(r->in);
        if (r->left_to_skip && window.size) {
            input_consume(r->in, MIN(r->left_to_skip, window.size));
            r->left_to_skip -= MIN(r->left_to_skip, window.size);
            continue;
        }
        uint64_t size =
            window.size < FXT_WORD ? 0 : fxt_record_size(load_le64(window.at)) * FXT_WORD;
        if (size <= MAX_RECORD_SIZE)
            return input_is_ready(r->in, size);
        diagnostics_count(&r->decoder.catalog->diagnostics, &HUGE_BLOBS, 1);
        r->left_to_skip = size;
    }
}

static void read_records(struct fxt_reader *r, struct batch *out) {
    if (input_is_live(r->in) && !has_record_come(r))
        return batch_catch_up(out);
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
                        : r->chunked.chunks.is_live        ? ", still being written"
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
    vec_each (chunk, &r->chunked.chunks.list)
        async_prescan_add(&prescan, chunks_read(&r->chunked.chunks, &r->decoder, chunk));
    struct recording *recording = &r->decoder.recording;
    const struct meta_file *header = &recording->header;
    uint64_t kept = async_prescan_judge(&prescan, header->horizon, &recording->async_verdicts);
    uint64_t open = header->async_begun - MIN(header->async_ended, header->async_begun);
    if (header->horizon && open > kept)
        diagnostics_count(&r->decoder.catalog->diagnostics, &LOST_OPEN_SPANS, open - kept);
}

static bool start_chunks(struct fxt_reader *r, struct error *err) {
    const struct recording *recording = &r->decoder.recording;
    if (!chunks_find(&r->chunked.chunks, &r->decoder, err))
        return false;
    if (recording_needs_prescan(recording))
        prescan_ring(r);
    describe(r);
    if (recording->header.horizon)
        recording_report_horizon(&r->decoder, "the ring has overwritten its oldest events",
                                 recording->header.horizon, 1);
    if (recording->header.cuts)
        diagnostics_report(&r->decoder.catalog->diagnostics, &GAPS,
                           "%s: the program's file was truncated or could not be written, so its "
                           "earlier events are not here",
                           r->in->name);
    if (!recording->header.finished)
        recording_report_unfinished(&r->decoder, r->chunked.chunks.is_live);
    catalog_keep_all(r->decoder.catalog, r); // the workers' catalogs map to this one
    chunk_reader_start(&r->chunked, &r->decoder);
    r->found_chunks = true;
    return true;
}

static bool fxt_read(struct reader *reader, struct batch *out, struct error *err) {
    struct fxt_reader *r = (struct fxt_reader *)reader;
    if (r->live)
        return live_reader_read(r->live, out, err);
    while (!r->found_chunks && !r->ended && !batch_is_full(out) && !out->has_caught_up) {
        if (input_offset(r->in) < r->records_end)
            read_records(r, out);
        else if (!input_is_plain_file(r->in) && !chunks_gather(&r->chunked.chunks, &r->decoder))
            batch_catch_up(out);
        else if (!start_chunks(r, err))
            return false;
    }
    if (r->found_chunks && out->events.count == 0)
        chunk_reader_read(&r->chunked, out);
    return spool_ok(&r->chunked.chunks.copies, err);
}

static void mark(void *reader, struct marks *marks) {
    struct fxt_reader *r = reader;
    fxt_decoder_mark(&r->decoder, marks);
}

static void forget(void *reader, const struct marks *marks) {
    struct fxt_reader *r = reader;
    fxt_decoder_forget(&r->decoder, marks);
}

static void fxt_close(struct reader *reader) {
    struct fxt_reader *r = (struct fxt_reader *)reader;
    catalog_remove_keeper(r->decoder.catalog, r);
    live_reader_close(r->live);
    chunk_reader_deinit(&r->chunked);
    fxt_decoder_deinit(&r->decoder);
    free(r);
}

static void start_following(struct fxt_reader *r) {
    r->live = live_reader_open(&r->decoder);
    r->chunked.chunks.is_live = r->live && !r->decoder.recording.header.finished;
    describe(r);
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
    } else if (chunks_are_laid_out(&recording->header)) {
        r->records_end = recording->header.first_chunk;
        if (r->decoder.request.following && input_is_plain_file(r->in))
            start_following(r);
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
    catalog_add_keeper(request->catalog, (struct keeper){r, mark, forget});
    if (read_header(r, err))
        return &r->reader;
    fxt_close(&r->reader);
    return NULL;
}
