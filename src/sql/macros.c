#include "sql/macros.h"

#include "sql/definitions.h"
#include "sql/missing.h"

enum { MOST_CALLS = 1000, LONGEST_EXPANSION = 1 << 20 };

struct call {
    VEC(struct text) arguments, pieces;
    struct sql_tokens body;
};

static void call_deinit(struct call *call) {
    vec_deinit(&call->arguments);
    vec_deinit(&call->pieces);
    vec_deinit(&call->body.all);
}

// The type `Names` is for modules.sql, where Perfetto takes a list in parentheses.
static struct text argument_text(const struct call *call, const struct definition *macro, int i) {
    struct text text = call->arguments.at[i];
    bool is_list = strcmp(macro->arguments.types.at[i], "Names") == 0 &&
                   text_starts_with(text, "(") && text_ends_with(text, ")");
    return is_list ? (struct text){text.at + 1, text.size - 2} : text;
}

// Gives their size.
static size_t make_pieces(struct call *call, const struct definition *macro) {
    const char *copied = macro->body;
    tokens_init(&call->body, macro->body);
    vec_each (token, &call->body.all) {
        int i = *token->at == '$' ? find_name(&macro->arguments, text_skip(*token, 1)) : -1;
        if (i < 0)
            continue;
        *vec_add(&call->pieces) = (struct text){copied, token->at - copied};
        *vec_add(&call->pieces) = argument_text(call, macro, i);
        copied = token->at + token->size;
    }
    *vec_add(&call->pieces) = text_of(copied);
    *vec_add(&call->pieces) = text_of(" ");
    size_t size = 0;
    vec_each (piece, &call->pieces)
        size += piece->size;
    return size;
}

static int expand(struct draft *draft, size_t first, bool may_go_on, size_t longest) {
    struct text name = draft_token(draft, first);
    const struct definition *macro = find_definition(draft->db, name, DEFINES_MACRO);
    if (!macro)
        return explain_macro(draft, name);
    SCOPED(call_deinit) struct call call = {0};
    size_t at = first + 2; // at the parenthesis or the comma before an argument
    if (text_is(draft_token(draft, at + 1), ")"))
        at++;
    while (!text_is(draft_token(draft, at), ")")) {
        size_t end = tokens_end_of_item(&draft->tokens, at + 1);
        if (end == at + 1 || end >= draft->tokens.all.count)
            return draft_expected(draft, end, end == at + 1 ? "an argument" : ")");
        *vec_add(&call.arguments) = tokens_between(&draft->tokens, at + 1, end);
        at = end;
    }
    if (call.arguments.count != macro->arguments.names.count)
        return draft_fail(draft, name.at, "%s! takes %zu arguments, not %zu", macro->name,
                          macro->arguments.names.count, call.arguments.count);
    if (!may_go_on || draft->text.count + make_pieces(&call, macro) > longest)
        return draft_fail(draft, name.at, "%s! expands too far; does it call itself?", macro->name);
    draft_splice(draft, first, at + 1, call.pieces.at, call.pieces.count);
    return SQLITE_OK;
}

int expand_macros(struct draft *draft) {
    size_t kind = token_is(draft_token(draft, 1), "or") ? 4 : 2;
    if (token_is(draft_token(draft, kind - 1), "perfetto") &&
        token_is(draft_token(draft, kind), "macro"))
        return SQLITE_OK;
    size_t longest = 2 * draft->text.count + LONGEST_EXPANSION;
    int status = SQLITE_OK;
    for (size_t i = 0, calls = 0; i < draft->tokens.all.count && status == SQLITE_OK;)
        if (text_is(draft_token(draft, i + 1), "!") && text_is(draft_token(draft, i + 2), "(") &&
            token_is_name(draft_token(draft, i)))
            status = expand(draft, i, ++calls <= MOST_CALLS, longest);
        else
            i++;
    return status;
}
