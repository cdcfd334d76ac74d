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

// Reads no more than it takes, as the stream will read these bytes again.
static bool find_stamp(struct input *in, uint32_t *checksum) {
    for (size_t size = CTF_HEAD_SIZE; size <= STAMP_REACH; size *= 2) {
        bool is_full = input_fill(in, size);
        struct text head = input_window(in);
        const char *found =
            head.size > sizeof *checksum
                ? memmem(head.at, MIN(head.size, size) - sizeof *checksum, STAMP, sizeof STAMP)
                : NULL;
        if (found)
            *checksum = load_le32(found + sizeof STAMP);
        if (found || !is_full)
            return found;
    }
    return false;
}

bool ctf_check_build(const struct ctf_file *file, struct error *err) {
    const struct named_text *metadata = &file->program->metadata.source;
    struct text text = buffer_text(&file->program->metadata.text);
    if (!memmem(text.at, MIN(text.size, CTF_HEAD_SIZE), GENERATED, strlen(GENERATED)))
        return true;
    SCOPED(ctf_stream_deinit) struct ctf_stream s = {file, file + 1};
    uint32_t written, given = checksum_of(text);
    if (!ctf_open_file(&s, CTF_HEAD_SIZE, &(struct error){0}))
        return true; // the stream reports that
    bool has_checksum = ctf_is_ring(file->input) ? ctf_ring_checksum(file->input, &written)
                                                 : find_stamp(file->input, &written);
    return !has_checksum || written == given ||
           fail(err,
                "%s: it is from another build of the tracer than %s: its metadata had the "
                "CRC-32 %08" PRIx32 ", and this has %08" PRIx32,
                file->input->name, metadata->name, written, given);
}
