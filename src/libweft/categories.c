#include "libweft/categories.h"

#include <string.h>

static bool matches(const char *pattern, const char *end, const char *text) {
    const char *after_star = NULL, *star_text = NULL;
    while (*text) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            star_text = text;
        } else if (pattern < end && *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) { // let the last star take one more character
            pattern = after_star;
            text = ++star_text;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}

bool weft_categories_select(const char *list, const char *category) {
    bool includes_any = false, included = false;
    while (list && *(list += strspn(list, ", "))) {
        const char *pattern = list;
        list += strcspn(list, ",");
        const char *end = list;
        while (end[-1] == ' ')
            end--;
        if (*pattern != '-') {
            includes_any = true;
            included |= matches(pattern, end, category);
        } else if (matches(pattern + 1, end, category)) {
            return false;
        }
    }
    return included || !includes_any;
}
