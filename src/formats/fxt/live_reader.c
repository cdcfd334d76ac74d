#include "formats/fxt/live_reader.h"

#include <errno.h>

#include "base/clock.h"
#include "formats/fxt/live_chunks.h"
#include "formats/fxt/ring.h"
#include "model/gaps.h"

#define CHECK_EVERY_NS (100 * NS_PER_MS)  // whether the recorder is still there
#define COPY_PAUSE_NS (2 * NS_PER_SECOND) // a file with no recorder is whole after so long
#define RESTATING_NS NS_PER_SECOND        // for idle threads to show after a truncation
#define LAP_MESSAGE_EVERY_NS (10 * NS_PER_SECOND)
enum { MOST_SILENT_WRITERS = 1 << 16 };

static const struct diagnostic LAPS = {"ring_laps", SEVERITY_DATA_LOSS,
                                       "times that a ring overwrote events before they were read",
                                       .takes_events = true};

struct round {
    int64_t start;    // on the recorder's clock
    uint64_t cut;     // the highest sequence number that it takes
    size_t next, due; // in the list of chunks
    bool is_on, is_last;
    bool has_missed, has_loss; // a chunk was gone; and that was counted
};

struct live_reader {
    struct fxt_decoder *decoder;
    struct live_chunks chunks;
    struct round round;
    int64_t read_until; // all that was written before this has been read, or counted as lost
    int64_t newest;     // of the events so far
    uint64_t missing;   // sequence numbers that were never listed, and need not be counted again

    struct text rest; // of the new records of `chunks.list.at[round.next]`
    uint64_t rest_offset;
    bool is_in_chunk, meets_damage;
    struct buffer names; // the header's records, as they were last decoded

    bool
        had_recorder; // when it was opened; or else the file may be a copy that is still being made
    bool is_emptied, is_cut_short, has_ended;
    int64_t next_check, next_lap_message, all_restated_at;
};

static struct diagnostics *diagnostics_of(struct live_reader *r) {
    return &r->decoder->catalog->diagnostics;
}

static const char *name_of(const struct live_reader *r) {
    return r->decoder->request.input->name;
}

// Losses.

// Scoped spans are restated after a gap, and go on. Async ones may have lost their ends.
static void cut_async_spans(struct live_reader *r, int64_t ts, struct batch *out) {
    struct fxt_decoder *d = r->decoder;
    if (d->async_scope || r->chunks.header.async_begun)
        batch_cut_async_spans(out, fxt_async_scope(d), 0, ts);
}

static void lose_rest(struct live_reader *r, const struct live_chunk *chunk) {
    struct recording_writer *writer = recording_find_writer(&r->decoder->recording, chunk->writer);
    if (writer && writer->chunk == chunk->sequence)
        writer->segment--;
}

// For a chunk that is gone, or was never seen. It may only have been old, or not be open yet.
static bool count_lap(struct live_reader *r, int64_t unread_from, struct batch *out) {
    int64_t horizon = (int64_t)(live_chunks_header(&r->chunks).horizon & INT64_MAX);
    if (horizon < unread_from)
        return false;
    cut_async_spans(r, horizon, out);
    if (r->round.has_loss)
        return true;
    r->round.has_loss = true;
    diagnostics_mark(diagnostics_of(r), (struct lost_range){&LAPS, r->decoder->request.source, 0,
                                                            unread_from, horizon, 1});
    if (steady_time() < r->next_lap_message) {
        diagnostics_count(diagnostics_of(r), &LAPS, 1);
        return true;
    }
    r->next_lap_message = steady_time() + LAP_MESSAGE_EVERY_NS;
    diagnostics_report(diagnostics_of(r), &LAPS,
                       "%s: the ring has overwritten events before they were read", name_of(r));
    return true;
}

static void count_unlisted(struct live_reader *r, struct batch *out) {
    uint64_t missing = r->chunks.highest - MIN(r->chunks.found, r->chunks.highest);
    if (missing <= r->missing || !r->read_until || count_lap(r, r->read_until, out))
        r->missing = missing;
}

static void report_truncation(struct live_reader *r, struct batch *out) {
    cut_async_spans(r, r->newest, out);
    diagnostics_report(
        diagnostics_of(r), &GAPS,
        "%s: the file was truncated or begun anew; any events that had not been read are lost",
        name_of(r));
}

// The header.

// The process may get another name. Two copies that agree were not made while it did.
static void decode_names(struct live_reader *r, struct batch *out) {
    struct live_chunks *c = &r->chunks;
    uint64_t start = FXT_WORD * (1 + bits_get(FXT_WORDS, c->header.head));
    size_t size = c->header.first_chunk - start;
    SCOPED(buffer_deinit) struct buffer copies = {0};
    char *first = buffer_room(&copies, 2 * size + INPUT_PADDING);
    watched_file_copy(&c->file, first, start, size);
    watched_file_copy(&c->file, first + size, start, size);
    struct text names = {first, size};
    if (text_equal(names, buffer_text(&r->names)) ||
        !text_equal(names, (struct text){first + size, size}))
        return;
    r->names.count = 0;
    buffer_add_text(&r->names, names);
    fxt_decode(r->decoder, names, start, out);
}

static void count_recorders_losses(struct live_reader *r, const struct meta_file *now) {
    struct meta_file *counted = &r->decoder->recording.header;
    struct diagnostics *diagnostics = diagnostics_of(r);
    diagnostics_count(diagnostics, &EVENTS_DROPPED,
                      now->dropped - MIN(counted->dropped, now->dropped));
    diagnostics_count(diagnostics, &TEXTS_TRUNCATED,
                      now->truncated - MIN(counted->truncated, now->truncated));
    diagnostics_count(diagnostics, &UNPLACED,
                      now->unplaced - MIN(counted->unplaced, now->unplaced));
    *counted = *now;
}

// The same recorder may start again in it, with the same writers.
static void lose_volume(struct live_reader *r, struct batch *out) {
    if (!r->chunks.header.finished || r->round.cut < r->chunks.highest)
        report_truncation(r, out);
    vec_each (chunk, &r->chunks.list)
        lose_rest(r, chunk);
    struct recording *recording = &r->decoder->recording;
    vec_each (writer, &recording->writers)
        writer->chunk = 0;
    recording->header.dropped = recording->header.truncated = recording->header.unplaced = 0;
    recording->chunk = r->missing = r->round.cut = 0;
    live_chunks_reset(&r->chunks);
    r->is_emptied = true;
    r->is_cut_short = false;
}

// False unless the file has this run's header.
static bool take_header(struct live_reader *r, struct batch *out) {
    struct meta_file now = live_chunks_header(&r->chunks);
    const struct meta_file *known = &r->decoder->recording.header;
    bool is_own = now.head && now.boottime == known->boottime;
    if (!r->is_emptied && (!is_own || now.cuts != known->cuts)) {
        lose_volume(r, out);
        return false;
    }
    r->has_ended = !is_own && (now.head || r->round.is_last);
    if (!is_own)
        return false;
    if (r->is_emptied)
        r->all_restated_at = steady_time() + RESTATING_NS;
    r->is_emptied = false;
    r->chunks.header = now;
    count_recorders_losses(r, &now);
    return true;
}

// A round.

// A ring that has wrapped may have only the restatements of async spans that are still open.
static void prescan(struct live_reader *r) {
    SCOPED(async_prescan_deinit) struct async_prescan prescan = {0};
    struct recording *recording = &r->decoder->recording;
    struct new_records records;
    for (size_t i = 0; i < r->round.due; i++) {
        struct live_chunk untaken = r->chunks.list.at[i];
        if (live_chunks_take(&r->chunks, &untaken, &records))
            async_prescan_add(&prescan, records.bytes);
    }
    async_prescan_judge(&prescan, recording->header.horizon, &recording->async_verdicts);
}

static void take_up_late(struct live_reader *r) {
    const struct meta_file *header = &r->chunks.header;
    if (header->horizon)
        recording_report_horizon(r->decoder, "the ring has overwritten its oldest events",
                                 header->horizon, 1);
    if (header->cuts ||
        (header->horizon && (header->async_begun || r->decoder->recording.version == 1)))
        prescan(r);
}

// A copy is made in the order of the file, which is not that of its chunks.
static uint64_t unbroken_run(const struct live_reader *r, uint64_t last) {
    vec_each (chunk, &r->chunks.list)
        last += chunk->sequence == last + 1;
    return last;
}

static void plan_round(struct live_reader *r) {
    struct live_chunk *list = r->chunks.list.at;
    struct round *round = &r->round;
    int64_t watermark = r->had_recorder ? round->start : INT64_MAX;
    round->next = round->due = 0;
    for (size_t i = r->chunks.list.count; i-- > 0;) {
        int64_t next_time = live_chunks_next_time(&r->chunks, &list[i]);
        list[i].watermark = watermark = MIN(watermark, next_time);
        round->due += list[i].sequence <= round->cut;
    }
    round->is_on = true;
}

static bool refresh(struct live_reader *r, struct error *err) {
    return watched_file_refresh(&r->chunks.file) ||
           fail(err, "%s: %s", name_of(r), strerror(errno));
}

static bool list_chunks(struct live_reader *r, struct batch *out, struct error *err) {
    struct live_chunks *c = &r->chunks;
    if (!refresh(r, err) || !take_header(r, out))
        return false;
    if (c->file.size < c->largest_size && !c->header.finished && !r->is_cut_short) {
        r->is_cut_short = true;
        report_truncation(r, out);
    }
    live_chunks_list(c);
    return true;
}

static void begin_round(struct live_reader *r, struct batch *out, struct error *err) {
    struct round *round = &r->round;
    uint64_t last_cut = round->cut;
    round->start = time_on(CLOCK_BOOTTIME);
    round->has_missed = round->has_loss = false;
    if (!list_chunks(r, out, err))
        return;
    uint64_t cut = r->chunks.highest;
    if (cut > last_cut && !list_chunks(r, out, err))
        return;
    round->cut =
        r->had_recorder || round->is_last ? MIN(cut, r->chunks.highest) : unbroken_run(r, last_cut);
    decode_names(r, out);
    count_unlisted(r, out);
    plan_round(r);
    if (!r->read_until && round->due)
        take_up_late(r);
}

static bool is_definition(struct text record) {
    uint64_t head = load_le64(record.at), type = bits_get(FXT_TYPE, head);
    return type == FXT_THREAD || (type == FXT_STRING && bits_get(FXT_STRING_INDEX, head)) ||
           (type == FXT_BLOB && meta_tag_of(record) == META_SITE);
}

// A segment starts with its thread, and defines all that it uses.
static void keep_definitions(struct live_chunk *chunk, struct text records) {
    struct cursor c = cursor_over(records);
    for (struct text record; (record = fxt_next_record(&c)).size;) {
        if (bits_get(FXT_TYPE, load_le64(record.at)) == FXT_THREAD)
            chunk->definitions.count = 0;
        if (is_definition(record))
            buffer_add_text(&chunk->definitions, record);
    }
}

// The decoder has one set of tables, which other chunks have used since.
static void resume_chunk(struct live_reader *r, const struct live_chunk *chunk, struct batch *out) {
    struct recording *recording = &r->decoder->recording;
    if (recording->chunk != chunk->sequence)
        fxt_decode(r->decoder, buffer_text(&chunk->definitions), chunk->offset, out);
    recording->chunk = chunk->sequence;
    recording->writer = map_get(&recording->writer_numbers, chunk->writer, 0);
    recording->in_prologue = chunk->in_prologue;
}

static void enter_chunk(struct live_reader *r, struct live_chunk *chunk, struct batch *out) {
    struct new_records records;
    bool is_new = chunk->taken == 0;
    if (!live_chunks_take(&r->chunks, chunk, &records)) {
        if (live_chunks_are_ring(&r->chunks)) {
            lose_rest(r, chunk);
            count_lap(r, is_new ? MIN(r->read_until, chunk->watermark) : r->read_until, out);
        }
        r->round.has_missed = true;
        r->round.next++;
    } else if (records.bytes.size || records.meet_damage) {
        resume_chunk(r, chunk, out);
        keep_definitions(chunk, records.bytes);
        r->rest = records.bytes;
        r->rest_offset = records.offset;
        r->meets_damage = records.meet_damage;
        r->is_in_chunk = true;
    } else {
        r->round.next++;
    }
}

static void leave_chunk(struct live_reader *r, struct live_chunk *chunk) {
    struct fxt_decoder *d = r->decoder;
    chunk->writer = vec_slot(&d->recording.writers, d->recording.writer)->number;
    chunk->in_prologue = d->recording.in_prologue;
    d->recording.in_prologue = false;
    r->newest = MAX(r->newest, d->last_time);
    if (r->meets_damage || r->rest.size) {
        d->offset = r->rest_offset;
        fxt_damage(d, "a record has a wrong size, so the rest of its chunk is skipped");
        lose_rest(r, chunk);
    }
    r->is_in_chunk = false;
    r->round.next++;
}

static void decode_chunk(struct live_reader *r, struct live_chunk *chunk, struct batch *out) {
    size_t used = fxt_decode(r->decoder, r->rest, r->rest_offset, out);
    r->rest = text_skip(r->rest, used);
    r->rest_offset += used;
    if (used == 0 || r->rest.size == 0)
        leave_chunk(r, chunk);
}

// A chunk is complete once its writer has gone on in another. If the writer has exited, a new
// thread may take it up at any time.
static bool may_grow(const struct live_chunk *chunk, void *reader) {
    struct live_reader *r = reader;
    if (chunk->sequence > r->round.cut)
        return true;
    const struct recording_writer *writer =
        recording_find_writer(&r->decoder->recording, chunk->writer);
    return (chunk->offset || !live_chunks_are_ring(&r->chunks)) &&
           (!writer || writer->chunk == chunk->sequence);
}

// One that lives holds a chunk, which a round has read unless it was lapped.
static void forget_exited_writers(struct live_reader *r) {
    struct recording *recording = &r->decoder->recording;
    bool has_read_all =
        !r->round.has_loss && !r->round.has_missed && steady_time() >= r->all_restated_at;
    if (!has_read_all &&
        recording->writer_numbers.count < r->chunks.list.count + MOST_SILENT_WRITERS)
        return;
    SCOPED(map_deinit) struct map holders = {0};
    vec_each (chunk, &r->chunks.list)
        map_put(&holders, chunk->writer, 0, true);
    vec_each (writer, &recording->writers)
        if (writer->number && !map_get(&holders, writer->number, 0))
            recording_forget_writer(r->decoder, writer);
}

static void end_following(struct live_reader *r, struct batch *out) {
    struct fxt_decoder *d = r->decoder;
    r->has_ended = true;
    if (!r->chunks.is_final || r->is_cut_short)
        return;
    if (!d->request.following->is_stopping)
        cut_async_spans(r, r->newest, out);
    d->offset = r->chunks.damage;
    if (r->chunks.damage)
        fxt_damage(d, "a chunk's first record is damaged");
    if (!r->chunks.header.finished)
        recording_report_unfinished(d, false);
}

static void end_round(struct live_reader *r, struct batch *out) {
    r->decoder->out = out;
    live_chunks_keep(&r->chunks, may_grow, r);
    forget_exited_writers(r);
    if (r->read_until || r->round.due)
        r->read_until = r->round.start;
    r->round.is_on = false;
    if (r->round.is_last)
        end_following(r, out);
}

// Between rounds.

// A new run that finds the lock taken keeps away from the file, so it is tried no more than needed.
static bool is_at_rest(struct live_reader *r) {
    if (r->had_recorder)
        return r->chunks.header.finished || !has_writer(r->decoder->request.input);
    return r->decoder->request.following->is_stopping ||
           llabs(time_on(CLOCK_REALTIME) - r->chunks.file.changed) > COPY_PAUSE_NS;
}

static bool has_news(struct live_reader *r, struct error *err) {
    struct live_chunks *c = &r->chunks;
    bool is_stopping = r->decoder->request.following->is_stopping;
    bool is_due = is_stopping || r->round.is_last || steady_time() >= r->next_check;
    if ((is_due || !live_chunks_are_ring(c)) && !refresh(r, err))
        return false;
    if (is_due) {
        r->next_check = steady_time() + CHECK_EVERY_NS;
        c->is_final = is_at_rest(r);
        r->round.is_last = c->is_final || is_stopping;
    }
    return r->round.is_last || !c->header.head || (r->had_recorder && r->round.cut < c->highest) ||
           live_chunks_have_stirred(c);
}

static void go_on(struct live_reader *r, struct batch *out) {
    if (r->round.next == r->round.due)
        return end_round(r, out);
    struct live_chunk *chunk = &r->chunks.list.at[r->round.next];
    (r->is_in_chunk ? decode_chunk : enter_chunk)(r, chunk, out);
}

bool live_reader_read(struct live_reader *r, struct batch *out, struct error *err) {
    struct round *round = &r->round;
    if (r->has_ended)
        return true;
    if (!round->is_on && has_news(r, err))
        begin_round(r, out, err);
    bool has_read = round->is_on;
    while (round->is_on && !batch_is_full(out))
        go_on(r, out);
    out->goes_on = true;
    out->promises = PROMISE_WATERMARK;
    out->watermark = round->is_on && round->next < r->chunks.list.count
                         ? r->chunks.list.at[round->next].watermark
                         : round->start;
    // After a long round, more has come than a tick's worth.
    bool is_behind =
        has_read && time_on(CLOCK_BOOTTIME) - round->start > FOLLOW_TICK_MS / 2 * NS_PER_MS;
    out->has_caught_up = !round->is_on && !r->has_ended && !round->is_last && !is_behind;
    return !err->failed;
}

struct live_reader *live_reader_open(struct fxt_decoder *d) {
    struct live_reader *r = NEW(struct live_reader);
    r->decoder = d;
    r->had_recorder = !d->recording.header.finished && has_writer(d->request.input);
    watched_file_init(&r->chunks.file, d->request.input->fd);
    if (r->had_recorder || (watched_file_refresh(&r->chunks.file) && !is_at_rest(r)))
        return r;
    live_reader_close(r);
    return NULL;
}

void live_reader_close(struct live_reader *r) {
    if (!r)
        return;
    live_chunks_deinit(&r->chunks);
    buffer_deinit(&r->names);
    free(r);
}
