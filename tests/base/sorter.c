// The sorter gives each event once, with its details, in order of time and then of adding.
#include "model/sorter.h"

#include "random.h"

struct workload {
    size_t count;
    int64_t base;
    unsigned time_bits;
    size_t max_detail;
    bool spills;
};

struct original {
    int64_t ts;
    size_t detail_size;
};

// Each event has its ordinal as its key, and a detail that is a run of the ordinal's low byte.
static void fill(struct sorter *sorter, struct workload load, struct original *originals) {
    SCOPED(batch_deinit) struct batch batch = {0};
    for (size_t i = 0; i < load.count; i++) {
        size_t size = random_below(load.max_detail + 1);
        originals[i] = (struct original){random_from(load.base, load.time_bits), size};
        batch_clear(&batch);
        batch_start(&batch, EVENT_BLOB, originals[i].ts)->key = i;
        if (size)
            memset(batch_add_detail(&batch, FIELD_DATA, size), (uint8_t)i, size);
        sorter_add(sorter, batch.events.at);
    }
}

static void check_event(const struct event *event, struct original original) {
    struct text detail = event_text(event, FIELD_DATA);
    CHECK_EQUAL(event->ts, original.ts);
    CHECK_EQUAL(detail.size, original.detail_size);
    if (detail.size) {
        CHECK_EQUAL((uint8_t)detail.at[0], (uint8_t)event->key);
        CHECK(memcmp(detail.at, detail.at + 1, detail.size - 1) == 0);
    }
}

static void check_pass(struct sorter *sorter, size_t count, const struct original *originals) {
    SCOPED(batch_deinit) struct batch batch = {0};
    struct error err = {0};
    struct event last = {0};
    size_t seen = 0, ties = 0;
    sorter_rewind(sorter);
    do {
        batch_clear(&batch);
        CHECK(sorter_next(sorter, &batch, &err));
        vec_each (event, &batch.events) {
            CHECK(event->key < count);
            check_event(event, originals[event->key]);
            bool is_tie = seen && event->ts == last.ts;
            CHECK(is_tie ? event->key > last.key : !seen || event->ts > last.ts);
            CHECK(!is_tie || event != batch.events.at || ties >= SORTER_MAX_TIES);
            ties = is_tie ? ties + 1 : 1;
            last = *event;
            seen++;
        }
    } while (batch.events.count);
    CHECK_EQUAL(seen, count);
}

static void test(struct workload load) {
    SCOPED(sorter_deinit) struct sorter sorter = {0};
    struct original *originals = allocate_zeroed((load.count + 1) * sizeof *originals);
    fill(&sorter, load, originals);
    CHECK_EQUAL(sorter.runs.count > 1, load.spills);
    check_pass(&sorter, load.count, originals);
    check_pass(&sorter, load.count, originals);
    free(originals);
}

int main(void) {
    test((struct workload){.count = 0});
    test((struct workload){.count = 1});
    for (unsigned bits = 0; bits <= 64; bits++)
        test((struct workload){2000, .base = -100, .time_bits = bits, .max_detail = 20});
    test((struct workload){3 * SORTER_MAX_TIES, .base = INT64_MAX, .time_bits = 1});
    test((struct workload){300000, .time_bits = 10, .max_detail = 200, .spills = true});
    test((struct workload){250, .time_bits = 64, .max_detail = 400 * KIB, .spills = true});
    return 0;
}
