#include "pipeline/rules/rule_set.h"

#include <ctype.h>

#include "base/text_file.h"
#include "base/yaml_tree.h"
#include "embedded/builtin.yaml.h"

enum { MAX_RULES = 1000, MAX_CHOICES = 100 };

const char *const ATTRIBUTE_NAMES[ATTRIBUTES] = {
    [ATTR_TID] = "tid",
    [ATTR_PID] = "pid",
    [ATTR_THREAD_NAME] = "thread_name",
    [ATTR_PROCESS_NAME] = "process_name",
    [ATTR_CPU] = "cpu",
    [ATTR_STEP] = "step",
    [ATTR_TIME] = "time",
    [ATTR_NAME] = "name",
    [ATTR_CATEGORY] = "category",
    [ATTR_KEY] = "key",
    [ATTR_TRACK] = "track",
    [ATTR_RESULT] = "result",
    [ATTR_ERRNO] = "errno",
    [ATTR_VALUE] = "value",
    [ATTR_MESSAGE] = "message",
    [ATTR_PRIORITY] = "priority",
    [ATTR_STATE] = "state",
    [ATTR_ID] = "id",
    [ATTR_PARENT] = "parent",
    [ATTR_ROOT] = "root",
    [ATTR_PREV_TID] = "prev_tid",
    [ATTR_DEFAULT_TID] = "default_tid",
    [ATTR_FRAME] = "frame",
    [ATTR_HANDLER] = "handler",
    [ATTR_IN_INTERRUPT] = "in_interrupt",
    [ATTR_FLAGS] = "flags",
    [ATTR_IO_WAIT] = "io_wait",
    [ATTR_FUNCTION] = "function",
    [ATTR_LEVEL] = "level",
    [ATTR_FILE] = "file",
    [ATTR_LINE] = "line",
    [ATTR_KIND] = "kind",
    [ATTR_STATES] = "states",
    [ATTR_COMPLETION] = "completion",
    [ATTR_ACROSS_PROCESSES] = "across_processes",
};

#define BIT(attribute) (UINT64_C(1) << ATTR_##attribute)
#define OF_THREAD (BIT(TID) | BIT(PID) | BIT(THREAD_NAME) | BIT(PROCESS_NAME))
#define OF_CONTEXT (OF_THREAD | BIT(CPU) | BIT(TIME))
#define OF_SPAN                                                                                    \
    (OF_CONTEXT | BIT(NAME) | BIT(CATEGORY) | BIT(KEY) | BIT(TRACK) | BIT(PARENT) | BIT(ROOT) |    \
     BIT(ACROSS_PROCESSES))
#define NUMBERS                                                                                    \
    (BIT(STEP) | BIT(TID) | BIT(PID) | BIT(CPU) | BIT(TIME) | BIT(RESULT) | BIT(ERRNO) |           \
     BIT(VALUE) | BIT(PRIORITY) | BIT(STATE) | BIT(ID) | BIT(PARENT) | BIT(ROOT) | BIT(PREV_TID) | \
     BIT(DEFAULT_TID) | BIT(FRAME) | BIT(IN_INTERRUPT) | BIT(FLAGS) | BIT(IO_WAIT) |               \
     BIT(FUNCTION) | BIT(LINE))

static const struct {
    const char *name;
    uint64_t takes, needs;
    bool takes_end;
} KINDS[RULE_KINDS] = {
    [RULE_CONTEXT] = {"events", OF_CONTEXT},
    [RULE_SPAN] = {"begin",
                   OF_SPAN | BIT(RESULT) | BIT(ERRNO) | BIT(ID) | BIT(DEFAULT_TID) | BIT(FRAME) |
                       BIT(HANDLER) | BIT(FUNCTION),
                   .takes_end = true},
    [RULE_INSTANT] = {"instant", OF_SPAN},
    [RULE_COUNTER] = {"counter", BIT(NAME) | BIT(VALUE) | BIT(CPU), BIT(VALUE)},
    [RULE_LOG] = {"log",
                  OF_CONTEXT | BIT(NAME) | BIT(CATEGORY) | BIT(MESSAGE) | BIT(LEVEL) | BIT(FILE) |
                      BIT(LINE),
                  BIT(MESSAGE)},
    [RULE_MARKER] = {"marker", BIT(MESSAGE), BIT(MESSAGE)},
    [RULE_FLOW] = {"flow", OF_CONTEXT | BIT(NAME) | BIT(CATEGORY) | BIT(ID) | BIT(STEP), BIT(ID)},
    [RULE_SWITCH] = {"switch",
                     OF_CONTEXT | BIT(PRIORITY) | BIT(STATE) | BIT(STATES) | BIT(PREV_TID)},
    [RULE_THREAD] = {"thread", OF_THREAD | BIT(PRIORITY), BIT(TID)},
    [RULE_NEW_THREAD] = {"new_thread", OF_THREAD | BIT(PRIORITY), BIT(TID)},
    [RULE_WAKEUP] = {"wakeup", OF_THREAD | BIT(IN_INTERRUPT) | BIT(FLAGS) | BIT(COMPLETION),
                     BIT(TID)},
    [RULE_WAIT] = {"wait", OF_THREAD | BIT(NAME) | BIT(STATE) | BIT(IO_WAIT), .takes_end = true},
    [RULE_OBJECT] = {"object", BIT(KIND) | BIT(ID) | BIT(NAME), BIT(KIND) | BIT(ID) | BIT(NAME),
                     true},
};

static const char *const STATE_WORDS[THREAD_STATES] = {
    [STATE_RUNNABLE] = "runnable", [STATE_PREEMPTED] = "preempted",
    [STATE_ASLEEP] = "blocked",    [STATE_UNINTERRUPTIBLE] = "uninterruptible",
    [STATE_STOPPED] = "suspended", [STATE_DEAD] = "dead",
};

// Besides weft's own, these are the words of syslog and of LTTng.
enum log_level level_named(struct text word) {
    static const struct {
        const char *start;
        enum log_level level;
    } WORDS[] = {
        {"debug", LEVEL_DEBUG},     {"info", LEVEL_INFO},   {"notice", LEVEL_INFO},
        {"warn", LEVEL_WARNING},    {"err", LEVEL_ERROR},   {"crit", LEVEL_FATAL},
        {"alert", LEVEL_FATAL},     {"emerg", LEVEL_FATAL}, {"fatal", LEVEL_FATAL},
        {"verbose", LEVEL_VERBOSE},
    };
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (word.size >= strlen(WORDS[i].start) &&
            strncasecmp(word.at, WORDS[i].start, strlen(WORDS[i].start)) == 0)
            return WORDS[i].level;
    return LEVEL_NONE;
}

#define fail_on(err, node, ...) yaml_fail(err, (node)->place, __VA_ARGS__)

static const char *text_in(struct error *err, const struct yaml_node *node) {
    if (!*node->text)
        fail_on(err, node, "expected a word or a text");
    return node->text;
}

// A value is one text or a list of them. Gives NULL after the last.
static const struct yaml_node *item_of(struct error *err, const struct yaml_node *node,
                                       size_t index) {
    if (node->kind != YAML_LIST)
        return index == 0 ? node : NULL;
    if (node->count == 0 || node->count > MAX_CHOICES)
        fail_on(err, node, "a list has 1 to %d items", MAX_CHOICES);
    return index < node->count && !err->failed ? node->entries[index].value : NULL;
}

static void take_patterns(struct error *err, const struct yaml_node *value,
                          name_patterns *patterns) {
    const struct yaml_node *item;
    for (size_t i = 0; (item = item_of(err, value, i)); i++) {
        const char *pattern = text_in(err, item);
        if (strchr(pattern, '*') != strrchr(pattern, '*'))
            fail_on(err, item, "an event's name may have only one *");
        *vec_add(patterns) = format_string("%s", pattern);
    }
}

static size_t field_name_size(const char *text) {
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_' ||
           (text[size] == '.' && size &&
            (isalpha((unsigned char)text[size + 1]) || text[size + 1] == '_')))
        size++;
    return size;
}

// Takes `kind[field]` apart. The result is empty if either is.
static struct text take_object_kind(struct template_part *part, struct text text) {
    const char *bracket = text.size ? memchr(text.at, '[', text.size) : NULL;
    if (!bracket)
        return text;
    size_t size = bracket - text.at;
    part->object_kind = format_string("%.*s", (int)size, text.at);
    return (struct text){bracket + 1, size && text_ends_with(text, "]") ? text.size - size - 2 : 0};
}

// Gives what follows the part, or NULL if it is malformed.
static const char *take_part(const char *at, value_template *parts) {
    struct template_part part = {PART_FIELD};
    struct text text = {at + 1, field_name_size(at + 1)};
    if (at[0] != '$' || at[1] == '$') {
        part.kind = PART_TEXT;
        text = at[0] == '$' ? (struct text){at + 1, 1} : (struct text){at, strcspn(at, "$")};
    } else if (at[1] == '*') {
        part.kind = PART_STEM;
        text.size = 1;
    } else if (at[1] == '{') {
        text = (struct text){at + 2, strchr(at, '}') ? strcspn(at + 2, "}") : 0};
    }
    bool has_braces = at[0] == '$' && at[1] == '{';
    struct text inner = has_braces ? take_object_kind(&part, text) : text;
    part.text = format_string("%.*s", (int)inner.size, inner.at);
    *vec_add(parts) = part;
    return inner.size ? text.at + text.size + has_braces : NULL;
}

static bool is_one_field(const value_template *parts) {
    return parts->count == 1 && parts->at->kind == PART_FIELD && !parts->at->object_kind;
}

static void take_choices(struct error *err, const struct yaml_node *value, struct rule *rule,
                         enum attribute attribute) {
    const struct yaml_node *item;
    for (size_t i = 0; (item = item_of(err, value, i)); i++) {
        value_template *parts = vec_slot(&rule->choices[attribute], i);
        const char *text = text_in(err, item), *at = text;
        while (at && *at)
            at = take_part(at, parts);
        if (!at)
            fail_on(
                err, item,
                "after $ comes a field's name, {a name in braces}, {kind[field]}, * or another $");
        else if ((NUMBERS | BIT(KEY)) >> attribute & 1 &&
                 (attribute == ATTR_KEY ? !strchr(text, '$') : !is_one_field(parts)))
            fail_on(err, item, "`%s` takes a field, which is written with a $, as in $%s",
                    ATTRIBUTE_NAMES[attribute], text + (*text == '$'));
        else if (attribute == ATTR_LEVEL && !strchr(text, '$') && !level_named(text_of(text)))
            fail_on(err, item,
                    "expected a field, or one of verbose, debug, info, warning, error, fatal");
    }
}

static enum thread_state state_in(struct error *err, const struct yaml_node *word) {
    SCOPED(buffer_deinit) struct buffer words = {0};
    for (enum thread_state state = 0; state < THREAD_STATES; state++) {
        if (!STATE_WORDS[state])
            continue;
        if (strcmp(word->text, STATE_WORDS[state]) == 0)
            return state;
        buffer_printf(&words, "%s%s", words.count ? ", " : "", STATE_WORDS[state]);
    }
    fail_on(err, word, "expected a state, which is one of %s", buffer_string(&words));
    return STATE_UNKNOWN;
}

static void take_states(struct error *err, const struct yaml_node *value, struct rule *rule) {
    if (value->kind != YAML_MAPPING || value->count == 0 || value->count > MAX_CHOICES)
        fail_on(err, value,
                "`states` says what 1 to %d values mean, as in {0: preempted, WAITING: blocked}",
                MAX_CHOICES);
    else if (value->repeated_key)
        fail_on(err, value->repeated_key, "`%s` is given twice", value->repeated_key->text);
    else
        yaml_each (pair, value)
            *vec_add(&rule->states) =
                (struct state_name){format_string("%s", text_in(err, pair->key)),
                                    pair->key->kind == YAML_INTEGER && !pair->key->is_huge,
                                    pair->key->number, state_in(err, pair->value)};
}

static void take_value(struct error *err, const struct yaml_node *value, struct rule *rule,
                       enum attribute attribute) {
    if (attribute == ATTR_STATES) {
        take_states(err, value, rule);
    } else if (attribute == ATTR_STATE && rule->kind == RULE_WAIT) {
        rule->state = state_in(err, value);
        if (state_is_runnable(rule->state))
            fail_on(err, value, "a thread that waits is not %s", value->text);
    } else if (attribute == ATTR_KIND) {
        rule->object_kind = format_string("%s", text_in(err, value));
        if (value->text[field_name_size(value->text)])
            fail_on(err, value, "`kind` is one word, such as queue");
    } else if (attribute == ATTR_COMPLETION || attribute == ATTR_ACROSS_PROCESSES) {
        *(attribute == ATTR_COMPLETION ? &rule->is_completion : &rule->crosses_processes) =
            value->number;
        if (value->kind != YAML_BOOLEAN)
            fail_on(err, value, "expected true or false");
    } else {
        take_choices(err, value, rule, attribute);
    }
}

static void list_keys(struct buffer *out, enum rule_kind kind) {
    buffer_add_string(out, KINDS[kind].takes_end ? "end" : "");
    for (enum attribute a = 0; a < ATTRIBUTES; a++)
        if (KINDS[kind].takes >> a & 1)
            buffer_printf(out, "%s%s", out->count ? ", " : "", ATTRIBUTE_NAMES[a]);
}

static void take_entry(struct error *err, struct rule *rule, const struct yaml_node *key,
                       const struct yaml_node *value) {
    const char *name = text_in(err, key);
    bool is_end = KINDS[rule->kind].takes_end && strcmp(name, "end") == 0;
    name_patterns *patterns = is_end                                      ? &rule->end_names
                              : strcmp(name, KINDS[rule->kind].name) == 0 ? &rule->names
                                                                          : NULL;
    enum attribute attribute = 0;
    while (attribute < ATTRIBUTES && strcmp(name, ATTRIBUTE_NAMES[attribute]) != 0)
        attribute++;
    SCOPED(buffer_deinit) struct buffer keys = {0};
    list_keys(&keys, rule->kind);
    if (!patterns && !(KINDS[rule->kind].takes >> attribute & 1))
        fail_on(err, key, "a rule with `%s` has no `%s`; it takes %s", KINDS[rule->kind].name, name,
                buffer_string(&keys));
    else if (patterns)
        take_patterns(err, value, patterns);
    else
        take_value(err, value, rule, attribute);
}

static enum rule_kind kind_of(struct error *err, const struct yaml_node *node) {
    yaml_each (pair, node)
        for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++)
            if (strcmp(text_in(err, pair->key), KINDS[kind].name) == 0)
                return kind;
    return RULE_KINDS;
}

static void take_rule(struct error *err, const struct yaml_node *node, struct rule *rule) {
    rule->kind = node->kind == YAML_MAPPING ? kind_of(err, node) : RULE_KINDS;
    if (rule->kind == RULE_KINDS) {
        fail_on(
            err, node,
            "a rule starts with begin, instant, counter, log, marker, flow, switch, wakeup, wait, thread, new_thread, object or events");
        return;
    }
    if (node->repeated_key)
        fail_on(err, node->repeated_key, "`%s` is given twice", node->repeated_key->text);
    yaml_each (pair, node)
        take_entry(err, rule, pair->key, pair->value);
    if (rule->choices[ATTR_KEY].count && rule->choices[ATTR_TRACK].count)
        fail_on(err, node,
                "spans with a `key` get tracks by their name, so there can be no `track`");
    if (rule->choices[ATTR_HANDLER].count &&
        (rule->choices[ATTR_KEY].count || rule->choices[ATTR_TRACK].count))
        fail_on(err, node, "`handler` names the spans' track, so there can be no `key` or `track`");
    if (rule->crosses_processes && !rule->choices[ATTR_KEY].count)
        fail_on(err, node, "`across_processes` needs a `key`");
    if (rule->choices[ATTR_FRAME].count && rule->choices[ATTR_KEY].count)
        fail_on(err, node, "`frame` pairs the spans, so there can be no `key`");
    if (rule->kind == RULE_SPAN && rule->end_names.count == 0)
        fail_on(err, node, "the rule needs `end` too");
    uint64_t needs = KINDS[rule->kind].needs | (rule->states.count ? BIT(STATE) : 0);
    for (enum attribute a = 0; a < ATTRIBUTES; a++)
        if (needs >> a & 1 && !yaml_get(node, ATTRIBUTE_NAMES[a]))
            fail_on(err, node, "the rule needs `%s` too", ATTRIBUTE_NAMES[a]);
}

static void take_rules(struct error *err, const struct yaml_node *list, struct rule_set *set,
                       bool is_users) {
    if (list->kind != YAML_LIST || list->count > MAX_RULES)
        fail_on(err, list, "expected a list of up to %d rules, each of which starts with `- `",
                MAX_RULES);
    for (size_t i = 0; i < list->count && !err->failed; i++) {
        struct yaml_place place = list->entries[i].value->place;
        struct rule *rule = vec_add(&set->rules);
        *rule = (struct rule){0};
        if (is_users)
            rule->place = format_string("%s:%u", place.file->source.name, place.line + 1);
        take_rule(err, list->entries[i].value, rule);
    }
}

static bool has_object_kind(const struct rule_set *set, const char *kind) {
    vec_each (rule, &set->rules)
        if (rule->object_kind && strcmp(rule->object_kind, kind) == 0)
            return true;
    return false;
}

const char *rule_unknown_object_kind(const struct rule_set *set, const struct rule *rule) {
    for (enum attribute a = 0; a < ATTRIBUTES; a++)
        vec_each (choice, &rule->choices[a])
            vec_each (part, choice)
                if (part->object_kind && !has_object_kind(set, part->object_kind))
                    return part->object_kind;
    return NULL;
}

static bool add_text(struct rule_set *set, struct named_text source, bool is_users,
                     struct error *err) {
    SCOPED(arena_deinit) struct arena arena = {0};
    const struct yaml_file file = {source};
    const struct yaml_node *documents = yaml_read(&(struct yaml_pool){&arena, err}, &file);
    size_t before = set->rules.count;
    yaml_each (document, documents)
        take_rules(err, document->value, set, is_users);
    return !err->failed &&
           (set->rules.count > before || fail(err, "%s: the file has no rules", source.name));
}

bool rule_set_add_file(struct rule_set *set, const char *path, struct error *err) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    return read_text_file(path, &text, err) &&
           add_text(set, (struct named_text){path, buffer_text(&text)}, true, err);
}

bool rule_set_add_builtin(struct rule_set *set, struct error *err) {
    if (set->has_builtin)
        return true;
    set->has_builtin = true;
    return add_text(set, (struct named_text){"built-in rules", text_of(BUILTIN_YAML)}, false, err);
}

bool patterns_match(const name_patterns *patterns, struct text name, struct text *stem) {
    vec_each (pattern, patterns) {
        size_t before = strcspn(*pattern, "*");
        const char *after = *pattern + before + ((*pattern)[before] == '*');
        size_t fixed = before + strlen(after);
        if ((name.size == fixed || ((*pattern)[before] && name.size > fixed)) &&
            memcmp(name.at, *pattern, before) == 0 && text_ends_with(name, after)) {
            *stem = (struct text){name.at + before, name.size - fixed};
            return true;
        }
    }
    return false;
}

static void free_patterns(name_patterns *patterns) {
    vec_each (pattern, patterns)
        free(*pattern);
    vec_deinit(patterns);
}

static void free_template(value_template *parts) {
    vec_each (part, parts) {
        free(part->text);
        free(part->object_kind);
    }
    vec_deinit(parts);
}

void rule_set_deinit(struct rule_set *set) {
    vec_each (rule, &set->rules) {
        free_patterns(&rule->names);
        free_patterns(&rule->end_names);
        for (enum attribute a = 0; a < ATTRIBUTES; a++) {
            vec_each (choice, &rule->choices[a])
                free_template(choice);
            vec_deinit(&rule->choices[a]);
        }
        vec_each (state, &rule->states)
            free(state->text);
        vec_deinit(&rule->states);
        free(rule->object_kind);
        free(rule->place);
    }
    vec_deinit(&set->rules);
}
