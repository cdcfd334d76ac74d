// request.h: gathers spans and logs by resource and scope, and writes all of them as one request.
#pragma once

#include "base/output.h"
#include "base/spool.h"
#include "formats/otlp/encoder.h"

struct group_key {
    uint32_t process;
    uint32_t scope, version; // strings
    bool is_for_logs;
};

// Zeroed but for the first three, it is empty.
struct request {
    struct output *out;
    bool is_json;
    struct otlp_encoder encoder;

    // The rest is private.
    VEC(struct gathered) groups;
    struct map group_numbers;
    struct buffer message;
    size_t size;          // of all the groups
    uint64_t span_groups; // that are written
    struct spool logs;    // their groups, as they will be written
    uint64_t log_count;
};

void request_add(struct request *r, struct group_key key, struct text member);
bool request_finish(struct request *r, struct error *err);
void request_deinit(struct request *r);
