#include "formats/fxt/chunks.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/fxt/ring.h"

enum { SNAPSHOT_ATTEMPTS = 8 };
enum { HEAD_SIZE = 1024 }; // which mostly reaches a chunk's first event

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

// Notes the writer and the first time, as far as the bytes reach.
static void look_at_head(struct chunk *chunk, struct text bytes) {
    struct cursor c = cursor_over(bytes);
    chunk->first_time = INT64_MAX;
    for (struct text record;
         (record = fxt_next_record(&c)).size && !fxt_time_of(record, &chunk->first_time);) {
        struct meta_segment segment;
        meta_load(&segment, sizeof segment, record);
        if (!chunk->writer && meta_tag_of(record) == META_SEGMENT)
            chunk->writer = segment.writer;
    }
}

// The size of the chunk without the filler at its end.
static size_t size_less_filler(struct text chunk, size_t *sound_size) {
    struct cursor c = cursor_over(chunk);
    size_t used = *sound_size = 0;
    for (struct text record; (record = fxt_next_record(&c)).size;) {
        *sound_size += record.size;
        used = load_le64(record.at) == fxt_filler(record.size / FXT_WORD) ? used : *sound_size;
    }
    return used;
}

static void keep_copy(struct chunks *chunks, struct chunk *chunk, struct text bytes) {
    chunk->is_copied = true;
    chunk->size = bytes.size;
    chunk->copy = spool_append(&chunks->copies, bytes.at, bytes.size);
}

// Reads a chunk ahead of its turn, and keeps it so as not to read it again. Such chunks are mostly
// empty.
static struct text fetch(struct chunks *chunks, struct fxt_decoder *d, struct chunk *chunk) {
    struct text bytes = chunks_read(chunks, d, chunk);
    size_t sound_size, used = size_less_filler(bytes, &sound_size);
    if (!chunk->is_copied)
        keep_copy(chunks, chunk,
                  (struct text){bytes.at, sound_size == bytes.size ? used : bytes.size});
    return bytes;
}

static bool is_sound(struct text chunk) {
    size_t sound_size;
    size_less_filler(chunk, &sound_size);
    return sound_size == chunk.size;
}

// `bytes` are all of it, or with `is_head` its start.
static void add_chunk(struct chunks *chunks, struct fxt_decoder *d, struct text bytes,
                      uint64_t offset, bool is_head) {
    uint64_t sequence = sequence_of(bytes);
    if (sequence) {
        struct chunk chunk = {sequence, offset, .size = d->recording.header.chunk_size};
        look_at_head(&chunk, bytes);
        if (!is_head)
            keep_copy(chunks, &chunk, bytes);
        else if (chunk.first_time == INT64_MAX)
            look_at_head(&chunk, bytes = fetch(chunks, d, &chunk));
        chunks->has_broken_head |= chunk.first_time == INT64_MAX && !is_sound(bytes);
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

// The kernel may copy bytes in any order, so a record's head can be newer than its body. What a
// first copy shows as published, a second has whole, unless the chunk was taken over meanwhile.
static bool copy_live_chunk(struct chunks *chunks, struct fxt_decoder *d, struct chunk place) {
    size_t used = size_less_filler(
        read_file(chunks, d, place.offset, d->recording.header.chunk_size), &(size_t){0});
    struct text copy = read_file(chunks, d, place.offset, used);
    if (sequence_at(d->request.input, place.offset) != place.sequence)
        return false;
    add_chunk(chunks, d, copy, place.offset, false);
    return true;
}

// Copies the chunks from `*at` to the present end that are no newer than `cut`, and gives how many
// were taken over first. A ring loses its oldest, so starting with the newest leaves no gaps.
static size_t copy_up_to(struct chunks *chunks, struct fxt_decoder *d, uint64_t *at, uint64_t cut) {
    const struct input *in = d->request.input;
    VEC(struct chunk) places = {0};
    size_t missed = 0;
    for (uint64_t end = present_size(in); *at < end; *at += d->recording.header.chunk_size) {
        struct chunk place = {sequence_at(in, *at), *at};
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
    chunks->fd = in->fd;
    if (chunks->is_live) {
        for (int attempt = 1; !try_snapshot(chunks, d) && attempt < SNAPSHOT_ATTEMPTS; attempt++)
            spool_deinit(&chunks->copies);
        return;
    }
    uint64_t end = present_size(in); // the recorder may have finished since the file was opened
    size_t chunk_size = d->recording.header.chunk_size;
    size_t size = d->recording.layout == LAYOUT_RING ? chunk_size : MIN(HEAD_SIZE, chunk_size);
    chunks->is_cut = (end - input_offset(in)) % chunk_size;
    for (uint64_t at = input_offset(in); at < end; at += chunk_size)
        add_chunk(chunks, d, read_file(chunks, d, at, size), at, size < chunk_size);
}

static void scan_stream(struct chunks *chunks, struct fxt_decoder *d) {
    struct input *in = d->request.input;
    size_t chunk_size = d->recording.header.chunk_size;
    while (input_fill(in, chunk_size) || input_window(in).size) {
        struct text bytes = input_window(in);
        bytes.size = MIN(bytes.size, chunk_size);
        chunks->is_cut = bytes.size < chunk_size;
        add_chunk(chunks, d, bytes, input_offset(in), false);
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

bool chunks_find(struct chunks *chunks, struct fxt_decoder *d, struct error *err) {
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

bool chunks_are_all_there(const struct chunks *chunks) {
    return !chunks->is_cut && !chunks->has_broken_head &&
           (!chunks->list.count || vec_last(&chunks->list)->sequence == chunks->list.count);
}

void chunks_relate(struct chunks *chunks) {
    SCOPED(map_deinit) struct map later_writers = {0};
    int64_t watermark = INT64_MAX;
    for (size_t i = chunks->list.count; i-- > 0;) {
        struct chunk *chunk = &chunks->list.at[i];
        chunk->watermark = watermark = MIN(watermark, chunk->first_time);
        // Other writers go on only in the chunk of one that has exited.
        chunk->may_be_last = !chunk->writer || !map_get(&later_writers, chunk->writer, 0);
        if (chunk->first_time != INT64_MAX)
            map_put(&later_writers, chunk->writer, 0, true);
    }
}

struct time_range chunks_time_range(struct chunks *chunks, struct fxt_decoder *d) {
    struct time_range range = NO_TIME_RANGE;
    vec_each (chunk, &chunks->list) {
        range.start = MIN(range.start, chunk->first_time);
        struct cursor c = cursor_over(chunk->may_be_last ? fetch(chunks, d, chunk) : text_of(""));
        int64_t ts;
        for (struct text record; (record = fxt_next_record(&c)).size;)
            range.end = fxt_time_of(record, &ts) ? MAX(range.end, ts) : range.end;
    }
    return range;
}

struct text chunks_read(struct chunks *chunks, struct fxt_decoder *d, const struct chunk *chunk) {
    if (!chunk->is_copied) {
        struct text bytes = read_file(chunks, d, chunk->offset, chunk->size);
        d->offset = chunk->offset;
        if (bytes.size == 0)
            fxt_damage(d, "the file shrank while it was read");
        return bytes;
    }
    char *room = buffer_room(&chunks->bytes, chunk->size);
    spool_read(&chunks->copies, room, chunk->size, chunk->copy);
    return (struct text){room, chunk->size};
}

bool chunks_read_settled(const struct chunks *chunks, const struct chunk *chunk,
                         struct buffer *room, struct text *bytes) {
    char *at = buffer_room(room, chunk->size);
    ssize_t got = chunk->is_copied ? (ssize_t)chunk->size
                                   : read_at(chunks->fd, at, chunk->size, chunk->offset);
    if (got <= 0 || (chunk->is_copied && !spool_read_settled(&chunks->copies, at, chunk->size,
                                                             chunk->copy, &(struct error){0})))
        return false;
    *bytes = (struct text){at, got};
    return true;
}

void chunks_deinit(struct chunks *chunks) {
    vec_deinit(&chunks->list);
    spool_deinit(&chunks->copies);
    buffer_deinit(&chunks->bytes);
}
