// writer.h: writes events as Perfetto's packets. The writer's parts share this header.
//
// A batch's track events are put together in `events`, apart from the output, so that the
// descriptors and interned data that they turn out to need go out before them. Interned ids are the
// catalog's own.
#pragma once

#include "base/protobuf_out.h"
#include "formats/perfetto/fields.h"
#include "model/distinct_ids.h"
#include "model/repeated_arrays.h"
#include "model/stream.h"

struct sink *perfetto_writer_open(struct output *out, struct catalog *catalog);

// For the writer's parts.

// Each sampled event has a further one, and so has each thread with streaming samples.
enum { MAIN_SEQUENCE = 1 };

// A class as track events have it: up to three fields, each an iid of 32 bits.
struct class_fields {
    char bytes[24];
    uint8_t size;
};

struct perfetto_writer {
    struct sink sink;
    struct output *output;
    struct buffer *out, events, text;
    struct catalog *catalog;

    VEC(uint8_t) interned_strings; // by string, a bit for each table that track events use
    VEC(struct class_fields) class_fields;
    VEC(uint32_t) annotation_names; // by field
    struct repeated_arrays arrays;
    // What each was described as: one more than its name, or 0 if it has not been yet.
    VEC(uint32_t) described_processes, described_threads;
    VEC(struct described_track {
        uint64_t uuid;
        uint32_t name;
    })
    tracks;

    VEC(int32_t) cpu_priorities; // by track, of the threads that run
    VEC(bool) kernel_symbols;    // by string, whether it is interned
    struct distinct_ids tids, cpus;
    bool has_system_info, is_embedded;
    struct diagnostics written_counts;
    struct profile_writer *profiles;
};

// A descriptor tells a reader that a tid is now another thread's, but it needs a pid.
static inline int64_t perfetto_tid(struct perfetto_writer *w, uint32_t id) {
    return w->catalog->threads.at[id].process ? written_tid(w->catalog, id)
                                              : distinct_tid(&w->tids, w->catalog, id);
}

// Starts a packet in `out`, which lasts until pb_close is given the result.
static inline size_t start_packet(struct buffer *out, uint32_t sequence) {
    size_t packet = pb_open(out, PB_TRACE_PACKET);
    pb_varint(out, PACKET_SEQUENCE_ID, sequence);
    return packet;
}

// An entry of InternedData, in a packet of its own. Its other fields go to `out` in between.
struct interning {
    size_t packet, data, entry;
};
struct interning start_interning(struct buffer *out, uint32_t sequence, unsigned table,
                                 uint64_t iid);
void end_interning(struct buffer *out, struct interning interning);
void intern_text(struct buffer *out, uint32_t sequence, unsigned table, uint64_t iid,
                 struct text text);
// Says that the clock read `time` when the trace's own time was `trace_time`.
void relate_clock(struct buffer *out, unsigned clock, int64_t time, int64_t trace_time);

// descriptor_writer.c
void describe_process(struct perfetto_writer *w, uint32_t id);
void describe_thread(struct perfetto_writer *w, uint32_t thread);
uint64_t describe_track(struct perfetto_writer *w, uint32_t track);
// Names can come late, so this describes again whatever has changed.
void describe_the_rest(struct perfetto_writer *w);

// sched_writer.c
void write_scheduling_event(struct perfetto_writer *w, const struct event *event);

// profile_writer.c
void write_profile_event(struct perfetto_writer *w, const struct event *event);
// Interns it for track events.
uint64_t span_stack_iid(struct perfetto_writer *w, uint32_t stack);
void finish_profiles(struct perfetto_writer *w);
void profile_writer_free(struct profile_writer *profiles);
