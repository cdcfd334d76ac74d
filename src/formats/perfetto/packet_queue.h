// packet_queue.h: cuts an input into pieces, has workers parse them, and gives them back in order.
//
// Where the cuts are depends only on the bytes, so the packets and the reports are the same for any
// number of jobs. The input is read once: what a look ahead has read waits in a spool.
#pragma once

#include "base/pieces.h"
#include "formats/perfetto/parser.h"
#include "model/stream.h"

// A part of the input: whole packets, or else damage.
struct packet_piece {
    struct piece_head {
        uint64_t offset, size;
        struct packet_report damage;
    } head;
    struct buffer bytes;
    struct parser parser;
};

struct piece_source {
    struct pieces pieces;
    size_t bytes_ahead; // in those that are cut and not yet taken
};

struct packet_queue {
    struct packet_piece current; // its parser has the packets that are next
    uint64_t damages;            // places before those where packets of any sequence may be missing
    bool is_starved;             // a live input has no more yet

    // The rest is private.
    const struct read_request *request;
    struct packets cutter;
    struct piece_source fresh;   // from the input
    struct packet_piece arrived; // in place of those for a live input, which nothing is ahead of

    // What looking ahead has shown: some of the current piece, and all that are kept.
    enum { SHOWN_NOTHING, SHOWN_PARSED, SHOWN_PIECE } shown;
    struct spool spool; // the head and the bytes of each
    uint64_t spool_offset;
    size_t kept_count;
    struct piece_source kept;
};

// The queue stays in place.
void packet_queue_init(struct packet_queue *queue, const struct read_request *request);
// Reports the damage that follows the current packets, and moves on to the next ones. False at the
// end, when it is starved, and on a failure.
bool packet_queue_advance(struct packet_queue *queue, struct error *err);
// Of the input, once it has ended.
static inline uint64_t packet_queue_size(const struct packet_queue *queue) {
    return queue->current.head.offset + queue->current.head.size;
}

// Puts a line in the diagnostics, with the file and the byte.
COLD void packet_queue_report(const struct packet_queue *queue, const struct packet_report *report);

typedef void packet_visitor(void *context, const struct parser *parser,
                            const struct parsed_packet *packet);
// Looks a step further ahead of `first`, a current packet, and shows those with HAS_OTHER_FIELDS.
// They keep their turn, and a few may be shown twice. False if all the input has been shown,
// or all that has come.
bool packet_queue_look_further(struct packet_queue *queue, const struct parsed_packet *first,
                               packet_visitor *visit, void *context);
void packet_queue_deinit(struct packet_queue *queue);
