#include "pipeline/rules/plan.h"

#include "model/kernel_events.h"
#include "model/names.h"

enum { HAS_BEGIN = 1, HAS_END = 2 };

// Binding.

struct draft {
    struct planner *planner;
    struct plan *plan;
    struct binder binder;
    struct text name;
    bool is_end; // by the rule in hand
};

// What a begin has, its end often lacks, and the other way round.
static bool is_expected(const struct rule *rule, bool is_end, enum attribute attribute) {
    bool is_result = attribute == ATTR_RESULT || attribute == ATTR_ERRNO;
    if (rule->kind != RULE_SPAN)
        return rule->kind != RULE_CONTEXT && (!is_end || attribute == ATTR_ID);
    return attribute == ATTR_KEY || attribute == ATTR_TRACK || attribute == ATTR_HANDLER ||
           attribute == ATTR_FRAME || is_result == is_end;
}

static struct rule_use *use_of(struct planner *p, const struct rule *rule) {
    return vec_slot(&p->uses, (size_t)(rule - p->rules->rules.at));
}

static void bind(struct draft *d, const struct rule *rule, enum attribute attribute,
                 binding *bound) {
    d->binder.is_guessing =
        !rule->place && (rule->kind == RULE_CONTEXT || attribute == ATTR_DEFAULT_TID);
    // In the user's terms, a state may be a text.
    enum attribute like = attribute == ATTR_STATE && rule->states.count ? ATTR_NAME : attribute;
    vec_each (choice, &rule->choices[attribute]) {
        if (bound->count || bind_template(&d->binder, choice, like, bound)) {
            use_of(d->planner, rule)->bound |= UINT64_C(1) << attribute;
            return;
        }
    }
    if (rule->place && rule->choices[attribute].count && is_expected(rule, d->is_end, attribute))
        note_missing_field(d->planner->catalog, rule, d->name, attribute);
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

static const struct source *source_of(const struct draft *d) {
    const struct catalog *catalog = d->planner->catalog;
    return &catalog->sources.at[catalog->classes.at[d->binder.event->class].source];
}

static bool has_own_registry(const struct draft *d) {
    return source_of(d)->registry;
}

// A source that has its own thread registry tells of a class only at its first event, so there the
// user's word is taken for it.
static bool can_pair(struct draft *d, const struct rule *rule) {
    return d->plan->is_deferred || (rule->place && has_own_registry(d)) ||
           has_partner(d->planner, rule, d->binder.stem);
}

bool planner_has_pair(const struct planner *p, const struct plan *plan, bool may_go_on) {
    const struct rule *rule = plan->rule;
    return rule->place || (may_go_on && **rule->names.at != '*') ||
           map_get(&p->deferred_stems, (uintptr_t)rule, plan->stem) == (HAS_BEGIN | HAS_END);
}

static bool has_value_for(struct draft *d, const struct rule *rule, enum attribute attribute) {
    size_t fields = d->plan->fields.all.count;
    binding bound = {0};
    bind(d, rule, attribute, &bound);
    bool has_value = bound.count;
    vec_deinit(&bound);
    d->plan->fields.all.count = fields;
    return has_value;
}

// The kernel and other tracers have events of one name with different fields.
static bool suits_origin(struct draft *d, const struct rule *rule) {
    if (rule->place)
        return true;
    if (rule->kind == RULE_MARKER)
        return d->plan->is_kernel && has_value_for(d, rule, ATTR_MESSAGE);
    if (!d->plan->is_kernel || (rule->kind != RULE_SWITCH && !rule_names_thread(rule->kind)))
        return true;
    return (rule->kind == RULE_SWITCH || !source_of(d)->knows_threads) &&
           has_value_for(d, rule, ATTR_TID);
}

// An event may have many counters, an object of each kind, one wakeup and one wait.
static bool has_effect_like(const struct draft *d, const struct rule *rule) {
    vec_each (effect, &d->plan->effects)
        if (effect->rule->kind == rule->kind && rule->kind != RULE_COUNTER &&
            effect->is_end == d->is_end &&
            (!rule->object_kind || strcmp(effect->rule->object_kind, rule->object_kind) == 0))
            return true;
    return false;
}

// A built-in rule may meet another program's event of the same name.
static bool is_workable(const struct effect *effect) {
    const struct rule *rule = effect->rule;
    if (rule->kind == RULE_COUNTER)
        return effect->bound[ATTR_VALUE].count;
    if (rule->kind == RULE_OBJECT)
        return effect->bound[ATTR_ID].count && (effect->is_end || effect->bound[ATTR_NAME].count);
    return effect->is_end || effect->bound[ATTR_TID].count || !rule->choices[ATTR_TID].count;
}

static void free_bindings(binding *bindings, size_t count) {
    for (size_t i = 0; i < count; i++)
        vec_deinit(&bindings[i]);
}

static void add_effect(struct draft *d, const struct rule *rule) {
    struct catalog *catalog = d->planner->catalog;
    struct effect effect = {rule, d->is_end};
    size_t fields = d->plan->fields.all.count;
    for (enum attribute a = 0; a < ATTRIBUTES; a++)
        bind(d, rule, a, &effect.bound[a]);
    if (!is_workable(&effect)) {
        d->plan->fields.all.count = fields;
        return free_bindings(effect.bound, ATTRIBUTES);
    }
    if (rule->kind == RULE_COUNTER && effect.bound[ATTR_NAME].count == 0) {
        SCOPED(free_string)
        char *name = format_string("%s %s", d->name.at, rule->choices[ATTR_VALUE].at->at->text);
        bind_text(catalog, text_of(name), &effect.bound[ATTR_NAME]);
    }
    if (rule->kind == RULE_OBJECT)
        effect.object_kind = catalog_intern(catalog, text_of(rule->object_kind));
    d->plan->is_used_up |= rule->kind != RULE_OBJECT && !d->is_end;
    *vec_add(&d->plan->effects) = effect;
}

// Text and Perfetto do not tell an event's system, so no container's spans have it in their names.
static struct text without_system(struct text stem) {
    const char *colon = stem.size ? memchr(stem.at, ':', stem.size) : NULL;
    return colon ? text_skip(stem, colon + 1 - stem.at) : stem;
}

static void adopt(struct draft *d, const struct rule *rule) {
    struct plan *plan = d->plan;
    bool has_subject = rule->kind == RULE_SWITCH || rule_names_thread(rule->kind);
    plan->kind = rule->kind;
    plan->rule = rule;
    plan->is_end = d->is_end;
    plan->stem = rule->kind == RULE_SPAN ? pairing_stem(d->planner, rule, d->binder.stem) : 0;
    if (plan->is_kernel && !rule->place)
        d->binder.stem = without_system(d->binder.stem);
    for (enum attribute a = 0; a < ATTRIBUTES; a++) {
        binding *bound =
            has_subject && a < COUNT_OF(plan->subject) ? &plan->subject[a] : &plan->own[a];
        if (rule->choices[a].count)
            bound->count = 0;
        if (a != ATTR_DEFAULT_TID || !plan->own[ATTR_TID].count)
            bind(d, rule, a, bound);
    }
    if (plan->own[ATTR_NAME].count == 0 && rule->kind == RULE_SPAN && d->binder.stem.size)
        bind_text(d->planner->catalog, d->binder.stem, &plan->own[ATTR_NAME]);
}

static bool is_effect(enum rule_kind kind) {
    return kind == RULE_COUNTER || kind == RULE_WAKEUP || kind == RULE_WAIT || kind == RULE_OBJECT;
}

static bool try_rule(struct draft *d, const struct rule *rule) {
    d->is_end = patterns_match(&rule->end_names, d->name, &d->binder.stem);
    if (!d->is_end && !patterns_match(&rule->names, d->name, &d->binder.stem))
        return false;
    if (is_effect(rule->kind)) {
        if (has_effect_like(d, rule))
            return false;
        add_effect(d, rule);
    } else if (rule->kind == RULE_CONTEXT) {
        if (!rule->place && has_own_registry(d)) // its reader knows better than a field's name
            return false;
        for (enum attribute a = 0; a < CONTEXT_ATTRIBUTES; a++)
            bind(d, rule, a, &d->plan->own[a]);
    } else if (d->plan->rule || !suits_origin(d, rule) ||
               (rule->kind == RULE_SPAN && !can_pair(d, rule))) {
        return false;
    } else {
        adopt(d, rule);
    }
    return true;
}

static bool has_only_plain_args(const struct catalog *catalog, const struct event *event) {
    event_each_detail (detail, event)
        if (detail->field < FIRST_ARG_FIELD ||
            is_encoded_arg_name(catalog_text(catalog, catalog->fields.at[detail->field].name)))
            return false;
    return true;
}

// LTTng's `tid` is the kernel's number in any namespace.
static void bind_pid_namespace(struct draft *d) {
    const struct catalog *catalog = d->planner->catalog;
    const binding *tid = &d->plan->own[ATTR_TID];
    struct template_part field = {PART_FIELD, (char[]){"context.pid_ns"}};
    if (tid->count &&
        text_is(catalog_text(catalog, catalog->fields.at[tid->at->field].name), "vtid"))
        bind_template(&d->binder, &(value_template){&field, 1}, ATTR_PID, &d->plan->pid_namespace);
}

static void bind_ip(struct draft *d) {
    struct plan *plan = d->plan;
    struct template_part field = {PART_FIELD, (char[]){"context.ip"}};
    plan->news = code_news_of(d->name);
    plan->ip_is_call = !text_starts_with(d->name, "lttng_ust_cyg_profile");
    if (text_is(catalog_text(d->planner->catalog, source_of(d)->tracer), "lttng-ust") &&
        (d->planner->wants_all_ips || (plan->ip_is_call && !plan->news)))
        bind_template(&d->binder, &(value_template){&field, 1}, ATTR_FUNCTION, &plan->ip);
}

// The kernel goes on with a request in whichever process it has interrupted, or in a thread of its
// own. But what a system call or a program's own event names belongs to that program.
static bool is_kernels_work(const struct draft *d, const struct event *event) {
    static const char *const OF_PROGRAMS[] = {"syscall",  "raw_syscalls:", "compat_sys",
                                              "sys_",     "exit_syscall",  "user_events",
                                              "uprobes:", "probe_",        "sdt_"};
    const struct catalog *catalog = d->planner->catalog;
    const struct event_class *class = &catalog->classes.at[event->class];
    const struct source *source = &catalog->sources.at[class->source];
    for (size_t i = 0; i < COUNT_OF(OF_PROGRAMS); i++)
        if (text_starts_with(catalog_text(catalog, class->name), OF_PROGRAMS[i]))
            return false;
    struct text tracer = catalog_text(catalog, source->tracer);
    return !d->plan->describes_itself &&
           (source->registry || text_is(tracer, "perf") || text_is(tracer, "lttng-modules"));
}

static bool reads_only_scheduling(const struct plan *plan) {
    vec_each (effect, &plan->effects)
        if (effect->rule->place ||
            (effect->rule->kind != RULE_WAKEUP && effect->rule->kind != RULE_WAIT))
            return false;
    for (enum attribute a = 0; a < CONTEXT_ATTRIBUTES; a++)
        if (plan->own[a].count)
            return false;
    return !plan->rule || plan->kind == RULE_SWITCH;
}

static void finish_kernel_plan(struct planner *p, struct plan *plan, uint32_t class) {
    struct text name = kernel_event_name(p->catalog, class);
    plan->row_class =
        catalog_class(p->catalog, (struct event_class){catalog_intern(p->catalog, name)});
    if (plan->is_deferred && plan->kind == RULE_SPAN)
        map_put(&p->deferred_stems, (uintptr_t)plan->rule, plan->stem,
                map_get(&p->deferred_stems, (uintptr_t)plan->rule, plan->stem) |
                    (plan->is_end ? HAS_END : HAS_BEGIN));
    if (plan->drops_args)
        p->catalog->classes.at[class].field_demand = !plan->fields.all.count ? RAW_UNWANTED
                                                     : reads_only_scheduling(plan)
                                                         ? RAW_WANTED_UNLESS_MODELLED
                                                         : RAW_WANTED;
}

static NOINLINE struct plan *make_plan(struct planner *p, const struct event *event) {
    struct plan *plan = NEW(struct plan);
    struct draft d = {p,
                      plan,
                      {p->catalog, event, &plan->fields},
                      catalog_text(p->catalog, p->catalog->classes.at[event->class].name)};
    plan->describes_itself = class_describes_itself(&p->catalog->classes.at[event->class]);
    plan->is_kernel = p->catalog->classes.at[event->class].is_kernel;
    plan->is_deferred = plan->is_kernel && !source_of(&d)->has_kernel_instants;
    vec_each (rule, &p->rules->rules) {
        bool fits = (rule->place || !plan->describes_itself) && try_rule(&d, rule);
        use_of(p, rule)->has_matched |= fits;
    }
    bind_pid_namespace(&d);
    bind_ip(&d);
    if (binding_is_constant(&plan->own[ATTR_NAME]) &&
        binding_is_constant(&plan->own[ATTR_CATEGORY]))
        plan->class = planner_class(p, plan, event);
    const binding *own = plan->own;
    plan->lacks_thread = plan->kind == RULE_SPAN && !plan->is_end && !own[ATTR_TID].count &&
                         !own[ATTR_DEFAULT_TID].count && !own[ATTR_KEY].count &&
                         !own[ATTR_TRACK].count && !own[ATTR_HANDLER].count;
    plan->crosses_processes =
        own[ATTR_KEY].count && (plan->rule->crosses_processes || is_kernels_work(&d, event));
    plan->is_used_up &= bound_fields_cover(&plan->fields, p->catalog, event);
    plan->drops_args =
        p->skip_args && !plan->describes_itself && has_only_plain_args(p->catalog, event);
    if (plan->is_kernel)
        finish_kernel_plan(p, plan, event->class);
    return plan;
}

// Applying a plan.

const struct plan *planner_take(struct planner *p, const struct event *event) {
    struct plan **known = vec_slot(&p->plans, event->class);
    if (unlikely(!*known)) {
        (void)vec_slot(&p->values.by_field, p->catalog->fields.count);
        *known = make_plan(p, event);
    }
    values_find(&p->values, &(*known)->fields, event);
    return *known;
}

uint32_t planner_class(struct planner *p, const struct plan *plan, const struct event *event) {
    if (plan->class)
        return plan->class;
    struct event_class raw = p->catalog->classes.at[event->class], made = {raw.name, raw.category};
    if (plan->own[ATTR_NAME].count)
        made.name = value_string(&p->values, &plan->own[ATTR_NAME]);
    if (plan->own[ATTR_CATEGORY].count)
        made.category = value_string(&p->values, &plan->own[ATTR_CATEGORY]);
    return catalog_class(p->catalog, made);
}

void planner_finish(struct planner *p) {
    vec_each (rule, &p->rules->rules)
        if (rule->place)
            note_what_is_idle(p->catalog, p->rules, rule, *use_of(p, rule));
}

static void mark_bindings(const binding *bindings, size_t count, struct marks *marks) {
    for (size_t i = 0; i < count; i++)
        vec_each (part, &bindings[i])
            marks->strings[part->text] = marks->strings[part->object_kind] = true;
}

static void mark_plan(const struct plan *plan, struct marks *marks) {
    marks->strings[plan->stem] = true;
    mark_class(marks, plan->class);
    mark_class(marks, plan->row_class);
    vec_each (bound, &plan->fields.all)
        mark_field(marks, bound->field);
    mark_bindings(plan->own, COUNT_OF(plan->own), marks);
    mark_bindings(plan->subject, COUNT_OF(plan->subject), marks);
    vec_each (effect, &plan->effects) {
        marks->strings[effect->object_kind] = true;
        mark_bindings(effect->bound, COUNT_OF(effect->bound), marks);
    }
}

void planner_mark(const struct planner *p, struct marks *marks) {
    vec_each (plan, &p->plans)
        if (*plan)
            mark_plan(*plan, marks);
    map_each (stem, &p->stems)
        marks->strings[stem->b] = true;
    objects_mark(&p->values.objects, marks);
}

static void free_plan(struct plan *plan) {
    free_bindings(plan->own, COUNT_OF(plan->own));
    free_bindings(plan->subject, COUNT_OF(plan->subject));
    vec_deinit(&plan->pid_namespace);
    vec_deinit(&plan->ip);
    vec_each (effect, &plan->effects)
        free_bindings(effect->bound, COUNT_OF(effect->bound));
    vec_deinit(&plan->effects);
    vec_deinit(&plan->fields.all);
    free(plan);
}

void planner_deinit(struct planner *p) {
    vec_each (plan, &p->plans)
        if (*plan)
            free_plan(*plan);
    vec_deinit(&p->plans);
    vec_deinit(&p->uses);
    values_deinit(&p->values);
    map_deinit(&p->stems);
    map_deinit(&p->deferred_stems);
}
