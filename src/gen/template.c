#include "gen/template.h"

#include <ctype.h>

static const char *value_of(const struct gen_tracer *tracer, const struct gen_word *words,
                            struct text key) {
    if (text_is(key, "p") || text_is(key, "P"))
        return tracer->prefix;
    if (text_is(key, "file"))
        return tracer->file_prefix;
    for (; words && words->key; words++)
        if (text_is(key, words->key))
            return words->value;
    abort(); // a mistake in one of our own templates
}

void gen_fill(struct buffer *out, const struct gen_tracer *tracer, const char *text,
              const struct gen_word *words) {
    for (const char *mark; (mark = strchr(text, '@'));) {
        buffer_add(out, text, mark - text);
        bool is_condition = mark[1] == '?' || mark[1] == '!';
        const char *start = mark + 1 + is_condition;
        struct text key = {start, strcspn(start, "@")};
        const char *value = value_of(tracer, words, key);
        text = key.at + key.size + 1;
        if (!is_condition)
            for (bool capitals = text_is(key, "P"); *value; value++)
                buffer_add_char(out, capitals ? toupper((unsigned char)*value) : *value);
        else if ((mark[1] == '?') != (value != NULL))
            text += strcspn(text, "\n") + 1;
    }
    buffer_add_string(out, text);
}
