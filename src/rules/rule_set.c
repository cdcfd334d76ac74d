#include "rules/rule_set.h"

#include <ctype.h>
#include <yaml.h>

#include "base/escape.h"
#include "base/located.h"
#include "base/text_file.h"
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
};

#define BIT(attribute) (1u << ATTR_##attribute)
#define OF_THREAD (BIT(TID) | BIT(PID) | BIT(THREAD_NAME) | BIT(PROCESS_NAME))
#define OF_CONTEXT (OF_THREAD | BIT(CPU) | BIT(TIME))
#define OF_SLICE                                                                                   \
    (OF_CONTEXT | BIT(NAME) | BIT(CATEGORY) | BIT(KEY) | BIT(TRACK) | BIT(PARENT) | BIT(ROOT))
#define NUMBERS                                                                                    \
    (BIT(STEP) | BIT(TID) | BIT(PID) | BIT(CPU) | BIT(TIME) | BIT(RESULT) | BIT(ERRNO) |           \
     BIT(VALUE) | BIT(PRIORITY) | BIT(STATE) | BIT(ID) | BIT(PARENT) | BIT(ROOT))

static const struct {
    const char *name;
    unsigned takes, needs;
} KINDS[RULE_KINDS] = {
    [RULE_CONTEXT] = {"events", OF_CONTEXT},
    [RULE_SPAN] = {"begin", OF_SLICE | BIT(RESULT) | BIT(ERRNO) | BIT(ID)},
    [RULE_INSTANT] = {"instant", OF_SLICE},
    [RULE_COUNTER] = {"counter", BIT(NAME) | BIT(VALUE), BIT(VALUE)},
    [RULE_LOG] = {"log", OF_CONTEXT | BIT(CATEGORY) | BIT(MESSAGE), BIT(MESSAGE)},
    [RULE_FLOW] = {"flow", OF_CONTEXT | BIT(ID) | BIT(STEP), BIT(ID)},
    [RULE_SWITCH] = {"switch", OF_CONTEXT | BIT(PRIORITY) | BIT(STATE)},
    [RULE_THREAD] = {"thread", OF_THREAD, BIT(TID)},
};

struct rule_file {
    struct named_text source;
    yaml_document_t document;
    struct error *err;
};

// libyaml counts characters.
static size_t offset_of(const struct rule_file *f, yaml_mark_t mark) {
    size_t offset = 0;
    for (uint32_t code; mark.index > 0 && offset < f->source.text.size; mark.index--) {
        size_t size = utf8_decode(text_skip(f->source.text, offset), &code);
        offset += MAX(size, 1);
    }
    return offset;
}

#define fail_on(f, node, ...)                                                                      \
    fail_at((f)->err, &(f)->source, offset_of(f, (node)->start_mark), __VA_ARGS__)

static yaml_node_t *node_at(struct rule_file *f, int index) {
    return yaml_document_get_node(&f->document, index);
}

static const char *text_in(struct rule_file *f, const yaml_node_t *node) {
    if (node->type == YAML_SCALAR_NODE && node->data.scalar.length)
        return (const char *)node->data.scalar.value;
    fail_on(f, node, "expected a word or a text");
    return "";
}

// A value is one text or a list of them. Gives NULL after the last.
static const yaml_node_t *item_of(struct rule_file *f, const yaml_node_t *node, ptrdiff_t index) {
    if (node->type != YAML_SEQUENCE_NODE)
        return index == 0 ? node : NULL;
    ptrdiff_t count = node->data.sequence.items.top - node->data.sequence.items.start;
    if (count == 0 || count > MAX_CHOICES)
        fail_on(f, node, "a list has 1 to %d items", MAX_CHOICES);
    return index < count && !f->err->failed ? node_at(f, node->data.sequence.items.start[index])
                                            : NULL;
}

static void take_patterns(struct rule_file *f, const yaml_node_t *value, name_patterns *patterns) {
    const yaml_node_t *item;
    for (ptrdiff_t i = 0; (item = item_of(f, value, i)); i++) {
        const char *pattern = text_in(f, item);
        if (strchr(pattern, '*') != strrchr(pattern, '*'))
            fail_on(f, item, "an event's name may have only one *");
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
    part.text = format_string("%.*s", (int)text.size, text.at);
    *vec_add(parts) = part;
    return text.size ? text.at + text.size + (at[0] == '$' && at[1] == '{') : NULL;
}

static void take_choices(struct rule_file *f, const yaml_node_t *value, struct rule *rule,
                         enum attribute attribute) {
    const yaml_node_t *item;
    for (ptrdiff_t i = 0; (item = item_of(f, value, i)); i++) {
        value_template *parts = vec_slot(&rule->choices[attribute], (size_t)i);
        const char *text = text_in(f, item), *at = text;
        while (at && *at)
            at = take_part(at, parts);
        if (!at)
            fail_on(f, item, "after $ comes a field's name, {a name in braces}, * or another $");
        else if ((NUMBERS | BIT(KEY)) >> attribute & 1 &&
                 (attribute == ATTR_KEY ? !strchr(text, '$')
                                        : parts->count != 1 || parts->at->kind != PART_FIELD))
            fail_on(f, item, "`%s` takes a field, which is written with a $, as in $%s",
                    ATTRIBUTE_NAMES[attribute], text + (*text == '$'));
    }
}

#define each_pair(pair, node)                                                                      \
    for (const yaml_node_pair_t *pair = (node)->data.mapping.pairs.start;                          \
         pair < (node)->data.mapping.pairs.top; pair++)

static void list_keys(struct buffer *out, enum rule_kind kind) {
    buffer_add_string(out, kind == RULE_SPAN ? "end" : "");
    for (enum attribute a = 0; a < ATTRIBUTES; a++)
        if (KINDS[kind].takes >> a & 1)
            buffer_printf(out, "%s%s", out->count ? ", " : "", ATTRIBUTE_NAMES[a]);
}

static void take_entry(struct rule_file *f, struct rule *rule, const yaml_node_t *key,
                       const yaml_node_t *value) {
    const char *name = text_in(f, key);
    bool is_end = rule->kind == RULE_SPAN && strcmp(name, "end") == 0;
    name_patterns *patterns = is_end                                      ? &rule->end_names
                              : strcmp(name, KINDS[rule->kind].name) == 0 ? &rule->names
                                                                          : NULL;
    enum attribute attribute = 0;
    while (attribute < ATTRIBUTES && strcmp(name, ATTRIBUTE_NAMES[attribute]) != 0)
        attribute++;
    SCOPED(buffer_deinit) struct buffer keys = {0};
    list_keys(&keys, rule->kind);
    if (!patterns && !(KINDS[rule->kind].takes >> attribute & 1))
        fail_on(f, key, "a rule with `%s` has no `%s`; it takes %s", KINDS[rule->kind].name, name,
                buffer_string(&keys));
    else if (patterns ? patterns->count : rule->choices[attribute].count)
        fail_on(f, key, "`%s` is given twice", name);
    else if (patterns)
        take_patterns(f, value, patterns);
    else
        take_choices(f, value, rule, attribute);
}

static enum rule_kind kind_of(struct rule_file *f, const yaml_node_t *node) {
    each_pair (pair, node)
        for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++)
            if (strcmp(text_in(f, node_at(f, pair->key)), KINDS[kind].name) == 0)
                return kind;
    return RULE_KINDS;
}

static void take_rule(struct rule_file *f, const yaml_node_t *node, struct rule *rule) {
    rule->kind = node->type == YAML_MAPPING_NODE ? kind_of(f, node) : RULE_KINDS;
    if (rule->kind == RULE_KINDS) {
        fail_on(f, node,
                "a rule starts with begin, instant, counter, log, flow, switch, thread or events");
        return;
    }
    each_pair (pair, node)
        take_entry(f, rule, node_at(f, pair->key), node_at(f, pair->value));
    if (rule->choices[ATTR_KEY].count && rule->choices[ATTR_TRACK].count)
        fail_on(f, node, "spans with a `key` get tracks by their name, so there can be no `track`");
    if (rule->kind == RULE_SPAN && rule->end_names.count == 0)
        fail_on(f, node, "the rule needs `end` too");
    for (enum attribute a = 0; a < ATTRIBUTES; a++)
        if (KINDS[rule->kind].needs >> a & 1 && rule->choices[a].count == 0)
            fail_on(f, node, "the rule needs `%s` too", ATTRIBUTE_NAMES[a]);
}

static void take_rules(struct rule_file *f, struct rule_set *set, bool is_users) {
    const yaml_node_t *list = yaml_document_get_root_node(&f->document);
    if (list->type != YAML_SEQUENCE_NODE ||
        list->data.sequence.items.top - list->data.sequence.items.start > MAX_RULES) {
        fail_on(f, list, "expected a list of up to %d rules, each of which starts with `- `",
                MAX_RULES);
        return;
    }
    for (const int *item = list->data.sequence.items.start;
         item < list->data.sequence.items.top && !f->err->failed; item++) {
        struct rule *rule = vec_add(&set->rules);
        *rule =
            (struct rule){.place = is_users ? format_string("%s:%zu", f->source.name,
                                                            node_at(f, *item)->start_mark.line + 1)
                                            : NULL};
        take_rule(f, node_at(f, *item), rule);
    }
}

static bool add_text(struct rule_set *set, struct named_text source, bool is_users,
                     struct error *err) {
    struct rule_file f = {source, .err = err};
    size_t before = set->rules.count;
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        out_of_memory();
    yaml_parser_set_input_string(&parser, (const unsigned char *)source.text.at, source.text.size);
    for (bool has_more = true; has_more && !err->failed;) {
        if (!yaml_parser_load(&parser, &f.document)) {
            bool is_star = parser.problem_mark.index &&
                           strstr(parser.context ? parser.context : parser.problem, "alias");
            fail_at(err, &source,
                    parser.error == YAML_READER_ERROR ? parser.problem_offset
                                                      : offset_of(&f, parser.problem_mark),
                    "%s%s", parser.problem,
                    is_star ? "; a name that starts with * needs quotes" : "");
            break;
        }
        if ((has_more = yaml_document_get_root_node(&f.document)))
            take_rules(&f, set, is_users);
        yaml_document_delete(&f.document);
    }
    yaml_parser_delete(&parser);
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
    vec_each (part, parts)
        free(part->text);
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
        free(rule->place);
    }
    vec_deinit(&set->rules);
}
