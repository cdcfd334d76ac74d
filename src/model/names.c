#include "model/names.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "model/notation.h"

const char *event_kind_name(enum event_kind kind) {
    static const char *const NAMES[EVENT_KINDS] = {
        [EVENT_BEGIN] = "begin",       [EVENT_END] = "end",       [EVENT_INSTANT] = "instant",
        [EVENT_COMPLETE] = "complete", [EVENT_STRAY_END] = "end", [EVENT_COUNTER] = "counter",
        [EVENT_FLOW] = "flow",         [EVENT_LOG] = "log",       [EVENT_SWITCH] = "switch",
        [EVENT_WAKEUP] = "wakeup",     [EVENT_SAMPLE] = "sample", [EVENT_BLOB] = "blob",
        [EVENT_OBJECT] = "object",     [EVENT_HEAP] = "heap",     [EVENT_WAIT] = "wait",
        [EVENT_KERNEL] = "kernel",
    };
    return NAMES[kind];
}

const char *flow_step_name(enum flow_step step) {
    static const char *const NAMES[] = {"begin", "step", "end", "branch", "branch"};
    return NAMES[step];
}

const char *log_level_name(enum log_level level) {
    static const char *const NAMES[LOG_LEVELS] = {"",        "verbose", "debug", "info",
                                                  "warning", "error",   "fatal"};
    return NAMES[level];
}

const char *thread_state_name(enum thread_state state) {
    static const char *const NAMES[THREAD_STATES] = {
        [STATE_UNKNOWN] = "",     [STATE_RUNNABLE] = "R",
        [STATE_ASLEEP] = "S",     [STATE_STOPPED] = "T",
        [STATE_ZOMBIE] = "Z",     [STATE_DEAD] = "X",
        [STATE_PREEMPTED] = "R+", [STATE_UNINTERRUPTIBLE] = "D",
        [STATE_TRACED] = "t",     [STATE_PARKED] = "P",
        [STATE_IDLE] = "I",       [STATE_RUNNING] = "Running",
        [STATE_EXITING] = "x",
    };
    return NAMES[state];
}

const char *cpu_mode_name(enum cpu_mode mode) {
    static const char *const NAMES[CPU_MODES] = {"unknown",    "kernel",       "user",
                                                 "hypervisor", "guest_kernel", "guest_user"};
    return NAMES[mode];
}

const char *value_type_name(enum value_type type) {
    static const char *const NAMES[VALUE_TYPES] = {
        [TYPE_NULL] = "null",       [TYPE_INT] = "int",       [TYPE_UINT] = "uint",
        [TYPE_POINTER] = "pointer", [TYPE_KOID] = "koid",     [TYPE_BOOL] = "bool",
        [TYPE_REAL] = "real",       [TYPE_STRING] = "string", [TYPE_BYTES] = "blob",
        [TYPE_UNKNOWN] = "unknown", [TYPE_STRUCT] = "struct", [TYPE_ARRAY] = "array",
    };
    return NAMES[type];
}

const char *severity_name(enum severity severity) {
    static const char *const NAMES[] = {"info", "info", "data_loss", "error"};
    return NAMES[severity];
}

const char *relation_basis_name(enum relation_basis basis) {
    static const char *const NAMES[] = {
        [RELATED_BY_NOTHING] = "nothing",           [RELATED_AS_REFERENCE] = "reference",
        [RELATED_AS_SAME_CLOCK] = "same clock",     [RELATED_BY_WALL_CLOCK] = "wall clock",
        [RELATED_BY_NAMED_EVENTS] = "named events", [RELATED_BY_PARENTS] = "parents",
        [RELATED_BY_ARRIVAL] = "arrival",           [RELATED_BY_HAND] = "hand",
    };
    return NAMES[basis];
}

double relation_drift_ppm(const struct clock_relation *relation) {
    return (double)round_clamped(-relation->drift / (1 + relation->drift) * 1e9) / 1e3;
}

void word_value_format(struct buffer *out, enum value_type type, uint64_t word) {
    switch (type) {
    case TYPE_INT:
        return buffer_add_int(out, (int64_t)word);
    case TYPE_POINTER:
        return buffer_printf(out, "0x%" PRIx64, word);
    case TYPE_BOOL:
        return buffer_add_string(out, word ? "true" : "false");
    case TYPE_REAL:
        return buffer_add_real(out, real_from_bits(word));
    default:
        return buffer_add_uint(out, word);
    }
}

const struct label *next_label(const struct catalog *catalog, const struct field *field,
                               uint64_t value, const struct label *after) {
    const struct label *label = after ? after + 1 : catalog->labels.at + field->labels;
    for (; label < catalog->labels.at + field->labels + field->label_count; label++) {
        bool holds = field->notation == NOTATION_FLAGS
                         ? value & label->low
                         : value - label->low <= label->high - label->low;
        if (holds && !(after && after->name == label->name))
            return label;
    }
    return NULL;
}

void value_format(struct buffer *out, const struct catalog *catalog, const struct detail *detail) {
    const struct field *field = &catalog->fields.at[detail->field];
    if (notation_is_textual(field->notation))
        return notation_format(out, field->notation, detail);
    if (field->type < TYPE_INT || field->type > TYPE_REAL)
        return field->type == TYPE_BYTES ? buffer_add_hex(out, detail_text(detail), 0)
                                         : buffer_add_text(out, detail_text(detail));
    const struct label *label = next_label(catalog, field, detail->data->natural, NULL);
    if (label)
        buffer_add_text(out, catalog_text(catalog, label->name));
    else
        word_value_format(out, field->notation == NOTATION_HEX ? TYPE_POINTER : field->type,
                          detail->data->natural);
}

void address_format(struct buffer *out, const struct catalog *catalog, uint32_t mapping,
                    uint64_t rel_pc) {
    const char *module = basename(catalog_text(catalog, catalog->mappings.at[mapping].name).at);
    buffer_printf(out, "%s%s0x%" PRIx64, module, *module ? "+" : "", rel_pc);
}
