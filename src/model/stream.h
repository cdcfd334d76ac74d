// stream.h: readers, which give events a batch at a time, and sinks, which take them.
//
// A format's reader reports what its file says, in file order. Damage is not a failure: the reader
// puts it in the journal, and goes on as far as it can. A stage is a reader that wraps another.
//
// A sink gets events in nested form (stages/nest.h): on each track, in order of time, begins and
// ends that pair like brackets.
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "model/batch.h"
#include "model/catalog.h"

// Implementations have one as their first member.
struct reader {
    // Adds to `out`, which is empty. Adding nothing marks the end.
    bool (*read)(struct reader *reader, struct batch *out, struct error *err);
    // Closes the wrapped reader too.
    void (*close)(struct reader *reader);
};

struct sink {
    bool (*put)(struct sink *sink, const struct batch *in, struct error *err);
    bool (*finish)(struct sink *sink, struct error *err);
    void (*close)(struct sink *sink);
};

static inline bool reader_next(struct reader *reader, struct batch *out, struct error *err) {
    batch_clear(out);
    return reader->read(reader, out, err);
}

static inline void reader_close(struct reader **reader) {
    if (*reader)
        (*reader)->close(*reader);
    *reader = NULL;
}

static inline void sink_close(struct sink **sink) {
    if (*sink)
        (*sink)->close(*sink);
    *sink = NULL;
}

// Moves all the events, and finishes the sink.
bool stream_copy(struct reader *from, struct sink *to, struct error *err);

struct catalog_turn {
    bool is_claimed;
    void (*wait)(struct catalog_turn *turn);
};

// What a format's reader is given. All that it points to outlives the reader.
struct read_request {
    struct input *input;
    struct catalog *catalog;
    struct catalog_turn *turn;
    uint32_t source;
    bool skip_args; // nothing will look at them
};

// A format's reader may be running ahead on a thread of its own (stages/ahead.h). So in each read,
// it calls this before it touches the catalog or its journal in any way. It is fastest if most
// batches need no such call. Its events' details are all in their batch.
static inline void claim_catalog(const struct read_request *request) {
    if (request->turn->is_claimed)
        return;
    request->turn->is_claimed = true;
    request->turn->wait(request->turn);
}

enum { PROBE_SIZE = 4096 };

struct format {
    const char *name;
    const char *const *endings; // of file names, up to a NULL
    // `head` is at least PROBE_SIZE bytes, or the whole input.
    bool (*probe)(struct text head);
    struct reader *(*open_reader)(const struct read_request *request, struct error *err);
    // The sink adds to `out`, which its caller finishes.
    struct sink *(*open_writer)(struct output *out, struct catalog *catalog);
};
