// Merges the CPUs' ring buffers by time. libtracecmd is not used: it maps the file, and so cannot
// take one that is compressed or piped, and it refuses one that is cut short.
#include "formats/ftrace/dat.h"

#include "formats/ftrace/dat_events.h"

struct dat_reader {
    struct reader reader;
    struct dat_file file;
    struct dat_events events;
    VEC(struct dat_ring) rings;
    VEC(struct dat_ring *) heap; // of those that have a record, from the earliest
};

static bool goes_before(const struct dat_ring *a, const struct dat_ring *b) {
    return a->ts < b->ts || (a->ts == b->ts && a < b);
}

static void sift_down(struct dat_reader *r, size_t at) {
    struct dat_ring **heap = r->heap.at, *moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < r->heap.count; at = child) {
        child += child + 1 < r->heap.count && goes_before(heap[child + 1], heap[child]);
        if (!goes_before(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

// The kernel's statistics also have the losses that no page gives the size of.
static void count_other_losses(struct dat_reader *r) {
    uint64_t rest = r->file.stated_losses;
    vec_each (ring, &r->rings)
        rest -= MIN(ring->counted_losses, rest);
    diagnostics_count(&r->file.request.catalog->diagnostics, &EVENTS_DROPPED, rest);
    r->file.stated_losses = 0;
}

static bool dat_read_events(struct reader *reader, struct batch *out, struct error *err) {
    struct dat_reader *r = (struct dat_reader *)reader;
    (void)err;
    while (r->heap.count && !batch_is_full(out)) {
        struct dat_ring *ring = r->heap.at[0];
        bool is_added = dat_events_add(&r->events, ring, out);
        if (!dat_ring_next(ring, &r->file))
            r->heap.at[0] = r->heap.at[--r->heap.count];
        else if (is_added)
            dat_events_add_stack(&r->events, ring, vec_last(&out->events), out);
        sift_down(r, 0);
    }
    if (!r->heap.count)
        count_other_losses(r);
    return true;
}

static void dat_close(struct reader *reader) {
    struct dat_reader *r = (struct dat_reader *)reader;
    vec_each (ring, &r->rings)
        dat_ring_deinit(ring);
    vec_deinit(&r->rings);
    vec_deinit(&r->heap);
    dat_events_deinit(&r->events);
    dat_deinit(&r->file);
    free(r);
}

static struct reader *open_reader(const struct read_request *request, struct error *err) {
    struct dat_reader *r = NEW(struct dat_reader);
    *r = (struct dat_reader){{dat_read_events, dat_close}, {*request}};
    if (!dat_open(&r->file, err)) {
        dat_close(&r->reader);
        return NULL;
    }
    dat_events_init(&r->events, &r->file);
    vec_each (buffer, &r->file.buffers)
        *vec_add(&r->rings) = (struct dat_ring){.buffer = *buffer};
    vec_each (ring, &r->rings) {
        dat_ring_open(ring, &r->file);
        if (dat_ring_next(ring, &r->file))
            *vec_add(&r->heap) = ring;
    }
    for (size_t at = r->heap.count / 2; at > 0; at--)
        sift_down(r, at - 1);
    return &r->reader;
}

static bool probe(struct text head) {
    return text_starts_with(head, TRACING_MAGIC);
}

// Its tables are written last.
static bool changes_in_place(struct text head) {
    (void)head;
    return true;
}

const struct format TRACE_DAT_FORMAT = {
    .name = "trace-cmd",
    .endings = (const char *const[]){NULL},
    .features = IS_READ_IN_ORDER,
    .probe = probe,
    .changes_in_place = changes_in_place,
    .open_reader = open_reader,
};
