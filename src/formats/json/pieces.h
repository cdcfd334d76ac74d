// pieces.h: cuts the text into pieces between events, which workers decode on that guess.
//
// What looks like the start of an event may be inside a string or an argument. So the reader takes
// a piece's events only if it stands between events at the piece's start, and the piece is nothing
// but sound events. It reads any other as text.
#pragma once

#include "base/pieces.h"
#include "base/text_place.h"
#include "formats/json/decoder.h"
#include "model/private_catalog.h"

// What it takes to decode events.
struct json_parser {
    struct json_scanner scanner;
    struct json_record record;
    struct json_decoder decoder;
    VEC(struct text) samples; // the events that are left for the reader
};

struct json_piece {
    struct buffer text;
    bool is_last, is_decoded;
    struct text_place extent; // if it is decoded: where it ends, if it starts at the first place

    // The rest is private.
    bool is_promising;
    struct private_catalog own;
    struct json_parser parser;
    struct batch batch;
};

struct json_pieces {
    struct pieces pieces; // which gives struct json_piece

    // The rest is private.
    const struct read_request *request;
    struct buffer carried; // to the next piece
    bool is_between_events, has_ended;
    struct json_scanner scanner;
    struct json_record record;
};

// The pieces and the request stay in place.
void json_pieces_init(struct json_pieces *pieces, const struct read_request *request);
// Moves a decoded piece's events to the empty batch, and its counts to the reader's decoder.
void json_piece_take(struct json_piece *piece, struct json_decoder *decoder, struct batch *out);
// For a piece whose events are not taken.
void json_piece_reject(struct json_piece *piece);
void json_pieces_deinit(struct json_pieces *pieces);
