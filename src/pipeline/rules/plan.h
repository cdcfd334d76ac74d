// plan.h: what the rules make of one class of raw events. It is worked out at the class's first
// event, so that each later one costs only a walk over its fields.
#pragma once

#include "pipeline/rules/bindings.h"
#include "pipeline/rules/loaded_code.h"
#include "pipeline/rules/misfits.h"

// What a rule does that leaves its event to others too: a counter, wakeup, wait or object.
struct effect {
    const struct rule *rule;
    bool is_end;
    uint32_t object_kind; // a string
    binding bound[ATTRIBUTES];
};

struct plan {
    bool is_end;
    bool describes_itself;  // so only the user's rules apply
    bool is_used_up;        // its effects take all of its payload, so no instant need keep the rest
    bool lacks_thread;      // it begins a span that only its thread could pair
    bool crosses_processes; // its key may be that of another process's span
    bool is_kernel;         // model/kernel_events.h
    bool is_deferred;       // kernel.h
    bool drops_args;        // nothing will look at them
    enum rule_kind kind;    // RULE_CONTEXT if no rule consumes the event
    // Equal for a begin and the ends that can close it.
    const struct rule *rule;
    uint32_t stem;
    binding own[ATTRIBUTES], subject[ATTR_CPU];
    binding pid_namespace; // in which its own thread has its numbers
    binding ip;            // where in its program it was recorded
    bool ip_is_call;       // a return address, as it is for all but a function's entry and exit
    enum code_news news;
    VEC(struct effect) effects;
    struct bound_fields fields;
    uint32_t class;     // of what the event becomes, if that is the same for all
    uint32_t row_class; // of a kernel event's row
};

static inline bool rule_names_thread(enum rule_kind kind) {
    return kind == RULE_THREAD || kind == RULE_NEW_THREAD;
}

static inline enum event_kind plan_span_kind(const struct plan *plan) {
    return plan->kind != RULE_SPAN ? EVENT_INSTANT : plan->is_end ? EVENT_END : EVENT_BEGIN;
}

// Zeroed but for its first four members and the catalog of its values, it is ready.
struct planner {
    struct catalog *catalog;
    const struct rule_set *rules;
    bool skip_args;
    bool wants_all_ips;       // and not only those that tell something new of what an event becomes
    struct values values;     // of the event in hand
    VEC(struct plan *) plans; // by class
    VEC(struct rule_use) uses; // by rule
    struct map stems; // by rule and stem: whether a class begins them, and whether one ends them
    struct map deferred_stems; // the same, for the deferred classes that have had events
    size_t prescanned_classes;
};

// Also finds the event's values.
const struct plan *planner_take(struct planner *planner, const struct event *event);
// For the plan of a deferred span: whether the trace has had both its begin and its end so far. If
// it `may_go_on`, a rule that names its events is taken at its word.
bool planner_has_pair(const struct planner *planner, const struct plan *plan, bool may_go_on);
// Notes what the user's rules did not fit.
void planner_finish(struct planner *planner);
void planner_mark(const struct planner *planner, struct marks *marks);
void planner_deinit(struct planner *planner);

// The name and category of what the event becomes.
uint32_t planner_class(struct planner *planner, const struct plan *plan, const struct event *event);
