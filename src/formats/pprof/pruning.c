#include "formats/pprof/pruning.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MOST_STEPS = 100000 }; // for one name; a pattern can ask for any number

static pcre2_code *compile(struct text pattern) {
    return pcre2_compile((PCRE2_SPTR)pattern.at, pattern.size, PCRE2_ANCHORED | PCRE2_ENDANCHORED,
                         &(int){0}, &(PCRE2_SIZE){0}, NULL);
}

bool pruning_init(struct pruning *p, struct text drop, struct text keep) {
    if (!drop.size)
        return true;
    *p = (struct pruning){compile(drop), compile(keep), pcre2_match_context_create(NULL),
                          pcre2_match_data_create(1, NULL)};
    if (p->drop && p->keep && p->limits && p->match)
        return pcre2_set_match_limit(p->limits, MOST_STEPS) == 0;
    pruning_deinit(p);
    return false;
}

static bool matches(const struct pruning *p, const pcre2_code *pattern, struct text name) {
    return pcre2_match(pattern, (PCRE2_SPTR)name.at, name.size, 0, 0, p->match, p->limits) >= 0;
}

// As pprof matches it: with no parameters, and without the dot that PowerPC puts first.
static struct text bare_name(struct text name) {
    name = text_skip(name, text_starts_with(name, "."));
    for (size_t i = 0; i < name.size; i++)
        if (name.at[i] == '(' && !text_starts_with(text_skip(name, i), "(anonymous namespace)") &&
            !text_ends_with((struct text){name.at, i + 1}, "operator("))
            return (struct text){name.at, i};
    return name;
}

bool pruning_drops(const struct pruning *p, struct text function) {
    if (!p->drop)
        return false;
    struct text name = bare_name(function);
    return matches(p, p->drop, name) && !(name.size && matches(p, p->keep, name));
}

void pruning_deinit(struct pruning *p) {
    pcre2_code_free(p->drop);
    pcre2_code_free(p->keep);
    pcre2_match_context_free(p->limits);
    pcre2_match_data_free(p->match);
    *p = (struct pruning){0};
}
