#include "formats/fxt/live_chunks.h"

#include <endian.h>
#include <unistd.h>

// How many tripwires are looked at in a tick, which bounds the cost of an idle file.
enum { FILLERS_IN_TICK = 2048, VACANCIES_IN_TICK = 384 };

#define WORDS_OF(type) (sizeof(type) / FXT_WORD)
#define HEADER_WORD(member) (FXT_WORD + offsetof(struct meta_file, member))

static uint64_t word_at(struct live_chunks *c, uint64_t offset) {
    return watched_file_word(&c->file, offset);
}

// In order, so that a record's head comes before its body.
static struct text load_words(struct live_chunks *c, uint64_t offset, uint64_t *words,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        words[i] = htole64(word_at(c, offset + i * FXT_WORD));
    return (struct text){(const char *)words, count * FXT_WORD};
}

struct meta_file live_chunks_header(struct live_chunks *c) {
    uint64_t words[WORDS_OF(struct meta_file)];
    if (word_at(c, 0) != FXT_MAGIC)
        return (struct meta_file){0};
    struct text record = load_words(c, FXT_WORD, words, COUNT_OF(words));
    struct meta_file header;
    meta_load(&header, sizeof header, record);
    bool is_sound = meta_tag_of(record) == META_FILE && chunks_are_laid_out(&header);
    return is_sound ? header : (struct meta_file){0};
}

// Listing.

// What is where a chunk may start.
struct place {
    uint64_t offset;
    struct meta_chunk seen, meta; // as it is; and zeroed unless a chunk does start here
};

// The recorder changes a chunk's size only while its sequence number is 0.
static struct place look_at(struct live_chunks *c, uint64_t offset) {
    struct place place = {offset};
    uint64_t words[WORDS_OF(struct meta_chunk)];
    struct text start;
    do {
        start = load_words(c, offset, words, COUNT_OF(words));
        for (size_t i = 0; i < COUNT_OF(words); i++)
            memcpy((char *)&place.seen + i * FXT_WORD, &(uint64_t){le64toh(words[i])}, FXT_WORD);
    } while (word_at(c, offset + offsetof(struct meta_chunk, sequence)) != place.seen.sequence);
    place.meta = chunk_meta_of(start, c->header.chunk_unit);
    return place;
}

static void watch_vacancy(struct live_chunks *c, const struct place *place) {
    tripwires_add(&c->vacancies, place->offset, place->seen.head);
    tripwires_add(&c->vacancies, place->offset + offsetof(struct meta_chunk, sequence),
                  place->seen.sequence);
    if (place->meta.closed) // a new thread may take it up again
        tripwires_add(&c->vacancies, place->offset + offsetof(struct meta_chunk, closed),
                      place->meta.closed);
    if (!place->meta.size && !c->damage && place->seen.head &&
        place->seen.head != fxt_filler(bits_get(FXT_WORDS, place->seen.head)))
        c->damage = place->offset;
}

static bool has_chunk(const struct live_chunks *c, const struct place *place) {
    return chunk_is_current(place->meta, c->header.horizon) &&
           (c->is_final || place->offset + place->meta.size <= c->file.size);
}

static void add_chunk(struct live_chunks *c, const struct place *place) {
    *vec_add(&c->list) =
        (struct live_chunk){place->meta.sequence, place->offset, .size = place->meta.size};
    c->highest = MAX(c->highest, place->meta.sequence);
    c->found++;
    watched_file_pass(&c->file, place->meta.size);
}

// A ring is used from its start, so until it has wrapped, the first blank unit is the last that
// matters. Otherwise the walk has met a chunk that is being made, or the end of a full disk.
static uint64_t pass_blank_unit(struct live_chunks *c, uint64_t offset) {
    uint64_t unit = c->header.chunk_unit;
    off_t data = c->header.horizon || c->is_final
                     ? lseek(c->file.fd, (off_t)(offset + unit), SEEK_DATA)
                     : -1;
    return data < 0 ? c->file.size : data - (data - offset) % unit;
}

static void list_ring(struct live_chunks *c) {
    uint64_t first = c->header.first_chunk, unit = c->header.chunk_unit;
    for (uint64_t at = first; at < c->file.size;) {
        struct place place = look_at(c, at);
        uint64_t *listed = vec_slot(&c->listed, (at - first) / unit);
        if (!has_chunk(c, &place)) {
            watch_vacancy(c, &place);
        } else if (*listed != place.meta.sequence) {
            *listed = place.meta.sequence;
            add_chunk(c, &place);
        }
        at = place.meta.size   ? at + place.meta.size
             : place.seen.head ? at + unit
                               : pass_blank_unit(c, at);
    }
}

// Writers claim places in turn, and write them in any order. Gives where it has stopped.
static uint64_t list_range(struct live_chunks *c, struct file_range range) {
    uint64_t at = range.start;
    while (at < range.end) {
        struct place place = look_at(c, at);
        uint64_t next = at + (place.meta.size ?: c->header.chunk_unit);
        if (has_chunk(c, &place)) {
            add_chunk(c, &place);
        } else {
            watch_vacancy(c, &place);
            if (c->holes.count && vec_last(&c->holes)->end == at)
                vec_last(&c->holes)->end = next;
            else
                *vec_add(&c->holes) = (struct file_range){at, next};
        }
        at = next;
    }
    return at;
}

// A writer reuses its chunk only once the copy is whole. So those come last: a copy is used only
// if its original was found to be gone afterwards.
static void list_growing_file(struct live_chunks *c) {
    size_t known = c->list.count;
    range_list holes = c->holes;
    c->holes = (range_list){0};
    c->scanned = MAX(c->scanned, c->header.first_chunk);
    vec_each (hole, &holes) {
        uint64_t end = list_range(c, *hole); // the chunk that fills the last may reach further
        c->scanned = MAX(c->scanned, end);
    }
    vec_deinit(&holes);
    c->scanned = list_range(c, (struct file_range){c->scanned, c->file.size});
    for (size_t i = 0; i < known; i++) {
        struct live_chunk *chunk = &c->list.at[i];
        struct file_range place = {chunk->offset, chunk->offset + chunk->size};
        if (!place.start || look_at(c, place.start).meta.sequence == chunk->sequence)
            continue;
        chunk->offset = chunk->copy;
        chunk->copy = 0;
        list_range(c, place);
    }
}

// The sort keeps a chunk that was known ahead of its copy.
static int by_sequence(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(((const struct live_chunk *)a)->sequence,
                   ((const struct live_chunk *)b)->sequence);
}

// Of two places with one number, the later in the file is the copy.
static void join_copies(struct live_chunks *c) {
    size_t kept = 0;
    vec_each (chunk, &c->list) {
        struct live_chunk *twin = kept ? &c->list.at[kept - 1] : NULL;
        if (!twin || twin->sequence != chunk->sequence) {
            c->list.at[kept++] = *chunk;
            continue;
        }
        twin->copy = twin->offset ? MAX(twin->offset, chunk->offset) : 0;
        twin->offset = twin->offset ? MIN(twin->offset, chunk->offset) : chunk->offset;
        c->found--;
    }
    c->list.count = kept;
}

void live_chunks_list(struct live_chunks *c) {
    uint64_t found = c->found;
    c->vacancies.list.count = c->damage = 0;
    c->has_moved = false;
    c->listed_size = c->file.size;
    c->largest_size = MAX(c->largest_size, c->file.size);
    (live_chunks_are_ring(c) ? list_ring : list_growing_file)(c);
    if (c->found == found)
        return;
    vec_sort(&c->list, by_sequence, NULL);
    join_copies(c);
}

// Taking records.

// In bytes; 0 if the record does not fit in the chunk.
static size_t record_size(const struct live_chunk *chunk, size_t at, uint64_t head) {
    size_t size = bits_get(FXT_WORDS, head) * FXT_WORD;
    return size <= chunk->size - at ? size : 0;
}

int64_t live_chunks_next_time(struct live_chunks *c, const struct live_chunk *chunk) {
    int64_t ts = INT64_MAX;
    for (size_t at = chunk->taken, size = FXT_WORD; chunk->offset && size && at < chunk->size;
         at += size) {
        uint64_t words[2];
        struct text start = load_words(c, chunk->offset + at, words, COUNT_OF(words));
        size = record_size(chunk, at, load_le64(start.at));
        if (fxt_time_of(start, &ts))
            break;
    }
    return ts;
}

// Gives the end of the last record that has been published. Nothing before that changes again.
static size_t find_end(struct live_chunks *c, struct live_chunk *chunk, uint64_t offset,
                       bool *meets_damage) {
    size_t at = chunk->taken, end = at, fillers = 0;
    while (at < chunk->size) {
        uint64_t head = word_at(c, offset + at);
        size_t size = record_size(chunk, at, head);
        if (size == 0 || offset + at + size > c->file.size)
            break;
        if (head != fxt_filler(size / FXT_WORD)) {
            end = at + size;
            fillers = 0;
        } else if (fillers < COUNT_OF(chunk->fillers)) {
            chunk->fillers[fillers++] = (struct tripwire){offset + at, head};
        }
        at += size;
    }
    while (fillers < COUNT_OF(chunk->fillers))
        chunk->fillers[fillers++] = (struct tripwire){0};
    *meets_damage = at < chunk->size;
    return end;
}

// A truncation leaves zeros in the rest of its page, with no fault.
static bool is_truncated(struct live_chunks *c, uint64_t end) {
    return !watched_file_refresh(&c->file) || c->file.size < MIN(end, c->largest_size);
}

// The recorder takes a chunk's sequence number or its head away before it overwrites anything else.
static bool is_still_at(struct live_chunks *c, const struct live_chunk *chunk, uint64_t offset) {
    if (look_at(c, offset).meta.sequence != chunk->sequence)
        return false;
    struct meta_file header = live_chunks_header(c);
    return header.head && header.boottime == c->header.boottime && header.cuts == c->header.cuts;
}

static bool take_from(struct live_chunks *c, struct live_chunk *chunk, uint64_t offset,
                      struct new_records *records) {
    int faults = c->file.faults;
    size_t size = find_end(c, chunk, offset, &records->meet_damage) - chunk->taken;
    char *room = buffer_room(&c->bytes, size + INPUT_PADDING);
    records->offset = offset + chunk->taken;
    records->bytes = (struct text){room, size};
    watched_file_copy(&c->file, room, records->offset, size);
    if (!is_still_at(c, chunk, offset) || c->file.faults != faults ||
        (records->meet_damage && is_truncated(c, offset + chunk->size)))
        return false;
    chunk->taken = records->meet_damage ? chunk->size : chunk->taken + size;
    watched_file_pass(&c->file, size);
    return true;
}

bool live_chunks_take(struct live_chunks *c, struct live_chunk *chunk,
                      struct new_records *records) {
    if (chunk->offset && take_from(c, chunk, chunk->offset, records))
        return true;
    c->has_moved |= chunk->offset != 0;
    if (live_chunks_are_ring(c))
        chunk->offset = 0;
    return chunk->copy && take_from(c, chunk, chunk->copy, records);
}

// Between rounds.

static void watch_header(struct live_chunks *c) {
    const struct meta_file *header = &c->header;
    tripwires_add(&c->fillers, HEADER_WORD(boottime), header->boottime);
    tripwires_add(&c->fillers, HEADER_WORD(horizon), header->horizon);
    tripwires_add(&c->fillers, HEADER_WORD(finished), header->finished);
    if (bits_get(META_FILE_VERSION, header->tag) > 1)
        tripwires_add(&c->fillers, HEADER_WORD(cuts), header->cuts);
}

static void watch_chunk(struct live_chunks *c, const struct live_chunk *chunk) {
    for (size_t i = 0; i < COUNT_OF(chunk->fillers) && chunk->fillers[i].offset; i++)
        *vec_add(&c->fillers.list) = chunk->fillers[i];
    if (chunk->copy) // its writer is about to reuse it, which leaves old fillers as they are
        tripwires_add(&c->fillers, chunk->offset + offsetof(struct meta_chunk, sequence),
                      chunk->sequence);
}

void live_chunks_keep(struct live_chunks *c,
                      bool (*may_grow)(const struct live_chunk *chunk, void *context),
                      void *context) {
    size_t kept = 0;
    c->fillers.list.count = 0;
    watch_header(c);
    vec_each (chunk, &c->list) {
        if (may_grow(chunk, context)) {
            watch_chunk(c, chunk);
            c->list.at[kept++] = *chunk;
        } else {
            buffer_deinit(&chunk->definitions);
        }
    }
    c->list.count = kept;
}

bool live_chunks_have_stirred(struct live_chunks *c) {
    return c->has_moved || c->file.size != c->listed_size ||
           tripwires_check(&c->fillers, &c->file, FILLERS_IN_TICK) ||
           tripwires_check(&c->vacancies, &c->file, VACANCIES_IN_TICK);
}

void live_chunks_reset(struct live_chunks *c) {
    vec_each (chunk, &c->list)
        buffer_deinit(&chunk->definitions);
    vec_deinit(&c->list);
    vec_deinit(&c->listed);
    vec_deinit(&c->holes);
    vec_deinit(&c->fillers.list);
    vec_deinit(&c->vacancies.list);
    buffer_deinit(&c->bytes);
    *c = (struct live_chunks){.file = c->file};
}

void live_chunks_deinit(struct live_chunks *c) {
    live_chunks_reset(c);
    watched_file_deinit(&c->file);
}
