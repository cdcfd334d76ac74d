#include "pipeline/rules/misfits.h"

static const struct diagnostic IDLE_RULES = {"idle_rules", SEVERITY_INFO,
                                             "rules that fit no event"};
static const struct diagnostic MISSING_FIELDS = {"rule_fields_missing", SEVERITY_INFO,
                                                 "fields that a rule names and its event lacks"};

void note_missing_field(struct catalog *catalog, const struct rule *rule, struct text event,
                        enum attribute attribute) {
    diagnostics_report(&catalog->diagnostics, &MISSING_FIELDS, "%s: %s has no field that fits `%s`",
                       rule->place, event.at, ATTRIBUTE_NAMES[attribute]);
}

static void note_unknown_names(struct catalog *catalog, const struct rule *rule,
                               const name_patterns *patterns) {
    vec_each (pattern, patterns) {
        bool is_known = false;
        vec_each (class, &catalog->classes)
            is_known |= class->source &&
                        patterns_match(&(name_patterns){pattern, 1},
                                       catalog_text(catalog, class->name), &(struct text){0});
        if (!is_known)
            diagnostics_report(&catalog->diagnostics, &IDLE_RULES,
                               "%s: the metadata has no event %s", rule->place, *pattern);
    }
}

void note_what_is_idle(struct catalog *catalog, const struct rule_set *set, const struct rule *rule,
                       struct rule_use use) {
    if (!use.has_matched)
        return diagnostics_report(&catalog->diagnostics, &IDLE_RULES,
                                  "%s: the rule fits no event of the trace", rule->place);
    note_unknown_names(catalog, rule, &rule->names);
    note_unknown_names(catalog, rule, &rule->end_names);
    const char *kind = rule_unknown_object_kind(set, rule);
    if (kind)
        diagnostics_report(&catalog->diagnostics, &MISSING_FIELDS,
                           "%s: no `object` rule has `kind: %s`", rule->place, kind);
    for (enum attribute a = 0; a < ATTRIBUTES && rule->kind == RULE_CONTEXT; a++)
        if (rule->choices[a].count && !(use.bound >> a & 1))
            diagnostics_report(&catalog->diagnostics, &MISSING_FIELDS,
                               "%s: no event has a field that fits `%s`", rule->place,
                               ATTRIBUTE_NAMES[a]);
}
