// The bytes that go to user_events. Those expected here are worked out from the description in
// LinuxTracepoints' eventheader.h, for a 64-bit little-endian machine.
#include <endian.h>

#include "check.h"
#include "libweft/eventheader.h"

enum { SKIPPED = 77, HEADER_SIZE = 8 };

// Flags (64-bit, little-endian, extensions), version, id, tag, opcode and level.
#define HEADER(opcode, level) "\x07\0\0\0\0\0" opcode level
#define SMALL(byte) byte "\0\0\0\0\0\0\0"
#define SMALL_BIG_ENDIAN(byte) "\0\0\0\0\0\0\0" byte

// What follows a field's name: its null byte, its encoding and perhaps its format.
#define SIGNED "\0\x85\x02"
#define UNSIGNED "\0\x05"
#define STRING "\0\x0a"

#define SITE_FIELDS "weft_file" STRING "weft_line" UNSIGNED
#define SITE_VALUES                                                                                \
    "\3\0"                                                                                         \
    "a.c" SMALL("\x0c")
#define CATEGORY_FIELD "weft_category" STRING
#define CATEGORY_VALUE "\3\0net"

static const struct site NAMED = {.category = "net", .name = "send", .file = "a.c", .line = 12};
static const struct site NAMELESS = {.category = "net", .file = "a.c", .line = 12};

static uint8_t out[EVENTHEADER_LIMIT];

struct bytes {
    const char *at;
    size_t size;
};
#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

static void expect_at(size_t *offset, struct bytes wanted) {
    for (size_t i = 0; i < wanted.size; i++, ++*offset)
        if (out[*offset] != (uint8_t)wanted.at[i])
            CHECK_FAILED("byte %zu is %#x, wanted %#x", *offset, out[*offset],
                         (uint8_t)wanted.at[i]);
}

// `head` is all before the extension with the metadata, whose own head is its size and kind 1.
static void expect(const struct event *event, struct eventheader_context context, struct bytes head,
                   struct bytes metadata, struct bytes values) {
    size_t size = weft_eventheader_encode(out, event, &context), offset = 0;
    const char extension[] = {(char)metadata.size, (char)(metadata.size >> 8), 1, 0};
    expect_at(&offset, head);
    expect_at(&offset, (struct bytes){extension, sizeof extension});
    expect_at(&offset, metadata);
    expect_at(&offset, values);
    CHECK_EQUAL(size, offset);
}

// clang-format off
static void test_spans(void) {
    expect(&(struct event){WEFT_TRACE_BEGIN, &NAMED, .ids = {9, 8, 7}},
           (struct eventheader_context){4, {1, 9}, {2, 8}},
           BYTES(HEADER("\1", "\4") "\x20\0\x02\x80" SMALL_BIG_ENDIAN("\1") SMALL_BIG_ENDIAN("\x09")
                 SMALL_BIG_ENDIAN("\2") SMALL_BIG_ENDIAN("\x08")),
           BYTES("send;weft_scoped=1\0" CATEGORY_FIELD
                 "weft_id" SIGNED "weft_parent" SIGNED "weft_root" SIGNED SITE_FIELDS),
           BYTES(CATEGORY_VALUE SMALL("\x09") SMALL("\x08") SMALL("\7") SITE_VALUES));

    expect(&(struct event){WEFT_TRACE_ASYNC_END, &NAMELESS, "GET", .result = -2},
           (struct eventheader_context){4, {1, 0}},
           BYTES(HEADER("\2", "\4") "\x10\0\x02\x80" SMALL_BIG_ENDIAN("\1") SMALL_BIG_ENDIAN("\0")),
           BYTES("span;weft=1\0" "weft_name" STRING CATEGORY_FIELD "weft_result" SIGNED),
           BYTES("\3\0GET" CATEGORY_VALUE "\xfe\xff\xff\xff\xff\xff\xff\xff"));
}

static void test_log_under_a_foreign_root(void) {
    expect(&(struct event){WEFT_TRACE_LOG, &NAMED, "oh", .level = WEFT_LOG_ERROR,
                           .ids = {5, 0, 0xa3ce929d0e0e4736, 0x4bf92f3577b34da6}},
           (struct eventheader_context){2, {0, 5}, .dropped = 3},
           BYTES(HEADER("\0", "\2") "\x10\0\x02\x80" SMALL_BIG_ENDIAN("\0") SMALL_BIG_ENDIAN("\5")),
           BYTES("log;weft=1\0" "weft_message" STRING "weft_level" STRING CATEGORY_FIELD
                 "weft_parent" SIGNED "weft_root" STRING SITE_FIELDS "weft_dropped" UNSIGNED),
           BYTES("\2\0oh" "\5\0error" CATEGORY_VALUE SMALL("\5")
                 "\x24\0" "4bf92f35-77b3-4da6-a3ce-929d0e0e4736" SITE_VALUES SMALL("\3")));
}

static void test_arguments(void) {
    const struct weft_arg args[] = {
        TRACE_ARG("i", -1), TRACE_ARG("u", 2U), TRACE_ARG("r", 0.5), TRACE_ARG("b", (bool)true),
        TRACE_ARG("s", "hi"), TRACE_ARG("p", (void *)0x7f), TRACE_BYTES("x", "\0\1", 2),
        TRACE_ARG("n", (char *)NULL)};
    expect(&(struct event){WEFT_TRACE_INSTANT, &NAMED, .args = args, .arg_count = 8},
           (struct eventheader_context){4},
           BYTES(HEADER("\0", "\4")),
           BYTES("send;weft=1\0" "i" SIGNED "u" UNSIGNED "r\0\x85\x08" "b\0\x82\x07" "s" STRING
                 "p\0\x85\x03" "x\0\x0d" "n\0\x8d\x01" CATEGORY_FIELD SITE_FIELDS),
           BYTES("\xff\xff\xff\xff\xff\xff\xff\xff" SMALL("\2") "\0\0\0\0\0\0\xe0\x3f" "\1" "\2\0hi"
                 SMALL("\x7f") "\2\0\0\1" "\0\0" CATEGORY_VALUE SITE_VALUES));
}

static void test_first_fields(void) {
    const struct eventheader_context context = {4};
    const struct bytes head = BYTES(HEADER("\0", "\4"));
    const struct weft_arg value = TRACE_ARG("value", 6);
    expect(&(struct event){WEFT_TRACE_COUNTER, &NAMELESS, "q", .args = &value, .arg_count = 1},
           context, head,
           BYTES("counter;weft=1;weft_counter=1\0" "value" SIGNED "weft_name" STRING CATEGORY_FIELD
                 SITE_FIELDS),
           BYTES(SMALL("\6") "\1\0q" CATEGORY_VALUE SITE_VALUES));
    expect(&(struct event){WEFT_TRACE_FLOW_STEP, &NAMED, .flow_id = 5}, context, head,
           BYTES("send;weft=1;weft_flow=step\0" "id" UNSIGNED CATEGORY_FIELD SITE_FIELDS),
           BYTES(SMALL("\5") CATEGORY_VALUE SITE_VALUES));
    expect(&(struct event){WEFT_TRACE_THREAD_NAME, NULL, "io"}, context, head,
           BYTES("thread_name;weft=1;weft_thread_name=1\0" "name" STRING), BYTES("\2\0io"));
}

static void test_semicolons_make_no_attributes(void) {
    struct site site = NAMED;
    site.name = "a;b=c";
    const struct weft_arg arg = TRACE_ARG("k;x=y", 1U);
    expect(&(struct event){WEFT_TRACE_INSTANT, &site, .args = &arg, .arg_count = 1},
           (struct eventheader_context){4},
           BYTES(HEADER("\0", "\4")),
           BYTES("instant;weft=1\0" "k_x=y" UNSIGNED "weft_name" STRING CATEGORY_FIELD SITE_FIELDS
                 "weft_truncated" UNSIGNED),
           BYTES(SMALL("\1") "\5\0a;b=c" CATEGORY_VALUE SITE_VALUES SMALL("\1")));
}
// clang-format on

// ---- Events of any size ----

static size_t u16_at(const uint8_t *at) {
    return at[0] | (size_t)at[1] << 8;
}

// Reads an event whose fields have no formats but a signed one, and whose first are `arg_count`
// strings. Gives how much of those it has, and checks that its values end where it does.
static size_t walk(size_t size, unsigned arg_count, bool *says_truncated) {
    enum { ACTIVITIES_SIZE = 4 + 32, STRING_ENCODING = 10, HAS_FORMAT = 0x80 };
    const uint8_t *extension = out + HEADER_SIZE + ACTIVITIES_SIZE;
    const uint8_t *values = extension + 4 + u16_at(extension), *value = values;
    const char *field = strchr((const char *)extension + 4, '\0') + 1;
    size_t kept = 0;
    for (unsigned i = 0; field < (const char *)values; i++) {
        *says_truncated = strcmp(field, "weft_truncated") == 0 || (i > 0 && *says_truncated);
        field = strchr(field, '\0') + 1;
        uint8_t encoding = (uint8_t)*field;
        field += encoding & HAS_FORMAT ? 2 : 1;
        if (i < arg_count) {
            CHECK(u16_at(value) % 2 == 0); // no character is split
            kept += u16_at(value);
        }
        value += encoding == STRING_ENCODING ? 2 + u16_at(value) : sizeof(uint64_t);
    }
    CHECK_EQUAL(value - out, size);
    return kept;
}

static void test_cuts_are_counted(void) {
    enum { LONGEST = 70000, SURELY_KEPT = 5000, LONGEST_NAME = 255, KEY_SIZE = 63 };
    static char text[LONGEST + 1], letters[LONGEST_NAME + 1];
    for (size_t i = 0; i < LONGEST; i++)
        text[i] = "é"[i % 2];
    memset(letters, 'n', LONGEST_NAME);
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        const struct site site = {
            .category = letters, .name = round % 2 ? letters : NULL, .file = letters};
        struct weft_arg args[EVENT_MAX_ARGS];
        unsigned count = 1 + (unsigned)(random_next(&seed) % EVENT_MAX_ARGS);
        size_t wanted = 0, scale = (size_t)LONGEST >> round % 7;
        for (unsigned i = 0; i < count; i++) {
            args[i] = (struct weft_arg){letters + LONGEST_NAME - KEY_SIZE,
                                        WEFT_ARG_STRING,
                                        random_next(&seed) % scale / 2 * 2,
                                        {.string = text}};
            wanted += args[i].size;
        }
        const struct event event = {WEFT_TRACE_BEGIN,    &site,        letters,
                                    .ids = {1, 2, 3, 4}, .args = args, .arg_count = count};
        size_t size = weft_eventheader_encode(
            out, &event, &(struct eventheader_context){4, {1, 1}, {2, 2}, .dropped = 1});
        CHECK(size <= sizeof out);
        bool says_truncated = false;
        size_t kept = walk(size, count, &says_truncated);
        CHECK(kept >= MIN(wanted, SURELY_KEPT));
        CHECK_EQUAL(says_truncated, kept < wanted);
    }
}

int main(void) {
    if (BYTE_ORDER != LITTLE_ENDIAN || sizeof(void *) != sizeof(uint64_t))
        return SKIPPED;
    test_spans();
    test_log_under_a_foreign_root();
    test_arguments();
    test_first_fields();
    test_semicolons_make_no_attributes();
    test_cuts_are_counted();
    return 0;
}
