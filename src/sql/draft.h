// draft.h: one statement's text while it is rewritten, which knows where the user wrote each byte.
#pragma once

#include <sqlite3.h>

#include "sql/statement.h"
#include "sql/tokens.h"

struct draft {
    sqlite3 *db;
    struct buffer text;
    VEC(int) origins;         // one more than there are bytes
    struct sql_tokens tokens; // of the text as it is, without the last semicolon
    char *message;            // of the first failure
    int offset;               // of that in the user's text, or -1
};

// Takes the statement that starts at `sql + offset`, and gives the offset of the next.
size_t draft_init(struct draft *draft, sqlite3 *db, const char *sql, size_t offset);
void draft_deinit(struct draft *draft);

static inline struct text draft_token(const struct draft *draft, size_t i) {
    return token_at(&draft->tokens, i);
}

// Replaces the tokens from `first` up to `end`, of which there is at least one. A piece that lies
// in the draft keeps its origin, and any other gets that of the first token.
void draft_splice(struct draft *draft, size_t first, size_t end, const struct text *pieces,
                  size_t count);
PRINTF_LIKE(4, 5)
void draft_replace(struct draft *draft, size_t first, size_t end, const char *format, ...);

// These two give SQLITE_ERROR. `at` is in the text, or NULL.
PRINTF_LIKE(3, 4) int draft_fail(struct draft *draft, const char *at, const char *format, ...);
int draft_expected(struct draft *draft, size_t token, const char *what);
// Keeps the connection's message, unless `status` is SQLITE_OK. Gives `status`.
int draft_check(struct draft *draft, int status);

// Prepares the text from that token on, and may change it from there on (statement.c).
int draft_prepare(struct draft *draft, size_t first, struct statement *statement);
