#include "analysis/call_tree.h"

#include "model/functions.h"
#include "model/sampled_event.h"

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t name, bool is_owner) {
    uint32_t child = map_get(&tree->children, pack_pair(parent, name), is_owner);
    if (!child) {
        child = catalog_add(&tree->nodes, parent, name, .is_owner = is_owner);
        map_put(&tree->children, pack_pair(parent, name), is_owner, child);
    }
    return child;
}

// Adding a profile.

struct builder {
    struct call_tree *tree;
    const struct catalog *catalog;
    struct map nodes;           // by the owner's node and the stack
    VEC(uint32_t) names;        // a run for each frame, from its outermost function inward
    VEC(size_t) names_of_frame; // one more than where its run starts
    VEC(uint32_t) path;
    struct buffer name, escaped;
};

// Interns `name`, and empties it.
static uint32_t take_name(struct builder *b) {
    struct text name = buffer_text(&b->name);
    b->name.count = b->escaped.count = 0;
    if (b->tree->escape) {
        b->tree->escape(&b->escaped, name);
        name = buffer_text(&b->escaped);
    }
    return string_pool_intern(&b->tree->names, name);
}

static uint32_t add_frame(struct builder *b, uint32_t node, uint32_t frame) {
    uint32_t count = frame_function_count(&b->catalog->frames.at[frame]);
    size_t *run = vec_slot(&b->names_of_frame, frame);
    if (!*run) {
        *run = b->names.count + 1;
        for (uint32_t depth = count; depth-- > 0;) {
            function_format(&b->name, b->catalog, frame, depth);
            *vec_add(&b->names) = take_name(b);
        }
    }
    for (uint32_t i = 0; i < count; i++)
        node = call_tree_child(b->tree, node, b->names.at[*run - 1 + i], false);
    return node;
}

// Goes outward only as far as the first callsite that has a node.
static uint32_t add_stack(struct builder *b, uint32_t owner, uint32_t stack) {
    const struct callsite *callsites = b->catalog->callsites.at;
    for (; stack && !map_get(&b->nodes, owner, stack); stack = callsites[stack].parent)
        *vec_add(&b->path) = stack;
    uint32_t node = stack ? map_get(&b->nodes, owner, stack) : owner;
    while (b->path.count) {
        stack = b->path.at[--b->path.count];
        node = add_frame(b, node, callsites[stack].frame);
        map_put(&b->nodes, owner, stack, node);
    }
    return node;
}

static void builder_deinit(struct builder *b) {
    map_deinit(&b->nodes);
    vec_deinit(&b->names);
    vec_deinit(&b->names_of_frame);
    vec_deinit(&b->path);
    buffer_deinit(&b->name);
    buffer_deinit(&b->escaped);
}

// Samples can be counted until two that have periods differ in them, within a profile or from the
// first. The counts that the tree has by then become periods too.
static void settle_sample_unit(struct call_tree *tree, const struct sampled_event *event) {
    if (!tree->sampled.samples)
        tree->sampled = *event;
    const struct sampled_event *first = &tree->sampled;
    if (tree->unit != UNIT_SAMPLES || !first->periods.count || !event->periods.count)
        return;
    struct text name = string_pool_get(&tree->names, tree->event);
    enum stated_unit unit = sampled_event_unit(name);
    if (!sampled_event_take_unit(&name) && event->least_period == event->most_period &&
        event->most_period == first->most_period)
        return;
    tree->unit = unit == STATES_NANOSECONDS ? UNIT_NANOSECONDS
                 : unit == STATES_BYTES     ? UNIT_BYTES
                                            : UNIT_EVENTS;
    vec_each (node, &tree->nodes) {
        node->self = multiply_clamped(node->self, first->most_period);
        node->base_self = multiply_clamped(node->base_self, first->most_period);
    }
}

static int64_t weigh_samples(const struct call_tree *tree, const struct sampled_event *event,
                             const struct profile_entry *entry) {
    struct amount amount = entry->amounts[MEASURE_CPU];
    if (entry->key.origin != event->name)
        return 0;
    if (tree->unit == UNIT_SAMPLES)
        return amount.count;
    return event->periods.count ? amount.size
                                : multiply_clamped(amount.count, mean_period(&tree->sampled));
}

// The root, for a stack that has no owner.
static uint32_t add_owner(struct builder *b, enum profile_part part, struct profile_key key) {
    if (key.stack && !entry_has_owner(b->catalog, part, key))
        return 0;
    if (b->tree->merges_unnamed && !entry_owner_name(b->catalog, part, key))
        buffer_add_string(&b->name, "(unnamed)");
    else
        entry_owner_format(&b->name, b->catalog, part, key);
    return call_tree_child(b->tree, 0, take_name(b), true);
}

void call_tree_add(struct call_tree *tree, const struct profile *profile, enum measure measure) {
    SCOPED(builder_deinit) struct builder b = {tree, profile->catalog};
    enum profile_part part = part_of(measure);
    struct sampled_event event =
        part == PART_SAMPLES ? profile_choose_event(profile) : (struct sampled_event){0};
    tree->event =
        string_pool_intern(&tree->names, string_pool_get(&profile->event_names, event.name));
    if (part == PART_SAMPLES)
        settle_sample_unit(tree, &event);
    else if (part != PART_HEAPS)
        tree->unit = UNIT_NANOSECONDS;
    else
        tree->unit = measure == MEASURE_ALLOCATIONS ? UNIT_ALLOCATIONS : UNIT_BYTES;
    (void)vec_slot(&tree->nodes, 0);
    vec_each (entry, &profile->parts[part].entries) {
        int64_t weight = part == PART_SAMPLES ? weigh_samples(tree, &event, entry)
                                              : entry_weight(entry, measure);
        if (weight <= 0)
            continue;
        uint32_t node = add_stack(&b, add_owner(&b, part, entry->key), entry->key.stack);
        tree->nodes.at[node].self = add_clamped(tree->nodes.at[node].self, weight);
    }
}

void call_tree_end_base(struct call_tree *tree) {
    vec_each (node, &tree->nodes)
        node->base_self = node->self;
}

// Finishing.

static int by_name(const void *a, const void *b, void *tree) {
    const struct call_node *nodes = ((const struct call_tree *)tree)->nodes.at;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return text_compare(call_node_name(tree, first), call_node_name(tree, second))
               ?: COMPARE(nodes[first].is_owner, nodes[second].is_owner);
}

static void sort_children(struct call_tree *tree) {
    struct call_node *nodes = tree->nodes.at;
    VEC(uint32_t) children = {0};
    vec_each (node, &tree->nodes) {
        for (uint32_t child = node->first_child; child; child = nodes[child].next_sibling)
            *vec_add(&children) = child;
        vec_sort(&children, by_name, tree);
        for (node->first_child = 0; children.count; children.count--) {
            nodes[*vec_last(&children)].next_sibling = node->first_child;
            node->first_child = *vec_last(&children);
        }
    }
    vec_deinit(&children);
}

void call_tree_finish(struct call_tree *tree) {
    struct call_node *nodes = vec_slot(&tree->nodes, 0);
    vec_each (node, &tree->nodes) {
        node->total = node->self;
        node->base_total = node->base_self;
        node->first_child = 0;
    }
    for (uint32_t id = tree->nodes.count - 1; id > 0; id--) {
        struct call_node *parent = &nodes[nodes[id].parent];
        parent->total = add_clamped(parent->total, nodes[id].total);
        parent->base_total = add_clamped(parent->base_total, nodes[id].base_total);
        nodes[id].next_sibling = parent->first_child;
        parent->first_child = id;
    }
    sort_children(tree);
}

// Inverting.

// A weight on its way from a leaf of the old tree to its root, and from the root of the new one.
struct climber {
    uint32_t from, to;
    int64_t weight, base;
};

typedef VEC(struct climber) climbers;

static void climb(struct call_tree *inverted, const struct call_node *old, climbers *all) {
    vec_each (c, all) {
        c->to = call_tree_child(inverted, c->to, old[c->from].name, old[c->from].is_owner);
        c->from = old[c->from].parent;
        inverted->nodes.at[c->to].total = add_clamped(inverted->nodes.at[c->to].total, c->weight);
    }
}

void call_tree_invert(struct call_tree *tree, struct tree_bounds bounds) {
    struct call_tree inverted = {tree->escape, .names = tree->names, .event = tree->event,
                                 .unit = tree->unit, .sampled = tree->sampled};
    climbers all = {0};
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        if (tree->nodes.at[id].self)
            *vec_add(&all) =
                (struct climber){id, 0, tree->nodes.at[id].self, tree->nodes.at[id].base_self};
    (void)vec_slot(&inverted.nodes, 0);
    for (uint32_t depth = 1; all.count; depth++) {
        climb(&inverted, tree->nodes.at, &all);
        size_t going_on = 0;
        vec_each (c, &all) {
            struct call_node *node = &inverted.nodes.at[c->to];
            if (c->from && depth < bounds.depth && node->total >= bounds.weight) {
                all.at[going_on++] = *c;
                continue;
            }
            node->self = add_clamped(node->self, c->weight);
            node->base_self = add_clamped(node->base_self, c->base);
        }
        all.count = going_on;
    }
    vec_deinit(&all);
    tree->names = (struct string_pool){0};
    call_tree_deinit(tree);
    *tree = inverted;
    call_tree_finish(tree);
}

void call_tree_deinit(struct call_tree *tree) {
    vec_deinit(&tree->nodes);
    string_pool_deinit(&tree->names);
    map_deinit(&tree->children);
}
