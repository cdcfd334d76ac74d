// profile.h: samples, allocations and the time of spans and states, summed by thread and stack.
//
// It keeps only ids, since frames and threads may get their names as late as the end of the stream.
// The spans that are open on a track are a stack too, whose frames it adds to the catalog.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "model/catalog.h"
#include "model/event.h"

// What an amount's `size` is. Its `count` is of samples, allocations or spans.
enum measure {
    MEASURE_CPU,         // the sum of the samples' periods
    MEASURE_ALLOCATED,   // bytes
    MEASURE_PEAK,        // bytes that were live in the dump at which their heap was largest
    MEASURE_LEAKED,      // bytes that were live in the last dump, less those that were carried over
    MEASURE_SPANS,       // nanoseconds, less those of the spans directly inside
    MEASURE_ALLOCATIONS, // has no amount of its own: it is the count of MEASURE_ALLOCATED
    MEASURE_BLOCKED,     // nanoseconds; these two are kept as MEASURE_SPANS is (wall_profile.h)
    MEASURE_WALL,
    MEASURES,
};

#define NO_STACK_NAME "(no stack)" // stands for the function of what has none

enum profile_part { PART_SAMPLES, PART_HEAPS, PART_SPANS, PART_STATES, PROFILE_PARTS };

struct profile_key {
    uint32_t stack, thread, thread_name;
    uint32_t origin; // the `name` of a sample's sampled_event, or the track of a heap or a span
    uint32_t labels; // among the profile's `label_sets`
};

struct profile_entry {
    struct profile_key key;
    struct amount {
        int64_t count, size;
    } amounts[MEASURE_ALLOCATIONS];
    struct amount live; // in the last dump, with what was carried over

    // The rest is private.
    uint64_t peaks_seen;
    int64_t without_period; // samples
};

// All the samples of one origin. One that has no period weighs the mean of the others', or else 1.
struct sampled_event {
    uint32_t name; // among the profile's `event_names`
    // A profile shows the first of these kinds that it has.
    enum sampled_kind { SAMPLED_COUNTER, SAMPLED_TRACEPOINT, SAMPLED_SWITCH } kind;
    int64_t samples;
    struct amount periods; // of those that have one
    int64_t least_period, most_period;
    bool is_summed; // see event_is_sum
};

static inline int64_t mean_period(const struct sampled_event *event) {
    return event->periods.count ? event->periods.size / event->periods.count : 1;
}

// Zeroed but for its catalog, it is empty.
struct profile {
    struct catalog *catalog;
    size_t max_span_depth; // if not 0, a deeper span counts as the one around it at this depth
    uint32_t owner;        // if not 0, a string that names the next samples' and allocations' owner
    bool keeps_labels;     // the arguments of what was read from a profile
    struct entry_table {
        VEC(struct profile_entry) entries;
        struct map numbers;
        uint64_t events; // that were added; a span is one
    } parts[PROFILE_PARTS];
    VEC(struct sampled_event) events; // in order of their first samples
    struct string_pool event_names;
    struct string_pool label_sets; // see profile_labels

    // The rest is private.
    VEC(struct profile_track) tracks;
    VEC(uint32_t) frame_of_class;
    VEC(uint32_t) event_of_class; // one more than the index
    struct map event_numbers;     // the same, by name
    struct map labelled;          // numbers pairs of a thread's name and labels
    struct buffer labels;
};

// Takes events in nested form, and passes over those that it has no use for.
void profile_add(struct profile *profile, const struct event *event);
// The same for a sample whose FIELD_SAMPLES and FIELD_PERIOD are not among its details.
void profile_add_sample(struct profile *profile, const struct event *sample, uint64_t summed,
                        uint64_t period);
void profile_add_time(struct profile *profile, uint32_t thread, uint32_t stack, int64_t ns);
// For an event that is not to count. Such a span is still in the stacks of those inside it.
void profile_pass(struct profile *profile, const struct event *event);
// Adds the samples of another that has the same catalog, and is not finished.
void profile_add_samples(struct profile *profile, const struct profile *other);
// For a sweep, of a profile that has only samples, and none with a thread.
void profile_forget_classes(struct profile *profile);
// Comes after the last event.
void profile_finish(struct profile *profile);
void profile_deinit(struct profile *profile);

static inline enum profile_part part_of(enum measure measure) {
    switch (measure) {
    case MEASURE_CPU:
        return PART_SAMPLES;
    case MEASURE_SPANS:
        return PART_SPANS;
    case MEASURE_BLOCKED:
    case MEASURE_WALL:
        return PART_STATES;
    default:
        return PART_HEAPS;
    }
}

static inline bool profile_has(const struct profile *profile, enum measure measure) {
    return profile->parts[part_of(measure)].events;
}

// It is below 0 for a stack that has freed more than it has allocated since a range of time began.
static inline int64_t entry_weight(const struct profile_entry *entry, enum measure measure) {
    if (measure == MEASURE_ALLOCATIONS)
        return entry->amounts[MEASURE_ALLOCATED].count;
    return entry->amounts[part_of(measure) == PART_STATES ? MEASURE_SPANS : measure].size;
}

// The first of CPU, allocated and spans that it has; or else MEASURES.
enum measure profile_default_measure(const struct profile *profile);
// The one with the most samples, of the first kind that there is; zeroed if there is none. A
// profile of sums gives its main event first.
struct sampled_event profile_main_event(const struct profile *profile);
// The same, and it says in the diagnostics what that leaves out.
struct sampled_event profile_choose_event(const struct profile *profile);
// Fails, and says what is missing, unless something has a weight in that measure.
bool profile_check(const struct profile *profile, enum measure measure, struct error *err);
// Counts as lost the events of a part that a format leaves out.
void profile_leave_out(const struct profile *profile, enum profile_part part);

// An event that has them as its arguments. It borrows `room`.
struct event profile_labels(const struct profile *profile, uint32_t labels, struct buffer *room);

uint32_t entry_process(const struct catalog *catalog, enum profile_part part,
                       struct profile_key key);
// False for the samples and allocations of a trace that knows of no threads or processes at all.
bool entry_has_owner(const struct catalog *catalog, enum profile_part part, struct profile_key key);
// Its thread's name at the time, or if it has no thread, that of its process.
void entry_owner_format(struct buffer *out, const struct catalog *catalog, enum profile_part part,
                        struct profile_key key);
// That name as a string, or 0 if there is only a number.
uint32_t entry_owner_name(const struct catalog *catalog, enum profile_part part,
                          struct profile_key key);
