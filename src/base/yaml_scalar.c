#include "base/yaml_scalar.h"

#include <ctype.h>
#include <pthread.h>
#include <regex.h>

#include "base/escape.h"

#define DIGITS "0123456789"

static const struct {
    const char *text;
    enum yaml_kind kind;
    bool is_true;
} WORDS[] = {
    {"", YAML_NULL},
    {"~", YAML_NULL},
    {"null", YAML_NULL},
    {"no", YAML_BOOLEAN},
    {"yes", YAML_BOOLEAN, true},
    {"off", YAML_BOOLEAN},
    {"on", YAML_BOOLEAN, true},
    {"false", YAML_BOOLEAN},
    {"true", YAML_BOOLEAN, true},
};

// As "word", "Word" or "WORD".
static bool spells(const char *text, const char *word) {
    if (tolower((unsigned char)*text) != *word)
        return false;
    if (!*word || strcmp(text + 1, word + 1) == 0)
        return true;
    for (; *word && *text == toupper(*word); word++)
        text++;
    return !*word && !*text;
}

static void add_digit(struct yaml_node *n, unsigned base, unsigned digit) {
    n->is_huge |= __builtin_mul_overflow(n->number, base, &n->number) ||
                  __builtin_add_overflow(n->number, digit, &n->number);
}

// Gives what follows them.
static const char *take_digits(const char *at, int base, struct yaml_node *n) {
    for (;; at++) {
        int c = tolower((unsigned char)*at), digit = isdigit(c) ? c - '0' : c - 'a' + 10;
        if (isxdigit(c) && digit < base)
            add_digit(n, base, digit);
        else if (c != '_')
            return at;
    }
}

static bool parse_integer(struct yaml_node *n) {
    const char *at = n->text + (*n->text == '-' || *n->text == '+');
    if (!isdigit((unsigned char)*at))
        return false;
    int base = *at != '0' ? 10 : at[1] == 'x' ? 16 : at[1] == 'b' ? 2 : 8;
    if (base == 16 || base == 2) {
        at += 2;
        if (!at[strspn(at, "_")])
            return false;
    }
    at = take_digits(at, base, n);
    while (base == 10 && *at == ':') { // 1:30 is 90
        size_t size = strspn(++at, DIGITS);
        if (size != 1 && (size != 2 || *at > '5'))
            return false;
        add_digit(n, 60, strtoul(at, NULL, 10));
        at += size;
    }
    n->is_negative = *n->text == '-' && n->number;
    n->is_huge |= n->is_negative && n->number - 1 > INT64_MAX;
    n->number = n->is_huge ? 0 : n->is_negative ? -n->number : n->number;
    return !*at;
}

static regex_t real_or_date;
static bool is_compiled;

static void compile_real_or_date(void) {
    static const char PATTERN[] =
        "^(([-+]?[0-9][0-9_]*\\.[0-9_]*|\\.[0-9][0-9_]*)([eE][-+][0-9]+)?"
        "|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\\.[0-9_]*|[-+]?\\.(inf|Inf|INF)|\\.(nan|NaN|NAN)"
        "|[0-9]{4}-[0-9]{2}-[0-9]{2}"
        "|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt]|[ \t]+)[0-9]{1,2}:[0-9]{2}:[0-9]{2}(\\.[0-9]*)?"
        "([ \t]*(Z|[-+][0-9]{1,2}(:[0-9]{2})?))?)$";
    is_compiled = regcomp(&real_or_date, PATTERN, REG_EXTENDED | REG_NOSUB) == 0;
}

static bool is_real_or_date(const char *text) {
    // Compiling the pattern takes longer than reading a small file, and few files need it.
    if (!strchr(DIGITS "+-.", *text) ||
        !(strchr(text, '.') || (strspn(text, DIGITS) == 4 && text[4] == '-')))
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_real_or_date);
    if (!is_compiled)
        out_of_memory();
    return regexec(&real_or_date, text, 0, NULL, 0) == 0;
}

void yaml_interpret(struct yaml_node *scalar) {
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (spells(scalar->text, WORDS[i].text)) {
            scalar->kind = WORDS[i].kind;
            scalar->number = WORDS[i].is_true;
            return;
        }
    scalar->kind = parse_integer(scalar)           ? YAML_INTEGER
                   : is_real_or_date(scalar->text) ? YAML_REAL_OR_DATE
                                                   : YAML_TEXT;
}

// Controls, line separators, the byte order mark and the two non-characters.
static bool needs_escape(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029 ||
           code == 0xfeff || code == 0xfffe || code == 0xffff;
}

void yaml_write_text(struct buffer *out, const char *text) {
    struct yaml_node plain = {.text = text};
    yaml_interpret(&plain);
    if (is_identifier(text_of(text)) && plain.kind == YAML_TEXT) {
        buffer_add_string(out, text);
        return;
    }
    buffer_add_char(out, '"');
    for (struct text rest = text_of(text); rest.size;) {
        uint32_t code = 0;
        size_t size = utf8_decode(rest, &code);
        assert(size);
        if (needs_escape(code))
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_printf(out, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", (int)size,
                          rest.at);
        rest = text_skip(rest, size);
    }
    buffer_add_char(out, '"');
}
