// stream.h: readers, which give events a batch at a time, and sinks, which take them.
//
// A format's reader reports what its file says, in file order. Damage is not a failure: the reader
// puts it in the diagnostics, and goes on as far as it can. A stage is a reader that wraps another.
//
// A reader runs on the pipeline's thread, which alone touches the catalog. It may cut its input
// into pieces for other threads to decode (base/pieces.h, private_catalog.h).
//
// A sink gets events in nested form (pipeline/nest.h): on each track, in order of time, begins and
// ends that pair like brackets.
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "base/transport.h"
#include "model/batch.h"
#include "model/selection.h"
#include "model/thread_registry.h"

// Implementations have one as their first member.
struct reader {
    // Fills `out`, which is empty: with events, with nothing yet, or with the end (batch.h).
    bool (*read)(struct reader *reader, struct batch *out, struct error *err);
    // Closes the wrapped reader too.
    void (*close)(struct reader *reader);
};

struct sink {
    bool (*put)(struct sink *sink, const struct batch *in, struct error *err);
    bool (*finish)(struct sink *sink, struct error *err);
    void (*close)(struct sink *sink);
    // Writes out all that it has been given, when the events have caught up. May be NULL.
    bool (*flush)(struct sink *sink, struct error *err);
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

// A file that can be read only with another, its metadata. Metadata with no such files has one
// part with no path.
struct bundle_part {
    struct input *input; // not open yet
    const char *path, *metadata;
};

typedef VEC(struct bundle_part) bundle_parts;

typedef VEC(char *) path_list;

// What a format's reader is given. All that it points to outlives the reader.
struct read_request {
    struct input *input;
    // If there is one, `input` only takes the `position`, and there is no source yet.
    const bundle_parts *bundle;
    const path_list *further; // the files in which its records go on (`head_name`); may be NULL
    struct catalog *catalog;
    struct thread_registry *registry;

    struct unwinder *unwinder;
    // Takes the pieces of a trace that lies inside this one (`embeds`). It is read afterwards.
    struct input *embedded;
    // If not NULL, the reader may leave out what the filter would drop for being outside it.
    struct time_window *window;
    // If not NULL, the reader never waits for more, but gives what there is and says that it has
    // caught up (batch.h). It ends with a live input; or, for files that it watches itself, when
    // nothing more can come or the following stops.
    struct following *following;
    struct wrap_period wrap;
    struct text descriptor_sets; // of protobuf, for the messages in a trace; from the user
    uint32_t source;
    // For each event that is skipped, and that Perfetto would sort with the scheduler's, a wakeup
    // of no thread on no track, with EVENT_TIMELESS. They decide ties (store/thread_states.c).
    bool wants_placeholders;
    bool skip_args; // nothing will look at them, but for those that is_encoded_arg_name takes
};

// In formats that have no place for ids, results and logs, weft writes them as outermost arguments
// with such names (pipeline/as_args.h).
static inline bool is_encoded_arg_name(struct text name) {
    return text_starts_with(name, "weft_");
}

// What a format can hold, besides spans, arguments and counters. Its writer gets nothing else
// (pipeline/trim.h), and no time before 0.
enum format_feature {
    HOLDS_IDS =
        1 << 0, // with results, logs and unfinished ends; otherwise they are encoded as args
    HOLDS_SITES = 1 << 1, // likewise
    // A link that they cannot make is a flow of its own, in FIELD_FLOW of the two spans' begins or
    // instants: FLOW_BEGIN on the one that starts first, and FLOW_END on the other, which comes
    // later.
    HOLDS_FLOW_EVENTS = 1 << 2,
    HOLDS_SCHEDULING = 1 << 3, // switches, wakeups and waits
    HOLDS_PROFILES = 1 << 5,   // samples and heaps
    HOLDS_BLOBS = 1 << 6,      // and objects
    HOLDS_TRACKS = 1 << 7,  // any number for a thread, and their names; otherwise encoded as args
    DRAWS_PARENTS = 1 << 8, // a parent on another track gets a flow to its child
    IS_WRITTEN_IN_ORDER = 1 << 9, // of time, on all tracks together
    HOLDS_SPAN_STACKS = 1 << 10,
    IS_READ_IN_ORDER = 1 << 11, // its reader gives raw events and samples, in order of time
    // Only sums by stack, of spans too (profile.h). Its writer adds nothing before the end.
    HOLDS_NO_TIMES = 1 << 12,
    HOLDS_TABLES = 1 << 13, // those of SQL, as a folder; it is written from a store
    // A flow's events must all have one name and category, and its id holds in all processes.
    NAMES_WHOLE_FLOWS = 1 << 14,
    HAS_KEEPER = 1 << 16,           // otherwise there is no sweep while it is read (sweep.h)
    IS_FINAL_ONCE_CLOSED = 1 << 24, // any byte of a file may change while its writer has it open
    HOLDS_CMDLINES = 1 << 15,       // as all do that have HOLDS_TRACKS
    HAS_MAGIC = 1 << 27,            // so its reader may count on what `probe` has seen
    HOLDS_RESOURCES = 1 << 28,      // the attributes of processes
};

enum { PROBE_SIZE = 4096 };

struct format {
    const char *name;
    const char *const *endings; // of file names, up to a NULL
    unsigned features;
    const char *const *members;  // likewise, if its writer takes a folder (output.h)
    const char *head_name;       // of a file whose records may go on in NAME.0, NAME.1 and so on
    const struct format *embeds; // what its files may have a trace of inside them
    const char *embedded_in;     // where, for messages
                                 // `head` is at least PROBE_SIZE bytes, or the whole input.
    bool (*probe)(struct text head);
    // For a shorter head of a live input: whether it is enough to open a reader. May be NULL.
    bool (*has_head)(struct text head);
    // Whether the file is written over, so that following it is its reader's job. May be NULL.
    bool (*changes_in_place)(struct text head);
    // What tells this run from a later one in the same file; or 0. May be NULL.
    uint64_t (*run_of)(struct text head);
    struct reader *(*open_reader)(const struct read_request *request, struct error *err);
    // The sink adds to `out`, which its caller finishes. NULL if weft only reads the format.
    struct sink *(*open_writer)(struct output *out, struct catalog *catalog);
};

static inline bool format_is_written(const struct format *format) {
    return format->open_writer || format->features & HOLDS_TABLES;
}
