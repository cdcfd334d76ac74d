#include "libweft/ring.h"

static const uint64_t TAKEN = UINT64_MAX;

bool weft_ring_init(struct ring *ring, size_t count) {
    ring->retired_at = weft_map(count * sizeof *ring->retired_at);
    ring->lap = ring->count = ring->retired_at ? count : 0;
    return ring->retired_at != NULL;
}

void weft_ring_deinit(struct ring *ring) {
    weft_unmap(ring->retired_at, ring->count * sizeof *ring->retired_at);
}

bool weft_ring_take_back(struct ring *ring, size_t index, uint64_t retired_at) {
    if (!atomic_compare_exchange_strong(&ring->retired_at[index], &retired_at, TAKEN))
        return false;
    ring->lap--;
    return true;
}

static uint64_t find_oldest(struct ring *ring, size_t *index) {
    const _Atomic uint64_t *times = ring->retired_at;
    uint64_t oldest = TAKEN;
#pragma GCC unroll 4
    for (size_t i = 0, count = ring->count; i < count; i++) {
        uint64_t time = atomic_load_explicit(&times[i], memory_order_relaxed);
        if (__builtin_expect(time < oldest, 0)) {
            oldest = time;
            *index = i;
        }
    }
    return oldest;
}

bool weft_ring_take(struct ring *ring, size_t *index, uint64_t *retired_at) {
    while ((*retired_at = find_oldest(ring, index)) != TAKEN)
        if (weft_ring_take_back(ring, *index, *retired_at))
            return true;
    return false;
}

void weft_ring_retire(struct ring *ring, size_t index, uint64_t now) {
    ring->lap++;
    atomic_store_explicit(&ring->retired_at[index], now, memory_order_release);
}
