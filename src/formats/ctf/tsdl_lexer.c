// TSDL's tokens, which are C's, and its values.
#include <ctype.h>
#include <errno.h>

#include "formats/ctf/tsdl.h"

void tsdl_fail(struct tsdl *p, size_t place, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vfail_at(p->err, &p->metadata->source, place, format, args);
    va_end(args);
    p->token = (struct token){TOKEN_END, text_of(""), place};
}

// The text has a terminator, so looking one byte ahead is always safe.
static const char *skip_blanks(struct tsdl *p, const char *at) {
    const char *start = p->metadata->source.text.at;
    for (;;) {
        at += strspn(at, " \t\r\n\f\v");
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            return at;
        const char *end = at[1] == '/' ? strchrnul(at, '\n') : strstr(at + 2, "*/");
        if (!end) {
            tsdl_fail(p, at - start, "the comment does not end");
            return at;
        }
        at = at[1] == '/' ? end : end + 2;
    }
}

static bool is_word_part(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static const char *lex_number(struct tsdl *p, const char *at) {
    char *end;
    errno = 0;
    p->token.number = strtoull(at, &end, 0);
    end += strspn(end, "uUlL");
    if (errno)
        tsdl_fail(p, p->token.place, "the number needs more than 64 bits");
    else if (is_word_part(*end) || (*end == '.' && end[1] != '.'))
        tsdl_fail(p, p->token.place, "this is not an integer");
    return end;
}

static const char *lex_digits(struct buffer *out, const char *at, int base, size_t most) {
    char digits[4] = {0}, *end;
    memcpy(digits, at, strnlen(at, most));
    buffer_add_char(out, (char)strtoul(digits, &end, base));
    return at + (end - digits);
}

static const char *lex_escape(struct buffer *out, const char *at) {
    static const char LETTERS[] = "abfnrtv", CONTROLS[] = "\a\b\f\n\r\t\v";
    if (*at >= '0' && *at <= '7')
        return lex_digits(out, at, 8, 3);
    if ((*at == 'x' || *at == 'X') && isxdigit((unsigned char)at[1]))
        return lex_digits(out, at + 1, 16, 3);
    const char *letter = strchr(LETTERS, *at);
    buffer_add_char(out, letter ? CONTROLS[letter - LETTERS] : *at);
    return at + 1;
}

static const char *lex_string(struct tsdl *p, const char *at) {
    char quote = *at++;
    p->scratch.count = 0;
    while (*at && *at != quote && *at != '\n') {
        if (at[0] == '\\' && at[1])
            at = lex_escape(&p->scratch, at + 1);
        else
            buffer_add_char(&p->scratch, *at++);
    }
    if (*at != quote)
        tsdl_fail(p, p->token.place, "the string does not end");
    p->token.string = ctf_intern(p->metadata, text_of(buffer_string(&p->scratch)));
    return at + (*at == quote);
}

static const char *lex(struct tsdl *p, const char *at) {
    at += at[0] == 'L' && (at[1] == '"' || at[1] == '\'');
    if (*at == '"' || *at == '\'') {
        p->token.kind = TOKEN_STRING;
        return lex_string(p, at);
    }
    if (isdigit((unsigned char)*at)) {
        p->token.kind = TOKEN_NUMBER;
        return lex_number(p, at);
    }
    const char *end = at;
    while (is_word_part(*end))
        end++;
    p->token.kind = end > at ? TOKEN_WORD : TOKEN_SIGN;
    p->token.string = ctf_intern(p->metadata, (struct text){at, end - at});
    if (end > at)
        return end;
    if (!*at || !strchr("{}[]()<>;:,.=+-*", *at))
        tsdl_fail(p, p->token.place, "this character has no meaning here");
    return at + (strncmp(at, "...", 3) == 0 ? 3 : strncmp(at, ":=", 2) == 0 ? 2 : 1);
}

struct token tsdl_advance(struct tsdl *p) {
    struct token passed = p->token;
    struct text text = p->metadata->source.text;
    const char *at = p->err->failed ? NULL : skip_blanks(p, text.at + p->next);
    if (!at || p->err->failed)
        return passed;
    p->token = (struct token){TOKEN_END, {at, 0}, at - text.at};
    const char *end = p->token.place < text.size ? lex(p, at) : at;
    if (!p->err->failed)
        p->token.text.size = end - at;
    p->next = end - text.at;
    return passed;
}

bool tsdl_is(const struct tsdl *p, const char *word_or_sign) {
    return text_is(p->token.text, word_or_sign);
}

bool tsdl_accept(struct tsdl *p, const char *word_or_sign) {
    bool found = tsdl_is(p, word_or_sign);
    if (found)
        tsdl_advance(p);
    return found;
}

void tsdl_unexpected(struct tsdl *p, const char *wanted) {
    enum { MAX_QUOTED = 40 };
    if (p->token.kind == TOKEN_END)
        tsdl_fail(p, p->token.place, "expected %s, but the text ends", wanted);
    else
        tsdl_fail(p, p->token.place, "expected %s, and not `%.*s`", wanted,
                  (int)MIN(p->token.text.size, MAX_QUOTED), p->token.text.at);
}

void tsdl_expect(struct tsdl *p, const char *word_or_sign) {
    if (tsdl_accept(p, word_or_sign))
        return;
    SCOPED(free_string) char *wanted = format_string("`%s`", word_or_sign);
    tsdl_unexpected(p, wanted);
}

bool tsdl_block_goes_on(struct tsdl *p) {
    if (p->token.kind == TOKEN_END)
        tsdl_unexpected(p, "`}`");
    return !tsdl_accept(p, "}") && !p->err->failed;
}

static uint32_t dotted_words(struct tsdl *p) {
    SCOPED(buffer_deinit) struct buffer words = {0};
    do {
        if (p->token.kind != TOKEN_WORD)
            tsdl_unexpected(p, "a name");
        buffer_repeat(&words, '.', words.count > 0);
        buffer_add_text(&words, tsdl_advance(p).text);
    } while (tsdl_accept(p, "."));
    return ctf_intern(p->metadata, buffer_text(&words));
}

struct tsdl_value tsdl_value(struct tsdl *p) {
    struct tsdl_value value = {.place = p->token.place};
    bool is_negative = tsdl_accept(p, "-"), has_sign = is_negative || tsdl_accept(p, "+");
    value.kind = p->token.kind;
    if (value.kind == TOKEN_NUMBER) {
        uint64_t size = tsdl_advance(p).number;
        value.is_negative = is_negative && size;
        value.number = is_negative ? -size : size;
    } else if (value.kind == TOKEN_STRING && !has_sign) {
        value.string = tsdl_advance(p).string;
    } else if (value.kind == TOKEN_WORD && !has_sign) {
        value.string = dotted_words(p);
    } else {
        tsdl_unexpected(p, has_sign ? "a number" : "a value");
    }
    return value;
}

uint64_t tsdl_natural(struct tsdl *p, struct tsdl_value value) {
    if (value.kind != TOKEN_NUMBER || value.is_negative)
        tsdl_fail(p, value.place, "expected an integer that is not negative");
    return value.number;
}

uint32_t tsdl_text(struct tsdl *p, struct tsdl_value value) {
    if (value.kind == TOKEN_NUMBER)
        tsdl_fail(p, value.place, "expected a name or a string");
    return value.string;
}
