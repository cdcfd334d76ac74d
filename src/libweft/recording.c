#include "libweft/recording.h"

#include <errno.h>
#include <unistd.h>

#include "libweft/clock.h"
#include "libweft/encode.h"
#include "wire/sizes.h"

enum {
    RING_HEADER_SIZE = 4 * KIB,
    RING_CHUNKS = 512, // or up to twice as many, where the sizes below allow
    SMALLEST_CHUNK = 4 * KIB,
    LARGEST_RING_CHUNK = 1 * MIB,
    GROWING_CHUNK = 256 * KIB,
    CHUNKS_UNDER_LIMIT = 16, // a file that RLIMIT_FSIZE keeps small still has about this many
    TURNS_PER_LAP = 4,
    TURN_SHARE = 16, // one turn takes at most this part of a lap
};
_Static_assert(SMALLEST_CHUNK / FXT_WORD / 2 >= SMALLEST_EVENT_LIMIT, "any event fits a chunk");

static bool is_ring(const struct recording *recording) {
    return recording->ring_size != 0;
}

static bool is_open(const struct recording *recording) {
    return atomic_load_explicit(&recording->state, memory_order_acquire) == RECORDING_OPEN;
}

static size_t chunk_size(const struct recording *recording) {
    return recording->chunk_words * FXT_WORD;
}

static size_t page_size(void) {
    return (size_t)getpagesize();
}

static size_t power_of_two_within(uint64_t wanted, size_t least, size_t most) {
    size_t size = least;
    while (size < most && 2 * size <= wanted)
        size *= 2;
    return size;
}

int weft_recording_init(struct recording *recording, const char *pattern, uint64_t ring_size) {
    if (ring_size != 0 && (ring_size < SMALLEST_RING_SIZE || ring_size > PTRDIFF_MAX))
        return EINVAL;
    size_t size = ring_size != 0 ? power_of_two_within(ring_size / RING_CHUNKS, SMALLEST_CHUNK,
                                                       LARGEST_RING_CHUNK)
                                 : power_of_two_within(weft_file_size_limit() / CHUNKS_UNDER_LIMIT,
                                                       page_size(), GROWING_CHUNK);
    recording->chunk_words = size / FXT_WORD;
    recording->ring_size = ring_size;
    recording->pid = (uint64_t)getpid();
    recording->async_salt = weft_random();
    recording->file.fd = -1;
    return weft_absolute_pattern(pattern, recording->pattern);
}

// ---- The header ----

static struct meta_file *file_meta(const struct recording *recording) {
    return (struct meta_file *)(recording->mapping + 1);
}

static _Atomic uint64_t *shared_word(uint64_t *word) {
    return (_Atomic uint64_t *)word;
}

static void read_boot_id(uint8_t id[16]) {
    char text[sizeof "01234567-89ab-cdef-0123-456789abcdef" + 1];
    weft_read_text("/proc/sys/kernel/random/boot_id", text, sizeof text);
    size_t digits = 0;
    for (const char *c = text; *c && digits < 32; c++)
        if (hex_value(*c) >= 0) {
            id[digits / 2] = (uint8_t)(id[digits / 2] << 4 | hex_value(*c));
            digits++;
        }
}

static void write_name(struct recording *recording) {
    char name[THREAD_NAME_SIZE];
    weft_get_process_name(name);
    struct chunk place = recording->name_place;
    publish_word(place.at, fxt_filler((size_t)(place.block_end - place.at)));
    __sync_synchronize();
    weft_encode_process_name(&place, recording->pid, name);
}

static void write_header(struct recording *recording, size_t size) {
    struct chunk header = weft_chunk_blank(recording->mapping + 1, size / FXT_WORD - 1);
    struct meta_file *meta = file_meta(recording);
    meta->first_chunk = size;
    meta->chunk_size = chunk_size(recording);
    meta->boottime = weft_kernel_time(CLOCK_BOOTTIME);
    meta->realtime = weft_kernel_time(CLOCK_REALTIME);
    read_boot_id(meta->boot_id);
    chunk_publish_meta(
        &header,
        META_FILE | bits_put(META_FILE_VERSION, RECORDING_VERSION) |
            bits_put(META_FILE_LAYOUT, is_ring(recording) ? LAYOUT_RING : LAYOUT_GROWING),
        (uint64_t *)(meta + 1));
    for (enum reserved_arg arg = RESERVED_ID; arg < RESERVED_NAMED; arg++)
        weft_encode_string(&header, arg, reserved_arg_name(arg));
    recording->name_place = header;
    write_name(recording);
    publish_word(recording->mapping, FXT_MAGIC);
}

void weft_recording_update_name(struct recording *recording) {
    GUARD(LOCK_FILE);
    if (is_open(recording))
        write_name(recording);
}

void weft_recording_count(struct recording *recording, uint64_t dropped, uint64_t truncated) {
    if (!is_open(recording))
        return;
    *shared_word(&file_meta(recording)->dropped) += dropped;
    *shared_word(&file_meta(recording)->truncated) += truncated;
}

static void raise_horizon(struct recording *recording, uint64_t time) {
    _Atomic uint64_t *horizon = shared_word(&file_meta(recording)->horizon);
    uint64_t old = *horizon;
    while (old < time && !atomic_compare_exchange_weak(horizon, &old, time))
        continue;
}

// ---- Opening ----

static int lay_out(struct recording *recording) {
    size_t header_size = is_ring(recording) ? RING_HEADER_SIZE : page_size();
    if (is_ring(recording) &&
        !weft_ring_init(&recording->ring,
                        ((size_t)recording->ring_size - header_size) / chunk_size(recording)))
        return ENOMEM;
    recording->mapping_size = header_size + recording->ring.count * chunk_size(recording);
    int error = weft_file_extend(&recording->file, recording->mapping_size, &recording->mapping);
    if (!error)
        write_header(recording, header_size);
    return error;
}

int weft_recording_open(struct recording *recording, bool may_replace) {
    GUARD(LOCK_FILE);
    int error = weft_file_create(&recording->file, recording->pattern, may_replace);
    if (!error)
        error = lay_out(recording);
    recording->state = error ? RECORDING_CLOSED : RECORDING_OPEN;
    return error;
}

void weft_warn_unwritable(const char *path, int error) {
    WARN("cannot record to ", path, ": ",
         error == ENODEV ? "Not a regular file" : weft_error_text(error));
}

static COLD bool open_late(struct recording *recording) {
    GUARD(LOCK_FILE);
    int error = recording->state == RECORDING_PENDING ? weft_recording_open(recording, false) : 0;
    if (error)
        weft_warn_unwritable(recording->file.path, error);
    return is_open(recording);
}

static COLD void warn_dropping(struct recording *recording, const char *reason) {
    GUARD(LOCK_FILE);
    if (!recording->has_warned)
        WARN("dropping events from ", recording->file.path, ": ", reason);
    recording->has_warned = true;
}

// ---- Chunks ----

static uint64_t *ring_chunk(const struct recording *recording, size_t index) {
    return recording->mapping + RING_HEADER_SIZE / FXT_WORD + index * recording->chunk_words;
}

static size_t ring_index(const struct recording *recording, const struct chunk *chunk) {
    return (size_t)(chunk->start - ring_chunk(recording, 0)) / recording->chunk_words;
}

static struct chunk open_chunk(struct recording *recording, uint64_t *start) {
    return weft_chunk_open(start, recording->chunk_words, ++recording->sequence);
}

static bool next_in_ring(struct recording *recording, struct chunk *chunk, uint64_t now) {
    size_t index;
    uint64_t newest_lost;
    if (weft_ring_take(&recording->ring, &index, &newest_lost)) {
        raise_horizon(recording, newest_lost);
        *chunk = open_chunk(recording, ring_chunk(recording, index));
    } else if (chunk->start) { // the other writers have all the rest
        raise_horizon(recording, now);
        *chunk = open_chunk(recording, chunk->start);
    } else {
        warn_dropping(recording, "The ring is too small for so many threads");
    }
    return chunk->start != NULL;
}

static bool next_in_growing_file(struct recording *recording, struct chunk *chunk) {
    GUARD(LOCK_FILE);
    if (!is_open(recording))
        return false;
    uint64_t *start = chunk->start;
    int error = start ? weft_file_append(&recording->file, start, chunk_size(recording))
                      : weft_file_extend(&recording->file, chunk_size(recording), &start);
    if (error)
        warn_dropping(recording, weft_error_text(error));
    else
        *chunk = open_chunk(recording, start);
    return !error;
}

bool weft_recording_next_chunk(struct recording *recording, struct chunk *chunk, uint64_t now) {
    if (!is_open(recording) && !open_late(recording))
        return false;
    return is_ring(recording) ? next_in_ring(recording, chunk, now)
                              : next_in_growing_file(recording, chunk);
}

void weft_recording_park_chunk(struct recording *recording, const struct chunk *chunk,
                               uint64_t now) {
    if (is_ring(recording))
        weft_ring_retire(&recording->ring, ring_index(recording, chunk), now);
}

void weft_recording_adopt_chunk(struct recording *recording, struct chunk *chunk,
                                uint64_t parked_at) {
    if (is_ring(recording) &&
        !weft_ring_take_back(&recording->ring, ring_index(recording, chunk), parked_at))
        *chunk = (struct chunk){0};
}

size_t weft_recording_take_turn(struct recording *recording) {
    if (!is_ring(recording))
        return 0;
    size_t lap = recording->ring.lap; // shorter than the ring when many threads hold chunks
    uint64_t last = recording->last_turn, sequence = recording->sequence;
    if (sequence - last <= lap / TURNS_PER_LAP ||
        !atomic_compare_exchange_strong(&recording->last_turn, &last, sequence))
        return 0;
    return MAX(lap, TURNS_PER_LAP) * recording->chunk_words / TURN_SHARE;
}

// ---- Closing ----

void weft_recording_finish(struct recording *recording) {
    GUARD(LOCK_FILE);
    if (!is_open(recording))
        return;
    // Perfetto refuses a file that has zeros where a record should start.
    for (size_t i = 0; i < recording->ring.count; i++)
        if (weft_ring_take_back(&recording->ring, i, 0))
            weft_chunk_blank(ring_chunk(recording, i), recording->chunk_words);
    write_name(recording);
    publish_word(&file_meta(recording)->finished, 1);
    weft_file_finish(&recording->file);
    recording->state = RECORDING_CLOSED;
}

static void drop_mapping(void *mapping, size_t size, bool in_use) {
    (in_use ? weft_detach : weft_unmap)(mapping, size);
}

void weft_recording_drop_chunk(struct recording *recording, const struct chunk *chunk,
                               bool in_use) {
    if (!is_ring(recording))
        drop_mapping(chunk->start, chunk_size(recording), in_use);
}

void weft_recording_deinit(struct recording *recording, bool in_use) {
    GUARD(LOCK_FILE);
    recording->state = RECORDING_CLOSED;
    weft_file_close(&recording->file);
    drop_mapping(recording->mapping, recording->mapping_size, in_use);
    if (!in_use)
        weft_ring_deinit(&recording->ring);
}
