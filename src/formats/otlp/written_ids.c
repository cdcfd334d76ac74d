#include "formats/otlp/written_ids.h"

enum { ANY_PROCESS = 0 };

static uint64_t make_up(struct id_maker *m) {
    return hash_word(m->seed + ++m->made) ?: 1;
}

static uint64_t narrow(struct trace_id id) {
    return id.low ^ hash_word(id.high);
}

// Such as a packet's number or an address. Random ids are far larger, and need not be remembered.
static bool may_recur(struct trace_id id) {
    return !id.high && trace_id_is_set(id) && id.low + (UINT64_C(1) << 48) < UINT64_C(1) << 49;
}

// `scope` is the trace that a span's id is in, and 0 for a trace's own.
static struct trace_id latest(const struct map *map, struct trace_id id, uint64_t scope,
                              uint32_t process) {
    if (!may_recur(id))
        return id;
    uint64_t key = hash_word(scope);
    return (struct trace_id){map_get(map, id.low, key + process + 1)
                                 ?: map_get(map, id.low, key + ANY_PROCESS) ?: id.low};
}

// The first to use an id keeps it.
static struct trace_id use(struct id_maker *m, struct map *map, struct trace_id id, uint64_t scope,
                           uint32_t process) {
    if (!may_recur(id))
        return id;
    uint64_t key = hash_word(scope),
             written = map_get(map, id.low, key + ANY_PROCESS) ? make_up(m) : id.low;
    map_put(map, id.low, key + ANY_PROCESS, written);
    map_put(map, id.low, key + process + 1, written);
    return (struct trace_id){written};
}

struct span_ids written_parent(struct id_maker *m, const struct event *event,
                               const struct span_ids *around, uint32_t process) {
    const struct span_ids *ids = event_ids(event);
    if (!ids)
        return around ? (struct span_ids){.parent = around->id, .root = around->root}
                      : (struct span_ids){0};
    struct trace_id root = latest(&m->roots, ids->root, 0, process);
    if (!trace_id_is_set(root) && trace_id_is_set(ids->parent))
        root = around ? around->root : ids->parent;
    struct trace_id parent = latest(&m->spans, ids->parent, narrow(root), process);
    return (struct span_ids){.parent = {narrow(parent)}, .root = root};
}

struct span_ids written_ids(struct id_maker *m, const struct event *event,
                            const struct span_ids *around, uint32_t process) {
    struct span_ids written = written_parent(m, event, around, process);
    struct span_ids own = event_ids(event) ? *event_ids(event) : (struct span_ids){0};
    if (trace_id_is_set(own.root) && trace_id_equal(own.id, own.root) &&
        !trace_id_is_set(own.parent))
        written.root = use(m, &m->roots, own.root, 0, process);
    if (!trace_id_is_set(written.root))
        written.root = (struct trace_id){make_up(m), make_up(m)};
    written.id.low = narrow(use(m, &m->spans, own.id, narrow(written.root), process)) ?: make_up(m);
    return written;
}

void id_maker_deinit(struct id_maker *m) {
    map_deinit(&m->spans);
    map_deinit(&m->roots);
}
