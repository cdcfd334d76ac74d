// parts.h: cuts an input of either encoding into its spans and logs, and what those are grouped by.
//
// A request may be of any size, so only one part is in memory at a time. After damage, a cutter
// goes on at the next part that it recognizes.
#pragma once

#include "base/text_place.h"
#include "model/stream.h"

// A group's head may come anywhere before its end, or not at all.
enum part_kind {
    PART_RESOURCE,
    PART_SCOPE,
    PART_RESOURCE_END,
    PART_SCOPE_END,
    PART_SPAN,
    PART_LOG,
    PART_METRIC,
};

struct part {
    enum part_kind kind;
    struct text bytes;       // in protobuf, with PB_PADDING after them
    struct text_place place; // with no line, the column is the offset of a byte
};

enum progress { GOES_ON, IS_STARVED, HAS_ENDED };

// Implementations have one as their first member.
struct cutter {
    // Gives the decoder the next parts, if any.
    enum progress (*step)(struct cutter *cutter);
    void (*close)(struct cutter *cutter);
    struct input *input;
    struct otlp_decoder *decoder;
};

// Gives GOES_ON once the window has that many bytes.
static inline enum progress input_need(struct input *in, size_t size) {
    if (likely(input_window(in).size >= size))
        return GOES_ON;
    return !input_is_ready(in, size) ? IS_STARVED : input_fill(in, size) ? GOES_ON : HAS_ENDED;
}

// Requests one after the other, bare or each after its size in four big-endian bytes.
bool starts_like_otlp_protobuf(struct text head);
struct cutter *protobuf_cutter_open(struct input *input, struct otlp_decoder *decoder);

// Requests one after the other, on lines of their own or not.
bool starts_like_otlp_json(struct text head);
struct cutter *json_cutter_open(struct input *input, struct otlp_decoder *decoder);
