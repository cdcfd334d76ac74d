#include "formats/fxt/recording.h"

#include <inttypes.h>

#include "formats/fxt/decoder.h"
#include "formats/fxt/ring.h"

const struct diagnostic GAPS = {"recording_gaps", SEVERITY_DATA_LOSS,
                                "places where some of a thread's events are missing",
                                .takes_events = true};
const struct diagnostic LOST_BEGINS = {"lost_begins", SEVERITY_DATA_LOSS,
                                       "ends of spans whose begins are no longer in the file",
                                       .takes_events = true};
const struct diagnostic LOST_OPEN_SPANS = {"open_spans_lost", SEVERITY_DATA_LOSS,
                                           "open async spans that a ring had no room to keep",
                                           .takes_events = true};
const struct diagnostic UNPLACED = {
    "unplaced_events", SEVERITY_INFO,
    "events and results left in no span, since they may be a coroutine's or a fibre's"};
static const struct diagnostic LOST_ASYNC_ENDS = {"overwritten_async_spans", SEVERITY_INFO,
                                                  "old async spans whose ends the ring overwrote"};

enum meta_tag meta_tag_of(struct text record) {
    if (record.size < (size_t)(META_PREFIX_WORDS + 1) * FXT_WORD)
        return 0;
    uint64_t head = load_le64(record.at);
    size_t words = bits_get(FXT_WORDS, head);
    if (words <= META_PREFIX_WORDS || head != meta_head(words) ||
        load_le64(record.at + FXT_WORD) != META_NAME)
        return 0;
    return bits_get(META_TAG, load_le64(record.at + (size_t)META_PREFIX_WORDS * FXT_WORD));
}

void meta_load(void *meta, size_t size, struct text record) {
    struct cursor c = cursor_over(record);
    size_t own_size = bits_get(FXT_WORDS, cursor_le64(&c)) * FXT_WORD;
    c = cursor_over((struct text){record.at, MIN(record.size, own_size)});
    for (size_t at = 0; at < size; at += FXT_WORD) {
        uint64_t word = cursor_le64(&c);
        memcpy((char *)meta + at, &word, sizeof word);
    }
}

// Loads the metadata record that `c` spans, and leaves `c` after its fixed part.
static bool take_meta(void *meta, size_t size, struct cursor *c) {
    meta_load(meta, size, cursor_take(c, size));
    return !c->overrun;
}

static struct recording_writer *current_writer(struct recording *recording) {
    return vec_slot(&recording->writers, recording->writer);
}

static void decode_file(struct fxt_decoder *d, struct cursor *c) {
    struct meta_file meta;
    const char *bytes = c->at;
    meta_load(&meta, sizeof meta, (struct text){bytes, cursor_left(c)});
    cursor_take(c, offsetof(struct meta_file, cuts)); // which version 1 lacks, with all that follow
    if (c->overrun)
        return;
    struct recording *recording = &d->recording;
    if (!recording->version) {
        recording->version = bits_get(META_FILE_VERSION, meta.tag);
        recording->layout = bits_get(META_FILE_LAYOUT, meta.tag);
        recording->header = meta;
    }
    diagnostics_count(&d->catalog->diagnostics, &EVENTS_DROPPED, meta.dropped);
    diagnostics_count(&d->catalog->diagnostics, &TEXTS_TRUNCATED, meta.truncated);
    diagnostics_count(&d->catalog->diagnostics, &UNPLACED, meta.unplaced);
    if (meta.realtime) {
        struct source *source = &d->catalog->sources.at[d->request.source];
        source->clock = "boottime";
        source->moment = (int64_t)meta.boottime;
        source->wall_time = (int64_t)meta.realtime;
        memcpy(source->boot_id, bytes + offsetof(struct meta_file, boot_id), sizeof meta.boot_id);
    }
}

// A quiet thread keeps events from long before the horizon, so totals over the whole file mislead.
void recording_report_horizon(struct fxt_decoder *d, const char *what, uint64_t horizon,
                              uint64_t rings) {
    struct diagnostics *diagnostics = &d->catalog->diagnostics;
    uint64_t covered = horizon + 1;
    diagnostics_report(diagnostics, &RINGS_WRAPPED,
                       "%s: %s; all threads are covered with --from %" PRIu64 ".%09" PRIu64 "s",
                       d->request.input->name, what, covered / NS_PER_SECOND,
                       covered % NS_PER_SECOND);
    diagnostics_mark(diagnostics, (struct lost_range){&RINGS_WRAPPED, d->request.source, 0,
                                                      INT64_MIN, (int64_t)horizon, rings});
}

void recording_report_unfinished(struct fxt_decoder *d, bool is_live) {
    diagnostics_report(&d->catalog->diagnostics, &ENDS_EARLY, "%s: %s", d->request.input->name,
                       is_live
                           ? "the program is still recording, so this is a snapshot"
                           : "the program did not finish its recording; all that it wrote is here");
}

static void decode_origins(struct fxt_decoder *d, struct cursor *c) {
    struct meta_origins meta;
    struct diagnostics *diagnostics = &d->catalog->diagnostics;
    if (!take_meta(&meta, offsetof(struct meta_origins, still_running), c))
        return;
    diagnostics_count(diagnostics, &STILL_RUNNING, cursor_left(c) ? cursor_le64(c) : 0);
    diagnostics_count(diagnostics, &LOST_OPEN_SPANS, cursor_left(c) ? cursor_le64(c) : 0);
    uint64_t horizon = cursor_left(c) ? cursor_le64(c) & INT64_MAX : 0;
    if (meta.unfinished)
        diagnostics_report(diagnostics, &ENDS_EARLY,
                           "%s: made from a recording that was not finished",
                           d->request.input->name);
    const char *wrapped = "made from a ring that had overwritten its oldest events";
    if (meta.wrapped && horizon)
        recording_report_horizon(d, wrapped, horizon, meta.wrapped);
    else if (meta.wrapped)
        diagnostics_report(diagnostics, &RINGS_WRAPPED, "%s: %s", d->request.input->name, wrapped);
    diagnostics_count(diagnostics, &ENDS_EARLY, MAX(meta.unfinished, 1) - 1);
    diagnostics_count(diagnostics, &RINGS_WRAPPED, MAX(meta.wrapped, 1) - 1);
    diagnostics_count(diagnostics, &GAPS, meta.gaps);
    diagnostics_count(diagnostics, &LOST_BEGINS, meta.lost_begins);
}

// Takes off the track the spans that were open before a gap, and have not been restated since.
static void abandon_doubtful(struct fxt_decoder *d, struct recording_writer *writer) {
    for (; writer->in_doubt && writer->open.count > writer->confirmed; writer->open.count--) {
        struct event *end = batch_start(d->out, EVENT_END, writer->last_time);
        end->flags = EVENT_UNFINISHED;
        end->thread = writer->thread;
        end->track = catalog_thread_track(d->catalog, writer->thread);
    }
    writer->in_doubt = false;
}

void recording_end_prologue(struct fxt_decoder *d) {
    abandon_doubtful(d, current_writer(&d->recording));
    current_writer(&d->recording)->is_trusting = false;
    d->recording.in_prologue = false;
}

void recording_mark_gap(struct recording *recording) {
    current_writer(recording)->segment--;
}

static struct recording_writer *switch_writer(struct recording *recording, uint64_t number) {
    recording->writer = map_get(&recording->writer_numbers, number, 0);
    if (!recording->writer) {
        recording->writer = recording->free_writers.count
                                ? recording->free_writers.at[--recording->free_writers.count]
                                : recording->writer_numbers.count + 1;
        map_put(&recording->writer_numbers, number, 0, recording->writer);
    }
    current_writer(recording)->number = number;
    return current_writer(recording);
}

struct recording_writer *recording_find_writer(struct recording *recording, uint64_t number) {
    size_t index = map_get(&recording->writer_numbers, number, 0);
    return index ? &recording->writers.at[index] : NULL;
}

void recording_forget_writer(struct fxt_decoder *d, struct recording_writer *writer) {
    struct recording *recording = &d->recording;
    writer->in_doubt = true;
    writer->confirmed = 0;
    abandon_doubtful(d, writer);
    map_put(&recording->writer_numbers, writer->number, 0, 0);
    *vec_add(&recording->free_writers) = writer - recording->writers.at;
    *writer = (struct recording_writer){writer->open};
}

// A damaged begin or end can pass for another record, or be skimmed over. The count of open spans
// in the next segment is what shows it, and without that all later ends would close the wrong
// spans.
static bool has_miscounted(struct fxt_decoder *d, const struct recording_writer *writer,
                           uint32_t depth) {
    if (!writer->thread || writer->depth == depth)
        return false;
    fxt_damage(d, "%u of a thread's spans are open here, but its earlier records leave %u open",
               depth, writer->depth);
    return true;
}

static void decode_segment(struct fxt_decoder *d, struct cursor *c) {
    struct meta_segment meta;
    struct recording *recording = &d->recording;
    if (!take_meta(&meta, sizeof meta, c))
        return;
    struct recording_writer *writer = switch_writer(recording, meta.writer);
    uint32_t depth = bits_get(META_SEGMENT_DEPTH, meta.tag);
    if (d->is_guessing && !writer->thread) {
        writer->first_segment = meta.number;
        writer->first_depth = depth;
        writer->segment = meta.number - 1;
        writer->is_trusting = true;
    }
    writer->after_gap = writer->in_doubt =
        meta.number != writer->segment + 1 || has_miscounted(d, writer, depth);
    if (writer->after_gap && (writer->thread || recording->layout != LAYOUT_RING))
        diagnostics_count_range(&d->catalog->diagnostics,
                                (struct lost_range){&GAPS, d->request.source, writer->thread,
                                                    writer->last_time, writer->last_time, 1});
    d->has_given_up |= d->is_guessing && writer->after_gap;
    writer->confirmed = 0;
    writer->segment = meta.number;
    writer->chunk = recording->chunk;
    writer->next_id = meta.next_id;
    writer->thread = fxt_read_thread(d, SEGMENT_THREAD_INDEX, c);
    writer->depth = depth;
    recording->in_prologue = writer->after_gap || writer->is_trusting;
}

static void decode_site(struct fxt_decoder *d, struct cursor *c) {
    struct meta_site meta;
    if (!take_meta(&meta, sizeof meta, c))
        return;
    struct text file = fxt_read_bytes(c, bits_get(META_SITE_FILE_LENGTH, meta.tag));
    struct fxt_string *site = fxt_string_at(d, bits_get(META_SITE_INDEX, meta.tag));
    if (!site)
        return fxt_damage(d, "a call site has no name");
    site->file = catalog_intern(d->catalog, file);
    site->line = meta.line;
    site->class = 0;
}

static struct event *start_restated(struct fxt_decoder *d, const struct meta_open *meta,
                                    struct cursor *c) {
    uint32_t class =
        fxt_read_class(d, bits_get(OPEN_CATEGORY, meta->refs), bits_get(OPEN_NAME, meta->refs), c);
    struct event *begin = batch_start(d->out, EVENT_BEGIN, (int64_t)(meta->began & INT64_MAX));
    begin->class = fxt_class_at_site(d, class, bits_get(OPEN_SITE, meta->refs));
    begin->thread = current_writer(&d->recording)->thread;
    batch_add_ids(d->out, &(struct span_ids){.id.low = meta->id,
                                             .parent.low = meta->parent,
                                             .root = {meta->root, meta->root_high}});
    return begin;
}

static void decode_open_span(struct fxt_decoder *d, struct cursor *c) {
    struct meta_open meta;
    struct recording_writer *writer = current_writer(&d->recording);
    if (!take_meta(&meta, sizeof meta, c) || !(writer->after_gap || writer->is_trusting))
        return;
    struct open_span span = {.level = bits_get(META_OPEN_LEVEL, meta.tag),
                             .has_ids = true,
                             .id.low = meta.id,
                             .root = {meta.root, meta.root_high}};
    if (writer->is_trusting) {
        *vec_add(&writer->open) = *vec_add(&writer->trusted) = span;
        return;
    }
    if (writer->in_doubt && writer->confirmed < writer->open.count) {
        const struct open_span *held = &writer->open.at[writer->confirmed];
        if (held->level == span.level && held->id.low == meta.id &&
            (int64_t)meta.began <= writer->last_time) {
            writer->confirmed++;
            return;
        }
    }
    abandon_doubtful(d, writer);
    struct event *begin = start_restated(d, &meta, c);
    begin->track = catalog_thread_track(d->catalog, begin->thread);
    writer->last_time = begin->ts;
    *vec_add(&writer->open) = span;
}

static void decode_open_async(struct fxt_decoder *d, struct cursor *c) {
    struct meta_open meta;
    take_meta(&meta, sizeof meta, c);
    uint64_t key = cursor_le64(c);
    cursor_le64(c); // when it was restated, which ring.c has weighed
    struct map *verdicts = &d->recording.async_verdicts;
    d->recording.needs_verdicts = true;
    if (c->overrun || map_get(verdicts, key, meta.began) != ASYNC_FROM_RESTATEMENT)
        return;
    map_put(verdicts, key, meta.began, ASYNC_FROM_BEGIN); // once is enough
    struct event *begin = start_restated(d, &meta, c);
    begin->flags = EVENT_KEYED;
    begin->key = key;
    begin->track = fxt_async_scope(d);
}

bool recording_keeps_async(struct fxt_decoder *d, const struct event *event) {
    d->recording.needs_verdicts = true;
    bool is_begin = event->kind == EVENT_BEGIN;
    if (map_get(&d->recording.async_verdicts, event->key, event->ts) !=
        (is_begin ? ASYNC_END_LOST : ASYNC_BEGIN_LOST))
        return true;
    diagnostics_count(&d->catalog->diagnostics, is_begin ? &LOST_ASYNC_ENDS : &LOST_BEGINS, 1);
    return false;
}

bool recording_decode_meta(struct fxt_decoder *d, struct cursor *c) {
    struct text record = {c->at - FXT_WORD, cursor_left(c) + FXT_WORD};
    enum meta_tag tag = meta_tag_of(record);
    if (tag == 0 || (!d->recording.version && (tag != META_FILE || d->offset != FXT_WORD)))
        return false;
    if (d->recording.in_prologue && tag == META_SEGMENT)
        recording_end_prologue(d);
    *c = cursor_over(record);
    if (tag == META_FILE)
        decode_file(d, c);
    else if (tag == META_SEGMENT)
        decode_segment(d, c);
    else if (tag == META_ORIGINS)
        decode_origins(d, c);
    else if (tag == META_SITE)
        decode_site(d, c);
    else if (tag == META_OPEN_SPAN)
        decode_open_span(d, c);
    else if (tag == META_OPEN_ASYNC)
        decode_open_async(d, c);
    else if (tag == META_WAIT)
        fxt_decode_wait(d, c);
    else if (tag == META_INSTANCE)
        d->recording.instance = bits_get(
            META_INSTANCE_NUMBER, load_le64(record.at + (size_t)META_PREFIX_WORDS * FXT_WORD));
    return true;
}

// An event's reserved arguments.
struct reserved {
    uint32_t given, null; // a bit for each index
    uint64_t values[RESERVED_NAMED];
};

static void read_reserved(struct reserved *reserved, unsigned count, struct cursor c) {
    reserved->given = reserved->null = 0;
    struct fxt_argument arg;
    for (int64_t value; count > 0 && fxt_next_argument(&c, &arg); count--) {
        unsigned index = bits_get(FXT_ARG_NAME, arg.head);
        if (index >= RESERVED_NAMED)
            continue;
        bool is_number = fxt_argument_integer(&arg, &value);
        reserved->given |= 1U << index;
        reserved->null |= (unsigned)!is_number << index;
        reserved->values[index] = is_number ? value : 0;
    }
}

static bool is_given(const struct reserved *reserved, enum reserved_arg index) {
    return reserved->given >> index & 1;
}

static uint64_t value_of(const struct reserved *reserved, enum reserved_arg index) {
    return is_given(reserved, index) ? reserved->values[index] : 0;
}

static void override_id(struct trace_id *id, const struct reserved *reserved, enum reserved_arg low,
                        enum reserved_arg high) {
    if (is_given(reserved, low))
        *id = (struct trace_id){reserved->values[low], value_of(reserved, high)};
}

// Adds the ids of a begin or an instant to the last event, if it has any.
static struct open_span add_ids(struct fxt_decoder *d, struct recording_writer *writer,
                                enum fxt_event kind, const struct reserved *reserved) {
    bool is_instant = kind == FXT_INSTANT || kind == FXT_ASYNC_INSTANT;
    bool is_counted = kind == FXT_BEGIN && d->recording.layout != LAYOUT_STREAM;
    bool is_scoped = kind == FXT_BEGIN || kind == FXT_INSTANT;
    bool has_outer = is_scoped && writer->open.count && vec_last(&writer->open)->has_ids;
    if (is_instant ? !has_outer && !is_given(reserved, RESERVED_PARENT)
                   : !is_counted && !is_given(reserved, RESERVED_ID))
        return (struct open_span){.level = writer->depth};

    struct trace_id id = {0};
    if (is_counted && !is_given(reserved, RESERVED_ID))
        id.low = writer->next_id++;
    override_id(&id, reserved, RESERVED_ID, RESERVED_ID_HIGH);
    struct span_ids ids =
        has_outer ? recording_implied_ids(writer, id) : (struct span_ids){.id = id, .root = id};
    override_id(&ids.parent, reserved, RESERVED_PARENT, RESERVED_PARENT_HIGH);
    override_id(&ids.root, reserved, RESERVED_ROOT, RESERVED_ROOT_HIGH);
    batch_add_ids(d->out, &ids);
    return (struct open_span){writer->depth, true, ids.id, ids.root};
}

static void add_result(struct fxt_decoder *d, bool implied, const struct reserved *reserved) {
    if (is_given(reserved, RESERVED_UNFINISHED))
        vec_last(&d->out->events)->flags |= EVENT_UNFINISHED;
    else if (is_given(reserved, RESERVED_RESULT) ? !(reserved->null >> RESERVED_RESULT & 1)
                                                 : implied)
        batch_set_result(d->out, (int64_t)value_of(reserved, RESERVED_RESULT));
}

static bool close_span(struct fxt_decoder *d, struct recording_writer *writer,
                       const struct reserved *reserved) {
    if (writer->depth == 0)
        return true; // a stray end, which the nesting stage counts
    writer->depth--;
    if (writer->open.count == 0 || vec_last(&writer->open)->level < writer->depth) {
        diagnostics_count(&d->catalog->diagnostics, &LOST_BEGINS, 1);
        return false;
    }
    add_result(d, writer->open.at[--writer->open.count].has_ids, reserved);
    return true;
}

bool recording_complete_event(struct fxt_decoder *d, struct event *event, enum fxt_event kind,
                              unsigned arg_count, struct cursor args) {
    struct recording_writer *writer = recording_writer_of(&d->recording, event->thread);
    writer->last_time = event->ts;
    struct reserved reserved;
    read_reserved(&reserved, arg_count, args);
    if (is_given(&reserved, RESERVED_SITE))
        event->class = fxt_class_at_site(d, event->class, (uint16_t)reserved.values[RESERVED_SITE]);

    if (kind == FXT_END)
        return close_span(d, writer, &reserved);
    if (kind == FXT_ASYNC_END) {
        add_result(d, true, &reserved);
    } else if (event->kind != EVENT_COUNTER && event->kind != EVENT_FLOW) {
        struct open_span span = add_ids(d, writer, kind, &reserved);
        if (kind == FXT_COMPLETE)
            add_result(d, span.has_ids, &reserved);
        if (kind == FXT_BEGIN) {
            *vec_add(&writer->open) = span;
            writer->depth++;
        }
    }
    return true;
}

void recording_decode_log(struct fxt_decoder *d, struct event *event, struct cursor *c) {
    uint64_t fields = cursor_le64(c);
    struct span_ids ids = {.parent.low = cursor_le64(c)};
    if (cursor_left(c))
        ids.parent.high = cursor_le64(c);
    unsigned level = bits_get(LOG_LEVEL, fields);
    event->subtype = level < LOG_LEVELS ? level : LEVEL_NONE;
    unsigned site = bits_get(LOG_SITE, fields);
    const struct fxt_string *name = fxt_string_at(d, site);
    uint32_t class =
        fxt_read_class(d, bits_get(LOG_CATEGORY, fields), name && name->size ? site : 0, c);
    event->class = fxt_class_at_site(d, class, site);
    if (trace_id_is_set(ids.parent))
        batch_add_ids(d->out, &ids);
    if (d->recording.layout != LAYOUT_STREAM)
        current_writer(&d->recording)->last_time = event->ts;
}

// Chunks that workers decode.

void recording_pass_spans(struct fxt_decoder *d, uint64_t count) {
    current_writer(&d->recording)->next_id += count;
}

static bool is_same_span(const struct open_span *a, const struct open_span *b) {
    return a->level == b->level && a->has_ids == b->has_ids && trace_id_equal(a->id, b->id) &&
           trace_id_equal(a->root, b->root);
}

static bool confirms_writer(const struct recording *recording,
                            const struct recording_writer *guessed) {
    size_t number = map_get(&recording->writer_numbers, guessed->number, 0);
    const struct recording_writer *known =
        number ? &recording->writers.at[number] : &(struct recording_writer){0};
    if (known->segment + 1 != guessed->first_segment || known->depth != guessed->first_depth ||
        known->open.count != guessed->trusted.count)
        return false;
    for (size_t i = 0; i < known->open.count; i++)
        if (!is_same_span(&known->open.at[i], &guessed->trusted.at[i]))
            return false;
    return true;
}

bool recording_confirms(const struct recording *recording, const struct recording *guessed) {
    // Writer 0 has the events that come before any segment.
    if (recording->instance || recording->in_prologue || guessed->writers.count == 0 ||
        guessed->writers.at->last_time ||
        (guessed->needs_verdicts && recording->async_verdicts.count))
        return false;
    for (size_t i = 1; i < guessed->writers.count; i++)
        if (!confirms_writer(recording, &guessed->writers.at[i]))
            return false;
    return true;
}

void recording_go_on_from(struct recording *recording, const struct recording *guessed,
                          const uint32_t *threads) {
    for (size_t i = 1; i < guessed->writers.count; i++) {
        const struct recording_writer *from = &guessed->writers.at[i];
        struct recording_writer *writer = switch_writer(recording, from->number);
        *writer = (struct recording_writer){
            writer->open,          from->depth,   threads[from->thread],
            from->segment,         from->next_id, MAX(from->last_time, writer->last_time),
            .number = from->number};
        writer->open.count = 0;
        vec_each (span, &from->open)
            *vec_add(&writer->open) = *span;
    }
}

void recording_deinit(struct recording *recording) {
    vec_each (writer, &recording->writers) {
        vec_deinit(&writer->open);
        vec_deinit(&writer->trusted);
    }
    vec_deinit(&recording->writers);
    vec_deinit(&recording->free_writers);
    map_deinit(&recording->writer_numbers);
    map_deinit(&recording->async_verdicts);
}
