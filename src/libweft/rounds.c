#include "libweft/rounds.h"

enum {
    LAP_PARTS = 24,
    // In those parts. A record lasts for 21 of them, so a small round may be missed twice.
    SHORTEST_PERIOD = 6,
    LONGEST_PERIOD = 15,
    LARGEST_ROUND = 8,

    ROUNDS_IN_PERIOD = 4, // within those limits, so that restating takes a quarter of the ring
    SHARE_IN_CHUNKS = 2,  // so that the largest round is over within the longest period
};

static const struct bits ROUND_INDEX = {0, 55}, ROUND_TIER = {56, 62}, ROUND_IS_ON = {63, 63};

static uint64_t pack_position(struct async_position position) {
    return bits_put(ROUND_IS_ON, 1) | bits_put(ROUND_TIER, position.at.tier) |
           bits_put(ROUND_INDEX, position.at.index);
}

static struct async_position unpack_position(uint64_t packed) {
    return (struct async_position){{bits_get(ROUND_TIER, packed), bits_get(ROUND_INDEX, packed)}};
}

static size_t words_in_parts(const struct ring *ring, size_t parts) {
    return weft_ring_lap(ring) * ring->unit_words / LAP_PARTS * parts;
}

static void start_round(struct rounds *rounds) {
    rounds->words = 0;
    rounds->position = pack_position((struct async_position){0});
}

static void start_round_if_due(struct rounds *rounds, const struct ring *ring) {
    uint64_t started = rounds->started, turnover = ring->turnover;
    uint64_t passed = (turnover - started) * ring->unit_words;
    if (passed <= words_in_parts(ring, SHORTEST_PERIOD) ||
        (passed <= ROUNDS_IN_PERIOD * rounds->words &&
         passed <= words_in_parts(ring, LONGEST_PERIOD)))
        return;
    if (atomic_compare_exchange_strong(&rounds->started, &started, turnover))
        start_round(rounds);
}

size_t weft_rounds_share(struct rounds *rounds, const struct ring *ring, size_t chunk_words) {
    if (rounds->is_owed && atomic_exchange(&rounds->is_owed, false)) {
        start_round(rounds);
        return SIZE_MAX;
    }
    if (!rounds->position)
        start_round_if_due(rounds, ring);
    return rounds->position ? SHARE_IN_CHUNKS * chunk_words : 0;
}

bool weft_rounds_next(struct rounds *rounds, const struct ring *ring, struct async_table *table,
                      struct round_batch *batch) {
    bool has_room = ring->capacity == 0 || rounds->words <= words_in_parts(ring, LARGEST_ROUND);
    for (uint64_t packed = rounds->position; packed;) {
        struct async_position position = unpack_position(packed);
        batch->count = 0;
        while (has_room && batch->count < ROUND_BATCH &&
               weft_async_next(table, &position, &batch->slots[batch->count]))
            batch->count++;
        uint64_t next = batch->count == ROUND_BATCH ? pack_position(position) : 0;
        if (atomic_compare_exchange_strong(&rounds->position, &packed, next))
            return batch->count > 0;
        while (batch->count > 0)
            weft_async_release(batch->slots[--batch->count]);
    }
    return false;
}
