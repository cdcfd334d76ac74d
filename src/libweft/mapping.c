#include "libweft/mapping.h"

#include <errno.h>
#include <sys/mman.h>

#include "libweft/segment.h"

enum { MAPPINGS_IN_BLOCK = 170 }; // which fills a page

// Never freed, since a handler may be reading it.
struct mapping_block {
    struct mapping all[MAPPINGS_IN_BLOCK];
    _Atomic(struct mapping_block *) next;
};

static struct mapping_block first_mappings;

#define EACH_MAPPING(name)                                                                         \
    for (struct mapping_block *block = &first_mappings; block; block = block->next)                \
        for (struct mapping *name = block->all; name < block->all + MAPPINGS_IN_BLOCK; name++)

static struct mapping_block *grow_list_after(struct mapping_block *block) {
    struct mapping_block *next = block->next, *fresh = next ? NULL : weft_map(sizeof *fresh);
    if (fresh && !atomic_compare_exchange_strong(&block->next, &next, fresh))
        weft_unmap(fresh, sizeof *fresh);
    return block->next;
}

static struct mapping *take_free_mapping(atomic_bool *is_lost) {
    for (struct mapping_block *block = &first_mappings; block; block = grow_list_after(block)) {
        for (size_t i = 0; i < MAPPINGS_IN_BLOCK; i++) {
            atomic_bool *none = NULL;
            struct mapping *mapping = &block->all[i];
            if (!mapping->is_lost &&
                atomic_compare_exchange_strong(&mapping->is_lost, &none, is_lost))
                return mapping;
        }
    }
    errno = ENOMEM;
    return NULL;
}

struct mapping *weft_mapping_open(atomic_bool *is_lost, int fd, uint64_t offset, size_t size) {
    struct mapping *mapping = take_free_mapping(is_lost);
    if (!mapping)
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    if (memory == MAP_FAILED) {
        mapping->is_lost = NULL;
        return NULL;
    }
    mapping->size = size;
    mapping->start = memory;
    return mapping;
}

void weft_mapping_close(struct mapping *mapping, bool in_use) {
    if (!mapping)
        return;
    if (in_use)
        weft_detach(mapping->start, mapping->size); // first, since it may fault until then
    uint64_t *start = atomic_exchange(&mapping->start, NULL);
    if (!in_use)
        weft_unmap(start, mapping->size);
    mapping->is_lost = NULL;
}

void weft_mappings_close(const atomic_bool *is_lost, bool in_use) {
    EACH_MAPPING(mapping) {
        if (mapping->is_lost == is_lost)
            weft_mapping_close(mapping, in_use);
    }
}

void weft_mappings_detach(const atomic_bool *is_lost) {
    EACH_MAPPING(mapping) {
        if (mapping->is_lost == is_lost)
            weft_detach(mapping->start, mapping->size);
    }
}

bool weft_mapping_mend(const void *address) {
    EACH_MAPPING(mapping) {
        uint64_t *start = mapping->start;
        size_t size = mapping->size;
        atomic_bool *is_lost = mapping->is_lost;
        if (!start || !is_lost || (uintptr_t)address - (uintptr_t)start >= size)
            continue;
        if (mapping->start != start) // the entry has been reused, and the size may be another's
            continue;
        *is_lost = true;
        weft_segments_interrupt();
        return weft_detach(start, size);
    }
    return false;
}
