#include "sql/id_literals.h"

#include <ctype.h>

#include "model/ids.h"

struct rewriter {
    VEC(struct text) tokens;
    const char *copied; // up to here
    struct buffer out;
};

// Tokens.

static bool is_in_name(char c) {
    return isalnum((uint8_t)c) || c == '_' || c == '$' || (uint8_t)c >= 0x80;
}

static const char *after(const char *at, const char *closer) {
    const char *found = strstr(at, closer);
    return found ? found + strlen(closer) : at + strlen(at);
}

static const char *end_of_token(const char *at) {
    if (strchr("'\"`", *at)) {
        const char quote[] = {*at, '\0'};
        while (*at == *quote) // a quote inside is doubled
            at = after(at + 1, quote);
        return at;
    }
    if (*at == '[')
        return after(at, "]");
    const char *end = at + strspn(at, "=!<>|");
    while (is_in_name(*at) && is_in_name(*end))
        end++;
    return MAX(end, at + 1);
}

static void split(struct rewriter *r, const char *at) {
    while (*(at += strspn(at, " \t\n\f\r"))) {
        bool is_comment = !strncmp(at, "--", 2) || !strncmp(at, "/*", 2);
        const char *end = is_comment ? after(at + 2, *at == '-' ? "\n" : "*/") : end_of_token(at);
        if (!is_comment)
            *vec_add(&r->tokens) = (struct text){at, end - at};
        at = end;
    }
}

// It is empty beyond either end.
static struct text token(const struct rewriter *r, size_t i) {
    return i < r->tokens.count ? r->tokens.at[i] : text_of("");
}

static bool is_word(struct text token, const char *word) {
    return token.size == strlen(word) && strncasecmp(token.at, word, token.size) == 0;
}

static struct text unquoted(struct text token) {
    bool is_quoted = token.size >= 2 && strchr("'\"`[", *token.at);
    return is_quoted ? (struct text){token.at + 1, token.size - 2} : token;
}

static bool is_column(struct text token, const char *name) {
    return *token.at != '\'' && is_word(unquoted(token), name);
}

static bool is_id_column(struct text token) {
    return is_column(token, "trace_id") || is_column(token, "parent_trace_id") ||
           is_column(token, "root_trace_id");
}

// NULL unless it is an equality or its opposite.
static const char *list_operator_for(struct text token) {
    return text_is(token, "=") || text_is(token, "==")    ? " IN ("
           : text_is(token, "!=") || text_is(token, "<>") ? " NOT IN ("
                                                          : NULL;
}

static bool is_among(struct text token, const char *const *words) {
    while (*words && !is_word(token, *words))
        words++;
    return *words;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// Grammar. Text is only changed where a comparison plainly stands by itself.

// The nearest of `words` before token `i` within its parentheses, or else an empty text.
static struct text nearest_before(const struct rewriter *r, size_t i, const char *const *words) {
    for (int depth = 0; i-- > 0 && depth >= 0;) {
        if (depth == 0 && is_among(token(r, i), words))
            return token(r, i);
        depth += text_is(token(r, i), ")") - text_is(token(r, i), "(");
    }
    return text_of("");
}

// Not so after an operator, nor where `=` assigns, nor in the second bound of a BETWEEN.
static bool starts_expression(const struct rewriter *r, size_t i) {
    struct text before = token(r, i - 1);
    if (text_is(before, ","))
        return !is_word(nearest_before(r, i, WORDS("set", "select", "by", "returning")), "set");
    if (is_word(before, "and"))
        return !is_word(nearest_before(r, i - 1, WORDS("and", "between")), "between");
    if (is_word(before, "not"))
        return !is_word(token(r, i - 2), "is");
    return is_among(before, WORDS("(", "where", "on", "or", "having", "select", "distinct", "all",
                                  "by", "case", "when", "then", "else", "returning"));
}

// Whether it takes the operand before it, sooner than an equality can.
static bool binds_tightly(struct text token) {
    return (token.size && strchr("|+-*/%&<>.(", *token.at)) || is_word(token, "collate");
}

// Rewriting.

// A short word such as 'ff' or '007' is likelier a value in a table of the user's than an id.
static bool may_spell_id(const char *text) {
    enum { LEAST_SIZE = 12 }; // of 16 hex digits, less the zeros that they may start with
    return strlen(text) >= LEAST_SIZE || (*text != '0' && !text[strspn(text, "0123456789")]);
}

static struct id_readings readings_of(struct text literal, struct text column) {
    if (*literal.at != '\'')
        return (struct id_readings){0};
    struct text content = unquoted(literal);
    SCOPED(free_string) char *text = format_string("%.*s", (int)content.size, content.at);
    struct id_readings readings =
        may_spell_id(text) ? id_readings_of(text) : (struct id_readings){0};
    return readings.is_traceparent
               ? (struct id_readings){{readings.ids[is_column(column, "root_trace_id")]}, 1}
               : readings;
}

static void copy_to(struct rewriter *r, const char *end) {
    buffer_add(&r->out, r->copied, end - r->copied);
    r->copied = end;
}

static void copy_through(struct rewriter *r, struct text token) {
    copy_to(r, token.at + token.size);
}

static void add_readings(struct rewriter *r, struct id_readings readings) {
    for (size_t i = 0; i < readings.count; i++) {
        const char *quote = readings.ids[i].high ? "'" : "";
        buffer_printf(&r->out, ", %s", quote);
        trace_id_format(&r->out, readings.ids[i]);
        buffer_add_string(&r->out, quote);
    }
}

// The column goes from token `first` to `last`, and the literal is on either side of it.
static void expand_equality(struct rewriter *r, size_t first, size_t last, size_t literal) {
    size_t start = MIN(first, literal), end = MAX(last, literal);
    const char *list_operator = list_operator_for(token(r, (literal > last ? literal : first) - 1));
    struct id_readings readings = readings_of(token(r, literal), token(r, last));
    if (!list_operator || !readings.count || token(r, start).at < r->copied ||
        !starts_expression(r, start) || binds_tightly(token(r, end + 1)))
        return;
    copy_to(r, token(r, start).at);
    r->copied = token(r, first).at;
    buffer_add_char(&r->out, ' ');
    copy_through(r, token(r, last));
    buffer_add_string(&r->out, list_operator);
    buffer_add_text(&r->out, token(r, literal));
    add_readings(r, readings);
    buffer_add_char(&r->out, ')');
    r->copied = token(r, end).at + token(r, end).size;
}

static void expand_list(struct rewriter *r, size_t first, size_t last) {
    size_t i = last + 1 + is_word(token(r, last + 1), "not");
    if (!is_word(token(r, i), "in") || !text_is(token(r, i + 1), "(") ||
        is_among(token(r, i + 2), WORDS("select", "with", "values")) ||
        !starts_expression(r, first))
        return;
    i += 2;
    for (int depth = 0; depth >= 0 && i < r->tokens.count; i++) {
        depth += text_is(token(r, i), "(") - text_is(token(r, i), ")");
        struct id_readings readings = readings_of(token(r, i), token(r, last));
        if (depth == 0 && readings.count && is_among(token(r, i - 1), WORDS("(", ",")) &&
            is_among(token(r, i + 1), WORDS(",", ")"))) {
            copy_through(r, token(r, i));
            add_readings(r, readings);
        }
    }
}

char *expand_id_literals(const char *sql) {
    struct rewriter r = {.copied = sql};
    split(&r, sql);
    for (size_t last = 0; last < r.tokens.count; last++) {
        if (!is_id_column(token(&r, last)) || token(&r, last).at < r.copied)
            continue;
        size_t first = last;
        while (first >= 2 && text_is(token(&r, first - 1), "."))
            first -= 2;
        expand_equality(&r, first, last, last + 2);
        expand_list(&r, first, last);
        if (first >= 2)
            expand_equality(&r, first, last, first - 2);
    }
    copy_through(&r, text_of(r.copied));
    vec_deinit(&r.tokens);
    return buffer_string(&r.out);
}

int prepare_with_id_literals(sqlite3_stmt *given, sqlite3_stmt **expanded) {
    SCOPED(free_string) char *sql = expand_id_literals(sqlite3_sql(given));
    *expanded = NULL;
    return strcmp(sql, sqlite3_sql(given)) == 0
               ? SQLITE_OK
               : sqlite3_prepare_v2(sqlite3_db_handle(given), sql, -1, expanded, NULL);
}
