#include "base/option.h"

const struct cli_option *option_find(const struct cli_option *table, struct text name,
                                     char letter) {
    for (const struct cli_option *option = table; option && option->name; option++)
        if (letter ? option->letter == letter : text_is(name, option->name))
            return option;
    return NULL;
}

bool option_set(const struct cli_option *option, char *value, struct error *err) {
    if (option->flag && value)
        return fail(err, "--%s takes no value", option->name);
    if (option->flag)
        *option->flag = true;
    else if (option->list)
        *vec_add(option->list) = value;
    else if (*option->text)
        return fail(err, "--%s is given twice", option->name);
    else
        *option->text = value;
    return true;
}
