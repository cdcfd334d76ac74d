// Finds where a damaged stream can be read again.
//
// A packet checks out if its header and sizes are right. Bytes may be missing, so the search starts
// inside the last good packet and not where that says that it ends. Without a magic number, and
// between events, a place also needs some events after it that decode; and that is only a guess.
#include <inttypes.h>

#include "base/cut_off.h"
#include "formats/ctf/ctf.h"
#include "formats/ctf/stream.h"

enum { EVENTS_FOR_A_GUESS = 8, MOST_REREADS = 16 };
enum { EVENTS_FOR_A_START = 3 };      // so many hardly decode from inside an event
#define MAX_CHECKED_PACKET (64 * KIB) // what goes over a wire is smaller
#define GUESS_SIZE (64 * KIB)         // of those events together
#define NOT_FOUND UINT64_MAX

static const struct diagnostic GUESSES = {"ctf_guessed_recoveries", SEVERITY_ERROR,
                                          "places where reading went on at a guess"};
static const struct diagnostic JOINS = {"ctf_joins", SEVERITY_INFO,
                                        "times that following began in the middle of a packet"};
static const struct diagnostic CUT_OFF = {"ctf_packets_cut_off", SEVERITY_DATA_LOSS,
                                          "ends of packets, where their source went away",
                                          .takes_events = true};

static bool only_zeros_from(struct ctf_stream *s, uint64_t offset) {
    struct input *in = s->file->input;
    if (!ctf_seek(s, offset))
        return false;
    for (; ctf_fill(s, 1); input_consume(in, input_window(in).size)) {
        struct text window = input_window(in);
        if (window.at[0] || memcmp(window.at, window.at + 1, window.size - 1) != 0)
            return false;
    }
    return true;
}

bool ctf_find_magic_bytes(const struct ctf_program *program, char magic[sizeof(uint32_t)]) {
    const struct op *header = &program->ops.at[program->packet_header];
    if (header->size < 2 || header[1].roles != 1u << ROLE_MAGIC || header[1].length != 32 ||
        header[1].type->is_reversed)
        return false;
    uint32_t word = header[1].is_big ? htobe32(CTF_MAGIC) : htole32(CTF_MAGIC);
    memcpy(magic, &word, sizeof word);
    return true;
}

// A search that was starved goes on where it stopped. False if it is starved now.
static bool search_from(struct ctf_stream *s, uint64_t *from) {
    struct ctf_waiting *waiting = s->waiting;
    if (waiting && !waiting->is_starved)
        waiting->searched = *from =
            MAX(MAX(*from, waiting->searched), input_earliest(s->file->input));
    return !ctf_is_starved(s);
}

// The first offset from `from` up to `end` that has the bytes, or any offset if there are none.
static uint64_t next_candidate(struct ctf_stream *s, struct text bytes, uint64_t from,
                               uint64_t end) {
    while (search_from(s, &from) && from < end && ctf_seek(s, from) &&
           ctf_fill(s, MAX(bytes.size, 1))) {
        struct text window = input_window(s->file->input);
        window.size = MIN(window.size - bytes.size + 1, end - from) + bytes.size - 1;
        const char *found = memmem(window.at, window.size, bytes.at, bytes.size);
        if (found)
            return from + (found - window.at);
        from += window.size - bytes.size + 1;
    }
    return NOT_FOUND;
}

// A wrong guess may claim any size, so it gets only so many bytes, from the candidate on.
static void start_guess(struct ctf_stream *s) {
    bool is_all = input_window(s->file->input).size >= GUESS_SIZE || ctf_gather(s, 2 * GUESS_SIZE);
    ctf_hold_window(s, s);
    if (s->waiting)
        s->waiting->held_may_grow = !is_all && s->held.size < GUESS_SIZE;
    s->held.size = MIN(s->held.size, GUESS_SIZE);
}

static void end_guess(struct ctf_stream *s, uint64_t clock) {
    s->held = (struct text){0};
    s->decoder.clock = clock;
}

static bool events_follow(struct ctf_stream *s) {
    SCOPED(batch_deinit) struct batch scratch = {0};
    int count = 0;
    bool ok = true;
    for (; count < EVENTS_FOR_A_GUESS && ok && ctf_packet_has_more(s); count++) {
        uint64_t earlier = s->decoder.clock;
        ok = ctf_read_header(s) && s->decoder.clock >= earlier && ctf_read_body(s, &scratch);
        batch_clear(&scratch);
    }
    return ok && count > 0;
}

static uint64_t find_packet(struct ctf_stream *s, uint64_t from, uint64_t end, bool *is_guess) {
    char magic[sizeof(uint32_t)];
    *is_guess = !ctf_find_magic_bytes(s->program, magic);
    struct text start = {magic, *is_guess ? 0 : sizeof magic};
    uint64_t clock = s->decoder.clock;
    for (; (from = next_candidate(s, start, from, end)) != NOT_FOUND; from++) {
        if (*is_guess)
            start_guess(s);
        bool checks_out = ctf_enter_packet(s, from) &&
                          (!*is_guess || (s->packet.total != NO_SIZE && events_follow(s)));
        end_guess(s, clock);
        if (checks_out && ctf_enter_packet(s, from))
            break;
    }
    return from;
}

// Looks from `from` on, though the bytes up to `reach` have been read. Packets that each start
// inside the last would have the file read over and over, so in the end it looks only from `reach`.
static uint64_t find_packet_again(struct ctf_stream *s, uint64_t from, uint64_t reach,
                                  bool *is_guess) {
    if (s->bytes_reread / MOST_REREADS > MAX(reach, s->file->input->size))
        from = MAX(from, reach);
    uint64_t found = find_packet(s, from, NOT_FOUND, is_guess);
    s->bytes_reread += reach - MIN(found, reach);
    return found;
}

static uint64_t guess_event(struct ctf_stream *s, uint64_t from) {
    uint64_t clock = s->decoder.clock;
    for (; (from = next_candidate(s, text_of(""), from, NOT_FOUND)) != NOT_FOUND; from++) {
        start_guess(s);
        ctf_go_to(s, (from - s->packet.offset) * 8);
        bool checks_out = events_follow(s);
        end_guess(s, clock);
        ctf_go_to(s, (from - s->packet.offset) * 8);
        if (checks_out)
            break;
    }
    return from;
}

struct damage {
    uint64_t offset;
    struct ctf_cause cause;
};

// A device does not wait for its listener, so that is no damage.
static bool has_joined(struct ctf_stream *s, const struct damage *damage, uint64_t found) {
    if (!input_is_of_link(s->file->input) || damage->offset || found == NOT_FOUND ||
        damage->cause.kind != CAUSE_OTHER || s->step != STEP_BAD_PACKET)
        return false;
    ctf_run_report(s->run, &JOINS,
                   "%s: joined in the middle of a packet; %" PRIu64 " bytes are skipped",
                   s->file->input->name, found);
    return true;
}

// Nor is an end that Ctrl-C has made, or one that the transport has told of.
static bool was_cut_off(struct ctf_stream *s) {
    if (s->cause.kind != CAUSE_FILE_ENDS || !input_is_cut_off(s->file->input))
        return false;
    bool is_lost = input_has_lost_link(s->file->input);
    ctf_run_count(s->run, &CUT_OFF, is_lost);
    if (is_lost)
        ctf_time_distrust(s);
    return true;
}

static bool report(struct ctf_stream *s, const struct damage *damage, uint64_t found,
                   bool is_guess) {
    ctf_time_distrust(s);
    if (!is_guess && has_joined(s, damage, found))
        return true;
    SCOPED(free_string)
    char *outcome =
        found == NOT_FOUND ? format_string("nothing after that can be read")
        : found > damage->offset
            ? format_string("bytes %" PRIu64 " to %" PRIu64 " are skipped", damage->offset,
                            found - 1)
            : format_string("bytes are missing, and a packet starts at byte %" PRIu64, found);
    is_guess &= found != NOT_FOUND;
    ctf_run_report(s->run, &DAMAGED_INPUT, "%s: byte %" PRIu64 ": %s; %s%s", s->file->input->name,
                   damage->offset, damage->cause.text, outcome,
                   is_guess ? ", and what follows is a guess" : "");
    ctf_run_count(s->run, &GUESSES, is_guess);
    return found != NOT_FOUND;
}

static bool ends_in_zeros(struct ctf_stream *s, uint64_t offset) {
    if (!only_zeros_from(s, offset))
        return false;
    ctf_run_report(s->run, &ENDS_EARLY, "%s: byte %" PRIu64 ": only zeros follow",
                   s->file->input->name, offset);
    return true;
}

bool ctf_recover_from_event(struct ctf_stream *s) {
    struct damage damage = {s->packet.offset + s->event_start / 8, s->cause};
    if (was_cut_off(s))
        return false;
    if (s->ring.current) {
        s->decoder.clock = s->packet.start_clock;
        ctf_give_up_slot(s, damage.offset);
        return ctf_enter_next_slot(s);
    }
    if (s->packet.total == NO_SIZE) {
        bool has_unknown_id = !s->event;
        ctf_time_distrust(s);
        s->decoder.clock = s->time.now.last;
        return !(has_unknown_id && s->event_start && ends_in_zeros(s, damage.offset)) &&
               report(s, &damage, guess_event(s, damage.offset + 1), true);
    }
    bool is_guess;
    s->decoder.clock = s->packet.start_clock;
    bool ran_out = s->event && !s->decoder.fault;
    uint64_t reach =
        ran_out ? s->packet.offset + (s->decoder.skew + s->decoder.limit) / 8 : damage.offset;
    uint64_t found = find_packet_again(s, s->packet.offset + 1, reach, &is_guess);
    return report(s, &damage, found, is_guess);
}

bool ctf_recover_from_packet(struct ctf_stream *s, uint64_t offset) {
    struct damage damage = {offset, s->cause};
    if (was_cut_off(s) || (offset && ends_in_zeros(s, offset)))
        return false;
    bool is_guess;
    s->decoder.clock = s->previous.start_clock;
    struct ctf_packet last = offset ? s->previous : (struct ctf_packet){0};
    uint64_t found =
        find_packet_again(s, last.offset + 1, last.offset + last.content / 8, &is_guess);
    return report(s, &damage, found, is_guess);
}

// Packets that were cut short.

enum { MAGIC_SIZE = sizeof(uint32_t) };

// From the byte that the stream stands in, where its window starts.
struct remainder {
    char magic[MAGIC_SIZE];
    uint64_t place;
    size_t events, all; // in bytes
};

// False if the packet is not to be checked.
static bool find_remainder(struct ctf_stream *s, struct remainder *rest) {
    if (s->packet.total / 8 > MAX_CHECKED_PACKET || s->ring.current ||
        !ctf_find_magic_bytes(s->program, rest->magic))
        return false;
    rest->place = ctf_place(s);
    rest->events = s->packet.content / 8 - rest->place / 8;
    rest->all = s->packet.total / 8 - rest->place / 8;
    ctf_go_to(s, rest->place);
    return true;
}

static bool is_followed_by_magic(struct text window, const struct remainder *rest) {
    return window.size >= rest->all + MAGIC_SIZE &&
           memcmp(window.at + rest->all, rest->magic, MAGIC_SIZE) == 0;
}

// NULL unless it starts among the events.
static const char *find_inner_magic(struct text window, const struct remainder *rest) {
    return memmem(window.at, MIN(window.size, rest->events + MAGIC_SIZE - 1), rest->magic,
                  MAGIC_SIZE);
}

static bool starts_packet(const struct ctf_stream *s, size_t distance) {
    SCOPED(ctf_stream_deinit) struct ctf_stream other = {.waiting = s->waiting};
    ctf_hold_window(&other, s);
    return ctf_enter_packet(&other, other.held_offset + distance);
}

static void cut_events(struct ctf_stream *s, const struct remainder *rest, size_t size) {
    s->packet.content = MAX(rest->place, (rest->place / 8 + size) * 8);
}

bool ctf_cut_short_packet(struct ctf_stream *s) {
    struct remainder rest;
    if (!find_remainder(s, &rest))
        return false;
    input_fill(s->file->input, rest.all + CTF_HEAD_SIZE);
    struct text window = input_window(s->file->input);
    bool is_whole = window.size == rest.all || is_followed_by_magic(window, &rest);
    const char *found = is_whole ? NULL : find_inner_magic(window, &rest);
    bool is_cut = found && starts_packet(s, found - window.at);
    if (is_cut)
        cut_events(s, &rest, found - window.at);
    ctf_go_to(s, rest.place);
    return is_cut;
}

// The bytes before any that may be the start of the magic number.
static size_t size_before_tail(struct text window, const char *magic) {
    size_t size = MIN(window.size, MAGIC_SIZE - 1);
    while (size && memcmp(window.at + window.size - size, magic, size) != 0)
        size--;
    return window.size - size;
}

// Gives how many bytes are sure to be the packet's, unless that is settled for all of it.
static size_t settle_early(struct ctf_stream *s, const struct remainder *rest) {
    struct text window = input_window(s->file->input);
    const char *found = find_inner_magic(window, rest);
    size_t sure = found ? (size_t)(found - window.at) : size_before_tail(window, rest->magic);
    bool is_due = window.size >= rest->all + MAGIC_SIZE || ctf_is_quiet(s);
    if (sure >= rest->events || is_followed_by_magic(window, rest)) {
        s->packet.is_settled = true;
    } else if (!found) {
        s->packet.is_settled = is_due && window.size >= rest->all;
    } else if (is_due) {
        if (starts_packet(s, sure))
            cut_events(s, rest, sure);
        s->packet.is_settled = !s->waiting->is_starved;
        s->waiting->is_starved = false;
    }
    return MAX(sure, rest->place % 8 != 0);
}

void ctf_hold_sure_bytes(struct ctf_stream *s) {
    struct remainder rest;
    if (s->packet.is_settled || !find_remainder(s, &rest))
        return;
    s->waiting->held_may_grow = !ctf_gather(s, rest.all + CTF_HEAD_SIZE);
    if (!s->waiting->held_may_grow) {
        s->packet.is_settled = true;
        ctf_cut_short_packet(s);
        return;
    }
    size_t sure = settle_early(s, &rest);
    if (!s->packet.is_settled) {
        ctf_hold_window(s, s);
        s->held.size = sure;
    }
}

// The first events of a stream with no packets, as they decode from some byte.
struct opening {
    int count;
    uint64_t ends[EVENTS_FOR_A_GUESS]; // in bytes
    bool is_refused;                   // the next one, and not for lack of bytes
};

static struct opening open_at(struct ctf_stream *s, uint64_t offset) {
    SCOPED(batch_deinit) struct batch scratch = {0};
    struct opening opening = {0};
    ctf_go_to(s, offset * 8);
    while (opening.count < EVENTS_FOR_A_GUESS && ctf_packet_has_more(s)) {
        if (!ctf_read_header(s) || !ctf_read_body(s, &scratch)) {
            opening.is_refused = !s->event || s->decoder.fault;
            break;
        }
        opening.ends[opening.count++] = ctf_place(s) / 8;
        batch_clear(&scratch);
    }
    return opening;
}

// A byte inside those few events from which more decode, or 0.
static uint64_t find_better_start(struct ctf_stream *s, const struct opening *first) {
    uint64_t end = first->ends[MIN(first->count, EVENTS_FOR_A_START) - 1];
    for (uint64_t offset = 1; offset < end; offset++) {
        struct opening other = open_at(s, offset);
        if (!other.is_refused && other.count > first->count + 1)
            return offset;
    }
    return 0;
}

void ctf_find_first_event(struct ctf_stream *s) {
    if (ctf_place(s) != 0 || s->packet.total != NO_SIZE)
        return;
    uint64_t clock = s->decoder.clock;
    start_guess(s);
    if (ctf_is_quiet(s))
        s->waiting->held_may_grow = false;
    struct opening first = open_at(s, 0);
    uint64_t start = first.is_refused && first.count ? find_better_start(s, &first) : 0;
    end_guess(s, clock);
    if (start)
        report(s, &(struct damage){0, {.text = "the stream starts inside an event"}}, start, true);
    ctf_go_to(s, start * 8);
}

bool ctf_recover_from_padding(struct ctf_stream *s) {
    const struct ctf_packet packet = s->packet;
    uint64_t start = packet.offset + packet.content / 8, end = ctf_packet_end(&packet),
             clock = s->decoder.clock;
    char magic[sizeof(uint32_t)];
    bool is_guess;
    if (!ctf_find_magic_bytes(s->program, magic))
        return false;
    // Padding may hold what a reused buffer held before, and that is older.
    for (uint64_t found = start; (found = find_packet(s, found, end, &is_guess)) != NOT_FOUND;
         found++) {
        if (s->packet.start_clock >= packet.start_clock)
            return report(
                s, &(struct damage){start, {.text = "a packet's size takes in the next packet"}},
                found, false);
        s->decoder.clock = clock;
    }
    s->packet = packet;
    return false;
}
