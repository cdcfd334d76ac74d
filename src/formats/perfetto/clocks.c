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

uint32_t clocks_find(struct clocks *clocks, uint64_t sequence, uint32_t id) {
    uint64_t owner = is_private(id) ? sequence : pack_pair(machine_of_sequence(sequence), 0);
    uint32_t index = map_get(&clocks->by_id, id, owner);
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
static bool define_clock(struct clocks *clocks, uint64_t sequence, const struct pb_field *fields,
                         enum snapshot_use use, struct reading *reading) {
    uint32_t id = fields[SNAPSHOT_CLOCK_ID].value;
    reading->clock = clocks_find(clocks, sequence, id);
    struct clock *clock = &clocks->all.at[reading->clock];
    if (use == SNAPSHOT_FORESEEN && clock->is_defined &&
        (clock->is_private || clock->is_incremental))
        return false;
    clock->is_incremental = fields[SNAPSHOT_CLOCK_IS_INCREMENTAL].value;
    clock->unit_ns = MAX(fields[SNAPSHOT_CLOCK_UNIT_NS].value, 1);
    clock->now_ns = fields[SNAPSHOT_CLOCK_TIME].value * clock->unit_ns;
    reading->ns = (int64_t)clock->now_ns;
    clock->first_ns = clock->is_defined ? clock->first_ns : reading->ns;
    clock->is_defined = true;
    return true;
}

bool clocks_add_snapshot(struct clocks *clocks, uint64_t sequence, struct text snapshot,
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
    if (machine_of_sequence(sequence))
        return true;
    uint32_t primary = pb_find(snapshot, PB_VARINT(SNAPSHOT_PRIMARY_CLOCK), is_malformed).value;
    if (!clocks->primary && !clocks->is_settled)
        clocks->primary = primary;
    return !primary || primary == clocks_primary_id(clocks);
}

// Other machines.

static void tie_to_host(struct clocks *clocks, uint32_t machine, uint32_t id, int64_t ns,
                        uint32_t host_id, int64_t host_ns) {
    struct reading remote = {clocks_find(clocks, pack_pair(machine, 0), id), ns};
    tie(clocks, remote, (struct reading){clocks_find(clocks, 0, host_id), host_ns});
    map_put(&clocks->synced_machines, machine, 0, true);
    clocks->snapshots++;
}

// 0 if the snapshot lacks it.
static int64_t boot_time_in(struct text snapshot, bool *is_malformed) {
    struct pb_repeated entries = pb_repeated(snapshot, PB_BYTES(SNAPSHOT_CLOCKS), is_malformed);
    for (struct text entry; pb_next_bytes(&entries, &entry);)
        if (pb_find(entry, PB_VARINT(SNAPSHOT_CLOCK_ID), is_malformed).value == PB_CLOCK_BOOTTIME)
            return (int64_t)pb_find(entry, PB_VARINT(SNAPSHOT_CLOCK_TIME), is_malformed).value;
    return 0;
}

// In a round, the client, the host, the client and the host read their clocks in turn. Each of the
// middle readings is taken to lie halfway between the other side's two. One offset for all rounds
// leaves durations as they are.
void clocks_add_remote_sync(struct clocks *clocks, uint32_t machine, struct text sync,
                            bool *is_malformed) {
    const int64_t round_interval = 30 * (int64_t)NS_PER_SECOND;
    struct exchange {
        int64_t client, host;
    } last = {0};
    int64_t sum = 0, rounds = 0, base = 0; // the sum is of offsets less the first, so it is small
    struct pb_repeated entries = pb_repeated(sync, PB_BYTES(REMOTE_SYNCED_CLOCKS), is_malformed);
    for (struct text entry; machine && pb_next_bytes(&entries, &entry);) {
        struct pb_field sides[SYNCED_HOST + 1];
        pb_index(entry, sides, COUNT_OF(sides), is_malformed);
        clocks_add_snapshot(clocks, pack_pair(machine, 0), sides[SYNCED_CLIENT].bytes,
                            SNAPSHOT_FORESEEN, is_malformed);
        struct exchange now = {boot_time_in(sides[SYNCED_CLIENT].bytes, is_malformed),
                               boot_time_in(sides[SYNCED_HOST].bytes, is_malformed)};
        if (now.client <= 0 || now.host <= 0)
            continue;
        if (last.client && now.client - last.client < round_interval) {
            int64_t by_client = last.host - (last.client + (now.client - last.client) / 2);
            int64_t by_host = last.host + (now.host - last.host) / 2 - now.client;
            base = rounds++ ? base : by_client;
            sum = add_clamped(sum, add_clamped(subtract_clamped(by_client, base),
                                               subtract_clamped(by_host, base)));
        }
        last = now;
    }
    if (rounds)
        tie_to_host(clocks, machine, PB_CLOCK_BOOTTIME, last.client, PB_CLOCK_BOOTTIME,
                    add_clamped(last.client, add_clamped(base, sum / (2 * rounds))));
}

static bool knows_time_of_day(struct clocks *clocks, uint32_t machine) {
    uint32_t clock = clocks_find(clocks, pack_pair(machine, 0), PB_CLOCK_REALTIME);
    return clocks->all.at[clock].links.count;
}

bool clocks_assume_sync(struct clocks *clocks, uint32_t machine, uint32_t id) {
    if (!machine || map_get(&clocks->synced_machines, machine, 0))
        return false;
    if (knows_time_of_day(clocks, 0) && knows_time_of_day(clocks, machine))
        tie_to_host(clocks, machine, PB_CLOCK_REALTIME, 0, PB_CLOCK_REALTIME, 0);
    else
        tie_to_host(clocks, machine, id, 0, clocks_primary_id(clocks), 0);
    return true;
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
    int64_t realtime = clocks->all.at[clock].first_ns;
    if (!clocks->all.at[clock].is_defined || !clocks_find_conversion(clocks, clock, realtime))
        return false;
    *wall_time = realtime;
    *moment = add_clamped(realtime, clocks->all.at[clock].conversion.offset);
    return true;
}

// `moves` has the new index of each clock, or 0.
static void move_links(struct clocks *to, const struct clocks *from, const uint32_t *moves,
                       uint32_t clock) {
    enum { KEPT_POINTS = 1 << 10 };
    vec_each (index, &from->all.at[clock].links) {
        const struct clock_link *link = &from->links.at[*index];
        if (!moves[link->to])
            continue;
        *vec_add(&to->all.at[moves[clock]].links) = to->links.count;
        struct clock_link *moved = vec_add(&to->links);
        *moved = (struct clock_link){moves[link->to]};
        map_put(&to->link_numbers, moves[clock], moved->to, to->links.count);
        for (size_t i = link->points.count - MIN(link->points.count, KEPT_POINTS);
             i < link->points.count; i++)
            *vec_add(&moved->points) = link->points.at[i];
    }
}

void clocks_forget(struct clocks *clocks, const struct map *sequences) {
    SCOPED(clocks_deinit) struct clocks old = *clocks;
    *clocks = (struct clocks){
        .synced_machines = old.synced_machines, old.snapshots + 1, old.primary, old.is_settled};
    old.synced_machines = (struct map){0};
    uint32_t *moves = allocate_zeroed((old.all.count + 1) * sizeof *moves);
    map_each (known, &old.by_id) {
        struct clock clock = old.all.at[known->value];
        if (clock.is_private && !map_get(sequences, known->b, 0))
            continue;
        memset(&clock.links, 0, sizeof clock.links);
        moves[known->value] = clocks_find(clocks, known->b, known->a);
        clocks->all.at[moves[known->value]] = clock;
    }
    for (uint32_t clock = 1; clock < old.all.count; clock++)
        if (moves[clock])
            move_links(clocks, &old, moves, clock);
    free(moves);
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
    map_deinit(&clocks->synced_machines);
}
