// The kernel's tracepoints, each decoded by its format (ftrace/event_format.h).
#include "formats/ftrace/tracing_data.h"
#include "formats/perf/decoder.h"
#include "model/kernel_events.h"

struct tracepoint {
    uint32_t class;
    struct event_format format;
    bool is_eventheader; // then its format has only where that starts
    uint32_t eventheader;
};

// Formats.

static void add_tracepoint(struct perf_decoder *d, const struct format_text *text,
                           struct kernel_abi abi) {
    struct tracepoint tracepoint = {.format.abi = abi};
    event_format_compile(&tracepoint.format, text, d->catalog, d->further.head_name);
    const struct format_field *first =
        event_format_find(&tracepoint.format, d->catalog, EVENTHEADER_FIRST_FIELD);
    tracepoint.is_eventheader = first && first == tracepoint.format.fields.at;
    if (tracepoint.is_eventheader) {
        d->eventheader = d->eventheader ?: eventheader_open(&d->request);
        tracepoint.eventheader = eventheader_add_tracepoint(d->eventheader, text->name);
    } else {
        tracepoint.class = kernel_class_add(&d->request, text->system, text->name);
    }
    *vec_add(&d->tracepoints) = tracepoint;
    map_put(&d->tracepoint_by_id, text->id, 0, d->tracepoints.count);
}

bool perf_read_tracing_data(struct perf_decoder *d, struct text bytes) {
    SCOPED(tracing_data_deinit) struct tracing_data data = {0};
    struct tracing_cursor c = {cursor_over(bytes)};
    tracing_take_head(&data, &c);
    tracing_take_layouts(&data, &c);
    tracing_take_own_formats(&data, &c);
    tracing_take_systems(&data, &c);
    vec_each (text, &data.formats)
        add_tracepoint(d, text, data.abi);
    return !c.bytes.overrun;
}

static const struct tracepoint *tracepoint_of(const struct perf_decoder *d,
                                              const struct perf_attr *attr) {
    uint64_t number = map_get(&d->tracepoint_by_id, attr->config, 0);
    return number ? &d->tracepoints.at[number - 1] : NULL;
}

uint32_t perf_tracepoint_name(const struct perf_decoder *d, const struct perf_attr *attr) {
    const struct tracepoint *tracepoint = tracepoint_of(d, attr);
    return tracepoint ? d->catalog->classes.at[tracepoint->class].name : 0;
}

struct perf_field perf_tracepoint_field(const struct perf_decoder *d, const struct perf_attr *attr,
                                        const char *name) {
    const struct format_field *field =
        event_format_find(&tracepoint_of(d, attr)->format, d->catalog, name);
    return field && (field->type == TYPE_INT || field->type == TYPE_UINT)
               ? (struct perf_field){field->offset, field->size}
               : (struct perf_field){0};
}

// Records.

static NOINLINE void keep_undecoded(struct perf_decoder *d, struct perf_attr *attr, struct text raw,
                                    struct batch *out) {
    static const struct diagnostic NO_FORMAT = {
        "perf_unknown_tracepoints", SEVERITY_DATA_LOSS,
        "the fields of tracepoints whose format or data the file lacks", .takes_events = true};
    diagnostics_count(&d->catalog->diagnostics, &NO_FORMAT, 1);
    attr->raw_class = attr->raw_class
                          ?: catalog_add(&d->catalog->classes, .name = perf_attr_name(d, attr),
                                         .source = d->request.source, .scopes = 1 << SCOPE_PAYLOAD);
    vec_last(&out->events)->class = attr->raw_class;
    struct field data = {catalog_intern(d->catalog, text_of("data")), TYPE_BYTES};
    d->undecoded_field = catalog_field(d->catalog, data);
    batch_add_text(out, d->undecoded_field, raw);
}

const char *perf_decode_tracepoint(struct perf_decoder *d, struct perf_attr *attr, struct text raw,
                                   struct batch *out) {
    const struct tracepoint *tracepoint = tracepoint_of(d, attr);
    if (unlikely(!tracepoint || !(attr->sample_type & PERF_SAMPLE_RAW))) {
        keep_undecoded(d, attr, raw, out);
        return NULL;
    }
    if (tracepoint->is_eventheader)
        return eventheader_decode(
            d->eventheader, tracepoint->eventheader,
            text_skip(raw, MIN(tracepoint->format.fields.at->offset, raw.size)), out);
    vec_last(&out->events)->class = attr->described_class = tracepoint->class;
    return event_format_decode(&tracepoint->format, raw, out);
}

void perf_tracepoints_mark(const struct perf_decoder *d, struct marks *marks) {
    mark_field(marks, d->undecoded_field);
    vec_each (tracepoint, &d->tracepoints) {
        vec_each (field, &tracepoint->format.fields) {
            mark_field(marks, field->field);
            mark_field(marks, field->element);
        }
    }
}

void perf_tracepoints_deinit(struct perf_decoder *d) {
    vec_each (tracepoint, &d->tracepoints)
        event_format_deinit(&tracepoint->format);
    vec_deinit(&d->tracepoints);
    map_deinit(&d->tracepoint_by_id);
    if (d->eventheader)
        eventheader_close(d->eventheader);
}
