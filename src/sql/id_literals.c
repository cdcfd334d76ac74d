#include "sql/id_literals.h"

#include "model/ids.h"
#include "sql/tokens.h"

static bool is_id_column(struct text token) {
    return token_names(token, "trace_id") || token_names(token, "parent_trace_id") ||
           token_names(token, "root_trace_id");
}

// NULL unless it is an equality or its opposite.
static const char *list_operator_for(struct text token) {
    return text_is(token, "=") || text_is(token, "==")    ? " IN ("
           : text_is(token, "!=") || text_is(token, "<>") ? " NOT IN ("
                                                          : NULL;
}

// Whether it takes the operand before it, sooner than an equality can.
static bool binds_tightly(struct text token) {
    return (token.size && strchr("|+-*/%&<>.(", *token.at)) || token_is(token, "collate");
}

// A short word such as 'ff' or '007' is likelier a value in a table of the user's than an id.
static bool may_spell_id(const char *text) {
    enum { LEAST_SIZE = 12 }; // of 16 hex digits, less the zeros that they may start with
    return strlen(text) >= LEAST_SIZE || (*text != '0' && !text[strspn(text, "0123456789")]);
}

static struct id_readings readings_of(struct text literal, struct text column) {
    if (*literal.at != '\'')
        return (struct id_readings){0};
    struct text content = token_unquoted(literal);
    SCOPED(free_string) char *text = format_string("%.*s", (int)content.size, content.at);
    struct id_readings readings =
        may_spell_id(text) ? id_readings_of(text) : (struct id_readings){0};
    return readings.is_traceparent
               ? (struct id_readings){{readings.ids[token_names(column, "root_trace_id")]}, 1}
               : readings;
}

static void add_readings(struct sql_tokens *t, struct id_readings readings) {
    for (size_t i = 0; i < readings.count; i++) {
        const char *quote = readings.ids[i].high ? "'" : "";
        buffer_printf(&t->out, ", %s", quote);
        trace_id_format(&t->out, readings.ids[i]);
        buffer_add_string(&t->out, quote);
    }
}

// The column goes from token `first` to `last`, and the literal is on either side of it.
static void expand_equality(struct sql_tokens *t, size_t first, size_t last, size_t literal) {
    size_t start = MIN(first, literal), end = MAX(last, literal);
    const char *list_operator =
        list_operator_for(token_at(t, (literal > last ? literal : first) - 1));
    struct id_readings readings = readings_of(token_at(t, literal), token_at(t, last));
    if (!list_operator || !readings.count || token_at(t, start).at < t->copied ||
        !tokens_start_comparison(t, start) || binds_tightly(token_at(t, end + 1)))
        return;
    tokens_copy_to(t, token_at(t, start).at);
    t->copied = token_at(t, first).at;
    buffer_add_char(&t->out, ' ');
    tokens_copy_through(t, token_at(t, last));
    buffer_add_string(&t->out, list_operator);
    buffer_add_text(&t->out, token_at(t, literal));
    add_readings(t, readings);
    buffer_add_char(&t->out, ')');
    t->copied = token_at(t, end).at + token_at(t, end).size;
}

static void expand_list(struct sql_tokens *t, size_t first, size_t last) {
    size_t i = last + 1 + token_is(token_at(t, last + 1), "not");
    if (!token_is(token_at(t, i), "in") || !text_is(token_at(t, i + 1), "(") ||
        token_is_one_of(token_at(t, i + 2), "select with values") ||
        !tokens_start_comparison(t, first))
        return;
    i += 2;
    for (int depth = 0; depth >= 0 && i < t->all.count; i++) {
        depth += text_is(token_at(t, i), "(") - text_is(token_at(t, i), ")");
        struct id_readings readings = readings_of(token_at(t, i), token_at(t, last));
        if (depth == 0 && readings.count && token_is_one_of(token_at(t, i - 1), "( ,") &&
            token_is_one_of(token_at(t, i + 1), ", )")) {
            tokens_copy_through(t, token_at(t, i));
            add_readings(t, readings);
        }
    }
}

char *expand_id_literals(const char *sql) {
    struct sql_tokens t;
    tokens_init(&t, sql);
    for (size_t last = 0; last < t.all.count; last++) {
        if (!is_id_column(token_at(&t, last)) || token_at(&t, last).at < t.copied)
            continue;
        size_t first = last;
        while (first >= 2 && text_is(token_at(&t, first - 1), "."))
            first -= 2;
        expand_equality(&t, first, last, last + 2);
        expand_list(&t, first, last);
        if (first >= 2)
            expand_equality(&t, first, last, first - 2);
    }
    return tokens_finish(&t);
}
