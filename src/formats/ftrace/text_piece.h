// text_piece.h: decodes whole lines of ftrace's text, on any thread.
//
// The events have the piece's own numbers for their classes and threads, which the reader replaces.
// A piece keeps its layouts from one text to the next, and with them the catalog's fields, so the
// details mostly need no second look. The entries and exits that function_graph has drawn are
// begins and ends, with their depth as their first detail and any duration as `dur`.
#pragma once

#include "formats/ftrace/text_classes.h"
#include "formats/ftrace/text_line.h"

// An event of class 0 is a note for the reader, and has one of these as its subtype.
enum text_note {
    NOTE_LOSS,       // of `key` events of its CPU, as in struct text_loss
    NOTE_OVERWRITES, // the header says that the ring has wrapped
    NOTE_SWITCH,     // function_graph's lines of its CPU are now those of its thread
    NOTE_STACK,      // the next event is a kernel stack that has frames
    NOTE_DAMAGE,     // `key` is the line's number in the piece, from 0
    NOTE_OTHER_TEXT, // likewise
};

// One set of an event's fields.
struct text_layout {
    struct text signature; // which lasts as long as the layout
    // This is the reader's to set. Until it has, the fields of the events' details mean nothing.
    struct text_class class;
};

struct text_piece_task {
    struct text_task task;
    int32_t cpu; // which tells the idle threads apart
};

enum { TASK_CACHE_SIZE = 1 << 10 };

// Zeroed, it is ready.
struct text_piece {
    struct buffer text; // its last line is followed by a line feed or a zero
    bool lacks_end;     // the file ends in its last line
    struct batch batch;
    VEC(struct text_layout) layouts;   // from 1
    VEC(struct text_piece_task) tasks; // from 1; an event has 0 if its line names none
    uint64_t lines;

    // The rest is private.
    struct payload_parser parser;
    struct payload payload;
    struct string_pool signatures;
    struct buffer signature;
    id_list layouts_of_patterns;
    uint32_t task_cache[TASK_CACHE_SIZE];
};

void text_piece_decode(struct text_piece *piece);
void text_piece_deinit(struct text_piece *piece);
