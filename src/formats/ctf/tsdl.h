// tsdl.h: the parser of CTF 1.8's metadata language. Its parts share this header.
//
// The first error sticks, and from then on every token is the end of the text. So the parser needs
// no test after each step, and every loop ends.
#pragma once

#include "formats/ctf/classes.h"

enum token_kind { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_SIGN };

struct token {
    enum token_kind kind;
    struct text text; // as written
    size_t place;
    uint64_t number;
    uint32_t string; // a word, or a string's content
};

enum name_space { SPACE_ALIAS, SPACE_STRUCT, SPACE_VARIANT, SPACE_ENUM };

struct tsdl_name {
    enum name_space space;
    uint32_t name, hidden; // the entry that it hides, as in `visible`
    struct ctf_type *type;
};

struct tsdl {
    struct ctf_metadata *metadata;
    struct catalog *catalog;
    struct error *err;
    size_t next;
    struct token token;
    struct buffer scratch;

    VEC(struct tsdl_name) names; // of all open scopes, the innermost last
    struct map visible;          // by space and name; one more than the index
    size_t scope_start;
    unsigned depth;
    bool has_trace;
};

// tsdl_lexer.c

COLD PRINTF_LIKE(3, 4) void tsdl_fail(struct tsdl *p, size_t place, const char *format, ...);
// Gives the token that it moves past.
struct token tsdl_advance(struct tsdl *p);
bool tsdl_is(const struct tsdl *p, const char *word_or_sign);
bool tsdl_accept(struct tsdl *p, const char *word_or_sign);
void tsdl_expect(struct tsdl *p, const char *word_or_sign);
void tsdl_unexpected(struct tsdl *p, const char *wanted);
// Whether there is more before the closing brace, which it takes.
bool tsdl_block_goes_on(struct tsdl *p);

// A number with any sign, a string, or words that are joined by dots.
struct tsdl_value {
    enum token_kind kind;
    size_t place;
    bool is_negative;
    uint64_t number; // in two's complement
    uint32_t string;
};

struct tsdl_value tsdl_value(struct tsdl *p);
uint64_t tsdl_natural(struct tsdl *p, struct tsdl_value value);
uint32_t tsdl_text(struct tsdl *p, struct tsdl_value value);

static inline const char *tsdl_string(const struct tsdl *p, uint32_t string) {
    return catalog_text(p->catalog, string).at;
}

// tsdl_types.c. A type is NULL after an error.

size_t tsdl_open_scope(struct tsdl *p);
void tsdl_close_scope(struct tsdl *p, size_t outer);
struct ctf_type *tsdl_type(struct tsdl *p);
// Takes a typedef or a typealias, if one comes next.
bool tsdl_accept_definition(struct tsdl *p);

// tsdl_scalars.c

struct ctf_type *tsdl_scalar(struct tsdl *p);
void tsdl_enumerators(struct tsdl *p, struct ctf_type *type);
enum ctf_order tsdl_byte_order(struct tsdl *p, struct tsdl_value value);
uint64_t tsdl_alignment(struct tsdl *p, struct tsdl_value value);
