#include "formats/ctf/build.h"

#include <inttypes.h>
#include <zlib.h>

#include "base/cursor.h"

// As src/gen/code/metadata.c and src/gen/platforms/stamp.c.in write them.
#define GENERATED "/* Made by weft gen; do not edit. */"
static const char STAMP[8] = "\xc1weft\xfc\x01\xc1"; // the checksum follows, little-endian

#define STAMP_REACH (64 * KIB)

// Lines may have been given other ends on the way. The generator writes no carriage return.
static uint32_t checksum_of(struct text text) {
    uLong sum = 0;
    while (text.size) {
        const char *end = memchr(text.at, '\r', text.size);
        size_t size = end ? (size_t)(end - text.at) : text.size;
        sum = crc32_z(sum, (const Bytef *)text.at, size);
        text = text_skip(text, size + (end != NULL));
    }
    return sum;
}

void ctf_take_checksum(struct ctf_program *program) {
    struct text text = buffer_text(&program->metadata.text);
    program->is_generated =
        memmem(text.at, MIN(text.size, CTF_HEAD_SIZE), GENERATED, strlen(GENERATED));
    program->checksum = program->is_generated ? checksum_of(text) : 0;
}

static bool find_stamp_in(struct text bytes, uint32_t *checksum) {
    const char *found = bytes.size > sizeof *checksum
                            ? memmem(bytes.at, bytes.size - sizeof *checksum, STAMP, sizeof STAMP)
                            : NULL;
    if (found)
        *checksum = load_le32(found + sizeof STAMP);
    return found;
}

// Reads no more than it takes, as the stream will read these bytes again.
static bool find_stamp(struct ctf_stream *s, uint32_t *checksum) {
    if (ctf_is_ring(s->file->input))
        return ctf_ring_checksum(s->file->input, checksum);
    for (size_t size = CTF_HEAD_SIZE; size <= STAMP_REACH; size *= 2) {
        bool is_all = ctf_gather(s, size);
        struct text head = input_window(s->file->input);
        if (find_stamp_in((struct text){head.at, MIN(head.size, size)}, checksum))
            return true;
        if (head.size < size)
            return !is_all && !s->waiting->is_stamp_overdue && ctf_starve(s);
    }
    return false;
}

bool ctf_refuse_build(const struct ctf_file *file, uint32_t written, struct error *err) {
    return fail(err,
                "%s: it is from another build of the tracer than %s: its metadata had the "
                "CRC-32 %08" PRIx32 ", and this has %08" PRIx32,
                file->input->name, file->program->metadata.source.name, written,
                file->program->checksum);
}

bool ctf_check_build(const struct ctf_file *file, struct error *err) {
    SCOPED(ctf_stream_deinit) struct ctf_stream s = {file, file + 1};
    if (!file->program->is_generated || !ctf_open_file(&s, CTF_HEAD_SIZE, &(struct error){0}))
        return true; // the stream reports that
    uint32_t written;
    return !find_stamp(&s, &written) || written == file->program->checksum ||
           ctf_refuse_build(file, written, err);
}

// Streams that are followed.

// The firmware's new metadata may be there by now.
static bool fits_stamp(struct ctf_stream *s, uint64_t offset) {
    struct ctf_waiting *w = s->waiting;
    bool fits = !s->program->is_generated || !w->has_stamp || w->stamp == s->program->checksum;
    if (!fits)
        ctf_blame(s, "it is from another build of the tracer");
    if (ctf_is_starved(s) || (!fits && ctf_awaits_metadata(s, offset)))
        return false;
    struct error err = {0};
    if (!fits && !w->is_alien && !ctf_refuse_build(s->file, w->stamp, &err))
        ctf_run_report(s->run, &DAMAGED_INPUT, "%s; its events are skipped", err.message);
    if (!fits)
        ctf_time_distrust(s);
    w->is_alien = !fits;
    return fits;
}

bool ctf_await_build(struct ctf_stream *s) {
    ctf_await_ring(s);
    if (ctf_is_starved(s))
        return false;
    s->waiting->has_stamp = s->program->is_generated && find_stamp(s, &s->waiting->stamp);
    input_seek(s->file->input, 0);
    return fits_stamp(s, 0) || (!ctf_is_starved(s) && !ctf_is_ring(s->file->input));
}

// A stamp is the last of its packet.
static void await_own_stamp(struct ctf_stream *s) {
    const size_t stamp_size = sizeof STAMP + sizeof s->waiting->stamp;
    const struct ctf_packet *packet = &s->packet;
    if (packet->total / 8 > STAMP_REACH || (packet->total - packet->content) / 8 < stamp_size)
        return;
    ctf_go_to(s, ctf_place(s));
    size_t rest = packet->total / 8 - ctf_place(s) / 8;
    if (!ctf_gather(s, rest) && !ctf_is_quiet(s))
        ctf_starve(s);
    struct text window = input_window(s->file->input);
    if (window.size >= rest)
        s->waiting->has_stamp |= find_stamp_in(
            (struct text){window.at + rest - stamp_size, stamp_size}, &s->waiting->stamp);
}

bool ctf_packet_is_of_build(struct ctf_stream *s) {
    if (s->program->is_generated && !s->ring.current)
        await_own_stamp(s);
    return fits_stamp(s, s->packet.offset);
}
