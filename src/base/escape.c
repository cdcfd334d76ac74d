#include "base/escape.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <wchar.h>

#include "base/cursor.h"
#include "base/map.h"

enum {
    DELETE = 0x7f,
    FIRST_NON_ASCII = 0x80,
    LAST_C1_CONTROL = 0x9f,
    REPLACEMENT_CHARACTER = 0xfffd,
    LAST_CODE_POINT = 0x10ffff,
};

static bool is_scalar_value(uint32_t code) {
    return code <= LAST_CODE_POINT && (code < FIRST_SURROGATE || code > LAST_SURROGATE);
}

static size_t utf8_size(uint32_t code) {
    return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
}

size_t utf8_decode(struct text text, uint32_t *code_point) {
    uint8_t lead = text.at[0];
    *code_point = lead;
    if (lead < FIRST_NON_ASCII)
        return 1;
    size_t size = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
    if (size == 0 || size > text.size)
        return 0;
    uint32_t code = lead & 0x7f >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text.at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text.at[i] & 0x3f);
    }
    if (!is_scalar_value(code) || utf8_size(code) != size)
        return 0;
    *code_point = code;
    return size;
}

void utf8_encode(struct buffer *out, uint32_t code_point) {
    uint32_t code = is_scalar_value(code_point) ? code_point : REPLACEMENT_CHARACTER;
    size_t size = utf8_size(code);
    char *at = buffer_extend(out, size);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        at[i] = (char)(0x80 | (code & 0x3f));
    at[0] = (char)(size == 1 ? code : 0xff00U >> size | code);
}

void escape_as_utf8(struct buffer *out, struct text text) {
    while (text.size) {
        size_t size = 0;
        while (size < text.size && (uint8_t)text.at[size] < FIRST_NON_ASCII)
            size++;
        buffer_add(out, text.at, size);
        if (size == 0) {
            uint32_t code;
            size = utf8_decode(text, &code);
            utf8_encode(out, code);
        }
        text = text_skip(text, MAX(size, 1));
    }
}

uint32_t utf16_pair(uint32_t high, uint32_t low) {
    enum { BITS = 10, FIRST_LOW = FIRST_SURROGATE + (1 << BITS), FIRST_PAIR = 0x10000 };
    high -= FIRST_SURROGATE;
    low -= FIRST_LOW;
    return (high | low) >> BITS ? 0 : FIRST_PAIR + (high << BITS | low);
}

static uint32_t utf16_unit(const char *at, bool is_big_endian) {
    return (uint8_t)at[!is_big_endian] << 8 | (uint8_t)at[is_big_endian];
}

void utf16_to_utf8(struct buffer *out, struct text text, bool is_big_endian) {
    for (size_t used = 0; text.size - used >= 2; used += 2) {
        uint32_t code = utf16_unit(text.at + used, is_big_endian);
        uint32_t pair = text.size - used < 4
                            ? 0
                            : utf16_pair(code, utf16_unit(text.at + used + 2, is_big_endian));
        utf8_encode(out, pair ? pair : code);
        used += pair ? 2 : 0;
    }
}

// Plain text, which is most: printable ASCII that is special in neither C nor JSON.

typedef uint64_t block __attribute__((vector_size(16)));

static ALWAYS_INLINE bool is_plain(block words) {
    typedef int8_t byte_block __attribute__((vector_size(sizeof(block))));
    byte_block bytes = (byte_block)words;
    block special = (block)((bytes < ' ') | (bytes == DELETE) | (bytes == '\\') | (bytes == '\'') |
                            (bytes == '"') | (bytes == '?'));
    return !(special[0] | special[1]);
}

// Counts leading plain bytes, in whole blocks.
static inline size_t plain_blocks(struct text text) {
    size_t size = 0;
    for (block words; text.size - size >= sizeof words; size += sizeof words) {
        memcpy(&words, text.at + size, sizeof words);
        if (!is_plain(words))
            break;
    }
    return size;
}

// Copies a text of 1 to 16 bytes as its two ends, which may overlap. Gives a block that has all of
// its bytes, and no others.
static ALWAYS_INLINE block copy_short(char *to, struct text text) {
    const char *end = text.at + text.size;
    if (text.size >= sizeof(uint64_t)) {
        uint64_t first = load_le64(text.at), last = load_le64(end - sizeof last);
        store_le64(to, first);
        store_le64(to + text.size - sizeof last, last);
        return (block){first, last};
    }
    if (text.size >= sizeof(uint32_t)) {
        uint32_t first, last;
        memcpy(to, memcpy(&first, text.at, sizeof first), sizeof first);
        memcpy(to + text.size - sizeof last, memcpy(&last, end - sizeof last, sizeof last),
               sizeof last);
        return (block){pack_pair(first, last), pack_pair(first, last)};
    }
    uint8_t first = to[0] = text.at[0], last = to[text.size - 1] = end[-1],
            middle = to[text.size / 2] = text.at[text.size / 2];
    uint32_t all = first * 0x01010000U | middle << 8 | last;
    return (block){pack_pair(all, all), pack_pair(all, all)};
}

// Copies all of a text, with no loop for a short one, or gives false if it is not plain.
static ALWAYS_INLINE bool copy_if_plain(char *to, struct text text) {
    for (block words; text.size > sizeof words; to += sizeof words) {
        memcpy(&words, text.at, sizeof words);
        if (!is_plain(words))
            return false;
        memcpy(to, &words, sizeof words);
        text = text_skip(text, sizeof words);
    }
    return text.size == 0 || is_plain(copy_short(to, text));
}

static ALWAYS_INLINE bool quote_if_plain(struct buffer *out, struct text text) {
    char *at = buffer_room(out, text.size + 2);
    if (!copy_if_plain(at + 1, text))
        return false;
    at[0] = at[text.size + 1] = '"';
    out->count += text.size + 2;
    return true;
}

// Any text.

static bool is_control(uint32_t code) {
    return code < ' ' || (code >= DELETE && code <= LAST_C1_CONTROL);
}

static void escape_byte(struct buffer *out, uint8_t byte) {
    static const char LETTERS[] = {['\a'] = 'a', ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n',
                                   ['\v'] = 'v', ['\f'] = 'f', ['\r'] = 'r', ['\033'] = 'e'};
    if (byte < sizeof LETTERS && LETTERS[byte])
        buffer_printf(out, "\\%c", LETTERS[byte]);
    else
        buffer_printf(out, "\\x%02x", byte);
}

static NOINLINE void escape_any_for_terminal(struct buffer *out, struct text text) {
    while (text.size) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        if (size && !is_control(code)) {
            buffer_add(out, text.at, size);
        } else {
            escape_byte(out, text.at[0]);
            size = 1;
        }
        text = text_skip(text, size);
    }
}

void escape_for_terminal(struct buffer *out, struct text text) {
    if (likely(copy_if_plain(buffer_room(out, text.size), text)))
        out->count += text.size;
    else
        escape_any_for_terminal(out, text);
}

static locale_t unicode;

static void load_unicode(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

// The process stays in the C locale, so that numbers are the same everywhere.
static size_t code_point_width(uint32_t code) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : width;
}

size_t terminal_width(struct text text) {
    size_t width = 0;
    while (text.size) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        width += size > 1 ? code_point_width(code) : 1;
        text = text_skip(text, MAX(size, 1));
    }
    return width;
}

static NOINLINE void escape_any_c_string(struct buffer *out, struct text text) {
    buffer_add_char(out, '"');
    static const bool IS_SPECIAL[UINT8_MAX + 1] = {
        [0 ... ' ' - 1] = true, [DELETE] = true, ['\\'] = true,
        ['\''] = true,          ['"'] = true,    ['?'] = true};
    char *copy = buffer_room(out, text.size);
    size_t plain = plain_blocks(text);
    if (plain)
        memcpy(copy, text.at, plain);
    for (; plain < text.size && !IS_SPECIAL[(uint8_t)text.at[plain]]; plain++)
        copy[plain] = text.at[plain];
    out->count += plain;
    for (size_t i = plain; i < text.size; i++) {
        uint8_t byte = text.at[i];
        if (byte < ' ' || byte == DELETE) {
            escape_byte(out, byte);
            continue;
        }
        if (byte == '\\' || byte == '\'' || byte == '"' || byte == '?')
            buffer_add_char(out, '\\');
        buffer_add_char(out, (char)byte);
    }
    buffer_add_char(out, '"');
}

void escape_c_string(struct buffer *out, struct text text) {
    if (unlikely(!quote_if_plain(out, text)))
        escape_any_c_string(out, text);
}

static size_t plain_json_prefix(struct text text) {
    size_t size = plain_blocks(text);
    for (; size < text.size; size++) {
        uint8_t byte = text.at[size];
        if (byte < ' ' || byte >= DELETE || byte == '"' || byte == '\\')
            break;
    }
    return size;
}

static void escape_json_character(struct buffer *out, uint32_t code) {
    if (code == '"' || code == '\\')
        buffer_printf(out, "\\%c", (char)code);
    else if (code == '\n' || code == '\r' || code == '\t')
        escape_byte(out, code);
    else if (is_control(code))
        buffer_printf(out, "\\u%04x", code);
    else
        utf8_encode(out, code);
}

static NOINLINE void escape_any_json_string(struct buffer *out, struct text text) {
    buffer_add_char(out, '"');
    while (text.size) {
        size_t size = plain_json_prefix(text);
        buffer_add(out, text.at, size);
        if (size == 0) {
            uint32_t code;
            size = utf8_decode(text, &code);
            escape_json_character(out, code);
        }
        text = text_skip(text, MAX(size, 1));
    }
    buffer_add_char(out, '"');
}

void escape_json_string(struct buffer *out, struct text text) {
    if (unlikely(!quote_if_plain(out, text)))
        escape_any_json_string(out, text);
}

void escape_json_real(struct buffer *out, double value) {
    if (isfinite(value))
        buffer_add_real(out, value);
    else
        buffer_add_string(out, isnan(value) ? "\"nan\"" : value < 0 ? "\"-inf\"" : "\"inf\"");
}

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

void escape_csv_field(struct buffer *out, struct text text) {
    bool quoted = text.size == 0; // tells an empty string from NULL
    for (size_t i = 0; i < text.size && !quoted; i++)
        quoted = is_one_of(text.at[i], ",\"\r\n");
    if (!quoted) {
        buffer_add_text(out, text);
        return;
    }
    buffer_add_char(out, '"');
    for (size_t i = 0; i < text.size; i++)
        buffer_repeat(out, text.at[i], text.at[i] == '"' ? 2 : 1);
    buffer_add_char(out, '"');
}

static size_t longest_run(struct text text, char c) {
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < text.size; i++) {
        run = text.at[i] == c ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    return longest;
}

void escape_markdown_cell(struct buffer *out, struct text text) {
    SCOPED(buffer_deinit) struct buffer line = {0};
    escape_for_terminal(&line, text);
    size_t fence = longest_run(text, '`') + 1;
    bool is_padded = fence > 1 || text.size == 0;
    buffer_repeat(out, '`', fence);
    buffer_repeat(out, ' ', is_padded);
    vec_each (c, &line) {
        if (*c != '|')
            buffer_add_char(out, *c);
        else // after a backslash, parsers disagree on whether a second one escapes the bar
            buffer_add_string(out, *vec_last(out) == '\\' ? "\\x7c" : "\\|");
    }
    buffer_repeat(out, ' ', is_padded);
    buffer_repeat(out, '`', fence);
}

bool looks_like_formula(struct text text) {
    while (text.size && text.at[0] == ' ')
        text = text_skip(text, 1);
    return text.size && is_one_of(text.at[0], "=+-@\t\r\n");
}
