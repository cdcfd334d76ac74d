#include "formats/fxt/chunks.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/fxt/ring.h"

enum { SNAPSHOT_ATTEMPTS = 8 };
enum { HEAD_SIZE = 1024 };     // which mostly reaches a chunk's first event
#define SMALL_CHUNK (16 * KIB) // is copied, which costs less than reading its head twice
#define BLANK_RUN (64 * KIB)   // of units with no chunk, which are read together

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

struct meta_chunk chunk_meta_of(struct text start, uint64_t unit) {
    struct meta_chunk meta;
    meta_load(&meta, sizeof meta, start);
    bool is_version_1 =
        bits_get(FXT_WORDS, meta.head) * FXT_WORD <= offsetof(struct meta_chunk, size);
    if (is_version_1)
        meta.size = unit;
    bool is_sound = meta_tag_of(start) == META_CHUNK && (meta.sequence || !is_version_1) &&
                    meta.size % unit == 0 && meta.size <= MAX_CHUNK_SIZE;
    return is_sound && meta.size ? meta : (struct meta_chunk){0};
}

bool chunks_are_laid_out(const struct meta_file *header) {
    uint64_t layout = bits_get(META_FILE_LAYOUT, header->tag);
    return (layout == LAYOUT_GROWING || layout == LAYOUT_RING) &&
           header->first_chunk >= FXT_WORD * (1 + bits_get(FXT_WORDS, header->head)) &&
           header->first_chunk <= MAX_CHUNK_SIZE && header->first_chunk % FXT_WORD == 0 &&
           header->chunk_unit > sizeof(struct meta_chunk) && header->chunk_unit <= MAX_CHUNK_SIZE &&
           header->chunk_unit % FXT_WORD == 0;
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
static void add_chunk(struct chunks *chunks, struct fxt_decoder *d, struct chunk chunk,
                      struct text bytes, bool is_head) {
    look_at_head(&chunk, bytes);
    if (!is_head)
        keep_copy(chunks, &chunk, bytes);
    else if (chunk.first_time == INT64_MAX)
        look_at_head(&chunk, bytes = fetch(chunks, d, &chunk));
    chunks->has_broken_head |= chunk.first_time == INT64_MAX && !is_sound(bytes);
    *vec_add(&chunks->list) = chunk;
}

// A place that was reserved, or that version 1 was making ready.
static bool is_blank(struct text start) {
    struct cursor c = cursor_over(start);
    uint64_t head = cursor_le64(&c);
    return !c.overrun && (head == 0 || head == fxt_filler(bits_get(FXT_WORDS, head)));
}

// How far to go on from a unit where no chunk starts. The rest of a ring can be a long run of them.
static uint64_t pass_blanks(struct chunks *chunks, struct fxt_decoder *d, uint64_t offset) {
    uint64_t unit = d->recording.header.chunk_unit, passed = unit;
    if (d->recording.layout != LAYOUT_RING || d->recording.version == 1)
        return unit;
    struct text bytes = read_file(chunks, d, offset, BLANK_RUN);
    while (passed < bytes.size && is_blank(text_skip(bytes, passed)))
        passed += unit;
    return passed;
}

// Units that follow damage are passed over in silence, until a chunk starts.
static void report_no_chunk(struct chunks *chunks, struct fxt_decoder *d, struct text start,
                            uint64_t offset) {
    if (is_blank(start) || (chunks->is_in_damage && d->recording.version > 1))
        return;
    chunks->is_in_damage = true;
    d->offset = offset;
    fxt_damage(d, start.size < sizeof(struct meta_chunk) ? "the file ends inside a record"
                                                         : "a chunk's first record is damaged");
}

static int compare_chunks(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct chunk *a = left, *b = right;
    return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence)
                                      : COMPARE(a->offset, b->offset);
}

static uint64_t present_size(const struct input *in) {
    struct stat status;
    return fstat(in->fd, &status) == 0 ? (uint64_t)status.st_size : in->size;
}

static struct meta_file present_header(struct chunks *chunks, struct fxt_decoder *d) {
    struct meta_file now;
    meta_load(&now, sizeof now, read_file(chunks, d, FXT_WORD, sizeof now));
    return now;
}

// ---- A file that is still being written ----

// By closing time, since a chunk that is taken up again has an old number and new records.
static int compare_newest_first(const void *left, const void *right, void *unused) {
    const struct chunk *a = left, *b = right;
    if (a->closed != b->closed)
        return COMPARE(b->closed ?: UINT64_MAX, a->closed ?: UINT64_MAX);
    return a->sequence != b->sequence ? COMPARE(b->sequence, a->sequence)
                                      : compare_chunks(a, b, unused);
}

static struct meta_chunk meta_at(struct fxt_decoder *d, uint64_t offset) {
    char meta[sizeof(struct meta_chunk)] = {0};
    read_at(d->request.input->fd, meta, sizeof meta, offset);
    return chunk_meta_of((struct text){meta, sizeof meta}, d->recording.header.chunk_unit);
}

// Those that the file has now, newest first.
static chunk_list list_places(struct chunks *chunks, struct fxt_decoder *d) {
    chunk_list places = {0};
    uint64_t end = present_size(d->request.input);
    for (uint64_t at = d->recording.header.first_chunk; at < end;) {
        struct meta_chunk meta = meta_at(d, at);
        if (meta.sequence)
            *vec_add(&places) =
                (struct chunk){meta.sequence, at, .size = meta.size, .closed = meta.closed};
        at += meta.size ?: pass_blanks(chunks, d, at);
    }
    vec_sort(&places, compare_newest_first, NULL);
    return places;
}

// The kernel may copy bytes in any order, so a record's head can be newer than its body. What a
// first copy shows as published, a second has whole, unless the chunk was taken over meanwhile.
static bool copy_live_chunk(struct chunks *chunks, struct fxt_decoder *d, struct chunk place) {
    uint64_t *horizon = &d->recording.header.horizon;
    size_t used = size_less_filler(read_file(chunks, d, place.offset, place.size), &(size_t){0});
    struct text copy = read_file(chunks, d, place.offset, used);
    struct meta_chunk meta = meta_at(d, place.offset);
    if (meta.sequence == place.sequence && !chunk_is_current(meta, *horizon))
        return false;
    uint64_t horizon_now = 0;
    read_at(chunks->fd, &horizon_now, FXT_WORD, FXT_WORD + offsetof(struct meta_file, horizon));
    if (meta.sequence != place.sequence || !chunk_is_current(meta, le64toh(horizon_now))) {
        // The file's horizon may by now be past all that has been copied, which is still whole.
        *horizon = MAX(*horizon, place.closed ?: le64toh(horizon_now));
        return false;
    }
    add_chunk(chunks, d, place, copy, false);
    return true;
}

// Copies the chunks that are no newer than `cut` and not yet `copied`, and gives how many were
// taken over first. A ring loses its oldest, so starting with the newest leaves no gaps.
static size_t copy_up_to(struct chunks *chunks, struct fxt_decoder *d, uint64_t cut,
                         struct map *copied) {
    chunk_list places = list_places(chunks, d);
    d->recording.header.horizon = present_header(chunks, d).horizon;
    size_t missed = 0;
    vec_each (place, &places) {
        if (map_get(copied, place->sequence, 0))
            continue;
        if (place->sequence <= cut && copy_live_chunk(chunks, d, *place))
            map_put(copied, place->sequence, 0, true);
        else
            missed++;
    }
    vec_deinit(&places);
    return missed;
}

// Leaves out the chunks that are opened from now on. So a chunk that is copied before it is full
// is its writer's last, and nothing is missing from the middle. Returns whether most were caught.
static bool try_snapshot(struct chunks *chunks, struct fxt_decoder *d) {
    struct meta_file *header = &d->recording.header;
    header->async_begun = present_header(chunks, d).async_begun;
    chunk_list places = list_places(chunks, d);
    uint64_t cut = 0;
    vec_each (place, &places)
        cut = MAX(cut, place->sequence);
    vec_deinit(&places);
    chunks->list.count = 0;
    SCOPED(map_deinit) struct map copied = {0};
    size_t missed = copy_up_to(chunks, d, cut, &copied);
    if (d->recording.layout == LAYOUT_GROWING) {
        copy_up_to(chunks, d, cut, &copied); // those that were missed have been appended since
        header->has_given_times = present_header(chunks, d).has_given_times;
        return true;
    }
    header->async_ended = present_header(chunks, d).async_ended;
    return missed <= chunks->list.count;
}

// If the ring outruns every attempt, this keeps the one that caught the most chunks.
static void take_snapshot(struct chunks *chunks, struct fxt_decoder *d) {
    chunk_list best = {0};
    struct meta_file best_header = {0};
    for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
        if (try_snapshot(chunks, d))
            return vec_deinit(&best);
        if (chunks->list.count < best.count)
            continue;
        vec_deinit(&best);
        best = chunks->list;
        chunks->list = (chunk_list){0};
        best_header = d->recording.header;
    }
    vec_deinit(&chunks->list);
    chunks->list = best;
    d->recording.header = best_header;
}

bool has_writer(const struct input *in) {
    if (flock(in->fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(in->fd, LOCK_UN);
    return false;
}

// ---- Any input ----

// Takes the chunk whose `start` has been read, and reads the rest if it is to be copied.
static void take_from_file(struct chunks *chunks, struct fxt_decoder *d, struct chunk chunk,
                           struct text start) {
    bool is_head = !recording_needs_prescan(&d->recording) && chunk.size > SMALL_CHUNK;
    if (!is_head && start.size < chunk.size) {
        chunks->bytes.count = start.size;
        size_t rest = read_file(chunks, d, chunk.offset + start.size, chunk.size - start.size).size;
        chunks->bytes.count = 0;
        start = (struct text){chunks->bytes.at, start.size + rest};
    }
    add_chunk(chunks, d, chunk, start, is_head);
}

static void scan_file_at_rest(struct chunks *chunks, struct fxt_decoder *d) {
    // The recorder may have gone on, and ended, since the file was opened.
    struct meta_file *header = &d->recording.header, now = present_header(chunks, d);
    header->horizon = now.horizon;
    header->async_begun = now.async_begun;
    header->async_ended = now.async_ended;
    header->has_given_times = now.has_given_times;
    uint64_t at = input_offset(d->request.input), end = present_size(d->request.input);
    while (at < end) {
        struct text start = read_file(chunks, d, at, MIN(HEAD_SIZE, header->chunk_unit));
        struct meta_chunk meta = chunk_meta_of(start, header->chunk_unit);
        if (chunk_is_current(meta, header->horizon))
            take_from_file(chunks, d, (struct chunk){meta.sequence, at, .size = meta.size}, start);
        else if (!meta.size)
            report_no_chunk(chunks, d, start, at);
        chunks->is_in_damage &= !meta.size;
        at += meta.size ?: pass_blanks(chunks, d, at);
    }
    chunks->cut_at = at > end ? end : 0;
}

static void scan_file(struct chunks *chunks, struct fxt_decoder *d) {
    chunks->is_live = has_writer(d->request.input);
    chunks->fd = d->request.input->fd;
    if (chunks->is_live)
        take_snapshot(chunks, d);
    else
        scan_file_at_rest(chunks, d);
}

bool chunks_gather(struct chunks *chunks, struct fxt_decoder *d) {
    struct input *in = d->request.input;
    const struct meta_file *header = &d->recording.header;
    while (input_is_ready(in, header->chunk_unit)) {
        if (!input_fill(in, header->chunk_unit) && input_window(in).size == 0)
            return true;
        struct meta_chunk meta = chunk_meta_of(input_window(in), header->chunk_unit);
        size_t size = meta.size ?: header->chunk_unit;
        if (!input_is_ready(in, size))
            break;
        input_fill(in, size);
        struct text bytes = {input_window(in).at, MIN(input_window(in).size, size)};
        uint64_t at = input_offset(in);
        if (chunk_is_current(meta, header->horizon))
            add_chunk(chunks, d, (struct chunk){meta.sequence, at, .size = size}, bytes, false);
        else if (!meta.size)
            report_no_chunk(chunks, d, bytes, at);
        chunks->is_in_damage &= !meta.size;
        chunks->cut_at = bytes.size < size ? at + bytes.size : 0;
        input_consume(in, bytes.size);
    }
    return false;
}

// Of two chunks with one number, the later is the appended copy. A death can have torn it.
static void drop_doubles(struct chunks *chunks) {
    size_t kept = 0;
    vec_each (chunk, &chunks->list)
        if (!kept || chunks->list.at[kept - 1].sequence != chunk->sequence)
            chunks->list.at[kept++] = *chunk;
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
    vec_sort(&chunks->list, compare_chunks, NULL);
    drop_doubles(chunks);
    if (d->recording.header.horizon && d->recording.version == 1)
        drop_leftovers(chunks, d);
    return spool_ok(&chunks->copies, err);
}

bool chunks_are_all_there(const struct chunks *chunks) {
    return !chunks->cut_at && !chunks->has_broken_head &&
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
