// decoder.h: the state of a Perfetto trace that is being read. The reader's parts share this
// header.
//
// Workers parse the packets (parser.h). All that one packet leaves for later ones is here, and only
// the reader's thread touches it.
//
// A descriptor or a clock snapshot may come after the events that need it. Chrome and the SDK put a
// track's descriptor right after its first event, so a short look ahead finds it. The first event
// that lacks a snapshot has the rest of the file prescanned.
#pragma once

#include "formats/perfetto/clocks.h"
#include "formats/perfetto/interned.h"
#include "formats/perfetto/losses.h"
#include "formats/perfetto/packet_queue.h"
#include "formats/perfetto/schema.h"
#include "formats/recorded_frames.h"

enum extra_kind { EXTRA_INTEGERS, EXTRA_REALS, EXTRA_KINDS };

enum thread_clock_kind { THREAD_CLOCK_TIME, THREAD_CLOCK_INSTRUCTIONS, THREAD_CLOCKS };
#define THREAD_TIME_COUNTER "thread_time"
#define THREAD_INSTRUCTIONS_COUNTER "thread_instruction_count"

// A trace may have packets from several machines, each with numbers of its own for everything.
struct machine {
    uint32_t id;        // 0 for the host, which recorded the trace
    uint32_t first_cpu; // the number that its CPU 0 gets
    struct thread_registry *registry, own_registry;
    uint32_t clock_id; // of packets that name none; 0 for the trace's own
    struct map shared_tracks, descriptor_numbers;
    struct interned_tables foreseen; // descriptors, with their producer's pid in `meta`

    struct map listed_pids; // in a process tree
    // New threads of a process that only a later process tree can name.
    VEC(struct stray_thread { uint32_t thread, creator, trees_missed; }) strays;
    struct map outer_tids; // by a process's pid, and a tid inside its namespace

    uint32_t page_size;                 // 0 if it is not known
    struct map disk_totals;             // by the hash of a disk's name, and field
    struct interned_tables power_rails; // their names

    bool has_kernel, has_old_states;
};

// The packets of one writer.
struct sequence {
    uint64_t id; // see sequence_id_of
    struct machine *machine;
    bool is_seen;      // it has had a packet
    bool is_whole;     // no packet has been lost since its state was cleared
    bool follows_gap;  // it has had no span's event since it lost packets
    struct map tracks; // that it has had spans on since its last gap
    uint32_t last_track;
    uint64_t damages; // the queue's, at its last packet
    uint32_t thread;
    uint32_t last_clock_id, last_clock;
    struct heap_dump *dump; // that a further packet continues
    uint64_t next_profile_index;
    int64_t last_use; // see sweep.h

    // These are emptied when its state is cleared.
    struct interned_tables interned;
    bool names_encoded_args;   // among its annotations (is_encoded_arg_name)
    bool has_changed_category; // an iid has had two texts
    struct sequence_defaults {
        uint32_t clock_id;
        uint64_t track_uuid;
        VEC(uint64_t) extra_uuids[EXTRA_KINDS];
        struct timebase {
            uint32_t class;
            uint64_t period;     // 0 if it varies
            bool may_start_late; // so a CPU's first count may be of many periods
        } timebase;
    } defaults;
    uint32_t unmarked_losses;   // of packets, since its last track event
    struct map timebase_counts; // the last of each CPU
    // By the iid of a ProfilePacket's own frame: the frame, or symbols that came before it.
    struct map own_frames, early_symbols;
    id_list named_frames; // by ProfiledFrameSymbols, which come only once
    VEC(double) counter_sums;
    struct map sum_numbers; // by uuid
    struct last_counter {
        uint64_t uuid;
        size_t descriptor, sum_number;
    } last_counter; // Chrome gives its thread's time with each event
    bool has_reference;
    int64_t reference_ns;                  // on the monotonic clock, for deltas in microseconds
    uint64_t thread_clocks[THREAD_CLOCKS]; // likewise, as the trace counts them
};

// Where an event goes.
struct place {
    uint32_t track, thread;
};

// What the descriptors with one uuid say.
struct descriptor {
    uint64_t parent_uuid;
    uint32_t name, unit;      // strings
    uint32_t thread, process; // its own; once it is resolved, or else its nearest ancestor's
    uint32_t parent;          // a track
    bool is_described, is_resolved;
    bool is_owner;    // it describes its thread or process
    bool is_separate; // from its thread's own track
    bool is_counter, is_incremental, is_thread_time;
    bool is_kept; // by the sweep in hand, whether or not anything has its tracks
    int64_t multiplier;
    uint32_t span_track, counter_track; // made on first use
    uint64_t last_use;                  // a count of `descriptor_uses`
};

// Of two names for a thread, the one from the better source wins.
enum name_source { NAMED_BY_SCHEDULER = 1, NAMED_BY_PROCESS_TREE, NAMED_BY_DESCRIPTOR };

// The first switch of a CPU lacks the thread that leaves.
enum compact_form { COMPACT_SWITCH, COMPACT_FIRST_SWITCH, COMPACT_WAKING, COMPACT_FORMS };

struct kernel_types {
    VEC(struct kernel_type *) types, by_small_number;
    // One more than an index of `types`: by number and machine, and for generic events, by hashes.
    struct map by_number, by_shape;
    struct kernel_type *compact[COMPACT_FORMS], *other;
};

struct perfetto_decoder {
    struct read_request request;
    struct catalog *catalog;
    struct packet_queue queue;
    const struct parsed_packet *packet;         // the current one; NULL after the last
    const struct parsed_annotation *annotation; // the next
    bool is_malformed;                          // some message in it
    struct batch *out;
    struct buffer scratch;
    struct diagnostics kept_counts; // they count only once all are added up

    struct sequence *sequence; // of the current packet
    VEC(struct sequence *) sequences;
    struct map sequence_numbers;

    struct machine *machine; // of the current packet; `request` has its registry
    VEC(struct machine *) machines;
    struct map machine_numbers;

    struct clocks clocks;
    struct map totals; // statistics.c

    // prescan.c
    bool has_prescanned;
    struct interned_tables foreseen;
    VEC(struct later_field) later_fields;

    // described.c and kernel_events.c
    struct schema schema;
    const struct schema_type *track_event_type; // once the schema is in use
    struct kernel_types kernel;

    // descriptors.c
    VEC(struct descriptor) descriptors;
    uint64_t descriptor_uses;
    uint64_t last_uuid;
    struct place last_place; // of that uuid, if it has a track

    // legacy_events.c
    struct map id_spaces, id_space_uses; // the second by their numbers, while following
    uint32_t id_space_count;

    struct json_annotations *json; // annotation_json.c
    struct v8_samples *v8;         // v8_samples.c

    // tasks.c
    VEC(bool) claimed_processes; // by a uuid
    VEC(struct known_thread {
        bool is_claimed;
        bool names_process; // which it began, and which has no other name
        enum name_source name_source;
        int64_t name_time;
        int64_t last_scheduled; // when the scheduler last named it, or 0
        int64_t exit_time;      // or 0
    })
    threads;

    // ftrace.c
    VEC(struct ftrace_cpu {
        int64_t last_ts;
        const struct sequence *sequence; // of its last bundle
        uint32_t number, track, running;
        uint32_t name; // with `priority`, what the last switch said of the running thread
        int32_t priority;
        uint32_t overruns; // since its last event
        bool is_seen, has_switched;
        bool has_unmarked_gap; // which its next raw event tells of
        bool is_cut;           // since a loss it has had no event of the scheduler
    })
    cpus;
    struct map cpu_numbers; // by CPU and registry; one more than the index

    // stacks.c, symbols.c and heaps.c
    struct map mappings, modules, symbol_runs;
    struct recorded_frames recorded_frames;
    uint64_t unused_symbols;
    uint32_t unknown_mapping;
    VEC(struct heap_total) heap_totals;
    struct map heap_total_numbers;
};

static inline void perfetto_count(struct perfetto_decoder *d, const struct diagnostic *diagnostic) {
    diagnostics_count(&d->catalog->diagnostics, diagnostic, 1);
}

// Declares `name`, an array with the fields of a message up to the number `last`.
#define INDEX_FIELDS(d, name, message, last)                                                       \
    struct pb_field name[(last) + 1];                                                              \
    pb_index(message, name, COUNT_OF(name), &(d)->is_malformed)

static inline int64_t us_to_ns(uint64_t us) {
    return (int64_t)(us * 1000);
}

// decoder.c
extern const struct diagnostic PERFETTO_UNKNOWN_IDS, PERFETTO_UNTIMED, PERFETTO_ARGS_CUT;

void perfetto_decoder_init(struct perfetto_decoder *d, const struct read_request *request);
void perfetto_decoder_deinit(struct perfetto_decoder *d);

// Tracks that have no uuid. Those of two uses stay apart, even if they look the same.
enum track_use {
    USE_PLAIN,
    USE_POLLED,
    USE_THREAD_CLOCK,
    USE_OTHER_EVENTS,
};
// One for each use, `key`, and kind, name and process of track.
uint32_t perfetto_shared_track(struct perfetto_decoder *d, enum track_use use, uint32_t key,
                               struct track track);

// Adds to `scratch`, but not without end: a few bytes of ids can stand for much text.
void perfetto_join(struct perfetto_decoder *d, const char *separator, struct text part);

// NULL if there is none, which is counted unless the id is 0.
static inline struct interned *perfetto_lookup(struct perfetto_decoder *d,
                                               enum interned_table table, uint64_t iid) {
    struct interned *entry = interned_find(&d->sequence->interned, table, iid);
    if (unlikely(!entry) && iid)
        perfetto_count(d, &PERFETTO_UNKNOWN_IDS);
    return entry;
}

static inline struct text perfetto_interned_text(struct perfetto_decoder *d,
                                                 enum interned_table table, uint64_t iid) {
    const struct interned *entry = perfetto_lookup(d, table, iid);
    return entry ? interned_bytes(&d->sequence->interned, entry) : text_of("");
}

// The string of an entry of `tables`, or 0 for NULL.
static inline uint32_t perfetto_entry_string(struct perfetto_decoder *d,
                                             const struct interned_tables *tables,
                                             struct interned *entry) {
    if (!entry)
        return 0;
    if (unlikely(!entry->is_resolved)) {
        entry->id = catalog_name(d->catalog, interned_bytes(tables, entry));
        entry->is_resolved = true;
    }
    return entry->id;
}

static inline uint32_t perfetto_interned_string(struct perfetto_decoder *d,
                                                enum interned_table table, uint64_t iid) {
    return perfetto_entry_string(d, &d->sequence->interned, perfetto_lookup(d, table, iid));
}

// A number that the tracing service adds to a packet with HAS_OTHER_FIELDS, or 0.
static inline uint32_t packet_number(struct text packet, unsigned field) {
    return pb_find(packet, PB_VARINT(field), &(bool){false}).value;
}

// The machine's id and the sequence's, as a pair.
static inline uint64_t sequence_id_of(const struct parser *parser,
                                      const struct parsed_packet *packet) {
    if (likely(!(packet->packet_flags & HAS_MACHINE)))
        return packet->sequence;
    return pack_pair(packet_number(parsed_bytes(parser, packet), PACKET_MACHINE_ID),
                     packet->sequence);
}

// keeper.c
struct keeper perfetto_keeper(struct perfetto_decoder *d);

// machines.c
struct machine *perfetto_machine(struct perfetto_decoder *d, uint32_t id);
void perfetto_enter_machine(struct perfetto_decoder *d, struct machine *machine);
void perfetto_free_machines(struct perfetto_decoder *d);
// The number that one of the current machine's CPUs has in the trace. One that is too high is
// damage, and gives NO_CPU.
static inline int32_t perfetto_cpu(struct perfetto_decoder *d, uint64_t cpu) {
    bool fits = cpu < MAX_CPUS && d->machine->first_cpu + cpu < MAX_CPUS;
    d->is_malformed |= !fits;
    return fits ? (int32_t)(d->machine->first_cpu + cpu) : NO_CPU;
}

// sequences.c
void perfetto_enter_sequence(struct perfetto_decoder *d, uint64_t id);
void perfetto_clear_sequence(struct perfetto_decoder *d);
void perfetto_lose_packets(struct perfetto_decoder *d);
// Leaves what the sequence has open unfinished, but keeps its state.
void perfetto_start_gap(struct perfetto_decoder *d);
void perfetto_decode_defaults(struct perfetto_decoder *d, struct text message);
void perfetto_decode_interned_data(struct perfetto_decoder *d, struct text data);
void perfetto_free_sequence(struct sequence *sequence);
void perfetto_free_sequences(struct perfetto_decoder *d);

// times.c
// A packet's timestamp, in nanoseconds of `clock`, which is 0 for the trace's own.
struct packet_time {
    int64_t ns;
    uint32_t clock;
    bool is_set;
};
struct packet_time perfetto_read_clock(struct perfetto_decoder *d, uint32_t id, uint64_t timestamp);
static inline struct packet_time perfetto_packet_time(struct perfetto_decoder *d, bool is_set) {
    uint32_t clock_id = d->packet->clock_id ?: d->sequence->defaults.clock_id;
    if (clock_id && is_set)
        return perfetto_read_clock(d, clock_id, d->packet->timestamp);
    return (struct packet_time){(int64_t)d->packet->timestamp, 0, is_set};
}
// `clock` is what clocks_find gives. It may look ahead.
bool perfetto_try_to_convert(struct perfetto_decoder *d, uint32_t clock, int64_t *ns);
// False, and counted, if an event cannot have this time.
bool perfetto_convert_time(struct perfetto_decoder *d, struct packet_time time, int64_t *ts);
static inline bool perfetto_trace_time(struct perfetto_decoder *d, struct packet_time time,
                                       int64_t *ts) {
    *ts = time.ns;
    return (time.is_set && !time.clock) || perfetto_convert_time(d, time, ts);
}
// For times whose clock the format implies. They stay as they are if no snapshot has it.
int64_t perfetto_implied_time(struct perfetto_decoder *d, uint32_t clock_id, int64_t ns);
// The same, with what clocks_find gives.
int64_t perfetto_time_on(struct perfetto_decoder *d, uint32_t clock, int64_t ns);
// Moves the sequence's reference time. False, and counted, if it has none.
bool perfetto_delta_time(struct perfetto_decoder *d, uint64_t delta_us, int64_t *ts);
void perfetto_decode_snapshot(struct perfetto_decoder *d, uint64_t sequence, struct text snapshot,
                              enum snapshot_use use);

// prescan.c
// The next descriptor of a uuid among the machine's `foreseen`, or NULL.
const struct interned *perfetto_later_descriptor(struct perfetto_decoder *d, uint64_t uuid);
// Shows some more packets to the machines. False if there are none.
bool perfetto_look_further(struct perfetto_decoder *d);
// Applies all later snapshots, and the kernel's release. False if that was done before.
bool perfetto_prescan(struct perfetto_decoder *d);

// namespaces.c: a producer in a pid namespace gives the numbers that it sees there.
struct task_ids {
    int64_t pid, tid;
    bool is_tid_inner; // no process tree says which it is outside
};
// `is_foreseen` keeps what is known already.
void perfetto_note_namespaces(struct machine *machine, struct text tree, bool is_foreseen);
// The pid of the current packet's writer as the kernel gave it, or 0.
uint32_t perfetto_producer(const struct perfetto_decoder *d);
// Reads a thread's descriptor or a process's. It may look ahead.
struct task_ids perfetto_task_ids(struct perfetto_decoder *d, struct text message,
                                  uint32_t producer);
// The pid that is meant when the thread `tid` writes `pid`.
int64_t perfetto_pid_seen_by(const struct perfetto_decoder *d, int64_t tid, int64_t pid);

// tasks.c: processes and threads. A number means the latest that has it, and a pid of 0 none.
uint32_t perfetto_process(struct perfetto_decoder *d, int64_t pid);
uint32_t perfetto_thread(struct perfetto_decoder *d, int64_t pid, int64_t tid);
// The same, where 0 is a pid like any other.
uint32_t perfetto_any_process(struct perfetto_decoder *d, int64_t pid);
// These are for a new uuid, which makes a new one if another uuid has the number.
uint32_t perfetto_claim_process(struct perfetto_decoder *d, int64_t pid);
uint32_t perfetto_claim_thread(struct perfetto_decoder *d, uint32_t process, struct task_ids ids);
struct place perfetto_thread_place(struct perfetto_decoder *d, uint32_t thread);
// `time` orders the names from one source.
void perfetto_name_thread(struct perfetto_decoder *d, uint32_t thread, uint32_t name,
                          enum name_source source, int64_t time);
// For one that is woken or put on a CPU. If the last with its number had exited, this is another.
uint32_t perfetto_living_thread(struct perfetto_decoder *d, int64_t tid, int64_t ts);
// For a thread that `creator` has made, in its own process or in a new one.
void perfetto_place_child(struct perfetto_decoder *d, uint32_t creator, int64_t tid,
                          bool is_sibling, int64_t ts);
void perfetto_describe_process(struct perfetto_decoder *d, uint32_t process, struct text message);
void perfetto_decode_process_descriptor(struct perfetto_decoder *d, struct text message);
// Makes it the sequence's thread. With a `thread` of 0, the message's numbers tell which it is.
void perfetto_decode_thread_descriptor(struct perfetto_decoder *d, struct text message,
                                       uint32_t thread);
void perfetto_decode_process_tree(struct perfetto_decoder *d, struct text tree);
void perfetto_forget_tasks(struct perfetto_decoder *d, const struct marks *marks);

// descriptors.c
void perfetto_decode_track_descriptor(struct perfetto_decoder *d, struct text message);
struct place perfetto_find_place(struct perfetto_decoder *d, uint64_t uuid);
// The process of a uuid's track, directly or through its thread.
uint32_t perfetto_uuid_process(struct perfetto_decoder *d, uint64_t uuid);
// Gives the value if it is a thread's time, and otherwise NO_THREAD_TIME.
int64_t perfetto_add_counter(struct perfetto_decoder *d, int64_t ts, uint64_t uuid, double value);

// track_events.c
void perfetto_decode_track_event(struct perfetto_decoder *d, struct text message,
                                 struct packet_time time);
// Adds the current packet's plain event, and the next ones for as long as they go to the same place
// and the batch has room. The last becomes the current packet.
void perfetto_add_plain_events(struct perfetto_decoder *d);

// described.c
void perfetto_decode_extensions(struct perfetto_decoder *d, struct text message,
                                bool *is_malformed);

// kernel_events.c. What is foreseen does not replace what is known.
void perfetto_describe_kernel_events(struct perfetto_decoder *d, uint32_t machine,
                                     struct text bundle, bool is_foreseen);
void perfetto_free_kernel_types(struct kernel_types *kernel);

// annotation_json.c
void json_annotations_free(struct json_annotations *json);

// ftrace.c
void perfetto_decode_bundle(struct perfetto_decoder *d, struct text message);
// The current sequence has lost packets, which may have had any of its CPUs' events.
void perfetto_cut_cpus(struct perfetto_decoder *d);
// For an event that Perfetto sorts with the scheduler's (see `wants_placeholders`).
void perfetto_hold_place(struct perfetto_decoder *d, int64_t ts, int32_t cpu);
void perfetto_decode_system_info(struct perfetto_decoder *d, struct text info);
// Of the same message (system_facts.c).
void perfetto_take_facts(struct perfetto_decoder *d, struct text info);

// stacks.c. `own` is a ProfilePacket's tables, which go before the sequence's, or NULL.
uint32_t perfetto_stack(struct perfetto_decoder *d, struct interned_tables *own, uint64_t iid);
// Of a track event's InlineCallstack.
uint32_t perfetto_inline_stack(struct perfetto_decoder *d, struct text message);
uint32_t perfetto_frame(struct perfetto_decoder *d, struct interned_tables *own, uint64_t iid);
void perfetto_forget_stacks(struct perfetto_decoder *d, const struct marks *marks);

// symbols.c
void perfetto_decode_module_symbols(struct perfetto_decoder *d, struct text message);
void perfetto_decode_frame_symbols(struct perfetto_decoder *d, struct text message);
// Makes a ProfilePacket's own frame known to ProfiledFrameSymbols, which outlast its tables.
void perfetto_note_own_frame(struct perfetto_decoder *d, uint64_t iid, uint32_t frame);
// At the end of the input, when all its frames are known.
void perfetto_attach_symbols(struct perfetto_decoder *d);
void perfetto_mark_symbols(struct perfetto_decoder *d, struct marks *marks);
void perfetto_move_symbols(struct perfetto_decoder *d, const struct marks *marks);

// logs.c
void perfetto_decode_android_logs(struct perfetto_decoder *d, struct text message);
void perfetto_decode_journal_entry(struct perfetto_decoder *d, struct text entry,
                                   struct packet_time time);

static inline enum log_level level_of_priority(uint64_t priority) {
    return priority >= PB_PRIORITY_VERBOSE && priority <= PB_PRIORITY_FATAL
               ? LEVEL_VERBOSE + (priority - PB_PRIORITY_VERBOSE)
               : LEVEL_INFO;
}

// probes.c
// Takes the packet's field for processes, the system or the battery.
void perfetto_decode_poll(struct perfetto_decoder *d, struct pb_field field,
                          struct packet_time time);
void perfetto_decode_power_rails(struct perfetto_decoder *d, struct text message,
                                 struct packet_time time);

// other_packets.c
void perfetto_pass_on(struct perfetto_decoder *d, struct pb_field field, struct packet_time time);

// statistics.c
// `owner` tells totals apart. One that falls has started again, as in traces joined end to end.
void perfetto_count_total(struct perfetto_decoder *d, const struct diagnostic *diagnostic,
                          uint64_t owner, uint64_t total);
void perfetto_decode_trace_stats(struct perfetto_decoder *d, struct text message);
void perfetto_decode_ftrace_stats(struct perfetto_decoder *d, struct text message);
// `fields` are those of a ProcessHeapSamples, up to DUMP_CLIENT_ERROR.
void perfetto_count_heap_losses(struct perfetto_decoder *d, uint32_t process,
                                const struct pb_field *fields);
void perfetto_forget_heap_losses(struct perfetto_decoder *d, const struct marks *marks);

// samples.c
void perfetto_decode_perf_sample(struct perfetto_decoder *d, struct text message,
                                 struct packet_time time);
void perfetto_decode_streaming_samples(struct perfetto_decoder *d, struct text message);

// stack_samples.c
void perfetto_keep_stack_defaults(struct perfetto_decoder *d, struct text defaults);
void perfetto_decode_stack_sample(struct perfetto_decoder *d, struct text message,
                                  struct packet_time time);

// v8_samples.c. At the end of the input: adds those that have waited, until the batch is full.
bool perfetto_give_v8_samples(struct perfetto_decoder *d, struct error *err);
void v8_samples_free(struct v8_samples *v8);

// timebases.c
void perfetto_decode_timebase(struct perfetto_decoder *d, struct text defaults);
// Of the sequence's next sample, whose counter has reached `count`. 0 if it is not known.
uint64_t perfetto_sample_period(struct perfetto_decoder *d, uint64_t cpu, uint64_t count);

// heaps.c
void perfetto_decode_profile(struct perfetto_decoder *d, struct text profile);
// Adds the events of the sequence's dump, if it has one.
void perfetto_end_dump(struct perfetto_decoder *d);
// The same for a dump that was to be continued, which is counted.
void perfetto_cut_dump(struct perfetto_decoder *d);
// Keeps the totals of the heaps that were dumped last.
void perfetto_mark_heaps(struct perfetto_decoder *d, struct marks *marks);
void heap_dump_free(struct heap_dump *dump);
