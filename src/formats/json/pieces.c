#include "formats/json/pieces.h"

#define PIECE_SIZE (256 * KIB) // with its events, it fits in the CPU's cache
#define NEAR_END (4 * KIB)     // where an event mostly starts

// On a worker.

static bool decode_events(struct json_parser *p, struct batch *out) {
    for (const char *at = p->scanner.start; at < p->scanner.end;) {
        if (*at != '{')
            return false;
        const char *end = json_read_record(&p->scanner, at, &p->record);
        if (unlikely(p->scanner.failed_at ||
                     json_decode(&p->decoder, &p->scanner, &p->record, out)))
            return false;
        if (unlikely(p->record.phase == SAMPLE_PHASE))
            *vec_add(&p->samples) = (struct text){at, end - at};
        at = json_skip_commas(end);
    }
    return true;
}

static void decode_piece(void *piece) {
    struct json_piece *p = piece;
    p->is_decoded = false;
    if (!p->is_promising)
        return;
    batch_clear(&p->batch);
    p->parser.samples.count = 0;
    json_scan(&p->parser.scanner, buffer_text(&p->text));
    p->is_decoded = decode_events(&p->parser, &p->batch);
    if (!p->is_decoded)
        return;
    p->extent = place_after(FIRST_PLACE, buffer_text(&p->text));
    private_catalog_hand_in(&p->own, &p->batch);
}

// On the reader's thread.

static bool follows_object(const char *start, const char *at) {
    while (at > start && (at[-1] == ',' || json_is_space(at[-1])))
        at--;
    return at > start && at[-1] == '}';
}

// The last object that follows another and has a phase, or NULL.
static const char *last_event_in(struct json_pieces *p, struct text text) {
    enum { MAX_TRIES = 256 };
    json_scan(&p->scanner, text);
    const char *at = text.at + text.size;
    for (int tries = 0; tries < MAX_TRIES && (at = memrchr(text.at, '{', at - text.at));) {
        if (!follows_object(text.at, at))
            continue;
        json_read_record(&p->scanner, at, &p->record);
        if (p->record.phase)
            return at;
        tries++;
    }
    return NULL;
}

// Carries the last event, which is mostly cut short, to the next piece. False if none is found.
static bool carry_last_event(struct json_pieces *p, struct buffer *text) {
    struct text all = buffer_text(text);
    const char *event =
        last_event_in(p, text_skip(all, all.size - NEAR_END)) ?: last_event_in(p, all);
    if (!event)
        return false;
    text->count = event - all.at;
    buffer_add_text(&p->carried, text_skip(all, text->count));
    json_pad(text);
    return true;
}

void json_piece_reject(struct json_piece *piece) {
    json_decoder_deinit(&piece->parser.decoder);
    private_catalog_deinit(&piece->own);
}

static void ready_decoder(struct json_piece *piece, const struct read_request *request) {
    if (private_catalog_is_large(&piece->own))
        json_piece_reject(piece);
    if (piece->own.has_named_ids)
        return;
    struct read_request lent = private_catalog_lend(&piece->own, request);
    piece->own.has_named_ids = true;
    json_decoder_init(&piece->parser.decoder, &lent);
    json_record_init(&piece->parser.record);
}

static bool cut_piece(void *pieces, void *piece_) {
    struct json_pieces *p = pieces;
    struct json_piece *piece = piece_;
    if (p->has_ended)
        return false;
    piece->text.count = 0;
    buffer_add_text(&piece->text, buffer_text(&p->carried));
    p->carried.count = 0;
    piece->is_last = p->has_ended =
        input_read(p->request->input, &piece->text, PIECE_SIZE) < PIECE_SIZE;
    json_pad(&piece->text);
    bool starts_with_event = p->is_between_events;
    p->is_between_events = !piece->is_last && carry_last_event(p, &piece->text);
    piece->is_promising = starts_with_event && p->is_between_events;
    if (piece->is_promising)
        ready_decoder(piece, p->request);
    return true;
}

void json_piece_take(struct json_piece *piece, struct json_decoder *decoder, struct batch *out) {
    private_catalog_publish(&piece->own, &decoder->lookup.request, &piece->batch);
    json_decoder_take_counts(decoder, &piece->parser.decoder);
    batch_swap(out, &piece->batch);
}

static void piece_deinit(void *piece_) {
    struct json_piece *piece = piece_;
    json_piece_reject(piece);
    json_scanner_deinit(&piece->parser.scanner);
    vec_deinit(&piece->parser.samples);
    buffer_deinit(&piece->text);
    batch_deinit(&piece->batch);
}

void json_pieces_init(struct json_pieces *p, const struct read_request *request) {
    static const struct piece_steps STEPS = {sizeof(struct json_piece), cut_piece, decode_piece,
                                             piece_deinit};
    *p = (struct json_pieces){{&STEPS, p}, request};
    json_record_init(&p->record);
}

void json_pieces_deinit(struct json_pieces *p) {
    pieces_deinit(&p->pieces);
    buffer_deinit(&p->carried);
    json_scanner_deinit(&p->scanner);
}
