// The bytes of a trace.dat, at any offset.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "formats/ftrace/dat_file.h"

#define MAX_BLOCK (256 * MIB)
#define UNPACK_STEP MIB

void dat_damage(struct dat_file *file, uint64_t offset, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diagnostics_damage_at(&file->request.catalog->diagnostics, file->request.input->name, offset,
                          format, args);
    va_end(args);
}

bool dat_open_bytes(struct dat_file *file, struct error *err) {
    struct input *in = file->request.input;
    if (input_is_live(in))
        return fail(err, "%s: a trace.dat can be read only once it is whole", in->name);
    while (!input_is_plain_file(in) && input_fill(in, 1)) {
        spool_append(&file->copy, input_window(in).at, input_window(in).size);
        input_consume(in, input_window(in).size);
    }
    file->size = input_is_plain_file(in) ? in->size : spool_size(&file->copy);
    return spool_ok(&file->copy, err);
}

struct tracing_cursor dat_read(struct dat_file *file, uint64_t offset, size_t size,
                               struct buffer *into) {
    struct input *in = file->request.input;
    size = MIN(size, file->size - MIN(offset, file->size));
    into->count = 0;
    char *room = buffer_room(into, size);
    if (size && input_is_plain_file(in)) {
        ssize_t got = read_at(in->fd, room, size, offset);
        if (got != (ssize_t)size)
            fail(&in->problem, "byte %" PRIu64 ": %s", offset,
                 got < 0 ? strerror(errno) : "the file shrank while it was read");
        into->count = MAX(got, 0);
    } else if (size) {
        spool_read(&file->copy, room, size, offset);
        into->count = spool_ok(&file->copy, &in->problem) ? size : 0;
    }
    return (struct tracing_cursor){cursor_over(buffer_text(into)), file->tracing.abi.is_big_endian};
}

// Memory is taken as the bytes come, since the size that is stated may be damaged.
static const char *unpack(struct dat_file *file, size_t size, struct buffer *into) {
    file->codec = file->codec ?: decoder_open(file->compression);
    struct codec_flow flow = {buffer_text(&file->packed)};
    while (flow.in.size || !flow.room) {
        size_t room = flow.room = MIN(size + 1 - into->count, UNPACK_STEP), unread = flow.in.size;
        flow.out = buffer_room(into, room);
        const char *damage = decoder_step(file->codec, &flow);
        into->count += room - flow.room;
        if (damage)
            return damage;
        if (into->count > size || (flow.room == room && flow.in.size == unread))
            break;
    }
    return into->count == size && decoder_at_boundary(file->codec) ? NULL
           : into->count < size                                    ? "it ends too soon"
                                : "it does not end where it says";
}

bool dat_unpack(struct dat_file *file, uint64_t *offset, uint64_t end, struct buffer *into) {
    enum { SIZES = 2 * sizeof(uint32_t) };
    uint64_t start = *offset;
    struct tracing_cursor c = dat_read(file, start, SIZES, &file->packed);
    uint64_t packed = tracing_number(&c, 4), size = tracing_number(&c, 4);
    into->count = 0;
    *offset = end;
    const char *damage = NULL;
    if (c.bytes.overrun || start + SIZES > end) {
        damage = "it is missing";
    } else if (packed > MAX_BLOCK || size > MAX_BLOCK) {
        damage = "it says that it has over 256 MiB";
    } else if (is_unpacked_too_far(file->unpacked_size, file->size)) {
        damage = UNPACKED_TOO_FAR;
    } else {
        *offset = MIN(start + SIZES + packed, end);
        dat_read(file, start + SIZES, *offset - start - SIZES, &file->packed);
        damage = unpack(file, size, into);
        file->unpacked_size += into->count;
    }
    if (!damage)
        return true;
    dat_damage(file, start, "a block of %s data cannot be read: %s",
               compression_name(file->compression), damage);
    codec_close(file->codec);
    file->codec = NULL;
    return false;
}
