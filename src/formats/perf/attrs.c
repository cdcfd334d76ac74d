// Which event a record is of, and where that event's records have their parts.
#include <inttypes.h>
#include <time.h>

#include "formats/perf/decoder.h"
#include "model/sampled_event.h"

enum { WORD = sizeof(uint64_t) };
enum {
    INHERIT_BIT = 1,
    FREQUENCY_BIT = 10,
    ENABLE_ON_EXEC_BIT = 12,
    SAMPLE_ID_ALL_BIT = 18,
    USES_CLOCK_BIT = 25,
    CONTEXT_SWITCH_BIT = 26,
    DEFER_CALLCHAIN_BIT = 38
};
enum { PMU_SHIFT = 32 }; // on a hybrid CPU, a hardware event has its PMU in `config`

// The parts that come before the time and the id in a sample, and after them in a trailer.
enum {
    BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
    BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
    AFTER_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    AFTER_TIME = AFTER_ID | PERF_SAMPLE_ID,
};

// A big-endian compiler fills each byte of bit fields from its top.
static bool has_flag(const struct perf_decoder *d, const uint8_t *attr, unsigned bit) {
    uint8_t byte = attr[offsetof(struct perf_event_attr, read_format) + WORD + bit / 8];
    return byte >> (d->is_big_endian ? 7 - bit % 8 : bit % 8) & 1;
}

static const char *clock_name(uint32_t id) {
    static const char *const NAMES[] = {[CLOCK_REALTIME] = "realtime",
                                        [CLOCK_MONOTONIC] = "monotonic",
                                        [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
                                        [CLOCK_BOOTTIME] = "boottime",
                                        [CLOCK_TAI] = "tai"};
    return id < COUNT_OF(NAMES) ? NAMES[id] : NULL;
}

void perf_add_attr(struct perf_decoder *d, struct text stated, struct text ids) {
    uint8_t attr[sizeof(struct perf_event_attr)] = {0}; // what an older one lacks is zero
    memcpy(attr, stated.at, MIN(stated.size, sizeof attr));
#define MEMBER(name)                                                                               \
    load_unsigned(attr + offsetof(struct perf_event_attr, name),                                   \
                  sizeof((struct perf_event_attr){0}.name), d->is_big_endian)
    *vec_add(&d->attrs) = (struct perf_attr){
        .type = MEMBER(type),
        .config = MEMBER(config),
        .period = has_flag(d, attr, FREQUENCY_BIT) ? 0 : MEMBER(sample_period),
        .sample_type = MEMBER(sample_type),
        .read_format = MEMBER(read_format),
        .branch_sample_type = MEMBER(branch_sample_type),
        .user_registers = MEMBER(sample_regs_user),
        .has_trailers = has_flag(d, attr, SAMPLE_ID_ALL_BIT),
        .is_inherited = has_flag(d, attr, INHERIT_BIT),
        .defers_chains = has_flag(d, attr, DEFER_CALLCHAIN_BIT),
    };
    d->is_of_tasks |= has_flag(d, attr, ENABLE_ON_EXEC_BIT);
    d->has_switch_records |= has_flag(d, attr, CONTEXT_SWITCH_BIT) && !d->is_live;
    d->switches_lack_cpus |=
        has_flag(d, attr, CONTEXT_SWITCH_BIT) && !(MEMBER(sample_type) & PERF_SAMPLE_CPU);
    perf_source(d)->clock =
        has_flag(d, attr, USES_CLOCK_BIT) ? clock_name(MEMBER(clockid)) : "perf's own";
#undef MEMBER
    for (struct perf_cursor c = perf_cursor_over(d, ids); cursor_left(&c.bytes) >= WORD;)
        map_put(&d->attr_by_id, perf_u64(&c), 0, d->attrs.count);
}

struct perf_attr *perf_attr_with_id(struct perf_decoder *d, uint64_t id) {
    uint64_t number = map_get(&d->attr_by_id, id, 0);
    return number ? &d->attrs.at[number - 1] : NULL;
}

// For a few constant parts, this is quicker than the library's call that counts bits on x86-64.
static ALWAYS_INLINE size_t size_of_parts(const struct perf_attr *attr, uint64_t parts) {
    size_t size = 0;
    for (; parts; parts &= parts - 1)
        size += attr->sample_type & parts & -parts ? WORD : 0;
    return size;
}

static ALWAYS_INLINE bool find_word(const struct perf_decoder *d, const struct perf_attr *attr,
                                    const struct perf_record *record, uint64_t before,
                                    uint64_t after, uint64_t *word) {
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    struct perf_cursor c = perf_body(d, record);
    perf_take(&c, is_sample ? size_of_parts(attr, before)
                            : cursor_left(&c.bytes) - size_of_parts(attr, after) - WORD);
    *word = perf_u64(&c);
    return !c.bytes.overrun && (is_sample || attr->has_trailers);
}

// perf sees to it that all events have their id in one place.
struct perf_attr *perf_attr_of(struct perf_decoder *d, const struct perf_record *record) {
    struct perf_attr *first = d->attrs.at;
    if (d->attrs.count <= 1 || !(first->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    bool is_outermost = first->sample_type & PERF_SAMPLE_IDENTIFIER;
    uint64_t id;
    if (!find_word(d, first, record, is_outermost ? 0 : BEFORE_ID, is_outermost ? 0 : AFTER_ID,
                   &id))
        return first;
    // Records that perf made up have no id.
    return perf_attr_with_id(d, id) ?: record->type != PERF_RECORD_SAMPLE || id == 0 ? first : NULL;
}

void perf_time_of(const struct perf_decoder *d, const struct perf_attr *attr,
                  const struct perf_record *record, int64_t *ts) {
    uint64_t time;
    if (attr->sample_type & PERF_SAMPLE_TIME &&
        find_word(d, attr, record, BEFORE_TIME, AFTER_TIME, &time))
        *ts = time > INT64_MAX ? 0 : (int64_t)time;
}

static void read_cpu(struct perf_cursor *c, struct perf_sample *sample) {
    uint32_t cpu = perf_u32(c);
    sample->cpu = cpu < MAX_CPUS ? (int32_t)cpu : NO_CPU;
    perf_u32(c);
}

struct perf_sample perf_origin(const struct perf_decoder *d, const struct perf_attr *attr,
                               const struct perf_record *record) {
    struct perf_sample origin = {.pid = -1, .tid = -1, .cpu = NO_CPU};
    struct perf_cursor c = perf_body(d, record);
    size_t size = size_of_parts(attr, PERF_SAMPLE_TID | PERF_SAMPLE_TIME | AFTER_TIME);
    if (!attr->has_trailers || size > cursor_left(&c.bytes))
        return origin;
    perf_take(&c, cursor_left(&c.bytes) - size);
    if (attr->sample_type & PERF_SAMPLE_TID) {
        origin.pid = (int32_t)perf_u32(&c);
        origin.tid = (int32_t)perf_u32(&c);
    }
    perf_take(&c, size_of_parts(attr, PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if (attr->sample_type & PERF_SAMPLE_CPU)
        read_cpu(&c, &origin);
    return origin;
}

static struct text take_branches(struct perf_cursor *c, uint64_t format) {
    uint64_t count = perf_u64(c);
    perf_take(c, format & PERF_BRANCH_HAS_INDEX ? WORD : 0);
    struct text branches = perf_take_array(c, count, sizeof(struct perf_branch_entry));
    perf_take_array(c, count, format & PERF_BRANCH_HAS_COUNTERS ? WORD : 0);
    return branches;
}

// A kernel thread has neither part. The stack has a fixed room, and then says how much is used.
static void read_user_state(struct perf_cursor *c, const struct perf_attr *attr,
                            struct perf_user_state *user) {
    bool has_stack = attr->sample_type & PERF_SAMPLE_STACK_USER;
    user->abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? perf_u64(c) : 0;
    user->which = user->abi ? attr->user_registers : 0;
    user->registers = perf_take_array(c, __builtin_popcountll(user->which), WORD);
    user->abi = has_stack ? user->abi : 0; // registers alone unwind nothing
    user->stack = perf_take(c, has_stack ? perf_u64(c) : 0);
    uint64_t used = user->stack.size ? perf_u64(c) : 0;
    user->stack.size = MIN(user->stack.size, used);
}

// GCC clears a whole struct of this size with `rep stos`, which takes as long as all the parsing.
static void clear_sample(struct perf_sample *sample, const struct perf_attr *attr) {
    sample->ip = sample->weight = 0;
    sample->period = attr->period;
    sample->pid = sample->tid = -1;
    sample->cpu = NO_CPU;
    sample->counters = sample->chain = sample->raw = (struct text){0};
    sample->calls = sample->branches = (struct text){0};
    sample->user = (struct perf_user_state){0};
}

bool perf_parse_sample(const struct perf_decoder *d, const struct perf_attr *attr,
                       const struct perf_record *record, struct perf_sample *sample) {
    struct perf_cursor c = perf_body(d, record);
    uint64_t parts = attr->sample_type;
    clear_sample(sample, attr);
    perf_take(&c, size_of_parts(attr, PERF_SAMPLE_IDENTIFIER));
    if (parts & PERF_SAMPLE_IP)
        sample->ip = perf_u64(&c);
    if (parts & PERF_SAMPLE_TID) {
        sample->pid = (int32_t)perf_u32(&c);
        sample->tid = (int32_t)perf_u32(&c);
    }
    perf_take(&c, size_of_parts(attr, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                          PERF_SAMPLE_STREAM_ID));
    if (parts & PERF_SAMPLE_CPU)
        read_cpu(&c, sample);
    if (parts & PERF_SAMPLE_PERIOD)
        sample->period = perf_u64(&c);
    if (parts & PERF_SAMPLE_READ)
        sample->counters = perf_take_counters(&c, attr->read_format);
    if (!(attr->read_format & PERF_FORMAT_ID))
        sample->counters.size = 0;
    if (parts & PERF_SAMPLE_CALLCHAIN)
        sample->chain = perf_take_array(&c, perf_u64(&c), WORD);
    if (parts & PERF_SAMPLE_RAW)
        sample->raw = perf_take(&c, perf_u32(&c));
    if (parts & PERF_SAMPLE_BRANCH_STACK)
        *(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK ? &sample->calls
                                                                   : &sample->branches) =
            take_branches(&c, attr->branch_sample_type);
    if (parts & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER))
        read_user_state(&c, attr, &sample->user);
    // In either byte order, the struct has the latency in the lower half of its word.
    if (parts & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        sample->weight = perf_u64(&c) & (parts & PERF_SAMPLE_WEIGHT ? UINT64_MAX : UINT32_MAX);
    return !c.bytes.overrun;
}

// As `perf list` has them, for a file that does not say.
uint32_t perf_attr_name(struct perf_decoder *d, const struct perf_attr *attr) {
    static const char *const NAMES[][PERF_COUNT_HW_MAX] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                                "branches", "branch-misses", "bus-cycles",
                                "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                                "cpu-migrations", "minor-faults", "major-faults",
                                "alignment-faults", "emulation-faults", "dummy"},
    };
    if (attr->name)
        return attr->name;
    if (attr->type == PERF_TYPE_TRACEPOINT && perf_tracepoint_name(d, attr))
        return perf_tracepoint_name(d, attr);
    uint64_t config = attr->type == PERF_TYPE_HARDWARE ? (uint32_t)attr->config : attr->config;
    if (attr->type < COUNT_OF(NAMES) && config < COUNT_OF(*NAMES))
        return catalog_intern(d->catalog, text_of(NAMES[attr->type][config] ?: "unknown"));
    SCOPED(free_string)
    char *name = attr->type == PERF_TYPE_TRACEPOINT
                     ? format_string("tracepoint %" PRIu64, attr->config)
                     : format_string("event %" PRIu32 ":0x%" PRIx64, attr->type, attr->config);
    return catalog_intern(d->catalog, text_of(name));
}

uint32_t perf_sample_class(struct perf_decoder *d, const struct perf_attr *attr) {
    uint32_t name = perf_attr_name(d, attr);
    uint64_t pmu = pack_pair(attr->type, attr->config >> PMU_SHIFT);
    SCOPED(buffer_deinit) struct buffer text = {0};
    sampled_event_format(&text, catalog_text(d->catalog, name));
    uint32_t profile = catalog_intern(d->catalog, buffer_text(&text));
    uint64_t uses = map_get(&d->name_uses, profile, pmu) + 1;
    map_put(&d->name_uses, profile, pmu, uses);
    if (uses > 1) {
        SCOPED(free_string)
        char *numbered = format_string("%s #%" PRIu64, catalog_text(d->catalog, name).at, uses);
        name = catalog_intern(d->catalog, text_of(numbered));
    }
    return catalog_class(d->catalog, (struct event_class){name});
}
