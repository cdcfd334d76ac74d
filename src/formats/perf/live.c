#include "formats/perf/live.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "formats/ftrace/tracing_data.h"
#include "formats/perf/layout.h"
#include "model/address_space.h"

#define KERNEL_SPACE ((uint64_t)(UINTPTR_MAX - UINTPTR_MAX / 2)) // or somewhere above

static void add_record(struct buffer *out, uint32_t type, uint16_t misc, const void *body,
                       size_t size) {
    struct perf_event_header header = {type, misc, sizeof header + size};
    buffer_add(out, &header, sizeof header);
    buffer_add(out, body, size);
}

static void add_text_feature(struct buffer *out, enum perf_feature number, const char *text) {
    struct {
        uint64_t number;
        uint32_t size;
        char text[68];
    } feature = {number, sizeof feature.text};
    memcpy(feature.text, text, MIN(strlen(text), sizeof feature.text));
    add_record(out, PERF_RECORD_FEATURE, 0, &feature, sizeof feature);
}

void perf_live_begin(struct buffer *out) {
    const uint64_t header[] = {load_le64(PERF_MAGIC), PERF_PIPE_HEADER_SIZE};
    buffer_add(out, header, sizeof header);
    struct utsname system = {0};
    uname(&system);
    add_text_feature(out, PERF_FEATURE_ARCHITECTURE, system.machine);
    add_text_feature(out, PERF_FEATURE_KERNEL_RELEASE, system.release);
}

void perf_live_add_event(struct buffer *out, const struct perf_event_attr *attr, uint64_t id) {
    struct {
        struct perf_event_attr attr;
        uint64_t id;
    } event = {*attr, id};
    add_record(out, PERF_RECORD_ATTR, 0, &event, sizeof event);
}

static void add_name(struct buffer *out, const char *name) {
    buffer_add(out, name, strlen(name) + 1);
}

static void add_number(struct buffer *out, uint32_t number) {
    buffer_add(out, &number, sizeof number);
}

static void add_sized(struct buffer *out, struct text bytes) {
    buffer_add(out, &(uint64_t){bytes.size}, sizeof(uint64_t));
    buffer_add_text(out, bytes);
}

// The layout is that of trace-cmd.dat(5), with nothing about ftrace's own buffers.
void perf_live_add_format(struct buffer *out, const char *system, struct text format) {
    SCOPED(buffer_deinit) struct buffer data = {0};
    buffer_add_string(&data, TRACING_MAGIC);
    add_name(&data, "0.6");
    buffer_add_char(&data, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    buffer_add_char(&data, sizeof(long));
    add_number(&data, getpagesize());
    add_name(&data, "header_page");
    add_sized(&data, text_of(""));
    add_name(&data, "header_event");
    add_sized(&data, text_of(""));
    add_number(&data, 0); // ftrace's events
    add_number(&data, 1); // systems
    add_name(&data, system);
    add_number(&data, 1); // its events
    add_sized(&data, format);
    buffer_repeat(&data, '\0', -data.count % sizeof(uint64_t));
    const uint32_t size[2] = {data.count};
    add_record(out, PERF_RECORD_TRACING_DATA, 0, size, sizeof size);
    buffer_add_text(out, buffer_text(&data));
}

// One mapping has its modules too.
void perf_live_map_kernel(struct buffer *out, struct text build_id, uint64_t text) {
    struct {
        int32_t pid, tid;
        uint64_t start, size, offset;
        uint8_t id_size, reserved[3], id[PERF_MAX_BUILD_ID];
        uint32_t protection, flags;
        char path[24];
        uint64_t trailer[6]; // as long as any, and with the time 0
    } mmap = {-1, 0, KERNEL_SPACE, UINT64_MAX, text, .path = KERNEL_MAPPING};
    mmap.id_size = MIN(build_id.size, sizeof mmap.id);
    memcpy(mmap.id, build_id.at, mmap.id_size);
    add_record(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_KERNEL | PERF_MISC_BUILD_ID_IN_MMAP, &mmap,
               sizeof mmap);
}

void perf_live_end_round(struct buffer *out) {
    add_record(out, PERF_RECORD_FINISHED_ROUND, 0, NULL, 0);
}
