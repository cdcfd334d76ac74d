#include "formats/fxt/chunk_reader.h"

#include "formats/fxt/skim.h"
#include "model/private_catalog.h"

#define MAX_PIECE_SIZE MIB // libweft's chunks are far smaller

// A worker gives up on a chunk that makes more than this many batches, as long strings can.
enum { BATCHES_IN_PIECE = 64 };

struct chunk_piece {
    const struct chunk_reader *reader;
    const struct chunk *chunk;
    struct read_request request;
    struct time_range wanted;

    struct buffer bytes;
    struct text text; // empty if the chunk has not been read
    struct skim skim;
    struct private_catalog own;
    struct fxt_decoder decoder;
    struct batch batch;
    bool is_decoded;
};

// On a worker.

static bool decode_all(struct chunk_piece *p, struct text records) {
    return fxt_decode(&p->decoder, records, 0, &p->batch) == records.size;
}

static bool decode_skimmed(struct chunk_piece *p) {
    vec_each (kept, &p->skim.kept) {
        recording_pass_spans(&p->decoder, kept->passed);
        if (!decode_all(p, kept->record))
            return false;
    }
    return true;
}

static bool all_threads_have_processes(const struct catalog *catalog) {
    for (size_t id = 1; id < catalog->threads.count; id++)
        if (!catalog->threads.at[id].process)
            return false;
    return true;
}

static void decode_piece(void *piece) {
    struct chunk_piece *p = piece;
    p->is_decoded = false;
    p->text = (struct text){0};
    if (p->chunk->size > MAX_PIECE_SIZE ||
        !chunks_read_settled(&p->reader->chunks, p->chunk, &p->bytes, &p->text))
        return;
    batch_clear(&p->batch);
    fxt_decoder_guess(&p->decoder, &p->request, BATCHES_IN_PIECE);
    bool is_skimmed =
        p->reader->may_skim && !p->chunk->may_be_last && skim_chunk(&p->skim, p->text, p->wanted);
    p->is_decoded = (is_skimmed ? decode_skimmed(p) : decode_all(p, p->text)) &&
                    !p->decoder.has_given_up && all_threads_have_processes(&p->own.catalog);
    if (p->is_decoded)
        private_catalog_hand_in(&p->own, &p->batch);
}

// On the reader's thread.

static void forget_catalog(struct chunk_piece *p) {
    fxt_decoder_deinit(&p->decoder);
    private_catalog_deinit(&p->own);
}

static bool cut_piece(void *reader, void *piece) {
    struct chunk_reader *r = reader;
    struct chunk_piece *p = piece;
    if (r->cut == r->chunks.list.count)
        return false;
    if (private_catalog_is_large(&p->own))
        forget_catalog(p);
    p->reader = r;
    p->chunk = &r->chunks.list.at[r->cut++];
    p->request = private_catalog_lend(&p->own, &r->decoder->request);
    if (r->may_skim)
        p->wanted = r->decoder->request.window->range;
    return true;
}

static void piece_deinit(void *piece) {
    struct chunk_piece *p = piece;
    forget_catalog(p);
    buffer_deinit(&p->bytes);
    skim_deinit(&p->skim);
    batch_deinit(&p->batch);
}

static bool take_piece(struct chunk_reader *r, struct chunk_piece *p, struct batch *out) {
    struct fxt_decoder *d = r->decoder;
    if (!p->is_decoded || d->provider->rate != NS_PER_SECOND ||
        !recording_confirms(&d->recording, &p->decoder.recording))
        return false;
    private_catalog_publish(&p->own, &d->request, &p->batch);
    recording_go_on_from(&d->recording, &p->decoder.recording, p->own.threads.at);
    batch_swap(out, &p->batch);
    return true;
}

static void take_over(struct chunk_reader *r, struct chunk_piece *p) {
    forget_catalog(p);
    r->rest = p->text.size ? p->text : chunks_read(&r->chunks, r->decoder, p->chunk);
    r->rest_offset = p->chunk->offset;
}

// Damage spoils the rest of its chunk, and no more.
static void report_rest(struct chunk_reader *r) {
    struct fxt_decoder *d = r->decoder;
    struct cursor c = cursor_over(r->rest);
    uint64_t size = fxt_record_size(cursor_le64(&c)) * FXT_WORD;
    d->offset = r->rest_offset;
    uint64_t end = r->rest_offset + r->rest.size;
    if (end == r->chunks.cut_at && (size || c.overrun))
        fxt_report_cut(d, MAX(size, FXT_WORD), r->rest.size);
    else
        fxt_damage(d, "a record has a wrong size, so %zu bytes are skipped", r->rest.size);
    // What is known of this writer's open spans no longer holds.
    recording_mark_gap(&d->recording);
}

static void decode_rest(struct chunk_reader *r, struct batch *out) {
    size_t used = fxt_decode(r->decoder, r->rest, r->rest_offset, out);
    if (used == 0) {
        report_rest(r);
        used = r->rest.size;
    }
    // The spans whose begins the damage has taken are restated later, with their earlier times.
    r->has_watermarks &= !diagnostics_has(&r->decoder->catalog->diagnostics, SEVERITY_ERROR);
    r->rest = text_skip(r->rest, used);
    r->rest_offset += used;
}

void chunk_reader_read(struct chunk_reader *r, struct batch *out) {
    if (r->rest.size) {
        decode_rest(r, out);
    } else {
        struct chunk_piece *piece = pieces_next(&r->pieces);
        if (!piece)
            return;
        r->taken++;
        if (!take_piece(r, piece, out))
            take_over(r, piece);
    }
    size_t first_unread = r->taken - (r->rest.size > 0);
    struct input *in = r->decoder->request.input;
    if (input_is_plain_file(in))
        in->position = in->size / r->chunks.list.count * first_unread;
    out->goes_on = true;
    out->promises = r->has_watermarks ? PROMISE_WATERMARK : 0;
    out->watermark =
        first_unread < r->chunks.list.count ? r->chunks.list.at[first_unread].watermark : INT64_MAX;
}

void chunk_reader_start(struct chunk_reader *r, struct fxt_decoder *d) {
    static const struct piece_steps STEPS = {sizeof(struct chunk_piece), cut_piece, decode_piece,
                                             piece_deinit};
    struct time_window *window = d->request.window;
    r->decoder = d;
    r->pieces = (struct pieces){&STEPS, r};
    // After a loss, restated spans begin before the first event of their chunk. So may given times.
    r->has_watermarks = d->recording.layout == LAYOUT_GROWING && !d->recording.header.dropped &&
                        !d->recording.header.cuts && !d->recording.header.has_given_times &&
                        chunks_are_all_there(&r->chunks) &&
                        !diagnostics_has(&d->catalog->diagnostics, SEVERITY_ERROR) &&
                        d->provider->rate == NS_PER_SECOND;
    chunks_relate(&r->chunks);
    r->may_skim = window && r->has_watermarks;
    if (r->may_skim && !window->is_resolved)
        time_window_resolve(window, d->catalog, chunks_time_range(&r->chunks, d));
    spool_settle(&r->chunks.copies);
}

void chunk_reader_deinit(struct chunk_reader *r) {
    pieces_deinit(&r->pieces);
    chunks_deinit(&r->chunks);
}
