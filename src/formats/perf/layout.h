// layout.h: the numbers of perf.data that the kernel's header lacks, and reading in the recorder's
// byte order. They are from perf.data-file-format.txt and libperf's event.h, in the Linux tree.
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"

#define PERF_MAGIC "PERFILE2"
#define PERF_SWAPPED_MAGIC "2ELIFREP"

enum { PERF_PIPE_HEADER_SIZE = 16, PERF_FILE_HEADER_SIZE = 104, PERF_RECORD_HEADER_SIZE = 8 };

// The kernel's since Linux 6.19.
enum { PERF_RECORD_DEFERRED_CHAIN = 22 };
#define PERF_MARK_USER_DEFERRED ((uint64_t)-640)

// Those that perf itself writes.
enum perf_tool_record {
    PERF_RECORD_ATTR = 64,
    PERF_RECORD_TRACING_DATA = 66,
    PERF_RECORD_BUILD_ID = 67,
    PERF_RECORD_FINISHED_ROUND = 68,
    PERF_RECORD_AUXTRACE = 71,
    PERF_RECORD_THREAD_MAP = 73,
    PERF_RECORD_EVENT_UPDATE = 78,
    PERF_RECORD_FEATURE = 80,
    PERF_RECORD_COMPRESSED = 81,
    PERF_RECORD_COMPRESSED2 = 83,
    PERF_RECORD_TYPES = 256, // with room for later ones
};

enum perf_feature {
    PERF_FEATURE_TRACING_DATA = 1,
    PERF_FEATURE_BUILD_IDS = 2,
    PERF_FEATURE_HOST_NAME = 3,
    PERF_FEATURE_KERNEL_RELEASE = 4,
    PERF_FEATURE_ARCHITECTURE = 6,
    PERF_FEATURE_EVENT_DESCRIPTIONS = 12,
    PERF_FEATURE_FOLDER = 24,
    PERF_FEATURE_CPU_CAPABILITIES = 28,
    PERF_FEATURE_WALL_CLOCK = 29,
    PERF_FEATURES = 256,
};

enum {
    PERF_UPDATE_NAME = 2,
    PERF_MISC_BUILD_ID_IN_MMAP = 1 << 14,
    PERF_MISC_BUILD_ID_HAS_SIZE = 1 << 15,
    PERF_MISC_FILTERED_BY_BPF = 1 << 15, // of LOST_SAMPLES
    PERF_MAX_BUILD_ID = 20,
    PERF_READ_LOST = 1 << 4,
    PERF_BRANCH_HAS_INDEX = 1 << 17,
    PERF_BRANCH_HAS_COUNTERS = 1 << 19,
};

struct perf_cursor {
    struct cursor bytes;
    bool is_big_endian;
};

static inline struct text perf_take(struct perf_cursor *c, uint64_t size) {
    return cursor_take(&c->bytes, size);
}

static inline struct text perf_take_rest(struct perf_cursor *c) {
    return perf_take(c, cursor_left(&c->bytes));
}

static inline struct text perf_take_array(struct perf_cursor *c, uint64_t count, uint64_t size) {
    uint64_t total;
    return perf_take(c, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

static inline uint64_t perf_u64(struct perf_cursor *c) {
    return cursor_unsigned(&c->bytes, sizeof(uint64_t), c->is_big_endian);
}

static inline uint32_t perf_u32(struct perf_cursor *c) {
    return cursor_unsigned(&c->bytes, sizeof(uint32_t), c->is_big_endian);
}

static inline uint16_t perf_u16(struct perf_cursor *c) {
    return cursor_unsigned(&c->bytes, sizeof(uint16_t), c->is_big_endian);
}

// What comes before the first NUL, if there is one.
static inline struct text perf_unpadded(struct text text) {
    return (struct text){text.at, strnlen(text.at, text.size)};
}

// Takes the path of a mapping of code, and tells whether that code was made at run time.
static inline bool is_anonymous_mapping(struct text path) {
    return text_starts_with(path, "//anon") || text_starts_with(path, "/dev/zero") ||
           text_starts_with(path, "/anon_hugepage") || text_starts_with(path, "/memfd:") ||
           text_starts_with(path, "[anon:") || text_is(path, "[heap]");
}

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct text bytes; // its header included; a word more may be read
    uint64_t offset;   // in the file; of its piece, if it was compressed
};
