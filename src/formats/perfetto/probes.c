// What the recorder polls: counters of processes, of the system and of the battery. They have the
// names that trace_processor gives them.
#include <inttypes.h>
#include <math.h>

#include "formats/perfetto/typed_args.h"

static const struct diagnostic OTHER_FIELDS = {
    "perfetto_other_statistics", SEVERITY_SKIPPED,
    "fields of process_stats and sys_stats that are not known counters, such as open files"};

// Whose counters are in hand, and when.
struct poll {
    struct perfetto_decoder *d;
    int64_t ts;
    uint32_t process;
    int32_t cpu;
};

static PRINTF_LIKE(4, 5) void add_value(struct poll poll, double value, const char *unit,
                                        const char *name_format, ...) {
    struct perfetto_decoder *d = poll.d;
    d->scratch.count = 0;
    va_list args;
    va_start(args, name_format);
    buffer_vprintf(&d->scratch, name_format, args);
    va_end(args);
    struct track track = {TRACK_COUNTER, catalog_name(d->catalog, buffer_text(&d->scratch)),
                          catalog_intern(d->catalog, text_of(unit ?: "")), .process = poll.process,
                          .is_of_cpu = poll.cpu != NO_CPU};
    track.instance = track.is_of_cpu ? poll.cpu : 0;
    struct event *event = batch_start(d->out, EVENT_COUNTER, poll.ts);
    event->track = perfetto_shared_track(d, USE_POLLED, poll.cpu - NO_CPU, track);
    event->cpu = poll.cpu;
    event->value = value;
}

#define SPELL(text) (int)MIN((text).size, INT16_MAX), (text).at ?: ""

static struct poll on_cpu(struct poll poll, uint64_t cpu) {
    poll.cpu = perfetto_cpu(poll.d, cpu);
    return poll;
}

// Processes.

static void decode_process_field(struct poll poll, struct pb_field field) {
    enum { PID = 1, THREADS = 11, PEAK_IS_RESETTABLE = 12, THREAD_TID_FIELD = 1 };
    // By their numbers in ProcessStats.Process. Those of memory are in kB.
    static const char *const NAMES[] = {
        [2] = "mem.virt",
        "mem.rss",
        "mem.rss.anon",
        "mem.rss.file",
        "mem.rss.shmem",
        "mem.swap",
        "mem.locked",
        "mem.rss.watermark",
        "oom_score_adj",
        [13] = "mem.chrome.private_footprint",
        "mem.chrome.peak_resident_set",
        [16] = "mem.smaps.rss",
        "mem.smaps.pss",
        "mem.smaps.pss.anon",
        "mem.smaps.pss.file",
        "mem.smaps.pss.smem",
        "runtime.user_ns",
        "runtime.kernel_ns",
        "mem.smaps.swap.pss",
        "mem.dmabuf_rss",
    };
    struct perfetto_decoder *d = poll.d;
    uint64_t number = pb_number_of(field.tag);
    if (field.tag == PB_VARINT(number) && number < COUNT_OF(NAMES) && NAMES[number]) {
        bool is_memory = text_starts_with(text_of(NAMES[number]), "mem.");
        add_value(poll, (double)(int64_t)field.value * (is_memory ? KIB : 1),
                  is_memory ? "bytes" : NULL, "%s", NAMES[number]);
    } else if (field.tag == PB_BYTES(THREADS)) {
        perfetto_thread(
            d, d->catalog->processes.at[poll.process].pid,
            (int32_t)pb_find(field.bytes, PB_VARINT(THREAD_TID_FIELD), &d->is_malformed).value);
    } else if (number != PID && number != PEAK_IS_RESETTABLE) {
        perfetto_count(d, &OTHER_FIELDS);
    }
}

static void decode_process_stats(struct poll poll, struct text message) {
    enum { PROCESSES = 1, PID = 1 };
    struct perfetto_decoder *d = poll.d;
    struct pb_repeated processes = pb_repeated(message, PB_BYTES(PROCESSES), &d->is_malformed);
    for (struct text process; pb_next_bytes(&processes, &process);) {
        poll.process = perfetto_any_process(
            d, (int32_t)pb_find(process, PB_VARINT(PID), &d->is_malformed).value);
        struct pb_field field;
        for (struct pb_in in = pb_over(process, &d->is_malformed); pb_next(&in, &field);)
            decode_process_field(poll, field);
    }
}

// The system.

// SysStats
enum {
    SYS_MEMINFO = 1,
    SYS_VMSTAT,
    SYS_CPU_TIMES,
    SYS_FORKS,
    SYS_IRQ_TOTAL,
    SYS_IRQS,
    SYS_SOFTIRQ_TOTAL,
    SYS_SOFTIRQS,
    SYS_END_TIME,
    SYS_DEVICE_FREQUENCIES,
    SYS_CPU_FREQUENCIES,
    SYS_BUDDIES,
    SYS_DISKS,
    SYS_PRESSURES,
    SYS_THERMAL_ZONES,
    SYS_IDLE_STATES,
    SYS_GPU_FREQUENCIES,
    SYS_SLABS,
};
// Most of its messages
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, ENTRY_THIRD = 3 };

// For a key that `names`, an enumeration of the built-in table, makes a name of.
static void add_enumerated(struct poll poll, double value, const char *unit, const char *prefix,
                           const char *names, uint64_t key) {
    const struct schema_field *name =
        schema_find(&poll.d->schema, perfetto_type(poll.d, names), key);
    if (name)
        add_value(poll, value, unit, "%s%s", prefix, name->name.at);
    else
        perfetto_count(poll.d, &OTHER_FIELDS);
}

static void add_cpu_times(struct poll poll, struct text message) {
    static const char *const NAMES[] = {"user",    "user_nice", "system_mode", "idle",
                                        "io_wait", "irq",       "softirq",     "steal"};
    INDEX_FIELDS(poll.d, fields, message, ENTRY_KEY + COUNT_OF(NAMES));
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        add_value(on_cpu(poll, fields[ENTRY_KEY].value), (double)fields[ENTRY_VALUE + i].value,
                  "ns", "cpu.times.%s_ns", NAMES[i]);
}

static void add_idle_states(struct poll poll, uint64_t cpu, struct text message) {
    struct pb_repeated states = pb_repeated(message, PB_BYTES(ENTRY_VALUE), &poll.d->is_malformed);
    for (struct text state; pb_next_bytes(&states, &state);) {
        INDEX_FIELDS(poll.d, fields, state, ENTRY_VALUE);
        add_value(on_cpu(poll, cpu), (double)fields[ENTRY_VALUE].value, "us",
                  "cpuidle%" PRIu64 ".%.*s", cpu, SPELL(fields[ENTRY_KEY].bytes));
    }
}

static uint64_t page_size(const struct perfetto_decoder *d) {
    return d->machine->page_size ?: 4 * KIB;
}

static void add_free_blocks(struct poll poll, struct text node, struct text zone,
                            struct text message) {
    struct pb_repeated orders = pb_repeated(message, PB_VARINT(ENTRY_THIRD), &poll.d->is_malformed);
    for (uint64_t count, size = page_size(poll.d); pb_next_number(&orders, &count); size *= 2)
        add_value(poll, (double)count, NULL, "mem.buddyinfo[%.*s][%.*s][%" PRIu64 " kB]",
                  SPELL(node), SPELL(zone), size / KIB);
}

// The recorder has totals, and the counters are their growth since its last poll.
static void add_disk(struct poll poll, struct text message) {
    enum { NAME = 1, FIRST_SECTORS, FLUSHES = 8, FLUSH_MS, SECTORS_PER_MB = 2048, MS_PER_S = 1000 };
    static const char *const TRANSFERS[] = {"read", "write", "discard"}; // sectors, and then ms
    struct perfetto_decoder *d = poll.d;
    INDEX_FIELDS(d, fields, message, FLUSH_MS);
    struct text disk = fields[NAME].bytes;
    double growth[FLUSH_MS + 1];
    bool is_first = false;
    for (unsigned i = FIRST_SECTORS; i <= FLUSH_MS; i++) {
        uint64_t before = map_get(&d->machine->disk_totals, hash_text(disk), i); // one more
        map_put(&d->machine->disk_totals, hash_text(disk), i, fields[i].value + 1);
        growth[i] = (double)(int64_t)(fields[i].value + 1 - before);
        is_first |= !before;
    }
    if (is_first)
        return;
    for (size_t i = 0; i < COUNT_OF(TRANSFERS); i++) {
        double mb = growth[FIRST_SECTORS + 2 * i] / SECTORS_PER_MB,
               ms = growth[FIRST_SECTORS + 2 * i + 1];
        add_value(poll, mb, "MB", "diskstat.[%.*s].%s_amount", SPELL(disk), TRANSFERS[i]);
        add_value(poll, ms != 0 ? mb * MS_PER_S / ms : 0, "MB/s", "diskstat.[%.*s].%s_throughput",
                  SPELL(disk), TRANSFERS[i]);
    }
    add_value(poll, growth[FLUSHES], "count", "diskstat.[%.*s].flush_amount", SPELL(disk));
    add_value(poll, growth[FLUSH_MS], "ms", "diskstat.[%.*s].flush_time", SPELL(disk));
}

static void decode_system_entry(struct poll poll, uint64_t number, struct text message) {
    INDEX_FIELDS(poll.d, fields, message, ENTRY_THIRD);
    struct pb_field key = fields[ENTRY_KEY];
    double value = (double)fields[ENTRY_VALUE].value;
    switch (number) {
    case SYS_MEMINFO:
        return add_enumerated(poll, value * KIB, "bytes", "", "MeminfoNames", key.value);
    case SYS_VMSTAT:
        return add_enumerated(poll, value, NULL, "", "VmstatNames", key.value);
    case SYS_PRESSURES:
        return add_enumerated(poll, value, "ns", "psi.", "PressureNames", key.value);
    case SYS_CPU_TIMES:
        return add_cpu_times(poll, message);
    case SYS_IRQS:
        return add_value(poll, value, NULL, "num_irq (id: %" PRIu32 ")", (uint32_t)key.value);
    case SYS_SOFTIRQS:
        return add_value(poll, value, NULL, "num_softirq (id: %" PRIu32 ")", (uint32_t)key.value);
    case SYS_DEVICE_FREQUENCIES:
        return add_value(poll, value, NULL, "%.*s Frequency", SPELL(key.bytes));
    case SYS_BUDDIES:
        return add_free_blocks(poll, key.bytes, fields[ENTRY_VALUE].bytes, message);
    case SYS_DISKS:
        return add_disk(poll, message);
    case SYS_THERMAL_ZONES:
        return add_value(poll, value, "C", "%.*s", SPELL(fields[ENTRY_THIRD].bytes));
    case SYS_IDLE_STATES:
        return add_idle_states(poll, key.value, message);
    case SYS_SLABS:
        return add_value(poll,
                         value * (double)fields[ENTRY_THIRD].value * (double)page_size(poll.d),
                         "bytes", "mem.slab.%.*s", SPELL(key.bytes));
    default:
        return perfetto_count(poll.d, &OTHER_FIELDS);
    }
}

static void add_frequencies(struct poll poll, struct text message) {
    enum { KHZ_PER_MHZ = 1000 };
    bool *is_malformed = &poll.d->is_malformed;
    struct pb_repeated cpus = pb_repeated(message, PB_VARINT(SYS_CPU_FREQUENCIES), is_malformed);
    for (uint64_t khz, cpu = 0; pb_next_number(&cpus, &khz); cpu++)
        add_value(on_cpu(poll, cpu), (double)khz, NULL, "cpufreq");
    struct pb_repeated gpus = pb_repeated(message, PB_VARINT(SYS_GPU_FREQUENCIES), is_malformed);
    for (uint64_t mhz, gpu = 0; pb_next_number(&gpus, &mhz); gpu++) // the first has no number
        add_value(poll, (double)mhz * KHZ_PER_MHZ, "kHz", "gpufreq%.0" PRIu64, gpu);
}

static void decode_system_stats(struct poll poll, struct text message) {
    static const char *const TOTALS[] = {[SYS_FORKS] = "num_forks",
                                         [SYS_IRQ_TOTAL] = "num_irq_total",
                                         [SYS_SOFTIRQ_TOTAL] = "num_softirq_total"};
    struct pb_field field;
    for (struct pb_in in = pb_over(message, &poll.d->is_malformed); pb_next(&in, &field);) {
        uint64_t number = pb_number_of(field.tag);
        if (field.tag == PB_BYTES(number) && number != SYS_CPU_FREQUENCIES &&
            number != SYS_GPU_FREQUENCIES)
            decode_system_entry(poll, number, field.bytes);
        else if (number < COUNT_OF(TOTALS) && TOTALS[number])
            add_value(poll, (double)field.value, NULL, "%s", TOTALS[number]);
        else if (number > SYS_SLABS)
            perfetto_count(poll.d, &OTHER_FIELDS);
    }
    add_frequencies(poll, message);
}

// Power.

static void add_battery_value(struct poll poll, struct text battery, const char *name,
                              double value) {
    add_value(poll, value, NULL, "batt.%.*s%s%s", SPELL(battery), battery.size ? "." : "", name);
}

static void decode_battery(struct poll poll, struct text message) {
    enum { CHARGE = 1, CAPACITY, CURRENT, AVERAGE_CURRENT, NAME, ENERGY, VOLTAGE };
    static const char *const NAMES[] = {[CHARGE] = "charge_uah",
                                        [CURRENT] = "current_ua",
                                        [AVERAGE_CURRENT] = "current.avg_ua",
                                        [VOLTAGE] = "voltage_uv"};
    INDEX_FIELDS(poll.d, fields, message, VOLTAGE);
    struct text battery = fields[NAME].bytes;
    double values[VOLTAGE + 1];
    for (size_t i = CHARGE; i <= VOLTAGE; i++) {
        values[i] = (double)(int64_t)fields[i].value;
        if (fields[i].tag && NAMES[i])
            add_battery_value(poll, battery, NAMES[i], values[i]);
    }
    if (fields[CAPACITY].tag)
        add_battery_value(poll, battery, "capacity_pct",
                          real_from_float_bits(fields[CAPACITY].value));
    if (!fields[CHARGE].tag && fields[ENERGY].tag && values[VOLTAGE] > 0)
        add_battery_value(poll, battery, NAMES[CHARGE],
                          trunc(values[ENERGY] * 1e6 / values[VOLTAGE]));
    if (fields[CURRENT].tag && fields[VOLTAGE].tag)
        add_battery_value(poll, battery, "power_mw",
                          fabs(trunc(values[CURRENT] * values[VOLTAGE] / 1e9)));
}

void perfetto_decode_poll(struct perfetto_decoder *d, struct pb_field field,
                          struct packet_time time) {
    struct poll poll = {d, .cpu = NO_CPU};
    if (!perfetto_trace_time(d, time, &poll.ts))
        return;
    if (field.tag == PB_BYTES(PACKET_PROCESS_STATS))
        decode_process_stats(poll, field.bytes);
    else if (field.tag == PB_BYTES(PACKET_SYSTEM_STATS))
        decode_system_stats(poll, field.bytes);
    else
        decode_battery(poll, field.bytes);
}

// The rails are named once, and each reading has a time of its own.
void perfetto_decode_power_rails(struct perfetto_decoder *d, struct text message,
                                 struct packet_time time) {
    enum { RAILS = 1, READINGS, SESSION };
    enum { INDEX = 1, RAIL_NAME = 2, READING_MS = 2, READING_ENERGY = 3, US_PER_MS = 1000 };
    uint64_t session = hash_word(pb_find(message, PB_VARINT(SESSION), &d->is_malformed).value);
    struct interned_tables *names = &d->machine->power_rails;
    struct pb_repeated rails = pb_repeated(message, PB_BYTES(RAILS), &d->is_malformed);
    for (struct text rail; pb_next_bytes(&rails, &rail);) {
        INDEX_FIELDS(d, fields, rail, RAIL_NAME);
        interned_put(names, IID_EVENT_NAMES, session + fields[INDEX].value,
                     fields[RAIL_NAME].bytes);
    }
    struct pb_repeated readings = pb_repeated(message, PB_BYTES(READINGS), &d->is_malformed);
    for (struct text reading; pb_next_bytes(&readings, &reading);) {
        INDEX_FIELDS(d, fields, reading, READING_ENERGY);
        struct poll poll = {d, .cpu = NO_CPU};
        if (fields[READING_MS].tag)
            poll.ts = perfetto_implied_time(d, PB_CLOCK_BOOTTIME,
                                            us_to_ns(fields[READING_MS].value * US_PER_MS));
        else if (!perfetto_trace_time(d, time, &poll.ts))
            continue;
        double energy = (double)fields[READING_ENERGY].value;
        const struct interned *name =
            interned_find(names, IID_EVENT_NAMES, session + fields[INDEX].value);
        if (name)
            add_value(poll, energy, NULL, "power.%.*s_uws", SPELL(interned_bytes(names, name)));
        else
            add_value(poll, energy, NULL, "power.%" PRIu64 "_uws", fields[INDEX].value);
    }
}
