// With `:S`, only a group's leader is sampled, and each sample has the values of all its counters.
// As in perf, that is a sample of each counter that has grown, and the growth is its period.
#include "formats/perf/decoder.h"

enum { WORD = sizeof(uint64_t) };

static size_t size_of_values(uint64_t format, uint64_t which) {
    return __builtin_popcountll(format & which) * WORD;
}

static size_t size_of_times(uint64_t format) {
    return size_of_values(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

// A group's times come before its counters, and a lone counter's between its value and its id.
struct text perf_take_counters(struct perf_cursor *c, uint64_t format) {
    size_t each = WORD + size_of_values(format, PERF_FORMAT_ID | PERF_READ_LOST);
    if (!(format & PERF_FORMAT_GROUP))
        return perf_take(c, each + size_of_times(format));
    uint64_t count = perf_u64(c);
    perf_take(c, size_of_times(format));
    return perf_take_array(c, count, each);
}

bool perf_next_growth(struct perf_decoder *d, const struct perf_attr *leader, uint32_t thread,
                      struct perf_cursor *counters, struct perf_growth *growth) {
    uint64_t format = leader->read_format;
    while (cursor_left(&counters->bytes)) {
        uint64_t value = perf_u64(counters);
        perf_take(counters, format & PERF_FORMAT_GROUP ? 0 : size_of_times(format));
        uint64_t id = perf_u64(counters);
        perf_take(counters, size_of_values(format, PERF_READ_LOST));
        uint32_t owner = leader->is_inherited ? thread : 0; // each thread then counts for itself
        uint64_t last = map_get(&d->counter_values, id, owner);
        map_put(&d->counter_values, id, owner, value);
        // A counter goes down only when it is reset.
        *growth =
            (struct perf_growth){perf_attr_with_id(d, id), value < last ? value : value - last};
        if (growth->period)
            return true;
    }
    return false;
}
