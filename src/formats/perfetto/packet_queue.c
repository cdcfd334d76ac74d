#include "formats/perfetto/packet_queue.h"

#include <inttypes.h>

#define PIECE_SIZE (128 * KIB) // with what is parsed of it, it fits in a CPU's cache
// Where packets are huge, pieces stay empty while so many bytes are ahead, and give their room
// back.
#define MAX_AHEAD (16 * MIB)

static void parse(void *piece) {
    parser_run(&((struct packet_piece *)piece)->parser);
}

static void piece_deinit(void *piece_) {
    struct packet_piece *piece = piece_;
    buffer_deinit(&piece->bytes);
    parser_deinit(&piece->parser);
    *piece = (struct packet_piece){0};
}

// Cutting.

// `fill` gives the piece its head and its bytes, or false if there are no more.
static bool cut(struct packet_queue *queue, struct piece_source *source, struct packet_piece *piece,
                bool (*fill)(struct packet_queue *, struct packet_piece *)) {
    if (piece->bytes.capacity + piece->parser.unpacked.capacity > MAX_AHEAD)
        piece_deinit(piece);
    piece->head = (struct piece_head){0};
    piece->bytes.count = 0;
    if (source->bytes_ahead < MAX_AHEAD && !fill(queue, piece))
        return false;
    source->bytes_ahead += piece->bytes.count;
    memset(buffer_room(&piece->bytes, PB_PADDING), 0, PB_PADDING);
    piece->parser.skips_annotations = queue->request->skip_args;
    parser_start(&piece->parser, buffer_text(&piece->bytes), piece->head.offset);
    return true;
}

// Passes over the empty ones. NULL at the end.
static struct packet_piece *next_piece(struct piece_source *source) {
    for (struct packet_piece *piece; (piece = pieces_next(&source->pieces));) {
        source->bytes_ahead -= piece->bytes.count;
        if (piece->bytes.count || piece->head.damage.diagnostic)
            return piece;
    }
    return NULL;
}

static bool fill_from_input(struct packet_queue *queue, struct packet_piece *piece) {
    struct packets *cutter = &queue->cutter;
    if (packets_have_ended(cutter))
        return false;
    buffer_add_text(&piece->bytes, packets_cut(cutter, PIECE_SIZE));
    piece->head = (struct piece_head){packets_offset(cutter), piece->bytes.count};
    if (cutter->reports.count)
        piece->head.damage = cutter->reports.at[--cutter->reports.count];
    return true;
}

static bool cut_fresh(void *queue, void *piece) {
    return cut(queue, &((struct packet_queue *)queue)->fresh, piece, fill_from_input);
}

static struct packet_piece *next_fresh(struct packet_queue *queue) {
    if (!input_is_live(queue->request->input))
        return next_piece(&queue->fresh);
    queue->fresh.bytes_ahead = 0;
    queue->is_starved = !packets_have_come(&queue->cutter, queue->request->input);
    if (queue->is_starved || !cut_fresh(queue, &queue->arrived))
        return NULL;
    parse(&queue->arrived);
    return &queue->arrived;
}

static void keep(struct packet_queue *queue, const struct packet_piece *piece) {
    spool_append(&queue->spool, &piece->head, sizeof piece->head);
    spool_append(&queue->spool, piece->bytes.at, piece->bytes.count);
    queue->kept_count++;
}

static bool read_kept(struct packet_queue *queue, void *into, size_t size) {
    spool_read(&queue->spool, into, size, queue->spool_offset);
    queue->spool_offset += size;
    return !queue->spool.failure;
}

static bool fill_from_spool(struct packet_queue *queue, struct packet_piece *piece) {
    return queue->spool_offset < spool_size(&queue->spool) &&
           read_kept(queue, &piece->head, sizeof piece->head) &&
           read_kept(queue, buffer_extend(&piece->bytes, piece->head.size), piece->head.size);
}

static bool cut_kept(void *queue, void *piece) {
    return cut(queue, &((struct packet_queue *)queue)->kept, piece, fill_from_spool);
}

static const struct piece_steps FRESH_STEPS = {sizeof(struct packet_piece), cut_fresh, parse,
                                               piece_deinit},
                                KEPT_STEPS = {sizeof(struct packet_piece), cut_kept, parse,
                                              piece_deinit};

// Taking.

void packet_queue_init(struct packet_queue *queue, const struct read_request *request) {
    *queue = (struct packet_queue){.request = request,
                                   .fresh.pieces = {&FRESH_STEPS, queue},
                                   .kept.pieces = {&KEPT_STEPS, queue}};
    packets_start_input(&queue->cutter, request->input);
}

void packet_queue_report(const struct packet_queue *queue, const struct packet_report *report) {
    diagnostics_report(&queue->request->catalog->diagnostics, report->diagnostic,
                       "%s: byte %" PRIu64 ": %s%s", queue->request->input->name, report->offset,
                       report->is_unpacked ? "in compressed packets, " : "", report->cause);
}

// NULL if the spool fails.
static struct packet_piece *next_kept(struct packet_queue *queue) {
    struct packet_piece *piece = next_piece(&queue->kept);
    if (!piece) { // they had come to an end before these were kept
        pieces_deinit(&queue->kept.pieces);
        queue->kept.pieces = (struct pieces){&KEPT_STEPS, queue};
        piece = next_piece(&queue->kept);
    }
    if (--queue->kept_count == 0 && !queue->spool.failure) {
        spool_deinit(&queue->spool);
        queue->spool_offset = 0;
    }
    return piece;
}

bool packet_queue_advance(struct packet_queue *queue, struct error *err) {
    struct parser *parser = &queue->current.parser;
    vec_each (report, &parser->packets.reports)
        packet_queue_report(queue, report);
    queue->damages += parser->packets.reports.count;
    parser->packets.reports.count = 0;
    if (!parser_has_ended(parser)) {
        parser_run(parser);
        queue->shown = queue->shown == SHOWN_PIECE ? SHOWN_PIECE : SHOWN_NOTHING;
        return true;
    }
    queue->shown = queue->kept_count ? SHOWN_PIECE : SHOWN_NOTHING;
    struct packet_piece *next = queue->kept_count ? next_kept(queue) : next_fresh(queue);
    if (!spool_ok(&queue->spool, err) || !next)
        return false;
    // By an exchange, the current piece outlasts a look at the next ones.
    struct packet_piece done = queue->current;
    queue->current = *next;
    *next = done;
    if (queue->current.head.damage.diagnostic) {
        packet_queue_report(queue, &queue->current.head.damage);
        queue->damages++;
    }
    return true;
}

// Looking ahead.

static void show_parsed(const struct parser *parser, size_t first, packet_visitor *visit,
                        void *context) {
    for (size_t i = first; i < parser->parsed.count; i++)
        if (parser->parsed.at[i].packet_flags & HAS_OTHER_FIELDS)
            visit(context, parser, &parser->parsed.at[i]);
}

static void show_to_end(struct parser *parser, packet_visitor *visit, void *context) {
    show_parsed(parser, 0, visit, context);
    while (!parser_has_ended(parser)) {
        parser_run(parser);
        show_parsed(parser, 0, visit, context);
    }
}

bool packet_queue_look_further(struct packet_queue *queue, const struct parsed_packet *first,
                               packet_visitor *visit, void *context) {
    const struct parser *parser = &queue->current.parser;
    if (queue->shown == SHOWN_NOTHING) {
        show_parsed(parser, first - parser->parsed.at, visit, context);
        queue->shown = parser_has_ended(parser) ? SHOWN_PIECE : SHOWN_PARSED;
    } else if (queue->shown == SHOWN_PARSED) {
        SCOPED(parser_deinit) struct parser rest = {0};
        parser_start(&rest, text_skip(buffer_text(&queue->current.bytes), first->origin),
                     parsed_offset(parser, first));
        show_to_end(&rest, visit, context);
        queue->shown = SHOWN_PIECE;
    } else {
        bool is_too_far =
            input_is_live(queue->request->input) && spool_size(&queue->spool) > MAX_AHEAD;
        struct packet_piece *piece = is_too_far ? NULL : next_fresh(queue);
        if (!piece)
            return false;
        keep(queue, piece);
        show_to_end(&piece->parser, visit, context);
    }
    return true;
}

void packet_queue_deinit(struct packet_queue *queue) {
    pieces_deinit(&queue->fresh.pieces);
    pieces_deinit(&queue->kept.pieces);
    piece_deinit(&queue->current);
    piece_deinit(&queue->arrived);
    packets_deinit(&queue->cutter);
    spool_deinit(&queue->spool);
}
