// A pipe may bring a finished trace, which is best read as a file is; or the events of a program
// that is running, which should show as they come. Only its pace tells which.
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

static const struct format *format_so_far(const struct listed_input *pipe, struct buffer *bytes) {
    if (pipe->metadata)
        return BUNDLED.format;
    memset(buffer_room(bytes, INPUT_PADDING), 0, INPUT_PADDING);
    struct text head = {bytes->at, MIN(bytes->count, PROBE_SIZE)};
    const struct format *format = format_of_content(head);
    return format && format->changes_in_place && format->changes_in_place(head) ? NULL : format;
}

static bool is_slow(const struct format *format, size_t size, int64_t elapsed) {
    if (format->features & IS_READ_IN_ORDER)
        return elapsed > PATIENCE_NS || size >= MOST_WATCHED;
    return elapsed > PATIENCE_FOR_UNORDERED_NS &&
           (double)size * NS_PER_SECOND < (double)elapsed * LEAST_BYTES_PER_SECOND;
}

// Reads until it can tell. Whatever goes wrong comes up again when the input is opened.
static bool watch_pace(const struct listed_input *pipe, int fd, struct buffer *bytes) {
    const struct format *format = NULL;
    for (int64_t start = 0; format || bytes->count < PROBE_SIZE;) {
        if (format && is_slow(format, bytes->count, steady_time() - start))
            return true;
        if (bytes->count >= MOST_WATCHED)
            break;
        if (poll(&(struct pollfd){fd, POLLIN}, 1, FOLLOW_TICK_MS) != 1)
            continue;
        ssize_t got = read(fd, buffer_room(bytes, MIB), MIB);
        if (got <= 0)
            break;
        bytes->count += got;
        start = start ?: steady_time();
        format = format ?: format_so_far(pipe, bytes);
    }
    return false;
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
    if (!watch_pace(pipe, input_pipe(&pipe->input), &bytes)) {
        input_add_piece(&pipe->input, buffer_text(&bytes));
        return false;
    }
    p->follow.following = following;
    p->follow.metadata = pipe->metadata;
    *vec_add(&p->follow.paths) = (struct followed_path){
        pipe->path, transport_adopt(pipe->path, dup(input_pipe(&pipe->input)), &bytes, following)};
    return true;
}
