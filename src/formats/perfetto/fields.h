// fields.h: the field numbers and constants of Perfetto's protos, for reader and writer alike.
// Each enum is one message of protos/perfetto/trace/.
#pragma once

enum { PB_TRACE_PACKET = 1 };

enum { // TracePacket
    PACKET_FTRACE_EVENTS = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_PROFILE = 37,
    PACKET_THREAD_DESCRIPTOR = 44,
    PACKET_SYSTEM_INFO = 45,
    PACKET_STREAMING_PROFILE = 54,
    PACKET_TRACK_DESCRIPTOR = 60,
    PACKET_MODULE_SYMBOLS = 61,
    PACKET_PERF_SAMPLE = 66,
};
enum { SEQUENCE_STATE_CLEARED = 1, SEQUENCE_NEEDS_STATE = 2 };

enum { SNAPSHOT_CLOCKS = 1 };                            // ClockSnapshot
enum { SNAPSHOT_CLOCK_ID = 1, SNAPSHOT_CLOCK_TIME = 2 }; // ClockSnapshot.Clock
enum {
    PB_CLOCK_REALTIME = 1,
    PB_CLOCK_MONOTONIC = 3,
    PB_CLOCK_MONOTONIC_COARSE = 4,
    PB_CLOCK_BOOTTIME = 6
};

enum { // TrackDescriptor
    DESCRIPTOR_UUID = 1,
    DESCRIPTOR_NAME = 2,
    DESCRIPTOR_PROCESS = 3,
    DESCRIPTOR_THREAD = 4,
    DESCRIPTOR_PARENT_UUID = 5,
    DESCRIPTOR_COUNTER = 8,
};
enum { PROCESS_PID = 1, PROCESS_NAME = 6 }; // ProcessDescriptor
enum {
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    THREAD_REFERENCE_US = 6
};                              // ThreadDescriptor
enum { COUNTER_UNIT_NAME = 6 }; // CounterDescriptor

enum { // TrackEvent
    TRACK_EVENT_CATEGORY_IIDS = 3,
    TRACK_EVENT_ANNOTATIONS = 4,
    TRACK_EVENT_TYPE = 9,
    TRACK_EVENT_NAME_IID = 10,
    TRACK_EVENT_TRACK_UUID = 11,
    TRACK_EVENT_SOURCE_LOCATION_IID = 34,
    TRACK_EVENT_DOUBLE_COUNTER_VALUE = 44,
    TRACK_EVENT_FLOW_IDS = 47,
    TRACK_EVENT_TERMINATING_FLOW_IDS = 48,
};
enum { PB_SLICE_BEGIN = 1, PB_SLICE_END = 2, PB_INSTANT = 3, PB_COUNTER = 4 };

enum { // DebugAnnotation
    ANNOTATION_NAME_IID = 1,
    ANNOTATION_BOOL = 2,
    ANNOTATION_UINT = 3,
    ANNOTATION_INT = 4,
    ANNOTATION_DOUBLE = 5,
    ANNOTATION_STRING = 6,
    ANNOTATION_POINTER = 7,
    ANNOTATION_JSON = 9,
    ANNOTATION_DICT_ENTRIES = 11,
    ANNOTATION_ARRAY_VALUES = 12,
};

enum { // InternedData
    INTERNED_CATEGORIES = 1,
    INTERNED_EVENT_NAMES = 2,
    INTERNED_ANNOTATION_NAMES = 3,
    INTERNED_SOURCE_LOCATIONS = 4,
    INTERNED_FUNCTION_NAMES = 5,
    INTERNED_FRAMES = 6,
    INTERNED_CALLSTACKS = 7,
    INTERNED_BUILD_IDS = 16,
    INTERNED_MAPPING_PATHS = 17,
    INTERNED_MAPPINGS = 19,
};
enum { INTERNED_IID = 1, INTERNED_TEXT = 2 };  // each of its entries
enum { LOCATION_FILE = 2, LOCATION_LINE = 4 }; // SourceLocation
enum {                                         // Mapping
    MAPPING_BUILD_ID = 2,
    MAPPING_START_OFFSET = 3,
    MAPPING_START = 4,
    MAPPING_END = 5,
    MAPPING_LOAD_BIAS = 6,
    MAPPING_PATH_IDS = 7,
    MAPPING_EXACT_OFFSET = 8,
};
enum { FRAME_NAME_ID = 2, FRAME_MAPPING_ID = 3, FRAME_REL_PC = 4 }; // Frame
enum { CALLSTACK_FRAME_IDS = 2 };                                   // Callstack

enum {
    PERF_SAMPLE_CPU = 1,
    PERF_SAMPLE_PID = 2,
    PERF_SAMPLE_TID = 3,
    PERF_SAMPLE_CALLSTACK_IID = 4,
    PERF_SAMPLE_CPU_MODE = 5
};                                                            // PerfSample
enum { STREAMING_CALLSTACK_IID = 1, STREAMING_DELTA_US = 2 }; // StreamingProfilePacket

enum { PROFILE_PROCESS_DUMPS = 5, PROFILE_INDEX = 7 }; // ProfilePacket
enum {
    DUMP_PID = 1,
    DUMP_SAMPLES = 2,
    DUMP_TIMESTAMP = 9,
    DUMP_HEAP_NAME = 11
};     // ProcessHeapSamples
enum { // HeapSample
    HEAP_SAMPLE_CALLSTACK_ID = 1,
    HEAP_SAMPLE_ALLOCATED = 2,
    HEAP_SAMPLE_FREED = 3,
    HEAP_SAMPLE_ALLOC_COUNT = 5,
    HEAP_SAMPLE_FREE_COUNT = 6,
};

enum { MODULE_PATH = 1, MODULE_BUILD_ID = 2, MODULE_ADDRESS_SYMBOLS = 3 }; // ModuleSymbols
enum { ADDRESS_VALUE = 1, ADDRESS_LINES = 2 };                             // AddressSymbols
enum { LINE_FUNCTION = 1, LINE_FILE = 2, LINE_NUMBER = 3 };                // Line

enum { TREE_PROCESSES = 1 }; // ProcessTree
enum {
    TREE_PROCESS_PID = 1,
    TREE_PROCESS_PPID = 2,
    TREE_PROCESS_CMDLINE = 3
}; // ProcessTree.Process

enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2 };                              // FtraceEventBundle
enum { FTRACE_TIMESTAMP = 1, FTRACE_PID = 2, FTRACE_SCHED_SWITCH = 4 }; // FtraceEvent
enum {                                                                  // SchedSwitchFtraceEvent
    SWITCH_PREV_COMM = 1,
    SWITCH_PREV_PID = 2,
    SWITCH_PREV_PRIO = 3,
    SWITCH_PREV_STATE = 4,
    SWITCH_NEXT_COMM = 5,
    SWITCH_NEXT_PID = 6,
    SWITCH_NEXT_PRIO = 7,
};

enum { SYSTEM_UTSNAME = 1 };                       // SystemInfo
enum { UTSNAME_SYSNAME = 1, UTSNAME_RELEASE = 3 }; // Utsname
