// Beside what template.h knows, these templates have blocks from a line `@each stream` or
// `@each clock` to a line `@end`, which do not nest.
#include "gen/platforms/platforms.h"

#include <zlib.h>

#include "embedded/file.c.in.h"
#include "embedded/file.h.in.h"
#include "embedded/freertos.c.in.h"
#include "embedded/freertos.h.in.h"
#include "embedded/glue.c.in.h"
#include "embedded/hooks.h.in.h"
#include "embedded/ring.c.in.h"
#include "embedded/ring.h.in.h"
#include "embedded/sink.c.in.h"
#include "embedded/sink.h.in.h"
#include "embedded/stamp.c.in.h"
#include "embedded/starter-freertos.yaml.h"
#include "embedded/starter.yaml.h"
#include "gen/template.h"

struct gen_platform {
    const char *name, *header, *code;
    bool flushes, adjusts_time;
    // For the hooks of a kernel: a configuration, and one of the events of `NAME.yaml`.
    const char *starter, *event;
};

static const struct gen_platform PLATFORMS[] = {
    {"file", FILE_H_IN, FILE_C_IN, .flushes = true},
    {"ring", RING_H_IN, RING_C_IN, .adjusts_time = true},
    {"sink", SINK_H_IN, SINK_C_IN, .flushes = true},
    {"freertos", FREERTOS_H_IN, FREERTOS_C_IN, .starter = STARTER_FREERTOS_YAML,
     .event = "freertos_switch"},
};

static const char EACH[] = "@each ", EACH_STREAM[] = "@each stream\n", END[] = "@end\n",
                  HOOKS_ENDING[] = "-platform.h";

struct job {
    const struct gen_tracer *tracer;
    const char *flushes, *adjusts_time, *checksum, *glue, *stamp, *stream; // as words
};

// In bytes. The field is the first of the context, and only integers and a UUID come before it.
static uint64_t packet_size_offset(const struct gen_tracer *tracer,
                                   const struct gen_stream *stream) {
    uint64_t at = 0;
    vec_each (member, &tracer->packet_header.members)
        at = gen_round_up(at, member->type->alignment) +
             (member->role == GEN_UUID ? GEN_UUID_SIZE * 8 : member->type->size);
    return gen_round_up(at, stream->packet_context.alignment) / 8;
}

static const char *decimal(struct arena *arena, unsigned long long number) {
    return arena_printf(arena, "%llu", number);
}

static void fill_stream(struct buffer *out, const struct gen_tracer *tracer, const char *block,
                        const struct gen_stream *stream) {
    const struct gen_struct *context = &stream->packet_context;
    SCOPED(arena_deinit) struct arena words = {0};
    const char *id = decimal(&words, stream - tracer->streams.at);
    const char *offset = decimal(&words, packet_size_offset(tracer, stream));
    const char *width = decimal(&words, gen_member_for(context, GEN_PACKET_SIZE)->type->size);
    const char *max_size = decimal(&words, gen_max_packet_bits(stream) / 8);
    gen_fill(out, tracer, block,
             GEN_WORDS({"stream", stream->name}, {"id", id},
                       {"clock", stream->clock ? stream->clock->name : NULL},
                       {"extras", GEN_IF(gen_member_for(context, GEN_PARAMETER))},
                       {"size_offset", offset}, {"size_width", width}, {"max_size", max_size}));
}

static void fill_clock(struct buffer *out, const struct job *job, const char *block,
                       const struct gen_clock *clock) {
    SCOPED(free_string) char *id = format_string("%td", clock - job->tracer->clocks.at);
    gen_fill(out, job->tracer, block,
             GEN_WORDS({"clock", clock->name}, {"id", id}, {"time", clock->c_type},
                       {"adjusts_time", job->adjusts_time}));
}

// Takes the text up to `mark`, or all of it, and leaves `*text` at the mark.
static char *take_until(const char **text, const char *mark) {
    const char *start = *text, *found = strstr(start, mark);
    *text = found ? found : start + strlen(start);
    return format_string("%.*s", (int)(*text - start), start);
}

static void fill(struct buffer *out, const struct job *job, const char *text) {
    for (;; text += strlen(END)) {
        SCOPED(free_string) char *plain = take_until(&text, EACH);
        gen_fill(out, job->tracer, plain,
                 GEN_WORDS({"flushes", job->flushes}, {"adjusts_time", job->adjusts_time},
                           {"checksum", job->checksum}, {"glue", job->glue}, {"stamp", job->stamp},
                           {"stream", job->stream},
                           {"big_endian", GEN_IF(job->tracer->is_big_endian)}));
        if (!*text)
            return;
        bool is_for_streams = strncmp(text, EACH_STREAM, strlen(EACH_STREAM)) == 0;
        text = strchr(text, '\n') + 1;
        SCOPED(free_string) char *block = take_until(&text, END);
        if (is_for_streams)
            vec_each (stream, &job->tracer->streams)
                fill_stream(out, job->tracer, block, stream);
        else
            vec_each (clock, &job->tracer->clocks)
                fill_clock(out, job, block, clock);
    }
}

// By this a ring tells its own events from those that another firmware left, and weft tells a
// stream from one of another build.
static unsigned long metadata_checksum(const gen_files *files) {
    vec_each (file, files)
        if (file->folder == GEN_METADATA_FOLDER)
            return crc32_z(0, (const Bytef *)file->text.at, file->text.count);
    abort(); // the caller has not added it
}

static void add_once(gen_files *files, enum gen_folder folder, const struct job *job,
                     const char *ending, const char *text) {
    SCOPED(free_string) char *name = format_string("%s%s", job->tracer->file_prefix, ending);
    vec_each (file, files)
        if (strcmp(file->name, name) == 0)
            return;
    fill(gen_add_file(files, folder, job->tracer, ending), job, text);
}

const struct gen_platform *gen_platform_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(PLATFORMS); i++)
        if (strcmp(PLATFORMS[i].name, name) == 0)
            return &PLATFORMS[i];
    return NULL;
}

static const char *stream_with(const struct gen_tracer *tracer, const char *event_name) {
    vec_each (stream, &tracer->streams)
        vec_each (event, &stream->events)
            if (strcmp(event->name, event_name) == 0)
                return stream->name;
    return NULL;
}

bool gen_add_platform(gen_files *files, const struct gen_tracer *tracer,
                      const struct gen_platform *platform, struct error *err) {
    SCOPED(free_string) char *checksum = format_string("0x%08lx", metadata_checksum(files));
    struct job job = {tracer, GEN_IF(platform->flushes),
                      GEN_IF(platform->adjusts_time && tracer->clocks.count), checksum};
    if (platform->event && !(job.stream = stream_with(tracer, platform->event)))
        return fail(err, "the platform %s needs `$include: [%s.yaml]` in a data stream type",
                    platform->name, platform->name);
    SCOPED(buffer_deinit) struct buffer glue = {0}, stamp = {0};
    fill(&stamp, &job, STAMP_C_IN);
    job.stamp = buffer_string(&stamp);
    fill(&glue, &job, GLUE_C_IN);
    job.glue = buffer_string(&glue);

    SCOPED(free_string) char *header = format_string("-platform-%s.h", platform->name);
    SCOPED(free_string) char *code = format_string("-platform-%s.c", platform->name);
    add_once(files, GEN_HEADER_FOLDER, &job, HOOKS_ENDING, HOOKS_H_IN);
    add_once(files, GEN_HEADER_FOLDER, &job, header, platform->header);
    add_once(files, GEN_CODE_FOLDER, &job, code, platform->code);
    return true;
}

const char *gen_starter_config(char *const *platforms, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (gen_platform_named(platforms[i])->starter)
            return gen_platform_named(platforms[i])->starter;
    return STARTER_YAML;
}
