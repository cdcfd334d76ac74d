// stream.h: one data stream, which may lie in several files, a run of events at a time.
//
// It touches only its own files and its run, so any one thread may decode it. After damage it goes
// on at the next place that checks out (salvage.c).
#pragma once

#include "formats/ctf/decoder.h"
#include "formats/ctf/run.h"
#include "formats/ctf/split.h"
#include "formats/ctf/timekeeper.h"
#include "formats/ctf/waiting.h"
#include "model/stream.h"

#define NO_SIZE UINT64_MAX
#define CTF_HEAD_SIZE ((size_t)256) // what is read for a packet's header and context, at first

struct ctf_file {
    struct input *input;
    const char *path;
    const struct ctf_program *program;
    // What its first packet says, by which the files of one stream find each other.
    bool has_identity;
    uint64_t class_id, stream_id, start;
    uint64_t packet_size; // in bytes; 0 if that packet has none
};

struct ctf_packet {
    uint64_t offset;         // in the file
    uint64_t content, total; // in bits; NO_SIZE if it lasts to the end of the file
    uint64_t head;           // in bits: its header and context
    uint64_t start_clock;
    int64_t start_ts; // once the stream has begun it
    bool is_settled;  // for a stream that is followed: whether it was cut short is known
    unsigned roles;
    uint64_t role_values[CTF_ROLES];
};

static inline uint64_t ctf_packet_end(const struct ctf_packet *packet) {
    return packet->offset + packet->total / 8;
}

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

enum ctf_step {
    STEP_START,
    STEP_ENTER_FILE,
    STEP_BEGIN_PACKET,
    STEP_EVENTS,
    STEP_PADDING,
    STEP_NEXT_PACKET,
    STEP_BAD_PACKET,
    STEP_BAD_EVENT,
    STEP_LEAVE_FILE,
    STEP_ENDED,
};

// Zeroed but for its first paragraph, it is at its start.
struct ctf_stream {
    const struct ctf_file *file, *files_end;
    uint32_t track, source;
    bool discards_at_ends; // of the packets that count it; otherwise before them
    size_t read_size;
    const struct time_range *wanted; // or NULL; packets outside it may be skipped
    struct ctf_run *run;             // gets the events and the diagnostics
    struct ctf_waiting *waiting;     // NULL unless it is followed

    enum ctf_step step;
    uint64_t bad_offset; // for STEP_BAD_PACKET
    const struct ctf_program *program;
    const struct stream_program *class;
    struct ctf_decoder decoder;
    // If there are any, it looks only at these bytes of the file, and leaves its input alone.
    struct text held;
    uint64_t held_offset;

    // The event in hand.
    const struct event_program *event; // NULL if its header is damaged
    int64_t ts;
    uint64_t cycles, event_start; // in bits from the packet's start
    uint64_t clock_before;
    uint16_t flags;

    struct ctf_packet packet, previous, counted; // the last of these was read to its end
    bool may_repeat, was_damaged;                // since `counted`
    bool has_true_times;                         // the last packet that was decoded
    struct batch packet_fields;                  // only its details
    uint64_t bytes_before;                       // in the files that are done
    uint64_t bytes_reread;                       // in this one, after damage
    int64_t counted_ts;                          // the end of `counted`, or else of its last event
    uint64_t marked_events, marked_packets;      // of those lost since then
    struct ctf_timekeeper time;
    struct ctf_ring ring;
    struct ctf_split split;
    struct ctf_cause cause; // of the last failure
};

// Fills in what the file's first packet says. Gives CAUSE_OTHER unless more bytes, or more
// metadata, could tell more. The parts of a saved link are known by their path instead.
enum ctf_cause_kind ctf_identify(struct ctf_file *file);
// Goes on until the run holds this many events, or the stream ends or is starved.
void ctf_stream_decode(struct ctf_stream *s, size_t events);
// Between two steps of a stream that is followed. The program that it had is not used any more.
void ctf_stream_change_program(struct ctf_stream *s, const struct ctf_program *program);
bool ctf_stream_has_pipe(const struct ctf_stream *s);
// How many bytes of its files have been read.
uint64_t ctf_stream_position(const struct ctf_stream *s);
void ctf_stream_deinit(struct ctf_stream *s);

// packet.c. Each that fails has set `cause`.

PRINTF_LIKE(2, 3) bool ctf_blame(struct ctf_stream *s, const char *format, ...);
void ctf_use_program(struct ctf_stream *s, const struct ctf_program *program);
bool ctf_open_file(struct ctf_stream *s, size_t read_size, struct error *err);
// Lets `s` look only at what the window of `other`, which may be itself, has now.
void ctf_hold_window(struct ctf_stream *s, const struct ctf_stream *other);
// Decodes the header and context of a packet at this offset in the file.
bool ctf_enter_packet(struct ctf_stream *s, uint64_t offset);
// Places in the packet are in bits from its start.
void ctf_go_to(struct ctf_stream *s, uint64_t place);
static inline uint64_t ctf_place(const struct ctf_stream *s) {
    return s->decoder.at + s->decoder.skew;
}

bool ctf_packet_has_more(struct ctf_stream *s);
bool ctf_read_header(struct ctf_stream *s);
bool ctf_read_body(struct ctf_stream *s, struct batch *out);
// Adds the packet's events to the run, until that holds this many.
enum ctf_stop { STOP_WHEN_FULL, STOP_AT_END, STOP_AT_DAMAGE };
enum ctf_stop ctf_decode_events(struct ctf_stream *s, size_t events);

// salvage.c. These report the damage, and give whether the stream stands in a packet again.

bool ctf_recover_from_event(struct ctf_stream *s);
bool ctf_recover_from_packet(struct ctf_stream *s, uint64_t offset);
// The stream stands before a packet's first event. If another packet starts inside this one, as
// when a reset has cut it short, the events end there.
bool ctf_cut_short_packet(struct ctf_stream *s);
// The same for a stream that is followed, before any of its events. As long as it cannot tell, it
// holds the bytes that are sure to be this packet's.
void ctf_hold_sure_bytes(struct ctf_stream *s);
// The stream stands at the start of its file. Without packets, that may be inside an event.
void ctf_find_first_event(struct ctf_stream *s);
// A damaged size can make a packet swallow the next ones. This finds the first of them.
bool ctf_recover_from_padding(struct ctf_stream *s);
// The magic number's bytes, if each packet starts with them.
bool ctf_find_magic_bytes(const struct ctf_program *program, char magic[sizeof(uint32_t)]);

// ring.c.

// For these four the file is at its start.
bool ctf_is_ring(struct input *in);
// Starves the stream if its file is a ring, and has not all come.
void ctf_await_ring(struct ctf_stream *s);
// That of its metadata. False if the header is damaged.
bool ctf_ring_checksum(struct input *in, uint32_t *checksum);
// Whether the file is a ring whose table can be used.
bool ctf_open_ring(struct ctf_stream *s);
// Enters the oldest packet that is left and checks out.
bool ctf_enter_next_slot(struct ctf_stream *s);
// Reports `cause` as damage at this offset.
void ctf_give_up_slot(struct ctf_stream *s, uint64_t offset);
void ctf_ring_deinit(struct ctf_ring *ring);

// losses.c.

// Compares the counters of the packet that the stream has entered with those of the last.
void ctf_heed_counters(struct ctf_stream *s);
// Marks what is missing before its first event, once its times are known.
void ctf_mark_losses(struct ctf_stream *s);
// A packet's counts are believed only once all of it has been read.
void ctf_count_losses(struct ctf_stream *s);

// times.c.

// Whether the packet has all the bits of a start and of an end that is not before it.
bool ctf_has_times(const struct ctf_stream *s);
// The stream has just entered a packet, after `previous`. If it can have no event that is `wanted`,
// this moves the input to the next one, which checks out. Otherwise the stream stays where it is.
bool ctf_skip_packet(struct ctf_stream *s);
// Whether the packet, which has been decoded, has its last event between its own two times.
bool ctf_has_true_times(const struct ctf_stream *s);
// The times of the first and last event of streams that are at their start, and stay there. False
// if their packets cannot tell those exactly, or only by reading much of the files twice.
bool ctf_prescan_range(const struct ctf_stream *streams, size_t count, struct time_range *range);
