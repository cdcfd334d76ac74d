// A pipe may bring a finished trace, which is best read as a file is; or the events of a program
// that is running, which should show as they come. Only its pace tells which.
//
// A pause alone does not, since a busy machine or a network stalls a copy too. But cat, zcat and
// ssh copy in large blocks, while a program that traces writes when it has something to say.
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "formats/formats.h"
#include "pipeline/pipeline.h"

#define PATIENCE_NS (250 * NS_PER_MS) // from the first byte
// A format with no order of its own gains from being seen whole, so it may take longer.
#define PATIENCE_FOR_UNORDERED_NS NS_PER_SECOND
#define LEAST_BYTES_PER_SECOND (4 * MIB)
#define MOST_WATCHED (8 * MIB)
#define BLOCK_SIZE (4 * KIB)
#define LARGEST_BUFFER (8 * KIB) // of a language's standard output

struct pace {
    int64_t start;
    size_t size, largest_read;
};

static const struct format *format_so_far(const struct listed_input *pipe, struct buffer *bytes) {
    if (pipe->metadata)
        return BUNDLED.format;
    memset(buffer_room(bytes, INPUT_PADDING), 0, INPUT_PADDING);
    struct text head = {bytes->at, MIN(bytes->count, PROBE_SIZE)};
    const struct format *format = format_of_first_bytes(head);
    return format && format->changes_in_place && format->changes_in_place(head) ? NULL : format;
}

static bool is_live(const struct format *format, struct pace pace) {
    int64_t elapsed = steady_time() - pace.start;
    bool is_copied = pace.size % BLOCK_SIZE == 0 && pace.largest_read > LARGEST_BUFFER;
    return !is_copied &&
           elapsed >
               (format->features & IS_READ_IN_ORDER ? PATIENCE_NS : PATIENCE_FOR_UNORDERED_NS) &&
           (double)pace.size * NS_PER_SECOND < (double)elapsed * LEAST_BYTES_PER_SECOND;
}

// Reads until it can tell, and gives the format of a live pipe. It judges only an empty pipe, so
// that a reader that was kept waiting does not blame the writer. Whatever goes wrong comes up again
// when the input is opened.
static const struct format *watch_pace(const struct listed_input *pipe, int fd,
                                       struct buffer *bytes) {
    const struct format *format = NULL;
    for (struct pace pace = {0}; pace.size < (format ? MOST_WATCHED : PROBE_SIZE);) {
        bool looks_live = format && is_live(format, pace);
        if (poll(&(struct pollfd){fd, POLLIN}, 1, looks_live ? 0 : FOLLOW_TICK_MS) != 1) {
            if (looks_live)
                return format;
            continue;
        }
        ssize_t got = read(fd, buffer_room(bytes, MIB), MIB);
        if (got <= 0)
            break;
        bytes->count += got;
        pace = (struct pace){pace.start ?: steady_time(), bytes->count,
                             MAX(pace.largest_read, (size_t)got)};
        format = format ?: format_so_far(pipe, bytes);
    }
    return NULL;
}

// With no order, the trace's start is known only at its end.
static bool needs_the_start(const struct selection *selection, const struct format *format) {
    return !(format->features & IS_READ_IN_ORDER) && (selection->from.kind == BOUND_AFTER_START ||
                                                      selection->until.kind == BOUND_AFTER_START);
}

bool pipeline_follow_slow_pipe(struct pipeline *p, struct following *following) {
    struct inputs *inputs = &p->inputs;
    struct listed_input *pipe = inputs->list.count ? inputs->list.at : inputs->streams.at;
    bool needs_the_end = p->selection.from.kind == BOUND_BEFORE_END ||
                         p->selection.until.kind == BOUND_BEFORE_END ||
                         clock_sync_has_requests(&p->clock_sync);
    if (inputs->list.count + inputs->streams.count != 1 || !pipe->path || needs_the_end ||
        !is_byte_stream(strcmp(pipe->path, "-") == 0 ? "/dev/stdin" : pipe->path) ||
        !input_keep_bytes(&pipe->input, pipe->path, &(struct error){0}))
        return false;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    const struct format *format = watch_pace(pipe, input_pipe(&pipe->input), &bytes);
    if (!format || needs_the_start(&p->selection, format)) {
        input_add_piece(&pipe->input, buffer_text(&bytes));
        return false;
    }
    p->follow.following = following;
    p->follow.metadata = pipe->metadata;
    *vec_add(&p->follow.paths) = (struct followed_path){
        pipe->path, transport_adopt(pipe->path, dup(input_pipe(&pipe->input)), &bytes, following)};
    return true;
}
