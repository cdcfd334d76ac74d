// tokens.h: SQL's text as tokens, and a copy of it with changes.
//
// Comments are left out. A number such as 1.5 is several tokens, which is all the same to those who
// only copy it. Tokens point into the text, which outlives them.
#pragma once

#include "base/buffer.h"

struct sql_tokens {
    VEC(struct text) all;
    const char *copied; // to `out`, up to here
    struct buffer out;
};

void tokens_init(struct sql_tokens *tokens, const char *sql);
// Releases them, and gives the copy with the rest of the text. The caller frees that.
char *tokens_finish(struct sql_tokens *tokens);

// Where the text goes on after its first semicolon, or its end.
const char *after_semicolon(const char *sql);

// It is empty beyond either end.
static inline struct text token_at(const struct sql_tokens *tokens, size_t i) {
    return i < tokens->all.count ? tokens->all.at[i] : text_of("");
}

// The text of the tokens from `first` up to `end`, with all that is between them.
struct text tokens_between(const struct sql_tokens *tokens, size_t first, size_t end);
void tokens_copy_to(struct sql_tokens *tokens, const char *end);
void tokens_copy_through(struct sql_tokens *tokens, struct text token);

// The nearest of the words before token `i`, outside any parentheses that close before it. If there
// is none, it is a place with no token.
size_t tokens_find_before(const struct sql_tokens *tokens, size_t i, const char *words);
// The comma or the parenthesis that ends the item of a list in which token `i` is.
size_t tokens_end_of_item(const struct sql_tokens *tokens, size_t i);
// Whether a comparison that starts there plainly stands by itself. Not so after an operator, nor
// where `=` assigns, nor in the second bound of a BETWEEN.
bool tokens_start_comparison(const struct sql_tokens *tokens, size_t i);

// These three ignore case. `words` has a space between each two.
bool token_is(struct text token, const char *word);
bool token_is_one_of(struct text token, const char *words);
bool token_names(struct text token, const char *name); // with or without quotes
struct text token_unquoted(struct text token);
// The name that it spells, which the caller frees.
char *token_name(struct text token);
void add_quoted_name(struct buffer *out, const char *name);
// A bare word or a quoted name.
bool token_is_name(struct text token);
