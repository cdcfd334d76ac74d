// Builds the tree from libyaml's events. Its own loader has no limit on depth, takes quadratic time
// over anchors, and leaves `<<` and the kinds of scalars to its caller.
#include <yaml.h>

#include "base/yaml_scalar.h"

#define STANDARD_TAG "tag:yaml.org,2002:"

struct loader {
    struct yaml_pool *pool;
    const struct yaml_file *file;
    yaml_parser_t parser;
    yaml_event_t event;
    struct yaml_node *anchors;
};

static const char *const TAGS[] = {
    [YAML_NULL] = "null",   [YAML_BOOLEAN] = "bool",       [YAML_INTEGER] = "int",
    [YAML_TEXT] = "str",    [YAML_REAL_OR_DATE] = "float", [YAML_LIST] = "seq",
    [YAML_MAPPING] = "map",
};

static struct yaml_place place_of(const struct loader *l, yaml_mark_t mark) {
    return (struct yaml_place){l->file, mark.index, mark.line};
}

#define fail_here(l, ...) yaml_fail((l)->pool->err, place_of(l, (l)->event.start_mark), __VA_ARGS__)

#define STAR_HINT "; a name that starts with * needs quotes"

static const char *hint_for(const struct loader *l, size_t offset) {
    static const char NO_BREAK_AFTER_KEY[] = ":\u00a0";
    struct text text = l->file->source.text;
    if (l->parser.context && strstr(l->parser.context, "alias"))
        return STAR_HINT;
    if (offset < text.size && text.at[offset] == '\t')
        return "; indent with spaces";
    if (strstr(l->parser.problem, "UTF-8"))
        return "; save the file as UTF-8";
    if (memmem(text.at, text.size, NO_BREAK_AFTER_KEY, strlen(NO_BREAK_AFTER_KEY)))
        return "; a colon in this file has a no-break space after it";
    if (strstr(l->parser.problem, "mapping values are not allowed"))
        return "; line this up with the keys above it, or put a text that has `: ` in quotes";
    if (strstr(l->parser.problem, "did not find expected") && l->parser.context &&
        strstr(l->parser.context, "block"))
        return "; check the indentation of this line and those above it";
    return "";
}

static bool advance(struct loader *l) {
    const yaml_parser_t *p = &l->parser;
    yaml_event_delete(&l->event);
    if (l->pool->err->failed || yaml_parser_parse(&l->parser, &l->event))
        return !l->pool->err->failed;
    if (p->error == YAML_MEMORY_ERROR)
        out_of_memory();
    // A key without its colon is noticed only at the next token, which may be lines later.
    bool lacks_colon = p->context && strstr(p->context, "simple key");
    yaml_mark_t mark = lacks_colon ? p->context_mark : p->problem_mark;
    size_t offset =
        p->error == YAML_READER_ERROR ? p->problem_offset : yaml_offset(place_of(l, mark));
    fail_at(l->pool->err, &l->file->source, offset, "%s%s", p->problem, hint_for(l, offset));
    if (p->context && p->context_mark.line != mark.line)
        note_at(l->pool->err, &l->file->source, yaml_offset(place_of(l, p->context_mark)), "%s",
                p->context);
    return false;
}

static struct yaml_node *new_node(struct loader *l, enum yaml_kind kind) {
    return yaml_new(l->pool, kind, place_of(l, l->event.start_mark));
}

static struct yaml_node *new_text(struct loader *l, const yaml_char_t *text) {
    struct yaml_node *node = new_node(l, YAML_TEXT);
    node->text = arena_string(l->pool->arena, text_of((const char *)text));
    return node;
}

static bool is_tag_of(const char *tag, enum yaml_kind kind) {
    return text_starts_with(text_of(tag), STANDARD_TAG) &&
           strcmp(tag + strlen(STANDARD_TAG), TAGS[kind]) == 0;
}

static struct yaml_node *new_scalar(struct loader *l, const char *tag) {
    struct yaml_node *node = new_text(l, l->event.data.scalar.value);
    if (strlen(node->text) != l->event.data.scalar.length)
        fail_here(l, "a text cannot hold a NUL character");
    if (tag ? !is_tag_of(tag, YAML_TEXT) : l->event.data.scalar.plain_implicit)
        yaml_interpret(node);
    return node;
}

static const struct yaml_node *read_node(struct loader *l, unsigned depth);

static bool is_merge_key(const yaml_event_t *event) {
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
           strcmp((const char *)event->data.scalar.value, "<<") == 0;
}

static void put_all(struct loader *l, struct yaml_node *into, const struct yaml_node *from) {
    if (from->kind != YAML_MAPPING)
        yaml_fail(l->pool->err, from->place, "`<<` takes a mapping or a list of them");
    else if (yaml_spend(l->pool, into))
        yaml_each (entry, from)
            yaml_put(l->pool, into, entry->key, entry->value);
}

// What `<<` brings comes first and yields to the rest. In a list of them, the earlier one wins.
static struct yaml_node *read_entries(struct loader *l, struct yaml_node *own, unsigned depth) {
    struct yaml_node *merged = NULL;
    while (advance(l) && l->event.type != YAML_MAPPING_END_EVENT) {
        bool is_merge = is_merge_key(&l->event);
        const struct yaml_node *key = read_node(l, depth);
        const struct yaml_node *value = key && advance(l) ? read_node(l, depth) : NULL;
        if (!value)
            break;
        if (key->kind >= YAML_LIST) {
            yaml_fail(l->pool->err, key->place, "a key cannot be a list or a mapping");
        } else if (is_merge) {
            merged = merged ? merged : yaml_new(l->pool, YAML_MAPPING, own->place);
            if (value->kind != YAML_LIST)
                put_all(l, merged, value);
            for (size_t i = value->kind == YAML_LIST ? value->count : 0; i-- > 0;)
                put_all(l, merged, value->entries[i].value);
        } else if (!yaml_put(l->pool, own, key, value) && !own->repeated_key) {
            own->repeated_key = key;
            l->pool->repeated_key = l->pool->repeated_key ?: key;
        }
    }
    if (!merged)
        return own;
    put_all(l, merged, own);
    merged->repeated_key = own->repeated_key;
    merged->tag = own->tag;
    return merged;
}

static void read_items(struct loader *l, struct yaml_node *list, unsigned depth) {
    const struct yaml_node *item;
    while (advance(l) && l->event.type != YAML_SEQUENCE_END_EVENT && (item = read_node(l, depth)))
        yaml_append(l->pool, list, item);
}

static const struct yaml_node *read_alias(struct loader *l) {
    const char *name = (const char *)l->event.data.alias.anchor;
    const struct yaml_node *anchor = yaml_get(l->anchors, name);
    if (!anchor)
        fail_here(l, "there is no anchor &%s before this" STAR_HINT, name);
    else if (!anchor->original)
        fail_here(l, "*%s is inside &%s, so it would hold itself", name, name);
    return anchor ? anchor->original : NULL;
}

// The anchor's `original` is its node, once that is whole.
static struct yaml_node *open_anchor(struct loader *l, const yaml_char_t *name) {
    struct yaml_node *anchor = name ? new_text(l, name) : NULL;
    if (anchor && !yaml_put(l->pool, l->anchors, anchor, anchor))
        fail_here(l, "the anchor &%s is given twice", anchor->text);
    return anchor;
}

// From the current event to the node's last.
static const struct yaml_node *read_node(struct loader *l, unsigned depth) {
    if (l->event.type == YAML_ALIAS_EVENT)
        return read_alias(l);
    // The data of a scalar, a list and a mapping all start with the anchor and the tag.
    struct yaml_node *anchor = open_anchor(l, l->event.data.scalar.anchor);
    const char *tag = (const char *)l->event.data.scalar.tag;
    tag = tag && strcmp(tag, "!") == 0 ? NULL : tag;
    struct yaml_node *node = l->event.type == YAML_SCALAR_EVENT ? new_scalar(l, tag)
                             : l->event.type == YAML_SEQUENCE_START_EVENT
                                 ? new_node(l, YAML_LIST)
                                 : new_node(l, YAML_MAPPING);
    if (tag && !is_tag_of(tag, node->kind)) {
        node->tag = arena_string(l->pool->arena, text_of(tag));
        if (depth > 0)
            fail_here(l, "this value cannot have the tag `%s`", tag);
    }
    if (depth > YAML_MAX_DEPTH)
        fail_here(l, "this is nested more than %d deep", YAML_MAX_DEPTH);
    else if (node->kind == YAML_LIST)
        read_items(l, node, depth + 1);
    else if (node->kind == YAML_MAPPING)
        node = read_entries(l, node, depth + 1);
    if (anchor)
        anchor->original = node;
    return yaml_spend(l->pool, node) ? node : NULL;
}

const struct yaml_node *yaml_read(struct yaml_pool *pool, const struct yaml_file *file) {
    struct loader l = {pool, file};
    if (!yaml_parser_initialize(&l.parser))
        out_of_memory();
    yaml_parser_set_input_string(&l.parser, (const unsigned char *)file->source.text.at,
                                 file->source.text.size);
    struct yaml_node *documents = new_node(&l, YAML_LIST);
    while (advance(&l) && l.event.type != YAML_STREAM_END_EVENT) {
        if (l.event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        l.anchors = new_node(&l, YAML_MAPPING);
        const struct yaml_node *root = advance(&l) ? read_node(&l, 0) : NULL;
        if (root)
            yaml_append(pool, documents, root);
    }
    yaml_event_delete(&l.event);
    yaml_parser_delete(&l.parser);
    return pool->err->failed ? NULL : documents;
}
