#include "model/address_space.h"

// The index of the first region that ends after the address.
static size_t first_beyond(const struct address_space *space, uint64_t address) {
    size_t low = 0, high = space->regions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->regions.at[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void address_space_map(struct address_space *space, const struct mapping *mapping, uint32_t id) {
    if (mapping->start >= mapping->end)
        return;
    vec_reserve(&space->regions, space->regions.count + 2);
    struct region *regions = space->regions.at, pieces[3];
    size_t first = first_beyond(space, mapping->start), after = first, count = 0;
    while (after < space->regions.count && regions[after].start < mapping->end)
        after++;
    if (first < after && regions[first].start < mapping->start) {
        pieces[count] = regions[first];
        pieces[count++].end = mapping->start;
    }
    uint64_t bias = mapping->start - mapping->exact_offset - mapping->load_bias;
    pieces[count++] = (struct region){mapping->start, mapping->end, bias, id};
    if (first < after && regions[after - 1].end > mapping->end) {
        pieces[count] = regions[after - 1];
        pieces[count++].start = mapping->end;
    }
    memmove(regions + first + count, regions + after,
            (space->regions.count - after) * sizeof *regions);
    memcpy(regions + first, pieces, count * sizeof *regions);
    space->regions.count += count - (after - first);
}

const struct region *address_space_find(const struct address_space *space, uint64_t address) {
    size_t index = first_beyond(space, address);
    return index < space->regions.count && space->regions.at[index].start <= address
               ? &space->regions.at[index]
               : NULL;
}

uint32_t address_space_frame(const struct address_space *space, struct catalog *catalog,
                             uint64_t address, bool is_return_address) {
    const struct region *region = address_space_find(space, address - is_return_address);
    uint32_t mapping = region ? region->mapping : catalog_unknown_mapping(catalog);
    uint64_t rel_pc = region ? address - region->bias : address;
    return is_return_address ? catalog_return_frame(catalog, mapping, rel_pc)
                             : catalog_frame(catalog, mapping, rel_pc, 0);
}

void address_space_copy(struct address_space *to, const struct address_space *from) {
    to->regions.count = 0;
    vec_each (region, &from->regions)
        *vec_add(&to->regions) = *region;
}
