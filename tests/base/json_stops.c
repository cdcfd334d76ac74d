// Each way of marking that this CPU can run, against a plain loop.
#include "base/json_stops.h"
#include "check.h"

enum { BLOCKS = 9, SIZE = BLOCKS * STOP_BLOCK, ROUNDS = 2000 };

static void check_marks(const struct stop_marker *marker, const char *text) {
    const uint64_t untouched = 0x5555;
    uint64_t marks[BLOCKS + 1] = {[BLOCKS] = untouched};
    marker->mark(text, BLOCKS, marks);
    for (size_t i = 0; i < SIZE; i++)
        CHECK_EQUAL(((uint8_t *)marks)[i / 8] >> i % 8 & 1,
                    text[i] == '"' || text[i] == '\\' || (uint8_t)text[i] < ' ');
    CHECK_EQUAL(marks[BLOCKS], untouched);
}

// Bytes that differ from a stop in one bit are what arithmetic on words gets wrong.
static char random_byte(uint64_t *seed) {
    uint64_t bits = random_next(seed);
    char stop = bits & 1 ? '"' : '\\';
    switch (bits >> 1 & 3) {
    case 0:
        return stop;
    case 1:
        return (char)(stop ^ 1 << (bits >> 8 & 7));
    default:
        return (char)(bits >> 8);
    }
}

int main(void) {
    const struct stop_marker *marker = STOP_MARKERS;
    for (; marker->name; marker++) {
        printf("%s: %s\n", marker->name, marker->is_supported() ? "checked" : "not on this CPU");
        uint64_t seed = 1;
        for (size_t round = 0; round < ROUNDS && marker->is_supported(); round++) {
            char text[STOP_BLOCK + SIZE];
            for (size_t i = 0; i < sizeof text; i++)
                text[i] = random_byte(&seed);
            check_marks(marker, text + round % STOP_BLOCK);
        }
    }
    CHECK_TEXT(marker[-1].name, "portable");
    CHECK(marker[-1].is_supported());
    CHECK(fastest_stop_marker()->is_supported());
    return 0;
}
