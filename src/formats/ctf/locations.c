// Finds the field that gives a length or selects an option. An operation whose `size` is still 0 is
// being compiled, and so holds the one that asks.
#include "formats/ctf/compiler.h"

struct search {
    struct compiler *c;
    uint32_t asker;
    const uint32_t *path_end;
    VEC(uint32_t) targets;
};

static struct op *op_at(const struct search *s, uint32_t index) {
    return &s->c->program->ops.at[index];
}

static uint32_t child_toward_asker(const struct search *s, uint32_t holder) {
    uint32_t child = s->asker;
    while (child && s->c->places.at[child].parent != holder)
        child = s->c->places.at[child].parent;
    return child;
}

// A path names only the members of structs, but in TSDL also the options of variants.
static bool follow(struct search *s, uint32_t index, const uint32_t *path) {
    const struct op *op = op_at(s, index);
    if (!index || index == s->asker)
        return false;
    if (op->code < OP_ARRAY) {
        *vec_add(&s->targets) = index;
        return path == s->path_end;
    }
    uint32_t named = path < s->path_end ? map_get(&s->c->members, index, *path) : 0;
    s->c->program->has_lasting_slots |= op->code == OP_CHOICE && op->size;
    if (op->code == OP_STRUCT || (named && s->c->metadata->is_tsdl))
        return named && follow(s, named, path + 1);
    if (op->size == 0)
        return follow(s, child_toward_asker(s, index), path);
    bool found = op->code == OP_CHOICE;
    for (uint32_t option = index + 1; option < index + op->size && found;
         option += op_at(s, option)->size)
        found = follow(s, option, path);
    return found;
}

static uint32_t struct_around(const struct search *s, uint32_t index) {
    do
        index = s->c->places.at[index].parent;
    while (index && op_at(s, index)->code != OP_STRUCT);
    return index;
}

static bool follow_afresh(struct search *s, uint32_t start, const uint32_t *path) {
    s->targets.count = 0;
    return follow(s, start, path);
}

// TSDL looks in the structs around, from the inside out, and then in the scopes before.
static bool look_outward(struct search *s, const uint32_t *path) {
    for (uint32_t around = s->asker; (around = struct_around(s, around));)
        if (follow_afresh(s, around, path))
            return true;
    for (enum ctf_scope scope = s->c->places.at[s->asker].scope; scope > 0; scope--)
        if (follow_afresh(s, s->c->scopes[scope - 1], path))
            return true;
    return false;
}

// A step out that follows a name undoes it.
static bool look_from_start(struct search *s, const struct ctf_location *location) {
    uint32_t start = location->origin == CTF_RELATIVE ? struct_around(s, s->asker)
                                                      : s->c->scopes[location->origin];
    VEC(uint32_t) names = {0};
    vec_each (step, &location->path) {
        if (*step != STEP_OUT)
            *vec_add(&names) = *step;
        else if (names.count)
            names.count--;
        else
            start = start ? struct_around(s, start) : 0;
    }
    s->path_end = names.at ? vec_last(&names) + 1 : NULL;
    bool found = names.count && follow(s, start, names.at);
    vec_deinit(&names);
    return found;
}

static bool take_length_from_environment(struct compiler *c, struct op *op) {
    const struct ctf_location *location = &op->type->location;
    if (!c->metadata->is_tsdl || op->code == OP_CHOICE || location->path.count != 2 ||
        !text_is(catalog_text(c->catalog, location->path.at[0]), "env"))
        return false;
    const struct ctf_setting *setting =
        ctf_find_setting(c->metadata, catalog_text(c->catalog, location->path.at[1]).at);
    op->length = setting ? setting->number : 0;
    return setting && setting->is_number && setting->number >= 0;
}

static bool suits(const struct compiler *c, const struct ctf_type *asker,
                  const struct ctf_type *target) {
    bool is_integer = target->kind == CTF_INTEGER || target->kind == CTF_VARINT;
    if (asker->kind == CTF_VARIANT)
        return is_integer && (target->has_labels || !c->metadata->is_tsdl);
    if (asker->kind == CTF_OPTIONAL)
        return is_integer ? asker->members.at->ranges.count > 0 : target->kind == CTF_BOOLEAN;
    return is_integer && (!target->is_signed || c->metadata->is_tsdl);
}

// Only one of several targets is in any event, so they can share a slot.
static void share_slot(struct search *s) {
    struct ctf_program *program = s->c->program;
    uint32_t slot = op_at(s, *s->targets.at)->saves;
    op_at(s, s->asker)->loads = slot = slot ? slot : ++program->slots;
    vec_each (target, &s->targets) {
        uint32_t old = op_at(s, *target)->saves;
        op_at(s, *target)->saves = slot;
        for (uint32_t i = 0; old && old != slot && i < s->asker; i++) {
            op_at(s, i)->saves = op_at(s, i)->saves == old ? slot : op_at(s, i)->saves;
            op_at(s, i)->loads = op_at(s, i)->loads == old ? slot : op_at(s, i)->loads;
        }
    }
}

uint32_t resolve_location(struct compiler *c) {
    struct op *op = vec_last(&c->program->ops);
    const struct ctf_type *type = op->type;
    const struct ctf_location *location = &type->location;
    if (location->path.count == 0)
        return fail_on_type(c, type, "the variant has no tag");
    if (take_length_from_environment(c, op))
        return 0;
    struct search s = {c, c->program->ops.count - 1, vec_last(&location->path) + 1};
    bool found = c->metadata->is_tsdl && location->origin == CTF_RELATIVE
                     ? look_outward(&s, location->path.at)
                     : look_from_start(&s, location);
    if (!found || s.targets.count == 0)
        fail_on_type(c, type, "no such field comes before this one");
    vec_each (target, &s.targets)
        if (!suits(c, type, op_at(&s, *target)->type))
            fail_on_type(c, type, "that field's type cannot %s",
                         op->code == OP_CHOICE ? "select an option" : "be a length");
    uint32_t first = c->err->failed ? 0 : *s.targets.at;
    if (first)
        share_slot(&s);
    vec_deinit(&s.targets);
    return first;
}
