#include "gen/code/signature.h"

struct gen_event_scopes gen_scopes_of_event(const struct gen_stream *stream,
                                            const struct gen_event *event) {
    return (struct gen_event_scopes){
        {{&stream->common_context, "cc_"}, {&event->context, "sc_"}, {&event->payload, "p_"}}};
}

struct gen_scope gen_scope_of_packet(const struct gen_stream *stream) {
    return (struct gen_scope){&stream->packet_context, "pc_"};
}

const struct gen_type *gen_leaf(const struct gen_type *type) {
    while (gen_is_array(type))
        type = type->element;
    return type;
}

unsigned gen_c_width(unsigned size) {
    return size <= 8 ? 8 : size <= 16 ? 16 : size <= 32 ? 32 : 64;
}

bool gen_is_packed_real_array(const struct gen_type *type) {
    const struct gen_type *leaf = gen_leaf(type);
    return leaf != type && leaf->class == GEN_REAL && leaf->alignment != leaf->size;
}

static bool any_member(const struct gen_struct *structure, bool (*test)(const struct gen_type *)) {
    vec_each (member, &structure->members)
        if (member->role == GEN_PARAMETER && test(member->type))
            return true;
    return false;
}

bool gen_any_parameter(const struct gen_tracer *tracer, bool (*test)(const struct gen_type *)) {
    vec_each (stream, &tracer->streams) {
        if (any_member(&stream->packet_context, test) || any_member(&stream->common_context, test))
            return true;
        vec_each (event, &stream->events)
            if (any_member(&event->context, test) || any_member(&event->payload, test))
                return true;
    }
    return false;
}

// Ends where a name can follow.
static void add_c_type(struct buffer *out, const struct gen_tracer *tracer,
                       const struct gen_type *type) {
    const struct gen_type *leaf = gen_leaf(type);
    if (leaf != type || leaf->class == GEN_STRING)
        buffer_add_string(out, "const ");
    if (gen_is_packed_real_array(type))
        buffer_printf(out, "%spacked_", tracer->prefix);
    if (leaf->class == GEN_INTEGER)
        buffer_printf(out, "%sint%u_t ", leaf->is_signed ? "" : "u", gen_c_width(leaf->size));
    else if (leaf->class == GEN_REAL)
        buffer_add_string(out, leaf->size == 32 ? "float " : "double ");
    else
        buffer_add_string(out, "char *");
    for (; type != leaf; type = type->element)
        buffer_add_string(out, *vec_last(out) == '*' ? "const *" : "*");
}

static void add_parameters(struct buffer *out, const struct gen_tracer *tracer,
                           struct gen_scope scope) {
    vec_each (member, &scope.structure->members) {
        if (member->role != GEN_PARAMETER)
            continue;
        buffer_add_string(out, ",\n    ");
        add_c_type(out, tracer, member->type);
        buffer_printf(out, "%s%s", scope.prefix, member->name);
    }
}

static void start_prototype(struct buffer *out, const struct gen_tracer *tracer,
                            const struct gen_stream *stream, const char *verb, const char *object) {
    buffer_printf(out, "void %s%s_%s_%s(struct %s%s_ctx *sctx", tracer->prefix, stream->name, verb,
                  object, tracer->prefix, stream->name);
}

void gen_add_open_prototype(struct buffer *out, const struct gen_tracer *tracer,
                            const struct gen_stream *stream) {
    start_prototype(out, tracer, stream, "open", "packet");
    add_parameters(out, tracer, gen_scope_of_packet(stream));
    buffer_add_char(out, ')');
}

void gen_add_trace_prototype(struct buffer *out, const struct gen_tracer *tracer,
                             const struct gen_stream *stream, const struct gen_event *event) {
    start_prototype(out, tracer, stream, "trace", event->name);
    struct gen_event_scopes scopes = gen_scopes_of_event(stream, event);
    for (size_t i = 0; i < GEN_EVENT_SCOPES; i++)
        add_parameters(out, tracer, scopes.at[i]);
    buffer_add_char(out, ')');
}
