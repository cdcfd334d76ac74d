#include "capture/ring_record.h"

struct ring_record ring_record_at(const char *bytes) {
    struct ring_record record = {0};
    memcpy(&record.header, bytes, sizeof record.header);
    const char *body = bytes + sizeof record.header, *origin = body + sizeof(uint64_t);
    if (record.header.type != PERF_RECORD_SAMPLE) {
        origin = bytes + record.header.size - sizeof record.origin;
        record.body = (struct text){body, origin - body};
    }
    memcpy(&record.origin, origin, sizeof record.origin);
    return record;
}

const struct ring_mapping *ring_record_mapping(const struct ring_record *record) {
    return record->header.type == PERF_RECORD_MMAP2 ? (const struct ring_mapping *)record->body.at
                                                    : NULL;
}

void ring_record_add_loss(struct buffer *to, uint64_t count, struct ring_origin origin) {
    struct {
        struct perf_event_header header;
        uint64_t id, count;
        struct ring_origin origin;
    } loss = {{PERF_RECORD_LOST, 0, sizeof loss}, 0, count, origin};
    buffer_add(to, &loss, sizeof loss);
}

void ring_record_add_sample(struct buffer *to, const struct perf_event_attr *attr,
                            struct ring_origin origin) {
    struct plain_sample {
        struct perf_event_header header;
        uint64_t address;
        struct ring_origin origin;
        uint64_t chain_length, registers_abi, stack_size;
    } sample = {{PERF_RECORD_SAMPLE}, .origin = origin};
    sample.header.size =
        attr->sample_regs_user ? sizeof sample : offsetof(struct plain_sample, registers_abi);
    buffer_add(to, &sample, sample.header.size);
}
