// Unicode against the C library's iconv, and escapes against their formats' rules.
#include "base/escape.h"

#include <iconv.h>

#include "random.h"

#define TEXT(literal) ((struct text){literal, sizeof(literal) - 1})

enum { LAST_CODE_POINT = 0x10ffff };

static iconv_t to_utf32, to_utf16;

// Converts until the input is invalid or `room` is used up, and gives the bytes that it took.
static size_t convert(iconv_t codec, struct text from, void *to, size_t *room) {
    char *in = (char *)from.at, *out = to;
    size_t left = from.size;
    iconv(codec, &in, &left, &out, room);
    return from.size - left;
}

static size_t reference_decode(struct text text, uint32_t *code) {
    size_t room = sizeof *code, size = convert(to_utf32, text, code, &room);
    *code = le32toh(*code);
    return size;
}

static void test_every_code_point(void) {
    SCOPED(buffer_deinit) struct buffer out = {0};
    for (uint32_t code = 0; code <= LAST_CODE_POINT + 1; code++) {
        bool is_valid =
            code < FIRST_SURROGATE || (code > LAST_SURROGATE && code <= LAST_CODE_POINT);
        uint32_t theirs = 0, ours;
        out.count = 0;
        utf8_encode(&out, code);
        CHECK_EQUAL(reference_decode(buffer_text(&out), &theirs), out.count);
        CHECK_EQUAL(theirs, is_valid ? code : 0xfffd);
        CHECK_EQUAL(utf8_decode(buffer_text(&out), &ours), out.count);
        CHECK_EQUAL(ours, theirs);
    }
}

// Bytes at the edges of UTF-8's ranges, and those that formats treat specially.
static struct text tricky_text(char *bytes, size_t size) {
    static const char EDGES[] = "\0\t\n\r\033 \",\\a\x7f\x80\x8f\x90\x9b\x9f\xa0\xbf\xc0\xc1\xc2"
                                "\xdf\xe0\xed\xef\xf0\xf4\xf5\xf8\xff";
    for (size_t i = 0; i < size; i++)
        bytes[i] = EDGES[random_below(sizeof EDGES - 1)];
    return (struct text){bytes, size};
}

static void test_invalid_sequences(void) {
    for (int i = 0; i < 300000; i++) {
        char bytes[4];
        struct text text = tricky_text(bytes, 1 + random_below(sizeof bytes));
        uint32_t code = 0;
        CHECK_EQUAL(utf8_decode(text, &code), reference_decode(text, &code));
    }
}

static void test_utf16(void) {
    const struct text original = TEXT("aé日🙂🙂z\U0010ffff");
    char units[64];
    size_t room = sizeof units;
    CHECK_EQUAL(convert(to_utf16, original, units, &room), original.size);
    SCOPED(buffer_deinit) struct buffer out = {0};
    utf16_to_utf8(&out, (struct text){units, sizeof units - room}, true);
    CHECK_TEXT(buffer_string(&out), original.at);
    SCOPED(buffer_deinit) struct buffer lone = {0};
    utf16_to_utf8(&lone, TEXT("\0\xdc\0\xd8z\0"), false);
    CHECK_TEXT(buffer_string(&lone), "\ufffd\ufffdz");
}

typedef void escaper(struct buffer *out, struct text text);

static void test_output_is_printable(escaper *escape) {
    SCOPED(buffer_deinit) struct buffer out = {0};
    for (int i = 0; i < 20000; i++) {
        char bytes[8];
        out.count = 0;
        escape(&out, tricky_text(bytes, random_below(sizeof bytes)));
        for (struct text rest = buffer_text(&out); rest.size;) {
            uint32_t code = 0;
            size_t size = reference_decode(rest, &code);
            CHECK(size && code >= ' ' && (code < 0x7f || code > 0x9f));
            rest = text_skip(rest, size);
        }
    }
}

static void check_escape(escaper *escape, struct text text, const char *wanted) {
    SCOPED(buffer_deinit) struct buffer out = {0};
    escape(&out, text);
    CHECK_TEXT(buffer_string(&out), wanted);
}

// Plain text is copied in blocks of several sizes, which must miss no byte.
static void test_a_special_byte_at_every_place(escaper *escape, const char *quote) {
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (int size = 0; size < (int)sizeof PLAIN; size++) {
        SCOPED(free_string) char *whole = format_string("%s%.*s%s", quote, size, PLAIN, quote);
        check_escape(escape, (struct text){PLAIN, size}, whole);
        for (int at = 0; at < size; at++) {
            SCOPED(free_string) char *text = format_string("%.*s", size, PLAIN);
            text[at] = '\n';
            SCOPED(free_string)
            char *wanted = format_string("%s%.*s\\n%s%s", quote, at, text, text + at + 1, quote);
            check_escape(escape, text_of(text), wanted);
        }
    }
}

static void test_examples(void) {
    check_escape(escape_for_terminal, TEXT("é\n\0\xff\xc2\x9b"), "é\\n\\x00\\xff\\xc2\\x9b");
    check_escape(escape_json_string, TEXT("\"\\\n\0\033é\xe9"), "\"\\\"\\\\\\n\\u0000\\u001béé\"");
    check_escape(escape_c_string, TEXT("\"\\\t\x01é"), "\"\\\"\\\\\\t\\x01é\"");
    check_escape(escape_csv_field, TEXT(" plain "), " plain ");
    check_escape(escape_csv_field, TEXT("a,b"), "\"a,b\"");
    check_escape(escape_csv_field, TEXT("a\"b"), "\"a\"\"b\"");
    check_escape(escape_csv_field, TEXT("a\r"), "\"a\r\"");
    CHECK_EQUAL(terminal_width(TEXT("a日e\u0301")), 4);
    CHECK(looks_like_formula(TEXT("  =1")) && looks_like_formula(TEXT("@a")));
    CHECK(!looks_like_formula(TEXT("a=1")) && !looks_like_formula(TEXT(" ")));
    CHECK(!looks_like_formula(TEXT("\0=1")));
}

int main(void) {
    to_utf32 = iconv_open("UTF-32LE", "UTF-8");
    to_utf16 = iconv_open("UTF-16BE", "UTF-8");
    CHECK((intptr_t)to_utf32 != -1 && (intptr_t)to_utf16 != -1);
    test_every_code_point();
    test_invalid_sequences();
    test_utf16();
    test_output_is_printable(escape_for_terminal);
    test_output_is_printable(escape_json_string);
    test_a_special_byte_at_every_place(escape_for_terminal, "");
    test_a_special_byte_at_every_place(escape_json_string, "\"");
    test_a_special_byte_at_every_place(escape_c_string, "\"");
    test_examples();
    iconv_close(to_utf32);
    iconv_close(to_utf16);
    return 0;
}
