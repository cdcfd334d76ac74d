#include "gen/code/code.h"
#include "gen/code/signature.h"
#include "gen/code/times.h"
#include "gen/template.h"

#include "embedded/api.h.in.h"
#include "embedded/bitfield.h.in.h"

static const char STREAM_START[] = "\n"
                                   "/* The stream `@s@`. */\n"
                                   "\n"
                                   "struct @p@@s@_ctx {\n"
                                   "    struct @p@ctx parent;\n"
                                   "@?time_type@    @time_type@ event_time;\n"
                                   "@?late@    uint64_t stored_time; /* the last in the packet */\n"
                                   "};\n"
                                   "\n"
                                   "@open@;\n"
                                   "void @p@@s@_close_packet(struct @p@@s@_ctx *sctx);\n";

static void add_stream(struct buffer *out, const struct gen_tracer *tracer,
                       const struct gen_stream *stream) {
    SCOPED(buffer_deinit) struct buffer open = {0};
    gen_add_open_prototype(&open, tracer, stream);
    gen_fill(out, tracer, STREAM_START,
             GEN_WORDS({"s", stream->name}, {"open", buffer_string(&open)},
                       {"time_type", gen_time_type(stream)},
                       {"late", GEN_IF(gen_late_bits(stream))}));
    vec_each (event, &stream->events) {
        buffer_add_char(out, '\n');
        gen_add_trace_prototype(out, tracer, stream, event);
        buffer_add_string(out, ";\n");
        if (stream == tracer->default_stream)
            gen_fill(out, tracer, "#define @p@trace_@e@ @p@@s@_trace_@e@\n",
                     GEN_WORDS({"s", stream->name}, {"e", event->name}));
    }
}

static void add_api(struct buffer *out, const struct gen_tracer *tracer) {
    SCOPED(buffer_deinit) struct buffer clocks = {0}, streams = {0};
    vec_each (clock, &tracer->clocks)
        buffer_printf(&clocks, "    %s (*%s_clock_get_value)(void *data);\n", clock->c_type,
                      clock->name);
    bool extends = false;
    vec_each (stream, &tracer->streams) {
        add_stream(&streams, tracer, stream);
        extends |= gen_extends_clock(stream);
    }
    bool names_default = tracer->defines_default_stream && tracer->default_stream;
    gen_fill(out, tracer, GEN_API_H,
             GEN_WORDS({"defines_prefix", GEN_IF(tracer->defines_prefix)},
                       {"default", names_default ? tracer->default_stream->name : NULL},
                       {"real_arrays", GEN_IF(gen_any_parameter(tracer, gen_is_packed_real_array))},
                       {"extends", GEN_IF(extends)}, {"clocks", buffer_string(&clocks)},
                       {"streams", buffer_string(&streams)}));
}

static bool has_doubles(const struct gen_type *type) {
    return gen_leaf(type)->class == GEN_REAL && gen_leaf(type)->size == 64;
}

void gen_add_headers(gen_files *files, const struct gen_tracer *tracer) {
    add_api(gen_add_file(files, GEN_HEADER_FOLDER, tracer, ".h"), tracer);
    bool is_little = !tracer->is_big_endian;
    gen_fill(gen_add_file(files, GEN_HEADER_FOLDER, tracer, "-bitfield.h"), tracer, GEN_BITFIELD_H,
             GEN_WORDS({"little", GEN_IF(is_little)}, {"order", is_little ? "little" : "big"},
                       {"ORDER", is_little ? "LITTLE" : "BIG"},
                       {"native", GEN_IF(tracer->is_native_order)},
                       {"double", GEN_IF(gen_any_parameter(tracer, has_doubles))}));
}
