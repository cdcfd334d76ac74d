#include "symbols/ranges.h"

static int compare_ranges(const void *a_, const void *b_, void *context) {
    (void)context;
    const struct range *a = a_, *b = b_;
    return COMPARE(a->start, b->start) ?: COMPARE(b->value, a->value);
}

void ranges_prepare(struct ranges *ranges) {
    vec_sort(&ranges->list, compare_ranges, NULL);
    uint64_t reach = 0;
    vec_each (range, &ranges->list)
        range->reach = reach = MAX(reach, range->end);
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address) {
    const struct range *list = ranges->list.at, *best = NULL;
    size_t low = 0;
    for (size_t high = ranges->list.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (list[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0 && list[low].reach > address)
        if (list[low].end > address && (!best || list[low].rank > best->rank))
            best = &list[low];
    return best;
}
