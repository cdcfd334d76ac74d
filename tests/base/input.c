// An input against plain memory: stored or compressed, as bytes or as text, on one thread or more.
#include "base/input.h"

#include "base/workers.h"
#include "random.h"

#define TEXT(literal) ((struct text){literal, sizeof(literal) - 1})

static void open_bytes(struct input *in, struct text bytes, size_t read_size) {
    input_init_pieces(in, "bytes");
    input_add_piece(in, bytes);
    in->read_size = read_size;
    CHECK(input_open(in, "bytes", &(struct error){0}));
}

static void pack(struct buffer *out, struct text bytes, enum compression compression) {
    if (compression == COMPRESSION_NONE)
        return buffer_add_text(out, bytes);
    struct codec *encoder = encoder_open(compression);
    size_t room = 2 * bytes.size + KIB;
    struct codec_flow flow = {bytes, buffer_room(out, room), room};
    CHECK(encoder_step(encoder, &flow, true));
    out->count += room - flow.room;
    codec_close(encoder);
}

// Takes turns with the window and with input_read.
static void read_all(struct input *in, struct buffer *out) {
    uint64_t start = input_offset(in);
    for (bool has_more = true; has_more;) {
        size_t size = 1 + (random_below(MIB) >> random_below(20));
        if (random_below(2)) {
            has_more = input_read(in, out, size) == size;
        } else {
            has_more = input_fill(in, size);
            size = MIN(size, input_window(in).size);
            buffer_add(out, input_window(in).at, size);
            input_consume(in, size);
        }
        CHECK_EQUAL(input_offset(in) - start, out->count);
    }
}

static void add_letters(struct buffer *out, size_t count) {
    while (count--)
        buffer_add_char(out, (char)('a' + random_below(4)));
}

static void test_bytes(enum compression compression, size_t size, size_t read_size) {
    SCOPED(buffer_deinit) struct buffer plain = {0}, packed = {0}, got = {0};
    add_letters(&plain, size);
    pack(&packed, buffer_text(&plain), compression);
    SCOPED(input_deinit) struct input in;
    open_bytes(&in, buffer_text(&packed), read_size);
    read_all(&in, &got);
    CHECK(text_equal(buffer_text(&got), buffer_text(&plain)) && !in.problem.failed);
}

static void test_problem_shows_when_reached(enum compression compression, bool is_cut) {
    SCOPED(buffer_deinit) struct buffer plain = {0}, packed = {0}, got = {0};
    add_letters(&plain, MIB);
    pack(&packed, buffer_text(&plain), compression);
    if (is_cut)
        packed.count--;
    else
        buffer_add_string(&packed, "not compressed");
    SCOPED(input_deinit) struct input in;
    open_bytes(&in, buffer_text(&packed), 0);
    CHECK(input_read(&in, &got, MIB - 1) == MIB - 1 && !in.problem.failed);
    CHECK(input_read(&in, &got, MIB) == 1 && in.problem.failed);
}

static void check_text(struct text bytes, const char *wanted) {
    for (size_t read_size = 1; read_size <= bytes.size; read_size++) {
        SCOPED(input_deinit) struct input in;
        SCOPED(buffer_deinit) struct buffer got = {0};
        open_bytes(&in, bytes, read_size);
        input_as_text(&in);
        read_all(&in, &got);
        CHECK_TEXT(buffer_string(&got), wanted);
        CHECK_EQUAL(got.count, strlen(wanted));
    }
}

static void test_text(void) {
    check_text(TEXT("\xef\xbb\xbfzé\xff"), "zé\xff");
    check_text(TEXT("\xff\xfez\0\xe5\x65\x3d\xd8\x42\xde\xe9\0"), "z日🙂é");
    check_text(TEXT("\xfe\xff\0z\x65\xe5\xd8\x3d\xde\x42\0\xe9"), "z日🙂é");
    check_text(TEXT("[\0]\0"), "[]");
    check_text(TEXT("\0[\0]"), "[]");
    check_text(TEXT("z\0\0\xdc\0\xd8z\0\0\xd8"), "z\ufffd\ufffdz\ufffd");
    check_text(TEXT("\xff\xfe[\0]"), "[]");
    check_text(TEXT("\xfe\xff\0[\0"), "[");
    check_text(TEXT("\xff\xfe"), "");
}

int main(void) {
    for (unsigned jobs = 1; jobs <= 3; jobs += 2) {
        workers_hire(jobs);
        for (enum compression how = COMPRESSION_NONE; how <= COMPRESSION_ZSTD; how++) {
            test_bytes(how, 0, 0);
            test_bytes(how, 100 * KIB, 100);
            test_bytes(how, 3 * MIB, 0);
        }
        for (enum compression how = COMPRESSION_GZIP; how <= COMPRESSION_ZSTD; how++) {
            test_problem_shows_when_reached(how, true);
            test_problem_shows_when_reached(how, false);
        }
        workers_dismiss();
    }
    test_text();
    return 0;
}
