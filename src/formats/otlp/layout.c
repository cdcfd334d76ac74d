#include "formats/otlp/layout.h"

enum { MAX_TIED_SIZE = 16 * MIB, MAX_CALLERS = 64, MAX_CALLER_SIZE = 256, MAX_ORPHANS = 1 << 16 };

// In the sorter, followed by the event's details.
struct item {
    struct event event;
    struct span_ids ids;
    int64_t result;
    bool was_taken; // so it only counts as a child
};

struct tie {
    const struct item *item;
    bool is_placed;
};

// What a map finds a span by.
struct span_key {
    uint64_t id, scope;
};

// A span that is open, or that has open children.
struct node {
    struct span_key key;
    uint32_t parent, children;
    bool is_open, was_taken;
    bool is_inner, has_inner; // it is on its parent's track; a child is on its own
    uint64_t ordinal;
    int64_t since, awaited, result;
    struct event end;
};

// A link has two, side by side. Those of one span are a list, which counts from 1.
struct link_end {
    uint64_t flow;
    size_t next;
    bool is_placed;
};

// A span that was taken while its parent had not come. `earlier` is its sibling's number, from 1.
struct orphan {
    struct span_key parent;
    int64_t ts, dur;
    uint64_t earlier;
};

static struct span_key key_of(struct trace_id id, struct trace_id root, uint32_t track) {
    return (struct span_key){id.low, hash_word(hash_word(root.high) ^ root.low) + track};
}

static struct span_key own_key(const struct item *item) {
    return key_of(item->ids.id, item->ids.root, item->event.track);
}

static struct span_key parent_key(const struct item *item) {
    return key_of(item->ids.parent, item->ids.root, item->event.track);
}

static uint64_t find(const struct map *map, struct span_key key) {
    return key.id ? map_get(map, key.id, key.scope) : 0;
}

static void put(struct map *map, struct span_key key, uint64_t value) {
    map_put(map, key.id, key.scope, value);
}

// Children that came before their parent, while following.

static struct orphan *orphan_numbered(struct span_layout *l, uint64_t number) {
    return vec_slot(&l->orphans, number % MAX_ORPHANS);
}

static void remember_orphan(struct span_layout *l, const struct item *item) {
    struct orphan *orphan = orphan_numbered(l, ++l->orphan_count);
    if (find(&l->orphans_by_parent, orphan->parent) + MAX_ORPHANS == l->orphan_count)
        put(&l->orphans_by_parent, orphan->parent, 0);
    *orphan = (struct orphan){parent_key(item), item->event.ts, item->event.dur,
                              find(&l->orphans_by_parent, parent_key(item))};
    put(&l->orphans_by_parent, orphan->parent, l->orphan_count);
}

static void recall_orphans(struct span_layout *l, const struct item *parent) {
    uint64_t number = find(&l->orphans_by_parent, own_key(parent));
    put(&l->orphans_by_parent, own_key(parent), 0);
    while (number && number + MAX_ORPHANS > l->orphan_count) {
        const struct orphan *orphan = orphan_numbered(l, number);
        *(struct item *)sorter_add(&l->items, orphan->ts, sizeof(struct item)) = (struct item){
            {orphan->ts, .dur = orphan->dur, .kind = EVENT_COMPLETE, .track = parent->event.track},
            {.parent = parent->ids.id, .root = parent->ids.root},
            .was_taken = true};
        number = orphan->earlier;
    }
}

// Adding.

void span_layout_add(struct span_layout *l, const struct event *event, int64_t result) {
    struct item item = {*event, *event_ids(event), result};
    char *room = sorter_add(&l->items, event->ts, sizeof item + event->details_size);
    memcpy(mempcpy(room, &item, sizeof item), event->details, event->details_size);
    l->added++;
    if (l->orphans_by_parent.count)
        recall_orphans(l, &item);
}

static void add_link_end(struct span_layout *l, struct span_key span, uint64_t flow) {
    *vec_add(&l->link_ends) = (struct link_end){flow, find(&l->link_ends_by_id, span)};
    put(&l->link_ends_by_id, span, l->link_ends.count);
}

void span_layout_link(struct span_layout *l, const struct span_ids *a, const struct span_ids *b) {
    struct span_key from = key_of(a->id, a->root, 0), to = key_of(b->id, b->root, 0);
    uint64_t flow = hash_word(hash_word(from.id ^ from.scope) + (to.id ^ to.scope));
    add_link_end(l, from, flow);
    add_link_end(l, to, flow);
}

// Open spans.

static struct node *node_at(const struct span_layout *l, uint32_t id) {
    return &l->nodes.at[id];
}

static uint32_t new_node(struct span_layout *l, struct span_key key) {
    uint32_t id =
        l->free_nodes.count ? l->free_nodes.at[--l->free_nodes.count] : MAX(l->nodes.count, 1);
    *vec_slot(&l->nodes, id) = (struct node){key};
    if (key.id)
        put(&l->nodes_by_id, key, id);
    return id;
}

static void release_node(struct span_layout *l, uint32_t id) {
    const struct node *node = node_at(l, id);
    if (node->is_open || node->children)
        return;
    if (node->key.id)
        put(&l->nodes_by_id, node->key, 0);
    *vec_add(&l->free_nodes) = id;
}

// Comes before each change to a node.
static void count_time(struct node *node, int64_t now) {
    if (node->is_open && node->children && !node->has_inner)
        node->awaited += now - node->since;
    node->since = now;
}

static bool ends_before(const struct span_layout *l, uint32_t a, uint32_t b) {
    const struct node *x = node_at(l, a), *y = node_at(l, b);
    return x->end.ts != y->end.ts ? x->end.ts < y->end.ts : x->ordinal > y->ordinal;
}

static void push_end(struct span_layout *l, uint32_t id) {
    size_t at = l->ends.count;
    for ((void)vec_add(&l->ends); at && ends_before(l, id, l->ends.at[(at - 1) / 2]);
         at = (at - 1) / 2)
        l->ends.at[at] = l->ends.at[(at - 1) / 2];
    l->ends.at[at] = id;
}

static uint32_t pop_end(struct span_layout *l) {
    uint32_t *heap = l->ends.at, first = heap[0], last = heap[--l->ends.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < l->ends.count; at = child) {
        child += child + 1 < l->ends.count && ends_before(l, heap[child + 1], heap[child]);
        if (!ends_before(l, heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

// Events.

static struct event *add_event(const struct item *item, uint64_t key, struct batch *out) {
    struct event event = item->event;
    event.details = (const struct detail *)(item + 1);
    event.kind = event.kind == EVENT_COMPLETE ? EVENT_BEGIN : event.kind;
    event.flags = EVENT_KEYED;
    event.key = key;
    return batch_copy(out, &event);
}

static void add_callers(const struct span_layout *l, uint32_t parent, struct batch *out) {
    struct text names[MAX_CALLERS];
    size_t count = 0, size = 0;
    for (; parent && node_at(l, parent)->is_open && count < MAX_CALLERS; count++) {
        const struct node *node = node_at(l, parent);
        const char *name =
            catalog_text(l->catalog, l->catalog->classes.at[node->end.class].name).at;
        names[count] = (struct text){name, strnlen(name, MAX_CALLER_SIZE)};
        size += names[count].size + 1;
        parent = node->parent;
    }
    for (char *at = count ? batch_add_detail(out, FIELD_CALLERS, size) : NULL; count--;
         *at++ = '\0')
        at = mempcpy(at, names[count].at, names[count].size);
}

static void add_flows(struct span_layout *l, const struct item *item, struct batch *out) {
    struct span_key key = key_of(item->ids.id, item->ids.root, 0);
    for (size_t next = find(&l->link_ends_by_id, key); next;
         next = l->link_ends.at[next - 1].next) {
        struct link_end *end = &l->link_ends.at[next - 1];
        bool is_second = l->link_ends.at[(next - 1) ^ 1].is_placed;
        batch_add_flow(out, (struct flow_link){end->flow, is_second ? FLOW_END : FLOW_BEGIN});
        end->is_placed = true;
    }
    put(&l->link_ends_by_id, key, 0);
}

static void end_first(struct span_layout *l, struct batch *out) {
    uint32_t id = pop_end(l);
    struct node *node = node_at(l, id), *parent = node_at(l, node->parent);
    count_time(node, node->end.ts);
    node->is_open = false;
    if (!node->was_taken) {
        batch_borrow(out, &node->end);
        if (!(node->end.flags & EVENT_UNFINISHED))
            batch_set_result(out, node->result);
        if (node->awaited)
            batch_add_word(out, FIELD_AWAITED, node->awaited);
    }
    if (node->parent) {
        count_time(parent, node->end.ts);
        parent->children--;
        parent->has_inner &= !node->is_inner;
        release_node(l, node->parent);
    }
    release_node(l, id);
}

// A span with the id of an open one is not found by it.
static uint32_t node_for(struct span_layout *l, const struct item *item) {
    uint32_t known = find(&l->nodes_by_id, own_key(item));
    if (known && node_at(l, known)->is_open)
        return new_node(l, (struct span_key){0});
    return known ?: new_node(l, own_key(item));
}

static uint32_t parent_for(struct span_layout *l, const struct item *item) {
    struct span_key key = parent_key(item);
    if (!key.id || key.id == item->ids.id.low)
        return 0;
    return find(&l->nodes_by_id, key) ?: new_node(l, key);
}

static void begin_span(struct span_layout *l, const struct item *item, struct batch *out) {
    const struct event *span = &item->event;
    uint32_t parent_id = parent_for(l, item), id = node_for(l, item);
    struct node *node = node_at(l, id), *parent = node_at(l, parent_id);
    int64_t end = span->ts + span->dur;
    bool is_inner =
        parent->is_open && !parent->has_inner && end <= parent->end.ts && !item->was_taken;
    uint64_t ordinal = ++l->opened;
    *node =
        (struct node){node->key,
                      parent_id,
                      node->children,
                      true,
                      item->was_taken,
                      is_inner,
                      .ordinal = ordinal,
                      .since = span->ts,
                      .result = item->result,
                      .end = {end, .key = is_inner ? parent->end.key : ordinal, .kind = EVENT_END,
                              .flags = EVENT_KEYED | span->flags, .cpu = NO_CPU,
                              .class = span->class, .track = span->track, .thread = span->thread}};
    push_end(l, id);
    if (parent_id) {
        count_time(parent, span->ts);
        parent->children++;
        parent->has_inner |= is_inner;
    }
    if (item->was_taken)
        return;
    add_event(item, node->end.key, out);
    if (!is_inner)
        add_callers(l, parent_id, out);
    if (l->link_ends_by_id.count)
        add_flows(l, item, out);
    if (l->is_live && parent_id && !parent->is_open)
        remember_orphan(l, item);
}

// The items of one time.

static void gather_ties(struct span_layout *l, int64_t ts) {
    l->tied.count = l->ties.count = 0;
    for (const struct sorted_item *next;
         (next = sorter_peek(&l->items)) && next->key == ts && l->tied.count < MAX_TIED_SIZE;
         sorter_pop(&l->items))
        buffer_add(&l->tied, next->bytes, next->size);
    for (size_t at = 0; at < l->tied.count;) {
        const struct item *item = (const struct item *)(l->tied.at + at);
        *vec_add(&l->ties) = (struct tie){item};
        at += sizeof *item + item->event.details_size;
    }
}

// Unless it `must`, only if its span is open and has nothing inside it.
static void place_instants(struct span_layout *l, bool must, struct batch *out) {
    vec_each (tie, &l->ties) {
        if (tie->is_placed || tie->item->event.kind != EVENT_INSTANT)
            continue;
        uint32_t parent = find(&l->nodes_by_id, parent_key(tie->item));
        bool fits = parent && node_at(l, parent)->is_open && !node_at(l, parent)->has_inner;
        if ((tie->is_placed = fits || must))
            add_event(tie->item, fits ? node_at(l, parent)->end.key : ++l->opened, out);
    }
}

static int longest_first(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct item *a = ((const struct tie *)a_)->item, *b = ((const struct tie *)b_)->item;
    return COMPARE(b->event.dur, a->event.dur) ?: COMPARE(a, b);
}

// Each begins after its parent, if that is among them.
static void begin_spans(struct span_layout *l, struct batch *out) {
    bool are_several = l->ties.count > 1;
    vec_sort(&l->ties, longest_first, NULL);
    for (size_t i = 0; are_several && i < l->ties.count; i++)
        put(&l->ties_by_id, own_key(l->ties.at[i].item), i + 1);
    for (size_t i = 0; i < l->ties.count; i++) {
        for (size_t next = i + 1; next && !l->ties.at[next - 1].is_placed &&
                                  l->ties.at[next - 1].item->event.kind == EVENT_COMPLETE;
             next = find(&l->ties_by_id, parent_key(l->ties.at[next - 1].item))) {
            l->ties.at[next - 1].is_placed = true;
            *vec_add(&l->chain) = next - 1;
        }
        while (l->chain.count)
            begin_span(l, l->ties.at[l->chain.at[--l->chain.count]].item, out);
    }
    for (size_t i = 0; are_several && i < l->ties.count; i++)
        put(&l->ties_by_id, own_key(l->ties.at[i].item), 0);
}

static int64_t first_end(const struct span_layout *l) {
    return node_at(l, l->ends.at[0])->end.ts;
}

static void place_ties(struct span_layout *l, int64_t ts, struct batch *out) {
    gather_ties(l, ts);
    place_instants(l, false, out);
    while (l->ends.count && first_end(l) == ts) {
        end_first(l, out);
        if (l->ties.count <=
            BATCH_EVENTS) // an instant may be at the end of a span and of its child
            place_instants(l, false, out);
    }
    begin_spans(l, out);
    place_instants(l, true, out);
}

bool span_layout_take(struct span_layout *l, struct batch *out, struct error *err) {
    if (!l->is_being_taken)
        sorter_rewind(&l->items);
    l->is_being_taken = true;
    while (l->is_being_taken && !batch_is_full(out)) {
        const struct sorted_item *next = sorter_peek(&l->items);
        if (l->ends.count && (!next || first_end(l) < next->key))
            end_first(l, out);
        else if (next)
            place_ties(l, next->key, out);
        else
            l->is_being_taken = false;
    }
    if (!sorter_ok(&l->items, err))
        return false;
    if (!l->is_being_taken) {
        sorter_clear(&l->items);
        map_deinit(&l->link_ends_by_id);
        l->added = l->link_ends.count = 0;
    }
    return true;
}

void span_layout_deinit(struct span_layout *l) {
    sorter_deinit(&l->items);
    buffer_deinit(&l->tied);
    vec_deinit(&l->ties);
    map_deinit(&l->ties_by_id);
    vec_deinit(&l->chain);
    vec_deinit(&l->nodes);
    vec_deinit(&l->free_nodes);
    vec_deinit(&l->ends);
    map_deinit(&l->nodes_by_id);
    vec_deinit(&l->link_ends);
    map_deinit(&l->link_ends_by_id);
    vec_deinit(&l->orphans);
    map_deinit(&l->orphans_by_parent);
}
