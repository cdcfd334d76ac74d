#include "capture/ring_record.h"

struct trailer {
    struct ring_origin origin;
    uint64_t id;
};

static size_t origin_offset(struct perf_event_header header) {
    return header.type == PERF_RECORD_SAMPLE ? offsetof(struct ring_sample, origin)
                                             : header.size - sizeof(struct trailer);
}

struct ring_record ring_record_at(const char *bytes) {
    struct ring_record record = {0};
    memcpy(&record.header, bytes, sizeof record.header);
    size_t origin = origin_offset(record.header);
    record.body =
        record.header.type == PERF_RECORD_SAMPLE
            ? text_skip((struct text){bytes, record.header.size}, sizeof(struct ring_sample))
            : text_skip((struct text){bytes, origin}, sizeof record.header);
    memcpy(&record.origin, bytes + origin, sizeof record.origin);
    uint64_t id;
    memcpy(&id, bytes + ring_record_id_offset(record.header), sizeof id);
    record.use = id - id_of_use(0);
    return record;
}

const struct ring_mapping *ring_record_mapping(const struct ring_record *record) {
    return record->header.type == PERF_RECORD_MMAP2 ? (const struct ring_mapping *)record->body.at
                                                    : NULL;
}

int32_t ring_record_kernel_tid(const struct ring_record *sample) {
    const uint64_t *chain = (const uint64_t *)sample->body.at;
    const struct {
        uint32_t size;
        uint16_t type;
        uint8_t flags, preempt_count;
        int32_t pid;
    } *data = (const void *)(chain + 1 + *chain);
    return data->pid;
}

void ring_record_delay(char *bytes, int64_t delay) {
    ((struct ring_origin *)(bytes + origin_offset(*(struct perf_event_header *)bytes)))->time +=
        delay;
}

void ring_record_add(struct buffer *to, uint32_t type, uint16_t misc, struct text body,
                     struct ring_origin origin) {
    size_t padding = -body.size % sizeof(uint64_t);
    const struct trailer trailer = {origin, id_of_use(USE_TASKS)};
    struct perf_event_header header = {type, misc};
    header.size = sizeof header + body.size + padding + sizeof trailer;
    buffer_add(to, &header, sizeof header);
    buffer_add_text(to, body);
    buffer_repeat(to, '\0', padding);
    buffer_add(to, &trailer, sizeof trailer);
}

void ring_record_add_loss(struct buffer *to, uint64_t count, struct ring_origin origin) {
    const uint64_t body[] = {id_of_use(USE_TASKS), count};
    ring_record_add(to, PERF_RECORD_LOST, 0, (struct text){(const char *)body, sizeof body},
                    origin);
}

void ring_record_add_lost_samples(struct buffer *to, uint64_t count, struct ring_origin origin) {
    ring_record_add(to, PERF_RECORD_LOST_SAMPLES, 0,
                    (struct text){(const char *)&count, sizeof count}, origin);
}

void ring_record_add_sample(struct buffer *to, const struct perf_event_attr *attr,
                            struct ring_origin origin) {
    struct plain_sample {
        struct ring_sample head;
        uint64_t chain_length, registers_abi, stack_size;
    } sample = {{{PERF_RECORD_SAMPLE}, id_of_use(USE_TASKS), .origin = origin}};
    sample.head.header.size =
        attr->sample_regs_user ? sizeof sample : offsetof(struct plain_sample, registers_abi);
    buffer_add(to, &sample, sample.head.header.size);
}

static void add_word(struct buffer *to, uint64_t word) {
    buffer_add(to, &word, sizeof word);
}

// A 64-bit program has its stack above 4 GiB.
static void add_registers(struct buffer *to, uint64_t which, const struct blocked_thread *thread) {
    add_word(to, thread->sp > UINT32_MAX ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);
    for (unsigned number = 0; which >> number; number++)
        if (which >> number & 1)
            add_word(to, number == SP_REGISTER   ? thread->sp
                         : number == PC_REGISTER ? thread->pc
                                                 : 0);
}

void ring_record_add_block(struct buffer *to, const struct perf_event_attr *attr,
                           struct ring_origin origin, const struct blocked_thread *thread) {
    size_t start = to->count, size = thread->stack.size / sizeof(uint64_t) * sizeof(uint64_t);
    const struct ring_sample head = {
        {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER}, id_of_use(USE_BLOCKS), thread->pc, origin};
    buffer_add(to, &head, sizeof head);
    add_word(to, 0);                         // the call chain's length
    if (attr->sample_type & PERF_SAMPLE_RAW) // only padding
        buffer_add(to, (const uint32_t[]){sizeof(uint32_t), 0}, sizeof(uint64_t));
    add_registers(to, attr->sample_regs_user, thread);
    add_word(to, size);
    buffer_add(to, thread->stack.at, size);
    add_word(to, size);
    ((struct perf_event_header *)(to->at + start))->size = to->count - start;
}
