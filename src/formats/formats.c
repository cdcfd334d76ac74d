#include "formats/formats.h"

#include <pthread.h>

#include "formats/ctf/ctf.h"
#include "formats/folded/folded.h"
#include "formats/ftrace/dat.h"
#include "formats/ftrace/text.h"
#include "formats/fxt/fxt.h"
#include "formats/heap/heap.h"
#include "formats/json/json.h"
#include "formats/lookalikes.h"
#include "formats/otlp/otlp.h"
#include "formats/parquet/parquet.h"
#include "formats/perf/perf.h"
#include "formats/perf_script/perf_script.h"
#include "formats/perfetto/perfetto.h"
#include "formats/pprof/pprof.h"

// Those that have no magic number go last, the strictest probe first.
const struct format *const FORMATS[] = {
    &FXT_FORMAT,      &CTF_FORMAT,         &PERF_FORMAT,      &TRACE_DAT_FORMAT,
    &HEAP_FORMAT,     &OTLP_FORMAT,        &OTLP_JSON_FORMAT, &CPUPROFILE_FORMAT,
    &JSON_FORMAT,     &FTRACE_TEXT_FORMAT, &PPROF_FORMAT,     &PERF_SCRIPT_FORMAT,
    &PERFETTO_FORMAT, &FOLDED_FORMAT,      &PARQUET_FORMAT,   NULL,
};

const struct bundled_format BUNDLED = {&CTF_FORMAT, "metadata",
                                       (const char *const[]){"ust", "kernel", NULL},
                                       "a lone stream of CTF needs --metadata"};

const struct format *format_of_content(struct text head) {
    const struct format *const *format = FORMATS;
    while (*format && !((*format)->probe && (*format)->probe(head)))
        format++;
    return *format == &JSON_FORMAT && json_lookalike_of(head) ? NULL : *format;
}

void explain_no_format(struct buffer *out, struct text head) {
    const char *lookalike = lookalike_of(head);
    buffer_add_string(out, "not a trace in a format that weft reads");
    if (lookalike)
        return buffer_printf(out, ": it seems to be %s", lookalike);
    buffer_printf(out, " (%s)", format_names(FOR_READING));
    if (!seems_text(head))
        buffer_printf(out, "; %s", BUNDLED.advice);
    else if (could_be_folded(head))
        buffer_add_string(out, "; if its lines are stacks and weights, give --format folded");
}

const struct format *format_of_first_bytes(struct text head) {
    const struct format *format = head.size ? format_of_content(head) : NULL;
    return format && format->has_head && head.size < PROBE_SIZE && !format->has_head(head) ? NULL
                                                                                           : format;
}

const struct format *format_named(const char *name) {
    const struct format *const *format = FORMATS;
    while (*format && strcasecmp((*format)->name, name) != 0)
        format++;
    return *format;
}

static const struct format *format_of_ending(struct text name) {
    for (const struct format *const *format = FORMATS; *format; format++)
        for (const char *const *ending = (*format)->endings; *ending; ending++)
            if (text_ends_with(name, *ending))
                return *format;
    return NULL;
}

// An ending may include that of the compression, as pprof's .pb.gz does.
const struct format *format_of_path(const char *path) {
    struct text stem;
    compression_of_name(path, &stem);
    const struct format *format = format_of_ending(text_of(path));
    return format ? format : format_of_ending(stem);
}

static char names[FORMAT_USES][256];

static void list_names(void) {
    for (enum format_use use = 0; use < FORMAT_USES; use++) {
        char *end = names[use];
        for (const struct format *const *format = FORMATS; *format; format++)
            if (use == FOR_READING ? (*format)->open_reader != NULL : format_is_written(*format))
                end = stpcpy(stpcpy(end, end > names[use] ? ", " : ""), (*format)->name);
        assert(end < names[use] + sizeof *names);
    }
}

const char *format_names(enum format_use use) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_names);
    return names[use];
}
