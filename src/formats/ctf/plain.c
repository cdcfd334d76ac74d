#include "formats/ctf/plain.h"

enum { MAX_PLAIN_TEXT = 1024, MAX_PLAIN_CONTEXT = 32, MAX_PLAIN_REACH = 16384 };

static bool find_step(const struct op *op, struct plain_step *step) {
    *step = (struct plain_step){.field = op->field};
    if (op->misalignment > 7 || op->roles || op->saves || op->loads || !op->field)
        return false;
    if (op->code == OP_LITTLE && op->length % 8 == 0) {
        step->code = PLAIN_INTEGER;
        step->size = op->length / 8;
        step->mask = UINT64_MAX >> op->spare_bits;
        step->sign = (uint64_t)op->is_signed << (op->length - 1);
    } else if (op->code == OP_UTF8) {
        step->code = PLAIN_STRING;
    } else if (op->type->kind == CTF_TEXT && op->type->unit_size == 1 &&
               op->length <= MAX_PLAIN_TEXT) {
        step->code = PLAIN_TEXT;
        step->size = op->length;
    }
    return step->code != PLAIN_END;
}

static bool add_scope(struct ctf_program *program, uint32_t scope) {
    const struct op *members = &program->ops.at[scope];
    if (!scope)
        return true;
    for (const struct op *op = members + 1; op < members + members->size; op++)
        if (!find_step(op, vec_add(&program->plain_steps)))
            return false;
    return members->misalignment <= 7;
}

static bool add_contexts(struct ctf_program *program, const uint32_t *scopes) {
    if (!scopes[CTF_COMMON_CONTEXT] && !scopes[CTF_SPECIFIC_CONTEXT])
        return true;
    const struct plain_step bracket = {.code = PLAIN_BRACKET, .field = program->context_field};
    *vec_add(&program->plain_steps) = bracket;
    bool is_plain = add_scope(program, scopes[CTF_COMMON_CONTEXT]) &&
                    add_scope(program, scopes[CTF_SPECIFIC_CONTEXT]);
    *vec_add(&program->plain_steps) = bracket;
    return is_plain;
}

void ctf_compile_plain(struct ctf_program *program, struct event_program *event) {
    size_t first = program->plain_steps.count, reach = 0;
    // Each event has a copy of its stream's context, so their number needs a bound of its own.
    bool is_plain = program->ops.at[event->scopes[CTF_COMMON_CONTEXT]].size < MAX_PLAIN_CONTEXT &&
                    add_contexts(program, event->scopes) &&
                    add_scope(program, event->scopes[CTF_PAYLOAD]);
    *vec_add(&program->plain_steps) = (struct plain_step){.code = PLAIN_END};
    for (size_t i = first; i < program->plain_steps.count; i++)
        reach += plain_reach(&program->plain_steps.at[i]);
    if (is_plain && reach <= MAX_PLAIN_REACH) {
        event->first_plain_step = first;
        event->plain_reach = reach;
    } else {
        program->plain_steps.count = first;
    }
}
