#include "sql/draft.h"

static void split(struct draft *draft) {
    vec_deinit(&draft->tokens.all);
    tokens_init(&draft->tokens, buffer_string(&draft->text));
    draft->tokens.all.count -= text_is(draft_token(draft, draft->tokens.all.count - 1), ";");
}

size_t draft_init(struct draft *draft, sqlite3 *db, const char *sql, size_t offset) {
    *draft = (struct draft){db, .offset = -1};
    const char *end = sql + offset;
    do { // a trigger has semicolons inside
        const char *start = end;
        end = after_semicolon(start);
        buffer_add(&draft->text, start, end - start);
    } while (*end && !sqlite3_complete(buffer_string(&draft->text)));
    for (size_t i = 0; i <= draft->text.count; i++)
        *vec_add(&draft->origins) = (int)(offset + i);
    split(draft);
    return end - sql;
}

void draft_deinit(struct draft *draft) {
    buffer_deinit(&draft->text);
    vec_deinit(&draft->origins);
    vec_deinit(&draft->tokens.all);
    free(draft->message);
}

static void add_piece(struct draft *to, const struct draft *from, struct text piece, int origin) {
    size_t place = (uintptr_t)piece.at - (uintptr_t)from->text.at;
    buffer_add_text(&to->text, piece);
    for (size_t i = 0; i < piece.size; i++)
        *vec_add(&to->origins) = place < from->text.count ? from->origins.at[place + i] : origin;
}

void draft_splice(struct draft *draft, size_t first, size_t end, const struct text *pieces,
                  size_t count) {
    struct text old = tokens_between(&draft->tokens, first, end), all = buffer_text(&draft->text);
    size_t start = old.at - all.at;
    struct draft made = {draft->db, .offset = -1};
    add_piece(&made, draft, (struct text){all.at, start}, 0);
    for (size_t i = 0; i < count; i++)
        add_piece(&made, draft, pieces[i], draft->origins.at[start]);
    add_piece(&made, draft, text_skip(all, start + old.size), 0);
    *vec_add(&made.origins) = *vec_last(&draft->origins);
    draft_deinit(draft);
    *draft = made;
    split(draft);
}

void draft_replace(struct draft *draft, size_t first, size_t end, const char *format, ...) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    struct text piece = buffer_text(&text);
    draft_splice(draft, first, end, &piece, 1);
}

int draft_fail(struct draft *draft, const char *at, const char *format, ...) {
    if (draft->message)
        return SQLITE_ERROR;
    struct buffer message = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&message, format, args);
    va_end(args);
    draft->message = buffer_string(&message);
    size_t place = (uintptr_t)at - (uintptr_t)draft->text.at;
    draft->offset = place <= draft->text.count ? draft->origins.at[place] : -1;
    return SQLITE_ERROR;
}

int draft_expected(struct draft *draft, size_t token, const char *what) {
    struct text last = draft_token(draft, draft->tokens.all.count - 1);
    return draft_fail(
        draft, token < draft->tokens.all.count ? draft_token(draft, token).at : last.at + last.size,
        "expected %s", what);
}

int draft_check(struct draft *draft, int status) {
    if (status != SQLITE_OK)
        draft_fail(draft, NULL, "%s", sqlite3_errmsg(draft->db));
    return status;
}
