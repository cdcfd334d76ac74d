// The sorter gives each item once, with its bytes, in order of key and then of adding.
#include "base/sorter.h"

#include "base/workers.h"
#include "random.h"

struct workload {
    size_t count;
    int64_t base;
    unsigned key_bits;
    size_t max_size;
    bool spills;
};

struct original {
    int64_t key;
    size_t size;
};

// Each item is its ordinal, and then a run of the ordinal's low byte.
static void fill(struct sorter *sorter, struct workload load, struct original *originals) {
    for (uint64_t i = 0; i < load.count; i++) {
        size_t size = random_below(load.max_size + 1);
        originals[i] = (struct original){random_from(load.base, load.key_bits), size};
        char *room = sorter_add(sorter, originals[i].key, sizeof i + size);
        memset(mempcpy(room, &i, sizeof i), (uint8_t)i, size);
    }
}

static void check_pass(struct sorter *sorter, size_t count, const struct original *originals) {
    size_t seen = 0;
    uint64_t ordinal, last = 0;
    sorter_rewind(sorter);
    for (const struct sorted_item *item; (item = sorter_peek(sorter)); sorter_pop(sorter)) {
        const char *run = item->bytes + sizeof ordinal;
        memcpy(&ordinal, item->bytes, sizeof ordinal);
        CHECK(ordinal < count);
        size_t size = originals[ordinal].size;
        CHECK_EQUAL(item->key, originals[ordinal].key);
        CHECK(!size || ((uint8_t)*run == (uint8_t)ordinal && memcmp(run, run + 1, size - 1) == 0));
        CHECK(!seen || (item->key == originals[last].key ? ordinal > last
                                                         : item->key > originals[last].key));
        last = ordinal;
        seen++;
    }
    CHECK(sorter_ok(sorter, &(struct error){0}));
    CHECK_EQUAL(seen, count);
}

static void test(struct workload load) {
    SCOPED(sorter_deinit) struct sorter sorter = {0};
    struct original *originals = allocate_zeroed((load.count + 1) * sizeof *originals);
    fill(&sorter, load, originals);
    CHECK_EQUAL(sorter.spilled != NULL, load.spills);
    check_pass(&sorter, load.count, originals);
    check_pass(&sorter, load.count, originals);
    free(originals);
}

int main(void) {
    workers_hire(3);
    test((struct workload){.count = 0});
    test((struct workload){.count = 1});
    for (unsigned bits = 0; bits <= 64; bits++)
        test((struct workload){2000, .base = -100, .key_bits = bits, .max_size = 20});
    test((struct workload){100000, .base = INT64_MAX, .key_bits = 1});
    test((struct workload){300000, .key_bits = 10, .max_size = 200, .spills = true});
    test((struct workload){250, .key_bits = 64, .max_size = 400 * KIB, .spills = true});
    workers_dismiss();
    return 0;
}
