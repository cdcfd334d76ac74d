// heap.h: the part that the heap profiler writes for one process image, and its environment.
//
// A part is a header and then records, in the machine's own byte order. It is written in place
// through a shared mapping, in an order that leaves it whole wherever the process is killed. Times
// are nanoseconds of CLOCK_BOOTTIME, and no two changes of the heap have the same.
#pragma once

#include <stdint.h>

#define HEAP_FOLDER_VARIABLE "WEFT_HEAP"            // an absolute path
#define HEAP_INTERVAL_VARIABLE "WEFT_HEAP_INTERVAL" // the mean of the bytes between samples
#define HEAP_PART_ENDING ".heap.profile"
#define HEAP_LIBRARY "libweft-heap.so"
// What the library's code in this section calls, outside the library, is the program's allocator.
// All else that the library does or calls is the profiler's own work.
#define HEAP_PASSING_SECTION "weft_passing"

#define HEAP_MAGIC "weftheap"
enum {
    HEAP_VERSION = 1,
    HEAP_MOST_FRAMES = 256,
    HEAP_COUNT_SHIFT = 12, // counts have a binary fraction, as a sample stands for 1/p allocations
};

struct heap_header {
    char magic[8];
    uint64_t version;
    uint64_t size; // of the header and the records that are finished
    uint64_t pid, parent_pid;
    uint64_t peak_time;          // of the change that first brought the most bytes to be live
    uint64_t exec_time;          // when the process called exec; 0 if it did not, or that failed
    uint64_t dropped;            // allocations that could not be recorded
    uint64_t cut;                // stacks that lack their outermost frames
    uint64_t boottime, realtime; // one moment on both clocks
    char boot_id[40], name[16];  // both are terminated
};

enum heap_record_type { HEAP_FILLER = 1, HEAP_MAPPING, HEAP_STACK, HEAP_DUMP, HEAP_UNSEEN };

struct heap_record {
    uint32_t type;
    uint32_t words; // of 8 bytes, with this one
};

// An executable segment. It holds for the stacks that follow, and replaces what it overlaps.
struct heap_mapping {
    struct heap_record head;
    uint64_t start, end, exact_offset, load_bias;
    uint32_t build_id_size, path_size;
    char bytes[]; // those two
};

// Says that the program has an allocator whose calls do not come to the profiler.
struct heap_unseen {
    struct heap_record head;
    char function[32]; // one of that allocator's; terminated
};

// A vector, so that one instruction stores both.
typedef uint64_t heap_amount __attribute__((vector_size(16), aligned(8)));
enum { HEAP_COUNT, HEAP_BYTES };

struct heap_totals {
    heap_amount allocated, freed;
};

struct heap_stack {
    struct heap_record head;
    uint64_t number;     // from 0, in the order of the file
    uint64_t changed_at; // 0 if it never has
    struct heap_totals totals;
    struct heap_totals at_peak; // if it has changed since the peak; otherwise `totals` are that
    uint64_t next_changed;      // only for the writer
    uint64_t frames[];          // return addresses, from the innermost
};

// The totals of the stacks that have changed since the dump before.
struct heap_dump {
    struct heap_record head;
    uint64_t time;
    struct heap_dump_entry {
        uint64_t stack;
        struct heap_totals totals;
    } entries[];
};
