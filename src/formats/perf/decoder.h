// decoder.h: what the parts of the perf.data reader share.
//
// Records go from the file (records.c) through a sort by time (reader.c). Those about processes
// then update the tasks and their address spaces, which the samples after them are looked up in.
#pragma once

#include "formats/eventheader/eventheader.h"
#include "formats/perf/layout.h"
#include "model/sweep.h"
#include "model/unwinder.h"

// What a tracepoint says about scheduling.
enum perf_role {
    PERF_ROLE_UNKNOWN, // until its first sample
    PERF_ROLE_OTHER,
    PERF_ROLE_SWITCH,
    PERF_ROLE_WAKING,
    PERF_ROLE_WAKEUP,
    PERF_ROLE_WAKEUP_NEW,
    PERF_ROLE_SOFTIRQ_RAISE,
    PERF_ROLE_SOFTIRQ_ENTRY,
    PERF_ROLES
};

enum { PERF_ROLE_FIELDS = 4 };

// Where an integer is in a tracepoint's data. The size is 0 if it has none.
struct perf_field {
    uint32_t offset, size;
};

// One of the events that were recorded: perf's evsel, as its perf_event_attr describes it.
struct perf_attr {
    uint32_t type;
    uint64_t config, period; // the period is 0 if it varies
    uint64_t sample_type, read_format, branch_sample_type, user_registers;
    bool has_trailers; // records other than samples end with some of a sample's parts
    bool is_inherited, defers_chains;
    uint32_t name;             // a string, if the file gives one
    uint32_t class, raw_class; // made at its first sample; the second if it has no format
    uint32_t described_class;  // of its raw events, if it has a format and has had one
    enum perf_role role;
    struct perf_field fields[PERF_ROLE_FIELDS];
};

// What `--call-graph dwarf` records in place of the user's part of a call chain.
struct perf_user_state {
    uint64_t abi, which; // the second has a bit for each of the registers
    struct text registers, stack;
};

struct perf_sample {
    uint64_t ip, period, weight;
    int32_t pid, tid, cpu;
    struct text counters, chain, raw; // the first is empty unless they have ids
    // Of perf_branch_entry, from the latest. With `--call-graph lbr` they are the calls that have
    // not returned.
    struct text calls, branches;
    struct perf_user_state user;
};

struct perf_process {
    uint32_t id, instance;
    int32_t pid;
    bool has_had_task;
    bool is_in_use; // by a task that the last sweep has kept
    struct address_space space;
    uint64_t version; // changes with the space; no two spaces that differ have the same
};

struct perf_task {
    struct perf_process *process;
    uint32_t thread, track, name;
    bool has_exited;
    bool is_gone;        // it had exited by the last sweep, or was among those idle longest
    bool is_recorded;    // and not only seen to wake one that is
    uint32_t last_child; // one more than its index
    // The rest is for scheduling.c.
    int32_t kernel_tid, priority;
    enum thread_state next_state; // in which it is about to leave its CPU
    enum perf_role woken_by;      // its last wakeup, if no switch has followed
    int32_t woken_on;
    int64_t woken_at;
};

struct perf_scheduling {
    VEC(struct perf_cpu) cpus, unnumbered_cpus;
    struct map task_by_kernel_tid;
    bool is_in_namespace; // of pids, other than the outermost
};

struct perf_records {
    uint64_t end; // of the data in the file; UINT64_MAX if it does not say
    size_t taken; // of the input's window, by the last record
    struct codec *zstd;
    struct buffer packed, unpacked;
    size_t packed_used, unpacked_used;
    uint64_t packed_offset;
    bool is_broken;
    bool is_starved;       // the next record of a live input has not come yet
    uint64_t skipped_from; // not 0 while the next record is looked for
};

// The files that `perf record --threads` writes beside the header's, which have only records.
struct perf_further_files {
    struct input input;
    const char *head_name;
    uint32_t opened, current; // the second is one more than the index of the record's, or 0
};

// A chain may be read a round before its sample, which may wait a round more to go out.
enum { PERF_CHAIN_ROUNDS = 3 };

struct perf_deferred {
    struct string_pool chains;
    struct map by_cookie[PERF_CHAIN_ROUNDS]; // the latest round's first
    struct map awaited;                      // the cookies that came before their chains
    uint64_t missing;                        // how many of those chains are still to come
    struct buffer whole;
};

struct perf_decoder {
    struct read_request request;
    struct catalog *catalog;
    bool is_big_endian;
    bool is_live;     // see live.h
    bool is_of_tasks; // and not of whole CPUs
    bool has_switch_records, switches_lack_cpus;
    struct perf_scheduling scheduling;
    enum perf_architecture { PERF_OTHER_PROCESSOR, PERF_X86, PERF_AARCH64 } architecture;
    struct perf_records records;
    uint64_t most_branches; // that the processor can keep; 0 if the file does not say
    bool has_lost;          // records, since the last sample in the file
    bool has_skipped;       // damaged bytes, since the last record
    struct perf_further_files further;
    struct perf_deferred deferred;

    VEC(struct perf_attr) attrs;
    struct map attr_by_id;     // one more than the index
    struct map name_uses;      // how many events of one PMU have each
    struct map counter_values; // the last, by id and thread
    struct map build_ids;      // strings, by path

    VEC(struct perf_task) tasks, idle_tasks; // the second by CPU
    id_list vacant_tasks;                    // their numbers
    struct map task_by_ids, recorded_by_tid, process_by_pid, mapping_by_content;
    VEC(struct perf_process *) processes;
    struct address_space kernel;
    uint64_t versions, kernel_version;
    struct cached_stack *stacks;
    VEC(struct raw_frame) frames;
    unwound_frames unwound;
    return_addresses chained;

    VEC(struct tracepoint) tracepoints;
    struct map tracepoint_by_id; // one more than the index
    uint32_t undecoded_field;
    struct eventheader_decoder *eventheader;
};

static inline struct perf_cursor perf_cursor_over(const struct perf_decoder *d, struct text bytes) {
    return (struct perf_cursor){cursor_over(bytes), d->is_big_endian};
}

static inline struct perf_cursor perf_body(const struct perf_decoder *d,
                                           const struct perf_record *record) {
    return perf_cursor_over(d, text_skip(record->bytes, PERF_RECORD_HEADER_SIZE));
}

static inline struct source *perf_source(const struct perf_decoder *d) {
    return &d->catalog->sources.at[d->request.source];
}

static inline size_t perf_further_count(const struct perf_decoder *d) {
    return d->request.further ? d->request.further->count : 0;
}

// records.c

COLD PRINTF_LIKE(3, 4) void perf_damage(struct perf_decoder *d, uint64_t offset, const char *format,
                                        ...);
// The next in file order, unpacked; false at the end. It lasts until the next call to either.
bool perf_next_record(struct perf_decoder *d, struct perf_record *record);
// The bytes that follow a record outside its size.
struct text perf_take_appendix(struct perf_decoder *d, uint64_t size);
void perf_skip_appendix(struct perf_decoder *d, uint64_t size);
void perf_records_deinit(struct perf_decoder *d);

// header.c

// Leaves the input at the first record.
bool perf_read_header(struct perf_decoder *d, struct error *err);
// Takes one of the records that perf itself writes.
void perf_take_tool_record(struct perf_decoder *d, const struct perf_record *record);

// attrs.c

void perf_add_attr(struct perf_decoder *d, struct text stated, struct text ids);
// NULL if there is none.
struct perf_attr *perf_attr_with_id(struct perf_decoder *d, uint64_t id);
// Of a record from the kernel; NULL if it cannot be told.
struct perf_attr *perf_attr_of(struct perf_decoder *d, const struct perf_record *record);
// Leaves `ts` as it is if the record has no time.
void perf_time_of(const struct perf_decoder *d, const struct perf_attr *attr,
                  const struct perf_record *record, int64_t *ts);
// False if the record is too short.
bool perf_parse_sample(const struct perf_decoder *d, const struct perf_attr *attr,
                       const struct perf_record *record, struct perf_sample *sample);
// The thread and the CPU that any other record ends with, or else -1.
struct perf_sample perf_origin(const struct perf_decoder *d, const struct perf_attr *attr,
                               const struct perf_record *record);
uint32_t perf_attr_name(struct perf_decoder *d, const struct perf_attr *attr);
// Of its samples. Two events of one profile get two, unless they are for different kinds of core.
uint32_t perf_sample_class(struct perf_decoder *d, const struct perf_attr *attr);

// groups.c

struct perf_growth {
    struct perf_attr *attr; // NULL if it was not described
    uint64_t period;
};

// A sample's PERF_SAMPLE_READ.
struct text perf_take_counters(struct perf_cursor *c, uint64_t format);
// Goes on to the next of a sample's `counters` that has grown since the one before.
bool perf_next_growth(struct perf_decoder *d, const struct perf_attr *leader, uint32_t thread,
                      struct perf_cursor *counters, struct perf_growth *growth);

// deferred.c. The first two take records in file order.

// Counts the sample's chain as `missing`, if it is deferred and has not come.
void perf_await_chain(struct perf_decoder *d, const struct perf_attr *attr,
                      const struct perf_record *record);
void perf_keep_chain(struct perf_decoder *d, const struct perf_record *record);
// Comes before each round is read.
void perf_age_chains(struct perf_deferred *deferred);
// With the user's frames in place of a cookie. It lasts until the next call.
struct text perf_whole_chain(struct perf_decoder *d, struct text chain);
// Frees those that no cookie leads to any more.
void perf_forget_chains(struct perf_deferred *deferred);
void perf_deferred_deinit(struct perf_deferred *deferred);

// tasks.c. Those that take a cursor read a record's body from it.

// It lasts until the next call to any of these.
struct perf_task *perf_task(struct perf_decoder *d, int32_t pid, int32_t tid);
struct perf_task *perf_recorded_task(struct perf_decoder *d, int32_t pid, int32_t tid);
struct perf_task *perf_idle_task(struct perf_decoder *d, int32_t cpu);
void perf_take_comm(struct perf_decoder *d, const struct perf_record *record,
                    struct perf_cursor *c);
void perf_take_fork(struct perf_decoder *d, const struct perf_record *record,
                    struct perf_cursor *c);
void perf_take_exit(struct perf_decoder *d, int64_t ts, struct perf_cursor *c, struct batch *out);
void perf_take_mmap(struct perf_decoder *d, const struct perf_record *record, int64_t ts,
                    struct perf_cursor *c);
// A task that is gone, or has been idle longest, is forgotten once nothing else has its thread.
void perf_tasks_mark(struct perf_decoder *d, struct marks *marks);
void perf_tasks_forget(struct perf_decoder *d, const struct marks *marks);
void perf_tasks_deinit(struct perf_decoder *d);

// scheduling.c. These add switches and wakeups to `out`.

void perf_take_switch(struct perf_decoder *d, const struct perf_record *record,
                      const struct perf_sample *origin, int64_t ts, struct batch *out);
void perf_take_state(struct perf_decoder *d, const struct perf_sample *origin,
                     enum thread_state state, int64_t ts, struct batch *out);
// Takes a record that only a running thread can write. The first stay of a recording has no switch.
void perf_see_running(struct perf_decoder *d, const struct perf_sample *origin, int64_t ts,
                      struct batch *out);
void perf_see_exit(struct perf_decoder *d, struct perf_task *task, int64_t ts, struct batch *out);
// Says that the threads that are still there have kept their states until then.
void perf_mark_cpus(struct perf_decoder *d, int64_t ts, struct batch *out);
// With NO_CPU, on all of them.
void perf_cut_stays(struct perf_decoder *d, int32_t number, int64_t ts, struct batch *out);
// Gives the subtype of the tracepoint's raw event.
unsigned perf_follow_tracepoint(struct perf_decoder *d, struct perf_attr *attr,
                                const struct perf_sample *sample, int64_t ts, struct batch *out);
void perf_finish_switches(struct perf_decoder *d, struct batch *out);
void perf_scheduling_mark(struct perf_decoder *d, struct marks *marks);
void perf_scheduling_deinit(struct perf_scheduling *scheduling);

// registers.c

// The name is as from `uname -m`.
enum perf_architecture perf_architecture_named(struct text name);
// False if the processor is not one that weft knows.
bool perf_thread_copy(const struct perf_decoder *d, const struct perf_user_state *user,
                      struct thread_copy *thread);

// stacks.c

uint32_t perf_stack(struct perf_decoder *d, const struct perf_process *process,
                    const struct perf_sample *sample, enum cpu_mode mode);

// tracepoints.c

// False if it is damaged.
bool perf_read_tracing_data(struct perf_decoder *d, struct text bytes);
// Gives the last event of `out` its class and details, or returns why it cannot.
const char *perf_decode_tracepoint(struct perf_decoder *d, struct perf_attr *attr, struct text raw,
                                   struct batch *out);
// A string, or 0 if the file lacks its format.
uint32_t perf_tracepoint_name(const struct perf_decoder *d, const struct perf_attr *attr);
struct perf_field perf_tracepoint_field(const struct perf_decoder *d, const struct perf_attr *attr,
                                        const char *name);
void perf_tracepoints_mark(const struct perf_decoder *d, struct marks *marks);
void perf_tracepoints_deinit(struct perf_decoder *d);
