#include "base/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>

#include "base/escape.h"

enum { UTF16_UNIT = 2, MAX_UTF8_PER_UNIT = 3 };

static const struct {
    const char *name, *mark;
} ENCODINGS[] = {[ENCODING_UTF8] = {"UTF-8", UTF8_BYTE_ORDER_MARK},
                 [ENCODING_UTF16_LE] = {"UTF-16LE", "\xff\xfe"},
                 [ENCODING_UTF16_BE] = {"UTF-16BE", "\xfe\xff"}};

enum encoding take_encoding(struct text *head) {
    for (enum encoding encoding = 0; encoding < COUNT_OF(ENCODINGS); encoding++) {
        if (text_starts_with(*head, ENCODINGS[encoding].mark)) {
            *head = text_skip(*head, strlen(ENCODINGS[encoding].mark));
            return encoding;
        }
    }
    if (head->size < UTF16_UNIT || !head->at[0] == !head->at[1])
        return ENCODING_UTF8;
    uint8_t first = head->at[0] | head->at[1];
    if (!isprint(first) && !isspace(first))
        return ENCODING_UTF8;
    return head->at[0] ? ENCODING_UTF16_LE : ENCODING_UTF16_BE;
}

// Goes as far as the text is valid. Gives whether that was up to a character that is not whole.
static bool convert(iconv_t converter, struct buffer *out, struct text *bytes) {
    size_t room = bytes->size / UTF16_UNIT * MAX_UTF8_PER_UNIT;
    char *from = (char *)bytes->at, *to = buffer_room(out, room);
    bool is_cut = iconv(converter, &from, &bytes->size, &to, &room) == SIZE_MAX && errno == EINVAL;
    bytes->at = from;
    out->count = to - out->at;
    return is_cut;
}

// The half of a unit that ends a file is kept if it is ASCII: `echo >>` adds such a line feed.
static void take_half_unit(struct buffer *out, struct text *bytes) {
    if ((int8_t)bytes->at[0] > 0)
        buffer_add_char(out, bytes->at[0]);
    *bytes = text_skip(*bytes, 1);
}

bool take_as_utf8(struct buffer *out, struct text *bytes, enum encoding encoding, bool last,
                  struct error *err) {
    if (encoding == ENCODING_UTF8) { // invalid bytes stay, for whoever shows them to escape
        buffer_add_text(out, *bytes);
        *bytes = text_skip(*bytes, bytes->size);
        return true;
    }
    iconv_t converter = iconv_open("UTF-8", ENCODINGS[encoding].name);
    if ((intptr_t)converter == -1)
        return fail(err, "iconv cannot read %s: %s", ENCODINGS[encoding].name, strerror(errno));
    while (bytes->size >= UTF16_UNIT) {
        bool is_cut = convert(converter, out, bytes);
        if (bytes->size < UTF16_UNIT || (is_cut && !last))
            break;
        buffer_add_string(out, "\ufffd");
        *bytes = text_skip(*bytes, UTF16_UNIT);
    }
    iconv_close(converter);
    if (last && bytes->size)
        take_half_unit(out, bytes);
    return true;
}
