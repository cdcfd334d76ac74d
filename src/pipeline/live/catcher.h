// catcher.h: watches for spans that fail or are slow, and writes the events around each as a trace.
#pragma once

#include "model/stream.h"

struct bad_span {
    int64_t start, end, result;
    uint32_t class, thread;
    bool has_id;
    struct trace_id id;
};

struct snapshot {
    struct bad_span cause;
    uint64_t others;         // further bad spans that end in it
    struct time_range range; // that it has all of
    bool is_short;           // of what was asked for, since memory is bounded
};

struct catch_options {
    const struct selection *selection; // of the spans that are judged; its times do not count
    bool takes_failures;
    int64_t slower_than; // or INT64_MAX
    int64_t around;      // before a span's start, and after its end
    int64_t interval;    // the least between the ends of two causes
    uint64_t count;      // of snapshots, after which it ends
    const struct format *format;

    // Opens a snapshot's file. The other is called once that is whole.
    bool (*open)(void *context, const struct snapshot *snapshot, struct output *out,
                 struct error *err);
    bool (*announce)(void *context, const struct snapshot *snapshot, struct error *err);
    void *context;
};

// Takes events in nested form and in order of time, until they end or it has written enough.
bool catch_bad_spans(struct reader *events, struct catalog *catalog,
                     const struct catch_options *options, struct error *err);
