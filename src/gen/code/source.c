#include <inttypes.h>

#include "gen/code/code.h"
#include "gen/code/layout.h"
#include "gen/code/times.h"
#include "gen/template.h"

#include "embedded/common.c.in.h"
#include "embedded/event.c.in.h"
#include "embedded/stream.c.in.h"

struct stream_writer {
    struct buffer *out;
    const struct gen_tracer *tracer;
    const struct gen_stream *stream;
    uint32_t alignment; // of the end of every event
    const char *id, *begin_time, *end_time, *event_time;
    struct error *err;
};

static const char *value_on_opening(const struct gen_member *member, const void *context) {
    const struct stream_writer *w = context;
    switch (member->role) {
    case GEN_MAGIC:
        return "0xc1fc1fc1ul";
    case GEN_UUID:
        return "TRACE_UUID";
    case GEN_STREAM_ID:
        return w->id;
    case GEN_PACKET_SIZE:
        return "ctx->packet_size";
    case GEN_PACKET_BEGIN_TIME:
        return w->begin_time;
    case GEN_SEQUENCE_NUMBER:
        return "ctx->sequence_number";
    default:
        return NULL;
    }
}

static const char *value_on_closing(const struct gen_member *member, const void *context) {
    const struct stream_writer *w = context;
    switch (member->role) {
    case GEN_CONTENT_SIZE:
        return "ctx->content_size";
    case GEN_PACKET_END_TIME:
        return w->end_time;
    case GEN_DISCARDED_COUNT:
        return "ctx->events_discarded";
    default:
        return NULL;
    }
}

static const char *value_in_header(const struct gen_member *member, const void *context) {
    const struct stream_writer *w = context;
    return member->role == GEN_EVENT_ID ? "id" : w->event_time;
}

static bool is_whole_bytes(const struct gen_struct *structure) {
    vec_each (member, &structure->members)
        if (gen_leaf(member->type)->class != GEN_STRING && gen_leaf(member->type)->size % 8)
            return false;
    return true;
}

static uint32_t alignment_between_events(const struct gen_stream *stream) {
    bool is_whole = is_whole_bytes(&stream->packet_context) &&
                    is_whole_bytes(&stream->event_header) &&
                    is_whole_bytes(&stream->common_context);
    vec_each (event, &stream->events)
        is_whole &= is_whole_bytes(&event->context) && is_whole_bytes(&event->payload);
    return is_whole ? 8 : 1;
}

static bool check_size(const struct stream_writer *w, const struct gen_layout *layout,
                       const char *kind, const char *name) {
    return layout->most_fixed_bits <= GEN_MAX_PACKET_BITS ||
           fail(w->err, "%s: %s `%s` can never fit in a packet, which has %zu MiB at most",
                w->tracer->sources.at[0], kind, name, GEN_MAX_PACKET_BITS / 8 / MIB);
}

// Where the places are used at once, the measures go with the stores.
static const char *whole_body(struct gen_layout *layout) {
    gen_layout_finish(layout);
    buffer_add_text(&layout->measures, buffer_text(&layout->stores));
    return buffer_string(&layout->measures);
}

static bool add_packet_functions(const struct stream_writer *w) {
    const struct gen_stream *stream = w->stream;
    const struct gen_scope packet_header = {&w->tracer->packet_header};
    SCOPED(gen_layout_deinit)
    struct gen_layout open = gen_layout_of_packet(1), close = gen_layout_of_packet(1),
                      header = gen_layout_of_event(1, w->alignment);
    gen_lay_out(&open, packet_header, value_on_opening, w);
    gen_lay_out(&open, gen_scope_of_packet(stream), value_on_opening, w);
    gen_measure_end(&open);
    gen_layout_finish(&open);
    gen_lay_out(&close, packet_header, value_on_closing, w);
    gen_lay_out(&close, (struct gen_scope){&stream->packet_context}, value_on_closing, w);
    gen_lay_out(&header, (struct gen_scope){&stream->event_header}, value_in_header, w);
    const char *close_stores = whole_body(&close), *header_stores = whole_body(&header);

    SCOPED(buffer_deinit) struct buffer prototype = {0};
    gen_add_open_prototype(&prototype, w->tracer, stream);
    uint32_t most = gen_max_packet_bits(stream);
    SCOPED(free_string)
    char *max_size = most < GEN_MAX_PACKET_BITS ? format_string("%" PRIu32 "ul", most) : NULL;
    SCOPED(free_string)
    char *late_bits = gen_late_bits(stream) ? format_string("%u", gen_late_bits(stream)) : NULL;
    gen_fill(w->out, w->tracer, GEN_STREAM_C,
             GEN_WORDS(
                 {"s", stream->name}, {"clock", stream->clock ? stream->clock->name : NULL},
                 {"clock_type", stream->clock ? stream->clock->c_type : NULL},
                 {"max_size", max_size}, {"time_type", gen_time_type(stream)},
                 {"late_bits", late_bits}, {"extends", GEN_IF(gen_extends_clock(stream))},
                 {"whole", GEN_IF(stream->clock && !gen_extends_clock(stream))},
                 {"sequence", GEN_IF(gen_member_for(&stream->packet_context, GEN_SEQUENCE_NUMBER))},
                 {"id", GEN_IF(gen_member_for(&stream->event_header, GEN_EVENT_ID))},
                 {"untimed",
                  GEN_IF(stream->clock && !gen_member_for(&stream->event_header, GEN_EVENT_TIME))},
                 {"open_prototype", buffer_string(&prototype)},
                 {"open_variables", buffer_string(&open.variables)},
                 {"open_measures", buffer_string(&open.measures)},
                 {"open_stores", buffer_string(&open.stores)},
                 {"close_variables", buffer_string(&close.variables)},
                 {"close_stores", close_stores},
                 {"header_variables", buffer_string(&header.variables)},
                 {"header_stores", header_stores}));
    return check_size(w, &open, "the packet context of", stream->name);
}

static bool add_event_function(const struct stream_writer *w, const struct gen_event *event) {
    SCOPED(gen_layout_deinit) struct gen_layout layout = gen_layout_of_event(2, w->alignment);
    gen_lay_out(&layout, (struct gen_scope){&w->stream->event_header}, NULL, NULL);
    struct gen_event_scopes scopes = gen_scopes_of_event(w->stream, event);
    for (size_t i = 0; i < GEN_EVENT_SCOPES; i++)
        gen_lay_out(&layout, scopes.at[i], NULL, NULL);
    gen_measure_end(&layout);
    gen_layout_finish(&layout);

    SCOPED(buffer_deinit) struct buffer prototype = {0};
    gen_add_trace_prototype(&prototype, w->tracer, w->stream, event);
    SCOPED(free_string) char *id = format_string("%td", event - w->stream->events.at);
    gen_fill(w->out, w->tracer, GEN_EVENT_C,
             GEN_WORDS({"s", w->stream->name}, {"id", id}, {"prototype", buffer_string(&prototype)},
                       {"variables", buffer_string(&layout.variables)},
                       {"measures", buffer_string(&layout.measures)},
                       {"stores", buffer_string(&layout.stores)}));
    return check_size(w, &layout, "the event", event->name);
}

static void add_uuid(struct buffer *out, const uint8_t *uuid) {
    buffer_printf(out, "\nstatic const uint8_t TRACE_UUID[%d] = {", GEN_UUID_SIZE);
    for (size_t i = 0; i < GEN_UUID_SIZE; i++)
        buffer_printf(out, "%s0x%02x,", i % (GEN_UUID_SIZE / 2) ? " " : "\n    ", uuid[i]);
    buffer_add_string(out, "\n};\n");
}

// The expression for a time from which a reader takes the high bits of the next.
static char *stored_time(const struct gen_stream *stream, const char *remedy) {
    return gen_late_bits(stream)
               ? format_string("(sctx->stored_time = time_in_%s(sctx, %s))", stream->name, remedy)
               : format_string("time_in_%s(sctx, %s)", stream->name, remedy);
}

bool gen_add_source(gen_files *files, const struct gen_tracer *tracer, struct error *err) {
    struct buffer *out = gen_add_file(files, GEN_CODE_FOLDER, tracer, ".c");
    gen_fill(out, tracer, GEN_COMMON_C, NULL);
    if (gen_member_for(&tracer->packet_header, GEN_UUID))
        add_uuid(out, tracer->uuid);
    vec_each (stream, &tracer->streams) {
        SCOPED(free_string)
        char *id = format_string("%td", stream - tracer->streams.at),
             *end_time = format_string("time_in_%s(sctx, ctx->remedy)", stream->name),
             *begin_time = stored_time(stream, "ctx->remedy"),
             *event_time = stored_time(stream, "remedy");
        struct stream_writer w = {out, tracer,     stream,   alignment_between_events(stream),
                                  id,  begin_time, end_time, event_time,
                                  err};
        if (!add_packet_functions(&w))
            return false;
        vec_each (event, &stream->events)
            if (!add_event_function(&w, event))
                return false;
    }
    return true;
}
