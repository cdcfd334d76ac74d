// Memory has a ring's magic in other places too: in the code's constants, in a header that was made
// on the stack, and in copies. So a ring counts only if its table and a packet check out.
#include "formats/ctf/ram_dump.h"

#include <inttypes.h>

#include "formats/ctf/build.h"
#include "formats/ctf/ring_dump.h"

enum { MOST_RINGS = 64, MOST_HEADS = 4096 };
#define BLOCK (64 * KIB)
#define MOST_STATE KIB           // the tracer's, between the header and the table
#define STREAM_PROOF (128 * KIB) // what starts with so much of packets is no dump of memory

static const struct diagnostic FOUND = {"ctf_rings_found", SEVERITY_INFO,
                                        "rings in dumps that have more memory"};
static const struct diagnostic PASSED_OVER = {"ctf_rings_passed_over", SEVERITY_INFO,
                                              "older copies of rings, and rings of other builds"};

struct ring_file {
    struct input input;
    char *name;
};

struct ring {
    struct ring_dump dump;
    uint64_t address; // 0 if it is not known
    uint32_t at;      // in its open packet
};

struct search {
    const struct ctf_file *file;
    struct ctf_stream stream;
    VEC(struct ring) rings;
    bool has_too_many;
    uint64_t size;                      // that has been searched
    uint64_t packet_bytes, packets_end; // of those outside the rings
};

static struct diagnostics *diagnostics_of(const struct search *s) {
    return &s->file->program->metadata.catalog->diagnostics;
}

static uint64_t end_of(const struct ring *ring) {
    return ring->dump.start + ring_size(&ring->dump);
}

// Searching.

// Gives the offset of the next that starts before `end` and is in the window, or else `end`.
static uint64_t find(struct input *in, uint64_t from, uint64_t end, const char *magic,
                     size_t size) {
    if (from >= end || !input_seek(in, from))
        return end;
    struct text window = input_window(in);
    const char *found = memmem(window.at, MIN(window.size, end - from + size - 1), magic, size);
    return found ? from + (found - window.at) : end;
}

static void consider_head(struct search *s, uint64_t offset) {
    struct ring ring = {{s->file->input, offset}};
    const uint32_t *head = ring.dump.head;
    if (ring_read_head(&ring.dump) || head[HEAD_SLOTS_OFFSET] > MOST_STATE ||
        head[HEAD_AT_OFFSET] >= head[HEAD_SLOTS_OFFSET])
        return;
    ring.address = ring_address(&ring.dump);
    ring.at = ring_word_at(&ring.dump, head[HEAD_AT_OFFSET]);
    s->has_too_many |= s->rings.count == MOST_HEADS;
    if (!s->has_too_many)
        *vec_add(&s->rings) = ring;
}

// It looks only at the window, which so stays in place.
static bool enter_packet(struct search *s, uint64_t offset) {
    if (!input_seek(s->file->input, offset))
        return false;
    ctf_hold_window(&s->stream, &s->stream);
    return ctf_enter_packet(&s->stream, offset);
}

static void count_packets(struct search *s, uint64_t from, uint64_t end) {
    char magic[sizeof(uint32_t)];
    bool has_magic = ctf_find_magic_bytes(s->file->program, magic);
    for (uint64_t offset = MAX(from, s->packets_end); offset < end;
         offset = MAX(offset + 1, s->packets_end)) {
        if (has_magic && (offset = find(s->file->input, offset, end, magic, sizeof magic)) == end)
            return;
        if (!has_magic && offset != s->packets_end)
            return;
        if (!enter_packet(s, offset) || s->stream.packet.total == NO_SIZE)
            continue;
        s->packet_bytes += s->stream.packet.total / 8;
        s->packets_end = ctf_packet_end(&s->stream.packet);
    }
}

// Memory may have a sink's queue, and a UART may have sent a ring between its packets.
static bool is_mostly_packets(const struct search *s) {
    uint64_t outside = s->size;
    vec_each (ring, &s->rings)
        outside -= MIN(outside, ring_size(&ring->dump));
    return s->packet_bytes > outside / 2;
}

static void search_block(struct search *s, uint64_t from, uint64_t end) {
    while (from < end) {
        uint64_t offset = find(s->file->input, from, end, RING_MAGIC, sizeof RING_MAGIC);
        count_packets(s, from, offset);
        size_t before = s->rings.count;
        if (offset < end)
            consider_head(s, offset);
        if (s->rings.count > before)
            s->packets_end = MAX(s->packets_end, end_of(vec_last(&s->rings)));
        from = offset + 1;
    }
}

static void search_heads(struct search *s) {
    struct input *in = s->file->input;
    while (input_seek(in, s->size) &&
           (s->size < STREAM_PROOF || s->rings.count || !is_mostly_packets(s))) {
        input_fill(in, BLOCK + 2 * MOST_STATE);
        uint64_t from = s->size;
        s->size += MIN(input_window(in).size, BLOCK);
        if (s->size == from)
            return;
        search_block(s, from, s->size);
    }
}

// Choosing.

static bool is_of_other_build(const struct search *s, const struct ring *ring) {
    return s->file->program->is_generated &&
           ring->dump.head[HEAD_CHECKSUM] != s->file->program->checksum;
}

static bool enter_slot(struct search *s, const struct ring *ring, const struct ctf_slot *slot) {
    if (!input_seek(s->file->input, slot->offset))
        return false;
    input_fill(s->file->input, MOST_STATE);
    s->stream.ring = (struct ctf_ring){
        .current = slot, .packet_bits = ring->dump.head[HEAD_PACKET_SIZE] * (uint64_t)8};
    bool is_packet = enter_packet(s, slot->offset);
    s->stream.ring.current = NULL;
    return is_packet;
}

// Damage may have hit some of its table and of its packets, but not most. Only the pointers can
// vouch for the ring of another build.
static bool checks_out(struct search *s, struct ring *ring) {
    enum { TRIED_PACKETS = 8 };
    const uint32_t *head = ring->dump.head;
    struct ctf_slot slots[TRIED_PACKETS];
    uint64_t used = 0, wrong = 0;
    for (uint64_t i = 0;
         i < head[HEAD_PACKET_COUNT] && !ring->dump.is_short && wrong <= used + TRIED_PACKETS;
         i++) {
        uint32_t content = ring_word_at(&ring->dump, head[HEAD_SLOTS_OFFSET] + i * SLOT_SIZE);
        if (content / 8 > head[HEAD_PACKET_SIZE])
            wrong++;
        else if (content != SLOT_EMPTY && used++ < TRIED_PACKETS)
            slots[used - 1] = ring_slot(&ring->dump, i, content, ring->at);
    }
    if (ring->dump.is_short || used <= wrong)
        return false;
    if (is_of_other_build(s, ring))
        return ring->address;
    for (size_t i = 0; i < MIN(used, TRIED_PACKETS); i++)
        if (enter_slot(s, ring, &slots[i]))
            return true;
    return false;
}

static void keep_sound_rings(struct search *s) {
    size_t kept = 0;
    vec_each (ring, &s->rings) {
        if (!checks_out(s, ring))
            continue;
        if (kept == MOST_RINGS) {
            s->has_too_many = true;
            break;
        }
        s->rings.at[kept++] = *ring;
    }
    s->rings.count = kept;
}

static int compare_progress(const struct ring *a, const struct ring *b) {
    static const size_t COUNTS[] = {HEAD_RESETS, HEAD_OVERWRITTEN, HEAD_NEWEST};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++)
        if (a->dump.head[COUNTS[i]] != b->dump.head[COUNTS[i]])
            return COMPARE(a->dump.head[COUNTS[i]], b->dump.head[COUNTS[i]]);
    return COMPARE(a->at, b->at) ?: COMPARE(b->dump.start, a->dump.start);
}

// A copy has the shape and the pointers of its original.
static const struct ring *newest_copy(const struct search *s, const struct ring *ring) {
    const struct ring *newest = ring;
    vec_each (other, &s->rings)
        if (other->address == ring->address &&
            memcmp(other->dump.head, ring->dump.head, HEAD_NEWEST * sizeof(uint32_t)) == 0 &&
            compare_progress(other, newest) > 0)
            newest = other;
    return newest;
}

static void note_ring(const struct search *s, const struct diagnostic *kind,
                      const struct ring *ring, const char *what) {
    diagnostics_report(diagnostics_of(s), kind,
                       "%s: byte %" PRIu64 ": a ring of %" PRIu64 " bytes %s", s->file->input->name,
                       ring->dump.start, ring_size(&ring->dump), what);
}

// Its bytes go to a spool, so that each ring has an input of its own, even in a pipe.
static struct ctf_file cut_out(const struct search *s, const struct ring *ring,
                               struct found_rings *found) {
    struct input *in = s->file->input;
    struct ring_file *file = *vec_add(&found->files) = NEW(struct ring_file);
    file->name = format_string("%s@%" PRIu64, in->name, ring->dump.start);
    input_init_pieces(&file->input, file->name);
    input_seek(in, ring->dump.start);
    for (uint64_t left = ring_size(&ring->dump); left && input_fill(in, 1);) {
        struct text piece = {input_window(in).at, MIN(input_window(in).size, left)};
        input_add_piece(&file->input, piece);
        input_consume(in, piece.size);
        left -= piece.size;
    }
    return (struct ctf_file){&file->input, file->name, s->file->program};
}

static void take_rings(struct search *s, struct found_rings *found, ctf_files *files,
                       struct error *err) {
    size_t before = files->count;
    vec_each (ring, &s->rings) {
        if (is_of_other_build(s, ring)) {
            note_ring(s, &PASSED_OVER, ring,
                      "is from another build of the tracer, and is not read");
        } else if (newest_copy(s, ring) != ring) {
            note_ring(s, &PASSED_OVER, ring,
                      "is a copy of one that has got at least as far, and is not read");
        } else {
            note_ring(s, &FOUND, ring, "is read");
            *vec_add(files) = cut_out(s, ring, found);
        }
    }
    const struct input *in = s->file->input;
    if (s->has_too_many)
        diagnostics_report(diagnostics_of(s), &DAMAGED_INPUT,
                           "%s: it has too many rings, and the last are not read", in->name);
    if (in->problem.failed)
        diagnostics_report(diagnostics_of(s), &DAMAGED_INPUT, "%s: %s", in->name,
                           in->problem.message);
    if (files->count == before)
        ctf_refuse_build(s->file, s->rings.at->dump.head[HEAD_CHECKSUM], err);
}

// Metadata that has been edited no longer says that weft made it.
static bool may_be_dump(struct search *s) {
    const struct ctf_program *program = s->file->program;
    if (!program->metadata.catalog->sources.at[program->source].is_device ||
        s->file->input->is_part || !ctf_open_file(&s->stream, CTF_HEAD_SIZE, &(struct error){0}))
        return false;
    return program->is_generated || !ctf_enter_packet(&s->stream, 0);
}

bool ctf_take_rings(const struct ctf_file *file, struct found_rings *found, ctf_files *files,
                    struct error *err) {
    struct search s = {file, {file, file + 1}};
    if (may_be_dump(&s)) {
        file->input->read_size = BLOCK;
        search_heads(&s);
    }
    keep_sound_rings(&s);
    bool is_dump =
        s.rings.count && (s.rings.at->dump.start ? !is_mostly_packets(&s) : s.rings.count > 1);
    if (is_dump)
        take_rings(&s, found, files, err);
    ctf_stream_deinit(&s.stream);
    vec_deinit(&s.rings);
    return is_dump;
}

void found_rings_deinit(struct found_rings *found) {
    vec_each (file, &found->files) {
        input_deinit(&(*file)->input);
        free((*file)->name);
        free(*file);
    }
    vec_deinit(&found->files);
}
