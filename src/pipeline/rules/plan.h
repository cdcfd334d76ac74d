// plan.h: what the rules make of one class of raw events. It is worked out at the class's first
// event, so that each later one costs only a walk over its fields.
#pragma once

#include "base/buffer.h"
#include "model/catalog.h"
#include "model/event.h"
#include "pipeline/rules/rule_set.h"

// A template whose fields are known. One that has no parts is not given.
typedef VEC(struct bound_part { uint32_t field, text; }) binding;

struct counter_plan {
    binding name, value;
};

struct plan {
    bool is_end, walks_inside;
    bool describes_itself; // so only the user's rules apply
    bool is_only_counters; // they take all of its payload, so no instant need keep the rest
    bool lacks_thread;     // it begins a span that only its thread could pair
    bool drops_args;       // nothing will look at them
    enum rule_kind kind;   // RULE_CONTEXT if no rule consumes the event
    // Equal for a begin and the ends that can close it.
    const struct rule *rule;
    uint32_t stem;
    binding own[ATTRIBUTES], subject[ATTR_CPU];
    VEC(struct counter_plan) counters;
    VEC(struct bound_field {
        uint32_t field, offset;
        bool is_guess; // a built-in rule takes it for the CPU or the thread
    })
    fields;                 // all that are bound
    bool has_fixed_offsets; // in every event of the class; otherwise they are looked for
    uint32_t class;         // of what the event becomes, if that is the same for all
};

static inline bool rule_names_thread(enum rule_kind kind) {
    return kind == RULE_THREAD || kind == RULE_NEW_THREAD;
}

static inline enum event_kind plan_span_kind(const struct plan *plan) {
    return plan->kind != RULE_SPAN ? EVENT_INSTANT : plan->is_end ? EVENT_END : EVENT_BEGIN;
}

// Zeroed but for its first three members, it is ready.
struct planner {
    struct catalog *catalog;
    const struct rule_set *rules;
    bool skip_args;
    VEC(struct plan *) plans; // by class
    VEC(struct rule_use {
        bool has_matched;
        unsigned bound;
    })
    uses;             // by rule; a bit for each attribute
    struct map stems; // by rule and stem: whether a class begins them, and whether one ends them
    size_t prescanned_classes;
    VEC(const struct detail *) values; // by field, of the event in hand
    struct buffer text;
};

// Also finds the event's values, for the functions below.
const struct plan *planner_take(struct planner *planner, const struct event *event);
// Notes each of the user's rules that fitted no event, and each such name and field.
void planner_finish(struct planner *planner);
void planner_deinit(struct planner *planner);

// NULL if the event lacks it.
static inline const struct detail *planner_value(const struct planner *planner,
                                                 const binding *bound) {
    return bound->count ? planner->values.at[bound->at->field] : NULL;
}

static inline bool planner_integer(const struct planner *planner, const binding *bound,
                                   int64_t *number) {
    const struct detail *value = planner_value(planner, bound);
    if (value)
        *number = value->data->integer;
    return value;
}

// It lasts until the next call.
struct text planner_text(struct planner *planner, const binding *bound);
// The name and category of what the event becomes.
uint32_t planner_class(struct planner *planner, const struct plan *plan, const struct event *event);
