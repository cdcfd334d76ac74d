// Finds the conditions that hints.h is about. This is no parser: it knows a comparison between
// plain sums that is a whole operand of AND, and leaves all else as it is.
#include "sql/hints.h"
#include "sql/tokens.h"

#define BEFORE_A_CONDITION "where on and or ("
#define AFTER_A_CONDITION                                                                          \
    "and or ) , ; where group order limit having window union except intersect join left right "   \
    "full inner cross natural"

// The tokens from `first` up to `end`. It is empty if it is no plain sum.
struct operand {
    size_t first, end;
};

struct hinter {
    struct sql_tokens tokens;
    size_t start, end; // of the condition in hand
};

static struct text token(const struct hinter *h, size_t i) {
    return token_at(&h->tokens, i);
}

// Operands.

static bool is_keyword(struct text word) {
    return sqlite3_keyword_check(word.at, (int)word.size);
}

static bool is_number(struct text word) {
    return word.size && '0' <= *word.at && *word.at <= '9';
}

// `column` or `table.column`, or a number. Gives where it ends.
static size_t skip_atom(const struct hinter *h, size_t i) {
    struct text first = token(h, i), third = token(h, i + 2);
    if (!is_number(first) && (!token_is_name(first) || is_keyword(first)))
        return i;
    bool has_two_parts = is_number(first) ? is_number(third) : token_is_name(third);
    return has_two_parts && text_is(token(h, i + 1), ".") ? i + 3 : i + 1;
}

// `extract_arg(column, 'key')`
static size_t skip_extraction(const struct hinter *h, size_t i) {
    if (!token_names(token(h, i), "extract_arg") || !text_is(token(h, i + 1), "("))
        return i;
    size_t comma = skip_atom(h, i + 2);
    bool is_plain = text_is(token(h, comma), ",") && *token(h, comma + 1).at == '\'' &&
                    text_is(token(h, comma + 2), ")");
    return is_plain ? comma + 3 : i;
}

// It has no call but of extract_arg and no parameter, so it can be evaluated again.
static struct operand operand_at(const struct hinter *h, size_t first) {
    size_t depth = 0;
    for (size_t i = first;; i++) {
        for (; token_is_one_of(token(h, i), "( - +"); i++)
            depth += text_is(token(h, i), "(");
        size_t end = MAX(skip_atom(h, i), skip_extraction(h, i));
        if (end == i)
            return (struct operand){first, first};
        for (i = end; depth && text_is(token(h, i), ")"); i++)
            depth--;
        if (!token_is_one_of(token(h, i), "+ - * /"))
            return (struct operand){first, depth ? first : i};
    }
}

static bool is_empty(struct operand operand) {
    return operand.first == operand.end;
}

// Parentheses that do not pair, as in (a) + (b), leave something that matches no pattern.
static struct operand bare(const struct hinter *h, struct operand o) {
    while (text_is(token(h, o.first), "(") && text_is(token(h, o.end - 1), ")"))
        o = (struct operand){o.first + 1, o.end - 1};
    return o;
}

// With a constant, the table is read only once anyway.
static bool has_column(const struct hinter *h, struct operand o) {
    for (size_t i = o.first; i < o.end; i++)
        if (token_is_name(token(h, i)))
            return true;
    return false;
}

// The place of a condition.

static bool starts_condition(const struct hinter *h, size_t i) {
    return token_is_one_of(token(h, i - 1), BEFORE_A_CONDITION) &&
           tokens_start_comparison(&h->tokens, i);
}

// SQLite 3.40 lets a hint in an outer join's ON leave out rows that the join must keep.
static bool may_leave_out_rows_of(const struct hinter *h, struct operand column) {
    size_t clause = tokens_find_before(&h->tokens, h->start, "where on select");
    if (!token_is(token(h, clause), "on"))
        return token_is(token(h, clause), "where");
    size_t join = tokens_find_before(&h->tokens, clause, "join from");
    size_t kind = join - 1 - token_is(token(h, join - 1), "outer");
    if (token_is(token(h, join), "from") || token_is_one_of(token(h, kind), "inner cross") ||
        !token_is_one_of(token(h, kind), "left right full outer natural"))
        return true;
    return token_is(token(h, kind), "left") &&
           !token_is_one_of(token(h, kind - 1), "right full outer natural") &&
           column.end - column.first == 3 &&
           text_equal(token(h, column.first), token(h, clause - 1));
}

// Hints.

static void add_hint(struct hinter *h, struct operand column, const char *function,
                     struct text subject, struct operand other) {
    struct text name = tokens_between(&h->tokens, column.first, column.end);
    struct text value = tokens_between(&h->tokens, other.first, other.end);
    tokens_copy_through(&h->tokens, token(h, h->end - 1));
    buffer_printf(&h->tokens.out, " AND " HINT_FUNCTION "(%.*s, %s(%.*s, %.*s)) ", (int)name.size,
                  name.at, function, (int)subject.size, subject.at, (int)value.size, value.at);
}

static bool is_column(const struct hinter *h, struct operand o, const char *name) {
    return skip_atom(h, o.first) == o.end && token_names(token(h, o.end - 1), name);
}

static void hint_at_end(struct hinter *h, struct operand greater, struct operand lesser) {
    static _Atomic uint64_t conditions; // a view brings its own into later statements
    greater = bare(h, greater);
    struct operand a = {greater.first, skip_atom(h, greater.first)}, b = {a.end + 1, greater.end};
    bool is_end = text_is(token(h, a.end), "+") && b.first < b.end &&
                  ((is_column(h, a, "ts") && is_column(h, b, "dur")) ||
                   (is_column(h, a, "dur") && is_column(h, b, "ts")));
    if (!is_end || !has_column(h, lesser) || !may_leave_out_rows_of(h, a) ||
        !may_leave_out_rows_of(h, b))
        return;
    SCOPED(buffer_deinit) struct buffer number = {0};
    buffer_add_uint(&number, ++conditions);
    add_hint(h, a, END_FUNCTION, buffer_text(&number), lesser);
    add_hint(h, b, END_FUNCTION, buffer_text(&number), lesser);
}

static void hint_at_arg(struct hinter *h, struct operand call, struct operand other) {
    call = bare(h, call);
    if (is_empty(call) || skip_extraction(h, call.first) != call.end)
        return;
    struct operand column = {call.first + 2, call.end - 3};
    if (has_column(h, other) && may_leave_out_rows_of(h, column))
        add_hint(h, column, ARG_FUNCTION, token(h, call.end - 2), other);
}

// Gives where the search goes on.
static size_t hint_at_condition(struct hinter *h, size_t start) {
    struct operand left = operand_at(h, start), right = operand_at(h, left.end + 1);
    struct text op = token(h, left.end);
    bool is_between = token_is(op, "between") && token_is(token(h, right.end), "and");
    struct operand last = is_between && !is_empty(right) ? operand_at(h, right.end + 1) : right;
    if (is_empty(left) || is_empty(last) ||
        !(is_between || token_is_one_of(op, "< <= > >= = ==")) ||
        (token(h, last.end).size && !token_is_one_of(token(h, last.end), AFTER_A_CONDITION)))
        return start + 1;
    h->start = start;
    h->end = last.end;
    if (*op.at != '<')
        hint_at_end(h, left, right);
    if (*op.at != '>')
        hint_at_end(h, last, left);
    if (*op.at == '=') {
        hint_at_arg(h, left, right);
        hint_at_arg(h, right, left);
    }
    return h->end;
}

// Gives the place after the parenthesis that closes the one at `i`, and whether they hold a list.
static size_t skip_parentheses(const struct hinter *h, size_t i, bool *is_list) {
    for (size_t depth = 0; token(h, i).size;) {
        struct text next = token(h, i++);
        *is_list |= depth == 1 && text_is(next, ",");
        depth += text_is(next, "(") - text_is(next, ")");
        if (depth == 0)
            break;
    }
    return i;
}

// The opposite of a hint, for `(a, b) IN (SELECT ...)`. SQLite would offer its parts as equalities,
// and then check rows by the wrong affinity. A table cannot tell those from others.
static size_t hide_row_value(struct hinter *h, size_t start) {
    bool is_list = false;
    size_t in = skip_parentheses(h, start, &is_list);
    if (!is_list || !token_is(token(h, in), "in") || !text_is(token(h, in + 1), "("))
        return start;
    size_t end = skip_parentheses(h, in + 1, &is_list);
    tokens_copy_to(&h->tokens, token(h, start).at);
    buffer_add_string(&h->tokens.out, " +(");
    tokens_copy_through(&h->tokens, token(h, end - 1));
    buffer_add_char(&h->tokens.out, ')');
    return end;
}

char *add_hints(const char *sql) {
    struct hinter h;
    tokens_init(&h.tokens, sql);
    for (size_t i = 0; i < h.tokens.all.count;) {
        bool is_start = starts_condition(&h, i);
        size_t end = is_start ? hide_row_value(&h, i) : i + 1;
        i = end > i ? end : hint_at_condition(&h, i);
    }
    return tokens_finish(&h.tokens);
}
