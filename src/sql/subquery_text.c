#include "sql/subquery_text.h"

#include "sql/tokens.h"

#define TIMED_TABLES "slice counter sched thread_state"
// Those for which an index finds the rows again at no cost.
#define INDEXED_COLUMNS "name category track_id depth utid cpu"
#define ORDERINGS "< <= > >= between"

// Selections of rows, which are not to be copied.

static bool compares_times(const struct sql_tokens *t) {
    for (size_t i = 0; i < t->all.count; i++) {
        size_t before = text_is(token_at(t, i - 1), ".") ? i - 3 : i - 1;
        if (token_names(token_at(t, i), "ts") && (token_is_one_of(token_at(t, i + 1), ORDERINGS) ||
                                                  token_is_one_of(token_at(t, before), ORDERINGS)))
            return true;
    }
    return false;
}

// Gives the place of the FROM, or of what is no bare column.
static size_t skip_columns(const struct sql_tokens *t, size_t i) {
    for (;; i++) {
        struct text token = token_at(t, i);
        bool is_all = text_is(token, "*") && token_is_one_of(token_at(t, i + 1), ", from");
        if (token_is_one_of(token, "from distinct") ||
            !(is_all || token_is_name(token) || token_is_one_of(token, ", .")))
            return i;
    }
}

// `column = literal`. Gives where it ends, or else where it starts.
static size_t skip_equality(const struct sql_tokens *t, size_t start) {
    size_t i = text_is(token_at(t, start + 1), ".") ? start + 2 : start;
    char first = *token_at(t, i + 2).at;
    return token_is_one_of(token_at(t, i), INDEXED_COLUMNS) &&
                   token_is_one_of(token_at(t, i + 1), "= ==") &&
                   (first == '\'' || ('0' <= first && first <= '9'))
               ? i + 3
               : start;
}

// `(SELECT columns FROM table [alias] [WHERE equalities])`
static bool is_selection(const struct sql_tokens *t, size_t i) {
    if (!text_is(token_at(t, i), "(") || !token_is(token_at(t, i + 1), "select"))
        return false;
    i = skip_columns(t, i + 2);
    if (!token_is(token_at(t, i), "from") || !token_is_one_of(token_at(t, i + 1), TIMED_TABLES))
        return false;
    i += 2 + token_is(token_at(t, i + 2), "as");
    i += token_is_name(token_at(t, i)) && !token_is(token_at(t, i), "where");
    while (token_is_one_of(token_at(t, i), "where and"))
        i = skip_equality(t, i + 1);
    return text_is(token_at(t, i), ")");
}

// Subqueries that name an argument, which are to be copied.

// Gives the place of the parenthesis that closes the one at `i`.
static size_t find_close(const struct sql_tokens *t, size_t i) {
    for (size_t depth = 0; i < t->all.count; i++)
        if (!(depth += text_is(token_at(t, i), "(") - text_is(token_at(t, i), ")")))
            break;
    return i;
}

// There a subquery would be run again for each outer row, with no index at all.
static bool is_in_expression(const struct sql_tokens *t, size_t i) {
    while ((i = tokens_find_before(t, i, "(")) < t->all.count)
        if (token_is_one_of(token_at(t, i + 1), "select with") &&
            !token_is_one_of(token_at(t, i - 1), "as from join"))
            return true;
    return false;
}

// As in `a.name = b.other`, either way round, or in `USING (name`.
static bool is_joined_on(const struct sql_tokens *t, struct text name) {
    for (size_t i = 0; i < t->all.count; i++) {
        bool is_using = token_is(token_at(t, i), "using") && text_equal(token_at(t, i + 2), name);
        bool is_equated =
            token_is_one_of(token_at(t, i), "= ==") && text_is(token_at(t, i - 2), ".") &&
            text_is(token_at(t, i + 2), ".") && token_is_name(token_at(t, i - 1)) &&
            token_is_name(token_at(t, i + 3)) &&
            (text_equal(token_at(t, i - 1), name) || text_equal(token_at(t, i + 3), name));
        if ((is_using || is_equated) && !is_in_expression(t, i))
            return true;
    }
    return false;
}

// Whether the parenthesis at `close` ends a table that is such a subquery, and has no LIMIT yet.
static bool names_joined_arg(const struct sql_tokens *t, size_t close) {
    size_t open = tokens_find_before(t, close, "( limit");
    if (!text_is(token_at(t, open), "(") || !token_is(token_at(t, open + 1), "select") ||
        !token_is_one_of(token_at(t, open - 1), "as from join ,"))
        return false;
    for (size_t i = open + 2; i < close && !token_is(token_at(t, i), "from"); i++) {
        if (!text_is(token_at(t, i), "("))
            continue;
        bool is_arg = token_names(token_at(t, i - 1), "extract_arg");
        i = find_close(t, i);
        if (is_arg && is_joined_on(t, token_at(t, i + 1 + token_is(token_at(t, i + 1), "as"))))
            return true;
    }
    return false;
}

char *steer_subqueries(const char *sql) {
    struct sql_tokens t;
    tokens_init(&t, sql);
    bool has_times = compares_times(&t), has_args = strcasestr(sql, "extract_arg");
    for (size_t i = 0; i < t.all.count; i++) {
        struct text token = token_at(&t, i);
        if (has_times && token_is(token, "as") && is_selection(&t, i + 1)) {
            tokens_copy_through(&t, token);
            buffer_add_string(&t.out, " NOT MATERIALIZED ");
        } else if (has_args && text_is(token, ")") && names_joined_arg(&t, i)) {
            tokens_copy_to(&t, token.at);
            buffer_add_string(&t.out, " LIMIT -1 OFFSET 0"); // SQLite flattens none with an OFFSET
        }
    }
    return tokens_finish(&t);
}
