#include "formats/ftrace/print_format.h"

#include <ctype.h>

#include "base/cursor.h"

enum { FROM_ARGUMENT = -2, ABSENT = -1, MAX_WIDTH = 1024 };
enum { MAX_PRINT_FORMAT = 1 << 14, MAX_MESSAGE = 1 << 16 };

// Such as `%-8.3lx` or `%pS`.
struct conversion {
    struct text before; // the plain text since the last
    char flags[8];
    int width, precision;
    char length, kind;  // the first is 'H' for hh and 'L' for ll; the second is 0 at the end
    struct text suffix; // of `%p`
};

static char take_one_of(struct text *text, const char *chars) {
    if (!text->size || !*text->at || !strchr(chars, *text->at))
        return '\0';
    *text = text_skip(*text, 1);
    return text->at[-1];
}

static int take_amount(struct text *format) {
    if (take_one_of(format, "*"))
        return FROM_ARGUMENT;
    uint64_t amount = take_digits(format, 10);
    return (int)MIN(amount, MAX_WIDTH);
}

static struct conversion take_conversion(struct text *format) {
    const char *sign = memchr(format->at, '%', format->size);
    struct conversion c = {{format->at, sign ? (size_t)(sign - format->at) : format->size}};
    *format = text_skip(*format, c.before.size + (sign != NULL));
    for (size_t i = 0; i < sizeof c.flags - 1 && (c.flags[i] = take_one_of(format, "-+ #0"));)
        i++;
    c.width = take_amount(format);
    c.precision = take_one_of(format, ".") ? take_amount(format) : ABSENT;
    c.length = take_one_of(format, "hlLzZt");
    if (c.length && take_one_of(format, (char[]){c.length, '\0'}))
        c.length = (char)toupper(c.length);
    if (format->size) {
        c.kind = *format->at;
        *format = text_skip(*format, 1);
    }
    c.suffix.at = format->at;
    for (; c.kind == 'p' && format->size && isalnum((unsigned char)*format->at); c.suffix.size++)
        *format = text_skip(*format, 1);
    return c;
}

// `%pf` and `%pF` went in 5.5, and `%pfw` is something else.
static enum address_use use_of(const struct conversion *c) {
    if (c->kind == 's')
        return ADDRESS_OF_STRING;
    if (text_is(c->suffix, "s") || text_is(c->suffix, "f"))
        return ADDRESS_OF_FUNCTION;
    return c->suffix.size && strchr("SFB", *c->suffix.at) ? ADDRESS_IN_FUNCTION : ADDRESS_UNNAMED;
}

// Events' formats.

// Up to the next comma that is in no string and no brackets.
static struct text take_argument(struct text *rest) {
    size_t size = 0;
    bool is_quoted = false;
    for (int depth = 0; size < rest->size && (rest->at[size] != ',' || depth || is_quoted);
         size++) {
        char c = rest->at[size];
        if (is_quoted && c == '\\')
            size += size + 1 < rest->size;
        else if (c == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted)
            depth += (c == '(' || c == '{') - (c == ')' || c == '}');
    }
    struct text argument = {rest->at, size};
    *rest = text_skip(*rest, MIN(size + 1, rest->size));
    return argument;
}

// Whether it is `REC->field`, with nothing but casts and parentheses.
static bool is_field(struct text argument, const char *field) {
    SCOPED(free_string) char *wanted = format_string("REC->%s", field);
    while (argument.size && strchr(") \n", argument.at[argument.size - 1]))
        argument.size--;
    if (!text_ends_with(argument, wanted))
        return false;
    argument.size -= strlen(wanted);
    while (argument.size && strchr("( ", argument.at[argument.size - 1]))
        argument.size--;
    return argument.size == 0 || text_ends_with(argument, ")");
}

enum address_use print_format_use_of(struct text print_format, const char *field) {
    print_format.size = MIN(print_format.size, MAX_PRINT_FORMAT);
    struct text format = take_argument(&print_format);
    for (struct conversion c; (c = take_conversion(&format)).kind;) {
        for (int stars = (c.width == FROM_ARGUMENT) + (c.precision == FROM_ARGUMENT); stars--;)
            take_argument(&print_format);
        struct text argument = c.kind == '%' ? text_of("") : take_argument(&print_format);
        if (use_of(&c) && is_field(argument, field))
            return use_of(&c);
    }
    return ADDRESS_UNNAMED;
}

// Messages, whose arguments the kernel's vbin_printf has packed.

struct unpacking {
    const struct packed_message *message;
    struct cursor arguments;
    struct buffer *out;
};

// Each is aligned to its size, or at most to four bytes.
static uint64_t take_integer(struct unpacking *u, size_t size) {
    size_t offset = u->arguments.at - u->message->arguments.at;
    cursor_take(&u->arguments, -offset % MIN(size, sizeof(uint32_t)));
    return cursor_unsigned(&u->arguments, size, u->message->abi.is_big_endian);
}

static struct text take_string(struct unpacking *u) {
    struct text string =
        cursor_take(&u->arguments, strnlen(u->arguments.at, cursor_left(&u->arguments)));
    cursor_take(&u->arguments, 1);
    return string;
}

static int resolve(struct unpacking *u, int amount) {
    int32_t given = amount == FROM_ARGUMENT ? (int32_t)take_integer(u, sizeof given) : amount;
    return MAX(-MAX_WIDTH, MIN(given, MAX_WIDTH));
}

static void add_padded(struct unpacking *u, const struct conversion *c, struct text text) {
    int size = c->precision >= 0 ? MIN(c->precision, (int)text.size) : (int)text.size;
    buffer_printf(u->out, "%*.*s", strchr(c->flags, '-') ? -abs(c->width) : c->width, size,
                  text.at);
}

static void add_integer(struct unpacking *u, const struct conversion *c) {
    size_t size = c->length == 'H'   ? sizeof(uint8_t)
                  : c->length == 'h' ? sizeof(uint16_t)
                  : c->length == 'L' ? sizeof(uint64_t)
                  : c->length        ? u->message->abi.long_size
                                     : sizeof(uint32_t);
    uint64_t value = take_integer(u, size);
    unsigned unused = 64 - 8 * size;
    if (c->kind == 'd' || c->kind == 'i')
        value = (int64_t)(value << unused) >> unused;
    SCOPED(free_string) char *format = format_string("%%%s*.*ll%c", c->flags, c->kind);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" // of flags and a kind that have been checked
    buffer_printf(u->out, format, c->width, c->precision, (unsigned long long)value);
#pragma GCC diagnostic pop
}

static void add_pointer(struct unpacking *u, const struct conversion *c,
                        struct kernel_names *names) {
    if (c->suffix.size && u->message->has_pointers_printed && !strchr("SsxKe", *c->suffix.at) &&
        !text_is(c->suffix, "f") && !text_is(c->suffix, "F"))
        return buffer_add_text(u->out, take_string(u));
    uint64_t address = take_integer(u, u->message->abi.long_size);
    if (use_of(c))
        add_padded(u, c, kernel_names_of(names, address, use_of(c)));
    else
        buffer_printf(u->out, "0x%llx", (unsigned long long)address);
}

bool print_format_unpack(struct buffer *out, const struct packed_message *message,
                         struct kernel_names *names) {
    struct unpacking u = {message, cursor_over(message->arguments), out};
    struct text format;
    if (!kernel_string_at(names, message->format, &format))
        return false;
    while (format.size && !u.arguments.overrun && out->count < MAX_MESSAGE) {
        struct conversion c = take_conversion(&format);
        buffer_add_text(out, c.before);
        c.width = resolve(&u, c.width);
        c.precision = resolve(&u, c.precision);
        if (c.kind == 's')
            add_padded(&u, &c, take_string(&u));
        else if (c.kind == 'c')
            add_padded(&u, &c, (struct text){&(char){(char)take_integer(&u, 1)}, 1});
        else if (c.kind == 'p')
            add_pointer(&u, &c, names);
        else if (c.kind && strchr("diuxXo", c.kind))
            add_integer(&u, &c);
        else if (c.kind)
            buffer_add_char(out, c.kind);
    }
    return !u.arguments.overrun;
}
