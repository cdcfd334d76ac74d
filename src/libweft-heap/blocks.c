#include "libweft-heap/blocks.h"

#include <sys/mman.h>

#include "libweft-heap/lookup.h"

enum { REGION_SHIFT = 26 }; // as glibc's arenas have it
enum { FIRST_SLOTS = 512, SLOTS_FOR_A_BLOCK = 2 };

static struct shard *shard_of(struct blocks *blocks, uintptr_t address) {
    return &blocks->shards[hash_address(address >> REGION_SHIFT) % BLOCK_SHARDS];
}

static struct block *young_slot(struct shard *shard, uintptr_t address) {
    return &shard->young[hash_address(address) % YOUNG_BLOCKS];
}

// The index of the block, or of the empty slot where it belongs.
static size_t find(const struct shard *shard, uintptr_t address) {
    size_t mask = shard->capacity - 1, i = hash_address(address) & mask;
    while (shard->slots[i].address && shard->slots[i].address != address)
        i = (i + 1) & mask;
    return i;
}

static COLD bool grow(struct shard *shard) {
    struct block *old = shard->slots;
    size_t old_capacity = shard->capacity, capacity = MAX(2 * old_capacity, FIRST_SLOTS);
    struct block *slots = weft_map(capacity * sizeof *slots);
    if (!slots)
        return false;
    madvise(slots, capacity * sizeof *slots, MADV_HUGEPAGE); // it is read at random
    shard->slots = slots;
    shard->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].address)
            slots[find(shard, old[i].address)] = old[i];
    weft_unmap(old, old_capacity * sizeof *old);
    return true;
}

static void swap(struct block *a, struct block *b) {
    struct block first = *a;
    *a = *b;
    *b = first;
}

bool blocks_swap(struct blocks *blocks, struct block *block) {
    struct shard *shard = shard_of(blocks, block->address);
    HOLD(&shard->lock);
    if (shard->count * SLOTS_FOR_A_BLOCK >= shard->capacity && !grow(shard))
        return false;
    uintptr_t address = block->address;
    swap(young_slot(shard, address), block);
    if (!block->address || block->address == address)
        return true;
    __builtin_prefetch(&shard->slots[hash_address(block->address) & (shard->capacity - 1)], 1);
    swap(&shard->waiting, block);
    if (block->address) {
        swap(&shard->slots[find(shard, block->address)], block);
        shard->count += !block->address;
    }
    return true;
}

// Moves back the later blocks of the run that could otherwise not be found.
static void close_gap(struct shard *shard, size_t gap) {
    size_t mask = shard->capacity - 1;
    for (size_t i = (gap + 1) & mask; shard->slots[i].address; i = (i + 1) & mask)
        if (((i - hash_address(shard->slots[i].address)) & mask) >= ((i - gap) & mask)) {
            shard->slots[gap] = shard->slots[i];
            gap = i;
        }
    shard->slots[gap].address = 0;
}

struct block blocks_take(struct blocks *blocks, uintptr_t address) {
    struct shard *shard = shard_of(blocks, address);
    HOLD(&shard->lock);
    struct block *young = young_slot(shard, address), block = {0};
    if (young->address == address)
        swap(young, &block);
    else if (shard->waiting.address == address)
        swap(&shard->waiting, &block);
    if (block.address || !shard->count)
        return block;
    size_t i = find(shard, address);
    block = shard->slots[i];
    if (block.address) {
        close_gap(shard, i);
        shard->count--;
    }
    return block;
}
