#include "formats/perfetto/clocks.h"

#include "base/protobuf_in.h"
#include "formats/perfetto/fields.h"

// These keep the work for one snapshot or one reading small, whatever a file holds.
enum { MAX_SNAPSHOT_CLOCKS = 16, MAX_CLOCKS_SEARCHED = 64, MAX_DISORDER = 1024 };

struct clock_link {
    uint32_t to;
    VEC(struct tie_point { int64_t ns, offset; }) points; // in order of time
};

struct reading {
    uint32_t clock;
    int64_t ns;
};

static bool is_private(uint32_t id) {
    return id >= PB_CLOCK_FIRST_PRIVATE && id <= PB_CLOCK_LAST_PRIVATE;
}

uint32_t clocks_find(struct clocks *clocks, uint32_t sequence, uint32_t id) {
    uint32_t owner = is_private(id) ? sequence : 0, index = map_get(&clocks->by_id, id, owner);
    if (!index) {
        index = MAX(clocks->all.count, 1);
        *vec_slot(&clocks->all, index) = (struct clock){.is_private = is_private(id), .unit_ns = 1};
        map_put(&clocks->by_id, id, owner, index);
    }
    return index;
}

uint32_t clocks_primary_id(const struct clocks *clocks) {
    return clocks->primary ? clocks->primary : PB_CLOCK_BOOTTIME;
}

const char *clocks_primary_name(const struct clocks *clocks) {
    static const char *const NAMES[] = {[PB_CLOCK_REALTIME] = "realtime",
                                        [PB_CLOCK_REALTIME_COARSE] = "realtime_coarse",
                                        [PB_CLOCK_MONOTONIC] = "monotonic",
                                        [PB_CLOCK_MONOTONIC_COARSE] = "monotonic_coarse",
                                        [PB_CLOCK_MONOTONIC_RAW] = "monotonic_raw",
                                        [PB_CLOCK_BOOTTIME] = "boottime"};
    uint32_t id = clocks_primary_id(clocks);
    return id < COUNT_OF(NAMES) ? NAMES[id] : NULL;
}

// Snapshots.

// NULL if no snapshot has both.
static struct clock_link *find_link(const struct clocks *clocks, uint32_t from, uint32_t to) {
    size_t number = map_get(&clocks->link_numbers, from, to);
    return number ? &clocks->links.at[number - 1] : NULL;
}

static size_t points_until(const struct clock_link *link, int64_t ns) {
    size_t low = 0, high = link->points.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (link->points.at[middle].ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void tie(struct clocks *clocks, struct reading from, struct reading to) {
    struct clock_link *link = find_link(clocks, from.clock, to.clock);
    if (!link) {
        *vec_add(&clocks->all.at[from.clock].links) = clocks->links.count;
        link = vec_add(&clocks->links);
        *link = (struct clock_link){to.clock};
        map_put(&clocks->link_numbers, from.clock, to.clock, clocks->links.count);
    }
    vec_reserve(&link->points, link->points.count + 1);
    size_t place = points_until(link, from.ns);
    // A sequence is in order, so its clock has been set back, and the later points no longer hold.
    if (clocks->all.at[from.clock].is_private || link->points.count - place > MAX_DISORDER)
        link->points.count = place;
    if (place && link->points.at[place - 1].ns == from.ns) {
        place--;
    } else {
        size_t later = link->points.count++ - place;
        memmove(&link->points.at[place + 1], &link->points.at[place],
                later * sizeof(struct tie_point));
    }
    link->points.at[place] = (struct tie_point){from.ns, subtract_clamped(to.ns, from.ns)};
}

// False if the clock is to be left as it is.
static bool define_clock(struct clocks *clocks, uint32_t sequence, const struct pb_field *fields,
                         enum snapshot_use use, struct reading *reading) {
    uint32_t id = fields[SNAPSHOT_CLOCK_ID].value;
    reading->clock = clocks_find(clocks, sequence, id);
    struct clock *clock = &clocks->all.at[reading->clock];
    if (use == SNAPSHOT_FORESEEN && clock->is_defined &&
        (clock->is_private || clock->is_incremental))
        return false;
    clock->is_defined = true;
    clock->is_incremental = fields[SNAPSHOT_CLOCK_IS_INCREMENTAL].value;
    clock->unit_ns = MAX(fields[SNAPSHOT_CLOCK_UNIT_NS].value, 1);
    clock->now_ns = fields[SNAPSHOT_CLOCK_TIME].value * clock->unit_ns;
    reading->ns = (int64_t)clock->now_ns;
    if (id == PB_CLOCK_REALTIME && !clocks->has_realtime) {
        clocks->has_realtime = true;
        clocks->realtime = reading->ns;
    }
    return true;
}

bool clocks_add_snapshot(struct clocks *clocks, uint32_t sequence, struct text snapshot,
                         enum snapshot_use use, bool *is_malformed) {
    struct reading readings[MAX_SNAPSHOT_CLOCKS];
    size_t count = 0;
    struct pb_repeated entries = pb_repeated(snapshot, PB_BYTES(SNAPSHOT_CLOCKS), is_malformed);
    for (struct text entry; pb_next_bytes(&entries, &entry);) {
        if (count == COUNT_OF(readings)) {
            *is_malformed = true;
            break;
        }
        struct pb_field fields[SNAPSHOT_CLOCK_UNIT_NS + 1];
        pb_index(entry, fields, COUNT_OF(fields), is_malformed);
        count += define_clock(clocks, sequence, fields, use, &readings[count]);
    }
    for (size_t from = 0; from < count; from++)
        for (size_t to = 0; to < count; to++)
            if (readings[from].clock != readings[to].clock)
                tie(clocks, readings[from], readings[to]);
    clocks->snapshots++;
    uint32_t primary = pb_find(snapshot, PB_VARINT(SNAPSHOT_PRIMARY_CLOCK), is_malformed).value;
    if (!clocks->primary && !clocks->is_settled)
        clocks->primary = primary;
    return !primary || primary == clocks_primary_id(clocks);
}

// Conversion.

// Adds a link's offset for the time `ns`, and narrows the range to where that holds.
static void follow(const struct clock_link *link, int64_t ns, struct conversion *conversion) {
    size_t until = points_until(link, add_clamped(ns, conversion->offset));
    size_t point = until ? until - 1 : 0;
    if (point > 0) {
        int64_t first = subtract_clamped(link->points.at[point].ns, conversion->offset);
        conversion->first = MAX(conversion->first, first);
    }
    if (point + 1 < link->points.count) {
        int64_t last = subtract_clamped(link->points.at[point + 1].ns - 1, conversion->offset);
        conversion->last = MIN(conversion->last, last);
    }
    conversion->offset = add_clamped(conversion->offset, link->points.at[point].offset);
}

struct search {
    struct reached_clock {
        uint32_t clock;
        struct conversion conversion; // from the clock that the search started at
    } reached[MAX_CLOCKS_SEARCHED];
    size_t count;
};

static void reach_neighbours(const struct clocks *clocks, struct search *search,
                             struct reached_clock from, int64_t ns) {
    vec_each (index, &clocks->all.at[from.clock].links) {
        const struct clock_link *link = &clocks->links.at[*index];
        size_t i = 0;
        while (i < search->count && search->reached[i].clock != link->to)
            i++;
        if (search->count == MAX_CLOCKS_SEARCHED)
            return;
        if (i < search->count)
            continue;
        search->reached[search->count++] = (struct reached_clock){link->to, from.conversion};
        follow(link, ns, &search->reached[i].conversion);
    }
}

bool clocks_find_conversion(struct clocks *clocks, uint32_t clock, int64_t ns) {
    uint32_t primary = clocks_find(clocks, 0, clocks_primary_id(clocks));
    struct search search;
    search.reached[0] =
        (struct reached_clock){clock, {INT64_MIN, INT64_MAX, 0, clocks->snapshots + 1}};
    search.count = 1;
    for (size_t i = 0; i < search.count; i++) {
        struct reached_clock from = search.reached[i];
        const struct clock_link *last_link = find_link(clocks, from.clock, primary);
        if (last_link)
            follow(last_link, ns, &from.conversion);
        if (last_link || from.clock == primary) {
            clocks->all.at[clock].conversion = from.conversion;
            return true;
        }
        reach_neighbours(clocks, &search, from, ns);
    }
    return false;
}

bool clocks_wall_time(struct clocks *clocks, int64_t *moment, int64_t *wall_time) {
    uint32_t clock = clocks_find(clocks, 0, PB_CLOCK_REALTIME);
    if (!clocks->has_realtime || !clocks_find_conversion(clocks, clock, clocks->realtime))
        return false;
    *wall_time = clocks->realtime;
    *moment = add_clamped(clocks->realtime, clocks->all.at[clock].conversion.offset);
    return true;
}

void clocks_deinit(struct clocks *clocks) {
    vec_each (clock, &clocks->all)
        vec_deinit(&clock->links);
    vec_each (link, &clocks->links)
        vec_deinit(&link->points);
    vec_deinit(&clocks->all);
    vec_deinit(&clocks->links);
    map_deinit(&clocks->by_id);
    map_deinit(&clocks->link_numbers);
}
