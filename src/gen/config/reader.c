#include "gen/config/reader.h"

#define note_on(c, node, ...)                                                                      \
    note_at((c)->err, &(node)->place.file->source, yaml_offset((node)->place), __VA_ARGS__)

void config_note_inclusions(struct config *c, const struct yaml_file *file) {
    for (; file->included_by; file = file->included_by->place.file)
        note_on(c, file->included_by, "`%s` is included here", file->included_by->text);
}

void config_note_alias(struct config *c, node_ref use) {
    note_on(c, use, "the alias `%s` is used here", use->text);
}

struct search {
    node_ref wanted, last_use;
    size_t steps;
};

// Notes the aliases on the way from `node` to what is wanted, if there is a way.
static bool trace_aliases(struct config *c, node_ref node, struct search *search) {
    if (node == search->wanted)
        return true;
    if (!node || ++search->steps > YAML_MAX_VALUES)
        return false;
    bool is_use = node->original && *node->text;
    if (trace_aliases(c, node->original, search)) {
        if (is_use)
            config_note_alias(c, search->last_use = node);
        return true;
    }
    if (is_use) // it has the entries of its original
        return false;
    yaml_each (entry, node)
        if (entry->key == search->wanted || trace_aliases(c, entry->value, search))
            return true;
    return false;
}

bool config_fail(struct config *c, node_ref node, const char *format, ...) {
    if (c->err->failed)
        return false;
    va_list args;
    va_start(args, format);
    vfail_at(c->err, &node->place.file->source, yaml_offset(node->place), format, args);
    va_end(args);
    config_note_inclusions(c, node->place.file);
    struct search search = {node, node};
    if (trace_aliases(c, c->subject, &search) && search.last_use->place.file != node->place.file)
        config_note_inclusions(c, search.last_use->place.file);
    return false;
}

const char *config_question(struct config *c, const struct suggestion *suggestion) {
    return suggestion->best.size ? arena_printf(c->pool.arena, "; did you mean `%.*s`?",
                                                (int)suggestion->best.size, suggestion->best.at)
                                 : "";
}

const char *config_suggest_key(struct config *c, node_ref typed, node_ref mapping) {
    struct suggestion suggestion = {typed->text};
    yaml_each (entry, mapping)
        suggestion_offer(&suggestion, text_of(entry->key->text));
    return config_question(c, &suggestion);
}

// Takes the first of the words. It is empty after the last.
static struct text next_word(const char **words) {
    struct text taken = {*words, strcspn(*words, " |")};
    *words += taken.size + (taken.at[taken.size] != '\0');
    return taken;
}

static int position_among(const char *text, const char *words) {
    int position = 0;
    for (struct text each; (each = next_word(&words)).size; position += words[-1] == ' ')
        if (*each.at == *text && text_is(each, text))
            return position;
    return -1;
}

bool config_is_among(const char *text, const char *words) {
    return position_among(text, words) >= 0;
}

static const char *suggest_word(struct config *c, node_ref typed, const char *words) {
    struct suggestion suggestion = {typed->text};
    for (struct text each; (each = next_word(&words)).size;)
        suggestion_offer(&suggestion, each);
    return config_question(c, &suggestion);
}

// The nearest word, or else all of them, without synonyms.
static const char *suggest_or_list(struct config *c, node_ref typed, const char *words) {
    const char *question = suggest_word(c, typed, words);
    if (*question)
        return question;
    SCOPED(buffer_deinit) struct buffer list = {0};
    for (const char *rest = words; *rest;) {
        bool is_synonym = rest > words && rest[-1] == '|';
        struct text each = next_word(&rest);
        if (!is_synonym)
            buffer_printf(&list, "%s%.*s",
                          list.count ? ", " : "; expected one of: ", (int)each.size, each.at);
    }
    return arena_string(c->pool.arena, buffer_text(&list));
}

static const char *const KIND_NAMES[] = {
    [YAML_NULL] = "null",          [YAML_BOOLEAN] = "a boolean",
    [YAML_INTEGER] = "an integer", [YAML_REAL_OR_DATE] = "a real number or a date",
    [YAML_TEXT] = "a text",        [YAML_LIST] = "a list",
    [YAML_MAPPING] = "a mapping",
};

// `what` is a property's key or a phrase.
static const char *quote_for(const char *what) {
    return strchr(what, ' ') ? "" : "`";
}

static const char *advice_on(node_ref node, enum yaml_kind wanted) {
    if (wanted == YAML_TEXT && node->kind < YAML_TEXT && *node->text)
        return "; put it in quotes";
    if (wanted == YAML_MAPPING && node->kind == YAML_NULL &&
        node->place.character > 0) // not an empty file
        return "; indent its properties under it, or write {} if it has none";
    if (wanted == YAML_LIST && node->kind == YAML_MAPPING)
        return "; start each item with `- `";
    return "";
}

node_ref config_expect(struct config *c, node_ref node, enum yaml_kind kind, const char *what) {
    if (!node || c->err->failed)
        return NULL;
    if (node->kind == kind)
        return node;
    config_fail(c, node, "%s%s%s must be %s, not %s%s", quote_for(what), what, quote_for(what),
                KIND_NAMES[kind], KIND_NAMES[node->kind], advice_on(node, kind));
    return NULL;
}

static bool is_within(node_ref integer, struct bounds bounds) {
    if (integer->is_negative)
        return !integer->is_huge && (int64_t)integer->number >= bounds.least;
    return !integer->is_huge && integer->number >= (uint64_t)MAX(bounds.least, 0) &&
           integer->number <= bounds.most;
}

node_ref config_expect_integer(struct config *c, node_ref node, struct bounds bounds,
                               const char *what) {
    node = config_expect(c, node, YAML_INTEGER, what);
    if (!node || is_within(node, bounds))
        return node;
    config_fail(c, node, "%s%s%s must be from %lld to %llu", quote_for(what), what, quote_for(what),
                (long long)bounds.least, (unsigned long long)bounds.most);
    return NULL;
}

node_ref config_value(struct config *c, node_ref object, const char *key, enum presence presence) {
    node_ref value = c->err->failed ? NULL : yaml_get(object, key);
    if (object && !value && presence == REQUIRED) {
        while (object->original && *object->text) // the alias lacks it, not its use
            object = object->original;
        config_fail(c, object, "the property `%s` is missing", key);
    }
    return value && value->kind == YAML_NULL && presence == NULLABLE ? NULL : value;
}

node_ref config_get(struct config *c, node_ref object, const char *key, enum yaml_kind kind,
                    enum presence presence) {
    return config_expect(c, config_value(c, object, key, presence), kind, key);
}

node_ref config_collection(struct config *c, node_ref object, const char *key) {
    node_ref mapping = config_get(c, object, key, YAML_MAPPING, REQUIRED);
    if (mapping && !mapping->count)
        config_fail(c, mapping, "`%s` cannot be empty", key);
    return c->err->failed ? NULL : mapping;
}

uint64_t config_number(struct config *c, node_ref object, const char *key, struct bounds bounds,
                       uint64_t otherwise) {
    node_ref value = config_expect_integer(c, config_value(c, object, key, NULLABLE), bounds, key);
    return value ? value->number : otherwise;
}

bool config_flag(struct config *c, node_ref object, const char *key, enum presence presence) {
    node_ref value = config_get(c, object, key, YAML_BOOLEAN, presence);
    return value && value->number;
}

int config_choice(struct config *c, node_ref node, const char *what, const char *words) {
    if (!config_expect(c, node, YAML_TEXT, what))
        return -1;
    int position = position_among(node->text, words);
    if (position < 0)
        config_fail(c, node, "`%s` cannot be `%s`%s", what, node->text,
                    suggest_or_list(c, node, words));
    return position;
}

const char *config_either(struct config *c, node_ref object, const char *key, const char *other) {
    node_ref second = yaml_get(object, other);
    if (second && yaml_get(object, key))
        config_fail(c, second, "give `%s` or `%s`, not both", key, other);
    return second ? other : key;
}

static bool check_keys(struct config *c, node_ref object, const char *what, const char *words,
                       bool allows_others) {
    yaml_each (entry, object)
        if (!config_is_among(entry->key->text, words) && yaml_spend(&c->pool, entry->key) &&
            (!allows_others || *suggest_word(c, entry->key, words)))
            config_fail(c, entry->key, "%s%s%s has no property `%s`%s", quote_for(what), what,
                        quote_for(what), entry->key->text, suggest_or_list(c, entry->key, words));
    return object && !c->err->failed;
}

bool config_has_only(struct config *c, node_ref object, const char *what, const char *words) {
    return check_keys(c, object, what, words, false);
}

bool config_has_no_slip(struct config *c, node_ref object, const char *what, const char *words) {
    return check_keys(c, object, what, words, true);
}

bool config_check_name(struct config *c, node_ref name, const char *what) {
    static const char KEYWORDS[] = "align callsite clock enum env event floating_point integer "
                                   "stream string struct trace typealias typedef variant";
    if (!config_expect(c, name, YAML_TEXT, what) || !yaml_spend(&c->pool, name))
        return false;
    if (!is_identifier(text_of(name->text)))
        return config_fail(c, name, "%s must be a C identifier, and `%s` is not", what, name->text);
    return !config_is_among(name->text, KEYWORDS) ||
           config_fail(c, name, "%s cannot be `%s`, which is a keyword in CTF's metadata", what,
                       name->text);
}
