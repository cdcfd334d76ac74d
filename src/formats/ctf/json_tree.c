#include "formats/ctf/json_tree.h"

#include <ctype.h>
#include <errno.h>

#include "base/escape.h"

enum { MAX_NESTING = 400 }; // a level of types takes three

struct parser {
    const struct named_text *source;
    const char *at;
    struct catalog *catalog;
    node_list *nodes;
    struct buffer scratch;
    struct error *err;
};

static bool expected(struct parser *p, const char *wanted) {
    return fail_at(p->err, p->source, p->at - p->source->text.at, "expected %s", wanted);
}

static bool accept(struct parser *p, const char *word) {
    p->at += strspn(p->at, " \t\r\n");
    bool found = strncmp(p->at, word, strlen(word)) == 0;
    p->at += found ? strlen(word) : 0;
    return found;
}

// The code unit of a \u escape, or -1.
static int32_t escaped_unit(const char *at) {
    char digits[5] = {0};
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    memcpy(digits, at + 2, strnlen(at + 2, 4));
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (int32_t)strtol(digits, NULL, 16) : -1;
}

static bool parse_escape(struct parser *p) {
    enum { UNIT_SIZE = 6 };
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter = p->at[1] ? strchr(LETTERS, p->at[1]) : NULL;
    int32_t unit = escaped_unit(p->at);
    if (!letter && unit < 0)
        return expected(p, "an escape of JSON");
    uint32_t pair = letter ? 0 : utf16_pair(unit, escaped_unit(p->at + UNIT_SIZE));
    utf8_encode(&p->scratch, letter ? (uint32_t)MEANINGS[letter - LETTERS]
                             : pair ? pair
                                    : (uint32_t)unit);
    p->at += letter ? 2 : pair ? 2 * UNIT_SIZE : UNIT_SIZE;
    return true;
}

// From after its first quote.
static bool parse_string(struct parser *p, uint32_t *string) {
    p->scratch.count = 0;
    while (*p->at != '"') {
        if (!*p->at || *p->at == '\n')
            return expected(p, "the end of the string");
        if (*p->at != '\\')
            buffer_add_char(&p->scratch, *p->at++);
        else if (!parse_escape(p))
            return false;
    }
    p->at++;
    *string = catalog_intern(p->catalog, buffer_text(&p->scratch));
    return true;
}

static bool parse_number(struct parser *p, struct node *node) {
    bool is_negative = *p->at == '-';
    if (!isdigit((unsigned char)p->at[is_negative]))
        return expected(p, "a value");
    char *end;
    errno = 0;
    node->number = is_negative ? (uint64_t)strtoll(p->at, &end, 10) : strtoull(p->at, &end, 10);
    node->is_negative = is_negative && node->number;
    node->kind = errno || *end == '.' || *end == 'e' || *end == 'E' ? NODE_REAL : NODE_INTEGER;
    p->at = end + strspn(end, "0123456789.eE+-");
    return true;
}

static bool parse_value(struct parser *p, uint32_t key, unsigned depth);

static bool parse_children(struct parser *p, bool has_keys, unsigned depth) {
    if (depth > MAX_NESTING)
        return expected(p, "less nesting");
    if (accept(p, has_keys ? "}" : "]"))
        return true;
    do {
        uint32_t key = 0;
        if (has_keys && !(accept(p, "\"") && parse_string(p, &key) && accept(p, ":")))
            return expected(p, "a name in quotes, and a colon");
        if (!parse_value(p, key, depth))
            return false;
    } while (accept(p, ","));
    return accept(p, has_keys ? "}" : "]") || expected(p, has_keys ? "`,` or `}`" : "`,` or `]`");
}

static bool parse_value(struct parser *p, uint32_t key, unsigned depth) {
    accept(p, "");
    struct node node = {.key = key, .place = p->at - p->source->text.at};
    size_t index = p->nodes->count;
    *vec_add(p->nodes) = node;
    bool ok = true;
    if (accept(p, "{") || accept(p, "[")) {
        node.kind = p->at[-1] == '{' ? NODE_OBJECT : NODE_ARRAY;
        ok = parse_children(p, node.kind == NODE_OBJECT, depth + 1);
    } else if (accept(p, "\"")) {
        node.kind = NODE_STRING;
        ok = parse_string(p, &node.string);
    } else if ((node.number = accept(p, "true")) || accept(p, "false")) {
        node.kind = NODE_BOOLEAN;
    } else if (!accept(p, "null")) {
        ok = parse_number(p, &node);
    }
    node.size = p->nodes->count - index;
    p->nodes->at[index] = node;
    return ok;
}

bool parse_json_tree(const struct named_text *source, size_t *offset, struct catalog *catalog,
                     node_list *nodes, struct error *err) {
    struct parser p = {source, source->text.at + *offset, catalog, nodes, .err = err};
    nodes->count = 0;
    bool ok = parse_value(&p, 0, 0) && accept(&p, "");
    *offset = p.at - source->text.at;
    buffer_deinit(&p.scratch);
    return ok;
}
