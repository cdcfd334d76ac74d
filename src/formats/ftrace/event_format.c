// libtraceevent reads the fields' declarations. It trusts its input, and crashes or leaks on some
// damage, so it is given only lines of the right shape, and never the C of `print fmt`.
#include "formats/ftrace/event_format.h"

#include <ctype.h>
#include <event-parse.h>
#include <pthread.h>
#include <regex.h>

#include "formats/ftrace/print_format.h"

#define WORD "[[:alnum:]_]+"
#define FIELD_LINE                                                                                 \
    "^field: *" WORD "([ *]+" WORD ")+ *(\\[[-+*/%<>?:|&^~(),.[:alnum:]_ ]*\\]( +" WORD ")?)?;"    \
    "[ \t]*offset:[0-9]{1,8};[ \t]*size:[0-9]{1,8};([ \t]*signed:[01];)?$"
#define PRINT_FORMAT "print fmt:"

enum { MAX_FIELD_LINE = 512, MAX_FIELDS = 1024 };

// Lines.

static struct text trimmed(struct text text) {
    while (text.size && isspace((unsigned char)text.at[0]))
        text = text_skip(text, 1);
    while (text.size && isspace((unsigned char)text.at[text.size - 1]))
        text.size--;
    return text;
}

// What follows `key` on the next line, if that starts with it.
static struct text take_value(struct text *rest, const char *key) {
    struct text line = text_take_line(rest);
    return text_starts_with(line, key) ? trimmed(text_skip(line, strlen(key))) : text_of("");
}

struct format_text format_text_of(struct text system, struct text text) {
    struct format_text format = {system, take_value(&text, "name:")};
    struct text id = take_value(&text, "ID:");
    format.id = take_digits(&id, 10);
    format.text = text;
    return format;
}

// Leaves out what has no bearing on the layout, and what the library cannot read: attributes, the
// parameters of a function's type, and the brackets between an array's dimensions.
static char *simplify(struct buffer *out, struct text line) {
    static const char ATTRIBUTE[] = "__attribute__";
    bool is_in_brackets = false;
    out->count = 0;
    for (size_t i = 0, depth = 0; i < line.size; i++) {
        struct text rest = text_skip(line, i);
        is_in_brackets = *rest.at == '[' || (is_in_brackets && *rest.at != ']');
        if (text_starts_with(rest, ATTRIBUTE)) {
            i += strlen(ATTRIBUTE) - 1;
        } else if (text_starts_with(rest, "][")) {
            buffer_add_char(out, '*');
            is_in_brackets = true;
            i++;
        } else if (!is_in_brackets && (*rest.at == '(' || depth)) {
            depth += (*rest.at == '(') - (*rest.at == ')');
        } else {
            buffer_add_char(out, *rest.at > 0 && *rest.at <= '~' ? *rest.at : '"');
        }
    }
    return buffer_string(out);
}

// Fields.

// 0 unless it is one of C's or the kernel's integer types, or a pointer.
static uint32_t size_of_integer(struct text type, unsigned long_size) {
    static const char *const NAMES[] = {
        [1] = " char u8 s8 int8_t uint8_t bool ",
        [2] = " short u16 s16 int16_t uint16_t le16 be16 ",
        [4] = " int unsigned u32 s32 int32_t uint32_t le32 be32 pid_t ",
        [8] = " u64 s64 int64_t uint64_t le64 be64 ",
    };
    if (memmem(type.at, type.size, "long long", strlen("long long")))
        return sizeof(uint64_t);
    if (text_ends_with(type, " int") && memchr(type.at, ' ', type.size - strlen(" int")))
        return size_of_integer((struct text){type.at, type.size - strlen(" int")}, long_size);
    const char *space = memrchr(type.at, ' ', type.size);
    struct text last = space ? text_skip(type, space + 1 - type.at) : type;
    if (text_is(last, "long") || text_is(last, "*") || text_is(last, "size_t"))
        return long_size;
    last = text_skip(last, text_starts_with(last, "__") ? 2 : 0);
    SCOPED(free_string) char *word = format_string(" %.*s ", (int)last.size, last.at);
    for (uint32_t size = 1; size < COUNT_OF(NAMES); size *= 2)
        if (strstr(NAMES[size], word))
            return size;
    return 0;
}

// The library knows it if the length is a number. It takes `2 * 8` for 8, and a macro for 0.
static uint32_t size_of_element(const struct tep_format_field *declared, unsigned long_size) {
    struct text type = {declared->type, strcspn(declared->type, "[")};
    const char *length = declared->type + type.size;
    if (declared->arraylen && declared->size && length[1 + strspn(length + 1, "0123456789")] == ']')
        return declared->elementsize;
    return size_of_integer(type, long_size);
}

static bool is_integer_size(uint32_t size) {
    return size && size <= sizeof(uint64_t) && (size & (size - 1)) == 0;
}

static struct format_field field_of(const struct tep_format_field *declared, unsigned long_size) {
    struct format_field field = {
        .offset = declared->offset,
        .size = declared->size,
        .is_signed = declared->flags & TEP_FIELD_IS_SIGNED,
        .placement = declared->flags & TEP_FIELD_IS_RELATIVE  ? FROM_FIELD_END
                     : declared->flags & TEP_FIELD_IS_DYNAMIC ? FROM_RECORD_START
                                                              : IN_PLACE,
    };
    bool is_array = field.placement || declared->flags & TEP_FIELD_IS_ARRAY || field.size == 0;
    uint32_t size = is_array ? size_of_element(declared, long_size) : field.size;
    field.integer_size = is_integer_size(size) ? size : 0;
    if (is_array && size == 1 && strstr(declared->type, "char") &&
        !strstr(declared->type, "unsigned"))
        field.type = TYPE_STRING;
    else if (!field.integer_size)
        field.type = TYPE_BYTES;
    else
        field.type = is_array ? TYPE_ARRAY : field.is_signed ? TYPE_INT : TYPE_UINT;
    return field;
}

// The tracer's own events are printed by code, so their `print fmt` need not tell.
static enum address_use use_of(const struct format_text *text, const char *name,
                               struct text print_format) {
    bool is_code = !strcmp(name, "ip") || !strcmp(name, "parent_ip") || !strcmp(name, "func");
    if (text_is(text->system, "ftrace") && is_code)
        return ADDRESS_OF_FUNCTION;
    if (text_is(text->system, "ftrace") && text_is(text->name, "bprint") && !strcmp(name, "fmt"))
        return ADDRESS_OF_STRING;
    return print_format_use_of(print_format, name);
}

static void add_field(struct event_format *format, const struct tep_format_field *declared,
                      enum address_use use, struct catalog *catalog) {
    struct format_field field = field_of(declared, format->abi.long_size);
    enum value_type integer = field.is_signed ? TYPE_INT : TYPE_UINT;
    field.use = field.type == integer && field.size >= sizeof(uint32_t) ? use : ADDRESS_UNNAMED;
    uint32_t name = catalog_intern(catalog, text_of(declared->name));
    field.field =
        catalog_field(catalog, (struct field){name, field.use ? TYPE_STRING : field.type});
    if (field.type == TYPE_ARRAY)
        field.element = catalog_field(catalog, (struct field){0, integer});
    *vec_add(&format->fields) = field;
}

// Before 1.8 the library parses through global state. The lock also guards the pattern.
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_field_line(const char *line) {
    static regex_t pattern; // is kept
    static bool is_compiled;
    if (!is_compiled && regcomp(&pattern, FIELD_LINE, REG_EXTENDED | REG_NOSUB) != 0) {
        pthread_mutex_unlock(&library_lock);
        out_of_memory();
    }
    is_compiled = true;
    return regexec(&pattern, line, 0, NULL, 0) == 0;
}

// As an event of its own, so that a bad field takes no other with it. NULL if it is bad.
static const struct tep_format_field *parse_field(struct tep_handle *library, const char *line) {
    SCOPED(free_string)
    char *text = format_string("name: e\nID: 0\nformat:\n\n%s\n\n" PRINT_FORMAT " \"\"\n", line);
    struct tep_event *event = NULL;
    pthread_mutex_lock(&library_lock);
    tep_set_loglevel(TEP_LOG_NONE);
    bool is_parsed =
        is_field_line(line) && tep_parse_format(library, &event, text, strlen(text), "") == 0;
    pthread_mutex_unlock(&library_lock);
    return is_parsed ? event->format.fields : NULL;
}

void event_format_compile(struct event_format *format, const struct format_text *text,
                          struct catalog *catalog, const char *file) {
    const char *end = memmem(text->text.at, text->text.size, PRINT_FORMAT, strlen(PRINT_FORMAT));
    struct text lines = {text->text.at, end ? (size_t)(end - text->text.at) : text->text.size};
    struct text print_format = text_skip(text->text, lines.size);
    struct tep_handle *library = tep_alloc();
    if (!library)
        out_of_memory();
    SCOPED(buffer_deinit) struct buffer simple = {0};
    for (size_t number = 0; lines.size;) {
        struct text line = trimmed(text_take_line(&lines));
        if (line.size == 0 || text_is(line, "format:"))
            continue;
        const struct tep_format_field *declared =
            ++number <= MAX_FIELDS && line.size <= MAX_FIELD_LINE
                ? parse_field(library, simplify(&simple, line))
                : NULL;
        if (!declared)
            diagnostics_report(&catalog->diagnostics, &DAMAGED_INPUT,
                               "%s: field %zu in the format of the event with the ID %u cannot be "
                               "read, and is left out",
                               file, number, text->id);
        else if (!text_starts_with(text_of(declared->name), "common_"))
            add_field(format, declared,
                      format->names ? use_of(text, declared->name, print_format) : ADDRESS_UNNAMED,
                      catalog);
    }
    tep_free(library);
}

struct format_field *event_format_find(const struct event_format *format,
                                       const struct catalog *catalog, const char *name) {
    vec_each (field, &format->fields)
        if (text_is(catalog_text(catalog, catalog->fields.at[field->field].name), name))
            return field;
    return NULL;
}
