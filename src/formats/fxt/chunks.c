#include "formats/fxt/chunks.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/fxt/ring.h"

enum { SNAPSHOT_ATTEMPTS = 8 };

static struct text read_file(struct chunks *chunks, struct fxt_decoder *d, uint64_t offset,
                             size_t size) {
    char *room = buffer_room(&chunks->bytes, size);
    ssize_t got = read_at(d->request.input->fd, room, size, offset);
    if (got < 0) {
        d->offset = offset;
        fxt_damage(d, "%s", strerror(errno));
    }
    return (struct text){room, MAX(got, 0)};
}

// 0 if no chunk starts here.
static uint64_t sequence_of(struct text start) {
    struct meta_chunk meta;
    meta_load(&meta, sizeof meta, start);
    return meta_tag_of(start) == META_CHUNK ? meta.sequence : 0;
}

static void add_chunk(struct chunks *chunks, struct fxt_decoder *d, struct text bytes,
                      uint64_t offset) {
    uint64_t sequence = sequence_of(bytes);
    if (sequence) {
        struct chunk chunk = {sequence, offset, .size = d->recording.header.chunk_size};
        if (!chunks->in_place) {
            chunk.size = bytes.size;
            chunk.copy = spool_append(&chunks->copies, bytes.at, bytes.size);
        }
        *vec_add(&chunks->list) = chunk;
        return;
    }
    struct cursor c = cursor_over(bytes);
    uint64_t head = cursor_le64(&c);
    if (!c.overrun && (head == 0 || head == fxt_filler(bits_get(FXT_WORDS, head))))
        return;
    d->offset = offset;
    fxt_damage(d, bytes.size < sizeof(struct meta_chunk) ? "the file ends inside a record"
                                                         : "a chunk's first record is damaged");
}

static int compare_chunks(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct chunk *a = left, *b = right;
    return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence)
                                      : COMPARE(a->offset, b->offset);
}

// ---- A file that is still being written ----

static int compare_newest_first(const void *left, const void *right, void *unused) {
    const struct chunk *a = left, *b = right;
    return a->sequence != b->sequence ? COMPARE(b->sequence, a->sequence)
                                      : compare_chunks(a, b, unused);
}

static uint64_t sequence_at(const struct input *in, uint64_t offset) {
    char meta[sizeof(struct meta_chunk)] = {0};
    read_at(in->fd, meta, sizeof meta, offset);
    return sequence_of((struct text){meta, sizeof meta});
}

static uint64_t present_size(const struct input *in) {
    struct stat status;
    return fstat(in->fd, &status) == 0 ? (uint64_t)status.st_size : in->size;
}

// The bytes up to the end of the last record that is not filler.
static size_t used_size(struct text chunk) {
    struct cursor c = cursor_over(chunk);
    size_t used = 0;
    while (cursor_left(&c) >= FXT_WORD) {
        uint64_t head = load_le64(c.at);
        size_t words = bits_get(FXT_WORDS, head);
        if (cursor_take(&c, words * FXT_WORD).size == 0)
            break;
        if (head != fxt_filler(words))
            used = c.at - chunk.at;
    }
    return used;
}

// The kernel may copy bytes in any order, so a record's head can be newer than its body. What a
// first copy shows as published, a second has whole, unless the chunk was taken over meanwhile.
static bool copy_live_chunk(struct chunks *chunks, struct fxt_decoder *d, struct chunk place) {
    size_t used = used_size(read_file(chunks, d, place.offset, d->recording.header.chunk_size));
    struct text copy = read_file(chunks, d, place.offset, used);
    if (sequence_at(d->request.input, place.offset) != place.sequence)
        return false;
    add_chunk(chunks, d, copy, place.offset);
    return true;
}

// Copies the chunks from `*at` to the present end that are no newer than `cut`, and gives how many
// were taken over first. A ring loses its oldest, so starting with the newest leaves no gaps.
static size_t copy_up_to(struct chunks *chunks, struct fxt_decoder *d, uint64_t *at, uint64_t cut) {
    const struct input *in = d->request.input;
    VEC(struct chunk) places = {0};
    size_t missed = 0;
    for (uint64_t end = present_size(in); *at < end; *at += d->recording.header.chunk_size) {
        struct chunk place = {sequence_at(in, *at), *at, 0, 0};
        if (place.sequence > cut)
            missed++;
        else if (place.sequence)
            *vec_add(&places) = place;
    }
    vec_sort(&places, compare_newest_first, NULL);
    vec_each (place, &places)
        missed += !copy_live_chunk(chunks, d, *place);
    vec_deinit(&places);
    return missed;
}

// Leaves out the chunks that are opened from now on. So a chunk that is copied before it is full
// is its writer's last, and nothing is missing from the middle. Returns whether most were caught.
static bool try_snapshot(struct chunks *chunks, struct fxt_decoder *d) {
    const struct input *in = d->request.input;
    struct meta_file *header = &d->recording.header;
    uint64_t cut = 0, at = header->first_chunk;
    for (uint64_t place = at; place < in->size; place += header->chunk_size) {
        uint64_t sequence = sequence_at(in, place);
        cut = MAX(cut, sequence);
    }
    chunks->list.count = 0;
    size_t missed = copy_up_to(chunks, d, &at, cut);
    if (d->recording.layout == LAYOUT_GROWING) {
        copy_up_to(chunks, d, &at, cut); // those that were missed have been appended since
        return true;
    }
    struct meta_file now;
    meta_load(&now, sizeof now, read_file(chunks, d, FXT_WORD, sizeof now));
    header->horizon = now.horizon;
    return missed <= chunks->list.count;
}

static bool has_writer(const struct input *in) {
    if (flock(in->fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(in->fd, LOCK_UN);
    return false;
}

// ---- Any input ----

static void scan_file(struct chunks *chunks, struct fxt_decoder *d) {
    const struct input *in = d->request.input;
    chunks->is_live = has_writer(in);
    chunks->in_place = !chunks->is_live;
    if (chunks->is_live) {
        for (int attempt = 1; !try_snapshot(chunks, d) && attempt < SNAPSHOT_ATTEMPTS; attempt++)
            spool_deinit(&chunks->copies);
        return;
    }
    uint64_t end = present_size(in); // the recorder may have finished since the file was opened
    for (uint64_t at = input_offset(in); at < end; at += d->recording.header.chunk_size)
        add_chunk(chunks, d, read_file(chunks, d, at, sizeof(struct meta_chunk)), at);
}

static void scan_stream(struct chunks *chunks, struct fxt_decoder *d) {
    struct input *in = d->request.input;
    size_t chunk_size = d->recording.header.chunk_size;
    while (input_fill(in, chunk_size) || input_window(in).size) {
        struct text bytes = input_window(in);
        bytes.size = MIN(bytes.size, chunk_size);
        add_chunk(chunks, d, bytes, input_offset(in));
        input_consume(in, bytes.size);
    }
}

// Of two chunks with one number, the later is the appended copy. A death can have torn it. In a
// live file, though, it is the original that was read before it was full.
static void drop_doubles(struct chunks *chunks) {
    size_t kept = 0;
    vec_each (chunk, &chunks->list) {
        struct chunk *last = kept ? &chunks->list.at[kept - 1] : NULL;
        if (!last || last->sequence != chunk->sequence)
            chunks->list.at[kept++] = *chunk;
        else if (chunks->is_live && chunk->size > last->size)
            *last = *chunk;
    }
    chunks->list.count = kept;
}

static void drop_leftovers(struct chunks *chunks, struct fxt_decoder *d) {
    SCOPED(map_deinit) struct map oldest_segments = {0};
    struct chunk *list = chunks->list.at;
    size_t first_kept = chunks->list.count;
    for (size_t i = chunks->list.count; i-- > 0;)
        if (!ring_is_leftover(&oldest_segments, chunks_read(chunks, d, &list[i]),
                              d->recording.header.horizon))
            list[--first_kept] = list[i];
    chunks->list.count -= first_kept;
    if (first_kept > 0)
        memmove(list, list + first_kept, chunks->list.count * sizeof *list);
}

static void chunks_deinit(struct chunks *chunks) {
    vec_deinit(&chunks->list);
    spool_deinit(&chunks->copies);
    buffer_deinit(&chunks->bytes);
}

struct snapshot {
    struct chunks chunks;
    struct meta_file header;
};

static void free_snapshot(void *snapshot) {
    chunks_deinit(&((struct snapshot *)snapshot)->chunks);
    free(snapshot);
}

void chunks_close(struct chunks *chunks, struct fxt_decoder *d) {
    struct input *in = d->request.input;
    if (!chunks->is_live)
        return chunks_deinit(chunks);
    if (!in->snapshot)
        in->snapshot = NEW(struct snapshot);
    *(struct snapshot *)in->snapshot = (struct snapshot){*chunks, d->recording.header};
    in->free_snapshot = free_snapshot;
}

bool chunks_find(struct chunks *chunks, struct fxt_decoder *d, struct error *err) {
    struct snapshot *earlier = d->request.input->snapshot;
    if (earlier) {
        *chunks = earlier->chunks;
        d->recording.header = earlier->header;
        return true;
    }
    if (input_is_plain_file(d->request.input))
        scan_file(chunks, d);
    else
        scan_stream(chunks, d);
    vec_sort(&chunks->list, compare_chunks, NULL);
    drop_doubles(chunks);
    if (d->recording.header.horizon)
        drop_leftovers(chunks, d);
    return spool_ok(&chunks->copies, err);
}

struct text chunks_read(struct chunks *chunks, struct fxt_decoder *d, const struct chunk *chunk) {
    if (chunks->in_place)
        return read_file(chunks, d, chunk->offset, chunk->size);
    char *room = buffer_room(&chunks->bytes, chunk->size);
    spool_read(&chunks->copies, room, chunk->size, chunk->copy);
    return (struct text){room, chunk->size};
}
