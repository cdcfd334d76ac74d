#include "formats/fxt/soundness.h"

#include "base/buffer.h"
#include "base/file.h"
#include "formats/fxt/chunks.h"
#include "wire/functions.h"

#define TOLERATED_FILLER (16 * MIB) // or as much as the records take, if that is more

struct thread_names {
    uint64_t last_in_file, newest; // hashes
    uint64_t newest_sequence;
};

struct prescan {
    uint64_t sequence; // of the chunk in hand
    uint64_t filler;
    int64_t missing_segments;
    struct map sequences, last_segments, thread_numbers;
    VEC(struct thread_names) threads;
};

static void prescan_deinit(struct prescan *p) {
    map_deinit(&p->sequences);
    map_deinit(&p->last_segments);
    map_deinit(&p->thread_numbers);
    vec_deinit(&p->threads);
}

// A writer has as many segments as its highest number says, unless it dropped events.
static void take_segment(struct prescan *p, struct text record) {
    struct meta_segment meta;
    meta_load(&meta, sizeof meta, record);
    uint64_t last = map_get(&p->last_segments, meta.writer, 0);
    if (meta.number > last) {
        map_put(&p->last_segments, meta.writer, 0, meta.number);
        p->missing_segments = add_clamped(p->missing_segments, (int64_t)(meta.number - last));
    }
    p->missing_segments = add_clamped(p->missing_segments, -1);
}

static void take_thread_name(struct prescan *p, uint64_t head, struct cursor body) {
    uint64_t tid = cursor_le64(&body);
    uint64_t name = hash_text(cursor_take(&body, bits_get(FXT_OBJECT_NAME, head) % FXT_INLINE));
    size_t number = map_get(&p->thread_numbers, tid, 0) ?: p->thread_numbers.count + 1;
    map_put(&p->thread_numbers, tid, 0, number);
    struct thread_names *names = vec_slot(&p->threads, number);
    names->last_in_file = name;
    if (p->sequence >= names->newest_sequence)
        *names = (struct thread_names){name, name, p->sequence};
}

// Any but an event. False if it calls for a conversion.
static bool take_record(struct prescan *p, struct text record) {
    struct cursor body = cursor_over(record);
    uint64_t head = cursor_le64(&body), type = bits_get(FXT_TYPE, head);
    if (head == fxt_filler(record.size / FXT_WORD))
        p->filler += record.size;
    else if (type == FXT_STRING)
        return !text_is(cursor_take(&body, bits_get(FXT_STRING_LENGTH, head)), FUNCTION_CATEGORY);
    else if (type == FXT_KERNEL_OBJECT)
        take_thread_name(p, head, body);
    else if (meta_tag_of(record) == META_SEGMENT)
        take_segment(p, record);
    return true;
}

static bool take_chunk(struct prescan *p, uint64_t sequence, struct text chunk) {
    if (!sequence || map_get(&p->sequences, sequence, 0))
        return false;
    map_put(&p->sequences, p->sequence = sequence, 0, true);
    while (chunk.size >= FXT_WORD) {
        uint64_t head = load_le64(chunk.at);
        size_t size = bits_get(FXT_WORDS, head) * FXT_WORD;
        if (size == 0 || size > chunk.size ||
            (bits_get(FXT_TYPE, head) != FXT_EVENT &&
             !take_record(p, (struct text){chunk.at, size})))
            return false;
        chunk = text_skip(chunk, size);
    }
    return chunk.size == 0;
}

static bool read_header(int fd, struct meta_file *header) {
    char start[FXT_WORD + sizeof *header];
    if (read_at(fd, start, sizeof start, 0) != sizeof start || load_le64(start) != FXT_MAGIC)
        return false;
    struct text record = {start + FXT_WORD, sizeof *header};
    meta_load(header, sizeof *header, record);
    return meta_tag_of(record) == META_FILE &&
           bits_get(META_FILE_VERSION, header->tag) <= RECORDING_VERSION &&
           bits_get(META_FILE_LAYOUT, header->tag) != LAYOUT_STREAM && header->chunk_unit;
}

bool is_libwefts_recording(int fd) {
    return read_header(fd, &(struct meta_file){0});
}

bool recording_is_sound(int fd, struct diagnostics *losses) {
    struct meta_file header;
    if (!read_header(fd, &header) || bits_get(META_FILE_LAYOUT, header.tag) != LAYOUT_GROWING ||
        !header.finished || header.dropped || header.cuts)
        return false;
    SCOPED(prescan_deinit) struct prescan p = {0};
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    uint64_t at = header.first_chunk;
    char start[sizeof(struct meta_chunk)];
    for (ssize_t got; (got = read_at(fd, start, sizeof start, at));) {
        struct meta_chunk meta =
            chunk_meta_of((struct text){start, MAX(got, 0)}, header.chunk_unit);
        char *room = buffer_room(&bytes, meta.size);
        if (read_at(fd, room, meta.size, at) != (ssize_t)meta.size ||
            !take_chunk(&p, meta.sequence, (struct text){room, meta.size}))
            return false;
        at += meta.size;
    }
    vec_each (names, &p.threads)
        if (names->last_in_file != names->newest)
            return false;
    if (p.missing_segments || p.filler > MAX(at - p.filler, TOLERATED_FILLER))
        return false;
    diagnostics_count(losses, &TEXTS_TRUNCATED, header.truncated);
    diagnostics_count(losses, &UNPLACED, header.unplaced);
    return true;
}
