#include "view/activity.h"

#include "base/json_out.h"

enum { PLACES_PER_TOTAL = 4 };

static void add_places(struct activity_times *times, const struct activity_totals *totals,
                       uint32_t first, uint32_t end) {
    const struct items *items = totals->items;
    for (const uint32_t *row = totals->rows + first; row < totals->rows + end; row++) {
        struct cell item = item_cell(items, totals->kind, *row);
        times->of[ITEM_CLASSES[totals->kind].activity_of(items->store, *row)] +=
            (uint64_t)item.end - item.start;
    }
}

bool activity_totals_init(struct activity_totals *totals, const struct items *items,
                          enum item_kind kind, const uint32_t *rows, uint32_t count,
                          struct error *err) {
    *totals = (struct activity_totals){.items = items, kind, rows};
    size_t size = (count / PLACES_PER_TOTAL + 1) * sizeof(struct activity_times);
    if (!scratch_init(&totals->memory, size, err))
        return false;
    struct activity_times *total = totals->memory.at;
    for (uint32_t place = 0; count - place >= PLACES_PER_TOTAL; place += PLACES_PER_TOTAL) {
        total[1] = total[0];
        add_places(++total, totals, place, place + PLACES_PER_TOTAL);
    }
    return true;
}

static struct activity_times total_before(const struct activity_totals *totals, uint32_t place) {
    struct activity_times total =
        ((const struct activity_times *)totals->memory.at)[place / PLACES_PER_TOTAL];
    add_places(&total, totals, place - place % PLACES_PER_TOTAL, place);
    return total;
}

struct activity_times activity_between(const struct activity_totals *totals, uint32_t first,
                                       uint32_t end) {
    struct activity_times times = {0};
    if (end - first <= PLACES_PER_TOTAL) {
        add_places(&times, totals, first, end);
        return times;
    }
    struct activity_times earlier = total_before(totals, first), later = total_before(totals, end);
    for (enum activity a = 0; a < ACTIVITIES; a++)
        times.of[a] = later.of[a] - earlier.of[a];
    return times;
}

void put_activity_times(struct buffer *out, const struct activity_times *times) {
    for (enum activity a = 0; a < ACTIVITIES; a++)
        put_integer(out, NULL, (int64_t)MIN(times->of[a], (uint64_t)INT64_MAX));
}
