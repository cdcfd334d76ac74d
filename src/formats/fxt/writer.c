// A thread's own track is written as begins and ends, which Perfetto nests and binds flows to
// without fault. All other spans are async.
#include "formats/fxt/writer.h"

#include <errno.h>

#include "formats/fxt/encoder.h"
#include "formats/fxt/recording.h"
#include "formats/fxt/scheduling.h"
#include "formats/lost_events.h"
#include "formats/perfetto/kept_counts.h"
#include "formats/perfetto/perfetto.h"
#include "model/flatten.h"
#include "model/repeated_arrays.h"

static const struct diagnostic TOO_MANY_ARGS = {
    "fxt_too_many_arguments", SEVERITY_DATA_LOSS,
    "arguments beyond the 15 that an FXT event can hold"};
static const struct diagnostic LOG_ARGS = {"fxt_log_arguments", SEVERITY_DATA_LOSS,
                                           "arguments of logs, which FXT cannot hold"};
static const struct diagnostic BLOBS_TOO_LARGE = {
    "fxt_blobs_too_large", SEVERITY_DATA_LOSS,
    "blobs that are too large for Perfetto to step over"};

static const struct span_ids NO_IDS;

struct result {
    bool is_known;
    int64_t value;
};

struct written_span {
    uint32_t class;
    bool has_ids;
    struct result result; // if it came with the begin
    struct span_ids ids;
};

struct written_track {
    VEC(struct written_span) open;
    uint64_t async_id;
    bool is_renamed;
};

struct fxt_writer {
    struct sink sink;
    struct fxt_encoder encoder;
    struct catalog *catalog;
    struct flattener flattener;
    VEC(struct written_track) tracks;
    uint64_t async_ids;
    struct distinct_ids counters;
    bool has_begun;
    struct repeated_arrays arrays;
    VEC(uint32_t) main_threads; // by process, for events that have no thread
    // Perfetto shows profiles only as its own packets, which go into blobs.
    struct sink *profiles;
    struct output packets;
    struct batch profile_events;
};

static void put_args(struct fxt_writer *w, const struct event *event) {
    struct fxt_encoder *e = &w->encoder;
    flattener_start(&w->flattener);
    flattener_add(&w->flattener, event->details, event->details_size);
    vec_each (leaf, &w->flattener.leaves) {
        if (e->args == FXT_MAX_ARGS) {
            diagnostics_count(&w->catalog->diagnostics, &TOO_MANY_ARGS, 1);
            continue;
        }
        unsigned name = fxt_string_ref(e, w->flattener.keys.at[leaf->key].name);
        fxt_put_arg(e, name, leaf->type, detail_text(leaf->detail));
    }
}

static void put_id(struct fxt_encoder *e, struct trace_id id, enum reserved_arg low,
                   enum reserved_arg high) {
    fxt_put_word_arg(e, low, TYPE_UINT, id.low);
    if (id.high)
        fxt_put_word_arg(e, high, TYPE_UINT, id.high);
}

// `outer` is the span that a reader will take for the parent, if there is one.
static void put_ids(struct fxt_encoder *e, const struct event *event,
                    const struct written_span *outer) {
    const struct span_ids *ids = event_ids(event);
    if (!ids)
        return;
    bool has_outer = outer && outer->has_ids, is_span = event_has_own_id(event);
    if (is_span)
        put_id(e, ids->id, RESERVED_ID, RESERVED_ID_HIGH);
    if (has_outer ? !trace_id_equal(ids->parent, outer->ids.id)
                  : trace_id_is_set(ids->parent) || !is_span)
        put_id(e, ids->parent, RESERVED_PARENT, RESERVED_PARENT_HIGH);
    if (!trace_id_equal(ids->root, has_outer ? outer->ids.root : ids->id))
        put_id(e, ids->root, RESERVED_ROOT, RESERVED_ROOT_HIGH);
}

static struct result result_of(const struct event *event) {
    return (struct result){event->flags & EVENT_HAS_RESULT, event_result(event)};
}

// `implied` is whether a reader takes no result for a result of 0.
static void put_result(struct fxt_encoder *e, struct result result, bool implied) {
    if (result.is_known != implied || result.value)
        fxt_put_word_arg(e, RESERVED_RESULT, result.is_known ? TYPE_INT : TYPE_NULL, result.value);
}

static void start_timed(struct fxt_encoder *e, const struct event *event) {
    fxt_start_record(e);
    fxt_put_word(e, event->ts);
}

static void end_event(struct fxt_encoder *e, enum fxt_event kind, uint32_t thread, uint32_t class) {
    unsigned category = fxt_string_ref(e, e->catalog->classes.at[class].category);
    unsigned name = fxt_name_ref(e, class);
    fxt_end_record(e, FXT_EVENT | bits_put(FXT_EVENT_KIND, kind) |
                          bits_put(FXT_EVENT_ARGS, e->args) |
                          bits_put(FXT_EVENT_THREAD, fxt_thread_ref(e, thread)) |
                          bits_put(FXT_EVENT_CATEGORY, category) | bits_put(FXT_EVENT_NAME, name));
}

// Every FXT event has a thread.
static uint32_t thread_of(struct fxt_writer *w, const struct event *event) {
    const struct track *track = &w->catalog->tracks.at[event->track];
    if (likely(track->thread))
        return track->thread;
    if (!track->process || w->catalog->threads.at[event->thread].process == track->process ||
        (event->kind == EVENT_END && event->thread))
        return event->thread;
    uint32_t *thread = vec_slot(&w->main_threads, track->process);
    if (!*thread) {
        *thread = catalog_add(&w->catalog->threads, .tid = written_pid(w->catalog, track->process),
                              .process = track->process);
        duplicate_exempt(&w->encoder.tids, *thread);
    }
    return *thread;
}

static void write_flow(struct fxt_writer *w, const struct event *event) {
    static const uint8_t KINDS[] = {
        [FLOW_BEGIN] = FXT_FLOW_BEGIN, [FLOW_STEP] = FXT_FLOW_STEP, [FLOW_END] = FXT_FLOW_END};
    start_timed(&w->encoder, event);
    put_args(w, event);
    fxt_put_word(&w->encoder, event->key);
    end_event(&w->encoder, KINDS[event->subtype], thread_of(w, event), event->class);
}

// A flow event binds to the span that has just begun.
static void write_links(struct fxt_writer *w, const struct event *span) {
    event_each_detail (detail, span) {
        const struct flow_link *link = detail_flow(detail);
        if (link && link->origin)
            diagnostics_count(&w->catalog->diagnostics, &FLOWS_LOST, link->step == FLOW_END);
        else if (link)
            write_flow(w, &(struct event){span->ts, .key = link->id, .track = span->track,
                                          .subtype = link->step});
    }
}

// A begin or an instant.
static void write_start(struct fxt_writer *w, struct written_track *track,
                        const struct event *event) {
    struct fxt_encoder *e = &w->encoder;
    bool is_begin = event->kind == EVENT_BEGIN;
    bool is_scoped = catalog_is_threads_own(w->catalog, event->track);
    bool is_empty_span =
        is_scoped && !is_begin && event->flags & (EVENT_WAS_COMPLETE | EVENT_HAS_RESULT);
    const struct written_span *outer = track->open.count ? vec_last(&track->open) : NULL;
    const struct span_ids *ids = event_ids(event);
    start_timed(e, event);
    put_ids(e, event, is_scoped && !is_empty_span ? outer : NULL);
    if (is_empty_span)
        put_result(e, result_of(event), ids);
    put_args(w, event);

    enum fxt_event kind = is_begin ? FXT_BEGIN : FXT_INSTANT;
    if (is_empty_span) {
        kind = FXT_COMPLETE;
        fxt_put_word(e, event->ts);
    } else if (!is_scoped) {
        kind = is_begin ? FXT_ASYNC_BEGIN : FXT_ASYNC_INSTANT;
        if (!outer)
            track->async_id = ++w->async_ids;
        fxt_put_word(e, track->async_id);
    }
    end_event(e, kind, thread_of(w, event), event->class);
    if (is_begin)
        *vec_add(&track->open) =
            (struct written_span){event->class, ids, result_of(event), ids ? *ids : NO_IDS};
    if (unlikely(event->flags & EVENT_HAS_FLOWS))
        write_links(w, event);
}

// An async end closes nothing in Perfetto unless it has its begin's name.
static void write_end(struct fxt_writer *w, struct written_track *track,
                      const struct event *event) {
    struct fxt_encoder *e = &w->encoder;
    const struct written_span *span = &track->open.at[--track->open.count];
    bool is_scoped = catalog_is_threads_own(w->catalog, event->track);
    start_timed(e, event);
    if (event->flags & EVENT_UNFINISHED)
        fxt_put_word_arg(e, RESERVED_UNFINISHED, TYPE_BOOL, true);
    else
        put_result(e, event->flags & EVENT_HAS_RESULT ? result_of(event) : span->result,
                   span->has_ids || !is_scoped);
    put_args(w, event);
    if (!is_scoped)
        fxt_put_word(e, track->async_id);
    end_event(e, is_scoped ? FXT_END : FXT_ASYNC_END, thread_of(w, event), span->class);
}

// Takes the last part off a name whose parts are joined by colons.
static struct text split_last(struct text *name) {
    const char *colon = memrchr(name->at, ':', name->size);
    if (!colon)
        return (struct text){0};
    struct text part = {colon + 1, name->at + name->size - colon - 1};
    name->size = colon - name->at;
    return part;
}

// A reader names the track "name:series:id", so a name of that form is taken apart.
static void write_counter(struct fxt_writer *w, const struct event *event) {
    struct fxt_encoder *e = &w->encoder;
    struct text whole = catalog_text(w->catalog, w->catalog->tracks.at[event->track].name);
    struct text name = whole, digits = split_last(&name), series = split_last(&name);
    char *end = NULL;
    errno = 0;
    uint64_t id = series.at ? strtoull(digits.at, &end, 10) : 0;
    uint32_t rank = counter_rank(&w->counters, w->catalog, event->track);
    if (rank || !end || end == digits.at || *end || errno) {
        name = whole;
        series = text_of("value");
        id = rank;
        vec_slot(&w->tracks, event->track)->is_renamed = true;
    }
    struct event_class class = w->catalog->classes.at[event->class];
    class.name = catalog_intern(w->catalog, name);
    start_timed(e, event);
    fxt_put_word_arg(e, fxt_string_ref(e, catalog_intern(w->catalog, series)), TYPE_REAL,
                     bits_of_real(event->value));
    fxt_put_word(e, id);
    end_event(e, FXT_COUNTER, thread_of(w, event), catalog_class(w->catalog, class));
}

static void write_log(struct fxt_writer *w, const struct event *event) {
    enum { WORDS_AFTER_TEXT = 3 };
    struct fxt_encoder *e = &w->encoder;
    const struct span_ids *ids = event_ids(event);
    event_each_arg (arg, event)
        diagnostics_count(&w->catalog->diagnostics, &LOG_ARGS, 1);
    start_timed(e, event);
    size_t size = fxt_put_text(e, event_text(event, FIELD_MESSAGE), WORDS_AFTER_TEXT);
    unsigned category = fxt_string_ref(e, w->catalog->classes.at[event->class].category);
    fxt_put_word(e, bits_put(LOG_LEVEL, event->subtype) | bits_put(LOG_CATEGORY, category) |
                        bits_put(LOG_SITE, fxt_name_ref(e, event->class)));
    fxt_put_word(e, ids ? ids->parent.low : 0);
    if (ids && ids->parent.high)
        fxt_put_word(e, ids->parent.high);
    fxt_end_record(e, FXT_LOG | bits_put(FXT_LOG_LENGTH, size) |
                          bits_put(FXT_LOG_THREAD, fxt_thread_ref(e, event->thread)));
}

static void write_wakeup(struct fxt_writer *w, const struct event *event) {
    fxt_start_wakeup(&w->encoder, event);
    put_args(w, event);
    fxt_end_wakeup(&w->encoder, event);
}

static void write_blob(struct fxt_writer *w, const struct event *event) {
    struct fxt_encoder *e = &w->encoder;
    const struct event_class *class = &w->catalog->classes.at[event->class];
    struct text data = event_text(event, FIELD_DATA);
    bool is_timed = !(event->flags & EVENT_TIMELESS), is_large = event->subtype == 0;
    fxt_start_record(e);
    unsigned name = fxt_string_ref(e, class->name);
    uint64_t fields = FXT_BLOB | bits_put(FXT_BLOB_NAME, name) |
                      bits_put(FXT_BLOB_BYTES, data.size) | bits_put(FXT_BLOB_KIND, event->subtype);
    if (is_large) {
        uint64_t refs = bits_put(FXT_LARGE_NAME, name) |
                        bits_put(FXT_LARGE_CATEGORY, fxt_string_ref(e, class->category));
        size_t refs_at = e->words++;
        if (is_timed) {
            fxt_put_word(e, event->ts);
            put_args(w, event);
            refs |= bits_put(FXT_LARGE_ARGS, e->args) |
                    bits_put(FXT_LARGE_THREAD, fxt_thread_ref(e, event->thread));
        }
        e->record[refs_at] = htole64(refs);
        fxt_put_word(e, data.size);
        fields = FXT_LARGE |
                 bits_put(FXT_LARGE_FORM, is_timed ? FXT_WITH_METADATA : FXT_WITHOUT_METADATA);
    }
    if (e->words + fxt_words_for(data.size) > FXT_MAX_WORDS)
        return diagnostics_count(&w->catalog->diagnostics, &BLOBS_TOO_LARGE, 1);
    fxt_put_text(e, data, 0);
    fxt_end_record(e, fields);
}

static void write_object(struct fxt_writer *w, const struct event *event) {
    struct fxt_encoder *e = &w->encoder;
    fxt_start_record(e);
    fxt_put_word(e, event->key);
    put_args(w, event);
    unsigned name = fxt_name_ref(e, event->class);
    fxt_end_record(e, FXT_USER_OBJECT | bits_put(FXT_OBJECT_NAME, name) |
                          bits_put(FXT_OBJECT_THREAD_REF, fxt_thread_ref(e, event->thread)) |
                          bits_put(FXT_OBJECT_ARGS, e->args));
}

static void write_event(struct fxt_writer *w, const struct event *event) {
    struct written_track *track = vec_slot(&w->tracks, event->track);
    switch ((enum event_kind)event->kind) {
    case EVENT_BEGIN:
    case EVENT_INSTANT:
        return write_start(w, track, event);
    case EVENT_END:
        return write_end(w, track, event);
    case EVENT_COUNTER:
        return write_counter(w, event);
    case EVENT_FLOW:
        return write_flow(w, event);
    case EVENT_LOG:
        return write_log(w, event);
    case EVENT_SWITCH:
        return fxt_write_switch(&w->encoder, event);
    case EVENT_WAKEUP:
        return write_wakeup(w, event);
    case EVENT_WAIT:
        return fxt_write_wait(&w->encoder, event);
    case EVENT_BLOB:
        return write_blob(w, event);
    case EVENT_OBJECT:
        return write_object(w, event);
    default:
        batch_borrow(&w->profile_events, event);
    }
}

static void write_packets(struct fxt_writer *w) {
    enum { BLOB_SIZE = 16 * KIB };
    struct text rest = buffer_text(&w->packets.bytes);
    for (size_t size; (size = MIN(rest.size, BLOB_SIZE)); rest = text_skip(rest, size)) {
        fxt_start_record(&w->encoder);
        fxt_put_text(&w->encoder, (struct text){rest.at, size}, 0);
        fxt_end_record(&w->encoder, FXT_BLOB | bits_put(FXT_BLOB_BYTES, size) |
                                        bits_put(FXT_BLOB_KIND, FXT_BLOB_PERFETTO));
    }
    w->packets.bytes.count = 0;
}

static bool fxt_put(struct sink *sink, const struct batch *in, struct error *err) {
    struct fxt_writer *w = (struct fxt_writer *)sink;
    count_repeated_arrays(&w->arrays, w->catalog, in, false);
    if (!w->has_begun)
        fxt_write_wall_clock(&w->encoder);
    w->has_begun = true;
    batch_clear(&w->profile_events);
    vec_each (event, &in->events)
        write_event(w, event);
    if (w->profile_events.events.count) {
        if (!w->profiles)
            w->profiles = perfetto_embedded_writer_open(&w->packets, w->catalog);
        if (!w->profiles->put(w->profiles, &w->profile_events, err))
            return false;
        write_packets(w);
    }
    return output_ok(w->encoder.out, err);
}

static bool has_name_for(const struct diagnostic *loss) {
    return loss == &GAPS || loss == &LOST_BEGINS || loss == &LOST_OPEN_SPANS ||
           kept_counts_include(loss);
}

static bool fxt_finish(struct sink *sink, struct error *err) {
    struct fxt_writer *w = (struct fxt_writer *)sink;
    SCOPED(diagnostics_deinit) struct diagnostics none = {0};
    if (!w->profiles) // there may be losses, though no sample or allocation is left
        kept_counts_write(&w->packets.bytes, &w->catalog->diagnostics, &none, true);
    if (w->profiles && !w->profiles->finish(w->profiles, err))
        return false;
    uint64_t earlier = count_to_keep(&w->catalog->diagnostics, &EARLIER_LOSSES, has_name_for);
    if (earlier)
        kept_count_write(&w->packets.bytes, &EARLIER_LOSSES, (int64_t)earlier);
    write_packets(w);
    vec_each (track, &w->tracks)
        diagnostics_count(&w->catalog->diagnostics, &COUNTERS_RENAMED, track->is_renamed);
    fxt_encoder_finish(&w->encoder);
    return output_ok(w->encoder.out, err);
}

static void fxt_close(struct sink *sink) {
    struct fxt_writer *w = (struct fxt_writer *)sink;
    vec_each (track, &w->tracks)
        vec_deinit(&track->open);
    vec_deinit(&w->tracks);
    vec_deinit(&w->main_threads);
    distinct_ids_deinit(&w->counters);
    repeated_arrays_deinit(&w->arrays);
    sink_close(&w->profiles);
    output_deinit(&w->packets);
    batch_deinit(&w->profile_events);
    flattener_deinit(&w->flattener);
    fxt_encoder_deinit(&w->encoder);
    free(w);
}

struct sink *fxt_writer_open(struct output *out, struct catalog *catalog) {
    struct fxt_writer *w = NEW(struct fxt_writer);
    w->sink = (struct sink){fxt_put, fxt_finish, fxt_close};
    w->catalog = w->flattener.catalog = catalog;
    w->packets = output_to_memory();
    fxt_encoder_init(&w->encoder, out, catalog);
    return &w->sink;
}
