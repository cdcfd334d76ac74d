#include "sql/missing.h"

#include <ctype.h>

#include "base/suggestion.h"
#include "embedded/left_out.txt.h"
#include "sql/definitions.h"
#include "sql/derived_tables.h"
#include "sql/listing.h"

// What follows `start` in the message, without a table's or a database's name. NULL for any other.
static char *name_after(const char *message, const char *start) {
    if (!text_starts_with(text_of(message), start))
        return NULL;
    struct text name = text_of(message + strlen(start));
    const char *end = strstr(name.at, " - "), *dot = strrchr(name.at, '.');
    name.size = end ? (size_t)(end - name.at) : name.size;
    name = dot && !end ? text_of(dot + 1) : name;
    return format_string("%.*s", (int)name.size, name.at);
}

static char *missing_column(const char *message) {
    return name_after(message, "no such column: ")
               ?: name_after(message, "cannot join using column ");
}

// Widening.

static bool is_in_from(const struct sql_tokens *tokens, size_t i) {
    size_t before = i - 1;
    while (token_is_one_of(token_at(tokens, before), ", (")) // a join may be in parentheses
        before = text_is(token_at(tokens, before), "(")
                     ? before - 1
                     : tokens_find_before(tokens, before, "( from select by with set");
    return token_is_one_of(token_at(tokens, before), "from join") &&
           !text_is(token_at(tokens, i + 1), ".");
}

static bool is_made_by_with(const struct sql_tokens *tokens, const char *name) {
    for (size_t i = 0; i < tokens->all.count; i++)
        if (token_names(token_at(tokens, i), name) &&
            (text_is(token_at(tokens, i + 1), "(") ||
             (token_is(token_at(tokens, i + 1), "as") &&
              token_is_one_of(token_at(tokens, i + 2), "( not materialized"))))
            return true;
    return false;
}

static bool table_has(const struct sql_table *table, const char *name, const char *column) {
    return strcasecmp(table->name, name) == 0 && column_named(table->columns, text_of(column));
}

// Of the built-in table that the token names, after `prefix`. False if the user's own hides that.
static bool built_in_has(const struct draft *draft, size_t i, const char *prefix,
                         const char *column) {
    if (!token_is_name(draft_token(draft, i)))
        return false;
    SCOPED(free_string) char *name = token_name(draft_token(draft, i));
    SCOPED(free_string) char *full = format_string("%s%s", prefix, name);
    const struct definition *d = find_definition(draft->db, text_of(full), DEFINES_TABLE);
    bool has = d && d->is_built_in && find_name(&d->columns, text_of(column)) >= 0;
    sql_each_table (table)
        has |= table_has(table, full, column);
    for (const struct derived_table *each = derived_tables(); each->table.name; each++)
        has |= table_has(&each->table, full, column);
    return has && is_in_from(&draft->tokens, i) && !is_made_by_with(&draft->tokens, name) &&
           !users_own_type(draft->db, name);
}

static bool has_wide_form(const struct draft *draft, size_t i) {
    return built_in_has(draft, i, WIDE_PREFIX, "id");
}

static bool has_only_if_wide(const struct draft *draft, size_t i, const char *column) {
    return built_in_has(draft, i, WIDE_PREFIX, column) && !built_in_has(draft, i, "", column);
}

// What takes the place of the table at token `i`. Many keywords, such as FIRST, may be an alias.
static char *wide_table(const struct draft *draft, size_t i) {
    static const char AFTER_TABLE[] =
        "cross except full group having indexed inner intersect join left limit natural not on "
        "order outer returning right union using where window";
    SCOPED(free_string) char *name = token_name(draft_token(draft, i));
    struct text next = draft_token(draft, i + 1);
    bool has_alias = token_is_name(next) && !token_is_one_of(next, AFTER_TABLE);
    return format_string(WIDE_PREFIX "%s %s", name, has_alias ? "" : name);
}

static bool widen_for(struct draft *draft, size_t first, const char *column) {
    bool has_changed = false;
    for (size_t i = first; i < draft->tokens.all.count; i++) {
        if (!has_only_if_wide(draft, i, column))
            continue;
        SCOPED(free_string) char *wide = wide_table(draft, i);
        draft_replace(draft, i, i + 1, "%s", wide);
        has_changed = true;
    }
    return has_changed;
}

bool widen_tables(struct draft *draft, size_t first, const char *message) {
    SCOPED(free_string) char *column = missing_column(message);
    return column && widen_for(draft, first, column);
}

// The SELECT that token `i` belongs to, or a place with no token.
static size_t select_of(const struct sql_tokens *tokens, size_t i) {
    return tokens_find_before(tokens, i, "select");
}

// Not so `slice_id` of a log or a sample, and `parent_id` of `track`: they are the ids by which a
// subquery looks up a slice or a track.
static bool lends_by_mistake(const struct draft *draft, size_t i, const char *column) {
    struct text table = draft_token(draft, i);
    return built_in_has(draft, i, "", column) && !token_names(table, "track") &&
           (!token_is(text_of(column), "slice_id") || token_names(table, "slices"));
}

// Whether the query of the table at token `i` names one of its further columns without a table, and
// another query has a built-in table with that column.
static bool is_shadowed(const struct draft *draft, size_t i) {
    const struct sql_tokens *tokens = &draft->tokens;
    size_t query = select_of(tokens, i);
    for (size_t at = query, depth = 0; at < tokens->all.count; at++) {
        struct text token = token_at(tokens, at);
        depth += text_is(token, "(");
        if (text_is(token, ")") && !depth--)
            break;
        if (!token_is_name(token) || token_is_one_of(token_at(tokens, at - 1), ". as"))
            continue;
        SCOPED(free_string) char *column = token_name(token);
        if (!has_only_if_wide(draft, i, column) || select_of(tokens, at) != query)
            continue;
        for (size_t other = 0; other < tokens->all.count; other++)
            if (lends_by_mistake(draft, other, column) && select_of(tokens, other) != query)
                return true;
    }
    return false;
}

static bool prepares_with(const struct draft *draft, size_t first, size_t i, const char *text) {
    const char *start = draft_token(draft, first).at;
    struct text old = draft_token(draft, i);
    SCOPED(free_string)
    char *sql = format_string("%.*s%s%s", (int)(old.at - start), start, text, old.at + old.size);
    SCOPED(finalize_statement) sqlite3_stmt *trial = NULL;
    return sqlite3_prepare_v2(draft->db, sql, -1, &trial, NULL) == SQLITE_OK;
}

static bool widen_subqueries(struct draft *draft, size_t first) {
    for (size_t i = first, depth = 0; i < draft->tokens.all.count; i++) {
        depth += text_is(draft_token(draft, i), "(");
        depth -= text_is(draft_token(draft, i), ")");
        if (!depth || !has_wide_form(draft, i) || !is_shadowed(draft, i))
            continue;
        SCOPED(free_string) char *wide = wide_table(draft, i);
        if (prepares_with(draft, first, i, wide)) { // not if another of its tables has the column
            draft_replace(draft, i, i + 1, "%s", wide);
            return true;
        }
    }
    return false;
}

// Not after an operator, nor as a later argument or after IN, where people do mean text.
static bool starts_expression(const struct sql_tokens *tokens, size_t i) {
    struct text before = token_at(tokens, i - 1);
    if (text_is(before, ","))
        before = token_at(tokens, tokens_find_before(tokens, i, "( select by"));
    else if (text_is(before, "("))
        return !token_is(token_at(tokens, i - 2), "in");
    return token_is_one_of(before, "select distinct by where on having and or not when");
}

static bool widen_for_quoted_names(struct draft *draft, size_t first) {
    for (size_t i = first; i < draft->tokens.all.count; i++) {
        if (*draft_token(draft, i).at != '"' || !starts_expression(&draft->tokens, i))
            continue;
        SCOPED(free_string) char *column = token_name(draft_token(draft, i));
        SCOPED(free_string) char *only_name = format_string("[%s]", column);
        bool is_further = false;
        for (size_t table = first; table < draft->tokens.all.count && !is_further; table++)
            is_further = has_only_if_wide(draft, table, column);
        if (is_further && !prepares_with(draft, first, i, only_name))
            return widen_for(draft, first, column);
    }
    return false;
}

bool widen_misread(struct draft *draft, size_t first) {
    return widen_subqueries(draft, first) || widen_for_quoted_names(draft, first);
}

// Explaining.

struct search {
    struct suggestion suggestion;
    struct buffer best; // a copy, since the words do not last
    bool is_known;      // though not where it was looked for
};

static void offer(void *search_, const char *word) {
    struct search *search = search_;
    search->is_known |= strcasecmp(word, search->suggestion.typed) == 0;
    suggestion_offer(&search->suggestion, text_of(word));
    if (search->suggestion.best.at != word)
        return;
    search->best.count = 0;
    buffer_add_string(&search->best, word);
    search->suggestion.best = buffer_text(&search->best);
}

static void offer_words(struct search *search, const char *words) {
    for (const char *at = words; *at; at += strspn(at, " ")) {
        SCOPED(free_string) char *word = format_string("%.*s", (int)strcspn(at, " "), at);
        offer(search, word);
        at += strlen(word);
    }
}

static void offer_listed(struct search *search, sqlite3 *db, enum listed_kind first,
                         enum listed_kind last) {
    SCOPED(listing_deinit) struct listing listing;
    listing_init(&listing, db);
    vec_each (listed, &listing.all)
        if (listed->kind >= first && listed->kind <= last)
            offer(search, listed->name);
}

static void offer_functions(struct search *search, sqlite3 *db) {
    offer_listed(search, db, LISTED_FUNCTION, LISTED_FUNCTION);
    SCOPED(finalize_statement) sqlite3_stmt *all = NULL;
    sqlite3_prepare_v2(db, "PRAGMA function_list", -1, &all, NULL);
    while (all && sqlite3_step(all) == SQLITE_ROW)
        offer(search, (const char *)sqlite3_column_text(all, 0) ?: "");
}

static bool names_table(const struct draft *draft, const char *pattern) {
    for (size_t i = 0; i < draft->tokens.all.count; i++) {
        SCOPED(free_string) char *name = token_name(draft_token(draft, i));
        if (sqlite3_strglob(pattern, name) == 0)
            return true;
    }
    return false;
}

// Each line of the list has a kind, or for columns a table, and then patterns.
static bool is_left_out(const struct draft *draft, const char *kind, const char *name) {
    SCOPED(free_string) char *list = format_string("%s", LEFT_OUT);
    SCOPED(free_string) char *lower = format_string("%s", name);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((uint8_t)*c);
    for (char *lines = list, *line; (line = strsep(&lines, "\n"));) {
        if (strcmp(strsep(&line, " "), kind) != 0 ||
            (strcmp(kind, "column") == 0 && !names_table(draft, strsep(&line, " "))))
            continue;
        for (const char *pattern; (pattern = strsep(&line, " "));)
            if (sqlite3_strglob(pattern, lower) == 0)
                return true;
    }
    return false;
}

// Unless it is there once, nothing tells which is meant.
static const char *only_place(const struct draft *draft, const char *name, bool is_table) {
    const char *found = NULL;
    for (size_t i = 0; i < draft->tokens.all.count; i++) {
        struct text token = draft_token(draft, i);
        if (!token_names(token, name) || (is_table && !is_in_from(&draft->tokens, i)))
            continue;
        if (found)
            return is_table ? found : NULL;
        found = token.at;
    }
    return found;
}

static int conclude(struct draft *draft, const char *at, const char *message, const char *kind,
                    struct search *search) {
    SCOPED(buffer_deinit) struct buffer best = search->best;
    const char *name = search->suggestion.typed;
    at = at ?: only_place(draft, name, strcmp(kind, "table") == 0);
    if (is_left_out(draft, kind, name))
        return draft_fail(draft, at, "%s; it is one of Perfetto's that weft leaves out", message);
    if (best.count && !search->is_known)
        return draft_fail(draft, at, "%s; did you mean %s?", message, buffer_string(&best));
    return draft_fail(draft, at, "%s", message);
}

int explain_failure(struct draft *draft, const char *at, const char *message) {
    SCOPED(free_string) char *name = NULL;
    struct search search = {0};
    const char *kind = NULL;
    if ((search.suggestion.typed = name = name_after(message, "no such table: "))) {
        kind = "table";
        offer_listed(&search, draft->db, LISTED_TABLE, LISTED_TABLE_FUNCTION);
    } else if ((search.suggestion.typed = name = missing_column(message))) {
        kind = "column";
        offer_columns(draft->db, draft->text.at, offer, &search);
    } else if ((search.suggestion.typed = name = name_after(message, "no such function: "))) {
        kind = "function";
        offer_functions(&search, draft->db);
    } else if (at && at == draft_token(draft, 0).at) {
        kind = "statement";
        search.suggestion.typed = name = token_name(draft_token(draft, 0));
        offer_words(&search, "SELECT WITH CREATE INCLUDE DROP INSERT UPDATE DELETE PRAGMA EXPLAIN");
    }
    return kind ? conclude(draft, at, message, kind, &search)
                : draft_fail(draft, at, "%s", message);
}

int explain_macro(struct draft *draft, struct text token) {
    SCOPED(free_string) char *name = token_name(token);
    SCOPED(free_string) char *message = format_string("no such macro: %s", name);
    struct search search = {{name}};
    offer_listed(&search, draft->db, LISTED_MACRO, LISTED_MACRO);
    return conclude(draft, token.at, message, "macro", &search);
}

int explain_module(struct draft *draft, struct text text, const char *modules) {
    SCOPED(free_string) char *name = token_name(text);
    SCOPED(free_string) char *message = format_string("no such module: %s", name);
    struct search search = {{name}};
    offer_words(&search, modules);
    return conclude(draft, text.at, message, "module", &search);
}
