#include "model/repeated_arrays.h"

static const struct diagnostic REPEATED = {
    "arrays_repeated", SEVERITY_DATA_LOSS,
    "arrays whose key comes twice in a slice, which the format merges in another way"};

struct visit {
    struct repeated_arrays *arrays;
    struct catalog *catalog;
    uint64_t place, span;
    bool appends;
};

static void visit_arg(const struct visit *v, const struct detail *arg, uint64_t outer_key) {
    const struct field *field = &v->catalog->fields.at[arg->field];
    uint64_t key = hash_word(outer_key + field->name);
    if (field->type == TYPE_STRUCT)
        detail_each_child (child, arg)
            visit_arg(v, child, key);
    if (field->type != TYPE_ARRAY || arg->size == 0)
        return;
    bool is_repeated = map_get(&v->arrays->last_spans, v->place, key) == v->span;
    diagnostics_count(&v->catalog->diagnostics, &REPEATED,
                      is_repeated && field->appends != v->appends);
    map_put(&v->arrays->last_spans, v->place, key, v->span);
}

static void visit_event(struct visit *v, const struct event *event) {
    struct slice_stack *track = vec_slot(&v->arrays->tracks, event->track);
    // Spans that began before the first array are not on the stack.
    bool is_known_end = event->kind == EVENT_END && track->open.count;
    v->span = is_known_end ? track->open.at[--track->open.count] : ++v->arrays->spans;
    v->place = pack_pair(event->track, track->open.count);
    if (event->kind == EVENT_BEGIN)
        *vec_add(&track->open) = v->span;
    event_each_arg (arg, event)
        visit_arg(v, arg, 0);
}

void count_repeated_arrays(struct repeated_arrays *r, struct catalog *catalog,
                           const struct batch *in, bool appends) {
    for (; r->known_fields < catalog->fields.count; r->known_fields++)
        r->has_arrays |= catalog->fields.at[r->known_fields].type == TYPE_ARRAY;
    if (!r->has_arrays)
        return;
    struct visit visit = {r, catalog, .appends = appends};
    vec_each (event, &in->events)
        if (event->kind <= EVENT_INSTANT)
            visit_event(&visit, event);
}

void repeated_arrays_deinit(struct repeated_arrays *r) {
    vec_each (track, &r->tracks)
        vec_deinit(&track->open);
    vec_deinit(&r->tracks);
    map_deinit(&r->last_spans);
}
