#include "base/cut_off.h"
#include "base/protobuf_in.h"
#include "formats/otlp/decoder.h"
#include "formats/otlp/schema.h"

enum depth { IN_REQUEST, IN_RESOURCE, IN_SCOPE, DEPTHS };
enum { PREFIX_SIZE = 4, MAX_HEAD_SIZE = 2 * MAX_VARINT_SIZE };

struct protobuf_cutter {
    struct cutter cutter;
    enum depth depth;
    uint64_t ends[DEPTHS]; // offsets; a request has none unless it has a prefix
    bool is_lost;
    enum depth made_up; // the innermost of the groups that stand in for damaged ones; or IN_REQUEST
};

// Recognizing.

static bool holds_members(uint64_t tag, enum depth depth) {
    return depth == IN_REQUEST
               ? tag == PB_BYTES(REQUEST_GROUPS) || tag == PB_BYTES(REQUEST_LOG_GROUPS)
               : tag == PB_BYTES(GROUP_MEMBERS) || tag == PB_BYTES(GROUP_OLD_MEMBERS);
}

// The size of the member of a group at that depth that starts here; 0 if none does that fits
// `room`.
static uint64_t size_of_member(struct text bytes, enum depth depth, uint64_t room) {
    static const struct member *const MEMBERS[DEPTHS][2] = {
        {OTLP_RESOURCE_SPANS, OTLP_RESOURCE_LOGS},
        {OTLP_SCOPE_SPANS, OTLP_SCOPE_LOGS},
        {OTLP_SPAN, OTLP_LOG}};
    struct pb_in in = pb_over(bytes, NULL);
    struct pb_field field;
    if (!bytes.size || !pb_read_head(&in, &field) || !holds_members(field.tag, depth) ||
        field.bytes.size > UINT32_MAX || in.at - bytes.at + field.bytes.size > room)
        return 0;
    struct text content = {in.at, MIN(field.bytes.size, (size_t)(in.end - in.at))};
    bool is_one =
        starts_like(MEMBERS[depth][0], content) || starts_like(MEMBERS[depth][1], content);
    return is_one ? in.at - bytes.at + field.bytes.size : 0;
}

static uint64_t prefix_of(struct text bytes) {
    return load_unsigned(bytes.at, PREFIX_SIZE, true);
}

static bool starts_prefixed(struct text bytes) {
    return bytes.size > PREFIX_SIZE && prefix_of(bytes) <= INT32_MAX &&
           size_of_member(text_skip(bytes, PREFIX_SIZE), IN_REQUEST, prefix_of(bytes));
}

bool starts_like_otlp_protobuf(struct text head) {
    return size_of_member(head, IN_REQUEST, UINT64_MAX) || starts_prefixed(head);
}

static bool is_printable(struct text text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.at[i] < ' ' || text.at[i] > '~')
            return false;
    return true;
}

// Only their fields tell spans, logs and metrics apart. False if it is malformed.
static bool find_kind(struct text message, enum part_kind *kind) {
    static_assert((int)METRIC_NAME == SPAN_TRACE_ID, "a log has a time there");
    bool is_malformed = false, has_times = false;
    struct pb_field field, first = {0};
    for (struct pb_in in = pb_over(message, &is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(METRIC_NAME))
            first = field;
        has_times |=
            field.tag == PB_FIXED64(SPAN_START_TIME) || field.tag == PB_FIXED64(SPAN_END_TIME);
    }
    *kind = has_times || !is_printable(first.bytes) ? PART_SPAN
            : first.tag                             ? PART_METRIC
                                                    : PART_LOG;
    return !is_malformed;
}

// Cutting.

static struct text_place place_of(const struct protobuf_cutter *c) {
    return (struct text_place){0, input_offset(c->cutter.input)};
}

static void leave_to(struct protobuf_cutter *c, enum depth depth) {
    for (; c->depth > depth; c->depth--)
        otlp_take_part(c->cutter.decoder,
                       (struct part){c->depth == IN_SCOPE ? PART_SCOPE_END : PART_RESOURCE_END});
}

static uint64_t room_at(const struct protobuf_cutter *c, enum depth depth, uint64_t offset) {
    return depth == IN_REQUEST ? UINT32_MAX : c->ends[depth] - MIN(offset, c->ends[depth]);
}

static COLD enum progress get_lost(struct protobuf_cutter *c, const char *why) {
    otlp_report(c->cutter.decoder, place_of(c), "%s", why);
    input_consume(c->cutter.input, 1);
    c->is_lost = true;
    return GOES_ON;
}

// The end of the input may be only what a damaged size leads to, so the rest is searched.
static enum progress wait_for(struct protobuf_cutter *c, size_t size) {
    enum progress progress = input_need(c->cutter.input, size);
    if (progress != HAS_ENDED || input_is_cut_off(c->cutter.input))
        return progress;
    return get_lost(c, "the file ends inside a request");
}

// A member is of the open groups only while their sizes say that they go on. Otherwise it gets
// groups of its own, with no resource or scope.
static void resume_in(struct protobuf_cutter *c, enum depth depth, uint64_t size) {
    uint64_t offset = input_offset(c->cutter.input);
    leave_to(c, depth);
    while (c->depth > IN_REQUEST && room_at(c, c->depth, offset) < size)
        leave_to(c, c->depth - 1);
    c->made_up = c->depth < depth ? depth : IN_REQUEST;
    while (c->depth < depth)
        c->ends[++c->depth] = offset + size;
    c->is_lost = false;
}

static enum progress find_way(struct protobuf_cutter *c) {
    struct input *in = c->cutter.input;
    enum progress progress = input_need(in, (size_t)2 * PROBE_SIZE);
    struct text window = input_window(in);
    size_t sure = window.size - MIN(window.size, PROBE_SIZE);
    for (size_t at = 0; at < (progress == GOES_ON ? sure : window.size); at++) {
        for (enum depth depth = IN_REQUEST; depth < DEPTHS; depth++) {
            uint64_t size = size_of_member(text_skip(window, at), depth, UINT32_MAX);
            if (!size)
                continue;
            input_consume(in, at);
            resume_in(c, depth, size);
            return GOES_ON;
        }
    }
    input_consume(in, sure);
    return progress;
}

// A size of 160 MiB starts with the byte that a request does.
static bool is_at_prefix(struct text window) {
    return *window.at == PB_BYTES(REQUEST_GROUPS)
               ? !size_of_member(window, IN_REQUEST, UINT64_MAX) && starts_prefixed(window)
               : (int8_t)*window.at >= 0;
}

static enum progress take_prefix(struct protobuf_cutter *c) {
    struct input *in = c->cutter.input;
    struct text window = input_window(in);
    if (window.size < PREFIX_SIZE + (prefix_of(window) != 0))
        return wait_for(c, window.size + 1);
    if (prefix_of(window) && window.at[PREFIX_SIZE] != PB_BYTES(REQUEST_GROUPS))
        return get_lost(c, "no request starts here");
    input_consume(in, PREFIX_SIZE);
    c->ends[IN_REQUEST] = input_offset(in) + prefix_of(window);
    return GOES_ON;
}

// It is whole in the window, and has `size` bytes with its head.
static enum progress take_field(struct protobuf_cutter *c, struct pb_field field, size_t size) {
    struct part part = {c->depth == IN_SCOPE ? PART_SCOPE : PART_RESOURCE, field.bytes,
                        place_of(c)};
    bool is_member = holds_members(field.tag, c->depth);
    if (is_member && !find_kind(field.bytes, &part.kind))
        return get_lost(c, "a span or a log is malformed");
    if (is_member || field.tag == PB_BYTES(GROUP_HEAD))
        otlp_take_part(c->cutter.decoder, part);
    else if (field.tag != PB_BYTES(GROUP_SCHEMA_URL))
        diagnostics_count(&c->cutter.decoder->catalog->diagnostics, &OTLP_UNKNOWN_FIELDS, 1);
    input_consume(c->cutter.input, size);
    return GOES_ON;
}

static enum progress cut_field(struct protobuf_cutter *c) {
    struct input *input = c->cutter.input;
    struct text window = input_window(input);
    struct pb_in in = pb_over(window, NULL);
    struct pb_field field;
    if (!pb_read_head(&in, &field))
        return in.at > in.end && window.size < MAX_HEAD_SIZE ? wait_for(c, window.size + 1)
                                                             : get_lost(c, "a field is malformed");
    size_t head = in.at - window.at;
    uint64_t room = room_at(c, c->depth, input_offset(input));
    if (field.bytes.size > room || head + field.bytes.size > room)
        return get_lost(c, "a field is larger than the message around it");
    if (c->depth < IN_SCOPE && holds_members(field.tag, c->depth)) {
        input_consume(input, head);
        c->ends[++c->depth] = input_offset(input) + field.bytes.size;
        return GOES_ON;
    }
    if (c->depth == IN_REQUEST)
        return get_lost(c, "no request starts here");
    if (field.bytes.size > MAX_PART_SIZE)
        return get_lost(c, "a span or a log is larger than 64 MiB");
    size_t size = head + field.bytes.size;
    return window.size < size ? wait_for(c, size) : take_field(c, field, size);
}

static enum progress cut_next(struct protobuf_cutter *c) {
    struct input *in = c->cutter.input;
    while (c->depth > IN_REQUEST && input_offset(in) >= c->ends[c->depth])
        leave_to(c, c->depth - 1);
    if ((c->is_lost = c->depth < c->made_up))
        return GOES_ON;
    bool is_inside = input_offset(in) < c->ends[c->depth];
    enum progress progress = input_need(in, 1);
    if (progress == HAS_ENDED && is_inside && !input_is_cut_off(in))
        otlp_report(c->cutter.decoder, place_of(c), "the file ends inside a request");
    if (progress != GOES_ON)
        return progress;
    if (c->depth > IN_REQUEST)
        return cut_field(c);
    (void)input_need(in, PROBE_SIZE);
    return is_at_prefix(input_window(in)) ? take_prefix(c) : cut_field(c);
}

static enum progress step(struct cutter *cutter) {
    struct protobuf_cutter *c = (struct protobuf_cutter *)cutter;
    enum progress progress = c->is_lost ? find_way(c) : cut_next(c);
    if (progress == HAS_ENDED)
        leave_to(c, IN_REQUEST);
    return progress;
}

static void close_cutter(struct cutter *cutter) {
    free(cutter);
}

struct cutter *protobuf_cutter_open(struct input *input, struct otlp_decoder *decoder) {
    struct protobuf_cutter *c = NEW(struct protobuf_cutter);
    c->cutter = (struct cutter){step, close_cutter, input, decoder};
    return &c->cutter;
}
