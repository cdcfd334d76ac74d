// Finds the conditions that hints.h is about. This is no parser: it knows a comparison between
// plain sums that is a whole operand of AND, and leaves all else as it is.
#include "sql/hints.h"
#include "sql/subquery_text.h"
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

static bool ends_condition(const struct hinter *h, size_t i) {
    return !token(h, i).size || token_is_one_of(token(h, i), AFTER_A_CONDITION);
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
    buffer_printf(&h->tokens.out, " AND %s(%.*s, %s(%.*s, %.*s)) ",
                  strcmp(function, START_FUNCTION) == 0 ? START_HINT_FUNCTION : HINT_FUNCTION,
                  (int)name.size, name.at, function, (int)subject.size, subject.at, (int)value.size,
                  value.at);
}

static bool is_column(const struct hinter *h, struct operand o, const char *name) {
    return skip_atom(h, o.first) == o.end && token_names(token(h, o.end - 1), name);
}

static void hint_at_sum(struct hinter *h, struct operand sum, const char *function,
                        struct operand other) {
    static _Atomic uint64_t conditions; // a view brings its own into later statements
    sum = bare(h, sum);
    struct operand a = {sum.first, skip_atom(h, sum.first)}, b = {a.end + 1, sum.end};
    bool is_end = text_is(token(h, a.end), "+") && b.first < b.end &&
                  ((is_column(h, a, "ts") && is_column(h, b, "dur")) ||
                   (is_column(h, a, "dur") && is_column(h, b, "ts")));
    if (!is_end || !has_column(h, other) || !may_leave_out_rows_of(h, a) ||
        !may_leave_out_rows_of(h, b))
        return;
    SCOPED(buffer_deinit) struct buffer number = {0};
    buffer_add_uint(&number, ++conditions);
    add_hint(h, a, function, buffer_text(&number), other);
    add_hint(h, b, function, buffer_text(&number), other);
}

// The condition implies that one is at least the other.
static void hint_at_order(struct hinter *h, struct operand greater, struct operand lesser) {
    hint_at_sum(h, greater, END_FUNCTION, lesser);
    hint_at_sum(h, lesser, START_FUNCTION, greater);
}

// The same, where SQLite would not offer even a bare column.
static void hint_at_hidden_order(struct hinter *h, struct operand greater, struct operand lesser) {
    hint_at_order(h, greater, lesser);
    lesser = bare(h, lesser);
    if (is_column(h, lesser, "ts") && has_column(h, greater) && may_leave_out_rows_of(h, lesser))
        add_hint(h, lesser, START_FUNCTION, text_of("0"), greater);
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
        !(is_between || token_is_one_of(op, "< <= > >= = ==")) || !ends_condition(h, last.end))
        return start + 1;
    h->start = start;
    h->end = last.end;
    if (*op.at != '<')
        hint_at_order(h, left, right);
    if (*op.at != '>')
        hint_at_order(h, last, left);
    if (*op.at == '=') {
        hint_at_arg(h, left, right);
        hint_at_arg(h, right, left);
    }
    return h->end;
}

// Two other spellings of an overlap. Each gives where it ends, or else where it starts.

struct pair {
    struct operand a, b;
    bool is_whole;
};

static struct pair pair_at(const struct hinter *h, size_t i, const char *between) {
    struct operand a = operand_at(h, i), b = operand_at(h, a.end + 1);
    return (struct pair){a, b,
                         !is_empty(a) && !is_empty(b) && token_is_one_of(token(h, a.end), between)};
}

static struct pair arguments_of(const struct hinter *h, size_t i, const char *function) {
    struct pair pair = pair_at(h, i + 2, ",");
    pair.is_whole &= token_is(token(h, i), function) && text_is(token(h, i + 1), "(") &&
                     text_is(token(h, pair.b.end), ")");
    return pair;
}

// `max(a.ts, b.ts) < min(a.ts + a.dur, b.ts + b.dur)`, either way round.
static size_t hint_at_extremes(struct hinter *h, size_t start) {
    bool rises = token_is(token(h, start), "max");
    struct pair left = arguments_of(h, start, rises ? "max" : "min");
    struct pair right = arguments_of(h, left.b.end + 2, rises ? "min" : "max");
    if (!left.is_whole || !right.is_whole || !ends_condition(h, right.b.end + 1) ||
        !token_is_one_of(token(h, left.b.end + 1), rises ? "< <=" : "> >="))
        return start;
    h->start = start;
    h->end = right.b.end + 1;
    const struct pair *starts = rises ? &left : &right, *ends = rises ? &right : &left;
    for (int i = 0; i < 4; i++) {
        struct operand lesser = i & 1 ? starts->a : starts->b, greater = i & 2 ? ends->a : ends->b;
        if (!text_equal(token(h, lesser.first), token(h, greater.first))) // so not of one row
            hint_at_hidden_order(h, greater, lesser);
    }
    return h->end;
}

// `NOT (a.ts + a.dur <= b.ts OR b.ts + b.dur <= a.ts)`
static size_t hint_at_negation(struct hinter *h, size_t start) {
    struct pair first = pair_at(h, start + 2, "< <= > >=");
    struct pair second = pair_at(h, first.b.end + 1, "< <= > >=");
    if (!token_is(token(h, start), "not") || !text_is(token(h, start + 1), "(") ||
        !first.is_whole || !token_is(token(h, first.b.end), "or") || !second.is_whole ||
        !text_is(token(h, second.b.end), ")") || !ends_condition(h, second.b.end + 1))
        return start;
    h->start = start;
    h->end = second.b.end + 1;
    for (int i = 0; i < 2; i++) {
        struct pair denied = i ? second : first;
        bool denies_less = *token(h, denied.a.end).at == '<';
        hint_at_hidden_order(h, denies_less ? denied.a : denied.b,
                             denies_less ? denied.b : denied.a);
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
    SCOPED(free_string) char *steered = steer_subqueries(sql);
    tokens_init(&h.tokens, steered);
    for (size_t i = 0; i < h.tokens.all.count;) {
        bool is_start = starts_condition(&h, i);
        size_t end = is_start ? hide_row_value(&h, i) : i + 1;
        end = end > i ? end : hint_at_extremes(&h, i);
        end = end > i ? end : hint_at_negation(&h, i);
        i = end > i ? end : hint_at_condition(&h, i);
    }
    return tokens_finish(&h.tokens);
}
