// Mappings merge by key, lists append, and anything else replaces. A node is copied the first time
// that a merge changes it and is changed in place after that, so many layers take linear time.
#include "gen/config/reader.h"

struct merger {
    struct config *c;
    struct map copies;
};

static struct yaml_node *own(struct merger *m, node_ref node) {
    if (map_get(&m->copies, (uintptr_t)node, 0))
        return (struct yaml_node *)node;
    struct yaml_node *copy = yaml_copy(&m->c->pool, node);
    map_put(&m->copies, (uintptr_t)copy, 0, true);
    return copy;
}

static node_ref merge(struct merger *m, node_ref base, node_ref over, const char *key);

static node_ref name_of(node_ref member) {
    return member->kind == YAML_MAPPING && member->count == 1 ? member->entries->key : NULL;
}

// Version 3's members are a list only to keep their order, and merge by name.
static void merge_members(struct merger *m, struct yaml_node *list, node_ref over) {
    struct yaml_pool *pool = &m->c->pool;
    struct yaml_node *by_name = yaml_new(pool, YAML_MAPPING, list->place);
    for (size_t i = list->count; i-- > 0;) {
        node_ref *member = &list->entries[i].value, name = name_of(*member);
        if (name)
            yaml_put(pool, by_name, name, *member = own(m, *member));
    }
    yaml_each (item, over) {
        node_ref name = name_of(item->value),
                 same_name = name ? yaml_get(by_name, name->text) : NULL;
        if (same_name) {
            merge(m, same_name, item->value, "");
            continue;
        }
        node_ref member = name ? own(m, item->value) : item->value;
        yaml_append(pool, list, member);
        if (name)
            yaml_put(pool, by_name, name, member);
    }
}

static node_ref merge(struct merger *m, node_ref base, node_ref over, const char *key) {
    struct yaml_pool *pool = &m->c->pool;
    if (!base || base->kind != over->kind || over->kind < YAML_LIST || !yaml_spend(pool, over))
        return over;
    struct yaml_node *merged = own(m, base);
    merged->place = over->place;
    merged->height = MAX(merged->height, over->height);
    if (over->kind == YAML_MAPPING)
        yaml_each (entry, over) {
            const char *name = entry->key->text;
            yaml_put(pool, merged, entry->key,
                     merge(m, yaml_get(merged, name), entry->value, name));
        }
    else if (!m->c->is_v2 && strcmp(key, "members") == 0)
        merge_members(m, merged, over);
    else
        yaml_each (item, over)
            yaml_append(pool, merged, item->value);
    return merged;
}

node_ref config_merge(struct config *c, node_ref layers) {
    struct merger m = {c};
    node_ref merged = NULL;
    yaml_each (layer, layers)
        merged = merge(&m, merged, layer->value, "");
    map_deinit(&m.copies);
    return merged && yaml_spend(&c->pool, merged) ? merged : NULL;
}
