// misfits.h: notes on the user's rules that fit no event, and on each such name and field.
#pragma once

#include "model/catalog.h"
#include "pipeline/rules/rule_set.h"

struct rule_use {
    bool has_matched;
    uint64_t bound; // a bit for each attribute
};
_Static_assert(ATTRIBUTES < 64, "attributes are bits of a word");

void note_missing_field(struct catalog *catalog, const struct rule *rule, struct text event,
                        enum attribute attribute);
// Comes after the last event.
void note_what_is_idle(struct catalog *catalog, const struct rule_set *set, const struct rule *rule,
                       struct rule_use use);
