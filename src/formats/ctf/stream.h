// stream.h: one data stream, which may lie in several files, an event at a time.
//
// An event's header is decoded ahead of its body, so that streams can be merged by time. After
// damage the stream goes on at the next place that checks out (salvage.c).
#pragma once

#include "formats/ctf/decoder.h"
#include "model/stream.h"

#define NO_SIZE UINT64_MAX

struct ctf_file {
    struct input *input;
    const char *path;
    const struct ctf_program *program;
    // What its first packet says, by which the files of one stream find each other.
    bool has_identity;
    uint64_t class_id, stream_id, start;
};

struct ctf_packet {
    uint64_t offset;         // in the file
    uint64_t content, total; // in bits; NO_SIZE if it lasts to the end of the file
    uint64_t start_clock;
    unsigned roles;
    uint64_t role_values[CTF_ROLES];
};

struct ctf_slot {
    uint64_t offset;
    uint64_t content; // in bits; NO_SIZE if the packet was closed, and so says it itself
    uint32_t resets;
};

// Where the packets are in a file that is the dump of a ring.
struct ctf_ring {
    VEC(struct ctf_slot) slots; // those in use, in file order
    size_t oldest, entered;
    const struct ctf_slot *current; // NULL in any other file
    uint64_t packet_bits;
};

struct ctf_stream {
    // The next event.
    const struct event_program *event; // NULL at the end
    int64_t ts;
    uint64_t cycles, event_start; // in bits from the packet's start

    struct ctf_decoder decoder;
    const struct stream_program *class;
    const struct ctf_program *program;
    const struct read_request *request;
    const struct ctf_file *file, *files_end;
    uint32_t track;
    struct ctf_packet packet, previous, counted; // the last of these was read to its end
    uint16_t flags;                              // of the next event
    bool may_repeat, was_damaged;                // since `counted`
    struct batch packet_fields;                  // only its details
    uint64_t bytes_before;                       // in the files that are done
    uint64_t bytes_reread;                       // in this one, after damage
    int64_t counted_ts;                          // of the last event up to the end of `counted`
    uint64_t taken_cycles;                       // of the last whole event
    struct ctf_ring ring;
    bool is_guessing;
    char cause[128]; // of the last failure
};

// Goes to the first event. The stream is zeroed but for its request, files and track.
void ctf_stream_start(struct ctf_stream *s);
// Adds the next event to the batch, unless that turns out to be damaged, and goes to the one after.
void ctf_stream_take(struct ctf_stream *s, struct batch *out);
void ctf_stream_deinit(struct ctf_stream *s);
// Fills in what the file's first packet says.
void ctf_identify(struct ctf_file *file, const struct read_request *request);

// For salvage.c and ring.c. Each that fails has set `cause`.

// Decodes the header and context of a packet at this offset in the file.
bool ctf_enter_packet(struct ctf_stream *s, uint64_t offset);
// Goes to a place in the packet, in bits from its start.
void ctf_go_to(struct ctf_stream *s, uint64_t place);
bool ctf_packet_has_more(struct ctf_stream *s);
bool ctf_read_header(struct ctf_stream *s);
bool ctf_read_body(struct ctf_stream *s, struct batch *out);

// salvage.c. These report the damage, and give whether the stream stands in a packet again.

bool ctf_recover_from_event(struct ctf_stream *s);
bool ctf_recover_from_packet(struct ctf_stream *s, uint64_t offset);
// A damaged size can make a packet swallow the next ones. This finds the first of them.
bool ctf_recover_from_padding(struct ctf_stream *s);

// ring.c.

// Whether the file, which is at its start, is a ring whose table can be used.
bool ctf_open_ring(struct ctf_stream *s);
// Enters the oldest packet that is left and checks out.
bool ctf_enter_next_slot(struct ctf_stream *s);
// Reports `cause` as damage at this offset.
void ctf_give_up_slot(struct ctf_stream *s, uint64_t offset);
void ctf_ring_deinit(struct ctf_ring *ring);
