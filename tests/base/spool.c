// A spool against plain memory, below and above the size at which it goes to a file.
#include "base/spool.h"

#include "random.h"

#define MAX_PIECE (300 * KIB)
#define LARGE (12 * MIB)

static char piece[MAX_PIECE];

static size_t piece_size(size_t limit) {
    size_t size = random_below(MAX_PIECE) >> random_below(16);
    return MIN(size, limit);
}

// Half of them are near the end, where the file and the buffer meet.
static size_t some_offset(size_t size) {
    return size - random_below(random_below(2) ? size + 1 : MIN(size + 1, MAX_PIECE));
}

static void append(struct spool *spool, struct buffer *plain) {
    size_t size = piece_size(MAX_PIECE);
    random_fill(piece, size);
    CHECK_EQUAL(spool_append(spool, piece, size), plain->count);
    memcpy(buffer_extend(plain, size), piece, size);
    CHECK_EQUAL(spool_size(spool), plain->count);
}

static void check_read(struct spool *spool, const struct buffer *plain) {
    size_t offset = some_offset(plain->count), size = piece_size(plain->count - offset);
    spool_read(spool, piece, size, offset);
    CHECK(memcmp(piece, plain->at + offset, size) == 0);
}

static void test_spool(size_t size) {
    SCOPED(spool_deinit) struct spool spool = {0};
    SCOPED(buffer_deinit) struct buffer plain = {0};
    while (plain.count < size) {
        append(&spool, &plain);
        check_read(&spool, &plain);
    }
    CHECK_EQUAL(spool.flushed != 0, size == LARGE);
    struct error err = {0};
    const char *bytes = spool_map(&spool, &err);
    buffer_repeat(&plain, 0, sizeof(uint64_t));
    CHECK(bytes && memcmp(bytes, plain.at, plain.count) == 0);
}

static void test_scratch(size_t size) {
    SCOPED(scratch_deinit) struct scratch scratch = {0};
    struct error err = {0};
    CHECK(scratch_init(&scratch, size, &err));
    char *bytes = scratch.at;
    CHECK(bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
    memset(bytes, 1, size);
}

static void test_a_failure_sticks_and_names_the_folder(void) {
    const char *no_folder = "/dev/null/folder";
    setenv("TMPDIR", no_folder, true);
    SCOPED(spool_deinit) struct spool spool = {0};
    memset(piece, 1, sizeof piece);
    while (spool_size(&spool) < LARGE)
        spool_append(&spool, piece, sizeof piece);
    spool_read(&spool, piece, 1, 0);
    CHECK_EQUAL(piece[0], 0);
    struct error of_spool = {0}, of_scratch = {0};
    CHECK(!spool_ok(&spool, &of_spool) && strstr(of_spool.message, no_folder));
    CHECK(!spool_map(&spool, &of_spool));
    struct scratch scratch = {0};
    CHECK(!scratch_init(&scratch, LARGE, &of_scratch) && strstr(of_scratch.message, no_folder));
}

int main(void) {
    test_spool(0);
    test_spool(MIB);
    test_spool(LARGE);
    test_scratch(1);
    test_scratch(LARGE);
    test_a_failure_sticks_and_names_the_folder();
    return 0;
}
