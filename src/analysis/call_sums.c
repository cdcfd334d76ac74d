#include "analysis/call_sums.h"

static uint32_t place_of(struct call_sums *s, struct call_sum key) {
    uint64_t a = pack_pair(key.owner, key.name), b = pack_pair(key.caller, key.has_no_stack);
    size_t number = map_get(&s->numbers, a, b);
    if (!number) {
        *vec_add(&s->rows) = key;
        map_put(&s->numbers, a, b, number = s->rows.count);
    }
    return number - 1;
}

// `path` has the places of the rows of the nodes above it.
static void enter(struct call_sums *s, const struct call_node *node, id_list *path) {
    struct call_sum above =
        path->count ? s->rows.at[*vec_last(path)] : (struct call_sum){.has_no_stack = true};
    struct call_sum key = {above.owner, node->name};
    if (node->is_owner)
        key = (struct call_sum){s->by_owner ? node->name : 0, .has_no_stack = true};
    else if (s->by_caller)
        key.caller = above.name == node->name ? above.caller : above.name;
    uint32_t place = *vec_add(path) = place_of(s, key);
    struct call_sum *row = &s->rows.at[place];
    row->self = add_clamped(row->self, node->self);
    if (row->open++ == 0)
        row->total = add_clamped(row->total, node->is_owner ? node->self : node->total);
}

void call_sums_take(struct call_sums *s, const struct call_tree *tree) {
    const struct call_node *nodes = tree->nodes.at;
    id_list path = {0};
    for (uint32_t id = tree->nodes.count ? nodes->first_child : 0; id;) {
        enter(s, &nodes[id], &path);
        uint32_t next = nodes[id].first_child;
        for (; id && !next; id = nodes[id].parent) {
            s->rows.at[path.at[--path.count]].open--;
            next = nodes[id].next_sibling;
        }
        id = next;
    }
    vec_deinit(&path);
}

int64_t call_sums_total(const struct call_sums *s, uint32_t owner, uint32_t name) {
    return s->rows.at[map_get(&s->numbers, pack_pair(owner, name), 0) - 1].total;
}

void call_sums_deinit(struct call_sums *s) {
    vec_deinit(&s->rows);
    map_deinit(&s->numbers);
}
