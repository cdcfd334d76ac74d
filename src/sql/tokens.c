#include "sql/tokens.h"

#include <ctype.h>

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

// It is empty at the end of the text.
static struct text next_token(const char *at) {
    while (*(at += strspn(at, " \t\n\f\r"))) {
        if (strncmp(at, "--", 2) != 0 && strncmp(at, "/*", 2) != 0)
            return (struct text){at, end_of_token(at) - at};
        at = after(at + 2, *at == '-' ? "\n" : "*/");
    }
    return (struct text){at, 0};
}

void tokens_init(struct sql_tokens *tokens, const char *sql) {
    *tokens = (struct sql_tokens){.copied = sql};
    for (struct text t = next_token(sql); t.size; t = next_token(t.at + t.size))
        *vec_add(&tokens->all) = t;
}

const char *after_semicolon(const char *sql) {
    struct text token = next_token(sql);
    while (token.size && !text_is(token, ";"))
        token = next_token(token.at + token.size);
    return token.at + token.size;
}

size_t tokens_end_of_item(const struct sql_tokens *tokens, size_t i) {
    for (size_t depth = 0; i < tokens->all.count; i++) {
        struct text token = token_at(tokens, i);
        if (depth == 0 && token_is_one_of(token, ", )"))
            break;
        depth += text_is(token, "(");
        depth -= text_is(token, ")");
    }
    return i;
}

char *token_name(struct text token) {
    struct text inside = token_unquoted(token);
    struct buffer name = {0};
    for (size_t i = 0; i < inside.size; i++) {
        buffer_add_char(&name, inside.at[i]);
        i += inside.at != token.at && *token.at != '[' && inside.at[i] == *token.at;
    }
    return buffer_string(&name);
}

void add_quoted_name(struct buffer *out, const char *name) {
    buffer_add_char(out, '`'); // in double quotes, an unknown name would be a string
    for (; *name; name++)
        buffer_repeat(out, *name, 1 + (*name == '`'));
    buffer_add_char(out, '`');
}

char *tokens_finish(struct sql_tokens *tokens) {
    tokens_copy_through(tokens, text_of(tokens->copied));
    vec_deinit(&tokens->all);
    return buffer_string(&tokens->out);
}

struct text tokens_between(const struct sql_tokens *tokens, size_t first, size_t end) {
    struct text start = token_at(tokens, first), last = token_at(tokens, end - 1);
    return (struct text){start.at, first < end ? last.at + last.size - start.at : 0};
}

void tokens_copy_to(struct sql_tokens *tokens, const char *end) {
    buffer_add(&tokens->out, tokens->copied, end - tokens->copied);
    tokens->copied = end;
}

void tokens_copy_through(struct sql_tokens *tokens, struct text token) {
    tokens_copy_to(tokens, token.at + token.size);
}

size_t tokens_find_before(const struct sql_tokens *tokens, size_t i, const char *words) {
    for (size_t depth = 0; i--;) {
        struct text token = token_at(tokens, i);
        if (depth == 0 && token_is_one_of(token, words))
            break;
        depth += text_is(token, ")");
        depth -= depth && text_is(token, "(");
    }
    return i;
}

static struct text nearest_before(const struct sql_tokens *tokens, size_t i, const char *words) {
    return token_at(tokens, tokens_find_before(tokens, i, words));
}

bool tokens_start_comparison(const struct sql_tokens *tokens, size_t i) {
    struct text before = token_at(tokens, i - 1);
    if (text_is(before, ","))
        return !token_is(nearest_before(tokens, i, "( set select by returning"), "set");
    if (token_is(before, "and")) // a CASE might hide the BETWEEN
        return !token_is_one_of(nearest_before(tokens, i - 1, "( and between end"), "between end");
    if (token_is(before, "not"))
        return !token_is(token_at(tokens, i - 2), "is");
    return token_is_one_of(
        before, "( where on or having select distinct all by case when then else returning");
}

bool token_is(struct text token, const char *word) {
    return token.size == strlen(word) && strncasecmp(token.at, word, token.size) == 0;
}

bool token_is_one_of(struct text token, const char *words) {
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' '))
        if (token.size == size && strncasecmp(token.at, words, size) == 0)
            return true;
    return false;
}

struct text token_unquoted(struct text token) {
    bool is_quoted = token.size >= 2 && strchr("'\"`[", *token.at);
    return is_quoted ? (struct text){token.at + 1, token.size - 2} : token;
}

bool token_names(struct text token, const char *name) {
    return token_is_name(token) && token_is(token_unquoted(token), name);
}

bool token_is_name(struct text token) {
    return token.size &&
           (strchr("\"`[", *token.at) ||
            (is_in_name(*token.at) && !isdigit((uint8_t)*token.at) && *token.at != '$'));
}
