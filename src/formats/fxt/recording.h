// recording.h: reads what weft adds to FXT (docs/recording-format.md): metadata records, and the
// ids, results and call sites of spans, most of which a file only implies.
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "base/vec.h"
#include "model/event.h"
#include "wire/recording.h"

// What a recording can lack, which a stream that is made from it passes on.
extern const struct diagnostic GAPS, LOST_BEGINS, LOST_OPEN_SPANS, UNPLACED;

struct fxt_decoder;

// One that is known to be open. After a gap, spans at other levels may be open too.
struct open_span {
    uint32_t level;
    bool has_ids;
    struct trace_id id, root;
};

struct recording_writer {
    VEC(struct open_span) open;
    uint32_t depth, thread;
    uint64_t segment, next_id;
    int64_t last_time;
    bool after_gap;   // this segment does not follow the writer's last one
    size_t confirmed; // how many of `open` have been restated since; the rest are in doubt
    bool in_doubt;
    uint64_t chunk; // while following: the sequence number of the one with its last segment

    // In a worker's decoder: what it has taken on trust from the writer's first segment in the
    // chunk.
    uint64_t number, first_segment;
    uint32_t first_depth;
    VEC(struct open_span) trusted;
    bool is_trusting;
};

struct recording {
    unsigned version; // 0 if weft did not write the file
    enum recording_layout layout;
    struct meta_file header;
    uint32_t instance;
    VEC(struct recording_writer) writers; // by thread in a stream, or else by `writer_numbers`
    struct map writer_numbers;
    VEC(size_t) free_writers;
    size_t writer;
    uint64_t chunk;            // likewise for the records in hand
    bool in_prologue;          // of a segment after a gap
    struct map async_verdicts; // from ring.h
    bool needs_verdicts;       // it has met an async span
};

// Whether an argument with this name is weft's own.
static inline bool recording_reserves(const struct recording *recording, unsigned name_ref) {
    return recording->version && name_ref && name_ref < RESERVED_INDEXES;
}

// Whether it may have async spans whose begins or ends are gone (ring.h).
static inline bool recording_needs_prescan(const struct recording *recording) {
    return recording->layout == LAYOUT_RING || recording->header.cuts;
}

// In a stream, each thread is a writer. Otherwise it is that of the segment.
static inline struct recording_writer *recording_writer_of(struct recording *recording,
                                                           uint32_t thread) {
    if (recording->layout == LAYOUT_STREAM)
        recording->writer = thread;
    return vec_slot(&recording->writers, recording->writer);
}

// Those of a scoped span or an instant that states no parent and no root.
static inline struct span_ids recording_implied_ids(const struct recording_writer *writer,
                                                    struct trace_id id) {
    const struct open_span *outer = writer->open.count ? vec_last(&writer->open) : NULL;
    if (!outer || !outer->has_ids)
        return (struct span_ids){.id = id, .root = id};
    return (struct span_ids){
        id, outer->level + 1 == writer->depth ? outer->id : (struct trace_id){0}, outer->root};
}

// The tag of the metadata record that starts `record`, or 0 if it is no metadata record.
enum meta_tag meta_tag_of(struct text record);
// Copies a metadata record's words, in the CPU's byte order. Those that the record lacks are 0.
void meta_load(void *meta, size_t size, struct text record);

// Says that so many rings have wrapped, and from when they cover all threads.
void recording_report_horizon(struct fxt_decoder *d, const char *what, uint64_t horizon,
                              uint64_t rings);

// Says that its program is still recording, or has died.
void recording_report_unfinished(struct fxt_decoder *d, bool is_live);

// False if the blob is not a metadata record.
bool recording_decode_meta(struct fxt_decoder *d, struct cursor *c);
// Call this before the first event that follows a gap.
void recording_end_prologue(struct fxt_decoder *d);
// Gives the last event its ids, result and site. False if it is to be left out.
bool recording_complete_event(struct fxt_decoder *d, struct event *event, enum fxt_event kind,
                              unsigned arg_count, struct cursor args);
bool recording_keeps_async(struct fxt_decoder *d, const struct event *event);
void recording_decode_log(struct fxt_decoder *d, struct event *event, struct cursor *c);
// Says that some of the current writer's records were skipped.
void recording_mark_gap(struct recording *recording);
// NULL if it has had no segment, or has been forgotten.
struct recording_writer *recording_find_writer(struct recording *recording, uint64_t number);
// For one that will write no more. The spans that it has open are left unfinished.
void recording_forget_writer(struct fxt_decoder *d, struct recording_writer *writer);
// Stands for so many scoped spans that have been left out whole.
void recording_pass_spans(struct fxt_decoder *d, uint64_t count);

// Whether a worker's decoder, with `guessed`, has made of the next chunk what this one would have.
bool recording_confirms(const struct recording *recording, const struct recording *guessed);
// Goes on from where that one has stopped. `threads` gives the real id for each of its own.
void recording_go_on_from(struct recording *recording, const struct recording *guessed,
                          const uint32_t *threads);
void recording_deinit(struct recording *recording);
