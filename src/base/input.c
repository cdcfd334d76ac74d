#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/saved_link.h"
#include "base/workers.h"

#define READ_SIZE (128 * KIB) // small enough to be decoded while it is still in the CPU's cache

#define STDIN_NAME "standard input"

enum { READS_PER_BLOCK = 8 };

static size_t read_size(const struct input *in) {
    return in->read_size ?: READ_SIZE;
}

// The bytes as they are stored.

static size_t read_failed(const struct input *in, struct error *problem) {
    fail(problem, "byte %" PRIu64 ": %s", in->position, strerror(errno));
    return 0;
}

static size_t read_pipe(struct input *in, char *into, size_t size, struct error *problem) {
    if (in->position < spool_size(&in->piped)) {
        size = MIN(size, spool_size(&in->piped) - in->position);
        spool_read(&in->piped, into, size, in->position);
        return spool_ok(&in->piped, problem) ? size : 0;
    }
    ssize_t got = in->pipe_ended ? 0 : TEMP_FAILURE_RETRY(read(in->fd, into, size));
    if (got < 0)
        return read_failed(in, problem);
    in->pipe_ended = got == 0;
    spool_append(&in->piped, into, got);
    return got;
}

static size_t read_file(struct input *in, char *into, size_t size, struct error *problem) {
    ssize_t got =
        read_at(in->fd, into, MIN(size, in->size - in->position), in->start + in->position);
    if (got == 0 && in->position < in->size)
        fail(problem, "byte %" PRIu64 ": the file shrank while it was read", in->position);
    return got < 0 ? read_failed(in, problem) : (size_t)got;
}

static size_t read_member(struct input *in, char *into, size_t size, struct error *problem) {
    size = MIN(size, in->size - in->position);
    uint64_t offset = in->start + in->position;
    return archive_read(in->archive, in->member, into, size, offset, problem) ? size : 0;
}

// Each layer adds some bytes, and gives false at their end. Only a feed and text can add more than
// `size`.
static bool add_stored(struct input *in, struct buffer *to, size_t size, struct error *problem) {
    if (in->feed)
        return in->feed->add(in->feed, to);
    size_t got = (in->is_pipe  ? read_pipe
                  : in->member ? read_member
                               : read_file)(in, buffer_room(to, size), size, problem);
    to->count += got;
    in->position += got;
    return got > 0;
}

static bool would_wait(const struct input *in) {
    if (input_is_live(in))
        return !in->feed->is_ready(in->feed);
    return in->is_pipe && !in->pipe_ended && in->position == spool_size(&in->piped) &&
           poll(&(struct pollfd){in->fd, POLLIN}, 1, 0) == 0;
}

// Decompression. The task does no reading, so it never waits for a pipe.

struct unpacker {
    struct task task;
    struct codec *codec;
    struct buffer packed, coming;
    struct codec_flow flow; // from the first of those into the second
    const char *damage;

    // The rest is not the task's.
    bool is_started, is_starved, has_ended;
    struct buffer block;
    struct text unread; // of the block
    uint64_t total;
    struct error problem; // follows the block
};

static void unpack(struct task *task) {
    struct unpacker *u = (struct unpacker *)task;
    do
        u->damage = decoder_step(u->codec, &u->flow);
    while (!u->damage && u->flow.in.size && u->flow.room);
}

static void end_unpacking(struct input *in, const char *cause) {
    struct unpacker *u = in->unpacker;
    if (cause)
        fail(&u->problem, "byte %" PRIu64 " of the %s data: %s", in->position - u->flow.in.size,
             compression_name(in->compression), cause);
    u->has_ended = true;
}

// Blocks grow, so that a look at the head costs little.
static void start_block(struct input *in) {
    struct unpacker *u = in->unpacker;
    if (u->is_starved) {
        u->packed.count = 0;
        if (!add_stored(in, &u->packed, read_size(in), &u->problem))
            return end_unpacking(in, decoder_at_boundary(u->codec) ? NULL : "it ends too soon");
        u->flow.in = buffer_text(&u->packed);
    }
    u->flow.room = MIN(MAX(u->total, read_size(in)), READS_PER_BLOCK * read_size(in));
    u->coming.count = 0;
    u->flow.out = buffer_room(&u->coming, u->flow.room);
    u->is_started = true;
    task_start(&u->task);
}

static void finish_block(struct input *in) {
    struct unpacker *u = in->unpacker;
    task_wait(&u->task);
    struct buffer done = u->coming;
    u->coming = u->block;
    u->block = done;
    u->unread = (struct text){done.at, u->flow.out - done.at};
    u->total += u->unread.size;
    u->is_started = false;
    u->is_starved = u->flow.room > 0;
    if (u->damage)
        end_unpacking(in, u->damage);
    else if (is_unpacked_too_far(u->total, in->position) ||
             (in->member && !archive_count_unpacked(in->archive, in->member, u->total)))
        end_unpacking(in, UNPACKED_TOO_FAR);
    else if (!(u->is_starved && would_wait(in)))
        start_block(in);
}

static bool add_unpacked(struct input *in, struct buffer *to, size_t size) {
    struct unpacker *u = in->unpacker;
    while (u->unread.size == 0 && !u->has_ended)
        (u->is_started ? finish_block : start_block)(in);
    size = MIN(size, u->unread.size);
    buffer_add(to, u->unread.at, size);
    u->unread = text_skip(u->unread, size);
    if (size == 0 || (u->unread.size == 0 && u->has_ended && u->damage))
        fail_as(&in->problem, &u->problem);
    return size > 0;
}

// Whether add_unpacked would not wait for stored bytes.
static bool has_unpacked(struct input *in) {
    struct unpacker *u = in->unpacker;
    while (u->unread.size == 0 && !u->has_ended) {
        if (!u->is_started && u->is_starved && would_wait(in))
            return false;
        (u->is_started ? finish_block : start_block)(in);
    }
    return true;
}

// Takes over the window, which has the first of the compressed bytes.
static void open_unpacker(struct input *in) {
    struct unpacker *u = in->unpacker = NEW(struct unpacker);
    *u = (struct unpacker){{unpack},
                           decoder_open(in->compression),
                           in->window,
                           .flow.in = input_window(in),
                           .unread = {""}};
    in->window = (struct buffer){0};
    in->ended = false;
    buffer_room(&in->window, 0);
}

static void close_unpacker(struct unpacker *u) {
    if (!u)
        return;
    task_wait(&u->task);
    codec_close(u->codec);
    buffer_deinit(&u->packed);
    buffer_deinit(&u->coming);
    buffer_deinit(&u->block);
    free(u);
}

static bool add_bytes(struct input *in, struct buffer *to, size_t size) {
    bool has_more =
        in->unpacker ? add_unpacked(in, to, size) : add_stored(in, to, size, &in->problem);
    if (has_more && ends_with_part_mark(buffer_text(to)))
        fail(&in->problem, "it was saved from several connections, and events may be wrong where "
                           "they meet; give weft the file itself, unpacked and without --follow");
    return has_more;
}

// Text.

static bool convert_encoded(struct input *in, struct buffer *to, bool last) {
    struct text rest = buffer_text(&in->encoded);
    bool ok = take_as_utf8(to, &rest, in->encoding, last, &in->problem);
    memmove(in->encoded.at, rest.at, rest.size);
    in->encoded.count = rest.size;
    return ok && !last;
}

static bool add_text(struct input *in, struct buffer *to) {
    return convert_encoded(in, to, !add_bytes(in, &in->encoded, read_size(in)));
}

// The window.

static void drop_used(struct input *in) {
    size_t history = input_is_live(in) ? LIVE_HISTORY : 0;
    if (in->window_used <= 2 * history)
        return;
    size_t dropped = in->window_used - history;
    memmove(in->window.at, in->window.at + dropped, in->window.count -= dropped);
    in->window_offset += dropped;
    in->window_used = history;
}

static void pad(struct input *in) {
    memset(buffer_room(&in->window, INPUT_PADDING), 0, INPUT_PADDING);
}

static void add_to_window(struct input *in) {
    in->ended = !(in->encoding == ENCODING_UTF8 ? add_bytes(in, &in->window, read_size(in))
                                                : add_text(in, &in->window));
}

bool input_fill(struct input *in, size_t size) {
    if (input_window(in).size >= size || in->ended)
        return input_window(in).size >= size;
    drop_used(in);
    while (input_window(in).size < size && !in->ended)
        add_to_window(in);
    pad(in);
    return input_window(in).size >= size;
}

bool input_is_ready(struct input *in, size_t size) {
    while (input_is_live(in) && !in->ended && input_window(in).size < size) {
        if (in->unpacker ? !has_unpacked(in) : would_wait(in))
            return false;
        drop_used(in);
        add_to_window(in);
        pad(in);
    }
    return true;
}

// The window is empty. `size` may be far more than there is.
static void read_past_window(struct input *in, struct buffer *to, size_t size) {
    size_t before = to->count;
    drop_used(in);
    pad(in);
    in->ended = !add_bytes(in, to, MIN(size, READS_PER_BLOCK * READ_SIZE));
    in->window_offset += to->count - before;
}

size_t input_read(struct input *in, struct buffer *to, size_t size) {
    size_t start = to->count;
    for (size_t left; (left = size - (to->count - start)) > 0;) {
        if (!input_window(in).size && !in->ended && !in->feed && in->encoding == ENCODING_UTF8) {
            read_past_window(in, to, left);
            continue;
        }
        if (!input_fill(in, 1))
            break;
        size_t step = MIN(left, input_window(in).size);
        buffer_add(to, input_window(in).at, step);
        input_consume(in, step);
    }
    return to->count - start;
}

void input_as_text(struct input *in) {
    input_fill(in, ENCODING_HEAD_SIZE);
    struct text head = input_window(in);
    in->encoding = take_encoding(&head);
    input_consume(in, head.at - input_window(in).at);
    if (in->encoding == ENCODING_UTF8)
        return;
    memcpy(buffer_extend(&in->encoded, head.size), head.at, head.size);
    in->window.count = in->window_used = in->window_offset = 0;
    in->ended = !convert_encoded(in, &in->window, in->ended);
    pad(in);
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
    if (input_is_live(in)) {
        if (offset < in->window_offset)
            return false;
    } else if (!in->unpacker) {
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

static bool open_member(struct input *in, struct error *err) {
    in->name = in->path;
    in->fd = -1;
    in->member = archive_member_at(in->archive, in->path);
    if (in->member && !in->is_part)
        in->size = in->member->size;
    return in->member || fail(err, "%s: %s", in->name, strerror(ENOENT));
}

static bool open_descriptor(struct input *in, struct error *err) {
    bool is_stdin = strcmp(in->path, "-") == 0;
    in->name = is_stdin ? STDIN_NAME : in->path;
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
    if (input_is_live(in) && !input_seek(in, 0))
        return fail(err, "%s: its start has gone by", in->name);
    if (!in->is_pipe &&
        !(archive_holds(in->archive, path) ? open_member : open_descriptor)(in, err))
        return false;
    buffer_room(&in->window, 0);
    if (in->unpacker || (input_is_live(in) && !input_window(in).size))
        return true;
    input_fill(in, COMPRESSION_MAGIC_SIZE);
    in->compression = compression_of_content(input_window(in));
    if (in->compression != COMPRESSION_NONE)
        open_unpacker(in);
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

void input_init_live(struct input *in, const char *name, struct input_feed *feed) {
    input_init_feed(in, strcmp(name, "-") == 0 ? STDIN_NAME : name, feed);
    pad(in);
}

bool input_keep_bytes(struct input *in, const char *path, struct error *err) {
    input_close(in);
    if (archive_holds(in->archive, path))
        return true;
    in->path = path;
    in->is_pipe = in->is_pipe || open_descriptor(in, err);
    return in->is_pipe;
}

void input_close(struct input *in) {
    if (input_is_live(in))
        return;
    close_unpacker(in->unpacker);
    buffer_deinit(&in->encoded);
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
        .read_size = in->read_size,
        .is_part = in->is_part,
        .start = in->start,
        .is_cut_off = in->is_cut_off,
        .archive = in->archive,
    };
}

void input_deinit(struct input *in) {
    in->is_pipe = false;
    in->feed = NULL;
    input_close(in);
    spool_deinit(&in->piped);
}
