// Replaces aliases and `$inherit` in field types. The inner types come first, since they merge too.
#include "gen/config/reader.h"

// Until `resolved_aliases` is there, this only checks the form of a type, and follows no alias.
static node_ref resolve(struct config *c, node_ref type);

bool config_fail_on_alias(struct config *c, node_ref use, const char *what, node_ref aliases) {
    const char *file = config_standard_file_with(c, use->text);
    return config_fail(c, use, "there is no %s `%s`%s", what, use->text,
                       file ? arena_printf(c->pool.arena, "; `$include: [%s]` in %s defines one",
                                           file, word(c, "the trace type", "`metadata`"))
                            : config_suggest_key(c, use, aliases));
}

// While an alias is being resolved, it stands for the text that used it.
static node_ref definition_of(struct config *c, node_ref use) {
    node_ref known = yaml_get(c->resolved_aliases, use->text);
    node_ref written = yaml_get(c->aliases, use->text);
    if (known && known->kind != YAML_TEXT)
        return known;
    if (known)
        config_fail(c, use, "the alias `%s` is defined by way of itself", use->text);
    else if (!written)
        config_fail_on_alias(c, use, "field type alias", c->aliases);
    if (c->err->failed)
        return NULL;
    yaml_put(&c->pool, c->resolved_aliases, use, use);
    node_ref definition = resolve(c, written);
    if (definition)
        yaml_put(&c->pool, c->resolved_aliases, use, definition);
    else
        config_note_alias(c, use);
    return definition;
}

static node_ref resolve_alias(struct config *c, node_ref use) {
    if (!c->resolved_aliases)
        return use;
    node_ref definition = definition_of(c, use);
    if (!definition)
        return NULL;
    struct yaml_node *type = CONFIG_NEW(c, struct yaml_node, 1);
    *type = *definition;
    type->place = use->place;
    type->text = use->text;
    type->original = definition;
    type->height++;
    return type;
}

static node_ref resolve_member(struct config *c, node_ref member) {
    if (member->kind != YAML_MAPPING || member->count != 1) {
        config_fail(c, member, "a member is `- NAME: ALIAS` or `- NAME: {field-type: ...}`");
        return NULL;
    }
    static const struct yaml_node KEY = {.kind = YAML_TEXT, .text = "field-type"};
    node_ref body = member->entries->value;
    node_ref type = body->kind == YAML_TEXT ? body : yaml_get(body, KEY.text);
    if (!type) {
        if (body->kind == YAML_MAPPING && !yaml_get(body, "class") && !yaml_get(body, "$inherit"))
            config_has_only(c, body, "a member", KEY.text);
        config_fail(c, body, "expected an alias, or `field-type:` and then the field type");
    }
    if (!type || !(type = resolve(c, type)))
        return NULL;
    struct yaml_node *new_body = yaml_new(&c->pool, YAML_MAPPING, body->place);
    yaml_each (entry, body)
        yaml_put(&c->pool, new_body, entry->key, entry->value);
    yaml_put(&c->pool, new_body, &KEY, type);
    struct yaml_node *resolved = yaml_new(&c->pool, YAML_MAPPING, member->place);
    yaml_put(&c->pool, resolved, member->entries->key, new_body);
    return resolved;
}

static node_ref resolve_members(struct config *c, node_ref members) {
    if (members->kind == YAML_NULL)
        return members;
    if (!config_expect(c, members, c->is_v2 ? YAML_MAPPING : YAML_LIST,
                       word(c, "members", "fields")))
        return NULL;
    struct yaml_node *resolved = yaml_new(&c->pool, members->kind, members->place);
    yaml_each (entry, members) {
        node_ref value = c->is_v2 ? resolve(c, entry->value) : resolve_member(c, entry->value);
        if (!value)
            return NULL;
        yaml_put(&c->pool, resolved, entry->key, value);
    }
    return resolved;
}

static const char *inherit_key(struct config *c, node_ref type) {
    const char *key = c->is_v2 ? config_either(c, type, "$inherit", "inherit") : "$inherit";
    if (!config_get(c, type, config_either(c, type, "class", key), YAML_TEXT, OPTIONAL) &&
        config_has_no_slip(c, type, "a field type", "class $inherit"))
        config_fail(c, type, "a field type needs `class` or `$inherit`");
    return key;
}

static node_ref resolve_mapping(struct config *c, node_ref type) {
    const char *inherit = inherit_key(c, type);
    struct yaml_node *own = yaml_new(&c->pool, YAML_MAPPING, type->place);
    node_ref base = NULL;
    yaml_each (entry, type) {
        const char *key = entry->key->text;
        node_ref value = entry->value;
        if (strcmp(key, inherit) == 0)
            base = resolve(c, value);
        else if (config_is_among(key, word(c, "element-field-type", "element-type value-type")))
            value = resolve(c, value);
        else if (strcmp(key, word(c, "members", "fields")) == 0)
            value = resolve_members(c, value);
        if (c->err->failed)
            return NULL;
        if (strcmp(key, inherit) != 0)
            yaml_put(&c->pool, own, entry->key, value);
    }
    if (!base || !c->resolved_aliases)
        return own;
    if (!config_expect(c, base, YAML_MAPPING, "what a field type inherits"))
        return NULL;
    struct yaml_node *layers = yaml_new(&c->pool, YAML_LIST, type->place);
    yaml_append(&c->pool, layers, base);
    yaml_append(&c->pool, layers, own);
    return config_merge(c, layers);
}

static node_ref resolve(struct config *c, node_ref type) {
    if (c->depth == YAML_MAX_DEPTH)
        config_fail(c, type, "field types and aliases are nested more than %d deep",
                    YAML_MAX_DEPTH);
    if (c->err->failed)
        return NULL;
    c->depth++;
    if (type->kind == YAML_TEXT)
        type = resolve_alias(c, type);
    else if (type->kind == YAML_MAPPING)
        type = resolve_mapping(c, type);
    else if (type->kind != YAML_NULL && (c->is_v2 || type->kind != YAML_BOOLEAN))
        config_fail(c, type, "expected a field type or the name of an alias");
    c->depth--;
    return type && yaml_spend(&c->pool, type) ? type : NULL;
}

node_ref config_resolve(struct config *c, node_ref type) {
    c->subject = NULL;
    c->subject = type ? resolve(c, type) : NULL;
    return c->subject && c->subject->kind != YAML_NULL ? c->subject : NULL;
}

node_ref config_resolve_members(struct config *c, node_ref members) {
    c->subject = NULL;
    return c->subject = members ? resolve_members(c, members) : NULL;
}

// An alias that nothing uses may be incomplete, or name others that do not exist.
void config_take_aliases(struct config *c, node_ref aliases) {
    yaml_each (alias, aliases)
        if (config_expect(c, alias->key, YAML_TEXT, "an alias's name"))
            resolve(c, alias->value);
    c->aliases = aliases;
    c->resolved_aliases = yaml_new(&c->pool, YAML_MAPPING, (struct yaml_place){0});
}
