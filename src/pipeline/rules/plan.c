#include "pipeline/rules/plan.h"

#include "model/names.h"
#include "model/stream.h"

static const struct diagnostic IDLE_RULES = {"idle_rules", SEVERITY_INFO,
                                             "rules that fit no event"};
static const struct diagnostic MISSING_FIELDS = {"rule_fields_missing", SEVERITY_INFO,
                                                 "fields that a rule names and its event lacks"};

enum { HAS_BEGIN = 1, HAS_END = 2 };

// Binding.

struct draft {
    struct planner *planner;
    struct plan *plan;
    const struct event *event;
    struct text name, stem;
    bool is_guessing;
};

// A path is the names of structs and then of a member, joined by dots.
static const struct detail *find_field(const struct catalog *catalog, const struct detail *details,
                                       size_t size, struct text path) {
    details_each (detail, details, size) {
        const struct field *field = &catalog->fields.at[detail->field];
        struct text name = catalog_text(catalog, field->name);
        if (field->type != TYPE_STRUCT && field->type != TYPE_ARRAY && text_equal(name, path))
            return detail;
        if (field->type != TYPE_STRUCT || !text_starts_with(path, name.at) ||
            path.at[name.size] != '.')
            continue;
        const struct detail *inner = find_field(catalog, (const struct detail *)detail->data,
                                                detail->size, text_skip(path, name.size + 1));
        if (inner)
            return inner;
    }
    return NULL;
}

static bool suits(enum attribute attribute, enum value_type type) {
    bool takes_text = attribute == ATTR_THREAD_NAME || attribute == ATTR_PROCESS_NAME ||
                      attribute == ATTR_MESSAGE || attribute == ATTR_HANDLER ||
                      (attribute >= ATTR_NAME && attribute <= ATTR_TRACK);
    return takes_text || (type >= TYPE_INT && type <= TYPE_BOOL) ||
           (type == TYPE_REAL && attribute == ATTR_VALUE);
}

static uint32_t usual_field(const struct catalog *catalog, const struct detail *detail) {
    return catalog->fields.at[detail->field].usual ?: detail->field;
}

static bool bind_template(struct draft *d, const value_template *parts, enum attribute attribute,
                          binding *bound) {
    struct catalog *catalog = d->planner->catalog;
    vec_each (part, parts) {
        const struct detail *found = part->kind == PART_FIELD
                                         ? find_field(catalog, d->event->details,
                                                      d->event->details_size, text_of(part->text))
                                         : NULL;
        uint32_t field = found ? usual_field(catalog, found) : 0;
        if (part->kind == PART_FIELD &&
            !(found && suits(attribute, catalog->fields.at[field].type))) {
            bound->count = 0;
            return false;
        }
        struct text text = part->kind == PART_STEM ? d->stem : text_of(part->text);
        *vec_add(bound) = found ? (struct bound_part){field}
                                : (struct bound_part){0, catalog_intern(catalog, text)};
        if (found) {
            *vec_add(&d->plan->fields) = (struct bound_field){
                field, (const char *)found - (const char *)d->event->details, d->is_guessing};
            d->plan->walks_inside |= strchr(part->text, '.') != NULL;
        }
    }
    return true;
}

// What a begin has, its end often lacks, and the other way round.
static bool is_expected(const struct plan *plan, const struct rule *rule,
                        enum attribute attribute) {
    bool is_result = attribute == ATTR_RESULT || attribute == ATTR_ERRNO;
    if (rule->kind != RULE_SPAN)
        return rule->kind != RULE_CONTEXT;
    return attribute == ATTR_KEY || attribute == ATTR_TRACK || attribute == ATTR_HANDLER ||
           attribute == ATTR_FRAME || is_result == plan->is_end;
}

static struct rule_use *use_of(struct planner *p, const struct rule *rule) {
    return vec_slot(&p->uses, (size_t)(rule - p->rules->rules.at));
}

static void bind(struct draft *d, const struct rule *rule, enum attribute attribute,
                 binding *bound) {
    d->is_guessing = !rule->place && (rule->kind == RULE_CONTEXT || attribute == ATTR_DEFAULT_TID);
    vec_each (choice, &rule->choices[attribute]) {
        if (bound->count || bind_template(d, choice, attribute, bound)) {
            use_of(d->planner, rule)->bound |= 1u << attribute;
            return;
        }
    }
    if (rule->place && rule->choices[attribute].count && is_expected(d->plan, rule, attribute))
        diagnostics_report(&d->planner->catalog->diagnostics, &MISSING_FIELDS,
                           "%s: %s has no field that fits `%s`", rule->place, d->name.at,
                           ATTRIBUTE_NAMES[attribute]);
}

// Choosing rules.

// With no stem on one side, any end of the rule closes any begin.
static bool pairs_by_stem(const struct rule *rule) {
    return strchr(*rule->names.at, '*') && strchr(*rule->end_names.at, '*');
}

static uint32_t pairing_stem(struct planner *p, const struct rule *rule, struct text stem) {
    return pairs_by_stem(rule) ? catalog_intern(p->catalog, stem) : 0;
}

static void prescan_class(struct planner *p, struct text name) {
    vec_each (rule, &p->rules->rules) {
        struct text stem;
        bool is_end = rule->kind == RULE_SPAN && patterns_match(&rule->end_names, name, &stem);
        if (!is_end && !(rule->kind == RULE_SPAN && patterns_match(&rule->names, name, &stem)))
            continue;
        uint32_t key = pairing_stem(p, rule, stem);
        map_put(&p->stems, (uintptr_t)rule, key,
                map_get(&p->stems, (uintptr_t)rule, key) | (is_end ? HAS_END : HAS_BEGIN));
    }
}

// A lone `engine_start` is no span, so both halves of a pair must be among the classes.
static bool has_partner(struct planner *p, const struct rule *rule, struct text stem) {
    for (; p->prescanned_classes < p->catalog->classes.count; p->prescanned_classes++)
        if (p->catalog->classes.at[p->prescanned_classes].source &&
            !class_describes_itself(&p->catalog->classes.at[p->prescanned_classes]))
            prescan_class(
                p, catalog_text(p->catalog, p->catalog->classes.at[p->prescanned_classes].name));
    return map_get(&p->stems, (uintptr_t)rule, pairing_stem(p, rule, stem)) ==
           (HAS_BEGIN | HAS_END);
}

static bool has_own_registry(const struct draft *d) {
    const struct catalog *catalog = d->planner->catalog;
    return catalog->sources.at[catalog->classes.at[d->event->class].source].registry;
}

// A source that has its own thread registry tells of a class only at its first event, so there the
// user's word is taken for it.
static bool can_pair(struct draft *d, const struct rule *rule) {
    return (rule->place && has_own_registry(d)) || has_partner(d->planner, rule, d->stem);
}

static void add_counter(struct draft *d, const struct rule *rule) {
    struct counter_plan counter = {0};
    bind(d, rule, ATTR_VALUE, &counter.value);
    bind(d, rule, ATTR_NAME, &counter.name);
    if (counter.name.count == 0) {
        SCOPED(free_string)
        char *name = format_string("%s %s", d->name.at, rule->choices[ATTR_VALUE].at->at->text);
        *vec_add(&counter.name) =
            (struct bound_part){0, catalog_intern(d->planner->catalog, text_of(name))};
    }
    *vec_add(&d->plan->counters) = counter;
}

static void adopt(struct draft *d, const struct rule *rule, bool is_end) {
    struct plan *plan = d->plan;
    bool has_subject = rule->kind == RULE_SWITCH || rule_names_thread(rule->kind);
    plan->kind = rule->kind;
    plan->rule = rule;
    plan->is_end = is_end;
    plan->stem = rule->kind == RULE_SPAN ? pairing_stem(d->planner, rule, d->stem) : 0;
    for (enum attribute a = 0; a < ATTRIBUTES; a++) {
        binding *bound =
            has_subject && a < COUNT_OF(plan->subject) ? &plan->subject[a] : &plan->own[a];
        if (rule->choices[a].count)
            bound->count = 0;
        if (a != ATTR_DEFAULT_TID || !plan->own[ATTR_TID].count)
            bind(d, rule, a, bound);
    }
    if (plan->own[ATTR_NAME].count == 0 && rule->kind == RULE_SPAN && d->stem.size)
        *vec_add(&plan->own[ATTR_NAME]) =
            (struct bound_part){0, catalog_intern(d->planner->catalog, d->stem)};
}

static bool try_rule(struct draft *d, const struct rule *rule) {
    bool is_end = patterns_match(&rule->end_names, d->name, &d->stem);
    if (!is_end && !patterns_match(&rule->names, d->name, &d->stem))
        return false;
    if (rule->kind == RULE_COUNTER) {
        add_counter(d, rule);
    } else if (rule->kind == RULE_CONTEXT) {
        if (!rule->place && has_own_registry(d)) // its reader knows better than a field's name
            return false;
        for (enum attribute a = 0; a < CONTEXT_ATTRIBUTES; a++)
            bind(d, rule, a, &d->plan->own[a]);
    } else if (d->plan->rule || (rule->kind == RULE_SPAN && !can_pair(d, rule))) {
        return false;
    } else {
        adopt(d, rule, is_end);
    }
    return true;
}

static bool is_constant(const binding *bound) {
    vec_each (part, bound)
        if (part->field)
            return false;
    return true;
}

// Whether only numbers, which are always there and of one size, come before the offset.
static bool is_fixed(const struct catalog *catalog, const struct event *event, uint32_t offset) {
    const struct detail *target = event->details + offset / sizeof *target;
    for (const struct detail *detail = event->details; detail <= target;) {
        const struct field *field = &catalog->fields.at[detail->field];
        bool is_word = field->type >= TYPE_INT && field->type <= TYPE_REAL;
        if (field->braces || field->usual ||
            (detail < target && !is_word && field->type != TYPE_STRUCT))
            return false;
        detail = field->type == TYPE_STRUCT ? detail + 1 : detail_next(detail);
    }
    return true;
}

static bool is_only_counters(const struct catalog *catalog, const struct plan *plan,
                             const struct event *event) {
    event_each_arg (arg, event) {
        bool is_used = catalog->fields.at[arg->field].scope >= SCOPE_HOLDER;
        vec_each (bound, &plan->fields)
            is_used |= !bound->is_guess && bound->field == usual_field(catalog, arg);
        if (!is_used)
            return false;
    }
    return plan->counters.count && plan->counters.at->value.count;
}

static bool has_only_plain_args(const struct catalog *catalog, const struct event *event) {
    event_each_detail (detail, event)
        if (detail->field < FIRST_ARG_FIELD ||
            is_encoded_arg_name(catalog_text(catalog, catalog->fields.at[detail->field].name)))
            return false;
    return true;
}

static NOINLINE struct plan *make_plan(struct planner *p, const struct event *event) {
    struct draft d = {p, NEW(struct plan), event,
                      catalog_text(p->catalog, p->catalog->classes.at[event->class].name)};
    d.plan->describes_itself = class_describes_itself(&p->catalog->classes.at[event->class]);
    vec_each (rule, &p->rules->rules) {
        bool fits = (rule->place || !d.plan->describes_itself) && try_rule(&d, rule);
        use_of(p, rule)->has_matched |= fits;
    }
    if (is_constant(&d.plan->own[ATTR_NAME]) && is_constant(&d.plan->own[ATTR_CATEGORY]))
        d.plan->class = planner_class(p, d.plan, event);
    const binding *own = d.plan->own;
    d.plan->lacks_thread = d.plan->kind == RULE_SPAN && !d.plan->is_end && !own[ATTR_TID].count &&
                           !own[ATTR_DEFAULT_TID].count && !own[ATTR_KEY].count &&
                           !own[ATTR_TRACK].count && !own[ATTR_HANDLER].count;
    d.plan->is_only_counters = is_only_counters(p->catalog, d.plan, event);
    d.plan->drops_args =
        p->skip_args && !d.plan->describes_itself && has_only_plain_args(p->catalog, event);
    d.plan->has_fixed_offsets = true;
    vec_each (bound, &d.plan->fields)
        d.plan->has_fixed_offsets &= is_fixed(p->catalog, event, bound->offset);
    return d.plan;
}

// Applying a plan.

// A value of another type than is usual at its place counts only if it is a number too.
static void find_values(struct planner *p, const struct detail *details, size_t size,
                        bool walks_inside) {
    details_each (detail, details, size) {
        const struct field *field = &p->catalog->fields.at[detail->field];
        p->values.at[detail->field] = detail;
        if (unlikely(field->usual) && field->type >= TYPE_INT && field->type <= TYPE_REAL)
            p->values.at[field->usual] = detail;
        if (walks_inside && field->type == TYPE_STRUCT)
            find_values(p, (const struct detail *)detail->data, detail->size, true);
    }
}

const struct plan *planner_take(struct planner *p, const struct event *event) {
    struct plan **known = vec_slot(&p->plans, event->class);
    if (unlikely(!*known)) {
        *known = make_plan(p, event);
        (void)vec_slot(&p->values, p->catalog->fields.count);
    }
    const struct plan *plan = *known;
    vec_each (bound, &plan->fields)
        p->values.at[bound->field] =
            plan->has_fixed_offsets ? event->details + bound->offset / sizeof(struct detail) : NULL;
    if (!plan->has_fixed_offsets)
        find_values(p, event->details, event->details_size, plan->walks_inside);
    return plan;
}

struct text planner_text(struct planner *p, const binding *bound) {
    const struct detail *only =
        bound->count == 1 && bound->at->field ? planner_value(p, bound) : NULL;
    if (only && p->catalog->fields.at[only->field].type == TYPE_STRING)
        return detail_text(only);
    p->text.count = 0;
    vec_each (part, bound) {
        if (!part->field)
            buffer_add_text(&p->text, catalog_text(p->catalog, part->text));
        else if (p->values.at[part->field])
            value_format(&p->text, p->catalog, p->values.at[part->field]);
    }
    return buffer_text(&p->text);
}

uint32_t planner_class(struct planner *p, const struct plan *plan, const struct event *event) {
    if (plan->class)
        return plan->class;
    struct event_class raw = p->catalog->classes.at[event->class], made = {raw.name, raw.category};
    if (plan->own[ATTR_NAME].count)
        made.name = catalog_intern(p->catalog, planner_text(p, &plan->own[ATTR_NAME]));
    if (plan->own[ATTR_CATEGORY].count)
        made.category = catalog_intern(p->catalog, planner_text(p, &plan->own[ATTR_CATEGORY]));
    return catalog_class(p->catalog, made);
}

static void note_unknown_names(struct planner *p, const struct rule *rule,
                               const name_patterns *patterns) {
    vec_each (pattern, patterns) {
        bool is_known = false;
        vec_each (class, &p->catalog->classes)
            is_known |= class->source &&
                        patterns_match(&(name_patterns){pattern, 1},
                                       catalog_text(p->catalog, class->name), &(struct text){0});
        if (!is_known)
            diagnostics_report(&p->catalog->diagnostics, &IDLE_RULES,
                               "%s: the metadata has no event %s", rule->place, *pattern);
    }
}

static void note_what_is_idle(struct planner *p, const struct rule *rule) {
    struct rule_use use = *use_of(p, rule);
    if (!use.has_matched)
        return diagnostics_report(&p->catalog->diagnostics, &IDLE_RULES,
                                  "%s: the rule fits no event of the trace", rule->place);
    note_unknown_names(p, rule, &rule->names);
    note_unknown_names(p, rule, &rule->end_names);
    for (enum attribute a = 0; a < ATTRIBUTES && rule->kind == RULE_CONTEXT; a++)
        if (rule->choices[a].count && !(use.bound >> a & 1))
            diagnostics_report(&p->catalog->diagnostics, &MISSING_FIELDS,
                               "%s: no event has a field that fits `%s`", rule->place,
                               ATTRIBUTE_NAMES[a]);
}

void planner_finish(struct planner *p) {
    vec_each (rule, &p->rules->rules)
        if (rule->place)
            note_what_is_idle(p, rule);
}

static void free_plan(struct plan *plan) {
    for (enum attribute a = 0; a < ATTRIBUTES; a++)
        vec_deinit(&plan->own[a]);
    for (size_t i = 0; i < COUNT_OF(plan->subject); i++)
        vec_deinit(&plan->subject[i]);
    vec_each (counter, &plan->counters) {
        vec_deinit(&counter->name);
        vec_deinit(&counter->value);
    }
    vec_deinit(&plan->counters);
    vec_deinit(&plan->fields);
    free(plan);
}

void planner_deinit(struct planner *p) {
    vec_each (plan, &p->plans)
        if (*plan)
            free_plan(*plan);
    vec_deinit(&p->plans);
    vec_deinit(&p->uses);
    vec_deinit(&p->values);
    map_deinit(&p->stems);
    buffer_deinit(&p->text);
}
