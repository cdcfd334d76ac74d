#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define READ_SIZE (128 * KIB) // small enough to be decoded while it is still in the CPU's cache
// Beyond the ratio, for a ring that is mostly zeros.
#define UNPACKED_ALLOWANCE (UINT64_C(1) << 30)

static size_t read_failed(struct input *in) {
    fail(&in->problem, "byte %" PRIu64 ": %s", in->position, strerror(errno));
    return 0;
}

static size_t read_pipe(struct input *in, char *into, size_t size) {
    if (in->position < spool_size(&in->piped)) {
        size = MIN(size, spool_size(&in->piped) - in->position);
        spool_read(&in->piped, into, size, in->position);
        return spool_ok(&in->piped, &in->problem) ? size : 0;
    }
    ssize_t got = in->pipe_ended ? 0 : TEMP_FAILURE_RETRY(read(in->fd, into, size));
    if (got < 0)
        return read_failed(in);
    in->pipe_ended = got == 0;
    spool_append(&in->piped, into, got);
    return got;
}

static size_t read_file(struct input *in, char *into, size_t size) {
    ssize_t got = read_at(in->fd, into, MIN(size, in->size - in->position), in->position);
    if (got == 0 && in->position < in->size)
        fail(&in->problem, "byte %" PRIu64 ": the file shrank while it was read", in->position);
    return got < 0 ? read_failed(in) : (size_t)got;
}

// Adds some of the bytes as they are stored; false at their end.
static bool read_stored(struct input *in, struct buffer *to) {
    if (in->feed)
        return in->feed->add(in->feed, to);
    size_t got = (in->is_pipe ? read_pipe : read_file)(in, buffer_room(to, READ_SIZE), READ_SIZE);
    to->count += got;
    in->position += got;
    return got > 0;
}

static void compression_failed(struct input *in, const char *cause) {
    fail(&in->problem, "byte %" PRIu64 " of the %s data: %s",
         in->position - (in->packed.count - in->packed_used), compression_name(in->compression),
         cause);
}

// Adds some decompressed bytes to the window; false at their end.
static bool read_decompressed(struct input *in) {
    struct codec_flow flow = {.out = buffer_room(&in->window, READ_SIZE), .room = READ_SIZE};
    while (!in->problem.failed) {
        flow.in =
            (struct text){in->packed.at + in->packed_used, in->packed.count - in->packed_used};
        const char *damage = decoder_step(in->decoder, &flow);
        in->packed_used = in->packed.count - flow.in.size;
        if (damage)
            compression_failed(in, damage);
        if (flow.room < READ_SIZE)
            break;
        if (damage || flow.in.size)
            continue;
        in->packed.count = in->packed_used = 0;
        if (read_stored(in, &in->packed))
            continue;
        if (!decoder_at_boundary(in->decoder))
            compression_failed(in, "it ends too soon");
        break;
    }
    in->window.count += READ_SIZE - flow.room;
    if (in->window_offset + in->window.count >
        UNPACKED_ALLOWANCE + MAX_COMPRESSION_RATIO * in->position)
        compression_failed(in, "it unpacks to over 1 GiB, and over 2,048 times its size; if that "
                               "is meant, unpack it first");
    return flow.room < READ_SIZE;
}

bool input_fill(struct input *in, size_t size) {
    struct text kept = input_window(in);
    if (kept.size >= size || in->ended)
        return kept.size >= size;
    memmove(in->window.at, kept.at, kept.size);
    in->window_offset += in->window_used;
    in->window.count = kept.size;
    in->window_used = 0;
    while (in->window.count < size && !in->ended)
        in->ended = !(in->decoder ? read_decompressed(in) : read_stored(in, &in->window));
    memset(buffer_room(&in->window, INPUT_PADDING), 0, INPUT_PADDING);
    return in->window.count >= size;
}

bool input_skip(struct input *in, uint64_t size) {
    while (size && input_fill(in, 1)) {
        size_t step = MIN(size, input_window(in).size);
        input_consume(in, step);
        size -= step;
    }
    return size == 0;
}

bool input_seek(struct input *in, uint64_t offset) {
    if (offset >= in->window_offset && offset - in->window_offset <= in->window.count) {
        in->window_used = offset - in->window_offset;
        return true;
    }
    if (!in->decoder) {
        in->window_offset = in->position =
            MIN(offset, in->is_pipe ? spool_size(&in->piped) : in->size);
        in->window.count = in->window_used = 0;
        in->ended = false;
    } else if (offset < in->window_offset && !input_open(in, in->path, &in->problem)) {
        return false;
    }
    return input_skip(in, offset - input_offset(in));
}

bool input_rest_is_zeros(struct input *in) {
    while (input_fill(in, 1)) {
        struct text window = input_window(in);
        if (window.at[0] || memcmp(window.at, window.at + 1, window.size - 1) != 0)
            return false;
        input_consume(in, window.size);
    }
    return true;
}

static bool open_descriptor(struct input *in, struct error *err) {
    bool is_stdin = strcmp(in->path, "-") == 0;
    in->name = is_stdin ? "standard input" : in->path;
    if (is_stdin && isatty(STDIN_FILENO))
        return fail(err, "standard input is a terminal, and not a trace");
    in->fd = is_stdin ? dup(STDIN_FILENO) : open(in->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (in->fd < 0 || fstat(in->fd, &status) != 0)
        return fail(err, "%s: %s", in->name, strerror(errno));
    in->is_pipe = !S_ISREG(status.st_mode) || lseek(in->fd, 0, SEEK_CUR) != 0;
    in->is_pipe |= status.st_size == 0; // as in /proc, where that does not mean empty
    if (!in->is_pipe && in->size == 0)
        in->size = status.st_size;
    return true;
}

bool input_open(struct input *in, const char *path, struct error *err) {
    input_close(in);
    in->path = path;
    if (!in->is_pipe && !open_descriptor(in, err))
        return false;
    buffer_room(&in->window, 0);
    input_fill(in, COMPRESSION_MAGIC_SIZE);
    in->compression = compression_of_content(input_window(in));
    if (in->compression != COMPRESSION_NONE) {
        in->decoder = decoder_open(in->compression);
        in->packed = in->window;
        in->window = (struct buffer){0};
        in->ended = false;
        buffer_room(&in->window, 0);
    }
    return true;
}

void input_init_pieces(struct input *in, const char *name) {
    *in = (struct input){.path = name, .name = name, .fd = -1, .is_pipe = true, .pipe_ended = true};
}

void input_init_feed(struct input *in, const char *name, struct input_feed *feed) {
    input_init_pieces(in, name);
    in->feed = feed;
    buffer_room(&in->window, 0);
}

bool input_open_twin(struct input *twin, struct input *in, struct error *err) {
    *twin = (struct input){.name = in->name,
                           .fd = in->fd,
                           .is_pipe = in->is_pipe,
                           .pipe_ended = in->pipe_ended,
                           .piped = in->piped,
                           .size = in->size};
    return input_open(twin, in->path, err);
}

void input_close_twin(struct input *twin, struct input *in) {
    input_close(twin);
    in->piped = twin->piped;
    in->pipe_ended = twin->pipe_ended;
}

void input_close(struct input *in) {
    codec_close(in->decoder);
    buffer_deinit(&in->packed);
    buffer_deinit(&in->window);
    if (in->path && !in->is_pipe && in->fd >= 0)
        close(in->fd);
    *in = (struct input){
        .path = in->path,
        .name = in->name,
        .fd = in->is_pipe ? in->fd : -1,
        .is_pipe = in->is_pipe,
        .pipe_ended = in->pipe_ended,
        .piped = in->piped,
        .size = in->size,
        .snapshot = in->snapshot,
        .free_snapshot = in->free_snapshot,
    };
}

void input_deinit(struct input *in) {
    in->is_pipe = false;
    input_close(in);
    spool_deinit(&in->piped);
    if (in->snapshot)
        in->free_snapshot(in->snapshot);
    in->snapshot = NULL;
}
