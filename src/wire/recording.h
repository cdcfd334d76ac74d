// recording.h: what weft adds to FXT. docs/recording-format.md explains it.
//
// This is a stored format. Numbers here never change meaning, and structs only grow at the end.
// The structs are runs of little-endian words.
#pragma once

#include "wire/fxt.h"

enum { RECORDING_VERSION = 2 };

// A metadata record is a raw blob with the inline name "weft". Its data starts with a word that has
// its tag.
#define META_NAME UINT64_C(0x74666577)
enum { META_NAME_LENGTH = 4, META_PREFIX_WORDS = 2 };
enum meta_tag {
    META_FILE = 1,
    META_CHUNK = 2,
    META_SEGMENT = 3,
    META_SITE = 4,
    META_OPEN_SPAN = 5,
    META_OPEN_ASYNC = 6,
    META_INSTANCE = 7,
    META_ORIGINS = 8,
    META_WRITTEN = 9,
    META_WAIT = 10,
};
static const struct bits META_TAG = {0, 15};

// The head of a metadata record of `words` in all.
static inline uint64_t meta_head(size_t words) {
    return fxt_head(FXT_BLOB, words) | bits_put(FXT_BLOB_NAME, FXT_INLINE | META_NAME_LENGTH) |
           bits_put(FXT_BLOB_BYTES, (words - META_PREFIX_WORDS) * FXT_WORD) |
           bits_put(FXT_BLOB_KIND, FXT_BLOB_RAW);
}

enum recording_layout { LAYOUT_STREAM = 0, LAYOUT_GROWING = 1, LAYOUT_RING = 2 };
static const struct bits META_FILE_VERSION = {16, 31}, META_FILE_LAYOUT = {32, 39};
struct meta_file {
    uint64_t head, name, tag;
    uint64_t first_chunk, chunk_unit; // in bytes; each chunk is a whole number of units
    uint64_t finished;                // 1 once the recorder has stopped cleanly
    uint64_t dropped;                 // events that could not be recorded
    uint64_t truncated;               // texts that were cut to fit a record
    uint64_t horizon;                 // no overwritten event is later than this; 0 if none is
    uint64_t boottime, realtime;      // one moment on both clocks, in nanoseconds; 0 if unknown
    uint8_t boot_id[16];              // zeros if unknown

    // Version 1 ends here.
    uint64_t cuts;                     // times that the recorder lost its file, and started again
    uint64_t async_begun, async_ended; // in a ring: counts of spans, also of those overwritten
    uint64_t has_given_times;          // 1 once an event has a time that the program gave
    uint64_t unplaced;                 // events and results whose span the recorder could not tell
    uint64_t series; // marks the file as one that libweft may remove after a crash, or is 0
};

enum { RECORDING_START_SIZE = FXT_WORD + sizeof(struct meta_file) }; // with the magic word

// In a stream: what the recordings that it was made from lacked.
struct meta_origins {
    uint64_t head, name, tag;
    uint64_t unfinished, wrapped; // recordings
    uint64_t gaps, lost_begins;
    uint64_t still_running; // processes; older files lack it and what follows
    uint64_t lost_open_spans;
    uint64_t horizon; // the latest of the wrapped rings', in the stream's times; 0 if unknown
};

struct meta_chunk {
    uint64_t head, name, tag;
    uint64_t sequence; // from 1, in the order in which chunks were opened; 0 if it is void

    // Version 1 ends here, and has chunks of one unit.
    uint64_t size;   // in bytes
    uint64_t closed; // in a ring: none of its records is later; 0 while a writer holds it
};

// The next event has a time that the program gave, and this is when it was recorded.
struct meta_written {
    uint64_t head, name, tag;
    uint64_t time;
};

enum { SEGMENT_THREAD_INDEX = 1 };
static const struct bits META_SEGMENT_DEPTH = {32, 63};
struct meta_segment {
    uint64_t head, name, tag;
    uint64_t writer;  // unique in the file, unlike a tid
    uint64_t number;  // from 1 for each writer; it skips where events were dropped
    uint64_t next_id; // of the next begin that has no RESERVED_ID; each such takes one more
};

// The source file's name follows the line.
static const struct bits META_SITE_INDEX = {16, 31}, META_SITE_FILE_LENGTH = {32, 47};
struct meta_site {
    uint64_t head, name, tag;
    uint64_t line;
};

// META_OPEN_ASYNC has two more words: its events' FXT id, and the time at which it was restated.
// Then, for both, come the category and the name, where their refs are inline.
static const struct bits META_OPEN_LEVEL = {32, 63}; // of a scoped span; the outermost is 0
static const struct bits OPEN_CATEGORY = {0, 15}, OPEN_NAME = {16, 31}, OPEN_SITE = {32, 47};
struct meta_open {
    uint64_t head, name, tag;
    uint64_t began, id, parent, root, root_high;
    uint64_t refs;
};

static const struct bits META_INSTANCE_NUMBER = {32, 63};

// Its kind is 0 for an object, 1 for a function of the kernel, and 2 for one that waited for I/O.
static const struct bits META_WAIT_KIND = {16, 23}, META_WAIT_NAME = {32, 47},
                         META_WAIT_CPU = {48, 63};
struct meta_wait {
    uint64_t head, name, tag;
    uint64_t time, tid;
};

// Arguments that are named by these string indexes are weft's, and not the program's.
enum reserved_arg {
    RESERVED_ID = 1,
    RESERVED_PARENT = 2,
    RESERVED_ROOT = 3,
    RESERVED_ID_HIGH = 4,
    RESERVED_PARENT_HIGH = 5,
    RESERVED_ROOT_HIGH = 6,
    RESERVED_RESULT = 7,
    RESERVED_SITE = 8,
    RESERVED_UNFINISHED = 9,
    RESERVED_NAMED,        // how many indexes have a name today
    RESERVED_INDEXES = 32, // the first index that is free for other strings
};

// What other readers show for a reserved argument.
static inline const char *reserved_arg_name(enum reserved_arg index) {
    static const char *const names[RESERVED_NAMED] = {
        [RESERVED_ID] = "weft.id",
        [RESERVED_PARENT] = "weft.parent",
        [RESERVED_ROOT] = "weft.root",
        [RESERVED_ID_HIGH] = "weft.id_high",
        [RESERVED_PARENT_HIGH] = "weft.parent_high",
        [RESERVED_ROOT_HIGH] = "weft.root_high",
        [RESERVED_RESULT] = "weft.result",
        [RESERVED_SITE] = "weft.site",
        [RESERVED_UNFINISHED] = "weft.unfinished",
    };
    return names[index];
}

// A log record has two words after its text: these fields, then the current span's id.
static const struct bits LOG_LEVEL = {0, 7}, LOG_CATEGORY = {16, 31}, LOG_SITE = {32, 47};
