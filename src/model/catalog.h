// catalog.h: all that events refer to by id.
//
// The catalog only grows, unless it is swept (sweep.h). Ids are dense and start at 1, so a stage or
// a sink keeps its own state in an array by id. Entry 0 of each array is zeroed and stands for
// "none". Adding an entry moves the others, so hold ids and not pointers. Names of threads,
// processes and tracks can come late.
#pragma once

#include "model/diagnostics.h"
#include "model/string_pool.h"

// The parts that a raw event's arguments are in, which print apart. The members of all but the
// payload are inside structs whose scope is SCOPE_HOLDER. An event that describes itself has
// instead one struct with SCOPE_HEADER, after its payload.
enum arg_scope {
    SCOPE_PAYLOAD,
    SCOPE_PACKET,
    SCOPE_COMMON,
    SCOPE_SPECIFIC,
    SCOPE_HOLDER,
    SCOPE_HEADER,
};

// What libweft meant by an event that describes itself (docs/eventheader.md).
enum event_role {
    ROLE_FOREIGN, // another library wrote it
    ROLE_PLAIN,
    ROLE_SCOPED, // its span nests on its thread
    // The rest are about their first field.
    ROLE_COUNTER,
    ROLE_FLOW_BEGIN,
    ROLE_FLOW_STEP,
    ROLE_FLOW_END,
    ROLE_THREAD_NAME,
    ROLE_PROCESS_NAME,
};

// Raw events are instants that only a convention makes more of (pipeline/rules/rules.h). Their
// `key` is their clock's value in cycles. Each such class is added anew, and is not found by
// catalog_class.
struct event_class {
    uint32_t name, category, file; // strings
    uint32_t line;
    uint32_t source; // 0 unless its events are raw
    uint8_t scopes;  // a bit for each that they have
    uint8_t role;
    bool is_kernel; // see kernel_events.h
    // Once the rules have seen the first, they may say that a reader can leave out the rest, or
    // their fields.
    enum { RAW_WANTED, RAW_WANTED_UNLESS_MODELLED, RAW_UNWANTED } demand : 4, field_demand : 4;
};

// Such a class is named `category:event`, and is not known before its first event.
static inline bool class_describes_itself(const struct event_class *class) {
    return class->scopes >> SCOPE_HEADER & 1;
}

enum value_type {
    TYPE_NULL,
    TYPE_INT, // these six are one word
    TYPE_UINT,
    TYPE_POINTER,
    TYPE_KOID,
    TYPE_BOOL,
    TYPE_REAL,
    TYPE_STRING,
    TYPE_BYTES,
    TYPE_UNKNOWN, // has a name, and a value that weft cannot read
    TYPE_STRUCT,
    TYPE_ARRAY, // its members have no names
    VALUE_TYPES,
};

enum notation {
    NOTATION_PLAIN,
    NOTATION_HEX,
    NOTATION_OCTAL,
    NOTATION_BINARY,
    NOTATION_ROUNDED, // a real, to six digits
    NOTATION_FLAGS,   // hex, and each label's `low` is a mask
    // These hold in `print --json` too (notation.h).
    NOTATION_HEX_TEXT,
    NOTATION_ERRNO,
    NOTATION_TIME,   // seconds since 1970
    NOTATION_SINGLE, // a real that was recorded in 32 bits
    NOTATION_DOUBLE,
    NOTATION_SPACED, // bytes
};

// Names the values from `low` up to `high`. A name's several ranges follow each other.
struct label {
    uint32_t name;
    uint64_t low, high;
};

// catalog_field looks only at the first four. A field with more is added anew.
struct field {
    uint32_t name;
    enum value_type type;
    uint32_t prefix; // a string; in SQL, the key of an outermost argument is `prefix.name`
    bool appends;    // an array that goes on from its span's earlier one with the same key
    uint8_t scope, notation, bits;
    uint8_t braces;               // one for each variant that it is the option of
    uint32_t labels, label_count; // a run of them
    // Set if what is at its place differs from event to event: the field that is usually there.
    uint32_t usual;
};

struct process {
    int64_t pid;
    uint32_t name, cmdline; // strings
    uint32_t parent, source;
    uint32_t labels;     // a string: what tells it from others of its name
    uint32_t attributes; // a string: a JSON object of all that OpenTelemetry says of it
    uint32_t machine;    // its number in a trace of several; 0 for the one that recorded it
    int64_t last_use;    // see sweep.h
};

struct thread {
    int64_t tid;
    uint32_t process, name;
    uint32_t track; // made on first use, by catalog_thread_track
    uint32_t source, machine;
    // Set by a reader that finds at its end that this is another thread. It then has no track, is
    // listed nowhere, and its events become the other's (pipeline/nest.h).
    uint32_t same_as;
    // While following (sweep.h).
    bool has_exited;
    int64_t last_use;
};

enum track_kind {
    TRACK_SPANS, // of its thread; or if it has none, of its process; or of neither
    TRACK_KEYS,  // a scope for the keys of async spans, which get tracks of their own
    TRACK_COUNTER,
    TRACK_CPU,
    TRACK_HEAP, // one of its process's
};

struct track {
    enum track_kind kind;
    uint32_t name, unit; // strings
    uint32_t parent, process, thread;
    bool is_named;          // of a scope: its tracks have its name even if that is empty
    bool is_for_handlers;   // of interrupts
    bool is_of_cpu;         // a counter or the handlers of the CPU whose number is its `instance`
    bool has_states;        // each of its spans lasts until the next
    bool stands_for_thread; // though it is kept apart from the thread's own, as Chrome asks
    bool ends_in_loss;      // of a stream of CTF, whose reader sets this at its end
    // The order of its events at one time (pipeline/ties.h). A reader may set this at its end.
    bool ends_go_first;
    // How far the end of a complete event may be off, if its file rounds times and durations apart.
    uint16_t rounding;
    uint32_t source;
    uint32_t machine;  // counts only if it has no thread or process
    uint64_t instance; // see registry_track
};

static inline bool track_is_cpu_counter(const struct track *track) {
    return track->is_of_cpu && track->kind == TRACK_COUNTER;
}

struct mapping {
    uint32_t name, build_id; // strings; the second is raw bytes
    uint64_t start, end, exact_offset, start_offset, load_bias;
    struct file_identity { // zeroed unless it was recorded in place of a build id
        uint32_t major, minor;
        uint64_t inode, generation;
        int64_t mapped_at; // by the recorder's clock; 0 if it is not known
    } file;
    // It is all of a loaded ELF file, so its frames have that file's addresses with no guessing.
    uint64_t is_whole_image;             // a word, so that there is no padding
    uint32_t debug_link, debug_link_crc; // a string: the name of its debug file, if it was recorded
};

// 0 if they are of one file.
static inline int compare_modules(const struct mapping *a, const struct mapping *b) {
    return COMPARE(a->name, b->name) ?: COMPARE(a->build_id, b->build_id);
}

struct frame {
    uint32_t mapping, name;
    uint64_t rel_pc;                // in the ELF file's own address space
    uint32_t symbols, symbol_count; // a run of them, from the innermost inlined function outward
    uint32_t into_function;         // how far `rel_pc` is, if it has no name and that is known
    bool is_return_address;         // so the call is just before `rel_pc`, and not at it
    bool has_own_line; // its one symbol was recorded with it, and its address does not tell it
    bool is_settled;   // its profiler has looked it up, so no file here is asked
};

// The address that symbols are looked up by.
static inline uint64_t frame_address(const struct frame *frame) {
    return frame->rel_pc - frame->is_return_address;
}

struct symbol {
    uint32_t set; // the first of its run
    uint32_t name, file, line;
};

// A stack is the id of its innermost callsite.
struct callsite {
    uint32_t parent, frame, depth;
};

// How a source's own times became those of the timeline.
struct clock_relation {
    enum relation_basis {
        RELATED_BY_NOTHING, // so they are as they were
        RELATED_AS_REFERENCE,
        RELATED_AS_SAME_CLOCK,
        RELATED_BY_WALL_CLOCK,
        RELATED_BY_NAMED_EVENTS,
        RELATED_BY_PARENTS,
        RELATED_BY_ARRIVAL,
        RELATED_BY_HAND,
    } basis;
    int64_t offset; // what is added to the time of its first event
    double drift;   // by how much of the time since that grows, on average
    bool has_error;
    int64_t error; // how far off a time may still be, either way
};

#define YEAR_2000 (INT64_C(946684800) * NS_PER_SECOND) // no later time counts from a boot
#define YEAR_2100 (INT64_C(4102444800) * NS_PER_SECOND)

static inline bool is_surely_a_date(int64_t ts) {
    return ts > YEAR_2000 && ts < YEAR_2100;
}

// One input.
struct source {
    uint32_t name, label; // strings: the file that messages speak of, and the trace's name in SQL
    const char *format, *compression;
    const char *clock;         // what its times count; NULL if it does not say
    uint32_t kernel;           // a string: the release of Linux that it was recorded on
    uint32_t description;      // a string: more about the format
    int64_t moment, wall_time; // one moment in its times and since 1970; 0 if unknown
    uint8_t boot_id[16];
    uint32_t run; // not 0 if it is a part of one run of a program; the same for all the parts
    struct clock_relation relation;
    uint32_t first_mapping;   // those up to the next source's first are its own
    bool is_device;           // its clock is not a host's, and may well drift
    bool is_raw;              // see struct event_class
    bool has_kernel_instants; // its kernel events that no rule takes are instants too
    bool knows_threads;       // so kernel events need not tell when they start or are renamed
    bool lacks_instants;      // its reader has left out raw events that were not wanted
    // Set if its reader gives raw events their threads and CPUs. It lasts while they are read.
    struct thread_registry *registry;
    // What holds for all of its events, if it says so.
    uint32_t host, program, tracer; // strings
    bool has_pid;
    int64_t pid;
};

// What a source says of itself, such as an entry of CTF's environment.
struct source_fact {
    uint32_t source, key, value; // the last two are strings
};

struct marks;

// Holds ids from one batch to the next (sweep.h). Any function may be NULL.
struct keeper {
    void *owner;
    void (*mark)(void *owner, struct marks *marks);
    // Once all have marked: drops what it has for the other ids.
    void (*forget)(void *owner, const struct marks *marks);
    // Whether it holds ids that it cannot mark for now, so that there must be no sweep.
    bool (*keeps_all)(const void *owner);
};

// Zeroed unless the events are followed, and so never in a store's image.
struct live_catalog {
    bool is_bounded; // so the names and stacks that are too many are left out
    bool is_swept;
    bool has_parallel_streams; // of raw events, which their tracer writes each in its own time
    VEC(struct keeper) keepers;
    struct vacancies {
        id_list classes, fields, tracks, threads, processes, mappings, frames, callsites, sources;
    } vacant;
    id_list reused_frames;   // that the symbolizer has yet to see
    id_list mapping_sources; // by mapping, since their order no longer tells; or 0
    uint32_t latest_source;
    size_t size_when_swept;
    size_t
        added_elsewhere; // entries in keepers' own tables since then, which bring the next nearer
    int64_t uses;        // what a `last_use` counts
};

#define OTHER_NAMES "(other)" // stands for those that there is no room for

struct catalog {
    struct string_pool strings;
    VEC(struct event_class) classes;
    VEC(struct field) fields;
    VEC(struct label) labels;
    VEC(struct process) processes;
    VEC(struct thread) threads;
    VEC(struct track) tracks;
    VEC(struct mapping) mappings;
    VEC(struct frame) frames;
    VEC(struct symbol) symbols;
    VEC(struct callsite) callsites;
    VEC(struct source) sources;
    VEC(struct source_fact) facts;
    struct diagnostics diagnostics;
    struct map class_ids, field_ids, frame_ids, callsite_ids;
    uint32_t unknown_mapping;
    struct live_catalog live;
};

void catalog_init(struct catalog *catalog);
void catalog_deinit(struct catalog *catalog);
// New entries go at the ends of their arrays, until the next sweep.
void catalog_drop_vacancies(struct catalog *catalog);

// Adds an entry to one of the arrays, and gives its id.
#define catalog_add(vec, ...)                                                                      \
    ({                                                                                             \
        __typeof__(*(vec)->at) entry_ = {__VA_ARGS__};                                             \
        *vec_add(vec) = entry_;                                                                    \
        (uint32_t)((vec)->count - 1);                                                              \
    })

// The same for an array that is swept, such as `tracks`. The id may be one that was used before.
#define catalog_put(catalog, what, entry)                                                          \
    ({                                                                                             \
        id_list *vacant_ = &(catalog)->live.vacant.what;                                           \
        uint32_t id_ = vacant_->count ? vacant_->at[--vacant_->count] : (catalog)->what.count;     \
        __typeof__(*(catalog)->what.at) put_ = (entry);                                            \
        *vec_slot(&(catalog)->what, id_) = put_;                                                   \
        id_;                                                                                       \
    })

// As catalog_intern, for a name that each event may have a new one of. It may give OTHER_NAMES.
uint32_t catalog_name(struct catalog *catalog, struct text name);
// These give the id of an equal entry, if there is one.
uint32_t catalog_class(struct catalog *catalog, struct event_class class);
uint32_t catalog_field(struct catalog *catalog, struct field field);
uint32_t catalog_frame(struct catalog *catalog, uint32_t mapping, uint64_t rel_pc, uint32_t name);
uint32_t catalog_return_frame(struct catalog *catalog, uint32_t mapping, uint64_t rel_pc);
uint32_t catalog_callsite(struct catalog *catalog, uint32_t parent, uint32_t frame);
// These add a new one. A mapping is 0 if the catalog is bounded, and has no room.
uint32_t catalog_add_source(struct catalog *catalog, struct source source);
uint32_t catalog_add_mapping(struct catalog *catalog, struct mapping mapping, uint32_t source);
uint32_t catalog_add_frame(struct catalog *catalog, struct frame frame);
// Sorts the ids of frames by module, and then by address.
int catalog_compare_frames(const void *a, const void *b, void *catalog);
// The first that knows the time of day and has kept its own times, or NULL.
const struct source *catalog_wall_clock_source(const struct catalog *catalog);
uint32_t catalog_mapping_source(const struct catalog *catalog, uint32_t mapping);
uint32_t catalog_stack_source(const struct catalog *catalog, uint32_t callsite);
// The mapping of the latest source's frames that have none.
uint32_t catalog_unknown_mapping(struct catalog *catalog);

// The id that catalog_add_source will give.
static inline uint32_t catalog_next_source(const struct catalog *catalog) {
    const id_list *vacant = &catalog->live.vacant.sources;
    return vacant->count ? *vec_last(vacant) : catalog->sources.count;
}

static inline bool catalog_has_source(const struct catalog *catalog, uint32_t id) {
    return id < catalog->sources.count && catalog->sources.at[id].format;
}

static inline uint32_t catalog_thread_track(struct catalog *catalog, uint32_t thread) {
    struct thread *entry = &catalog->threads.at[thread];
    if (unlikely(!entry->track))
        entry->track = catalog_put(
            catalog, tracks,
            ((struct track){.kind = TRACK_SPANS, .thread = thread, .source = entry->source}));
    return entry->track;
}

static inline bool catalog_is_threads_own(const struct catalog *catalog, uint32_t track) {
    return catalog->threads.at[catalog->tracks.at[track].thread].track == track;
}

static inline uint32_t catalog_intern(struct catalog *catalog, struct text text) {
    return string_pool_intern(&catalog->strings, text);
}

// The text also has a terminator.
static inline struct text catalog_text(const struct catalog *catalog, uint32_t string) {
    return string_pool_get(&catalog->strings, string);
}

// The name of the built-in rules' tracks is all that a conversion keeps.
static inline bool catalog_is_for_handlers(const struct catalog *catalog, uint32_t id) {
    const struct track *track = &catalog->tracks.at[id];
    return track->is_for_handlers ||
           (track->kind == TRACK_SPANS && !track->thread &&
            text_starts_with(catalog_text(catalog, track->name), "Interrupts"));
}

static inline int64_t catalog_thread_pid(const struct catalog *catalog, uint32_t thread) {
    return catalog->processes.at[catalog->threads.at[thread].process].pid;
}

// The process that a track's events belong to, directly or through its thread.
static inline uint32_t catalog_track_process(const struct catalog *catalog, uint32_t track) {
    const struct track *entry = &catalog->tracks.at[track];
    return entry->thread ? catalog->threads.at[entry->thread].process : entry->process;
}
