// rule_set.h: rules that say what raw events mean, as they are written in YAML (docs/ctf.md).
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "model/event.h"

enum rule_kind {
    RULE_CONTEXT, // only gives attributes to the events that it matches
    RULE_SPAN,
    RULE_INSTANT,
    RULE_COUNTER,
    RULE_LOG,
    RULE_MARKER, // text that may be one of atrace's markers
    RULE_FLOW,
    RULE_SWITCH,
    RULE_THREAD,
    RULE_NEW_THREAD,
    RULE_WAKEUP,
    RULE_WAIT,
    RULE_OBJECT,
    RULE_KINDS,
};

enum attribute {
    // Of the event itself; but in a rule about a thread, the first four are of that subject.
    ATTR_TID,
    ATTR_PID,
    ATTR_THREAD_NAME,
    ATTR_PROCESS_NAME,
    ATTR_CPU,
    ATTR_TIME,
    CONTEXT_ATTRIBUTES,

    ATTR_NAME = CONTEXT_ATTRIBUTES,
    ATTR_CATEGORY,
    ATTR_KEY,
    ATTR_TRACK,
    ATTR_RESULT,
    ATTR_ERRNO,
    ATTR_VALUE,
    ATTR_MESSAGE,
    ATTR_PRIORITY,
    ATTR_STATE,
    ATTR_STEP,
    ATTR_ID,
    ATTR_PARENT,
    ATTR_ROOT,
    ATTR_PREV_TID,
    ATTR_DEFAULT_TID,
    ATTR_FRAME,
    ATTR_HANDLER,
    ATTR_IN_INTERRUPT,
    ATTR_FLAGS,
    ATTR_IO_WAIT,
    ATTR_FUNCTION,
    ATTR_LEVEL,
    ATTR_FILE,
    ATTR_LINE,
    // These are no templates, and `struct rule` has their values.
    ATTR_KIND,
    ATTR_STATES,
    ATTR_COMPLETION,
    ATTR_ACROSS_PROCESSES,
    ATTRIBUTES,
};

// A template is text in which $field, ${field} and $* stand for an event's values, and
// ${kind[field]} for the name of an object.
struct template_part {
    enum { PART_TEXT, PART_FIELD, PART_STEM } kind;
    char *text;
    char *object_kind; // or NULL
};

typedef VEC(struct template_part) value_template;
typedef VEC(char *) name_patterns; // each has at most one *, and what that matches is the stem

struct rule {
    enum rule_kind kind;
    name_patterns names, end_names;
    VEC(value_template) choices[ATTRIBUTES]; // the first whose fields the event has is used
    char *object_kind;
    enum thread_state state; // of a wait
    VEC(struct state_name {
        char *text;
        bool is_number;
        uint64_t number;
        enum thread_state state;
    })
    states;                 // of a switch, in the user's terms
    bool is_completion;     // of a wakeup
    bool crosses_processes; // its key does
    char *place;            // "file:line", if it is a user's rule
};

// The first rule that fits an event decides. A zeroed set is empty.
struct rule_set {
    VEC(struct rule) rules;
    bool has_builtin;
};

bool rule_set_add_file(struct rule_set *set, const char *path, struct error *err);
bool rule_set_add_builtin(struct rule_set *set, struct error *err);
void rule_set_deinit(struct rule_set *set);

// A kind that the rule takes names from, and that no rule gives names to; or NULL.
const char *rule_unknown_object_kind(const struct rule_set *set, const struct rule *rule);
bool patterns_match(const name_patterns *patterns, struct text name, struct text *stem);
// By a word such as `warning`, `ERR` or `DEBUG_LINE`; or LEVEL_NONE.
enum log_level level_named(struct text word);
extern const char *const ATTRIBUTE_NAMES[ATTRIBUTES];
