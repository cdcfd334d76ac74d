#include "targets.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/trace.h>

#include "base/file.h"
#include "formats/eventheader/eventheader.h"
#include "formats/formats.h"
#include "formats/perfetto/perfetto.h"
#include "gen/code/code.h"
#include "gen/config/config.h"
#include "gen/platforms/platforms.h"

#include "pipeline/export.h"
#include "reports/print.h"
#include "sql/hints.h"
#include "sql/id_literals.h"
#include "store/samples.h"
#include "store/spans.h"

// Between the parts of an input that stands for several files. run.py has it too.
#define SEPARATOR "\n=next=\n"

struct memory_file {
    int fd;
    char path[32];
};

static struct memory_file file_of(struct text content) {
    struct memory_file file = {memfd_create("input", MFD_CLOEXEC)};
    if (file.fd < 0 || !write_all(file.fd, content.at, content.size))
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

static void file_close(struct memory_file *file) {
    close(file->fd);
}

static struct text take_part(struct text *rest) {
    const char *end = memmem(rest->at, rest->size, SEPARATOR, strlen(SEPARATOR));
    struct text part = {rest->at, end ? (size_t)(end - rest->at) : rest->size};
    *rest = text_skip(*rest, MIN(part.size + strlen(SEPARATOR), rest->size));
    return part;
}

// Traces.

static bool load(struct reader *events, struct catalog *catalog, void *context, struct error *err) {
    (void)context;
    SCOPED(store_deinit) struct store store = {0};
    return store_load(&store, events, catalog, err) && store_link_spans(&store, err) &&
           store_link_samples(&store, err);
}

static bool print(struct reader *events, struct catalog *catalog, void *options,
                  struct error *err) {
    SCOPED(output_deinit) struct output out = {0};
    if (!output_open(&out, "/dev/null", err))
        abort();
    SCOPED(sink_close) struct sink *printer = printer_open(&out, catalog, options);
    return stream_copy(events, printer, err);
}

// Writers look for symbols, which for perf.data's real programs would take nearly all the time.
enum { LOAD, PRINT_TEXT, PRINT_JSON, WRITE, CHOICES };

// What a parser lets through may break what follows, so inputs take turns at the consumers.
static void consume(struct pipeline *pipeline, size_t choice) {
    static const char *const WRITTEN[] = {"fxt",    "perfetto", "json",     "pprof",
                                          "folded", "otlp",     "otlp-json"};

    struct error err = {0};
    struct print_options options = {.as_json = choice % CHOICES == PRINT_JSON};
    SCOPED(output_deinit) struct output out = {0};

    if (choice % CHOICES == LOAD)
        pipeline_run(pipeline, &(struct consumer){load, .symbols = NO_SYMBOLS}, &err);
    else if (choice % CHOICES != WRITE)
        pipeline_run(pipeline,
                     &(struct consumer){print, &options, .needs_time_order = true,
                                        .cuts_spans = true, .raw = TAKES_RAW_PLACED,
                                        .symbols = NO_SYMBOLS},
                     &err);
    else if (output_open(&out, "/dev/null", &err))
        export_traces(pipeline, format_named(WRITTEN[choice / CHOICES % COUNT_OF(WRITTEN)]), NULL,
                      &out, &err);
}

static void read_as(const char *format, struct text input) {
    SCOPED(file_close) struct memory_file file = file_of(input);
    SCOPED(pipeline_deinit) struct pipeline pipeline = {0};
    if (inputs_add(&pipeline.inputs, file.path, NULL, &(struct error){0}) &&
        inputs_only_format(&pipeline.inputs) == format_named(format))
        consume(&pipeline, strcmp(format, "perf") == 0 ? input.size % WRITE : input.size);
}

static void fuzz_otlp(struct text input) {
    read_as("otlp", input);
}

static void fuzz_otlp_json(struct text input) {
    read_as("otlp-json", input);
}

// The rewriting must keep a query that has no quotes as it is.
static void fuzz_ids(struct text input) {
    SCOPED(free_string)
    char *sql = format_string("%.*s", (int)input.size, input.size ? input.at : "");
    SCOPED(free_string) char *expanded = expand_id_literals(sql);
    if (!strchr(sql, '\'') && strcmp(sql, expanded) != 0)
        abort();
    free(add_hints(expanded));
}

#define READ_AS(format)                                                                            \
    static void fuzz_##format(struct text input) {                                                 \
        read_as(#format, input);                                                                   \
    }
// clang-format off
READ_AS(fxt) READ_AS(perfetto) READ_AS(json) READ_AS(perf) READ_AS(heap)
READ_AS(ftrace) READ_AS(pprof) READ_AS(folded)

static void read_ctf(struct text rules, struct text metadata, struct text stream) {
    // clang-format on
    SCOPED(file_close)
    struct memory_file rules_file = file_of(rules), metadata_file = file_of(metadata),
                       stream_file = file_of(stream);
    SCOPED(pipeline_deinit) struct pipeline pipeline = {0};
    struct error err = {0};
    if ((rules.size == 0 || rule_set_add_file(&pipeline.rules, rules_file.path, &err)) &&
        inputs_add(&pipeline.inputs, stream_file.path, metadata_file.path, &err))
        consume(&pipeline, rules.size + stream.size);
}

// These three differ in their seeds: metadata of either kind with a short stream, or short
// metadata with a long stream.
static void fuzz_ctf(struct text input) {
    struct text metadata = take_part(&input);
    read_ctf(text_of(""), metadata, input);
}

static void fuzz_rules(struct text input) {
    struct text rules = take_part(&input), metadata = take_part(&input);
    read_ctf(rules, metadata, input);
}

// A descriptor set, and a Perfetto trace that it describes.
static void fuzz_descriptors(struct text input) {
    struct text set = take_part(&input);
    SCOPED(file_close) struct memory_file set_file = file_of(set), trace_file = file_of(input);
    SCOPED(pipeline_deinit) struct pipeline pipeline = {0};
    struct error err = {0};
    if ((set.size == 0 ||
         perfetto_add_descriptor_set(&pipeline.descriptor_sets, set_file.path, &err)) &&
        inputs_add(&pipeline.inputs, trace_file.path, NULL, &err) &&
        inputs_only_format(&pipeline.inputs) == &PERFETTO_FORMAT)
        consume(&pipeline, set.size + input.size);
}

static void fuzz_trace_dat(struct text input) {
    read_as("trace-cmd", input);
}

static void fuzz_perf_script(struct text input) {
    read_as("perf-script", input);
}

// V8's profiles, alone or among trace events.
static void fuzz_cpuprofile(struct text input) {
    read_as("cpuprofile", input);
    read_as("json", input);
}

static void fuzz_archive(struct text input) {
    SCOPED(file_close) struct memory_file file = file_of(input);
    SCOPED(pipeline_deinit) struct pipeline pipeline = {0};
    if (inputs_add(&pipeline.inputs, file.path, NULL, &(struct error){0}) &&
        pipeline.inputs.archives.count)
        consume(&pipeline, input.size % WRITE);
}

// The rest.

static void fuzz_eventheader(struct text input) {
    SCOPED(catalog_deinit) struct catalog catalog = {0};
    SCOPED(batch_deinit) struct batch batch = {0};
    catalog_init(&catalog);
    struct read_request request = {.catalog = &catalog,

                                   .source = catalog_add(&catalog.sources, .is_raw = true)};
    struct eventheader_decoder *decoder = eventheader_open(&request);
    uint32_t tracepoint = eventheader_add_tracepoint(decoder, take_part(&input));
    while (input.size) {
        struct text part = take_part(&input);
        // A copy of its own, so that ASan sees a read past its end.
        SCOPED(free_string)
        char *copy = memcpy(allocate_zeroed(part.size ?: 1), part.at, part.size);
        batch_clear(&batch);
        batch_start(&batch, EVENT_INSTANT, 0);
        eventheader_decode(decoder, tracepoint, (struct text){copy, part.size}, &batch);
    }
    eventheader_close(decoder);
}

static void fuzz_gen(struct text input) {
    SCOPED(file_close) struct memory_file file = file_of(input);
    SCOPED(gen_tracer_deinit) struct gen_tracer tracer = {0};
    SCOPED(gen_files_deinit) gen_files files = {0};
    SCOPED(buffer_deinit) struct buffer effective = {0};
    struct error err = {0};
    struct gen_config_request request = {file.path, .effective = &effective,
                                         .warning = &(struct error){0}};
    if (!gen_read_config(&request, &tracer, &err) || !gen_add_source(&files, &tracer, &err))
        return;
    gen_add_headers(&files, &tracer);
    gen_add_metadata(&files, &tracer);
    gen_add_platform(&files, &tracer, gen_platform_named("ring"), &err);
}

// What it takes, it must write as a header that gives the same again.
static void fuzz_traceparent(struct text input) {
    SCOPED(free_string) char *text = strndup(input.at, input.size);
    struct weft_hierarchy ids, again;
    char written[WEFT_TRACEPARENT_SIZE];
    if (weft_from_traceparent(text, &ids) &&
        !(weft_to_traceparent(ids, written) && weft_from_traceparent(written, &again) &&
          memcmp(&ids, &again, sizeof ids) == 0))
        abort();
}

fuzz_target *fuzz_target_named(const char *name) {
    static const struct {
        const char *name;
        fuzz_target *run;
    } TARGETS[] = {
        {"fxt", fuzz_fxt},
        {"perfetto", fuzz_perfetto},
        {"descriptors", fuzz_descriptors},
        {"json", fuzz_json},
        {"otlp", fuzz_otlp},
        {"otlp-json", fuzz_otlp_json},
        {"ids", fuzz_ids},
        {"perf", fuzz_perf},
        {"pprof", fuzz_pprof},
        {"folded", fuzz_folded},
        {"perf_script", fuzz_perf_script},
        {"cpuprofile", fuzz_cpuprofile},
        {"heap", fuzz_heap},
        {"ftrace", fuzz_ftrace},
        {"archive", fuzz_archive},
        {"trace_dat", fuzz_trace_dat},
        {"tsdl", fuzz_ctf},
        {"ctf2", fuzz_ctf},
        {"streams", fuzz_ctf},
        {"rules", fuzz_rules},
        {"gen", fuzz_gen},
        {"eventheader", fuzz_eventheader},
        {"traceparent", fuzz_traceparent},
    };
    for (size_t i = 0; name && i < COUNT_OF(TARGETS); i++)
        if (strcmp(TARGETS[i].name, name) == 0)
            return TARGETS[i].run;
    fprintf(stderr, "there is no fuzz target \"%s\"\n", name ?: "");
    exit(EXIT_FAILURE);
}
