// A pipe may bring a finished trace, which is best read as a file is; or the events of a program
// that is running, which should show as they come. Only its pace tells which, so its bytes are
// spooled until it ends or has proved slow.
//
// A short pause does not tell, since a busy machine or a network stalls a copy too. But cat, zcat
// and ssh copy in large blocks, while a program that traces writes when it has something to say.
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "formats/formats.h"
#include "pipeline/pipeline.h"

#define PATIENCE_NS (250 * NS_PER_MS) // from the first byte
// A format with no order of its own gains from being seen whole, so it may take longer.
#define PATIENCE_FOR_UNORDERED_NS NS_PER_SECOND
#define LEAST_BYTES_PER_SECOND (4 * MIB)
#define LARGEST_BURST (8 * MIB) // with which a program starts
#define BLOCK_SIZE (4 * KIB)
#define LARGEST_BUFFER (8 * KIB) // of a language's standard output
// Any pipe has stalled that keeps its reader waiting so long for so many bytes.
#define STALL_NS (3 * NS_PER_SECOND)
#define STALL_SIZE MIB
#define READ_SIZE (128 * KIB)
#define LONGEST_HEAD MIB // as it is stored

struct watch {
    const struct pipeline *pipeline;
    const struct consumer *consumer;
    struct listed_input *pipe;

    struct buffer head;
    const struct format *format; // NULL so far
    bool is_compressed, needs_all, is_no_trace;

    int64_t start, waited; // the second since `recent` was 0
    uint64_t size, recent, largest_read;
};

// What it is.

static void look_at_head(struct watch *w, struct text bytes) {
    buffer_add_text(&w->head, bytes);
    SCOPED(input_deinit) struct input in;
    input_init_pieces(&in, "");
    input_add_piece(&in, buffer_text(&w->head));
    input_open(&in, "", &(struct error){0});
    bool is_enough = input_fill(&in, PROBE_SIZE);
    struct text head = input_window(&in);
    w->is_compressed = in.compression != COMPRESSION_NONE;
    w->format = w->pipe->metadata ? BUNDLED.format : format_of_first_bytes(head);
    w->is_no_trace = !w->format && is_enough;
    w->needs_all |=
        w->format && (w->format->features & IS_FINAL_ONCE_CLOSED ||
                      (w->format->changes_in_place && w->format->changes_in_place(head)));
}

static bool must_be_whole(const struct pipeline *p) {
    return p->inputs.list.count + p->inputs.streams.count > 1 ||
           p->selection.until.kind == BOUND_BEFORE_END || clock_sync_has_requests(&p->clock_sync);
}

// With no order, the trace's start is known only at its end.
static bool is_better_whole(const struct watch *w) {
    const struct selection *selection = &w->pipeline->selection;
    return selection->from.kind == BOUND_BEFORE_END ||
           (!(w->format->features & IS_READ_IN_ORDER) &&
            (selection->from.kind == BOUND_AFTER_START ||
             selection->until.kind == BOUND_AFTER_START));
}

// Its pace.

// A compressor's blocks have any size.
static bool is_copied(const struct watch *w) {
    return w->largest_read > LARGEST_BUFFER && (w->size % BLOCK_SIZE == 0 || w->is_compressed);
}

static bool starts_slowly(const struct watch *w) {
    int64_t elapsed = steady_time() - w->start;
    return !is_copied(w) && w->size < LARGEST_BURST &&
           elapsed >
               (w->format->features & IS_READ_IN_ORDER ? PATIENCE_NS : PATIENCE_FOR_UNORDERED_NS) &&
           (double)w->size * NS_PER_SECOND < (double)elapsed * LEAST_BYTES_PER_SECOND;
}

// Events that come in order need not wait for an end that may never come. CTF's raw events are the
// same whether they are followed or not.
static bool flows_on_in_order(const struct watch *w) {
    return w->format->features & IS_READ_IN_ORDER && steady_time() - w->start > STALL_NS &&
           (!is_copied(w) || (w->pipe->metadata && w->consumer->raw != TAKES_NO_RAW));
}

static bool looks_live(const struct watch *w) {
    return w->format && !w->needs_all &&
           (w->waited > STALL_NS ||
            (!is_better_whole(w) && (starts_slowly(w) || flows_on_in_order(w))));
}

// Reading.

// Time in which weft itself was stopped does not count.
static bool wait_for_bytes(struct watch *w, int ms) {
    int64_t before = steady_time();
    bool has_bytes = poll(&(struct pollfd){input_pipe(&w->pipe->input), POLLIN}, 1, ms) == 1;
    if (w->size)
        w->waited += MIN(steady_time() - before, ms * NS_PER_MS);
    return has_bytes;
}

// Whatever goes wrong comes up again when the input is opened.
static bool take_bytes(struct watch *w) {
    struct spool *spool = &w->pipe->input.piped;
    char *room = spool_extend(spool, READ_SIZE);
    ssize_t got = read(input_pipe(&w->pipe->input), room, READ_SIZE);
    spool_shorten(spool, READ_SIZE - MAX(got, 0));
    if (got <= 0)
        return false;
    if (!w->format && w->head.count < LONGEST_HEAD)
        look_at_head(w, (struct text){room, got});
    w->start = w->start ?: steady_time();
    w->size += got;
    w->largest_read = MAX(w->largest_read, (uint64_t)got);
    if ((w->recent += got) >= STALL_SIZE)
        w->waited = w->recent = 0;
    return !w->is_no_trace && spool_ok(spool, &(struct error){0});
}

// It judges only an empty pipe, so that a reader that was kept waiting does not blame the writer.
static bool proves_live(struct watch *w, const struct following *following) {
    while (!following->is_stopping) {
        bool is_live = looks_live(w);
        bool has_bytes = wait_for_bytes(w, is_live ? 0 : FOLLOW_TICK_MS);
        if (has_bytes ? !take_bytes(w) : is_live)
            return !has_bytes;
    }
    if (wait_for_bytes(w, 0))
        take_bytes(w);
    return false;
}

static bool is_pipe(const struct listed_input *listed) {
    return listed->path &&
           is_byte_stream(strcmp(listed->path, "-") == 0 ? "/dev/stdin" : listed->path);
}

struct listed_input *pipeline_open_pipe(struct pipeline *p) {
    struct listed_input *pipe = NULL;
    size_t count = 0;
    input_list *lists[] = {&p->inputs.list, &p->inputs.streams};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vec_each (listed, lists[i])
            if (is_pipe(listed) && count++ == 0)
                pipe = listed;
    return count == 1 && input_keep_bytes(&pipe->input, pipe->path, &(struct error){0}) ? pipe
                                                                                        : NULL;
}

bool pipeline_follow_slow_pipe(struct pipeline *p, struct listed_input *pipe,
                               const struct consumer *consumer, struct following *following) {
    struct watch w = {p, consumer, pipe, .needs_all = must_be_whole(p)};
    bool is_live = proves_live(&w, following);
    buffer_deinit(&w.head);
    if (following->is_stopping) {
        input_cut_off_pipe(&pipe->input);
        is_live = !w.size && !w.needs_all; // so that nothing is no empty file
    }
    if (!is_live)
        return false;
    p->follow.following = following;
    p->follow.metadata = pipe->metadata;
    *vec_add(&p->follow.paths) = (struct followed_path){
        pipe->path,
        transport_adopt(pipe->path, dup(input_pipe(&pipe->input)), &pipe->input.piped, following)};
    return true;
}
