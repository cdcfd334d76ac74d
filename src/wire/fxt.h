// fxt.h: the layout of the Fuchsia trace format, for libweft, the reader and the writer alike.
//
// A file is a run of records made of 64-bit little-endian words. The bit fields below are those
// of a record's first word, its head. The specification is docs/reference/tracing/trace-format.md
// in the Fuchsia tree.
#pragma once

#include <stddef.h>

#include "wire/bits.h"

#define FXT_MAGIC UINT64_C(0x0016547846040010)

enum {
    FXT_WORD = 8,
    FXT_MAX_WORDS = 4095, // of any record but a large one
    FXT_MAX_ARGS = 15,
    FXT_STRING_INDEXES = 0x8000, // index 0 is the empty string
    FXT_THREAD_INDEXES = 0x100,  // index 0 means that a pid and a tid follow inline
    FXT_INLINE = 0x8000,         // in a string ref: the other bits are the length of inline text
};

enum fxt_record {
    FXT_METADATA = 0,
    FXT_INITIALIZATION = 1,
    FXT_STRING = 2,
    FXT_THREAD = 3,
    FXT_EVENT = 4,
    FXT_BLOB = 5,
    FXT_USER_OBJECT = 6,
    FXT_KERNEL_OBJECT = 7,
    FXT_SCHEDULING = 8,
    FXT_LOG = 9,
    FXT_PROFILER = 10,
    FXT_LARGE = 15,
};
static const struct bits FXT_TYPE = {0, 3}, FXT_WORDS = {4, 15};

enum fxt_metadata {
    FXT_PROVIDER_INFO = 1,
    FXT_PROVIDER_SECTION = 2,
    FXT_PROVIDER_EVENT = 3,
    FXT_TRACE_INFO = 4,
};
enum { FXT_PROVIDER_BUFFER_FULL = 0 };
static const struct bits FXT_METADATA_KIND = {16, 19}, FXT_PROVIDER_ID = {20, 51},
                         FXT_PROVIDER_EVENT_KIND = {52, 55};

static const struct bits FXT_STRING_INDEX = {16, 30}, FXT_STRING_LENGTH = {32, 46};
static const struct bits FXT_THREAD_INDEX = {16, 23};

enum fxt_event {
    FXT_INSTANT = 0,
    FXT_COUNTER = 1,
    FXT_BEGIN = 2,
    FXT_END = 3,
    FXT_COMPLETE = 4,
    FXT_ASYNC_BEGIN = 5,
    FXT_ASYNC_INSTANT = 6,
    FXT_ASYNC_END = 7,
    FXT_FLOW_BEGIN = 8,
    FXT_FLOW_STEP = 9,
    FXT_FLOW_END = 10,
};
static const struct bits FXT_EVENT_KIND = {16, 19}, FXT_EVENT_ARGS = {20, 23},
                         FXT_EVENT_THREAD = {24, 31}, FXT_EVENT_CATEGORY = {32, 47},
                         FXT_EVENT_NAME = {48, 63};

// An argument's head has FXT_TYPE and FXT_WORDS too.
enum fxt_arg {
    FXT_ARG_NULL = 0,
    FXT_ARG_INT32 = 1,
    FXT_ARG_UINT32 = 2,
    FXT_ARG_INT64 = 3,
    FXT_ARG_UINT64 = 4,
    FXT_ARG_DOUBLE = 5,
    FXT_ARG_STRING = 6,
    FXT_ARG_POINTER = 7,
    FXT_ARG_KOID = 8,
    FXT_ARG_BOOL = 9,
    FXT_ARG_BLOB = 10,
};
static const struct bits FXT_ARG_NAME = {16, 31}, FXT_ARG_VALUE = {32, 63},
                         FXT_ARG_STRING_REF = {32, 47}, FXT_ARG_BOOL_VALUE = {32, 32};

enum fxt_blob { FXT_BLOB_RAW = 1, FXT_BLOB_BRANCHES = 2, FXT_BLOB_PERFETTO = 3 };
static const struct bits FXT_BLOB_NAME = {16, 31}, FXT_BLOB_BYTES = {32, 46},
                         FXT_BLOB_KIND = {48, 55};

enum fxt_kernel_object { FXT_OBJECT_PROCESS = 1, FXT_OBJECT_THREAD = 2 };
static const struct bits FXT_OBJECT_KIND = {16, 23}, // of a kernel object
    FXT_OBJECT_THREAD_REF = {16, 23},                // of a userspace object
    FXT_OBJECT_NAME = {24, 39}, FXT_OBJECT_ARGS = {40, 43};

enum fxt_scheduling { FXT_OLD_SWITCH = 0, FXT_SWITCH = 1, FXT_WAKEUP = 2 };
enum fxt_thread_state {
    FXT_STATE_NEW = 0,
    FXT_STATE_RUNNING = 1,
    FXT_STATE_SUSPENDED = 2,
    FXT_STATE_BLOCKED = 3,
    FXT_STATE_DYING = 4,
    FXT_STATE_DEAD = 5,
};
#define FXT_IDLE_WEIGHT INT32_MIN
static const struct bits FXT_SCHEDULING_KIND = {60, 63}, FXT_SCHEDULING_ARGS = {16, 19},
                         FXT_SCHEDULING_CPU = {20, 35}, FXT_SWITCH_STATE = {36, 39};
static const struct bits FXT_OLD_SWITCH_CPU = {16, 23}, FXT_OLD_SWITCH_STATE = {24, 27},
                         FXT_OLD_SWITCH_OUTGOING = {28, 35}, FXT_OLD_SWITCH_INCOMING = {36, 43},
                         FXT_OLD_SWITCH_PRIORITY = {52, 59};

static const struct bits FXT_LOG_LENGTH = {16, 30}, FXT_LOG_THREAD = {32, 39};

enum fxt_profiler { FXT_MODULE = 0, FXT_MMAP = 1, FXT_BACKTRACE = 2 };
static const struct bits FXT_PROFILER_KIND = {16, 19}, FXT_PROFILER_THREAD = {20, 27},
                         FXT_MODULE_ID = {28, 43}, FXT_MODULE_NAME_LENGTH = {44, 51},
                         FXT_MODULE_BUILD_ID_LENGTH = {52, 59}, FXT_MMAP_FLAGS = {44, 46},
                         FXT_BACKTRACE_FRAMES = {28, 35};

enum { FXT_LARGE_BLOB = 0 };
enum fxt_large_blob { FXT_WITH_METADATA = 0, FXT_WITHOUT_METADATA = 1 };
static const struct bits FXT_LARGE_WORDS = {4, 35}, FXT_LARGE_KIND = {36, 39},
                         FXT_LARGE_FORM = {40, 43};
// The word after a large blob's head.
static const struct bits FXT_LARGE_CATEGORY = {0, 15}, FXT_LARGE_NAME = {16, 31},
                         FXT_LARGE_ARGS = {32, 35}, FXT_LARGE_THREAD = {36, 43};

static inline size_t fxt_words_for(size_t bytes) {
    return (bytes + FXT_WORD - 1) / FXT_WORD;
}

// The part of a head that records and arguments share.
static inline uint64_t fxt_head(unsigned type, size_t words) {
    return bits_put(FXT_TYPE, type) | bits_put(FXT_WORDS, words);
}

// Covers `words` of any content: the specification has readers ignore a string of index 0.
static inline uint64_t fxt_filler(size_t words) {
    return fxt_head(FXT_STRING, words);
}
