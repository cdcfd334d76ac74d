#include "libweft/ring.h"

enum {
    SMALLEST_UNIT = 1 * KIB,
    MOST_UNITS = 1 << 16,
    RING_CHUNKS = 512, // of the largest size, or up to twice as many, where these allow:
    LEAST_LARGEST_CHUNK = 4 * KIB,
    MOST_LARGEST_CHUNK = 1 * MIB,
    HELD_SHARE = 3, // when writers hold this part of the ring, new chunks are one unit
    AGE_STEPS = 8,  // a chunk is old once all but one such part of a lap has passed
};

// A chunk's state. Its birth is the turnover at its close, less its own size.
static const struct bits CHUNK_UNITS = {0, 11}, CHUNK_BIRTH = {12, 63};
#define BIRTH_OF_HELD bits_max(CHUNK_BIRTH)
_Static_assert(2 * MOST_LARGEST_CHUNK / SMALLEST_UNIT < 1 << 12, "a size fits its field");

static uint64_t chunk_state(size_t units, uint64_t birth) {
    return bits_put(CHUNK_UNITS, units) | bits_put(CHUNK_BIRTH, birth);
}

static uint64_t less_or_zero(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

static uint64_t retired_state(struct ring_place place) {
    return chunk_state(place.units, less_or_zero(place.turnover, place.units));
}

static struct meta_chunk *meta_at(const struct ring *ring, size_t index) {
    return (struct meta_chunk *)ring_unit(ring, index);
}

bool weft_ring_init(struct ring *ring, uint64_t size, size_t header_size) {
    size_t largest =
        power_of_two_within(size / RING_CHUNKS, LEAST_LARGEST_CHUNK, MOST_LARGEST_CHUNK);
    size_t unit = power_of_two_within(size / MOST_UNITS, SMALLEST_UNIT, largest);
    ring->unit_words = unit / FXT_WORD;
    ring->largest = largest / unit;
    ring->capacity = ((size_t)size - header_size) / unit;
    ring->limit = ring->capacity;
    ring->states = weft_map(ring->capacity * sizeof *ring->states);
    return ring->states != NULL;
}

void weft_ring_deinit(struct ring *ring) {
    weft_unmap(ring->states, ring->capacity * sizeof *ring->states);
}

// The size halves at equal steps, but not below a page or so until it has to: most of a smaller
// chunk goes on saying whose it is and what its strings are. A writer that is alone holds less than
// a step.
size_t weft_ring_fair_units(const struct ring *ring) {
    size_t least = MAX(LEAST_LARGEST_CHUNK / FXT_WORD / ring->unit_words, 1);
    size_t sizes = (size_t)__builtin_ctzl(ring->largest / least) + 1;
    size_t halvings = ring->held / MAX(ring->limit / HELD_SHARE / sizes, 3 * ring->largest);
    return halvings < sizes ? ring->largest >> halvings : 1;
}

size_t weft_ring_lap(const struct ring *ring) {
    return (size_t)less_or_zero(ring->limit, ring->held);
}

static void publish_state(struct ring *ring, size_t index, uint64_t state) {
    atomic_store_explicit(&ring->states[index], state, memory_order_release);
}

static void hold_new_chunk(struct ring *ring, struct ring_place place) {
    publish_state(ring, place.first, chunk_state(place.units, BIRTH_OF_HELD));
    ring->held += place.units;
    ring->turnover += place.units;
}

bool weft_ring_extend(struct ring *ring, struct ring_place place) {
    size_t count = place.first;
    if (!atomic_compare_exchange_strong(&ring->count, &count, count + place.units))
        return false;
    weft_chunk_void(ring_unit(ring, place.first), place.units * ring->unit_words);
    hold_new_chunk(ring, place);
    return true;
}

// ---- Taking the place of old chunks ----

static void raise_horizon(struct ring *ring, uint64_t time) {
    atomic_raise(ring->horizon, time);
}

struct ring_search {
    size_t least, wanted, count;
    uint64_t latest_birth;
};

// The state of the chunk that starts here if it may be overwritten, or else 0.
static uint64_t state_if_old(const struct ring *ring, const struct ring_search *search,
                             size_t index) {
    uint64_t state = index < search->count ? ring->states[index] : 0;
    return bits_get(CHUNK_BIRTH, state) <= search->latest_birth ? state : 0;
}

static bool has_old_run(const struct ring *ring, const struct ring_search *search, size_t first) {
    size_t units = 0;
    for (uint64_t state; units < search->least; units += bits_get(CHUNK_UNITS, state))
        if (!(state = state_if_old(ring, search, first + units)))
            return false;
    return true;
}

// A reader steps from chunk to chunk by their sizes, which must hold at every instant. So the
// chunks are first put behind the horizon, and then joined or split by one store of the new size.
static size_t join_old_run(struct ring *ring, const struct ring_search *search, size_t first) {
    size_t units = 0;
    for (uint64_t state; units < search->wanted;) {
        size_t index = first + units;
        if (!(state = state_if_old(ring, search, index)) ||
            !atomic_compare_exchange_strong(&ring->states[index], &state, 0))
            break;
        raise_horizon(ring, meta_at(ring, index)->closed);
        units += bits_get(CHUNK_UNITS, state);
        weft_chunk_void(ring_unit(ring, first), units * ring->unit_words);
        if (index != first) // or the reader of a live file might take it for a chunk
            publish_word(ring_unit(ring, index), 0);
    }
    return units;
}

static void free_units(struct ring *ring, size_t first, size_t units) {
    publish_state(ring, first, chunk_state(units, 0));
}

static bool take_old_run(struct ring *ring, const struct ring_search *search, size_t first,
                         struct ring_place *place) {
    size_t units = join_old_run(ring, search, first), kept = MIN(units, search->wanted);
    if (units < search->least) { // another writer was quicker
        if (units > 0)
            free_units(ring, first, units);
        return false;
    }
    if (units > kept) {
        weft_chunk_void(ring_unit(ring, first + kept), (units - kept) * ring->unit_words);
        weft_chunk_void(ring_unit(ring, first), kept * ring->unit_words);
        free_units(ring, first + kept, units - kept);
    }
    *place = (struct ring_place){.first = first, .units = kept};
    hold_new_chunk(ring, *place);
    return true;
}

static bool search_once_round(struct ring *ring, const struct ring_search *search,
                              struct ring_place *place) {
    size_t cursor = ring->cursor;
    for (size_t passed = 0; passed < search->count;) {
        size_t index = (cursor + passed) % search->count;
        if (has_old_run(ring, search, index) && take_old_run(ring, search, index, place)) {
            // A writer that was held up must not set the cursor back.
            atomic_compare_exchange_strong(&ring->cursor, &cursor, index + place->units);
            return true;
        }
        uint64_t units = bits_get(CHUNK_UNITS, ring->states[index]);
        passed += MAX(units, 1);
    }
    return false;
}

bool weft_ring_take(struct ring *ring, size_t least, size_t wanted, struct ring_place *place) {
    struct ring_search search = {least, wanted, ring->count, 0};
    for (size_t steps = AGE_STEPS; steps-- > 0;) {
        uint64_t age = weft_ring_lap(ring) * steps / AGE_STEPS;
        search.latest_birth = age ? less_or_zero(ring->turnover, age) : BIRTH_OF_HELD - 1;
        if (search_once_round(ring, &search, place))
            return true;
        if (age == 0)
            break;
    }
    return false;
}

// ---- A writer's own chunks ----

void weft_ring_close(const struct ring *ring, struct ring_place *place, uint64_t now) {
    place->closed = now;
    place->turnover = ring->turnover;
}

void weft_ring_overwrite(struct ring *ring, struct ring_place place) {
    raise_horizon(ring, place.closed);
    ring->turnover += place.units;
}

void weft_ring_retire(struct ring *ring, struct ring_place place) {
    if (place.units == 0)
        return;
    publish_word(&meta_at(ring, place.first)->closed, place.closed);
    ring->held -= place.units;
    publish_state(ring, place.first, retired_state(place));
}

static bool hold_retired(struct ring *ring, size_t index, uint64_t state) {
    return atomic_compare_exchange_strong(&ring->states[index], &state,
                                          state | chunk_state(0, BIRTH_OF_HELD));
}

bool weft_ring_take_back(struct ring *ring, struct ring_place place) {
    uint64_t state = retired_state(place);
    if (!hold_retired(ring, place.first, state))
        return false;
    // A chunk with a birth of 0 has the same state as free units.
    if (meta_at(ring, place.first)->closed != place.closed) {
        publish_state(ring, place.first, state);
        return false;
    }
    ring->held += place.units;
    publish_word(&meta_at(ring, place.first)->closed, 0);
    return true;
}

void weft_ring_finish(struct ring *ring) {
    for (size_t index = 0; index < ring->count; index++) {
        uint64_t state = ring->states[index];
        if (state && bits_get(CHUNK_BIRTH, state) != BIRTH_OF_HELD &&
            hold_retired(ring, index, state) && meta_at(ring, index)->closed <= *ring->horizon)
            weft_chunk_open(ring_unit(ring, index), bits_get(CHUNK_UNITS, state) * ring->unit_words,
                            0);
    }
}
