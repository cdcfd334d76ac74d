#include "libweft/volume.h"

#include <errno.h>
#include <unistd.h>

#include "libweft/encode.h"

enum {
    RING_HEADER_SIZE = 4 * KIB,
    SURE_CHUNK = 4 * KIB,
    GROWING_CHUNK = 256 * KIB,
    CHUNKS_UNDER_LIMIT = 16, // a file that RLIMIT_FSIZE keeps small still has about this many
};
_Static_assert(SURE_CHUNK / FXT_WORD / 2 >= SMALLEST_EVENT_LIMIT, "any event fits a chunk");

static const uint64_t EXTEND_DELAY = 10 * MILLISECOND, USERS_WAIT = 50 * MICROSECOND;

static size_t page_size(void) {
    return (size_t)getpagesize();
}

// All chunks are multiples of this.
static size_t unit_words(const struct volume *volume) {
    return volume_is_ring(volume) ? volume->ring.unit_words : page_size() / FXT_WORD;
}

static size_t units_for(const struct volume *volume, size_t words) {
    return (words + unit_words(volume) - 1) / unit_words(volume);
}

// ---- The header ----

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

void weft_volume_write_name(struct volume *volume) {
    char name[THREAD_NAME_SIZE];
    weft_get_process_name(name);
    struct chunk place = volume->name_place;
    publish_word(place.at, fxt_filler((size_t)(place.block_end - place.at)));
    __sync_synchronize();
    weft_encode_process_name(&place, volume->plan.pid, name);
}

static void write_header(struct volume *volume, uint64_t *start, size_t size) {
    struct chunk header = weft_chunk_blank(start + 1, size / FXT_WORD - 1);
    struct meta_file *meta = volume->header = (struct meta_file *)header.at;
    meta->first_chunk = size;
    meta->chunk_unit = unit_words(volume) * FXT_WORD;
    meta->boottime = volume->plan.boottime;
    meta->realtime = volume->plan.realtime;
    meta->cuts = volume->plan.cuts;
    meta->series = volume->plan.series;
    read_boot_id(meta->boot_id);
    chunk_publish_meta(
        &header,
        META_FILE | bits_put(META_FILE_VERSION, RECORDING_VERSION) |
            bits_put(META_FILE_LAYOUT, volume_is_ring(volume) ? LAYOUT_RING : LAYOUT_GROWING),
        (uint64_t *)(meta + 1));
    for (enum reserved_arg arg = RESERVED_ID; arg < RESERVED_NAMED; arg++)
        weft_encode_string(&header, arg, reserved_arg_name(arg));
    volume->name_place = header;
    weft_volume_write_name(volume);
    publish_word(start, FXT_MAGIC);
}

// A file that was truncated and has grown again raises no fault, but has zeros here.
bool weft_volume_is_whole(struct volume *volume) {
    if (!volume->is_over && *shared_word(&volume->header->boottime) != volume->plan.boottime)
        volume->is_over = true;
    return !volume->is_over;
}

// ---- Starting and ending ----

static int map_part(struct volume *volume, struct file_extent part, struct mapping **mapping) {
    *mapping = weft_mapping_open(&volume->is_over, volume->file->fd, part.offset, part.size);
    return *mapping ? 0 : errno;
}

static int lay_out_growing_file(struct volume *volume) {
    size_t largest = power_of_two_within(weft_file_size_limit() / CHUNKS_UNDER_LIMIT, page_size(),
                                         GROWING_CHUNK);
    volume->largest_words = largest / FXT_WORD;
    struct file_extent header = {0};
    struct mapping *mapping;
    int error = weft_file_add_zeros(volume->file, page_size(), &header);
    if (!error)
        error = map_part(volume, header, &mapping);
    if (!error)
        write_header(volume, mapping->start, page_size());
    return error;
}

// The file has its full size from the start, and takes disk space as it is used. So it can still
// fill up if the program closes the descriptor and loses the right to open the file.
static int lay_out_ring(struct volume *volume) {
    struct ring *ring = &volume->ring;
    if (!weft_ring_init(ring, volume->plan.ring_size, RING_HEADER_SIZE))
        return ENOMEM;
    volume->largest_words = ring->largest * ring->unit_words;
    size_t size = RING_HEADER_SIZE + ring->capacity * ring->unit_words * FXT_WORD;
    struct mapping *mapping;
    int error = weft_file_make_sparse(volume->file, size);
    if (!error)
        error = map_part(volume, (struct file_extent){0, size}, &mapping);
    if (!error)
        error = weft_file_back(volume->file, mapping->start, 0, RING_HEADER_SIZE);
    if (error)
        return error;
    write_header(volume, mapping->start, RING_HEADER_SIZE);
    ring->memory = mapping->start + RING_HEADER_SIZE / FXT_WORD;
    ring->horizon = shared_word(&volume->header->horizon);
    return 0;
}

int weft_volume_create(struct trace_file *file, struct volume_plan plan, struct volume **out) {
    struct volume *volume = weft_map(sizeof *volume);
    if (!volume)
        return ENOMEM;
    volume->plan = plan;
    volume->file = file;
    volume->rounds.is_owed = plan.cuts > 0;
    int error = volume_is_ring(volume) ? lay_out_ring(volume) : lay_out_growing_file(volume);
    if (!error && volume->is_over)
        error = FILE_WAS_CUT; // or is full, since the header itself has faulted
    if (error)
        weft_volume_free(volume, false);
    else
        *out = volume;
    return error;
}

void weft_volume_end(struct volume *volume) {
    volume->is_over = true;
    while (volume->file_users != 0)
        weft_sleep(USERS_WAIT);
}

void weft_volume_finish(struct volume *volume) {
    weft_volume_end(volume);
    struct ring *ring = &volume->ring;
    weft_ring_finish(ring);
    weft_volume_write_name(volume);
    publish_word(&volume->header->finished, 1);
    // Perfetto refuses a file that has zeros where a record should start.
    weft_file_finish(volume->file,
                     volume_is_ring(volume)
                         ? RING_HEADER_SIZE + ring->count * ring->unit_words * FXT_WORD
                         : volume->file->size);
}

void weft_volume_free(struct volume *volume, bool in_use) {
    weft_mappings_close(&volume->is_over, in_use);
    if (in_use)
        return;
    weft_ring_deinit(&volume->ring);
    weft_unmap(volume, sizeof *volume);
}

// ---- Chunks ----

typedef int file_change(struct volume *volume, struct lease *lease, struct chunk_request request,
                        struct chunk *chunk);

// The file may pass to another volume, but not during a change. A change must take no lock.
static int change_file(file_change *change, struct volume *volume, struct lease *lease,
                       struct chunk_request request, struct chunk *chunk) {
    GUARD(LOCK_NONE);
    volume->file_users++;
    int error = volume->is_over ? FILE_WAS_CUT : change(volume, lease, request, chunk);
    if (error == FILE_WAS_CUT)
        volume->is_over = true;
    volume->file_users--;
    return error;
}

// The last chunk stays where it is.
static int move_window(struct volume *volume, struct lease *lease, size_t size) {
    struct mapping *window;
    int error = weft_file_add_zeros(volume->file, size, &lease->unwritten);
    if (!error)
        error = map_part(volume, lease->unwritten, &window);
    if (error)
        return error;
    weft_mapping_close(lease->window, false);
    lease->window = window;
    lease->unwritten = (struct file_extent){0};
    return 0;
}

// A chunk is reused only once its copy is whole, so a reader that finds both takes the original.
static int next_in_growing_file(struct volume *volume, struct lease *lease,
                                struct chunk_request request, struct chunk *chunk) {
    const struct mapping *old = lease->window;
    size_t size = request.wanted * FXT_WORD;
    int error = old && old->size >= size
                    ? weft_file_append(volume->file, old->start, old->size, &lease->unwritten)
                    : move_window(volume, lease, size);
    if (!error)
        *chunk = weft_chunk_open(lease->window->start, lease->window->size / FXT_WORD,
                                 ++volume->sequence);
    return error;
}

static struct chunk open_in_ring(struct volume *volume, struct ring_place place) {
    return weft_chunk_open(ring_unit(&volume->ring, place.first),
                           place.units * volume->ring.unit_words, ++volume->sequence);
}

// The last units may be fewer than the writer needs. It then retires them unused.
static int extend_ring(struct volume *volume, struct lease *lease, struct chunk_request request,
                       struct chunk *chunk) {
    struct ring *ring = &volume->ring;
    size_t unit = ring->unit_words * FXT_WORD;
    struct ring_place place = {0};
    do {
        place.first = ring->count;
        place.units = MIN(units_for(volume, request.wanted), ring->capacity - place.first);
        int error = place.units == 0
                        ? RING_IS_HELD
                        : weft_file_back(volume->file, (uint64_t *)volume->header - 1,
                                         RING_HEADER_SIZE + place.first * unit, place.units * unit);
        ring->limit = error ? place.first : ring->capacity;
        if (error) {
            volume->extend_at = request.now + EXTEND_DELAY;
            return error;
        }
    } while (!weft_ring_extend(ring, place));
    if (place.units < units_for(volume, request.least)) {
        weft_ring_retire(ring, place);
        return RING_IS_HELD;
    }
    *chunk = open_in_ring(volume, lease->current = place);
    return 0;
}

// Forgets the place first, since a signal handler may never return here.
static struct ring_place hand_over(struct ring_place *place) {
    struct ring_place taken = *place;
    place->units = 0;
    atomic_signal_fence(memory_order_seq_cst);
    return taken;
}

static bool take_old_place(struct volume *volume, struct lease *lease,
                           struct chunk_request request) {
    size_t least = units_for(volume, request.least);
    if (weft_ring_take(&volume->ring, least, units_for(volume, request.wanted), &lease->current))
        return true;
    if (lease->previous.units < least)
        return false;
    lease->current = hand_over(&lease->previous); // the other writers have all the rest
    weft_ring_overwrite(&volume->ring, lease->current);
    return true;
}

static int next_in_ring(struct volume *volume, struct lease *lease, struct chunk_request request,
                        struct chunk *chunk) {
    struct ring *ring = &volume->ring;
    if (lease->current.units) {
        weft_ring_retire(ring, hand_over(&lease->previous));
        weft_ring_close(ring, &lease->current, request.now);
        lease->previous = hand_over(&lease->current);
    }
    int error = ring->count < ring->capacity && request.now >= volume->extend_at
                    ? change_file(extend_ring, volume, lease, request, chunk)
                    : RING_IS_HELD;
    if (!error || error == FILE_WAS_CUT || !take_old_place(volume, lease, request))
        return error;
    *chunk = open_in_ring(volume, lease->current);
    return 0;
}

static size_t fair_words(const struct volume *volume) {
    return volume_is_ring(volume) ? weft_ring_fair_units(&volume->ring) * volume->ring.unit_words
                                  : volume->largest_words;
}

size_t weft_volume_sure_words(const struct volume *volume) {
    size_t fair = fair_words(volume);
    return MAX(fair, SURE_CHUNK / FXT_WORD);
}

int weft_volume_next_chunk(struct volume *volume, struct lease *lease, struct chunk_request request,
                           struct chunk *chunk) {
    size_t fair = fair_words(volume), sure = MAX(fair, SURE_CHUNK / FXT_WORD);
    size_t words = MAX(MIN(request.wanted, volume->largest_words), MIN(2 * lease->words, fair));
    request.least = MAX(request.least, MIN(request.wanted, sure));
    request.wanted = units_for(volume, MAX(words, request.least)) * unit_words(volume);
    int error = volume_is_ring(volume)
                    ? next_in_ring(volume, lease, request, chunk)
                    : change_file(next_in_growing_file, volume, lease, request, chunk);
    if (!error)
        lease->words = request.wanted;
    return error;
}

void weft_lease_park(struct lease *lease, uint64_t now) {
    struct volume *volume = lease->volume;
    if (!volume || !volume_is_ring(volume))
        return;
    weft_ring_retire(&volume->ring, hand_over(&lease->previous));
    if (lease->current.units == 0)
        return;
    weft_ring_close(&volume->ring, &lease->current, now);
    lease->parked = hand_over(&lease->current);
    weft_ring_retire(&volume->ring, lease->parked);
}

bool weft_lease_resume(struct lease *lease) {
    struct ring_place parked = hand_over(&lease->parked);
    if (parked.units == 0)
        return true;
    bool is_back = weft_ring_take_back(&lease->volume->ring, parked);
    if (is_back)
        lease->current = parked;
    else
        lease->words = 0;
    return is_back;
}
