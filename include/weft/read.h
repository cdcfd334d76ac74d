// read.h: reads a trace of any format that weft knows, as events in order of time or as tables.
//
//     struct weft_reader *reader = weft_reader_open("app.fxt", NULL);
//     for (const struct weft_event *event; (event = weft_reader_next(reader));)
//         puts(weft_event_name(event));
//     if (weft_reader_error(reader))
//         fprintf(stderr, "%s\n", weft_reader_error(reader));
//     weft_reader_close(reader);
//
// Link with libweft-read. An event, its values and their texts last until the next event is taken.
// Use each reader and each trace from one thread at a time. Like the program, the library keeps
// what grows with the trace in TMPDIR. Unlike it, it leaves limits and signals alone: each stream
// of CTF takes an open file, and a file beyond `ulimit -f` raises SIGXFSZ. If memory runs out, the
// reader or trace fails for good, and what it held is not given back.
#ifndef WEFT_READ_H
#define WEFT_READ_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct weft_reader;
struct weft_event;
struct weft_value;
struct weft_trace;
struct weft_result;
struct ArrowArrayStream; // in <weft/arrow.h>, or any header of Arrow's

// ---- Readers ----

// Each path is as for the program's option of that name, and may be null.
struct weft_reader_options {
    size_t size; // sizeof(struct weft_reader_options)
    const char *rules;
    const char *metadata;
    const char *symbols;
};

enum weft_read_severity {
    WEFT_PROBLEM_NOTE = 1,  // such as a ring that has wrapped, or clocks that nothing relates
    WEFT_PROBLEM_LOSS = 2,  // something was not recorded, or cannot be kept
    WEFT_PROBLEM_DAMAGE = 3 // the program would exit with 3
};

// Takes a file, a folder, or "-" for the standard input. `options` may be null. It never gives
// null: if the trace cannot be used, there are no events, and weft_reader_error says why.
struct weft_reader *weft_reader_open(const char *path, const struct weft_reader_options *options);
// Null at the end, and after a failure.
const struct weft_event *weft_reader_next(struct weft_reader *reader);
// Null unless reading has failed. Damage is no failure: what can be read is.
const char *weft_reader_error(const struct weft_reader *reader);
// From 0 up, the lines that the program would write to stderr; then null. `severity` may be null.
const char *weft_reader_problem(const struct weft_reader *reader, size_t index,
                                enum weft_read_severity *severity);
// Takes null too.
void weft_reader_close(struct weft_reader *reader);

// ---- Events ----

// On each track, begins pair like brackets with the next two. Later releases may add kinds: ignore
// those that you do not know.
enum weft_read_kind {
    WEFT_EVENT_BEGIN = 1,
    WEFT_EVENT_END = 2,
    WEFT_EVENT_NO_END = 3, // in place of the end of a span that never ended
    WEFT_EVENT_INSTANT = 4,
    WEFT_EVENT_COUNTER = 5,
    WEFT_EVENT_LOG = 6,
    WEFT_EVENT_SAMPLE = 7,
    WEFT_EVENT_OTHER = 8 // its property "kind" says what; "end" is one with no begin
};

enum weft_read_kind weft_event_kind(const struct weft_event *event);
int64_t weft_event_time(const struct weft_event *event); // in nanoseconds, as `ts` in SQL
const char *weft_event_name(const struct weft_event *event);
// A number from 1 up that the events of one track share; 0 for an event that is on none.
uint32_t weft_event_track(const struct weft_event *event);
// These give the first of a list, or null. The properties are what `weft print --json` has beside
// the time, name and arguments: "tid", "result", "value", "message" and so on.
const struct weft_value *weft_event_args(const struct weft_event *event);
const struct weft_value *weft_event_properties(const struct weft_event *event);

// ---- Values ----

enum weft_read_type {
    WEFT_VALUE_NULL = 0,
    WEFT_VALUE_INT = 1,
    WEFT_VALUE_UINT = 2, // also a pointer
    WEFT_VALUE_REAL = 3,
    WEFT_VALUE_BOOL = 4,
    WEFT_VALUE_STRING = 5,
    WEFT_VALUE_BYTES = 6,
    WEFT_VALUE_STRUCT = 7,
    WEFT_VALUE_ARRAY = 8
};

// All of these take null, and a value of another type, and then give null or 0.
enum weft_read_type weft_value_type(const struct weft_value *value);
const char *weft_value_name(const struct weft_value *value); // empty in an array
const struct weft_value *weft_value_next(const struct weft_value *value);
// The first member of a struct or an array.
const struct weft_value *weft_value_members(const struct weft_value *value);
// The first of that name in a list.
const struct weft_value *weft_value_find(const struct weft_value *first, const char *name);
// Of an INT, a BOOL, or the bits of a UINT.
int64_t weft_value_integer(const struct weft_value *value);
// Of a REAL, or of either kind of integer.
double weft_value_real(const struct weft_value *value);
// Of a STRING or BYTES. A null byte follows, which `size` leaves out. `size` may be null.
const char *weft_value_text(const struct weft_value *value, size_t *size);

// ---- Tables ----

// A call with `cancel` fails soon after another thread or a signal handler has set that to 1. It
// may be null. A call gives null only if there is no memory, and the others take that null.

// Loads the traces, through the cache, as `weft query` does. Both lists end with null, and the
// second may be null. It has the program's options for reading, as in "from=+2s" or "name=db.*".
struct weft_trace *weft_trace_open(const char *const *paths, const char *const *options,
                                   const volatile int *cancel);
// These two are as for a reader.
const char *weft_trace_error(const struct weft_trace *trace);
const char *weft_trace_problem(const struct weft_trace *trace, size_t index,
                               enum weft_read_severity *severity);
// Runs the statements, and keeps the rows of the last that has columns. What they create lasts for
// later queries in the same process.
struct weft_result *weft_trace_query(struct weft_trace *trace, const char *sql,
                                     const volatile int *cancel);
// A whole table or view. One that Parquet would get is read from the store, without SQLite.
struct weft_result *weft_trace_table(struct weft_trace *trace, const char *name,
                                     const volatile int *cancel);
// Its results stay valid.
void weft_trace_close(struct weft_trace *trace);

enum weft_read_typing {
    // int64, float64, large_utf8, large_binary or null: the first that can hold all of a column.
    WEFT_TYPE_EACH_COLUMN = 0,
    // A sparse union of null, integer, real, text and blob. The last two are large_binary.
    WEFT_TYPE_EACH_VALUE = 1
};

// Null unless the query has failed.
const char *weft_result_error(const struct weft_result *result);
// From 0 up, a line for each column whose one type makes text or bytes of other values; then null.
const char *weft_result_remark(const struct weft_result *result, size_t index);
// Starts a stream at the first row, and gives 0 or an errno. A result may have many, on any
// threads.
int weft_result_stream(struct weft_result *result, enum weft_read_typing typing,
                       struct ArrowArrayStream *out);
// Its streams stay valid.
void weft_result_close(struct weft_result *result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
