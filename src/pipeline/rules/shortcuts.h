// shortcuts.h: the commonest case of the rules, in a tight loop.
//
// That is a begin, an end or an instant that names no thread, or the same as its stream's last
// event, and has all that its plan reads at fixed offsets. It becomes what rules.c would make of
// it.
#pragma once

#include "pipeline/rules/owners.h"
#include "pipeline/rules/pairs.h"

// Zeroed but for its first three members, it is ready.
struct shortcuts {
    struct owners *owners;
    struct pairs *pairs;
    bool skip_names;

    // The rest is private.
    VEC(struct shortcut) by_class;
    VEC(uint32_t) classes_by_name; // the last that each string named
};

// Tells it the plan of a class of raw events.
void shortcuts_learn(struct shortcuts *shortcuts, uint32_t class, const struct plan *plan);
bool shortcuts_has(const struct shortcuts *shortcuts, uint32_t class);
// Adds what becomes of the events up to the first that has no shortcut, and gives their number.
size_t shortcuts_apply(struct shortcuts *shortcuts, const struct event *events, size_t count,
                       struct batch *out);
void shortcuts_forget(struct shortcuts *shortcuts);
void shortcuts_deinit(struct shortcuts *shortcuts);
